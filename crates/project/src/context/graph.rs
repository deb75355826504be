//! How records relate.

use std::collections::{BTreeMap, HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_codec::Facts;
use waypost_core::{Problem, file};

use super::{
    ContextFinding, Contract, Evidence, Reading, Relation, decoded_path, is_remote, resolve,
};
use crate::{Folder, Workspace, parallel};

/// Some records and the relations among them. Cycles are allowed.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Graph {
    /// The records that parse, in the order given.
    pub nodes: Vec<Node>,
    /// For every id, the relations that reach it.
    pub backlinks: BTreeMap<String, Vec<Backlink>>,
    /// Malformed records, repeated ids, and last the relations that lead nowhere.
    pub findings: Vec<ContextFinding>,
}

/// A record in a [`Graph`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Node {
    /// Its file.
    pub path: Utf8PathBuf,
    /// What the file held.
    pub text: String,
    /// Its header.
    pub metadata: Facts<'static>,
    /// Its body.
    pub body: String,
    /// Its evidence.
    pub evidence: Vec<Evidence>,
    /// Its relations.
    pub relations: Vec<Relation>,
}

/// A relation, seen from its target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Backlink {
    /// The id of the record that has it, or else that record's path.
    pub from: String,
    /// The relation's type.
    pub r#type: Option<String>,
}

impl Graph {
    /// The graph of `records`, each an absolute path and its text. No file is read.
    pub fn of<'a>(records: impl IntoIterator<Item = (&'a Utf8Path, &'a str)>) -> Self {
        let (mut graph, mut links) = (Self::default(), Vec::new());
        for (path, text) in records {
            links.push(Links::of(path, Contract::parse(text)));
            if let Ok(Reading {
                file,
                metadata,
                body,
                evidence,
                relations,
            }) = Reading::parse(path, text)
            {
                graph.nodes.push(Node {
                    path: file,
                    text: text.into(),
                    metadata,
                    body,
                    evidence,
                    relations,
                });
            }
        }
        let ids = links.iter().filter_map(|record| record.id.clone());
        graph.backlinks = ids.map(|id| (id, Vec::new())).collect();
        graph.findings = connect(&links, |from, relation, to| {
            let from = from.id.clone().unwrap_or_else(|| from.path.to_string());
            if let Some(list) = to.id.as_ref().and_then(|id| graph.backlinks.get_mut(id)) {
                list.push(Backlink {
                    from,
                    r#type: relation.get("type").map(str::to_owned),
                });
            }
        });
        graph
    }
}

impl Workspace {
    /// The graph of every `PROJECT.md` and `STATE.md`, and the Markdown files their relations name.
    pub fn graph(&self) -> Graph {
        let links = with_linked_files(Links::under(&self.folders()));
        let texts: Vec<_> = links
            .iter()
            .filter(|record| !record.alias)
            .filter_map(|record| Some((&record.path, file::read(&record.path).ok()?)))
            .collect();
        let graph = Graph::of(
            texts
                .iter()
                .map(|(path, text)| (path.as_path(), text.as_str())),
        );
        Graph {
            findings: graph_findings(&links),
            ..graph
        }
    }
}

/// As much of a record as the graph's findings need.
#[derive(Default)]
pub(crate) struct Links {
    path: Utf8PathBuf,
    id: Option<String>,
    relations: Vec<Relation>,
    relations_line: Option<usize>,
    id_line: Option<usize>,
    fault: Option<Problem>,
    /// Another path to a record that is already in the set.
    alias: bool,
}

impl Links {
    pub(crate) fn of(path: &Utf8Path, contract: Result<Contract<'_>, Problem>) -> Self {
        let path = path.to_owned();
        match contract {
            Ok(contract) => Self {
                path,
                id: contract.filled("id").map(str::to_owned),
                id_line: contract.header.entry("id").map(|entry| entry.line),
                relations_line: contract.header.entry("relations").map(|entry| entry.line),
                relations: contract.relations,
                ..Self::default()
            },
            Err(problem) => Self {
                path,
                fault: Some(problem),
                ..Self::default()
            },
        }
    }

