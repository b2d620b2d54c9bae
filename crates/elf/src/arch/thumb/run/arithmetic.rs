//! The instructions that compute with registers.

use super::super::decode::signed;
use super::super::instruction::Instruction::{self, *};
use super::super::operands::*;
use super::state::{CARRY, NEGATIVE, OVERFLOW, State, Status, ZERO};
use crate::machine::Value;

/// The lowest `bits` of a word, which are 1 to 32.
fn ones(bits: u8) -> u32 {
    u32::MAX >> (32 - bits)
}

fn extend(value: u32, bits: u8, is_signed: bool) -> u32 {
    if is_signed { signed(value, bits.into()) } else { value & ones(bits) }
}

/// The result and the last bit that was shifted out. `bits` is not zero.
fn shift(value: Value, shift: Shift, bits: u32, carry: Option<bool>) -> (Value, Option<bool>) {
    let left = |bits: u32| value.move_bits(|word| word.checked_shl(bits).unwrap_or(0));
    let right = |bits: u32| value.move_bits(|word| word.checked_shr(bits).unwrap_or(0));
    let signed_right = |bits: u32| value.move_bits(|word| (word as i32 >> bits.min(31)) as u32);
    match shift {
        Shift::Left => (left(bits), left(bits - 1).bit(31)),
        Shift::Right => (right(bits), right(bits - 1).bit(0)),
        Shift::SignedRight => (signed_right(bits), signed_right(bits - 1).bit(0)),
        Shift::Rotate => {
            let rotated = value.move_bits(|word| word.rotate_right(bits));
            (rotated, rotated.bit(31))
        }
        Shift::RotateWithCarry => {
            let top =
                carry.map_or(Value::partly(0, !(1 << 31)), |it| Value::of(u32::from(it) << 31));
            (right(1).or(top), value.bit(0))
        }
    }
}

impl State {
    /// The operand's value, and the carry that a logical instruction takes from it.
    #[inline(always)]
    pub(super) fn operand(&self, operand: Operand) -> (Value, Option<bool>) {
        let carry = self.status.flag(CARRY);
        match operand {
            // A constant that is one byte, rotated, gives its top bit.
            Operand::Immediate(value)
                if value > 0xff && value >> value.trailing_zeros() <= 0xff =>
            {
                (Value::of(value), Some(value >> 31 == 1))
            }
            Operand::Immediate(value) => (Value::of(value), carry),
            Operand::Plain(register) => (self.get(register), carry),
            Operand::Shifted { register, shift: kind, bits } => {
                shift(self.get(register), kind, bits.into(), carry)
            }
            Operand::ShiftedBy { register, shift: kind, by } => {
                match self.get(by).and(Value::of(0xff)).get() {
                    None => (Value::UNKNOWN, None),
                    Some(0) => (self.get(register), carry),
                    Some(bits) => shift(self.get(register), kind, bits, carry),
                }
            }
        }
    }

    /// The result of a move or a logical operation, with its flags.
    #[inline(always)]
    pub(super) fn logical(
        &mut self,
        result: Value,
        carry: Option<bool>,
        sets_flags: bool,
    ) -> Value {
        if sets_flags {
            self.status.set_by(result);
            self.status.set(CARRY, carry);
        }
        result
    }

