//! The input sections that a map file lists.

use std::path::Path;

use size_check_linker::MapFile;

const GNU: &str = "\
Memory Configuration

Name             Origin             Length             Attributes
*default*        0x00000000         0xffffffff

Linker script and memory map

LOAD main.o
                0x20010000                        _estack = (ORIGIN (RAM) + LENGTH (RAM))

.text           0x08000000       0x70
 *(.header)
                0x08000000        0x4 LONG 0x1
 *(.text .text.*)
 .text.main     0x08000004       0x24 my objects/main.o
                0x08000004                main
 .text.empty    0x08000028        0x0 main.o
 .text.Default_Handler
                0x08000028        0x2 c:/program files (x86)/libboard.a(startup.o)
 *fill*         0x0800002a        0x2 
 .text.__stub   0x0800002c        0x4 linker stubs
 .rodata.str1.1
                0x08000030       0x40 main.o
                                  0x6 (size before relaxing)

.a_name_too_long_for_its_column
                0x20000000        0x8 load address 0x08000070
 COMMON         0x20000000        0x8 main.o
OUTPUT(fw.elf elf32-littlearm)
";

const LLD: &str = "     VMA      LMA     Size Align Out     In      Symbol
       0        0        0     1 _estack = ORIGIN ( RAM ) + LENGTH ( RAM )
 8000000  8000000       70     4 .text
 8000000  8000000        4     1         LONG ( 1 )
 8000004  8000004       24     4         my objects/main.o:(.text.main)
 8000005  8000005       24     1                 ns::f()::(anonymous):(x)
 8000028  8000028        2     2         c:/program files (x86)/libboard.a(startup.o):(.text.Default_Handler)
 800002c  800002c        4     4         <internal>:(.text.__stub)
 8000030  8000030       40     1         <internal>:(.rodata.str1.1)
20000000  8000070        8     4 .a_name_too_long_for_its_column
20000000  8000070        8     4         main.o:(COMMON)
";

fn listed(text: &str) -> Vec<String> {
    let map = MapFile::parse(Path::new("fw.map"), text.as_bytes()).unwrap();
    let mut lines = Vec::new();
    for section in &map.sections {
        lines.push(format!("{} {:x}+{:x}", section.name, section.address, section.size));
        lines.extend(section.inputs.iter().map(|input| {
            let file = input.file.as_ref().map(|file| (file.archive(), file.object()));
            format!("  {} {:x}+{:x} {file:?}", input.name, input.address, input.size)
        }));
    }
    lines
}

#[test]
fn both_linkers_maps_give_the_same_inputs_however_they_are_saved() {
    let expected = [
        ".text 8000000+70",
        r#"  .text.main 8000004+24 Some((None, "my objects/main.o"))"#,
        r#"  .text.Default_Handler 8000028+2 Some((Some("c:/program files (x86)/libboard.a"), "startup.o"))"#,
        "  .text.__stub 800002c+4 None",
        "  .rodata.str1.1 8000030+40 None",
        ".a_name_too_long_for_its_column 20000000+8",
        r#"  COMMON 20000000+8 Some((None, "main.o"))"#,
    ];
    for text in [GNU, LLD] {
        assert_eq!(listed(text), expected);
        assert_eq!(listed(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), expected);
    }
}

#[test]
fn a_map_that_is_cut_short_is_refused() {
    let cut = &GNU.as_bytes()[..GNU.find(" COMMON").unwrap()];
    let error = MapFile::parse(Path::new("fw.map"), cut).unwrap_err();
    assert_eq!(error.message, "`fw.map` ends inside its list of sections");
}

#[test]
fn a_pool_of_small_constants_is_no_object_s_in_any_language() {
    let map = GNU.replace(".rodata.str1.1", ".srodata.cst8");
    let map = map.replace("size before relaxing", "taille avant relaxe");
    assert_eq!(listed(&map)[4], "  .srodata.cst8 8000030+40 None");
}
