//! Which paths a list of entries names, and which changes stray from it.

use super::glob::Glob;

/// The paths that entries such as `allowed_paths` name. With no entry it contains nothing.
///
/// An entry names that exact path and all below it or, as a glob, a whole path: `?`, `[a-z]`,
/// `[!x]`, `*` (which crosses `/`) and `**/`. A glob that ends in `/` names all below its matches.
///
/// ```
/// use waypost_verify::PathSet;
///
/// let paths = PathSet::new(["src", "*.md"]);
/// assert!(paths.contains("src/main.rs") && paths.contains("docs/guide.md"));
/// assert!(!paths.contains("src2/main.rs"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct PathSet {
    entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
struct Entry {
    written: String,
    /// Empty for the top of the tree.
    literal: String,
    glob: Option<Glob>,
}

impl PathSet {
    /// The set that `entries` name. A blank entry names nothing.
    pub fn new(entries: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let entries = entries.into_iter();
        Self {
            entries: entries.filter_map(|it| Entry::new(it.as_ref())).collect(),
        }
    }

    /// Whether `path`, relative to the top of the tree and with `/`, is in the set.
    pub fn contains(&self, path: &str) -> bool {
        self.entries.iter().any(|entry| entry.contains(path))
    }

    /// What [`Self::new`] makes this set from.
    pub(crate) fn written(&self) -> Vec<String> {
        Vec::from_iter(self.entries.iter().map(|it| it.written.clone()))
    }

    /// Whether an entry names `path`, which is `part` or inside it, and would not name just
    /// anything in the place of `part`. `keys/*.pem` singles out `keys/a.pem`; `keys` does not.
    pub(crate) fn singles_out(&self, part: &str, path: &str) -> bool {
        let anything = format!("{}\0", &part[..part.rfind('/').map_or(0, |at| at + 1)]);
        self.entries
            .iter()
            .any(|entry| entry.contains(path) && !entry.contains(&anything))
    }
}

impl Entry {
    fn new(written: &str) -> Option<Self> {
        let written = Some(written.trim()).filter(|it| !it.is_empty())?;
        let literal = tidy(written);
        let glob = Glob::new(&literal).and_then(|glob| match written.ends_with(['/', '\\']) {
            true => Glob::new(&format!("{literal}/*")),
            false => Some(glob),
        });
        Some(Self {
            written: written.to_owned(),
            literal,
            glob,
        })
    }

    fn contains(&self, path: &str) -> bool {
        let below = |rest: &str| rest.is_empty() || rest.starts_with('/');
        self.literal.is_empty()
            || path.strip_prefix(&self.literal).is_some_and(below)
            || self.glob.as_ref().is_some_and(|glob| glob.matches(path))
    }
}

/// An entry with `\` read as `/`, and without `.` and empty components.
pub(super) fn tidy(entry: &str) -> String {
    let names = entry.trim().split(['/', '\\']);
    let names: Vec<_> = names.filter(|name| !matches!(*name, "" | ".")).collect();
    names.join("/")
}

/// Those of `changed` that `allowed` does not cover, sorted. No entry at all allows everything.
pub fn out_of_scope(
    changed: impl IntoIterator<Item = impl AsRef<str>>,
    allowed: &[impl AsRef<str>],
) -> Vec<String> {
    if allowed.is_empty() {
        return Vec::new();
    }
    let allowed = PathSet::new(allowed);
    let outside = changed.into_iter();
    let outside = outside.filter(|path| !allowed.contains(path.as_ref()));
    let mut outside: Vec<_> = outside.map(|path| path.as_ref().to_owned()).collect();
    outside.sort();
    outside.dedup();
    outside
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_names_a_path_all_below_it_or_a_glob() {
        let cases: &[(&str, &[&str], &[&str])] = &[
            ("src", &["src", "src/a/b"], &["src2/a", "Src/a", "x/src"]),
            (".\\src\\", &["src/a"], &["src2"]),
            ("/src", &["src/a"], &["a/src"]),
            ("env", &["env"], &[".env"]),
            ("./.env", &[".env"], &["env"]),
            ("./", &["a", ".x/y"], &[]),
            ("*", &["a", ".x/y"], &[]),
            (" ", &[], &["a"]),
            ("*.md", &["a.md", "d/é.md"], &["a.mdx", "a.md/b"]),
            ("?.rs", &["a.rs", "語.rs"], &["ab.rs", ".rs"]),
            ("[a-cя][!x]", &["by", "яy"], &["dy", "ax", "a"]),
            ("[]-]", &["]", "-"], &["a"]),
            ("a[b", &["a[b"], &["ab"]),
            ("app/[id]", &["app/[id]/page.tsx"], &["app/x/page.tsx"]),
            ("app/[id]/*.tsx", &["app/[id]/p.tsx"], &["app/id/p.tsx"]),
            ("**/x.py", &["x.py", "a/b/x.py"], &["ax.py"]),
            ("a/**/*.py", &["a/x.py", "a/b/c/x.py"], &["b/x.py"]),
            ("a/**", &["a/b/c"], &["ab/c"]),
            ("**/tests/", &["tests/a", "x/tests/a/b"], &["xtests/a"]),
            ("ab*ba", &["abba"], &["aba"]),
        ];
        for (entry, inside, outside) in cases {
            let set = PathSet::new([entry]);
            for path in *inside {
                assert!(set.contains(path), "{entry} should name {path}");
            }
            for path in *outside {
                assert!(!set.contains(path), "{entry} should not name {path}");
            }
        }
    }

    #[test]
    fn an_empty_set_holds_nothing_but_an_empty_scope_allows_everything() {
        let none: [&str; 0] = [];
        assert!(!PathSet::new(none).contains("a"));
        assert!(out_of_scope(["a"], &none).is_empty());
        assert_eq!(out_of_scope(["z", "src/a", "b"], &["src"]), ["b", "z"]);
    }

    #[test]
    fn many_stars_do_not_multiply_the_work() {
        let set = PathSet::new(["*a".repeat(200) + "*b*"]);
        assert!(!set.contains(&"a".repeat(2000)));
    }
}
