//! The graph as plain data, for a reader that works out by itself what some symbols keep.

use size_check_base::{Address, Size};
use size_check_elf::SectionId;

use super::Graph;
use super::digraph::NodeId;

pub struct OutlineNode {
    pub size: Size,
    /// Where it starts, if it is a symbol.
    pub symbol: Option<(SectionId, Address)>,
    /// The index of each node that it keeps, and how weakly: 0 for a reference, 1 where only the
    /// linker cannot part them, 2 for a doubt.
    pub edges: Vec<(usize, u8)>,
}

impl Graph<'_> {
    /// The first node leads to the roots.
    pub fn outline(&self) -> Vec<OutlineNode> {
        let nodes = (0..self.digraph.len() - 1).map(NodeId::of_piece);
        let nodes = [NodeId::ORIGIN].into_iter().chain(nodes).map(|node| {
            let edges = self.digraph.edges_from(node).iter();
            let mut edges: Vec<_> =
                edges.map(|it| (it.to.index(), it.via.strength() as u8)).collect();
            edges.sort_unstable();
            edges.dedup_by_key(|&mut (to, _)| to);
            let piece = self.piece(node);
            OutlineNode {
                size: piece.map_or(Size::ZERO, |piece| piece.range.size()),
                symbol: piece.and_then(|it| it.symbol.map(|_| (it.section.id, it.range.start))),
                edges,
            }
        });
        nodes.collect()
    }
}
