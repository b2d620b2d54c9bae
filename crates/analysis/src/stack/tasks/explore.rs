//! Runs a function along all of its paths, to learn what is known at one point of it.
//!
//! Paths part at a condition that is not known. One that comes to such a condition after another
//! keeps only what both agree on, and ends if that is nothing new, so the work is bounded. Paths
//! that have passed the goal a different number of times are kept apart, which unrolls a loop over
//! a table of tasks.

use size_check_base::{Address, AddressRange, FastMap, FastSet};
use size_check_elf::Stepped;

use super::super::Program;
use super::path::{self, Constants, Path, Store, address};

/// The most tasks that one loop is taken to create.
const MOST_ROUNDS: u32 = 64;
/// A loop whose conditions are known is unrolled so far.
const MOST_TURNS: u32 = 80;
/// A callee is run if it takes no more steps and every condition is known, as for a small `memcpy`.
const MOST_CALLEE_STEPS: u32 = 400;
/// How far the rest of a first context is looked for, after its marker is stored.
const MOST_CONTEXT_STEPS: u32 = 80;

#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// The call at this address.
    Call(Address),
    /// Any store of this function's address outside the stack.
    Store(Address),
}

pub(super) struct Arrival {
    pub path: Path,
    pub site: Address,
    /// Where a [`Goal::Store`] has put the address, if that is known.
    pub slot: Option<u32>,
    /// How often the path had come to the goal before.
    round: u32,
}

#[derive(Default)]
pub(super) struct Arrivals {
    pub all: Vec<Arrival>,
    /// Whether there may be more.
    pub is_partial: bool,
}

pub(super) struct Explorer<'p, 'a> {
    pub program: &'p Program<'a>,
    pub constants: Constants<'a>,
    /// Each allocator, with the argument that is the size. A clone may have other arguments.
    pub allocators: FastMap<Address, Option<usize>>,
    /// The functions that create tasks, which change nothing that a later call of them reads.
    pub creators: FastSet<Address>,
    /// `memset` and its kin, which write only where they are told to.
    pub fillers: FastSet<Address>,
    /// A number for each call of an allocator.
    pub blocks: FastMap<u32, usize>,
    pub steps_left: u32,
}

/// What the paths of one round have in common at an instruction.
struct Meeting {
    path: Path,
    turns: u32,
}

struct Run {
    body: AddressRange,
    goal: Goal,
    waiting: Vec<(Path, u32)>,
    meetings: FastMap<(u32, u32), Meeting>,
    arrivals: Arrivals,
}

impl Explorer<'_, '_> {
    /// `start` has the arguments of `function`, as far as they are known.
    pub fn explore(&mut self, function: Address, mut start: Path, goal: Goal) -> Arrivals {
        start.core.go_to(function.value() as u32);
        let mut run = Run {
            body: self.program.range_of(function),
            goal,
            waiting: vec![(start, 0)],
            meetings: FastMap::default(),
            arrivals: Arrivals::default(),
        };
        while let Some((path, round)) = run.waiting.pop() {
            self.follow(&mut run, path, round);
        }
        // A loop whose end is not known has run past its table, so only its first round counts.
        let mut arrivals = run.arrivals;
        if arrivals.all.iter().any(|arrival| arrival.round == MOST_ROUNDS) {
            let (first, mut later): (Vec<_>, Vec<_>) =
                arrivals.all.into_iter().partition(|arrival| arrival.round == 0);
            let mut common = later.swap_remove(0);
            for other in first.iter().chain(&later) {
                common.path.meet(&other.path);
                common.slot = common.slot.filter(|_| common.slot == other.slot);
            }
            arrivals.all = first.into_iter().chain([common]).collect();
        }
        arrivals
    }

    fn follow(&mut self, run: &mut Run, mut path: Path, mut round: u32) {
        // A fork runs its instruction twice, and has then arrived already.
        let mut is_resumed = path.core.is_decided();
        while run.body.contains(address(path.core.next())) {
            let site = path.core.next();
            if self.steps_left == 0 {
                return run.arrivals.is_partial = true;
            }
            self.steps_left -= 1;
            let is_goal = matches!(run.goal, Goal::Call(goal) if goal == address(site));
            if is_goal && !is_resumed && !run.arrive(&path, site, None, &mut round) {
                return;
            }
            is_resumed = false;

            let mut marked = None;
            let stepped = path.step(&self.constants, &mut |Store { address: at, value }| {
                if matches!(run.goal, Goal::Store(marker) if marker == address(value & !1))
                    && !at.is_some_and(path::is_on_stack)
                {
                    marked = Some(at);
                }
            });
            if let Some(slot) = marked
                && !run.arrive(&self.finish_context(path.clone()), site, slot, &mut round)
            {
                return;
            }
            let next = address(path.core.next());
            let is_inside = run.body.contains(next) && next != run.body.start;
            let goes_on = match stepped {
                Stepped::Next | Stepped::Strays(_) => {
                    path.core.next() > site || run.meet(&mut path, (after(site), round), MOST_TURNS)
                }
                Stepped::Fork => {
                    if run.meet(&mut path, (site, round), 0) {
                        for holds in [true, false] {
                            path.core.decide(holds);
                            run.waiting.push((path.clone(), round));
                        }
                    }
                    false
                }
                // Thumb-1 uses a call for a long jump.
                Stepped::Call { is_known: true, .. } if is_inside => {
                    run.meet(&mut path, (after(site), round), MOST_TURNS)
                }
                Stepped::Call { is_known, back } => {
                    let callee = is_known.then(|| address(path.core.next()));
                    self.pass_call(&mut path, site, callee, back, run.body)
                        || self.switch(run, &path, site, round)
                }
                Stepped::Leaves => self.switch(run, &path, site, round),
                Stepped::Stops => false,
            };
            if !goes_on {
                return;
            }
        }
    }

