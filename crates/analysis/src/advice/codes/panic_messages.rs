//! `panic-messages`: a Rust panic handler that formats its message.
//!
//! If the handler reads nothing, fat LTO also drops the arguments of every panic: the text, the
//! location, and the `Debug` code of the values. Without it, only the handler's own code goes.

use std::collections::HashSet;

use size_check_base::count;
use size_check_elf::Binding;

use crate::advice::evidence::Evidence;
use crate::advice::proposal::{Change, Proposal};
use crate::advice::removal::{Cut, Failure, PartId};

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    let Some(handler) = handler(evidence) else { return Vec::new() };
    let reached = evidence.collector.reached_from(handler);
    if !evidence.functions_holding("4core3fmt").iter().any(|part| reached[part.index()]) {
        return Vec::new();
    }
    let (cut, note) = if has_fat_lto(evidence) == Some(true) {
        let entries = entries(evidence, handler);
        let panics = evidence.own_references(&entries);
        let code = evidence.failure_code(&panics, Failure::Arguments);
        let note = format!("the messages and locations of {} go too", count(panics.len(), "panic"));
        (Cut { code, removed: entries, ..Cut::default() }, note)
    } else {
        let note = "with `lto = \"fat\"`, the message and the location of each panic would go too";
        (Cut { removed: vec![handler], ..Cut::default() }, note.to_owned())
    };
    let change = Change::with_lines(
        "replace the handler, or the crate that has it, with one that ignores its argument",
        // In a module of its own, where `use defmt::*` brings no attribute of the same name.
        [
            "mod on_panic {",
            "    #[panic_handler]",
            "    fn halt(_: &core::panic::PanicInfo) -> ! { loop {} }",
            "}",
        ],
    );
    let proposal = Proposal::new("use a panic handler that does not format", change)
        .frees(evidence.freed_by(cut))
        .note(note)
        .at([evidence.definition(handler)])
        .gives_up("the message and the line of a panic; a debugger still shows where it stopped");
    vec![proposal]
}

/// None if `core` is not seen. Only fat LTO makes its functions local, and not merely hidden.
pub fn has_fat_lto(evidence: &Evidence) -> Option<bool> {
    let panicking = evidence.functions_holding("4core9panicking9panic_fmt");
    let symbol = evidence.parts().piece(*panicking.first()?)?.symbol?;
    Some(symbol.binding == Binding::Local && !symbol.is_hidden)
}

/// The `#[panic_handler]`, or the function that LTO inlined it into. `std` has its own.
fn handler(evidence: &Evidence) -> Option<PartId> {
    if !evidence.toolchain.is_rust() || !evidence.functions_holding("3std9panicking").is_empty() {
        return None;
    }
    let names = ["rust_begin_unwind", "4core9panicking9panic_fmt"].into_iter();
    names.flat_map(|name| evidence.functions_holding(name)).next()
}

/// The handler, and the functions of the standard library that never do anything but lead to it.
fn entries(evidence: &Evidence, handler: PartId) -> Vec<PartId> {
    let (mut entries, mut seen) = (vec![handler], HashSet::from([handler]));
    let mut next = 0;
    while let Some(&entry) = entries.get(next) {
        next += 1;
        let callers = evidence.parts().links_to(entry).iter().map(|link| link.from);
        entries.extend(callers.filter(|&caller| seen.insert(caller)).filter(|&caller| {
            let name = evidence.name_of(caller);
            (name.starts_with("core::") || name.starts_with("alloc::"))
                && ["panic", "fail", "error", "overflow"].iter().any(|word| name.contains(word))
                && evidence.body(caller).is_some_and(|body| !body.can_return())
        }));
    }
    entries
}
