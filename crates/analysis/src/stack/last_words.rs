//! Finds the prints that report a failure.
//!
//! An assertion is often a macro that prints and then stops, so no function's name marks it. The
//! print is the deepest call of many a small task.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::Flow;

use super::graph::Graph;
use super::library::Name;

/// The stop follows within this many bytes, which set up its arguments.
const REACH: usize = 32;

/// Whether the code goes straight on from the call at `site` to a failure, or to a trap. Zephyr's
/// `k_oops` and `k_panic` are a supervisor call.
pub(super) fn stops_after(graph: &Graph, site: u64) -> bool {
    let code = &graph.program.code;
    let Some((start, bytes)) = code.run_at(site) else { return false };
    let bytes = &bytes[..bytes.len().min(REACH)];
    let callee = |target: Address| Some(code.name(code.starting_at(target.value())?));
    let range = AddressRange::new(start, Size(bytes.len() as u64));
    for (index, it) in code.processor.decode(range, (start, bytes)).into_iter().enumerate() {
        let rest = bytes.get((it.range.start - start).0 as usize..).unwrap_or_default();
        match it.flow {
            Flow::Call(_) if index == 0 => {}
            _ if index == 0 || it.is_conditional => return false,
            Flow::Next if code.processor.calls_supervisor(rest) => return true,
            Flow::Next => {}
            Flow::Call(target) if callee(target).is_some_and(Name::is_print) => {}
            Flow::Call(target) | Flow::TailCall(target) => {
                return callee(target).is_some_and(Name::is_failure);
            }
            // The bytes may end amid an instruction, which then decodes as a trap.
            Flow::Trap => return it.range.end < range.end,
            _ => return false,
        }
    }
    false
}
