//! Unused code among objects that are not linked yet.
//!
//! Relocations give the edges, and the decoders add the references that the assembler resolved
//! inside a section. The rest of the link is not seen, so nothing here is more than probable.

mod graph;
mod selection;

use size_check_base::Size;
use size_check_elf::{Architecture, ObjectSymbolRole};
use size_check_linker::Script;

use super::digraph::NodeId;
use super::edits::Editor;
use super::{FlagCheck, ItemKind, Reason, Saving, Strength, Unused, UnusedItem};
use crate::inputs::NamedObject;
use crate::layout::{Conventions, StandIn};
use crate::names::Names;
use crate::names::sections::is_any_of;
use graph::ObjectGraph;

/// A symbol that no object defines, and that only unused code refers to.
#[derive(Clone, Debug)]
pub struct UndefinedUse {
    pub name: String,
    pub used_by: Vec<String>,
    /// The object of the first user.
    pub file: String,
}

impl Unused {
    /// The error is an architecture that has no decoder.
    pub fn of_objects<'s>(
        objects: &[NamedObject],
        script: &'s Script,
        conventions: &Conventions<'s>,
    ) -> Result<Self, Box<Architecture>> {
        let editor = Editor::new(script, conventions);
        let graph = ObjectGraph::new(objects, script, &editor)?;
        let reached = graph.digraph.strongest_ways();
        let strength = |node: NodeId| reached[node.index()].map(|way| way.strength);
        let name_of =
            |node: NodeId| Some(shown(graph.spans.get(node.piece()?)?.symbols.first()?.name));

        let mut savings = StandIn::ALL.map(|it| Saving::none(it.name()));
        let mut stuck = vec![Size::ZERO; objects.len()];
        let mut items = Vec::new();
        for (node, span) in
            graph.nodes().filter(|&(node, _)| strength(node) != Some(Strength::Used))
        {
            let is_stuck = strength(node) == Some(Strength::Tied);
            for stand_in in StandIn::ALL.into_iter().filter(|it| it.holds(span.section)) {
                savings[stand_in as usize].add(span.size(), !is_stuck);
            }
            let Some((symbol, aliases)) = span.symbols.split_first() else { continue };
            let (mut reason, mut partner) = (Reason::NotLinked, None);
            let origin = objects[span.object].origin();
            if is_stuck {
                (reason, partner) = Reason::of_tied(&graph.digraph, &reached, node);
                stuck[span.object] = stuck[span.object] + span.size();
            }
            if reason == Reason::SharesSection && origin.is_prebuilt() {
                reason = Reason::SharesPrebuiltSection;
            }
            items.push(UnusedItem {
                symbol: String::from_utf8_lossy(symbol.name).into_owned(),
                aliases: aliases.iter().map(|a| String::from_utf8_lossy(a.name).into()).collect(),
                kind: match symbol.role {
                    ObjectSymbolRole::Function => ItemKind::Function,
                    _ => ItemKind::Variable,
                },
                size: span.size(),
                address: None,
                section: span.section.name.to_string(),
                section_id: span.section.id,
                node,
                file: Some(origin.label()),
                tied_to: partner.and_then(name_of),
                reason: Some(reason),
            });
        }

        let unneeded = graph
            .undefined
            .iter()
            .filter(|(_, symbol)| strength(symbol.node) != Some(Strength::Used));
        let undefined = unneeded.filter_map(|(name, symbol)| {
            let first = &graph.spans[symbol.users.first()?.piece()?];
            Some(UndefinedUse {
                name: shown(name),
                used_by: symbol.users.iter().filter_map(|&user| name_of(user)).collect(),
                file: objects[first.object].origin().label(),
            })
        });
        let flags = FlagCheck::of_objects(objects, &stuck);
        let unused = Self::new(&graph.digraph, items, savings.into(), flags);
        Ok(Self {
            script_edits: editor.of_objects(objects),
            undefined: undefined.collect(),
            ..unused
        })
    }
}

/// Whether the section's relocations lead back to the functions that it describes.
fn is_unwind_index(section: &str) -> bool {
    is_any_of(section, &[".eh_frame", ".ARM.exidx"])
}

fn shown(name: &[u8]) -> String {
    Names::new(String::from_utf8_lossy(name)).exact()
}
