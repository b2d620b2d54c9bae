//! The older build that a run is held against.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use memmap2::Mmap;
use size_check_analysis::{Breakdown, pair_images};
use size_check_base::parallel::beside;
use size_check_base::{Problem, ShowPath, Size};
use size_check_budget::config::ImageConfig;
use size_check_budget::{Baseline, Older};
use size_check_linker::MapFile;
use size_check_report::{PerImage, Report};

use super::schedule::in_parallel;
use super::{Loaded, Needs, Project};
use crate::system::files;

pub struct Reference {
    /// What a report calls it.
    pub title: String,
    pub builds: Builds,
}

pub enum Builds {
    Measured(Measured),
    /// It is laid out by the newer build's script.
    Elf {
        /// Or a map in its place.
        elf: (PathBuf, Mmap),
        map: Option<(PathBuf, Mmap)>,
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

/// An image's older build, which another thread measures while the newer one is read.
pub struct Pending<'a> {
    measure: &'a (dyn Fn() -> Result<Older, Vec<Problem>> + Sync),
    older: OnceLock<Result<Older, Vec<Problem>>>,
    needs_stack: &'a AtomicBool,
}

impl Pending<'_> {
    /// Spares it the analysis of its stack, unless that has begun.
    pub fn do_without_stack(&self) {
        self.needs_stack.store(false, Relaxed);
    }

    /// Waits for it.
    pub fn get(&self) -> &Older {
        self.older.get_or_init(self.measure).as_ref().unwrap_or(&Older::Unmeasured)
    }
}

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x7fELF")
}

pub fn is_map(bytes: &[u8]) -> bool {
    !is_elf(bytes) && !Baseline::is_meant(bytes) && MapFile::is_map(bytes)
}

impl Reference {
    pub fn read(path: &Path, map: Option<&Path>) -> Result<Self, Problem> {
        let bytes = files::map(path)?;
        let builds = if is_elf(&bytes) {
            let map = map.map(|map| files::map(map).map(|bytes| (map.to_owned(), bytes)));
            Builds::Elf { elf: (path.to_owned(), bytes), map: map.transpose()? }
        } else if is_map(&bytes) {
            let map = Some((path.to_owned(), files::map(path)?));
            Builds::Elf { elf: (path.to_owned(), bytes), map }
        } else {
            Builds::Measured(Measured {
                baseline: Baseline::parse(path, &bytes)?,
                ..<_>::default()
            })
        };
        Ok(Self { title: path.shown(), builds })
    }

    /// Builds `images`, and lets `answer` hold each against its older build.
    pub fn compare<V: Send + Sync>(
        mut self,
        project: &Project,
        images: &[&ImageConfig],
        needs: Needs,
        answer: impl Fn(&Loaded, &Pending) -> PerImage<V> + Sync,
    ) -> Result<Report<V>, Problem> {
        self.require_clear_pairs(project)?;
        // A build may overwrite the older files, so they are copied ahead of it.
        if let Builds::Elf { elf, map } = &mut self.builds
            && images.iter().any(|image| !image.build.is_empty())
        {
            for (_, bytes) in map.iter_mut().chain([elf]) {
                *bytes = files::detach(bytes)?;
            }
        }
        let may_be_renamed = |older: &Measured| {
            !self.gone(project).is_empty() && images.iter().any(|it| older.lacks(it.stated_name()))
        };
        // Telling a renamed image takes the contents of all of them.
        if matches!(&self.builds, Builds::Measured(older) if may_be_renamed(older)) {
            return Ok(self.compare_loaded(project, &project.load_all(images, needs), answer));
        }
        let images = project.for_each_image(images, needs, |it| self.hold(project, &it, &answer));
        Ok(Report {
            gone: self.gone(project),
            baseline: Some(self.title),
            ..Report::of_images(images)
        })
    }

    pub fn compare_loaded<V: Send + Sync>(
        mut self,
        project: &Project,
        loaded: &[Loaded],
        answer: impl Fn(&Loaded, &Pending) -> PerImage<V> + Sync,
    ) -> Report<V> {
        if let Builds::Measured(older) = &mut self.builds {
            let selected = || loaded.iter().filter(|it| project.selects(it.config));
            let names: Vec<_> = project.images.iter().map(ImageConfig::stated_name).collect();
            older.recognise(
                &names,
                selected().map(|it| (it.config.stated_name(), || it.contents().ok())),
            );
            let limited = selected().map(|it| it.config).filter(|config| config.limits_growth());
            older.blame_unmeasured(&names, limited.filter_map(ImageConfig::stated_name));
        }
        let images = in_parallel(loaded, &|it| self.hold(project, it, &answer));
        Report { gone: self.gone(project), baseline: Some(self.title), ..Report::of_images(images) }
    }