    fn read(path: &Utf8Path) -> Self {
        match file::read(path) {
            Ok(text) => Self::of(path, Contract::parse(&text)),
            Err(error) => Self::of(path, Err(error.into())),
        }
    }

    /// Both records of each folder, where it has them.
    pub(crate) fn under(folders: &[Folder]) -> Vec<Self> {
        let both = parallel::map(folders, |folder| {
            let record = folder
                .has_record()
                .then(|| Self::read(&folder.record_path()));
            [
                record,
                folder.has_state().then(|| Self::read(&folder.state_path())),
            ]
        });
        both.into_iter().flatten().flatten().collect()
    }

    fn linked_files(&self) -> impl Iterator<Item = Utf8PathBuf> {
        let targets = self
            .relations
            .iter()
            .filter_map(|relation| relation.get("target"));
        let files = targets.filter(|target| {
            !is_remote(target) && decoded_path(target).is_some_and(|path| path.ends_with(".md"))
        });
        files.filter_map(|target| resolve(&self.path, target))
    }

    fn finding(&self, finding: ContextFinding, line: Option<usize>) -> ContextFinding {
        ContextFinding {
            path: Some(self.path.clone()),
            line,
            ..finding
        }
    }
}

/// `records`, and every Markdown file that their relations lead to, directly or not.
pub(crate) fn with_linked_files(mut records: Vec<Links>) -> Vec<Links> {
    if records
        .iter()
        .all(|record| record.linked_files().next().is_none())
    {
        return records;
    }
    let mut named: HashSet<_> = records.iter().map(|record| record.path.clone()).collect();
    let mut real = None;
    let mut at = 0;
    while let Some(record) = records.get(at) {
        let paths: Vec<_> = record.linked_files().collect();
        for path in paths
            .into_iter()
            .filter(|path| named.insert(path.clone()) && path.is_file())
        {
            let real: &mut HashSet<_> = real.get_or_insert_with(|| {
                records
                    .iter()
                    .map(|record| record.path.canonicalize().ok())
                    .collect()
            });
            records.push(match real.insert(path.canonicalize().ok()) {
                true => Links::read(&path),
                false => Links {
                    path,
                    alias: true,
                    ..Links::default()
                },
            });
        }
        at += 1;
    }
    records
}

pub(crate) fn graph_findings(records: &[Links]) -> Vec<ContextFinding> {
    connect(records, |_, _, _| {})
}

/// Calls `reached` for each relation that finds its target, and reports the rest.
fn connect(
    records: &[Links],
    mut reached: impl FnMut(&Links, &Relation, &Links),
) -> Vec<ContextFinding> {
    let mut findings = Vec::new();
    let mut by_id: HashMap<&str, &Links> = HashMap::with_capacity(records.len());
    for record in records {
        if let Some(fault) = &record.fault {
            findings
                .push(record.finding(ContextFinding::of("invalid-record", fault), fault.line()));
        } else if let Some(id) = &record.id {
            let first = *by_id.entry(id).or_insert(record);
            if !std::ptr::eq(first, record) {
                let why = format!("the id `{id}` is also that of {}", first.path);
                findings.push(
                    record.finding(ContextFinding::error("duplicate-id", why), record.id_line),
                );
            }
        }
    }
    let sound = records.iter().rev().filter(|record| record.fault.is_none());
    let by_path = std::cell::LazyCell::new(|| {
        sound
            .map(|record| (record.path.as_str(), record))
            .collect::<HashMap<_, _>>()
    });
    for record in records {
        for relation in &record.relations {
            let target = relation.get("target");
            let by_reference = |target| by_path.get(resolve(&record.path, target)?.as_str());
            match target.and_then(|target| by_id.get(target).or_else(|| by_reference(target))) {
                Some(found) => reached(record, relation, found),
                None => {
                    let why = format!(
                        "the relation's target `{}` is none of these records",
                        target.unwrap_or_default()
                    );
                    findings.push(record.finding(
                        ContextFinding::error("missing-target", why),
                        record.relations_line,
                    ));
                }
            }
        }
    }
    findings
}
