//! A map file: its regions, its sections, the attribution of an ELF by it, and the image that it
//! makes alone.

use std::path::Path;

use size_check_analysis::{By, elf_from_map};
use size_check_budget::Older;
use size_check_elf::Elf;
use size_check_linker::{MapFile, regions_from_map};

use crate::examples::with_cortex_m4;
use crate::image::{Image, MAP_PATH};
use crate::reports::{verify, verify_figures, verify_refusal};

pub fn run(input: &[u8]) -> bool {
    with_cortex_m4(|image| run_with(Image { map: Some(input), ..image }, input))
}

fn run_with(image: Image, input: &[u8]) -> bool {
    let path = Path::new(MAP_PATH);
    match regions_from_map(path, input) {
        Ok(regions) => {
            verify(Image { script: &regions, ..image }.gate(&Older::NoBaseline));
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
    match elf_from_map(path, input, image.script) {
        Ok((outline, failure)) => {
            let outline = Elf::parse(&outline).expect("what is made of a map can be read");
            let alone = Image { elf: &outline, failure: failure.as_ref(), ..image };
            verify_figures(&alone.gate(&Older::NoBaseline));
        }
        Err(problem) => verify_refusal(problem),
    }
    verify(image.unused());
    verify_figures(&image.top(By::File));
    let report = verify(image.top(By::Library));
    // A map of another link is refused only here.
    report.all_problems().next().is_none()
}
