//! The workspace's chores. Nothing here ships.

mod agent_test;
mod bench;
mod cluster;
mod crates;
mod forge_test;
mod fuzz;
mod install;
mod man;
mod mutation;
mod page_test;
mod process;
mod proof;
mod psplib;
mod release;
mod runner_test;
mod schemas;
mod site;
mod snapshot;
mod soak;
mod tools;
mod workspace;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Rerun the ratios that the docs state, each beside its baseline
    Bench(bench::Args),
    /// Count the cheats and the honest changes that the verifier refuses or flags
    ProofBench(proof::Args),
    /// Install real test runners, and see that their results are read
    RunnerTest(tools::Location),
    /// Install the real coding agents, and run them against a scripted model with no network
    AgentTest(agent_test::Args),
    /// Lint the live page's scripts, and try the page in a real Chromium
    PageTest(page_test::Args),
    /// Write a man page for every command
    Man(man::Args),
    /// Build the manual as a static site, and check its links
    Site,
    /// Check the scheduler against PSPLIB's published critical-path lengths
    Psplib(psplib::Args),
    /// Drive goals through the real gh and a real Gitea, with servers on loopback
    ForgeTest(forge_test::Args),
    /// Drive plans through real sshd, Nomad and Kubernetes servers, in namespaces of their own
    ClusterTest(cluster::Args),
    /// Write the JSON Schemas under docs/ again
    Schemas,
    /// Kill drives at random instants, and see that each plan still lands whole
    Soak(soak::Args),
    /// Break each safety rule in a copy, and see that its test fails
    MutationCheck(mutation::Args),
    /// Install from the packages and from git, run the demo, and embed each library alone
    InstallProof,
    /// Fuzz the parsers
    Fuzz(fuzz::Args),
    /// Check the tree, set the version, commit and tag; publish nothing
    Release(release::Args),
    /// The engine of `bench scale`
    #[command(hide = true)]
    FakeWorker,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::ProofBench(args) => proof::run(&args),
        Task::RunnerTest(args) => runner_test::run(&args),
        Task::AgentTest(args) => agent_test::run(&args),
        Task::PageTest(args) => page_test::run(&args),
        Task::Man(args) => man::run(&args),
        Task::Site => site::run(),
        Task::Psplib(args) => psplib::run(&args),
        Task::ForgeTest(args) => forge_test::run(&args),
        Task::ClusterTest(args) => cluster::run(&args),
        Task::Schemas => schemas::run(),
        Task::Soak(args) => soak::run(&args),
        Task::MutationCheck(args) => mutation::run(&args),
        Task::InstallProof => install::run(),
        Task::Fuzz(args) => fuzz::run(&args),
        Task::Release(args) => release::run(&args),
        Task::FakeWorker => bench::scale::fake_worker::run(),
    }
}
