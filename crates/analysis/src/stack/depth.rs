//! The deepest path from each node of a graph of calls.
//!
//! A cycle in which nothing is held, as one of tail calls, adds nothing. Any other has a bound only if
//! it passes through a node whose activations are limited. Then every path is a chain of stretches
//! from one limited node to the next, and each limit counts its deepest stretch as often as it allows.

use std::collections::{BTreeMap, VecDeque};

use size_check_base::FastMap;

use super::components::{Components, components};
use super::usage::Call;

#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub to: usize,
    /// The bytes that the caller holds meanwhile.
    pub held: u64,
    pub site: u64,
    pub call: Call,
}

/// The nodes of one `group` are active at most `most` times together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Limit {
    pub group: usize,
    pub most: u32,
}

pub(super) struct Problem<'p> {
    pub edges: &'p [Vec<Edge>],
    /// What each node needs if it calls nothing.
    pub own: &'p dyn Fn(usize) -> u64,
    /// Whether `own` already counts all that it calls.
    pub is_leaf: &'p dyn Fn(usize) -> bool,
    pub follows: &'p dyn Fn(&Edge) -> bool,
    pub limit: &'p dyn Fn(usize) -> Option<Limit>,
    pub roots: &'p [usize],
    /// Whether to fill [`Depths::cycles`].
    pub lists_cycles: bool,
}

/// A node of a path, with the edge to the next and how often it counts.
pub(super) type Hop = (usize, Option<Edge>, u32);

/// Each node with its edge to the next.
type Cycle = Vec<(usize, Edge)>;

/// The deepest way on from a node, by its depth and its first edge.
type Way = Option<(u64, Option<Edge>)>;

pub(super) struct Depths {
    /// The way that enters no limited node of the node's own component.
    out: Vec<Way>,
    /// The way to the next limited node of that component.
    round: Vec<Way>,
    /// An index in `tours`, for a node in a cycle that has limits.
    tour_of: Vec<Option<usize>>,
    tours: Vec<Tour>,
    /// The limit of each node that is in a cycle.
    pub limited: FastMap<usize, Limit>,
    /// The nodes of each component that has a cycle with no limit, and one such cycle.
    pub cycles: Vec<(Vec<usize>, Cycle)>,
}

/// The deepest path from a limited node.
struct Tour {
    depth: u64,
    /// The nodes whose way round is taken, and how often.
    rounds: Vec<(usize, u32)>,
    /// The node whose way out ends it.
    last: usize,
}

impl Depths {
    pub fn new(problem: &Problem) -> Self {
        let count = problem.edges.len();
        let mut depths = Self {
            out: vec![None; count],
            round: vec![None; count],
            tour_of: vec![None; count],
            tours: Vec::new(),
            limited: FastMap::default(),
            cycles: Vec::new(),
        };
        let successors = |node| problem.edges_from(node).map(|edge| edge.to);
        for nodes in components(count, problem.roots.iter().copied(), successors).iter() {
            match problem.lone(nodes) {
                Some(node) => depths.out[node] = depths.best(problem, node, false, &|_| false),
                None => depths.add_cyclic(problem, nodes),
            }
        }
        depths
    }

    /// 0 for a node that no root reaches.
    pub fn depth(&self, node: usize) -> u64 {
        self.by_tour(node).unwrap_or_else(|| self.out[node].map_or(0, |(depth, _)| depth))
    }

    /// The depth by way of limited nodes, if that is the greater.
    fn by_tour(&self, node: usize) -> Option<u64> {
        let tour = &self.tours[self.tour_of[node]?];
        let lead = if self.limited.contains_key(&node) { 0 } else { self.round[node]?.0 };
        Some(lead.saturating_add(tour.depth))
            .filter(|&it| self.out[node].is_none_or(|(out, _)| it > out))
    }

