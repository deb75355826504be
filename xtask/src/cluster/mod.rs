//! Drives plans through each engine, with real servers in namespaces of their own.
//!
//! For each engine this program starts itself again, inside a [`lab::Lab`]. There it sets up a
//! [`Cluster`], and runs the [`trials`] on it.

mod kubelet;
mod kubernetes;
mod lab;
mod nomad;
mod project;
mod speed;
mod ssh;
mod trials;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use clap::ValueEnum;
use serde_json::Value;
use xshell::{Shell, cmd};

use self::lab::Lab;
use crate::workspace::{debug_binary, release_binary, root};

#[derive(clap::Args)]
pub struct Args {
    /// The engines to try [default: all]
    engines: Vec<Engine>,
    /// Time 32 steps on eight ssh hosts instead
    #[arg(long, conflicts_with_all = ["engines", "only"])]
    speed: bool,
    /// With --speed, the slots of each host
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=4))]
    slots: u32,
    /// Run only the trials whose name holds this
    #[arg(long, default_value = "", hide_default_value = true)]
    only: String,
    /// The binary to try [default: a debug build, or with --speed a release build]
    #[arg(long)]
    binary: Option<Utf8PathBuf>,
    /// The conda prefix that has Nomad and Kubernetes, or is to get them [default: target/cluster]
    #[arg(long, value_name = "FOLDER")]
    tools: Option<Utf8PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Engine {
    Ssh,
    Nomad,
    Kubernetes,
}

impl Engine {
    /// The conda-forge packages that it needs, each with one of its programs.
    fn packages(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Ssh => &[],
            Self::Nomad => &[("nomad=1.11", "nomad")],
            Self::Kubernetes => &[
                ("kubernetes-server=1.34", "kube-apiserver"),
                ("kubernetes-client=1.34", "kubectl"),
                ("etcd", "etcd"),
            ],
        }
    }
}

/// Machines that run workers, and whatever hands out their work.
trait Cluster {
    /// The `workers` setting that uses it.
    fn workers(&self) -> Value;

    /// What the names of its machines start with.
    fn machine_prefix(&self) -> &'static str;

    /// The jobs that its scheduler knows, ended or not.
    fn jobs(&self) -> Result<Vec<String>>;
}

/// What the program inside the lab is to do.
#[derive(serde::Serialize, serde::Deserialize)]
struct Order {
    engine: String,
    /// The slots of each host, if the speed is to be measured.
    speed: Option<u32>,
    only: String,
    binary: Utf8PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    if let Some((lab, order)) = Lab::around_this_process()? {
        return carry_out(&lab, &serde_json::from_str(&order)?);
    }
    let binary = match &args.binary {
        Some(binary) => binary.canonicalize_utf8()?,
        None if args.speed => release_binary()?,
        None => debug_binary()?,
    };
    let tools = args.tools.clone().unwrap_or(root().join("target/cluster"));
    let tools = camino::absolute_utf8(tools)?;
    let engines = match args.engines.as_slice() {
        _ if args.speed => &[Engine::Ssh],
        [] => Engine::value_variants(),
        some => some,
    };
    for engine in engines {
        install(*engine, &tools)?;
        let name = engine.to_possible_value().context("a hidden engine")?;
        let order = Order {
            engine: name.get_name().to_owned(),
            speed: args.speed.then_some(args.slots),
            only: args.only.clone(),
            binary: binary.clone(),
        };
        Lab::enter(&tools.join("bin"), &serde_json::to_string(&order)?)?;
    }
    Ok(())
}

fn carry_out(lab: &Lab, order: &Order) -> Result<()> {
    lab.install(&order.binary)?;
    if let Some(slots) = order.speed {
        return speed::measure(lab, slots);
    }
    let trials = trials::Trials::new(lab, &order.engine, &order.only);
    match Engine::from_str(&order.engine, false).map_err(anyhow::Error::msg)? {
        Engine::Ssh => ssh::test(trials),
        Engine::Nomad => nomad::test(trials),
        Engine::Kubernetes => kubernetes::test(trials),
    }
}

fn install(engine: Engine, tools: &Utf8Path) -> Result<()> {
    let shell = Shell::new()?;
    for (package, program) in engine.packages() {
        if !tools.join("bin").join(program).exists() {
            let verb = if tools.exists() { "install" } else { "create" };
            cmd!(
                shell,
                "micromamba {verb} --yes --quiet --prefix {tools} --channel conda-forge {package}"
            )
            .run()?;
        }
    }
    Ok(())
}

/// One of the files that users are given.
fn shipped(name: &str) -> Utf8PathBuf {
    root().join("docs/deploy").join(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_shows_each_shipped_file_as_it_is() -> Result<()> {
        let manual = fs_err::read_to_string(root().join("docs/clusters.md"))?;
        for entry in shipped("").read_dir_utf8()? {
            let file = entry?.into_path();
            assert!(manual.contains(&fs_err::read_to_string(&file)?), "{file}");
        }
        Ok(())
    }
}
