//! The state of a project's goals, as `report.html`.

use waypost_agent::ReviewVerdict;
use waypost_core::Clock;
use waypost_report::{
    Action, Attempt, CheckResult, Criterion, CriterionClass, EventLog, Item, ItemStatus, Note,
    Report, Review, ReviewKind, RunVerdict, Span, Tone,
};
use waypost_verify::EvidenceFolder;
use waypost_verify::check::CheckRun;
use waypost_verify::finding::some;

use super::standing::{GoalStatus, Standing};
use super::summary::{RunEnding, RunSummary};
use crate::assignment::Assignment;
use crate::config::Goal;
use crate::error::Result;
use crate::model::{Details, Evidence, Record, Reviewer, TimeSpent};
use crate::store::{Layout, State};

const DIFFS_BYTES: usize = 2 << 20;

pub(crate) fn build(
    assignment: &Assignment,
    state: &State,
    summary: &RunSummary,
    clock: Clock,
) -> Result<Report> {
    let layout = assignment.layout();
    let verdict = match summary.ending {
        RunEnding::Complete
            if summary
                .goals
                .iter()
                .all(|goal| goal.status == GoalStatus::Passed)
                || assignment.settings.stop_priority.is_some() =>
        {
            RunVerdict::Done
        }
        RunEnding::Failed => RunVerdict::Failed,
        RunEnding::Waiting if summary.goals.iter().any(|goal| goal.waiting) => RunVerdict::Waiting,
        _ => RunVerdict::Unfinished,
    };
    let title = assignment
        .settings
        .name
        .as_deref()
        .or(assignment.root.file_name())
        .unwrap_or("Goals");
    let mut report = Report::new(title, "goal", verdict);
    report.summary = Some(summary.sentence());
    report.notes.extend(
        state
            .run
            .notices
            .iter()
            .map(|notice| Note::new(Tone::Warning, notice)),
    );
    let mut room_for_diffs = DIFFS_BYTES;
    for (goal, standing) in assignment.goals.iter().zip(&summary.goals) {
        let details = &state.record(&goal.id).details;
        if let (Some(detail), Some(command)) = (&standing.detail, &standing.next) {
            report
                .next
                .push(Action::new("You", format!("{}: {detail}", goal.id)).with_command(command));
        }
        if details.definition.edited {
            report.notes.push(Note::new(
                Tone::Warning,
                format!("{} was edited after work on it began.", goal.id),
            ));
        }
        let mut item = item(&layout, goal, standing, state.record(&goal.id));
        // The page stays small enough to open, whatever the size of the plan.
        item.diff = item.diff.filter(|diff| diff.len() <= room_for_diffs);
        room_for_diffs -= item.diff.as_ref().map_or(0, String::len);
        report.items.push(item);
    }
    if report.next.is_empty() && verdict != RunVerdict::Done {
        report
            .next
            .push(Action::new("You", "Carry on").with_command(&assignment.run_command));
    }
    report.facts.extend(
        state
            .run
            .base_branch
            .iter()
            .map(|branch| ("Base branch".to_owned(), branch.clone())),
    );
    let mut spent = state.run.spent_on_base;
    assignment
        .goals
        .iter()
        .for_each(|goal| spent += state.record(&goal.id).details.timing.spent);
    report.facts.extend(time_split(spent));
    let events = EventLog::in_folder(&layout.run());
    (report.events, report.event_count) = (events.last(Report::EVENTS_SHOWN)?, events.count()?);
    report.written = Some(clock.now());
    Ok(report)
}

