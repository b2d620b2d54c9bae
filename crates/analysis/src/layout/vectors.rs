//! Finds a Cortex-M image's vector table.
//!
//! A name alone proves nothing, since RAM copies and unrelated arrays have the same names, so the
//! words of a candidate must also look like a table. Where a name says that a table is expected,
//! fewer words have to be right, so that a table with a broken entry is still found.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Boot, Elf, Section, SymbolKind, SymbolPlace};
use size_check_linker::{InputSections, OutputSection, Script, SectionType};

use super::Conventions;

const WORD: Size = Size(4);

pub enum Vectors<'a> {
    Found(VectorTable<'a>),
    /// The script asks for a table here, and the image holds none.
    Missing(&'a OutputSection, &'a InputSections),
    /// Another architecture, an image that never had one, or one that cannot be recognised.
    Unknown,
}

pub struct VectorTable<'a> {
    pub section: &'a Section<'a>,
    pub address: Address,
    /// Known if a symbol or a section of its own bounds the table.
    pub size: Option<Size>,
    pub initial_sp: Address,
    /// As stored, with or without its Thumb bit.
    pub reset: Address,
}

impl<'a> VectorTable<'a> {
    /// Those of the core's own exceptions, and all that any core has.
    pub const SYSTEM_ENTRIES: usize = 16;
    pub const MOST_ENTRIES: usize = 512;
    /// The processor reserves these entries, and vendors keep checksums and sizes in them.
    pub const RESERVED: [usize; 5] = [7, 8, 9, 10, 13];

    /// VTOR ignores at least the low seven bits of an address.
    pub const LEAST_ALIGNMENT: Size = Size(128);

    /// Of a table whose size is not known, the first two words.
    pub fn range(&self) -> AddressRange {
        AddressRange::new(self.address, self.size.unwrap_or(Size(8)))
    }

    /// Its words, as stored. A table of unknown size ends at the first word that is neither zero
    /// nor a handler.
    pub fn entries(&self, elf: &'a Elf<'a>) -> Vec<Address> {
        let finder = Finder::new(elf);
        let words =
            finder.words(self.section, self.address).take(VectorTable::MOST_ENTRIES).enumerate();
        let inside = words.take_while(|&(index, word)| match self.size {
            Some(size) => (index as u64) < size.0 / WORD.0,
            // Some vendors keep a checksum or a magic number in a reserved word.
            None => index < VectorTable::SYSTEM_ENTRIES || word == 0 || finder.is_handler(word),
        });
        inside.map(|(_, word)| Address::new(word.into())).collect()
    }

    /// The size up to the last handler. CMSIS declares 240 words or more, whatever the chip has.
    pub fn size_in_use(&self, elf: &'a Elf<'a>) -> Size {
        Finder::new(elf).size_within_section(self, self.size.unwrap_or_default())
    }

    /// What VTOR needs of this table's address, and of a copy's.
    pub fn alignment(&self, elf: &'a Elf<'a>) -> Size {
        // A Cortex-M0+ has no bit 7 in VTOR.
        let least = if elf.architecture.may_lack_vtor { Size(256) } else { Self::LEAST_ALIGNMENT };
        Size(self.size_in_use(elf).0.next_power_of_two()).max(least)
    }

    pub fn load_address(&self) -> Address {
        let start = self.section.load.unwrap_or(self.section.run).start;
        start + (self.address - self.section.run.start)
    }
}

