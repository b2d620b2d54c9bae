//! `stack`: how deep the stack gets from reset, in each handler and in each task.

use clap::Args;
use size_check_analysis::{Names, Pattern};
use size_check_base::{Problem, did_you_mean};
use size_check_budget::config::Place;
use size_check_budget::stack::StackFigures;
use size_check_budget::{Status, unmatched_annotations};
use size_check_report::views::Stack;
use size_check_report::{PerImage, Report};

use crate::options::Options;
use crate::output::Output;
use crate::project::{Loaded, Needs, Project};

#[derive(Args)]
pub struct StackOptions {
    /// Show this root in full: a name, or a pattern with * and ?; repeatable
    #[arg(long, value_name = "NAME")]
    root: Vec<String>,
    /// How many handlers and frames to list, or 0 for all
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 8)]
    limit: usize,
    #[command(flatten)]
    options: Options,
}

pub fn run(StackOptions { root, limit, options }: &StackOptions) -> Status {
    Output { rows: *limit, ..Output::new(options) }.publish(|| {
        let project = Project::open(options)?;
        let selected = project.selected();
        let answers = project.for_each_image(&selected, Needs::ELF, |it| answer(&it, root));
        let (mut images, matched): (Vec<_>, Vec<_>) = answers.into_iter().unzip();

        // An annotation that several images inherit need only match in one, perhaps not of this run.
        let left_out = project.images.iter().filter(|config| !project.selects(config));
        let left_out = left_out.map(|config| config.stack.matched(None));
        let mut matched = matched.into_iter().chain(left_out).flatten().collect();
        for (config, image) in selected.iter().zip(&mut images) {
            if let Some(answer) = &mut image.answer {
                answer.unmatched = unmatched_annotations(config, &mut matched);
            }
        }

        // One of several images may lack a root, as long as another has it.
        let has_it = |image: &PerImage<Stack>| Some(!image.about.stack()?.roots.is_empty());
        if images.iter().any(|image| has_it(image) == Some(true)) {
            images.retain(|image| has_it(image) != Some(false));
        }
        Ok(Report::of_images(images))
    })
}

/// With the places of the annotations that match.
fn answer(loaded: &Loaded, wanted: &[String]) -> (PerImage<Stack>, Vec<Place>) {
    let (config, mut analysed) = (loaded.config, None);
    let image = loaded.ask(&[], |image, about| {
        // A depth is no estimate for lack of regions.
        about.estimate = None;
        let usage = analysed.insert(image.stack(&config.stack.annotations())?);
        let mut stack = StackFigures::new(image, config, usage);
        about.problems.extend(keep_only(&mut stack, wanted).err());
        about.figures.get_or_insert_default().stack = Some(stack);
        Ok(Stack { is_opened: !wanted.is_empty(), unmatched: Vec::new() })
    });
    (image, config.stack.matched(analysed.as_ref()))
}

fn keep_only(stack: &mut StackFigures, wanted: &[String]) -> Result<(), Problem> {
    let Some(first) = wanted.first() else { return Ok(()) };
    let help = did_you_mean(first, stack.roots.iter().map(|root| root.name.as_str()));
    let patterns: Vec<_> = wanted.iter().map(|name| Pattern::new(name)).collect();
    stack.roots.retain(|root| {
        let names = Names::new(root.symbol.as_str().into());
        patterns.iter().any(|it| it.matches(&root.name) || names.answer_to(it))
    });
    match stack.roots.is_empty() {
        true => Err(Problem::new(format!("there is no root `{}`", wanted.join("`, `"))).help(help)),
        false => Ok(()),
    }
}
