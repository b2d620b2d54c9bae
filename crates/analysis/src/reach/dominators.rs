//! What goes with a node: all that can be reached only through it.
//!
//! This is Lengauer and Tarjan's algorithm with path compression, with no recursion. Nodes are
//! named by the order in which a depth-first search finds them.

use super::digraph::{Digraph, NodeId};

/// For each node that is reached, but for the origin, the nearest that lies on every path to it.
pub(super) fn immediate(graph: &Digraph) -> Vec<Option<NodeId>> {
    let search = Search::new(graph);
    let mut by_node = vec![None; graph.len()];
    for (node, dominator) in search.nodes.iter().zip(search.immediate_dominators()).skip(1) {
        by_node[node.index()] = Some(search.nodes[dominator]);
    }
    by_node
}

struct Search {
    nodes: Vec<NodeId>,
    parents: Vec<usize>,
    predecessors: Vec<Vec<usize>>,
}

impl Search {
    fn new(graph: &Digraph) -> Self {
        let mut search = Self { nodes: Vec::new(), parents: Vec::new(), predecessors: Vec::new() };
        let mut numbers: Vec<Option<usize>> = vec![None; graph.len()];
        let mut pending = vec![(NodeId::ORIGIN, 0)];
        while let Some((node, from)) = pending.pop() {
            if let Some(number) = numbers[node.index()] {
                search.predecessors[number].push(from);
                continue;
            }
            let number = search.nodes.len();
            numbers[node.index()] = Some(number);
            search.nodes.push(node);
            search.parents.push(from);
            search.predecessors.push(vec![from]);
            pending.extend(graph.edges_from(node).iter().map(|edge| (edge.to, number)));
        }
        search
    }

    fn immediate_dominators(&self) -> Vec<usize> {
        let count = self.nodes.len();
        let mut forest = Forest {
            semi: (0..count).collect(),
            ancestors: vec![None; count],
            least: (0..count).collect(),
            path: Vec::new(),
        };
        let mut dominators = vec![0; count];
        let mut waiting = vec![Vec::new(); count];
        for node in (1..count).rev() {
            for &predecessor in &self.predecessors[node] {
                let least = forest.least_above(predecessor);
                forest.semi[node] = forest.semi[node].min(forest.semi[least]);
            }
            waiting[forest.semi[node]].push(node);
            let parent = self.parents[node];
            forest.ancestors[node] = Some(parent);
            for below in std::mem::take(&mut waiting[parent]) {
                let least = forest.least_above(below);
                let is_lower = forest.semi[least] < forest.semi[below];
                dominators[below] = if is_lower { least } else { parent };
            }
        }
        for node in 1..count {
            if dominators[node] != forest.semi[node] {
                dominators[node] = dominators[dominators[node]];
            }
        }
        dominators
    }
}

struct Forest {
    /// Each node's semidominator.
    semi: Vec<usize>,
    ancestors: Vec<Option<usize>>,
    /// The node with the least semidominator on the way to the ancestor.
    least: Vec<usize>,
    path: Vec<(usize, usize)>,
}

impl Forest {
    fn least_above(&mut self, start: usize) -> usize {
        let mut node = start;
        while let Some(ancestor) = self.ancestors[node].filter(|&a| self.ancestors[a].is_some()) {
            self.path.push((node, ancestor));
            node = ancestor;
        }
        while let Some((node, ancestor)) = self.path.pop() {
            if self.semi[self.least[ancestor]] < self.semi[self.least[node]] {
                self.least[node] = self.least[ancestor];
            }
            self.ancestors[node] = self.ancestors[ancestor];
        }
        self.least[start]
    }
}

#[cfg(test)]
mod tests {
    use super::super::digraph::Edges;
    use super::super::{Root, Via};
    use super::*;

    const NODES: usize = 12;

    fn graph(pairs: &[(usize, usize)], without: Option<usize>) -> Digraph {
        let mut edges = Edges::between(NODES);
        let remains = |node| Some(node) != without;
        for root in [0, 1].into_iter().filter(|&root| remains(root)) {
            edges.add_root(NodeId::of_piece(root), Root::Entry);
        }
        for &(from, to) in pairs.iter().filter(|&&(_, to)| remains(to)) {
            edges.add(NodeId::of_piece(from), NodeId::of_piece(to), Via::Call);
        }
        edges.finish()
    }

    #[test]
    fn a_subtree_is_what_is_lost_when_its_node_is_taken_out() {
        let mut state = 1u64;
        let mut random = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % NODES
        };
        let reached = |graph: Digraph| graph.strongest_ways().iter().flatten().count() as u64;
        for _ in 0..500 {
            let pairs: Vec<_> = (0..20).map(|_| (random(), random())).collect();
            let whole = graph(&pairs, None);
            let (dominators, is_reached) = (immediate(&whole), whole.reached(|_| true));
            let mut sizes = vec![0; whole.len()];
            for node in (0..whole.len()).filter(|&node| is_reached[node]).map(NodeId::at) {
                let above = std::iter::successors(Some(node), |it| dominators[it.index()]);
                above.for_each(|it| sizes[it.index()] += 1);
            }
            for node in 0..NODES {
                let lost = reached(graph(&pairs, None)) - reached(graph(&pairs, Some(node)));
                let found = sizes[NodeId::of_piece(node).index()];
                assert_eq!(found, lost, "node {node} of {pairs:?}");
            }
        }
    }
}
