//! `unused` and `why`, the commands that follow references.

use std::path::{Path, PathBuf};

use size_check_budget::config::ImageConfig;
use size_check_budget::{FileBytes, Problem, Report, View};
use size_check_elf::ObjectFile;

use crate::arguments::Options;
use crate::cargo::CargoBuild;
use crate::plan::Plan;
use crate::{files, schedule};

/// The files are told apart by their contents, so they may come in any order.
pub fn unused(options: &Options, more_files: &[PathBuf]) -> Result<Report, Vec<Problem>> {
    let (mut objects, mut linked) = (Vec::new(), Vec::new());
    for path in options.elf.iter().chain(more_files) {
        let bytes = files::map(path)?;
        if ObjectFile::is_unlinked(&bytes) {
            objects.push((path.clone(), Box::new(bytes) as FileBytes));
        } else {
            linked.push(path.clone());
        }
    }
    if let [first, second, ..] = &linked[..] {
        let [first, second] = [first, second].map(|path| path.display());
        let message = format!("neither `{first}` nor `{second}` is an object or a static library");
        return Err(Problem::new(message).help("give one linked ELF at a time").into());
    }
    let first_object =
        objects.first().filter(|_| !options.names_config()).map(|(path, _)| path.clone());
    let options = Options { elf: linked.pop().or(first_object), ..options.clone() };
    Ok(schedule::check_all(&Plan { objects, ..Plan::new(&options, View::Unused)? }))
}

pub fn why(options: &Options, symbol: &str) -> Result<Report, Vec<Problem>> {
    let plan = Plan { symbol: symbol.to_owned(), ..Plan::new(options, View::Why)? };
    let mut report = schedule::check_all(&plan);
    // One of several images may lack the symbol, as long as another has it.
    let has_it =
        |image: &size_check_budget::ImageReport| image.why.as_ref().map(|why| why.symbol.is_some());
    if report.images.iter().any(|image| has_it(image) == Some(true)) {
        report.images.retain(|image| has_it(image) != Some(false));
    }
    Ok(report)
}

/// Reads a file that the map names. Its path starts from wherever the link ran.
pub fn find_linked(
    name: &str,
    config: &ImageConfig,
    cargo: Option<&CargoBuild>,
    elf: &Path,
) -> Option<FileBytes> {
    let beside = config.map.iter().map(|map| &*map.value).chain([elf]).filter_map(Path::parent);
    let stated =
        [config.link_dir.as_ref(), cargo.map(|cargo| &cargo.workspace_root), Some(&config.folder)];
    let mut folders = beside.chain(stated.into_iter().flatten().map(PathBuf::as_path));
    let bytes = folders.find_map(|folder| files::map(&folder.join(name)).ok())?;
    Some(Box::new(bytes))
}
