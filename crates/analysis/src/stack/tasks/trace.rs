//! Follows each place that creates a task back through its callers, until the request is known.

use size_check_base::{Address, FastSet, Size};

use super::super::Function;
use super::explore::{Arrival, Arrivals, Explorer, Goal};
use super::kernels::{Creator, GO_BETWEENS, Kernel};
use super::path::Path;
use super::requests::Request;

/// The most functions from the one with the constants to the one that creates the task.
const MOST_LEVELS: usize = 6;
/// The steps that one place, and that all of them, may take.
const STEPS_OF_A_PLACE: u32 = 400_000;
pub(super) const ALL_STEPS: u32 = 4_000_000;

/// A function, and the point in it that leads to the task.
#[derive(Clone, Copy)]
struct Level {
    function: Address,
    goal: Goal,
}

/// How the request is read at the innermost level.
#[derive(Clone, Copy)]
enum Reading<'k> {
    Arguments(&'k str),
    CloneArguments,
    FirstContext,
}

pub(super) struct Creation {
    pub entry: Address,
    pub size: Option<Size>,
    /// Whether `size` is that of memory from which the kernel also takes the control block.
    pub has_control_block: bool,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub found: Vec<Creation>,
    /// The calls whose entry is not known, each with its function.
    pub unknown: Vec<(Address, Address)>,
}

pub(super) struct Tracer<'t, 'p, 'a> {
    pub explorer: &'t mut Explorer<'p, 'a>,
    pub kernel: &'static Kernel,
    /// Knows nothing but the stack pointer.
    pub blank: &'t Path,
    /// The functions that are known to lead to a creator.
    pub passed: &'t mut FastSet<Address>,
    pub control_block: Size,
}

impl Outcome {
    fn add(&mut self, other: Self) {
        self.found.extend(other.found);
        self.unknown.extend(other.unknown);
    }
}

