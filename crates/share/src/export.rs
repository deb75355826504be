use std::str::FromStr;

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_core::{Problem, file};
use waypost_project::context::Graph;

use crate::inspect::inspect;
use crate::members::Members;
use crate::{Refusal, Rule};

/// Where a bundle is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Destination {
    /// The owner's home context. Takes `keep: home` and `keep: share`.
    Home,
    /// Anywhere. Takes only `keep: share`.
    Share,
}

impl Destination {
    pub(crate) fn keeps(self) -> &'static [&'static str] {
        match self {
            Self::Home => &["home", "share"],
            Self::Share => &["share"],
        }
    }
}

impl FromStr for Destination {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        match text {
            "home" => Ok(Self::Home),
            "share" => Ok(Self::Share),
            _ => Err(Problem::new(format!("`{text}` is not a destination"))
                .with_advice("use home or share")),
        }
    }
}

/// A file and what it holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Record {
    /// Its absolute path.
    pub path: Utf8PathBuf,
    /// Its text.
    pub text: String,
}

impl Record {
    /// The record at `path`, which is absolute and holds no `.` or `..`.
    pub fn new(path: impl Into<Utf8PathBuf>, text: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            text: text.into(),
        }
    }
}

/// Records that have passed. Their text is the very text that was checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Bundle {
    /// In the order they were given.
    pub records: Vec<Record>,
}

/// The check for one destination.
#[derive(Clone, Copy, Debug)]
pub struct Export {
    pub(crate) destination: Destination,
    pub(crate) external: bool,
}

impl Export {
    /// A check that allows no reference to the web.
    pub fn to(destination: Destination) -> Self {
        Self {
            destination,
            external: false,
        }
    }

    /// Whether `http://` and `https://` references may stay.
    #[must_use]
    pub fn allowing_external(self, external: bool) -> Self {
        Self { external, ..self }
    }

    /// Checks records that are in memory, without touching the disk.
    pub fn check(&self, records: Vec<Record>) -> Result<Bundle, Vec<Refusal>> {
        self.decide(records, false, Vec::new())
    }

    /// Reads each file once and checks them. A reference must also reach its member the way the
    /// filesystem would follow it, symlinks and all.
    pub fn check_files(&self, paths: &[Utf8PathBuf]) -> Result<Bundle, Vec<Refusal>> {
        let (mut records, mut refusals) = (Vec::new(), Vec::new());
        for path in paths {
            match file::read(path).map_err(Problem::from) {
                Ok(text) => records.push(Record::new(path, text)),
                Err(problem) => refusals.push(Refusal::new(
                    Rule::Unreadable,
                    path,
                    None,
                    problem.message(),
                )),
            }
        }
        self.decide(records, true, refusals)
    }

    fn decide(
        &self,
        records: Vec<Record>,
        on_disk: bool,
        mut refusals: Vec<Refusal>,
    ) -> Result<Bundle, Vec<Refusal>> {
        let graph = Graph::of(
            records
                .iter()
                .map(|record| (record.path.as_path(), record.text.as_str())),
        );
        let members = Members::new(&records, &graph, on_disk);
        for record in &records {
            refusals.extend(inspect(record, self, &members));
        }
        refusals.extend(graph.findings.iter().map(|finding| {
            let file = finding.path.clone().unwrap_or_default();
            Refusal::new(Rule::Graph, &file, finding.line, &finding.message)
        }));
        if refusals.is_empty() {
            Ok(Bundle { records })
        } else {
            Err(refusals)
        }
    }
}
