//! Measures the files that a build makes beside its ELF.
//!
//! A file that is named after the ELF, as `app.signed.bin` is after `app.elf`, is taken to be made
//! from it. It is refused if it is older, since its size would be that of an earlier build.

use std::path::Path;
use std::time::{Duration, SystemTime};

use size_check_base::{Problem, ShowPath, Size};
use size_check_budget::config::{Artifact, ImageConfig};
use size_check_budget::{ArtifactFigures, Total};

use crate::build::paths;
use crate::system::files::{cannot_read, date};

/// Copying or unpacking a build gives its files new dates, in any order.
const COPYING_TIME: Duration = Duration::from_secs(2);

pub struct Watch<'a> {
    config: &'a ImageConfig,
    started: SystemTime,
    dates_before: Vec<Option<SystemTime>>,
}

impl<'a> Watch<'a> {
    pub fn before_build(config: &'a ImageConfig) -> Self {
        let dates_before = config.artifacts.iter().map(|it| date(&it.path.value)).collect();
        Self { config, started: SystemTime::now(), dates_before }
    }

    /// Call it before the next build starts, which may write the same files.
    pub fn measure(self, elf: Option<&Path>) -> Vec<Result<ArtifactFigures, Problem>> {
        let artifacts = self.config.artifacts.iter().zip(&self.dates_before);
        let measured = artifacts.map(|(Artifact { path, max }, date_before)| {
            let used = size_of(&path.value).map_err(|problem| problem.at(path.excerpt()))?;
            let is_untouched = date(&path.value) == *date_before;
            if let Some(elf) = elf.filter(|elf| is_untouched && self.predates(&path.value, elf)) {
                let (own, elf) = (path.value.shown(), elf.shown());
                let message = format!("`{own}` is left from an earlier build: `{elf}` is newer");
                return Err(Problem::new(message).at(path.excerpt()).help(HELP));
            }
            let total = Total { used, max: Some(max.clone()), previous: None };
            Ok(ArtifactFigures { path: paths::spelled(&path.value), total })
        });
        measured.collect()
    }

    fn predates(&self, artifact: &Path, elf: &Path) -> bool {
        let Some((made, linked)) = date(artifact).zip(date(elf)) else { return false };
        let age = linked.duration_since(made).unwrap_or_default();
        let was_just_linked = (self.started..SystemTime::now()).contains(&linked);
        let suffix = paths::name(artifact).strip_prefix(paths::stem(elf));
        suffix.is_some_and(|suffix| suffix.starts_with(['.', '-', '_']))
            && age > if was_just_linked { Duration::ZERO } else { COPYING_TIME }
    }
}

const HELP: &str = "add the command that makes it to `build`, or correct `path`";

fn size_of(path: &Path) -> Result<Size, Problem> {
    let file = std::fs::metadata(path).map_err(|cause| cannot_read(path, &cause).help(HELP))?;
    let refuse = |cause| Problem::new(format!("the artifact `{}` is {cause}", path.shown()));
    match file.len() {
        _ if !file.is_file() => Err(refuse("not a regular file")),
        // A tool that fails after the shell has opened its output leaves this.
        0 => Err(refuse("empty").help("see whether the command that makes it failed")),
        length => Ok(Size(length)),
    }
}
