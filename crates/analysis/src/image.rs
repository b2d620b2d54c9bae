//! One linked image, and every question that can be asked of it.
//!
//! The layout is worked out at once. Everything else is computed on first use, and then kept.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use size_check_base::{Address, Problem, ShowPath};
use size_check_elf::{Architecture, Elf, Processor, SourceLine};
use size_check_linker::{InputFile, LinkFailure, LinkOptions, MapFile, MapInput, Script};

use crate::advice::{self, Advice};
use crate::inputs::{Inputs, Objects, Origin};
use crate::layout::{Convention, Conventions, Layout, Region};
use crate::names::{file_name, is_lto_output};
use crate::owners::{Attribution, Breakdown, Depth, Inlines, Lines, SourceRoot, Stripped};
use crate::reach::{Graph, LostTable, Matches, OpenTables, Unused};
use crate::stack::{self, Annotations, Program, StackUse};
use crate::startup::StartupRun;

pub const STRIPPED_HELP: &str = "check the ELF before it is stripped; symbols take no flash";

pub type LineMap = HashMap<Address, SourceLine>;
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
    /// The linker's errors, if the firmware did not fit. No ELF like this one was written then.
    pub failure: Option<&'a LinkFailure>,
    /// Whether the build would have linked again. Such a link may hold what is never flashed.
    pub is_preliminary: bool,
    pub root: &'a SourceRoot,
    /// Object files and static libraries that the user gave.
    pub objects: &'a [(PathBuf, FileBytes)],
    /// Finds an object, a library or a build file by its path from where the link ran.
    pub find_file: &'a FindFile<'a>,
}

/// Holds the files that an [`Image`] finds by itself, so that its answers can borrow from them.
#[derive(Default)]
pub struct FoundFiles(OnceCell<Vec<(String, Option<FileBytes>)>>);

/// A query's answer, or the reason why there is none.
type Cached<T> = OnceCell<Result<T, Problem>>;

