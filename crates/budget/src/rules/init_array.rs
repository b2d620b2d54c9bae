//! `init-array`: the constructors that are to run ahead of `main` do not, or something else does.

mod uncalled;

use size_check_analysis::{
    Constructor, ConstructorArray, Constructors, LostConstructors, Names, Placed, is_temporary,
};
use size_check_base::{AddressRange, Size};
use size_check_elf::{Flow, Linker, Symbol, SymbolKind, SymbolPlace};

use super::Subject;
use super::fixes::some_of;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("init-array", Level::Error);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let elf = subject.layout.elf;
    // A loader fills in these pointers, and finds them by the dynamic section.
    if elf.is_position_independent {
        return Vec::new();
    }
    let constructors = Constructors::of(subject.layout);
    let lost = LostConstructors::of(subject.image, &constructors);
    let arrays = constructors.arrays.iter();
    let findings: Vec<_> = (arrays.filter_map(|array| damaged(subject, &constructors, array)))
        .chain(outside(subject, &constructors))
        .chain(lost.map(|lost| collected(subject, &constructors, &lost)))
        .chain(unfinished_init(subject))
        .collect();
    if findings.is_empty() {
        uncalled::check(subject, &constructors).into_iter().collect()
    } else {
        findings
    }
}

/// The statements that take all of `.init_array` or `.preinit_array`, in the order of priority.
pub(super) fn inputs_for(section: &str) -> &'static str {
    if section.contains("preinit_array") {
        "KEEP(*(.preinit_array*))"
    } else {
        "KEEP(*(SORT(.init_array.*))) KEEP(*(.init_array))"
    }
}

fn outside(subject: &Subject, constructors: &Constructors) -> Option<Finding> {
    let layout = subject.layout;
    // With no bounds at all, startup may have another way to them.
    constructors.arrays.first()?;
    let entries = constructors.outside_arrays();
    let placed = layout.placed_of(layout.elf.loaded_section_at(entries.first()?.slot)?)?;
    let name = &placed.section.name;
    let is_early = name.contains("preinit_array");
    let mut arrays = constructors.arrays.iter();
    let array = arrays.find(|array| array.start.name().contains("preinit") == is_early)?;
    if array.end.address < array.start.address {
        return None;
    }
    let (start, end) = (array.start.name(), array.end.name());
    let message = match entries.len() {
        1 => format!("a constructor in `{name}` lies outside `{start}` and `{end}`"),
        count => format!("{count} constructors, as in `{name}`, lie outside `{start}` and `{end}`"),
    };
    let inputs = inputs_for(name);
    let other = match placed.rule {
        Some(_) if is_apart(placed, array) => format!(", and drop the statement for `{name}`"),
        Some(_) => ", and nowhere else".to_owned(),
        None => String::new(),
    };
    let finding = (subject.about(placed, CODE, message))
        .at(placed.rule.map_or_else(|| subject.symbol_line(&start), |_| None))
        .note(format!("startup never calls {}", functions(subject, &entries)))
        .help(format!("write `{inputs}` between `{start}` and `{end}`{other}"));
    Some(finding)
}

/// Whether `placed` is a section of constructors other than the one that has `array`.
fn is_apart(placed: &Placed, array: &ConstructorArray) -> bool {
    placed.section.kind.holds_constructors()
        && array.start.place != SymbolPlace::Section(placed.section.id)
}

fn functions(subject: &Subject, entries: &[Constructor]) -> String {
    some_of(entries, |entry| match subject.layout.elf.symbol_at(entry.function) {
        Some(symbol) => format!("`{}`", Names::of(&symbol).shown()),
        None => format!("the function at {}", entry.function),
    })
}

/// Startup calls every word between the bounds, so each must point to a function.
fn damaged(
    subject: &Subject,
    constructors: &Constructors,
    array: &ConstructorArray,
) -> Option<Finding> {
    let (layout, elf) = (subject.layout, subject.layout.elf);
    let (start, end) = (array.start.name(), array.end.name());
    let (slot, word) = match array.end.address < array.start.address {
        true => (array.start.address, None),
        false => constructors.first_stranger(array)?,
    };
    let is_in_rom = |word| {
        let function = elf.architecture.code_address(word);
        elf.symbols().any(|it| it.kind == SymbolKind::Function && it.address == function)
    };
    let is_walked = elf.sees_code_references()
        && [array.start, array.end].iter().all(|bound| elf.refers_to(bound.address));
    if !is_walked || word.is_some_and(|word| word.value() != 0 && is_in_rom(word)) {
        return None;
    }
    let (size, inputs) = (elf.pointer_size(), inputs_for(&start));
    let holder = layout.placed.iter().find(|placed| placed.section.run.contains(slot));
    let (message, help) = if array.end.address < array.start.address {
        (
            format!("`{end}` lies ahead of `{start}`"),
            format!("write `{start} = .; {inputs} {end} = .;`"),
        )
    } else if !array.start.address.is_aligned(size) {
        (
            format!("`{start}` is at {slot}, which is not a multiple of {}", size.0),
            format!("write `. = ALIGN({});` ahead of `{start}`", size.0),
        )
    } else if let Some(placed) = holder.filter(|placed| placed.section.is_nobits()) {
        (
            format!("`{start}` lies in `{}`, for which nothing is stored", placed.section.name),
            format!("move `{start} = .; {inputs} {end} = .;` to a section in flash"),
        )
    } else {
        let what = match (elf.symbol_at(slot), word) {
            (Some(symbol), _) => format!("`{}`", Names::of(&symbol).shown()),
            (None, Some(word)) if word.value() != 0 => "other data".to_owned(),
            _ => "padding".to_owned(),
        };
        (
            format!("{what} lies between `{start}` and `{end}`"),
            format!("put nothing else between the two: `{start} = .; {inputs} {end} = .;`"),
        )
    };
    let note = word
        .map(|word| format!("startup takes the word at {slot} for a function, and calls {word}"));
    let finding = Finding::new(CODE, message).symbol(&start).at(subject.symbol_line(&start));
    let finding = finding.note(note).help(help);
    Some(Finding { section: holder.map(|placed| placed.section.name.to_string()), ..finding })
}

