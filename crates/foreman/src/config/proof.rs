use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use waypost_core::text::counted;
use waypost_verify::Grade;
use waypost_verify::verdict::{Assessment, Probes};

/// How hard work is questioned, and what may merge with no person.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct ProofSettings {
    /// Whether code and tests are broken on purpose, to see that the checks notice.
    pub probes: bool,
    /// Work with a lower grade waits for a person.
    #[schemars(extend("enum" = ["unchecked", "self-tested", "proven"]), with = "String")]
    pub require: Grade,
    /// What becomes of work with a doubt.
    pub on_doubt: OnDoubt,
    /// The time for one goal's mutants. Default: three times that of its checks, and at least 20.
    pub mutation_seconds: Option<u64>,
}

/// What becomes of work with a doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnDoubt {
    /// It merges, and the doubt is shown.
    #[default]
    Merge,
    /// It waits for a person.
    Ask,
}

impl Default for ProofSettings {
    fn default() -> Self {
        Self {
            probes: true,
            require: Grade::Unchecked,
            on_doubt: OnDoubt::Merge,
            mutation_seconds: None,
        }
    }
}

impl ProofSettings {
    /// Without git, every mutant would be written into the user's own files.
    pub(crate) fn probes_where(&self, has_checkouts: bool) -> Probes {
        match self.mutation_seconds {
            _ if !self.probes => Probes::None,
            seconds if !has_checkouts || seconds == Some(0) => Probes::Questions,
            seconds => Probes::All(seconds.map(Duration::from_secs)),
        }
    }

    /// Why a person must look at such work, if one must.
    pub(crate) fn objection(
        &self,
        Assessment { grade, doubts, .. }: &Assessment,
    ) -> Option<String> {
        match doubts.first() {
            Some(first) if first.kind == waypost_verify::DoubtKind::Partial => {
                Some(first.message.clone())
            }
            _ if *grade < self.require => Some(format!(
                "it is {grade}, and `proof.require` is {}",
                self.require
            )),
            Some(first) if self.on_doubt == OnDoubt::Ask => Some(format!(
                "it has {}: {first}",
                counted(doubts.len(), "doubt")
            )),
            _ => None,
        }
    }
}
