//! Which bytes a group's patterns match.

use std::borrow::Cow;
use std::collections::HashMap;

use size_check_analysis::{Layout, Names, Owner, Pattern, RegionBytes};
use size_check_base::Size;

use crate::config::{GroupConfig, Member, Stated};

impl Member {
    pub(crate) fn text(&self) -> &str {
        match self {
            Self::File(pattern) => &pattern.text,
            Self::Library(pattern) | Self::Symbol(pattern) => &pattern.text,
        }
    }

    /// The file, library or symbols of `owner` that this member is compared with.
    pub(super) fn subjects<'a>(&self, owner: &'a Owner) -> impl Iterator<Item = &'a str> + use<'a> {
        let subjects = match self {
            Self::File(_) => [owner.charged_file(), None],
            Self::Library(_) => [owner.charged_library(), None],
            Self::Symbol(_) => [owner.symbol(), owner.inlined()].map(|name| Some(&name?.0)),
        };
        subjects.into_iter().flatten().map(|subject| &**subject)
    }

    pub(super) fn matches<'a>(&self, subject: &'a str, demangled: &mut Demangled<'a>) -> bool {
        match self {
            Self::File(pattern) => pattern.matches(subject),
            // `libfoo.a` may be written `libfoo` or `foo`, and the crate `a_b` as `a-b`.
            Self::Library(pattern) => {
                let bare = subject.strip_suffix(".a").unwrap_or(subject);
                let spellings = [subject, bare, bare.strip_prefix("lib").unwrap_or(bare)];
                spellings.iter().any(|name| pattern.matches(name))
                    || Pattern::new(&pattern.text.replace('-', "_")).matches(subject)
            }
            Self::Symbol(pattern) => {
                let names = demangled.entry(subject.into());
                names.or_insert_with(|| Names::new(subject.into())).answer_to(pattern)
            }
        }
    }
}

/// The spellings of each owner's name, so that a symbol is demangled once for all groups.
pub(super) type Demangled<'a> = HashMap<Cow<'a, str>, Names<'a>>;

/// An owner holds a Rust name in its demangled form, which lacks the module of an `impl`. Under v0
/// mangling the linked name has that module, so these spellings come from the symbol table.
pub(super) fn rust_v0_names<'a>(layout: &'a Layout, groups: &[GroupConfig]) -> Demangled<'a> {
    let mut members = groups.iter().flat_map(|group| &group.members);
    let is_needed = members.any(|member| matches!(member.value, Member::Symbol(_)));
    let v0 = is_needed.then(|| layout.elf.symbols().filter(|it| it.name_starts_with("_R")));
    let names = v0.into_iter().flatten().map(|symbol| Names::of(&symbol));
    names.map(|names| (names.shown().to_owned().into(), names)).collect()
}

/// For each entry of `region`, whether it belongs to `group`. Sets `has_matched` for each member
/// that takes any.
pub(super) fn belonging<'a>(
    group: &GroupConfig,
    region: &'a RegionBytes,
    demangled: &mut Demangled<'a>,
    has_matched: &mut [bool],
) -> Vec<bool> {
    let mut belongs = vec![false; region.entries.len()];
    for (Stated { value: member, .. }, has_matched) in group.members.iter().zip(has_matched) {
        // Many entries share a file or a library.
        let mut answers = HashMap::new();
        for (entry, belongs) in region.entries.iter().zip(&mut belongs) {
            let mut subjects = member.subjects(&entry.owner);
            if subjects
                .any(|it| *answers.entry(it).or_insert_with(|| member.matches(it, demangled)))
            {
                (*belongs, *has_matched) = (true, true);
            }
        }
    }
    belongs
}

pub(super) fn sum(region: &RegionBytes, belongs: &[bool]) -> Size {
    let own = region.entries.iter().zip(belongs).filter(|(_, belongs)| **belongs);
    own.map(|(entry, _)| entry.size).sum()
}
