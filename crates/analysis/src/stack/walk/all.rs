//! Walks all functions, on several threads where that pays.
//!
//! Callees go first, so that a caller knows which of them return and what they change. A walk sees
//! the results of just those ahead of it in that order, so the threads have no bearing on them.

use std::cmp::Reverse;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use size_check_base::{Address, parallel};
use size_check_elf::{Entries, Locals};

use super::super::code::{Code, FunctionId};
use super::super::components::components;
use super::super::library::PERSONALITIES;
use super::super::survey::Survey;
use super::{Body, Context, SharedBudget, Summary, Walker};

/// How many threads pay for themselves on so much code. More would mostly wait for callees.
pub(in crate::stack) fn threads_for(bytes: u64) -> usize {
    const BYTES_PER_THREAD: u64 = 32 << 10;
    const MOST_THREADS: u64 = 4;
    parallel::threads_for((bytes / BYTES_PER_THREAD).min(MOST_THREADS) as usize)
}

pub(in crate::stack) struct Walks {
    /// By function.
    pub bodies: Vec<Body>,
    budget: SharedBudget,
    has_landing_pads: bool,
}

/// The walks of the functions that have no body yet. An index here counts from the first of them.
struct Round<'r, 'd, 'a> {
    walks: &'r Walks,
    code: &'r Code<'r>,
    entries: &'r Entries<'d, 'a>,
    /// Where each stands in the order.
    ranks: &'r [usize],
    bodies: Vec<OnceLock<Body>>,
}

impl Walks {
    pub fn new(code: &Code) -> Self {
        let is_personality = |symbol: size_check_elf::Symbol| {
            PERSONALITIES.iter().any(|name| symbol.name_starts_with(name))
        };
        let has_landing_pads = code.elf.symbols().any(is_personality);
        Self { bodies: Vec::new(), budget: SharedBudget::of(code), has_landing_pads }
    }

    /// Walks the functions that have no body yet, and those that turn up meanwhile.
    pub fn walk_new(&mut self, code: &mut Code, entries: &Entries) {
        while self.bodies.len() < code.functions.len() {
            let round = self.round(code, entries).into_iter();
            // The first round's list, which is the largest, is used as it is.
            let mut bodies: Vec<_> = round.filter_map(OnceLock::into_inner).collect();
            for body in &bodies {
                for (callee, _) in body.direct_calls() {
                    code.find_or_add_called(callee);
                }
                for &pointer in &body.addresses {
                    code.find_or_add_pointed_to(pointer);
                }
            }
            match self.bodies.is_empty() {
                true => self.bodies = bodies,
                false => self.bodies.append(&mut bodies),
            }
        }
    }

    fn round(&self, code: &Code, entries: &Entries) -> Vec<OnceLock<Body>> {
        let first = self.bodies.len();
        let sizes: Vec<_> =
            code.functions[first..].iter().map(|it| it.range.end - it.range.start).collect();
        let bytes = sizes.iter().copied().fold(0, u64::saturating_add);
        let threads = threads_for(bytes);
        let callees = parallel::map(sizes.len(), threads, &|(), index| {
            let targets = Survey::of(code, first + index).targets.into_iter();
            targets.filter_map(|it| code.starting_at(it)?.checked_sub(first)).collect::<Vec<_>>()
        });
        let (order, levels) = callees_first(&callees, &sizes);
        let mut ranks = vec![0; order.len()];
        order.iter().enumerate().for_each(|(rank, &index)| ranks[index] = rank);
        let walk_all = |threads| {
            let bodies = order.iter().map(|_| OnceLock::new()).collect();
            let round = Round { walks: self, code, entries, ranks: &ranks, bodies };
            parallel::map(order.len(), threads, &|walker, rank| {
                round.bodies[order[rank]].get_or_init(|| round.walk(order[rank], walker));
            });
            round.bodies
        };
        // On one long chain of calls, threads would only take turns.
        let (threads, before) = (threads.min(order.len() / levels), self.budget.left());
        let bodies = walk_all(threads);
        if threads < 2 || self.budget.left() > 0 {
            return bodies;
        }
        // Made-up code can use up the budget. One thread always does so at the same function.
        self.budget.0.store(before, Relaxed);
        walk_all(1)
    }
}

/// The functions by the longest chain of calls below them, and how many such levels there are.
/// Those of one level need not wait for each other. The largest start first.
fn callees_first(callees: &[Vec<usize>], sizes: &[u64]) -> (Vec<usize>, usize) {
    let cycles = components(callees.len(), 0..callees.len(), |it| callees[it].iter().copied());
    let (mut cycles, mut levels): (Vec<_>, _) = (cycles.iter().collect(), vec![0; callees.len()]);
    for &cycle in &cycles {
        let below = cycle.iter().flat_map(|&it| &callees[it]).map(|&callee| levels[callee]).max();
        cycle.iter().for_each(|&it| levels[it] = below.unwrap_or(0) + 1);
    }
    cycles.sort_by_key(|cycle| (levels[cycle[0]], Reverse(sizes[cycle[0]])));
    (cycles.into_iter().flatten().copied().collect(), levels.into_iter().max().unwrap_or(1))
}

impl Round<'_, '_, '_> {
    fn walk(&self, index: usize, (walker, locals): &mut (Walker, Locals)) -> Body {
        let (code, id) = (self.code, self.walks.bodies.len() + index);
        let start = code.functions[id].range.start;
        let summaries = &|callee| self.summary(callee, self.ranks[index]);
        let context = Context { code, summaries, has_landing_pads: self.walks.has_landing_pads };
        self.entries.read_locals(start, locals);
        let mut body = walker.walk(&context, id, locals, &self.walks.budget);
        let sites: Vec<_> = body.indirect_calls().map(|(site, _)| Address::new(site)).collect();
        if !sites.is_empty() {
            let inlined = self.entries.inlined_at(locals, &sites);
            body.inlined = sites.iter().map(|site| site.value()).zip(inlined).collect();
        }
        body
    }

    /// None unless `callee` comes ahead of `rank`. Another thread may still be at it.
    fn summary(&self, callee: FunctionId, rank: usize) -> Option<Summary> {
        let Some(index) = callee.checked_sub(self.walks.bodies.len()) else {
            return Some(self.walks.bodies[callee].summary);
        };
        let walk = || self.walk(index, &mut Default::default());
        (self.ranks[index] < rank).then(|| self.bodies[index].get_or_init(walk).summary)
    }
}