    /// Goes on in each case of a `switch`, if there is one at `site`. The path itself ends.
    fn switch(&self, run: &mut Run, path: &Path, site: u32, round: u32) -> bool {
        let mut path = path.clone();
        if run.meet(&mut path, (site, round), 0) {
            for case in self.program.cases(run.body.start, site.into()) {
                path.core.go_to(case as u32);
                run.waiting.push((path.clone(), round));
            }
        }
        false
    }

    /// False if the callee does not come back to `back`.
    fn pass_call(
        &mut self,
        path: &mut Path,
        site: u32,
        callee: Option<Address>,
        back: u32,
        caller: AddressRange,
    ) -> bool {
        let is_among = |set: &FastSet<Address>| callee.is_some_and(|it| set.contains(&it));
        let (creates, fills) = (is_among(&self.creators), is_among(&self.fillers));
        let mut result = None;
        if let Some(&argument) = callee.and_then(|callee| self.allocators.get(&callee)) {
            let count = self.blocks.len();
            let start = path::block(*self.blocks.entry(site).or_insert(count));
            path.allocate(start, argument.and_then(|it| path.argument(&self.constants, it)));
            result = Some(start);
        } else if !creates {
            if let Some(returned) = callee.and_then(|_| self.run_callee(path.clone(), caller)) {
                *path = returned;
                return true;
            }
            // A helper for `switch` returns to one of the cases.
            if callee.is_some_and(|callee| !self.program.returns(callee))
                || self.program.cases(caller.start, site.into()).next().is_some()
            {
                return false;
            }
            path.forget_locals_passed();
            if !fills {
                path.forget_variables();
            }
        }
        path.core.skip_call(back, self.program.registers_changed_by(callee), result);
        true
    }

    fn run_callee(&mut self, mut path: Path, caller: AddressRange) -> Option<Path> {
        let stack = path.core.stack_pointer().get()?;
        for _ in 0..MOST_CALLEE_STEPS {
            self.steps_left = self.steps_left.checked_sub(1)?;
            match path.step(&self.constants, &mut |_| {}) {
                Stepped::Next | Stepped::Strays(_) | Stepped::Call { is_known: true, .. } => {}
                _ => return None,
            }
            let is_back = caller.contains(address(path.core.next()));
            if is_back && path.core.stack_pointer().get() == Some(stack) {
                path.drop_dead_frames();
                return Some(path);
            }
        }
        None
    }

    fn finish_context(&self, mut path: Path) -> Path {
        for _ in 0..MOST_CONTEXT_STEPS {
            if !matches!(
                path.step(&self.constants, &mut |_| {}),
                Stepped::Next | Stepped::Strays(_)
            ) {
                break;
            }
        }
        path
    }
}

impl Run {
    /// Notes an arrival, and begins the next round. False if the path need not go on.
    fn arrive(&mut self, path: &Path, site: u32, slot: Option<u32>, round: &mut u32) -> bool {
        let site = address(site);
        // The rounds of an endless loop that repeats itself show nothing new.
        let is_same = |other: &Arrival| {
            (other.site, other.slot) == (site, slot) && !path.clone().meet(&other.path)
        };
        if self.arrivals.all.iter().rev().take(MOST_ROUNDS as usize).any(is_same) {
            return false;
        }
        self.arrivals.all.push(Arrival { path: path.clone(), site, slot, round: *round });
        *round += 1;
        *round <= MOST_ROUNDS
    }

    /// Meets the paths that were here before, once `turns` have passed apart. False if the path
    /// brings nothing new.
    fn meet(&mut self, path: &mut Path, place: (u32, u32), turns: u32) -> bool {
        let Some(meeting) = self.meetings.get_mut(&place) else {
            self.meetings.insert(place, Meeting { path: path.clone(), turns: 0 });
            return true;
        };
        let mut common = path.clone();
        if !common.meet(&meeting.path) {
            return false;
        }
        meeting.turns += 1;
        if meeting.turns > turns {
            *path = common;
        }
        meeting.path = path.clone();
        true
    }
}

/// Stands for the point just behind the instruction at `site`. No instruction has an odd address.
fn after(site: u32) -> u32 {
    site | 1
}
