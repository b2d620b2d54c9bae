//! Unused code among objects that are not linked yet.
//!
//! Relocations give the edges, and the decoders add the references that the assembler resolved
//! inside a section. The rest of the link is not seen, so nothing here is more than probable.

mod graph;
mod selection;

use size_check_base::Size;
use size_check_elf::{Architecture, Binding, ObjectFile, ObjectPlace, ObjectSymbolRole, SectionId};
use size_check_linker::{InputFile, Script};

use super::digraph::NodeId;
use super::edits::Editor;
use super::tables::Origin;
use super::toolchain::is_any_of;
use super::unused::Tally;
use super::{FlagCheck, Hold, ItemKind, Reason, Unused, UnusedItem};
use crate::layout::Conventions;
use crate::names::{ExactName, Names, file_name, is_toolchain_file};
use graph::ObjectGraph;

pub struct NamedObject<'a> {
    /// The object file, or the library that holds it.
    pub path: String,
    pub object: ObjectFile<'a>,
}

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
        for (node, span) in graph.nodes().filter(|&(node, _)| hold(node) != Some(Hold::Used)) {
            let is_stuck = hold(node) == Some(Hold::Tied);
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
                file: Some(objects[span.object].label()),
                verdict: reason.verdict(),
                reason: Some(reason),
            });
        }

        let unneeded =
            graph.undefined.iter().filter(|(_, symbol)| hold(symbol.node) != Some(Hold::Used));
        let undefined = unneeded.filter_map(|(name, symbol)| {
            let first = &graph.spans[symbol.users.first()?.piece()?];
            Some(UndefinedUse {
                name: shown(name),
                used_by: symbol.users.iter().filter_map(|&user| name_of(user)).collect(),
                file: objects[first.object].label(),
            })
        });
        let flags = FlagCheck::of_objects(objects, &stuck);
        let unused = Self::new(&graph.digraph, items, tally.savings, flags, undefined.collect());
        Ok(Self { script_edits: editor.of_objects(objects), ..unused })
    }
}

impl NamedObject<'_> {
    /// `main.o` or `libboard.a(uart.o)`
    pub(super) fn label(&self) -> String {
        match &self.object.member {
            Some(member) => format!("{}({member})", file_name(&self.path)),
            None => self.path.clone(),
        }
    }

    pub(super) fn origin(&self) -> Origin<'_> {
        match &self.object.member {
            Some(member) => (Some(&self.path), member),
            None => (None, &self.path),
        }
    }

    pub(super) fn label_of(file: &InputFile) -> String {
        match file.archive() {
            Some(archive) => format!("{}({})", file_name(archive), file.object()),
            None => file.object().to_owned(),
        }
    }

    /// Without folders, which the link and the user may spell differently.
    pub(super) fn file_name(&self) -> &str {
        file_name(&self.path)
    }

    pub(super) fn file_name_of<'f>(file: &'f InputFile) -> &'f str {
        file_name(file.archive().unwrap_or(file.object()))
    }

    /// The retained sections that can be told by their names.
    pub(super) fn retained_sections(&self) -> impl Iterator<Item = &str> {
        let retained = self.object.sections.iter().filter(|section| section.retained);
        retained
            .map(|section| &*section.name)
            .filter(|name| !matches!(*name, ".text" | ".rodata" | ".data" | ".bss"))
    }

    pub(super) fn retained_symbols(&self) -> impl Iterator<Item = &[u8]> {
        let is_retained =
            |id: SectionId| self.object.sections.get(id.0).is_some_and(|s| s.retained);
        self.placed_symbols().filter(move |&(id, ..)| is_retained(id)).map(|(_, name, _)| name)
    }

    /// The names of each COMDAT group's symbols, for the groups that have several.
    pub(super) fn grouped_symbols(&self) -> Vec<Vec<&[u8]>> {
        let mut groups = vec![Vec::new(); self.object.groups.len()];
        let group_of = self.group_of_sections();
        for (id, name, _) in self.placed_symbols() {
            if let Some(&Some(group)) = group_of.get(id.0) {
                groups[group].push(name);
            }
        }
        groups.retain(|names| names.len() > 1);
        groups
    }

    /// For each section, its index in [`ObjectFile::groups`].
    fn group_of_sections(&self) -> Vec<Option<usize>> {
        let mut group_of = vec![None; self.object.sections.len()];
        for (group, members) in self.object.groups.iter().enumerate() {
            for member in members {
                if let Some(slot) = group_of.get_mut(member.0) {
                    *slot = Some(group);
                }
            }
        }
        group_of
    }

    /// The section, name and binding of each function and variable.
    fn placed_symbols(&self) -> impl Iterator<Item = (SectionId, &[u8], Binding)> {
        self.object.symbols.iter().filter_map(|symbol| match (symbol.place, symbol.role) {
            (
                ObjectPlace::Section { id, .. },
                ObjectSymbolRole::Function | ObjectSymbolRole::Variable,
            ) => Some((id, symbol.name, symbol.binding)),
            _ => None,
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
