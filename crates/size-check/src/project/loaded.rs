//! One image that is built, with its files read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;
use size_check_analysis::{Breakdown, Depth, FileBytes, Image, Link, MapUse, elf_from_map};
use size_check_base::{Problem, ShowPath};
use size_check_budget::config::ImageConfig;
use size_check_budget::stack::SavedStack;
use size_check_budget::{ArtifactFigures, BaselineImage, Verdict, with_image};
use size_check_elf::Elf;
use size_check_linker::LinkFailure;
use size_check_report::{About, Estimate, PerImage};

use super::link::{LinkFiles, read_scripts};
use super::unlinked::{self, Unlinked};
use super::{Building, Project, artifacts, is_elf};
use crate::build::cargo::CargoBuild;
use crate::build::{self, Built, Progress};
use crate::system::files;

/// What a command cannot do without.
#[derive(Clone, Copy)]
pub struct Needs {
    pub elf: ElfNeed,
    /// If not, a map that has no regions is no fault.
    pub regions: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ElfNeed {
    Required,
    /// An image of budgets.toml need not have been built yet.
    IfBuilt,
    /// What stands in its place is an object file.
    Unread,
}

impl Needs {
    pub const ELF: Self = Self { elf: ElfNeed::Required, regions: false };
}

pub struct Loaded<'p> {
    project: &'p Project,
    pub config: &'p ImageConfig,
    pub elf_path: Option<PathBuf>,
    /// Empty if the build failed, and so made none.
    pub artifacts: Vec<Result<ArtifactFigures, Problem>>,
    files: Result<Files<'p>, Vec<Problem>>,
}

struct Files<'p> {
    cargo: Option<CargoBuild>,
    elf: Option<Mmap>,
    link: LinkFiles<'p>,
    /// Why the build made no ELF, if it did not fit.
    failure: Option<LinkFailure>,
    is_preliminary: bool,
    caveat: Option<&'static str>,
}

impl<'p> From<Unlinked<'p>> for Files<'p> {
    fn from(Unlinked { elf, link, failure, is_preliminary, caveat }: Unlinked<'p>) -> Self {
        Self { cargo: None, elf, link, failure, is_preliminary, caveat: Some(caveat) }
    }
}

impl<'p> Loaded<'p> {
    pub(super) fn new(
        project: &'p Project,
        config: &'p ImageConfig,
        needs: Needs,
        progress: &Progress,
    ) -> Self {
        let mut elf_path = None;
        let watch = artifacts::Watch::before_build(config);
        let files = read(project, config, needs, progress, &mut elf_path).map_err(Vec::from);
        let is_whole = files.as_ref().is_ok_and(|files| files.failure.is_none());
        let artifacts = if is_whole { watch.measure(elf_path.as_deref()) } else { Vec::new() };
        Self { project, config, elf_path, artifacts, files }
    }

    /// Makes it safe from the builds that follow.
    pub(super) fn detached(self) -> Self {
        let files = self.files.and_then(|mut files| {
            files.link.detach()?;
            Ok(Files { elf: files.elf.as_deref().map(files::detach).transpose()?, ..files })
        });
        Self { files, ..self }
    }

