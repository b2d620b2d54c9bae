//! One instruction at a time, for an analysis that explores every path by itself.

use std::ops::ControlFlow::{Break, Continue};

use super::super::decode;
use super::super::instruction::Instruction::*;
use super::super::operands::{ItState, R0, Register, SP};
use super::state::{State, Status};
use crate::arch::{Architecture, Boot};
use crate::machine::{Bus, Event, Value};

/// The registers of a core, of which any bit may be unknown. A copy follows another path.
#[derive(Clone)]
pub struct Stepper(State);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stepped {
    Next,
    /// Nothing has run, since the condition is not known. See [`Stepper::decide`].
    Fork,
    /// The callee is next, if it is known, and it will return to `back`.
    Call {
        is_known: bool,
        back: u32,
    },
    /// A return or a jump, to a place that is not known.
    Leaves,
    /// A store to an address that is not known, with a bit for each register that it stored.
    Strays(u16),
    /// A trap or an endless loop.
    Stops,
}

impl Stepper {
    /// How many of [`Self::registers`] hold arguments. Further ones lie from the stack pointer up.
    pub const ARGUMENTS: usize = 4;

    /// None if its code cannot be run.
    pub fn new(architecture: &Architecture, stack: u32) -> Option<Self> {
        let is_thumb = matches!(architecture.boot, Boot::VectorTable | Boot::PerhapsVectorTable);
        is_thumb.then(|| Self(State::new(Value::of(stack), 0)))
    }

    /// The address of the next instruction.
    pub fn next(&self) -> u32 {
        self.0.next
    }

    pub fn go_to(&mut self, address: u32) {
        (self.0.next, self.0.block, self.0.decision) = (address, ItState::default(), None);
    }

    /// Runs the instruction that `code` starts with.
    pub fn step(&mut self, code: &[u8], bus: &mut impl Bus) -> Stepped {
        let site = self.0.next;
        let Some((instruction, length)) = decode::one(site, code) else { return Stepped::Stops };
        let back = site.wrapping_add(length);
        match (self.0.execute(&instruction, length, bus), instruction) {
            (Continue(()), Call { .. } | CallRegister { .. }) if self.0.next != back => {
                Stepped::Call { is_known: true, back }
            }
            (Break(Event::Leaves), CallRegister { .. }) => Stepped::Call { is_known: false, back },
            (Continue(()) | Break(Event::CallsSystem), _) => Stepped::Next,
            (Break(Event::Fork { .. }), _) => Stepped::Fork,
            (Break(Event::Leaves), _) => Stepped::Leaves,
            (Break(Event::StoresAnywhere), Store { data, .. }) => Stepped::Strays(data.registers()),
            (Break(Event::StoresAnywhere), StoreMultiple(list)) => Stepped::Strays(list.registers),
            (Break(Event::StoresAnywhere), _) => Stepped::Strays(0),
            (Break(_), _) => Stepped::Stops,
        }
    }

    /// Settles a [`Stepped::Fork`], for the next step.
    pub fn decide(&mut self, holds: bool) {
        self.0.decision = Some(holds);
    }

    pub fn is_decided(&self) -> bool {
        self.0.decision.is_some()
    }

    /// Goes on at `back`, as if a callee had run that `changes` these registers.
    pub fn skip_call(&mut self, back: u32, changes: crate::Registers, result: Option<u32>) {
        self.0.forget(changes as u16 & !SP.bit());
        result.into_iter().for_each(|result| self.0.set(R0, Value::of(result)));
        self.0.forget_flags();
        self.go_to(back);
    }

    pub fn registers(&self) -> &[Value] {
        &self.0.registers
    }

    pub fn set_argument(&mut self, index: usize, value: Value) {
        self.0.registers[..Self::ARGUMENTS][index] = value;
    }

    pub fn stack_pointer(&self) -> Value {
        self.0.get(SP)
    }

    /// Keeps only what `other`, which is at the same instruction, agrees with. True if `other`
    /// knew more than what is left.
    pub fn meet(&mut self, other: &Self) -> bool {
        let mut has_lost = other.0.status != self.0.status && other.0.status != Status::default();
        if other.0.status != self.0.status {
            self.0.status = Status::default();
        }
        self.0.byte_carries = Value::UNKNOWN;
        // The PC's entry is only that of the instruction before.
        for register in Register::each(0x7fff) {
            let [own, others] = [&self.0, &other.0].map(|it| it.get(register));
            if (own.bits, own.known) != (others.bits, others.known) {
                has_lost |= others.known != 0;
                self.0.set(register, Value::UNKNOWN);
            }
        }
        has_lost
    }
}
