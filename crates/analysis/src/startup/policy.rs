//! Steers the core past all that the image does not decide.
//!
//! An unknown branch goes the way that it has gone less often, and a dead end takes back the last
//! guess. A loop that waits for an interrupt is left by a guess too. A call that cannot be followed
//! is skipped.

use std::cell::OnceCell;

use size_check_base::{Address, AddressRange, FastMap, FastSet, Size};
use size_check_elf::Stepper;
use size_check_elf::machine::{Core, DeviceWrite, EarlyRead, Event, Fault, Memory, Write};

use super::board::Board;
use super::{address, span};

/// All runs of one image together take no more steps than this.
pub const STEP_LIMIT: u32 = 2_000_000;
/// Progress is measured after each so many steps. It is that so many bytes were set up, or so many
/// variables assigned for the first time, as by a constructor that works out a table.
const SLICE: u32 = 1024;
const PROGRESS: u64 = 32;
const NEW_PLACES: u64 = 2;
/// How many slices may pass with no progress: ahead of `main`, in it, and where there is none.
const PATIENCE_AHEAD: u32 = 32;
const PATIENCE_IN_MAIN: u32 = 12;
const PATIENCE_WITHOUT_MAIN: u32 = 16;
/// After so many such slices, the next branches are watched for a loop that waits.
const SLICES_TO_SUSPICION: u32 = 3;
const WATCHED_BRANCHES: usize = 96;
/// Only the first guesses at a branch can be taken back, and only so many in all.
const GUESSES_TO_KEEP: u32 = 3;
const MOST_BACKTRACKS: u32 = 128;
const MOST_GIVING_UP: u32 = 2;
/// A loop that has written this much outside all known memory will not stop.
const RUNAWAY: Size = Size::mib(1);

/// Why a run stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It told the debugger that it is over.
    Exits,
    /// In a loop that only an interrupt can leave.
    Idles(Address),
    /// It calls the operating system, as an RTOS does to start its first task.
    CallsSystem(Address),
    /// It has long set up no more memory.
    Quiet,
    /// At a jump to code that is not known, or at bytes that are no instruction.
    Lost(Address),
    /// `is_certain` if no guess can have caused it.
    Faults { site: Address, fault: Fault, is_certain: bool },
    /// A loop writes on and on, outside all known memory.
    RunsAway,
    /// The steps or the memory for a run are used up.
    Limit,
}

/// An instruction after which any memory may have been written unseen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blind {
    pub site: Address,
    /// A call that was skipped, or else a store to an unknown address.
    pub is_call: bool,
    /// How many writes the record had by then.
    pub(super) writes: usize,
    pub(super) early_reads: usize,
}

/// The state of the run when it came to `main`.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub site: Address,
    pub steps: u32,
    pub guesses: u32,
    pub writes: usize,
    pub device_writes: usize,
    pub visited: usize,
    pub main_stack: Option<u32>,
}

/// All that is kept of a run.
pub(super) struct Trace {
    pub ending: Ending,
    pub arrival: Option<Arrival>,
    pub steps: u32,
    pub guesses: u32,
    pub blind: Option<Blind>,
    pub has_left: bool,
    pub stack_pointer: Option<u32>,
    pub writes: Vec<Write>,
    pub early_reads: Vec<EarlyRead>,
    pub device_writes: Vec<DeviceWrite>,
    /// The index of each of those that is the first after a guess, or after a guess was taken back.
    pub after_guesses: FastSet<usize>,
    /// The arguments of the calls that were skipped.
    pub arguments: Vec<u32>,
    /// The branches that were guessed ahead of `main`, each once, in their order.
    pub guessed: Vec<u32>,
    core: Box<dyn Core>,
    sorted_visits: OnceCell<Vec<u32>>,
}

impl Trace {
    pub fn has_visited(&self, site: Address) -> bool {
        let sorted = self.sorted_visits.get_or_init(|| {
            let mut visited = [self.core.visited(), self.core.literals()].concat();
            visited.sort_unstable();
            visited
        });
        sorted.binary_search(&(site.value() as u32)).is_ok()
    }

    /// The instructions that have run ahead of `main`.
    pub fn path(&self) -> &[u32] {
        let all = self.core.visited();
        &all[..self.arrival.map_or(all.len(), |it| it.visited)]
    }

