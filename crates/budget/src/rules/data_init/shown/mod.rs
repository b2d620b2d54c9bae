//! Words what a run of the startup code has shown to go wrong with the variables.

mod left_out;
mod too_long;
mod unaligned;
mod wrong_source;

use size_check_analysis::{Defect, Miss, Names, Placed, StartupRun};
use size_check_base::{Address, Size};

use super::CODE;
use crate::Finding;
use crate::rules::fixes::some_of;
use crate::rules::{Subject, load_outside_flash, stack_room};

/// What the names of the symbols at the two ends of a loop tend to hold, the most telling first.
const DATA_START: &[&str] = &["sdata", "data_start", "srelocate", "data_base", "data", "start"];
const DATA_END: &[&str] = &["edata", "data_end", "erelocate", "end"];
const BSS_START: &[&str] = &["sbss", "bss_start", "szero", "bss_base", "bss", "start"];
const BSS_END: &[&str] = &["ebss", "bss_end", "ezero", "bss", "end"];

pub(super) fn check(subject: &Subject, run: &StartupRun) -> Vec<Finding> {
    if let Some(finding) = unaligned::check(subject, run) {
        return vec![finding];
    }
    let layout = subject.layout;
    let (mut findings, mut told) = (Vec::new(), Vec::new());
    for miss in &run.misses {
        let Some(placed) = layout.placed_of(&layout.elf.sections[miss.section.0]) else { continue };
        let case = Case { subject, placed, miss };
        // One wrong loop is one finding, however many sections it harms.
        let culprit = match miss.defect {
            Defect::LeftOut { .. } => None,
            Defect::WrongSource(sweep)
            | Defect::Overwritten { sweep, .. }
            | Defect::Overrun(sweep)
            | Defect::ClearsStack(sweep) => Some(sweep),
        };
        let is_told = culprit.is_some_and(|sweep| told.contains(&sweep));
        told.extend(culprit);
        if is_told || load_outside_flash::is_stray(layout, placed) {
            continue;
        }
        let finding = match miss.defect {
            Defect::LeftOut { nearest } => left_out::finding(&case, nearest),
            Defect::WrongSource(sweep) => wrong_source::finding(&case, sweep),
            Defect::Overwritten { sweep, other } => too_long::overwritten(&case, sweep, other),
            Defect::Overrun(sweep) => too_long::overrun(&case, sweep),
            // That rule names the cause, where the stack's top is simply too low.
            Defect::ClearsStack(_) if !stack_room::check(subject).is_empty() => continue,
            Defect::ClearsStack(sweep) => too_long::clears_stack(&case, sweep),
        };
        findings.push(finding);
    }
    join_alike(findings)
}

/// A pattern that misses `.bss.*` leaves out many sections, and one change mends them all.
fn join_alike(findings: Vec<Finding>) -> Vec<Finding> {
    let alike = findings.chunk_by(|a, b| a.help == b.help && a.level == b.level);
    let joined = alike.map(|alike| {
        let name = |it: &Finding| format!("`{}`", it.section.as_deref().unwrap_or_default());
        let others =
            alike.get(1).map(|_| format!("the same holds for {}", some_of(&alike[1..], name)));
        alike[0].clone().note(others)
    });
    joined.collect()
}

/// One section's variables, and what is wrong with them.
struct Case<'c, 'a, 'i> {
    subject: &'c Subject<'a, 'i>,
    placed: &'c Placed<'a>,
    miss: &'c Miss,
}

impl Case<'_, '_, '_> {
    fn name(&self) -> &str {
        &self.placed.section.name
    }

    fn finding(&self, message: String) -> Finding {
        self.subject.about(self.placed, CODE, message)
    }

    /// `` `a` and `b` ``, or the addresses where no symbol names them.
    fn variables(&self) -> String {
        let name = |&address: &Address| match self.subject.layout.elf.symbol_at(address) {
            Some(symbol) => format!("`{}`", Names::of(&symbol).shown()),
            None => address.to_string(),
        };
        match &self.miss.variables[..] {
            [] => format!("the bytes at {}", self.miss.range),
            variables => some_of(variables, name),
        }
    }

    fn read_note(&self) -> Option<String> {
        let place = self.subject.instruction(self.miss.read_at?);
        let first =
            self.miss.variables.first().and_then(|&it| self.subject.layout.elf.symbol_at(it));
        let what =
            first.map_or("one of them".to_owned(), |it| format!("`{}`", Names::of(&it).shown()));
        Some(format!("the program reads {what} {place}"))
    }
}

/// The script's symbol at which the loop for `placed` starts, if that is at `address`.
fn start_symbol(subject: &Subject, placed: &Placed, address: Address) -> Option<String> {
    let words = if placed.section.is_nobits() { BSS_START } else { DATA_START };
    subject.symbols_for(address, words).into_iter().next()
}

/// The one at which it ends. A loop by words may stop up to three bytes past it.
fn end_symbol(subject: &Subject, placed: &Placed, address: Address) -> Option<(String, Address)> {
    let words = if placed.section.is_nobits() { BSS_END } else { DATA_END };
    let addresses = (0..4).map(|bytes| address.back(Size(bytes)));
    let mut symbols =
        addresses.filter_map(|it| Some((subject.symbols_for(it, words).into_iter().next()?, it)));
    // The start of the next section has the same value.
    symbols.find(|(name, _)| !name.to_ascii_lowercase().contains("start"))
}

fn move_to_start(symbol: &str, section: &str) -> String {
    format!("move `{symbol} = .;` into `{section}`, ahead of every input section")
}

fn move_to_end(symbol: &str, section: &str) -> String {
    format!("move `{symbol} = .;` after every input section of `{section}`")
}
