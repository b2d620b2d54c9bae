//! `cpp-exceptions`: the tables and the code for exceptions, and the report of an uncaught one.

use size_check_base::count;

use crate::advice::evidence::Evidence;
use crate::advice::proposal::{Change, Proposal};
use crate::advice::removal::{Cut, Failure, PartId};
use crate::advice::toolchain::{BuildSystem, kconfig};
use crate::reach::Content;

pub const VERBOSE_TERMINATE: &str = "_ZN9__gnu_cxx27__verbose_terminate_handlerEv";

const THROWING: [&str; 3] = ["__cxa_throw", "__cxa_rethrow", "__cxa_begin_catch"];
const HELPING: [&str; 6] = [
    "__cxa_allocate_exception",
    "__cxa_free_exception",
    "__cxa_end_catch",
    "__cxa_end_cleanup",
    "__cxa_call_unexpected",
    "_Unwind_Resume",
];

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    [turn_off(evidence), quiet_terminate(evidence)].into_iter().flatten().collect()
}

fn turn_off(evidence: &Evidence) -> Option<Proposal> {
    let personality = evidence.named("__gxx_personality_v0")?;
    let parts = evidence.parts();
    let leads_to = |part: PartId, content| {
        let targets = parts.links_from(part).iter().map(|link| link.to);
        targets.filter(move |&to| parts.piece(to).is_some_and(|piece| piece.content == content))
    };
    let (mut cut, mut with_tables) = (Cut::default(), Vec::new());
    for (function, _) in evidence.items(Content::Function).filter(|&(it, _)| evidence.is_own(it)) {
        for record in leads_to(function, Content::UnwindRecord) {
            let tables: Vec<_> = leads_to(record, Content::ExceptionTable).collect();
            if !tables.is_empty() {
                let pads = evidence.body(function)?.landing_pads();
                cut.code.extend(pads.into_iter().map(|range| (function, range)));
                with_tables.push(function);
            }
            cut.removed.extend(tables);
            // An entry that says "cannot unwind" stays, and so does all of `.eh_frame`.
            let unwinds = !parts.links_from(record).is_empty();
            cut.removed
                .extend((unwinds && evidence.elf.architecture.has_unwind_index).then_some(record));
        }
    }
    // The library's headers do without `throw` once exceptions are off.
    let is_library =
        |part| ["std::", "__gnu_cxx::"].iter().any(|it| evidence.name_of(part).starts_with(it));
    let mut throws = evidence.own_references(&evidence.all_named(THROWING));
    throws.retain(|link| !is_library(link.from));
    // C and assembly have entries in the index too, so those alone prove nothing.
    let is_for_cpp =
        |table: &PartId| parts.links_from(*table).iter().any(|it| it.to == personality);
    if throws.is_empty() && !cut.removed.iter().any(is_for_cpp) {
        return None;
    }
    let calls = evidence.own_references(&evidence.all_named(THROWING.into_iter().chain(HELPING)));
    cut.code.extend(evidence.failure_code(&calls, Failure::Arguments));
    cut.code.extend(evidence.instructions(&calls));
    let outcome = evidence.collector.after(cut);

    let change = match evidence.toolchain.build {
        BuildSystem::Zephyr if evidence.has_kconfig("CONFIG_EXCEPTIONS") => {
            kconfig(["CONFIG_EXCEPTIONS=n"])
        }
        BuildSystem::Zephyr => kconfig(["CONFIG_CPP_EXCEPTIONS=n"]),
        BuildSystem::PicoSdk => Change::with_lines(
            "set in CMakeLists.txt, ahead of `pico_sdk_init()`",
            ["set(PICO_CXX_ENABLE_EXCEPTIONS 0)"],
        ),
        _ => evidence.toolchain.add_cpp_flag("-fno-exceptions"),
    };
    let step = (!throws.is_empty()).then(|| {
        format!(
            "remove any `throw` and `catch` of your own from the {} listed",
            count(throws.len(), "place")
        )
    });
    let rest = outcome.keeps(personality).then(|| {
        "the unwinder stays, since the C++ library throws too; newlib-nano's does not".to_owned()
    });
    let sites = match &throws[..] {
        [] => with_tables
            .iter()
            .map(|&it| evidence.definition(it).detail("has clean-up code"))
            .collect(),
        throws => throws.iter().map(|link| evidence.call_site(link)).collect::<Vec<_>>(),
    };
    let proposal = Proposal::new("compile without C++ exceptions", change.after(step))
        .frees(evidence.freed_in(&outcome))
        .note(rest)
        .at(sites)
        .gives_up("`throw` and `catch`: an error in the C++ library then ends the program");
    Some(proposal)
}

/// libstdc++ prints the type of an uncaught exception, for which it links a demangler and stdio.
fn quiet_terminate(evidence: &Evidence) -> Option<Proposal> {
    let handler = evidence.named(VERBOSE_TERMINATE).filter(|&it| !evidence.is_own(it))?;
    evidence.named("__cxa_demangle")?;
    let line = "namespace __gnu_cxx { void __verbose_terminate_handler() { for (;;) {} } }";
    let change = Change::with_lines("add to one of the project's C++ files", [line]);
    let proposal = Proposal::new("replace the report of an uncaught exception", change)
        .frees(evidence.freed_by(Cut { removed: vec![handler], ..Cut::default() }))
        .gives_up("the line on stderr that names the exception's type");
    Some(proposal)
}