    /// Whether `site` was visited by code that runs ahead of `main`.
    pub fn is_startups(&self, board: &Board, site: Address) -> bool {
        let is_early =
            |function: u32| Some(function) != board.main && self.path().contains(&function);
        self.has_visited(site)
            && board.function_at(site).is_none_or(|it| is_early(it.value() as u32))
    }

    /// Where `site` stands in the order in which the instructions first ran.
    pub fn first_visit(&self, site: u32) -> Option<usize> {
        self.core.visited().iter().position(|&visited| visited == site)
    }

    pub fn is_exhaustive(&self) -> bool {
        self.ending == Ending::Exits && self.guesses == 0 && !self.has_left
    }
}

/// A guess that can be taken back.
struct Choice {
    site: u32,
    other_way: bool,
    /// Whether the branch was known, and went against that to leave a loop.
    was_forced: bool,
    guesses: u32,
    blind: Option<Blind>,
}

#[derive(Default)]
struct Branch {
    /// How often it was guessed not to hold, and to hold.
    guesses: [u32; 2],
    /// Whether leaving a loop here has led to a dead end.
    is_no_way_out: bool,
}

struct Runner<'r, 'a> {
    board: &'r Board<'r, 'a>,
    main: Option<u32>,
    core: Box<dyn Core>,
    memory: Memory<'r>,
    /// The branches whose first guess is to go the other way than usual.
    reversed: &'r [u32],
    branches: FastMap<u32, Branch>,
    choices: Vec<Choice>,
    backtracks: u32,
    times_given_up: u32,
    /// The slices since the last progress, and since the last sign that it is in no loop that waits.
    quiet_slices: u32,
    stalled_slices: u32,
    /// The counts of fresh bytes, of swept bytes and of places at the start of the slice.
    progress: [u64; 3],
    /// The branches that have run since a loop came under suspicion, and the way that each went.
    watched: Option<Vec<(u32, bool)>>,
    writes_seen: usize,
    device_writes_seen: usize,
    after_guesses: FastSet<usize>,
    arrival: Option<Arrival>,
    guesses: u32,
    blind: Option<Blind>,
    has_left: bool,
    arguments: Vec<u32>,
    guessed: Vec<u32>,
}

/// Runs from reset, and takes the steps that it uses from `steps_left`.
pub(super) fn run(board: &Board, reversed: &[u32], steps_left: &mut u32) -> Option<Trace> {
    run_from(board, board.reset, board.main, reversed, steps_left)
}

/// Runs one function, with its arguments and all of RAM unknown. What any of its paths does counts.
pub(super) fn run_function(board: &Board, start: Address, steps_left: &mut u32) -> Option<Trace> {
    run_from(board, start.value() as u32, None, &[], steps_left)
}

fn run_from(
    board: &Board,
    start: u32,
    main: Option<u32>,
    reversed: &[u32],
    steps_left: &mut u32,
) -> Option<Trace> {
    let mut runner = Runner {
        board,
        main,
        core: board.layout.elf.architecture.core(board.stack, start, main)?,
        memory: Memory::new(&board.surroundings),
        reversed,
        branches: FastMap::default(),
        choices: Vec::new(),
        backtracks: 0,
        times_given_up: 0,
        quiet_slices: 0,
        stalled_slices: 0,
        progress: [0; 3],
        watched: None,
        writes_seen: 0,
        device_writes_seen: 0,
        after_guesses: FastSet::default(),
        arrival: None,
        guesses: 0,
        blind: None,
        has_left: false,
        arguments: Vec::new(),
        guessed: Vec::new(),
    };
    let (mut steps, mut slice) = (0, 0);
    let ending = loop {
        if slice == 0 {
            slice = SLICE.min(*steps_left - steps);
        }
        if slice == 0 || runner.memory.is_full() {
            break Ending::Limit;
        }
        let before = slice;
        let event = runner.core.run(&mut runner.memory, &mut slice);
        steps += before - slice;
        let ending = runner.handle(event, steps);
        if let Some(ending) = ending.or_else(|| (slice == 0).then(|| runner.end_slice())?) {
            break ending;
        }
    };
    *steps_left -= steps;
    let Runner { core, memory, arrival, guesses, blind, has_left, arguments, guessed, .. } = runner;
    let Memory { writes, early_reads, device_writes, .. } = memory;
    Some(Trace {
        ending,
        arrival,
        steps,
        guesses,
        blind,
        has_left,
        stack_pointer: core.stack_pointer().get(),
        writes,
        early_reads,
        device_writes,
        after_guesses: runner.after_guesses,
        arguments,
        guessed,
        core,
        sorted_visits: OnceCell::new(),
    })
}