    pub fn elf(&self) -> Option<Elf<'_>> {
        Elf::parse(self.files.as_ref().ok()?.elf.as_ref()?).ok()
    }

    pub fn map_text(&self) -> Option<std::borrow::Cow<'_, str>> {
        Some(String::from_utf8_lossy(self.files.as_ref().ok()?.link.map_file()?.1))
    }

    /// What cargo reported, if it built the image.
    pub fn cargo(&self) -> Option<&CargoBuild> {
        self.files.as_ref().ok()?.cargo.as_ref()
    }

    /// Whether it has an ELF, and regions to lay that out in.
    pub fn is_laid_out(&self) -> bool {
        self.files.as_ref().is_ok_and(|files| files.elf.is_some() && files.link.has_regions)
    }

    /// The gate's answer, if the link did not fit and left nothing to measure.
    pub fn unmeasured_verdict(&self) -> Option<PerImage<Verdict>> {
        let failure = self.files.as_ref().ok().filter(|it| it.elf.is_none())?.failure.as_ref()?;
        Some(self.ask_link(&[], |link, _| Ok(Verdict::of_unmeasured_link(failure, link.script))))
    }

    /// `objects` are those that the user gave beside the ELF.
    pub fn ask<V>(
        &self,
        objects: &[(PathBuf, FileBytes)],
        question: impl FnOnce(&Image, &mut About) -> Result<V, Problem>,
    ) -> PerImage<V> {
        self.ask_link(objects, |link, about| {
            let bytes = self.files.as_ref().ok().and_then(|files| files.elf.as_deref());
            if let Some(failure) = link.failure.filter(|_| bytes.is_none()) {
                return Err(unlinked::unmeasured(self.config, failure).into());
            }
            let elf = parse_elf(link.elf_path, bytes.unwrap_or_default())?;
            let answer = with_image(&elf, link, self.config, |image, figures| {
                about.architecture = elf.has_contents.then(|| elf.architecture.to_string());
                about.linker = Some(elf.linker.to_string());
                about.files = link.paths();
                about.estimate = match elf.has_section_headers {
                    true => (!image.layout().has_regions()).then_some(Estimate::NoRegions),
                    false => Some(Estimate::NoSectionHeaders),
                };
                about.figures = Some(figures);
                question(image, about)
            });
            Ok(answer??)
        })
    }

    /// For a question that needs no ELF.
    pub fn ask_link<V>(
        &self,
        objects: &[(PathBuf, FileBytes)],
        question: impl FnOnce(Link, &mut About) -> Result<V, Vec<Problem>>,
    ) -> PerImage<V> {
        let (name, elf) = (self.config.name.clone(), self.elf_path.clone());
        let mut about = About { name, elf, ..About::default() };
        let answer = self.files.as_ref().map_err(Vec::clone).and_then(|files| {
            let elf_path = self.elf_path.as_deref().unwrap_or(Path::new(""));
            let find_file = &|name: &str| self.find_file(name, files.cargo.as_ref(), elf_path);
            about.caveats.extend(files.caveat.map(str::to_owned));
            let link = &files.link;
            let (script, map_regions, map_file) =
                (&link.script, link.map_regions.as_ref(), link.map_file());
            let (root, failure) = (&self.project.root, files.failure.as_ref());
            question(
                Link {
                    elf_path,
                    script,
                    map_regions,
                    map_file,
                    failure,
                    is_preliminary: files.is_preliminary,
                    root,
                    objects,
                    find_file,
                },
                &mut about,
            )
        });
        let answer = answer.map_err(|problems| about.problems.extend(problems)).ok();
        PerImage { about, answer }
    }

    /// All that a baseline keeps of it.
    pub fn saved(&self) -> Result<BaselineImage, Vec<Problem>> {
        let PerImage { about, answer } = self.ask(&[], |image, _| saved(image, self.config));
        answer.ok_or(about.problems)
    }

    /// Who owns its bytes.
    pub fn contents(&self) -> Result<Arc<Breakdown>, Vec<Problem>> {
        let PerImage { about, answer } = self.ask(&[], |image, _| contents(image));
        answer.ok_or(about.problems)
    }

    /// What a baseline keeps of another build's ELF or map, which is laid out by this one's script.
    pub(super) fn saved_of(
        &self,
        (elf_path, elf): (&Path, &[u8]),
        map_file: Option<(&Path, &[u8])>,
        needs_stack: impl FnOnce() -> bool,
    ) -> Result<BaselineImage, Vec<Problem>> {
        let PerImage { about, answer } = self.ask_link(&[], |link, _| {
            let of_map =
                (!is_elf(elf)).then(|| elf_from_map(elf_path, elf, link.script)).transpose()?;
            let elf = parse_elf(elf_path, of_map.as_ref().map_or(elf, |(outline, _)| outline))?;
            let link = Link { elf_path, map_file, failure: None, is_preliminary: false, ..link };
            let measure = |image: &Image, _| {
                // The owners come first, so that the caller has had the time to decide.
                let contents = contents(image)?;
                match needs_stack() {
                    true => saved(image, self.config),
                    false => Ok(BaselineImage { contents, ..BaselineImage::default() }),
                }
            };
            Ok(with_image(&elf, link, self.config, measure)??)
        });
        answer.ok_or(about.problems)
    }

    /// Reads a file that the map names. Its path starts from wherever the link ran.
    fn find_file(&self, name: &str, cargo: Option<&CargoBuild>, elf: &Path) -> Option<FileBytes> {
        let config = self.config;
        let beside = config.map.iter().map(|map| &*map.value).chain([elf]).filter_map(Path::parent);
        let stated =
            [config.link_dir.as_ref(), cargo.map(|it| &it.workspace_root), Some(&config.folder)];
        let mut folders = beside.chain(stated.into_iter().flatten().map(PathBuf::as_path));
        Some(Box::new(folders.find_map(|folder| files::map(&folder.join(name)).ok())?))
    }
}

