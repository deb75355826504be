//! The workspace's chores. Nothing here ships.

mod bench;
mod forge_test;
mod man;
mod psplib;
mod schemas;
mod soak;
mod workspace;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Rerun the ratios that the docs state, each beside its baseline
    Bench(bench::Args),
    /// Write a man page for every command
    Man(man::Args),
    /// Check the scheduler against PSPLIB's published critical-path lengths
    Psplib(psplib::Args),
    /// Drive goals through a real Gitea, started on loopback
    ForgeTest(forge_test::Args),
    /// Write the JSON Schemas under docs/ again
    Schemas,
    /// Kill drives at random instants, and see that each plan still lands whole
    Soak(soak::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::Man(args) => man::run(&args),
        Task::Psplib(args) => psplib::run(&args),
        Task::ForgeTest(args) => forge_test::run(&args),
        Task::Schemas => schemas::run(),
        Task::Soak(args) => soak::run(&args),
    }
}
