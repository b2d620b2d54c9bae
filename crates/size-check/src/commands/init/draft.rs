//! What `init` knows of an image before it is measured. Paths start from the working directory.

use std::collections::HashSet;
use std::path::PathBuf;

use size_check_base::Problem;

use super::InitOptions;
use crate::build::link_command::LinkInputs;
use crate::build::paths;
use crate::build::system::{Build, Found};

#[derive(Clone)]
pub struct Draft {
    pub name: String,
    pub build: Build,
    /// None where cargo reports it.
    pub elf: Option<PathBuf>,
    pub link: LinkInputs,
    pub regions_from: RegionSource,
}

#[derive(Clone, Copy)]
pub enum RegionSource {
    /// The scripts that the link or the user named, of which there may be none.
    NamedScripts,
    /// The one script of the project that the ELF does not contradict.
    FittingScript,
    Map,
}

impl Draft {
    /// What the command line says overrides what the build system said.
    pub fn new(name: String, found: Found, options: &InitOptions) -> Self {
        let Found { name: better_name, mut build, mut link } = found;
        let name = better_name.unwrap_or(name);
        if !options.build.is_empty() {
            build = Build::of(&options.build);
        }
        if options.no_script || !options.link.script.is_empty() {
            link.scripts = options.link.script.iter().map(paths::portable).collect();
        }
        link.search_dirs.splice(0..0, options.link.library_path.iter().map(paths::portable));
        for (name, value) in &options.link.defsym {
            link.define(name, value);
        }
        link.map = options.link.map.as_ref().map(paths::portable).or(link.map);
        Self { name, build, elf: None, link, regions_from: RegionSource::NamedScripts }
    }
}

/// Gives the one draft the name that the user chose.
pub fn name_as<'a>(
    drafts: &mut [Draft],
    name: &str,
    mut known: impl Iterator<Item = &'a str>,
) -> Result<(), Problem> {
    let [draft] = drafts else {
        let problem = Problem::new("--image names one image, and there are several");
        return Err(problem.help("give one ELF with it"));
    };
    if known.any(|known| known == name) {
        let problem = Problem::new(format!("there is an image `{name}` already"));
        return Err(problem.help("give --image another name"));
    }
    draft.name = name.to_owned();
    Ok(())
}

/// Adds the folder to a name that several images have, and a number where that is not enough.
pub fn name_apart<'a>(drafts: &mut [Draft], known: impl Iterator<Item = &'a str>) {
    let mut taken: HashSet<_> = known.map(str::to_owned).collect();
    let names = drafts.iter().map(|draft| &draft.name).chain(&taken);
    let names: Vec<_> = names.cloned().collect();
    for draft in drafts {
        let folder = paths::name(draft.elf.as_deref().map_or(&draft.build.folder, paths::folder));
        if names.iter().filter(|name| **name == draft.name).count() > 1 && !folder.is_empty() {
            draft.name = format!("{folder}-{}", draft.name);
        }
        let (stem, mut number) = (draft.name.clone(), 1);
        while !taken.insert(draft.name.clone()) {
            number += 1;
            draft.name = format!("{stem}-{number}");
        }
    }
}
