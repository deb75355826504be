//! The user's configuration, written out for a private repository. An `include` would not do:
//! `includeIf "gitdir:"` matches no other folder, which would lose a work identity.

use std::fmt::Write;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::file;

use crate::{Repo, Result};

/// Where a push is sent instead. git shows it in its error.
pub(super) const NO_PUSH: &str = "/waypost/does/not/let/this/working/copy/push/";

/// The starts of the keys that describe the user's own folders, or that would read them in again.
const LAYOUT: [&str; 12] = [
    "core.bare",
    "core.fsmonitor",
    "core.sparsecheckout",
    "core.splitindex",
    "core.worktree",
    "extensions.preciousobjects",
    "extensions.refstorage",
    "extensions.relativeworktrees",
    "extensions.worktreeconfig",
    "include",
    "index.sparse",
    "safe.",
];

/// These beat the user's, also where those are global.
const FIXED: [(&str, &str); 10] = [
    ("core.bare", "false"),
    ("core.fsmonitor", "false"),
    ("core.logallrefupdates", "true"),
    ("core.sparsecheckout", "false"),
    ("core.splitindex", "false"),
    ("core.ignorestat", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    // A submodule borrows too, so it has the commits that the user has not pushed.
    ("submodule.alternatelocation", "superproject"),
    ("submodule.alternateerrorstrategy", "info"),
];

/// Where `git push` may go from a private repository. It never reaches the user's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pushes {
    Nowhere,
    ToRemotes,
}

#[derive(Debug)]
pub(super) struct Config(Vec<Setting>);

#[derive(Debug)]
struct Setting {
    /// It is the system's or the user's global one, so a private repository reads it too.
    is_inherited: bool,
    key: String,
    /// A key on its own means `true`.
    value: Option<String>,
}

impl Config {
    pub(super) fn of(user: &Repo) -> Result<Self> {
        let listing = user.git("config --list --show-scope -z").text()?;
        let fields: Vec<_> = listing.split('\0').collect();
        let in_files = fields.chunks_exact(2).filter(|pair| pair[0] != "command");
        let settings = in_files.map(|pair| {
            let (key, value) = pair[1]
                .split_once('\n')
                .map_or((pair[1], None), |(key, value)| (key, Some(value)));
            Setting {
                is_inherited: !["local", "worktree"].contains(&pair[0]),
                key: key.to_owned(),
                value: value.map(str::to_owned),
            }
        });
        Ok(Self(settings.collect()))
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|it| it.key == key)?.value.as_deref()
    }

    /// The addresses of the submodules, and that of the remote to which theirs may be relative.
    pub(super) fn addresses(&self, user: &Repo) -> impl Iterator<Item = (&str, String)> {
        let wanted = self
            .0
            .iter()
            .filter(|it| it.key == "remote.origin.url" || is_of_submodule(&it.key));
        wanted.filter_map(|it| {
            let url = it.value.as_deref()?;
            Some((
                it.key.as_str(),
                as_path(user, url).map_or(url.to_owned(), Into::into),
            ))
        })
    }

    pub(super) fn has_section(&self, name: &str) -> bool {
        self.0
            .iter()
            .any(|it| it.key.split('.').next() == Some(name))
    }

    /// The user's, since large files that are added in a private repository must outlive it.
    pub(super) fn lfs_storage(&self, user: &Repo) -> Utf8PathBuf {
        user.common_dir
            .join(self.get("lfs.storage").unwrap_or("lfs"))
    }

    /// The text of a private repository's `config`, with `hooks` as its `core.hooksPath`.
    pub(super) fn text(&self, user: &Repo, hooks: Option<&Utf8Path>, pushes: Pushes) -> String {
        let mut text = String::new();
        let mut write = |key: &str, value: Option<&str>| write_setting(&mut text, key, value);
        for Setting {
            is_inherited,
            key,
            value,
        } in &self.0
        {
            let (name, value) = (key.rsplit('.').next().unwrap_or_default(), value.as_deref());
            // These add up, so a second copy would be sent or asked twice.
            let is_repeat = *is_inherited && ["helper", "extraheader"].contains(&name);
            let opens_a_push =
                pushes == Pushes::Nowhere && ["pushurl", "pushinsteadof"].contains(&name);
            if is_repeat || opens_a_push || LAYOUT.iter().any(|start| key.starts_with(start)) {
                continue;
            }
            let is_address = key.starts_with("remote.") && ["url", "pushurl"].contains(&name);
            let path = value
                .filter(|_| is_address || is_of_submodule(key))
                .and_then(|url| as_path(user, url));
            write(key, path.as_deref().map(Utf8Path::as_str).or(value));
            if is_address && name == "url" {
                let push_key = format!("{}pushurl", key.trim_end_matches("url"));
                // Said outright, or `app.git` would be closed along with the user's `app`.
                let path = path
                    .filter(|path| !path.starts_with(&user.top) && self.get(&push_key).is_none());
                let target = if pushes == Pushes::Nowhere {
                    Some(NO_PUSH)
                } else {
                    path.as_deref().map(Utf8Path::as_str)
                };
                target
                    .into_iter()
                    .for_each(|target| write(&push_key, Some(target)));
            }
        }
        let closed = match pushes {
            Pushes::Nowhere => vec![String::new()],
            Pushes::ToRemotes => [&user.top, &user.common_dir]
                .iter()
                .flat_map(|path| [path.to_string(), format!("file://{path}")])
                .collect(),
        };
        for start in &closed {
            write(&format!("url.{NO_PUSH}.pushinsteadof"), Some(start));
        }
        let storage = self.lfs_storage(user);
        let paths = [("lfs.storage", Some(&*storage)), ("core.hookspath", hooks)];
        let paths = paths
            .into_iter()
            .filter_map(|(key, path)| Some((key, path?.as_str())));
        for (key, value) in paths.chain(FIXED) {
            write(key, Some(value));
        }
        text
    }
}

fn is_of_submodule(key: &str) -> bool {
    key.starts_with("submodule.") && key.ends_with(".url")
}

/// An address that is a path, as it must be named from another folder than the user's.
fn as_path(user: &Repo, url: &str) -> Option<Utf8PathBuf> {
    (!url.contains(':') && !url.starts_with('~')).then(|| file::absolute(&user.top, url))
}

pub(super) fn write_setting(text: &mut String, key: &str, value: Option<&str>) {
    let quoted = |text: &str| {
        let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
        format!("\"{}\"", escaped.replace('\n', r"\n"))
    };
    let (section, name) = key.rsplit_once('.').unwrap_or_default();
    let section = match section.split_once('.') {
        Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
        None => section.to_owned(),
    };
    let value = value.map_or(String::new(), |value| format!(" = {}", quoted(value)));
    // Writing to a string cannot fail.
    let _ = writeln!(text, "[{section}]\n\t{name}{value}");
}
