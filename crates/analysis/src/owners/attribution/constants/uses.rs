//! Finds the code that an address is loaded for.
//!
//! LLVM keeps no line for a constant. The load of its address gets the line of whatever stands
//! before it, which is another function's once the load is moved out of an inlined loop.

use std::collections::{HashSet, VecDeque};

use size_check_base::{Address, AddressRange};
use size_check_elf::{Control, Effect, Processor, Register, Section, Steps};

/// Keeps the search for each load short.
const MOST_STEPS: usize = 200;

/// The nearest instruction of `function` that needs what the one at `load` puts into a register.
/// A copy to another register is no such need.
pub(super) fn first_use(
    processor: &dyn Processor,
    section: &Section,
    function: AddressRange,
    load: Address,
) -> Option<Address> {
    let convention = processor.convention();
    let arguments = convention.arguments.iter().fold(0, |all, it| all | it.bit());
    let (mut pending, mut seen) = (VecDeque::from([(load.value(), 0)]), HashSet::new());
    let mut steps = Steps::default();
    while let Some((at, mut holders)) = pending.pop_front() {
        let start = Address::new(at);
        if !function.contains(start) || seen.len() > MOST_STEPS || !seen.insert(at) {
            continue;
        }
        steps.clear();
        processor.add_steps(
            (start, section.contents_at(AddressRange { start, ..function })),
            &mut steps,
        );
        for effect in &steps.effects {
            let holds = |register: Register| holders & register.bit() != 0;
            let (read, written) = registers(effect);
            match *effect {
                Effect::Offset { to, from, by: 0 } if holds(from) => holders |= to.bit(),
                _ if start == load => holders = written,
                _ if read & holders != 0 => return Some(start),
                _ => holders &= !written,
            }
        }
        let Some(last) = steps.steps.last() else { continue };
        let mut next = vec![last.next];
        match last.control {
            Control::Call(_) | Control::CallThrough(_) if holders & arguments != 0 => {
                return Some(start);
            }
            Control::Call(_) | Control::CallThrough(_) => holders &= !convention.scratch,
            Control::Branch(target) => next.push(target),
            Control::Jump(target) => next = vec![target],
            Control::Next | Control::Padding => {}
            _ => next.clear(),
        }
        pending.extend(next.into_iter().filter(|_| holders != 0).map(|at| (at, holders)));
    }
    None
}

/// Those that it takes a possible address from, and those that it writes.
fn registers(effect: &Effect) -> (u32, u32) {
    use Effect::*;
    match *effect {
        Offset { to, from, .. } | Load { to, base: from, .. } => (from.bit(), to.bit()),
        Add { to, left, right } | Select { to, first: left, second: right } => {
            (left.bit() | right.bit(), to.bit())
        }
        Store { from, base, .. } => (base.bit() | from.map_or(0, Register::bit), 0),
        Set { to, .. }
        | Literal { to, .. }
        | SetHigh { to, .. }
        | Subtract { to, .. }
        | Multiply { to, .. }
        | Scale { to, .. }
        | ShiftRight { to, .. }
        | KeepBits { to, .. }
        | SetBits { to, .. } => (0, to.bit()),
        Compute(all) | Forget(all) => (0, all),
        Limit { .. } | TestForNull(_) | UseFpu => (0, 0),
    }
}
