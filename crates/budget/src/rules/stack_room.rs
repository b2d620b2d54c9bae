//! `stack-room`: there is less room under the initial stack pointer than the script asks for, or
//! none at all.

use size_check_analysis::{Kind, Layout, Names, Role, Stack};
use size_check_base::{AddressRange, Size};
use size_check_linker::ExprKind;

use super::Subject;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("stack-room", Level::Error);

/// What one interrupt pushes on a Cortex-M. A stack with less has no room at all.
const EXCEPTION_FRAME: Size = Size(32);
const SMALLEST_ARRAY: Size = Size(128);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let Some(stack) = &subject.layout.stack else { return Vec::new() };
    let amid = || amid_variables(subject, stack).filter(|_| !is_left_by_startup(subject, stack));
    below_minimum(subject, stack).or_else(amid).into_iter().collect()
}

/// Whether startup moves to free RAM, so that the table's first word is of no account.
fn is_left_by_startup(subject: &Subject, stack: &Stack) -> bool {
    /// Startup's own frames take the pointer no further down than this.
    const STARTUPS_FRAMES: Size = Size::kib(1);
    let layout = subject.layout;
    let Some(pointer) = subject.image.startup().and_then(|run| run.main_stack) else {
        return false;
    };
    let room = AddressRange { start: pointer.back(SMALLEST_ARRAY), end: pointer };
    let mut taken = layout.placed.iter().filter(|placed| placed.role != Role::Stack);
    (pointer > stack.top || pointer < stack.top.back(STARTUPS_FRAMES))
        && layout.kind(layout.region_at(room.start)) == Some(Kind::Ram)
        && taken.all(|placed| placed.occupied.overlap(room).is_none())
}

/// Whether the stack that the table names has no room at all. This rule reports that, unless startup
/// leaves it for one whose size is not known.
pub(super) fn finds_no_room(subject: &Subject) -> bool {
    let finding = subject.layout.stack.as_ref().and_then(|stack| amid_variables(subject, stack));
    finding.is_some_and(|finding| finding.level == Level::Error)
}

fn below_minimum(subject: &Subject, stack: &Stack) -> Option<Finding> {
    let layout = subject.layout;
    let minimums = layout.conventions.names(|row| row.min_stack);
    // Startup files have local constants of the same names, so prefer one that the script assigns.
    let minimums = minimums.filter_map(|name| {
        let size = layout.elf.absolute_symbol(name).or_else(|| stated_number(layout, name))?;
        Some((name, Size(size), subject.symbol_line(name)))
    });
    let minimum = minimums.min_by_key(|(_, size, line)| (line.is_none(), *size));
    let (name, least, line) = minimum.filter(|&(_, least, _)| stack.room < least)?;

    let region = subject.region_name(stack.region);
    let message = format!(
        "the stack has {} of room, and `{name}` asks for {}",
        stack.room.exact(),
        least.exact()
    );
    let obstacle = stack
        .obstacle()
        .map_or_else(|| format!("the start of {region}"), |name| format!("`{name}`"));
    let finding = Finding::new(CODE, message)
        .symbol(name)
        .region(region)
        .at(line)
        .note(format!(
            "it descends from {} and meets {obstacle} at {}",
            stack.top,
            stack.top.back(stack.room)
        ))
        .help(format!(
            "free {} below it in {region}, or move the stack to another bank",
            (least - stack.room).exact()
        ));
    Some(Finding { section: stack.meets.map(|section| section.name.to_string()), ..finding })
}

fn amid_variables(subject: &Subject, stack: &Stack) -> Option<Finding> {
    let (layout, elf, top) = (subject.layout, subject.layout.elf, stack.top);
    let first_frame = AddressRange { start: top.back(EXCEPTION_FRAME), end: top };
    let placed = layout.placed_of(stack.meets.filter(|_| stack.room < EXCEPTION_FRAME)?);
    let placed = placed.filter(|it| it.role != Role::Stack)?;
    // `region-overflow` reports variables that pass the end of RAM.
    if placed.section.run.end > layout.region(stack.region).range.end {
        return None;
    }
    let variables = elf.symbols_within(placed.section, first_frame);
    let variable = variables.max_by_key(|variable| variable.address)?;
    let mut tops = layout.conventions.labels(elf, |row| row.stack_top);
    let label = tops.find(|&(_, address)| address == top).map(|(name, _)| name);
    let line = label.and_then(|label| subject.symbol_line(label));
    // The array of a stack may have any name. The source then points to its end, or the script
    // does and nothing else uses it.
    let has_shape_of_stack =
        variable.range().end <= top + EXCEPTION_FRAME && variable.size >= SMALLEST_ARRAY;
    let is_array = has_shape_of_stack && (line.is_none() || !elf.refers_to(variable.address));
    if is_array || Role::of_name(&variable.name()) == Role::Stack {
        return None;
    }

    let (region, names) = (layout.region(stack.region), Names::of(&variable));
    let place = if top < placed.section.run.end { "inside" } else { "right at the end of" };
    let message = format!("the stack starts {place} `{}`, at {top}", placed.section.name);
    let last = layout.occupants(stack.region).iter().map(|(.., range)| range.end).max();
    let free = region.range.end - last.unwrap_or(top).min(region.range.end);
    let ram = &region.name;
    let help = match label {
        _ if free < SMALLEST_ARRAY => {
            format!("free some of {ram}, or move the stack to another bank")
        }
        Some(label) => {
            format!("write `{label} = ORIGIN({ram}) + LENGTH({ram});`, which leaves it {free}")
        }
        None => format!(
            "make the table's first word `ORIGIN({ram}) + LENGTH({ram})`, which leaves it {free}"
        ),
    };
    let finding = (subject.about(placed, CODE, message).at(line))
        .note(format!("it grows downwards, so the first calls overwrite `{}`", names.shown()));
    let finding = finding.named(&names).help(help);
    // Code uses the start of a stack too, to paint it or to find its high-water mark.
    let may_be_the_stack = has_shape_of_stack
        && placed.role != Role::Data
        && elf.symbols_within(placed.section, placed.section.run).count() == 1;
    Some(if may_be_the_stack { finding.warning() } else { finding })
}

/// For a stripped ELF: the plain number that the script gives `name`.
fn stated_number(layout: &Layout, name: &str) -> Option<u64> {
    if !layout.elf.is_stripped() {
        return None;
    }
    let last = layout.script.assignments_to(name).last()?;
    match last.value.kind {
        ExprKind::Number(number) if !last.provided => Some(number),
        _ => None,
    }
}