pub(crate) fn find<'a>(
    elf: &'a Elf<'a>,
    script: &'a Script,
    conventions: &Conventions,
) -> Vectors<'a> {
    let must_have_table = elf.architecture.boot == Boot::VectorTable;
    if !must_have_table && elf.architecture.boot != Boot::PerhapsVectorTable {
        return Vectors::Unknown;
    }
    let finder = Finder::new(elf);
    let is_vector_section = |name: &str| {
        conventions.names(|row| row.vector_sections).any(|known| {
            name.strip_prefix(known)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '*']))
        })
    };
    let requests = requests(script, &is_vector_section);

    let mut tables = Vec::new();
    for (section, _) in elf.loaded_sections() {
        let request = requests.iter().find(|(rule, _)| rule.name.text == *section.name);
        let is_own = is_vector_section(&section.name)
            || request.is_some_and(|(rule, _)| rule.inputs().count() == 1);
        let at_start = finder.table(section, section.run.start, is_own && must_have_table);
        let table =
            at_start.or_else(|| (is_own || request.is_some()).then(|| finder.search(section))?);
        tables.extend(table.map(|table| {
            let size = is_own.then(|| finder.size_within_section(&table, section.size()));
            VectorTable { size, ..table }
        }));
    }
    // A symbol can show a table at a lower address, or its size, which the check of its alignment
    // needs. Neither matters if the table starts the image and is aligned for any size.
    let image_start = elf.flat_binary().start;
    if !tables.iter().any(|t| t.load_address() == image_start && t.address.is_aligned(Size::kib(2)))
    {
        // Of two equal candidates the first wins, and a symbol's size is the more exact.
        let named = finder.at_symbols(conventions, must_have_table);
        tables.splice(0..0, named);
    }

    let table = tables.into_iter().min_by_key(|table| (table.load_address(), table.size.is_none()));
    let holds_something = |&(rule, _): &(&OutputSection, _)| {
        rule.inputs().count() == 1 && elf.section_named(&rule.name.text).is_some_and(has_data)
    };
    match (table, requests.first()) {
        (Some(table), _) => Vectors::Found(table),
        (None, Some(&(rule, input)))
            if must_have_table && !requests.iter().any(holds_something) =>
        {
            Vectors::Missing(rule, input)
        }
        (None, _) => Vectors::Unknown,
    }
}

/// The statements of the script that put a vector table's input section into the image.
fn requests<'a>(
    script: &'a Script,
    is_vector_section: &dyn Fn(&str) -> bool,
) -> Vec<(&'a OutputSection, &'a InputSections)> {
    let stored = script.sections().filter(|rule| {
        rule.name.text != "/DISCARD/"
            && !matches!(rule.kind, Some((SectionType::NoLoad | SectionType::NotAllocated, _)))
    });
    let asks = |input: &&InputSections| input.patterns.iter().any(|p| is_vector_section(&p.text));
    stored.filter_map(|rule| Some((rule, rule.inputs().find(asks)?))).collect()
}

/// Whether `section` stores more than filler.
fn has_data(section: &Section) -> bool {
    section.load.is_some() && section.contents.iter().any(|&byte| byte != section.contents[0])
}

struct Finder<'a> {
    elf: &'a Elf<'a>,
    /// Sorted.
    code: Vec<AddressRange>,
}

impl<'a> Finder<'a> {
    fn new(elf: &'a Elf<'a>) -> Self {
        let code = elf.loaded_sections().filter(|(section, _)| section.executable);
        let mut code: Vec<_> = code.map(|(section, _)| section.run).collect();
        code.sort_unstable();
        Self { elf, code }
    }

    fn is_code(&self, word: u32) -> bool {
        let address = Address::new(word.into());
        let below = self.code.partition_point(|range| range.start <= address);
        word != 0 && self.code[..below].last().is_some_and(|range| range.contains(address))
    }

    fn is_handler(&self, word: u32) -> bool {
        word % 2 == 1 && self.is_code(word)
    }

    fn is_entry(&self, reset: Address) -> bool {
        let architecture = &self.elf.architecture;
        architecture.code_address(reset) == architecture.code_address(self.elf.entry)
    }

