//! Holds the record of a run's writes against the initial values in the ELF.

use std::ops::Range;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::machine::{Content, EarlyRead, Fault, Write};
use size_check_elf::{Section, SectionId, Symbol};

use super::board::{Board, VIEWS_APART, distance};
use super::policy::{Ending, Trace};
use super::{Sweep, address, narrow, span};
use crate::layout::{Placed, Role, is_meant_to_stay};

/// The operands of one loop lie this close together.
pub const ONE_LOOP: Size = Size(128);
/// How many early reads of a section, and writes across its bounds, are looked into.
const MOST_LOOKED_INTO: usize = 64;

/// Variables of one section that do not start with their initial values.
#[derive(Clone, Debug)]
pub struct Miss {
    pub section: SectionId,
    pub defect: Defect,
    /// From the first such variable to the last.
    pub range: AddressRange,
    /// Their addresses, with the one that is read first. Empty if no symbol names them.
    pub variables: Vec<Address>,
    /// The instruction that reads one of them.
    pub read_at: Option<Address>,
    /// False where nothing shows that the program needs the values.
    pub is_certain: bool,
    /// Whether a read of one of them is all that it lacks to be certain.
    pub(super) awaits_a_read: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    /// Nothing copies or clears them. `nearest` is the loop that does so for their neighbours.
    LeftOut { nearest: Option<Sweep> },
    /// They are copied from the wrong address.
    WrongSource(Sweep),
    /// The loop that sets up `other` runs over them.
    Overwritten { sweep: Sweep, other: SectionId },
    /// The section's own loop runs on past the end of memory.
    Overrun(Sweep),
    /// The section's own loop clears the stack that it was called on.
    ClearsStack(Sweep),
}

#[derive(Default)]
pub(super) struct Findings {
    pub is_whole: bool,
    pub misses: Vec<Miss>,
    pub set_up: Vec<SectionId>,
    pub undecided: Vec<SectionId>,
}

impl Findings {
    /// How many sections lack a copy or a clearing.
    pub fn left_out(&self) -> usize {
        self.misses.iter().filter(|miss| matches!(miss.defect, Defect::LeftOut { .. })).count()
    }
}

enum State {
    SetUp,
    Missed(Box<Miss>),
    Undecided,
}

/// Whether `write` is what `section` needs. A copy may read another view of the same flash.
pub(super) fn initialises(write: &Write, section: &Section) -> bool {
    match write.content {
        Content::Copy { distance: own } => {
            !section.is_nobits() && own.wrapping_sub(distance(section)).is_multiple_of(VIEWS_APART)
        }
        content => section.is_nobits() && content == Content::Fill(0),
    }
}

pub(super) fn check(board: &Board, trace: &Trace) -> Findings {
    let mut checks: Vec<_> = (board.sections.iter())
        .map(|placed| Check { board, trace, placed, section: placed.section, writes: Vec::new() })
        .collect();
    let watched = &board.surroundings.watched;
    for (index, write) in trace.writes.iter().enumerate() {
        let first = watched.partition_point(|range| range.end <= write.range.start);
        let last = watched.partition_point(|range| range.start < write.range.end).max(first);
        checks[first..last].iter_mut().for_each(|check| check.writes.push((index, write)));
    }
    let has_begun = checks.iter().any(|check| check.own_writes().next().is_some());
    let is_over = trace.arrival.is_some()
        || match (trace.ending, board.main) {
            (Ending::CallsSystem(_), _) => has_begun,
            (Ending::Exits | Ending::Idles(_) | Ending::Quiet, None) => {
                has_begun || trace.guesses == 0
            }
            _ => false,
        };
    let mut findings =
        Findings { is_whole: is_over && trace.blind.is_none(), ..Findings::default() };
    for check in &checks {
        match check.state(is_over) {
            State::SetUp => findings.set_up.push(check.section.id),
            State::Missed(miss) => findings.misses.push(*miss),
            State::Undecided if check.is_main() => findings.undecided.push(check.section.id),
            State::Undecided => {}
        }
    }
    findings
}

