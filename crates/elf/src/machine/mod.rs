//! A processor that runs an image's code, though much of its state is not known.
//!
//! A [`Core`] executes for as long as the image alone decides what happens, and then returns an
//! [`Event`]. What to do about it is the caller's policy. Addresses here are 32 bits wide.

mod memory;
mod pages;
mod value;

pub use memory::{Content, DeviceWrite, EarlyRead, Memory, Request, Stored, Surroundings, Write};
pub use value::Value;

/// What loads and stores go to. `site` is the instruction's address, and `bytes` is 1 to 4.
pub trait Bus {
    fn load(&mut self, site: u32, address: u32, bytes: u32) -> Value;
    fn store(&mut self, site: u32, address: u32, bytes: u32, value: Value);
}

/// The state that a core starts in.
#[derive(Clone, Copy, Debug)]
pub struct Reset {
    pub stack: u32,
    /// Without the Thumb bit.
    pub code: u32,
    /// The address at which to return [`Event::Arrived`].
    pub goal: Option<u32>,
    pub faults_on_unaligned: bool,
}

pub trait Core {
    /// Takes one from `steps` for each instruction, and stops when none is left.
    fn run(&mut self, memory: &mut Memory, steps: &mut u32) -> Event;

    /// The instruction that the last event is about.
    fn site(&self) -> u32;

    /// Settles a [`Event::Fork`].
    fn decide(&mut self, holds: bool);

    /// Whether conditions that are known stop the core too.
    fn report_all_forks(&mut self, reports: bool);

    /// After [`Event::Leaves`]: goes on as if a function had run there and returned. False if it
    /// was no call, or the way back is not known.
    fn skip_call(&mut self) -> bool;

    /// Pushes the registers on a stack of saved states.
    fn save(&mut self);

    /// Goes back to the state that was saved last, and drops that from the stack.
    fn restore(&mut self);

    /// The general registers, by number. The first ones hold a call's arguments.
    fn registers(&self) -> &[Value];

    fn stack_pointer(&self) -> Value;

    /// That of the stack which handlers run on.
    fn main_stack_pointer(&self) -> Value;

    /// The addresses of the instructions that have run, in their order, and some more than once.
    fn visited(&self) -> &[u32];

    /// The addresses of the words that they have loaded from among the code.
    fn literals(&self) -> &[u32];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The steps are used up.
    Paused,
    /// The goal is the next instruction. It is reported once.
    Arrived,
    /// The next instruction has a condition. `holds` is None if that is not known.
    Fork {
        holds: Option<bool>,
    },
    /// A call or a jump has led to no code that is known.
    Leaves,
    /// A store has gone to an address that is not known. The core can go on.
    StoresAnywhere,
    /// A loop that only an interrupt can leave.
    Idles,
    /// A call of the operating system or of the debugger. The core can go on behind it.
    CallsSystem,
    /// The program has told the debugger that it is over.
    Exits,
    /// An instruction whose purpose is to fault, or bytes that are no instruction.
    Traps,
    Faults(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An access that this instruction, or this core, cannot make at an unaligned address.
    Unaligned { address: u32, is_store: bool },
    /// A jump through a pointer that lacks the Thumb bit.
    WrongMode { target: u32 },
}