/// Each array has an entry for each [`MapUse`].
pub struct Image<'a> {
    link: Link<'a>,
    found: &'a FoundFiles,
    layout: Rc<Layout<'a>>,
    map: Cached<Rc<MapFile<'a>>>,
    discarded: OnceCell<Vec<MapInput<'a>>>,
    inputs: [Cached<Rc<Inputs<'a>>>; 2],
    objects: [Cached<Rc<Objects<'a>>>; 2],
    /// By [`Depth`].
    owners: [[Cached<Owners>; 2]; 2],
    inlines: Cached<Inlines>,
    reach: [Cached<Graph<'a>>; 2],
    calls: Cached<Program<'a>>,
    stripped: OnceCell<Vec<Stripped>>,
    startup: OnceCell<Option<StartupRun>>,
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

impl<'a> Image<'a> {
    pub fn new(
        elf: &'a Elf<'a>,
        link: Link<'a>,
        regions: Vec<Region>,
        conventions: Conventions<'a>,
        found: &'a FoundFiles,
    ) -> Self {
        Self {
            link,
            found,
            layout: Rc::new(Layout::new(elf, link.script, regions, conventions)),
            map: OnceCell::new(),
            discarded: OnceCell::new(),
            inputs: Default::default(),
            objects: Default::default(),
            owners: Default::default(),
            inlines: OnceCell::new(),
            reach: Default::default(),
            calls: OnceCell::new(),
            stripped: OnceCell::new(),
            startup: OnceCell::new(),
        }
    }

    pub fn link(&self) -> &Link<'a> {
        &self.link
    }

    pub fn layout(&self) -> &Layout<'a> {
        &self.layout
    }

    pub fn map(&self, map_use: MapUse) -> Result<Option<&Rc<MapFile<'a>>>, Problem> {
        let file = self.link.map_file.filter(|_| map_use == MapUse::With);
        let parse = |(path, bytes)| cached(&self.map, || Ok(MapFile::parse(path, bytes)?.into()));
        file.map(parse).transpose()
    }

    /// The map's input sections. It is an error if the map is that of another link.
    pub fn inputs(&self, map_use: MapUse) -> Result<&Rc<Inputs<'a>>, Problem> {
        cached(self.slot(&self.inputs, map_use), || {
            let Some(map) = self.map(map_use)? else { return Ok(Rc::default()) };
            let inputs = Inputs::new(self.layout.elf, map.clone());
            Ok(inputs.map_err(|section| self.link.other_link(section))?.into())
        })
    }

    /// Only an object shows its relocations, and which of its sections have `retain`.
    pub fn objects(&self, map_use: MapUse) -> Result<&Rc<Objects<'a>>, Problem> {
        cached(self.slot(&self.objects, map_use), || {
            let mut objects = self.link.given_objects()?;
            if let Some(map) = self.map(map_use)? {
                for (path, bytes) in
                    self.found.0.get_or_init(|| self.link.find_objects(map.files(self.discarded())))
                {
                    let added = bytes.as_deref().map(|bytes| objects.add(path, bytes.as_ref()));
                    objects.unseen += usize::from(!matches!(added, Some(Ok(()))));
                }
            }
            Ok(objects.into())
        })
    }

    pub fn owners(&self, depth: Depth, map_use: MapUse) -> Result<&Owners, Problem> {
        cached(self.slot(&self.owners[depth as usize], map_use), || {
            let attribution =
                Attribution::new(&self.layout, self.inputs(map_use)?, self.link.root, depth)
                    .map_err(|error| error.in_file(self.link.elf_path.shown()))?;
            Ok(Owners { contents: Breakdown::new(&self.layout, &attribution).into(), attribution })
        })
    }

    /// What was inlined where. It is an error if the DWARF is damaged.
    pub fn inlines(&self) -> Result<&Inlines, Problem> {
        cached(&self.inlines, || {
            Inlines::of_all_code(self.layout.elf, self.link.root)
                .map_err(|error| error.in_file(self.link.elf_path.shown()))
        })
    }

    pub fn lines(&self) -> Lines<'_> {
        Lines::new(self.layout.elf, self.inlines().ok(), self.link.root)
    }

    /// The source lines of some instructions, and of the definitions of some functions. It reads
    /// only the functions that hold `sites`, which is quicker than [`Self::lines`].
    pub fn lines_of(&self, sites: Vec<Address>, functions: &HashSet<Address>) -> [LineMap; 2] {
        let (elf, root) = (self.layout.elf, self.link.root);
        let known = self.inlines.get().and_then(|inlines| inlines.as_ref().ok());
        let near = known.is_none().then(|| Inlines::at(elf, root, sites.clone()).ok()).flatten();
        let lines = Lines::new(elf, known.or(near.as_ref()), root);
        [lines.of_sites(sites.into_iter()), lines.of_definitions(functions)]
    }

    /// The symbols and the inlined functions that match `typed`, with what keeps them.
    pub fn what_keeps(&self, typed: &str) -> Result<Matches, Problem> {
        Ok(self.reach(MapUse::With)?.what_keeps(typed, self.inlines().ok(), &self.lines()))
    }

    /// What refers to what.
    pub fn reach(&self, map_use: MapUse) -> Result<&Graph<'a>, Problem> {
        cached(self.slot(&self.reach, map_use), || {
            let (elf, path) = (self.layout.elf, self.link.elf_path.shown());
            if !elf.has_contents {
                return Err(Problem::new("references cannot be followed in a map file alone")
                    .help("give the ELF, or the `build` that links it in budgets.toml"));
            }
            let objects = self.objects(map_use)?.clone();
            let processor = elf.processor().ok_or_else(|| unsupported(elf.architecture))?;
            if elf.is_stripped() {
                let message =
                    format!("references cannot be followed: `{path}` has no symbol table");
                return Err(Problem::new(message).help(STRIPPED_HELP));
            }
            if elf.sections_overlap() {
                return Err(size_check_elf::Error::SectionsOverlap.in_file(path));
            }
            let (layout, inputs) = (self.layout.clone(), self.inputs(map_use)?.clone());
            Ok(Graph::new(layout, inputs, objects, processor, &self.link.options()))
        })
    }

    /// What nothing reaches, with the file of each item.
    pub fn unused(&self) -> Result<Unused, Problem> {
        let graph = self.reach(MapUse::With)?;
        let mut unused = Unused::of_image(graph);
        let owners = || Some(&self.owners(Depth::Files, MapUse::With).ok()?.attribution);
        unused.name_files(graph, self.link.root, owners);
        Ok(unused)
    }

    /// Ways to save bytes, largest first. Their sites have no lines yet.
    pub fn advice(&self) -> Result<Vec<Advice>, Problem> {
        Ok(advice::find(self.reach(MapUse::With)?, &|name| (self.link.find_file)(name).is_some()))
    }

    /// How deep the stack can get, from reset and in each handler and task.
    pub fn stack(&self, annotations: &Annotations) -> Result<StackUse, Problem> {
        stack::measure(&self.layout, self.calls()?, annotations)
    }

    /// Every function's frame, and what it calls.
    pub fn calls(&self) -> Result<&Program<'a>, Problem> {
        cached(&self.calls, || Ok(Program::new(&self.layout, self.processor_for_stack()?)))
    }

    fn processor_for_stack(&self) -> Result<&'static dyn Processor, Problem> {
        let (elf, path) = (self.layout.elf, self.link.elf_path.shown());
        let problem = |cause: String| Problem::new(format!("the stack cannot be analysed{cause}"));
        if !elf.has_contents {
            return Err(problem(" in a map file alone".into())
                .help("give the ELF, or the `build` that links it in budgets.toml"));
        }
        let processor = elf.processor().ok_or_else(|| {
            problem(format!(" for {}", elf.architecture.undecoded_name()))
                .help("it works on Cortex-M and x86-64; here, compile with `-fstack-usage`")
        })?;
        if elf.is_stripped() {
            return Err(problem(format!(": `{path}` has no symbol table")).help(STRIPPED_HELP));
        }
        if elf.sections_overlap() {
            return Err(size_check_elf::Error::SectionsOverlap.in_file(path));
        }
        Ok(processor)
    }

    /// A quick test ahead of [`Self::stack`]: true if no frame and no known path can outgrow its
    /// stack. None if the image cannot be analysed, or the stack's size is not known.
    pub fn stack_fits(&self) -> Option<bool> {
        stack::fits(&self.layout, self.processor_for_stack().ok()?)
    }

    /// The tables that `--gc-sections` deleted. The map of another link shows none.
    pub fn lost_tables(&self) -> Result<Vec<LostTable<'_>>, Problem> {
        if let Some(open) = self.link.map_file.and_then(|_| OpenTables::of(&self.layout))
            && let Some(map) = self.map(MapUse::With)?
            && open.may_be_lost(self.discarded())
            && self.inputs(MapUse::With).is_ok()
        {
            return Ok(open.lost(map, self.discarded(), &self.objects(MapUse::With)?.all));
        }
        Ok(Vec::new())
    }

    /// The input sections that GNU ld discarded. Nothing has checked that the map is of this link:
    /// [`Self::inputs`] does.
    pub fn discarded(&self) -> &[MapInput<'a>] {
        let read = || self.link.map_file.map(|(_, bytes)| MapFile::discarded(bytes));
        self.discarded.get_or_init(|| read().unwrap_or_default())
    }

    /// The functions and variables whose local symbols were stripped.
    pub fn stripped(&self) -> &[Stripped] {
        self.stripped.get_or_init(|| Stripped::find(&self.layout))
    }

    /// What running it from reset shows. None for an image that cannot be run.
    pub fn startup(&self) -> Option<&StartupRun> {
        self.startup.get_or_init(|| StartupRun::of(&self.layout)).as_ref()
    }

    /// With no map file, both uses share one answer.
    fn slot<'s, T>(&self, slots: &'s [T; 2], map_use: MapUse) -> &'s T {
        &slots[usize::from(map_use == MapUse::With && self.link.map_file.is_some())]
    }
}