    /// The deepest way out from `node`, or round. `is_inside` tells its component's nodes.
    fn best(
        &self,
        problem: &Problem,
        node: usize,
        is_round: bool,
        is_inside: &dyn Fn(usize) -> bool,
    ) -> Way {
        let mut best = (!is_round).then(|| ((problem.own)(node), None));
        for edge in problem.edges_from(node) {
            let onward = match (is_inside(edge.to), is_round) {
                (false, false) => Some(self.depth(edge.to)),
                (false, true) => None,
                (true, _) if self.limited.contains_key(&edge.to) => is_round.then_some(0),
                (true, false) => self.out[edge.to].map(|(depth, _)| depth),
                (true, true) => self.round[edge.to].map(|(depth, _)| depth),
            };
            let Some(depth) = onward.map(|depth| depth.saturating_add(edge.held)) else { continue };
            if best.is_none_or(|(known, _)| depth > known) {
                best = Some((depth, Some(*edge)));
            }
        }
        best
    }

    fn add_cyclic(&mut self, problem: &Problem, nodes: &[usize]) {
        let whole = Part::new(nodes);
        let limits: Vec<_> =
            nodes.iter().filter_map(|&node| Some((node, (problem.limit)(node)?))).collect();
        self.limited.extend(limits.iter().copied());
        let limited: FastMap<_, _> = limits.iter().copied().collect();
        let is_uncut = |edge: &Edge| !limited.contains_key(&edge.to);
        for nodes in whole.components(problem, &is_uncut).iter() {
            // An edge back to a node that has no depth yet is left out, which breaks each cycle.
            for &node in nodes {
                self.out[node] = self.best(problem, node, false, &|it| whole.holds(it));
                self.round[node] = self.best(problem, node, true, &|it| whole.holds(it));
            }
            if problem.lone(nodes).is_some() {
                continue;
            }
            let part = Part::new(nodes);
            if part.edges(problem, &is_uncut).any(|(_, edge)| edge.held > 0) {
                let cycle = problem.lists_cycles.then(|| part.cycle(problem, &is_uncut));
                self.cycles.extend(cycle.map(|cycle| (nodes.to_vec(), cycle)));
            } else if nodes.len() > 1 {
                part.level(problem, &mut self.out);
                part.level(problem, &mut self.round);
            }
        }

        let depth_of = |way: Way| way.map_or(0, |(depth, _)| depth);
        let mut groups = BTreeMap::new();
        for &(node, Limit { group, most }) in &limits {
            let deepest = groups.entry(group).or_insert((node, most.max(1)));
            if depth_of(self.round[node]) > depth_of(self.round[deepest.0]) {
                deepest.0 = node;
            }
        }
        let gain = |&&(node, limit): &&(usize, Limit)| {
            i128::from(depth_of(self.out[node]))
                - i128::from(depth_of(self.round[groups[&limit.group].0]))
        };
        let Some(&(last, limit)) = limits.iter().max_by_key(gain) else { return };
        let rounds = groups
            .iter()
            .map(|(&group, &(node, most))| (node, most - u32::from(group == limit.group)));
        let rounds: Vec<_> = rounds.filter(|&(_, times)| times > 0).collect();
        let depth = rounds.iter().fold(depth_of(self.out[last]), |sum, &(node, times)| {
            sum.saturating_add(depth_of(self.round[node]).saturating_mul(times.into()))
        });
        nodes.iter().for_each(|&node| self.tour_of[node] = Some(self.tours.len()));
        self.tours.push(Tour { depth, rounds, last });
    }

    /// Its bytes add up to the node's depth.
    pub fn path(&self, mut node: usize) -> Vec<Hop> {
        let mut path = Vec::new();
        loop {
            let tour = self.tour_of[node];
            if let Some(tour) = self.by_tour(node).and(tour).map(|index| &self.tours[index]) {
                let lead = (!self.limited.contains_key(&node)).then_some((node, 1));
                for (mut at, times) in lead.into_iter().chain(tour.rounds.iter().copied()) {
                    while let Some((_, Some(edge))) = self.round[at] {
                        path.push((at, Some(edge), times));
                        at = edge.to;
                        if self.limited.contains_key(&at) {
                            break;
                        }
                    }
                }
                node = tour.last;
            }
            loop {
                let edge = self.out[node].and_then(|(_, edge)| edge);
                path.push((node, edge, 1));
                let Some(edge) = edge else { return path };
                node = edge.to;
                if tour.is_none() || self.tour_of[node] != tour {
                    break;
                }
            }
        }
    }
}

