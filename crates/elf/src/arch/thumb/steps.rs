//! Turns Thumb instructions into the steps that every processor shares.

use super::decode;
use super::instruction::Instruction::{self, *};
use super::operands::{self as thumb, Condition, Data, Flags, ItState, List};
use super::operands::{LR, Offset, Operand, Operation, Otherwise, PC, SP, Shift};
use crate::{CallingConvention, CaseTable, Control, Effect, Register, Steps};

pub(super) const CONVENTION: CallingConvention = CallingConvention {
    stack_pointer: neutral(SP),
    link: Some(neutral(LR)),
    arguments: &[Register(0), Register(1), Register(2), Register(3)],
    result: Register(0),
    scratch: thumb::CALLER_SAVED as u32,
};

const FIRST: Register = Register::TEMPORARIES[0];
const SECOND: Register = Register::TEMPORARIES[1];

const fn neutral(register: thumb::Register) -> Register {
    Register(register.index() as u8)
}

/// GCC calls these for a `switch` on Armv6-M when it optimises for size.
pub(super) fn case_table(name: &[u8]) -> Option<CaseTable> {
    let (entry_bytes, is_signed, factor) = match name.strip_prefix(b"__gnu_thumb1_case_")? {
        b"uqi" => (1, false, 2),
        b"sqi" => (1, true, 2),
        b"uhi" => (2, false, 2),
        b"shi" => (2, true, 2),
        b"si" => (4, true, 1),
        _ => return None,
    };
    Some(CaseTable { entry_bytes, is_signed, factor })
}

/// Adds the instruction that `bytes` starts with, or all of the IT block that it opens.
pub(super) fn add(address: u32, bytes: &[u8], steps: &mut Steps) {
    match decode::one(address, bytes) {
        None => steps.finish(address.into(), address.into(), Control::Unreadable),
        Some((IfThen(conditions), _)) => add_block(address, conditions, bytes, steps),
        Some((instruction, length)) => {
            let next = address.wrapping_add(length);
            let following = &bytes[length as usize..];
            let control = Lowering { address, steps }.instruction(instruction, following);
            steps.finish(address.into(), next.into(), control);
        }
    }
}

/// An IT block is an `if` and an `else`: each instruction leads to the next with its condition.
/// Where one sets the flags, the rest are tested anew. That test takes the odd address ahead of them.
fn add_block(start: u32, mut conditions: ItState, bytes: &[u8], steps: &mut Steps) {
    let (mut block, mut end) = (Vec::with_capacity(4), start.wrapping_add(2));
    while let Some(condition) = conditions.take() {
        let rest = bytes.get(end.wrapping_sub(start) as usize..).unwrap_or_default();
        let Some((instruction, length)) = decode::one(end, rest) else {
            return steps.finish(start.into(), start.into(), Control::Unreadable);
        };
        block.push((end, condition, instruction));
        end = end.wrapping_add(length);
    }

    let mut test = start;
    let mut runs = block.split_inclusive(|&(_, _, instruction)| sets_flags(instruction)).peekable();
    while let Some(run) = runs.next() {
        let after = runs.peek().map_or(end, |next| next[0].0.wrapping_sub(1));
        let first_of = |rest: &[(u32, Condition, Instruction)], then: Condition, is_same: bool| {
            u64::from(rest.iter().find(|it| (it.1 == then) == is_same).map_or(after, |it| it.0))
        };
        let otherwise = Control::Branch(first_of(run, run[0].1, false));
        steps.finish(test.into(), run[0].0.into(), otherwise);
        for (index, &(address, condition, instruction)) in run.iter().enumerate() {
            let control = Lowering { address, steps }.instruction(instruction, &[]);
            steps.finish(address.into(), first_of(&run[index + 1..], condition, true), control);
        }
        test = after;
    }
}

