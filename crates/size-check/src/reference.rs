//! The older build that a run is held against.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use size_check_budget::config::ImageConfig;
use size_check_budget::{Baseline, Older, Problem, gone_images};
use size_check_elf::Size;

use crate::files;
use crate::image::Loaded;
use crate::plan::Plan;

pub struct Reference {
    /// What a report calls it.
    pub title: String,
    pub builds: Builds,
}

pub enum Builds {
    Measured(Measured),
    /// It is laid out by the newer build's script. It is copied, as that build may overwrite it.
    Elf {
        elf: (PathBuf, Vec<u8>),
        map: Option<(PathBuf, Vec<u8>)>,
    },
}

#[derive(Default)]
pub struct Measured {
    pub baseline: Baseline,
    /// Why these images could not be measured.
    pub failures: HashMap<String, Vec<Problem>>,
    /// The older name of each of today's images that had another.
    pub renamed: HashMap<String, String>,
    /// By image: how much larger the merge base may be for the length of its own path alone.
    pub path_surplus: HashMap<String, Size>,
}

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF")
}

impl Reference {
    pub fn read(path: &Path, map: Option<&Path>) -> Result<Self, Problem> {
        let bytes = files::map(path)?;
        let builds = if is_elf(&bytes) {
            let map = map.map(|map| files::map(map).map(|bytes| (map.to_owned(), bytes.to_vec())));
            Builds::Elf { elf: (path.to_owned(), bytes.to_vec()), map: map.transpose()? }
        } else {
            Builds::Measured(Measured {
                baseline: Baseline::parse(path, &bytes)?,
                ..<_>::default()
            })
        };
        Ok(Self { title: path.display().to_string(), builds })
    }

    /// Refuses a reference of which it is unclear which image it is the older build of.
    pub fn fitted_to(self, plan: &Plan) -> Result<Self, Problem> {
        let names: Vec<_> = match &self.builds {
            Builds::Measured(Measured { baseline, .. }) => {
                baseline.images.iter().map(|image| image.name.as_deref()).collect()
            }
            Builds::Elf { .. } => vec![None],
        };
        let selected: Vec<_> = plan.selected().map(|image| image.stated_name()).collect();
        let cause = match (&names[..], &selected[..]) {
            ([None], [_, _, ..]) => "is one ELF, and there are several images",
            ([_, _, ..], [None]) => "has several images, and there is one ELF",
            _ => return Ok(self),
        };
        Err(Problem::new(format!("`{}` {cause}", self.title)).help("pick one with --image"))
    }

    /// The older images that none of today's continues.
    pub fn gone(&self, plan: &Plan) -> Vec<String> {
        let Builds::Measured(older) = &self.builds else { return Vec::new() };
        gone_images(&older.baseline, plan.images.iter().map(|image| older.name_of(image)))
    }

    /// Finds the older form of each image of `today` that has none by name, from its contents.
    pub fn recognise(&mut self, plan: &Plan, today: &[&Loaded]) {
        let gone = self.gone(plan);
        let Builds::Measured(older) = &mut self.builds else { return };
        let orphans = today.iter().filter(|it| matches!(older.of(it.config), Ok(Older::Absent)));
        let orphans: Vec<_> = orphans.collect();
        let contents = orphans.iter().filter(|_| !gone.is_empty());
        let contents: Vec<_> =
            contents.filter_map(|it| Some((&*it.config.name, it.measure(plan)?))).collect();
        older.renamed.extend(older.baseline.recognise(&gone, &contents));

        // One of the images that could not be measured may be the older form that is wanted.
        let is_unclaimed = |name: &String| {
            plan.images.iter().all(|image| older.name_of(image) != Some(name.as_str()))
        };
        let unmeasured = older.failures.iter().filter(|(name, _)| is_unclaimed(name));
        let Some((name, _)) = unmeasured.min_by_key(|(name, _)| *name) else { return };
        let name = name.clone();
        for orphan in orphans.iter().filter(|it| it.config.limits_growth()) {
            older.renamed.entry(orphan.config.name.clone()).or_insert(name.clone());
        }
    }

    /// Refuses a baseline file in which every image would count as new, and so escape `max-growth`.
    pub fn require_a_shared_image(&self, plan: &Plan) -> Result<(), Problem> {
        let Builds::Measured(older) = &self.builds else { return Ok(()) };
        let gone = self.gone(plan);
        if gone.len() < older.baseline.images.len() || !plan.selected().any(|it| it.limits_growth())
        {
            return Ok(());
        }
        let message = format!(
            "`{}` has none of these images, so growth cannot be measured: it has `{}`",
            self.title,
            gone.join("`, `")
        );
        Err(Problem::new(message).help("give this project's baseline, or save a new one"))
    }
}

impl Measured {
    fn name_of<'a>(&'a self, image: &'a ImageConfig) -> Option<&'a str> {
        self.renamed.get(&image.name).map(String::as_str).or(image.stated_name())
    }

    pub fn of(&self, image: &ImageConfig) -> Result<Older<'_>, Vec<Problem>> {
        let name = self.name_of(image);
        if let Some(problems) = name.and_then(|name| self.failures.get(name)) {
            return Err(problems.clone());
        }
        Ok(self.baseline.find(name).map_or(Older::Absent, |found| Older::Build {
            contents: &found.contents,
            previous_name: self.renamed.get(&image.name).map(String::as_str),
            surplus: name.and_then(|name| self.path_surplus.get(name).copied()).unwrap_or_default(),
        }))
    }
}
