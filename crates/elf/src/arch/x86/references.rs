//! References in x86-64 code: branches, RIP-relative operands, displacements and immediates.

use size_check_base::Address;

use super::decode;
use super::instruction::{Instruction, Map, Memory};
use crate::{Code, Flow, Usage};

pub(super) fn add(start: Address, bytes: &[u8], code: &mut Code) {
    // A gap of zeros would decode as additions.
    if bytes.iter().all(|&byte| byte == 0) {
        return;
    }
    for (offset, instruction) in decode::run(bytes) {
        match instruction {
            None => code.is_garbled |= bytes[offset..].iter().take(16).any(|&byte| byte != 0),
            Some(instruction) if is_padding(&instruction, &bytes[offset..]) => {}
            Some(instruction) => {
                refer(start.value().wrapping_add(offset as u64), &instruction, code)
            }
        }
    }
}

fn refer(site: u64, instruction: &Instruction, code: &mut Code) {
    let (next, flow) = (site.wrapping_add(instruction.length as u64), instruction.flow(site));
    let is_lea = (instruction.map, instruction.opcode) == (Map::OneByte, 0x8d);
    // HLT goes on after an interrupt, but at a function's end it stands for "never reached".
    let is_halt = (instruction.map, instruction.opcode) == (Map::OneByte, 0xf4);
    code.falls_through = instruction.is_conditional() || (flow == Flow::Next && !is_halt);
    match instruction.memory.filter(|_| !instruction.prefixes.thread_segment) {
        Some(Memory::RipRelative(offset)) => {
            let usage = if is_lea { Usage::Relative } else { Usage::Access };
            code.refer(site, next.wrapping_add_signed(offset), usage);
        }
        Some(Memory::Absolute(address)) => {
            code.refer(site, address as u64, if is_lea { Usage::Value } else { Usage::Access });
        }
        Some(Memory::Based { displacement, is_wide: true, .. }) => {
            code.refer(site, displacement as u64, Usage::Indexed);
        }
        _ => {}
    }
    match (flow, instruction.immediate) {
        (Flow::Call(target) | Flow::Jump(target), _) => {
            code.refer(site, target.value(), Usage::Branch)
        }
        (_, Some((value, size @ 4..))) => {
            code.refer(site, value as u64, Usage::Value);
            // The operand's size decides whether 32 bits are sign-extended, so both are offered.
            if size == 4 && value < 0 {
                code.refer(site, (value as u32).into(), Usage::Value);
            }
        }
        _ => {}
    }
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
        add(Address::new(0x1000), bytes, &mut code);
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
