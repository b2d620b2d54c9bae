//! x86-64.

mod decode;
mod instruction;
mod references;
mod steps;
#[cfg(test)]
mod tests;

use object::{Endianness, elf};
use size_check_base::{AddressRange, Size};

use super::{Architecture, Boot, Instruction, Offsets, Processor, Run, Undecoded, WordAt};
use crate::{CallingConvention, Code, Flow, Reference, Section, StackChange, Steps, Usage};

pub(super) fn describe(_: &[Section], _: Endianness) -> Architecture {
    Architecture {
        name: Some("x86-64"),
        processor: Some(&X86_64),
        undecoded: Undecoded::Nowhere,
        boot: Boot::Entry,
        loads_unaligned_words: true,
        has_address_operands: true,
        has_uniform_plt: true,
        has_multiboot: true,
        ..Architecture::default()
    }
}

#[derive(Debug)]
struct X86_64;

impl Processor for X86_64 {
    fn decode(&self, function: AddressRange, (start, bytes): Run) -> Vec<Instruction> {
        let decoded = decode::run(bytes).map(|(offset, parts)| {
            let address = start + Size(offset as u64);
            Instruction {
                range: AddressRange::new(address, Size(parts.map_or(1, |it| it.length as u64))),
                flow: parts.map_or(Flow::Trap, |it| it.flow(address.value()).seen_from(function)),
                is_conditional: parts.is_some_and(|it| it.is_conditional()),
                stack: parts.map_or(StackChange::Unknown, |it| it.stack_change()),
            }
        });
        decoded.collect()
    }

    fn survey(&self, (start, bytes): Run, found: &mut dyn FnMut(Flow, StackChange)) {
        for (offset, parts) in decode::run(bytes) {
            let Some(parts) = parts else { continue };
            found(parts.flow(start.value().wrapping_add(offset as u64)), parts.stack_change());
        }
    }

    fn add_steps(&self, (start, bytes): Run, steps: &mut Steps) {
        steps::add(start.value(), bytes, steps);
    }

    fn convention(&self) -> &'static CallingConvention {
        &steps::CONVENTION
    }

    fn references(&self, runs: &[Run], _: WordAt) -> Code {
        let mut code = Code::default();
        runs.iter().for_each(|&(start, bytes)| references::add(start, bytes, &mut code));
        code
    }

    fn operands_holding<'a>(&self, value: u32, run: Run<'a>, is_code: bool) -> Offsets<'a> {
        let holding = operands(run, is_code).enumerate().filter(move |(_, it)| it.contains(&value));
        Box::new(holding.map(|(offset, _)| offset))
    }

    fn each_operand(&self, run: Run, is_code: bool, found: &mut dyn FnMut(u32)) {
        operands(run, is_code).flatten().for_each(found);
    }

    /// Only the large code model counts from the GOT, and its offsets are mostly negative.
    fn may_be_got_offset(&self, reference: &Reference) -> bool {
        reference.usage == Usage::Value && reference.target.value() > u32::MAX.into()
    }

    /// Until it is relocated an operand is zero, so its target is the end of the instruction.
    fn is_relocated_at(&self, reference: &Reference, offset: u64) -> bool {
        let opcode_length = offset.wrapping_sub(reference.site.value());
        let rest_length = reference.target.value().wrapping_sub(offset);
        match reference.usage {
            Usage::Branch => opcode_length <= 2 && rest_length == 4,
            _ => opcode_length <= 8 && (4..=8).contains(&rest_length),
        }
    }

    fn is_nop_fill(&self, bytes: &[u8]) -> bool {
        const NOP_BYTES: &[u8] = b"\x00\x0f\x1f\x2e\x40\x44\x66\x80\x84\x90\xcc";
        matches!(bytes, [0x66 | 0x0f | 0x90, ..])
            && bytes.iter().all(|byte| NOP_BYTES.contains(byte))
    }

    fn relocation_distance(&self, kind: u32, addend: i64, section: &Section) -> Option<i64> {
        match elf::RelocationType(kind) {
            // The processor counts from the instruction's end, usually 4 bytes past the operand.
            elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 if section.executable => addend.checked_add(4),
            elf::R_X86_64_PC32 if section.name == ".eh_frame" => Some(addend),
            elf::R_X86_64_64 | elf::R_X86_64_32 | elf::R_X86_64_32S => Some(addend),
            _ => None,
        }
    }
}

/// The four bytes at each offset, read as an address and, in code, as a distance from their end.
fn operands((start, bytes): Run, is_code: bool) -> impl Iterator<Item = [u32; 2]> {
    bytes.windows(4).enumerate().map(move |(offset, bytes)| {
        let operand = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        let end = (start.value() as u32).wrapping_add(offset as u32).wrapping_add(4);
        [operand, if is_code { end.wrapping_add(operand) } else { operand }]
    })
}
