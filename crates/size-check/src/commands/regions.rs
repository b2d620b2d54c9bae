//! `regions`: the memory regions of a script. With an ELF, its contents help to tell flash from RAM.

use size_check_budget::{Status, regions_of_script};
use size_check_report::views::Regions;
use size_check_report::{PerImage, Report};

use crate::options::Options;
use crate::output::Output;
use crate::project::{ElfNeed, Loaded, Needs, Project};

pub fn run(options: &Options) -> Status {
    Output::new(options).publish(|| {
        let project = Project::open_any(options)?;
        let needs = Needs { elf: ElfNeed::IfBuilt, regions: true };
        Ok(Report::of_images(project.for_each_image(&project.selected(), needs, regions)))
    })
}

fn regions(loaded: Loaded) -> PerImage<Regions> {
    if loaded.is_laid_out() {
        return loaded.ask(&[], |image, _| Ok(Regions(image.layout().regions.clone())));
    }
    loaded.ask_link(&[], |link, about| {
        let regions = regions_of_script(&link, loaded.config)?;
        about.files = link.paths();
        Ok(Regions(regions))
    })
}
