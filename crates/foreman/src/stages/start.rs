//! What a goal's work is judged against: its base, with its tester's tests.

use std::collections::HashSet;

use waypost_git::{CommitId, TreeId};

use super::services::StageInput;
use crate::error::Result;

pub(super) struct Start {
    pub(super) tree: TreeId,
    /// The files that the base has changed in the same places. They are as the base has them.
    pub(super) conflicted: Vec<String>,
}

impl Start {
    pub(super) fn on(input: StageInput<'_>, base: &CommitId) -> Result<Self> {
        let workspace = &input.services.workspace;
        let (trees, base_tree) = (workspace.trees(), workspace.tree_of(base)?);
        let mut start = Self {
            tree: base_tree.clone(),
            conflicted: Vec::new(),
        };
        let Some((tests, git)) = input.tests.zip(input.services.git.as_ref()) else {
            return Ok(start);
        };
        let onto = workspace.tree_of(&tests.onto)?;
        let mut own = trees.changes(&onto, &tests.tree)?;
        // The parts have written the real thing.
        own.retain(|it| !(input.goal.is_parent() && tests.signatures.contains(&it.path)));
        let since = trees.changes(&onto, &base_tree)?;
        let since = HashSet::<_>::from_iter(since.iter().map(|it| &it.path));
        while own.iter().any(|it| since.contains(&it.path)) {
            let sides = [&base_tree, &trees.apply(&onto, &own)?];
            match git.workspace.repository.merge_trees(&onto, sides)? {
                Ok(tree) => return Ok(Self { tree, ..start }),
                Err(paths) => {
                    let is_named = own.iter().any(|it| paths.contains(&it.path));
                    let dropped = own.extract_if(.., |it| paths.contains(&it.path) || !is_named);
                    start.conflicted.extend(dropped.map(|it| it.path));
                }
            }
        }
        if !own.is_empty() {
            start.tree = trees.apply(&base_tree, &own)?;
        }
        Ok(start)
    }
}
