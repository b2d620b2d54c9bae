//! The symbols of a linked image.

use std::borrow::Cow;
use std::collections::HashMap;

use object::elf;
use size_check_base::{Address, AddressRange, Size};

use crate::tables::{SymbolEntry, until_nul};
use crate::{Architecture, Elf, Section, SectionId};

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'file> {
    name_onward: &'file [u8],
    /// Without the Thumb bit of an Arm function.
    pub address: Address,
    pub size: Size,
    pub kind: SymbolKind,
    pub place: SymbolPlace,
    pub binding: Binding,
    /// A global of hidden visibility, which a linker may list as local.
    pub is_hidden: bool,
}

/// The STT_FILE entry that a local symbol follows. Two files of one name are two units.
#[derive(Clone, Copy, Debug)]
pub struct SymbolUnit<'file> {
    pub index: usize,
    name_onward: &'file [u8],
}

impl<'file> SymbolUnit<'file> {
    pub fn name(&self) -> Cow<'file, str> {
        String::from_utf8_lossy(until_nul(self.name_onward))
    }
}

/// Ordered by which of several symbols at one address names it best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Global,
    Weak,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Object,
    /// Its address is an offset in the thread's block.
    ThreadLocal,
    /// An assembler label, or a symbol that a linker script assigns.
    Untyped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolPlace {
    Section(SectionId),
    Absolute,
    /// Needed from a shared library.
    Imported,
}

impl<'file> Symbol<'file> {
    pub fn name_bytes(&self) -> &'file [u8] {
        until_nul(self.name_onward)
    }

    pub fn name(&self) -> Cow<'file, str> {
        String::from_utf8_lossy(self.name_bytes())
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name_onward.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.first() == Some(&0))
    }

    pub fn name_starts_with(&self, prefix: &str) -> bool {
        self.name_onward.starts_with(prefix.as_bytes())
    }

    pub fn range(&self) -> AddressRange {
        AddressRange::new(self.address, self.size)
    }

    /// Arm and RISC-V mapping symbols (`$t`, `$d`) and assembler temporaries name nothing. Only
    /// local symbols have those names reserved.
    pub fn is_assembler_mark(&self) -> bool {
        self.kind == SymbolKind::Untyped
            && match self.name_onward {
                [b'$', ..] | [b'.', b'L', ..] => self.binding == Binding::Local,
                name => matches!(name, [0, ..] | []),
            }
    }
}

impl SymbolEntry<'_> {
    /// Where it starts. A function's value may have the Thumb bit set as well.
    pub(crate) fn address(&self, architecture: &Architecture) -> Address {
        let is_function = matches!(self.kind, elf::STT_FUNC | elf::STT_GNU_IFUNC);
        let value = Address::new(self.value);
        if is_function { architecture.code_address(value) } else { value }
    }
}

