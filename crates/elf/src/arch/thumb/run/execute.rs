//! Executes one instruction.

use std::ops::ControlFlow::{self, Break, Continue};

use super::super::decode::signed;
use super::super::instruction::Instruction::{self, *};
use super::super::operands::*;
use super::state::State;
use crate::machine::{Bus, Event, Fault, Value};

/// The number in BKPT that asks the debugger for a service, and the two that end the program.
const SEMIHOSTING: u8 = 0xab;
const EXIT_SERVICES: [u32; 2] = [0x18, 0x20];

pub(in super::super) type Step = ControlFlow<Event>;

impl State {
    /// Executes the instruction at [`Self::next`]. After [`Event::Fork`] nothing has changed, and it
    /// is to be given again with a [`Self::decision`].
    #[inline(always)]
    pub fn execute(&mut self, instruction: &Instruction, length: u32, bus: &mut impl Bus) -> Step {
        let (site, is_in_block) = (self.next, self.block.0 != 0);
        self.next = site.wrapping_add(length);
        if is_in_block {
            let mut block = self.block;
            let holds = self.test(site, block.take().unwrap_or(Condition::Always))?;
            self.block = block;
            if !holds {
                return Continue(());
            }
        }
        self.set(PC, Value::of(site.wrapping_add(4)));
        match *instruction {
            Branch { target, condition } => {
                if self.test(site, condition)? {
                    self.next = target;
                }
            }
            CompareAndBranch { register, if_zero, target } => {
                if self.settle(site, self.get(register).is_zero().map(|it| it == if_zero))? {
                    self.next = target;
                }
            }
            LoopStart { count, lanes, exit } => match exit {
                Some(exit) if self.settle(site, self.get(count).is_zero())? => self.next = exit,
                _ => {
                    self.set(LR, self.get(count));
                    self.lanes = lanes;
                }
            },
            LoopEnd { target, counts: false } => self.next = target,
            LoopEnd { target, counts: true } => {
                let (left, lanes) = (self.get(LR), u32::from(self.lanes));
                if self.settle(site, left.get().map(|left| left > lanes))? {
                    self.set(LR, left.map(|left| left.wrapping_sub(lanes)));
                    self.next = target;
                } else {
                    self.lanes = 1;
                }
            }
            BranchRegister { register, exchanges } => {
                return self.jump(self.get(register).or(Value::of(u32::from(!exchanges))));
            }
            BranchForward { distance } => {
                return self
                    .jump(self.get(PC).with(self.get(distance), |a, b| a.wrapping_add(b) | 1));
            }
            BranchTable { base, index, has_halves } => {
                let bytes = 1 + u32::from(has_halves);
                let entry = |base: u32, index: u32| base.wrapping_add(index.wrapping_mul(bytes));
                let entry = self.get(base).with(self.get(index), entry).get();
                let halves = entry.map_or(Value::UNKNOWN, |entry| bus.load(site, entry, bytes));
                return self.jump(halves.map(|it| site.wrapping_add(4 + it * 2) | 1));
            }
            Call { target } => return self.call(Value::of(target | 1)),
            CallArm { target } => return self.call(Value::of(target)),
            CallRegister { register } => return self.call(self.get(register)),
            IfThen(block) => self.block = block,
            Breakpoint { number: SEMIHOSTING } => {
                let exits = self.get(R0).get().is_some_and(|it| EXIT_SERVICES.contains(&it));
                self.forget(R0.bit());
                return if exits { Break(Event::Exits) } else { Continue(()) };
            }
            SupervisorCall => {
                self.forget(instruction.writes());
                return Break(Event::CallsSystem);
            }
            Breakpoint { .. } | Trap | Erased | Unrecognized => return Break(Event::Traps),

            Move { to, value, flags } | MoveNot { to, value, flags } => {
                let (value, carry) = self.operand(value);
                let value = if matches!(instruction, Move { .. }) { value } else { value.not() };
                let result = self.logical(value, carry, flags.are_set(is_in_block));
                self.set(to, result);
            }
            MoveLow { to, half } => self.set(to, Value::of(half.into())),
            MoveHigh { to, half } => {
                let low = self.get(to).and(Value::of(0xffff));
                self.set(to, low.or(Value::of(u32::from(half) << 16)));
            }
            TakeAddress { to, address } => self.set(to, Value::of(address)),
            Compute { operation, to, left, right, flags } => {
                let result = self.compute(operation, left, right, flags.are_set(is_in_block));
                self.set(to, result);
            }
            Compare { operation, left, right } => _ = self.compute(operation, left, right, true),

            LoadLiteral { data, address } => {
                self.load(site, data, Some(address), bus)?;
                // A literal is a constant of the code, and storing it copies nothing.
                for register in Register::each(data.registers()) {
                    self.registers[register.index()].source = None;
                }
                return self.jump_if_loaded(data.registers());
            }
            Load { data, base, offset } => {
                let (address, moved) = self.address(base, offset);
                self.set(base, moved);
                self.load(site, data, address, bus)?;
                return self.jump_if_loaded(data.registers());
            }
            Store { data, base, offset } => {
                let (address, moved) = self.address(base, offset);
                let step = self.store(site, data, address, bus);
                self.set(base, moved);
                return step;
            }
            StoreExclusive { data, base, offset, status } => {
                let step = self.store(site, data, self.address(base, Offset::Fixed(offset)).0, bus);
                self.set(status, Value::of(0));
                return step;
            }
            LoadMultiple(list) => {
                let start = self.list_start(list, false)?;
                self.step_past(list);
                for (register, index) in Register::each(list.registers).zip(0..) {
                    let address = start.map(|start| start.wrapping_add(index * 4));
                    self.set(register, address.map_or(Value::UNKNOWN, |at| bus.load(site, at, 4)));
                }
                return self.jump_if_loaded(list.registers);
            }
            StoreMultiple(list) => {
                let start = self.list_start(list, true)?;
                for (register, index) in Register::each(list.registers).zip(0..) {
                    let Some(start) = start else { break };
                    bus.store(site, start.wrapping_add(index * 4), 4, self.get(register));
                }
                self.step_past(list);
                return start.map_or(Break(Event::StoresAnywhere), |_| Continue(()));
            }
            Scatter { writes } => {
                self.forget(writes);
                return Break(Event::StoresAnywhere);
            }
            Sleep | Hint | Nop => {}
            _ => self.compute_rare(*instruction, is_in_block),
        }
        Continue(())
    }

