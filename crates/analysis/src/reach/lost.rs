//! Tables that `--gc-sections` deleted although the program walks them.
//!
//! The linker discarded an entry, and kept the code that reads the table's bounds. That alone is
//! also true of a dead variable in a range that is copied or protected as a whole, so an entry must
//! look like one: nothing refers to it by name, and it is constant or holds a handler. The objects
//! show all of this. Without them only a constant table that lost every entry is reported.

use std::collections::{HashMap, HashSet};

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Binding, Boot, Linker, ObjectPlace, Section, SectionId, SymbolKind};
use size_check_linker::{
    ExprKind, InputSections, MapFile, MapInput, OutputSection, SectionProperty, Target,
};

use super::tables::{Placement, Placements};
use crate::inputs::{NamedObject, Origin};
use crate::layout::{Layout, Vectors};
use crate::names::sections::{CONSTRUCTORS, is_any_of, is_ordinary_input, names_memory};
use crate::reach::always_kept::always_kept;

const DESTRUCTORS: &[&str] = &[".fini_array", ".dtors"];

pub struct LostTable<'s> {
    pub rule: &'s OutputSection,
    pub input: &'s InputSections,
    /// The symbol at its start. None for a vector table.
    pub start: Option<String>,
    /// The name, object and size of each discarded input section.
    pub entries: Vec<(String, String, Size)>,
}

/// The statements that are open to losing a table, because they lack KEEP. Most scripts have none.
pub struct OpenTables<'s> {
    layout: &'s Layout<'s>,
    placements: Placements<'s>,
    open: Vec<Open>,
}

struct Open {
    /// In `placements`.
    index: usize,
    /// The symbols at its start and its end. None for a vector table.
    bounds: Option<(String, Option<String>)>,
}

/// An input section that is not in the image.
struct Discarded<'d> {
    name: &'d str,
    file: Origin<'d>,
    size: Size,
    /// Its object, if that was found.
    source: Option<(usize, &'d Section<'d>)>,
}

impl<'s> OpenTables<'s> {
    pub fn of(layout: &'s Layout<'s>) -> Option<Self> {
        let placements = Placements::of(layout.script);
        let lacks_vectors = matches!(layout.vectors, Vectors::Unknown)
            && layout.elf.architecture.boot == Boot::VectorTable;
        let open = placements.0.iter().enumerate().filter_map(|(index, placement)| {
            let Placement { rule, input, bounds, .. } = placement;
            let section = &rule.name.text;
            let names_vectors = input.patterns.iter().any(|pattern| {
                let name = pattern.text.to_ascii_lowercase();
                name.contains("vec") || name.contains("isr")
            });
            let is_identifier = section.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
            let bounds = match bounds {
                _ if input.keep || placement.takes_ordinary_inputs() => return None,
                // The `vector-table` rule reports this one.
                _ if matches!(layout.vectors, Vectors::Missing(_, it) if it.span == input.span) => {
                    return None;
                }
                _ if lacks_vectors && names_vectors && index == 0 => None,
                Some(bounds) => Some((bounds.start.to_owned(), bounds.end.map(str::to_owned))),
                None if is_identifier => {
                    Some((format!("__start_{section}"), Some(format!("__stop_{section}"))))
                }
                None => return None,
            };
            Some(Open { index, bounds })
        });
        let open: Vec<_> = open.collect();
        (!open.is_empty()).then_some(Self { layout, placements, open })
    }

    fn matches(&self, section: &str, file: Origin) -> bool {
        self.open.iter().any(|open| self.placements.0[open.index].matches(section, file))
    }

    /// Whether it is worth reading the objects.
    pub fn may_be_lost(&self, discarded: &[MapInput]) -> bool {
        let is_entry = |it: &MapInput| self.matches(&it.name, Origin::of(it.file.as_ref()));
        self.layout.elf.linker == Linker::Lld || discarded.iter().any(is_entry)
    }

