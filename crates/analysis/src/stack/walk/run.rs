//! Runs the steps of one block on a [`State`], and notes what happens.

use size_check_elf::{Control, Effect, Register, Registers};

use super::super::values::{Term, TermId, Terms, Value};
use super::Context;
use super::body::{Arguments, Call, Callee, Store};
use super::graph::{Graph, StepId};
use super::probes::Probes;
use super::state::{State, is_saved};

/// So many words on the stack are taken for possible arguments.
const STACK_ARGUMENTS: i64 = 12;

/// What happens in one run of a block.
#[derive(Default)]
pub(super) struct Notes {
    pub events: Vec<Event>,
    /// Those of its calls.
    pub arguments: Vec<Value>,
    /// The lowest offset that is in use.
    pub lowest: i64,
}

impl Notes {
    pub fn clear(&mut self) {
        self.events.clear();
        self.arguments.clear();
        self.lowest = 0;
    }
}

#[derive(Clone, Copy)]
pub(super) enum Event {
    Call(Call),
    /// Through a register, with the call that it is if it turns out to be one.
    Jump {
        step: StepId,
        call: Call,
        differing: Registers,
    },
    /// A tail call to this address, with the registers that differ from their first values.
    Exit(u64, Registers),
    Store(Store),
    Result(Value),
    Address(u64),
    /// A pointer is tested for null, or called.
    Use(u64),
    Literal(u64),
    Expose(i64),
    Limit(Value, u32),
    Dynamic(u64),
    Unreadable(u64),
    Switch,
}

/// What lasts from one block to the next.
pub(super) struct Machine<'m, 'a> {
    pub context: &'m Context<'m, 'a>,
    pub terms: &'m mut Terms,
    /// The term of each effect, and of each call's result.
    of_effects: Vec<Option<TermId>>,
    of_steps: Vec<Option<TermId>>,
    pub probes: &'m mut Probes,
    /// The registers whose first values are stored in the frame.
    pub saved: Registers,
    /// The first address in the frame that each register holds.
    pub frame_bases: [Option<i64>; Register::COUNT],
    /// The state at the deepest call, which is also that of a landing pad.
    at_deepest_call: Option<State>,
    pub uses_fpu: bool,
    is_dynamic: bool,
}

/// One run of one block.
pub(super) struct Run<'r, 'm, 'a> {
    pub machine: &'r mut Machine<'m, 'a>,
    pub state: &'r mut State,
    pub notes: &'r mut Notes,
    pub site: u64,
}

impl<'m, 'a> Machine<'m, 'a> {
    pub fn new(
        context: &'m Context<'m, 'a>,
        graph: &Graph,
        terms: &'m mut Terms,
        probes: &'m mut Probes,
    ) -> Self {
        terms.start(context.code.word, context.code.convention.arguments);
        Self {
            context,
            terms,
            of_effects: vec![None; graph.code.effects.len()],
            of_steps: vec![None; graph.code.steps.len()],
            probes,
            saved: 0,
            frame_bases: [None; Register::COUNT],
            at_deepest_call: None,
            uses_fpu: false,
            is_dynamic: false,
        }
    }

    /// For code that no branch leads to. It is entered from a call, but only the frame is known.
    pub fn state_elsewhere(&mut self) -> State {
        let (convention, word) = (self.context.code.convention, self.context.code.word);
        let mut state =
            self.at_deepest_call.take().unwrap_or_else(|| State::at_entry(convention, word));
        state.slots.retain(|slot| slot.value == Value::RETURN_ADDRESS);
        for (index, value) in state.registers.iter_mut().enumerate() {
            if value.in_frame().is_none() || convention.scratch >> index & 1 == 1 {
                *value = Value::of(self.terms.add(Term::Lost));
            }
        }
        state
    }
}

