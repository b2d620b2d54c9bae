//! `why`: the chain that keeps a symbol in the image.

use clap::Args;
use size_check_analysis::MapUse;
use size_check_budget::Status;
use size_check_report::PerImage;
use size_check_report::views::Why;

use crate::options::Options;
use crate::output::Output;
use crate::project::Project;

#[derive(Args)]
pub struct WhyOptions {
    /// A plain or demangled name, or a pattern with * and ?
    symbol: String,
    #[command(flatten)]
    options: Options,
}

pub fn run(WhyOptions { symbol, options }: &WhyOptions) -> Status {
    Output::new(options).publish(|| {
        let mut report = Project::open(options)?.ask(|image, about| {
            let matches = image.reach(MapUse::With)?.what_keeps(symbol);
            // A chain is the same with and without regions.
            about.estimate = None;
            about.problems.extend(matches.is_empty().then(|| image.lacks_symbol(symbol)));
            Ok(Why(matches))
        });
        // One of several images may lack the symbol, as long as another has it.
        let has_it = |image: &PerImage<Why>| Some(!image.answer.as_ref()?.0.is_empty());
        if report.images.iter().any(|image| has_it(image) == Some(true)) {
            report.images.retain(|image| has_it(image) != Some(false));
        }
        Ok(report)
    })
}
