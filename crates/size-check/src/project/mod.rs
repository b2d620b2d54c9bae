//! The images that a run is about: finding them, building them and reading their files.

mod artifacts;
mod lanes;
mod link;
mod loaded;
mod reference;
mod schedule;
mod unlinked;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use size_check_analysis::{Image, Pattern, SourceRoot};
use size_check_base::{Problem, ShowPath, did_you_mean};
use size_check_budget::config::{ImageConfig, Stated};
use size_check_report::{About, Report};

use crate::build::BaseBuild;
use crate::options::Options;
use crate::system::files::{self, cannot_read, resolved};
pub use loaded::{ElfNeed, Loaded, Needs, parse_elf, saved};
pub use reference::{Builds, Measured, Pending, Reference, is_elf, is_map};

pub const CONFIG_NAME: &str = "budgets.toml";

pub struct Project {
    pub images: Vec<ImageConfig>,
    /// The names of the images to report on; empty for all.
    selection: HashSet<String>,
    /// None for an ELF on the command line alone.
    pub config_path: Option<PathBuf>,
    root: SourceRoot,
    pub building: Building,
    /// How many images may be built at once.
    pub jobs: usize,
}

pub enum Building {
    Skipped,
    InPlace,
    OfBase(BaseBuild),
}

impl Project {
    /// For a command that needs an ELF, or a map in its place.
    pub fn open(options: &Options) -> Result<Self, Vec<Problem>> {
        match options.link.script.first().filter(|_| options.link.map.is_none()) {
            Some(input) if options.elf.is_none() && !options.names_config() => {
                let message = format!("there is no ELF to check against `{}`", input.shown());
                let help = "give the ELF as well; `size-check regions` reads a script alone";
                Err(Problem::new(message).help(help).into())
            }
            _ => Self::open_any(options),
        }
    }

    /// The command line may name a script or a map alone.
    pub fn open_any(options: &Options) -> Result<Self, Vec<Problem>> {
        let typed =
            options.elf.as_ref().or(options.link.map.as_ref()).or(options.link.script.first());
        let mut project = match typed.filter(|_| !options.names_config()) {
            None => Self::of_config(options)?,
            Some(file) => {
                let image = ImageConfig {
                    name: file.shown(),
                    linker_script: Some(Stated::typed(Vec::new())),
                    ..ImageConfig::default()
                };
                Self::new(vec![image], None, Building::InPlace)
            }
        };
        if typed.is_some() {
            project.replace_files(options)?;
        }
        for image in &mut project.images {
            image.search_dirs.splice(0..0, options.link.library_path.iter().cloned());
            image
                .defsyms
                .retain(|(name, _)| options.link.defsym.iter().all(|(given, _)| given != name));
            image.defsyms.extend(options.link.defsym.iter().cloned());
        }
        if options.no_build {
            project.building = Building::Skipped;
        }
        project.jobs = options.jobs.map_or(1, usize::from);
        Ok(project)
    }

    pub fn new(images: Vec<ImageConfig>, config_path: Option<PathBuf>, building: Building) -> Self {
        let folder = config_path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let folder = files::canonical(folder).unwrap_or_default();
        let depth = files::depth_in_checkout(&folder).unwrap_or(0);
        let root = SourceRoot::new(&folder.shown(), depth);
        Self { images, selection: HashSet::new(), config_path, root, building, jobs: 1 }
    }

    fn of_config(options: &Options) -> Result<Self, Vec<Problem>> {
        let path = options.config.clone().map_or_else(nearest_config, Ok)?;
        let images = read_config(&path)?;
        let mut project = Self::new(images, Some(path), Building::InPlace);
        project.select(&options.image)?;
        Ok(project)
    }

    /// Keeps the report to the images that these names or patterns pick. With none, it has all.
    pub fn select(&mut self, patterns: &[String]) -> Result<(), Vec<Problem>> {
        let names = || self.images.iter().map(|image| image.name.as_str());
        let mut problems = Vec::new();
        for pattern in patterns {
            // A name that has a wildcard of its own picks only itself.
            let is_name = names().any(|name| name == pattern);
            let is_picked =
                |name: &&str| if is_name { name == pattern } else { picks(pattern, name) };
            let picked: Vec<_> = names().filter(is_picked).map(str::to_owned).collect();
            if picked.is_empty() {
                let file = self.config_path.as_deref().unwrap_or(CONFIG_NAME.as_ref()).shown();
                let problem = Problem::new(format!("`{file}` has no image `{pattern}`"));
                problems.push(problem.help(did_you_mean(pattern, names())));
            }
            self.selection.extend(picked);
        }
        if problems.is_empty() { Ok(()) } else { Err(problems) }
    }

    /// Puts the ELF, the scripts and the map of the command line in the place of the image's own.
    fn replace_files(&mut self, options: &Options) -> Result<(), Problem> {
        let selected: Vec<_> =
            (0..self.images.len()).filter(|&it| self.selects(&self.images[it])).collect();
        let [index] = selected[..] else {
            let problem =
                Problem::new("files on the command line belong to one image, not to several");
            return Err(problem.help("pick it with --image"));
        };
        let image = &mut self.images[index];
        if let Some(elf) = &options.elf {
            if image.elf.as_ref().is_none_or(|own| resolved(&own.value) != resolved(elf)) {
                image.map = None;
            }
            image.elf = Some(Stated::typed(elf.clone()));
            image.build.clear();
        }
        if !options.link.script.is_empty() {
            image.linker_script = Some(Stated::typed(options.link.script.clone()));
            image.link_dir = Some(PathBuf::new());
        }
        image.map = options.link.map.clone().map(Stated::typed).or(image.map.take());
        Ok(())
    }

    pub fn selects(&self, image: &ImageConfig) -> bool {
        self.selection.is_empty() || self.selection.contains(&image.name)
    }

    pub fn selected(&self) -> Vec<&ImageConfig> {
        self.images.iter().filter(|image| self.selects(image)).collect()
    }

    /// Builds each selected image, and puts `question` to it.
    pub fn ask<V: Send + Sync>(
        &self,
        question: impl Fn(&Image, &mut About) -> Result<V, Problem> + Sync,
    ) -> Report<V> {
        let answer = |loaded: Loaded| loaded.ask(&[], &question);
        Report::of_images(self.for_each_image(&self.selected(), Needs::ELF, answer))
    }
}

/// Whether a name or a pattern of `--image` picks the image `name`.
pub fn picks(pattern: &str, name: &str) -> bool {
    Pattern::new(pattern).matches(name)
}

pub fn read_config(path: &Path) -> Result<Vec<ImageConfig>, Vec<Problem>> {
    size_check_budget::parse_config(path, &files::map(path)?)
}

/// As a relative path, so that reports do not name the machine's folders.
pub fn nearest_config() -> Result<PathBuf, Problem> {
    let here = std::env::current_dir().map_err(|cause| cannot_read(Path::new("."), &cause))?;
    let levels = here.ancestors().position(|folder| folder.join(CONFIG_NAME).exists());
    let levels = levels.ok_or_else(|| {
        Problem::new(format!("there is no {CONFIG_NAME} in `{}` or above it", here.shown()))
            .help("`size-check init` writes one; `size-check ELF -T SCRIPT` needs none")
    })?;
    Ok(std::iter::repeat_n("..", levels).chain([CONFIG_NAME]).collect())
}
