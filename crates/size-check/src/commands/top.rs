//! `top`: where the bytes went.

use clap::Args;
use size_check_analysis::{By, Depth, Ledger};
use size_check_budget::{OwnerNeeds, Status};
use size_check_report::views::Top;

use crate::options::{Options, RowOptions};
use crate::output::Output;
use crate::project::Project;

#[derive(Args)]
pub struct TopOptions {
    #[command(flatten)]
    rows: RowOptions,
    #[command(flatten)]
    options: Options,
}

pub fn run(TopOptions { rows, options }: &TopOptions) -> Status {
    let required = match rows.by {
        By::Symbol | By::Generic | By::Section => Depth::Symbols,
        By::File | By::Library => Depth::Files,
    };
    let needs =
        OwnerNeeds { required: Some(required), wanted: options.draws().then_some(Depth::Files) };
    Output { rows: rows.limit, ..Output::new(options) }.publish(|| {
        Ok(Project::open(options)?.ask(|image, about| {
            about.maps.extend(
                options.draws().then(|| image.layout().memory_maps()).into_iter().flatten(),
            );
            if let Some(owners) = needs.find(image, &mut about.caveats)? {
                about.enter(Ledger::alone(owners.contents.clone()));
            }
            Ok(Top::new(rows.by, about))
        }))
    })
}
