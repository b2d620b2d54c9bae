//! The sound files that go with an input. They are compiled in, so that no target reads a file.

use std::sync::LazyLock;

use size_check_budget::config::ImageConfig;
use size_check_budget::{Baseline, Older};
use size_check_elf::Elf;

use crate::image::{Image, example_script};
use crate::reports::baseline_of;

/// Linked by GNU ld.
pub const CORTEX_M4_ELF: &[u8] = include_bytes!("../../../examples/cortex-m4/firmware.elf");
pub const CORTEX_M4_SCRIPT: &[u8] = include_bytes!("../../../examples/cortex-m4/link.ld");
/// The same program, linked by lld with a fault.
pub const HEAP_STACK_ELF: &[u8] = include_bytes!("../../../examples/heap-stack/broken.elf");
pub const X86_64_SCRIPT: &[u8] = include_bytes!("../../../examples/x86-64/link.ld");

/// Of the Cortex-M4 example.
pub static BASELINE: LazyLock<Baseline> = LazyLock::new(|| {
    let elf = parse(CORTEX_M4_ELF);
    let (script, config) = (example_script(&elf, CORTEX_M4_SCRIPT), ImageConfig::default());
    baseline_of(&Image::new(&elf, &script, &config).gate(&Older::NoBaseline)).expect("it is sound")
});

pub fn parse(example: &[u8]) -> Elf<'_> {
    Elf::parse(example).expect("the example is sound")
}