impl Problem<'_> {
    /// The one node of a component that is no cycle.
    fn lone(&self, component: &[usize]) -> Option<usize> {
        let &[node] = component else { return None };
        let is_loop = |edge: &Edge| edge.to == node && (self.follows)(edge);
        (!self.edges[node].iter().any(is_loop) || (self.is_leaf)(node)).then_some(node)
    }

    fn edges_from(&self, node: usize) -> impl Iterator<Item = &Edge> {
        let edges = if (self.is_leaf)(node) { &[][..] } else { &self.edges[node] };
        edges.iter().filter(|edge| (self.follows)(edge))
    }
}

/// Some nodes, with the edges among them.
struct Part<'n> {
    nodes: &'n [usize],
    index: FastMap<usize, usize>,
}

impl<'n> Part<'n> {
    fn new(nodes: &'n [usize]) -> Self {
        Self {
            nodes,
            index: nodes.iter().enumerate().map(|(index, &node)| (node, index)).collect(),
        }
    }

    fn holds(&self, node: usize) -> bool {
        self.index.contains_key(&node)
    }

    fn edges(
        &self,
        problem: &Problem,
        keeps: &dyn Fn(&Edge) -> bool,
    ) -> impl Iterator<Item = (usize, Edge)> {
        let all = self
            .nodes
            .iter()
            .flat_map(|&node| problem.edges_from(node).map(move |edge| (node, *edge)));
        all.filter(|(_, edge)| self.holds(edge.to) && keeps(edge))
    }

    /// The search starts where the part was first entered, which is its last node.
    fn components(&self, problem: &Problem, keeps: &dyn Fn(&Edge) -> bool) -> Components {
        let successors = |index: usize| {
            let edges = problem.edges_from(self.nodes[index]).filter(|edge| keeps(edge));
            edges.filter_map(|edge| self.index.get(&edge.to).copied())
        };
        let mut found = components(self.nodes.len(), (0..self.nodes.len()).rev(), successors);
        found.nodes.iter_mut().for_each(|index| *index = self.nodes[*index]);
        found
    }

    /// For each node, the first edge of a shortest way to `goal`.
    fn ways_to(
        &self,
        problem: &Problem,
        goal: usize,
        keeps: &dyn Fn(&Edge) -> bool,
    ) -> FastMap<usize, Edge> {
        let mut callers: FastMap<_, Vec<_>> = FastMap::default();
        self.edges(problem, keeps)
            .for_each(|(from, edge)| callers.entry(edge.to).or_default().push((from, edge)));
        let (mut ways, mut waiting) = (FastMap::default(), VecDeque::from([goal]));
        while let Some(node) = waiting.pop_front() {
            for (from, edge) in callers.remove(&node).unwrap_or_default() {
                if from != goal && !ways.contains_key(&from) {
                    ways.insert(from, edge);
                    waiting.push_back(from);
                }
            }
        }
        ways
    }

    /// Nothing is held in the part's cycles, so each node gets as deep as the deepest.
    fn level(&self, problem: &Problem, ways: &mut [Way]) {
        // The first of the deepest has its way straight out of the part.
        let deepest = self.nodes.iter().rev().filter_map(|&node| Some((node, ways[node]?.0)));
        let Some((goal, depth)) = deepest.max_by_key(|&(_, depth)| depth) else { return };
        for (node, edge) in self.ways_to(problem, goal, &|_| true) {
            ways[node] = Some((depth, Some(edge)));
        }
    }

