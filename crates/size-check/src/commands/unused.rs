//! `unused`: the code and data that nothing reaches, in an image or among objects.

use std::path::PathBuf;

use clap::Args;
use size_check_analysis::reach;
use size_check_analysis::{FileBytes, Image, Link, MapUse};
use size_check_base::{Problem, ShowPath};
use size_check_budget::Status;
use size_check_elf::{Linker, ObjectFile};
use size_check_report::views::Unused;
use size_check_report::{About, Estimate, Report};

use crate::options::{DEFAULT_ROWS, Options};
use crate::output::Output;
use crate::project::{ElfNeed, Needs, Project};
use crate::system::files;

#[derive(Args)]
pub struct UnusedOptions {
    #[command(flatten)]
    options: Options,
    /// Objects and static libraries, beside the ELF or in its place
    #[arg(value_name = "OBJECT")]
    objects: Vec<PathBuf>,
    /// How many rows to show, or 0 for all
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = DEFAULT_ROWS)]
    #[arg(help_heading = "Output")]
    limit: usize,
}

pub fn run(UnusedOptions { options, objects, limit }: &UnusedOptions) -> Status {
    let given: Vec<_> =
        options.elf.iter().chain(objects).flat_map(|it| files::matching(it)).collect();
    Output { rows: *limit, inputs: given.iter().collect(), ..Output::new(options) }
        .publish(|| unused(options, &given))
}

/// The files are told apart by their contents, so they may come in any order.
fn unused(options: &Options, given: &[PathBuf]) -> Result<Report<Unused>, Vec<Problem>> {
    let (mut objects, mut linked) = (Vec::new(), Vec::new());
    for path in given {
        let bytes = files::map(path)?;
        if ObjectFile::is_unlinked(&bytes) {
            objects.push((path.clone(), Box::new(bytes) as FileBytes));
        } else {
            linked.push(path.clone());
        }
    }
    if let [first, second, ..] = &linked[..] {
        let [first, second] = [first, second].map(|path| path.shown());
        let message = format!("neither `{first}` nor `{second}` is an object or a static library");
        return Err(Problem::new(message).help("give one linked ELF at a time").into());
    }
    let first_object = objects.first().filter(|_| linked.is_empty() && !options.names_config());
    let elf = linked.pop().or(first_object.map(|(path, _)| path.clone()));
    let project = Project::open(&Options { elf, ..options.clone() })?;
    let needs = first_object.map_or(Needs::ELF, |_| Needs { elf: ElfNeed::Unread, regions: false });
    Ok(Report::of_images(project.for_each_image(&project.selected(), needs, |loaded| {
        match first_object {
            Some(_) => loaded.ask_link(&objects, |link, about| Ok(in_objects(&link, about)?)),
            None => loaded.ask(&objects, in_image),
        }
    })))
}

fn in_image(image: &Image, about: &mut About) -> Result<Unused, Problem> {
    let unused = image.unused()?;
    let has_removable =
        unused.items.iter().any(|it| it.verdict() == reach::UnusedVerdict::Removable);
    let lacks_objects = image.objects(MapUse::With)?.unseen > 0;
    if has_removable && lacks_objects && image.layout().elf.linker == Linker::Gnu {
        about.caveats.push(
            "some objects that the map names were not found, and under GNU ld only they show a \
                 `retain` attribute; if the project uses it, give them too"
                .into(),
        );
    }
    Ok(Unused::new(unused))
}

fn in_objects(link: &Link, about: &mut About) -> Result<Unused, Problem> {
    let (architecture, unused) = link.unused_in_objects()?;
    about.architecture = Some(architecture.to_string());
    about.files = link.paths();
    about.estimate = Some(Estimate::NotLinked);
    Ok(Unused::new(unused))
}