    fn hold<V: Send + Sync>(
        &self,
        project: &Project,
        loaded: &Loaded,
        answer: impl Fn(&Loaded, &Pending) -> PerImage<V> + Sync,
    ) -> PerImage<V> {
        let needs_stack = &AtomicBool::new(true);
        let measure = || match &self.builds {
            _ if !project.selects(loaded.config) => Ok(Older::NoBaseline),
            Builds::Measured(older) => older.of(loaded.config.stated_name()),
            Builds::Elf { elf: (path, bytes), map } => {
                let map = map.as_ref().map(|(path, bytes)| (&**path, &**bytes));
                loaded
                    .saved_of((path, bytes), map, || needs_stack.load(Relaxed))
                    .map(Older::of_saved)
            }
        };
        let pending = Pending { measure: &measure, older: OnceLock::new(), needs_stack };
        let mut image = match self.builds {
            Builds::Elf { .. } => beside(|| answer(loaded, &pending), &|| _ = pending.get()),
            Builds::Measured(_) => answer(loaded, &pending),
        };
        let older = pending.older.into_inner().unwrap_or_else(measure);
        // An image that could not be read at all has said why, and the older build adds nothing.
        image
            .about
            .problems
            .extend(older.err().filter(|_| image.about.figures.is_some()).into_iter().flatten());
        image
    }

    /// Refuses a reference of which it is unclear which image it is the older build of.
    fn require_clear_pairs(&self, project: &Project) -> Result<(), Problem> {
        let names: Vec<_> = match &self.builds {
            Builds::Measured(older) => {
                older.baseline.images.iter().map(|it| it.name.as_deref()).collect()
            }
            Builds::Elf { .. } => vec![None],
        };
        let selected: Vec<_> = project.selected().iter().map(|image| image.stated_name()).collect();
        let cause = match (&names[..], &selected[..]) {
            ([None], [_, _, ..]) => "is one ELF, and there are several images",
            ([_, _, ..], [None]) => "has several images, and there is one ELF",
            _ => return Ok(()),
        };
        Err(Problem::new(format!("`{}` {cause}", self.title)).help("pick one with --image"))
    }

    fn gone(&self, project: &Project) -> Vec<String> {
        let Builds::Measured(older) = &self.builds else { return Vec::new() };
        older.gone(&project.images.iter().map(ImageConfig::stated_name).collect::<Vec<_>>())
    }
}

/// An image's name is None where it is an ELF with no budgets.toml.
impl Measured {
    pub fn of(&self, name: Option<&str>) -> Result<Older, Vec<Problem>> {
        let older = self.older_name(name);
        if let Some(problems) = older.and_then(|older| self.failures.get(older)) {
            return Err(problems.clone());
        }
        Ok(self.baseline.find(older).map_or(Older::Absent, |found| Older::Build {
            contents: found.contents.clone(),
            stack: found.stack.clone(),
            previous_name: older.filter(|_| older != name).map(str::to_owned),
            surplus: older
                .and_then(|older| self.path_surplus.get(older).copied())
                .unwrap_or_default(),
        }))
    }

    /// The older images that none of `today` continues.
    pub fn gone(&self, today: &[Option<&str>]) -> Vec<String> {
        let kept = today.iter().filter_map(|&name| self.baseline.find(self.older_name(name)));
        let kept: Vec<_> = kept.map(|image| &image.name).collect();
        let gone = self.baseline.images.iter().filter(|image| !kept.contains(&&image.name));
        gone.filter_map(|image| image.name.clone()).collect()
    }

    /// Finds, from its contents, the older form of each of `images` that has none by name.
    pub fn recognise<'a>(
        &mut self,
        today: &[Option<&str>],
        images: impl Iterator<Item = (Option<&'a str>, impl FnOnce() -> Option<Arc<Breakdown>>)>,
    ) {
        let gone = self.gone(today);
        let orphans = images.filter(|(name, _)| !gone.is_empty() && self.lacks(*name));
        let orphans: Vec<_> =
            orphans.filter_map(|(name, contents)| Some((name?, contents()?))).collect();
        let gone = gone
            .iter()
            .filter_map(|it| Some((&**it, self.baseline.find(Some(it))?.contents.clone())));
        self.renamed.extend(pair_images(&gone.collect::<Vec<_>>(), &orphans));
    }

    /// An older image that could not be measured may be the one that an orphan continues.
    fn blame_unmeasured<'a>(
        &mut self,
        today: &[Option<&str>],
        images: impl Iterator<Item = &'a str>,
    ) {
        let is_unclaimed =
            |older: &&String| today.iter().all(|&it| self.older_name(it) != Some(older));
        let Some(older) = self.failures.keys().filter(is_unclaimed).min().cloned() else { return };
        let orphans: Vec<_> = images.filter(|name| self.lacks(Some(name))).collect();
        self.renamed.extend(orphans.into_iter().map(|name| (name.to_owned(), older.clone())));
    }

    fn lacks(&self, name: Option<&str>) -> bool {
        matches!(self.of(name), Ok(Older::Absent))
    }

    fn older_name<'a>(&'a self, name: Option<&'a str>) -> Option<&'a str> {
        name.map(|name| self.renamed.get(name).map_or(name, String::as_str))
    }
}