impl Run<'_, '_, '_> {
    pub fn steps(&mut self, graph: &Graph, steps: std::ops::Range<StepId>) {
        for (id, step) in steps.clone().zip(&graph.code.steps[steps]) {
            self.site = step.address;
            self.machine.probes.read(id, self.state);
            for effect in step.effects.start as usize..step.effects.end as usize {
                self.effect(effect, graph.code.effects[effect]);
            }
            if !matches!(step.control, Control::Next | Control::Branch(_)) {
                self.control(graph, id, step.control);
            }
        }
    }

    fn get(&self, register: Register) -> Value {
        self.state.registers[register.index()]
    }

    fn stack_pointer(&self) -> i64 {
        self.get(self.machine.context.code.convention.stack_pointer).offset
    }

    #[inline(always)]
    fn set(&mut self, register: Register, value: Value) {
        if register == self.machine.context.code.convention.stack_pointer {
            return self.set_stack_pointer(value);
        }
        self.state.registers[register.index()] = value;
        if let Some(offset) = value.in_frame() {
            self.machine.frame_bases[register.index()].get_or_insert(offset);
        } else if value.as_constant().is_some()
            && let Some(pointer) = super::may_point_to_code(self.machine.context.code, value)
        {
            self.notes.events.push(Event::Address(pointer));
        }
    }

    /// After a change that is not known, the walk goes on as if there had been none.
    fn set_stack_pointer(&mut self, value: Value) {
        let terms = &*self.machine.terms;
        let offset = match *terms.get(value.term) {
            Term::Frame => value.offset,
            Term::Aligned(offset)
            | Term::Stale { old: Value { term: Value::FRAME, offset }, .. } => {
                offset.saturating_add(value.offset)
            }
            _ => {
                let is_new = |value: Value| {
                    use Term::*;
                    matches!(
                        terms.get(value.term),
                        Number | Address | Lost | Result(_) | Load { .. } | Parameter(_) | Saved(_)
                    )
                };
                let origins = terms.origins(value, |_| false);
                if origins.is_some_and(|all| all.iter().all(|it| is_new(it.value))) {
                    return self.notes.events.push(Event::Switch);
                }
                self.machine.is_dynamic = true;
                self.expose(self.stack_pointer());
                return self.notes.events.push(Event::Dynamic(self.site));
            }
        };
        if offset > self.stack_pointer() {
            self.state.forget_below(offset);
        }
        self.notes.lowest = self.notes.lowest.min(offset);
        let register = self.machine.context.code.convention.stack_pointer;
        self.state.registers[register.index()] = Value::frame(offset);
    }

    fn note_use(&mut self, register: Register) {
        if let Some(pointer) = self.get(register).as_constant() {
            self.notes.events.push(Event::Use(pointer));
        }
    }

    fn expose(&mut self, offset: i64) {
        self.state.exposed = self.state.exposed.min(offset);
        self.notes.events.push(Event::Expose(offset));
    }

    /// The value goes where it is not followed.
    fn let_go(&mut self, value: Value) {
        if let Some(offset) = value.in_frame() {
            self.expose(offset);
        }
    }

    fn define(&mut self, effect: usize, term: Term) -> Value {
        self.machine.terms.define(&mut self.machine.of_effects[effect], term)
    }

    fn effect(&mut self, id: usize, effect: Effect) {
        let (code, terms) = (self.machine.context.code, &*self.machine.terms);
        let (to, value) = match effect {
            Effect::Set { to, value, may_be_address } => {
                (to, terms.constant(value, may_be_address))
            }
            Effect::Literal { to, address } => {
                self.notes.events.push(Event::Literal(address));
                (to, code.initial_word(address).map_or(Value::LOST, |it| terms.constant(it, true)))
            }
            Effect::SetHigh { to, half } => match self.get(to).as_constant() {
                Some(low) => (to, terms.constant(low & 0xffff | u64::from(half) << 16, true)),
                None => (to, Value::LOST),
            },
            Effect::Offset { to, from, by } => (to, terms.plus(self.get(from), by)),
            Effect::Add { to, left, right } => (to, self.add(id, self.get(left), self.get(right))),
            Effect::Subtract { to, left, right } => {
                (to, self.subtract(id, self.get(left), self.get(right)))
            }
            Effect::Multiply { to, left, right } => match [left, right].map(|it| self.get(it)) {
                [of, factor] | [factor, of] if factor.as_constant().is_some() => {
                    (to, self.scale(id, of, factor.offset as u64))
                }
                _ => (to, self.define(id, Term::Computed)),
            },
            Effect::Scale { to, from, factor } => {
                (to, self.scale(id, self.get(from), factor.into()))
            }
            Effect::ShiftRight { to, from, bits } => {
                let value = self.get(from);
                match (value.as_constant(), value.in_frame()) {
                    (Some(number), _) => (to, terms.constant(number >> bits.min(63), false)),
                    (_, Some(offset)) => (to, self.define(id, Term::Shifted(offset, bits))),
                    _ => (to, self.define(id, Term::Computed)),
                }
            }
            Effect::KeepBits { to, from, mask } => (to, self.keep_bits(id, self.get(from), mask)),
            Effect::SetBits { to, from, mask } => match self.get(from) {
                of if of.as_constant().is_some() => {
                    (to, Value { offset: of.offset | mask as i64, ..of })
                }
                of => {
                    self.let_go(of);
                    // The lowest bit of a function pointer may tell the processor's mode.
                    let term =
                        if mask == 1 { Term::Masked { of, mask: !0 } } else { Term::Computed };
                    (to, self.define(id, term))
                }
            },
            Effect::Select { to, first, second } => {
                let values = [first, second].map(|it| self.get(it));
                values.into_iter().for_each(|value| self.let_go(value));
                let Machine { terms, of_effects, .. } = self.machine;
                let term = terms.merge(of_effects[id], 2, [values[0]].into_iter(), values[1]);
                (to, Value::of(*of_effects[id].insert(term)))
            }
            Effect::Load { to, base, offset, bytes, is_signed } => {
                (to, self.load(id, terms.plus(self.get(base), offset.into()), bytes, is_signed))
            }
            Effect::Store { from, base, offset, bytes } => {
                let address = terms.plus(self.get(base), offset.into());
                return self.store(address, from.map(|it| self.get(it)), bytes);
            }
            Effect::Compute(registers) | Effect::Forget(registers) => {
                let is_lost = matches!(effect, Effect::Forget(_));
                let value = if is_lost { Value::LOST } else { self.define(id, Term::Computed) };
                return Register::each(registers).for_each(|register| self.set(register, value));
            }
            Effect::Limit { register, highest } => {
                return self.notes.events.push(Event::Limit(self.get(register), highest));
            }
            Effect::TestForNull(register) => return self.note_use(register),
            Effect::UseFpu => return self.machine.uses_fpu = true,
        };
        self.set(to, value);
    }

    fn add(&mut self, id: usize, left: Value, right: Value) -> Value {
        // A constant goes first, and else an address in the frame.
        let (left, right) = if right.term < left.term { (right, left) } else { (left, right) };
        let terms = &*self.machine.terms;
        let multiple = |value: Value| match *terms.get(value.term) {
            Term::Scaled { of, factor } if value.offset == 0 => (of, factor),
            _ => (value, 1),
        };
        let term = match (multiple(left), multiple(right)) {
            _ if right.term <= Value::FRAME && left.term < Value::FRAME => {
                return terms.plus(right, left.offset);
            }
            ((of, first), (other, second)) if of == other && left.term > Value::LOST.term => {
                Term::Scaled { of, factor: first.saturating_add(second) }
            }
            _ => Term::Sum(left, right),
        };
        [left, right].into_iter().for_each(|value| self.let_go(value));
        self.define(id, term)
    }

    fn subtract(&mut self, id: usize, left: Value, right: Value) -> Value {
        let terms = &*self.machine.terms;
        let term = match *terms.get(left.term) {
            _ if right.as_constant().is_some() => {
                return terms.plus(left, right.offset.wrapping_neg());
            }
            Term::Frame if right.term == Value::FRAME => {
                return terms.constant(left.offset.wrapping_sub(right.offset) as u64, false);
            }
            Term::Scaled { of, factor: factor @ 2.. } if of == right && left.offset == 0 => {
                Term::Scaled { of, factor: factor - 1 }
            }
            _ => Term::Computed,
        };
        self.let_go(left);
        self.define(id, term)
    }

    fn scale(&mut self, id: usize, of: Value, factor: u64) -> Value {
        let terms = &*self.machine.terms;
        match *terms.get(of.term) {
            // Code that must not be read builds an address byte by byte, and the first may be zero.
            Term::Number | Term::Address => {
                let may_be_address = of.term == Value::ADDRESS || of.offset == 0;
                terms.constant((of.offset as u64).wrapping_mul(factor), may_be_address)
            }
            Term::Shifted(offset, bits @ ..32) if of.offset == 0 && factor == 1 << bits => {
                self.align(id, offset, factor)
            }
            Term::Scaled { of: inner, factor: own } if of.offset == 0 => {
                self.define(id, Term::Scaled { of: inner, factor: own.saturating_mul(factor) })
            }
            _ => self.define(id, Term::Scaled { of, factor }),
        }
    }

    fn keep_bits(&mut self, id: usize, of: Value, mask: u64) -> Value {
        let alignment = self.machine.context.code.elf.truncate(!mask).wrapping_add(1);
        match (of.as_constant(), of.in_frame()) {
            (Some(number), _) => Value { offset: (number & mask) as i64, ..of },
            (_, Some(offset)) if alignment.is_power_of_two() => self.align(id, offset, alignment),
            _ => self.define(id, Term::Masked { of, mask }),
        }
    }

    /// Only a word's alignment is sure, since a handler may start with no more.
    fn align(&mut self, id: usize, offset: i64, alignment: u64) -> Value {
        let word = i64::from(self.machine.context.code.word);
        let padding = alignment.saturating_sub(word as u64);
        let lowest = (offset - offset.rem_euclid(word)).saturating_sub_unsigned(padding);
        self.expose(lowest);
        self.define(id, Term::Aligned(lowest))
    }

    fn load(&mut self, id: usize, address: Value, bytes: u8, is_signed: bool) -> Value {
        let code = self.machine.context.code;
        let mut term = Term::Load { address, bytes, is_signed };
        if let Some(offset) = address.in_frame().filter(|_| bytes == code.word) {
            match self.state.slot(offset) {
                Some(slot) if slot.is_stale() => term = Term::Stale { old: slot.value, at: offset },
                Some(slot) => return slot.value,
                None if offset >= 0 => {
                    let index = offset as usize / usize::from(code.word);
                    term = Term::Parameter(code.convention.arguments.len() + index);
                }
                None => {}
            }
        } else if let Some(at) =
            address.as_constant().filter(|&at| address.term == Value::ADDRESS || at > 0xfff)
            && let Some((value, true)) = code.read(at, bytes, is_signed)
        {
            return self.machine.terms.constant(value, bytes == code.word);
        }
        self.define(id, term)
    }

    fn store(&mut self, address: Value, value: Option<Value>, bytes: u8) {
        let terms = &*self.machine.terms;
        let word = i64::from(self.machine.context.code.word);
        let saves = value.filter(|&it| is_saved(terms, it) && address.in_frame().is_some());
        if let Some(&Term::Saved(register)) = saves.map(|it| terms.get(it.term)) {
            self.machine.saved |= register.bit();
        }
        match address.in_frame() {
            // What `alloca` yields is not told from the rest of the frame.
            Some(offset)
                if self.machine.is_dynamic
                    && self.state.slot(offset).is_some_and(|it| is_saved(terms, it.value)) => {}
            Some(offset) => {
                // A leaf on x86-64 uses the bytes below the stack pointer.
                self.notes.lowest = self.notes.lowest.min(offset);
                self.state.forget(offset.saturating_sub(word), offset.saturating_add(bytes.into()));
                value.into_iter().for_each(|value| self.state.store(offset, value));
            }
            None if address.as_constant().is_some() => {}
            None => self.state.spoil_exposed(terms),
        }
        if let Some(value) = value.filter(|_| saves.is_none()) {
            self.let_go(value);
            self.notes.events.push(Event::Store(Store { site: self.site, address, value }));
        }
    }

    fn control(&mut self, graph: &Graph, step: StepId, control: Control) {
        let context = self.machine.context;
        let convention = context.code.convention;
        if let Control::CallThrough(register)
        | Control::JumpThrough(register)
        | Control::Return(register) = control
        {
            self.note_use(register);
        }
        let callee = match control {
            Control::Call(target) if graph.is_local(context.code, target) => {
                // It is walked as a jump, and may also come back with other values.
                return Register::each(convention.scratch).for_each(|it| self.set(it, Value::LOST));
            }
            Control::Call(target) => Callee::Direct(target),
            Control::CallThrough(register) => match self.get(register).as_constant() {
                Some(pointer) => Callee::Direct(context.code.code_address(pointer)),
                None => Callee::Through(self.get(register)),
            },
            Control::Jump(target) if graph.exits.contains(&step) => {
                let call = self.call(Callee::Direct(target), true);
                self.notes.events.push(Event::Exit(target, self.differing()));
                return self.notes.events.push(Event::Call(call));
            }
            Control::JumpThrough(register) | Control::Return(register) => {
                let call = match self.get(register) {
                    Value::RETURN_ADDRESS => {
                        self.bare_call(Callee::Through(Value::RETURN_ADDRESS), true)
                    }
                    target => self.call(Callee::Through(target), true),
                };
                self.notes.events.push(Event::Result(self.get(convention.result)));
                return self.notes.events.push(Event::Jump {
                    step,
                    call,
                    differing: self.differing(),
                });
            }
            Control::Unreadable => return self.notes.events.push(Event::Unreadable(self.site)),
            _ => return,
        };

        let call = self.call(callee, false);
        call.arguments.indices().for_each(|index| self.let_go(self.notes.arguments[index]));
        self.notes.events.push(Event::Call(call));
        self.state.spoil_exposed(&*self.machine.terms);
        self.state.forget_below(self.stack_pointer());
        let (address, changes) = match callee {
            Callee::Direct(address) => (Some(address), context.summary(address).changes),
            Callee::Through(_) => (None, convention.scratch),
        };
        let changes = changes | convention.link.map_or(0, Register::bit);
        for register in Register::each(changes) {
            self.state.registers[register.index()] = Value::LOST;
        }
        if changes & convention.result.bit() != 0 {
            let result =
                self.machine.terms.define(&mut self.machine.of_steps[step], Term::Result(address));
            self.set(convention.result, result);
        }
    }

    fn differing(&self) -> Registers {
        let all = Register::each(Register::TEMPORARIES[0].bit() - 1);
        all.filter(|&it| self.get(it) != Value::at_entry(it)).map(Register::bit).sum()
    }

    /// The callee of a tail call takes over the return address.
    fn callee_base(&self, is_tail: bool) -> i64 {
        let code = self.machine.context.code;
        let return_address = if is_tail && code.convention.link.is_none() { code.word } else { 0 };
        self.stack_pointer().saturating_add(return_address.into())
    }

    fn bare_call(&self, callee: Callee, is_tail: bool) -> Call {
        let held = self.callee_base(is_tail).min(0).unsigned_abs();
        Call { site: self.site, callee, held, is_tail, arguments: Arguments::default() }
    }

    fn call(&mut self, callee: Callee, is_tail: bool) -> Call {
        let (code, state) = (self.machine.context.code, &*self.state);
        let (base, word) = (self.callee_base(is_tail), i64::from(code.word));
        let arguments = &mut self.notes.arguments;
        let first = arguments.len();
        arguments.extend(code.convention.arguments.iter().map(|it| state.registers[it.index()]));
        let (on_stack, end) = (arguments.len(), base.saturating_add(STACK_ARGUMENTS * word));
        for slot in state.slots.iter().rev().filter(|slot| slot.offset() >= base) {
            if slot.offset() >= end || is_saved(&*self.machine.terms, slot.value) {
                break;
            }
            let index = on_stack + ((slot.offset() - base) >> word.trailing_zeros()) as usize;
            if index != arguments.len() {
                arguments.resize(index, Value::LOST);
            }
            arguments.push(slot.value);
        }
        let arguments = Arguments::at(first..arguments.len());
        let depth_of =
            |state: &State| state.registers[code.convention.stack_pointer.index()].offset;
        if self.machine.at_deepest_call.as_ref().is_none_or(|it| depth_of(state) < depth_of(it)) {
            self.machine.at_deepest_call = Some(state.clone());
        }
        Call { arguments, ..self.bare_call(callee, is_tail) }
    }
}
