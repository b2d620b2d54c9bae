//! The graph as it is used to explain: which references really keep a piece.
//!
//! The image's graph counts every doubt as a reference, so that nothing is wrongly called unused.
//! An explanation needs the opposite, and so this differs from it in two ways:
//!
//! - Bytes with no symbol are cut at each address that is referred to. Without a map, one piece may
//!   hold the strings and virtual tables of the whole program.
//! - A weak edge stays only where no firmer one leads to its target.

use std::cell::OnceCell;

use size_check_base::{Address, AddressRange, Size};

use super::digraph::{Digraph, Edge, Edges, NodeId};
use super::image::{Content, Piece};
use super::paths::{self, Arrival};
use super::{Graph, Strength, Via, dominators};

pub(crate) struct Keepers<'g, 'a> {
    pub(super) graph: &'g Graph<'a>,
    parts: Parts,
    digraph: Digraph,
    /// The last edge of the best path to each node.
    arrivals: Vec<Option<Arrival>>,
    /// The nodes that are reached, each behind all that lie on its best path.
    order: Vec<NodeId>,
    reversed: OnceCell<Digraph>,
    dominators: OnceCell<Vec<Option<NodeId>>>,
}

/// The parts that pieces with no symbol are cut into. Their nodes follow those of the graph, and a
/// piece that is cut only stands for its parts.
struct Parts {
    first_node: usize,
    /// The piece and the offset in it at which each part starts. Sorted.
    starts: Vec<(NodeId, u32)>,
    is_cut: Vec<bool>,
}

/// How far an edge can be trusted, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trust {
    Firm,
    Beside,
    Tied,
    Doubtful,
}

impl<'g, 'a> Keepers<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>) -> Self {
        let parts = Parts::new(graph);
        let mut keepers = Self {
            graph,
            digraph: firmest(&parts.connect(&graph.digraph)),
            parts,
            arrivals: Vec::new(),
            order: Vec::new(),
            reversed: OnceCell::new(),
            dominators: OnceCell::new(),
        };
        let mut is_import = vec![false; keepers.len()];
        graph.imports.values().for_each(|node| is_import[node.index()] = true);
        let is_shown = |node: NodeId| is_import[node.index()] || keepers.is_shown(node);
        (keepers.arrivals, keepers.order) = paths::best(&keepers.digraph, is_shown);
        keepers
    }

    pub fn len(&self) -> usize {
        self.digraph.len()
    }

    pub fn order(&self) -> &[NodeId] {
        &self.order
    }

    pub fn arrival(&self, node: NodeId) -> Option<Arrival> {
        self.arrivals[node.index()]
    }

    pub fn edges_from(&self, node: NodeId) -> &[Edge] {
        self.digraph.edges_from(node)
    }

    pub fn edges_to(&self, node: NodeId) -> impl Iterator<Item = Edge> {
        let reversed = self.reversed.get_or_init(|| self.digraph.reversed());
        reversed.edges_from(node).iter().map(|edge| edge.reversed())
    }

    /// The nearest node that lies on every path to `node`.
    pub fn dominator(&self, node: NodeId) -> Option<NodeId> {
        self.dominators.get_or_init(|| dominators::immediate(&self.digraph))[node.index()]
    }

    /// The piece that `node` is, or is a part of, and its own bytes.
    pub fn bytes(&self, node: NodeId) -> Option<(&'g Piece<'a>, AddressRange)> {
        let Some(part) = node.index().checked_sub(self.parts.first_node) else {
            let piece = self.graph.piece(node).filter(|_| !self.parts.is_cut[node.index()])?;
            return Some((piece, piece.range));
        };
        let (whole, start) = self.parts.starts[part];
        let piece = self.graph.piece(whole)?;
        let at = |offset: u32| piece.range.start + Size(offset.into());
        let next = self.parts.starts.get(part + 1).filter(|next| next.0 == whole);
        let end = next.map_or(piece.range.end, |next| at(next.1));
        Some((piece, AddressRange { start: at(start), end }))
    }

    pub fn size(&self, node: NodeId) -> Size {
        self.bytes(node).map_or(Size::ZERO, |(_, range)| range.size())
    }

    /// The instruction that makes the reference.
    pub fn site(&self, edge: &Edge) -> Option<Address> {
        Some(self.bytes(edge.from)?.0.range.start + Size(edge.site?.into()))
    }

    /// The instructions that refer to the piece at `address`.
    pub fn sites_of(&self, address: Address) -> Vec<Address> {
        let edges = self.graph.pieces.node_at(address).into_iter().flat_map(|it| self.edges_to(it));
        edges.filter(Edge::is_reference).filter_map(|edge| self.site(&edge)).collect()
    }

    /// Unwind records and the slots of the GOT and the PLT only pass a reference on.
    pub fn is_shown(&self, node: NodeId) -> bool {
        self.bytes(node).is_some_and(|(piece, _)| {
            !matches!(
                piece.content,
                Content::Slot | Content::UnwindRecord | Content::ExceptionTable
            )
        })
    }

    /// For each node, its own bytes and those of all that only it keeps.
    pub fn retained_sizes(&self) -> Vec<Size> {
        let mut sizes = vec![Size::ZERO; self.len()];
        for &node in self.order.iter().rev() {
            sizes[node.index()] = sizes[node.index()] + self.size(node);
            if let Some(above) = self.dominator(node) {
                sizes[above.index()] = sizes[above.index()] + sizes[node.index()];
            }
        }
        sizes
    }

    /// The bytes of `nodes` and of the sorted ranges `code`, and of all that only they keep.
    pub fn retained_together(
        &self,
        nodes: impl Iterator<Item = NodeId>,
        code: &[AddressRange],
    ) -> Size {
        let mut is_taken = vec![false; self.len()];
        nodes.for_each(|node| is_taken[node.index()] = true);
        let from = |address| &code[code.partition_point(|range| range.end <= address)..];
        let is_in_code = |site| from(site).first().is_some_and(|range| range.contains(site));
        let stays = self
            .digraph
            .reached(|edge| !is_taken[edge.to.index()] && !self.site(edge).is_some_and(is_in_code));
        let freed = self.order.iter().filter_map(|&node| {
            let (_, range) = self.bytes(node)?;
            let in_code = from(range.start).iter().map_while(|it| Some(it.overlap(range)?.size()));
            Some(if stays[node.index()] { in_code.sum() } else { range.size() })
        });
        freed.sum()
    }

    /// The part of the piece `node` that holds `address`, or `node` if it is not cut.
    pub fn part_at(&self, node: NodeId, address: Address) -> NodeId {
        let offset = self.graph.piece(node).map(|piece| address - piece.range.start);
        self.parts.at(node, offset.and_then(|offset| offset.0.try_into().ok()))
    }
}

