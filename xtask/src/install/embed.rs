//! A library's first doc example, as a program of someone else's.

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

/// Builds and runs the example with no dependency but those it names. Each is a build of its own,
/// so a library cannot lean on a feature that only a sibling asks for.
pub fn prove(
    shell: &Shell,
    library: &Crate,
    outside: &Utf8Path,
    lockfile: &Utf8Path,
) -> Result<()> {
    let name = &library.name;
    let source = shell.read_file(outside.join(library.stem()).join("src/lib.rs"))?;
    let example = first_example(&source).context("its crate doc has no example that runs")?;
    let folder = outside.join(format!("uses-{name}"));
    shell.write_file(folder.join("src/main.rs"), program(&example))?;
    shell.write_file(folder.join("Cargo.toml"), manifest(library, &example))?;
    shell.copy_file(lockfile, folder.join("Cargo.lock"))?;
    let _inside = shell.push_dir(folder);
    cmd!(shell, "cargo run --quiet").read()?;

    let tree = cmd!(
        shell,
        "cargo tree --quiet --package {name} --edges no-dev --prefix none"
    )
    .read()?;
    let mut remark = "";
    if LIGHT.contains(&name.as_str()) {
        let is_heavy = |line: &&str| HEAVY.iter().any(|heavy| line.starts_with(heavy));
        let heavy = Vec::from_iter(tree.lines().filter(is_heavy));
        ensure!(heavy.is_empty(), "it pulls in {}", heavy.join(", "));
        remark = ", without clap, git or TLS";
    }
    println!("{name} works alone{remark}");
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

fn manifest(library: &Crate, example: &str) -> String {
    let Crate { name, version, .. } = library;
    let mut manifest = format!(
        "[package]\nname = \"uses-{name}\"\nedition = \"2024\"\n[workspace]\n\
         [dependencies]\n{name} = \"{version}\"\n"
    );
    for other in &library.dependencies {
        let line = format!("\n{} = \"{}\"\n", other.name, other.req);
        let path = format!("{}::", other.name.replace('-', "_"));
        if example.contains(&path) && !manifest.contains(&line) {
            manifest += line.trim_start();
        }
    }
    manifest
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
