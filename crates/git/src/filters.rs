//! Finding the files that git passes through a filter, such as that of LFS or git-crypt.

use crate::{Repo, Result, TreeId};

#[doc(hidden)]
impl Repo {
    /// Whether the configuration defines a filter.
    pub fn has_filters(&self) -> Result<bool> {
        let git = self
            .git("config --name-only --get-regexp")
            .arg(r"^filter\.");
        Ok(git.optional()?.is_some())
    }

    /// A tracked file that has a filter, if there is one.
    pub fn filtered_file(&self) -> Result<Option<String>> {
        let others = [":(exclude,attr:!filter)", ":(exclude,attr:-filter)"];
        let paths = self.git("ls-files -z --").args(others).text()?;
        Ok(paths.split_terminator('\0').next().map(str::to_owned))
    }

    /// One of `paths` that has a filter, or would have one.
    pub fn filtered_among(&self, paths: &[&str]) -> Result<Option<String>> {
        let git = self.git("check-attr -z --stdin filter");
        let listing = git
            .raw_paths(paths.iter().map(|it| it.as_bytes().to_vec()))
            .text()?;
        let fields = Vec::from_iter(listing.split('\0'));
        let mut entries = fields.chunks_exact(3);
        let found = entries.find(|it| !["unspecified", "unset"].contains(&it[2]));
        Ok(found.map(|it| it[0].to_owned()))
    }

    /// The patterns to which the `.gitattributes` files of `tree` give a filter.
    pub fn attributes_with_filters(&self, tree: &TreeId) -> Result<Vec<String>> {
        let git = self
            .git("grep -h -I -E -e")
            .args(["^[^#].*[[:space:]]filter=", tree.as_ref()]);
        let lines = git
            .args(["--", "*.gitattributes"])
            .optional()?
            .unwrap_or_default();
        let patterns = lines.lines().filter_map(|it| it.split_whitespace().next());
        Ok(patterns.map(str::to_owned).collect())
    }
}
