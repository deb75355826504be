//! Putting a person's no back into a plan that was saved from an older copy. Each command adds a line
//! under `## Revisions`, so a copy from before it lacks that line too, unlike an edit that takes it back.

use std::collections::HashSet;

use waypost_core::Date;
use waypost_plan::edit::{self, Editor};
use waypost_plan::{Plan, ProjectFacts};

use crate::steps;

/// `saved` with the stops, undos and rejections of `before` that it has lost, and their steps.
pub(crate) fn mended(
    before: &str,
    saved: &str,
    facts: &ProjectFacts,
    today: Date,
) -> Option<(String, String)> {
    let kept: HashSet<_> = revisions(saved).collect();
    let lost: Vec<_> = revisions(before)
        .filter(|note| !kept.contains(note))
        .collect();
    let (old, mut text, mut ids) = (
        Plan::parse(if lost.is_empty() { "" } else { before }),
        saved.to_owned(),
        Vec::new(),
    );
    for (id, what) in lost.iter().filter_map(|note| note.split_once(' ')) {
        let (now, Some(step)) = (Plan::parse(&text), old.step(id)) else {
            continue;
        };
        let follow_up = what
            .strip_prefix("rejected")
            .and_then(|rest| rest.split("; ").nth(1)?.strip_suffix(" follows it up"));
        let again = match (follow_up.and_then(|id| old.step(id)), &step.status) {
            (Some(added), _) if now.step(&added.id).is_none() && added.is_open() => {
                let quote = added
                    .description
                    .lines()
                    .filter_map(|line| line.strip_prefix('>'))
                    .map(|line| line.strip_prefix(' ').unwrap_or(line));
                Editor::new(facts, today, None)
                    .and_then(|it| it.follow_up(&text, id, &Vec::from_iter(quote).join("\n")))
                    .map(|it| it.text)
            }
            (None, status)
                if steps::is_stopped_by_person(step)
                    && now.step(id).is_some_and(|it| it.status != *status) =>
            {
                edit::set_fields(&text, id, &[("status", &status.to_string())])
                    .map(|it| edit::add_revision(&it, today, &format!("{id} {what}")))
            }
            _ => continue,
        };
        if let Ok(again) = again {
            text = again;
            ids.push(id);
        }
    }
    (!ids.is_empty()).then(|| (text, ids.join(", ")))
}

/// What follows the date in each dated item.
pub(crate) fn revisions(plan: &str) -> impl Iterator<Item = &str> {
    let items = plan
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- ")?.split_once(' '));
    items
        .filter(|(day, _)| Date::is_shaped(day))
        .map(|(_, note)| note)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAN: &str = "## Steps\n### s1 One\n- actor: agent\n### s2 Two\n- actor: agent\n- status: done\n### g1 Look\n- kind: gate\n- actor: ada\n- after: s2\n";

    #[test]
    fn an_old_copy_gets_the_stop_and_the_rejection_back_and_an_edit_that_lifts_them_does_not() {
        let (facts, today) = (
            ProjectFacts::new(Some("ada"), ["ada"]),
            Date::from_epoch_day(20_000),
        );
        let editor = Editor::new(&facts, today, None).unwrap();
        let stopped = editor
            .set(PLAN, "s1", &[("status", "blocked: wait")])
            .unwrap()
            .text;
        let before = editor
            .follow_up(&stopped, "g1", "Shorter,\n\nplease")
            .unwrap()
            .text;

        let (text, ids) = mended(&before, &PLAN.replace("One", "First"), &facts, today).unwrap();
        assert_eq!(
            (text, ids.as_str()),
            (before.replace("One", "First"), "s1, g1")
        );
        assert_eq!(
            mended(
                &before,
                &before.replace("- status: blocked: wait\n", ""),
                &facts,
                today
            ),
            None
        );
    }
}
