//! Which of a commit's checks count. GitHub lists every run, also those that a later one replaced.

use serde_json::Value;

use crate::forge::api::{Check, CheckState, text};

/// `rollup` holds check runs and commit statuses. Of a status, GitHub lists only the latest.
pub(super) fn current(rollup: &[Value]) -> Vec<Check> {
    let runs: Vec<_> = rollup.iter().map(Run::of).collect();
    let counts = |run: &&Run<'_>| !runs.iter().any(|other| other.replaces(run));
    runs.iter().filter(counts).map(Run::check).collect()
}

struct Run<'a> {
    name: &'a str,
    /// What started its workflow, such as `push`.
    event: Option<&'a str>,
    workflow: Option<&'a str>,
    /// One run of a workflow with its reruns, or all the checks of another app.
    suite: Option<&'a str>,
    /// `None` until it has ended.
    outcome: Option<&'a str>,
    /// Times in UTC, which sort as text.
    started: Option<&'a str>,
    ended: Option<&'a str>,
}

impl<'a> Run<'a> {
    fn of(item: &'a Value) -> Self {
        let (suite, ended) = (&item["checkSuite"], item["completedAt"].as_str());
        Self {
            name: item["name"].as_str().unwrap_or(text(&item["context"])),
            event: suite["workflowRun"]["event"].as_str(),
            workflow: suite["workflowRun"]["workflow"]["id"].as_str(),
            suite: suite["id"].as_str(),
            outcome: match item["status"].as_str() {
                Some("COMPLETED") => Some(text(&item["conclusion"])),
                Some(_) => None,
                None => Some(text(&item["state"])),
            },
            started: item["startedAt"].as_str().or(ended),
            ended,
        }
    }

    /// Whether this is `old` run again, and not a namesake that checks something else.
    fn replaces(&self, old: &Self) -> bool {
        let key = |run: &Self| (run.name, run.workflow.or(run.suite), run.event);
        let has_not_run = self.outcome == Some("SKIPPED") && old.outcome != Some("CANCELLED");
        if key(self) != key(old) || old.outcome.is_none() || has_not_run {
            return false;
        }
        match self.started {
            None => self.outcome.is_none(),
            // Two jobs of one suite that ran side by side are two checks.
            started if self.suite == old.suite => started > old.started && started >= old.ended,
            started => started > old.started,
        }
    }

    fn check(&self) -> Check {
        Check {
            name: match self.event {
                Some(event) => format!("{} ({event})", self.name),
                None => self.name.to_owned(),
            },
            state: match self.outcome {
                None | Some("PENDING" | "EXPECTED" | "STALE") => CheckState::Pending,
                Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => CheckState::Passed,
                Some("ACTION_REQUIRED") => CheckState::NeedsPerson,
                Some(_) => CheckState::Failed,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::CheckState::*;
    use super::*;

    /// Each run of the job `test` is `WORKFLOW EVENT SUITE CONCLUSION START END`, with `-` for none.
    fn states(runs: &[&str]) -> Vec<CheckState> {
        let item = |run: &&str| {
            let words: Vec<_> = run.split(' ').map(|it| (it != "-").then_some(it)).collect();
            let workflow = words[0].map(|id| json!({"event": words[1], "workflow": {"id": id}}));
            json!({
                "name": "test", "checkSuite": {"id": words[2], "workflowRun": workflow},
                "status": words[3].map_or("QUEUED", |_| "COMPLETED"), "conclusion": words[3],
                "startedAt": words[4], "completedAt": words[5],
            })
        };
        let rollup: Vec<_> = runs.iter().map(item).collect();
        current(&rollup).iter().map(|it| it.state).collect()
    }

    #[test]
    fn a_namesake_does_not_hide_a_failed_run() {
        for later in [
            "ci pull_request b SUCCESS 4 5",
            "docs push b SUCCESS 4 5",
            "- - b SUCCESS 4 5",
            "ci push a SUCCESS 2 5",
            "ci push b SKIPPED 4 4",
        ] {
            let runs = ["ci push a FAILURE 1 3", later];
            assert_eq!(states(&runs), [Failed, Passed], "{later}");
        }
        let of_two_apps = ["- - a FAILURE 1 2", "- - b SUCCESS 3 4"];
        assert_eq!(states(&of_two_apps), [Failed, Passed]);
    }

    #[test]
    fn a_run_is_replaced_by_the_same_check_run_again() {
        for (runs, state) in [
            (["ci push a FAILURE 1 2", "ci push a SUCCESS 3 4"], Passed),
            (["ci push a FAILURE 3 4", "ci push a SUCCESS 1 2"], Failed),
            (["ci push a CANCELLED 1 3", "ci push b SUCCESS 2 4"], Passed),
            (["ci push a CANCELLED - 1", "ci push b SKIPPED 2 2"], Passed),
            (["ci push a FAILURE 1 2", "ci push a - - -"], Pending),
            (["- - a STALE 1 2", "- - a SUCCESS 3 4"], Passed),
        ] {
            assert_eq!(states(&runs), [state], "{runs:?}");
        }
    }

    #[test]
    fn each_conclusion_has_its_meaning_and_an_unknown_one_has_not_passed() {
        for (conclusions, state) in [
            ("SUCCESS NEUTRAL SKIPPED", Passed),
            ("STALE", Pending),
            ("ACTION_REQUIRED", NeedsPerson),
            ("FAILURE CANCELLED TIMED_OUT STARTUP_FAILURE NEW", Failed),
        ] {
            for conclusion in conclusions.split(' ') {
                assert_eq!(states(&[&format!("ci push a {conclusion} 1 2")]), [state]);
            }
        }
    }
}
