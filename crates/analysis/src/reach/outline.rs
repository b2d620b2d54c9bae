//! The graph as plain data, for a reader that works out by itself what some symbols keep.

use size_check_base::{Address, Size};
use size_check_elf::SectionId;

use super::digraph::NodeId;
use super::{Graph, Keepers};

pub struct OutlineNode {
    pub size: Size,
    /// Where it starts, if it is a symbol.
    pub symbol: Option<(SectionId, Address)>,
    /// The index of each node that it keeps.
    pub edges: Vec<usize>,
}

impl Graph<'_> {
    /// It has the edges that `why` goes by. The first node leads to the roots.
    pub fn outline(&self) -> Vec<OutlineNode> {
        let keepers = Keepers::new(self);
        let nodes = (0..keepers.len()).map(NodeId::at).map(|node| {
            let mut edges: Vec<_> =
                keepers.edges_from(node).iter().map(|it| it.to.index()).collect();
            edges.sort_unstable();
            edges.dedup();
            let piece = self.piece(node);
            OutlineNode {
                size: keepers.size(node),
                symbol: piece.and_then(|it| it.symbol.map(|_| (it.section.id, it.range.start))),
                edges,
            }
        });
        nodes.collect()
    }
}
