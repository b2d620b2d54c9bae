//! What memory holds at reset, and which sections startup has to set up.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::machine::{Stored, Surroundings};
use size_check_elf::{Section, SymbolKind};

use super::narrow;
use crate::layout::{Layout, Placed, Vectors};
use crate::names::sections::is_any_of;

/// Two views of one memory lie a multiple of this apart.
pub const VIEWS_APART: u32 = 1 << 20;
/// It bounds the work on a made-up image. One with more is not run.
const MOST_SECTIONS: usize = 256;

pub(super) struct Board<'l, 'a> {
    pub layout: &'l Layout<'a>,
    pub surroundings: Surroundings<'a>,
    pub stack: u32,
    pub reset: u32,
    pub main: Option<u32>,
    /// The sections that startup copies or clears, lowest first. They do not overlap.
    pub sections: Vec<&'l Placed<'a>>,
    /// The regions and the sections, lowest first.
    pub declared: Vec<AddressRange>,
}

impl<'l, 'a> Board<'l, 'a> {
    pub fn of(layout: &'l Layout<'a>) -> Option<Self> {
        let (elf, table) = (layout.elf, layout.vector_table());
        if !elf.has_contents || layout.is_hosted || !elf.is_little_endian() {
            return None;
        }
        let (stack, pointer) =
            table.map(|it| (it.initial_sp, it.reset)).or_else(|| start_without_table(layout))?;
        let reset = elf.architecture.code_address(pointer);
        let first_code = elf.loaded_section_at(reset).filter(|_| reset != pointer)?;
        let mut sections: Vec<_> =
            layout.placed.iter().filter(|it| !it.occupied.is_empty()).collect();
        sections.sort_by_key(|placed| placed.occupied);
        let overlaid = overlaid(&sections);
        sections.retain(|placed| {
            let is_copied = placed.section.is_relocated()
                && layout.runs_in_ram(placed)
                && !is_in_place(placed.section, first_code);
            (is_copied || is_bss(layout, placed))
                && !placed.section.thread_local
                && !overlaid.iter().any(|shared| shared.overlap(placed.occupied).is_some())
        });
        if sections.len() > MOST_SECTIONS {
            return None;
        }

        // A chip may have RAM among its peripherals. Its variables say so.
        let variables = || sections.iter().map(|placed| placed.occupied);
        let stack_region = layout.stack.as_ref().map(|stack| layout.region(stack.region).range);
        let devices = elf.architecture.devices.iter();
        let devices = devices.flat_map(|devices| devices.without(variables().chain(stack_region)));
        let register = elf.architecture.vector_register;
        let loads = sections.iter().filter_map(|placed| placed.section.load);
        let mut sources: Vec<_> = loads.map(|load| narrow(load).start).collect();
        sources.sort_unstable();
        let surroundings = Surroundings {
            sources,
            stored: stored(layout, first_code),
            devices: devices.map(narrow).collect(),
            watched: variables().map(narrow).collect(),
            latch: register
                .map(|it| (it.value() as u32, table.map(|table| table.address.value() as u32))),
        };
        let main = elf.symbols().find(|it| it.is_named("main") && it.kind == SymbolKind::Function);
        let regions = layout.regions.iter().map(|region| region.range);
        let declared = regions.chain(layout.placed.iter().map(|placed| placed.occupied));
        Some(Self {
            layout,
            surroundings,
            stack: stack.value() as u32,
            reset: reset.value() as u32,
            main: main.map(|main| main.address.value() as u32),
            declared: AddressRange::joined(declared, Size::ZERO),
            sections,
        })
    }

    /// The start of the function that `site` lies in.
    pub fn function_at(&self, site: Address) -> Option<Address> {
        let symbol = self.layout.elf.symbol_at(site)?;
        (symbol.kind == SymbolKind::Function).then_some(symbol.address)
    }

    /// Whether `address` lies among the stored values of a section that startup copies.
    pub fn holds_initial_value(&self, address: u32) -> bool {
        let mut loads = self.sections.iter().filter_map(|placed| placed.section.load);
        loads.any(|load| narrow(load).contains(&address))
    }
}

