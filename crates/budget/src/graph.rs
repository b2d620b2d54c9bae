//! Builds an image's reference graph from its files, and says why where that fails.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use size_check_analysis::Layout;
use size_check_analysis::graph::{
    Graph, GraphError, NamedObject, is_lto_output, is_toolchain_file,
};
use size_check_elf::{Architecture, ObjectFile};
use size_check_linker::{InputFile, LinkOptions, MapFile};

use crate::rules::STRIPPED_HELP;
use crate::{Inputs, Problem};

pub type FileBytes = Box<dyn AsRef<[u8]> + Send + Sync>;
type FindFile<'a> = dyn Fn(&str) -> Option<FileBytes> + 'a;

/// What `unused` and `why` are given beyond an image.
#[derive(Clone, Copy, Default)]
pub struct GraphRequest<'a> {
    /// The name or pattern that `why` asks about.
    pub symbol: &'a str,
    /// Object files and static libraries.
    pub objects: &'a [(PathBuf, FileBytes)],
    /// Finds an object, a library or a build file by its path from where the link ran.
    pub find_linked: Option<&'a FindFile<'a>>,
}

pub(crate) struct Built<'g> {
    pub graph: &'g Graph<'g>,
    pub objects: &'g [NamedObject<'g>],
    /// How many of the project's files that the map names could not be read.
    pub unseen_objects: usize,
}

impl<'a> GraphRequest<'a> {
    /// The graph borrows from all that was read for it, so it is only lent to `inspect`.
    pub(crate) fn with_graph<T>(
        self,
        layout: &Layout,
        inputs: &Inputs,
        inspect: impl FnOnce(Built) -> T,
    ) -> Result<T, Problem> {
        let map = inputs.parse_map()?;
        self.with_objects(map.as_ref(), |objects, unseen_objects| {
            let graph = Graph::new(layout, map.as_ref(), objects, &self.link_options(inputs));
            let graph = graph.map_err(|error| refusal(error, inputs))?;
            Ok(inspect(Built { graph: &graph, objects, unseen_objects }))
        })
    }

    /// Lends the objects that are given or that the map names, and the number not found.
    pub(crate) fn with_objects<T>(
        self,
        map: Option<&MapFile>,
        inspect: impl FnOnce(&[NamedObject], usize) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let files = map.map(MapFile::files).unwrap_or_default();
        let paths = self.files_to_find(&files);
        let found = paths.iter().filter_map(|&path| Some((path, self.find_linked?(path)?)));
        let found: Vec<_> = found.collect();
        let mut objects = self.parse_objects()?;
        let mut unseen_objects = paths.len();
        for (path, bytes) in &found {
            if let Ok(members) = ObjectFile::parse_all((**bytes).as_ref()) {
                unseen_objects -= 1;
                let named = |object| NamedObject { path: path.to_string(), object };
                objects.extend(members.into_iter().map(named));
            }
        }
        inspect(&objects, unseen_objects)
    }

    fn link_options(self, inputs: &Inputs) -> LinkOptions {
        let target = inputs.elf_path.file_stem().unwrap_or_default().display();
        let by_cmake = ["", ".elf"].map(|end| format!("CMakeFiles/{target}{end}.dir/link.txt"));
        let names =
            ["Makefile", "makefile", "GNUmakefile", "build.ninja", &by_cmake[0], &by_cmake[1]];
        let mut options = LinkOptions::default();
        for file in names.into_iter().filter_map(|name| self.find_linked?(name)) {
            options.read((*file).as_ref());
        }
        options
    }

    pub(crate) fn parse_objects(self) -> Result<Vec<NamedObject<'a>>, Problem> {
        let mut objects = Vec::new();
        for (path, bytes) in self.objects {
            let path = path.display().to_string();
            let members = ObjectFile::parse_all((**bytes).as_ref())
                .map_err(|error| Problem::in_file(&path, &error))?;
            objects.extend(
                members.into_iter().map(|object| NamedObject { path: path.clone(), object }),
            );
        }
        Ok(objects)
    }

    /// Only an object shows its relocations, and which of its sections have `retain`.
    fn files_to_find<'m>(self, files: &'m HashSet<InputFile>) -> Vec<&'m str> {
        let paths: BTreeSet<_> =
            files.iter().map(|file| file.archive().unwrap_or(file.object())).collect();
        let given: BTreeSet<_> =
            self.objects.iter().filter_map(|(path, _)| path.file_name()).collect();
        let is_given = |path: &str| {
            std::path::Path::new(path).file_name().is_some_and(|name| given.contains(name))
        };
        paths
            .into_iter()
            .filter(|path| !is_toolchain_file(path) && !is_lto_output(path) && !is_given(path))
            .collect()
    }
}

fn refusal(error: GraphError, inputs: &Inputs) -> Problem {
    let elf = inputs.elf_path.display();
    match error {
        GraphError::Unsupported(architecture) => unsupported(architecture),
        GraphError::Stripped => {
            Problem::new(format!("references cannot be followed: `{elf}` has no symbol table"))
                .help(STRIPPED_HELP)
        }
        GraphError::Damaged(error) => Problem::in_file(&elf, &error),
        GraphError::OtherLink(section) => inputs.other_link(&section),
    }
}

pub(crate) fn unsupported(architecture: Architecture) -> Problem {
    let code = architecture.undecoded_name();
    Problem::new(format!("following references is not supported for {code}")).help(
        "`unused`, `why` and `max-unused` work on Cortex-M and x86-64; here, link with \
         `-Wl,--gc-sections,--print-gc-sections`",
    )
}
