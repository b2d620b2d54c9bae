//! Runs a Cortex-M image from its reset vector, and holds what it wrote against the ELF.
//!
//! `board` says what is in memory at reset, `policy` steers the core past what the image does not
//! decide, `variables` reads the record of the writes, and `later` runs the functions that use what
//! was left out. docs/startup.md has the method.
//!
//! No peripheral is modelled and no interrupt is taken, so the run follows one possible path. It
//! therefore reports only what no other path is likely to mend.

mod board;
mod later;
mod policy;
mod variables;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::machine::{Content, DeviceWrite, Fault, Write};
use size_check_elf::{Elf, MarkKind, Section, SectionId};

use crate::layout::Layout;
use board::Board;
pub use board::VIEWS_APART;
use policy::Trace;
pub use policy::{Blind, Ending, STEP_LIMIT};
use variables::Findings;
pub use variables::{Defect, Miss, ONE_LOOP};

/// How many guesses are tried the other way before a variable is said to be left out.
const MOST_SECOND_RUNS: usize = 24;

pub struct StartupRun {
    /// The program's `main`, if the run came to it.
    pub entry: Option<Address>,
    /// The instruction that led there.
    pub entry_call: Option<Address>,
    /// The pointer of the stack that handlers run on, at the entry.
    pub main_stack: Option<Address>,
    /// Up to the entry, or else of the whole run. The skipped rounds of a loop count for less.
    pub steps: u32,
    /// Of all runs together. It is at most [`STEP_LIMIT`].
    pub total_steps: u32,
    /// How many branches were guessed on the way.
    pub guesses: u32,
    pub ending: Ending,
    /// The first place, ahead of the entry, where something may have been written unseen.
    pub blind: Option<Blind>,
    /// Whether startup is over and all of it was seen, so that what it has not done is missing.
    pub is_whole: bool,
    /// What is wrong with the variables. A section has one at most.
    pub misses: Vec<Miss>,
    /// The sections all of whose variables got their initial values.
    pub set_up: Vec<SectionId>,
    /// Those of `.data` and `.bss` that are neither set up nor shown to be wrong.
    pub undecided: Vec<SectionId>,
    /// A fault that no guess led to.
    pub fault: Option<(Address, Fault)>,
    pub table_moves: Vec<TableMove>,
    trace: Trace,
}

/// A store to the register that locates the vector table.
#[derive(Clone, Copy, Debug)]
pub struct TableMove {
    pub site: Address,
    /// None if the value is not known.
    pub to: Option<Address>,
    pub is_ahead_of_main: bool,
}

/// Stores that follow one another through memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sweep {
    /// The instruction of the first store.
    pub site: Address,
    pub range: AddressRange,
    /// Where a copy reads its first byte.
    pub source: Option<Address>,
}

impl StartupRun {
    /// None if the image is for a processor that cannot be run, or shows no place to start.
    pub(crate) fn of(layout: &Layout) -> Option<Self> {
        let board = Board::of(layout)?;
        let mut steps = STEP_LIMIT;
        let mut run = |reversed: &[u32]| {
            let trace = policy::run(&board, reversed, &mut steps)?;
            Some((variables::check(&board, &trace), trace))
        };
        let mut best = run(&[])?;
        let mut reversed = Vec::new();
        // Startup may skip its loops on purpose, as after a wake-up or on a second core.
        for site in best.1.guessed.clone().into_iter().take(MOST_SECOND_RUNS) {
            if best.0.left_out() == 0 {
                break;
            }
            let other = run(&[&reversed[..], &[site]].concat())?;
            if other.0.set_up.len() > best.0.set_up.len() && other.0.left_out() < best.0.left_out()
            {
                best = other;
                reversed.push(site);
            }
        }
        if !best.0.misses.is_empty()
            && let Some(site) = first_in_data(layout.elf, best.1.path())
        {
            let (findings, trace) = &mut best;
            findings.undecided.extend(findings.misses.drain(..).map(|miss| miss.section));
            (findings.is_whole, trace.arrival, trace.ending) = (false, None, Ending::Lost(site));
        }
        let (Findings { is_whole, mut misses, set_up, undecided }, trace) = best;
        for miss in misses.iter_mut().filter(|miss| miss.awaits_a_read) {
            later::find_read(&board, &trace, miss, &mut steps);
        }
        Some(Self {
            entry: trace.arrival.and(board.main).map(address),
            entry_call: trace.arrival.map(|it| it.site),
            main_stack: trace.arrival.and_then(|it| it.main_stack).map(address),
            steps: trace.arrival.map_or(trace.steps, |it| it.steps),
            total_steps: STEP_LIMIT - steps,
            guesses: trace.arrival.map_or(trace.guesses, |it| it.guesses),
            ending: trace.ending,
            blind: trace.blind,
            is_whole,
            misses,
            set_up,
            undecided,
            fault: match trace.ending {
                Ending::Faults { site, fault, is_certain: true } => Some((site, fault)),
                _ => None,
            },
            table_moves: table_moves(layout.elf, &trace),
            trace,
        })
    }