fn collected(subject: &Subject, constructors: &Constructors, lost: &LostConstructors) -> Finding {
    let script = subject.layout.script;
    let objects: Vec<_> = lost.objects.iter().filter(|object| !is_temporary(object)).collect();
    let of =
        (!objects.is_empty()).then(|| format!(" of {}", some_of(&objects, |it| it.to_string())));
    let message = format!("the linker discarded the constructors{}", of.unwrap_or_default());
    let finding = Finding::new(CODE, message)
        .note("nothing refers to them, so --gc-sections removes them".to_owned());
    if let Some((rule, input)) = lost.statement {
        let help = format!("write `KEEP({})`", script.text(input.span));
        return finding.section(&rule.name.text).at(script.excerpt(input.span)).help(help);
    }
    let inputs = inputs_for(".init_array");
    let mut arrays = constructors.arrays.iter().map(|it| [it.start.name(), it.end.name()]);
    match arrays.find(|[start, _]| !start.contains("preinit")) {
        Some([start, end]) if subject.symbol_line(&start).is_some() => finding
            .at(subject.symbol_line(&start))
            .help(format!("write `{inputs}` between `{start}` and `{end}`")),
        _ => finding.help(format!(
            "add to SECTIONS `.init_array : ALIGN({}) {{ __init_array_start = .; {inputs} \
             __init_array_end = .; }} >{}`, and see that startup calls each entry, as \
             `__libc_init_array` does",
            subject.layout.elf.pointer_size().0,
            subject.flash_name()
        )),
    }
}

/// `_init` starts in crti.o and returns in crtn.o. Nothing refers to the second part.
fn unfinished_init(subject: &Subject) -> Option<Finding> {
    /// More than crti.o's part takes on any processor.
    const PROLOGUE: Size = Size(32);
    let (script, elf) = (subject.layout.script, subject.layout.elf);
    let statements = script.sections().flat_map(|rule| rule.inputs());
    let mut statements = statements.filter(|it| it.patterns.iter().any(|it| it.text == ".init"));
    let statement = statements.next();
    if elf.linker == Linker::Lld || statement.is_some_and(|input| input.keep) {
        return None;
    }
    let init = elf.symbols().find(|it| it.kind == SymbolKind::Function && it.is_named("_init"))?;
    let section = elf.loaded_section_at(init.address)?;
    let marks = elf.symbols_with_units().map(|(symbol, _)| symbol.address);
    let next = marks.filter(|&address| address > init.address).min();
    let end = next.map_or(section.run.end, |next| next.min(section.run.end));
    let range = AddressRange { start: init.address, end };
    // A part that is still there starts with a mark of its own, and has no name.
    let goes_on = end < section.run.end && !elf.symbols().any(|it| it.address == end);
    if goes_on || range.size() > PROLOGUE {
        return None;
    }
    let code = elf.processor()?.decode(range, (range.start, section.contents_at(range)));
    if !code.iter().all(|it| it.flow == Flow::Next) || !is_called_by_startup(subject, init) {
        return None;
    }
    let help = match statement {
        Some(input) => format!("write `KEEP({})`", script.text(input.span)),
        None => "add `KEEP(*(.init))` inside `.text`, and see that crtn.o is linked".to_owned(),
    };
    let finding = Finding::new(CODE, "`_init` has lost its return, and runs on into what follows")
        .symbol("_init")
        .section(&section.name)
        .at(statement.map(|input| script.excerpt(input.span)))
        .note(
            "its return is in crtn.o, to which nothing refers, so --gc-sections removes it"
                .to_owned(),
        );
    Some(finding.help(help))
}

/// GNU ld keeps `_init` also where nothing calls it.
fn is_called_by_startup(subject: &Subject, function: Symbol) -> bool {
    let layout = subject.layout;
    let Some(explainer) = subject.explainer() else { return false };
    let start = layout.vector_table().map_or(layout.elf.entry, |table| table.reset);
    let start = layout.elf.architecture.code_address(start);
    // With no ENTRY, the linker also keeps the C library's `_start`, which never runs.
    !explainer.referrers(&[function], &|symbol| symbol.address == start).is_empty()
}
