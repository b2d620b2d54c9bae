//! What is known of the registers and of memory on one path through a function.
//!
//! The stack and the blocks that an allocator returns get made-up addresses where no chip has
//! memory, so that pointers into them are numbers like any other.

use std::collections::BTreeMap;
use std::ops::Range;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::machine::{Bus, Value};
use size_check_elf::{Elf, Stepped, Stepper};

const BLOCK: u32 = 1 << 20;
const STACK: Range<u32> = 0xf000_0000..0xf000_0000 + BLOCK;
pub(super) const MOST_BLOCKS: usize = 200;

/// The memory that does not depend on the path.
pub(super) struct Constants<'a> {
    pub elf: &'a Elf<'a>,
    /// The variables that are taken to keep their first values.
    pub unchanged: Vec<AddressRange>,
}

#[derive(Clone)]
pub(super) struct Path {
    pub core: Stepper,
    /// The words that this path has written, by their aligned addresses. Outside the made-up
    /// memory it keeps only pointers, since an interrupt may change a flag or a counter at any time.
    words: BTreeMap<u32, Value>,
}

/// A store of a whole word.
#[derive(Clone, Copy)]
pub(super) struct Store {
    pub address: Option<u32>,
    pub value: u32,
}

struct View<'p, 'a> {
    words: &'p mut BTreeMap<u32, Value>,
    constants: &'p Constants<'a>,
    on_store: &'p mut dyn FnMut(Store),
}

pub(super) fn address(word: u32) -> Address {
    Address::new(word.into())
}

pub(super) fn is_on_stack(address: u32) -> bool {
    STACK.contains(&address)
}

/// The start of the made-up block with this number. There is room for its size below it.
pub(super) fn block(number: usize) -> u32 {
    STACK.end + (number % MOST_BLOCKS) as u32 * BLOCK + 64
}

impl Constants<'_> {
    pub fn code(&self, at: u32) -> &[u8] {
        let bytes = AddressRange::new(address(at), Size(4));
        let section = self.elf.loaded_section_at(bytes.start);
        let within = |end: Address| AddressRange { end: bytes.end.min(end), ..bytes };
        section.map_or(&[], |section| section.contents_at(within(section.run.end)))
    }

    fn word(&self, at: u32) -> Option<u32> {
        let section = self.elf.loaded_section_at(address(at))?;
        // Code that runs from RAM has its literals there, and some scripts make flash writable.
        let is_constant = !section.writable
            || (section.executable && !section.is_relocated())
            || self.unchanged.iter().any(|range| range.contains(address(at)));
        let rest = AddressRange { start: address(at), end: section.run.end };
        let mut bytes = [0; 4];
        bytes.iter_mut().zip(section.contents_at(rest)).for_each(|(to, from)| *to = *from);
        is_constant.then_some(u32::from_le_bytes(bytes))
    }

    fn is_pointer(&self, word: u32) -> bool {
        /// Flash may start at 0, and yet small numbers are no pointers.
        const LEAST: u32 = 64;
        let mut sections = self.elf.sections.iter().filter(|section| section.allocated);
        word >= STACK.start || (word >= LEAST && sections.any(|it| it.run.contains(address(word))))
    }
}

impl Path {
    /// None if this processor's code cannot be run.
    pub fn new(elf: &Elf) -> Option<Self> {
        let core = Stepper::new(&elf.architecture, STACK.start + BLOCK / 2)?;
        Some(Self { core, words: BTreeMap::new() })
    }

    pub fn step(&mut self, constants: &Constants, on_store: &mut dyn FnMut(Store)) -> Stepped {
        let code = constants.code(self.core.next());
        let stepped =
            self.core.step(code, &mut View { words: &mut self.words, constants, on_store });
        if let Stepped::Strays(stored) = stepped {
            let registers = self.core.registers().iter().enumerate();
            let values = registers.filter(|(index, _)| stored >> index & 1 == 1);
            values
                .filter_map(|(_, it)| it.get())
                .for_each(|value| on_store(Store { address: None, value }));
        }
        stepped
    }

    pub fn word(&self, constants: &Constants, at: u32) -> Option<u32> {
        read(&self.words, constants, at).get().filter(|_| at.is_multiple_of(4))
    }

    pub fn set_word(&mut self, at: u32, value: u32) {
        self.words.insert(at, Value::of(value));
    }

