//! `top`, `diff`, baselines, groups and the formats for a review, on real links.

#[cfg(unix)]
mod against;
mod baseline;
mod compilers;
mod diff;
mod dwarf;
mod elf_numbering;
mod formats;
mod groups;
#[cfg(unix)]
mod isolation;
mod mangling;
#[cfg(unix)]
mod repository;
mod support;
mod top;
