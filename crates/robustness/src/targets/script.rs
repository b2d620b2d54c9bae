//! A linker script in both dialects, and the gate on an ELF that it is said to have linked.

use std::path::Path;

use size_check_budget::Older;
use size_check_budget::config::ImageConfig;
use size_check_linker::Dialect;

use crate::examples::{self, CORTEX_M4_ELF, HEAP_STACK_ELF};
use crate::image::{Image, load_script};
use crate::reports::{verify, verify_refusal};

/// A form feed. It parts the input into `link.ld` and the files that INCLUDE finds.
pub const FILE_SEPARATOR: u8 = 0x0c;

pub fn run(input: &[u8]) -> bool {
    let files: Vec<_> = input.split(|&byte| byte == FILE_SEPARATOR).collect();
    let (main, others) = (files[0], &files[1..]);
    // Any name finds a file, so that a mutation need not get it right in two places.
    let included = |path: &Path| Some(others[path.as_os_str().len().checked_rem(others.len())?]);
    let config = ImageConfig::default();
    let mut is_accepted = false;
    for elf in [CORTEX_M4_ELF, HEAP_STACK_ELF].map(examples::parse) {
        match load_script(&elf, main, &[], &included) {
            Ok(script) => {
                let image = Image::new(&elf, &script, &config);
                verify(image.regions());
                verify(image.gate(&Older::NoBaseline));
                script.relaxed(Dialect::Lld);
                is_accepted = true;
            }
            Err(problem) => verify_refusal(problem),
        }
    }
    is_accepted
}
