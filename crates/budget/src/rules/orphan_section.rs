//! `orphan-section`: the script does not name a section, so the linker chose its place.

use size_check_analysis::{Kind, Placed, is_any_of, names_memory};
use size_check_elf::SectionType;
use size_check_linker::{InputSections, OutputSection};

use super::{Subject, init_array};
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
    let statements = Statements::of(subject);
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
            .help(statements.fix(subject, placed))
    });
    findings.collect()
}

fn is_left_to_the_linker(placed: &Placed) -> bool {
    let name = &*placed.section.name;
    placed.section.kind == SectionType::NOTE
        || OFFSET_TABLES.contains(&name)
        || is_any_of(name, LEFT_TO_THE_LINKER)
}

/// Where the script should put a section that it does not name.
pub(super) fn fix(subject: &Subject, placed: &Placed) -> String {
    Statements::of(subject).fix(subject, placed)
}

/// The statements that take the usual input sections.
struct Statements<'a>(Vec<(&'static str, &'a OutputSection, &'a InputSections)>);

impl<'a> Statements<'a> {
    fn of(subject: &'a Subject) -> Self {
        const USUAL: &[&str] =
            &[".text", ".rodata", ".data", ".bss", ".preinit_array", ".init_array", ".fini_array"];
        let first_to_take = |&usual: &&'static str| {
            let takes = |input: &&InputSections| {
                input.file == "*"
                    && input.patterns.iter().any(|it| it.text.trim_end_matches(['*', '.']) == usual)
            };
            let mut rules =
                subject.layout.script.sections().filter(|it| it.name.text != "/DISCARD/");
            rules.find_map(|rule| Some((usual, rule, rule.inputs().find(takes)?)))
        };
        Self(USUAL.iter().filter_map(first_to_take).collect())
    }

    fn fix(&self, subject: &Subject, placed: &Placed) -> String {
        let (layout, section, name) = (subject.layout, placed.section, &*placed.section.name);
        let taking = |usual: &str| self.0.iter().find(|it| it.0 == usual);
        // Startup copies, clears or calls only what lies between its symbols, as these inputs do.
        let beside = |&(_, rule, input): &(_, &OutputSection, &InputSections), new: &str, side| {
            let old = layout.script.text(input.span);
            format!("add `{new}` {side} `{old}` in `{}`", rule.name.text)
        };
        if let Some(parent) = self.0.iter().find(|it| is_any_of(name, &[it.0])) {
            return match section.kind.is_function_array() {
                true => beside(parent, &format!("KEEP(*(SORT({}.*)))", parent.0), "ahead of"),
                false => beside(parent, &format!("*({}.*)", parent.0), "behind"),
            };
        }
        if section.kind.holds_constructors() {
            let array = if name.contains("preinit") { "preinit_array" } else { "init_array" };
            return format!(
                "add to SECTIONS `.{array} : ALIGN({}) {{ __{array}_start = .; {} __{array}_end = .; \
                 }} >{}`, after the code",
                layout.elf.pointer_size().0,
                init_array::inputs_for(name),
                subject.flash_name()
            );
        }

        let is_variable = section.writable && !section.kind.is_function_array();
        let keeps_its_value = ["noinit", "no_init", "uninit", "retain", "persist", "backup"];
        let is_left_alone = keeps_its_value.iter().any(|it| name.to_ascii_lowercase().contains(it));
        let data = taking(".data");
        let home = if section.is_nobits() { taking(".bss") } else { data };
        if let Some((_, rule, _)) = data.filter(|_| is_variable && is_left_alone) {
            // Behind `.bss` it might lie in the heap, and ahead of it amid what startup writes.
            let ram = rule.region.as_ref().map(|it| format!(" >{}", it.text)).unwrap_or_default();
            return format!(
                "add to SECTIONS `{name} (NOLOAD) : {{ *({name}) }}{ram}`, ahead of `{}`",
                rule.name.text
            );
        }
        if let Some(home) = home.filter(|_| is_variable && !section.thread_local) {
            let elsewhere = ", or give it a section in the memory that it is meant for, which startup must then fill";
            let fix = beside(home, &format!("*({name})"), "behind");
            return fix + if names_memory(name) { elsewhere } else { "" };
        }

        let (no_load, stored) = match layout.kind(placed.run_region) {
            _ if section.is_nobits() => (" (NOLOAD)", String::new()),
            Some(Kind::Ram) if !layout.boots_from_ram && is_variable => {
                ("", format!(" AT>{}", subject.flash_name()))
            }
            _ => ("", String::new()),
        };
        let region = match layout.main_flash {
            Some(flash) if !is_variable && !section.is_nobits() && !layout.boots_from_ram => {
                Some(flash)
            }
            _ => placed.run_region,
        };
        let region = region.map(|it| format!(" >{}", subject.region_name(it))).unwrap_or_default();
        let place = match data {
            Some((_, rule, _)) if !is_variable => format!("ahead of `{}`", rule.name.text),
            _ => "where it belongs".to_owned(),
        };
        format!("add to SECTIONS `{name}{no_load} : {{ *({name}) }}{region}{stored}`, {place}")
    }
}
