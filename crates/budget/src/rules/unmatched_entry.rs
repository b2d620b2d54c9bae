//! `unmatched-entry`: a `place`, `allow` or group pattern matches nothing, so it does nothing.

use crate::config::{ImageConfig, Place};
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("unmatched-entry", Level::Warning);

/// The entries that ought to match something.
pub(crate) fn entries(config: &ImageConfig) -> impl Iterator<Item = &Place> {
    patterns(config).map(|(place, _)| place).chain(config.allow.iter().map(|entry| &entry.place))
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
    let mut findings = Vec::new();
    for (place, message, help) in placements.chain(allowances) {
        if !matched.iter().any(|other| other.offset() == place.offset()) {
            matched.push(place.clone());
            findings.push(Finding::new(CODE, message).at(place.excerpt()).help(help));
        }
    }
    findings
}
