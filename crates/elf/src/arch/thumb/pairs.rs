//! Finds MOVW/MOVT pairs by their value, in bytes where it is not known which are instructions.

use super::decode;
use super::instruction::Instruction::{MoveHigh, MoveLow};
use crate::arch::OPERAND_REACH;
use crate::occurrences::occurrences;

/// The offsets of each MOVW of `value`'s low half that a MOVT of its high half completes.
pub(super) fn holding(code: &[u8], value: u32) -> impl Iterator<Item = usize> {
    let candidates = occurrences(code, decode::move_low_start(value as u16).to_le_bytes());
    candidates.filter(move |&offset| values_at(code, offset).any(|built| built == value))
}

/// What a MOVW at `offset` builds with each MOVT to its register that follows closely.
pub(super) fn values_at(code: &[u8], offset: usize) -> impl Iterator<Item = u32> {
    let at = move |offset: usize| Some(decode::one(0, code.get(offset..)?)?.0);
    let first = at(offset);
    let reach = if matches!(first, Some(MoveLow { .. })) { OPERAND_REACH } else { 0 };
    (offset + 4..offset + reach).step_by(2).filter_map(move |later| match (first?, at(later)?) {
        (MoveLow { to: register, half: low }, MoveHigh { to, half }) if to == register => {
            Some(u32::from(half) << 16 | u32::from(low))
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_pair_must_build_the_whole_address_in_one_register() {
        // nop; movw r1, #0xabcd; movw r2, #0xabcd; movt r1, #0x0801
        let code =
            [0x00, 0xbf, 0x4a, 0xf6, 0xcd, 0x31, 0x4a, 0xf6, 0xcd, 0x32, 0xc0, 0xf6, 0x01, 0x01];
        assert_eq!(holding(&code, 0x0801_abcd).collect::<Vec<_>>(), [2]);
        assert_eq!(holding(&code, 0x0800_abcd).count(), 0);
    }
}
