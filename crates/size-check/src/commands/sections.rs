//! `sections`: each LOAD segment with its sections.

use size_check_budget::Status;
use size_check_report::views::Sections;

use crate::options::Options;
use crate::output::Output;
use crate::project::Project;

pub fn run(options: &Options) -> Status {
    Output::new(options)
        .publish(|| Ok(Project::open(options)?.ask(|image, _| Ok(Sections::new(image.layout())))))
}
