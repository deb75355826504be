use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use camino::Utf8Path;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use schemars::JsonSchema;
use serde::Deserialize;
use waypost_core::text::nearest;
use waypost_core::{Problem, file};

use super::json::{self, Version};
use super::{Goal, GoalId, Priority};

/// Goals whose ids are unique and whose dependencies exist and hold no cycle.
#[derive(Clone, Debug, Default)]
pub struct Goals {
    goals: Vec<Arc<Goal>>,
    /// By lowercase id.
    positions: HashMap<String, usize>,
    ranks: Vec<Rank>,
    /// Names for many goals at once, which goals may depend on. Each comes after those that it names.
    joins: Vec<(GoalId, Vec<GoalId>)>,
}

/// The lowest starts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    /// Its own, or that of the most urgent goal that waits on it.
    pub(crate) priority: Priority,
    /// The minutes from its start to the end of the longest chain that waits on it.
    chain: Reverse<u64>,
    position: usize,
}

/// The goals of a project, `.supervisor/goals.json`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"goals": []}"#)]
#[schemars(rename = "Goals")]
struct Written {
    /// This file's JSON Schema, for editors.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    #[serde(default, rename = "schemaVersion")]
    _version: Version,
    /// The goals. Their order breaks ties.
    goals: Vec<Goal>,
}

/// A problem, and the quoted words by which its line can be found.
type Mistake = (Problem, Vec<String>);

impl Goals {
    /// Checks `goals` as a whole.
    pub fn new(goals: Vec<Goal>) -> Result<Self, Problem> {
        Self::with_joins(goals, Vec::new())
    }

    /// The same, where goals may also depend on `joins`. One is reached once all that it names is, and
    /// comes after the joins among those.
    #[doc(hidden)]
    pub fn with_joins(
        goals: Vec<Goal>,
        joins: Vec<(GoalId, Vec<GoalId>)>,
    ) -> Result<Self, Problem> {
        Self::checked(goals, joins).map_err(|(problem, _)| problem)
    }

    pub(crate) fn joins(&self) -> &[(GoalId, Vec<GoalId>)] {
        &self.joins
    }

    /// Reads the goals of `root`.
    pub fn read(root: &Utf8Path) -> Result<Self, Problem> {
        let path = root.join(".supervisor/goals.json");
        let Some(text) = file::optional(file::read_decoded(&path))? else {
            let problem = Problem::new("there is no such file").in_file(path);
            return Err(problem.with_advice(
                "`waypost foreman init` writes one; for a plan's steps, add `--project DIR`",
            ));
        };
        let written: Written = json::parse(&path, &text)?;
        Self::checked(written.goals, Vec::new())
            .and_then(Self::with_known_replacements)
            .map_err(|(problem, words)| {
                let words: Vec<_> = words.iter().map(String::as_str).collect();
                problem
                    .in_file(path)
                    .at_line(&text, json::line_with(&text, &words).unwrap_or(1))
            })
    }

    /// The JSON Schema of `goals.json`.
    pub fn schema() -> serde_json::Value {
        schemars::schema_for!(Written).into()
    }

    /// The goals, as they were listed.
    pub fn iter(&self) -> impl Iterator<Item = &Goal> {
        self.goals.iter().map(|goal| &**goal)
    }

    /// The goal with this id, in any letter case.
    pub fn get(&self, id: &str) -> Result<&Goal, Problem> {
        self.shared(id).map(|goal| &**goal)
    }

    pub(crate) fn has(&self, id: &GoalId) -> bool {
        self.positions
            .contains_key(&id.as_str().to_ascii_lowercase())
    }

    pub(crate) fn count(&self) -> usize {
        self.goals.len()
    }

    /// Where the goal with exactly this id is listed.
    pub(crate) fn position(&self, id: &GoalId) -> Option<usize> {
        let position = *self.positions.get(&id.as_str().to_ascii_lowercase())?;
        (self.goals[position].id == *id).then_some(position)
    }

    pub(crate) fn at(&self, position: usize) -> &Goal {
        &self.goals[position]
    }

