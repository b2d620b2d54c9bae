//! A symbol to define in a section.

use object::elf::{self, SymbolBind, SymbolType};

/// Global unless said otherwise. A function or an object reaches to the next one in its section, or
/// to the section's end.
#[derive(Clone, Debug)]
pub struct Symbol {
    pub(crate) name: String,
    pub(crate) kind: SymbolType,
    pub(crate) binding: SymbolBind,
    pub(crate) size: Option<u64>,
}

impl Symbol {
    /// On Cortex-M its value has the Thumb bit.
    pub fn function(name: &str) -> Self {
        Self::new(name, elf::STT_FUNC)
    }

    pub fn object(name: &str) -> Self {
        Self::new(name, elf::STT_OBJECT)
    }

    pub fn thread_local(name: &str) -> Self {
        Self::new(name, elf::STT_TLS)
    }

    /// With no type and no size.
    pub fn label(name: &str) -> Self {
        Self::new(name, elf::STT_NOTYPE).sized(0)
    }

    fn new(name: &str, kind: SymbolType) -> Self {
        Self { name: name.into(), kind, binding: elf::STB_GLOBAL, size: None }
    }

    pub fn local(self) -> Self {
        Self { binding: elf::STB_LOCAL, ..self }
    }

    pub fn weak(self) -> Self {
        Self { binding: elf::STB_WEAK, ..self }
    }

    pub fn sized(self, size: u64) -> Self {
        Self { size: Some(size), ..self }
    }
}
