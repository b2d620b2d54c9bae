//! What DWARF says of an address, with paths as the user knows them.

use std::collections::HashMap;
use std::sync::Arc;

use size_check_elf::{Address, AddressRange, DebugInfo, Definition, Elf, SymbolKind};

use super::Project;
use super::objects::file_name;
use super::symbols::Claim;

pub(super) struct Sources {
    project: Project,
    /// By address.
    definitions: Vec<Definition>,
    unit_files: Vec<Option<Arc<str>>>,
    /// By file name; None where several paths end in it.
    unit_paths: HashMap<String, Option<Arc<str>>>,
    /// Each unit's code, by address.
    unit_ranges: Vec<(AddressRange, usize)>,
}

impl Sources {
    pub fn new(elf: &Elf, info: &DebugInfo, project: &Project, claims: &[Vec<Claim>]) -> Self {
        let mut definitions = info.definitions.clone();
        // Several units may describe one template; the first is the copy that was kept.
        definitions.sort_by_key(|definition| (definition.address, definition.file.is_none()));
        definitions.dedup_by_key(|definition| definition.address);

        let project = match main_definition(elf, &definitions) {
            Some(Definition { file: Some(file), unit, .. }) => {
                project.as_built(&info.units[*unit].folder, file)
            }
            _ => project.clone(),
        };
        let mut known: HashMap<Arc<str>, Arc<str>> = HashMap::new();
        let mut shown = |path: &Option<Arc<str>>| {
            let entry = known.entry(path.clone()?);
            Some(entry.or_insert_with_key(|path| project.show(path).into()).clone())
        };
        definitions.iter_mut().for_each(|definition| definition.file = shown(&definition.file));
        let unit_files: Vec<_> = info.units.iter().map(|unit| shown(&unit.source)).collect();
        let mut unit_paths = HashMap::new();
        for path in unit_files.iter().flatten() {
            let known = unit_paths.entry(file_name(path).to_owned()).or_insert(Some(path.clone()));
            known.take_if(|known| known != path);
        }

        // A discarded function's range may be an offset from 0, and so lie in real flash.
        let mut starts: Vec<_> = claims.iter().flatten().map(|claim| claim.start).collect();
        starts.sort_unstable();
        let mut unit_ranges: Vec<_> = (info.units.iter().enumerate())
            .flat_map(|(index, unit)| unit.ranges.iter().map(move |&range| (range, index)))
            .filter(|(range, _)| !range.is_empty() && starts.binary_search(&range.start).is_ok())
            .collect();
        unit_ranges.sort_unstable();
        unit_ranges.dedup_by_key(|(range, _)| range.start);
        Self { project, definitions, unit_files, unit_paths, unit_ranges }
    }

    pub fn definition(&self, address: Address) -> Option<&Definition> {
        find(&self.definitions, address)
    }

    /// The source file of the unit whose code holds `address`.
    pub fn unit_at(&self, address: Address) -> Option<Arc<str>> {
        let below = self.unit_ranges.partition_point(|(range, _)| range.start <= address);
        let &(range, unit) = self.unit_ranges[..below].last()?;
        self.unit_files[unit].clone().filter(|_| range.contains(address))
    }

    /// The source file of the unit that a symbol was compiled in, whichever header defines it.
    pub fn unit_of_symbol(&self, address: Address) -> Option<Arc<str>> {
        match self.definition(address) {
            Some(definition) => self.unit_files[definition.unit].clone(),
            None => self.unit_at(address),
        }
    }

    /// The symbol table's name for a unit, with its folder if DWARF has it.
    pub fn path_of_unit(&self, name: &Arc<str>) -> Arc<str> {
        let bare = name.rsplit_once(" #").map_or(&**name, |(bare, _)| bare);
        self.unit_paths.get(file_name(bare)).and_then(Option::as_ref).unwrap_or(name).clone()
    }

    pub fn shown(&self, path: &str) -> Arc<str> {
        self.project.show(path).into()
    }
}

fn find(definitions: &[Definition], address: Address) -> Option<&Definition> {
    let index = definitions.binary_search_by_key(&address, |definition| definition.address);
    definitions.get(index.ok()?)
}

/// `main` is the one function that is surely the project's own. Failing that, the entry point.
fn main_definition<'d>(elf: &Elf, definitions: &'d [Definition]) -> Option<&'d Definition> {
    definitions.first()?;
    let main = elf.symbols().find(|s| s.kind == SymbolKind::Function && s.is_named("main"));
    let entry = Address::new(elf.entry.value() & !1);
    let addresses = main.map(|main| main.address).into_iter().chain([entry]);
    addresses.filter_map(|address| find(definitions, address)).find(|found| found.file.is_some())
}
