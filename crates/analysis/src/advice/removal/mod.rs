//! What goes if some references are cut.
//!
//! The linker's garbage collection is run as the image is, and again without the instructions and
//! the functions that a change would take out. What only the first run reaches is the saving. The
//! compiler is not run again, so what it would then inline or fold is not seen.

mod body;
mod parts;

use std::collections::HashMap;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::Section;

pub use body::{Body, Failure};
pub use parts::{Language, Link, PartId, Parts};

/// A change to the image.
#[derive(Default)]
pub struct Cut {
    /// Instructions that go, each with its function.
    pub code: Vec<(PartId, AddressRange)>,
    /// What goes, whatever refers to it.
    pub removed: Vec<PartId>,
    /// Each gives way to another version, which needs only the parts that are listed with it.
    pub replaced: Vec<(PartId, Vec<PartId>)>,
}

pub struct Collector<'g, 'a> {
    pub parts: Parts<'g, 'a>,
    roots: Vec<PartId>,
    reached: Vec<bool>,
}

/// The image after a cut.
pub struct Outcome<'c, 'g, 'a> {
    before: &'c Collector<'g, 'a>,
    reached: Vec<bool>,
    code: Vec<(PartId, AddressRange)>,
    /// What takes the place of a part, whether that goes or not.
    successors: HashMap<PartId, Size>,
}

impl<'g, 'a> Collector<'g, 'a> {
    /// `is_held` tells the parts that stay although nothing is seen to refer to them. It is told
    /// whether a part is reached.
    pub fn new(parts: Parts<'g, 'a>, is_held: impl Fn(&Parts, PartId, bool) -> bool) -> Self {
        let mut collector = Self { parts, roots: vec![PartId::ORIGIN], reached: Vec::new() };
        let reached = collector.reach(&Cut::default(), &[]);
        let ids = collector.parts.all().map(|(id, ..)| id);
        let held: Vec<_> =
            ids.filter(|&id| is_held(&collector.parts, id, reached[id.index()])).collect();
        collector.roots.extend(held);
        collector.reached = collector.reach(&Cut::default(), &[]);
        collector
    }

    pub fn is_reached(&self, part: PartId) -> bool {
        self.reached[part.index()]
    }

    pub fn after(&self, cut: Cut) -> Outcome<'_, 'g, 'a> {
        let gone = AddressRange::joined(cut.code.iter().map(|&(_, range)| range), Size::ZERO);
        let reached = self.reach(&cut, &gone);
        let mut code = cut.code;
        let mut functions: Vec<_> = code.iter().map(|&(function, _)| function).collect();
        functions.sort_unstable();
        functions.dedup();
        for function in functions {
            code.extend(self.literals_left_over(function, &gone).map(|range| (function, range)));
        }
        Outcome { before: self, reached, code, successors: HashMap::new() }
    }

    /// For each part, whether `start` leads to it.
    pub fn reached_from(&self, start: PartId) -> Vec<bool> {
        self.search(vec![start], &Cut::default(), &[])
    }

    fn reach(&self, cut: &Cut, gone: &[AddressRange]) -> Vec<bool> {
        self.search(self.roots.clone(), cut, gone)
    }

    fn search(&self, mut pending: Vec<PartId>, cut: &Cut, gone: &[AddressRange]) -> Vec<bool> {
        let mut reached = vec![false; self.parts.len()];
        cut.removed.iter().for_each(|part| reached[part.index()] = true);
        while let Some(part) = pending.pop() {
            if std::mem::replace(&mut reached[part.index()], true) {
                continue;
            }
            if let Some((_, needs)) = cut.replaced.iter().find(|(old, _)| *old == part) {
                pending.extend(needs);
                continue;
            }
            for link in self.parts.links_from(part) {
                if !reached[link.to.index()] && !link.site.is_some_and(|it| is_in(it, gone)) {
                    pending.push(link.to);
                }
            }
        }
        cut.removed.iter().for_each(|part| reached[part.index()] = false);
        reached
    }

    /// The constants among the code of `function` that only instructions in `gone` load.
    fn literals_left_over(
        &self,
        function: PartId,
        gone: &[AddressRange],
    ) -> impl Iterator<Item = AddressRange> {
        let all = &self.parts.literal_loads;
        let first = |address| all.partition_point(|load| load.site < address);
        let range = self.parts.range(function);
        let loads = range.map_or(&[][..], |range| &all[first(range.start)..first(range.end)]);
        let mut loads: Vec<_> = loads.iter().map(|it| (it.target, is_in(it.site, gone))).collect();
        // A load that stays sorts first.
        loads.sort_unstable();
        loads.dedup_by_key(|&mut (literal, _)| literal);
        loads.into_iter().filter(|&(_, goes)| goes).map(|(it, _)| AddressRange::new(it, Size(4)))
    }
}

impl<'a> Outcome<'_, '_, 'a> {
    pub fn keeps(&self, part: PartId) -> bool {
        self.reached[part.index()]
    }

    /// The parts that go as a whole.
    pub fn gone(&self) -> impl Iterator<Item = PartId> {
        let ids = self.before.parts.all().map(|(id, ..)| id);
        ids.filter(|&id| self.before.is_reached(id) && !self.keeps(id))
    }

    /// States that something of `size` takes the place of `part`.
    pub fn shrink(&mut self, part: PartId, size: Size) {
        self.successors.insert(part, size);
    }

    /// The bytes that come free.
    pub fn freed(&self) -> impl Iterator<Item = (&'a Section<'a>, AddressRange)> {
        let parts = &self.before.parts;
        let whole = self.gone().filter(|part| !self.successors.contains_key(part));
        let whole = whole.filter_map(|part| Some((part, parts.range(part)?)));
        let shrunk = self.successors.iter().filter_map(|(&part, &size)| {
            let range = parts.range(part)?;
            Some((part, AddressRange { start: range.start + size.min(range.size()), ..range }))
        });
        let all = whole.chain(shrunk).chain(self.code.iter().copied());
        all.filter_map(|(part, range)| Some((parts.piece(part)?.section, range)))
    }
}

/// `ranges` are sorted and disjoint.
fn is_in(address: Address, ranges: &[AddressRange]) -> bool {
    let below = ranges.partition_point(|range| range.start <= address);
    ranges[..below].last().is_some_and(|range| range.contains(address))
}
