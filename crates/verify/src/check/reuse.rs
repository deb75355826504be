//! Results that need not be obtained again.

use std::collections::{BTreeSet, HashMap, VecDeque};

use waypost_git::TreeId;

use super::job::CheckJob;
use super::lines::{Line, Origin};
use super::results::{CheckResults, LineResult};

/// Each result names every test, so only the latest trees are kept.
const TREES: usize = 64;

/// The passes of one process, whose `setup` and environment never change.
#[derive(Debug, Default)]
pub struct Passes(VecDeque<OfTree>);

/// All else that a result depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conditions {
    /// The tree of the base branch, which a line may compare with.
    pub base: TreeId,
    /// Stands for the files that were copied in.
    pub copied: String,
    /// The checkout was new, so no other job had left anything there.
    pub is_fresh: bool,
}

#[derive(Debug)]
struct OfTree {
    tree: TreeId,
    conditions: Conditions,
    /// `None` for a line that has failed on this tree: a later pass of it is flaky.
    lines: HashMap<String, Option<LineResult>>,
    deliverables: BTreeSet<String>,
    by_products: BTreeSet<String>,
}

impl Passes {
    /// Keeps what may be used again of a job that really ran.
    pub fn note(&mut self, job: &CheckJob<'_>, conditions: &Conditions, results: &CheckResults) {
        let known = self
            .0
            .iter()
            .position(|it| it.tree == *job.tree && it.conditions == *conditions)
            .and_then(|at| self.0.remove(at));
        let mut known = known.unwrap_or_else(|| OfTree {
            tree: job.tree.clone(),
            conditions: conditions.clone(),
            lines: HashMap::new(),
            deliverables: BTreeSet::new(),
            by_products: BTreeSet::new(),
        });
        for line in results
            .lines
            .iter()
            .filter(|line| line.origin != Origin::Other)
        {
            let is_sound = line.run.passed() && !job.is_rerun && results.made.is_empty();
            let result = known
                .lines
                .entry(line.run.command.clone())
                .or_insert_with(|| Some(line.clone()));
            result.take_if(|_| !is_sound);
        }
        known.deliverables.extend(
            job.deliverables
                .iter()
                .filter(|_| results.missing.is_empty())
                .cloned(),
        );
        known
            .by_products
            .extend(results.by_products.iter().cloned());
        self.0.push_front(known);
        self.0.truncate(TREES);
    }

    /// What is known of `job`, and the origins of the lines that this covers. Lines of one origin may
    /// build on each other, so they are used again only together.
    pub fn of(&self, job: &CheckJob<'_>, conditions: &Conditions) -> (CheckResults, Vec<Origin>) {
        let fits = |it: &&OfTree| {
            it.tree == *job.tree
                && it.conditions.copied == conditions.copied
                && match conditions.is_fresh {
                    true => it.conditions.is_fresh,
                    false => it.conditions.base == conditions.base,
                }
        };
        let may_publish = job.lines.iter().any(|line| line.origin == Origin::Other);
        let known = self.0.iter().find(fits).filter(|it| {
            !job.is_rerun
                && !may_publish
                && job
                    .deliverables
                    .iter()
                    .all(|entry| it.deliverables.contains(entry))
        });
        let Some(known) = known else {
            return Default::default();
        };
        let result = |line: &Line<'_>| {
            Some(LineResult {
                origin: line.origin,
                ..known.lines.get(line.text)?.clone()?
            })
        };
        let (mut results, mut origins) = (CheckResults::default(), Vec::new());
        for origin in [Origin::Change, Origin::Project, Origin::Earlier] {
            let all: Option<Vec<_>> = job
                .lines
                .iter()
                .filter(|line| line.origin == origin)
                .map(result)
                .collect();
            origins.extend(all.is_some().then_some(origin));
            results.lines.extend(all.into_iter().flatten());
        }
        // What is left to run would not make the deliverables, and an audit is one run.
        if origins.len() < 3 && (conditions.is_fresh || !job.deliverables.is_empty())
            || results.lines.is_empty()
        {
            return Default::default();
        }
        results.by_products.clone_from(&known.by_products);
        (results, origins)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::check::{CheckRun, Lines};
    use crate::finding::Failure;

    fn tree(digit: u8) -> TreeId {
        TreeId::new(digit.to_string().repeat(40).parse().unwrap())
    }

    fn ran(job: &CheckJob<'_>, failing: &str) -> CheckResults {
        let result = |line: &Line<'_>| LineResult {
            origin: line.origin,
            run: CheckRun {
                command: line.text.to_owned(),
                folder: String::new(),
                id: line.id.clone(),
                tree: job.tree.clone(),
                failure: (line.text == failing).then_some(Failure::Exit(1)),
                tests: 0,
                in_clean_checkout: true,
                sandbox: None,
                machine: None,
                set_aside: None,
            },
            report: Default::default(),
            took: Duration::ZERO,
            output: String::new(),
        };
        CheckResults {
            lines: job.lines.iter().map(result).collect(),
            ..CheckResults::default()
        }
    }

    #[test]
    fn only_a_sound_pass_under_the_same_conditions_is_used_again() {
        let [own, build, test, deploy] = ["own", "build", "test", "deploy"].map(String::from);
        let (one, other, lines) = (
            tree(1),
            tree(2),
            Lines::default()
                .and(Origin::Change, [&own])
                .and(Origin::Project, [&build, &test]),
        );
        let (job, warm) = (
            CheckJob::new(&one, &lines, ""),
            Conditions {
                base: tree(0),
                copied: String::new(),
                is_fresh: false,
            },
        );
        let known = |passes: &Passes, job: &CheckJob<'_>, conditions: &Conditions| {
            Vec::from_iter(
                passes
                    .of(job, conditions)
                    .0
                    .runs()
                    .map(|run| run.command.clone()),
            )
            .join(" ")
        };
        let mut passes = Passes::default();
        passes.note(&job, &warm, &ran(&job, ""));
        assert_eq!(known(&passes, &job, &warm), "own build test");
        for conditions in [
            Conditions {
                is_fresh: true,
                ..warm.clone()
            },
            Conditions {
                base: tree(3),
                ..warm.clone()
            },
            Conditions {
                copied: "new".into(),
                ..warm.clone()
            },
        ] {
            assert_eq!(known(&passes, &job, &conditions), "");
        }
        let (publishing, files) = (
            lines.clone().and(Origin::Other, [&deploy]),
            ["out".to_owned()],
        );
        for job in [
            CheckJob {
                tree: &other,
                ..job
            },
            CheckJob {
                is_rerun: true,
                ..job
            },
            CheckJob {
                lines: &publishing,
                ..job
            },
            job.expecting(&files),
        ] {
            assert_eq!(known(&passes, &job, &warm), "");
        }

        passes.note(&job, &warm, &ran(&job, "test"));
        passes.note(&job, &warm, &ran(&job, ""));
        assert_eq!(
            known(&passes, &job, &warm),
            "own",
            "`test` is flaky, and needs what `build` makes"
        );
    }
}
