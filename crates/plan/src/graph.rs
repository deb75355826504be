//! Which step waits on which. Nothing here recurses, so a chain may have any depth.

use std::collections::HashMap;

use petgraph::Direction::Incoming;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;

use crate::Step;

/// A node is a step's place in the file, and an edge runs from a step to a dependency.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    links: DiGraph<(), ()>,
    /// The steps whose id an earlier step has.
    pub(crate) duplicates: Vec<usize>,
    /// Each `after` item that names no step: the step, and the item's place in its list.
    pub(crate) dangling: Vec<(usize, usize)>,
}

impl Graph {
    pub(crate) fn of(steps: &[Step]) -> Self {
        let mut graph = Self::default();
        let mut nodes = HashMap::with_capacity(steps.len());
        for step in steps {
            let node = graph.links.add_node(());
            if *nodes.entry(step.id.as_str()).or_insert(node) != node {
                graph.duplicates.push(node.index());
            }
        }
        for (at, step) in steps.iter().enumerate() {
            for (item, id) in step.after.iter().enumerate() {
                match nodes.get(id.as_str()) {
                    Some(&dependency) => {
                        graph.links.add_edge(NodeIndex::new(at), dependency, ());
                    }
                    None => graph.dangling.push((at, item)),
                }
            }
        }
        graph
    }

    pub(crate) fn dependencies(&self, step: usize) -> impl Iterator<Item = usize> + '_ {
        let node = NodeIndex::new(step);
        self.links.neighbors(node).map(NodeIndex::index)
    }

    pub(crate) fn dependents(&self, step: usize) -> impl Iterator<Item = usize> + '_ {
        let node = NodeIndex::new(step);
        let dependents = self.links.neighbors_directed(node, Incoming);
        dependents.map(NodeIndex::index)
    }

    /// Each of `wanted` in turn, after those of its dependencies that have not come yet, in the
    /// order that its `after` lists them.
    pub(crate) fn dependencies_first(&self, wanted: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut walk = DfsPostOrder::empty(&self.links);
        let mut order = Vec::with_capacity(self.links.node_count());
        for step in wanted {
            walk.move_to(NodeIndex::new(step));
            while let Some(node) = walk.next(&self.links) {
                order.push(node.index());
            }
        }
        order
    }

    /// The steps around one cycle, each waiting on the next.
    pub(crate) fn cycle(&self) -> Option<Vec<usize>> {
        toposort(&self.links, None).err()?;
        let mut component = vec![0; self.links.node_count()];
        for (number, nodes) in kosaraju_scc(&self.links).iter().enumerate() {
            for node in nodes {
                component[node.index()] = number;
            }
        }
        let onward = |step: usize| {
            let mut dependencies = self.dependencies(step);
            dependencies.find(|&next| component[next] == component[step])
        };
        // Inside a component there is always a way on, so the walk must meet itself.
        let mut step = (0..component.len()).find(|&step| onward(step).is_some())?;
        let (mut walked, mut place) = (Vec::new(), HashMap::new());
        while !place.contains_key(&step) {
            place.insert(step, walked.len());
            walked.push(step);
            step = onward(step)?;
        }
        Some(walked.split_off(place[&step]))
    }
}
