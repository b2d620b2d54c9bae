//! The depths of a graph, and what is said of each root.

use std::collections::BTreeSet;

use size_check_base::{Address, Size};

use super::code::FunctionId;
use super::depth::{Depths, Edge, Hop, Problem};
use super::graph::Graph;
use super::usage::{Assumption, Call, Obstacle, Step};

/// The depths over some of the edges. Every indirect call may reach one unread function, so those
/// are measured first, and then count as one leaf.
pub(super) struct Measure {
    of_unread: Depths,
    depths: Depths,
}

pub(super) struct Paths<'p, 'g, 'a> {
    graph: &'p Graph<'g, 'a>,
    pub all: Measure,
    pub without_failures: Measure,
    pub known: Measure,
    /// For each node, the index of the cycle with no limit that it is in.
    cycle_of: Vec<Option<usize>>,
    cycles: Vec<Obstacle>,
}

/// What a root reaches.
pub(super) struct Reach {
    pub functions: Vec<FunctionId>,
    pub assumptions: Vec<Assumption>,
    pub obstacles: Vec<Obstacle>,
}

impl Measure {
    fn new(
        graph: &Graph,
        roots: &[usize],
        has_limits: bool,
        follows: &dyn Fn(&Edge) -> bool,
    ) -> Self {
        let own = |node: usize| graph.frames.get(node).copied().unwrap_or(0);
        let limit = |node| has_limits.then(|| graph.limit(node))?;
        let first = Problem {
            edges: &graph.edges,
            own: &own,
            follows: &|_, edge| edge.to != graph.unread && follows(edge),
            limit: &limit,
            roots: &[graph.unread][..usize::from(has_limits)],
        };
        let of_unread = Depths::new(&first);
        let depths = Depths::new(&Problem {
            own: &|node| if node == graph.unread { of_unread.depth(node) } else { own(node) },
            follows: &|from, edge| from != graph.unread && follows(edge),
            roots,
            ..first
        });
        Self { of_unread, depths }
    }

    pub fn depth(&self, root: FunctionId) -> Size {
        Size(self.depths.depth(root))
    }

    pub fn path(&self, graph: &Graph, root: FunctionId) -> Vec<Step> {
        let mut hops = self.depths.path(root);
        if hops.pop_if(|(node, ..)| *node == graph.unread).is_some() {
            hops.extend(self.of_unread.path(graph.unread));
        }
        let step = |(id, edge, times): Hop| {
            let frame = graph.frame(id);
            let bytes = edge.map_or(frame.size, |edge| Size(edge.held));
            Step {
                frame,
                bytes,
                times,
                call: edge.map(|edge| (Address::new(edge.site), edge.call)),
            }
        };
        hops.into_iter().filter(|&(node, ..)| graph.is_function(node)).map(step).collect()
    }

    pub fn is_limited(&self, id: FunctionId) -> bool {
        self.depths.limited.contains_key(&id) || self.of_unread.limited.contains_key(&id)
    }
}

impl<'p, 'g, 'a> Paths<'p, 'g, 'a> {
    pub fn new(graph: &'p Graph<'g, 'a>, roots: &[FunctionId]) -> Self {
        let is_failure: Vec<_> =
            (0..graph.frames.len()).map(|id| graph.name(id).is_failure()).collect();
        let all = Measure::new(graph, roots, true, &|_| true);
        let (mut cycle_of, mut cycles) = (vec![None; graph.edges.len()], Vec::new());
        for (nodes, cycle) in all.of_unread.cycles.iter().chain(&all.depths.cycles) {
            nodes.iter().for_each(|&node| cycle_of[node] = Some(cycles.len()));
            cycles.push(recursion(graph, cycle));
        }
        Self {
            graph,
            all,
            without_failures: Measure::new(graph, roots, true, &|edge| {
                is_failure.get(edge.to) != Some(&true)
            }),
            known: Measure::new(graph, roots, false, &|edge| edge.call != Call::Guessed),
            cycle_of,
            cycles,
        }
    }

    /// By calls that are no less sure than `least_sure`.
    pub fn reach(&self, root: FunctionId, least_sure: Call) -> Reach {
        let graph = self.graph;
        let (mut assumptions, mut obstacles, mut cycles) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let (mut functions, mut waiting) = (Vec::new(), vec![root]);
        let mut is_seen = vec![false; graph.edges.len()];
        is_seen[root] = true;
        while let Some(node) = waiting.pop() {
            functions.extend(graph.is_function(node).then_some(node));
            let edges = graph.edges[node].iter().filter(|edge| edge.call <= least_sure);
            waiting.extend(
                edges.map(|edge| edge.to).filter(|&to| !std::mem::replace(&mut is_seen[to], true)),
            );
            assumptions.extend(graph.assumptions.get(&node).into_iter().flatten().cloned());
            obstacles.extend(graph.obstacles.get(&node).into_iter().flatten().cloned());
            cycles.extend(self.cycle_of[node]);
            let limit = [&self.all.depths, &self.all.of_unread]
                .into_iter()
                .find_map(|it| it.limited.get(&node));
            assumptions.extend(limit.map(|&limit| graph.assumption_of(node, limit)));
        }
        obstacles.extend(cycles.into_iter().map(|index| self.cycles[index].clone()));
        Reach {
            functions,
            assumptions: assumptions.into_iter().collect(),
            obstacles: obstacles.into_iter().collect(),
        }
    }
}

fn recursion(graph: &Graph, cycle: &[(usize, Edge)]) -> Obstacle {
    let function = |id| graph.program.code.function(id);
    let calls = || cycle.iter().filter(|&&(node, _)| graph.is_function(node));
    let least_sure =
        calls().max_by_key(|(_, edge)| edge.call).filter(|(_, edge)| edge.call > Call::Stated);
    Obstacle::Recursion {
        cycle: calls().map(|&(id, _)| function(id)).collect(),
        through_pointer: least_sure.map(|&(id, edge)| (function(id), Address::new(edge.site))),
    }
}
