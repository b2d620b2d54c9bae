//! A baseline: saved again, and compared with an example in both directions.

use std::path::Path;

use size_check_budget::config::ImageConfig;
use size_check_budget::{Baseline, Older, View, diff_saved};

use super::EVERY_KIND;
use crate::examples::{self, BASELINE, CORTEX_M4_ELF, CORTEX_M4_SCRIPT};
use crate::image::{Image, example_script};
use crate::reports::{round_trip, verify, verify_figures, verify_refusal};

pub fn run(input: &[u8]) -> bool {
    let baseline = match Baseline::parse(Path::new("baseline.json"), input) {
        Ok(baseline) => baseline,
        Err(problem) => {
            verify_refusal(problem);
            return false;
        }
    };
    let saved = round_trip(&baseline);
    for by in EVERY_KIND {
        verify(&diff_saved(&BASELINE, &baseline, by, true));
        verify_figures(&diff_saved(&baseline, &BASELINE, by, true));
        for image in diff_saved(&baseline, &saved, by, false).images {
            let mut rows = image.regions.iter().flat_map(|region| region.rows.iter().flatten());
            assert!(rows.next().is_none(), "saving `{}` changes its rows by {by:?}", image.name);
        }
    }

    let elf = examples::parse(CORTEX_M4_ELF);
    let (script, config) = (example_script(&elf, CORTEX_M4_SCRIPT), ImageConfig::default());
    let older = Older::of(&baseline.images[0].contents);
    verify(&Image { older, ..Image::new(&elf, &script, &config) }.report(View::Gate));
    true
}