impl<'file> Elf<'file> {
    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'file>> {
        let symbols = self.symbols.iter().filter_map(|entry| self.symbol(&entry));
        symbols.filter(|symbol| !symbol.is_assembler_mark())
    }

    /// Each symbol and assembler mark, and for a local one its translation unit.
    pub fn symbols_with_units(
        &self,
    ) -> impl Iterator<Item = (Symbol<'file>, Option<SymbolUnit<'file>>)> {
        let mut unit = None;
        self.symbols.iter().enumerate().filter_map(move |(index, entry)| {
            if entry.kind == elf::STT_FILE {
                unit = Some(SymbolUnit { index, name_onward: entry.name_onward });
            }
            Some((self.symbol(&entry)?, unit.filter(|_| entry.binding == Binding::Local)))
        })
    }

    /// The source files that the symbol table names, mostly without their folders.
    pub fn unit_names(&self) -> impl Iterator<Item = Cow<'file, str>> {
        let files = self.symbols.iter().filter(|entry| entry.kind == elf::STT_FILE);
        files.map(|entry| String::from_utf8_lossy(entry.name()))
    }

    /// Whether no function or variable is named.
    pub fn is_stripped(&self) -> bool {
        !self.symbols().any(|symbol| matches!(symbol.place, SymbolPlace::Section(_)))
    }

    /// The functions and variables that take room in `range` of `section`.
    pub fn symbols_within(
        &self,
        section: &Section,
        range: AddressRange,
    ) -> impl Iterator<Item = Symbol<'file>> {
        let by_section = self.symbols_by_section.get_or_init(|| {
            let mut by_section: HashMap<_, Vec<_>> = HashMap::new();
            for (index, entry) in self.symbols.iter().enumerate() {
                entry.section_id.inspect(|&id| by_section.entry(id).or_default().push(index));
            }
            by_section
        });
        let indices = by_section.get(&section.id).into_iter().flatten();
        indices.filter_map(|&index| self.symbol(&self.symbols.get(index)?)).filter(move |symbol| {
            symbol.kind != SymbolKind::ThreadLocal
                && !symbol.is_assembler_mark()
                && symbol.range().overlap(range).is_some()
        })
    }

    /// A symbol that marks an address or holds a number, as linker scripts and `--defsym` make.
    pub fn label(&self, name: &str) -> Option<Symbol<'file>> {
        self.labels.get(name.as_bytes()).copied()
    }

    /// The labels whose names `accepts`, by address and name.
    pub fn labels(&self, accepts: impl Fn(&str) -> bool) -> Vec<Symbol<'file>> {
        let named = self.labels.iter().filter(|(name, _)| str::from_utf8(name).is_ok_and(&accepts));
        let mut labels: Vec<_> = named.map(|(_, &label)| label).collect();
        labels.sort_unstable_by_key(|label| (label.address, label.name_bytes()));
        labels
    }

    /// The function or variable that takes room at `address`.
    pub fn symbol_at(&self, address: Address) -> Option<Symbol<'file>> {
        let holders = self.sections.iter().filter(|it| it.allocated && it.run.contains(address));
        let byte = AddressRange::new(address, Size(1));
        holders.flat_map(|section| self.symbols_within(section, byte)).min_by_key(|it| it.binding)
    }

    pub fn absolute_symbol(&self, name: &str) -> Option<u64> {
        let label = self.label(name).filter(|label| label.place == SymbolPlace::Absolute)?;
        Some(label.address.value())
    }

    /// The symbols that [`Elf::label`] finds. A global one hides a local one of its name.
    pub(crate) fn find_labels(&self) -> HashMap<&'file [u8], Symbol<'file>> {
        let is_label = |symbol: &Symbol| match (symbol.place, symbol.kind) {
            (SymbolPlace::Imported, _) => false,
            (SymbolPlace::Absolute, _) | (_, SymbolKind::Untyped) => true,
            (_, kind) => kind == SymbolKind::Object && symbol.size.is_zero(),
        };
        let mut labels = HashMap::new();
        for symbol in self.symbols().filter(is_label) {
            let known = labels.entry(symbol.name_bytes()).or_insert(symbol);
            if symbol.binding != Binding::Local {
                *known = symbol;
            }
        }
        labels
    }

    /// None for the symbol of a file or a section, and for a weak one that nothing defines.
    #[inline]
    fn symbol(&self, entry: &SymbolEntry<'file>) -> Option<Symbol<'file>> {
        let kind = match entry.kind {
            elf::STT_FUNC | elf::STT_GNU_IFUNC => SymbolKind::Function,
            elf::STT_OBJECT | elf::STT_COMMON => SymbolKind::Object,
            elf::STT_TLS => SymbolKind::ThreadLocal,
            elf::STT_NOTYPE => SymbolKind::Untyped,
            _ => return None,
        };
        let place = match entry.section {
            elf::SHN_UNDEF if entry.binding == Binding::Global => SymbolPlace::Imported,
            elf::SHN_ABS => SymbolPlace::Absolute,
            _ => SymbolPlace::Section(entry.section_id?),
        };
        let SymbolEntry { name_onward, binding, is_hidden, .. } = *entry;
        let (address, size) = (entry.address(&self.architecture), Size(entry.size));
        Some(Symbol { name_onward, address, size, kind, place, binding, is_hidden })
    }
}
