//! `waypost-import` as released.

use std::fmt::Debug;

use camino::Utf8Path;
use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_import::{Format, Import, Warning};

implements! {
    Format: Clone, Debug, Eq, PartialEq, Send, Sync;
    Import: Clone, Debug, Send, Sync;
    Warning: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
}

fields! {
    Import { source: Utf8PathBuf, name: String, tasks: usize, plan: String,
        warnings: Vec<Warning> };
    Warning { at: String, message: String };
}

variants! {
    Format { Backlog, Beads, TaskMaster { tag: Option<String> }, Ralph, SpecKit };
}

typed! {
    Import::read: fn(&Format, &Utf8Path, waypost_core::Date)
        -> Result<Import, waypost_core::Problem>;
    Import::project: fn(&Import, &str) -> waypost_project::NewProject;
}

mod second_release {
    use std::fmt::Debug;

    use camino::{Utf8Path, Utf8PathBuf};
    use serde::Serialize;
    use waypost_import::{Check, Format, Import, IssueFilter};

    implements! {
        IssueFilter: Clone, Debug, Default, Eq, PartialEq, Send, Sync;
        Check: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    }

    fields! {
        Import { checks: Vec<Check> };
        Check { step: String, command: String };
    }

    variants! {
        Format { Kiro, OpenSpec, Gsd, Checklist, Issues(IssueFilter) };
    }

    typed! {
        Format::ALL: &'static [Format];
        Format::detect: fn(&Utf8Path) -> Result<(Format, Utf8PathBuf), waypost_core::Problem>;
        Format::name: fn(&Format) -> &'static str;
        Import::with_checks: fn(Import) -> Result<Import, waypost_core::Problem>;
    }

    const fn _issue_filter_new(a: Vec<String>, b: Option<String>) -> IssueFilter {
        IssueFilter::new(a, b)
    }
}