    /// The goals that have one of `ids`, as they were listed.
    pub(crate) fn among<'i>(&self, ids: impl IntoIterator<Item = &'i GoalId>) -> Vec<&Goal> {
        let positions = BTreeSet::from_iter(ids.into_iter().filter_map(|id| self.position(id)));
        Vec::from_iter(positions.into_iter().map(|position| self.at(position)))
    }

    /// As [`Self::get`], for work that may outlast these goals.
    pub(crate) fn shared(&self, id: &str) -> Result<&Arc<Goal>, Problem> {
        let position = self.positions.get(&id.to_ascii_lowercase());
        position
            .map(|&position| &self.goals[position])
            .ok_or_else(|| {
                let help = match nearest(id, self.iter().map(|goal| goal.id.as_str())) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => "`waypost foreman status` lists the goals".to_owned(),
                };
                Problem::new(format!("there is no goal `{id}`")).with_advice(help)
            })
    }

    /// Every goal with its rank, the first to start first.
    pub(crate) fn ranked(&self) -> Vec<(&Arc<Goal>, Rank)> {
        let mut ranked: Vec<_> = self.goals.iter().zip(self.ranks.iter().copied()).collect();
        ranked.sort_by_key(|&(_, rank)| rank);
        ranked
    }

    fn checked(goals: Vec<Goal>, joins: Vec<(GoalId, Vec<GoalId>)>) -> Result<Self, Mistake> {
        let mut all = Self {
            joins,
            goals: goals.into_iter().map(Arc::new).collect(),
            ..Self::default()
        };
        for (position, goal) in all.goals.iter().enumerate() {
            let problem = if all
                .positions
                .insert(goal.id.as_str().to_ascii_lowercase(), position)
                .is_some()
            {
                Problem::new(format!("two goals have the id `{}`", goal.id))
                    .with_advice("ids must differ in more than letter case")
            } else if goal.title.trim().is_empty() {
                Problem::new(format!("`{}` has an empty title", goal.id))
                    .with_advice("say in a line what it is")
            } else if goal.verify.iter().any(|line| line.trim().is_empty()) {
                Problem::new(format!(
                    "`{}` has an empty `verify` line, which always passes",
                    goal.id
                ))
                .with_advice("fill it in or remove it")
            } else {
                continue;
            };
            return Err((problem, words_to(position, [])));
        }
        let graph = all.link()?;
        let order = toposort(&graph, None).map_err(|cycle| all.cycle(&graph, cycle.node_id()))?;
        all.rank(&graph, &order);
        Ok(all)
    }

    /// A file lists every goal. An embedder's may replace work that was done elsewhere.
    fn with_known_replacements(self) -> Result<Self, Mistake> {
        for (position, goal) in self.goals.iter().enumerate() {
            for id in &goal.replaces {
                self.get(id.as_str())
                    .map_err(|problem| (problem, words_to(position, [id])))?;
            }
        }
        Ok(self)
    }

    /// Edges run from a goal to those that wait on it. Dependencies get their goal's spelling.
    fn link(&mut self) -> Result<DiGraph<(), ()>, Mistake> {
        let mut graph = DiGraph::new();
        (0..self.goals.len() + self.joins.len()).for_each(|_| {
            graph.add_node(());
        });
        let joins: HashMap<_, _> = self
            .joins
            .iter()
            .map(|(id, _)| id.clone())
            .zip(self.goals.len()..)
            .collect();
        let place = |all: &Self, id: &GoalId| {
            joins
                .get(id)
                .or_else(|| all.positions.get(&id.as_str().to_ascii_lowercase()))
                .map(|&at| NodeIndex::new(at))
        };
        for position in 0..self.goals.len() {
            let spelt =
                self.goals[position]
                    .depends_on
                    .iter()
                    .map(|id| match joins.contains_key(id) {
                        true => Ok(id.clone()),
                        false => self
                            .get(id.as_str())
                            .map(|goal| goal.id.clone())
                            .map_err(|problem| (problem, words_to(position, [id]))),
                    });
            let spelt: Vec<GoalId> = spelt.collect::<Result<_, _>>()?;
            graph.extend_with_edges(
                spelt
                    .iter()
                    .filter_map(|id| Some((place(self, id)?, NodeIndex::new(position)))),
            );
            Arc::make_mut(&mut self.goals[position]).depends_on = spelt;
        }
        for (join, named) in &self.joins {
            graph.extend_with_edges(
                named
                    .iter()
                    .filter_map(|id| place(self, id).zip(place(self, join))),
            );
        }
        Ok(graph)
    }

    fn cycle(&self, graph: &DiGraph<(), ()>, suspect: NodeIndex) -> Mistake {
        let mut cycle = kosaraju_scc(graph)
            .into_iter()
            .find(|group| group.len() > 1)
            .unwrap_or(vec![suspect]);
        cycle.retain(|node| node.index() < self.goals.len());
        cycle.sort();
        let ids: Vec<_> = cycle
            .iter()
            .take(20)
            .map(|node| self.goals[node.index()].id.as_str())
            .collect();
        let problem = Problem::new(format!(
            "these goals wait on each other in a cycle: {}",
            ids.join(", ")
        ));
        (
            problem.with_advice("remove one of their `dependsOn` entries"),
            words_to(cycle.first().map_or(0, |node| node.index()), []),
        )
    }

    fn rank(&mut self, graph: &DiGraph<(), ()>, order: &[NodeIndex]) {
        let estimates: Vec<_> = self
            .iter()
            .filter_map(|goal| Some(u64::from(goal.estimate?.get())))
            .collect();
        let typical = estimates
            .iter()
            .sum::<u64>()
            .checked_div(estimates.len() as u64)
            .unwrap_or(1);
        let own = self.iter().enumerate().map(|(position, goal)| Rank {
            priority: goal.priority,
            chain: Reverse(
                goal.estimate
                    .map_or(typical, |minutes| minutes.get().into())
                    .max(1),
            ),
            position,
        });
        let of_a_join = Rank {
            priority: Priority::nearest(i64::MAX),
            chain: Reverse(0),
            position: 0,
        };
        self.ranks = own.chain(self.joins.iter().map(|_| of_a_join)).collect();
        for node in order.iter().rev() {
            let waiting = || graph.neighbors(*node).map(|next| self.ranks[next.index()]);
            let priority = waiting().map(|rank| rank.priority).min();
            let chain = waiting().map(|rank| rank.chain.0).max().unwrap_or(0);
            let rank = &mut self.ranks[node.index()];
            rank.priority =
                priority.map_or(rank.priority, |inherited| inherited.min(rank.priority));
            rank.chain.0 += chain;
        }
    }
}

/// The way to the goal at `position`: past that many `"id"` keys, and on to `further`.
fn words_to<const N: usize>(position: usize, further: [&GoalId; N]) -> Vec<String> {
    let ids = std::iter::repeat_n("id".to_owned(), position + 1);
    ids.chain(further.map(GoalId::to_string)).collect()
}
