//! Breaks one rule at a time in a copy of the checkout, and sees that its test notices.

mod list;
mod switch;

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use camino::Utf8Path;
use xshell::{Shell, cmd};

use self::list::MUTATIONS;
use crate::snapshot::Snapshot;
use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    /// Try only the mutations whose name holds one of these
    names: Vec<String>,
    /// Only check that each pattern still applies; build nothing
    #[arg(long)]
    patterns: bool,
}

struct Mutation {
    name: &'static str,
    file: &'static str,
    /// Code that stands once in the file, inside a function, however it is laid out.
    find: &'static str,
    put: &'static str,
    /// The integration test target, and the whole name of the test in it that must fail.
    test: (&'static str, &'static str),
}

pub fn run(args: &Args) -> Result<()> {
    let chosen = chosen(&args.names)?;
    let switches = camino_tempfile::tempdir()?;
    let files = wired_files(&chosen, switches.path())?;
    if args.patterns {
        println!("all {} patterns apply", chosen.len());
        return Ok(());
    }

    let copy = Snapshot::take(workspace::root(), "mutation")?;
    copy.borrow_dependencies(workspace::root())?;
    let shell = copy.shell()?;
    for (file, code) in files {
        shell.write_file(file, code)?;
    }
    println!("Running the tests with every mutation switched off");
    for (target, mut tests) in grouped(chosen.iter().map(|it| it.test)) {
        tests.sort_unstable();
        tests.dedup();
        if let Verdict::Failed(output) = run_tests(&shell, target, &tests)? {
            bail!("a test fails without its mutation\n{output}");
        }
    }
    let mut survivors = Vec::new();
    for mutation in &chosen {
        let (switch, (target, test)) = (switches.path().join(mutation.name), mutation.test);
        shell.write_file(&switch, "")?;
        let verdict = run_tests(&shell, target, &[test]);
        shell.remove_path(&switch)?;
        let word = match verdict? {
            Verdict::Failed(_) => "caught",
            Verdict::Passed => {
                survivors.push(mutation.name);
                "SURVIVED"
            }
        };
        println!("{word:9}{:26} {test}", mutation.name);
    }
    ensure!(
        survivors.is_empty(),
        "no test caught {}",
        survivors.join(", ")
    );
    println!("all {} mutations were caught", chosen.len());
    Ok(())
}

fn chosen(names: &[String]) -> Result<Vec<&'static Mutation>> {
    for name in names {
        let is_known = MUTATIONS.iter().any(|it| it.name.contains(name));
        ensure!(is_known, "no mutation's name holds `{name}`");
    }
    let is_chosen =
        |it: &&Mutation| names.is_empty() || names.iter().any(|name| it.name.contains(name));
    Ok(MUTATIONS.iter().filter(is_chosen).collect())
}

fn grouped<K: Ord, V>(pairs: impl Iterator<Item = (K, V)>) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<K, Vec<V>>::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups
}

/// Each file that `mutations` name, with them behind their switches.
fn wired_files(
    mutations: &[&Mutation],
    switches: &Utf8Path,
) -> Result<Vec<(&'static str, String)>> {
    let by_file = grouped(mutations.iter().map(|it| (it.file, *it)));
    let wired = by_file.into_iter().map(|(file, mutations)| {
        let code = fs_err::read_to_string(workspace::root().join(file))?;
        Ok((file, switch::wire(&code, &mutations, switches)?))
    });
    wired.collect()
}

enum Verdict {
    Passed,
    Failed(String),
}

/// Anything but the verdict of exactly these tests is an error, a failed build above all.
fn run_tests(shell: &Shell, target: &str, tests: &[&str]) -> Result<Verdict> {
    // With `--workspace`, every target shares one build of the dependencies.
    let output = workspace::cargo(cmd!(
        shell,
        "cargo test --quiet --locked --workspace --test {target} -- --color=never --exact {tests...}"
    ))
    .ignore_status()
    .output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let summary = printed
        .lines()
        .rev()
        .find_map(|it| it.strip_prefix("test result: "));
    match summary {
        Some(it) if it.starts_with(&format!("ok. {} passed;", tests.len())) => Ok(Verdict::Passed),
        Some(it) if it.starts_with("FAILED.") => Ok(Verdict::Failed(printed.into_owned())),
        Some(_) => bail!("`{target}` did not run every one of {}", tests.join(", ")),
        None => bail!(
            "the tests of `{target}` did not build, or did not end\n{}",
            String::from_utf8_lossy(&output.stderr)
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_still_applies_and_has_a_switch_of_its_own() -> Result<()> {
        wired_files(&chosen(&[])?, Utf8Path::new("switches"))?;
        let by_name = grouped(MUTATIONS.iter().map(|it| (it.name, ())));
        assert_eq!(by_name.len(), MUTATIONS.len());
        Ok(())
    }
}