impl Runner<'_, '_> {
    /// Returns the ending, if the run cannot go on.
    fn handle(&mut self, event: Event, steps: u32) -> Option<Ending> {
        let site = address(self.core.site());
        // A task that gives way goes on later. Code that starts the first task runs off its end.
        let goes_wrong = !matches!(event, Event::Paused | Event::Arrived | Event::Fork { .. });
        if goes_wrong && let Some(site) = self.task_switch() {
            return Some(Ending::CallsSystem(site));
        }
        match event {
            Event::Paused => {}
            Event::Arrived => {
                let (guesses, writes) = (self.guesses, self.memory.writes.len());
                self.arrival = Some(Arrival {
                    site,
                    steps,
                    guesses,
                    writes,
                    device_writes: self.memory.device_writes.len(),
                    visited: self.core.visited().len(),
                    main_stack: self.core.main_stack_pointer().get(),
                });
                self.choices.clear();
                self.quiet_slices = 0;
            }
            Event::Fork { holds } => {
                self.device_writes_seen = self.memory.device_writes.len();
                self.fork(holds);
            }
            Event::Leaves => {
                self.has_left = true;
                let arguments = self.core.registers().iter().take(Stepper::ARGUMENTS);
                self.arguments.extend(arguments.filter_map(|value| value.get()));
                if !self.core.skip_call() {
                    return self.dead_end(Ending::Lost(site));
                }
                self.go_blind(site, true);
            }
            Event::StoresAnywhere => self.go_blind(site, false),
            Event::Idles => return self.dead_end(Ending::Idles(site)),
            Event::Traps => return self.dead_end(Ending::Lost(site)),
            Event::CallsSystem => return Some(Ending::CallsSystem(site)),
            Event::Exits => return self.dead_end(Ending::Exits),
            Event::Faults(fault) => {
                // Whichever way startup came, its copy loop reads the same address.
                let is_copy = matches!(fault, Fault::Unaligned { address, is_store: false }
                    if self.arrival.is_none() && self.board.holds_initial_value(address));
                let is_certain = is_copy || (self.guesses == 0 && !self.has_left);
                let ending = Ending::Faults { site, fault, is_certain };
                return if is_certain { Some(ending) } else { self.dead_end(ending) };
            }
        }
        None
    }

    /// The store, since the last guess, by which the program has asked for a switch of tasks.
    fn task_switch(&mut self) -> Option<Address> {
        let request = self.board.layout.elf.architecture.task_switch?;
        let writes = &self.memory.device_writes;
        let new = writes.get(std::mem::replace(&mut self.device_writes_seen, writes.len())..)?;
        new.iter().find(|write| request.is_set_by(write)).map(|write| address(write.site))
    }

    fn is_ahead_of_main(&self) -> bool {
        self.main.is_some() && self.arrival.is_none()
    }

    fn go_blind(&mut self, site: Address, is_call: bool) {
        if self.arrival.is_none() {
            let (writes, early_reads) = (self.memory.writes.len(), self.memory.early_reads.len());
            self.blind.get_or_insert(Blind { site, is_call, writes, early_reads });
        }
    }

    fn fork(&mut self, known: Option<bool>) {
        let site = self.core.site();
        let holds = match known {
            Some(holds) if self.is_way_out(site, holds) => {
                self.stop_watching();
                self.guess(site, !holds, true)
            }
            Some(holds) => holds,
            None => {
                let [against, towards] = self.branches.entry(site).or_default().guesses;
                let is_reversed = against + towards == 0 && self.reversed.contains(&site);
                self.guess(site, towards < against || is_reversed, false)
            }
        };
        self.core.decide(holds);
        if let Some(watched) = &mut self.watched {
            watched.push((site, holds));
            if watched.len() >= WATCHED_BRANCHES * 2 {
                self.stop_watching();
            }
        }
    }

    fn guess(&mut self, site: u32, holds: bool, was_forced: bool) -> bool {
        let counts = &mut self.branches.entry(site).or_default().guesses;
        let earlier = counts[0] + counts[1];
        counts[usize::from(holds)] += 1;
        self.guesses += 1;
        self.after_guesses.insert(self.memory.device_writes.len());
        if earlier == 0 && self.arrival.is_none() && !was_forced {
            self.guessed.push(site);
        }
        if earlier < GUESSES_TO_KEEP {
            self.core.save();
            self.memory.save();
            let (guesses, blind) = (self.guesses, self.blind);
            self.choices.push(Choice { site, other_way: !holds, was_forced, guesses, blind });
        }
        holds
    }

