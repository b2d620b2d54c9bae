//! Nodes and edges as flat arrays, and what the roots reach.

use super::{Root, Strength, Via};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct NodeId(u32);

impl NodeId {
    /// The node whose edges lead to the roots.
    pub const ORIGIN: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn at(index: usize) -> Self {
        Self(index as u32)
    }

    /// Pieces follow the origin, in their order.
    pub fn of_piece(index: usize) -> Self {
        Self(index as u32 + 1)
    }

    /// Its index among the pieces, which is past their end for a node that was added later.
    pub fn piece(self) -> Option<usize> {
        self.index().checked_sub(1)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    pub via: Via,
    /// The instruction that makes the reference, as an offset in `from`. Where `from` has no
    /// symbol, it may be a word of data.
    pub site: Option<u32>,
    /// The offset that is referred to, where `to` has no symbol.
    pub landing: Option<u32>,
}

impl Edge {
    /// Whether `from` refers to `to`, and does not only lie beside it.
    pub fn is_reference(&self) -> bool {
        self.via.strength() == Strength::Used
    }

    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, ..self }
    }
}

pub(super) struct Edges {
    nodes: usize,
    list: Vec<Edge>,
}

impl Edges {
    pub fn between(pieces: usize) -> Self {
        Self::among(pieces + 1)
    }

    pub fn among(nodes: usize) -> Self {
        Self { nodes, list: Vec::with_capacity(nodes * 4) }
    }

    pub fn add_node(&mut self) -> NodeId {
        self.nodes += 1;
        NodeId(self.nodes as u32 - 1)
    }

    pub fn add(&mut self, from: NodeId, to: NodeId, via: Via) {
        self.add_at(from, to, via, None);
    }

    pub fn add_at(&mut self, from: NodeId, to: NodeId, via: Via, site: Option<u32>) {
        self.push(Edge { from, to, via, site, landing: None });
    }

    /// Each instruction that surely refers to something has an edge, so that all can be listed.
    pub fn push(&mut self, edge: Edge) {
        let is_sure = matches!(edge.via, Via::Call | Via::Address) || edge.landing.is_some();
        let key = |it: &Edge| (it.from, it.to, it.via, it.landing, it.site.filter(|_| is_sure));
        // One object with no symbol may point to another in the same piece.
        let is_loop = edge.from == edge.to && edge.landing.is_none();
        if !is_loop && self.list.last().map(key) != Some(key(&edge)) {
            self.list.push(edge);
        }
    }

    pub fn add_root(&mut self, node: NodeId, root: Root) {
        self.add(NodeId::ORIGIN, node, Via::Root(root));
    }

    /// A node that leads to all of `members`. Edges to it keep the graph linear in size.
    pub fn add_hub(&mut self, members: impl Iterator<Item = NodeId>) -> NodeId {
        let hub = self.add_node();
        members.for_each(|member| self.add(hub, member, Via::Member));
        hub
    }

    /// Makes each of `members` keep all the others.
    pub fn tie(&mut self, members: impl Iterator<Item = NodeId> + Clone, via: Via) {
        if members.clone().nth(1).is_some() {
            let hub = self.add_hub(members.clone());
            members.for_each(|member| self.add(member, hub, via));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Edge> {
        self.list.iter()
    }

    /// For each node, whether anything refers to it.
    pub fn referenced(&self) -> Vec<bool> {
        let mut referenced = vec![false; self.nodes];
        for edge in
            self.list.iter().filter(|it| it.via.strength() == Strength::Used && it.from != it.to)
        {
            referenced[edge.to.index()] = true;
        }
        referenced
    }

    pub fn finish(self) -> Digraph {
        let mut starts = vec![0; self.nodes + 1];
        self.list.iter().for_each(|edge| starts[edge.from.index() + 1] += 1);
        (1..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let mut next = starts.clone();
        let mut edges = self.list.clone();
        for edge in self.list {
            edges[next[edge.from.index()]] = edge;
            next[edge.from.index()] += 1;
        }
        Digraph { starts, edges }
    }
}

pub(crate) struct Digraph {
    /// Where each node's edges start, and where the last node's end.
    starts: Vec<usize>,
    edges: Vec<Edge>,
}

/// The strongest way from a root to a node. A way is as strong as its weakest edge.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reached {
    pub strength: Strength,
    /// The last of the weakest edges. None for what is used.
    pub weak_link: Option<Edge>,
}

impl Digraph {
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    pub fn reversed(&self) -> Self {
        let list = self.edges.iter().map(|edge| edge.reversed()).collect();
        Edges { nodes: self.len(), list }.finish()
    }

    pub fn edges_from(&self, node: NodeId) -> &[Edge] {
        &self.edges[self.starts[node.index()]..self.starts[node.index() + 1]]
    }

    /// For each node, whether a way of edges that `follows` accepts leads to it.
    pub fn reached(&self, follows: impl Fn(&Edge) -> bool) -> Vec<bool> {
        self.reached_from(vec![NodeId::ORIGIN], follows)
    }

    pub fn reached_from(
        &self,
        mut pending: Vec<NodeId>,
        follows: impl Fn(&Edge) -> bool,
    ) -> Vec<bool> {
        let mut reached = vec![false; self.len()];
        pending.iter().for_each(|node| reached[node.index()] = true);
        while let Some(node) = pending.pop() {
            for edge in self.edges_from(node).iter().filter(|edge| follows(edge)) {
                if !std::mem::replace(&mut reached[edge.to.index()], true) {
                    pending.push(edge.to);
                }
            }
        }
        reached
    }

    /// For each node the strongest way to it, or None if there is no way.
    pub(super) fn strongest_ways(&self) -> Vec<Option<Reached>> {
        let mut reached = vec![None; self.len()];
        let mut put_off =
            vec![(NodeId::ORIGIN, Reached { strength: Strength::Used, weak_link: None })];
        for strength in [Strength::Used, Strength::Tied, Strength::Doubtful] {
            let mut pending: Vec<_> =
                put_off.extract_if(.., |(_, way)| way.strength == strength).collect();
            while let Some((node, way)) = pending.pop() {
                if reached[node.index()].is_some() {
                    continue;
                }
                reached[node.index()] = Some(way);
                for &edge in
                    self.edges_from(node).iter().filter(|e| reached[e.to.index()].is_none())
                {
                    let own = Reached { strength: edge.via.strength(), weak_link: Some(edge) };
                    match own.strength {
                        weaker if weaker > strength => put_off.push((edge.to, own)),
                        Strength::Tied if strength == Strength::Tied => {
                            pending.push((edge.to, own))
                        }
                        _ => pending.push((edge.to, way)),
                    }
                }
            }
        }
        reached
    }
}