pub fn saved(image: &Image, config: &ImageConfig) -> Result<BaselineImage, Problem> {
    let name = config.stated_name().map(str::to_owned);
    Ok(BaselineImage { name, contents: contents(image)?, stack: SavedStack::of(image, config) })
}

fn contents(image: &Image) -> Result<Arc<Breakdown>, Problem> {
    Ok(image.owners(Depth::Files, MapUse::With)?.contents.clone())
}

fn read<'p>(
    project: &Project,
    config: &'p ImageConfig,
    needs: Needs,
    progress: &Progress,
    elf_path: &mut Option<PathBuf>,
) -> Result<Files<'p>, Problem> {
    let script = &|| read_scripts(config, None, None, None).ok().flatten();
    let watch = matches!(project.building, Building::InPlace)
        .then(|| build::stale::Watch::before_build(config));
    let built = match &project.building {
        Building::Skipped => Built::Whole(None),
        Building::OfBase(base) => build::build(config, Some(base), progress, script)?,
        Building::InPlace => build::build(config, None, progress, script)?,
    };
    let cargo = match built {
        Built::Whole(cargo) => cargo,
        Built::UpTo(failed) => {
            *elf_path = config.elf.as_ref().map(|elf| elf.value.clone());
            return Unlinked::of_failed_link(config, failed).map(Files::from);
        }
    };
    watch.map(|watch| watch.refuse_leftover(cargo.as_ref())).transpose()?;
    *elf_path = match (&config.elf, &cargo) {
        (Some(elf), _) => Some(elf.value.clone()),
        (None, Some(cargo)) => Some(cargo.executable(config)?.path.clone()),
        (None, None) => None,
    };
    let has_typed_map = config.map.as_ref().is_some_and(|map| map.place.is_typed());
    if needs.elf == ElfNeed::Required && elf_path.is_none() && has_typed_map {
        return Unlinked::of_map(config, needs.regions).map(Files::from);
    }
    let is_typed = config.elf.as_ref().is_some_and(|elf| elf.place.is_typed());
    let path = match needs.elf {
        ElfNeed::Unread => None,
        ElfNeed::IfBuilt if !is_typed => elf_path.as_deref().filter(|path| path.exists()),
        _ => Some(elf_path.as_deref().ok_or_else(|| no_elf(config, project))?),
    };
    let at_key = |problem: Problem| problem.at(config.elf.as_ref().and_then(|elf| elf.excerpt()));
    let file = path.map(files::map).transpose().map_err(at_key)?;
    let elf = path.zip(file.as_deref()).map(|(path, bytes)| parse_elf(path, bytes));
    let link = LinkFiles::read(
        config,
        needs.regions,
        cargo.as_ref(),
        path,
        elf.transpose().map_err(at_key)?.as_ref(),
    )?;
    Ok(Files { cargo, elf: file, link, failure: None, is_preliminary: false, caveat: None })
}

pub fn parse_elf<'a>(path: &Path, bytes: &'a [u8]) -> Result<Elf<'a>, Problem> {
    Elf::parse(bytes).map_err(|error| error.in_file(path.shown()))
}

fn no_elf(config: &ImageConfig, project: &Project) -> Problem {
    let help = if matches!(project.building, Building::Skipped) && !config.build.is_empty() {
        "only the build can tell where cargo puts it; drop --no-build, or set `elf`"
    } else {
        "set `elf`, or give a `cargo build` command in `build`"
    };
    Problem::new(format!("image `{}` has no ELF", config.name))
        .at(config.place.excerpt())
        .help(help)
}
