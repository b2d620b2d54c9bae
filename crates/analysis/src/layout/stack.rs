//! The room under the initial stack pointer.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Elf, Section};
use size_check_linker::Item;

use super::{Kind, Placed, Region, RegionId, Role};

pub struct Stack<'a> {
    pub top: Address,
    pub region: RegionId,
    /// From the last variable below the top, in this region, to the top.
    pub room_with_heap: Size,
    /// How far the stack can descend before it meets something else, or the end of RAM.
    pub room: Size,
    /// What it meets.
    pub meets: Option<&'a Section<'a>>,
}

/// None if `top` is in no RAM, or amid variables of which one might be the stack.
pub(crate) fn measure<'a>(
    elf: &'a Elf<'a>,
    regions: &[Region],
    placed: &[Placed<'a>],
    top: Address,
) -> Option<Stack<'a>> {
    let ram = || regions.iter().enumerate().filter(|(_, region)| !region.is(Kind::Flash));
    let holders = ram().filter(|(_, region)| region.range.holds_stack_top(top));
    let is_in_use = |index| placed.iter().any(|placed| placed.run_region == Some(RegionId(index)));
    let (index, region) =
        holders.min_by_key(|&(index, region)| (!is_in_use(index), region.range.start))?;
    let stack = |room_with_heap, room, meets| {
        Some(Stack { top, region: RegionId(index), room_with_heap, room, meets })
    };

    let below = || placed.iter().filter(|p| !p.occupied.is_empty() && p.occupied.start < top);
    let last_static = below().filter(|p| !is_reservation(p)).max_by_key(|p| p.occupied.end);
    if let Some(Placed { section, .. }) = last_static.filter(|placed| placed.occupied.end >= top) {
        let variable =
            elf.symbols_within(section, AddressRange::new(top.back(Size(1)), Size(1))).next()?;
        let is_stack = Role::of_name(&variable.name()) == Role::Stack;
        let room = if is_stack { top - variable.address } else { Size::ZERO };
        return stack(room, room, Some(*section));
    }

    // Banks that adjoin are one stretch of RAM to a stack.
    let beneath = AddressRange { start: Address::new(0), end: top };
    let holes = beneath.without(ram().map(|(_, region)| region.range));
    let bottom = holes.last().map_or(beneath.start, |hole| hole.end);
    // A (COPY) heap is not allocated, and yet malloc will use its addresses.
    let unallocated_heaps = (elf.sections.iter())
        .filter(|section| !section.allocated && Role::of_name(&section.name) == Role::Heap);
    let fixed_heaps = (below()
        .filter(|placed| placed.role == Role::Heap && !placed.takes_the_rest()))
    .map(|placed| placed.section)
    .chain(unallocated_heaps)
    .filter(|heap| !heap.run.is_empty() && heap.run.end < top);
    let meets = (fixed_heaps.chain(last_static.map(|placed| placed.section)))
        .filter(|section| section.run.end > bottom)
        .max_by_key(|section| section.run.end);

    let statics_end = last_static.map(|placed| placed.occupied.end).unwrap_or(bottom);
    stack(
        top - statics_end.max(region.range.start),
        top - meets.map_or(bottom, |s| s.run.end),
        meets,
    )
}

/// Whether the section only sets room aside, and holds no variable.
fn is_reservation(placed: &Placed) -> bool {
    let only_moves_dot = placed
        .rule
        .is_some_and(|rule| rule.items.iter().all(|item| matches!(item, Item::Assignment(_))));
    only_moves_dot || matches!(placed.role, Role::Stack | Role::Heap)
}