    /// Whether the instruction at `site` has run, or the literal there was loaded.
    pub fn has_visited(&self, site: Address) -> bool {
        self.trace.has_visited(site)
    }

    /// Whether it has called or jumped to code that is not in the image.
    pub fn has_left_the_image(&self) -> bool {
        self.trace.has_left
    }

    /// Whether the program ran to its very end, on a path that no guess chose.
    pub fn is_exhaustive(&self) -> bool {
        self.trace.is_exhaustive()
    }

    /// The loop that sets up all of `section` after `function` has run, and undoes a store to it.
    pub fn set_up_after(&self, section: &Section, function: Address) -> Option<Sweep> {
        let trace = &self.trace;
        let writes = &trace.writes[..trace.arrival?.writes];
        let is_whole =
            |it: &Write| variables::initialises(it, section) && span(&it.range).covers(section.run);
        let (last, earlier) = writes[..=writes.iter().position(is_whole)?].split_last()?;
        let undoes = earlier
            .iter()
            .any(|it| section.run.covers(span(&it.range)) && !variables::initialises(it, section));
        let is_later =
            || Some(trace.first_visit(function.value() as u32)? < trace.first_visit(last.site)?);
        (undoes && is_later()?).then(|| Sweep::of(last))
    }

    /// Whether `range` of a section of variables got more than zeros and its initial values.
    pub fn has_changed(&self, section: &Section, range: AddressRange) -> bool {
        let mut writes =
            self.trace.writes.iter().filter(|it| span(&it.range).overlap(range).is_some());
        writes.any(|it| it.content != Content::Fill(0) && !variables::initialises(it, section))
    }
}

impl Sweep {
    fn of(write: &Write) -> Self {
        let source = match write.content {
            Content::Copy { distance } => Some(address(write.range.start.wrapping_add(distance))),
            _ => None,
        };
        Self { site: address(write.site), range: span(&write.range), source }
    }
}

/// Less those that a reset is sure to follow, as on the way back to a bootloader.
fn table_moves(elf: &Elf, trace: &Trace) -> Vec<TableMove> {
    let (architecture, writes) = (&elf.architecture, &trace.device_writes);
    let resets =
        |write: &DeviceWrite| architecture.reset_request.is_some_and(|it| it.is_set_by(write));
    let moves = writes.iter().enumerate().filter(|&(index, write)| {
        Some(address(write.address)) == architecture.vector_register
            && (trace.after_guesses.contains(&(index + 1))
                || !writes.get(index + 1).is_some_and(resets))
    });
    let moves = moves.map(|(index, write)| TableMove {
        site: address(write.site),
        to: write.value.get().map(address),
        is_ahead_of_main: trace.arrival.is_some_and(|it| index < it.device_writes),
    });
    moves.collect()
}

/// The first instruction of `path` that the assembler has marked as data. A run that gets there has
/// gone astray, and what it then leaves undone says nothing.
fn first_in_data(elf: &Elf, path: &[u32]) -> Option<Address> {
    let mut marks = elf.marks().to_vec();
    marks.sort_by_key(|mark| (mark.address, mark.kind));
    path.iter().map(|&site| address(site)).find(|&site| {
        let mark = marks[..marks.partition_point(|mark| mark.address <= site)].last();
        mark.is_some_and(|it| {
            it.kind == MarkKind::Data && elf.sections[it.section.0].run.contains(site)
        })
    })
}

fn address(word: u32) -> Address {
    Address::new(word.into())
}

fn span(range: &std::ops::Range<u32>) -> AddressRange {
    AddressRange::new(address(range.start), Size(range.len() as u64))
}

/// The part of `range` that a 32-bit processor can address.
fn narrow(range: AddressRange) -> std::ops::Range<u32> {
    let clamp = |it: Address| it.min(address(u32::MAX)).value() as u32;
    clamp(range.start)..clamp(range.end)
}
