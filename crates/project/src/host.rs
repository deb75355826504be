use std::fs::File;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_codec::Policy;
use waypost_core::{Date, Timestamp};

use crate::context;

/// What the records cannot say for themselves. Every method has a default, and `()` takes them
/// all. Document kinds, the person check and the before-write hook come from [`Policy`].
pub trait Host: Policy + Send + Sync {
    /// The repository that `dir` is in, as a URL or as `org/repo`.
    fn identity(&self, _dir: &Utf8Path) -> Option<String> {
        None
    }

    /// Whether this name or slug needs no person file and no link.
    fn is_declared_operator(&self, _name: &str) -> bool {
        false
    }

    /// Where the file of the person `slug` is, or would be, given the outermost root.
    fn person_file(&self, root: &Utf8Path, slug: &str) -> Utf8PathBuf {
        let people = root.with_file_name("people");
        let (flat, nested) = (
            people.join(format!("{slug}.md")),
            people.join(slug).join("friend.md"),
        );
        if !flat.exists() && nested.exists() {
            nested
        } else {
            flat
        }
    }

    /// When `practice` last ran.
    fn last_run(&self, _practice: &str) -> Option<Date> {
        None
    }

    /// The instant that a `booked` text stands for.
    fn booking(&self, _text: &str) -> Option<Timestamp> {
        None
    }

    /// Advice to give for the lint check `check`, in place of waypost's own.
    fn advice(&self, _check: &str, _dir: &Utf8Path) -> Option<String> {
        None
    }

    /// The revision that `source`, a path or a URL, is at: `pin` itself while it still holds.
    fn revision(&self, _source: &str, _pin: &str) -> Option<String> {
        None
    }

    /// The snapshot of `source`, in the form that `pin` has. The default knows `sha256:<hex>`.
    fn snapshot(&self, source: &str, pin: &str) -> Option<String> {
        let pinned = pin
            .strip_prefix("sha256:")
            .filter(|_| !context::is_remote(source))?;
        let actual = hash_of(source.into())?;
        let same = actual.eq_ignore_ascii_case(pinned);
        Some(format!("sha256:{}", if same { pinned } else { &actual }))
    }
}

impl Host for () {}

/// Evidence may be a recording or a scan, so it is hashed in pieces.
fn hash_of(path: &Utf8Path) -> Option<String> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    waypost_core::text::sha256_of(file).ok()
}

/// An identity without backticks, with a GitHub URL reduced to `org/repo` and no `.git`.
pub(crate) fn normal_identity(identity: &str) -> &str {
    const GITHUB: [&str; 4] = [
        "git@github.com:",
        "ssh://git@github.com/",
        "https://github.com/",
        "http://github.com/",
    ];
    let identity = identity.trim().trim_matches('`');
    if !identity.contains(':') {
        return identity;
    }
    let path = GITHUB.iter().find_map(|host| identity.strip_prefix(host));
    let path = path.unwrap_or(identity).trim_end_matches('/');
    path.strip_suffix(".git").unwrap_or(path)
}
