//! Keeps the files that a run writes away from those that it reads, and from each other.

use std::path::{Path, PathBuf};

use size_check_base::{Problem, ShowPath};
use size_check_budget::Baseline;
use size_check_budget::config::ImageConfig;

use crate::options::Options;
use crate::project::{nearest_config, read_config};
use crate::system::files::{self, resolved};

/// The files that a run reads, each with what it is.
#[derive(Default)]
pub struct Claimed(Vec<(PathBuf, &'static str)>);

impl Claimed {
    /// The files that `options` names, and those that its budgets.toml does.
    pub fn inputs_of(options: &Options) -> Self {
        let mut claimed = Self::default();
        let config = options.config.clone().or_else(|| nearest_config().ok());
        let images = config.as_deref().and_then(|path| read_config(path).ok());
        images.iter().flatten().for_each(|image| claimed.add_image(image));
        claimed.add(config, "the budgets file");
        claimed.add(
            options.elf.iter().chain(&options.link.script).chain(&options.link.map),
            "an input",
        );
        claimed
    }

    pub fn add(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>, what: &'static str) {
        self.0.extend(paths.into_iter().map(|path| (resolved(path.as_ref()), what)));
    }

    fn add_image(&mut self, image: &ImageConfig) {
        let scripts = image.linker_script.iter().flat_map(|scripts| &scripts.value);
        let link_dir = image.link_dir.as_ref().unwrap_or(&image.folder);
        self.add(scripts.map(|script| link_dir.join(script)), "a linker script");
        self.add(image.elf.iter().map(|elf| &elf.value), "an image's ELF");
        self.add(image.map.iter().map(|map| &map.value), "a map file");
        self.add(image.artifacts.iter().map(|artifact| &artifact.path.value), "an artifact");
    }

    /// Claims `path` for `--report`.
    pub fn take_for_report(&mut self, path: &Path) -> Result<(), Problem> {
        let is_baseline = files::map(path).is_ok_and(|bytes| Baseline::is_meant(&bytes));
        self.take(path, "--report", "another report", is_baseline.then_some("a baseline"))
    }

    /// Claims `path` for `--save-baseline`. Only a build tells the names of some inputs, such as
    /// cargo's ELF and an included script, so the contents of the file decide as well.
    pub fn take_for_baseline(&mut self, path: &Path) -> Result<(), Problem> {
        let is_other = |bytes: &[u8]| !bytes.is_empty() && !Baseline::is_meant(bytes);
        let is_other = files::map(path).is_ok_and(|bytes| is_other(&bytes));
        self.take(
            path,
            "--save-baseline",
            "the baseline to save",
            is_other.then_some("no baseline"),
        )
    }

    fn take(
        &mut self,
        path: &Path,
        option: &str,
        what: &'static str,
        by_contents: Option<&str>,
    ) -> Result<(), Problem> {
        let real = resolved(path);
        let claimed = self.0.iter().find(|(known, _)| *known == real).map(|(_, what)| *what);
        let problem = claimed.or(by_contents).map(|it| {
            Problem::new(format!("{option} would overwrite `{}`, which is {it}", path.shown()))
                .help("give it another name")
        });
        self.0.push((real, what));
        problem.map_or(Ok(()), Err)
    }
}