struct Check<'c, 'a> {
    board: &'c Board<'c, 'a>,
    trace: &'c Trace,
    placed: &'c Placed<'a>,
    section: &'a Section<'a>,
    /// The writes that touch it, each with its place in the record.
    writes: Vec<(usize, &'c Write)>,
}

/// Some bytes of the section, and the variables in them that need their initial values.
struct Victims {
    range: AddressRange,
    variables: Vec<AddressRange>,
}

impl<'c, 'a> Check<'c, 'a> {
    /// Whether it holds the variables that the program did not place itself.
    fn is_main(&self) -> bool {
        self.placed.role == Role::Data || self.section.is_nobits()
    }

    fn own_writes(&self) -> impl Iterator<Item = &'c Write> {
        self.writes.iter().map(|&(_, write)| write).filter(|write| initialises(write, self.section))
    }

    fn state(&self, is_over: bool) -> State {
        if let Some(miss) = self.misled_loop().or_else(|| self.overwritten()) {
            return State::Missed(miss.into());
        }
        let mut lacking = self.section.run.without(self.own_writes().map(|it| span(&it.range)));
        if lacking.is_empty() {
            return State::SetUp;
        }
        if !self.is_main() && self.section.is_all_zero() {
            return State::Undecided;
        }
        let reads = self.reads_of(&lacking);
        let forgiven = self.writes.iter().flat_map(|&(_, write)| self.forgiven(write, &reads));
        lacking = subtract(&lacking, forgiven);
        let Some(victims) = self.victims(&lacking) else { return State::SetUp };

        // The constructors' table has no symbol, and may lie in `.data`.
        let is_needed = |range| victims.holds(range) || self.has_values(range);
        let read = reads.iter().copied().find(|read| is_needed(span(&read.range)));
        if let Some(sweep) = self.wrong_copy(&victims) {
            return State::Missed(self.miss(Defect::WrongSource(sweep), victims, read).into());
        }
        let is_over = is_over || read.is_some_and(|read| self.is_too_late(read));
        let is_hidden = self.trace.blind.is_some() && read.is_none();
        let is_untouched = self.own_writes().all(|write| !self.is_loop(write));
        // An image with no vector table may be a module, whose loader does this work.
        let may_be_loaded = is_untouched && self.board.layout.vector_table().is_none();
        if !is_over || is_hidden || may_be_loaded || (is_untouched && self.is_set_up_unseen()) {
            return State::Undecided;
        }
        let nearest = self.nearest_loop(victims.range);
        let is_cut = nearest.is_some_and(|it| victims.holds_both_sides_of(it.range.end));
        let is_shown = read.is_some() || is_cut;
        if !is_shown && (is_untouched || !self.is_main()) && self.may_be_set_up_later() {
            return State::Undecided;
        }
        if is_untouched && !self.is_main() && self.is_copied_elsewhere() {
            return State::Undecided;
        }
        let is_in_doubt = is_untouched
            && match self.is_main() {
                true => self.may_be_a_bootloaders_job(),
                false => self.may_be_filled_unseen() || reads.iter().any(|it| self.is_a_test(it)),
            };
        let is_evident = is_shown || self.is_main();
        if !is_evident && self.is_only_prepared(&victims) {
            return State::Undecided;
        }
        let miss = Miss {
            is_certain: is_evident && !is_in_doubt,
            awaits_a_read: !is_evident && !is_in_doubt,
            ..self.miss(Defect::LeftOut { nearest }, victims, read)
        };
        State::Missed(miss.into())
    }

    /// Whether one of its own writes is more than a variable or two that the program sets to zero.
    fn is_loop(&self, write: &Write) -> bool {
        !self.section.is_nobits() || write.range.len() >= 32
    }

    /// Whether the section's loop had had its turn by the time of `read`, or a fault came first.
    fn is_too_late(&self, read: &EarlyRead) -> bool {
        let mut earlier = self.writes.iter().take_while(|&&(index, _)| index < read.writes);
        matches!(
            self.trace.ending,
            Ending::Faults { fault: Fault::WrongMode { .. }, is_certain: true, .. }
        ) || earlier.any(|(_, write)| initialises(write, self.section) && self.is_loop(write))
    }

