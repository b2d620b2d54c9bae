//! Reads the scripts and the map file of an image's link.

use std::path::{Path, PathBuf};

use memmap2::Mmap;
use size_check_base::{Problem, ShowPath};
use size_check_budget::config::{ImageConfig, Stated};
use size_check_elf::{Elf, Linker};
use size_check_linker::{Dialect, Link, MapFile, Script, regions_from_map};

use crate::build::cargo::out_dir::{self, Generated};
use crate::build::cargo::{CargoBuild, SearchPath};
use crate::system::files;

pub struct LinkFiles<'a> {
    /// The scripts, or else the map's regions.
    pub script: Script,
    pub map_regions: Option<Script>,
    map: Option<(&'a Path, Mmap)>,
    pub has_regions: bool,
}

impl<'a> LinkFiles<'a> {
    pub fn read(
        config: &'a ImageConfig,
        needs_regions: bool,
        cargo: Option<&CargoBuild>,
        elf_path: Option<&Path>,
        elf: Option<&Elf>,
    ) -> Result<Self, Problem> {
        let script = read_scripts(config, cargo, elf_path, elf)?;
        let read =
            |map: &Stated<PathBuf>| files::map(&map.value).map_err(|it| it.at(map.excerpt()));
        let map = config.map.as_ref().map(read).transpose()?;
        Self::new(config, needs_regions, script, map, elf)
    }

    /// `map_bytes` stand for the image's `map`.
    pub fn new(
        config: &'a ImageConfig,
        needs_regions: bool,
        script: Option<Script>,
        map_bytes: Option<Mmap>,
        elf: Option<&Elf>,
    ) -> Result<Self, Problem> {
        let declares_regions = config.regions.iter().any(|region| region.origin.is_some());
        let has_regions = |script: &Script| declares_regions || !script.regions.is_empty();
        if config.linker_script.is_none() && config.map.is_none() && !declares_regions {
            return Err(no_regions(config));
        }
        let (mut map, mut map_regions) = (None, None);
        if let Some((stated, bytes)) = config.map.as_ref().zip(map_bytes) {
            let at = |problem: Problem| problem.at(stated.excerpt());
            // lld's map never lists regions. That is an error only if nothing else gives them.
            let says_none = config.linker_script.as_ref().is_some_and(|s| !s.place.is_typed());
            let has_other = script.is_some() || declares_regions || says_none;
            let is_needed = needs_regions && !has_other && !elf.is_some_and(|elf| elf.is_hosted());
            if is_needed || !MapFile::is_from_lld(&bytes) {
                let regions = regions_from_map(&stated.value, &bytes).map_err(at)?;
                let is_telling = is_needed || script.is_some() || !regions.regions.is_empty();
                map_regions = is_telling.then_some(regions);
            }
            map = Some((&*stated.value, bytes));
        }
        let script = script.or_else(|| map_regions.take()).unwrap_or_default();
        Ok(Self { has_regions: has_regions(&script), script, map_regions, map })
    }

    pub fn detach(&mut self) -> Result<(), Problem> {
        self.map.iter_mut().try_for_each(|(_, bytes)| files::detach(bytes).map(|it| *bytes = it))
    }

    pub fn map_file(&self) -> Option<(&Path, &[u8])> {
        self.map.as_ref().map(|(path, bytes)| (*path, &**bytes))
    }
}

pub(super) fn read_scripts(
    config: &ImageConfig,
    cargo: Option<&CargoBuild>,
    elf_path: Option<&Path>,
    elf: Option<&Elf>,
) -> Result<Option<Script>, Problem> {
    let Some(scripts) = config.linker_script.as_ref().filter(|scripts| !scripts.value.is_empty())
    else {
        return Ok(None);
    };
    let at_key = |problem: Problem| problem.at(scripts.excerpt());
    let by_cargo = cargo.and_then(|cargo| cargo.search_path(elf_path));
    let link_dir = config.link_dir.as_ref().or(cargo.map(|cargo| &cargo.workspace_root));
    let link_dir = link_dir.unwrap_or(&config.folder);
    let current = |paths: &[PathBuf], from: &Path| -> Result<Vec<_>, _> {
        paths.iter().map(|path| current(path, from, by_cargo.as_ref()).map_err(at_key)).collect()
    };
    let script_paths = current(&scripts.value, link_dir)?;
    let mut search_dirs = current(&config.search_dirs, Path::new(""))?;
    search_dirs.extend(by_cargo.iter().flat_map(SearchPath::dirs));
    if *link_dir != config.folder {
        // Paths in budgets.toml start from its folder, wherever the link runs.
        search_dirs.push(config.folder.clone());
    }
    let load = |dialect| {
        Script::load(&Link {
            dialect,
            scripts: &script_paths,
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
    let script = script.map_err(at_key)?;
    for file in &script.files {
        match &by_cargo {
            Some(by_cargo) => by_cargo.require_certain(&file.path),
            None if scripts.place.is_typed() => Ok(()),
            None if !scripts.value.iter().any(|it| Generated::of(it).is_some()) => Ok(()),
            None => require_latest(&file.path),
        }
        .map_err(at_key)?;
    }
    Ok(Some(script))
}

/// Moves a `path` in a build script's OUT_DIR to the one that this build used, relative to `from`.
/// Any other path stays as it is.
fn current(path: &Path, from: &Path, cargo: Option<&SearchPath>) -> Result<PathBuf, Problem> {
    match (Generated::of(path), cargo) {
        (Some(generated), Some(cargo)) => {
            let path = cargo.locate(&generated)?;
            let below = path.strip_prefix(from).map(Path::to_owned);
            Ok(below.or_else(|_| std::path::absolute(&path)).unwrap_or(path))
        }
        _ if Generated::of_variable(path).is_some() => {
            let message = format!("only a cargo build tells where `{}` is", path.shown());
            Err(Problem::new(message).help("give `cargo build` in `build`, and drop --no-build"))
        }
        _ => Ok(path.to_owned()),
    }
}

fn require_latest(script: &Path) -> Result<(), Problem> {
    let Some(later) = out_dir::later_version(script) else { return Ok(()) };
    let [script, later] = [script, &later].map(Path::shown);
    let message =
        format!("`{script}` may be left from an earlier build: `{later}` is newer, and differs");
    Err(Problem::new(message).help("write `$OUT_DIR/FILE`, with `cargo build` in `build`"))
}

fn no_regions(config: &ImageConfig) -> Problem {
    Problem::new(format!("image `{}` has no memory regions to check against", config.name))
        .at(config.place.excerpt())
        .help(
            "set `linker-script` or `map`, or declare regions with `origin` and `length`; for a \
             program that has none, write `linker-script = []`",
        )
}
