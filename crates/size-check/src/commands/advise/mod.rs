//! `advise`: ways to save bytes, largest first.

mod profile;
mod trials;

use clap::Args;
use size_check_analysis::advice::{self, Advice};
use size_check_base::Problem;
use size_check_base::parallel::beside;
use size_check_budget::Status;
use size_check_report::views::Advise;
use size_check_report::{PerImage, Report};

use crate::options::Options;
use crate::output::Output;
use crate::project::{Loaded, Needs, Project};
use profile::CargoProfile;

#[derive(Args)]
pub struct AdviseOptions {
    #[command(flatten)]
    options: Options,
    /// Measure other settings of the cargo profile, with a build for each
    #[arg(long = "try", conflicts_with_all = ["no_build", "elf"])]
    tries: bool,
    /// How many places to list for each piece of advice, or 0 for all
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 5)]
    #[arg(help_heading = "Output")]
    limit: usize,
}

pub fn run(AdviseOptions { options, tries, limit }: &AdviseOptions) -> Status {
    Output { rows: *limit, ..Output::new(options) }.publish(|| {
        let project = Project::open(options)?;
        let configs = project.selected();
        if *tries && configs.iter().all(|config| profile::cargo_step(config).is_none()) {
            let problem = Problem::new("--try needs an image whose `build` has a `cargo build`");
            return Err(problem.help("leave out --try, and try the flags that it names").into());
        }
        let answers =
            project.for_each_image(&configs, Needs::ELF, |it| (advise(&it), CargoProfile::of(&it)));
        let images = answers.into_iter().zip(configs).map(|((mut image, profile), config)| {
            if let Some((answer, profile)) = image.answer.as_mut().zip(profile) {
                match tries {
                    true => trials::run(&project, config, &profile, &mut image.about, answer),
                    false => profile.advise(&mut answer.advice, &mut image.about.caveats),
                }
                Advice::rank(&mut answer.advice);
            }
            image
        });
        Ok(Report::of_images(images.collect()))
    })
}

fn advise(loaded: &Loaded) -> PerImage<Advise> {
    loaded.ask(&[], |image, about| {
        let elf = image.layout().elf;
        let mut advice = beside(|| image.advice(), &|| _ = elf.debug_info())?;
        advice::add_lines(&mut advice, elf, image.link().root);
        let lacks = [
            (image.link().map_file.is_none(), "with no map file, less can be found"),
            (!elf.has_dwarf(), "with no DWARF, the lines and the compiler's flags are not known"),
        ];
        about.caveats.extend(lacks.iter().filter(|it| it.0).map(|it| it.1.to_owned()));
        Ok(Advise { advice, tried: Vec::new() })
    })
}
