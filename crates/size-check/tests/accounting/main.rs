//! The gate's figures, against the linker's table and objcopy's file.

mod esp;
mod estimates;
mod growth;
mod kinds;
mod linker_table;
mod random_layouts;
mod stack_room;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run.
fn seeded(cases: u32) -> Config {
    let rng_seed = RngSeed::Fixed(0x5123);
    Config { cases, rng_seed, failure_persistence: None, max_shrink_iters: 64, ..Config::default() }
}
