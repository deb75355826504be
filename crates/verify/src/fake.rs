//! Trees in memory, and a runner whose lines are Rust functions, for this crate's tests.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use waypost_core::text::sha256;
use waypost_git::{Blob, Difference, Entry, Oid, TreeId};

use crate::baseline::Baseline;
use crate::change::Rules;
use crate::check::{CheckJob, CheckResults, CheckRun, CheckRunner, LineResult, Origin};
use crate::error::Result;
use crate::finding::Failure;
use crate::harness::{Split, Surroundings};
use crate::runners::OutputReader;
use crate::trees::Trees;

pub(crate) type Files = BTreeMap<String, String>;

#[derive(Default)]
pub(crate) struct MemoryTrees {
    trees: Mutex<HashMap<TreeId, BTreeMap<String, Entry>>>,
    blobs: Mutex<HashMap<Oid, Vec<u8>>>,
}

impl MemoryTrees {
    /// Content that starts with `-> ` makes a link.
    pub(crate) fn tree(&self, files: &[(&str, &str)]) -> TreeId {
        self.keep(
            files
                .iter()
                .map(|(path, text)| (path.to_string(), self.entry(text)))
                .collect(),
        )
    }

    /// `base` with `edits`, of which an empty one deletes.
    pub(crate) fn edited(&self, base: &[(&str, &str)], edits: &[(&str, &str)]) -> TreeId {
        let files = BTreeMap::from_iter([base, edits].concat());
        self.tree(&Vec::from_iter(
            files.into_iter().filter(|(_, text)| !text.is_empty()),
        ))
    }

    pub(crate) fn files(&self, tree: &TreeId) -> Files {
        let text = |entry: Entry| {
            String::from_utf8(self.blobs.lock().unwrap()[&entry.id].clone()).unwrap()
        };
        self.entries(tree)
            .into_iter()
            .map(|(path, entry)| (path, text(entry)))
            .collect()
    }

    fn entry(&self, text: &str) -> Entry {
        let (mode, text) = text
            .strip_prefix("-> ")
            .map_or((Entry::FILE | 0o644, text), |target| (Entry::LINK, target));
        Entry {
            mode,
            id: self.write(text.as_bytes()).unwrap(),
        }
    }

    fn entries(&self, tree: &TreeId) -> BTreeMap<String, Entry> {
        self.trees.lock().unwrap()[tree].clone()
    }

    fn keep(&self, entries: BTreeMap<String, Entry>) -> TreeId {
        let id = TreeId::new(sha256(format!("{entries:?}")).parse().unwrap());
        self.trees.lock().unwrap().insert(id.clone(), entries);
        id
    }
}

impl Trees for MemoryTrees {
    fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Difference>> {
        Ok(crate::trees::compare(
            &self.entries(from),
            &self.entries(to),
        ))
    }

    fn listing(&self, tree: &TreeId) -> Result<Vec<Difference>> {
        self.changes(&self.tree(&[]), tree)
    }

    fn read(&self, entries: &[&Entry], each: &mut dyn FnMut(Blob)) -> Result<()> {
        for entry in entries {
            let start = self.blobs.lock().unwrap()[&entry.id].clone();
            each(Blob {
                size: start.len() as u64,
                start,
            });
        }
        Ok(())
    }

    fn write(&self, content: &[u8]) -> Result<Oid> {
        let id: Oid = sha256(content).parse()?;
        self.blobs
            .lock()
            .unwrap()
            .insert(id.clone(), content.to_vec());
        Ok(id)
    }

    fn apply(&self, tree: &TreeId, edits: &[Difference]) -> Result<TreeId> {
        let mut entries = self.entries(tree);
        crate::trees::edit(&mut entries, edits);
        Ok(self.keep(entries))
    }
}

/// `shell` is given a line and the files. It answers with what it prints, and whether it passes.
pub(crate) struct FakeRunner<'a, F> {
    pub(crate) trees: &'a MemoryTrees,
    pub(crate) shell: F,
    /// The folder of evidence and the id of each line that ran.
    pub(crate) ran: Vec<String>,
}

impl<'a, F: FnMut(&str, &mut Files) -> (String, bool)> FakeRunner<'a, F> {
    pub(crate) fn new(trees: &'a MemoryTrees, shell: F) -> Self {
        Self {
            trees,
            shell,
            ran: Vec::new(),
        }
    }
}

impl<F: FnMut(&str, &mut Files) -> (String, bool)> CheckRunner for FakeRunner<'_, F> {
    fn run_once(&mut self, job: &CheckJob<'_>) -> Result<CheckResults> {
        let (mut files, mut results) = (self.trees.files(job.tree), CheckResults::default());
        for line in job.lines.iter() {
            self.ran.push(format!("{}/{}", job.evidence, line.id));
            let ((output, passes), mut reader) =
                ((self.shell)(line.text, &mut files), OutputReader::default());
            reader.feed(output.as_bytes());
            let report = reader.finish();
            let run = CheckRun {
                command: line.text.to_owned(),
                folder: job.evidence.to_owned(),
                id: line.id.clone(),
                tree: job.tree.clone(),
                failure: (!passes).then_some(Failure::Exit(1)),
                tests: report.passed,
                in_clean_checkout: true,
                sandbox: None,
                machine: None,
                set_aside: None,
            };
            if line.origin != Origin::Setup {
                results.lines.push(LineResult {
                    origin: line.origin,
                    run,
                    report,
                    took: Duration::ZERO,
                    output,
                });
            }
        }
        let files: Vec<_> = files
            .iter()
            .map(|(path, text)| (&**path, &**text))
            .collect();
        results.made = self.trees.changes(job.tree, &self.trees.tree(&files))?;
        Ok(results)
    }
}

/// A change, and what is known of it before any check runs.
pub(crate) struct Change {
    pub(crate) trees: MemoryTrees,

    pub(crate) split: Split,
}

impl Change {
    /// From `base` by `edits`, of which an empty one deletes. The project's line is `make test`.
    pub(crate) fn of(base: &[(&str, &str)], edits: &[(&str, &str)]) -> Self {
        let trees = MemoryTrees::default();
        let [base, work] = [trees.tree(base), trees.edited(base, edits)];
        let around = Surroundings {
            rules: &Rules::default(),
            own: vec!["sh check.sh", "python app.py"],
            project: vec!["make test"],
            base: &Baseline::default(),
        };
        let split = Split::of(
            &trees,
            [&base, &work],
            trees.changes(&base, &work).unwrap(),
            &around,
        )
        .unwrap();
        Self { trees, split }
    }
}
