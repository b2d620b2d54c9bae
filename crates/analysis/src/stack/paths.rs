//! The depths of a graph, and what is said of each root.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use size_check_base::{Address, FastSet, Size, parallel};

use super::code::FunctionId;
use super::depth::{Depths, Edge, Hop, Limit, Problem};
use super::graph::Graph;
use super::last_words::stops_after;
use super::library::EXCLUSIONS;
use super::usage::{Assumption, Call, Obstacle, Step};
use super::walk::threads_for;

/// The depths over some of the edges. Some nodes are measured ahead of the rest, with fewer edges, and
/// then count as leaves: the unread functions, and those that exclude others. The roots come last.
pub(super) struct Measure {
    goal: Goal,
    layers: Vec<Depths>,
    /// The layer in which each of those nodes is measured.
    layer_of: Vec<Option<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    Bound,
    BoundWithoutFailures,
    /// No limit is used, and no cycle is gone round.
    Known,
}

pub(super) struct Paths<'p, 'g, 'a> {
    graph: &'p Graph<'g, 'a>,
    pub all: Measure,
    roots: &'p [FunctionId],
    without_failures: OnceCell<Measure>,
    pub known: Measure,
    /// For each node, the index of the cycle with no limit that it is in.
    cycle_of: Vec<Option<usize>>,
    cycles: Vec<Obstacle>,
    failures: Failures,
}

/// The calls that only a program that has failed makes.
struct Failures {
    /// By callee.
    is_failure: Vec<bool>,
    sites: FastSet<u64>,
}

/// What a root reaches.
pub(super) struct Reach {
    pub functions: Vec<FunctionId>,
    pub assumptions: Vec<Assumption>,
    pub obstacles: Vec<Obstacle>,
    has_failure: bool,
}

impl Failures {
    fn new(graph: &Graph) -> Self {
        let is_print: Vec<_> = graph.names.iter().map(|it| it.is_print()).collect();
        let mut sites = FastSet::default();
        for (caller, edges) in graph.names.iter().zip(&graph.edges) {
            let failing = edges.iter().filter(|edge| graph.is_function(edge.to)).filter(|edge| {
                caller.fails_by_calling(graph.names[edge.to])
                    || (is_print[edge.to] && stops_after(graph, edge.site))
            });
            sites.extend(failing.map(|edge| edge.site));
        }
        Self { is_failure: graph.names.iter().map(|it| it.is_failure()).collect(), sites }
    }

    fn include(&self, edge: &Edge) -> bool {
        self.is_failure.get(edge.to) == Some(&true) || self.sites.contains(&edge.site)
    }
}

impl Measure {
    fn new(graph: &Graph, roots: &[usize], goal: Goal, follows: &dyn Fn(&Edge) -> bool) -> Self {
        let bounds = goal != Goal::Known;
        let mut measure =
            Self { goal, layers: Vec::new(), layer_of: vec![None; graph.edges.len()] };
        if bounds {
            measure.add_layer(graph, &[graph.unread], &|edge| {
                edge.to != graph.unread && follows(edge)
            });
        }
        for exclusion in EXCLUSIONS.iter().filter(|_| bounds) {
            let excluding =
                (0..graph.names.len()).filter(|&id| graph.names[id].excludes(exclusion));
            let excluded: Vec<_> =
                graph.names.iter().map(|it| it.is_excluded_by(exclusion)).collect();
            measure.add_layer(graph, &excluding.collect::<Vec<_>>(), &|edge| {
                excluded.get(edge.to) != Some(&true) && follows(edge)
            });
        }
        measure.add_layer(graph, roots, follows);
        measure
    }

    fn add_layer(&mut self, graph: &Graph, roots: &[usize], follows: &dyn Fn(&Edge) -> bool) {
        let own = |node: usize| match self.layer_of[node] {
            Some(layer) => self.layers[layer].depth(node),
            None => graph.frames.get(node).copied().unwrap_or(0),
        };
        let depths = Depths::new(&Problem {
            edges: &graph.edges,
            own: &own,
            is_leaf: &|node| self.layer_of[node].is_some(),
            follows,
            limit: &|node| (self.goal != Goal::Known).then(|| graph.limit(node))?,
            roots,
            lists_cycles: self.goal == Goal::Bound,
        });
        roots.iter().for_each(|&root| _ = self.layer_of[root].get_or_insert(self.layers.len()));
        self.layers.push(depths);
    }

