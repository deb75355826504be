//! What the project's own lines did on each state of the base.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use waypost_core::text::sha256;
use waypost_git::Oid;
use waypost_verify::check::CheckResults;
use waypost_verify::finding::Finding;

use super::files::{self, Versioned};
use super::layout::Layout;
use crate::config::Settings;
use crate::error::Result;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Baseline {
    /// How many tests each line ran.
    pub(crate) tests: BTreeMap<String, u64>,
    pub(crate) by_products: BTreeSet<String>,
    #[serde(rename = "faults")]
    pub(crate) findings: Vec<Finding>,
}

pub(crate) fn read(layout: &Layout, settings: &Settings, base: &Oid) -> Result<Option<Baseline>> {
    if settings.lines_with([]).is_empty() {
        return Ok(Some(Baseline::default()));
    }
    let stored = files::read_json::<Versioned<_>>(&path(layout, settings, base))?;
    Ok(stored.map(|stored| stored.value))
}

/// Keeps what `results` say of the project's lines.
pub(crate) fn keep(
    layout: &Layout,
    settings: &Settings,
    base: &Oid,
    results: &CheckResults,
) -> Result<Baseline> {
    let own = results
        .runs()
        .filter(|run| settings.verify.contains(&run.command));
    let baseline = Versioned::new(Baseline {
        tests: own
            .map(|run| (run.command.clone(), run.tests_run()))
            .collect(),
        by_products: results.by_products.clone(),
        findings: results.findings(),
    });
    if !settings.lines_with([]).is_empty() && !results.setup_failed() {
        files::put_json(&path(layout, settings, base), &baseline)?;
    }
    Ok(baseline.value)
}

/// Other lines give other counts, so they are part of the name.
fn path(layout: &Layout, settings: &Settings, base: &Oid) -> Utf8PathBuf {
    let lines = sha256([settings.setup.join("\n"), settings.verify.join("\n")].join("\0"));
    layout
        .run()
        .join(format!("baselines/{base}-{}.json", &lines[..8]))
}
