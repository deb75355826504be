//! Files that tools leave, which are nobody's work.

use std::collections::BTreeSet;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

const CACHES: [&str; 8] = [
    ".pnpm-store",
    "__pycache__",
    "node_modules",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".DS_Store",
    ".aider",
];

/// What `setup` and checks are known to create or change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ByProducts(BTreeSet<String>);

impl ByProducts {
    /// Whether `path` is one of them, is inside one, or is in a tool's cache.
    pub fn covers(&self, path: &str) -> bool {
        let mut above = Utf8Path::new(path.trim_end_matches('/')).ancestors();
        cache_of(path).is_some() || above.any(|above| self.0.contains(above.as_str()))
    }

    pub fn add(&mut self, paths: impl IntoIterator<Item = impl AsRef<str>>) {
        self.0
            .extend(paths.into_iter().map(|path| by_product_name(path.as_ref())));
    }

    /// Whether it was one.
    pub fn remove(&mut self, path: &str) -> bool {
        self.0.remove(path)
    }

    pub fn iter(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }
}

/// How a file that a tool left is listed: a cache by its top, not by its thousands of files.
pub fn by_product_name(path: &str) -> String {
    cache_of(path)
        .unwrap_or(path)
        .trim_end_matches('/')
        .to_owned()
}

/// The tool's cache that `path` is, or is in.
pub fn cache_of(path: &str) -> Option<&str> {
    let mut end = 0;
    path.split('/').find_map(|part| {
        end += part.len() + 1;
        let is_cache =
            CACHES.contains(&part) || part.starts_with(".aider.") || part.ends_with(".egg-info");
        is_cache.then(|| &path[..end - 1])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_is_named_by_its_top() {
        assert_eq!(cache_of("a/node_modules/b/c.js"), Some("a/node_modules"));
        assert_eq!(
            cache_of(".aider.chat.history.md"),
            Some(".aider.chat.history.md")
        );
        assert_eq!(cache_of("src/cache.py"), None);
    }
}
