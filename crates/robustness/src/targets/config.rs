//! A budgets.toml, and the gate with an example's ELF and script standing in for each image's own.

use std::path::Path;

use size_check_budget::{Older, parse_config};
use size_check_report::About;

use crate::examples::{self, CORTEX_M4_ELF, CORTEX_M4_SCRIPT, HEAP_STACK_ELF};
use crate::image::{Image, answer, gate, load_script};
use crate::reports::{verify, verify_refusal};

/// Enough for the rules that look across images.
const MAX_IMAGES: usize = 3;

pub fn run(input: &[u8]) -> bool {
    let configs = match parse_config(Path::new("firmware/budgets.toml"), input) {
        Ok(configs) => configs,
        Err(problems) => {
            verify_refusal(problems);
            return false;
        }
    };
    assert!(!configs.is_empty(), "a config with no image would pass");

    let elfs = [HEAP_STACK_ELF, CORTEX_M4_ELF].map(examples::parse);
    let older = Older::of(examples::BASELINE.images[0].contents.clone());
    let images = configs.iter().zip(elfs.iter().cycle()).take(MAX_IMAGES).map(|(config, elf)| {
        match load_script(elf, CORTEX_M4_SCRIPT, &config.defsyms, &|_| None) {
            Ok(script) => Image::new(elf, &script, config).judge(&older),
            Err(problem) => answer(About::default(), Err(problem.into())).images.remove(0),
        }
    });
    verify(gate(images.collect(), &configs));
    true
}