pub(crate) fn item(layout: &Layout, goal: &Goal, standing: &Standing, record: &Record) -> Item {
    let (goal, details) = (&record.checked(goal), &record.details);
    let status = match standing.status {
        GoalStatus::Passed => ItemStatus::Passed,
        GoalStatus::Failed => ItemStatus::Failed,
        _ if standing.waiting => ItemStatus::Blocked,
        GoalStatus::Pending => ItemStatus::Pending,
        _ => ItemStatus::InProgress,
    };
    let mut item = Item::new(goal.id.as_str(), &goal.title, status);
    item.reason.clone_from(&standing.detail);
    item.person = goal.human_only.then(|| "a person".to_owned());
    if details.vouched {
        item.reason =
            Some("A person passed it by hand, and its checks pass on the base.".to_owned());
    }
    (item.grade, item.doubts) = (standing.grade, standing.doubts.clone());
    let assessment = Some(&details.evidence.assessment).filter(|_| standing.grade.is_some());
    item.facts.extend(
        assessment
            .and_then(|it| it.strength)
            .map(|it| ("Strength".to_owned(), it.to_string())),
    );
    item.facts.extend(
        assessment
            .iter()
            .flat_map(|it| &it.not_asked)
            .map(|it| ("Not asked".to_owned(), it.clone())),
    );
    let set_aside = details
        .evidence
        .checks
        .iter()
        .filter_map(|run| run.set_aside.as_ref());
    item.facts
        .extend(set_aside.map(|it| ("Red before the work, and still".to_owned(), some(&it.tests))));
    let batch = details.evidence.checked_with.clone();
    (item.facts).extend(batch.map(|(_, names)| ("Checked in one batch".to_owned(), names)));
    let parts = Vec::from_iter(goal.parts.iter().map(ToString::to_string));
    let facts = [
        ("Tests", details.testing.credits()),
        ("Held out", details.evidence.held_out.sentence()),
        ("Parts", goal.is_parent().then(|| some(&parts))),
    ];
    item.facts.extend(
        facts
            .into_iter()
            .filter_map(|(name, fact)| Some((name.to_owned(), fact?))),
    );
    item.criteria = criteria(goal, details);
    item.checks = details
        .evidence
        .checks
        .iter()
        .map(|run| check(layout, run, &details.evidence))
        .collect();
    item.attempts = details.turns.history.iter().map(attempt).collect();
    item.history.clone_from(&details.story);
    item.diff = fs_err::read_to_string(layout.diff(&goal.id))
        .ok()
        .filter(|_| {
            !details.turns.history.is_empty() && !details.vouched && !details.is_done_by_parts
        });
    item.files_changed
        .clone_from(&details.evidence.files_changed);
    item.changed_tests
        .clone_from(&details.evidence.changed_tests);
    item.by_products.clone_from(&details.evidence.by_products);
    item.review = details.reviews.latest.as_ref().map(|review| {
        let kind = match review.by {
            Reviewer::Mechanical => ReviewKind::Mechanical,
            Reviewer::Agent => ReviewKind::Agent,
            Reviewer::Human => ReviewKind::Human,
        };
        review.approver().map_or_else(
            || Review::new(kind, review.verdict == ReviewVerdict::Approve, &review.body),
            Review::approval_by,
        )
    });
    // The local forge's pull request is only a file, which would say nothing more.
    item.pull_request = standing
        .pr_url
        .clone()
        .filter(|url| url.starts_with("http"));
    item.merge_commit = standing.merge_commit.as_ref().map(ToString::to_string);
    item.cost_usd = details.usage.cost_usd;
    item.spans = details
        .timing
        .spans
        .iter()
        .map(|(activity, start, end)| Span::new(activity, *start, *end))
        .collect();
    item.facts.extend(
        details
            .evidence
            .weakened
            .iter()
            .map(|doubt| ("Weakened tests".to_owned(), doubt.to_string())),
    );
    if standing.detail.is_some() {
        let worktree = standing
            .worktree
            .iter()
            .filter(|path| **path != layout.root);
        item.facts
            .extend(worktree.map(|path| ("Working copy".to_owned(), path.to_string())));
    }
    item.facts.extend(time_split(details.timing.spent));
    let tokens = details
        .usage
        .tokens
        .map(|tokens| format!("{} read, {} written", tokens.input, tokens.output));
    item.facts
        .extend(tokens.map(|tokens| ("Tokens".to_owned(), tokens)));
    if record.progress.is_undone() {
        item.withdraw_proof();
    }
    item
}

fn time_split(
    TimeSpent {
        agents,
        setup,
        checks,
        waiting,
        own,
    }: TimeSpent,
) -> Option<(String, String)> {
    let parts = [
        ("agents", agents),
        ("setup", setup),
        ("checks", checks),
        ("waypost and git", own),
        ("waiting", waiting),
    ];
    let parts = parts
        .into_iter()
        .filter(|(_, ms)| *ms > 0)
        .map(|(what, ms)| format!("{what} {:.1} s", ms as f64 / 1000.0));
    Some((
        "Time".to_owned(),
        parts.reduce(|all, more| all + ", " + &more)?,
    ))
}

/// No command can tell whether prose holds, so only the review stands behind it.
fn criteria(goal: &Goal, details: &Details) -> Vec<Criterion> {
    let by_person = details.vouched
        || details
            .reviews
            .latest
            .as_ref()
            .is_some_and(|review| review.by == Reviewer::Human);
    let prose_class = if by_person {
        CriterionClass::Human
    } else {
        CriterionClass::TrustPrior
    };
    let prose = goal
        .acceptance
        .iter()
        .map(|text| Criterion::new(text, prose_class));
    let lines =
        goal.verify
            .iter()
            .map(|line| match details.evidence.passed_before.contains(line) {
                true => Criterion::new(
                    format!("`{line}` passes, as it did before the work"),
                    CriterionClass::TrustPrior,
                ),
                false => Criterion::new(format!("`{line}` passes"), CriterionClass::Mechanical),
            });
    let files = goal
        .deliverables
        .iter()
        .map(|entry| match entry.strip_prefix('!') {
            Some(path) => Criterion::new(format!("`{path}` is gone"), CriterionClass::Mechanical),
            None => Criterion::new(format!("`{entry}` exists"), CriterionClass::Mechanical),
        });
    lines.chain(files).chain(prose).collect()
}

fn check(layout: &Layout, run: &CheckRun, seen: &Evidence) -> CheckResult {
    let evidence = EvidenceFolder::in_folder(layout.evidence(&run.folder));
    let inspection = evidence.inspect(&run.id, &run.command, run.tree.as_ref());
    let mut check = CheckResult::new(&run.command, &inspection, evidence.excerpt(&run.id));
    // The receipt of a line that hid a failed test says 0.
    check.failure = check.failure.or(run
        .failure
        .filter(|_| check.exit == Some(0))
        .map(|it| it.to_string()));
    check.flaky = seen.flaky.contains(&run.command);
    check.passed_before_work = seen.passed_before.contains(&run.command);
    check
}

fn attempt(turn: &crate::model::Attempt) -> Attempt {
    let outcome = match (&turn.ending, turn.sent_back) {
        _ if turn.without_turn => {
            format!("judged as it stood, with no new turn; {}", turn.outcome())
        }
        (Some(ending), _) => format!("the agent {ending}; {}", turn.outcome()),
        (None, Some(_)) if !turn.said.is_empty() => {
            format!("the agent said “{}”; {}", turn.said, turn.outcome())
        }
        (None, _) if !turn.notes.is_empty() => {
            format!("{}; the agent notes: “{}”", turn.outcome(), turn.notes)
        }
        (None, _) => turn.outcome().to_owned(),
    };
    let mut attempt = Attempt::new(turn.verified && turn.sent_back.is_none(), outcome);
    attempt.by = turn.credits();
    attempt.caught.clone_from(&turn.caught);
    attempt
}