    /// `objects` are those of the project that the map names and that were found. `listed` are the
    /// sections that it lists as discarded.
    pub fn lost<'m>(
        &self,
        map: &MapFile<'m>,
        listed: &[MapInput<'m>],
        objects: &[NamedObject],
    ) -> Vec<LostTable<'s>> {
        let inputs = || map.sections.iter().flat_map(|section| &section.inputs);
        let linked: HashSet<_> =
            inputs().map(|it| (Origin::of(it.file.as_ref()), &*it.name)).collect();
        let is_candidate = |name: &str, file: Origin| {
            self.matches(name, file)
                && !file.is_prebuilt()
                && !linked.contains(&(file, name))
                // `LostConstructors` finds these.
                && !is_any_of(name, CONSTRUCTORS)
                // Firmware never exits, so scripts drop these on purpose.
                && !is_any_of(name, DESTRUCTORS)
                && !is_any_of(name, &[".ARM.exidx", ".ARM.extab", ".eh_frame", ".got"])
        };
        let files = map.files(listed);
        let files: HashSet<_> = files.iter().map(|file| Origin::of(Some(file))).collect();
        let objects: Vec<_> = objects.iter().filter(|it| files.contains(&it.origin())).collect();
        let seen: HashSet<_> = objects.iter().map(|named| named.origin()).collect();
        let mut discarded = Vec::new();
        for (index, named) in objects.iter().enumerate() {
            let sections = named.object.sections.iter().filter(|section| section.allocated);
            discarded.extend(sections.map(|section| Discarded {
                name: &section.name,
                file: named.origin(),
                size: section.size(),
                source: Some((index, section)),
            }));
        }
        for input in listed {
            let (file, size) = (Origin::of(input.file.as_ref()), Size(input.size));
            let unseen = Discarded { name: &input.name, file, size, source: None };
            discarded.extend((!seen.contains(&file)).then_some(unseen));
        }
        discarded.retain(|it| !it.size.is_zero() && is_candidate(it.name, it.file));
        if discarded.is_empty() {
            return Vec::new();
        }
        let uses = Uses::of(&objects, &linked);
        let sees_all = (linked.iter().map(|&(file, _)| file))
            .all(|it| it.object.is_empty() || seen.contains(&it) || it.is_prebuilt());
        let is_placed_by = |placement: &Placement, name: &str, file: Origin| {
            placement.matches(name, file)
                && self.placements.find(name, file).is_some_and(|it| std::ptr::eq(it, placement))
        };

        let tables = self.open.iter().filter_map(|open| {
            let placement = &self.placements.0[open.index];
            let mut entries: Vec<_> =
                discarded.iter().filter(|it| is_placed_by(placement, it.name, it.file)).collect();
            let first = entries.first()?.name;
            if let Some((start, end)) = &open.bounds {
                let is_empty = !linked.iter().any(|&(file, it)| is_placed_by(placement, it, file));
                let address = |name: &str| self.layout.elf.label(name).map(|label| label.address);
                let range = address(start).map(|start| AddressRange {
                    start,
                    end: end.as_deref().and_then(address).unwrap_or(start),
                });
                let is_walked = uses.walk(start, &self.copy_sources(placement))
                    || (!sees_all
                        && range.is_some_and(|it| self.is_walked(it, start, end.is_some())));
                if !is_walked {
                    return None;
                }
                let is_constant = range.is_some_and(|it| !self.layout.is_working_ram(it));
                let is_memory = names_memory(first);
                entries.retain(|entry| match entry.source {
                    Some((index, section)) => {
                        let has_pointers = uses.with_pointers.contains(&(index, section.id));
                        let has_handlers = uses.with_handlers.contains(&(index, section.id));
                        // Zephyr walks its heaps and slabs in RAM, and means the unused ones to go.
                        let looks_like_entry = match is_empty {
                            true if section.writable && !is_constant => has_handlers && !is_memory,
                            true => has_pointers || (!is_memory && !section.writable),
                            false => has_handlers && self.is_array(range, objects[index], section),
                        };
                        looks_like_entry
                            && !section.executable
                            && !uses.by_name.contains(&(index, section.id))
                    }
                    None => is_empty && is_constant && !is_memory && entry.size.0.is_multiple_of(4),
                });
            }
            let describe =
                |it: &&Discarded| (it.name.to_owned(), it.file.object.to_owned(), it.size);
            entries.first().map(|_| LostTable {
                rule: placement.rule,
                input: placement.input,
                start: open.bounds.as_ref().map(|(start, _)| start.clone()),
                entries: entries.iter().map(describe).collect(),
            })
        });
        tables.collect()
    }

    /// The symbols for where a table's initial values are stored, if the table is all of its section.
    /// Code that uses one beside the table's bounds copies the range, and does not walk it.
    fn copy_sources(&self, Placement { rule, .. }: &Placement<'s>) -> Vec<&'s str> {
        let siblings = self.placements.0.iter().filter(|it| std::ptr::eq(it.rule, *rule));
        let starts: HashSet<_> = siblings.map(|it| it.bounds.map(|bounds| bounds.start)).collect();
        let by_loadaddr =
            self.layout.script.assignments().filter_map(|it| match (&it.target, &it.value.kind) {
                (
                    Target::Symbol(name),
                    ExprKind::Section(SectionProperty::LoadAddress, section),
                ) if *section == rule.name.text => Some(name.as_str()),
                _ => None,
            });
        let by_at = rule.load_address.iter().filter_map(|at| match &at.kind {
            ExprKind::Symbol(name) => Some(name.as_str()),
            _ => None,
        });
        by_loadaddr.chain(by_at).filter(|_| starts.len() == 1).collect()
    }

    fn has_symbol(&self, name: &str) -> bool {
        self.layout.elf.symbols().any(|symbol| symbol.is_named(name))
    }

    /// Whether the variables that are left in `range` have the size of those in `section`.
    fn is_array(
        &self,
        range: Option<AddressRange>,
        named: &NamedObject,
        section: &Section,
    ) -> bool {
        let left = (self.layout.elf.symbols())
            .filter(|symbol| range.is_some_and(|range| range.contains(symbol.address)));
        let lost = (named.object.symbols.iter())
            .filter(|it| matches!(it.place, ObjectPlace::Section { id, .. } if id == section.id));
        let sizes = left.map(|symbol| symbol.size).chain(lost.map(|symbol| symbol.size));
        sizes.filter(|size| !size.is_zero()).collect::<HashSet<_>>().len() == 1
    }

    /// Whether code walks an empty table, where no object shows it.
    ///
    /// Both bounds are then one address, which whatever follows has too. A function that walks the
    /// table holds that address once for each bound. Other empty tables at the same address have
    /// such functions as well, so there must be more functions than other tables.
    fn is_walked(&self, range: AddressRange, start: &str, has_end: bool) -> bool {
        let elf = self.layout.elf;
        let is_here = |name: &str| elf.label(name).is_some_and(|it| it.address == range.start);
        let symbols = || elf.symbols().filter(|symbol| !symbol.size.is_zero());
        // Code with address operands holds a variable's address anew for each access.
        let is_shared = symbols().any(|symbol| symbol.address == range.start);
        if !range.is_empty() || (is_shared && elf.architecture.has_address_operands) {
            return false;
        }
        let sites: Vec<Address> = elf.sites_holding(range.start).collect();
        // The C library and the unwinder walk tables of their own.
        let walkers =
            symbols().filter(|it| !it.name_starts_with("__") && !it.is_named("get_eit_entry"));
        let walkers = walkers.filter(|symbol| {
            let own = sites.iter().filter(|&&site| symbol.range().contains(site)).count();
            // A table with no end symbol takes only one. So does the source of `.data`, in startup.
            own >= 2
                || (own == 1
                    && !has_end
                    && !is_shared
                    && symbol.kind == SymbolKind::Function
                    && !symbol.range().contains(elf.entry))
        });
        let walkers: HashSet<_> = walkers.map(|symbol| symbol.address).collect();
        let has_libc = self.has_symbol("__libc_init_array");
        let is_the_toolchains = |placement: &&Placement| {
            placement.input.patterns.iter().map(|it| it.text.trim_end_matches('*')).any(|name| {
                name.starts_with(".ARM.") && is_ordinary_input(name)
                    || is_any_of(name, DESTRUCTORS)
                    || (has_libc && always_kept(name).is_some())
            })
        };
        let others = self.placements.0.iter().filter(|it| !is_the_toolchains(it));
        let others = others.filter_map(|placement| placement.bounds);
        let others = others.filter(|it| it.start != start && is_here(it.start));
        let others: HashSet<_> =
            others.filter(|it| it.end.is_none_or(is_here)).map(|it| it.start).collect();
        walkers.len() > others.len()
    }
}

