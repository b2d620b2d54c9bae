//! The file and the library that each object of the map stands for.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use size_check_base::join_source_path;
use size_check_linker::InputFile;

use super::sources::Sources;
use super::symbols::Claim;
use crate::inputs::{Input, Inputs};
use crate::layout::Layout;
use crate::names::{file_name, is_lto_output, is_temporary};

pub(super) struct Objects<'m>(HashMap<&'m InputFile<'m>, Object>);

pub(super) struct Object {
    pub file: Option<Arc<str>>,
    pub library: Option<Arc<str>>,
    /// Not so for what rustc or LTO wrote.
    pub has_one_source: bool,
    pub is_from_lto: bool,
}

impl<'m> Objects<'m> {
    /// Names each object for its source, so that its unnamed bytes join its symbols in one row.
    pub fn new(
        layout: &Layout,
        inputs: &'m Inputs,
        sources: &Sources,
        claims: &[Vec<Claim>],
    ) -> Self {
        let files: HashSet<_> = inputs.all.iter().filter_map(Input::file).collect();
        // Under LTO, `core` is merged into the program's own object with every other crate.
        let crates_are_apart =
            files.iter().any(|file| file.archive().is_some_and(|it| it.contains("libcore-")));
        let mut objects: HashMap<_, _> =
            files.into_iter().map(|file| (file, Object::of(file, crates_are_apart))).collect();
        let mut named_by_dwarf = HashSet::new();
        for (placed, claims) in layout.placed.iter().zip(claims) {
            for claim in claims {
                if let Some(file) = inputs.at(placed.section.id, claim.start).and_then(Input::file)
                    && let Some(object) = objects.get_mut(file)
                    && object.has_one_source
                    && !named_by_dwarf.contains(file)
                {
                    let source = sources.unit_of_symbol(claim, object.file.as_deref()).cloned();
                    named_by_dwarf.extend(source.as_ref().map(|_| file));
                    object.file = source.or(object.file.take()).or_else(|| claim.unit.clone());
                }
            }
        }
        for (_, object) in objects.iter_mut().filter(|(file, _)| !named_by_dwarf.contains(*file)) {
            object.file = object.file.as_deref().map(|path| sources.shown(path));
        }
        Self(objects)
    }

    pub fn of(&self, input: Option<&'m Input>) -> Option<&Object> {
        self.0.get(input?.file()?)
    }
}

impl Object {
    fn of(file: &InputFile, crates_are_apart: bool) -> Self {
        let path = join_source_path(&[file.object()]);
        let name = file_name(&path);
        let archive = file.archive().map(file_name);
        let before_hash = |name: &str| name.split(['-', '.']).next().map(Arc::from);
        let rlib = archive.filter(|name| name.ends_with(".rlib"));
        let library = match rlib {
            Some(rlib) => before_hash(rlib.strip_prefix("lib").unwrap_or(rlib)),
            None => archive.map(Arc::from),
        };
        if name.ends_with(".rcgu.o") {
            let own = before_hash(name).filter(|_| crates_are_apart || archive.is_some());
            let library = own.or(library);
            return Self { file: None, library, has_one_source: false, is_from_lto: false };
        }
        let is_from_lto = is_lto_output(name);
        let file = match &library {
            _ if is_from_lto => None,
            Some(library) => Some(format!("{library}({name})").into()),
            None => (!is_temporary(&path)).then(|| path.as_str().into()),
        };
        Self { file, library, has_one_source: !is_from_lto, is_from_lto }
    }
}
