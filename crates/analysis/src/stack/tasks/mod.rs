//! Finds the tasks of an RTOS, and the sizes of their stacks.
//!
//! # Method
//!
//! `kernels` names the functions that create a task. `explore` runs each caller of one up to the call,
//! with the interpreter of `size_check_elf`, and `requests` reads the arguments there. Where the caller only
//! passes its own arguments on, `trace` starts again from its callers.
//!
//! LTO may inline a creator, or clone it with other arguments. It still writes the task's first
//! context, so that write is the goal instead, and its address shows which stack it is on.
//!
//! # Limits
//!
//! - A variable in RAM is not known, so a size that is read from one is left out.
//! - A store through a pointer that is not known is taken to miss the request that is being built.
//! - Only Thumb code is run. Elsewhere each call of a creator is reported as not known.

mod explore;
mod kernels;
mod path;
mod requests;
mod trace;

use std::collections::BTreeMap;

use size_check_base::{Address, AddressRange, FastMap, FastSet, Size};
use size_check_elf::{Elf, SymbolKind};

use super::Program;
use explore::Explorer;
use kernels::{ALLOCATORS, Creator, FILLERS, KERNELS, Kernel};
use path::{Constants, Path};
use trace::{ALL_STEPS, Outcome, Tracer};

#[derive(Default)]
pub(super) struct Tasks {
    /// By entry.
    pub found: BTreeMap<Address, Task>,
    /// Each call that creates a task whose entry is not known, as its function and its address.
    pub unknown: Vec<(Address, Address)>,
    /// For a task that is only stated. It has no size.
    pub typical: Task,
    /// What a switch of tasks leaves on any thread's stack.
    pub context: Overhead,
    /// The functions whose address is taken for the kernel to enter them.
    pub entered: Vec<Address>,
}

#[derive(Clone, Default)]
pub(super) struct Task {
    /// The least, if the entry is started on several stacks. None if one of those is not known.
    pub stack_size: Option<Size>,
    pub overhead: Overhead,
    /// What runs on its stack if the entry returns.
    pub exits: Vec<Address>,
}

/// What a stack holds beside the frames of its code. That depends on whether the code uses the FPU.
#[derive(Clone, Copy, Default)]
pub(super) struct Overhead {
    pub least: Size,
    pub most: Size,
}

impl Overhead {
    fn plus(self, bytes: Size) -> Self {
        Self { least: self.least + bytes, most: self.most + bytes }
    }
}

/// Whether the image may have tasks, by its symbols alone.
pub(super) fn has_kernel(elf: &Elf) -> bool {
    let names = KERNELS.iter().flat_map(|kernel| {
        let markers = kernel.first_context.iter().flat_map(|context| context.markers).copied();
        kernel.creators.iter().map(|creator| creator.name).chain(markers)
    });
    let names: FastSet<_> = names.map(str::as_bytes).collect();
    let mut functions = elf.symbols().filter(|symbol| symbol.kind == SymbolKind::Function);
    functions.any(|it| {
        it.name_bytes().split(|&byte| byte == b'.').next().is_some_and(|it| names.contains(it))
    })
}

/// The variables that each define a task.
fn definitions(elf: &Elf, layout: &Creator) -> impl Iterator<Item = AddressRange> {
    let variables = elf.symbols().filter(|symbol| symbol.kind == SymbolKind::Object);
    variables.filter(|it| it.name_starts_with(layout.name)).map(|it| it.range())
}

fn functions(program: &Program, names: &[&str]) -> Vec<Address> {
    names.iter().flat_map(|name| program.functions_named(name)).collect()
}

impl Kernel {
    fn creators_in(&self, program: &Program) -> Vec<Address> {
        functions(program, &self.creators.iter().map(|it| it.name).collect::<Vec<_>>())
    }

    fn markers_in(&self, program: &Program) -> Vec<Address> {
        functions(program, self.first_context.as_ref().map_or(&[], |context| context.markers))
    }

    fn context(&self, program: &Program, exception: Overhead) -> Overhead {
        let [plain, with_fpu] = self.saved.map(Size);
        let most = if exception.most > exception.least { with_fpu } else { plain };
        let saved = Overhead { least: exception.least + plain, most: exception.most + most };
        saved.plus(largest_frame(program, &functions(program, self.switchers)))
    }
}

