//! Relocation and symbol tables entry by entry, for linked images and objects alike.

use object::read::elf::{Crel, Sym};
use object::{Endianness, Pod, elf};

use crate::symbol::until_nul;
use crate::{Binding, Section};

#[derive(Clone, Copy)]
pub(crate) struct Tables<'a, 'file> {
    pub sections: &'a [Section<'file>],
    pub endian: Endianness,
    pub is_64_bit: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct SymbolEntry<'file> {
    name_onward: &'file [u8],
    pub value: u64,
    pub size: u64,
    pub kind: elf::SymbolType,
    pub binding: Binding,
    pub section: elf::SymbolSection,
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

    pub fn symbols(self, table: &Section<'file>) -> impl Iterator<Item = SymbolEntry<'file>> {
        (0..).map_while(move |index| self.symbol(table, index))
    }

    pub fn symbol(self, table: &Section<'file>, index: usize) -> Option<SymbolEntry<'file>> {
        let strings = self.sections.get(table.link as usize)?.contents;
        if self.is_64_bit {
            Some(self.entry(entries::<elf::Sym64<_>>(table).get(index)?, strings))
        } else {
            Some(self.entry(entries::<elf::Sym32<_>>(table).get(index)?, strings))
        }
    }

    fn entry(
        self,
        symbol: &impl Sym<Endian = Endianness>,
        strings: &'file [u8],
    ) -> SymbolEntry<'file> {
        SymbolEntry {
            name_onward: strings.get(symbol.st_name(self.endian) as usize..).unwrap_or_default(),
            value: symbol.st_value(self.endian).into(),
            size: symbol.st_size(self.endian).into(),
            kind: symbol.st_type(),
            binding: match symbol.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            },
            section: symbol.st_shndx(self.endian),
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

/// The whole entries of `table`.
pub(crate) fn entries<'file, T: Pod>(table: &Section<'file>) -> &'file [T] {
    let count = table.contents.len() / size_of::<T>();
    object::slice_from_bytes(table.contents, count).map_or(&[], |(entries, _)| entries)
}

fn all<T: Pod>(table: &Section, convert: impl Fn(&T) -> Crel) -> Vec<Crel> {
    entries(table).iter().map(convert).collect()
}
