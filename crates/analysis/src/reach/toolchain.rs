//! What compilers, linkers and their libraries are known to name and to keep.

use super::Root;

/// Why every linker keeps a section of this name, whatever the script says.
pub(super) fn always_kept(section: &str) -> Option<Root> {
    const INITIALIZERS: &[&str] =
        &[".preinit_array", ".init_array", ".fini_array", ".ctors", ".dtors"];
    if matches!(section, ".init" | ".fini") || is_any_of(section, INITIALIZERS) {
        Some(Root::Initializer)
    } else if matches!(section, ".interp" | ".jcr" | ".eh_frame_hdr" | ".sframe")
        || is_any_of(section, &[".note"])
    {
        Some(Root::Runtime)
    } else {
        is_any_of(section, &[".gnu.sgstubs"]).then_some(Root::Export)
    }
}

/// Why a symbol of this name is kept, wherever it lies.
pub(super) fn kept_symbol(name: &[u8]) -> Option<Root> {
    match name {
        b"_init" | b"_fini" => Some(Root::Initializer),
        // glibc's `crt1.o` defines these for the C library to look up.
        b"_IO_stdin_used" | b"_dl_relocate_static_pie" => Some(Root::Runtime),
        // The entry functions of a TrustZone image, which another image calls.
        _ => name.starts_with(b"__acle_se_").then_some(Root::Export),
    }
}

/// Whether a compiler chooses this name for an input section, so that a script seldom keeps it.
pub(super) fn is_ordinary_input(section: &str) -> bool {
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
pub(super) fn names_ordinary_contents(name: &str) -> bool {
    const WORDS: &[&str] = &[
        "text", "rodata", "data", "datas", "bss", "relocate", "exidx", "extab", "eh", "except",
        "got", "plt",
    ];
    name.split(['.', '_']).any(|word| WORDS.iter().any(|known| word.eq_ignore_ascii_case(known)))
}

/// Whether `section` is one of `names`, or one of them followed by a dot and more.
pub(super) fn is_any_of(section: &str, names: &[&str]) -> bool {
    // Where the name would end is quicker to look at than the name.
    let ends_there = |name: &str| matches!(section.as_bytes().get(name.len()), None | Some(b'.'));
    names.iter().any(|name| ends_there(name) && section.starts_with(name))
}

/// Whether the linker made this function to lengthen a call.
pub(super) fn is_veneer(name: &[u8]) -> bool {
    name.starts_with(b"__")
        && (name.ends_with(b"_veneer") || (name.starts_with(b"__Thumb") && holds(name, b"Thunk_")))
}

/// Whether this is a virtual table or type information, which no program walks to its end.
pub(super) fn is_cpp_metadata(name: &[u8]) -> bool {
    matches!(name, [b'_', b'Z', b'T', b'V' | b'I' | b'S' | b'T' | b'C', ..])
}

/// Whether C reserves the name for the implementation.
pub(super) fn is_reserved_in_c(name: &[u8]) -> bool {
    name.starts_with(b"_") && !name.starts_with(b"_Z") && !name.starts_with(b"_R")
}

/// Whether this function of GCC's `crtbegin.o` compares the two ends of a table that is empty.
pub(super) fn walks_clone_table(name: &[u8]) -> bool {
    matches!(name, b"register_tm_clones" | b"deregister_tm_clones")
}

fn holds(name: &[u8], part: &[u8]) -> bool {
    name.windows(part.len()).any(|window| window == part)
}

/// Whether it is a section in which the toolchain writes about every function, used or not.
pub(super) fn describes_all_code(section: &str) -> bool {
    [".debug", ".zdebug", ".stab", ".stack_sizes"].iter().any(|start| section.starts_with(start))
}

/// Whether a script's pattern takes all code, constants or variables, as `.rodata*` does.
pub(super) fn takes_ordinary_inputs(pattern: &str) -> bool {
    let name = pattern.trim_end_matches(['*', '.']);
    matches!(name, "" | ".text" | ".rodata" | ".data" | ".bss" | ".sdata" | ".sbss" | "COMMON")
}

/// Whether a section is named for a kind of memory, as `.ccmram` and `.ext_flash` are.
pub(super) fn names_memory(section: &str) -> bool {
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
