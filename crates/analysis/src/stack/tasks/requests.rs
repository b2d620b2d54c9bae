//! Reads the entry and the stack's size from a path that has come to where a task is created.

use size_check_base::{Address, AddressRange, Size};

use super::explore::{Arrival, Explorer};
use super::kernels::{Creator, Extent, FirstContext, Place};
use super::path::{self, Path, address};
use size_check_elf::Stepper;

/// No first context is larger, so a pointer further down is not the saved stack pointer.
const LARGEST_CONTEXT: u32 = 104;
/// What a kernel may leave unused at the top of a stack, to align it.
const MOST_PADDING: u32 = 16;
/// A larger number is no size of a stack.
const LARGEST_STACK: u32 = 1 << 24;
/// More than any control block, and little enough for a loop that paints it to be run.
pub(super) const MADE_UP_SIZE: u32 = 288;

#[derive(Clone, Copy, Default)]
pub(super) struct Request {
    pub entry: Option<Address>,
    pub size: Option<Size>,
}

fn plausible(bytes: u32) -> Option<Size> {
    (1..LARGEST_STACK).contains(&bytes).then_some(Size(bytes.into()))
}

impl Explorer<'_, '_> {
    /// FreeRTOS and Zephyr clear the Thumb bit of what they put in a context.
    fn function(&self, pointer: u32) -> Option<Address> {
        let architecture = &self.program.code.elf.architecture;
        let code = architecture.code_address(Address::new(pointer.into()));
        self.program
            .function_at(architecture.function_pointer(code).value())
            .filter(|_| pointer != 0)
    }

    fn read(&self, path: &Path, place: Place) -> Option<u32> {
        match place {
            Place::Argument(index) => path.argument(&self.constants, index),
            Place::Field(index, offset) => {
                let record = path.argument(&self.constants, index).filter(|&it| it != 0)?;
                path.word(&self.constants, record.checked_add(offset)?)
            }
        }
    }

    pub fn arguments_of(&self, creator: &Creator, path: &Path) -> Request {
        let read = |place| self.read(path, place);
        let bytes = || match creator.size {
            Extent::Bytes(place) => read(place),
            Extent::Words(place) => read(place)?.checked_mul(4),
            Extent::Between(start, end) => read(end)?.checked_sub(read(start)?),
        };
        let entry = read(creator.entry).filter(|pointer| pointer & 1 == 1);
        Request { entry: entry.and_then(|it| self.function(it)), size: bytes().and_then(plausible) }
    }

    /// For a clone, whose arguments the compiler has renumbered: the one function among them.
    pub fn function_among_arguments(&self, path: &Path) -> Request {
        let arguments = (0..Stepper::ARGUMENTS).filter_map(|it| path.argument(&self.constants, it));
        let mut functions = arguments.filter(|it| it & 1 == 1).filter_map(|it| self.function(it));
        let first = functions.next();
        Request { entry: first.filter(|&first| functions.all(|it| it == first)), size: None }
    }

    pub fn context_of(&self, context: &FirstContext, arrival: &Arrival) -> Request {
        let Arrival { path, slot: Some(slot), .. } = arrival else { return Request::default() };
        let word = |&offset| path.word(&self.constants, slot.checked_add_signed(offset)?);
        Request {
            entry: context.entry.iter().filter_map(word).find_map(|it| self.function(it)),
            size: self.stack_around(path, *slot, context.top).and_then(plausible),
        }
    }

    /// The size of the stack whose top is so far `above` the word at `slot`.
    fn stack_around(&self, path: &Path, slot: u32, above: u32) -> Option<u32> {
        let top = slot.checked_add(above)?;
        let (start, end) = match path.block_at(slot) {
            Some((start, end)) => (start, end.unwrap_or(top)),
            None => {
                let elf = self.constants.elf;
                let word = AddressRange::new(address(slot), Size(4));
                let section = elf.sections.iter().find(|it| it.allocated && it.run.covers(word))?;
                let variable = elf.symbols_within(section, word).next()?.range();
                // The variable may hold more than this stack, and the kernel notes where that starts.
                let is_start = |&it: &u32| {
                    variable.contains(address(it)) && it < slot.saturating_sub(LARGEST_CONTEXT)
                };
                (path.stored().filter(is_start).max()?, variable.end.value() as u32)
            }
        };
        let is_at_end = end.checked_sub(top)? < MOST_PADDING;
        (if is_at_end { end } else { top }).checked_sub(start)
    }

    /// A path that asks `creator` for a task in made-up memory, and the end of that memory. None if
    /// the creator keeps no control block there.
    pub fn made_up_request(&self, creator: &Creator, mut path: Path) -> Option<(Path, u32)> {
        let (record, area) =
            (path::block(path::MOST_BLOCKS - 2), path::block(path::MOST_BLOCKS - 1));
        let mut write = |place, value| match place {
            Place::Argument(index) => path.set_argument(index, value),
            Place::Field(index, offset) => {
                path.set_argument(index, record);
                path.set_word(record + offset, value);
            }
        };
        write(creator.area?, area);
        match creator.size {
            Extent::Bytes(place) => write(place, MADE_UP_SIZE),
            Extent::Words(place) => write(place, MADE_UP_SIZE / 4),
            Extent::Between(_, end) => write(end, area + MADE_UP_SIZE),
        }
        Some((path, area + MADE_UP_SIZE))
    }
}
