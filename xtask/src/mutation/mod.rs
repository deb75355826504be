//! Breaks one rule at a time in a copy of the checkout, and sees that its test notices.

mod list;

use anyhow::{Context, Result, bail, ensure};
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
    /// Code that stands once in the file, however it is laid out.
    find: &'static str,
    put: &'static str,
    /// The integration test target, and the whole name of the test in it that must fail.
    test: (&'static str, &'static str),
}

pub fn run(args: &Args) -> Result<()> {
    let chosen = chosen(&args.names)?;
    for mutation in &chosen {
        mutation.read_and_apply(workspace::root())?;
    }
    if args.patterns {
        println!("all {} patterns apply", chosen.len());
        return Ok(());
    }

    let copy = Snapshot::take(workspace::root(), "mutation")?;
    let shell = copy.shell()?;
    println!("Running each test on the code as it is");
    for mutation in &chosen {
        if let Verdict::Failed(output) = mutation.run_test(&shell)? {
            bail!(
                "{}: its test fails without the mutation\n{output}",
                mutation.name
            );
        }
    }
    let mut survivors = Vec::new();
    for mutation in &chosen {
        let (original, mutated) = mutation.read_and_apply(&copy.tree)?;
        shell.write_file(mutation.file, mutated)?;
        let verdict = mutation.run_test(&shell);
        shell.write_file(mutation.file, original)?;
        let word = match verdict? {
            Verdict::Failed(_) => "caught",
            Verdict::Passed => {
                survivors.push(mutation.name);
                "SURVIVED"
            }
        };
        println!("{word:9}{:26}{}", mutation.name, mutation.test.1);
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

enum Verdict {
    Passed,
    Failed(String),
}

impl Mutation {
    /// The file under `root` as it is, and as it is once broken.
    fn read_and_apply(&self, root: &Utf8Path) -> Result<(String, String)> {
        let original = fs_err::read_to_string(root.join(self.file))?;
        let mutated = replace_once(&original, self.find, self.put)
            .with_context(|| format!("{} no longer applies to {}", self.name, self.file))?;
        Ok((original, mutated))
    }

    /// Anything but that one test's own verdict is an error, a failed build above all.
    fn run_test(&self, shell: &Shell) -> Result<Verdict> {
        let (target, test) = self.test;
        // With `--workspace`, every target shares one build of the dependencies.
        let output = cmd!(
            shell,
            "cargo test --quiet --locked --workspace --test {target}"
        )
        .args(["--", "--exact", test, "--color=never"])
        .ignore_status()
        .output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let summary = printed
            .lines()
            .rev()
            .find_map(|it| it.strip_prefix("test result: "));
        match summary {
            Some(it) if it.starts_with("ok. 1 passed;") => Ok(Verdict::Passed),
            Some(it) if it.starts_with("FAILED. 0 passed; 1 failed;") => {
                Ok(Verdict::Failed(printed.into_owned()))
            }
            Some(_) => bail!("{}: `{target}` ran no test named `{test}`", self.name),
            None => bail!(
                "{}: its test did not build, or did not end\n{}",
                self.name,
                String::from_utf8_lossy(&output.stderr)
            ),
        }
    }
}

/// Replaces `find`, whatever white space it has in `code`.
fn replace_once(code: &str, find: &str, put: &str) -> Result<String> {
    let is_ink = |byte: &u8| !byte.is_ascii_whitespace();
    let find: Vec<_> = find.bytes().filter(is_ink).collect();
    let ink = code.bytes().enumerate().filter(|(_, byte)| is_ink(byte));
    let (offsets, ink): (Vec<_>, Vec<_>) = ink.unzip();
    let starts: Vec<_> = (0..ink.len())
        .filter(|&at| ink[at..].starts_with(&find))
        .collect();
    let [start] = starts[..] else {
        bail!("its pattern is there {} times, not once", starts.len());
    };
    let (before, after) = (offsets[start], offsets[start + find.len() - 1] + 1);
    Ok([&code[..before], put, &code[after..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_still_applies() -> Result<()> {
        for mutation in MUTATIONS {
            let (original, mutated) = mutation.read_and_apply(workspace::root())?;
            assert_ne!(original, mutated, "{}", mutation.name);
        }
        Ok(())
    }

    #[test]
    fn a_pattern_ignores_layout_and_must_stand_exactly_once() {
        let replaced = replace_once("if a\n    .b() { é }", "a.b()", "true");
        assert_eq!(replaced.unwrap(), "if true { é }");
        assert!(replace_once("a.b() + a.b()", "a.b()", "").is_err());
        assert!(replace_once("a.c()", "a.b()", "").is_err());
    }
}
