//! An ELF through every command, with and without a script.

use std::path::Path;
use std::sync::LazyLock;

use size_check_budget::config::{self, ImageConfig};
use size_check_budget::{Older, View};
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
    config::parse(Path::new("budgets.toml"), CONFIG.as_bytes()).expect("it is sound").remove(0)
});

/// Every command but `diff`, which needs an older build.
fn views() -> impl Iterator<Item = View> {
    [View::Gate, View::Sections, View::Unused, View::Why]
        .into_iter()
        .chain(EVERY_KIND.map(View::Top))
}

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
    views().for_each(|view| verify_figures(&alone.report(view)));
    let gate = alone.report(View::Gate);
    verify(&gate);
    baseline_of(&gate).as_ref().map(round_trip);

    let is_x86_64 = elf.architecture.to_string() == "x86-64";
    let text = if is_x86_64 { X86_64_SCRIPT } else { CORTEX_M4_SCRIPT };
    match load_script(&elf, text, &[], &|_| None) {
        Ok(script) => run_with_script(Image::new(&elf, &script, &STRICT)),
        Err(problem) => verify_refusal(problem),
    }
    true
}

fn run_with_script(image: Image) {
    views().for_each(|view| verify(&image.report(view)));
    let compared = Image { older: Older::of(&BASELINE.images[0].contents), ..image };
    EVERY_KIND.map(View::Diff).into_iter().for_each(|view| verify(&compared.report(view)));
    let gate = compared.report(View::Gate);
    verify(&gate);
    baseline_of(&gate).as_ref().map(round_trip);
}
