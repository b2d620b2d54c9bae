//! A budgets.toml, and the gate with an example's ELF and script standing in for each image's own.

use std::path::Path;

use size_check_budget::{Checked, Older, Outcome, Policy, View, conclude, config};

use crate::examples::{self, CORTEX_M4_ELF, CORTEX_M4_SCRIPT, HEAP_STACK_ELF};
use crate::image::{Image, load_script};
use crate::reports::{verify, verify_refusal};

/// Enough for the rules that look across images.
const MAX_IMAGES: usize = 3;

pub fn run(input: &[u8]) -> bool {
    let configs = match config::parse(Path::new("firmware/budgets.toml"), input) {
        Ok(configs) => configs,
        Err(problems) => {
            verify_refusal(problems);
            return false;
        }
    };
    assert!(!configs.is_empty(), "a config with no image would pass");

    let elfs = [HEAP_STACK_ELF, CORTEX_M4_ELF].map(examples::parse);
    let older = Older::of(&examples::BASELINE.images[0].contents);
    let mut outcomes: Vec<_> =
        configs.iter().map(|config| Outcome { config, checked: None, reported: false }).collect();
    for (outcome, elf) in outcomes.iter_mut().zip(elfs.iter().cycle()).take(MAX_IMAGES) {
        let config = outcome.config;
        outcome.reported = true;
        outcome.checked =
            Some(match load_script(elf, CORTEX_M4_SCRIPT, &config.defsyms, &|_| None) {
                Ok(script) => Image { older, ..Image::new(elf, &script, config) }.check(View::Gate),
                Err(problem) => Checked::failed(problem.into()),
            });
    }
    verify(&conclude(outcomes, Policy { view: View::Gate, deny_warnings: true }));
    true
}
