//! Files that must not be committed, even where they are in scope.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use camino::Utf8Path;
use waypost_git::{Blob, Difference, Entry, TreeId};

use super::by_products::ByProducts;
use super::kinds::is_lockfile;
use super::rules::Rules;
use crate::error::Result;
use crate::finding::Finding;
use crate::trees::Trees;

/// Names that show that a link leads to installed packages.
const PACKAGE_FOLDERS: [&str; 5] = [
    "node_modules",
    ".venv",
    "venv",
    ".virtualenvs",
    "site-packages",
];
/// Files that show that their folder is a virtualenv or a conda environment.
const ENVIRONMENT_SIGNS: [&str; 2] = ["pyvenv.cfg", "conda-meta/history"];
/// Endings that make a `.env` file an example for people to copy.
const TEMPLATES: [&str; 7] = [
    "example", "sample", "template", "tmpl", "dist", "defaults", "schema",
];

/// What a change holds that must not be committed.
#[derive(Debug, Default)]
pub struct Unwanted<'a> {
    /// No one needs to act on these: copied files, installed packages, a lockfile that only a
    /// tool asked for, and pointers to nested repositories.
    pub left_out: Vec<&'a Difference>,
    /// The folders of packages and the lockfiles among them, by name.
    pub of_tools: BTreeSet<String>,
    /// Left out too, but someone added them by force.
    pub ignored: Vec<&'a Difference>,
    secrets: Vec<&'a Difference>,
    too_large: Vec<&'a Difference>,
}

impl<'a> Unwanted<'a> {
    pub fn all(&self) -> impl Iterator<Item = &'a Difference> {
        let kinds = [
            &self.left_out,
            &self.ignored,
            &self.secrets,
            &self.too_large,
        ];
        kinds.into_iter().flatten().copied()
    }

    /// Why the work is sent back. These files may be what it runs on, so they cannot just go.
    pub fn findings(&self, rules: &Rules) -> Vec<Finding> {
        let paths = |changes: &[&Difference]| {
            Some(Vec::from_iter(changes.iter().map(|it| it.path.clone())))
                .filter(|it| !it.is_empty())
        };
        let limit_mib = rules.max_new_file_mib.unwrap_or_default();
        let secrets = paths(&self.secrets).map(|paths| Finding::Secrets { paths });
        let too_large = paths(&self.too_large).map(|paths| Finding::TooLarge { paths, limit_mib });
        secrets.into_iter().chain(too_large).collect()
    }
}

/// Looks through `changes`, which start from `base`. `ignored` are those of the added paths that
/// an ignore rule names.
pub fn find_unwanted<'a>(
    trees: &dyn Trees,
    base: &TreeId,
    changes: &'a [Difference],
    ignored: &HashSet<String>,
    rules: &Rules,
    by_products: &ByProducts,
) -> Result<Unwanted<'a>> {
    let mut found = Unwanted::default();
    let added: HashSet<_> = changes
        .iter()
        .filter(|it| it.is_addition())
        .map(|it| it.path.as_str())
        .collect();
    let deleted = changes.iter().filter(|it| it.after.is_none());
    let deleted: HashSet<_> = deleted
        .filter_map(|it| Some(&it.before.as_ref()?.id))
        .collect();
    let (mut base_files, mut to_read) = (None, Vec::new());
    for change in changes {
        let (path, Some(entry)) = (change.path.as_str(), &change.after) else {
            continue;
        };
        let mut packages = environment_of(path, |sign| added.contains(sign))
            .filter(|folder| change.is_addition() && !rules.deliverables.singles_out(folder, path));
        if let Some(folder) = packages {
            // A project that commits its packages goes on doing so.
            let base_files: &Vec<_> = match &base_files {
                Some(known) => known,
                None => base_files.insert(trees.listing(base)?),
            };
            let inside = format!("{folder}/");
            let first = base_files.partition_point(|it: &Difference| it.path < inside);
            packages.take_if(|_| {
                base_files
                    .get(first)
                    .is_some_and(|it| it.path.starts_with(&inside))
            });
        }
        let is_tools_lockfile =
            is_lockfile(path) && by_products.covers(path) && !rules.produces(path);
        if !change.is_addition() {
            to_read.push((change, entry));
        } else if rules.copied.contains(path) || entry.is_submodule() {
            found.left_out.push(change);
        } else if packages.is_some() || is_tools_lockfile {
            found.of_tools.insert(packages.unwrap_or(path).to_owned());
            found.left_out.push(change);
        } else if deleted.contains(&entry.id) {
            // It is only moved, so the project has it already.
        } else if ignored.contains(path) && !rules.produces(path) {
            found.ignored.push(change);
        } else {
            to_read.push((change, entry));
        }
    }
    // What is out of bounds is reverted anyway.
    to_read.retain(|(change, entry)| {
        !entry.is_submodule() && (rules.allows(&change.path) || entry.is_link())
    });
    judge_contents(trees, &to_read, rules, &mut found)?;
    Ok(found)
}

