//! What the one pull request of a plan says.

use std::collections::HashMap;

use waypost_core::text::{counted, one_line};
use waypost_foreman::Proof;
use waypost_foreman::config::Goal;
use waypost_plan::Plan;

/// GitHub takes 65,536 characters.
const BYTES: usize = 60_000;

/// Each step's proof, while there is room. It holds only what the commits show anyway, and no
/// step that has not landed: the plan may be private.
pub(crate) fn body(plan: &Plan, proofs: &[(&Goal, Proof)]) -> String {
    let by_id: HashMap<_, _> = proofs
        .iter()
        .map(|(goal, proof)| (goal.id.as_str(), proof))
        .collect();
    let open = plan.steps().iter().filter(|step| step.is_open()).count();
    let mut text = format!(
        "waypost has landed {} on this branch, and ran these checks itself.",
        counted(proofs.len(), "step")
    );
    if open > 0 {
        text += &format!(
            " The plan is not finished: it has {} open.",
            counted(open, "step")
        );
    }
    let mut left_out = 0;
    for (step, proof) in plan
        .steps()
        .iter()
        .filter_map(|step| Some((step, by_id.get(step.id.as_str())?)))
    {
        let title = one_line(&step.title, 200).replace('`', "'");
        let part = format!(
            "\n\n## `{} {title}`\n\n{}",
            step.id,
            proof.markdown.trim_end().replace("\n## ", "\n### ")
        );
        if text.len() + part.len() <= BYTES {
            text += &part;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        text += &format!(
            "\n\nThere is no room for the proof of {}; the project's `evidence/` folder has it.",
            counted(left_out, "more step")
        );
    }
    text
}
