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

/// Whether the compiler made up this constant and its name, so that DWARF may not describe it.
pub fn is_made_up_constant(name: &str) -> bool {
    const NAMES: &[&str] = &["C", "CSWTCH", "__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"];
    const STARTS: &[&str] = &["__compound_literal", "__const.", "._anon_", "switch.table."];
    NAMES.contains(&name)
        || STARTS.iter().any(|start| name.starts_with(start))
        || is_cpp_metadata(name.as_bytes())
}

/// Whether the name alone shows that it is the compiler's runtime or the C++ library.
pub fn is_toolchain_symbol(name: &str) -> bool {
    const STARTS: &[&str] = &["__aeabi_", "__gnu_", "__libc_", "__cxa_", "_Unwind_"];
    const NAMESPACES: &[&str] = &["St", "10__cxxabiv1", "9__gnu_cxx"];
    let in_cpp = name.strip_prefix("_Z").map(|it| it.trim_start_matches(['N', 'K']));
    let in_cpp = if is_cpp_metadata(name.as_bytes()) {
        Some(name[4..].trim_start_matches('N'))
    } else {
        in_cpp
    };
    STARTS.iter().any(|start| name.starts_with(start))
        || in_cpp.is_some_and(|rest| NAMESPACES.iter().any(|it| rest.starts_with(it)))
}

/// Whether it is newlib's function that calls the constructors, or the destructors.
pub(crate) fn walks_function_array(name: &[u8]) -> bool {
    matches!(name, b"__libc_init_array" | b"__libc_fini_array")
}
