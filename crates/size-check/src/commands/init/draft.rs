//! What `init` knows of an image before it is measured. Paths start from the working directory.

use std::collections::HashSet;

use super::{InitOptions, paths};

#[derive(Clone, Default)]
pub struct Draft {
    pub name: String,
    pub build: Build,
    /// None where cargo reports it.
    pub elf: Option<String>,
    pub link: LinkInputs,
    pub regions_from: RegionSource,
}

#[derive(Clone, Copy, Default)]
pub enum RegionSource {
    /// The scripts that the link or the user named, of which there may be none.
    #[default]
    NamedScripts,
    /// The one script of the project that the ELF does not contradict.
    FittingScript,
    Map,
}

#[derive(Clone, Default, PartialEq)]
pub struct Build {
    pub commands: Vec<Vec<String>>,
    pub folder: Option<String>,
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LinkInputs {
    /// The link's working directory.
    pub folder: Option<String>,
    pub scripts: Vec<String>,
    pub search_dirs: Vec<String>,
    pub defsyms: Vec<(String, String)>,
    pub map: Option<String>,
}

impl Build {
    pub fn of(command: Vec<String>) -> Self {
        Self { commands: vec![command], ..Self::default() }
    }
}

impl LinkInputs {
    /// The command line has the last word.
    pub fn take_given(&mut self, options: &InitOptions) {
        let portable = |path: &String| paths::join("", path);
        if options.no_script || !options.script.is_empty() {
            self.scripts = options.script.iter().map(portable).collect();
        }
        self.search_dirs.splice(0..0, options.library_path.iter().map(portable));
        for (name, value) in &options.defsym {
            self.define(name, value);
        }
        self.map = options.map.as_ref().map(portable).or(self.map.take());
    }

    pub fn define(&mut self, name: &str, value: &str) {
        self.defsyms.retain(|(known, _)| known != name);
        self.defsyms.push((name.to_owned(), value.to_owned()));
    }
}

/// Adds the folder to a name that several images have, and a number where that is not enough.
pub fn name_apart(drafts: &mut [Draft]) {
    let names: Vec<_> = drafts.iter().map(|draft| draft.name.clone()).collect();
    let mut taken = HashSet::new();
    for draft in drafts {
        let folder = draft.elf.as_deref().map(paths::folder).or(draft.build.folder.as_deref());
        if names.iter().filter(|name| **name == draft.name).count() > 1
            && let Some(folder) = folder.filter(|folder| !folder.is_empty())
        {
            draft.name = format!("{}-{}", paths::file_name(folder), draft.name);
        }
        let (stem, mut number) = (draft.name.clone(), 1);
        while !taken.insert(draft.name.clone()) {
            number += 1;
            draft.name = format!("{stem}-{number}");
        }
    }
}
