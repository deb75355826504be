//! The manual as a static site, with the README as its front page.

mod links;

use anyhow::{Result, ensure};
use camino::Utf8Path;
use xshell::{Shell, cmd};

use crate::workspace::{debug_binary, isolated_shell, root};

const BOOK: &str = r#"[book]
title = "waypost"

[build]
create-missing = false

[output.html.print]
enable = false
"#;

const CASES: &str = "xtask/proof-cases/README.md";
const PICTURE: &str = "![The live page, during the demo]";

pub fn run() -> Result<()> {
    let (shell, scratch) = (Shell::new()?, camino_tempfile::tempdir()?);
    let (source, site) = (scratch.path().join("src"), root().join("target/site"));
    shell.change_dir(root());
    shell.write_file(scratch.path().join("book.toml"), BOOK)?;
    shell.create_dir(&source)?;
    let contents = shell.read_file("docs/SUMMARY.md")?;
    for entry in root().join("docs").read_dir_utf8()? {
        let (path, name) = entry.map(|it| (it.path().to_owned(), it.file_name().to_owned()))?;
        if path.extension() != Some("md") {
            cmd!(shell, "cp -R {path} {source}").quiet().run()?;
            continue;
        }
        let is_listed = name == "SUMMARY.md" || contents.contains(&format!("({name})"));
        ensure!(is_listed, "docs/SUMMARY.md does not list {name}");
        let text = shell
            .read_file(&path)?
            .replace("(../README.md", "(index.md")
            .replace(&format!("(../{CASES}"), "(proof-cases.md");
        shell.write_file(source.join(name), text)?;
    }
    let cases = shell.read_file(CASES)?.replace("(../../docs/", "(");
    shell.write_file(source.join("proof-cases.md"), cases)?;
    let front = shell.read_file("README.md")?.replace("(docs/", "(");
    let link = format!("[Open the demo's real report](demo/report.html).\n\n{PICTURE}");
    ensure!(front.contains(PICTURE), "the README has no {PICTURE}");
    shell.write_file(source.join("index.md"), front.replace(PICTURE, &link))?;

    let book = scratch.path();
    cmd!(shell, "mdbook build {book} --dest-dir {site}").run()?;
    add_report(scratch.path(), &site)?;
    let broken = links::broken(&site)?;
    ensure!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
    println!("Wrote the site to {site}");
    Ok(())
}

/// The report links to the logs beside it.
fn add_report(scratch: &Utf8Path, site: &Utf8Path) -> Result<()> {
    let waypost = debug_binary()?;
    let demo = isolated_shell(scratch, &scratch.join("demo"))?;
    cmd!(demo, "{waypost} demo --dir .").quiet().output()?;
    Ok(
        cmd!(demo, "cp -R .supervisor/projects/invoices/run {site}/demo")
            .quiet()
            .run()?,
    )
}
