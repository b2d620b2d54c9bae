//! A minimal firmware, and a sound script for it.

use crate::{Object, Section, Symbol, Target};

/// Links [`Object::startup`] into 256 KiB of `FLASH` at 0x08000000 and 64 KiB of `RAM` at
/// 0x20000000. Each output section is one line, so that a test can replace it.
pub const SCRIPT: &str = "\
ENTRY(Reset_Handler)
MEMORY
{
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 256K
  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 64K
}
_estack = ORIGIN(RAM) + LENGTH(RAM);
SECTIONS
{
  .isr_vector : { KEEP(*(.isr_vector)) } >FLASH
  .text : { *(.text .text.*) } >FLASH
  .rodata : { *(.rodata .rodata.*) . = ALIGN(4); } >FLASH
  .data : { . = ALIGN(4); _sdata = .; *(.data .data.*) . = ALIGN(4); _edata = .; } >RAM AT>FLASH
  _sidata = LOADADDR(.data);
  .bss : { . = ALIGN(4); _sbss = .; *(.bss .bss.*) . = ALIGN(4); _ebss = .; } >RAM
}
";

impl Object {
    /// `Reset_Handler`, which holds the addresses of `_estack`, `_sidata`, `_sdata`, `_edata`,
    /// `_sbss`, `_ebss` and `table`; `table` (300 bytes), `settings` (24) and `state` (200); and on
    /// Cortex-M `vectors` in `.isr_vector`, with `Default_Handler`. It links, but does not run.
    pub fn startup(target: Target) -> Self {
        let mut object = Self::new(target).named("startup.o");
        if target == Target::CortexM {
            object = object
                .with(Section::vector_table(".isr_vector", "_estack", "Reset_Handler"))
                .with(Section::function("Default_Handler").nops(4));
        }
        let symbols = ["_estack", "_sidata", "_sdata", "_edata", "_sbss", "_ebss", "table"];
        object
            .with(Section::reset_handler(target, &symbols))
            .with(Section::constant("table", 300))
            .with(Section::variable("settings", 24))
            .with(Section::zeroed("state", 200))
    }
}

impl Section {
    /// The 16 system entries of a Cortex-M table, as the object `vectors`.
    pub fn vector_table(name: &str, stack: &str, reset: &str) -> Self {
        let table = Self::new(name, "a").symbol(Symbol::object("vectors"));
        (2..16).fold(table.address(stack).address(reset), |table, entry| match entry {
            7..=10 | 13 => table.word(0),
            _ => table.address("Default_Handler"),
        })
    }

    /// `.text.Reset_Handler`, which refers to `symbols` as compiled code would.
    pub fn reset_handler(target: Target, symbols: &[&str]) -> Self {
        let refer = if target == Target::X86_64 { Self::load_address } else { Self::address };
        let start = Self::function("Reset_Handler").nops(8);
        symbols.iter().fold(start, |section, symbol| refer(section, symbol))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Linker, Project};

    #[test]
    fn calls_and_address_loads_link_on_the_first_class_targets() {
        for target in [Target::CortexM, Target::CortexA, Target::X86_64] {
            let main = Object::new(target)
                .compiled_from("main.c")
                .with(Section::function("main").call("Reset_Handler").load_address("state"));
            for project in Project::per_linker() {
                project.write("link.ld", SCRIPT);
                let usage = project.link(&[&Object::startup(target), &main], &[]);
                assert_eq!(usage["RAM"], 24 + 200);
                assert_eq!(usage["FLASH"], project.flat_binary_size());
            }
        }
    }

    #[test]
    fn the_other_targets_link_with_lld() {
        for target in [Target::RiscV32, Target::PowerPc, Target::PowerPc64] {
            let project = Project::new(Linker::Lld);
            project.write("link.ld", SCRIPT);
            assert!(project.link(&[&Object::startup(target)], &[])["RAM"] >= 24 + 200);
        }
    }
}
