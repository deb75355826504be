//! From the source's mentions of other tasks to dependencies that can be scheduled.

use std::collections::{HashMap, HashSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use waypost_core::text::{counted, quoted};
use waypost_core::{Problem, limits};

use crate::Warning;
use crate::task::{Link, List, Task};

/// The tasks that one waits on, by their place in the list.
#[derive(Clone, Default)]
pub(crate) struct After {
    pub(crate) stated: Vec<usize>,
    pub(crate) inferred: Vec<usize>,
}

impl After {
    pub(crate) fn all(&self) -> impl Iterator<Item = usize> + '_ {
        self.stated.iter().chain(&self.inferred).copied()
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
    let mut after = vec![After::default(); list.tasks.len()];
    let mut parents = Vec::new();
    for (task, after) in list.tasks.iter().zip(&mut after) {
        let found = task
            .needs
            .iter()
            .filter_map(|link| resolver.find(task, "waits on", link));
        after.stated = found.collect();
        after.inferred.clone_from(&task.inferred);
        let parent = task.parent.as_ref();
        parents.push(parent.and_then(|link| resolver.find(task, "is part of", link)));
    }
    resolver.break_stated_cycles(&mut after);
    follow_hierarchy(&parents, &mut after)?;
    for after in &mut after {
        let mut seen = HashSet::new();
        after.stated.retain(|&it| seen.insert(it));
        after.inferred.retain(|&it| seen.insert(it));
    }
    resolver.break_inferred_cycles(&mut after);
    resolver.report_inferred(&after);
    Ok(after)
}

/// A parent ends after its children, and they begin after whatever it waits on.
fn follow_hierarchy(parents: &[Option<usize>], after: &mut [After]) -> Result<(), Problem> {
    let (mut children, mut pending) = (vec![Vec::new(); parents.len()], Vec::new());
    for (at, parent) in parents.iter().enumerate() {
        parent.map_or(&mut pending, |it| &mut children[it]).push(at);
    }
    let mut links = 0;
    while let Some(parent) = pending.pop() {
        let is_child = |&at: &usize| parents[at] == Some(parent);
        let inherited: Vec<_> = after[parent].all().filter(|it| !is_child(it)).collect();
        for &child in &children[parent] {
            // A child that follows a sibling gets these through it.
            if !after[child].stated.iter().any(is_child) {
                links += inherited.len();
                check_count(links)?;
                after[child].inferred.extend(&inherited);
            }
        }
        pending.extend(&children[parent]);
    }
    for (after, children) in after.iter_mut().zip(children) {
        after.inferred.extend(children);
    }
    Ok(())
}

struct Resolver<'a> {
    tasks: &'a [Task],
    places: HashMap<&'a str, usize>,
    warnings: &'a mut Vec<Warning>,
}

impl<'a> Resolver<'a> {
    fn new(tasks: &'a [Task], warnings: &'a mut Vec<Warning>) -> Self {
        let mut places = HashMap::with_capacity(tasks.len());
        for (at, task) in tasks.iter().enumerate() {
            for (looseness, key) in task.keys.iter().enumerate() {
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
        }
    }

    fn find(&mut self, task: &Task, verb: &str, link: &Link) -> Option<usize> {
        let mut keys = link.keys.iter().enumerate();
        let found = keys.find_map(|(looseness, key)| Some((looseness, *self.places.get(&**key)?)));
        let outcome = match found {
            Some((0, at)) => return Some(at),
            Some((_, at)) => format!("which is taken to mean {}", quoted(&self.tasks[at].id)),
            None => "which is not among these tasks; the link is dropped".to_owned(),
        };
        self.warn(task, &format!("{verb} {}, {outcome}", quoted(&link.id)));
        found.map(|(_, at)| at)
    }

    /// Drops each link that leads back up a depth-first walk.
    fn break_stated_cycles(&mut self, after: &mut [After]) {
        let graph = graph(after, |after| after.stated.clone());
        let (mut walk, mut finished, mut count) =
            (DfsPostOrder::empty(&graph), vec![0; after.len()], 0);
        for start in graph.node_indices() {
            walk.move_to(start);
            while let Some(node) = walk.next(&graph) {
                count += 1;
                finished[node.index()] = count;
            }
        }
        for (at, after) in after.iter_mut().enumerate() {
            for other in after
                .stated
                .extract_if(.., |it| finished[*it] >= finished[at])
            {
                self.report_cycle(at, "waits on", other);
            }
        }
    }

    fn break_inferred_cycles(&mut self, after: &mut [After]) {
        let mut component = vec![0; after.len()];
        let components = kosaraju_scc(&graph(after, |after| after.all().collect()));
        for (number, nodes) in components.iter().enumerate() {
            nodes
                .iter()
                .for_each(|node| component[node.index()] = number);
        }
        for (at, after) in after.iter_mut().enumerate() {
            for other in after
                .inferred
                .extract_if(.., |it| component[*it] == component[at])
            {
                self.report_cycle(at, "would, from its position in the list, wait on", other);
            }
        }
    }

    fn report_cycle(&mut self, at: usize, verb: &str, other: usize) {
        let other = quoted(&self.tasks[other].id);
        let message = format!("{verb} {other}, which closes a cycle; the link is dropped");
        self.warn(&self.tasks[at], &message);
    }

    fn report_inferred(&mut self, after: &[After]) {
        if let Some(first) = after.iter().position(|it| !it.inferred.is_empty()) {
            let links = counted(after.iter().map(|it| it.inferred.len()).sum(), "link");
            let message = format!(
                "{links} inferred from order or nesting, from here on; each step names its own"
            );
            self.warnings
                .push(Warning::new(&self.tasks[first].at, message));
        }
    }

    fn warn(&mut self, task: &Task, predicate: &str) {
        let message = format!("{} {predicate}", quoted(&task.id));
        self.warnings.push(Warning::new(&task.at, message));
    }
}

fn graph(after: &[After], targets: impl Fn(&After) -> Vec<usize>) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    let nodes: Vec<NodeIndex> = after.iter().map(|_| graph.add_node(())).collect();
    for (after, &node) in after.iter().zip(&nodes) {
        graph.extend_with_edges(targets(after).into_iter().map(|it| (node, nodes[it])));
    }
    graph
}
