//! The sound files that go with an input. They are compiled in, so that no target reads a file.

use std::sync::LazyLock;

use size_check_budget::config::ImageConfig;
use size_check_budget::{Baseline, Older};
use size_check_elf::Elf;

use crate::image::{Image, load_script};
use crate::reports::baseline_of;

/// Linked by GNU ld.
pub const CORTEX_M4_ELF: &[u8] = include_bytes!("../../../examples/cortex-m4/firmware.elf");
pub const CORTEX_M4_SCRIPT: &[u8] = include_bytes!("../../../examples/cortex-m4/link.ld");
/// The same program, linked by lld with a fault.
pub const HEAP_STACK_ELF: &[u8] = include_bytes!("../../../examples/heap-stack/broken.elf");
pub const X86_64_SCRIPT: &[u8] = include_bytes!("../../../examples/x86-64/link.ld");

/// Of the Cortex-M4 example.
pub static BASELINE: LazyLock<Baseline> = LazyLock::new(|| {
    with_cortex_m4(|image| baseline_of(&image.gate(&Older::NoBaseline))).expect("it is sound")
});

/// Lends the Cortex-M4 example, with its script and no budgets.
pub fn with_cortex_m4<T>(inspect: impl FnOnce(Image) -> T) -> T {
    let elf = parse(CORTEX_M4_ELF);
    let script = load_script(&elf, CORTEX_M4_SCRIPT, &[], &|_| None).expect("the example is sound");
    inspect(Image::new(&elf, &script, &ImageConfig::default()))
}

pub fn parse(example: &[u8]) -> Elf<'_> {
    Elf::parse(example).expect("the example is sound")
}