    pub fn depth(&self, root: FunctionId) -> Size {
        Size(self.layer_of[root].map_or(0, |layer| self.layers[layer].depth(root)))
    }

    pub fn path(&self, graph: &Graph, root: FunctionId) -> Vec<Step> {
        let (mut hops, mut layer) = (vec![(root, None, 1)], self.layers.len());
        while let Some(&(leaf, ..)) = hops.last()
            && let Some(earlier) = self.layer_of[leaf].filter(|&it| it < layer)
        {
            hops.pop();
            hops.extend(self.layers[earlier].path(leaf));
            layer = earlier;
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

    /// The limit of a function that is in a cycle.
    fn limit(&self, id: FunctionId) -> Option<Limit> {
        self.layers.iter().find_map(|layer| layer.limited.get(&id)).copied()
    }

    pub fn is_limited(&self, id: FunctionId) -> bool {
        self.limit(id).is_some()
    }
}

impl<'p, 'g, 'a> Paths<'p, 'g, 'a> {
    pub fn new(graph: &'p Graph<'g, 'a>, roots: &'p [FunctionId]) -> Self {
        let without_guesses = OnceLock::new();
        let measure_known = || {
            let failures = Failures::new(graph);
            let is_known = |edge: &Edge| edge.call != Call::Guessed && !failures.include(edge);
            (Measure::new(graph, roots, Goal::Known, &is_known), failures)
        };
        let measure_all = || Measure::new(graph, roots, Goal::Bound, &|_| true);
        let all = match threads_for(graph.program.code.size()) {
            1 => measure_all(),
            _ => parallel::beside(measure_all, &|| _ = without_guesses.get_or_init(measure_known)),
        };
        let (known, failures) = without_guesses.into_inner().unwrap_or_else(measure_known);
        let (mut cycle_of, mut cycles) = (vec![None; graph.edges.len()], Vec::new());
        for (nodes, cycle) in all.layers.iter().flat_map(|layer| &layer.cycles) {
            nodes.iter().for_each(|&node| cycle_of[node] = Some(cycles.len()));
            cycles.push(recursion(graph, cycle));
        }
        Self {
            graph,
            all,
            roots,
            without_failures: OnceCell::new(),
            known,
            cycle_of,
            cycles,
            failures,
        }
    }

    /// The part of the bound of `root` that is only needed once the program has failed.
    pub fn added_by_failures(&self, root: FunctionId, reach: &Reach) -> Size {
        if !reach.has_failure {
            return Size::ZERO;
        }
        let succeeds = |edge: &Edge| !self.failures.include(edge);
        let measure =
            || Measure::new(self.graph, self.roots, Goal::BoundWithoutFailures, &succeeds);
        self.all.depth(root) - self.without_failures.get_or_init(measure).depth(root)
    }

    /// By calls that are no less sure than `least_sure`. A failure is no surer than a guess: newlib's
    /// `snprintf` can reach the large frames of `fprintf` through an assertion.
    pub fn reach(&self, root: FunctionId, least_sure: Call) -> Reach {
        let graph = self.graph;
        let (mut assumptions, mut obstacles, mut cycles) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let (mut functions, mut waiting, mut has_failure) = (Vec::new(), vec![root], false);
        let mut is_seen = vec![false; graph.edges.len()];
        is_seen[root] = true;
        while let Some(node) = waiting.pop() {
            functions.extend(graph.is_function(node).then_some(node));
            has_failure =
                has_failure || graph.edges[node].iter().any(|it| self.failures.include(it));
            let is_sure = |edge: &&Edge| {
                least_sure == Call::Guessed
                    || (edge.call <= least_sure && !self.failures.include(edge))
            };
            let edges = graph.edges[node].iter().filter(is_sure);
            waiting.extend(
                edges.map(|edge| edge.to).filter(|&to| !std::mem::replace(&mut is_seen[to], true)),
            );
            assumptions.extend(graph.assumptions.get(&node).into_iter().flatten().cloned());
            obstacles.extend(graph.obstacles.get(&node).into_iter().flatten().cloned());
            cycles.extend(self.cycle_of[node]);
            assumptions.extend(self.all.limit(node).map(|limit| graph.assumption_of(node, limit)));
        }
        obstacles.extend(cycles.into_iter().map(|index| self.cycles[index].clone()));
        Reach {
            functions,
            has_failure,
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
