//! What a section's name says about its contents.

/// The input sections that list constructors.
pub const CONSTRUCTORS: &[&str] = &[".preinit_array", ".init_array", ".ctors"];

/// Whether a compiler chooses this name for an input section, so that a script seldom keeps it.
pub fn is_ordinary_input(section: &str) -> bool {
    const ORDINARY: &[&str] = &[
        ".text",
        ".rodata",
        ".data",
        ".bss",
        ".ltext",
        ".lrodata",
        ".ldata",
        ".lbss",
        "COMMON",
        ".ARM.exidx",
        ".ARM.extab",
        ".eh_frame",
        ".gcc_except_table",
        ".got",
        ".plt",
    ];
    is_any_of(section, ORDINARY)
}

/// Whether the name of an output section or of a linker symbol speaks of ordinary code or data.
pub fn names_ordinary_contents(name: &str) -> bool {
    const WORDS: &[&str] = &[
        "text", "rodata", "data", "datas", "bss", "relocate", "exidx", "extab", "eh", "except",
        "got", "plt",
    ];
    name.split(['.', '_']).any(|word| WORDS.iter().any(|known| word.eq_ignore_ascii_case(known)))
}

/// Whether `section` is one of `names`, or one of them followed by a dot and more.
pub fn is_any_of(section: &str, names: &[&str]) -> bool {
    names
        .iter()
        .filter_map(|name| section.strip_prefix(name))
        .any(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Whether it is a section in which the toolchain writes about every function, used or not.
pub fn describes_all_code(section: &str) -> bool {
    [".debug", ".zdebug", ".stab", ".stack_sizes"].iter().any(|start| section.starts_with(start))
}

/// Whether a script's pattern takes all code, constants or variables, as `.rodata*` does.
pub fn takes_ordinary_inputs(pattern: &str) -> bool {
    let name = pattern.trim_end_matches(['*', '.']);
    matches!(name, "" | ".text" | ".rodata" | ".data" | ".bss" | ".sdata" | ".sbss" | "COMMON")
}

/// Whether a section is named for a kind of memory, as `.ccmram` and `.ext_flash` are.
pub fn names_memory(section: &str) -> bool {
    const MEMORIES: &[&str] = &[
        "flash",
        "rom",
        "spi",
        "ccm",
        "tcm",
        "cache",
        "dma",
        "noinit",
        "heap",
        "stack",
        "fast",
        "privileged",
        "backup",
        "shared",
    ];
    section.to_ascii_lowercase().split(['.', '_']).any(|word| {
        let word = word.trim_end_matches(|it: char| it.is_ascii_digit());
        let is_at_an_end = |memory: &&str| word.starts_with(memory) || word.ends_with(memory);
        (is_at_an_end(&"ram") && !word.ends_with("param") && !word.ends_with("gram"))
            || MEMORIES.iter().any(is_at_an_end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_is_named_for_a_memory_only_by_a_whole_word_or_its_end() {
        for name in [".ccmram", ".ext_flash", ".sram2", ".RAM_D1", ".noinit"] {
            assert!(names_memory(name), "{name}");
        }
        for name in [".commands", ".param", ".program", ".frames"] {
            assert!(!names_memory(name), "{name}");
        }
    }
}