fn largest_frame(program: &Program, functions: &[Address]) -> Size {
    functions.iter().filter_map(|&it| program.frame_of(it)).max().unwrap_or_default()
}

impl Tasks {
    pub fn find(program: &Program) -> Self {
        let elf = program.code.elf;
        let exception =
            Overhead { least: elf.architecture.exceptions.frame, most: program.exception_frame() };
        let typical = Task { overhead: exception, ..Task::default() };
        let mut tasks = Self { typical, context: exception, ..Self::default() };
        let is_present = |kernel: &&Kernel| {
            !kernel.creators_in(program).is_empty() || !kernel.markers_in(program).is_empty()
        };
        let kernels: Vec<_> = KERNELS.iter().filter(is_present).collect();
        if kernels.is_empty() {
            return tasks;
        }
        let Some(blank) = Path::new(elf) else {
            let creators = kernels.iter().flat_map(|kernel| kernel.creators_in(program));
            tasks.unknown = creators.flat_map(|creator| program.calls_to(creator)).collect();
            return tasks;
        };

        let mut explorer = explorer(program, &kernels);
        let mut passed = FastSet::default();
        for (index, kernel) in kernels.into_iter().enumerate() {
            let (explorer, passed, control_block) = (&mut explorer, &mut passed, Size::ZERO);
            let mut tracer = Tracer { explorer, kernel, blank: &blank, passed, control_block };
            let outcome = tracer.find_all();
            let (context, trampolines) =
                (kernel.context(program, exception), functions(program, kernel.trampolines));
            // With no trampoline, the marker is the address that an entry returns to.
            let exits = match trampolines.is_empty() {
                true => kernel.markers_in(program),
                false => trampolines.iter().flat_map(|&it| program.callees_of(it)).collect(),
            };
            let overhead = context.plus(largest_frame(program, &trampolines));
            let task = Task { stack_size: None, overhead, exits };
            tasks.entered.extend(trampolines.into_iter().chain(kernel.markers_in(program)));
            tasks.add(outcome, &task, tracer.control_block);
            if index == 0 {
                let overhead = overhead.plus(tracer.control_block);
                (tasks.typical, tasks.context) = (Task { overhead, ..task }, context);
            }
        }
        tasks.unknown.sort_unstable();
        tasks.unknown.dedup();
        tasks
    }

    fn add(&mut self, outcome: Outcome, like: &Task, control_block: Size) {
        self.unknown.extend(outcome.unknown);
        // A size that is not known comes first, as the one that may leave the least.
        let room = |task: &Task| {
            task.stack_size.map(|size| i128::from(size.0) - i128::from(task.overhead.most.0))
        };
        for creation in outcome.found {
            let taken = if creation.has_control_block { control_block } else { Size::ZERO };
            let overhead = like.overhead.plus(taken);
            let task = Task { stack_size: creation.size, overhead, exits: like.exits.clone() };
            if self.found.get(&creation.entry).is_none_or(|known| room(&task) < room(known)) {
                self.found.insert(creation.entry, task);
            }
        }
    }
}

fn explorer<'p, 'a>(program: &'p Program<'a>, kernels: &[&Kernel]) -> Explorer<'p, 'a> {
    let elf = program.code.elf;
    let layouts = kernels.iter().filter_map(|kernel| kernel.definitions.as_ref());
    let unchanged = layouts.flat_map(|layout| definitions(elf, layout)).collect();
    let allocators = ALLOCATORS.iter().flat_map(|&(name, size)| {
        let (original, all) = (program.function_named(name), program.functions_named(name));
        all.into_iter().map(move |it| (it, (original == Some(it)).then_some(size)))
    });
    Explorer {
        program,
        constants: Constants { elf, unchanged },
        allocators: allocators.collect(),
        creators: kernels.iter().flat_map(|kernel| kernel.creators_in(program)).collect(),
        fillers: functions(program, FILLERS).into_iter().collect(),
        blocks: FastMap::default(),
        steps_left: ALL_STEPS,
    }
}