    fn words(
        &self,
        section: &Section<'a>,
        address: Address,
    ) -> impl Iterator<Item = u32> + use<'a> {
        self.elf.words(section.contents_at(AddressRange { start: address, end: section.run.end }))
    }

    /// The table at `address`, if its words make one. `named` says that one is expected there.
    fn table(
        &self,
        section: &'a Section<'a>,
        address: Address,
        named: bool,
    ) -> Option<VectorTable<'a>> {
        let mut words = self.words(section, address);
        let (sp, reset) = (words.next()?, words.next()?);
        if self.is_handler(sp) {
            return None;
        }
        let handlers = [(); 2].map(|()| words.next().is_some_and(|word| self.is_handler(word)));
        let is_entry = self.is_entry(Address::new(reset.into())) && self.is_code(reset);
        let could_be_sp = sp != 0 && sp != u32::MAX && !self.is_code(sp);
        let is_table = if named {
            let ends_here = section.run.end - address <= WORD + WORD;
            self.is_code(reset) || handlers == [true; 2] || (ends_here && could_be_sp)
        } else {
            // An image header or a task's descriptor may also give a stack and an entry point.
            could_be_sp && handlers == [true; 2] && (is_entry || self.is_handler(reset))
        };
        let [initial_sp, reset] = [sp, reset].map(|word| Address::new(word.into()));
        is_table.then_some(VectorTable { section, address, size: None, initial_sp, reset })
    }

    /// The first table anywhere in a section that the script puts one in.
    fn search(&self, section: &'a Section<'a>) -> Option<VectorTable<'a>> {
        let offsets =
            || (0..section.size().0).step_by(4).map(|offset| section.run.start + Size(offset));
        let system_words = |table: &VectorTable| {
            self.words(section, table.address).take(VectorTable::SYSTEM_ENTRIES)
        };
        let has_reserved_words = |table: &VectorTable| {
            system_words(table).skip(8).take(3).filter(|&word| word == 0).count() == 3
        };
        // pico-sdk fills the reserved words too, and enters an image in RAM by another path.
        let is_all_handlers = |table: &VectorTable| {
            table.address.is_aligned(VectorTable::LEAST_ALIGNMENT)
                && system_words(table).filter(|&word| self.is_handler(word)).count() == 15
        };
        self.table(section, section.run.start, true).or_else(|| {
            // A literal pool can start like a table, so one inside a section needs a further sign.
            let mut tables = offsets().filter_map(|address| self.table(section, address, false));
            tables
                .find(|it| self.is_entry(it.reset) || has_reserved_words(it) || is_all_handlers(it))
        })
    }

    fn at_symbols(&self, conventions: &Conventions, trusted: bool) -> Vec<VectorTable<'a>> {
        let names: Vec<_> = conventions.names(|row| row.vector_symbols).collect();
        let symbols = self.elf.symbols().filter(|symbol| {
            symbol.kind != SymbolKind::Function && names.iter().any(|name| symbol.is_named(name))
        });
        let tables = symbols.filter_map(|symbol| {
            let SymbolPlace::Section(id) = symbol.place else { return None };
            let section = self.elf.sections.get(id.0).filter(|section| section.load.is_some())?;
            // Some scripts write the stack pointer themselves, ahead of the array of handlers.
            let table =
                [symbol.address, symbol.address.back(WORD)].into_iter().find_map(|address| {
                    section.run.contains(address).then(|| self.table(section, address, trusted))?
                })?;
            let size = (!symbol.size.is_zero()).then(|| symbol.range().end - table.address);
            Some(VectorTable { size, ..table })
        });
        tables.collect()
    }

    /// The size up to the last handler, since the section may end in padding or in other data.
    fn size_within_section(&self, table: &VectorTable<'a>, most: Size) -> Size {
        let count = VectorTable::MOST_ENTRIES.min((most.0 / WORD.0) as usize);
        let words = self.words(table.section, table.address).take(count).enumerate();
        // Among the system's words, one that lacks the Thumb bit is still meant as a handler.
        let is_entry = |index, word| {
            self.is_handler(word) || (index < VectorTable::SYSTEM_ENTRIES && self.is_code(word))
        };
        let last = words.filter(|&(index, word)| is_entry(index, word)).last();
        Size(last.map_or(2, |(index, _)| index as u64 + 1) * WORD.0)
    }
}
