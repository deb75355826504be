//! Whether a reference stays inside the bundle.

use std::collections::HashSet;

use camino::Utf8Path;
use waypost_project::context::{Graph, decoded_path, resolve};

use crate::Record;

pub(crate) struct Members<'a> {
    paths: HashSet<&'a Utf8Path>,
    graph: &'a Graph,
    on_disk: bool,
}

impl<'a> Members<'a> {
    pub(crate) fn new(records: &'a [Record], graph: &'a Graph, on_disk: bool) -> Self {
        let paths = records.iter().map(|record| record.path.as_path()).collect();
        Self {
            paths,
            graph,
            on_disk,
        }
    }

    pub(crate) fn has_id(&self, id: &str) -> bool {
        self.graph.backlinks.contains_key(id)
    }

    /// Whether the local `reference` in the record at `from` is to a member.
    pub(crate) fn reached_by(&self, from: &Utf8Path, reference: &str) -> bool {
        let member = resolve(from, reference).filter(|path| self.paths.contains(path.as_path()));
        let (Some(member), Some(written)) = (member, decoded_path(reference)) else {
            return false;
        };
        if !self.on_disk || written.is_empty() {
            return true;
        }
        // Folding `link/..` away as text gives one file, and following the link may give another.
        let followed = from.with_file_name(written).canonicalize();
        matches!((followed, member.canonicalize()), (Ok(followed), Ok(member)) if followed == member)
    }
}