    #[inline(always)]
    pub(super) fn compute(
        &mut self,
        operation: Operation,
        left: Register,
        right: Operand,
        sets_flags: bool,
    ) -> Value {
        let (left, (right, carry)) = (self.get(left), self.operand(right));
        let (left, right, carry) = match operation {
            Operation::Add => (left, right, Some(false)),
            Operation::AddWithCarry => (left, right, self.status.flag(CARRY)),
            Operation::Subtract => (left, right.not(), Some(true)),
            Operation::SubtractWithCarry => (left, right.not(), self.status.flag(CARRY)),
            Operation::ReverseSubtract => (left.not(), right, Some(true)),
            Operation::And => return self.logical(left.and(right), carry, sets_flags),
            Operation::AndNot => return self.logical(left.and(right.not()), carry, sets_flags),
            Operation::Or => return self.logical(left.or(right), carry, sets_flags),
            Operation::OrNot => return self.logical(left.or(right.not()), carry, sets_flags),
            Operation::Xor => return self.logical(left.xor(right), carry, sets_flags),
        };
        let (Some(left), Some(right), Some(carry)) = (left.get(), right.get(), carry) else {
            if sets_flags {
                self.status = Status::default();
                // One known bit that differs shows that two words are not equal.
                let compares = operation == Operation::Subtract;
                self.status.set(ZERO, left.xor(right.not()).is_zero().filter(|_| compares));
            }
            return Value::UNKNOWN;
        };
        let wide = u64::from(left) + u64::from(right) + u64::from(carry);
        let sum = wide as u32;
        if sets_flags {
            let flag = |flag: u8, is_set: bool| flag * u8::from(is_set);
            let bits = flag(NEGATIVE, sum >> 31 == 1)
                | flag(ZERO, sum == 0)
                | flag(CARRY, wide >> 32 == 1)
                | flag(OVERFLOW, ((left ^ sum) & (right ^ sum)) >> 31 == 1);
            self.status = Status { bits, known: 0xf };
        }
        Value::of(sum)
    }

    /// The instructions that are rare enough to be kept out of the loop that runs the others.
    #[inline(never)]
    pub(super) fn compute_rare(&mut self, instruction: Instruction, is_in_block: bool) {
        let (to, value) = match instruction {
            Rearrange { how, to, from } => (to, rearrange(how, self.get(from))),
            Extend { to, from, rotation, bits, is_signed, add } => {
                let part = |word: u32| extend(word.rotate_right(rotation.into()), bits, is_signed);
                let value = self.get(from).move_bits(part);
                (to, add.map_or(value, |add| value.with(self.get(add), u32::wrapping_add)))
            }
            ExtractBits { to, from, lowest, bits, is_signed } => {
                (to, self.get(from).move_bits(|word| extend(word >> lowest, bits, is_signed)))
            }
            InsertBits { to, from, lowest, bits } => {
                let new = from.map_or(Value::of(0), |from| self.get(from));
                let kept = self.get(to).and(Value::of(!(ones(bits) << lowest)));
                (to, kept.or(new.move_bits(|word| (word & ones(bits)) << lowest)))
            }
            Saturate { to, value, bits, is_signed } => {
                let span = 1i64 << (bits - u8::from(is_signed));
                let least = if is_signed { -span } else { 0 };
                let clamp = |word: u32| i64::from(word as i32).clamp(least, span - 1) as u32;
                (to, self.operand(value).0.map(clamp))
            }
            Multiply { to, left, right, flags } => {
                let product = self.get(left).with(self.get(right), u32::wrapping_mul);
                if flags.are_set(is_in_block) {
                    self.status.set_by(product);
                }
                (to, product)
            }
            MultiplyAdd { to, left, right, sum, subtracts } => {
                let product = self.get(left).with(self.get(right), u32::wrapping_mul);
                let combine = if subtracts { u32::wrapping_sub } else { u32::wrapping_add };
                (to, self.get(sum).with(product, combine))
            }
            MultiplyLong { low, high, left, right, is_signed, adds } => {
                let word = |register| self.get(register).get();
                let widen = |it: u32| if is_signed { it as i32 as u64 } else { it.into() };
                let result = || {
                    let before = if adds { (word(high)?, word(low)?) } else { (0, 0) };
                    let product = widen(word(left)?).wrapping_mul(widen(word(right)?));
                    Some(product.wrapping_add(u64::from(before.0) << 32 | u64::from(before.1)))
                };
                let [lower, upper] = [0, 32].map(|bits| {
                    result().map_or(Value::UNKNOWN, |it| Value::of((it >> bits) as u32))
                });
                self.set(low, lower);
                (high, upper)
            }
            Divide { to, left, right, is_signed } => {
                // At reset a division by zero gives zero, and does not fault.
                let divide = |left: u32, right: u32| match right {
                    0 => 0,
                    _ if is_signed => (left as i32).wrapping_div(right as i32) as u32,
                    _ => left / right,
                };
                (to, self.get(left).with(self.get(right), divide))
            }
            Select { to, condition, first, second, otherwise } => {
                let [first, second] =
                    [first, second].map(|it| it.map_or(Value::of(0), |it| self.get(it)));
                let value = match (self.status.satisfies(condition), otherwise) {
                    (None, _) => Value::UNKNOWN,
                    (Some(true), _) => first,
                    (_, Otherwise::Same) => second,
                    (_, Otherwise::Incremented) => second.map(|word| word.wrapping_add(1)),
                    (_, Otherwise::Inverted) => second.not(),
                    (_, Otherwise::Negated) => second.map(u32::wrapping_neg),
                };
                (to, value)
            }
            AddBytes { to, left, right } => {
                let sum;
                (sum, self.byte_carries) = add_bytes(self.get(left), self.get(right));
                (to, sum)
            }
            SelectBytes { to, left, right } => {
                let (carries, left, right) = (self.byte_carries, self.get(left), self.get(right));
                // A bit that both have is known whichever is taken.
                (to, left.and(carries).or(right.and(carries.not())).or(left.and(right)))
            }
            Clear { registers, clears_flags } => {
                if clears_flags {
                    self.write_special(Special::Status, Value::of(0));
                }
                return Register::each(registers).for_each(|it| self.set(it, Value::of(0)));
            }
            ReadSpecial { to, special } => (to, self.read_special(special)),
            WriteSpecial { special, from } => return self.write_special(special, self.get(from)),
            SetMasks { value, priority, fault } => {
                let masks = [(priority, Special::PriorityMask), (fault, Special::FaultMask)];
                for (_, mask) in masks.into_iter().filter(|&(is_named, _)| is_named) {
                    self.write_special(mask, Value::of(value.into()));
                }
                return;
            }
            other => {
                if let Opaque { sets_flags: true, .. } = other {
                    self.status = Status::default();
                }
                self.byte_carries = Value::UNKNOWN;
                return self.forget(other.writes());
            }
        };
        self.set(to, value);
    }
}

