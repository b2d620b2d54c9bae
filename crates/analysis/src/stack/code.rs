//! The functions and the memory of an image, ordered for quick look-ups.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::OnceLock;

use size_check_base::{Address, AddressRange, FastMap, Size};
use size_check_elf::{Binding, CallingConvention, Elf, MarkKind, Processor, RelocationTarget};
use size_check_elf::{Section, Symbol, SymbolKind, SymbolPlace};

use super::library::Name;
use super::usage::Function;
use crate::layout::{Kind, Layout};

/// An index in [`Code::functions`].
pub(super) type FunctionId = usize;

pub(super) struct Code<'a> {
    pub elf: &'a Elf<'a>,
    pub processor: &'static dyn Processor,
    pub convention: &'static CallingConvention,
    /// The size of a pointer.
    pub word: u8,
    /// First those that have a symbol, by address. Then those that were found by a call or a pointer.
    pub functions: Vec<Extent>,
    named: usize,
    starts: FastMap<u64, FunctionId>,
    unnamed_starts: BTreeSet<u64>,
    /// By address, and the best name of each function first.
    symbols: Vec<Symbol<'a>>,
    /// The variables and constants that have a size, by address.
    pub objects: Vec<Symbol<'a>>,
    /// By address.
    labels: Vec<Symbol<'a>>,
    /// What mapping symbols mark as data, lowest first.
    data: Vec<Range<u64>>,
    /// The start and the end of each constant that is called.
    called_arrays: BTreeMap<u64, u64>,
    /// Whether data among the code is known as such.
    pub tells_data: bool,
    /// The allocated sections by address, each with whether its contents never change.
    pub sections: Vec<(&'a Section<'a>, bool)>,
    /// What the loader writes where. None for the address of an import.
    relocated: FastMap<u64, Option<u64>>,
}

pub(super) struct Extent {
    pub range: Range<u64>,
    symbols: Range<usize>,
    /// The part of another function that GCC has moved out of the way, and jumps to and from.
    pub is_fragment: bool,
    is_merged: OnceLock<bool>,
    name: OnceLock<Name>,
}

impl<'a> Code<'a> {
    pub fn new(layout: &Layout<'a>, processor: &'static dyn Processor) -> Self {
        let elf = layout.elf;
        let is_constant = |section: &Section| {
            !section.writable
                || section.kind.is_function_array()
                || [".got", ".data.rel.ro"].iter().any(|name| section.name.starts_with(name))
                || layout.kind(layout.placed_of(section).and_then(|it| it.run_region))
                    == Some(Kind::Flash)
        };
        let sections = elf.sections.iter().filter(|it| it.allocated && !it.thread_local);
        let mut sections: Vec<_> =
            sections.filter(|it| !it.run.is_empty()).map(|it| (it, is_constant(it))).collect();
        sections.sort_by_key(|(section, _)| section.run);

        let relocations = elf.dynamic_relocations().into_iter().flat_map(|it| it.relocations);
        let relocated = relocations.filter_map(|it| match it.target {
            RelocationTarget::Symbol(target) | RelocationTarget::Address(target) => {
                Some((it.site.value(), Some(target.value())))
            }
            RelocationTarget::Import(_) => Some((it.site.value(), None)),
            RelocationTarget::InPlace => None,
        });
        let marks = elf.marks();
        let data = marks.iter().enumerate().filter(|(_, mark)| mark.kind == MarkKind::Data);
        let data = data.map(|(index, mark)| {
            let next = marks.get(index + 1).filter(|next| next.section == mark.section);
            let end = next.map_or(elf.sections[mark.section.0].run.end, |next| next.address);
            AddressRange { start: mark.address, end }
        });
        let data = AddressRange::joined(data.filter(|range| !range.is_empty()), Size::ZERO);

        let mut code = Self {
            elf,
            processor,
            convention: processor.convention(),
            word: elf.pointer_size().0 as u8,
            functions: Vec::new(),
            named: 0,
            starts: FastMap::default(),
            unnamed_starts: BTreeSet::new(),
            symbols: Vec::new(),
            objects: Vec::new(),
            labels: Vec::new(),
            data: data.into_iter().map(numbers).collect(),
            called_arrays: BTreeMap::new(),
            tells_data: !marks.is_empty() || !elf.architecture.always_has_marks,
            sections,
            relocated: relocated.collect(),
        };
        code.read_symbols();
        code
    }

