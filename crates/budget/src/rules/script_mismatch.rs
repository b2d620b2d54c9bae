//! `script-mismatch`: this script did not link this ELF.

use size_check_analysis::{Computed, Layout, RegionId};
use size_check_base::{Address, AddressRange};
use size_check_elf::Linker;
use size_check_linker::{
    ExprKind, MemoryRegion, OutputSection, Script, SectionType, Statement, Target, UnaryOp,
};

use super::Subject;
use crate::{Code, Finding, Level};

pub const CODE: Code = Code::new("script-mismatch", Level::Error);

const RELINK: &str = "link it again, or give the script that linked it; cargo does not relink \
                      when only memory.x changed";

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let stale = subject.layout.computed.iter().filter(|computed| disagrees(subject, computed));
    let mut findings = (stale.map(|computed| other_value(subject, computed)))
        .chain(memory_inputs(subject))
        .chain(map_regions(subject))
        .chain(misfiled_sections(subject))
        .chain(misfiled_reservations(subject))
        .chain(late_start(subject));
    // One stale value brings others with it, and the fix is the same.
    findings.next().map(|finding| finding.help(RELINK)).into_iter().collect()
}

fn other_value(subject: &Subject, computed: &Computed) -> Finding {
    let Computed { name, in_script, in_elf, .. } = computed;
    let message =
        format!("the script puts `{name}` at {in_script}, and the ELF has it at {in_elf}");
    let finding = Finding::new(CODE, message).at(subject.layout.script.excerpt(computed.span));
    if computed.is_section {
        finding.section(name)
    } else {
        finding.symbol(name).note(defsym_note(name))
    }
}

fn defsym_note(name: &str) -> String {
    format!("if the link overrides `{name}` with --defsym, give size-check the same")
}

fn is_stated(subject: &Subject, name: &str) -> bool {
    subject.config.defsyms.iter().any(|(stated, _)| stated == name)
}

fn disagrees(subject: &Subject, computed: &Computed) -> bool {
    let (layout, name) = (subject.layout, computed.name);
    if computed.in_script == computed.in_elf || is_stated(subject, name) {
        return false;
    }
    let restates_memory =
        layout.conventions.names(|row| row.memory_bounds).any(|known| known == name)
            && layout.elf.absolute_symbol(name).is_some() == (layout.elf.linker == Linker::Lld);
    if (computed.provided && !restates_memory)
        || (!computed.is_section && is_set_by_defsym(layout, name))
    {
        return false;
    }
    // flip-link raises the origin of RAM, keeps its end, and sets the stack symbols itself.
    let mut flipped =
        computed.regions.iter().filter(|region| layout.usage[region.0].stack_below_statics);
    flipped.all(|&region| {
        computed.in_script == layout.region(region).range.end
            && !layout.conventions.names(|row| row.stack_top).any(|top| top == name)
    })
}

/// GNU ld ties a symbol made from ORIGIN to a section, so an absolute one came from `--defsym`.
fn is_set_by_defsym(layout: &Layout, name: &str) -> bool {
    let (mut has_origin, mut is_forced) = (false, false);
    for assignment in layout.script.assignments_to(name) {
        assignment.value.walk(&mut |expr| {
            has_origin |= matches!(expr.kind, ExprKind::Origin(_));
            is_forced |= matches!(expr.kind, ExprKind::Unary(UnaryOp::Absolute, _));
        });
    }
    layout.elf.linker == Linker::Gnu
        && has_origin
        && !is_forced
        && layout.elf.absolute_symbol(name).is_some()
}

/// A symbol that MEMORY is made from, and that the linker saw with another value.
fn memory_inputs<'a>(subject: &'a Subject) -> impl Iterator<Item = Finding> + 'a {
    let (script, elf) = (subject.layout.script, subject.layout.elf);
    script.memory_symbols.iter().filter_map(move |(name, value)| {
        let in_elf = elf.absolute_symbol(name).filter(|&in_elf| in_elf != elf.truncate(*value))?;
        if is_stated(subject, name) && subject.symbol_line(name).is_some() {
            return None;
        }
        let message = format!(
            "MEMORY is made with `{name}` = {value:#x}, and the ELF was linked with {in_elf:#x}"
        );
        let finding = Finding::new(CODE, message).symbol(name).at(subject.symbol_line(name));
        Some(finding.note(defsym_note(name)))
    })
}

