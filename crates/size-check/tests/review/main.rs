//! `top`, `diff`, baselines, groups and the formats for a review, on real links.

mod against;
mod baseline;
mod compilers;
mod diff;
mod dwarf;
mod elf_numbering;
mod formats;
mod groups;
mod support;
mod top;
