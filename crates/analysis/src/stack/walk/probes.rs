//! Notes what the registers hold at the addresses where DWARF names the variables in them.

use size_check_elf::{Local, Locals, Register};

use super::super::values::Value;
use super::graph::{Graph, StepId};
use super::state::State;

/// The buffers serve one function after the other.
#[derive(Default)]
pub(super) struct Probes {
    /// By step, the index of one of its probes.
    first: Vec<Option<u32>>,
    all: Vec<Probe>,
}

struct Probe {
    register: Register,
    /// Another of the same step.
    next: Option<u32>,
    /// An index in [`Locals::in_registers`].
    local: u32,
    /// In the last run of its step.
    value: Value,
}

impl Probes {
    pub fn place(&mut self, graph: &Graph, locals: &Locals) {
        self.all.clear();
        self.first.clear();
        self.first.resize(graph.code.steps.len(), None);
        for (local, &(address, register, _)) in (0..).zip(&locals.in_registers) {
            if let Some(step) = graph.step_at(address) {
                let next = self.first[step].replace(self.all.len() as u32);
                self.all.push(Probe { register, next, local, value: Value::LOST });
            }
        }
    }

    /// `state` is that ahead of `step`.
    #[inline(always)]
    pub fn read(&mut self, step: StepId, state: &State) {
        let mut next = self.first[step];
        while let Some(index) = next {
            let probe = &mut self.all[index as usize];
            (probe.value, next) = (state.registers[probe.register.index()], probe.next);
        }
    }

    /// Each with its address.
    pub fn values(&self, locals: &Locals) -> impl Iterator<Item = (u64, Value, Local)> {
        self.all.iter().map(|probe| {
            let (address, _, local) = locals.in_registers[probe.local as usize];
            (address, probe.value, local)
        })
    }
}