    fn read_symbols(&mut self) {
        for symbol in self.elf.symbols() {
            let SymbolPlace::Section(id) = symbol.place else { continue };
            let Some(section) = self.elf.sections.get(id.0).filter(|it| it.allocated) else {
                continue;
            };
            match symbol.kind {
                // GCC's LTO leaves these second names of methods.
                SymbolKind::Function if symbol.name_starts_with(".LTHUNK") => {}
                SymbolKind::Function if section.load.is_some() => {
                    self.symbols.extend(section.run.contains(symbol.address).then_some(symbol));
                }
                SymbolKind::Object if !symbol.size.is_zero() => self.objects.push(symbol),
                SymbolKind::Object | SymbolKind::Untyped => self.labels.push(symbol),
                _ => {}
            }
        }
        // A default handler has a weak alias for each vector.
        self.symbols
            .sort_by_key(|it| (it.address.value(), it.binding == Binding::Weak, it.binding));
        self.objects.sort_by_key(|it| (it.address.value(), it.size));
        self.labels.sort_by_key(|it| (it.address.value(), it.binding));

        let mut first = 0;
        for aliases in self.symbols.chunk_by(|a, b| a.address == b.address) {
            let (start, symbols) = (aliases[0].address.value(), first..first + aliases.len());
            let end = match aliases.iter().map(|it| it.size.0).max() {
                Some(size @ 1..) => start.saturating_add(size),
                _ => self.next_symbol_after(start),
            };
            first = symbols.end;
            let is_fragment = aliases[0].name_bytes().ends_with(b".cold");
            self.starts.insert(start, self.functions.len());
            self.functions.push(Extent {
                range: start..end,
                symbols,
                is_fragment,
                is_merged: OnceLock::new(),
                name: OnceLock::new(),
            });
        }
        self.named = self.functions.len();
    }

    /// Or the end of the section.
    fn next_symbol_after(&self, address: u64) -> u64 {
        let next = |symbols: &[Symbol]| {
            let after = symbols.partition_point(|it| it.address.value() <= address);
            symbols.get(after).map(|it| it.address.value())
        };
        let end = self.section_at(address).map(|(section, _)| numbers(section.run).end);
        [next(&self.symbols), next(&self.objects), end]
            .into_iter()
            .flatten()
            .min()
            .unwrap_or(address)
    }

    /// The bytes of the sections that may hold code.
    pub fn size(&self) -> u64 {
        self.sections.iter().map(|(section, _)| section.contents.len() as u64).sum()
    }

    pub fn starting_at(&self, address: u64) -> Option<FunctionId> {
        self.starts.get(&address).copied()
    }

    /// Where the first function above the start of this one starts.
    pub fn next_start(&self, id: FunctionId) -> Option<u64> {
        let (named, start) = (&self.functions[..self.named], self.functions[id].range.start);
        let next = named.get(named.partition_point(|it| it.range.start <= start));
        let unnamed = self.unnamed_starts.range(start..).copied().find(|&it| it > start);
        next.map(|it| it.range.start).into_iter().chain(unnamed).min()
    }

    /// The function that a pointer with this value leads to.
    pub fn pointed_to(&self, pointer: u64) -> Option<FunctionId> {
        let address = self.code_address(pointer);
        let is_pointer = self.elf.architecture.function_pointer(Address::new(address));
        self.starting_at(address).filter(|_| is_pointer.value() == pointer && pointer != 0)
    }

    pub fn code_address(&self, pointer: u64) -> u64 {
        self.elf.architecture.code_address(Address::new(pointer)).value()
    }

    /// The function with a symbol that holds `address`.
    pub fn holding(&self, address: u64) -> Option<&Extent> {
        let named = &self.functions[..self.named];
        let below = named[..named.partition_point(|it| it.range.start <= address)].last();
        below.filter(|it| it.range.contains(&address))
    }

