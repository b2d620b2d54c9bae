//! How sure it is that something unused can go, and why it is not surer.

use std::fmt;

use serde::Serialize;

use super::digraph::{Digraph, NodeId, Reached};
use super::{Strength, Via};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnusedVerdict {
    /// The evidence is complete: `--gc-sections` drops it.
    Removable,
    /// Nothing is seen to keep it, but not all can be seen.
    Probable,
    /// The linker keeps it for the sake of something that is used.
    Stuck,
}

/// Why an item is not removable. The JSON report has these names as its stable codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    NoMap,
    NoScript,
    NoMapOrScript,
    NotLinked,
    MayBeRetained,
    KeptByLinker,
    MayBeRequested,
    NearAddress,
    StrayAddress,
    SharesSection,
    SharesPrebuiltSection,
    SharesLtoSection,
    SharesGroup,
    UsedByStuck,
    UnwindTable,
}

impl Reason {
    pub fn verdict(self) -> UnusedVerdict {
        match self {
            Self::SharesSection
            | Self::SharesPrebuiltSection
            | Self::SharesLtoSection
            | Self::SharesGroup
            | Self::UsedByStuck
            | Self::UnwindTable => UnusedVerdict::Stuck,
            _ => UnusedVerdict::Probable,
        }
    }

    /// Why the linker keeps `node`, which is only tied to what is used; and the used node with
    /// which it shares a section or a group.
    pub(super) fn of_tied(
        graph: &Digraph,
        reached: &[Option<Reached>],
        node: NodeId,
    ) -> (Self, Option<NodeId>) {
        let link = |node: NodeId| reached[node.index()]?.weak_link;
        let is_used =
            |node: NodeId| reached[node.index()].is_some_and(|it| it.strength == Strength::Used);
        let ties = graph.edges_from(node).iter().filter(|it| it.via.strength() == Strength::Tied);
        match ties.filter_map(|tie| link(tie.to)).find(|link| is_used(link.from)) {
            Some(link) if link.via == Via::Section => (Self::SharesSection, Some(link.from)),
            Some(link) if link.via == Via::Group => (Self::SharesGroup, Some(link.from)),
            _ if link(node).is_some_and(|it| it.from == NodeId::ORIGIN) => {
                (Self::UnwindTable, None)
            }
            _ => (Self::UsedByStuck, None),
        }
    }
}

impl fmt::Display for UnusedVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Removable => "removable",
            Self::Probable => "probable",
            Self::Stuck => "stuck",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reach::{Root, digraph::Edges};

    #[test]
    fn what_is_only_tied_to_used_code_is_stuck_for_its_own_reason() {
        let [main, neighbour, callee, twin, table, dead] = [0, 1, 2, 3, 4, 5].map(NodeId::of_piece);
        let mut edges = Edges::between(6);
        edges.add_root(main, Root::Entry);
        edges.add_root(table, Root::UnwindTable);
        edges.tie([main, neighbour].into_iter(), Via::Section);
        edges.tie([main, twin].into_iter(), Via::Group);
        edges.add(neighbour, callee, Via::Call);
        edges.add(dead, main, Via::Call);
        let graph = edges.finish();
        let reached = graph.strongest_ways();
        let cases = [
            (neighbour, Reason::SharesSection, Some(main)),
            (twin, Reason::SharesGroup, Some(main)),
            (callee, Reason::UsedByStuck, None),
            (table, Reason::UnwindTable, None),
        ];
        for (node, reason, partner) in cases {
            assert_eq!(reached[node.index()].map(|it| it.strength), Some(Strength::Tied));
            assert_eq!(Reason::of_tied(&graph, &reached, node), (reason, partner));
        }
        assert!(reached[dead.index()].is_none());
    }
}
