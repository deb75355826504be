//! From the source's mentions of other tasks to dependencies that can be scheduled.

use std::collections::{HashMap, HashSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use waypost_core::text::{counted, quoted};
use waypost_core::{Problem, limits};

use crate::Warning;
use crate::family::Families;
use crate::task::{Link, List, Parent, Task, named};

/// The tasks that one waits on, by their place in the list.
#[derive(Clone, Default)]
pub(crate) struct After {
    pub(crate) stated: Vec<usize>,
    pub(crate) inferred: Vec<usize>,
    /// Those of either kind that do all of its work.
    pub(crate) parts: Vec<usize>,
}

impl After {
    pub(crate) fn all(&self) -> impl Iterator<Item = usize> + '_ {
        self.stated.iter().chain(&self.inferred).copied()
    }

    fn drop_repeats(&mut self) {
        let mut seen = HashSet::new();
        self.stated.retain(|&it| seen.insert(it));
        self.inferred.retain(|&it| seen.insert(it));
    }
}

/// Refuses a list in which a few tasks imply a great many links.
pub(crate) fn check_count(links: usize) -> Result<(), Problem> {
    let limit = limits::IMPORT_LINKS;
    if links > limit {
        return Err(Problem::new(format!(
            "the tasks imply more than the limit of {limit} links"
        )));
    }
    Ok(())
}

/// Each task's dependencies, with no cycle. A stated link outranks an inferred one.
pub(crate) fn resolve(list: &mut List) -> Result<Vec<After>, Problem> {
    let mut resolver = Resolver::new(&list.tasks, &mut list.warnings);
    let (mut after, parents): (Vec<_>, _) = list.tasks.iter().map(|it| resolver.links(it)).unzip();
    resolver.report_guesses();
    break_stated_cycles(&mut after, list);
    let families = Families::of(parents);
    families.hand_down(list);
    families.order(&list.tasks, &mut after)?;
    after.iter_mut().for_each(After::drop_repeats);
    break_inferred_cycles(&mut after, list);
    reach_past_closed_tasks(&mut after, &list.tasks)?;
    families.mark_parents(&list.tasks, &mut after);
    report_inferred(&after, list);
    Ok(after)
}

struct Resolver<'a> {
    tasks: &'a [Task],
    places: HashMap<&'a str, usize>,
    warnings: &'a mut Vec<Warning>,
    /// The links that matched an id only loosely: where each is, and what it was taken for.
    guesses: Vec<(String, String)>,
}

impl<'a> Resolver<'a> {
    fn new(tasks: &'a [Task], warnings: &'a mut Vec<Warning>) -> Self {
        let mut places = HashMap::with_capacity(tasks.len());
        for (at, task) in tasks.iter().enumerate() {
            for (looseness, key) in task.keys.iter().enumerate().filter(|it| !it.1.is_empty()) {
                let first = *places.entry(key.as_str()).or_insert(at);
                if first != at && looseness == 0 {
                    let (id, first) = (quoted(&task.id), &tasks[first].at);
                    let message =
                        format!("duplicate id {id}: both are kept, and links go to {first}");
                    warnings.push(Warning::new(&task.at, message));
                }
            }
        }
        Self {
            tasks,
            places,
            warnings,
            guesses: Vec::new(),
        }
    }

    /// What `task` waits on, and its parent.
    fn links(&mut self, task: &Task) -> (After, Option<usize>) {
        let needs = task.needs.iter();
        let after = After {
            stated: needs
                .filter_map(|it| self.find(task, "waits on", it))
                .collect(),
            inferred: task.inferred.clone(),
            parts: Vec::new(),
        };
        let parent = task.parent.as_ref().and_then(|parent| match parent {
            Parent::Named(link) => self.find(task, "is part of", link),
            Parent::At(place) => Some(*place),
        });
        (after, parent)
    }

    fn find(&mut self, task: &Task, verb: &str, link: &Link) -> Option<usize> {
        let mut keys = link.keys.iter().enumerate();
        let found = keys.find_map(|(looseness, key)| Some((looseness, *self.places.get(&**key)?)));
        let said = || format!("{} {verb} {}", task.name(), quoted(&link.id));
        match found {
            Some((0, _)) => {}
            Some((_, at)) => {
                let guess = format!("{} (taken to mean {})", said(), self.tasks[at].name());
                self.guesses.push((task.at.clone(), guess));
            }
            None => {
                let lost = "which is not among these tasks; the link is dropped";
                self.warnings
                    .push(Warning::new(&task.at, format!("{}, {lost}", said())));
            }
        }
        found.map(|(_, at)| at)
    }

