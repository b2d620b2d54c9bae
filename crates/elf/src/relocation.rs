//! What a linked image still says about its references: the dynamic tables, and the relocations
//! that `--emit-relocs` leaves.

use object::read::elf::RelrIterator;
use object::{Endianness, elf};
use size_check_base::{Address, AddressRange, Size};

use crate::tables::{SymbolEntry, Tables, entries};
use crate::{Binding, Elf, Section, SectionId};

#[derive(Clone, Copy, Debug)]
pub struct Relocation<'file> {
    pub site: Address,
    pub target: RelocationTarget<'file>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationTarget<'file> {
    /// The start of a symbol, whatever the addend.
    Symbol(Address),
    /// A symbol plus an addend, where the table no longer says which symbol.
    Address(Address),
    /// Somewhere in an output section; the bytes at the site say where.
    InPlace,
    Import(&'file [u8]),
}

/// A table of relocations that the loader applies.
pub struct DynamicRelocations<'file> {
    pub table: SectionId,
    /// Zero where entries are packed into bitmaps.
    pub entry_size: Size,
    pub relocations: Vec<Relocation<'file>>,
}

/// An entry of the dynamic symbol table.
pub struct DynamicSymbol<'file> {
    pub name: &'file [u8],
    /// None for an import.
    pub address: Option<Address>,
    pub table: SectionId,
    /// The entry, its name and its version.
    pub cost: Size,
}

impl<'file> Elf<'file> {
    fn tables(&self) -> Tables<'_, 'file> {
        Tables { sections: &self.sections, endian: self.endian, is_64_bit: self.is_64_bit }
    }

    /// Whether two sections claim the same bytes of the file, which no linker writes.
    pub fn sections_overlap(&self) -> bool {
        self.tables().sections_overlap()
    }

    pub fn dynamic_symbols(&self) -> Vec<DynamicSymbol<'file>> {
        const VERSION_AND_NUL: usize = 3;
        let tables = self.tables();
        let Some(table) = tables.of_type(elf::SHT_DYNSYM).next() else { return Vec::new() };
        let symbols =
            tables.symbols(table).iter().filter(|symbol| symbol.binding != Binding::Local);
        let symbols = symbols.filter(|symbol| symbol.kind != elf::STT_TLS);
        let symbols = symbols.map(|symbol| DynamicSymbol {
            name: symbol.name(),
            address: (symbol.section != elf::SHN_UNDEF).then(|| symbol.address(&self.architecture)),
            table: table.id,
            cost: Size((tables.symbol_size() + symbol.name().len() + VERSION_AND_NUL) as u64),
        });
        symbols.collect()
    }

    /// The functions that the loader calls by DT_INIT and DT_FINI.
    pub fn loader_hooks(&self) -> impl Iterator<Item = Address> {
        let width = self.pointer_size().0 as usize;
        let table = self.tables().of_type(elf::SHT_DYNAMIC).next();
        let entries = table.into_iter().flat_map(move |it| it.contents.chunks_exact(2 * width));
        entries.filter_map(move |entry| {
            let tag = elf::DynamicTag(self.pointer(entry)?.value().cast_signed());
            self.pointer(&entry[width..]).filter(|_| matches!(tag, elf::DT_INIT | elf::DT_FINI))
        })
    }

    pub fn dynamic_relocations(&self) -> Vec<DynamicRelocations<'file>> {
        let mut stored: Vec<_> = self.loaded_sections().map(|(section, _)| section).collect();
        stored.sort_by_key(|section| section.run);
        let in_place = |site: Address| {
            let section = stored[..stored.partition_point(|s| s.run.start <= site)].last()?;
            self.pointer(section.contents_at(AddressRange::new(site, self.pointer_size())))
        };
        let tables = stored.iter().filter_map(|table| {
            let (entry_size, relocations) = match table.kind.0 {
                elf::SHT_RELR => (Size::ZERO, self.packed(table, &in_place)),
                elf::SHT_REL => (Size(2 * self.pointer_size().0), self.listed(table, &in_place)),
                elf::SHT_RELA => (Size(3 * self.pointer_size().0), self.listed(table, &in_place)),
                _ => return None,
            };
            Some(DynamicRelocations { table: table.id, entry_size, relocations })
        });
        tables.collect()
    }

    fn listed(
        &self,
        table: &Section<'file>,
        in_place: &dyn Fn(Address) -> Option<Address>,
    ) -> Vec<Relocation<'file>> {
        let symbols = self.sections.get(table.link as usize).map(|it| self.tables().symbols(it));
        let relocations = self.tables().relocations(table).into_iter().filter_map(|entry| {
            let site = Address::new(entry.r_offset);
            let target = match entry.r_sym as usize {
                0 if table.kind.0 == elf::SHT_REL => RelocationTarget::Address(in_place(site)?),
                0 => RelocationTarget::Address(Address::new(entry.r_addend as u64)),
                index => self.target(&symbols?.get(index)?),
            };
            Some(Relocation { site, target })
        });
        relocations.collect()
    }

    fn packed(
        &self,
        table: &Section<'file>,
        in_place: &dyn Fn(Address) -> Option<Address>,
    ) -> Vec<Relocation<'file>> {
        let relocation = |site: u64| {
            let site = Address::new(site);
            Some(Relocation { site, target: RelocationTarget::Address(in_place(site)?) })
        };
        if self.is_64_bit {
            let sites = RelrIterator::<elf::FileHeader64<Endianness>>::new;
            sites(self.endian, entries(table)).filter_map(relocation).collect()
        } else {
            let sites = RelrIterator::<elf::FileHeader32<Endianness>>::new;
            sites(self.endian, entries(table)).map(u64::from).filter_map(relocation).collect()
        }
    }

    /// The relocations that `--emit-relocs` left, by site. Empty for any other link.
    pub fn emitted_relocations(&self) -> Vec<Relocation<'file>> {
        let mut found = Vec::new();
        for table in self.sections.iter().filter(|table| !table.allocated) {
            let section = |index: u32| self.sections.get(index as usize);
            let (Some(symbols), true) =
                (section(table.link), section(table.info).is_some_and(|s| s.allocated))
            else {
                continue;
            };
            let symbols = self.tables().symbols(symbols);
            found.extend(self.tables().relocations(table).into_iter().filter_map(|entry| {
                let symbol = symbols.get(entry.r_sym as usize)?;
                Some(Relocation {
                    site: Address::new(entry.r_offset),
                    target: self.target(&symbol),
                })
            }));
        }
        found.sort_by_key(|relocation| relocation.site);
        found
    }

    fn target(&self, symbol: &SymbolEntry<'file>) -> RelocationTarget<'file> {
        match symbol.kind {
            _ if symbol.section == elf::SHN_UNDEF => RelocationTarget::Import(symbol.name()),
            elf::STT_FUNC | elf::STT_GNU_IFUNC | elf::STT_OBJECT => {
                RelocationTarget::Symbol(symbol.address(&self.architecture))
            }
            _ => RelocationTarget::InPlace,
        }
    }
}