    /// Whether the condition at `site` holds, of which this much is `known`.
    #[inline(always)]
    fn settle(&mut self, site: u32, known: Option<bool>) -> ControlFlow<Event, bool> {
        match (self.decision.take(), known) {
            (Some(holds), _) => Continue(holds),
            (None, Some(holds)) if !self.reports_forks => Continue(holds),
            (None, holds) => {
                self.next = site;
                Break(Event::Fork { holds })
            }
        }
    }

    #[inline(always)]
    fn test(&mut self, site: u32, condition: Condition) -> ControlFlow<Event, bool> {
        if condition == Condition::Always {
            return Continue(true);
        }
        let known = self.status.satisfies(condition);
        let holds = self.settle(site, known)?;
        if known != Some(holds) {
            self.status.assume(condition, holds);
        }
        Continue(holds)
    }

    #[inline(always)]
    fn call(&mut self, pointer: Value) -> Step {
        self.set(LR, Value::of(self.next | 1));
        self.jump(pointer)
    }

    #[inline(always)]
    fn jump(&mut self, pointer: Value) -> Step {
        match pointer.get() {
            None => Break(Event::Leaves),
            Some(target) if target & 1 == 0 => Break(Event::Faults(Fault::WrongMode { target })),
            Some(target) => {
                self.next = target & !1;
                Continue(())
            }
        }
    }

    #[inline(always)]
    fn jump_if_loaded(&mut self, loaded: Registers) -> Step {
        if loaded & PC.bit() == 0 { Continue(()) } else { self.jump(self.get(PC)) }
    }