    /// One change of prefix makes hundreds of these, which would bury the other warnings.
    fn report_guesses(self) {
        let (places, guesses): (Vec<_>, Vec<_>) = self.guesses.into_iter().unzip();
        if let Some(first) = places.first() {
            let links = counted(guesses.len(), "link");
            let message = format!("{links} with no exact match: {}", named(&guesses));
            self.warnings.push(Warning::new(first, message));
        }
    }
}

/// Drops each link that leads back up a depth-first walk.
fn break_stated_cycles(after: &mut [After], list: &mut List) {
    let mut finished = vec![0; after.len()];
    let order = dependencies_first(&graph(after.iter().map(|it| it.stated.iter().copied())));
    for (turn, at) in order.into_iter().enumerate() {
        finished[at] = turn;
    }
    for (at, after) in after.iter_mut().enumerate() {
        for other in after
            .stated
            .extract_if(.., |it| finished[*it] >= finished[at])
        {
            report_cycle(at, "waits on", other, list);
        }
    }
}

fn break_inferred_cycles(after: &mut [After], list: &mut List) {
    let component = components(after.iter().map(After::all));
    for (at, after) in after.iter_mut().enumerate() {
        for other in after
            .inferred
            .extract_if(.., |it| component[*it] == component[at])
        {
            report_cycle(
                at,
                "would, from its position in the list, wait on",
                other,
                list,
            );
        }
    }
}

/// A done or skipped step holds nothing back. So in a list that runs in order, the open task after
/// it must wait on the open task before it.
fn reach_past_closed_tasks(after: &mut [After], tasks: &[Task]) -> Result<(), Problem> {
    let (mut open_behind, mut links) = (vec![Vec::new(); after.len()], 0);
    for at in dependencies_first(&graph(after.iter().map(|it| it.inferred.iter().copied()))) {
        let mut found = Vec::new();
        for &other in &after[at].inferred {
            match tasks[other].is_open() {
                true => found.push(other),
                false => found.extend(&open_behind[other]),
            }
            links += open_behind[other].len();
            check_count(links)?;
        }
        found.sort_unstable();
        found.dedup();
        if tasks[at].is_open() {
            after[at].inferred.append(&mut found);
            after[at].drop_repeats();
        } else {
            open_behind[at] = found;
        }
    }
    Ok(())
}

fn report_cycle(at: usize, verb: &str, other: usize, list: &mut List) {
    let (name, other) = (list.tasks[at].name(), list.tasks[other].name());
    let message = format!("{name} {verb} {other}, which closes a cycle; the link is dropped");
    list.warnings
        .push(Warning::new(&list.tasks[at].at, message));
}

fn report_inferred(after: &[After], list: &mut List) {
    if let Some(first) = after.iter().position(|it| !it.inferred.is_empty()) {
        let links = counted(after.iter().map(|it| it.inferred.len()).sum(), "link");
        let message = format!(
            "{links} inferred from order or nesting, from here on; each step names its own"
        );
        list.warnings
            .push(Warning::new(&list.tasks[first].at, message));
    }
}

/// A number for each node, which it shares with just those that it is in a cycle with.
pub(crate) fn components(
    links: impl ExactSizeIterator<Item = impl Iterator<Item = usize>>,
) -> Vec<usize> {
    let mut component = vec![0; links.len()];
    for (number, nodes) in kosaraju_scc(&graph(links)).iter().enumerate() {
        nodes
            .iter()
            .for_each(|node| component[node.index()] = number);
    }
    component
}

fn dependencies_first(graph: &DiGraph<(), ()>) -> Vec<usize> {
    let (mut walk, mut order) = (DfsPostOrder::empty(graph), Vec::new());
    for start in graph.node_indices() {
        walk.move_to(start);
        order.extend(std::iter::from_fn(|| walk.next(graph)).map(NodeIndex::index));
    }
    order
}

fn graph(links: impl ExactSizeIterator<Item = impl Iterator<Item = usize>>) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    let nodes: Vec<NodeIndex> = (0..links.len()).map(|_| graph.add_node(())).collect();
    for (targets, &node) in links.zip(&nodes) {
        graph.extend_with_edges(targets.map(|it| (node, nodes[it])));
    }
    graph
}
