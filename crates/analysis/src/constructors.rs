//! The functions that are to run ahead of `main`, and the arrays that list them.

use std::collections::HashSet;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Boot, Elf, Section, Symbol, SymbolKind};
use size_check_linker::{InputSections, MapInput, OutputSection};

use crate::image::{Image, MapUse};
use crate::inputs::Origin;
use crate::layout::{Layout, Placed};
use crate::names::sections::{CONSTRUCTORS, is_any_of};
use crate::reach::{Placements, stem};

/// The toolchain's start files add these, and firmware runs well without them.
const NEEDLESS: &[&str] = &["frame_dummy", "register_fini"];
/// How GCC and Clang name the function that constructs a file's globals.
const OF_GLOBALS: &[&str] = &["_GLOBAL__sub_I_", "_GLOBAL__I_"];

/// An SDK has two or three. The limit keeps the work linear.
const MOST_ARRAYS: usize = 16;

pub struct Constructors<'a> {
    elf: &'a Elf<'a>,
    /// The sections that have contents, by run address.
    stored: Vec<&'a Section<'a>>,
    /// The ranges that startup code is given to walk.
    pub arrays: Vec<ConstructorArray<'a>>,
    /// By slot, whether or not an array holds them. The needless ones are left out.
    pub entries: Vec<Constructor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Constructor {
    /// The word that points to it.
    pub slot: Address,
    /// Without the Thumb bit.
    pub function: Address,
}

/// A pair of labels such as `__init_array_start` and `__init_array_end`.
#[derive(Clone, Copy)]
pub struct ConstructorArray<'a> {
    pub start: Symbol<'a>,
    pub end: Symbol<'a>,
}

/// The project's constructors that `--gc-sections` deleted.
pub struct LostConstructors<'a> {
    /// The statement that takes them, and lacks KEEP. None if the script has none.
    pub statement: Option<(&'a OutputSection, &'a InputSections)>,
    /// The objects that they come from.
    pub objects: Vec<String>,
}

impl ConstructorArray<'_> {
    /// Empty where the end lies ahead of the start.
    pub fn range(&self) -> AddressRange {
        AddressRange { start: self.start.address, end: self.end.address.max(self.start.address) }
    }
}

impl<'a> Constructors<'a> {
    pub fn of(layout: &Layout<'a>) -> Self {
        let elf = layout.elf;
        let mut arrays = pairs(elf, |name| name.contains("init_array"));
        arrays.truncate(MOST_ARRAYS);
        let mut stored: Vec<_> = elf.loaded_sections().map(|(section, _)| section).collect();
        stored.sort_by_key(|section| section.run.start);
        let mut found = Self { elf, stored, arrays, entries: Vec::new() };
        let sections = layout.placed.iter().filter(|placed| found.holds_nothing_else(placed));
        let ranges = sections.map(|placed| placed.section.run);
        let ranges = ranges.chain(found.arrays.iter().map(ConstructorArray::range));
        let words = ranges.flat_map(|range| found.words(range));
        let mut entries: Vec<_> =
            words.filter_map(|(slot, word)| found.entry(slot, word)).collect();

        let listed: HashSet<_> = entries.iter().map(|entry| entry.function).collect();
        let (mut needless, mut unlisted) = (Vec::new(), Vec::new());
        if !entries.is_empty() || !found.arrays.is_empty() {
            for symbol in elf.symbols().filter(|symbol| symbol.kind == SymbolKind::Function) {
                if NEEDLESS.iter().any(|name| symbol.is_named(name)) {
                    needless.push(symbol.address);
                } else if OF_GLOBALS.iter().any(|name| symbol.name_starts_with(name))
                    && !listed.contains(&symbol.address)
                {
                    unlisted.push(symbol.address);
                }
            }
        }
        // A script may put these amid other contents. Under LTO they are called, and have no word.
        let pointers = unlisted.iter().map(|&it| elf.architecture.function_pointer(it)).collect();
        let held = elf.referred_to(&pointers).into_iter().min();
        let slot = held.and_then(|pointer| Some((elf.sites_holding(pointer).next()?, pointer)));
        entries.extend(slot.and_then(|(slot, pointer)| found.entry(slot, pointer)));

        entries.retain(|entry| !needless.contains(&entry.function));
        entries.sort_unstable();
        entries.dedup();
        found.entries = entries;
        found
    }

    /// The entries that lie in no array, also in none that has names of the project's own.
    pub fn outside_arrays(&self) -> Vec<Constructor> {
        let holds = |arrays: &[ConstructorArray], entry: &Constructor| {
            arrays.iter().any(|array| array.range().contains(entry.slot))
        };
        let mut outside = self.entries.clone();
        outside.retain(|entry| !holds(&self.arrays, entry));
        if let (Some(first), Some(last)) = (outside.first(), outside.last()) {
            let is_near = |it: &ConstructorArray| {
                it.start.address <= last.slot && first.slot < it.end.address
            };
            // `.ctors` starts with -1 and ends with 0.
            let is_entry = |(slot, word): (_, Address)| {
                self.entry(slot, word).is_some()
                    || [0, self.elf.truncate(u64::MAX)].contains(&word.value())
            };
            let mut others = pairs(self.elf, |_| true);
            others.retain(is_near);
            others.sort_by_key(|it| it.range().size());
            others.truncate(MOST_ARRAYS);
            others.retain(|it| self.words(it.range()).all(is_entry) && self.is_stored(it.range()));
            outside.retain(|entry| !holds(&others, entry));
        }
        outside
    }

