//! An input section, built up piece by piece as in assembly.

use object::elf::{self, SectionFlags, SectionType};

use crate::Symbol;

#[derive(Clone, Debug)]
pub struct Section {
    pub(crate) name: String,
    pub(crate) kind: SectionType,
    pub(crate) flags: SectionFlags,
    pub(crate) alignment: u64,
    pub(crate) pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
pub(crate) enum Piece {
    Symbol(Symbol),
    Data(Vec<u8>),
    Instructions(Vec<u8>),
    Nops(usize),
    Address(String),
    Call(String),
    LoadAddress(String),
}

impl Section {
    /// An empty PROGBITS section aligned to 4. `flags` are the assembler's letters: `a`llocated,
    /// `w`ritable, e`x`ecutable, `T`hread-local and `R`etained.
    pub fn new(name: &str, flags: &str) -> Self {
        let flag = |letter| match letter {
            'a' => elf::SHF_ALLOC,
            'w' => elf::SHF_WRITE,
            'x' => elf::SHF_EXECINSTR,
            'T' => elf::SHF_TLS,
            'R' => elf::SHF_GNU_RETAIN,
            _ => panic!("`{letter}` is not a section flag"),
        };
        let flags = flags.chars().map(flag).fold(SectionFlags(0), |all, flag| all | flag);
        Self { name: name.into(), kind: elf::SHT_PROGBITS, flags, alignment: 4, pieces: Vec::new() }
    }

    /// `.text.NAME` with the function `NAME`, as yet empty.
    pub fn function(name: &str) -> Self {
        Self::new(&format!(".text.{name}"), "ax").symbol(Symbol::function(name))
    }

    /// `.rodata.NAME` with the object `NAME`, of bytes that are not zero.
    pub fn constant(name: &str, size: usize) -> Self {
        Self::new(&format!(".rodata.{name}"), "a").symbol(Symbol::object(name)).fill(size, 0x5a)
    }

    /// `.data.NAME` with the object `NAME`, of bytes that are not zero.
    pub fn variable(name: &str, size: usize) -> Self {
        Self::new(&format!(".data.{name}"), "aw").symbol(Symbol::object(name)).fill(size, 0x11)
    }

    /// `.bss.NAME` with the object `NAME`.
    pub fn zeroed(name: &str, size: usize) -> Self {
        Self::new(&format!(".bss.{name}"), "aw").nobits().symbol(Symbol::object(name)).zeros(size)
    }

    pub fn nobits(self) -> Self {
        self.of_type(elf::SHT_NOBITS.0)
    }

    /// Sets `sh_type`.
    pub fn of_type(self, kind: u32) -> Self {
        Self { kind: SectionType(kind), ..self }
    }

    pub fn aligned(self, alignment: u64) -> Self {
        Self { alignment, ..self }
    }

    /// Defines a symbol at the current offset.
    pub fn symbol(self, symbol: Symbol) -> Self {
        self.then(Piece::Symbol(symbol))
    }

    pub fn bytes(self, bytes: &[u8]) -> Self {
        self.then(Piece::Data(bytes.into()))
    }

    pub fn fill(self, count: usize, byte: u8) -> Self {
        self.then(Piece::Data(vec![byte; count]))
    }

    pub fn zeros(self, count: usize) -> Self {
        self.fill(count, 0)
    }

    /// A 32-bit little-endian constant.
    pub fn word(self, value: u32) -> Self {
        self.bytes(&value.to_le_bytes())
    }

    /// A symbol's address as data, 4 or 8 bytes wide.
    pub fn address(self, symbol: &str) -> Self {
        self.then(Piece::Address(symbol.into()))
    }

    /// Machine code. On Arm, mapping symbols tell it from data.
    pub fn instructions(self, code: &[u8]) -> Self {
        self.then(Piece::Instructions(code.into()))
    }

    /// `size` bytes of instructions that do nothing.
    pub fn nops(self, size: usize) -> Self {
        self.then(Piece::Nops(size))
    }

    /// `bl` (4 bytes) or `call` (5 bytes).
    pub fn call(self, symbol: &str) -> Self {
        self.then(Piece::Call(symbol.into()))
    }

    /// `movw` and `movt` (8 bytes) or `movabs` (10 bytes) of a symbol's address.
    pub fn load_address(self, symbol: &str) -> Self {
        self.then(Piece::LoadAddress(symbol.into()))
    }

    fn then(mut self, piece: Piece) -> Self {
        self.pieces.push(piece);
        self
    }
}
