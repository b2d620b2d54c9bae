//! One linked image, and every question that can be asked of it.
//!
//! The layout is worked out at once. Everything else is computed on first use, and then kept.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use size_check_base::Problem;
use size_check_elf::{Architecture, Elf, ObjectFile};
use size_check_linker::{InputFile, LinkOptions, MapFile, Script};

use crate::layout::{Convention, Conventions, Layout, Region};
use crate::names::{Pattern, is_lto_output, is_toolchain_file};
use crate::owners::{Attribution, AttributionError, Breakdown, Depth, SourceRoot, Stripped};
use crate::reach::{Graph, GraphError, Kept, NamedObject, Unused, near_misses};

pub const STRIPPED_HELP: &str = "check the ELF before it is stripped; symbols take no flash";

pub type FileBytes = Box<dyn AsRef<[u8]> + Send + Sync>;
pub type FindFile<'a> = dyn Fn(&str) -> Option<FileBytes> + 'a;

/// What the linker was given, and what it wrote beside the ELF.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub elf_path: &'a Path,
    /// The scripts, or the map file's regions where that is all; empty if there is neither.
    pub script: &'a Script,
    /// The regions of a map file that is given beside the scripts.
    pub map_regions: Option<&'a Script>,
    pub map_file: Option<(&'a Path, &'a [u8])>,
    pub root: &'a SourceRoot,
    /// Object files and static libraries that the user gave.
    pub objects: &'a [(PathBuf, FileBytes)],
    /// Finds an object, a library or a build file by its path from where the link ran.
    pub find_file: &'a FindFile<'a>,
}

pub struct Image<'a> {
    link: Link<'a>,
    layout: Layout<'a>,
    map: OnceCell<Result<Option<MapFile<'a>>, Problem>>,
    /// By depth, and by whether the map is used.
    owners: [[OnceCell<Result<Owners, Problem>>; 2]; 2],
    stripped: OnceCell<Vec<Stripped>>,
}

/// Whether a query reads the map file, if there is one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MapUse {
    With,
    Without,
}

pub struct Owners {
    pub attribution: Attribution,
    pub contents: Arc<Breakdown>,
}

pub struct Reach<'g> {
    pub graph: &'g Graph<'g>,
    pub objects: &'g [NamedObject<'g>],
    /// How many of the project's files that the map names could not be read.
    pub unseen_objects: usize,
}

impl<'a> Image<'a> {
    pub fn new(
        elf: &'a Elf<'a>,
        link: Link<'a>,
        regions: Vec<Region>,
        conventions: Conventions<'a>,
    ) -> Self {
        Self {
            link,
            layout: Layout::new(elf, link.script, regions, conventions),
            map: OnceCell::new(),
            owners: Default::default(),
            stripped: OnceCell::new(),
        }
    }

    pub fn link(&self) -> &Link<'a> {
        &self.link
    }

    pub fn layout(&self) -> &Layout<'a> {
        &self.layout
    }

    pub fn map(&self, map_use: MapUse) -> Result<Option<&MapFile<'a>>, Problem> {
        let Some((path, bytes)) = self.link.map_file.filter(|_| map_use == MapUse::With) else {
            return Ok(None);
        };
        let map = self.map.get_or_init(|| Ok(Some(MapFile::parse(path, bytes)?)));
        map.as_ref().map(Option::as_ref).map_err(Problem::clone)
    }

    pub fn owners(&self, depth: Depth, map_use: MapUse) -> Result<&Owners, Problem> {
        let map = self.map(map_use)?;
        let owners = self.owners[depth as usize][usize::from(map.is_some())].get_or_init(|| {
            let attribution = Attribution::new(&self.layout, map, self.link.root, depth);
            let attribution = attribution.map_err(|error| match error {
                AttributionError::Dwarf(error) => error.in_file(self.link.elf_path.display()),
                AttributionError::OtherLink(section) => self.link.other_link(&section),
            })?;
            Ok(Owners { contents: Breakdown::new(&self.layout, &attribution).into(), attribution })
        });
        owners.as_ref().map_err(Problem::clone)
    }

    /// The functions and variables whose local symbols were stripped.
    pub fn stripped(&self) -> &[Stripped] {
        self.stripped.get_or_init(|| Stripped::find(&self.layout))
    }

    pub fn what_keeps(&self, typed: &str) -> Result<Vec<Kept>, Problem> {
        self.with_reach(MapUse::With, |reach| reach.graph.what_keeps(typed))
    }

    /// What to say where nothing matches `typed`.
    pub fn lacks_symbol(&self, typed: &str) -> Problem {
        let (elf, pattern) = (self.layout().elf, Pattern::new(typed));
        let path = self.link().elf_path.display();
        if elf.label(typed).is_some() {
            return Problem::new(format!(
                "`{typed}` only marks an address or a number in `{path}`"
            ))
            .help("ask about a function or a variable");
        }
        let may_be = |it: &Stripped| it.names().is_none_or(|names| names.answer_to(&pattern));
        Problem::new(format!("`{path}` has no symbol `{typed}`")).help(
            match &near_misses(elf, typed)[..] {
                _ if self.stripped().iter().any(may_be) => {
                    "it may be among the local symbols, which were stripped; link without `-x`"
                        .into()
                }
                [] => "it was inlined or is not linked in; a pattern such as `*name*` matches more"
                    .into(),
                names => format!("did you mean `{}`?", names.join("`, `")),
            },
        )
    }

    /// The graph borrows from all that was read for it, so it is only lent to `inspect`.
    pub fn with_reach<T>(
        &self,
        map_use: MapUse,
        inspect: impl FnOnce(Reach) -> T,
    ) -> Result<T, Problem> {
        let (link, map) = (&self.link, self.map(map_use)?);
        link.with_objects(map, |objects, unseen_objects| {
            let graph = Graph::new(&self.layout, map, objects, &link.options());
            let graph = graph.map_err(|error| link.refusal(error))?;
            Ok(inspect(Reach { graph: &graph, objects, unseen_objects }))
        })
    }
}

