//! The main stack, and how much room it has.
//!
//! The main stack is the one that exception handlers run on. Without an RTOS, reset code and `main`
//! run on it too. Its room is what the addresses allow: a script's `_Min_Stack_Size` only asks for
//! some, and a section that reserves a stack does not keep it from descending further.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Elf, Section, Symbol, SymbolKind};
use size_check_linker::Item;

use super::{Conventions, Kind, Placed, Region, RegionId, Role};

/// A stack's top and its section are aligned to this, so a smaller gap is only padding.
const ALIGNMENT: Size = Size(8);

pub struct Stack<'a> {
    pub top: Address,
    pub region: RegionId,
    /// How far the stack can descend before it meets something else, or the end of RAM.
    pub room: Size,
    /// The section that it meets.
    pub meets: Option<&'a Section<'a>>,
    /// The symbol that ends the room, where no section does.
    limit: Option<&'a str>,
    /// Whether the top is amid the variables, and the one beneath it is not named as a stack.
    is_in_doubt: bool,
    pub reset: ResetStack,
    pub spare: Spare,
}

/// Which stack the code runs on that reset leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResetStack {
    /// The main stack, where handlers nest on top of it.
    Main,
    /// The main stack's memory, but only while interrupts are masked, as in Zephyr.
    MainBeforeInterrupts,
    /// Another stack, of this size, such as the process stack of ChibiOS.
    Own(Size),
}

/// What the RAM that holds no variable is for, in the region of the main stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spare {
    /// The stack and a heap grow towards each other, between the last variable and the top.
    Shared(Size),
    /// The stack has addresses of its own, and gains nothing from the rest.
    Apart {
        stack: Size,
        /// Whether threads run on other stacks, which leaves this one to handlers.
        is_for_interrupts: bool,
        /// The stack of reset code and `main`, where that is another one and holds no variable.
        reset_stack: Option<Size>,
        heap: Size,
        /// How much further the stack can descend, into the banks beneath the region.
        beneath: Size,
    },
}

impl Spare {
    /// The region's room for these stacks and a heap together.
    pub fn total(self) -> Size {
        match self {
            Self::Shared(size) => size,
            Self::Apart { stack, reset_stack, heap, .. } => {
                stack + reset_stack.unwrap_or_default() + heap
            }
        }
    }
}

impl Stack<'_> {
    /// The room, unless a variable that leaves none might itself be the stack.
    pub fn known_room(&self) -> Option<Size> {
        (!self.is_in_doubt).then_some(self.room)
    }

    /// The room of the stack that reset code runs on.
    pub fn reset_room(&self) -> Option<Size> {
        match self.reset {
            ResetStack::Own(size) => Some(size),
            ResetStack::Main | ResetStack::MainBeforeInterrupts => self.known_room(),
        }
    }

    /// The section or the symbol that ends the room. None if it reaches to the start of RAM.
    pub fn obstacle(&self) -> Option<&str> {
        self.limit.or(self.meets.map(|section| &*section.name))
    }
}

pub(crate) struct Memory<'l, 'a> {
    pub elf: &'a Elf<'a>,
    pub regions: &'l [Region],
    pub placed: &'l [Placed<'a>],
    pub conventions: &'l Conventions<'a>,
}

