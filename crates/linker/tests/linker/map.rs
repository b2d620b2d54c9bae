//! The region table of GNU ld's map file.

use std::path::Path;

use size_check_base::Problem;
use size_check_linker::{Attributes, Script, regions_from_map};

use crate::support::Shown;

pub const MAP: &str = "\
Discarded input sections

 *default*      0x00000000        0x0 odd.o

Memory Configuration

Name             Origin             Length             Attributes
FLASH            0x08000000         0x00040000         xr
A_NAME_OF_MORE_THAN_SIXTEEN 0x20000000         0x00010000         w !xr
two words        0x0000000100000000 0x0000000000000010
*default*        0x00000000         0xffffffff

Linker script and memory map

.text           0x08000000       0x10
";

fn read(text: impl AsRef<[u8]>) -> Result<Script, Problem> {
    regions_from_map(Path::new("fw.map"), text.as_ref())
}

#[track_caller]
fn check_regions(text: impl AsRef<[u8]>) {
    let script = read(text).unwrap();
    let found: Vec<_> = script.regions.iter().map(|it| (&*it.name, it.origin, it.length)).collect();
    assert_eq!(
        found,
        [
            ("FLASH", 0x0800_0000, 0x40000),
            ("A_NAME_OF_MORE_THAN_SIXTEEN", 0x2000_0000, 0x10000),
            ("two words", 1 << 32, 0x10),
        ]
    );
    assert_eq!(script.regions[1].attributes, Attributes { write: true, ..Attributes::default() });
    assert_eq!(script.region_index("two words"), Some(2));
    assert_eq!(
        script.text(script.regions[0].span),
        "FLASH            0x08000000         0x00040000"
    );
    assert_eq!(script.excerpt(script.regions[0].span).text.split(' ').next(), Some("FLASH"));
    assert!(!script.files[0].text.contains(".text"));
}

#[test]
fn the_table_is_read_and_the_rest_dropped() {
    check_regions(MAP);
}

#[test]
fn windows_line_endings() {
    check_regions(MAP.replace('\n', "\r\n"));
}

#[test]
fn translated_headings() {
    let (_, table) = MAP.split_once("Attributes").unwrap();
    let headings = b"Configuration m\xe9moire\n\nNom   Origine   Longueur   Attributs";
    check_regions([headings, table.as_bytes()].concat());
}

#[test]
fn the_default_region_may_come_first() {
    let default = "*default*        0x00000000         0xffffffff\n";
    check_regions(MAP.replace(default, "").replace("FLASH", &format!("{default}FLASH")));
}

#[test]
fn what_is_not_a_whole_table_is_refused() {
    let lld = "     VMA      LMA     Size Align Out     In      Symbol\n";
    for (text, message) in [
        (lld, "`fw.map` is a map file of lld"),
        ("", "`fw.map` is not a map file of GNU ld"),
        ("MEMORY { }", "`fw.map` is not a map file of GNU ld"),
        ("\x7fELF", "`fw.map` is an ELF file, not a map file"),
        (MAP.split_once("\nLinker").unwrap().0, "`fw.map` ends inside its table"),
        (&MAP.replace("0x00040000", "0xnope"), "fw.map:8:1: expected a region's name"),
        (&MAP.replace("0x00040000", "0xffffffff"), "fw.map:8:1: GNU ld found no length"),
    ] {
        let error = read(text).unwrap_err().shown();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn a_name_that_memory_never_declared_is_no_region() {
    let default = "*default*        0x00000000         0xffffffff\n";
    let undeclared = default.replace("*default*", "DTCM     ");
    check_regions(MAP.replace(default, &format!("{default}{undeclared}")));
}

#[test]
fn line_ends_of_cr_alone_are_named() {
    let text = MAP.replace('\n', "\r");
    let of_inputs = size_check_linker::MapFile::parse(Path::new("fw.map"), text.as_bytes());
    for error in [read(&text).unwrap_err(), of_inputs.unwrap_err()] {
        assert_eq!(error.message, "the lines of `fw.map` end in CR alone");
    }
}

#[test]
fn too_many_regions_are_refused() {
    let map = MAP.replace("two words", &("R 0x0 0x1\n".repeat(1024) + "two words"));
    assert!(read(map).unwrap_err().message.contains("over 1024 memory regions"));
}
