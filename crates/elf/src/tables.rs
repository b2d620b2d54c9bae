//! Relocation and symbol tables entry by entry, for linked images and objects alike.

use object::read::elf::{Crel, Sym};
use object::{Endianness, Pod, U32, elf};

use crate::{Binding, Section, SectionId};

#[derive(Clone, Copy)]
pub(crate) struct Tables<'a, 'file> {
    pub sections: &'a [Section<'file>],
    pub endian: Endianness,
    pub is_64_bit: bool,
}

/// A symbol table, read in place. One of `narrow` and `wide` is empty.
#[derive(Clone, Copy, Default)]
pub(crate) struct SymbolTable<'file> {
    narrow: &'file [elf::Sym32<Endianness>],
    wide: &'file [elf::Sym64<Endianness>],
    strings: &'file [u8],
    /// Each symbol's section, in a file with too many sections for `st_shndx`.
    extended: &'file [U32<Endianness>],
    endian: Endianness,
}

#[derive(Clone, Copy)]
pub(crate) struct SymbolEntry<'file> {
    /// The string table from this name on. Finding the name's end is left until it is wanted.
    pub name_onward: &'file [u8],
    pub value: u64,
    pub size: u64,
    pub kind: elf::SymbolType,
    pub binding: Binding,
    pub is_hidden: bool,
    /// `st_shndx`, which may be a special number such as SHN_ABS.
    pub section: elf::SymbolSection,
    /// None for those special numbers.
    pub section_id: Option<SectionId>,
}

impl<'file> SymbolTable<'file> {
    pub fn iter(self) -> impl Iterator<Item = SymbolEntry<'file>> {
        (0..).map_while(move |index| self.get(index))
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<SymbolEntry<'file>> {
        match self.narrow.get(index) {
            Some(symbol) => Some(self.entry(index, symbol)),
            None => Some(self.entry(index, self.wide.get(index)?)),
        }
    }

    #[inline]
    fn entry(&self, index: usize, symbol: &impl Sym<Endian = Endianness>) -> SymbolEntry<'file> {
        let (endian, section) = (self.endian, symbol.st_shndx(self.endian));
        let section_index = match section {
            elf::SHN_XINDEX => self.extended.get(index).map(|word| word.get(endian) as usize),
            _ => (1..elf::SHN_LORESERVE).contains(&section.0).then_some(section.0.into()),
        };
        SymbolEntry {
            name_onward: self.strings.get(symbol.st_name(endian) as usize..).unwrap_or_default(),
            value: symbol.st_value(endian).into(),
            size: symbol.st_size(endian).into(),
            kind: symbol.st_type(),
            binding: match symbol.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            },
            is_hidden: symbol.st_visibility() == elf::STV_HIDDEN,
            section,
            section_id: section_index.map(SectionId),
        }
    }
}

impl<'file> SymbolEntry<'file> {
    pub fn name(&self) -> &'file [u8] {
        until_nul(self.name_onward)
    }
}

impl<'a, 'file> Tables<'a, 'file> {
    pub fn of_type(self, kind: elf::SectionType) -> impl Iterator<Item = &'a Section<'file>> {
        self.sections.iter().filter(move |section| section.kind.0 == kind)
    }

    pub fn symbol_size(self) -> usize {
        if self.is_64_bit { 24 } else { 16 }
    }

    pub fn symbols(self, table: &Section<'file>) -> SymbolTable<'file> {
        let extended = self.of_type(elf::SHT_SYMTAB_SHNDX).next();
        SymbolTable {
            narrow: if self.is_64_bit { &[] } else { entries(table) },
            wide: if self.is_64_bit { entries(table) } else { &[] },
            strings: self.sections.get(table.link as usize).map_or(&[], |it| it.contents),
            extended: extended.map_or(&[], entries),
            endian: self.endian,
        }
    }

    /// Empty unless `table` is of type REL or RELA.
    pub fn relocations(self, table: &Section<'file>) -> Vec<Crel> {
        let endian = self.endian;
        match (table.kind.0, self.is_64_bit) {
            (elf::SHT_REL, false) => all::<elf::Rel32<_>>(table, |r| Crel::from_rel(r, endian)),
            (elf::SHT_REL, true) => all::<elf::Rel64<_>>(table, |r| Crel::from_rel(r, endian)),
            (elf::SHT_RELA, false) => {
                all::<elf::Rela32<_>>(table, |r| Crel::from_rela(r, endian, false))
            }
            (elf::SHT_RELA, true) => {
                all::<elf::Rela64<_>>(table, |r| Crel::from_rela(r, endian, false))
            }
            _ => Vec::new(),
        }
    }

    /// Whether two sections claim the same bytes of the file. No linker writes that, and it would
    /// let a small file hold any amount of work.
    pub fn sections_overlap(self) -> bool {
        let stored = self.sections.iter().filter(|section| !section.contents.is_empty());
        let mut spans: Vec<_> = stored.map(|section| section.contents.as_ptr_range()).collect();
        spans.sort_unstable_by_key(|span| span.start);
        spans.windows(2).any(|pair| pair[1].start < pair[0].end)
    }
}

pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// The whole entries of `table`.
pub(crate) fn entries<'file, T: Pod>(table: &Section<'file>) -> &'file [T] {
    let count = table.contents.len() / size_of::<T>();
    object::slice_from_bytes(table.contents, count).map_or(&[], |(entries, _)| entries)
}

fn all<T: Pod>(table: &Section, convert: impl Fn(&T) -> Crel) -> Vec<Crel> {
    entries(table).iter().map(convert).collect()
}
