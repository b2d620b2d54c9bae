//! `arm-code`: the program can reach code in Arm state, which no Cortex-M executes.

mod jump;

use size_check_analysis::reach::{Referrer, StepKind};
use size_check_analysis::{MapUse, Names, is_veneer};
use size_check_base::{AddressRange, Size};
use size_check_elf::{Boot, Symbol, SymbolKind, SymbolPlace};

use super::Subject;
use super::fixes::some_of;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("arm-code", Level::Error);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let findings = reachable(subject);
    if findings.is_empty() { jump::check(subject).into_iter().collect() } else { findings }
}

fn reachable(subject: &Subject) -> Vec<Finding> {
    let (layout, elf) = (subject.layout, subject.layout.elf);
    if elf.architecture.boot != Boot::VectorTable && layout.vector_table().is_none() {
        return Vec::new();
    }
    let stretches = elf.undecoded_code();
    let is_arm = |symbol: &Symbol| {
        symbol.kind == SymbolKind::Function
            && matches!(symbol.place, SymbolPlace::Section(_))
            && AddressRange::new(symbol.address, Size(1))
                .meeting(&stretches)
                .iter()
                .any(|it| it.contains(symbol.address))
    };
    if stretches.is_empty() {
        return Vec::new();
    }
    let mut functions: Vec<_> = elf.symbols().filter(is_arm).collect();
    functions.sort_by_key(|function| (function.address, function.binding));
    functions.dedup_by_key(|function| function.address);
    let Some(first) = functions.first() else { return Vec::new() };

    let vectors = layout.vector_table().map(|table| table.entries(elf)).unwrap_or_default();
    if let Some(handler) =
        functions.iter().find(|it| it.address.value() != 0 && vectors.contains(&it.address))
    {
        return vec![finding(subject, handler, &functions, "the vector table points to it".into())];
    }
    let Some(explainer) = subject.explainer() else {
        let doubt = "the ELF has no `.ARM.attributes`, so calls were not followed".to_owned();
        return vec![finding(subject, first, &functions, doubt).warning()];
    };
    // Code whose address alone is taken may be meant for another core.
    let is_caller = |symbol: &Symbol| !is_arm(symbol) && !is_veneer(symbol.name_bytes());
    let mut callers = explainer.referrers(&functions, &is_caller);
    callers.retain(|caller| {
        let is_reached = |symbol| explainer.is_reached(&symbol);
        caller.via == StepKind::Call && elf.symbol_at(caller.address).is_some_and(is_reached)
    });
    callers.truncate(1);
    Referrer::add_lines(&mut callers, &subject.image.lines());
    let findings = callers.iter().map(|caller| {
        let is_target = |it: &&Symbol| caller.target.contains(Names::of(it).shown());
        let line = caller.referenced_at.as_ref().map(|line| format!(" at {line}"));
        let cause = format!("`{}` calls it{}", caller.name, line.unwrap_or_default());
        finding(subject, functions.iter().find(is_target).unwrap_or(first), &functions, cause)
    });
    findings.collect()
}

fn finding(subject: &Subject, function: &Symbol, all: &[Symbol], cause: String) -> Finding {
    let (elf, names) = (subject.layout.elf, Names::of(function));
    let inputs = subject.image.inputs(MapUse::With).ok();
    let section = elf.loaded_section_at(function.address);
    let input = inputs.zip(section).and_then(|(inputs, it)| inputs.at(it.id, function.address));
    let file = input.and_then(|input| input.file());
    let origin = file.map(|file| match file.archive() {
        Some(archive) => format!("it comes from {} in {archive}", file.object()),
        None => format!("it comes from {}", file.object()),
    });
    let flags = match elf.core_name().filter(|cpu| cpu.starts_with("cortex-m")) {
        Some(cpu) => format!("`-mcpu={cpu} -mthumb`"),
        None => "`-mthumb` and your `-mcpu`".to_owned(),
    };
    let multilib = format!(
        "link with {flags} too, so that the compiler picks its libraries for this core, and give \
         no `-L` or path of your own for those"
    );
    let own = format!("compile it with {flags}; in assembly, write `.thumb` ahead of it");
    let help = match input.map(|input| input.is_prebuilt) {
        Some(true) => multilib,
        Some(false) => own,
        None => format!("if it is yours, {own}. If it is the toolchain's, {multilib}"),
    };
    let others: Vec<_> = all.iter().filter(|other| other.address != function.address).collect();
    let others = (!others.is_empty()).then(|| {
        format!(
            "also in Arm state: {}",
            some_of(&others, |it| format!("`{}`", Names::of(it).shown()))
        )
    });
    let message = format!("`{}` is Arm code, and a Cortex-M runs only Thumb", names.shown());
    let finding = Finding::new(CODE, message).named(&names).note(cause).note(origin).note(others);
    Finding { section: section.map(|it| it.name.to_string()), ..finding.help(help) }
}
