//! What a linker script keeps: by KEEP, and by naming a symbol.

use std::collections::HashSet;

use size_check_base::AddressRange;
use size_check_elf::Elf;
use size_check_linker::{ExprKind, InputSections, Item, Script, Target};
use wildmatch::WildMatch;

use crate::layout::Placed;

/// The KEEP statements of a script. Each keeps all that it matches, wherever that is placed.
/// Exclusions are ignored, which errs towards keeping.
pub struct Keeps(Vec<Keep>);

struct Keep {
    section: Glob,
    /// For `archive:member`.
    archive: Option<Glob>,
    file: Glob,
}

struct Glob {
    /// What stands ahead of the first wildcard, to turn most names away quickly.
    prefix: String,
    matcher: WildMatch,
}

impl Keeps {
    pub fn of(script: &Script) -> Self {
        Self::matching(script.sections().flat_map(|rule| rule.inputs()).filter(|input| input.keep))
    }

    /// Covers what `inputs` match, whether they have KEEP or not.
    pub fn matching<'s>(inputs: impl IntoIterator<Item = &'s InputSections>) -> Self {
        let keeps = inputs.into_iter().flat_map(|input| {
            let (archive, file) = match input.file.rsplit_once(':') {
                Some((archive, "")) => (Some(archive), "*"),
                Some((archive, member)) => (Some(archive).filter(|a| !a.is_empty()), member),
                None => (None, &*input.file),
            };
            // The link may have spelled the path in any way.
            let anywhere = |pattern: &str| Glob::new(&format!("*{pattern}"));
            input.patterns.iter().map(move |pattern| Keep {
                section: Glob::new(&pattern.text),
                archive: archive.map(anywhere),
                file: anywhere(file),
            })
        });
        Self(keeps.collect())
    }

    /// Whether a section whose name starts like this can be kept.
    pub fn may_cover(&self, start: &str) -> bool {
        let agrees = |prefix: &str| prefix.bytes().zip(start.bytes()).all(|(a, b)| a == b);
        self.0.iter().any(|keep| agrees(&keep.section.prefix))
    }

    pub fn cover(&self, section: &str, archive: Option<&str>, object: &str) -> bool {
        self.0.iter().filter(|keep| keep.section.matches(section)).any(|keep| {
            let in_archive = |glob: &Glob| archive.is_some_and(|archive| glob.matches(archive));
            match &keep.archive {
                Some(glob) => in_archive(glob) && keep.file.matches(object),
                None => keep.file.matches(object) || in_archive(&keep.file),
            }
        })
    }
}

impl Glob {
    fn new(pattern: &str) -> Self {
        // A class such as `[0-9]` is taken for any one character.
        let mut parts = pattern.split('[');
        let mut plain = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            plain += "?";
            plain += part.split_once(']').map_or(part, |(_, rest)| rest);
        }
        let prefix = plain.split(['*', '?']).next().unwrap_or_default().to_owned();
        Self { prefix, matcher: WildMatch::new(&plain) }
    }

    fn matches(&self, name: &str) -> bool {
        name.starts_with(&self.prefix) && self.matcher.matches(name)
    }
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
