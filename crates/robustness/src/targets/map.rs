//! A map file: its regions, its sections, and the attribution of an ELF by it.

use std::path::Path;

use size_check_analysis::By;
use size_check_budget::Older;
use size_check_budget::config::ImageConfig;
use size_check_linker::{MapFile, regions_from_map};

use crate::examples::{self, CORTEX_M4_ELF, CORTEX_M4_SCRIPT};
use crate::image::{Image, MAP_PATH, example_script};
use crate::reports::{verify, verify_figures, verify_refusal};

pub fn run(input: &[u8]) -> bool {
    let path = Path::new(MAP_PATH);
    let elf = examples::parse(CORTEX_M4_ELF);
    let (script, config) = (example_script(&elf, CORTEX_M4_SCRIPT), ImageConfig::default());
    let image = Image { map: Some(input), ..Image::new(&elf, &script, &config) };

    match regions_from_map(path, input) {
        Ok(regions) => {
            verify(&Image { script: &regions, ..image }.gate(&Older::NoBaseline));
            verify_figures(
                &Image { map_regions: Some(&regions), ..image }.gate(&Older::NoBaseline),
            );
        }
        Err(error) => verify_refusal(error),
    }
    if let Err(error) = MapFile::parse(path, input) {
        verify_refusal(error);
        return false;
    }
    verify(&image.unused());
    verify_figures(&image.top(By::File));
    let report = image.top(By::Library);
    verify(&report);
    // A map of another link is refused only here.
    report.all_problems().next().is_none()
}
