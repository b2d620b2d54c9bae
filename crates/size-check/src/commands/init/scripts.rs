//! Finds the script and the map of an ELF whose link command is not known.

use std::path::{Path, PathBuf};

use size_check_base::Problem;
use size_check_budget::{OUTSIDE_REGIONS, REGION_OVERFLOW, SCRIPT_MISMATCH};

use super::draft::{Draft, RegionSource};
use super::trial;
use crate::build::survey::{self, Survey};
use crate::build::system::cannot_choose;
use crate::build::{paths, shell};

/// Fills in what neither the build system nor the command line said.
pub fn complete(draft: &mut Draft, survey: &Survey) -> Result<(), Problem> {
    let Some(path) = draft.elf.clone() else { return Ok(()) };
    let elf = paths::spelled(&path);
    if elf.contains(char::is_control) {
        let message = format!("budgets.toml cannot name `{elf}`, which has a control character");
        return Err(Problem::new(message).help("rename it"));
    }
    // If the link is known and writes no map, one that lies beside the ELF would go stale.
    if draft.link.map.is_none()
        && (draft.build.commands.is_empty() || draft.link.scripts.is_empty())
    {
        draft.link.map = map_beside(&path);
    }
    if !draft.link.scripts.is_empty() {
        return Ok(());
    }
    match &likeliest(fitting(draft, survey), &path)[..] {
        [script] => {
            draft.link.scripts = vec![script.clone()];
            draft.regions_from = RegionSource::FittingScript;
        }
        _ if has_regions(draft) => draft.regions_from = RegionSource::Map,
        [] if survey::is_hosted(&path) => {}
        [] => {
            let help =
                "name it with -T, or GNU ld's map with --map; if it has none, give --no-script";
            return Err(
                Problem::new(format!("found no linker script that fits `{elf}`")).help(help)
            );
        }
        several => {
            let elf = shell::quoted(&elf);
            let help = format!("name it, as in `size-check init {elf} -T SCRIPT`");
            return Err(cannot_choose(&format!("the script that linked {elf}"), several, help));
        }
    }
    Ok(())
}

fn has_regions(draft: &Draft) -> bool {
    trial::check_one(draft)
        .is_some_and(|it| it.about.regions().iter().any(|row| row.range.is_some()))
}

/// The scripts that have regions and that the ELF does not contradict, less those that another of
/// them includes.
fn fitting(draft: &Draft, survey: &Survey) -> Vec<PathBuf> {
    let misfits = [SCRIPT_MISMATCH, OUTSIDE_REGIONS, REGION_OVERFLOW];
    let fits = |script: &PathBuf| {
        let mut draft = draft.clone();
        draft.link.scripts = vec![script.clone()];
        let image = trial::check_one(&draft)?;
        let is_contradicted =
            image.findings().iter().any(|finding| misfits.contains(&finding.code));
        // With a map, the gate would take its regions for those of a script that has none.
        draft.link.map = None;
        (!is_contradicted && has_regions(&draft)).then(|| (script.clone(), image.about.files))
    };
    let fitting: Vec<_> = survey.scripts().filter_map(fits).collect();
    let included: Vec<_> =
        fitting.iter().flat_map(|(_, read)| &read[1..]).map(paths::portable).collect();
    fitting.into_iter().map(|(script, _)| script).filter(|it| !included.contains(it)).collect()
}

/// Narrows `scripts` to those that share the ELF's name, and then its folder, where any do.
fn likeliest(mut scripts: Vec<PathBuf>, elf: &Path) -> Vec<PathBuf> {
    let tests: [&dyn Fn(&PathBuf) -> bool; 2] =
        [&|it| it.file_stem() == elf.file_stem(), &|it| it.parent() == elf.parent()];
    for test in tests {
        if scripts.iter().any(test) {
            scripts.retain(test);
        }
    }
    scripts
}

fn map_beside(elf: &Path) -> Option<PathBuf> {
    let names =
        [elf.with_extension("map"), elf.with_file_name(format!("{}.map", paths::name(elf)))];
    names.into_iter().find(|map| survey::is_map_of(map, elf))
}
