//! What goes with an ELF.

use std::path::Path;

use size_check_analysis::{Attribution, AttributionError, Depth, Layout, Project};
use size_check_linker::{MapFile, Script};

use crate::Problem;

/// What the linker was given, and what it wrote beside the ELF.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub elf_path: &'a Path,
    /// The scripts, or the map file's regions where that is all; empty if there is neither.
    pub script: &'a Script,
    /// The regions of a map file that is given beside the scripts.
    pub map: Option<&'a Script>,
    /// The map file itself, which is parsed only if its input sections are wanted.
    pub map_file: Option<(&'a Path, &'a [u8])>,
    pub project: &'a Project,
}

impl Inputs<'_> {
    pub(crate) fn parse_map(&self) -> Result<Option<MapFile<'_>>, Problem> {
        Ok(self.map_file.map(|(path, bytes)| MapFile::parse(path, bytes)).transpose()?)
    }

    pub(crate) fn attribute(&self, layout: &Layout, depth: Depth) -> Result<Attribution, Problem> {
        let map = self.parse_map()?;
        let elf = self.elf_path.display();
        Attribution::new(layout, map.as_ref(), self.project, depth).map_err(|error| match error {
            AttributionError::Dwarf(error) => Problem::in_file(&elf, &error),
            AttributionError::OtherLink(section) => self.other_link(&section),
        })
    }

    pub(crate) fn other_link(&self, section: &str) -> Problem {
        let elf = self.elf_path.display();
        let map = self.map_file.map_or(Path::new(""), |(path, _)| path).display();
        Problem::new(format!(
            "`{map}` is not the map of `{elf}`: they disagree on section `{section}`"
        ))
        .help("link again, so that one link writes both")
    }

    /// Every script and map file that was read.
    pub(crate) fn paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        let scripts = self.script.files.iter().map(|file| file.path.as_path());
        for path in scripts.chain(self.map_file.map(|(path, _)| path)) {
            let path = path.display().to_string();
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        paths
    }
}
