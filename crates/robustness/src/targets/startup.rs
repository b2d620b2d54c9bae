//! Any bytes as the reset handler of a sound Cortex-M image, through the gate.

use size_check_analysis::STEP_LIMIT;
use size_check_base::AddressRange;
use size_check_budget::Older;
use size_check_budget::config::ImageConfig;

use crate::examples::{CORTEX_M4_ELF, CORTEX_M4_SCRIPT, parse};
use crate::image::{Image, load_script};
use crate::reports::verify;

/// Code that stops sooner tests little.
const FEW_STEPS: u32 = 16;

/// The example's code, from its reset handler to the end of that section.
pub fn original() -> &'static [u8] {
    let elf = parse(CORTEX_M4_ELF);
    let start = elf.architecture.code_address(elf.entry);
    let section = elf.loaded_section_at(start).expect("its entry is code");
    section.contents_at(AddressRange { start, end: section.run.end })
}

pub fn run(input: &[u8]) -> bool {
    with_code(input, |image| verify(image.gate(&Older::NoBaseline)));
    steps(input) > FEW_STEPS
}

/// How many steps all runs of `code` take together.
pub fn steps(code: &[u8]) -> u32 {
    let steps = with_code(code, |image| image.startup_steps()).expect("a Cortex-M image is run");
    assert!(steps <= STEP_LIMIT, "{steps} steps");
    steps
}

fn with_code<T>(code: &[u8], inspect: impl FnOnce(Image) -> T) -> T {
    let (original, mut file) = (original(), CORTEX_M4_ELF.to_vec());
    let offset = CORTEX_M4_ELF.windows(original.len()).position(|it| it == original);
    let length = code.len().min(original.len());
    file[offset.expect("the file holds its code")..][..length].copy_from_slice(&code[..length]);
    let elf = parse(&file);
    let script = load_script(&elf, CORTEX_M4_SCRIPT, &[], &|_| None).expect("the script is sound");
    inspect(Image::new(&elf, &script, &ImageConfig::default()))
}
