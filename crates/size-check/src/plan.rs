//! Which images a run is about, and what it wants to know of them.

use std::path::{Path, PathBuf};

use size_check_analysis::{Depth, Project};
use size_check_budget::config::{self, ImageConfig, Stated};
use size_check_budget::{Baseline, BaselineImage, FileBytes, Problem, Report, View, did_you_mean};
use size_check_report::Format;

use crate::arguments::Options;
use crate::build::BaseBuild;
use crate::files::{self, cannot_read};
use crate::image::Loaded;

pub const CONFIG_NAME: &str = "budgets.toml";

pub struct Plan {
    pub images: Vec<ImageConfig>,
    /// The names of the images to report on; empty for all.
    pub selection: Vec<String>,
    /// None for an ELF on the command line alone.
    pub config_path: Option<PathBuf>,
    pub project: Project,
    pub view: View,
    pub runs_builds: bool,
    /// Set where the images are those of the merge base.
    pub base: Option<BaseBuild>,
    pub symbols: Option<Depth>,
    pub is_saved: bool,
    pub deny_warnings: bool,
    /// What `why` asks about.
    pub symbol: String,
    /// What `unused` is given beside the ELF.
    pub objects: Vec<(PathBuf, FileBytes)>,
}

impl Plan {
    pub fn new(options: &Options, view: View) -> Result<Self, Vec<Problem>> {
        let link_input = options.script.first().or(options.map.as_ref());
        let mut plan = match (&options.elf, link_input) {
            (None, None) => Self::of_config(options, view)?,
            _ if options.names_config() => Self::of_config(options, view)?,
            (None, Some(input)) if view != View::Regions => {
                let message = format!("there is no ELF to check against `{}`", input.display());
                let help = "give the ELF as well; `size-check regions` reads a script alone";
                return Err(Problem::new(message).help(help).into());
            }
            (Some(name), _) | (None, Some(name)) => {
                let image = ImageConfig {
                    name: name.display().to_string(),
                    linker_script: Some(Stated::unplaced(Vec::new())),
                    ..ImageConfig::default()
                };
                Self::of_images(vec![image], None, view)
            }
        };
        if options.elf.is_some() || link_input.is_some() {
            replace_files(&mut plan, options)?;
        }
        for image in &mut plan.images {
            image.search_dirs.splice(0..0, options.library_path.iter().cloned());
            image.defsyms.retain(|(name, _)| options.defsym.iter().all(|(given, _)| given != name));
            image.defsyms.extend(options.defsym.iter().cloned());
        }
        Ok(Self {
            runs_builds: !options.no_build,
            symbols: Self::symbols_for(options, view),
            ..plan
        })
    }

    fn of_config(options: &Options, view: View) -> Result<Self, Vec<Problem>> {
        let path = options.config.clone().map_or_else(nearest_config, Ok)?;
        let images = config::parse(&path, &files::map(&path)?)?;
        let names = || images.iter().map(|image| image.name.as_str());
        let unknown = options.image.iter().filter(|wanted| !names().any(|name| name == *wanted));
        let problems: Vec<_> = unknown
            .map(|wanted| {
                Problem::new(format!("`{}` has no image `{wanted}`", path.display()))
                    .help(did_you_mean(wanted, names()))
            })
            .collect();
        if !problems.is_empty() {
            return Err(problems);
        }
        Ok(Self { selection: options.image.clone(), ..Self::of_images(images, Some(path), view) })
    }

    pub fn of_images(images: Vec<ImageConfig>, config_path: Option<PathBuf>, view: View) -> Self {
        let folder = config_path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let folder = std::fs::canonicalize(files::or_here(folder)).unwrap_or_default();
        let depth = files::depth_in_checkout(&folder).unwrap_or(0);
        // Windows marks a canonical path in a way that no compiler records.
        let project = Project::new(folder.to_string_lossy().trim_start_matches(r"\\?\"), depth);
        Self {
            images,
            selection: Vec::new(),
            config_path,
            project,
            view,
            runs_builds: true,
            base: None,
            symbols: None,
            is_saved: false,
            deny_warnings: false,
            symbol: String::new(),
            objects: Vec::new(),
        }
    }

    /// How much the formats that are asked for show of every symbol.
    pub fn symbols_for(options: &Options, view: View) -> Option<Depth> {
        let depths = options.formats().filter_map(|format| match (format, view) {
            (Format::Markdown | Format::Github, View::Gate) => Some(Depth::Symbols),
            (Format::Html, View::Gate | View::Top(_) | View::Diff(_)) => Some(Depth::Files),
            _ => None,
        });
        depths.max()
    }

    pub fn selects(&self, image: &ImageConfig) -> bool {
        self.selection.is_empty() || self.selection.contains(&image.name)
    }

    pub fn selected(&self) -> impl Iterator<Item = &ImageConfig> {
        self.images.iter().filter(|image| self.selects(image))
    }

    /// Whether `image` is selected, or a selected one must keep clear of it.
    pub fn needs(&self, image: &ImageConfig) -> bool {
        let mut neighbours = self.selected().flat_map(ImageConfig::neighbours);
        self.selects(image)
            || (self.view == View::Gate && neighbours.any(|name| name == image.name))
    }

    /// The images of `loaded` to report on.
    pub fn reported<'l, 'a>(&self, loaded: &'l [Option<Loaded<'a>>]) -> Vec<&'l Loaded<'a>> {
        loaded.iter().flatten().filter(|loaded| self.selects(loaded.config)).collect()
    }

    /// What `report`, which this plan made with `is_saved`, has measured.
    pub fn baseline_of(&self, report: &Report) -> Baseline {
        let images = self.selected().zip(&report.images).filter_map(|(config, report)| {
            let name = config.stated_name().map(str::to_owned);
            Some(BaselineImage { name, contents: report.contents.clone()? })
        });
        Baseline { images: images.collect() }
    }
}

/// Puts the ELF, the scripts and the map of the command line in the place of the image's own.
fn replace_files(plan: &mut Plan, options: &Options) -> Result<(), Problem> {
    let selected: Vec<_> =
        (0..plan.images.len()).filter(|&i| plan.selects(&plan.images[i])).collect();
    let [index] = selected[..] else {
        let problem = Problem::new("files on the command line belong to one image, not to several");
        return Err(problem.help("pick it with --image"));
    };
    let image = &mut plan.images[index];
    if let Some(elf) = &options.elf {
        let canonical = |path: &Path| std::fs::canonicalize(path).ok();
        if image.elf.as_ref().is_none_or(|own| canonical(&own.value) != canonical(elf)) {
            image.map = None;
        }
        image.elf = Some(Stated::unplaced(elf.clone()));
        image.build.clear();
    }
    if !options.script.is_empty() {
        image.linker_script = Some(Stated::unplaced(options.script.clone()));
        image.link_dir = Some(PathBuf::new());
    }
    image.map = options.map.clone().map(Stated::unplaced).or(image.map.take());
    Ok(())
}

/// As a relative path, so that reports do not name the machine's folders.
pub fn nearest_config() -> Result<PathBuf, Problem> {
    let here = std::env::current_dir().map_err(|cause| cannot_read(Path::new("."), &cause))?;
    let levels = here.ancestors().position(|folder| folder.join(CONFIG_NAME).exists());
    let levels = levels.ok_or_else(|| {
        Problem::new(format!("there is no {CONFIG_NAME} in `{}` or above it", here.display()))
            .help("`size-check init` writes one; `size-check ELF -T SCRIPT` needs none")
    })?;
    Ok(std::iter::repeat_n("..", levels).chain([CONFIG_NAME]).collect())
}
