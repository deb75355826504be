//! The text files of a tree, read when they are needed.

use std::cell::OnceCell;

use waypost_git::{Blob, Difference, Entry, TreeId};

use crate::error::Result;
use crate::syntax::{Edit, Source, TestCase};
use crate::trees::Trees;

/// One version of a file.
#[derive(Debug)]
pub(crate) struct TextFile {
    /// The change that leaves this version.
    made_by: Difference,
    pub(crate) text: String,
    source: OnceCell<Option<Source>>,
}

impl TextFile {
    /// What each of `changes` leaves; `None` for what is no text of a size that is parsed.
    pub(crate) fn read_all(trees: &dyn Trees, changes: &[Difference]) -> Result<Vec<Option<Self>>> {
        let file =
            |change| Option::filter(Option::as_ref(change), |entry: &&Entry| entry.is_file());
        let text = |Blob { size, start }| {
            String::from_utf8(start)
                .ok()
                .filter(|_| size <= waypost_core::limits::PARSED_BYTES as u64)
        };
        let mut texts = trees
            .look_at(changes.iter().filter_map(|it| file(&it.after)), text)?
            .into_iter();
        let read = changes.iter().map(|change| {
            let text = file(&change.after).and_then(|_| texts.next()?)?;
            Some(Self {
                made_by: change.clone(),
                text,
                source: OnceCell::new(),
            })
        });
        Ok(read.collect())
    }

    pub(crate) fn path(&self) -> &str {
        &self.made_by.path
    }

    pub(crate) fn source(&self) -> Option<&Source> {
        self.source
            .get_or_init(|| Source::parse(self.path(), &self.text))
            .as_ref()
    }

    pub(crate) fn test_cases(&self) -> Vec<TestCase<'_>> {
        self.source().map(TestCase::all_in).unwrap_or_default()
    }

    /// The change that gives it `text`.
    pub(crate) fn rewritten(&self, trees: &dyn Trees, text: &str) -> Result<Difference> {
        Ok(self.made_by.then_content(trees.write(text.as_bytes())?))
    }

    pub(crate) fn edited(
        &self,
        trees: &dyn Trees,
        edits: impl IntoIterator<Item = Edit>,
    ) -> Result<Difference> {
        self.rewritten(trees, &Edit::apply_all(&self.text, edits))
    }

    pub(crate) fn removed(&self) -> Difference {
        Difference::new(self.path(), self.made_by.after.clone(), None)
    }
}

pub(crate) struct TreeFiles<'a> {
    trees: &'a dyn Trees,
    pub(crate) tree: TreeId,
    listing: OnceCell<Vec<Difference>>,
}

impl<'a> TreeFiles<'a> {
    pub(crate) fn of(trees: &'a dyn Trees, tree: &TreeId) -> Self {
        Self {
            trees,
            tree: tree.clone(),
            listing: OnceCell::new(),
        }
    }

    /// Every file, as an addition.
    pub(crate) fn listing(&self) -> Result<&[Difference]> {
        match self.listing.get() {
            Some(listing) => Ok(listing),
            None => {
                let listing = self.trees.listing(&self.tree)?;
                Ok(self.listing.get_or_init(|| listing))
            }
        }
    }

    pub(crate) fn read(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<TextFile>> {
        let wanted = self.listing()?.iter().filter(|file| is_wanted(&file.path));
        let files = TextFile::read_all(self.trees, &Vec::from_iter(wanted.cloned()))?;
        Ok(files.into_iter().flatten().collect())
    }
}

/// The last part of `path`.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// That, up to its first dot that is not its first letter.
pub(crate) fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.match_indices('.')
        .find(|(at, _)| *at > 0)
        .map_or(name, |(at, _)| &name[..at])
}
