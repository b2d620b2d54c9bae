//! Finds a link in a build.ninja that CMake or Meson wrote.

use super::link_command::LinkCommand;
use super::{paths, shell};

/// The variables in which those two put a link's options.
const LINK_VARIABLES: &[&str] =
    &["FLAGS", "LINK_FLAGS", "LINK_PATH", "LINK_LIBRARIES", "LINK_ARGS"];

/// A `build` statement.
pub struct Statement {
    /// As ninja takes it for a target.
    pub output: String,
    variables: Vec<(String, String)>,
}

impl Statement {
    /// The one in `file` that makes `elf`.
    pub fn of(elf: &str, build_folder: &str, file: &str) -> Option<Self> {
        let text = paths::read_text(&paths::join(build_folder, file))?;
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
        variables.flat_map(|(_, value)| shell::commands(value).concat()).collect()
    }

    pub fn link(&self, build_folder: &str) -> LinkCommand {
        let output = vec!["-o".to_owned(), self.output.clone()];
        LinkCommand::of(&[self.words(LINK_VARIABLES), output].concat(), build_folder)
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