fn cached<T>(
    cell: &Cached<T>,
    compute: impl FnOnce() -> Result<T, Problem>,
) -> Result<&T, Problem> {
    cell.get_or_init(compute).as_ref().map_err(Problem::clone)
}

impl<'a> Link<'a> {
    /// Every script and map file that was read.
    pub fn paths(&self) -> Vec<PathBuf> {
        let mut seen = HashSet::new();
        let scripts = self.script.files.iter().map(|file| file.path.as_path());
        let paths = scripts.chain(self.map_file.map(|(path, _)| path));
        paths.filter(|path| seen.insert(path.as_os_str())).map(Path::to_owned).collect()
    }

    fn given_objects(&self) -> Result<Objects<'a>, Problem> {
        let mut objects = Objects::default();
        for (path, bytes) in self.objects {
            let path = path.shown();
            objects.add(&path, (**bytes).as_ref()).map_err(|error| error.in_file(&path))?;
        }
        Ok(objects)
    }

    /// What nothing reaches among the objects that are given, with no linked image.
    pub fn unused_in_objects(&self) -> Result<(Architecture, Unused), Problem> {
        let objects = self.given_objects()?.all;
        let Some(first) = objects.first() else {
            return Err(Problem::new(format!("`{}` holds no object", self.elf_path.shown())));
        };
        let unused = Unused::of_objects(&objects, self.script, &Conventions::new(Convention::NONE));
        Ok((first.object.architecture, unused.map_err(|it| unsupported(*it))?))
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

    /// The project's objects and libraries that the map names, unless the user gave them.
    fn find_objects(&self, files: HashSet<InputFile>) -> Vec<(String, Option<FileBytes>)> {
        let given: HashSet<_> =
            self.objects.iter().filter_map(|(it, _)| it.file_name()?.to_str()).collect();
        let own = files.iter().map(|file| Origin::of(Some(file))).filter(|it| !it.is_prebuilt());
        let mut paths: BTreeSet<_> = own.map(Origin::path).collect();
        paths.retain(|path| !is_lto_output(path) && !given.contains(file_name(path)));
        paths.into_iter().map(|path| (path.to_owned(), (self.find_file)(path))).collect()
    }

    fn other_link(&self, section: &str) -> Problem {
        let elf = self.elf_path.shown();
        let map = self.map_file.map_or(Path::new(""), |(path, _)| path).shown();
        Problem::new(format!(
            "`{map}` is not the map of `{elf}`: they disagree on section `{section}`"
        ))
        .help("link again, so that one link writes both")
    }
}

fn unsupported(architecture: Architecture) -> Problem {
    let code = architecture.undecoded_name();
    Problem::new(format!("following references is not supported for {code}")).help(
        "`advise`, `unused`, `why` and `max-unused` work on Cortex-M and x86-64; here, link with \
         `-Wl,--gc-sections,--print-gc-sections`",
    )
}