    fn has_values(&self, range: AddressRange) -> bool {
        self.section.contents_at(range).iter().any(|&byte| byte != 0)
    }

    fn miss(&self, defect: Defect, victims: Victims, read: Option<&EarlyRead>) -> Miss {
        let Victims { range, mut variables } = victims;
        variables.sort_by_key(|it| read.is_none_or(|read| it.overlap(span(&read.range)).is_none()));
        Miss {
            section: self.section.id,
            defect,
            range,
            variables: variables.iter().map(|variable| variable.start).collect(),
            read_at: read.map(|read| address(read.site)),
            is_certain: true,
            awaits_a_read: false,
        }
    }

    /// The section's own loop, if it does harm beyond it.
    fn misled_loop(&self) -> Option<Miss> {
        let (layout, trace, run) = (self.board.layout, self.trace, self.section.run);
        let opens = |write: &&Write| address(write.range.start) == run.start && !write.continues;
        let write = self.own_writes().filter(opens).max_by_key(|write| write.range.end)?;
        let sweep = Sweep::of(write);
        // A chip with ECC has all its RAM cleared, also what the script keeps for others.
        let may_clear_all = self.section.is_nobits()
            && layout.regions.iter().any(|region| region.range.start == run.start);
        let leaves_memory = layout.has_regions()
            && !may_clear_all
            && !sweep.range.without(self.board.declared.iter().copied()).is_empty();
        let runs_away = trace.ending == Ending::RunsAway && trace.writes.last() == Some(write);
        let returns_to_zero = trace.arrival.is_none()
            && matches!(trace.ending, Ending::Faults { fault: Fault::WrongMode { target: 0 }, .. })
            && trace.stack_pointer.is_some_and(|top| sweep.range.holds_stack_top(address(top)));
        let defect = match (leaves_memory || runs_away, returns_to_zero) {
            (true, _) => Defect::Overrun(sweep),
            (_, true) => Defect::ClearsStack(sweep),
            _ => return None,
        };
        Some(self.miss(defect, Victims { range: run, variables: Vec::new() }, None))
    }

    /// What the loop of another section destroys for good, ahead of `main`.
    fn overwritten(&self) -> Option<Miss> {
        let arrival = self.trace.arrival?;
        let first_own = self.writes.iter().position(|(_, it)| initialises(it, self.section))?;
        let others = || {
            self.board.sections.iter().map(|it| it.section).filter(|it| it.id != self.section.id)
        };
        let crossing =
            self.writes.iter().enumerate().skip(first_own).filter(|&(_, &(index, write))| {
                index < arrival.writes
                    && !self.section.run.covers(span(&write.range))
                    && !initialises(write, self.section)
            });
        crossing.take(MOST_LOOKED_INTO).find_map(|(position, &(_, write))| {
            let sweep = Sweep::of(write);
            let other = others().find(|it| initialises(write, it) && sweep.range.covers(it.run))?;
            let later = self.writes[position + 1..].iter().map(|&(_, later)| later);
            let mended = later.filter(|it| initialises(it, self.section)).map(|it| span(&it.range));
            let hit = self.section.run.overlap(sweep.range)?.without(mended);
            let victims = self.victims(&subtract(&hit, self.matching(write)))?;
            Some(self.miss(Defect::Overwritten { sweep, other: other.id }, victims, None))
        })
    }