/// What the objects' relocations say. A section is given by its object's index and its own.
#[derive(Default)]
struct Uses<'o> {
    /// For each symbol that no object defines, the sections of the image that refer to it.
    users: HashMap<&'o [u8], HashSet<(usize, SectionId)>>,
    /// The sections to which another refers, whether that was linked or not.
    by_name: HashSet<(usize, SectionId)>,
    with_pointers: HashSet<(usize, SectionId)>,
    /// Those that point to code.
    with_handlers: HashSet<(usize, SectionId)>,
}

impl<'o> Uses<'o> {
    /// Whether some code uses `start` for more than a copy from one of `sources`.
    fn walk(&self, start: &str, sources: &[&str]) -> bool {
        let users = |name: &str| self.users.get(name.as_bytes());
        let copies = |user| sources.iter().filter_map(|it| users(it)).any(|it| it.contains(user));
        users(start).is_some_and(|users| !users.iter().all(copies))
    }

    fn of(objects: &[&'o NamedObject], linked: &HashSet<(Origin, &str)>) -> Self {
        let mut uses = Self::default();
        let mut definitions = HashMap::new();
        for (index, named) in objects.iter().enumerate() {
            for symbol in named.object.symbols.iter().filter(|it| it.binding != Binding::Local) {
                // Of two definitions, weak or in COMDAT groups, the linker is right to drop one.
                if let ObjectPlace::Section { id, .. } = symbol.place
                    && let Some(other) = definitions.insert(symbol.name, (index, id))
                {
                    uses.by_name.extend([other, (index, id)]);
                }
            }
        }
        for (index, named) in objects.iter().enumerate() {
            for relocation in &named.object.relocations {
                let from = (index, relocation.section);
                let symbol = &named.object.symbols[relocation.symbol];
                let to = match symbol.place {
                    ObjectPlace::Section { id, .. } => Some((index, id)),
                    _ => definitions.get(symbol.name).copied(),
                };
                let target = to.and_then(|(object, id)| objects[object].object.sections.get(id.0));
                uses.with_pointers.insert(from);
                uses.with_handlers.extend(target.filter(|it| it.executable).map(|_| from));
                uses.by_name.extend(to.filter(|&to| to != from));
                let section = &*named.object.sections[relocation.section.0].name;
                if to.is_none() && linked.contains(&(named.origin(), section)) {
                    uses.users.entry(symbol.name).or_default().insert(from);
                }
            }
        }
        uses
    }
}
