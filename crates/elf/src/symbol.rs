//! The symbol table, read in place.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::OnceLock;

use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use object::{Endianness, U32, elf};

use crate::{Address, AddressRange, Error, SectionId, Size};

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'file> {
    /// The string table from this name on. Finding the name's end is left until it is wanted.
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

/// From the strongest claim to a name to the weakest.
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

pub(crate) struct SymbolTable<'file> {
    narrow: &'file [elf::Sym32<Endianness>],
    wide: &'file [elf::Sym64<Endianness>],
    strings: &'file [u8],
    /// Each symbol's section, in a file with too many sections for `st_shndx`.
    extended: &'file [U32<Endianness>],
    endian: Endianness,
    has_thumb_bit: bool,
    /// The entries of each section. Few runs need it.
    by_section: OnceLock<HashMap<SectionId, Vec<usize>>>,
}

impl<'file> SymbolTable<'file> {
    pub(crate) fn read<H: FileHeader<Endian = Endianness>>(
        header: &H,
        endian: Endianness,
        table: &SectionTable<'file, H>,
        file: &'file [u8],
    ) -> Result<Self, Error> {
        let has_thumb_bit = header.e_machine(endian) == elf::EM_ARM;
        let mut symbols = Self {
            narrow: &[],
            wide: &[],
            strings: &[],
            extended: &[],
            endian,
            has_thumb_bit,
            by_section: OnceLock::new(),
        };
        if let Some(section) = table.iter().find(|s| s.sh_type(endian) == elf::SHT_SYMTAB) {
            let damaged = Error::damaged("its symbol table");
            let strings = table.section(section.link(endian)).map_err(&damaged)?;
            symbols.strings = strings.data(endian, file).map_err(&damaged)?;
            if let Some(indices) = table.iter().find(|s| s.sh_type(endian) == elf::SHT_SYMTAB_SHNDX)
            {
                symbols.extended = indices.data_as_array(endian, file).map_err(&damaged)?;
            }
            if header.is_type_64() {
                symbols.wide = section.data_as_array(endian, file).map_err(&damaged)?;
            } else {
                symbols.narrow = section.data_as_array(endian, file).map_err(&damaged)?;
            }
        }
        Ok(symbols)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Symbol<'file>> {
        let symbols = self.with_assembler_marks().map(|(symbol, _)| symbol);
        symbols.filter(|symbol| !symbol.is_assembler_mark())
    }

