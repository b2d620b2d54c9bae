//! The best path from a root to every node: the fewest weak edges first, then the fewest steps.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::digraph::{Digraph, Edge, NodeId};
use super::{Root, Strength, Via};

/// Compared field by field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    doubts: u32,
    ties: u32,
    besides: u32,
    guesses: u32,
    steps: u32,
    /// Of two equal paths, the one from the entry point reads better.
    other_root: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub edge: Edge,
    /// The path's first edge.
    pub start: Edge,
    /// How many nodes that a chain shows lie on the path.
    pub shown: usize,
}

/// Also the nodes that are reached, the best path first.
pub(super) fn best(
    graph: &Digraph,
    is_shown: impl Fn(NodeId) -> bool,
) -> (Vec<Option<Arrival>>, Vec<NodeId>) {
    let mut order = Vec::with_capacity(graph.len());
    let mut arrivals: Vec<Option<Arrival>> = vec![None; graph.len()];
    let mut costs = vec![None; graph.len()];
    costs[NodeId::ORIGIN.index()] = Some(Cost::default());
    let mut pending = BinaryHeap::from([Reverse((Cost::default(), NodeId::ORIGIN))]);
    while let Some(Reverse((cost, node))) = pending.pop() {
        if costs[node.index()] != Some(cost) {
            continue;
        }
        order.push(node);
        let so_far = arrivals[node.index()];
        for &edge in graph.edges_from(node) {
            let cost = cost.after(edge.via);
            if costs[edge.to.index()].is_none_or(|known| cost < known) {
                costs[edge.to.index()] = Some(cost);
                arrivals[edge.to.index()] = Some(Arrival {
                    edge,
                    start: so_far.map_or(edge, |arrival| arrival.start),
                    shown: so_far.map_or(0, |arrival| arrival.shown)
                        + usize::from(is_shown(edge.to)),
                });
                pending.push(Reverse((cost, edge.to)));
            }
        }
    }
    (arrivals, order)
}

impl Cost {
    fn after(mut self, via: Via) -> Self {
        self.doubts += u32::from(via.strength() == Strength::Doubtful);
        self.ties += u32::from(via.strength() == Strength::Tied);
        self.besides += u32::from(via == Via::Beside);
        self.guesses += u32::from(matches!(via, Via::Pointer | Via::Root(Root::Presumed)));
        self.steps += u32::from(via != Via::Member);
        self.other_root |= matches!(via, Via::Root(root) if root != Root::Entry);
        self
    }
}
