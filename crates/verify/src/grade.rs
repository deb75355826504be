use std::fmt;

use serde::{Deserialize, Serialize};

/// How much the checks show about work that passes them. A better grade compares as greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Grade {
    /// No check went from red to green.
    #[default]
    Unchecked,
    /// Only the work's own new tests did, and they can fail.
    SelfTested,
    /// A check did whose assertions the work's author did not write.
    Proven,
}

impl Grade {
    /// What it means, as a sentence without its full stop.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Unchecked => "no check went from red to green because of its code",
            Self::SelfTested => "only tests that came with the work went from red to green",
            Self::Proven => "a check that was written before the work went from red to green",
        }
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unchecked => "unchecked",
            Self::SelfTested => "self-tested",
            Self::Proven => "proven",
        })
    }
}

/// How many small faults in the changed lines the work's own checks noticed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Strength {
    /// The mutants that made a check fail.
    pub caught: u32,
    /// Those that were run and that compiled.
    pub tried: u32,
    /// Those for which there was no time.
    pub untried: u32,
}

impl fmt::Display for Strength {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "its checks caught {} of {}",
            self.caught,
            waypost_core::text::counted(self.tried as usize, "mutant")
        )?;
        match self.untried {
            0 => Ok(()),
            more => write!(f, "; {more} more did not fit into the time"),
        }
    }
}
