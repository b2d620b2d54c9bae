//! `data-init`: startup code does not give every variable its initial value.
//!
//! The symbols come from the conventions table. That one exists proves nothing, since scripts define
//! more than their startup reads, so the error also needs the image to hold the wrong address.

use size_check_analysis::{Bounds, Names, Placed, Role};
use size_check_elf::{Address, AddressRange, Architecture, Size, SymbolKind};
use size_check_linker::Item;

use super::orphan_section::is_or_extends;
use super::{Subject, load_outside_flash};
use crate::{Code, Finding};

/// The operands of one copy loop lie this close together, in its literal pool or its code.
const ONE_LOOP: Size = Size(128);
const WORD: Size = Size(4);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let (layout, elf) = (subject.layout, subject.layout.elf);
    let is_copy = |placed: &&Placed| {
        placed.section.is_relocated()
            && layout.runs_in_ram(placed)
            && !load_outside_flash::is_stray(layout, placed)
    };
    let startup = Startup {
        subject,
        copies: layout.placed.iter().filter(is_copy).collect(),
        sources: layout.conventions.labels(elf, |row| row.data_load).collect(),
        data: layout.conventions.bounds(elf, |row| row.data),
        bss: layout.conventions.bounds(elf, |row| row.bss),
    };
    let mut findings: Vec<_> = match startup.wrong_source() {
        Some(error) => vec![error],
        None => startup.unaligned_source().into_iter().chain(startup.never_copied()).collect(),
    };
    findings.extend(startup.copies.iter().filter_map(|placed| startup.partly_copied(placed)));
    findings.extend(layout.placed.iter().filter_map(|placed| startup.partly_cleared(placed)));
    findings
}

struct Startup<'a> {
    subject: &'a Subject<'a>,
    /// The sections that run in RAM and are stored elsewhere.
    copies: Vec<&'a Placed<'a>>,
    sources: Vec<(&'a str, Address)>,
    data: Vec<Bounds<'a>>,
    bss: Vec<Bounds<'a>>,
}

impl<'a> Startup<'a> {
    /// The section that a copy to `start` writes first, and the address that it must read from.
    fn first_copied(&self, bounds: &Bounds) -> Option<(&'a Placed<'a>, Address)> {
        let placed =
            *self.copies.iter().find(|placed| placed.section.run.contains(bounds.start))?;
        Some((placed, stored_at(placed, bounds.start))).filter(|_| bounds.end != Some(bounds.start))
    }

    fn wrong_source(&self) -> Option<Finding> {
        let elf = self.subject.layout.elf;
        let right_sources: Vec<_> =
            self.data.iter().filter_map(|b| Some(self.first_copied(b)?.1)).collect();
        let mut wrong =
            self.sources.iter().filter(|(_, source)| !right_sources.contains(source)).peekable();
        wrong.peek()?;
        self.data.iter().find_map(|bounds| {
            let (placed, right) = self.first_copied(bounds)?;
            let loops = elf.references_to(bounds.start);
            let is_used = |address| {
                let near = |at: &Address| {
                    loops.iter().any(|&start| (start - *at).max(*at - start) <= ONE_LOOP)
                };
                elf.references_to(address).iter().any(near)
            };
            if loops.is_empty() || is_used(right) {
                return None;
            }
            let &(symbol, source) = wrong.clone().find(|&&(_, source)| is_used(source))?;
            let name = &placed.section.name;
            let start = bounds.names[0];
            let offset = if bounds.start == placed.section.run.start {
                String::new()
            } else {
                format!(" + ({start} - ADDR({name}))")
            };
            let found = self.subject.layout.loaded().find(|(_, load)| load.contains(source));
            let found = found.map_or("whatever lies there".to_owned(), |(other, _)| {
                format!("bytes of `{}`", other.section.name)
            });
            let message =
                format!("startup copies `{name}` from {source}, but it is stored at {right}");
            let finding = (self.subject.about(placed, Code::DataInit, message))
                .symbol(symbol)
                .at(self.subject.symbol_line(symbol))
                .note(format!("it reads from `{symbol}`, so variables start out as {found}"))
                .help(format!("write `{symbol} = LOADADDR({name}){offset};`, outside any section"));
            Some(finding)
        })
    }