impl Parts {
    fn new(graph: &Graph) -> Self {
        // An input section with a name of its own is one object, unless the linker merged it.
        let may_hold_several = |piece: &Piece| {
            let input = graph.input_of(piece);
            piece.content == Content::Unnamed && input.is_none_or(|it| it.name().contains(".cst"))
        };
        let landings = graph.digraph.edges().iter().filter_map(|edge| {
            let offset = edge.landing.filter(|&offset| offset > 0)?;
            may_hold_several(graph.piece(edge.to)?).then_some([(edge.to, 0), (edge.to, offset)])
        });
        let mut starts: Vec<_> = landings.flatten().collect();
        starts.sort_unstable();
        starts.dedup();
        let mut is_cut = vec![false; graph.digraph.len()];
        starts.iter().for_each(|(whole, _)| is_cut[whole.index()] = true);
        Self { first_node: graph.digraph.len(), starts, is_cut }
    }

    /// The part of `node` at `offset`, or `node` itself if it is not cut or no offset is known.
    fn at(&self, node: NodeId, offset: Option<u32>) -> NodeId {
        let Some(offset) = offset.filter(|_| self.is_cut[node.index()]) else { return node };
        NodeId::at(self.first_node + self.starts.partition_point(|&it| it <= (node, offset)) - 1)
    }

    /// A cut may lie inside an object, so each part still keeps the others, but only weakly.
    fn connect(&self, whole: &Digraph) -> Digraph {
        let mut edges = Edges::among(self.first_node + self.starts.len());
        for &edge in whole.edges() {
            let (from, to) = (self.at(edge.from, edge.site), self.at(edge.to, edge.landing));
            edges.push(Edge { from, to, ..edge });
        }
        for (index, &(piece, _)) in self.starts.iter().enumerate() {
            let part = NodeId::at(self.first_node + index);
            edges.add(part, piece, Via::Beside);
            edges.add(piece, part, Via::Beside);
        }
        edges.finish()
    }
}

impl Trust {
    fn of(via: Via) -> Self {
        match via.strength() {
            Strength::Used if via == Via::Beside => Self::Beside,
            Strength::Used => Self::Firm,
            Strength::Tied => Self::Tied,
            Strength::Doubtful => Self::Doubtful,
        }
    }
}

/// Without the edges from what nothing reaches, and those that are weaker than another way in.
fn firmest(all: &Digraph) -> Digraph {
    let mut best = vec![None; all.len()];
    let mut pending = [vec![NodeId::ORIGIN], Vec::new(), Vec::new(), Vec::new()];
    for trust in [Trust::Firm, Trust::Beside, Trust::Tied, Trust::Doubtful] {
        while let Some(node) = pending[trust as usize].pop() {
            if best[node.index()].is_none() {
                best[node.index()] = Some(trust);
                for edge in all.edges_from(node) {
                    pending[Trust::of(edge.via).max(trust) as usize].push(edge.to);
                }
            }
        }
    }
    let mut edges = Edges::among(all.len());
    for &edge in all.edges() {
        let trust = match best[edge.from.index()] {
            None => continue,
            // What is reached through a section anchor is in use, and so are its own references.
            Some(Trust::Beside) if edge.via != Via::Member => Trust::of(edge.via),
            Some(holder) => holder.max(Trust::of(edge.via)),
        };
        if Some(trust) <= best[edge.to.index()] {
            edges.push(edge);
        }
    }
    edges.finish()
}