/// The sums of the four pairs of bytes, and their carries.
fn add_bytes(left: Value, right: Value) -> (Value, Value) {
    let (mut sums, mut carries, mut known) = (0, 0, 0);
    for lowest in [0, 8, 16, 24] {
        let byte = |value: Value| value.move_bits(|word| word >> lowest & 0xff).get();
        if let (Some(left), Some(right)) = (byte(left), byte(right)) {
            sums |= ((left + right) & 0xff) << lowest;
            carries |= (((left + right) >> 8) * 0xff) << lowest;
            known |= 0xff << lowest;
        }
    }
    (Value::partly(sums, known), Value::partly(carries, known))
}

fn rearrange(how: Rearrangement, value: Value) -> Value {
    match how {
        // What follows a string's end in its last word may not be known.
        Rearrangement::CountLeadingZeros => match value.bits.leading_zeros() {
            zeros if zeros == (value.bits | !value.known).leading_zeros() => Value::of(zeros),
            _ => Value::UNKNOWN,
        },
        Rearrangement::ReverseBits => value.move_bits(u32::reverse_bits),
        Rearrangement::ReverseBytes => value.move_bits(u32::swap_bytes),
        Rearrangement::ReverseBytesOfHalves => {
            value.move_bits(|it| it.swap_bytes().rotate_left(16))
        }
        Rearrangement::ReverseSignedHalf => {
            value.move_bits(|word| (word.swap_bytes() as i32 >> 16) as u32)
        }
    }
}
