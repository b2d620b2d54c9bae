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
use super::unused::Tally;
use super::{FlagCheck, ItemKind, Reason, Strength, Unused, UnusedItem};
use crate::inputs::NamedObject;
use crate::layout::Conventions;
use crate::names::sections::is_any_of;
use crate::names::{ExactName, Names, is_toolchain_file};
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
    ) -> Result<Self, Architecture> {
        let editor = Editor::new(script, conventions);
        let graph = ObjectGraph::new(objects, script, &editor)?;
        let grips = graph.digraph.grips();
        let hold = |node: NodeId| grips[node.index()].map(|grip| grip.hold);
        let name_of =
            |node: NodeId| Some(shown(graph.spans.get(node.piece()?)?.symbols.first()?.name));

        let mut tally = Tally::of_stand_ins();
        let mut stuck = vec![Size::ZERO; objects.len()];
        let mut items = Vec::new();
        for (node, span) in graph.nodes().filter(|&(node, _)| hold(node) != Some(Strength::Used)) {
            let is_stuck = hold(node) == Some(Strength::Tied);
            tally.add(span.section, span.size(), !is_stuck);
            let Some((symbol, aliases)) = span.symbols.split_first() else { continue };
            let reason = match is_stuck {
                true => Reason::of_tied(&graph.digraph, &grips, node, name_of, |_| {
                    is_toolchain_file(&objects[span.object].path)
                }),
                false => Reason::NotLinked,
            };
            stuck[span.object] =
                stuck[span.object] + if is_stuck { span.size() } else { Size::ZERO };
            items.push(UnusedItem {
                name: ExactName(String::from_utf8_lossy(symbol.name).into_owned()),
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
                file: Some(objects[span.object].origin().label()),
                verdict: reason.verdict(),
                reason: Some(reason),
            });
        }

        let unneeded =
            graph.undefined.iter().filter(|(_, symbol)| hold(symbol.node) != Some(Strength::Used));
        let undefined = unneeded.filter_map(|(name, symbol)| {
            let first = &graph.spans[symbol.users.first()?.piece()?];
            Some(UndefinedUse {
                name: shown(name),
                used_by: symbol.users.iter().filter_map(|&user| name_of(user)).collect(),
                file: objects[first.object].origin().label(),
            })
        });
        let flags = FlagCheck::of_objects(objects, &stuck);
        let unused = Self::new(&graph.digraph, items, tally.savings, flags, undefined.collect());
        Ok(Self { script_edits: editor.of_objects(objects), ..unused })
    }
}

/// Whether the section's relocations lead back to the functions that it describes.
fn is_unwind_index(section: &str) -> bool {
    is_any_of(section, &[".eh_frame", ".ARM.exidx"])
}

fn shown(name: &[u8]) -> String {
    Names::new(String::from_utf8_lossy(name)).exact()
}