impl<'a> Link<'a> {
    /// Every script and map file that was read.
    pub fn paths(&self) -> Vec<PathBuf> {
        let mut seen = HashSet::new();
        let scripts = self.script.files.iter().map(|file| file.path.as_path());
        let paths = scripts.chain(self.map_file.map(|(path, _)| path));
        paths.filter(|path| seen.insert(path.as_os_str())).map(Path::to_owned).collect()
    }

    /// Lends the objects that are given or that the map names, and the number not found.
    pub fn with_objects<T>(
        &self,
        map: Option<&MapFile>,
        inspect: impl FnOnce(&[NamedObject], usize) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let files = map.map(MapFile::files).unwrap_or_default();
        let paths = self.files_to_find(&files);
        let found = paths.iter().filter_map(|&path| Some((path, (self.find_file)(path)?)));
        let found: Vec<_> = found.collect();
        let mut objects = self.given_objects()?;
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

    pub fn given_objects(&self) -> Result<Vec<NamedObject<'a>>, Problem> {
        let mut objects = Vec::new();
        for (path, bytes) in self.objects {
            let path = path.display().to_string();
            let members =
                ObjectFile::parse_all((**bytes).as_ref()).map_err(|it| it.in_file(&path))?;
            objects.extend(
                members.into_iter().map(|object| NamedObject { path: path.clone(), object }),
            );
        }
        Ok(objects)
    }

    /// What nothing reaches among the objects that are given, with no linked image.
    pub fn unused_in_objects(&self) -> Result<(Architecture, Unused), Problem> {
        let objects = self.given_objects()?;
        let Some(first) = objects.first() else {
            return Err(Problem::new(format!("`{}` holds no object", self.elf_path.display())));
        };
        let unused = Unused::of_objects(&objects, self.script, &Conventions::new(Convention::NONE));
        Ok((first.object.architecture, unused.map_err(unsupported)?))
    }

    fn options(&self) -> LinkOptions {
        let target = self.elf_path.file_stem().unwrap_or_default().display();
        let by_cmake = ["", ".elf"].map(|end| format!("CMakeFiles/{target}{end}.dir/link.txt"));
        let names =
            ["Makefile", "makefile", "GNUmakefile", "build.ninja", &by_cmake[0], &by_cmake[1]];
        let mut options = LinkOptions::default();
        for file in names.into_iter().filter_map(self.find_file) {
            options.read((*file).as_ref());
        }
        options
    }

    /// Only an object shows its relocations, and which of its sections have `retain`.
    fn files_to_find<'m>(&self, files: &'m HashSet<InputFile>) -> Vec<&'m str> {
        let paths: BTreeSet<_> =
            files.iter().map(|file| file.archive().unwrap_or(file.object())).collect();
        let given: BTreeSet<_> =
            self.objects.iter().filter_map(|(path, _)| path.file_name()).collect();
        let is_given =
            |path: &str| Path::new(path).file_name().is_some_and(|it| given.contains(it));
        let is_wanted =
            |path: &&str| !is_toolchain_file(path) && !is_lto_output(path) && !is_given(path);
        paths.into_iter().filter(is_wanted).collect()
    }

    fn other_link(&self, section: &str) -> Problem {
        let elf = self.elf_path.display();
        let map = self.map_file.map_or(Path::new(""), |(path, _)| path).display();
        Problem::new(format!(
            "`{map}` is not the map of `{elf}`: they disagree on section `{section}`"
        ))
        .help("link again, so that one link writes both")
    }

    fn refusal(&self, error: GraphError) -> Problem {
        let elf = self.elf_path.display();
        match error {
            GraphError::Unsupported(architecture) => unsupported(architecture),
            GraphError::Stripped => {
                Problem::new(format!("references cannot be followed: `{elf}` has no symbol table"))
                    .help(STRIPPED_HELP)
            }
            GraphError::Damaged(error) => error.in_file(&elf),
            GraphError::OtherLink(section) => self.other_link(&section),
        }
    }
}

fn unsupported(architecture: Architecture) -> Problem {
    let code = architecture.undecoded_name();
    Problem::new(format!("following references is not supported for {code}")).help(
        "`unused`, `why` and `max-unused` work on Cortex-M and x86-64; here, link with \
         `-Wl,--gc-sections,--print-gc-sections`",
    )
}