    /// The address of an access, and the base register's value after it.
    #[inline(always)]
    fn address(&self, base: Register, offset: Offset) -> (Option<u32>, Value) {
        let base = self.get(base);
        let sum = |amount: i16| base.map(|base| base.wrapping_add_signed(amount.into()));
        match offset {
            Offset::Fixed(amount) => (sum(amount).get(), base),
            Offset::PreIndexed(amount) => (sum(amount).get(), sum(amount)),
            Offset::PostIndexed(amount) => (base.get(), sum(amount)),
            Offset::Indexed { index, shift } => {
                let sum = base.with(self.get(index), |it, index| it.wrapping_add(index << shift));
                (sum.get(), base)
            }
        }
    }

    fn list_start(&self, list: List, is_store: bool) -> ControlFlow<Event, Option<u32>> {
        let below = if list.is_below { list.registers.count_ones() * 4 } else { 0 };
        match self.get(list.base).get().map(|base| base.wrapping_sub(below)) {
            Some(address) if address % 4 != 0 => {
                Break(Event::Faults(Fault::Unaligned { address, is_store }))
            }
            start => Continue(start),
        }
    }

    fn step_past(&mut self, list: List) {
        self.set(list.base, self.get(list.base).map(|base| base.wrapping_add_signed(list.step())));
    }

    #[inline(always)]
    fn check_alignment(&self, data: Data, address: u32, is_store: bool) -> Step {
        let alignment = match data {
            _ if address.is_multiple_of(4) => 1,
            Data::Pair(..) => 4,
            Data::Word(_) | Data::Half(_) | Data::SignedHalf(_) if self.faults_on_unaligned => {
                data.bytes()
            }
            _ => 1,
        };
        match address & (alignment - 1) {
            0 => Continue(()),
            _ => Break(Event::Faults(Fault::Unaligned { address, is_store })),
        }
    }

    #[inline(always)]
    fn load(&mut self, site: u32, data: Data, address: Option<u32>, bus: &mut impl Bus) -> Step {
        let Some(address) = address else {
            self.forget(data.registers());
            return Continue(());
        };
        self.check_alignment(data, address, false)?;
        match data {
            Data::Byte(to) | Data::Half(to) | Data::Word(to) => {
                self.set(to, bus.load(site, address, data.bytes()));
            }
            Data::SignedByte(to) | Data::SignedHalf(to) => {
                let value = bus.load(site, address, data.bytes());
                self.set(to, value.move_bits(|word| signed(word, data.bytes() * 8)));
            }
            Data::Pair(first, second) => {
                self.set(first, bus.load(site, address, 4));
                self.set(second, bus.load(site, address.wrapping_add(4), 4));
            }
            Data::Extension(_) | Data::Nothing => {}
        }
        Continue(())
    }

    #[inline(always)]
    fn store(&mut self, site: u32, data: Data, address: Option<u32>, bus: &mut impl Bus) -> Step {
        let Some(address) = address else { return Break(Event::StoresAnywhere) };
        self.check_alignment(data, address, true)?;
        match data {
            Data::Byte(from) | Data::Half(from) | Data::Word(from) => {
                bus.store(site, address, data.bytes(), self.get(from));
            }
            Data::Pair(first, second) => {
                bus.store(site, address, 4, self.get(first));
                bus.store(site, address.wrapping_add(4), 4, self.get(second));
            }
            Data::Extension(bytes) => {
                // The last round of a tail-predicated loop stores only the elements that are left.
                let left = self.get(LR).get().filter(|_| self.lanes > 1).unwrap_or(u32::MAX);
                let lanes = u32::from(self.lanes);
                let bytes = u32::from(bytes) * left.min(lanes) / lanes;
                let width = if bytes % 4 == 0 { 4 } else { 1 };
                for offset in (0..bytes).step_by(width as usize) {
                    bus.store(site, address.wrapping_add(offset), width, Value::UNKNOWN);
                }
            }
            Data::SignedByte(_) | Data::SignedHalf(_) | Data::Nothing => {}
        }
        Continue(())
    }
}
