//! The bytes and relocations that a piece of a section stands for.

use object::elf::{self, RelocationType};
use object::{RelocationEncoding, RelocationFlags, RelocationKind};

use crate::Target;
use crate::section::Piece;

#[derive(Default)]
pub(crate) struct Encoded<'a> {
    pub bytes: Vec<u8>,
    pub is_code: bool,
    pub references: Vec<Reference<'a>>,
}

pub(crate) struct Reference<'a> {
    pub offset: u64,
    pub symbol: &'a str,
    pub addend: i64,
    pub flags: RelocationFlags,
}

pub(crate) fn encode(piece: &Piece, target: Target) -> Encoded<'_> {
    match piece {
        Piece::Symbol(_) => Encoded::default(),
        Piece::Data(bytes) => Encoded { bytes: bytes.clone(), ..Encoded::default() },
        Piece::Instructions(bytes) => code(bytes, Vec::new()),
        Piece::Nops(size) => nops(*size, target),
        Piece::Address(symbol) => address(symbol, target),
        Piece::Call(symbol) => call(symbol, target),
        Piece::LoadAddress(symbol) => load_address(symbol, target),
    }
}

fn nops(size: usize, target: Target) -> Encoded<'static> {
    let nop: &[u8] = match target {
        Target::CortexM => &[0x00, 0xbf],
        Target::CortexA => &[0x00, 0xf0, 0x20, 0xe3],
        Target::X86_64 => &[0x90],
        Target::RiscV32 => &[0x13, 0, 0, 0],
        Target::PowerPc | Target::PowerPc64 => &[0x60, 0, 0, 0],
    };
    assert!(size.is_multiple_of(nop.len()), "{size} bytes are no whole number of instructions");
    code(&nop.repeat(size / nop.len()), Vec::new())
}

fn address(symbol: &str, target: Target) -> Encoded<'_> {
    let flags = RelocationFlags::Generic {
        kind: RelocationKind::Absolute,
        encoding: RelocationEncoding::Generic,
        size: target.address_size() * 8,
    };
    Encoded {
        bytes: vec![0; target.address_size().into()],
        is_code: false,
        references: vec![Reference { offset: 0, symbol, addend: 0, flags }],
    }
}

fn call(symbol: &str, target: Target) -> Encoded<'_> {
    // Arm keeps the addend, which undoes the program counter's lead, inside the instruction.
    match target {
        Target::CortexM => {
            code(&[0xff, 0xf7, 0xfe, 0xff], vec![at(0, symbol, elf::R_ARM_THM_PC22)])
        }
        Target::CortexA => code(&[0xfe, 0xff, 0xff, 0xeb], vec![at(0, symbol, elf::R_ARM_CALL)]),
        Target::X86_64 => {
            let operand = Reference { addend: -4, ..at(1, symbol, elf::R_X86_64_PLT32) };
            code(&[0xe8, 0, 0, 0, 0], vec![operand])
        }
        _ => panic!("calls are not encoded for {target:?}"),
    }
}

fn load_address(symbol: &str, target: Target) -> Encoded<'_> {
    let halves = |low, high| vec![at(0, symbol, low), at(4, symbol, high)];
    match target {
        Target::CortexM => code(
            &[0x40, 0xf2, 0, 0, 0xc0, 0xf2, 0, 0],
            halves(elf::R_ARM_THM_MOVW_ABS_NC, elf::R_ARM_THM_MOVT_ABS),
        ),
        Target::CortexA => code(
            &[0, 0, 0x00, 0xe3, 0, 0, 0x40, 0xe3],
            halves(elf::R_ARM_MOVW_ABS_NC, elf::R_ARM_MOVT_ABS),
        ),
        Target::X86_64 => {
            code(&[0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0], vec![at(2, symbol, elf::R_X86_64_64)])
        }
        _ => panic!("address loads are not encoded for {target:?}"),
    }
}

fn code<'a>(bytes: &[u8], references: Vec<Reference<'a>>) -> Encoded<'a> {
    Encoded { bytes: bytes.into(), is_code: true, references }
}

fn at(offset: u64, symbol: &str, r_type: RelocationType) -> Reference<'_> {
    Reference { offset, symbol, addend: 0, flags: RelocationFlags::Elf { r_type } }
}
