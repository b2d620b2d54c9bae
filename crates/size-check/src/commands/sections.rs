//! `sections`: each LOAD segment with its sections.

use size_check_base::Problem;
use size_check_budget::Status;
use size_check_report::views::Sections;

use crate::options::Options;
use crate::output::Output;
use crate::project::Project;

pub fn run(options: &Options) -> Status {
    Output::new(options).publish(|| {
        Ok(Project::open(options)?.ask(|image, _| match image.layout().elf.has_contents {
            true => Ok(Sections::new(image.layout())),
            false => Err(Problem::new("a map file lists no segments")
                .help("give the ELF; `size-check top --by section` reads a map alone")),
        }))
    })
}
