//! The analysis of the stack: frames, calls through pointers, cycles and the nesting of handlers.

mod cycles;
mod frames;
mod handlers;
mod pointers;
mod support;
mod typed;
