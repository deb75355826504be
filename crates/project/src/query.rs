use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_codec::{Facts, Shape, Value};
use waypost_core::Problem;

use crate::{Folder, PROJECT, STATE, Workspace, parallel};

/// Which of a project's two records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecordKind {
    /// `PROJECT.md`.
    #[default]
    Project,
    /// `STATE.md`.
    State,
}

/// The answer to a [`Workspace::query`].
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Matches {
    /// The records that match, sorted by `rel`.
    pub rows: Vec<QueryRow>,
    /// The records that could not be read, and so might have matched.
    pub problems: Vec<Unreadable>,
}

/// One record.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct QueryRow {
    /// Its file.
    pub file: Utf8PathBuf,
    /// That file, from the folder above the root.
    pub rel: String,
    /// Its project's folder.
    pub dir: Utf8PathBuf,
    /// That folder's name.
    pub slug: String,
    /// Its facts, with no defaults filled in.
    pub data: Facts<'static>,
    /// Where it keeps them.
    pub shape: Shape,
}

/// A record that could not be read.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unreadable {
    /// Its file.
    pub file: Utf8PathBuf,
    /// The cause.
    #[serde(serialize_with = "crate::list::displayed")]
    pub why: Problem,
}

impl Workspace {
    /// The records of one kind, closed projects' too, whose facts meet every `(key, value)`.
    ///
    /// A string must be equal, a list must hold the value, and an absent key equals the empty
    /// string. Of two filters on one key the last counts.
    pub fn query(&self, kind: RecordKind, filters: &[(&str, &str)]) -> Matches {
        let filters: BTreeMap<_, _> = filters.iter().copied().collect();
        let folders = self.folders();
        let mut matches = Matches::default();
        let rows = parallel::map(&folders, |folder| self.row(folder, kind, &filters));
        for (folder, row) in folders.iter().zip(rows) {
            match row {
                Ok(row) => matches.rows.extend(row),
                Err(why) => {
                    let file = match kind {
                        RecordKind::Project => folder.record_path(),
                        RecordKind::State => folder.state_path(),
                    };
                    matches.problems.push(Unreadable { file, why });
                }
            }
        }
        matches.rows.sort_by(|a, b| a.rel.cmp(&b.rel));
        matches
    }

    fn row(
        &self,
        folder: &Folder,
        kind: RecordKind,
        filters: &BTreeMap<&str, &str>,
    ) -> Result<Option<QueryRow>, Problem> {
        let (source, kind) = match kind {
            RecordKind::Project => (folder.read_record()?, &PROJECT),
            RecordKind::State => (folder.read_state()?, &STATE),
        };
        let Some(source) = source else {
            return Ok(None);
        };
        let facts = source.parse(kind, self.host())?.facts;
        let holds = |(key, wanted): (&&str, &&str)| match facts.get(key).map(Value::items) {
            Some(items) => items.iter().any(|item| item == wanted),
            None => wanted.is_empty(),
        };
        if !filters.iter().all(holds) {
            return Ok(None);
        }
        Ok(Some(QueryRow {
            rel: self.rel(&source.path).to_owned(),
            dir: folder.dir().to_owned(),
            slug: folder.slug().to_owned(),
            shape: facts.shape(),
            data: facts.into_owned(),
            file: source.path,
        }))
    }

    /// `path` from the folder above its root.
    pub(crate) fn rel<'a>(&self, path: &'a Utf8Path) -> &'a str {
        let below = |root: &Utf8PathBuf| {
            let root = root.as_str();
            path.as_str()
                .strip_prefix(root)
                .filter(|rest| rest.starts_with('/'))?;
            Some(&path.as_str()[root.rfind('/').map_or(0, |at| at + 1)..])
        };
        self.roots().iter().find_map(below).unwrap_or(path.as_str())
    }
}
