//! How many small faults in the changed lines do the work's own checks notice?

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::inquiry::Inquiry;
use crate::check::{CheckResults, LineResult};
use crate::error::Result;
use crate::files::TextFile;
use crate::grade::Strength;
use crate::harness::Split;
use crate::syntax::Mutant;

const LEAST_BUDGET: Duration = Duration::from_secs(20);
/// The budget, and how long a mutant may run, as multiples of the time that the checks take.
const TIMES: u32 = 3;

/// A changed function, and what became of its mutants.
#[derive(Debug)]
pub(crate) struct Mutated {
    pub(crate) path: String,
    pub(crate) function: Option<String>,
    pub(crate) strength: Strength,
}

/// `lines` are the work's own, as they passed. `budget` is for all mutants together.
pub(crate) fn measure_strength(
    inquiry: &mut Inquiry<'_>,
    split: &Split,
    lines: &[&LineResult],
    budget: Option<Duration>,
) -> Result<Vec<Mutated>> {
    let mut functions: BTreeMap<_, (Vec<(&TextFile, Mutant)>, Strength)> = BTreeMap::new();
    for (file, text, new) in split.new_lines() {
        let old = file.before.as_ref().map_or("", |it| &it.text);
        for mutant in text
            .source()
            .map(|source| Mutant::all_in(source, &file.code_among(&new), old))
            .unwrap_or_default()
        {
            let (mutants, strength) = functions
                .entry((file.path(), mutant.function.clone()))
                .or_default();
            strength.untried += 1;
            mutants.push((text, mutant));
        }
    }
    let (commands, took): (Vec<_>, Vec<_>) = lines
        .iter()
        .map(|line| (line.run.command.as_str(), line.took))
        .unzip();
    let took: Duration = took.into_iter().sum();
    let (started, budget) = (
        Instant::now(),
        budget.unwrap_or(LEAST_BUDGET.max(took * TIMES)),
    );
    // A mutant may loop for ever.
    let timeout = Some(took * TIMES + Duration::from_secs(5));
    // One from each function in turn, so that the budget reaches them all.
    for turn in 0..functions
        .values()
        .map(|(mutants, _)| mutants.len())
        .max()
        .unwrap_or(0)
    {
        for (mutants, strength) in functions.values_mut() {
            let Some((file, mutant)) = mutants.get(turn).filter(|_| started.elapsed() < budget)
            else {
                continue;
            };
            let edit = file.edited(inquiry.trees, [mutant.edit.clone()])?;
            let tree = inquiry.trees.apply(split.work(), &[edit])?;
            let results = inquiry.expect_red(&tree, &commands, "mutant", timeout)?;
            strength.untried -= 1;
            if compiles(&results) {
                strength.tried += 1;
                strength.caught += u32::from(!results.lines.iter().all(LineResult::is_green));
            }
        }
    }
    let mutated = |((path, function), (_, strength)): ((&str, _), (_, _))| Mutated {
        path: path.to_owned(),
        function,
        strength,
    };
    Ok(functions.into_iter().map(mutated).collect())
}

fn compiles(results: &CheckResults) -> bool {
    let is_compilers = |line: &LineResult| {
        !line.run.passed() && line.report.unloaded.iter().any(|it| it.at.is_some())
    };
    !results.setup_failed() && !results.lines.iter().any(is_compilers)
}
