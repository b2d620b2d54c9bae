//! The file that each unused item comes from.
//!
//! It is the file that was compiled, which is the one that needs the flags, and not the header that
//! defines an inline function. The first entry of each DWARF unit tells that for code, and the map
//! for the rest. Reading all of the DWARF would take longer than the whole analysis, so that is
//! left for what neither tells.

use std::collections::HashMap;

use size_check_base::join_source_path;
use size_check_elf::Compilation;

use super::toolchain::is_cpp_metadata;
use super::{Graph, NamedObject, Unused, UnusedItem};
use crate::names::is_temporary;
use crate::owners::{Attribution, Depth, SourceRoot};

impl Unused {
    pub fn name_files(&mut self, graph: &Graph, project: &SourceRoot) {
        let path = |unit: &Compilation| join_source_path(&[&unit.folder, &unit.source]);
        let main = graph.pieces.symbols.iter().find(|symbol| symbol.is_named("main"));
        let project_as_built = match main.and_then(|main| graph.compilation_at(main.address)) {
            Some(unit) => project.as_built(&join_source_path(&[&unit.folder]), &path(unit)),
            None => project.clone(),
        };
        let object_at = |address| graph.input_of(graph.pieces.at(address)?.1)?.file;
        let units_by_object = graph.units_by_object();

        let mut shown = HashMap::new();
        for item in &mut self.items {
            let Some(address) = item.address else { continue };
            let object = object_at(address);
            let unit = object.and_then(|object| units_by_object.get(object).copied());
            item.file = match unit.or_else(|| graph.compilation_at(address)) {
                Some(unit) if unit.has_one_source => {
                    let file = shown.entry((&unit.folder, &unit.source));
                    Some(file.or_insert_with(|| project_as_built.show(&path(unit))).clone())
                }
                Some(_) => None,
                None => object.map(NamedObject::label_of),
            };
        }

        // DWARF has no entry for a virtual table.
        let is_open = |item: &&mut UnusedItem| {
            item.file.is_none() && !is_cpp_metadata(item.symbol.as_bytes())
        };
        let mut open = self.items.iter_mut().filter(is_open).peekable();
        // The files only adorn the list, so it goes without them if the DWARF is unusable.
        if open.peek().is_some()
            && let Ok(attribution) =
                Attribution::new(graph.layout, graph.map, project, Depth::Files)
        {
            for item in open {
                let owner = item.address.and_then(|at| attribution.owner_at(item.section_id, at));
                item.file = owner.and_then(|owner| Some(owner.file.as_ref()?.to_string()));
            }
        }
        for item in &mut self.items {
            item.file.take_if(|file| is_temporary(file));
        }
    }
}