    /// The function at `address`, which is made one if code is there and has no function's symbol.
    pub fn find_or_add(&mut self, address: u64) -> Option<FunctionId> {
        self.starting_at(address).or_else(|| {
            self.run_at(address)?;
            let range = address..self.next_symbol_after(address);
            self.unnamed_starts.insert(address);
            self.starts.insert(address, self.functions.len());
            self.functions.push(Extent {
                range,
                symbols: 0..0,
                is_fragment: false,
                is_merged: OnceLock::new(),
                name: OnceLock::new(),
            });
            self.starting_at(address)
        })
    }

    /// The same for the target of a call. Nordic's delay loop is a constant array that is called.
    pub fn find_or_add_called(&mut self, address: u64) -> Option<FunctionId> {
        self.find_or_add(address).or_else(|| {
            let array = self.object_at(address).filter(|it| it.address.value() == address)?;
            self.section_at(address).filter(|&(_, is_constant)| is_constant)?;
            self.called_arrays.insert(address, numbers(array.range()).end);
            self.find_or_add(address)
        })
    }

    /// The same for a word that may be a pointer or only a number.
    pub fn find_or_add_pointed_to(&mut self, pointer: u64) -> Option<FunctionId> {
        self.pointed_to(pointer).or_else(|| {
            let address = self.code_address(pointer);
            let is_pointer = self.elf.architecture.function_pointer(Address::new(address));
            let is_unnamed = is_pointer.value() == pointer
                && self.section_at(address)?.0.executable
                && self.holding(address).is_none()
                && self.object_at(pointer).is_none();
            // Between functions there is padding, which the ends of other things point into.
            let is_gap = || {
                let padded = self.run_at(address).map_or(0, |(_, bytes)| bytes.len() as u64);
                padded.min(self.next_symbol_after(address) - address) < 16
            };
            let has_label = !self.labels_at(address).is_empty();
            (is_unnamed && (has_label || !is_gap())).then(|| self.find_or_add(address))?
        })
    }

    /// The names of a function, the best first.
    pub fn aliases(&self, id: FunctionId) -> &[Symbol<'a>] {
        match &self.symbols[self.functions[id].symbols.clone()] {
            [] => {
                let start = self.functions[id].range.start;
                let array = self.object_at(start).filter(|it| it.address.value() == start);
                array.map_or(self.labels_at(start), std::slice::from_ref)
            }
            symbols => symbols,
        }
    }

    pub fn name(&self, id: FunctionId) -> &Name {
        let linked = || self.aliases(id).first().map(|it| it.name()).unwrap_or_default();
        self.functions[id].name.get_or_init(|| Name::new(&linked()))
    }

    /// Whether it may stand for several functions with equal code. DWARF has the types of only one.
    pub fn is_merged(&self, id: FunctionId) -> bool {
        *self.functions[id].is_merged.get_or_init(|| {
            let Some((first, others)) = self.aliases(id).split_first() else { return false };
            others.iter().any(|other| !name_one_function(first.name_bytes(), other.name_bytes()))
        })
    }

    /// The parts of executable sections that belong to no function's or constant's symbol.
    pub fn unnamed_ranges(&self) -> Vec<Range<u64>> {
        let mut ranges = Vec::new();
        for (section, _) in self.sections.iter().filter(|(section, _)| section.executable) {
            let Range { start: mut at, end } = numbers(section.run);
            while at < end {
                let function = self.holding(at).map(|it| it.range.end);
                let named = function.or_else(|| Some(numbers(self.object_at(at)?.range()).end));
                let next = named.unwrap_or_else(|| self.next_symbol_after(at));
                if next <= at {
                    break;
                }
                ranges.extend(named.is_none().then_some(at..next));
                at = next;
            }
        }
        ranges
    }

    pub fn function(&self, id: FunctionId) -> Function {
        let address = Address::new(self.functions[id].range.start);
        let linked = self.aliases(id).first().map(|symbol| symbol.name().into());
        Function { linked: linked.unwrap_or_else(|| address.to_string().into()), address }
    }

    pub fn labels_at(&self, address: u64) -> &[Symbol<'a>] {
        let onward = &self.labels[self.labels.partition_point(|it| it.address.value() < address)..];
        &onward[..onward.partition_point(|it| it.address.value() == address)]
    }