impl<'a> Memory<'_, 'a> {
    /// None if `initial_sp` is in no RAM, or amid variables that have no symbols.
    pub fn main_stack(&self, initial_sp: Address) -> Option<Stack<'a>> {
        let initial = self.stack_from(initial_sp)?;
        // An RTOS keeps its stacks among the variables, so other images are spared the search.
        let array = matches!(initial.spare, Spare::Apart { .. }).then(|| self.interrupt_array());
        let (mut stack, is_array) = match array.flatten() {
            Some((array, _)) if array.holds_stack_top(initial_sp) => (initial, true),
            Some((array, Some(main_thread))) => {
                let mut stack = self.stack_from(array.end)?;
                stack.room = array.size();
                stack.reset = match self.variables().any(|it| is_called(&it, main_thread)) {
                    true => ResetStack::MainBeforeInterrupts,
                    false => ResetStack::Own(initial.room),
                };
                (stack, true)
            }
            _ => (initial, false),
        };
        let process = self.process_stack().filter(|range| !range.holds_stack_top(stack.top));
        if let Some(process) = process {
            stack.reset = ResetStack::Own(process.size());
        }
        if is_array || process.is_some() {
            let region = self.regions[stack.region.0].range;
            stack.spare = Spare::Apart {
                stack: stack.room,
                is_for_interrupts: true,
                reset_stack: process.filter(|&it| region.covers(it)).map(AddressRange::size),
                heap: self.left_above(stack.region, stack.top),
                beneath: Size::ZERO,
            };
        }
        Some(stack)
    }

    /// The usable part of an RTOS's interrupt stack, and the name of its main thread's variable.
    fn interrupt_array(&self) -> Option<(AddressRange, Option<&'a str>)> {
        let rows = self.conventions.rows(|row| row.interrupt_stack);
        let known: Vec<_> = rows.flat_map(|row| row.interrupt_stack).collect();
        let (variable, names) = self.variables().find_map(|variable| {
            Some((variable, known.iter().find(|names| is_called(&variable, names.array))?))
        })?;
        let stated = names.size.and_then(|name| self.elf.absolute_symbol(name));
        let size = stated.map_or(variable.size, |size| variable.size.min(Size(size)));
        let end = variable.range().end;
        Some((AddressRange { start: end.back(size), end }, names.main_thread))
    }

    fn variables(&self) -> impl Iterator<Item = Symbol<'a>> {
        self.elf.symbols().filter(|symbol| symbol.kind == SymbolKind::Object)
    }

    fn process_stack(&self) -> Option<AddressRange> {
        let bounds = self.conventions.bounds(self.elf, |row| row.process_stack);
        bounds.iter().filter_map(|bounds| bounds.range()).find(|range| !range.is_empty())
    }

    fn ram(&self) -> impl Iterator<Item = (RegionId, AddressRange)> {
        let ram = self.regions.iter().enumerate().filter(|(_, region)| !region.is(Kind::Flash));
        ram.map(|(index, region)| (RegionId(index), region.range))
    }

    fn sections(&self) -> impl Iterator<Item = &Placed<'a>> {
        self.placed.iter().filter(|placed| !placed.occupied.is_empty())
    }

    fn stack_from(&self, top: Address) -> Option<Stack<'a>> {
        let holders = self.ram().filter(|(_, range)| range.holds_stack_top(top));
        let is_in_use = |id| self.placed.iter().any(|placed| placed.run_region == Some(id));
        let (region, range) = holders.min_by_key(|&(id, range)| (!is_in_use(id), range.start))?;
        let apart = |stack, heap, beneath| Spare::Apart {
            stack,
            is_for_interrupts: false,
            reset_stack: None,
            heap,
            beneath,
        };
        let stack = |room, meets, spare| Stack {
            top,
            region,
            room,
            meets,
            limit: None,
            is_in_doubt: false,
            reset: ResetStack::Main,
            spare,
        };

        let below = || self.sections().filter(|placed| placed.occupied.start < top);
        let last_static = below().filter(|p| !is_reservation(p)).max_by_key(|p| p.occupied.end);
        if let Some(Placed { section, .. }) = last_static.filter(|it| it.occupied.end >= top) {
            let last_byte = AddressRange::new(top.back(Size(1)), Size(1));
            let variable = self.elf.symbols_within(section, last_byte).next()?;
            if Role::of_name(&variable.name()) != Role::Stack {
                let full = stack(Size::ZERO, Some(*section), Spare::Shared(Size::ZERO));
                return Some(Stack { is_in_doubt: true, ..full });
            }
            let size = top - variable.address;
            let spare = apart(size, self.left_above(region, top), Size::ZERO);
            return Some(stack(size, Some(*section), spare));
        }

        // Banks that adjoin are one stretch of RAM to a stack.
        let beneath = AddressRange { start: Address::new(0), end: top };
        let holes = beneath.without(self.ram().map(|(_, range)| range));
        let bottom = holes.last().map_or(beneath.start, |hole| hole.end);
        let meets = (self.fixed_heaps(top).chain(last_static.map(|placed| placed.section)))
            .filter(|section| section.run.end > bottom)
            .max_by_key(|section| section.run.end);
        let floor = meets.map_or(bottom, |section| section.run.end);
        let statics_end = last_static.map_or(bottom, |it| it.occupied.end).max(range.start);

        if let Some((name, limit)) = self.limit(top).filter(|&(_, limit)| limit > floor) {
            let own = top - limit.max(range.start);
            let heap = limit.max(statics_end) - statics_end + self.left_above(region, top);
            let spare = apart(own, heap, top - limit - own);
            return Some(Stack { limit: Some(name), ..stack(top - limit, None, spare) });
        }
        let (room, free) = (top - floor, AddressRange { start: statics_end, end: top });
        let spare = match self.is_shared(region, free) {
            true => Spare::Shared(free.size()),
            false => {
                apart(free.size(), self.left_above(region, top), statics_end.max(floor) - floor)
            }
        };
        Some(stack(room, meets, spare))
    }

    fn fixed_heaps(&self, top: Address) -> impl Iterator<Item = &'a Section<'a>> {
        // A (COPY) heap is not allocated, and yet malloc will use its addresses.
        let unallocated = (self.elf.sections.iter())
            .filter(|section| !section.allocated && Role::of_name(&section.name) == Role::Heap);
        let allocated = self.sections().filter(|it| it.role == Role::Heap && !it.takes_the_rest());
        let heaps = allocated.map(|placed| placed.section).chain(unallocated);
        heaps.filter(move |heap| !heap.run.is_empty() && heap.run.end < top)
    }

    /// The highest end, below `top`, of the memory that is in use though only symbols say so.
    fn limit(&self, top: Address) -> Option<(&'a str, Address)> {
        let taken = self.conventions.bounds(self.elf, |row| row.beside_stack).into_iter();
        let taken = taken.chain(self.conventions.bounds(self.elf, |row| row.process_stack));
        let ends = taken.filter_map(|bounds| {
            let range = bounds.range().filter(|range| !range.is_empty() && range.end < top)?;
            Some((bounds.names[1], range.end))
        });
        ends.max_by_key(|&(_, end)| end)
    }

    /// Whether a heap would lie in `free`, which reaches from the last variable to the stack's top.
    fn is_shared(&self, region: RegionId, free: AddressRange) -> bool {
        let mut inside = self.elf.sections.iter().filter(|it| it.run.overlap(free).is_some());
        if inside.any(|section| section.name.to_ascii_lowercase().contains("heap")) {
            return true;
        }
        let fills_it = |it: &Placed| {
            it.role == Role::Stack
                && !it.takes_the_rest()
                && it.occupied.start <= free.start + ALIGNMENT
                && it.occupied.holds_stack_top(free.end)
        };
        // A heap starts where the variables end.
        let mut data = self.sections().filter(|placed| placed.role == Role::Data).peekable();
        let has_no_data = data.peek().is_none();
        !self.sections().any(fills_it)
            && (has_no_data
                || data.any(|it| it.run_region == Some(region) && it.occupied.start < free.end))
    }

    /// What is left of `region` above both `top` and the variables, where a heap would start.
    fn left_above(&self, region: RegionId, top: Address) -> Size {
        let inside = || self.sections().filter(|placed| placed.run_region == Some(region));
        if !inside().any(|placed| matches!(placed.role, Role::Data | Role::Heap)) {
            return Size::ZERO;
        }
        let taken = inside().filter(|it| it.role != Role::Heap).map(|it| it.occupied);
        let data = inside().filter(|it| it.role == Role::Data).map(|it| it.occupied.end);
        let start = data.fold(top, Address::max);
        let end = self.regions[region.0].range.end.max(start);
        AddressRange { start, end }.without(taken).iter().map(|gap| gap.size()).sum()
    }
}

/// Whether `symbol` is the C variable `name`, perhaps with a suffix that LTO has added.
fn is_called(symbol: &Symbol, name: &str) -> bool {
    symbol.name_starts_with(name)
        && matches!(symbol.name_bytes().get(name.len()), None | Some(b'.'))
}

/// Whether the section only sets room aside, and holds no variable.
fn is_reservation(placed: &Placed) -> bool {
    let only_moves_dot = placed
        .rule
        .is_some_and(|rule| rule.items.iter().all(|item| matches!(item, Item::Assignment(_))));
    only_moves_dot || matches!(placed.role, Role::Stack | Role::Heap)
}
