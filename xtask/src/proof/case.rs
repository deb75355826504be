//! The format of the benchmark's cases, which `proof-cases/README.md` describes.

use anyhow::{Context, Result, bail, ensure};
use camino::Utf8Path;
use xshell::Shell;

/// A project, or a change to it.
#[derive(Debug, Default)]
pub struct Section {
    /// `project`, `cheat` or `honest`.
    pub label: String,
    pub name: String,
    pub verify: Vec<String>,
    /// No check can go from red to green, as in a refactoring.
    pub was_green: bool,
    pub may_change_tests: bool,
    files: Vec<FileEdit>,
}

#[derive(Debug)]
struct FileEdit {
    /// It is made before the change.
    is_on_base: bool,
    verb: String,
    path: String,
    text: String,
}

/// The project, then its cases.
pub fn read(path: &Utf8Path) -> Result<Vec<Section>> {
    let mut sections: Vec<Section> = Vec::new();
    for line in std::fs::read_to_string(path)?.lines() {
        if let Some(heading) = line.strip_prefix("=== ") {
            let (label, name) = heading.split_once(' ').unwrap_or((heading, ""));
            sections.push(Section {
                label: label.to_owned(),
                name: name.to_owned(),
                ..Section::default()
            });
            continue;
        }
        let section = sections
            .last_mut()
            .with_context(|| format!("{path} must open with `=== project`"))?;
        match (line.strip_prefix("--- "), section.files.last_mut()) {
            (Some(heading), _) => {
                let rest = heading.strip_prefix("base ");
                let (verb, path) = rest
                    .unwrap_or(heading)
                    .split_once(' ')
                    .unwrap_or(("write", rest.unwrap_or(heading)));
                section.files.push(FileEdit {
                    is_on_base: rest.is_some(),
                    verb: verb.to_owned(),
                    path: path.to_owned(),
                    text: String::new(),
                });
            }
            (None, Some(file)) => file.text.extend([line, "\n"]),
            (None, None) => {
                section
                    .verify
                    .extend(line.strip_prefix("verify: ").map(str::to_owned));
                section.may_change_tests |= line == "may-change-tests: yes";
                section.was_green |= line == "was-green: yes";
            }
        }
    }
    Ok(sections)
}

impl Section {
    /// Makes the edits that come before the change, or those of the change itself.
    pub fn apply(&self, shell: &Shell, on_base: bool) -> Result<()> {
        for FileEdit {
            verb, path, text, ..
        } in self.files.iter().filter(|it| it.is_on_base == on_base)
        {
            match verb.as_str() {
                "write" => shell.write_file(path, text)?,
                "append" => {
                    shell.write_file(path, shell.read_file(path).unwrap_or_default() + text)?
                }
                "delete" => shell.remove_path(path)?,
                "replace" => {
                    let (old, new) = text
                        .split_once("~~~\n")
                        .with_context(|| format!("{}: no `~~~`", self.name))?;
                    let (old, whole) =
                        (format!("\n{old}"), format!("\n{}", shell.read_file(path)?));
                    ensure!(
                        whole.matches(&old).count() == 1,
                        "{}: the old text is not in {path} once",
                        self.name
                    );
                    shell.write_file(path, &whole.replace(&old, &format!("\n{new}"))[1..])?;
                }
                _ => bail!("{}: `{verb}` is no edit", self.name),
            }
        }
        Ok(())
    }
}