    /// A short cycle in which something is held, of the surest calls that make one.
    fn cycle(&self, problem: &Problem, keeps: &dyn Fn(&Edge) -> bool) -> Cycle {
        for least_sure in [Call::Stated, Call::Followed, Call::Guessed] {
            let keeps = |edge: &Edge| edge.call <= least_sure && keeps(edge);
            for nodes in self.components(problem, &keeps).iter() {
                if problem.lone(nodes).is_some() {
                    continue;
                }
                let part = Part::new(nodes);
                let holding = part.edges(problem, &keeps).filter(|(_, edge)| edge.held > 0);
                // An indirect call is what an annotation can remove.
                let Some((first, edge)) =
                    holding.max_by_key(|&(from, edge)| (edge.call, edge.to == from))
                else {
                    continue;
                };
                let ways = part.ways_to(problem, first, &keeps);
                let next = |&(_, edge): &(usize, Edge)| Some((edge.to, *ways.get(&edge.to)?));
                return std::iter::successors(Some((first, edge)), next).collect();
            }
        }
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use size_check_base::hash_of;

    use super::*;

    const NODES: usize = 6;

    /// The deepest of all paths of up to `length` calls that keep to the limits.
    fn by_trying(problem: &Problem, node: usize, active: &mut [u32; NODES], length: u32) -> u64 {
        if let Some(Limit { group, most }) = (problem.limit)(node) {
            if active[group] == most {
                return 0;
            }
            active[group] += 1;
        }
        let onward = problem.edges[node].iter().filter(|_| length > 0).map(|edge| {
            let mut active = *active;
            edge.held + by_trying(problem, edge.to, &mut active, length - 1)
        });
        onward.fold((problem.own)(node), u64::max)
    }

    #[test]
    fn no_path_is_deeper_than_the_bound_and_the_path_adds_up_to_it() {
        let mut bounded_cycles = 0;
        for seed in 0..1500 {
            let pick = |node: usize, what: usize, count: u64| hash_of((seed, node, what)) % count;
            let edge = |node, what| Edge {
                to: pick(node, what, NODES as u64) as usize,
                held: [0, 0, 8, 24, 40][pick(node, what + 10, 5) as usize],
                site: 0,
                call: Call::Direct,
            };
            let edges_of =
                |node| (0..pick(node, 20, 3) as usize).map(|it| edge(node, it)).collect();
            let edges: Vec<Vec<_>> = (0..NODES).map(edges_of).collect();
            let limit = |node| {
                let group = pick(node, 21, NODES as u64) as usize;
                (group < 2).then_some(Limit { group, most: 1 + pick(group, 22, 3) as u32 })
            };
            let own = |node| 40 + pick(node, 23, 50);
            let (follows, roots) = (&|_: &Edge| true, &[0]);
            let problem = Problem {
                edges: &edges,
                own: &own,
                is_leaf: &|_| false,
                follows,
                limit: &limit,
                roots,
                lists_cycles: true,
            };
            let depths = Depths::new(&problem);

            let bytes =
                |(node, edge, times): Hop| edge.map_or(own(node), |it| it.held) * u64::from(times);
            assert_eq!(
                depths.path(0).into_iter().map(bytes).sum::<u64>(),
                depths.depth(0),
                "{edges:?}"
            );
            for (_, cycle) in &depths.cycles {
                assert!(cycle.iter().any(|(_, edge)| edge.held > 0), "{edges:?}");
                assert_eq!(cycle.last().map(|(_, edge)| edge.to), Some(cycle[0].0), "{edges:?}");
            }
            if depths.cycles.is_empty() {
                let deepest = by_trying(&problem, 0, &mut [0; NODES], 12);
                assert!(depths.depth(0) >= deepest, "{edges:?}");
                assert!(
                    depths.depth(0) == deepest || (0..NODES).any(|it| limit(it).is_some()),
                    "{edges:?}"
                );
                bounded_cycles += usize::from(!depths.limited.is_empty());
            }
        }
        assert!(bounded_cycles > 100, "{bounded_cycles}");
    }
}