    pub(crate) fn unit_names(&self) -> impl Iterator<Item = Cow<'file, str>> {
        let narrow = self.narrow.iter().map(|it| (it.st_type(), it.st_name(self.endian)));
        let wide = self.wide.iter().map(|it| (it.st_type(), it.st_name(self.endian)));
        let files = narrow.chain(wide).filter(|&(kind, _)| kind == elf::STT_FILE);
        let names = files.filter_map(|(_, name)| self.strings.get(name as usize..));
        names.map(|onward| String::from_utf8_lossy(until_nul(onward)))
    }

    pub(crate) fn in_section(&self, section: SectionId) -> impl Iterator<Item = Symbol<'file>> {
        let at = |index| match self.narrow.get(index) {
            Some(entry) => self.decode(index, entry),
            None => self.decode(index, self.wide.get(index)?),
        };
        let by_section = self.by_section.get_or_init(|| {
            let mut by_section: HashMap<_, Vec<_>> = HashMap::new();
            for index in 0..self.narrow.len() + self.wide.len() {
                let symbol = at(index).filter(|symbol| !symbol.is_assembler_mark());
                if let Some(SymbolPlace::Section(section)) = symbol.map(|symbol| symbol.place) {
                    by_section.entry(section).or_default().push(index);
                }
            }
            by_section
        });
        by_section.get(&section).into_iter().flatten().copied().filter_map(at)
    }

    pub(crate) fn with_assembler_marks(
        &self,
    ) -> impl Iterator<Item = (Symbol<'file>, Option<SymbolUnit<'file>>)> {
        self.decode_all(self.narrow).chain(self.decode_all(self.wide))
    }

    fn decode_all(
        &self,
        entries: &[impl Sym<Endian = Endianness>],
    ) -> impl Iterator<Item = (Symbol<'file>, Option<SymbolUnit<'file>>)> {
        let mut unit = None;
        entries.iter().enumerate().filter_map(move |(index, entry)| {
            if entry.st_type() == elf::STT_FILE {
                let name = self.strings.get(entry.st_name(self.endian) as usize..);
                unit = name.map(|name_onward| SymbolUnit { index, name_onward });
            }
            let symbol = self.decode(index, entry)?;
            Some((symbol, unit.filter(|_| symbol.binding == Binding::Local)))
        })
    }

    /// The symbols that mark an address or hold a number, by name. Functions and variables are
    /// left out: hashing all their names would take longer than the rest of the check.
    pub(crate) fn labels(&self) -> HashMap<&'file [u8], Symbol<'file>> {
        let mut labels = HashMap::with_capacity(128);
        for symbol in self.labels_among(self.narrow).chain(self.labels_among(self.wide)) {
            let known = labels.entry(symbol.name_bytes()).or_insert(symbol);
            if symbol.binding != Binding::Local {
                *known = symbol;
            }
        }
        labels
    }

    /// Every run pays for this scan, so most entries are dropped before they are decoded.
    fn labels_among(
        &self,
        entries: &[impl Sym<Endian = Endianness>],
    ) -> impl Iterator<Item = Symbol<'file>> {
        let entries = entries.iter().enumerate().filter(|(_, entry)| match entry.st_type() {
            elf::STT_NOTYPE => true,
            elf::STT_OBJECT | elf::STT_COMMON if entry.st_size(self.endian).into() == 0 => true,
            _ => entry.st_shndx(self.endian) == elf::SHN_ABS,
        });
        entries.filter_map(|(index, entry)| {
            let symbol = self.decode(index, entry)?;
            (symbol.place != SymbolPlace::Imported && !symbol.is_assembler_mark()).then_some(symbol)
        })
    }

    #[inline(always)]
    fn decode(&self, index: usize, entry: &impl Sym<Endian = Endianness>) -> Option<Symbol<'file>> {
        let kind = match entry.st_type() {
            elf::STT_FUNC | elf::STT_GNU_IFUNC => SymbolKind::Function,
            elf::STT_OBJECT | elf::STT_COMMON => SymbolKind::Object,
            elf::STT_TLS => SymbolKind::ThreadLocal,
            elf::STT_NOTYPE => SymbolKind::Untyped,
            _ => return None,
        };
        let place = match entry.st_shndx(self.endian) {
            elf::SHN_UNDEF if entry.st_bind() == elf::STB_GLOBAL => SymbolPlace::Imported,
            elf::SHN_UNDEF => return None,
            elf::SHN_ABS => SymbolPlace::Absolute,
            elf::SHN_XINDEX => {
                SymbolPlace::Section(SectionId(self.extended.get(index)?.get(self.endian) as usize))
            }
            // These numbers name no section, even in a file that has that many.
            section if section.0 >= elf::SHN_LORESERVE => return None,
            section => SymbolPlace::Section(SectionId(section.0.into())),
        };
        let thumb_bit = u64::from(self.has_thumb_bit && kind == SymbolKind::Function);
        Some(Symbol {
            name_onward: self.strings.get(entry.st_name(self.endian) as usize..)?,
            address: Address::new(entry.st_value(self.endian).into() & !thumb_bit),
            size: Size(entry.st_size(self.endian).into()),
            kind,
            place,
            is_hidden: entry.st_visibility() == elf::STV_HIDDEN,
            binding: match entry.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            },
        })
    }
}

pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}