    fn unaligned_source(&self) -> Option<Finding> {
        let layout = self.subject.layout;
        if layout.elf.architecture == Architecture::X86_64 {
            return None;
        }
        self.data.iter().find_map(|bounds| {
            let (placed, source) =
                self.first_copied(bounds).filter(|(_, source)| !source.is_aligned(WORD))?;
            let symbols = || {
                self.sources.iter().filter(|&&(_, value)| value == source).map(|&(name, _)| name)
            };
            let rows = || layout.conventions.rows(|row| row.data_load);
            if rows()
                .any(|row| !row.copies_words && symbols().any(|name| row.data_load.contains(&name)))
            {
                return None;
            }
            let message = format!(
                "`{}` is stored at {source}, which a copy by words cannot read",
                placed.section.name
            );
            let finding = (self.subject.about(placed, Code::DataInit, message).warning())
                .symbol(symbols().next()?)
                .note(
                    "an unaligned load faults on Cortex-M0, and with `ldm` on every Cortex-M"
                        .to_owned(),
                )
                .help("end the section stored before it with `. = ALIGN(4);`");
            Some(finding)
        })
    }

    /// Initial values whose address nothing in the image knows.
    fn never_copied(&self) -> Vec<Finding> {
        let (layout, elf) = (self.subject.layout, self.subject.layout.elf);
        // A boot ROM that copies the code copies all the rest; and code can hide an address.
        let entry_is_copied = self
            .copies
            .iter()
            .any(|placed| placed.section.run.contains(elf.entry) && self.sources.is_empty());
        if entry_is_copied
            || layout.boots_from_ram
            || (elf.is_stripped() && !elf.sees_code_references())
        {
            return Vec::new();
        }
        let mut findings = Vec::new();
        let mut copies = self.copies.clone();
        copies.sort_by_key(|placed| placed.section.load);
        let mut open_ended: Option<&Placed> = None;
        for placed in copies {
            let (section, name) = (placed.section, &placed.section.name);
            let load = stored_at(placed, section.run.start);
            let follows = |before: &Placed| {
                before.section.run.start < section.run.start
                    && stored_at(before, section.run.start) == load
            };
            let bounds = self.data.iter().find(|bounds| {
                range_of(bounds).is_some_and(|range| range.overlap(section.run).is_some())
            });
            let first = bounds.and_then(|bounds| Some((bounds, self.first_copied(bounds)?.0)));
            let is_in_step =
                first.is_none_or(|(_, first)| first.section.id == section.id || follows(first));
            let is_known = || {
                let is_named = |address| {
                    elf.symbols().any(|symbol| {
                        symbol.address == address && symbol.kind != SymbolKind::ThreadLocal
                    })
                };
                let from_start = first
                    .map(|(bounds, first)| stored_at(first, bounds.start))
                    .filter(|_| is_in_step);
                let address = from_start.unwrap_or(load);
                self.sources.iter().any(|&(_, source)| source == address)
                    || is_named(address)
                    || !elf.references_to(address).is_empty()
            };
            // Without an end symbol, one copy may run on through the sections that follow.
            let is_copied = open_ended.is_some_and(follows) || is_known();
            open_ended = (is_copied && bounds.is_none()).then_some(placed);
            if is_copied || section.is_all_zero() {
                continue;
            }
            let (message, help) = match first.filter(|_| !is_in_step) {
                Some((bounds, first)) => (
                    format!(
                        "`{name}` lies between `{}` and `{}`, but is stored out of step with `{}`",
                        bounds.names[0], bounds.names[1], first.section.name
                    ),
                    format!(
                        "the gap before it must be the same in flash as in RAM: end `{}` with `. = ALIGN({});`",
                        first.section.name, section.alignment.0
                    ),
                ),
                None => (
                    format!("nothing copies the initial values of `{name}` to RAM"),
                    format!(
                        "have startup copy them from `LOADADDR({name})`; if it needs none, {}",
                        self.subject.no_load_fix(placed)
                    ),
                ),
            };
            let finding = self.subject.about(placed, Code::DataInit, message).warning();
            findings.push(finding.note(format!("they are stored at {load}, an address that no symbol or word in the image holds")).help(help));
        }
        findings
    }

