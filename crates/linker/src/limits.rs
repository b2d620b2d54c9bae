//! Bounds that keep time, memory and stack small on any input. Real scripts stay far below them.

use size_check_base::Problem;

/// Files open at once.
pub(crate) const INCLUDE_DEPTH: usize = 32;
/// Files read in all. A file counts each time that it is included.
pub(crate) const FILES: usize = 1_000;
/// Different folders named by SEARCH_DIR.
pub(crate) const SEARCH_DIRS: usize = 100;
/// Text in all, with every INCLUDE expanded.
pub const TOTAL_BYTES: usize = 8 << 20;
/// Memory regions declared. Each section is compared with all of them.
pub(crate) const REGIONS: usize = 1_024;
/// Parentheses, calls and blocks inside each other.
pub(crate) const NESTING: usize = 100;
/// Binary operators in one expression. `a + b + …` nests to the left without any parentheses.
pub(crate) const OPERATORS: usize = 400;
/// How deeply operators and symbols may depend on each other in MEMORY.
pub(crate) const EVALUATION_DEPTH: usize = 600;
/// Terms visited while MEMORY is evaluated.
pub(crate) const EVALUATION_STEPS: usize = 1_000_000;

pub(crate) fn too_many_regions() -> Problem {
    Problem::new(format!("the link declares over {REGIONS} memory regions"))
        .help("join regions that adjoin")
}
