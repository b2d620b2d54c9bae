//! The deepest use of the stack, from the ELF alone.
//!
//! # Method
//!
//! 1. `walk` follows the stack pointer, the registers and the frame through each function's control
//!    flow. That gives its frame, and the bytes that it holds at each call. It reads the steps that
//!    `size_check_elf` makes of machine code, and knows no processor.
//! 2. `pointers` finds what each indirect call can reach: by constants, tables and virtual tables, by
//!    following addresses through fields and arguments, and last by signature.
//! 3. `graph` joins the calls and applies the annotations. `depth` finds the deepest paths, with the
//!    limits on recursion that the user states and those that `library` knows.
//! 4. `roots` measures reset, the handlers and what `tasks` finds, and `nesting` stacks the handlers.
//!
//! No call and no cycle is dropped. What a bound rests on is an [`Assumption`], and what prevents one
//! is an [`Obstacle`]. `quick` spares the gate all this where the frames cannot fill the stack.
//!
//! # Limits
//!
//! - Every path counts, also one that no input can take.
//! - A field stands for that field of all objects, and a parameter for all calls of its function.
//! - An address that is computed, or copied bytewise into a field of another type, is not followed.
//!   Its function is then only found by signature, or because no call claims it.
//! - Code that is written at run time is not seen, nor is a handler that is installed then.
//! - A function that moves to another stack is charged as if it stayed.
//! - An exception that leaves the secure state of Armv8-M pushes more than is counted.

mod annotations;
mod code;
mod components;
mod depth;
mod graph;
mod last_words;
mod library;
mod nesting;
mod paths;
mod pointers;
mod program;
mod quick;
mod roots;
mod survey;
mod tasks;
mod usage;
mod values;
mod vectors;
mod walk;

pub use annotations::*;
pub use program::Program;
pub(crate) use quick::fits;
pub(crate) use roots::measure;
pub use usage::*;
