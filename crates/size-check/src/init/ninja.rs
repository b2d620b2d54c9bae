//! Finds a link in a build.ninja that CMake or Meson wrote.

use super::link_command::LinkCommand;
use super::{paths, shell};

/// The variables in which those two put a link's options.
const LINK_VARIABLES: &[&str] =
    &["FLAGS", "LINK_FLAGS", "LINK_PATH", "LINK_LIBRARIES", "LINK_ARGS"];

pub fn link_of(elf: &str, build_folder: &str) -> Option<LinkCommand> {
    let text = paths::read_text(&paths::join(build_folder, "build.ninja"))?;
    let text = text.replace("$\r\n", "").replace("$\n", "");
    let mut lines = text.lines();
    lines
        .find(|line| first_output(line).is_some_and(|it| paths::join(build_folder, &it) == elf))?;
    let variables = lines.map_while(|line| line.strip_prefix(' ')?.split_once('='));
    let options = variables.filter(|(name, _)| LINK_VARIABLES.contains(&name.trim()));
    let words = options.flat_map(|(_, value)| shell::commands(&unescaped(value, &[])).concat());
    Some(LinkCommand::of(&words.collect::<Vec<_>>(), build_folder))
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
