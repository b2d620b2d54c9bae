//! Whether a link that failed is the image's own. A build may also link a boot loader, or the same
//! program for another board, and their figures must not be given out as this image's.

use std::path::{Component, Path, PathBuf};

use size_check_budget::config::ImageConfig;

use super::LinkArguments;
use crate::system::files::resolved;

/// What builds add to the name of a first link, as in Zephyr's `zephyr_pre0.elf`.
const FIRST_LINKS: &[&str] = &[
    "pre",
    "prebuilt",
    "prelink",
    "pass",
    "tmp",
    "temp",
    "raw",
    "unsigned",
    "unstripped",
    "nocrc",
];

/// The closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kinship {
    /// It writes the image's ELF.
    Final,
    /// The ELF is a copy of its output, as cargo makes it.
    Renamed,
    /// The ELF is made from its output, or by a later link of the same objects.
    Earlier,
}

/// None for another program's link. `printed` is the build's output.
pub fn kinship(
    config: &ImageConfig,
    link: &LinkArguments,
    printed: &str,
    wrote_map: bool,
) -> Option<Kinship> {
    let name = link.output.file_name()?.to_string_lossy();
    let elf = config.elf.as_ref().map(|elf| resolved(&elf.value));
    if let Some(program) = cargo_program(&name) {
        let stated = config.bin.as_ref().map(|bin| bin.value.clone());
        let stated = stated.or_else(|| Some(elf?.file_stem()?.to_string_lossy().into_owned()));
        let is_meant = stated.is_none_or(|stated| stated.replace('-', "_") == program);
        return (is_meant || writes_map(config, link, wrote_map)).then_some(Kinship::Renamed);
    }
    let by_name = elf.and_then(|elf| {
        let is_beside = match link.output.is_absolute() {
            true => resolved(&link.output).parent() == elf.parent(),
            false => may_lie_beside(&name, &elf, printed),
        };
        let own = elf.file_name()?.to_string_lossy();
        match () {
            _ if !is_beside => None,
            _ if own == name => Some(Kinship::Final),
            _ => is_first_link_of(&name, &own).then_some(Kinship::Earlier),
        }
    });
    by_name.or(writes_map(config, link, wrote_map).then_some(Kinship::Renamed))
}

/// For a link that was not caught: its output, if the build names one that is not this image's.
pub fn other_output(config: &ImageConfig, printed: &str) -> Option<PathBuf> {
    // GNU ld's ``ld: app.elf section `.text' will not fit in region `FLASH'``
    let named = printed
        .lines()
        .filter(|line| line.contains("will not fit"))
        .find_map(|line| Some(Path::new(line.split_once(" section `")?.0.rsplit_once(": ")?.1)))?;
    let output = named.file_name()?.into();
    let link = LinkArguments {
        output,
        ..LinkArguments::parse(size_check_linker::Dialect::Gnu, Path::new(""), &[])
    };
    kinship(config, &link, printed, false).is_none().then(|| named.to_owned())
}

fn writes_map(config: &ImageConfig, link: &LinkArguments, wrote_map: bool) -> bool {
    let maps = config.map.as_ref().zip(link.map.as_ref()).filter(|_| wrote_map);
    maps.is_some_and(|(own, map)| {
        resolved(&own.value).ends_with(map) || resolved(&own.value) == resolved(map)
    })
}

/// `blinky` for `blinky-0123456789abcdef`, under which cargo links it.
fn cargo_program(name: &str) -> Option<&str> {
    let (program, hash) = name.split('.').next()?.rsplit_once('-')?;
    (hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(program)
}

fn is_first_link_of(name: &str, elf: &str) -> bool {
    let stem = elf.rsplit_once('.').map_or(elf, |(stem, _)| stem);
    let Some(rest) = name.strip_prefix(stem) else { return false };
    let words = rest.split(['.', '_', '-']).map(|word| word.trim_end_matches(char::is_numeric));
    let is_plain =
        |word: &str| ["", "elf", "out", "axf"].contains(&word) || FIRST_LINKS.contains(&word);
    // `app2.elf` and `app_2.elf` are other programs.
    let is_numbered = rest.trim_start_matches(['.', '_', '-']).starts_with(char::is_numeric);
    (rest.is_empty() || rest.starts_with(['.', '_', '-'])) && !is_numbered && { words }
        .all(is_plain)
}

/// Make and Ninja print the path of the target that failed, from a folder that is not known.
fn may_lie_beside(name: &str, elf: &Path, printed: &str) -> bool {
    let reports =
        printed.lines().filter(|line| line.starts_with("FAILED:") || line.contains("***"));
    let words = reports.flat_map(|line| line.split([' ', '[', ']'])).map(Path::new);
    let mut paths = words.filter(|word| word.ends_with(name)).peekable();
    paths.peek().is_none()
        || paths.any(|path| {
            let parts = path.components().filter(|part| matches!(part, Component::Normal(_)));
            elf.with_file_name(name).ends_with(parts.collect::<PathBuf>())
                || resolved(path).parent() == elf.parent()
        })
}

#[cfg(test)]
mod tests {
    use super::is_first_link_of;

    #[test]
    fn a_first_link_is_told_from_another_program() {
        for name in ["app_prebuilt.elf", "app_pre0.elf", "app.elf.tmp", "app.out", "app"] {
            assert!(is_first_link_of(name, "app.elf"), "{name}");
        }
        for name in ["app_boot.elf", "app2.elf", "app_2.elf", "apple.elf", "apppre.elf", "boot.elf"]
        {
            assert!(!is_first_link_of(name, "app.elf"), "{name}");
        }
    }
}
