//! Section numbers past those that fit the ELF header and a symbol, and reserved symbol names.

use size_check_elf::{Elf, SymbolPlace};
use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project, Section, Symbol};

const FIRST_RESERVED: usize = 0xff00;

#[test]
fn symbols_are_found_in_sections_whose_numbers_need_32_bits() {
    let project = Project::new(Linker::Lld);
    let script = "MEMORY { FLASH (rx) : ORIGIN = 1M, LENGTH = 1M }
        SECTIONS { .text : { *(.text*) } >FLASH }";
    project.write("link.ld", script);
    // Each is an orphan, and so an output section. Those from 0xff00 on have a symbol.
    let tables = (0..0x1_0010).map(|index| {
        let section = Section::new(&format!("s{index}"), "a");
        match index + 2 {
            ..FIRST_RESERVED => section.word(1),
            _ => section.symbol(Symbol::object(&format!("table{index}"))).word(1),
        }
    });
    let sections = [Section::function("_start").nops(4)].into_iter().chain(tables);
    let usage = project.link(&[&object("a.c", sections)], &[]);

    let mut bytes = project.read("fw.elf");
    let elf = Elf::parse(&bytes).unwrap();
    assert!(elf.sections.len() > 0x1_0010);
    let tables: Vec<_> = elf.symbols().filter(|it| it.name_starts_with("table")).collect();
    assert_eq!(tables.len(), 0x1_0012 - FIRST_RESERVED);
    for table in &tables {
        let SymbolPlace::Section(id) = table.place else { panic!("{table:?}") };
        assert_eq!(elf.sections[id.0].name, table.name().replace("table", "s"));
    }
    let top = image(&project, "top fw.elf -T link.ld", 0);
    assert_eq!(region(&top, "FLASH")["used"], usage["FLASH"]);
    assert_eq!(sizes(&top, "FLASH")["table65551"], 4);

    // SHN_COMMON takes the place of SHN_XINDEX in the last symbol, and is no section's number.
    let (count, symbols) = (elf.symbols().count(), elf.section_named(".symtab").unwrap().contents);
    let end = symbols.as_ptr_range().end.addr() - bytes.as_ptr().addr();
    assert_eq!(bytes[end - 2..end], [0xff, 0xff]);
    bytes[end - 2] = 0xf2;
    assert_eq!(Elf::parse(&bytes).unwrap().symbols().count(), count - 1);
}

#[test]
fn a_global_symbol_may_have_a_name_that_marks_a_local_one() {
    let project = Project::new(Linker::Lld);
    project
        .write("link.ld", format!("\"$size\" = 5; .Length = 6;\n{}", size_check_testkit::SCRIPT));
    link(&project, "fw", &[]);
    let bytes = project.read("fw.elf");
    let elf = Elf::parse(&bytes).unwrap();
    assert_eq!(["$size", ".Length"].map(|name| elf.absolute_symbol(name)), [Some(5), Some(6)]);
    assert!(elf.label("$t").is_none());
}
