//! What an image shows of its startup code's copy and clear loops.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use size_check_analysis::{Bounds, ONE_LOOP, Placed};
use size_check_base::{Address, Size};
use size_check_elf::{Section, SymbolKind};

use crate::rules::{Subject, load_outside_flash};

/// A row of a copy table has a source, a destination and a length.
const ONE_ROW: Size = Size(8);

pub(super) struct Startup<'a, 'i> {
    pub subject: &'a Subject<'a, 'i>,
    /// The sections that run in RAM and are stored elsewhere.
    pub copies: Vec<&'a Placed<'a>>,
    /// The symbols that a copy may read from.
    pub sources: Vec<(&'a str, Address)>,
    pub data: Vec<Bounds<'a>>,
    pub bss: Vec<Bounds<'a>>,
    /// The section of the entry point, if it is stored away from where it runs.
    moved_code: Option<&'a Section<'a>>,
    /// The answers of [`Self::stops_at_end`], each of which takes a search of the image.
    stops: RefCell<HashMap<[Address; 2], bool>>,
}

impl<'a, 'i> Startup<'a, 'i> {
    pub fn of(subject: &'a Subject<'a, 'i>) -> Self {
        let (layout, elf) = (subject.layout, subject.layout.elf);
        let is_copy = |placed: &&Placed| {
            placed.section.is_relocated()
                && layout.runs_in_ram(placed)
                && !load_outside_flash::is_stray(layout, placed)
        };
        let mut sources: Vec<_> = layout.conventions.labels(elf, |row| row.data_load).collect();
        // Several SDKs use the same name, and each entry costs a search of the image.
        sources.sort_unstable();
        sources.dedup();
        let data = layout.conventions.bounds(elf, |row| row.data);
        let mut bss = layout.conventions.bounds(elf, |row| row.bss);
        // libopencm3 clears from `_edata`. Most other scripts have that name too, so it counts as
        // the start of `.bss` only where there is no other.
        let starts_at_data = |bss: &Bounds| data.iter().any(|data| data.names[1] == bss.names[0]);
        if bss.iter().any(|bounds| bounds.end.is_some() && !starts_at_data(bounds)) {
            bss.retain(|bounds| !starts_at_data(bounds));
        }
        let copies = layout.placed.iter().filter(is_copy).collect();
        let moved_code = elf.loaded_section_at(elf.entry).filter(|code| code.is_relocated());
        Self { subject, copies, sources, data, bss, moved_code, stops: RefCell::default() }
    }

    /// The section that a copy to `bounds` writes first, and the address that it must read from.
    pub fn first_copied(&self, bounds: &Bounds) -> Option<(&'a Placed<'a>, Address)> {
        let start = bounds.start;
        let placed = *self.copies.iter().find(|placed| placed.section.run.contains(start))?;
        (bounds.end != Some(start)).then(|| (placed, stored_at(placed, start)))
    }

    /// Those of `addresses` that a symbol, a word or an instruction of the image holds.
    pub fn known(&self, addresses: impl IntoIterator<Item = Address>) -> HashSet<Address> {
        let elf = self.subject.layout.elf;
        let mut unknown: HashSet<_> = addresses.into_iter().collect();
        let symbols = elf.symbols().filter(|symbol| symbol.kind != SymbolKind::ThreadLocal);
        let sources = self.sources.iter().map(|&(_, source)| source);
        let named = sources.chain(symbols.map(|symbol| symbol.address));
        let count = unknown.len();
        let mut known: HashSet<_> = named.filter(|it| unknown.remove(it)).take(count).collect();
        known.extend(elf.referred_to(&unknown));
        known
    }

    /// Whether the image refers to `operand` and to the start of `bounds` close together, as the
    /// code of one loop does.
    pub fn loop_reads(&self, bounds: &Bounds, operand: Address) -> bool {
        self.distances(bounds, operand).next().is_some()
    }

    /// The distances between references to `operand` and to the start of `bounds`, where they are
    /// close enough for one loop.
    pub fn distances(&self, bounds: &Bounds, operand: Address) -> impl Iterator<Item = Size> {
        self.subject.layout.elf.distances_between_references(bounds.start, operand, ONE_LOOP)
    }

    /// Where the running program finds the bytes that are stored at `address`, if that differs: a
    /// boot ROM may copy the whole image, and flash may have a second view.
    pub fn as_moved_with_the_code(&self, address: Address) -> Option<Address> {
        let code = self.moved_code?;
        let stored = code.load?.start;
        (stored <= address).then(|| code.run.start + (address - stored))
    }

    /// Whether the loop over `bounds` ends at their end symbol. Nordic's startup defines
    /// `__data_end__`, and copies on to `__bss_start__`.
    pub fn stops_at_end(&self, bounds: &Bounds) -> bool {
        let (elf, Some(end)) = (self.subject.layout.elf, bounds.end) else { return false };
        let bytes = (end - bounds.start).0;
        let is_length = |length| {
            let length = Address::new(length);
            elf.distances_between_references(bounds.start, length, ONE_ROW).next().is_some()
        };
        *self.stops.borrow_mut().entry([bounds.start, end]).or_insert_with(|| {
            !elf.sees_code_references()
                || self.loop_reads(bounds, end)
                || [bytes, bytes / 4].into_iter().any(is_length)
        })
    }
}

/// Where the byte that runs at `address` is stored, if `placed` were to reach that far.
pub(super) fn stored_at(placed: &Placed, address: Address) -> Address {
    let section = placed.section;
    section.load.unwrap_or(section.run).start + (address - section.run.start)
}
