//! `why`: the chain that keeps a symbol in the image.

use clap::Args;
use size_check_analysis::reach::near_misses;
use size_check_analysis::{Image, Pattern, Stripped};
use size_check_base::{Problem, ShowPath};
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
            let matches = image.what_keeps(symbol)?;
            // A chain is the same with and without regions.
            about.estimate = None;
            about.problems.extend(matches.kept.is_empty().then(|| lacks_symbol(image, symbol)));
            Ok(Why(matches))
        });
        // One of several images may lack the symbol, as long as another has it.
        let has_it = |image: &PerImage<Why>| Some(!image.answer.as_ref()?.0.kept.is_empty());
        if report.images.iter().any(|image| has_it(image) == Some(true)) {
            report.images.retain(|image| has_it(image) != Some(false));
        }
        Ok(report)
    })
}

/// What to say where nothing matches `typed`.
pub(super) fn lacks_symbol(image: &Image, typed: &str) -> Problem {
    let (elf, pattern) = (image.layout().elf, Pattern::new(typed));
    let path = image.link().elf_path.shown();
    if elf.label(typed).is_some() {
        return Problem::new(format!("`{typed}` only marks an address or a number in `{path}`"))
            .help("ask about a function or a variable");
    }
    let may_be = |it: &Stripped| it.names().is_none_or(|names| names.answer_to(&pattern));
    Problem::new(format!("`{path}` has no symbol `{typed}`")).help(
        match &near_misses(elf, typed)[..] {
            _ if image.stripped().iter().any(may_be) => {
                "it may be among the local symbols, which were stripped; link without `-x`".into()
            }
            [] => "it left no code, or is not linked in; a pattern such as `*name*` matches more"
                .into(),
            names => format!("did you mean `{}`?", names.join("`, `")),
        },
    )
}
