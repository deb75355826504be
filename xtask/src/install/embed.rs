//! Each library's first doc example, as a program of someone else's.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use xshell::{Shell, cmd};

use crate::crates::Crate;

/// The libraries that promise to need nothing of [`HEAVY`].
const LIGHT: [&str; 2] = ["waypost-codec", "waypost-plan"];

/// How the names of clap, git and TLS crates start.
const HEAVY: [&str; 8] = [
    "clap",
    "waypost-git",
    "git2",
    "gix",
    "rustls",
    "ring",
    "openssl",
    "native-tls",
];

/// Checks each example alone, so that no library can lean on a feature that only a sibling asks
/// for. Then runs them beside the command line, whose build they can use.
pub fn prove(
    shell: &Shell,
    crates: &[Crate],
    outside: &Utf8Path,
    lockfile: &Utf8Path,
) -> Result<()> {
    let new_package = |name: &str, needs: &Needs| -> Result<_> {
        let folder = outside.join(name);
        shell.write_file(folder.join("Cargo.toml"), manifest(name, needs))?;
        shell.copy_file(lockfile, folder.join("Cargo.lock"))?;
        Ok(folder)
    };
    let mut all_needs = Needs::from_iter(crates.iter().map(own_need));
    let mut programs = Vec::new();
    for library in crates.iter().filter(|it| it.is_library()) {
        let name = &library.name;
        let source = shell.read_file(outside.join(library.stem()).join("src/lib.rs"))?;
        let example = first_example(&source)
            .with_context(|| format!("the crate doc of {name} has no example that runs"))?;
        let (needs, program) = (needs(library, &example), program(&example));
        let _inside = shell.push_dir(new_package(&format!("uses-{name}"), &needs)?);
        shell.write_file("src/main.rs", &program)?;
        check_alone(shell, name).with_context(|| format!("{name} does not compile alone"))?;
        all_needs.extend(needs);
        programs.push((name, program));
    }

    let together = new_package("uses-waypost", &all_needs)?;
    for (name, program) in &programs {
        shell.write_file(together.join(format!("src/bin/uses-{name}.rs")), program)?;
    }
    for (name, _) in &programs {
        // Like a doc test, an example may count on being in a package with a file in `src/`.
        let _inside = shell.push_dir(outside.join(format!("uses-{name}")));
        cmd!(
            shell,
            "cargo run --quiet --manifest-path {together}/Cargo.toml --bin uses-{name}"
        )
        .read()?;
    }
    println!("the examples of {} libraries ran", programs.len());
    Ok(())
}

fn check_alone(shell: &Shell, name: &str) -> Result<()> {
    cmd!(shell, "cargo check --quiet").read()?;
    let tree = cmd!(
        shell,
        "cargo tree --quiet --package {name} --edges no-dev --prefix none"
    )
    .read()?;
    let mut remark = "";
    if LIGHT.contains(&name) {
        let is_heavy = |line: &&str| HEAVY.iter().any(|heavy| line.starts_with(heavy));
        let heavy = Vec::from_iter(tree.lines().filter(is_heavy));
        ensure!(heavy.is_empty(), "it pulls in {}", heavy.join(", "));
        remark = ", without clap, git or TLS";
    }
    println!("{name} compiles alone{remark}");
    Ok(())
}

/// The lines of the crate doc's first plain code block, the hidden ones included.
fn first_example(source: &str) -> Option<String> {
    let doc = source.lines().filter_map(|line| line.strip_prefix("//!"));
    let mut doc = doc.map(|line| line.strip_prefix(' ').unwrap_or(line));
    loop {
        let language = doc.find_map(|line| line.strip_prefix("```"))?;
        let block = doc.by_ref().take_while(|line| *line != "```");
        let block = Vec::from_iter(block.map(|line| line.strip_prefix("# ").unwrap_or(line)));
        if ["", "rust"].contains(&language) {
            return Some(block.join("\n"));
        }
    }
}

/// Wraps it as rustdoc does.
fn program(example: &str) -> String {
    match example {
        _ if example.contains("fn main(") => example.to_owned(),
        _ if example.ends_with("(())") => {
            format!("fn main() -> Result<(), impl std::fmt::Debug> {{\n{example}\n}}\n")
        }
        _ => format!("fn main() {{\n{example}\n}}\n"),
    }
}

/// The crates that a program depends on, with their versions.
type Needs = BTreeMap<String, String>;

fn own_need(it: &Crate) -> (String, String) {
    (it.name.clone(), it.version.to_string())
}

/// The library, and those of its dependencies that the example names.
fn needs(library: &Crate, example: &str) -> Needs {
    let others = library.dependencies.iter();
    let named = others.filter(|it| example.contains(&format!("{}::", it.name.replace('-', "_"))));
    let named = named.map(|it| (it.name.clone(), it.req.clone()));
    named.chain([own_need(library)]).collect()
}

fn manifest(name: &str, needs: &Needs) -> String {
    let head =
        format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[workspace]\n[dependencies]\n");
    let add = |all, (name, version)| format!("{all}{name} = \"{version}\"\n");
    needs.iter().fold(head, add)
}

#[cfg(test)]
mod tests {
    use super::first_example;

    #[test]
    fn the_example_is_the_first_block_that_rustdoc_would_run() {
        let source =
            "//! ```text\n//! no\n//! ```\n//!\n//! ```\n//! a();\n//!\n//! # Ok(())\n//! ```\n";
        assert_eq!(first_example(source).unwrap(), "a();\n\nOk(())");
        assert_eq!(first_example("//! ```no_run\n//! a();\n//! ```\n"), None);
    }
}
