//! Builds one image, reads its files and hands them to the rules.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use size_check_budget::config::ImageConfig;
use size_check_budget::{Checked, Inputs, Problem, View, list_regions};
use size_check_elf::{Elf, Linker};
use size_check_linker::{Dialect, Link, Script, regions_from_map};

use crate::build::build;
use crate::cargo::CargoBuild;
use crate::plan::Plan;
use crate::progress::Progress;

pub fn check(config: &ImageConfig, plan: &Plan, progress: &Progress) -> Checked {
    progress.next_image(&config.name);
    let mut elf_path = None;
    let mut checked =
        try_check(config, plan, progress, &mut elf_path).unwrap_or_else(Checked::failed);
    checked.report.elf = elf_path.map(|path| path.display().to_string());
    checked
}

fn try_check(
    config: &ImageConfig,
    plan: &Plan,
    progress: &Progress,
    elf_path: &mut Option<PathBuf>,
) -> Result<Checked, Vec<Problem>> {
    let cargo = if plan.options.no_build { None } else { build(config, progress)? };
    let stated_at = || config.elf.as_ref().and_then(|elf| elf.excerpt());
    *elf_path = match (&config.elf, &cargo) {
        (Some(elf), _) => Some(elf.value.clone()),
        (None, Some(cargo)) => Some(cargo.executable(config)?.path.clone()),
        (None, None) => None,
    };
    // A configured image's regions can be listed before it is first built.
    let is_optional = plan.view == View::Regions && plan.options.elf.is_none();
    let path = elf_path.as_deref().filter(|path| !is_optional || path.exists());
    if path.is_none() && !is_optional {
        return Err(no_elf(config, plan).into());
    }
    let file = path.map(map_file).transpose().map_err(|problem| problem.at(stated_at()))?;
    let elf = path.zip(file.as_deref()).map(|(path, bytes)| {
        Elf::parse(bytes).map_err(|error| {
            Problem::new(format!("`{}` {error}", path.display())).help(error.help()).at(stated_at())
        })
    });
    let elf = elf.transpose()?;

    let script = read_scripts(config, cargo.as_ref(), path, elf.as_ref())?;
    // lld's map has no region table, and beside a script none is needed.
    let is_spare = elf.as_ref().is_some_and(|elf| elf.linker == Linker::Lld)
        && script.as_ref().is_some_and(|script| !script.regions.is_empty());
    let map = match &config.map {
        Some(map) => {
            let at = |problem: Problem| problem.at(map.excerpt());
            let bytes = map_file(&map.value).map_err(at)?;
            (!is_spare)
                .then(|| regions_from_map(&map.value, &bytes))
                .transpose()
                .map_err(|error| at(error.into()))?
        }
        None => None,
    };
    let declares_regions = config.regions.iter().any(|region| region.origin.is_some());
    if config.linker_script.is_none() && map.is_none() && !declares_regions {
        return Err(no_regions(config).into());
    }

    let (script, map) = match (script, map) {
        (None, map) => (map.unwrap_or_default(), None),
        (Some(script), map) => (script, map),
    };
    let inputs = Inputs { script: &script, map: map.as_ref() };
    match &elf {
        Some(elf)
            if plan.view != View::Regions || !script.regions.is_empty() || declares_regions =>
        {
            size_check_budget::check(elf, &inputs, config, plan.view)
        }
        _ => list_regions(&inputs, config),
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
    let link_dir = config
        .link_dir
        .as_ref()
        .or(cargo.map(|cargo| &cargo.workspace_root))
        .unwrap_or(&config.folder);
    if *link_dir != config.folder {
        // Paths in budgets.toml start from its folder, wherever the link runs.
        search_dirs.push(config.folder.clone());
    }
    let link = Link {
        dialect: match elf.map(|elf| elf.linker) {
            Some(Linker::Lld) => Dialect::Lld,
            _ => Dialect::Gnu,
        },
        scripts: &scripts.value,
        link_dir,
        search_dirs: &search_dirs,
        defsyms: &config.defsyms,
        elf_symbol: &|name| elf?.absolute_symbol(name),
        read: &|path| std::fs::read(path),
    };
    Script::load(&link).map(Some).map_err(|error| Problem::from(error).at(scripts.excerpt()))
}

/// Maps the file, so that the megabytes of DWARF in it are never read.
fn map_file(path: &Path) -> Result<Mmap, Problem> {
    let open = || {
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        // SAFETY: the map is read-only and is dropped before the next build starts. Another
        // process could still truncate the file, which would end this one with SIGBUS.
        #[expect(unsafe_code)]
        unsafe {
            Mmap::map(&file)
        }
    };
    open().map_err(|cause| cannot_read(path, &cause))
}

pub fn cannot_read(path: &Path, cause: &io::Error) -> Problem {
    Problem::new(format!("cannot read `{}`: {cause}", path.display()))
}

fn no_elf(config: &ImageConfig, plan: &Plan) -> Problem {
    let help = if plan.options.no_build && !config.build.is_empty() {
        "only the build can tell where cargo puts it; drop --no-build, or set `elf`"
    } else {
        "set `elf`, or give a `cargo build` command in `build`"
    };
    Problem::new(format!("image `{}` has no ELF", config.name))
        .at(config.place.excerpt())
        .help(help)
}

fn no_regions(config: &ImageConfig) -> Problem {
    Problem::new(format!("image `{}` has no memory regions to check against", config.name))
        .at(config.place.excerpt())
        .help("set `linker-script` or `map`, or declare regions with `origin` and `length`; for a program that has none, write `linker-script = []`")
}
