//! Which images a run is about: those of budgets.toml, or the one on the command line.

use std::path::{Path, PathBuf};

use size_check_budget::config::{self, ImageConfig, RegionConfig, Stated};
use size_check_budget::{Problem, View, did_you_mean};

use crate::arguments::Options;
use crate::image::cannot_read;

const CONFIG_NAME: &str = "budgets.toml";

pub struct Plan<'a> {
    pub images: Vec<ImageConfig>,
    pub view: View,
    pub options: &'a Options,
}

impl<'a> Plan<'a> {
    pub fn new(options: &'a Options, view: View) -> Result<Self, Vec<Problem>> {
        let link_input = options.script.first().or(options.map.as_ref());
        let mut images = match (&options.elf, link_input) {
            (None, None) => configured_images(options)?,
            (None, Some(input)) if view != View::Regions => {
                let problem =
                    Problem::new(format!("there is no ELF to check against `{}`", input.display()));
                return Err(problem
                    .help("give the ELF as well; `size-check regions` reads a script alone")
                    .into());
            }
            (Some(name), _) | (None, Some(name)) => vec![ImageConfig {
                name: name.display().to_string(),
                elf: options.elf.clone().map(Stated::unplaced),
                linker_script: Some(Stated::unplaced(options.script.clone())),
                map: options.map.clone().map(Stated::unplaced),
                ..ImageConfig::default()
            }],
        };
        for image in &mut images {
            image.search_dirs.splice(0..0, options.library_path.iter().cloned());
            image.defsyms.retain(|(name, _)| options.defsym.iter().all(|(given, _)| given != name));
            image.defsyms.extend(options.defsym.iter().cloned());
            image.regions.extend(options.max.iter().map(|(name, max)| RegionConfig {
                name: name.clone(),
                max: Some(Stated::unplaced(*max)),
                ..RegionConfig::default()
            }));
        }
        Ok(Self { images, view, options })
    }

    pub fn selects(&self, image: &ImageConfig) -> bool {
        self.options.image.is_empty() || self.options.image.contains(&image.name)
    }

    /// Whether `image` is selected, or a selected one must keep clear of it.
    pub fn needs(&self, image: &ImageConfig) -> bool {
        let mut neighbours = self
            .images
            .iter()
            .filter(|other| self.selects(other))
            .flat_map(ImageConfig::neighbours);
        self.selects(image)
            || (self.view == View::Gate && neighbours.any(|name| name == image.name))
    }
}

fn configured_images(options: &Options) -> Result<Vec<ImageConfig>, Vec<Problem>> {
    let path = options.config.clone().map_or_else(nearest_config, Ok)?;
    let bytes = std::fs::read(&path).map_err(|cause| cannot_read(&path, &cause))?;
    let images = config::parse(&path, &bytes)?;
    let names = || images.iter().map(|image| image.name.as_str());
    let unknown = options.image.iter().filter(|wanted| !names().any(|name| name == *wanted));
    let problems: Vec<_> = unknown
        .map(|wanted| {
            Problem::new(format!("`{}` has no image `{wanted}`", path.display()))
                .help(did_you_mean(wanted, names()))
        })
        .collect();
    if problems.is_empty() { Ok(images) } else { Err(problems) }
}

/// As a relative path, so that reports do not name the machine's folders.
fn nearest_config() -> Result<PathBuf, Problem> {
    let here = std::env::current_dir().map_err(|cause| cannot_read(Path::new("."), &cause))?;
    let levels =
        here.ancestors().position(|folder| folder.join(CONFIG_NAME).exists()).ok_or_else(|| {
            Problem::new(format!("there is no {CONFIG_NAME} in `{}` or above it", here.display()))
                .help("write one, or check one ELF with `size-check fw.elf -T link.ld`")
        })?;
    Ok(std::iter::repeat_n("..", levels).chain([CONFIG_NAME]).collect())
}
