//! The flaws that lie between phases: their ids, their dependencies and which comes last.

use std::collections::HashMap;

use super::{Flaw, Phase};

pub(super) fn flaws(phases: &[Phase]) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    let mut flaw = |phase: &Phase, text: String| {
        let phase = Some(phase.index);
        flaws.push(Flaw { phase, text });
    };
    let mut places = HashMap::new();
    for (place, phase) in phases.iter().enumerate() {
        if places.insert(phase.id, place).is_some() {
            flaw(phase, format!("duplicate phase id {}", phase.id));
        }
    }
    let mut needs = vec![Vec::new(); phases.len()];
    for (phase, needs) in phases.iter().zip(&mut needs) {
        for &other in &phase.depends_on {
            match places.get(&other) {
                _ if other == phase.id => flaw(phase, format!("phase {other} depends on itself")),
                Some(&place) => needs.push(place),
                None => flaw(
                    phase,
                    format!("phase {} depends on missing phase {other}", phase.id),
                ),
            }
        }
    }
    if let Some(cycle) = cycle(&needs) {
        let ids: Vec<_> = cycle.iter().map(|&at| phases[at].id.to_string()).collect();
        flaw(
            &phases[cycle[0]],
            format!("dependency cycle: {}", ids.join(" -> ")),
        );
    }
    if let Some(last) = phases.last().filter(|last| !closes_a_run(last)) {
        let advice =
            "name it `Polish & Harden`, or mark it \"final\": true (in ROADMAP.md, **Final:** yes)";
        flaw(
            last,
            format!("phase {} is the last but is not final: {advice}", last.id),
        );
    }
    flaws
}

fn closes_a_run(phase: &Phase) -> bool {
    let name = phase.name.to_lowercase();
    phase.is_final || (name.contains("polish") && name.contains("harden"))
}

/// One cycle in `needs`, with its first node again at its end.
fn cycle(needs: &[Vec<usize>]) -> Option<Vec<usize>> {
    let mut unvisited: Vec<_> = needs.iter().map(|needs| needs.iter()).collect();
    let mut on_path = vec![false; needs.len()];
    for start in 0..needs.len() {
        let mut path = vec![start];
        while let Some(&node) = path.last() {
            on_path[node] = true;
            match unvisited[node].next() {
                Some(&next) if on_path[next] => {
                    let cycle = path.into_iter().skip_while(|&node| node != next);
                    return Some(cycle.chain([next]).collect());
                }
                Some(&next) => path.push(next),
                None => {
                    on_path[node] = false;
                    path.pop();
                }
            }
        }
    }
    None
}
