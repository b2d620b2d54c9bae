//! Finds a link in a build.ninja that CMake or Meson wrote.

use std::path::Path;

use super::link_command::{LinkCommand, LinkInputs};
use super::system::{Build, BuildSystem, Found, Request};
use super::{paths, shell};
use crate::system::files;

/// The variables in which those two put a link's options.
const LINK_VARIABLES: &[&str] =
    &["FLAGS", "LINK_FLAGS", "LINK_PATH", "LINK_LIBRARIES", "LINK_ARGS"];

pub struct Ninja;

impl BuildSystem for Ninja {
    fn find(&self, elf: &Path, _: &Request) -> Option<Found> {
        elf.ancestors().skip(1).find_map(|folder| {
            let statement = Statement::of(elf, folder, "build.ninja")?;
            let mut build = Build::of(&["ninja", "-C", &paths::spelled(folder), &statement.output]);
            build
                .remarks
                .push("For a fresh checkout, add the command that writes build.ninja.".into());
            Some(Found { name: None, build, link: statement.link(folder) })
        })
    }

    fn generated_rules(&self, folder: &Path) -> Option<String> {
        files::read_text(&folder.join("build.ninja"))
    }
}

/// A `build` statement.
pub struct Statement {
    output: String,
    variables: Vec<(String, String)>,
}

impl Statement {
    /// The one in `file` that makes `elf`.
    pub fn of(elf: &Path, build_folder: &Path, file: &str) -> Option<Self> {
        let text = files::read_text(&build_folder.join(file))?;
        let text = text.replace("$\r\n", "").replace("$\n", "");
        let mut lines = text.lines();
        let makes_elf = |output: &String| paths::join(build_folder, output) == elf;
        let output = lines.find_map(|line| first_output(line).filter(makes_elf))?;
        let variables = lines.map_while(|line| line.strip_prefix(' ')?.split_once('='));
        let variables = variables.map(|(name, value)| (name.trim().into(), unescaped(value, &[])));
        Some(Self { output, variables: variables.collect() })
    }

    pub fn words(&self, names: &[&str]) -> Vec<String> {
        let variables = self.variables.iter().filter(|(name, _)| names.contains(&name.as_str()));
        variables.flat_map(|(_, value)| shell::words(value)).collect()
    }

    pub fn link(&self, build_folder: &Path) -> LinkInputs {
        let words = [self.words(LINK_VARIABLES), vec!["-o".into(), self.output.clone()]].concat();
        LinkCommand::of(&words, build_folder).located_inputs()
    }
}

fn first_output(line: &str) -> Option<String> {
    Some(unescaped(line.strip_prefix("build ")?, &[' ', ':']))
}

/// `text` up to the first of `ends` that no `$` escapes.
fn unescaped(text: &str, ends: &[char]) -> String {
    let mut characters = text.chars();
    let plain = std::iter::from_fn(|| match characters.next()? {
        '$' => characters.next(),
        character => (!ends.contains(&character)).then_some(character),
    });
    plain.collect()
}