/// Inside an IT block.
fn sets_flags(instruction: Instruction) -> bool {
    match instruction {
        Move { flags, .. } | MoveNot { flags, .. } => flags == Flags::Set,
        Compute { flags, .. } | Multiply { flags, .. } => flags == Flags::Set,
        Opaque { sets_flags, .. } => sets_flags,
        Compare { .. } | WriteSpecial { .. } | Clear { .. } => true,
        _ => false,
    }
}

struct Lowering<'s> {
    address: u32,
    steps: &'s mut Steps,
}

impl Lowering<'_> {
    fn instruction(&mut self, instruction: Instruction, following: &[u8]) -> Control {
        match instruction {
            _ if instruction.is_padding() => return Control::Padding,
            Branch { target, condition: Condition::Always } => return Control::Jump(target.into()),
            Branch { target, .. } => return Control::Branch(target.into()),
            CompareAndBranch { register, target, .. } => {
                self.steps.add(Effect::TestForNull(neutral(register)));
                return Control::Branch(target.into());
            }
            LoopStart { exit: Some(target), .. } | LoopEnd { target, .. } => {
                self.steps.add(Effect::Compute(instruction.writes().into()));
                return Control::Branch(target.into());
            }
            BranchRegister { register: LR, .. } => return Control::Return(neutral(LR)),
            BranchRegister { register, .. } => return Control::JumpThrough(self.read(register)),
            BranchForward { distance } => return self.jump_forward(neutral(distance)),
            BranchTable { base, index, has_halves } => {
                let shift = u8::from(has_halves);
                let (base, offset) = self.place(base, Offset::Indexed { index, shift });
                let bytes = 1 << shift;
                self.steps.add(Effect::Load { to: FIRST, base, offset, bytes, is_signed: false });
                self.steps.add(Effect::Scale { to: FIRST, from: FIRST, factor: 2 });
                return self.jump_forward(FIRST);
            }
            Call { target } => return Control::Call(target.into()),
            CallRegister { register } => return Control::CallThrough(neutral(register)),
            Trap => return Control::Trap,
            CallArm { .. } | Unrecognized | IfThen(_) => return Control::Unreadable,
            _ => self.effects(instruction, following),
        }
        match instruction {
            _ if instruction.writes() & PC.bit() == 0 => Control::Next,
            Load { base: SP, .. } | LoadMultiple(List { base: SP, .. }) => {
                Control::Return(neutral(PC))
            }
            _ => Control::JumpThrough(neutral(PC)),
        }
    }

    fn effects(&mut self, instruction: Instruction, following: &[u8]) {
        let number = |to, value: u32| Effect::Set {
            to: neutral(to),
            value: value.into(),
            may_be_address: false,
        };
        let effect = match instruction {
            Move { to, value: Operand::Immediate(value), .. } => number(to, value),
            MoveNot { to, value: Operand::Immediate(value), .. } => number(to, !value),
            MoveLow { to, half } => number(to, half.into()),
            MoveHigh { to, half } => Effect::SetHigh { to: neutral(to), half },
            TakeAddress { to, address } => {
                Effect::Set { to: neutral(to), value: address.into(), may_be_address: true }
            }
            Move { to, value, .. } => {
                Effect::Offset { to: neutral(to), from: self.operand(value), by: 0 }
            }
            Compute { operation, to, left, right, .. } => self.compute(operation, to, left, right),
            InsertBits { to, from: None, lowest, bits } => {
                let cleared = ((1u64 << bits.min(32)) - 1) << lowest.min(31);
                let mask = !cleared & u64::from(u32::MAX);
                Effect::KeepBits { to: neutral(to), from: neutral(to), mask }
            }
            Multiply { to, left, right, .. } => {
                Effect::Multiply { to: neutral(to), left: neutral(left), right: neutral(right) }
            }
            MultiplyAdd { to, left, right, sum, subtracts: false } => {
                let (left, right) = (neutral(left), neutral(right));
                self.steps.add(Effect::Multiply { to: FIRST, left, right });
                Effect::Add { to: neutral(to), left: neutral(sum), right: FIRST }
            }
            Select {
                to,
                first: Some(first),
                second: Some(second),
                otherwise: Otherwise::Same,
                ..
            } => Effect::Select { to: neutral(to), first: neutral(first), second: neutral(second) },
            Compare {
                operation: Operation::Subtract,
                left,
                right: Operand::Immediate(highest),
            } if tests_higher(following) => Effect::Limit { register: neutral(left), highest },
            Compare { operation: Operation::Subtract, left, right: Operand::Immediate(0) } => {
                Effect::TestForNull(neutral(left))
            }
            LoadLiteral { data: Data::Word(to), address } => {
                Effect::Literal { to: neutral(to), address: address.into() }
            }
            LoadLiteral { data: Data::Pair(first, second), address } => {
                self.steps.add(Effect::Literal { to: neutral(first), address: address.into() });
                Effect::Literal { to: neutral(second), address: u64::from(address) + 4 }
            }
            Load { data, base, offset } => return self.transfer(data, base, offset, true),
            Store { data, base, offset } => return self.transfer(data, base, offset, false),
            StoreExclusive { data, base, offset, status } => {
                self.transfer(data, base, Offset::Fixed(offset), false);
                Effect::Compute(status.bit().into())
            }
            LoadMultiple(list) => return self.transfer_list(list, true),
            StoreMultiple(list) => return self.transfer_list(list, false),
            // GCC keeps values in floating-point registers when it runs out of others.
            Opaque { .. } | ReadSpecial { .. } | Select { .. } | WriteSpecial { .. } => {
                Effect::Forget(instruction.writes().into())
            }
            SupervisorCall | SelectBytes { .. } => Effect::Forget(instruction.writes().into()),
            _ => Effect::Compute(instruction.writes().into()),
        };
        if !matches!(effect, Effect::Compute(0) | Effect::Forget(0)) {
            self.steps.add(effect);
        }
    }

    fn compute(
        &mut self,
        operation: Operation,
        to: thumb::Register,
        left: thumb::Register,
        right: Operand,
    ) -> Effect {
        use Operation::*;
        let (to, from) = (neutral(to), self.read(left));
        match (operation, right) {
            (Add, Operand::Immediate(by)) => Effect::Offset { to, from, by: (by as i32).into() },
            (Subtract, Operand::Immediate(by)) => {
                Effect::Offset { to, from, by: -i64::from(by as i32) }
            }
            (And, Operand::Immediate(mask)) => Effect::KeepBits { to, from, mask: mask.into() },
            (AndNot, Operand::Immediate(mask)) => {
                Effect::KeepBits { to, from, mask: (!mask).into() }
            }
            (Or, Operand::Immediate(mask)) => Effect::SetBits { to, from, mask: mask.into() },
            (Add, _) => Effect::Add { to, left: from, right: self.operand(right) },
            (Subtract, _) => Effect::Subtract { to, left: from, right: self.operand(right) },
            (ReverseSubtract, _) => Effect::Subtract { to, left: self.operand(right), right: from },
            _ => Effect::Compute(to.bit()),
        }
    }

    /// The register that holds its value. That may be the first temporary, or the PC's own.
    fn operand(&mut self, operand: Operand) -> Register {
        let effect = match operand {
            Operand::Plain(register) => return self.read(register),
            Operand::Immediate(value) => {
                Effect::Set { to: FIRST, value: value.into(), may_be_address: false }
            }
            Operand::Shifted { register, shift: Shift::Left, bits: bits @ ..32 } => {
                Effect::Scale { to: FIRST, from: neutral(register), factor: 1 << bits }
            }
            Operand::Shifted { register, shift: Shift::Right, bits } => {
                Effect::ShiftRight { to: FIRST, from: neutral(register), bits }
            }
            _ => Effect::Compute(FIRST.bit()),
        };
        self.steps.add(effect);
        FIRST
    }

    fn read(&mut self, register: thumb::Register) -> Register {
        if register == PC {
            let value = self.address.wrapping_add(4).into();
            self.steps.add(Effect::Set { to: neutral(PC), value, may_be_address: true });
        }
        neutral(register)
    }

    fn jump_forward(&mut self, distance: Register) -> Control {
        let left = self.read(PC);
        self.steps.add(Effect::Add { to: left, left, right: distance });
        Control::JumpThrough(left)
    }

    /// The base and the offset of an access, after any change of the base that precedes it.
    fn place(&mut self, base: thumb::Register, offset: Offset) -> (Register, i32) {
        let base = self.read(base);
        match offset {
            Offset::Fixed(offset) => (base, offset.into()),
            Offset::PostIndexed(_) => (base, 0),
            Offset::PreIndexed(by) => {
                self.steps.add(Effect::Offset { to: base, from: base, by: by.into() });
                (base, 0)
            }
            Offset::Indexed { index, shift } => {
                let mut right = neutral(index);
                if shift > 0 {
                    self.steps.add(Effect::Scale { to: SECOND, from: right, factor: 1 << shift });
                    right = SECOND;
                }
                self.steps.add(Effect::Add { to: SECOND, left: base, right });
                (SECOND, 0)
            }
        }
    }

    fn transfer(&mut self, data: Data, register: thumb::Register, how: Offset, loads: bool) {
        let ((base, offset), bytes) = (self.place(register, how), data.bytes() as u8);
        match data {
            Data::Word(only) => self.words([only].into_iter(), base, offset, loads),
            Data::Pair(first, second) => {
                let base = self.kept(base, loads && register == first);
                self.words([first, second].into_iter(), base, offset, loads);
            }
            Data::Nothing => {}
            _ if !loads => self.steps.add(Effect::Store { from: None, base, offset, bytes }),
            Data::Extension(_) => {}
            Data::Byte(to) | Data::Half(to) | Data::SignedByte(to) | Data::SignedHalf(to) => {
                let is_signed = matches!(data, Data::SignedByte(_) | Data::SignedHalf(_));
                self.steps.add(Effect::Load { to: neutral(to), base, offset, bytes, is_signed });
            }
        }
        if matches!(data, Data::Extension(_)) {
            self.steps.add(Effect::UseFpu);
        }
        if let Offset::PostIndexed(by) = how {
            self.steps.add(Effect::Offset { to: base, from: base, by: by.into() });
        }
    }

    fn transfer_list(&mut self, list: List, loads: bool) {
        let own = neutral(list.base);
        let base = self.kept(own, loads && list.registers & list.base.bit() != 0);
        let offset = if list.is_below { -4 * list.registers.count_ones() as i32 } else { 0 };
        self.words(thumb::Register::each(list.registers), base, offset, loads);
        if list.writes_back && base == own {
            self.steps.add(Effect::Offset { to: own, from: own, by: list.step().into() });
        }
    }

    /// A copy of `base`, if a load replaces it before the others are done.
    fn kept(&mut self, base: Register, is_replaced: bool) -> Register {
        if is_replaced {
            self.steps.add(Effect::Offset { to: FIRST, from: base, by: 0 });
        }
        if is_replaced { FIRST } else { base }
    }

    fn words(
        &mut self,
        registers: impl Iterator<Item = thumb::Register>,
        base: Register,
        first: i32,
        loads: bool,
    ) {
        for (register, offset) in registers.map(neutral).zip((first..).step_by(4)) {
            self.steps.add(match loads {
                true => Effect::Load { to: register, base, offset, bytes: 4, is_signed: false },
                false => Effect::Store { from: Some(register), base, offset, bytes: 4 },
            });
        }
    }
}

/// Whether `bytes` starts with BHI or BLS.
fn tests_higher(bytes: &[u8]) -> bool {
    use Condition::{Higher, LowerOrSame};
    matches!(decode::one(0, bytes), Some((Branch { condition: Higher | LowerOrSame, .. }, _)))
}
