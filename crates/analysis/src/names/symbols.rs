//! Symbols that the toolchain makes, known by their names.

/// Whether the linker made this function, to lengthen a call or to switch to or from Thumb.
pub fn is_veneer(name: &[u8]) -> bool {
    name.starts_with(b"__") && str::from_utf8(name).is_ok_and(|it| super::derived(it).is_some())
}

/// Whether this is a virtual table or type information, which no program walks to its end.
pub fn is_cpp_metadata(name: &[u8]) -> bool {
    matches!(name, [b'_', b'Z', b'T', b'V' | b'I' | b'S' | b'T' | b'C', ..])
}

/// Whether C reserves the name for the implementation.
pub fn is_reserved_in_c(name: &[u8]) -> bool {
    name.starts_with(b"_") && !name.starts_with(b"_Z") && !name.starts_with(b"_R")
}

/// Whether this function of GCC's `crtbegin.o` compares the two ends of a table that is empty.
pub fn walks_clone_table(name: &[u8]) -> bool {
    matches!(name, b"register_tm_clones" | b"deregister_tm_clones")
}