fn judge_contents<'a>(
    trees: &dyn Trees,
    files: &[(&'a Difference, &Entry)],
    rules: &Rules,
    found: &mut Unwanted<'a>,
) -> Result<()> {
    let look = |Blob { size, start }| {
        let text = String::from_utf8_lossy(&start);
        (
            size,
            holds_private_key(&text),
            size < 4096 && leads_to_packages(&text),
        )
    };
    let seen = trees.look_at(files.iter().map(|&(_, entry)| entry), look)?;
    for (&(change, entry), (size, has_key, leads_to_packages)) in files.iter().zip(seen) {
        let (path, is_new) = (change.path.as_str(), change.is_addition());
        let had_key = || {
            let before = trees.look_at(change.before.iter().filter(|it| it.is_file()), look);
            before.map(|seen| seen.iter().any(|&(_, had_key, _)| had_key))
        };
        let limit = rules
            .max_new_file_mib
            .map_or(u64::MAX, |mib| mib.saturating_mul(1 << 20));
        if rules.deliverables.singles_out(path, path) {
            continue;
        } else if entry.is_link() {
            if is_new && leads_to_packages {
                found.of_tools.insert(path.to_owned());
                found.left_out.push(change);
            }
        } else if is_new && is_dotenv(path) || has_key && !had_key()? {
            found.secrets.push(change);
        } else if is_new && size > limit && !rules.produces(path) {
            found.too_large.push(change);
        }
    }
    Ok(())
}

/// The folder of installed packages that the untracked `path` under `top` is in or links to,
/// unless the rules ask for it.
pub fn environment_on_disk<'a>(top: &Utf8Path, path: &'a str, rules: &Rules) -> Option<&'a str> {
    let is_link = || {
        top.join(path)
            .read_link_utf8()
            .is_ok_and(|target| leads_to_packages(target.as_str()))
    };
    let folder =
        environment_of(path, |sign| top.join(sign).exists()).or_else(|| is_link().then_some(path));
    folder.filter(|folder| !rules.deliverables.singles_out(folder, path))
}

/// Whether `folder` is a `node_modules`, a virtualenv or a conda environment.
pub fn holds_packages(folder: &Path) -> bool {
    folder.ends_with("node_modules")
        || ENVIRONMENT_SIGNS
            .iter()
            .any(|sign| folder.join(sign).exists())
}

/// The `node_modules`, virtualenv or conda environment that `path` is, or is in.
fn environment_of(path: &str, exists: impl Fn(&str) -> bool) -> Option<&str> {
    let ends = path
        .match_indices('/')
        .map(|(at, _)| at)
        .chain([path.len()]);
    ends.map(|end| &path[..end]).find(|folder| {
        folder.rsplit('/').next() == Some("node_modules")
            || ENVIRONMENT_SIGNS
                .iter()
                .any(|sign| exists(&format!("{folder}/{sign}")))
    })
}

/// The target of a link to such a folder, or to an environment that is kept in one.
fn leads_to_packages(target: &str) -> bool {
    let mut names = target.trim_end_matches('/').rsplit('/');
    names
        .next()
        .is_some_and(|last| PACKAGE_FOLDERS.contains(&last))
        || names.next() == Some(".virtualenvs")
}

/// `.env`, `.env.local` or `prod.env`, but not `.env.example`.
fn is_dotenv(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    (name.starts_with(".env.") || name.ends_with(".env"))
        && !name
            .split(['.', '-', '_'])
            .any(|word| TEMPLATES.contains(&word))
}

/// A PEM or PGP heading with a body after it, also inside a JSON string, or a PuTTY key. Code
/// that only mentions the heading has no body there.
fn holds_private_key(text: &str) -> bool {
    let has_body = |(at, _)| {
        let Some((label, rest)) = text[at..]
            .strip_prefix("-----BEGIN ")
            .and_then(|it| it.split_once("-----"))
        else {
            return false;
        };
        let body = rest.split("-----").next().unwrap_or_default();
        let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
        let is_whole_file = at < 8 && text[..at].trim_start_matches('\u{feff}').trim().is_empty();
        let is_key = label.len() < 40 && label.trim_end_matches(" BLOCK").ends_with("PRIVATE KEY");
        is_key
            && (is_whole_file
                || body
                    .split(|c| !is_base64(c))
                    .take(40)
                    .any(|run| run.len() >= 48))
    };
    text.starts_with("PuTTY-User-Key-File-") || text.match_indices("-----BEGIN ").any(has_body)
}

#[cfg(test)]
mod tests;