    /// The first slot of `array` that points to no function, with its value if it has one.
    pub fn first_stranger(&self, array: &ConstructorArray) -> Option<(Address, Option<Address>)> {
        let mut next = array.start.address;
        for (slot, word) in self.words(array.range()) {
            if slot != next {
                break;
            }
            if self.entry(slot, word).is_none() {
                return Some((slot, Some(word)));
            }
            next = slot + self.elf.pointer_size();
        }
        (next < array.end.address).then_some((next, None))
    }

    fn is_stored(&self, range: AddressRange) -> bool {
        self.words(range).count() as u64 == range.size().0 / self.elf.pointer_size().0
    }

    /// Each stored pointer in `range`, with its own address.
    fn words(&self, range: AddressRange) -> impl Iterator<Item = (Address, Address)> {
        let (elf, size) = (self.elf, self.elf.pointer_size());
        self.sections_at(range).flat_map(move |section| {
            let slots =
                std::iter::successors(Some(range.start.max(section.run.start)), move |&it| {
                    Some(it + size)
                });
            let words = section.contents_at(range).chunks_exact(size.0 as usize);
            slots.zip(words.filter_map(|bytes| elf.pointer(bytes)))
        })
    }

    fn sections_at(&self, range: AddressRange) -> impl Iterator<Item = &'a Section<'a>> {
        let first = self.stored.partition_point(|it| it.run.start <= range.start).saturating_sub(1);
        let onward = self.stored[first..].iter().take_while(move |it| it.run.start < range.end);
        onward.copied().filter(move |section| section.run.overlap(range).is_some())
    }

    fn entry(&self, slot: Address, word: Address) -> Option<Constructor> {
        let architecture = &self.elf.architecture;
        let function = architecture.code_address(word);
        let needs_mode_bit = architecture.boot == Boot::VectorTable;
        let is_code = word.value() != 0
            && (!needs_mode_bit || word != function)
            && self.sections_at(AddressRange::new(function, Size(1))).any(|it| it.executable);
        is_code.then_some(Constructor { slot, function })
    }

    /// A section takes its type from its first input, so the type alone is no proof.
    fn holds_nothing_else(&self, placed: &Placed) -> bool {
        let (section, run) = (placed.section, placed.section.run);
        section.kind.holds_constructors()
            && match placed.rule {
                Some(rule) => rule
                    .inputs()
                    .flat_map(|input| &input.patterns)
                    .all(|pattern| is_any_of(pattern.text.trim_end_matches('*'), CONSTRUCTORS)),
                None => self.arrays.iter().all(|array| array.range().overlap(run).is_none()),
            }
    }
}

/// The labels that `accepts`, and whose names make them the two ends of a range.
fn pairs<'a>(elf: &Elf<'a>, accepts: impl Fn(&str) -> bool) -> Vec<ConstructorArray<'a>> {
    let labels = elf.labels(accepts).into_iter();
    let mut ends: Vec<_> = labels.filter_map(|label| Some((stem(&label.name())?, label))).collect();
    ends.sort_by(|(left, _), (right, _)| left.cmp(right));
    let pairs = ends.windows(2).filter_map(|pair| match pair {
        [((first, false), start), ((second, true), end)] if first == second => {
            Some(ConstructorArray { start: *start, end: *end })
        }
        _ => None,
    });
    pairs.collect()
}

impl<'a> LostConstructors<'a> {
    /// Only GNU ld collects constructors, and only its map shows that.
    pub fn of(image: &Image<'a>, constructors: &Constructors) -> Option<Self> {
        let script = image.link().script;
        let mut lost: Vec<_> = image.discarded().iter().collect();
        lost.retain(|it| is_any_of(&it.name, CONSTRUCTORS) && !origin(it).is_prebuilt());
        lost.first()?;

        let placements = Placements::of(script);
        let statement = |input: &MapInput| {
            placements.find(&input.name, origin(input)).map(|it| (it.rule, it.input))
        };
        // Where KEEP applies, a discarded entry is a second copy from a COMDAT group.
        lost.retain(|input| match statement(input) {
            Some((rule, inputs)) => !inputs.keep && rule.name.text != "/DISCARD/",
            None => image.layout().has_whole_script() || constructors.entries.is_empty(),
        });
        lost.first()?;
        let inputs = image.inputs(MapUse::With).ok()?;
        if constructors.arrays.is_empty() {
            // With no array to walk, a file of which nothing else is linked is simply unused.
            let linked: HashSet<_> = inputs.all.iter().map(|input| input.origin()).collect();
            lost.retain(|input| linked.contains(&origin(input)));
        }
        let mut objects: Vec<_> = lost.iter().map(|it| origin(it).object.to_owned()).collect();
        objects.dedup();
        Some(Self { statement: statement(lost.first()?), objects })
    }
}

fn origin<'i>(input: &'i MapInput) -> Origin<'i> {
    Origin::of(input.file.as_ref())
}