    /// The reads of `parts` that came before any write to them, and before anything unseen.
    fn reads_of(&self, parts: &[AddressRange]) -> Vec<&'c EarlyRead> {
        let seen = self.trace.blind.map_or(usize::MAX, |blind| blind.early_reads);
        let reads = self.trace.early_reads.iter().take(seen);
        let inside = reads.filter(|read| overlaps(parts, span(&read.range)));
        let is_unwritten = |read: &&EarlyRead| {
            let mut earlier = self.writes.iter().take_while(|&&(index, _)| index < read.writes);
            earlier.all(|(_, write)| span(&write.range).overlap(span(&read.range)).is_none())
        };
        inside.take(MOST_LOOKED_INTO).filter(is_unwritten).collect()
    }

    /// The bytes that count as set up by `write`, though it is no loop of the section's own.
    fn forgiven(&self, write: &Write, reads: &[&EarlyRead]) -> Vec<AddressRange> {
        let range = span(&write.range);
        let is_assigned = match write.content {
            // It may be a copy through floating-point registers.
            Content::Unknown => true,
            Content::Fill(_) => {
                self.section.is_nobits() || (!self.is_main() && self.section.run.covers(range))
            }
            Content::Copy { .. } => self.section.is_nobits() || !self.is_startup_copy(write),
        };
        match is_assigned {
            true => range.without(reads.iter().map(|read| span(&read.range))),
            false => self.matching(write),
        }
    }

    /// Whether a copy is meant for the section, and is not the assignment of one variable.
    fn is_startup_copy(&self, write: &Write) -> bool {
        let (range, run) = (span(&write.range), self.section.run);
        let is_large = range.start == run.start || range.size() > run.size() - range.size();
        let reads_its_values = Sweep::of(write).source == self.section.load.map(|load| load.start);
        range.start < run.start
            || range.covers(run)
            || reads_its_values
            || (self.is_main() && is_large)
    }

    /// The stretches to which `write` happens to give their initial values.
    fn matching(&self, write: &Write) -> Vec<AddressRange> {
        let part = self.section.run.overlap(span(&write.range)).map_or(0..0, narrow);
        if self.section.is_nobits() && matches!(write.content, Content::Fill(_)) {
            return Vec::new();
        }
        let (mut bytes, mut known) = (vec![0; part.len()], vec![0; part.len()]);
        match write.content {
            Content::Fill(word) => {
                let fill = |at: u32| word.to_le_bytes()[at as usize % 4];
                (bytes, known) = (part.clone().map(fill).collect(), vec![0xff; part.len()]);
            }
            Content::Copy { distance } => {
                self.board.surroundings.read(
                    part.start.wrapping_add(distance),
                    &mut bytes,
                    &mut known,
                );
            }
            Content::Unknown => {}
        }
        let values = self.section.contents_at(span(&part));
        let mut stretches: Vec<Range<u32>> = Vec::new();
        for (index, at) in part.enumerate() {
            if known[index] != 0 && bytes[index] == values.get(index).copied().unwrap_or(0) {
                match stretches.last_mut() {
                    Some(last) if last.end == at => last.end += 1,
                    _ => stretches.push(at..at + 1),
                }
            }
        }
        stretches.iter().map(span).collect()
    }

    /// None if `parts` hold only padding, and what is meant to keep its contents.
    fn victims(&self, parts: &[AddressRange]) -> Option<Victims> {
        let (elf, section) = (self.board.layout.elf, self.section);
        let hull = AddressRange::hull(parts.iter().copied())?;
        let has_values = |range| self.has_values(range);
        let is_whole = parts == [section.run];
        let mut patterns =
            self.placed.rule.iter().flat_map(|it| it.inputs()).flat_map(|it| &it.patterns);
        let keeps_some = section.is_nobits() && patterns.any(|it| is_meant_to_stay(&it.text));
        if (keeps_some && !is_whole) || (!self.is_main() && is_meant_to_stay(&section.name)) {
            return None;
        }
        let mut symbols: Vec<Symbol> = elf.symbols_within(section, hull).collect();
        symbols.retain(|symbol| overlaps(parts, symbol.range()));
        if symbols.is_empty() {
            // The symbols are stripped, or the compiler has merged the variables and dropped theirs.
            let is_filler = |part| section.contents_at(part).windows(2).all(|it| it[0] == it[1]);
            let holds_something = match section.is_nobits() {
                true => is_whole && elf.is_stripped(),
                false => parts.iter().any(|&it| has_values(it) && (is_whole || !is_filler(it))),
            };
            return holds_something.then(|| Victims { range: hull, variables: Vec::new() });
        }
        symbols.retain(|symbol| match has_values(symbol.range()) {
            true => true,
            false => self.is_main() && !is_meant_to_stay(&symbol.name()),
        });
        let mut variables: Vec<_> = symbols.iter().map(Symbol::range).collect();
        variables.sort_unstable();
        variables.dedup();
        let range = AddressRange::hull(variables.iter().copied())?.overlap(hull)?;
        Some(Victims { range, variables })
    }

    fn wrong_copy(&self, victims: &Victims) -> Option<Sweep> {
        let seen = self.trace.blind.map_or(usize::MAX, |blind| blind.writes);
        let mut copies = self.writes.iter().filter(|&&(index, write)| {
            let source = Sweep::of(write).source.map(|source| source.value() as u32);
            // Code that was skipped may have filled a buffer to copy from.
            source.is_some_and(|it| index < seen || self.board.surroundings.stored_at(it).is_some())
                && !self.section.is_nobits()
                && !initialises(write, self.section)
                && self.is_startup_copy(write)
        });
        copies.find(|(_, write)| victims.holds(span(&write.range))).map(|(_, it)| Sweep::of(it))
    }

    /// The longest loop of the section's own, or else one that stops just short of the section.
    fn nearest_loop(&self, victims: AddressRange) -> Option<Sweep> {
        let sweeps = self.own_writes().filter(|write| write.range.len() > 1).map(Sweep::of);
        let own = sweeps.filter(|it| it.range.distance(victims) < self.section.alignment + Size(4));
        own.max_by_key(|sweep| sweep.range.size()).or_else(|| {
            let is_alike = |write: &&Write| initialises(write, self.section);
            let sweeps = self.trace.writes.iter().filter(is_alike).map(Sweep::of);
            let start = self.section.run.start;

            // Across a wider gap, the two may be in step by chance.
            sweeps
                .filter(|it| {
                    it.range.end == start
                        && (self.section.alignment <= Size(4) || self.section.is_nobits())
                })
                .max_by_key(|it| it.range.size())
        })
    }

    /// Whether DMA or a boot ROM was given its address, or a copy went to another view of it.
    fn is_set_up_unseen(&self) -> bool {
        let (trace, section) = (self.trace, self.section);
        let mut handed = trace.device_writes.iter().filter_map(|write| write.value.get());
        let start = section.load.unwrap_or(section.run).start.value() as u32;
        let is_other_view = |write: &Write| {
            let apart = write.range.start.wrapping_sub(section.run.start.value() as u32);
            Sweep::of(write).source == Some(address(start))
                && apart != 0
                && apart.is_multiple_of(VIEWS_APART)
        };
        handed.any(|value| value == start)
            || trace.arguments.contains(&start)
            || trace.writes.iter().any(is_other_view)
    }

    /// The places that hold `value`, apart from those that startup has used. None count if the run
    /// has seen all that the program does.
    fn other_sites(&self, value: Address) -> impl Iterator<Item = Address> {
        let sites = self.board.layout.elf.sites_holding(value).take(MOST_LOOKED_INTO);
        sites.filter(|&it| !self.trace.is_exhaustive() && !self.trace.is_startups(self.board, it))
    }

    /// Whether the program proper holds both addresses of a copy. A handler, a task or DMA may then
    /// have done it by the time of a read.
    fn is_copied_elsewhere(&self) -> bool {
        let Some(load) = self.section.load else { return false };
        let targets: Vec<_> = self.other_sites(self.section.run.start).collect();
        let sources = self.other_sites(load.start);
        let mut sources = sources.filter(|&site| self.board.function_at(site).is_some());
        sources.any(|source| targets.iter().any(|&it| it.max(source) - it.min(source) <= ONE_LOOP))
    }

    /// Whether something holds its load address, or DMA or a boot ROM got an address inside it.
    fn may_be_filled_unseen(&self) -> bool {
        let (trace, section) = (self.trace, self.section);
        let handed = trace.device_writes.iter().filter_map(|write| write.value.get());
        let mut handed = handed.chain(trace.arguments.iter().copied());
        section.load.is_some_and(|load| self.other_sites(load.start).next().is_some())
            || handed.any(|value| value != 0 && section.run.contains(address(value)))
    }

    /// Whether the program stores the initial value after `read`, as it does with the magic number
    /// that tells it if backup RAM has kept its contents.
    fn is_a_test(&self, read: &EarlyRead) -> bool {
        let range = span(&read.range);
        let later = self
            .writes
            .iter()
            .filter(|&&(index, write)| index >= read.writes && span(&write.range).covers(range));
        let mut stretches = later.take(MOST_LOOKED_INTO).flat_map(|(_, it)| self.matching(it));
        self.has_values(range) && stretches.any(|stretch| stretch.covers(range))
    }

    /// Whether the image lies behind a bootloader, and lists the section ahead of its code.
    fn may_be_a_bootloaders_job(&self) -> bool {
        let (elf, section) = (self.board.layout.elf, self.section);
        let Some(table) = self.board.layout.vector_table() else { return false };
        let is_in_header = |site: Address| {
            site < address(self.board.reset) && self.board.function_at(site).is_none()
        };
        !table.address.is_aligned(Size(VIEWS_APART.into()))
            && !elf.is_stripped()
            && self.other_sites(section.load.unwrap_or(section.run).start).any(is_in_header)
    }

    /// Whether the script names the section's load address for a copy, and nothing uses it yet.
    fn is_only_prepared(&self, victims: &Victims) -> bool {
        let elf = self.board.layout.elf;
        let is_named =
            |load: AddressRange| elf.labels(|_| true).iter().any(|it| it.address == load.start);
        let starts = victims.variables.iter().map(|variable| variable.start);
        let pointers = starts.flat_map(|it| [it, elf.architecture.function_pointer(it)]);
        let pointers = pointers.filter(|it| it.value() != 0).collect();
        self.section.load.is_some_and(is_named) && elf.referred_to(&pointers).is_empty()
    }

    /// Whether code that has not run holds the addresses that a loop for the section needs.
    fn may_be_set_up_later(&self) -> bool {
        let (elf, section) = (self.board.layout.elf, self.section);
        let is_code = |site| self.board.function_at(site).is_some();
        let unvisited = |value| {
            let sites = elf.sites_holding(value).filter(|&site| !self.trace.has_visited(site));
            // A row of a table is no sign for `.data`, which startup itself must copy.
            sites.filter(|&site| !self.is_main() || is_code(site)).take(MOST_LOOKED_INTO)
        };
        !self.trace.is_exhaustive()
            && match section.load {
                Some(load) => unvisited(load.start).next().is_some(),
                None => unvisited(section.run.end).any(|end| {
                    unvisited(section.run.start).any(|it| it.max(end) - it.min(end) <= ONE_LOOP)
                }),
            }
    }
}

impl Victims {
    fn holds(&self, other: AddressRange) -> bool {
        let touches = |range: &AddressRange| range.overlap(other).is_some();
        touches(&self.range) && (self.variables.is_empty() || self.variables.iter().any(touches))
    }

    /// Whether one of the variables has bytes on both sides of `edge`.
    fn holds_both_sides_of(&self, edge: Address) -> bool {
        self.variables.iter().any(|variable| variable.start < edge && edge < variable.end)
    }
}

fn overlaps(sorted: &[AddressRange], range: AddressRange) -> bool {
    range.meeting(sorted).iter().any(|part| part.overlap(range).is_some())
}

/// The parts of the `sorted` ranges that none of `others` covers.
fn subtract(
    sorted: &[AddressRange],
    others: impl IntoIterator<Item = AddressRange>,
) -> Vec<AddressRange> {
    let others = AddressRange::joined(others, Size::ZERO);
    sorted.iter().flat_map(|part| part.without(part.meeting(&others).iter().copied())).collect()
}
