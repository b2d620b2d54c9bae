//! What a linker script keeps: by KEEP, and by naming a symbol.

use std::collections::HashSet;

use size_check_base::AddressRange;
use size_check_elf::Elf;
use size_check_linker::{ExprKind, InputSections, Item, Script, Target};
use wildmatch::WildMatch;

use crate::inputs::Origin;
use crate::layout::Placed;

/// The KEEP statements of a script. Each keeps all that it matches, wherever that is placed.
pub struct Keeps<'s>(Vec<&'s InputSections>);

impl<'s> Keeps<'s> {
    pub fn of(script: &'s Script) -> Self {
        Self(script.sections().flat_map(|rule| rule.inputs()).filter(|input| input.keep).collect())
    }

    /// Whether a section whose name starts like this can be kept.
    pub fn may_cover(&self, start: &str) -> bool {
        let agrees = |prefix: &str| prefix.bytes().zip(start.bytes()).all(|(a, b)| a == b);
        self.0.iter().flat_map(|it| &it.patterns).any(|it| agrees(plain_start(&it.text)))
    }

    pub fn cover(&self, section: &str, file: Origin) -> bool {
        self.0.iter().any(|statement| selects(statement, section, file))
    }
}

/// Whether an input statement matches a section. EXCLUDE_FILE is ignored, which errs towards yes.
pub fn selects(statement: &InputSections, section: &str, file: Origin) -> bool {
    // The link may have put any folder in front of the path.
    let is_path = |pattern: &str, path: &str| glob_matches(&format!("*{pattern}"), path);
    let is_archive = |pattern| file.archive.is_some_and(|archive| is_path(pattern, archive));
    statement.patterns.iter().any(|pattern| glob_matches(&pattern.text, section))
        && match statement.file.rsplit_once(':').unwrap_or(("", &statement.file)) {
            ("", "*") => true,
            ("", either) => is_path(either, file.object) || is_archive(either),
            (archive, member) => is_archive(archive) && is_path(member, file.object),
        }
}

/// A script may have millions of patterns, so one is compiled only for a name that starts like it.
fn glob_matches(pattern: &str, name: &str) -> bool {
    let start = plain_start(pattern);
    name.strip_prefix(start).is_some_and(|name| {
        // A class such as `[0-9]` is taken for any one character.
        let parts = pattern[start.len()..].split('[');
        let parts = parts.map(|part| part.split_once(']').map_or(part, |(_, rest)| rest));
        WildMatch::new(&parts.collect::<Vec<_>>().join("?")).matches(name)
    })
}

/// What stands ahead of the first wildcard.
fn plain_start(pattern: &str) -> &str {
    pattern.split(['*', '?', '[']).next().unwrap_or_default()
}

/// The names of the output sections that have a KEEP statement.
pub(super) fn sections_with_keep(script: &Script) -> impl Iterator<Item = &str> {
    let rules = script.sections().filter(|rule| rule.inputs().any(|input| input.keep));
    rules.map(|rule| &*rule.name.text)
}

/// Without a map: the stretches of a section, from one label to the next, that only KEEP fills.
pub(super) fn kept_stretches(elf: &Elf, placed: &Placed) -> Vec<AddressRange> {
    let mut stretches = Vec::new();
    let mut start = placed.section.run.start;
    let mut is_all_kept = None;
    for item in placed.rule.iter().flat_map(|rule| &rule.items) {
        match item {
            Item::Input(input) => is_all_kept = Some(input.keep && is_all_kept != Some(false)),
            Item::Assignment(assignment) => {
                if let (Target::Symbol(name), ExprKind::Dot) =
                    (&assignment.target, &assignment.value.kind)
                    && let Some(label) = elf.label(name)
                {
                    let stretch = AddressRange { start, end: label.address };
                    stretches.extend((is_all_kept.take() == Some(true)).then_some(stretch));
                    start = label.address;
                }
            }
            Item::Data { .. } => {}
        }
    }
    let rest = AddressRange { start, end: placed.section.run.end };
    stretches.extend((is_all_kept == Some(true)).then_some(rest));
    stretches
}

/// Every word of the scripts outside comments. A linker keeps each symbol that ENTRY, EXTERN,
/// ASSERT or any other expression names.
pub fn words(script: &Script) -> HashSet<&[u8]> {
    // With no statement, the text may be a map's.
    let files = script.files.iter().filter(|_| !script.statements.is_empty());
    let uncommented = files.flat_map(|file| {
        let mut parts = file.text.split("/*");
        let first = parts.next();
        first.into_iter().chain(parts.filter_map(|part| Some(part.split_once("*/")?.1)))
    });
    let is_separator = |character: char| !character.is_alphanumeric() && !"_.$".contains(character);
    uncommented.flat_map(|text| text.split(is_separator)).map(str::as_bytes).collect()
}

#[cfg(test)]
mod tests {
    use super::glob_matches;

    #[test]
    fn a_pattern_matches_a_whole_name() {
        let cases = [
            (".text", ".text", true),
            (".text", ".text.main", false),
            (".text*", ".text", true),
            (".t.*.first", ".t.uart.first", true),
            (".init_[0-9]_*", ".init_3_uart", true),
            (".init_[0-9]_*", ".init_30_uart", false),
            ("*crtbegin?.o", "/lib/crtbeginS.o", true),
        ];
        for (pattern, name, expected) in cases {
            assert_eq!(glob_matches(pattern, name), expected, "{pattern} {name}");
        }
    }
}
