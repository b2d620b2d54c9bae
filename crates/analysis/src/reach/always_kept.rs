//! What every linker keeps, by the name of a section or a symbol.

use super::Root;
use crate::names::sections::is_any_of;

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