    /// Whether a loop that waits has come here again and again, and always gone the same way.
    fn is_way_out(&self, site: u32, holds: bool) -> bool {
        const LEAST_ROUNDS: usize = 4;
        let Some(watched) = self.watched.as_ref().filter(|it| it.len() >= WATCHED_BRANCHES) else {
            return false;
        };
        let ways = || watched.iter().filter(|&&(other, _)| other == site);
        ways().count() >= LEAST_ROUNDS
            && ways().all(|&(_, way)| way == holds)
            && self.branches.get(&site).is_none_or(|branch| !branch.is_no_way_out)
    }

    fn stop_watching(&mut self) {
        (self.watched, self.stalled_slices) = (None, 0);
        self.core.report_all_forks(false);
    }

    /// Takes back the last guess. Returns `ending` if there is none.
    fn dead_end(&mut self, ending: Ending) -> Option<Ending> {
        let Some(choice) = self.choices.pop().filter(|_| self.backtracks < MOST_BACKTRACKS) else {
            return Some(ending);
        };
        self.backtracks += 1;
        // In the program proper, what any path writes counts for it.
        let keeps_record = !self.is_ahead_of_main();
        self.memory.restore(keeps_record);
        self.device_writes_seen = self.memory.device_writes.len();
        self.after_guesses.insert(self.device_writes_seen);
        self.core.restore();
        self.core.decide(choice.other_way);
        self.stop_watching();
        if !keeps_record {
            (self.guesses, self.blind) = (choice.guesses, choice.blind);
        }
        let branch = self.branches.entry(choice.site).or_default();
        branch.guesses[usize::from(choice.other_way)] += 1;
        branch.is_no_way_out |= choice.was_forced;
        None
    }

    fn end_slice(&mut self) -> Option<Ending> {
        let now =
            [self.memory.fresh_bytes, self.memory.swept_bytes, self.memory.places.len() as u64];
        let before = std::mem::replace(&mut self.progress, now);
        let [is_fresh, is_swept] = [0, 1].map(|index| now[index] - before[index] >= PROGRESS);
        let is_busy = is_fresh || is_swept || now[2] - before[2] >= NEW_PLACES;
        if is_busy {
            if self.runs_away() {
                return Some(Ending::RunsAway);
            }
            self.stop_watching();
        } else {
            self.stalled_slices += 1;
        }
        // The program proper writes for ever, so there only a loop that fills the whole slice counts.
        let is_one_loop = std::mem::replace(&mut self.writes_seen, self.memory.writes.len())
            == self.memory.writes.len();
        let is_progress = match self.is_ahead_of_main() {
            true => is_busy,
            false => is_fresh && is_swept && is_one_loop,
        };
        self.quiet_slices = if is_progress { 0 } else { self.quiet_slices + 1 };

        let patience = match (self.main, self.arrival) {
            (None, _) => PATIENCE_WITHOUT_MAIN,
            (_, None) => PATIENCE_AHEAD,
            (_, Some(_)) => PATIENCE_IN_MAIN,
        };
        if self.quiet_slices >= patience {
            if !self.is_ahead_of_main() || self.times_given_up == MOST_GIVING_UP {
                return Some(Ending::Quiet);
            }
            (self.times_given_up, self.quiet_slices) = (self.times_given_up + 1, 0);
            return self.dead_end(Ending::Quiet);
        }
        match &self.watched {
            None if self.stalled_slices >= SLICES_TO_SUSPICION => {
                self.watched = Some(Vec::new());
                self.core.report_all_forks(true);
            }
            Some(watched)
                if watched.is_empty() && self.stalled_slices >= SLICES_TO_SUSPICION * 2 =>
            {
                return self.dead_end(Ending::Idles(address(self.core.site())));
            }
            _ => {}
        }
        None
    }

    fn runs_away(&self) -> bool {
        let last = self.memory.writes.last().map(|write| span(&write.range));
        last.filter(|range| range.size() > RUNAWAY).is_some_and(|range| {
            let outside = range.without(range.meeting(&self.board.declared).iter().copied());
            outside.into_iter().map(AddressRange::size).sum::<Size>() > RUNAWAY
        })
    }
}
