//! References in x86-64 code: branches, RIP-relative operands, displacements and immediates.

mod instruction;

use super::{Code, Usage};
use crate::Address;
use instruction::{Instruction, Map, Memory};

pub(super) fn decode(start: Address, bytes: &[u8], code: &mut Code) {
    // Zeros decode as additions, and in odd numbers they run over the end.
    if bytes.iter().all(|&byte| byte == 0) {
        return;
    }
    let mut offset = 0;
    while offset < bytes.len() {
        let site = start.value().wrapping_add(offset as u64);
        let Some(instruction) = instruction::decode(&bytes[offset..]) else {
            code.is_garbled |= bytes[offset..].iter().take(16).any(|&byte| byte != 0);
            offset += 1;
            continue;
        };
        if !is_padding(&instruction, &bytes[offset..]) {
            code.falls_through = !ends_flow(&instruction);
            refer(site, &instruction, code);
        }
        offset += instruction.length;
    }
}

fn refer(site: u64, instruction: &Instruction, code: &mut Code) {
    let next = site.wrapping_add(instruction.length as u64);
    let is_lea = (instruction.map, instruction.opcode) == (Map::OneByte, 0x8d);
    match instruction.memory.filter(|_| !instruction.is_thread_relative) {
        Some(Memory::RipRelative(offset)) => {
            let usage = if is_lea { Usage::Relative } else { Usage::Access };
            code.refer(site, next.wrapping_add_signed(offset), usage);
        }
        Some(Memory::Absolute(address)) => {
            code.refer(site, address as u64, if is_lea { Usage::Value } else { Usage::Access });
        }
        Some(Memory::Indexed(address)) => code.refer(site, address as u64, Usage::Indexed),
        None => {}
    }
    match instruction.immediate {
        Some((offset, _)) if is_branch(instruction) => {
            code.refer(site, next.wrapping_add_signed(offset), Usage::Branch);
        }
        Some((value, size @ 4..)) => {
            code.refer(site, value as u64, Usage::Value);
            // The operand's size decides whether 32 bits are sign-extended, so both are offered.
            if size == 4 && value < 0 {
                code.refer(site, (value as u32).into(), Usage::Value);
            }
        }
        _ => {}
    }
}

fn is_branch(instruction: &Instruction) -> bool {
    matches!(
        (instruction.map, instruction.opcode),
        (Map::OneByte, 0x70..=0x7f | 0xe0..=0xe3 | 0xe8 | 0xe9 | 0xeb) | (Map::TwoByte, 0x80..=0x8f)
    )
}

/// Returns, jumps, traps, and calls: one that ends a function does not return.
fn ends_flow(instruction: &Instruction) -> bool {
    matches!(
        (instruction.map, instruction.opcode, instruction.extension),
        (Map::OneByte, 0xc2 | 0xc3 | 0xca | 0xcb | 0xcf | 0xe8 | 0xe9 | 0xeb | 0xf4, _)
            | (Map::OneByte, 0xff, 2..=5)
            | (Map::TwoByte, 0x07 | 0x0b | 0x35 | 0xb9 | 0xff, _)
    )
}

/// NOP in its many lengths, INT3, and a pair of zeros.
fn is_padding(instruction: &Instruction, bytes: &[u8]) -> bool {
    matches!(
        (instruction.map, instruction.opcode),
        (Map::OneByte, 0x90 | 0xcc) | (Map::TwoByte, 0x1f)
    ) || bytes.starts_with(&[0, 0])
}

#[cfg(test)]
mod tests {
    use super::*;
    use Usage::*;

    fn targets(bytes: &[u8]) -> Vec<(Usage, u64)> {
        let mut code = Code::default();
        decode(Address::new(0x1000), bytes, &mut code);
        assert!(!code.is_garbled);
        code.references.iter().map(|r| (r.usage, r.target.value())).collect()
    }

    #[test]
    fn a_rip_relative_operand_counts_from_the_end_of_the_immediate() {
        // movl $7, 0x10(%rip)
        let code = [0xc7, 0x05, 0x10, 0, 0, 0, 7, 0, 0, 0];
        assert_eq!(targets(&code), [(Access, 0x101a), (Value, 7)]);
    }

    #[test]
    fn a_vector_instruction_is_stepped_over_whole() {
        // vpshufd $0xe8, 0x20(%rip), %ymm0; call .
        let code = [0xc5, 0xfd, 0x70, 0x05, 0x20, 0, 0, 0, 0xe8, 0xe8, 0xfb, 0xff, 0xff, 0xff];
        assert_eq!(targets(&code), [(Access, 0x1029), (Branch, 0x1009)]);
    }

    #[test]
    fn an_offset_in_thread_storage_is_no_address() {
        // mov %fs:0x28, %rax; mov 0x4000(,%rdi,8), %rax
        let code = [0x64, 0x48, 0x8b, 4, 0x25, 0x28, 0, 0, 0, 0x48, 0x8b, 4, 0xfd, 0, 0x40, 0, 0];
        assert_eq!(targets(&code), [(Indexed, 0x4000)]);
    }
}
