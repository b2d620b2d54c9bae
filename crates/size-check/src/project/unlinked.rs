//! The files of an image that has no ELF of its own: its link failed, or a map is all there is.

use std::path::Path;

use memmap2::Mmap;
use size_check_analysis::elf_from_map;
use size_check_base::Problem;
use size_check_budget::config::ImageConfig;
use size_check_elf::Elf;
use size_check_linker::{LinkFailure, MapFile, Script};

use super::link::{LinkFiles, read_scripts};
use crate::build::FailedLink;
use crate::system::files;

pub struct Unlinked<'a> {
    /// Of the repeated link, or else made from the map. None if there is neither.
    pub elf: Option<Mmap>,
    pub link: LinkFiles<'a>,
    pub failure: Option<LinkFailure>,
    pub is_preliminary: bool,
    /// Where the figures come from.
    pub caveat: &'static str,
}

const OF_LINK: &str = "the link failed for want of room, and was repeated elsewhere to be measured";
const OF_FIRST_LINK: &str = "the first of the build's links failed for want of room, and was \
    repeated elsewhere to be measured; only its sizes are checked, and not its growth";
const OF_MAP: &str = "measured from the map alone, so only sizes are checked";
const OF_ERRORS: &str =
    "the link could not be repeated and left no map, so only the linker's errors are known";

impl<'a> Unlinked<'a> {
    /// It is an error unless the link failed for want of room.
    pub fn of_failed_link(config: &'a ImageConfig, failed: FailedLink) -> Result<Self, Problem> {
        let FailedLink { failure, problem, repeated, map } = failed;
        let repeated = repeated.filter(|it| Elf::parse(&it.elf).is_ok());
        let elf = repeated.as_ref().and_then(|it| Elf::parse(&it.elf).ok());
        let stated = read_scripts(config, None, None, elf.as_ref()).ok().flatten();
        let recorded =
            repeated.as_ref().and_then(|it| it.arguments.read_scripts(elf.as_ref()).ok());
        // The scripts in budgets.toml are the last link's, which a build that stopped before that
        // has not generated again. With cargo, only the link knows where its scripts are.
        let mut scripts = [stated, recorded.filter(|it| !it.files.is_empty())];
        if repeated.as_ref().is_some_and(|link| !link.writes_the_elf) {
            scripts.reverse();
        }
        let has_none = scripts.iter().all(Option::is_none);
        let script = scripts.into_iter().flatten().find(|script| failure.is_about_room(script));
        if script.is_none() && !(has_none && failure.is_about_room(&Script::default())) {
            return Err(problem);
        }
        // A linker that gives up early leaves a map that is empty or cut short.
        let map = map.filter(|map| MapFile::parse(Path::new(""), map).is_ok());
        let link = LinkFiles::new(config, false, script, map, elf.as_ref());
        let link = link.map_err(|_| problem)?;
        let is_preliminary = repeated.as_ref().is_some_and(|it| it.is_preliminary);
        let (elf, caveat) = match repeated {
            Some(it) => (Some(it.elf), if is_preliminary { OF_FIRST_LINK } else { OF_LINK }),
            None => from_map(&link).map_or((None, OF_ERRORS), |(elf, _)| (Some(elf), OF_MAP)),
        };
        Ok(Self { elf, link, failure: Some(failure), is_preliminary, caveat })
    }

    pub fn of_map(config: &'a ImageConfig, needs_regions: bool) -> Result<Self, Problem> {
        // The script may need the map's symbols, and the map's sections need the script.
        let map = config.map.as_ref().map(|map| files::map(&map.value)).transpose()?;
        let (first, _) = from_map(&LinkFiles::new(config, false, None, map, None)?)?;
        let first = Elf::parse(&first).ok();
        let link = LinkFiles::read(config, needs_regions, None, None, first.as_ref())?;
        let (elf, failure) = from_map(&link)?;
        Ok(Self { elf: Some(elf), link, failure, is_preliminary: false, caveat: OF_MAP })
    }
}

fn from_map(link: &LinkFiles) -> Result<(Mmap, Option<LinkFailure>), Problem> {
    let (path, bytes) = link.map_file().ok_or_else(|| Problem::new("there is no map file"))?;
    let (elf, failure) = elf_from_map(path, bytes, &link.script)?;
    Ok((files::detach(&elf)?, failure))
}

pub fn unmeasured(config: &ImageConfig, failure: &LinkFailure) -> Problem {
    let overflows = failure.overflows.iter().map(ToString::to_string);
    let said: Vec<_> = overflows.chain(failure.messages.iter().cloned()).take(3).collect();
    let said = said.iter().fold(String::new(), |all, it| format!("{all}; {it}"));
    Problem::new(format!(
        "image `{}` does not fit, and its link could not be measured{said}",
        config.name
    ))
    .at(config.place.excerpt())
    .help("link with `-Wl,-Map=FILE`, and set `map` to that file")
}
