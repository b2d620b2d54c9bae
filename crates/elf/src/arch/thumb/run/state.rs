//! The registers and flags of a Cortex-M, of which any bit may be unknown.

use super::super::operands::*;
use crate::machine::Value;

pub(super) const NEGATIVE: u8 = 8;
pub(super) const ZERO: u8 = 4;
pub(super) const CARRY: u8 = 2;
pub(super) const OVERFLOW: u8 = 1;

/// CONTROL's bit that selects the process stack.
const USES_PROCESS_STACK: u32 = 2;
/// The bits of CONTROL that only the program changes.
const CONTROL_BITS: u32 = 3;

#[derive(Clone)]
pub(in super::super) struct State {
    /// The PC's entry is the address of the present instruction plus 4.
    pub registers: [Value; 16],
    pub status: Status,
    /// The GE flags, each as a whole byte of ones or zeros.
    pub(super) byte_carries: Value,
    /// The address of the next instruction.
    pub next: u32,
    pub block: ItState,
    /// Whether the next instruction's condition is to hold, whatever is known of it.
    pub decision: Option<bool>,
    /// Whether known conditions are reported as well.
    pub reports_forks: bool,
    pub faults_on_unaligned: bool,
    /// What each round of a low-overhead loop takes off LR.
    pub(super) lanes: u8,
    /// The stack pointer that is not in use.
    other_stack: Value,
    control: u32,
    priority_mask: Value,
    base_priority: Value,
    fault_mask: Value,
}

/// The flags N, Z, C and V.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in super::super) struct Status {
    /// The unknown bits are zero.
    pub bits: u8,
    pub known: u8,
}

impl State {
    /// As at reset, where the general registers and the flags are not known.
    pub fn new(stack: Value, code: u32) -> Self {
        let mut registers = [Value::UNKNOWN; 16];
        registers[SP.index()] = stack;
        Self {
            registers,
            status: Status::default(),
            byte_carries: Value::UNKNOWN,
            next: code,
            block: ItState::default(),
            decision: None,
            reports_forks: false,
            faults_on_unaligned: false,
            lanes: 1,
            other_stack: Value::UNKNOWN,
            control: 0,
            priority_mask: Value::of(0),
            base_priority: Value::of(0),
            fault_mask: Value::of(0),
        }
    }

    #[inline(always)]
    pub fn get(&self, register: Register) -> Value {
        self.registers[register.index()]
    }

    #[inline(always)]
    pub fn set(&mut self, register: Register, value: Value) {
        self.registers[register.index()] = value;
    }

    pub fn forget(&mut self, registers: Registers) {
        Register::each(registers).for_each(|register| self.set(register, Value::UNKNOWN));
    }

    pub fn main_stack(&self) -> Value {
        if self.control & USES_PROCESS_STACK == 0 { self.get(SP) } else { self.other_stack }
    }

    pub fn forget_flags(&mut self) {
        (self.status, self.byte_carries) = (Status::default(), Value::UNKNOWN);
    }

    /// None for a stack pointer that is in use, and for what is not modelled.
    fn special(&mut self, special: Special) -> Option<&mut Value> {
        let other = match self.control & USES_PROCESS_STACK {
            0 => Special::ProcessStack,
            _ => Special::MainStack,
        };
        match special {
            _ if special == other => Some(&mut self.other_stack),
            Special::MainStack | Special::ProcessStack => Some(&mut self.registers[SP.index()]),
            Special::PriorityMask => Some(&mut self.priority_mask),
            Special::BasePriority => Some(&mut self.base_priority),
            Special::FaultMask => Some(&mut self.fault_mask),
            Special::Status | Special::Exception | Special::Control | Special::Other => None,
        }
    }

