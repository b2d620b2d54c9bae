//! The file that each unused item comes from.
//!
//! It is the file that was compiled, since that needs the flags, and not the header that defines an
//! inline function. The DWARF units tell it for code, and the map for the rest. Where neither does,
//! the owner of the bytes is taken.

use super::{Graph, Unused, UnusedItem};
use crate::inputs::{Input, Origin};
use crate::names::is_temporary;
use crate::names::symbols::is_cpp_metadata;
use crate::owners::{Attribution, SourceRoot};

impl Unused {
    /// `owners` is asked only if neither the units nor the map name an item's file.
    pub(crate) fn name_files<'o>(
        &mut self,
        graph: &Graph,
        project: &SourceRoot,
        owners: impl FnOnce() -> Option<&'o Attribution>,
    ) {
        let main = graph.pieces.symbols.iter().find(|symbol| symbol.is_named("main"));
        let project_as_built = match main.and_then(|main| graph.units.at(main.address)) {
            Some(unit) => {
                project.as_built(&unit.folder, unit.source.as_deref().unwrap_or(&unit.folder))
            }
            None => project.clone(),
        };
        let units_by_object = graph.units_by_object();

        for item in &mut self.items {
            let Some(address) = item.address else { continue };
            let object = graph.input_at(address).and_then(Input::file);
            let unit = object.and_then(|object| units_by_object.get(object).copied());
            item.file = match unit.or_else(|| graph.units.at(address)) {
                Some(unit) => unit.source.as_ref().map(|path| project_as_built.show(path)),
                None => object.map(|file| Origin::of(Some(file)).label()),
            };
        }

        // DWARF has no entry for a virtual table.
        let is_open = |item: &&mut UnusedItem| {
            item.file.is_none() && !is_cpp_metadata(item.symbol.as_bytes())
        };
        let mut open = self.items.iter_mut().filter(is_open).peekable();
        // The files only adorn the list, so it goes without them if the DWARF is unusable.
        if open.peek().is_some()
            && let Some(attribution) = owners()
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