fn map_regions<'a>(subject: &'a Subject) -> impl Iterator<Item = Finding> + 'a {
    let layout = subject.layout;
    let bounds =
        |region: &MemoryRegion| [region.origin, region.length].map(|n| layout.elf.truncate(n));
    let describe = move |region| {
        let [origin, length] = bounds(region);
        format!("origin {} and length {length:#x}", Address::new(origin))
    };
    let regions = layout.script.regions.iter().enumerate();
    let regions = regions.filter(|(index, _)| !layout.usage[*index].stack_below_statics);
    regions.filter_map(move |(_, region)| {
        let map: &Script = subject.image.link().map_regions?;
        let in_map = match map.regions.iter().find(|other| other.name == region.name) {
            Some(other) if bounds(other) == bounds(region) => return None,
            Some(other) => format!("gives it {}", describe(other)),
            None => "has no such region".to_owned(),
        };
        let message = format!(
            "the script gives {} {}, and the map file {in_map}",
            region.name,
            describe(region)
        );
        Some(
            Finding::new(CODE, message).region(&region.name).at(layout.script.excerpt(region.span)),
        )
    })
}

/// A section below the region that the script sends it to, where no linker would have put it.
fn misfiled_sections<'a>(subject: &'a Subject) -> impl Iterator<Item = Finding> + 'a {
    let layout = subject.layout;
    layout.placed.iter().filter(|placed| !placed.occupied.is_empty()).filter_map(|placed| {
        let rule = placed.rule.filter(|rule| rule.address.is_none())?;
        let stated = RegionId(layout.script.region_index(&rule.region.as_ref()?.text)?);
        let origin = Address::new(layout.elf.truncate(layout.script.regions[stated.0].origin));
        let (name, start) = (&placed.section.name, placed.section.run.start);
        let message = format!(
            "the script puts `{name}` in {}, from {origin}, and the ELF has it at {start}",
            subject.region_name(stated)
        );
        (start < origin).then(|| subject.about(placed, CODE, message))
    })
}

/// The same for a (COPY) section, which GNU ld gives an address although it is not allocated.
fn misfiled_reservations<'a>(subject: &'a Subject) -> impl Iterator<Item = Finding> + 'a {
    let (script, elf) = (subject.layout.script, subject.layout.elf);
    let is_copy = |rule: &&OutputSection| {
        matches!(rule.kind, Some((SectionType::NotAllocated, _))) && rule.address.is_none()
    };
    script.sections().filter(is_copy).filter_map(|rule| {
        let region = &script.regions[script.region_index(&rule.region.as_ref()?.text)?];
        let (name, origin) = (&rule.name.text, Address::new(elf.truncate(region.origin)));
        let start = elf.section_named(name).filter(|it| !it.allocated)?.run.start;
        let message = format!(
            "the script puts `{name}` in {}, from {origin}, and the ELF has it at {start}",
            region.name
        );
        let finding = Finding::new(CODE, message).section(name).at(script.excerpt(rule.name.span));
        (start.value() != 0 && start < origin).then_some(finding)
    })
}

/// The script's first section lies above its region's origin, with nothing to have pushed it there.
/// It only warns, since the linker's options can do that and leave no trace.
fn late_start(subject: &Subject) -> Option<Finding> {
    let (layout, script) = (subject.layout, subject.layout.script);
    let first = script.statements.iter().find(|statement| match statement {
        Statement::Assignment(assignment) => assignment.target == Target::Dot,
        Statement::Section(_) => true,
    });
    let Statement::Section(rule) = first? else { return None };
    let placed = layout.placed.iter().find(|placed| placed.section.name == *rule.name.text)?;
    let region = RegionId(script.region_index(&rule.region.as_ref()?.text)?);
    let origin = Address::new(layout.elf.truncate(script.regions[region.0].origin));
    let (name, start) = (&placed.section.name, placed.section.run.start);
    let gap = AddressRange { start: origin, end: start };
    // Another script's sections, or an orphan, may come first.
    let is_filled = (layout.placed.iter().flat_map(|placed| placed.ranges()))
        .any(|(_, range, _)| gap.contains(range.start));
    let is_late = layout.has_whole_script()
        && rule.address.is_none()
        && rule.align.is_none()
        && !placed.occupied.is_empty()
        && !layout.usage[region.0].stack_below_statics
        && origin < start
        && gap.size() >= placed.section.alignment
        && !is_filled;
    let message = format!(
        "the script puts `{name}` first in {}, at {origin}, and the ELF has it at {start}",
        subject.region_name(region)
    );
    let note = "if the link moves it with -Ttext or --section-start, `allow` this finding";
    is_late.then(|| subject.about(placed, CODE, message).warning().note(note.to_owned()))
}