    pub fn set_argument(&mut self, index: usize, value: u32) {
        self.core.set_argument(index, Value::of(value));
    }

    /// Where the path is at a call.
    pub fn argument(&self, constants: &Constants, index: usize) -> Option<u32> {
        match index.checked_sub(Stepper::ARGUMENTS) {
            None => self.core.registers()[index].get(),
            Some(slot) => {
                let at = self.core.stack_pointer().get()?.wrapping_add(slot as u32 * 4);
                self.word(constants, at)
            }
        }
    }

    /// The words that it has written outside the stack.
    pub fn stored(&self) -> impl Iterator<Item = u32> {
        self.words.iter().filter(|(at, _)| !is_on_stack(**at)).filter_map(|(_, value)| value.get())
    }

    pub fn allocate(&mut self, start: u32, size: Option<u32>) {
        self.forget(start - 4..start - 64 + BLOCK);
        self.words.extend(size.map(|size| (start - 4, Value::of(size))));
    }

    /// The start of the made-up block that holds `at`, and its end if that is known.
    pub fn block_at(&self, at: u32) -> Option<(u32, Option<u32>)> {
        let start = block((at.checked_sub(STACK.end)? / BLOCK) as usize);
        Some((start, self.words.get(&(start - 4)).and_then(|size| start.checked_add(size.get()?))))
    }

    fn forget(&mut self, range: Range<u32>) {
        self.words.retain(|at, _| !range.contains(at));
    }

    /// Forgets the frames of the functions that have returned.
    pub fn drop_dead_frames(&mut self) {
        self.forget(STACK.start..self.core.stack_pointer().get().unwrap_or(STACK.start));
    }

    /// A callee may write to all of a local whose address it gets, and its size is not known.
    pub fn forget_locals_passed(&mut self) {
        let arguments = self.core.registers()[..Stepper::ARGUMENTS].iter();
        let lowest = arguments.filter_map(|it| it.get()).filter(|&it| is_on_stack(it)).min();
        self.forget(lowest.map_or(STACK.end, |at| at & !3)..STACK.end);
    }

    pub fn forget_variables(&mut self) {
        self.forget(0..STACK.start);
    }

    /// Keeps only what `other` agrees with. True if `other` knew more than what is left.
    pub fn meet(&mut self, other: &Self) -> bool {
        self.words.retain(|at, value| other.words.get(at) == Some(value));
        self.core.meet(&other.core) | (self.words.len() < other.words.len())
    }
}

/// The aligned word that holds `at`.
fn read(words: &BTreeMap<u32, Value>, constants: &Constants, at: u32) -> Value {
    let constant = || constants.word(at & !3).map(Value::of);
    words.get(&(at & !3)).copied().or_else(constant).unwrap_or(Value::UNKNOWN)
}

fn low_bytes(bytes: u32) -> u32 {
    u32::MAX >> (32 - bytes * 8)
}

impl Bus for View<'_, '_> {
    fn load(&mut self, _site: u32, at: u32, bytes: u32) -> Value {
        let (word, shift, mask) =
            (read(self.words, self.constants, at), at % 4 * 8, low_bytes(bytes));
        // The bytes that lie in the next word stay unknown.
        Value::partly(word.bits >> shift & mask, word.known >> shift | !mask)
    }

    fn store(&mut self, _site: u32, at: u32, bytes: u32, value: Value) {
        if at % 4 + bytes > 4 {
            for index in 0..bytes {
                let byte = Value::partly(value.bits >> (index * 8), value.known >> (index * 8));
                self.store(0, at.wrapping_add(index), 1, byte);
            }
            return;
        }
        let whole = value.get().filter(|_| bytes == 4);
        whole.inspect(|&value| (self.on_store)(Store { address: Some(at), value }));
        let (shift, mask) = (at % 4 * 8, low_bytes(bytes) << (at % 4 * 8));
        let old = self.words.remove(&(at & !3)).unwrap_or(Value::UNKNOWN);
        let merge = |old: u32, new: u32| old & !mask | new << shift & mask;
        let new = Value::partly(merge(old.bits, value.bits), merge(old.known, value.known));
        let is_kept = at >= STACK.start || whole.is_some_and(|it| self.constants.is_pointer(it));
        if new.known != 0 && is_kept {
            self.words.insert(at & !3, new);
        }
    }
}