    pub fn object_at(&self, address: u64) -> Option<&Symbol<'a>> {
        let below = self.objects.partition_point(|it| it.address.value() <= address);
        self.objects[..below].last().filter(|it| it.range().contains(Address::new(address)))
    }

    pub fn section_at(&self, address: u64) -> Option<(&'a Section<'a>, bool)> {
        let address = Address::new(address);
        let below = self.sections.partition_point(|(section, _)| section.run.start <= address);
        self.sections[..below].last().copied().filter(|(section, _)| section.run.contains(address))
    }

    /// The marked data that holds `address`, or else the next.
    fn data_from(&self, address: u64) -> Option<&Range<u64>> {
        self.data.get(self.data.partition_point(|range| range.end <= address))
    }

    pub fn data_at(&self, address: u64) -> Option<&Range<u64>> {
        self.data_from(address).filter(|range| range.contains(&address))
    }

    /// The instructions from `address` to the next data.
    pub fn run_at(&self, address: u64) -> Option<(Address, &'a [u8])> {
        let (section, _) = self.section_at(address)?;
        let mut arrays = self.called_arrays.range(..=address);
        if let Some((_, &end)) = arrays.next_back().filter(|&(_, &end)| address < end) {
            let range = AddressRange { start: Address::new(address), end: Address::new(end) };
            return Some((range.start, section.contents_at(range))).filter(|it| !it.1.is_empty());
        }
        let end = self.data_from(address).map_or(section.run.end, |data| Address::new(data.start));
        let start = Address::new(address);
        let bytes = section.contents_at(AddressRange { start, end });
        // A script may put a function into `.data`, and lld then leaves that as it is.
        let is_code = section.executable || self.holding(address).is_some();
        (is_code && !bytes.is_empty()).then_some((start, bytes))
    }

    /// The instructions in `range`, without the data among them.
    pub fn runs_in(&self, range: Range<u64>) -> impl Iterator<Item = (Address, &'a [u8])> {
        let mut at = range.start;
        std::iter::from_fn(move || {
            at = self.data_at(at).map_or(at, |data| data.end);
            let (start, bytes) = self.run_at(at).filter(|_| at < range.end)?;
            let bytes = &bytes[..bytes.len().min((range.end - at) as usize)];
            at = at.checked_add(bytes.len() as u64)?;
            Some((start, bytes))
        })
    }

    /// The number that the image starts out with at `address`, and whether it stays.
    pub fn read(&self, address: u64, bytes: u8, is_signed: bool) -> Option<(u64, bool)> {
        let (section, is_constant) = self.section_at(address)?;
        if let Some(&pointer) = self.relocated.get(&address) {
            return Some((pointer?, is_constant));
        }
        let range = AddressRange::new(Address::new(address), Size(bytes.into()));
        let contents = section.contents_at(range);
        if contents.len() < bytes.into() {
            return section.is_nobits().then_some((0, false));
        }
        let value = contents.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        let unused = 64 - 8 * u32::from(bytes);
        let value = if is_signed { ((value << unused) as i64 >> unused) as u64 } else { value };
        Some((self.elf.truncate(value), is_constant))
    }

    /// The pointer that the image starts out with at `address`.
    pub fn initial_word(&self, address: u64) -> Option<u64> {
        Some(self.read(address, self.word, false)?.0)
    }

    pub fn is_imported(&self, address: u64) -> bool {
        self.relocated.get(&address) == Some(&None)
    }

    pub fn has_relocations(&self) -> bool {
        !self.relocated.is_empty()
    }
}

/// LTO adds suffixes, and the forms of a C++ constructor or destructor differ in a digit, as in `D2`.
fn name_one_function(first: &[u8], second: &[u8]) -> bool {
    let [first, second] =
        [first, second].map(|name| name.split(|&byte| byte == b'.').next().unwrap_or_default());
    let is_form = |at: usize| {
        first.starts_with(b"_Z")
            && matches!(
                first[..=at],
                [.., b'C' | b'D', b'0'..=b'5'] | [.., b'C', b'I', b'1'..=b'2']
            )
    };
    first.len() == second.len() && (0..first.len()).all(|at| first[at] == second[at] || is_form(at))
}

pub(super) fn numbers(range: AddressRange) -> Range<u64> {
    range.start.value()..range.start.value().saturating_add(range.size().0)
}
