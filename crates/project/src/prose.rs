//! Writing prose into a record, so that it changes nothing else that the record says.

use waypost_codec::{Body, Line, Splice};

use crate::record::NEXT_ACTION;

/// `text` for a section's body, with a backslash before whatever would start a heading, a fence,
/// a label or a conflict marker, or underline a heading.
pub(crate) fn as_prose(text: &str) -> String {
    let lines = text.trim().lines().flat_map(|line| line.split('\r'));
    let lines = lines.map(|line| {
        let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
        let is_label = rest.starts_with("**") && rest.contains(":**");
        let opens = ["#", "```", "~~~", "<"]
            .iter()
            .any(|it| rest.starts_with(it));
        let is_active = is_label || opens || is_rule(rest);
        [indent, if is_active { "\\" } else { "" }, rest].concat()
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// `text` with `action` under `## Next action`.
pub fn with_next_action(text: &str, action: &str) -> String {
    let (body, action) = (Body::of(text), as_prose(action));
    let mut splice = Splice::new(text);
    match (body.section(NEXT_ACTION), body.sections().next()) {
        (Some(section), _) => {
            let lines = body
                .lines()
                .filter(|line| section.span.contains(&line.span.start));
            let lines: Vec<_> = lines.collect();
            let (former, kept) = lines.split_at(end_of_action(&lines));
            let mut written = former
                .iter()
                .filter(|line| !is_blank(line))
                .map(Line::text_span);
            let gap = if kept.is_empty() { "" } else { "\n" };
            match written.next() {
                Some(first) => {
                    let end = written.next_back().map_or(first.end, |last| last.end);
                    splice.replace(first.start..end, &action);
                }
                None if action.is_empty() => {}
                None => splice.insert_lines(section.span.start, &format!("\n{action}\n{gap}")),
            }
        }
        (None, Some(first)) => splice.insert(
            first.heading.span.start,
            &format!("## {NEXT_ACTION}\n\n{action}\n\n"),
        ),
        (None, None) => {
            splice.insert_lines(text.len(), &format!("\n## {NEXT_ACTION}\n\n{action}\n"))
        }
    }
    splice.finish()
}

/// How many of a section's lines are the action itself. Whatever its writer may have meant as
/// another heading starts notes of their own, even inside a fence that they forgot to close.
fn end_of_action(lines: &[Line<'_>]) -> usize {
    let starts_notes = |line: &Line<'_>| {
        let text = line.text.trim_start();
        let after_marks = text.trim_start_matches('#');
        after_marks.len() < text.len() && after_marks.starts_with(char::is_whitespace)
            || is_rule(text)
    };
    let Some(at) = lines.iter().position(starts_notes) else {
        return lines.len();
    };
    let belongs_to_it = |above: &&Line<'_>| match &lines[at] {
        line if line.fenced => above.fenced,
        line => underlines(line.text) && !is_blank(above),
    };
    at - lines[..at].iter().rev().take_while(belongs_to_it).count()
}

/// A line across the page, or under a heading.
fn is_rule(text: &str) -> bool {
    let marks = || text.chars().filter(|c| !c.is_whitespace());
    let is_row_of = |mark| marks().all(|c| c == mark) && marks().count() >= 3;
    underlines(text) || ['-', '*', '_'].into_iter().any(is_row_of)
}

/// A row of `-` or `=` makes a heading of the text above it.
fn underlines(text: &str) -> bool {
    let text = text.trim();
    !text.is_empty()
        && ['-', '=']
            .into_iter()
            .any(|mark| text.chars().all(|c| c == mark))
}

fn is_blank(line: &Line<'_>) -> bool {
    line.text.trim().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_may_be_another_section_is_never_replaced() {
        for notes in [
            "```sh\nmake\n\n## Done so far\n\n- the roof\n",
            "```\nmake\n## Done so far\n```\nls\n```\n",
            "# Journal\nMonday\n",
            "### Details\nMonday\n",
            "  ## Done so far\n- the roof\n",
            "Done so far\n-----\n- the roof\n",
            "---\nMonday\n",
            "* * *\nMonday\n",
        ] {
            for former in ["Old\nwords\n\n", ""] {
                let text = format!("## Next action\n\n{former}{notes}");
                let once = with_next_action(&text, "New\n---");
                assert!(once.ends_with(&format!("\n\n{notes}")), "{once}");
                assert!(once.starts_with("## Next action\n\nNew\n\\---\n"), "{once}");
                assert_eq!(with_next_action(&once, "New\n---"), once);
            }
        }
    }

    #[test]
    fn the_code_of_a_former_action_goes_with_it() {
        let text = "## Next action\n\nRun\n```\nmake\n```\n\n## Log\n";
        assert_eq!(
            with_next_action(text, "Go"),
            "## Next action\n\nGo\n\n## Log\n"
        );
    }
}
