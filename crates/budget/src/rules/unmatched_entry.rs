//! `unmatched-entry`: a pattern, an `allow` entry or a stack annotation matches nothing.

use size_check_analysis::stack::AnnotationKind;

use crate::config::{ImageConfig, Place, StatedName};
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("unmatched-entry", Level::Warning);

/// The entries that ought to match something.
pub(crate) fn entries(config: &ImageConfig) -> impl Iterator<Item = &Place> {
    let annotations = config.stack.names().map(|name| &name.pattern.place);
    let allowances = config.allow.iter().map(|entry| &entry.place);
    patterns(config).map(|(place, _)| place).chain(allowances).chain(annotations)
}

fn of_annotation(name: &StatedName) -> Finding {
    let what = match name.kind {
        AnnotationKind::Calls if name.target.is_none() => "function that makes an indirect call",
        AnnotationKind::Recursion => "function in a cycle of calls",
        AnnotationKind::Priorities => "handler of the vector table",
        AnnotationKind::Calls | AnnotationKind::Frame | AnnotationKind::Tasks => "function",
    };
    Finding::new(CODE, format!("no {what} matches `{}`", name.pattern.value.text))
        .at(name.pattern.excerpt())
        .help("correct the pattern, or remove the entry; `size-check stack` shows the names")
}

fn patterns(config: &ImageConfig) -> impl Iterator<Item = (&Place, &str)> {
    let placements = config.placements.iter().map(|it| (&it.place, it.value.pattern.text.as_str()));
    let members = config.groups.iter().flat_map(|group| &group.members);
    placements.chain(members.map(|member| (&member.place, member.value.text())))
}

/// Adds what it reports to `matched`, so that an entry of `[defaults]` is reported once.
pub(crate) fn check(config: &ImageConfig, matched: &mut Vec<Place>) -> Vec<Finding> {
    let placements = patterns(config).map(|(place, pattern)| {
        let message = format!("nothing in the image matches `{pattern}`");
        (
            place,
            message,
            "correct the pattern, or remove the entry; what was inlined or collected has no name",
        )
    });
    let allowances = config.allow.iter().map(|entry| {
        let message =
            format!("this entry allows `{}`, and no finding matches it", entry.value.code);
        let may_mean_group = entry.value.code == super::over_budget::CODE
            && entry.value.group.is_none()
            && !config.groups.is_empty();
        let help = match may_mean_group {
            true => "if it is meant for a group, name that with `group`; or else remove the entry",
            false => "remove the entry, so that it cannot hide a new fault",
        };
        (&entry.place, message, help)
    });
    let entries = placements.chain(allowances).map(|(place, message, help)| {
        (place, Finding::new(CODE, message).at(place.excerpt()).help(help))
    });
    let entries = entries.filter(|(place, _)| is_first_miss(place, matched));
    let findings: Vec<_> = entries.map(|(_, finding)| finding).collect();
    [findings, unmatched_annotations(config, matched)].concat()
}

/// A warning for each stack annotation that is not in `matched`, to which it is then added.
pub fn unmatched_annotations(config: &ImageConfig, matched: &mut Vec<Place>) -> Vec<Finding> {
    let missed = config.stack.names().filter(|name| is_first_miss(&name.pattern.place, matched));
    missed.map(|name| of_annotation(&name)).collect()
}

fn is_first_miss(place: &Place, matched: &mut Vec<Place>) -> bool {
    let is_missed = !matched.iter().any(|other| other.offset() == place.offset());
    matched.extend(is_missed.then(|| place.clone()));
    is_missed
}