/// The stack and the pointer to the first code, for a chip whose boot ROM has its own vector table.
fn start_without_table(layout: &Layout) -> Option<(Address, Address)> {
    let elf = layout.elf;
    let holder =
        elf.loaded_section_at(elf.entry).filter(|_| matches!(layout.vectors, Vectors::Unknown))?;
    // The XMC1000 has only the table's first two words.
    let word =
        |offset| Some(Address::new(elf.word_in(holder, holder.run.start + Size(offset))?.into()));
    let is_stack =
        |&top: &Address| elf.architecture.presumed_sram.is_some_and(|it| it.holds_stack_top(top));
    if let Some(stack) = word(0).filter(is_stack).filter(|_| word(4) == Some(elf.entry)) {
        return Some((stack, elf.entry));
    }
    let sram = elf.architecture.sram()?;
    // The entry of an i.MX RT image is a header, whose second word points to the code.
    let pointer = match holder.executable {
        true => elf.entry,
        false => Address::new(elf.word_in(holder, elf.entry + Size(4))?.into()),
    };
    Some((layout.stack.as_ref().map_or(sram.end, |stack| stack.top), pointer))
}

/// How far ahead of its run address a section is stored.
pub(super) fn distance(section: &Section) -> u32 {
    let load = section.load.unwrap_or(section.run);
    (load.start.value() as u32).wrapping_sub(section.run.start.value() as u32)
}

/// Whether a section is at its run address by reset, though it is stored elsewhere. A boot ROM may
/// have copied it with the reset handler, and flash may have a second view.
fn is_in_place(section: &Section, first_code: &Section) -> bool {
    distance(section) == distance(first_code)
        || (!section.writable && distance(section).is_multiple_of(VIEWS_APART))
}

/// A NOBITS section of another name may be meant to keep its contents, and often is.
fn is_bss(layout: &Layout, placed: &Placed) -> bool {
    let name = &placed.section.name;
    placed.section.is_nobits()
        && match placed.rule {
            Some(rule) => {
                let mut patterns =
                    rule.inputs().filter(|it| it.file == "*").flat_map(|it| &it.patterns);
                patterns.any(|it| it.text.trim_end_matches(['*', '.']) == ".bss")
            }
            None if layout.has_whole_script() => is_any_of(name, &[".bss", ".sbss"]),
            None => name.trim_start_matches('.') == "bss",
        }
}

/// The addresses that several of the `sorted` sections share, as the members of an overlay do.
fn overlaid(sorted: &[&Placed]) -> Vec<AddressRange> {
    let (mut shared, mut widest) = (Vec::new(), None::<AddressRange>);
    for range in sorted.iter().map(|placed| placed.occupied) {
        shared.extend(widest.and_then(|widest| widest.overlap(range)));
        widest = widest.filter(|widest| widest.end >= range.end).or(Some(range));
    }
    AddressRange::joined(shared, Size::ZERO)
}

fn stored<'a>(layout: &Layout<'a>, first_code: &Section) -> Vec<Stored<'a>> {
    let mut pieces = Vec::new();
    for (section, load) in layout.elf.loaded_sections() {
        // Hand-written startup code may sit in a section that lacks the executable flag.
        let is_code = section.executable || section.id == first_code.id;
        let (load, run) = (load.start.value() as u32, section.run.start.value() as u32);
        let mut starts = vec![load, load.wrapping_sub(distance(first_code))];
        starts.extend(is_in_place(section, first_code).then_some(run));
        starts.dedup();
        let bytes = section.contents;
        // Position-independent code may run where it is stored, to copy the rest of itself.
        pieces.extend(
            starts.into_iter().map(|start| (start != run, Stored { start, bytes, is_code })),
        );
    }
    pieces.sort_by_key(|&(is_elsewhere, piece)| (piece.start, is_elsewhere));
    let mut pieces: Vec<_> = pieces.into_iter().map(|(_, piece)| piece).collect();
    pieces.dedup_by(|next, piece| next.start < piece.range().end);
    pieces
}
