//! The older build that a run is held against.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use size_check_budget::{Baseline, Problem};

use crate::files;
use crate::plan::Plan;

pub struct Reference {
    /// What a report calls it.
    pub title: String,
    pub builds: Builds,
}

pub enum Builds {
    Measured {
        baseline: Baseline,
        /// Why these images of the merge base could not be measured.
        failures: HashMap<String, Vec<Problem>>,
    },
    /// It is laid out by the newer build's script. It is copied, as that build may overwrite it.
    Elf { elf: (PathBuf, Vec<u8>), map: Option<(PathBuf, Vec<u8>)> },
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
            Builds::Measured { baseline: Baseline::parse(path, &bytes)?, failures: HashMap::new() }
        };
        Ok(Self { title: path.display().to_string(), builds })
    }

    /// Refuses a reference of which it is unclear which image it is the older build of.
    pub fn fitted_to(self, plan: &Plan) -> Result<Self, Problem> {
        let names: Vec<_> = match &self.builds {
            Builds::Measured { baseline, .. } => {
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
}