impl Tracer<'_, '_, '_> {
    pub fn find_all(&mut self) -> Outcome {
        let (program, elf) = (self.explorer.program, self.explorer.constants.elf);
        let of_other_kernels = self.passed.clone();
        let mut outcome = Outcome::default();

        for marker in self.kernel.markers_in(program) {
            for function in program.takers_of(marker) {
                let level = Level { function, goal: Goal::Store(marker) };
                outcome.add(self.trace_place(level, Reading::FirstContext));
            }
        }

        let mut names: Vec<_> = self.kernel.creators.iter().map(|creator| creator.name).collect();
        names.dedup();
        for name in names {
            for creator in program.functions_named(name) {
                let reading = match self.creator_at(creator) {
                    _ if of_other_kernels.contains(&creator) => continue,
                    // One that only calls another is followed back from there.
                    _ if self.calls_a_creator(creator) => continue,
                    Some(_) => Reading::Arguments(name),
                    None => Reading::CloneArguments,
                };
                let has_context =
                    self.passed.contains(&creator) && self.creator_at(creator).is_none();
                for (function, site) in program.calls_to(creator) {
                    // A clone's arguments give no size, so they only fill in for its first context.
                    if has_context && !outcome.unknown.contains(&(function, site)) {
                        continue;
                    }
                    outcome.unknown.retain(|&unknown| unknown != (function, site));
                    let level = Level { function, goal: Goal::Call(site) };
                    outcome.add(self.trace_place(level, reading));
                }
                if program.is_address_taken(creator) {
                    outcome.unknown.push((creator, creator));
                }
            }
        }

        for (record, creator) in self.kernel.definitions.iter().flat_map(|creator| {
            super::definitions(elf, creator).map(move |record| (record.start, creator))
        }) {
            let mut path = self.blank.clone();
            path.set_argument(0, record.value() as u32);
            let Request { entry, size } = self.explorer.arguments_of(creator, &path);
            outcome.found.extend(entry.map(|entry| Creation {
                entry,
                size,
                has_control_block: false,
            }));
        }
        outcome
    }

    /// The creator that `function` is, unless it is a clone with other arguments.
    fn creator_at(&self, function: Address) -> Option<&'static Creator> {
        let program = self.explorer.program;
        let linked = program.name_of(function)?.linked;
        let name = linked.split(".lto_priv").next()?.split(".llvm.").next()?;
        let is_it =
            |it: &&Creator| it.name == name || program.function_named(it.name) == Some(function);
        self.kernel.creators.iter().find(is_it)
    }

    fn calls_a_creator(&self, function: Address) -> bool {
        let program = self.explorer.program;
        program.callees_of(function).any(|it| it != function && self.creator_at(it).is_some())
    }

    fn trace_place(&mut self, level: Level, reading: Reading) -> Outcome {
        let allowance = self.explorer.steps_left.min(STEPS_OF_A_PLACE);
        let kept_back = self.explorer.steps_left - allowance;
        self.explorer.steps_left = allowance;
        let mut outcome = self.trace(&mut vec![level], reading);
        if !outcome.unknown.is_empty() {
            // A table in RAM shows at least the entries that it starts with. Since it may change,
            // the call stays unknown, and no size is taken from it.
            let all = self.explorer.constants.elf.loaded_sections().map(|(it, _)| it.run).collect();
            let unchanged = std::mem::replace(&mut self.explorer.constants.unchanged, all);
            for creation in self.trace(&mut vec![level], reading).found {
                if outcome.found.iter().all(|known| known.entry != creation.entry) {
                    outcome.found.push(Creation { size: None, ..creation });
                }
            }
            self.explorer.constants.unchanged = unchanged;
        }
        self.explorer.steps_left += kept_back;
        outcome
    }

    /// `levels` starts with the innermost.
    fn trace(&mut self, levels: &mut Vec<Level>, reading: Reading) -> Outcome {
        let program = self.explorer.program;
        let Level { function, goal } = levels[levels.len() - 1];
        self.passed.insert(function);
        if let (Reading::FirstContext, Some(creator)) = (reading, self.creator_at(function)) {
            // Its arguments say it more simply, and only the control block is to be learnt here.
            self.measure_control_block(creator, levels);
            return Outcome::default();
        }

        let arrivals = self.arrivals(levels, self.blank.clone());
        let requests: Vec<_> = arrivals.all.iter().map(|it| self.request(it, reading)).collect();
        let has_control_block = matches!(reading, Reading::Arguments(name)
            if self.kernel.creators.iter().any(|it| it.name == name && it.area.is_some()));
        let creation = |it: &Request| {
            let size = it.size.filter(|_| !arrivals.is_partial);
            Some(Creation { entry: it.entry?, size, has_control_block })
        };
        let mut own =
            Outcome { found: requests.iter().filter_map(creation).collect(), unknown: Vec::new() };
        if arrivals.is_partial || own.found.len() < requests.len() {
            let site = match goal {
                Goal::Call(site) => site,
                Goal::Store(_) => arrivals.all.first().map_or(function, |arrival| arrival.site),
            };
            own.unknown.push((function, site));
        }
        let is_complete = own.unknown.is_empty() && own.found.iter().all(|it| it.size.is_some());
        if is_complete || levels.len() == MOST_LEVELS || self.explorer.steps_left == 0 {
            return own;
        }

        let mut outer = Outcome::default();
        let mut has_other_callers = program.is_address_taken(function);
        for (caller, site) in program.calls_to(function) {
            if levels.iter().any(|level| level.function == caller) {
                has_other_callers = true;
                continue;
            }
            levels.push(Level { function: caller, goal: Goal::Call(site) });
            outer.add(self.trace(levels, reading));
            levels.pop();
        }
        if own.unknown.is_empty() && !outer.unknown.is_empty() {
            return own;
        }
        // A call is reported where it is made, unless the callers know more or are nearer the user.
        let name = program.name_of(function).map(|Function { linked, .. }| linked);
        let is_kernel =
            name.is_some_and(|it| GO_BETWEENS.iter().any(|start| it.starts_with(start)));
        if outer.found.len() <= own.found.len() && !outer.unknown.is_empty() && !is_kernel {
            outer.unknown.clone_from(&own.unknown);
        }
        if has_other_callers {
            outer.add(own);
        } else if program.calls_to(function).is_empty() && !is_kernel {
            // Nothing is seen to call it, as with code that a boot loader enters.
            return own;
        }
        outer
    }

    /// Runs from the outermost level to the goal of the innermost.
    fn arrivals(&mut self, levels: &[Level], start: Path) -> Arrivals {
        let Some((outermost, inner)) = levels.split_last() else { return Arrivals::default() };
        let here = self.explorer.explore(outermost.function, start, outermost.goal);
        if inner.is_empty() {
            return here;
        }
        let mut arrivals = Arrivals { all: Vec::new(), is_partial: here.is_partial };
        for arrival in here.all {
            let further = self.arrivals(inner, arrival.path);
            arrivals.all.extend(further.all);
            arrivals.is_partial |= further.is_partial;
        }
        arrivals
    }

    fn request(&self, arrival: &Arrival, reading: Reading) -> Request {
        let explorer = &*self.explorer;
        let request = match reading {
            Reading::Arguments(name) => (self.kernel.creators.iter())
                .filter(|creator| creator.name == name)
                .map(|creator| explorer.arguments_of(creator, &arrival.path))
                .find(|request| request.entry.is_some()),
            Reading::CloneArguments => Some(explorer.function_among_arguments(&arrival.path)),
            Reading::FirstContext => {
                self.kernel.first_context.as_ref().map(|it| explorer.context_of(it, arrival))
            }
        };
        request.unwrap_or_default()
    }

    /// Runs the creator on made-up memory, and sees how far below its end the stack starts.
    fn measure_control_block(&mut self, creator: &Creator, levels: &[Level]) {
        let request = self.explorer.made_up_request(creator, self.blank.clone());
        let (Some((path, end)), Some(context)) = (request, &self.kernel.first_context) else {
            return;
        };
        let slots = self.arrivals(levels, path).all.into_iter().filter_map(|it| it.slot);
        let taken = slots.filter_map(|slot| end.checked_sub(slot)?.checked_sub(context.top));
        let taken = taken.filter(|&bytes| bytes < super::requests::MADE_UP_SIZE);
        self.control_block = taken.map(|it| Size(it.into())).fold(self.control_block, Size::max);
    }
}
