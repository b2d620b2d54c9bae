//! An ELF through every command, with and without a script.

use std::path::Path;
use std::sync::LazyLock;

use size_check_budget::config::ImageConfig;
use size_check_budget::{Older, parse_config};
use size_check_elf::Elf;
use size_check_linker::Script;

use super::EVERY_KIND;
use crate::examples::{BASELINE, CORTEX_M4_SCRIPT, X86_64_SCRIPT};
use crate::image::{Image, load_script};
use crate::reports::{baseline_of, round_trip, verify, verify_figures, verify_refusal};

/// Turns on the rules that only a config can.
const CONFIG: &str = r#"
[image.app]
max-bin = 256
max-unused = 0
forbid = ["main", "*printf"]
reserved = [{ origin = 0x08000100, length = "1K" }]
place = [{ symbol = "heartbeat_*", type = "progbits" }, { section = ".data", type = "nobits" }]
regions.RAM = { max = 1024, max-growth = 0 }
"#;

static STRICT: LazyLock<ImageConfig> = LazyLock::new(|| {
    parse_config(Path::new("budgets.toml"), CONFIG.as_bytes()).expect("it is sound").remove(0)
});

pub fn run(input: &[u8]) -> bool {
    let elf = match Elf::parse(input) {
        Ok(elf) => elf,
        Err(error) => {
            assert!(!error.to_string().is_empty());
            return false;
        }
    };
    let (no_script, no_config) = (Script::default(), ImageConfig::default());
    let alone = Image::new(&elf, &no_script, &no_config);
    verify_figures(&alone.sections());
    verify_figures(&alone.unused());
    verify_figures(&alone.why());
    EVERY_KIND.into_iter().for_each(|by| verify_figures(&alone.top(by)));
    let gate = alone.gate(&Older::NoBaseline);
    baseline_of(&gate).as_ref().map(round_trip);
    verify(gate);

    let is_x86_64 = elf.architecture.to_string() == "x86-64";
    let text = if is_x86_64 { X86_64_SCRIPT } else { CORTEX_M4_SCRIPT };
    match load_script(&elf, text, &[], &|_| None) {
        Ok(script) => run_with_script(Image::new(&elf, &script, &STRICT)),
        Err(problem) => verify_refusal(problem),
    }
    true
}

fn run_with_script(image: Image) {
    let older = &BASELINE.images[0].contents;
    verify(image.gate(&Older::NoBaseline));
    verify(image.sections());
    verify(image.unused());
    verify(image.why());
    verify(image.stack());
    for by in EVERY_KIND {
        verify(image.top(by));
        verify(image.diff(older, by));
    }
    let gate = image.gate(&Older::of(older.clone()));
    baseline_of(&gate).as_ref().map(round_trip);
    verify(gate);
}
