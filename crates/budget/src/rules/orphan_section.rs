//! `orphan-section`: the script does not name a section, so the linker chose its place.

use size_check_analysis::{Kind, Placed};
use size_check_elf::SectionType;

use super::Subject;
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("orphan-section", Level::Warning);

/// Sections that linkers make or gather themselves, and that scripts commonly leave to them.
const LEFT_TO_THE_LINKER: &[&str] = &[
    ".ARM.exidx",
    ".ARM.extab",
    ".dynamic",
    ".dynstr",
    ".dynsym",
    ".eh_frame",
    ".eh_frame_hdr",
    ".glue_7",
    ".glue_7t",
    ".gnu.hash",
    ".gnu.sgstubs",
    ".gnu.version",
    ".gnu.version_d",
    ".gnu.version_r",
    ".hash",
    ".interp",
    ".iplt",
    ".plt",
    ".rel",
    ".rela",
    ".relr",
    ".relro_padding",
    ".v4_bx",
    ".vfp11_veneer",
    ".MIPS.abiflags",
    ".reginfo",
];
const OFFSET_TABLES: &[&str] = &[".got", ".got.plt", ".igot", ".igot.plt"];

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let layout = subject.layout;
    if !layout.has_whole_script() {
        return Vec::new();
    }
    let orphans = layout.placed.iter().filter(|placed| {
        placed.rule.is_none() && !placed.section.size().is_zero() && !is_left_to_the_linker(placed)
    });
    let is_named = |parent: &&str| layout.script.sections().any(|rule| rule.name.text == *parent);
    let parents: Vec<_> =
        [".text", ".rodata", ".data", ".bss"].into_iter().filter(is_named).collect();
    let findings = orphans.map(|placed| {
        let (section, name) = (placed.section, &placed.section.name);
        let before = layout.placed.partition_point(|other| other.section.id < section.id);
        let neighbour =
            layout.placed[..before].last().map(|other| format!(", after `{}`", other.section.name));
        let region = placed.run_region.map(|region| format!(" in {}", subject.region_name(region)));
        let chosen = format!(
            "the linker put its {} at {}{}{}",
            section.size().exact(),
            section.run.start,
            region.unwrap_or_default(),
            neighbour.unwrap_or_default()
        );
        subject
            .about(placed, CODE, format!("the script does not name section `{name}`"))
            .at(placed.run_region.and_then(|region| subject.region_line(region)))
            .note(chosen)
            .help(fix(subject, placed, &parents))
    });
    findings.collect()
}

fn is_left_to_the_linker(placed: &Placed) -> bool {
    let name = &*placed.section.name;
    placed.section.kind == SectionType::NOTE
        || OFFSET_TABLES.contains(&name)
        || LEFT_TO_THE_LINKER.iter().any(|known| is_or_extends(name, known))
}

/// Whether `name` is `stem`, or `stem` and more after a dot.
pub(super) fn is_or_extends(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// `parents` are the usual output sections that the script has.
fn fix(subject: &Subject, placed: &Placed, parents: &[&str]) -> String {
    let (layout, name) = (subject.layout, &*placed.section.name);
    if let Some(parent) = parents.iter().find(|parent| is_or_extends(name, parent)) {
        return format!("add `*({parent}.*)` inside `{parent}`");
    }
    let (no_load, stored) = match layout.kind(placed.run_region) {
        _ if placed.section.is_nobits() => (" (NOLOAD)", String::new()),
        Some(Kind::Ram) if !layout.boots_from_ram => ("", format!(" AT>{}", subject.flash_name())),
        _ => ("", String::new()),
    };
    let region = placed
        .run_region
        .map(|region| format!(" >{}", subject.region_name(region)))
        .unwrap_or_default();
    format!("add to SECTIONS `{name}{no_load} : {{ *({name}) }}{region}{stored}`, where it belongs")
}
