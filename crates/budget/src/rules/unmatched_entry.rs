//! `unmatched-entry`: a `place` or `allow` entry matches nothing, so it guards or excuses nothing.

use crate::config::{ImageConfig, Place};
use crate::{Code, Finding};

/// The entries that ought to match something.
pub(crate) fn entries(config: &ImageConfig) -> impl Iterator<Item = &Place> {
    let placements = config.placements.iter().map(|entry| &entry.place);
    placements.chain(config.allow.iter().map(|entry| &entry.place))
}

/// Adds what it reports to `matched`, so that an entry of `[defaults]` is reported once.
pub(crate) fn check(config: &ImageConfig, matched: &mut Vec<Place>) -> Vec<Finding> {
    let placements = config.placements.iter().map(|entry| {
        let message = format!("nothing in the image matches `{}`", entry.value.pattern.text);
        (
            &entry.place,
            message,
            "correct the pattern, or remove the entry; what was inlined or collected has no name",
        )
    });
    let allowances = config.allow.iter().map(|entry| {
        let message =
            format!("this entry allows `{}`, and no finding matches it", entry.value.code);
        (&entry.place, message, "remove the entry, so that it cannot hide a new fault")
    });
    let mut findings = Vec::new();
    for (place, message, help) in placements.chain(allowances) {
        if !matched.iter().any(|other| other.offset() == place.offset()) {
            matched.push(place.clone());
            findings
                .push(Finding::new(Code::UnmatchedEntry, message).at(place.excerpt()).help(help));
        }
    }
    findings
}
