//! Reads the scripts and the map file of an image's link.

use std::path::Path;

use memmap2::Mmap;
use size_check_analysis::Project;
use size_check_budget::config::ImageConfig;
use size_check_budget::{Inputs, Problem, View};
use size_check_elf::{Elf, Linker};
use size_check_linker::{Dialect, Link, MapFile, Script, regions_from_map};

use crate::cargo::CargoBuild;
use crate::files;

pub struct LinkFiles<'a> {
    /// The scripts, or else the map's regions.
    script: Script,
    map_regions: Option<Script>,
    map: Option<(&'a Path, Mmap)>,
    pub has_regions: bool,
}

impl<'a> LinkFiles<'a> {
    pub fn read(
        config: &'a ImageConfig,
        view: View,
        cargo: Option<&CargoBuild>,
        elf_path: Option<&Path>,
        elf: Option<&Elf>,
    ) -> Result<Self, Problem> {
        let script = read_scripts(config, cargo, elf_path, elf)?;
        let declares_regions = config.regions.iter().any(|region| region.origin.is_some());
        let has_regions = |script: &Script| declares_regions || !script.regions.is_empty();
        if config.linker_script.is_none() && config.map.is_none() && !declares_regions {
            return Err(no_regions(config));
        }
        let (mut map, mut map_regions) = (None, None);
        if let Some(stated) = &config.map {
            let at = |problem: Problem| problem.at(stated.excerpt());
            let bytes = files::map(&stated.value).map_err(at)?;
            // A map with no regions, as lld's always is, fails only where it is all there is to go by.
            let says_none = config.linker_script.as_ref().is_some_and(|s| s.excerpt().is_some());
            let has_other = script.is_some() || declares_regions || says_none;
            let is_needed = matches!(view, View::Gate | View::Regions)
                && !has_other
                && !elf.is_some_and(|elf| elf.is_hosted());
            if is_needed || !MapFile::is_from_lld(&bytes) {
                let regions =
                    regions_from_map(&stated.value, &bytes).map_err(|it| at(it.into()))?;
                let is_telling = is_needed || script.is_some() || !regions.regions.is_empty();
                map_regions = is_telling.then_some(regions);
            }
            map = Some((&*stated.value, bytes));
        }
        let script = script.or_else(|| map_regions.take()).unwrap_or_default();
        Ok(Self { has_regions: has_regions(&script), script, map_regions, map })
    }

    pub fn inputs(&'a self, elf_path: &'a Path, project: &'a Project) -> Inputs<'a> {
        Inputs {
            elf_path,
            script: &self.script,
            map: self.map_regions.as_ref(),
            map_file: self.map.as_ref().map(|(path, bytes)| (*path, &**bytes)),
            project,
        }
    }
}

fn read_scripts(
    config: &ImageConfig,
    cargo: Option<&CargoBuild>,
    elf_path: Option<&Path>,
    elf: Option<&Elf>,
) -> Result<Option<Script>, Problem> {
    let Some(scripts) = config.linker_script.as_ref().filter(|scripts| !scripts.value.is_empty())
    else {
        return Ok(None);
    };
    let mut search_dirs = config.search_dirs.clone();
    search_dirs.extend(cargo.iter().flat_map(|cargo| cargo.search_dirs(elf_path)));
    let link_dir = config.link_dir.as_ref().or(cargo.map(|cargo| &cargo.workspace_root));
    let link_dir = link_dir.unwrap_or(&config.folder);
    if *link_dir != config.folder {
        // Paths in budgets.toml start from its folder, wherever the link runs.
        search_dirs.push(config.folder.clone());
    }
    let load = |dialect| {
        Script::load(&Link {
            dialect,
            scripts: &scripts.value,
            link_dir,
            search_dirs: &search_dirs,
            defsyms: &config.defsyms,
            elf_symbol: &|name| elf?.absolute_symbol(name),
            read: &files::read_script,
        })
    };
    let script = match elf.map(|elf| elf.linker) {
        Some(Linker::Lld) => load(Dialect::Lld),
        Some(Linker::Gnu) => load(Dialect::Gnu),
        None => load(Dialect::Gnu).or_else(|error| load(Dialect::Lld).map_err(|_| error)),
    };
    script.map(Some).map_err(|error| Problem::from(error).at(scripts.excerpt()))
}

fn no_regions(config: &ImageConfig) -> Problem {
    Problem::new(format!("image `{}` has no memory regions to check against", config.name))
        .at(config.place.excerpt())
        .help(
            "set `linker-script` or `map`, or declare regions with `origin` and `length`; for a \
             program that has none, write `linker-script = []`",
        )
}