    pub(super) fn read_special(&mut self, special: Special) -> Value {
        let Status { bits, known } = self.status;
        match special {
            // The lowest bits are the number of the exception, and no handler runs.
            Special::Status => Value::partly(u32::from(bits) << 28, u32::from(known) << 28 | 0x1ff),
            Special::Exception => Value::of(0),
            Special::Control => Value::partly(self.control, CONTROL_BITS),
            _ => self.special(special).map_or(Value::UNKNOWN, |value| *value),
        }
    }

    pub(super) fn write_special(&mut self, special: Special, value: Value) {
        let kept = match special {
            Special::Status => {
                let [bits, known] = [value.bits, value.known].map(|word| (word >> 28) as u8);
                self.forget_flags();
                return self.status = Status { bits, known };
            }
            Special::Control => {
                let control = (value.bits | self.control & !value.known) & CONTROL_BITS;
                if (control ^ self.control) & USES_PROCESS_STACK != 0 {
                    std::mem::swap(&mut self.other_stack, &mut self.registers[SP.index()]);
                }
                return self.control = control;
            }
            Special::PriorityMask | Special::FaultMask => value.and(Value::of(1)),
            // Each chip has its own number of priority bits.
            Special::BasePriority if value.get() != Some(0) => Value::partly(0, !0xff),
            _ => value.and(Value::of(!3)),
        };
        if let Some(register) = self.special(special) {
            *register = kept;
        }
    }
}

/// For each condition, a bit for each value of the flags under which it holds.
const TRUTH: [u16; 15] = {
    let (n, z, c, v) = (0xff00, 0xf0f0, 0xcccc, 0xaaaa);
    let (higher, less) = (c & !z, n ^ v);
    [z, !z, c, !c, n, !n, v, !v, higher, !higher, !less, less, !less & !z, less | z, u16::MAX]
};

impl Status {
    #[inline(always)]
    pub(super) fn flag(self, flag: u8) -> Option<bool> {
        if self.known & flag != 0 { Some(self.bits & flag != 0) } else { None }
    }

    #[inline(always)]
    pub(super) fn set(&mut self, flag: u8, value: Option<bool>) {
        self.bits = self.bits & !flag | if let Some(true) = value { flag } else { 0 };
        self.known = self.known & !flag | if value.is_some() { flag } else { 0 };
    }

    #[inline(always)]
    pub(super) fn set_by(&mut self, result: Value) {
        self.set(NEGATIVE, result.bit(31));
        self.set(ZERO, result.is_zero());
    }

    /// A bit for each value that the flags can have.
    fn possible(self) -> u16 {
        let mut possible = u16::MAX;
        for (flag, condition) in [(ZERO, 0), (CARRY, 2), (NEGATIVE, 4), (OVERFLOW, 6)] {
            if let Some(is_set) = self.flag(flag) {
                possible &= TRUTH[condition + usize::from(!is_set)];
            }
        }
        possible
    }

    #[inline(always)]
    pub fn satisfies(self, condition: Condition) -> Option<bool> {
        let truth = TRUTH[condition as usize];
        if self.known == 0xf {
            return Some(truth >> (self.bits & 0xf) & 1 == 1);
        }
        let possible = self.possible();
        if truth & possible == 0 { Some(false) } else { (!truth & possible == 0).then_some(true) }
    }

    /// Fixes as few flags as it takes for the same test, made again, to agree with `holds`.
    pub fn assume(&mut self, condition: Condition, holds: bool) {
        let truth = if holds { TRUTH[condition as usize] } else { !TRUTH[condition as usize] };
        let fitting = Some(truth & self.possible()).filter(|&it| it != 0).unwrap_or(truth);
        let before = *self;
        *self = Self { bits: fitting.trailing_zeros() as u8 & 0xf, known: 0xf };
        for flag in [OVERFLOW, NEGATIVE, CARRY, ZERO] {
            let mut looser = *self;
            looser.set(flag, None);
            if before.flag(flag).is_none() && looser.satisfies(condition) == Some(holds) {
                *self = looser;
            }
        }
    }
}