    fn partly_copied(&self, placed: &Placed) -> Option<Finding> {
        let elf = self.subject.layout.elf;
        let (bounds, part) = outside(&self.data, placed).filter(|_| placed.role == Role::Data)?;
        let has_own_copy = !elf.references_to(stored_at(placed, part.start)).is_empty()
            && !elf.references_to(part.start).is_empty();
        let holds_values = placed.section.contents_at(part).iter().any(|&byte| byte != 0);
        (holds_values && !has_own_copy).then(|| self.left_out(placed, bounds, part, "copy"))
    }

    fn partly_cleared(&self, placed: &Placed) -> Option<Finding> {
        let (layout, section) = (self.subject.layout, placed.section);
        if !section.is_nobits() || !is_or_extends(&section.name, ".bss") {
            return None;
        }
        let (bounds, part) = match placed.rule {
            // The script's `*(.bss)` missed the sections that -fdata-sections makes.
            None if layout.has_whole_script() => {
                let is_cleared = self
                    .bss
                    .iter()
                    .filter_map(range_of)
                    .any(|range| range.overlap(section.run).is_some());
                (
                    self.bss.iter().find(|bounds| bounds.end.is_some()).filter(|_| !is_cleared)?,
                    section.run,
                )
            }
            _ => outside(&self.bss, placed)?,
        };
        let inputs =
            placed.rule.iter().flat_map(|rule| &rule.items).filter_map(|item| match item {
                Item::Input(input) => Some(&input.patterns),
                _ => None,
            });
        let keeps_some = inputs.flatten().any(|pattern| is_meant_to_stay(&pattern.text));
        let has_variable = layout
            .elf
            .symbols_within(section, part)
            .any(|symbol| !is_meant_to_stay(&symbol.name()));
        (has_variable && !keeps_some).then(|| self.left_out(placed, bounds, part, "clear"))
    }

    fn left_out(
        &self,
        placed: &Placed,
        bounds: &Bounds,
        part: AddressRange,
        verb: &str,
    ) -> Finding {
        let (name, [start, end]) = (&placed.section.name, bounds.names);
        let (symbol, help) = match placed.rule {
            None if self.subject.layout.has_whole_script() => {
                (end, format!("add `*(.bss.*)` ahead of `{end}`"))
            }
            _ if part.start < bounds.start => {
                (start, format!("move `{start} = .;` ahead of every input section of `{name}`"))
            }
            _ => (end, format!("move `{end} = .;` after every input section of `{name}`")),
        };
        let variable = self
            .subject
            .layout
            .elf
            .symbols_within(placed.section, part)
            .min_by_key(|symbol| symbol.address);
        let variable =
            variable.map(|symbol| format!(", and holds `{}`", Names::of(&symbol).shown()));
        let message = format!("startup does not {verb} {} of `{name}`", part.size().exact());
        (self.subject.about(placed, Code::DataInit, message).warning())
            .at(self.subject.symbol_line(symbol))
            .note(format!("{part} lies outside `{start}`..`{end}`{}", variable.unwrap_or_default()))
            .help(help)
    }
}

/// Where the byte that runs at `address` is stored, if `placed` were to reach that far.
fn stored_at(placed: &Placed, address: Address) -> Address {
    let section = placed.section;
    section.load.unwrap_or(section.run).start + (address - section.run.start)
}

fn range_of(bounds: &Bounds) -> Option<AddressRange> {
    Some(AddressRange { start: bounds.start, end: bounds.end? })
}

/// The largest part of `placed` that no pair covers, with a pair that is meant for that section.
fn outside<'b, 'n>(
    pairs: &'b [Bounds<'n>],
    placed: &Placed,
) -> Option<(&'b Bounds<'n>, AddressRange)> {
    let run = placed.section.run;
    let touches = |range: AddressRange| range.overlap(run).is_some() || range.start == run.start;
    let bounds = pairs.iter().find(|bounds| range_of(bounds).is_some_and(touches))?;
    let covered = pairs.iter().map(|bounds| AddressRange {
        start: bounds.start,
        end: bounds.end.unwrap_or(bounds.start),
    });
    Some((bounds, run.without(covered).into_iter().max_by_key(|part| part.size())?))
}

fn is_meant_to_stay(name: &str) -> bool {
    let words = ["noinit", "no_init", "uninit", "persist", "preserve", "retain"];
    Role::of_name(name) != Role::Other
        || words.iter().any(|word| name.to_ascii_lowercase().contains(word))
}
