//! Joins the findings that several images have for one reason.
//!
//! Two findings are the same if their code, their subject and their message are, but for the figures
//! in it. So each board that is near its budget gives one warning between them.

use std::collections::HashMap;
use std::hash::Hash;

use size_check_budget::Level;

use crate::layout::diagnostic::{self, Diagnostic};
use crate::layout::text;
use crate::report::PerImage;

pub(crate) struct Shared<'a> {
    /// As the first of `images` has it.
    pub diagnostic: Diagnostic<'a>,
    pub images: Vec<&'a str>,
    /// Each image's own.
    pub messages: Vec<&'a str>,
    /// The same in every run, while the figures move.
    pub identity: String,
}

impl<'a> Shared<'a> {
    pub fn has_one_message(&self) -> bool {
        self.messages.iter().all(|message| *message == self.diagnostic.message)
    }

    /// The names, for a title. The first is the one whose figures are shown.
    pub fn image_list(&self) -> String {
        let (named, rest) = self.images.split_at(self.images.len().min(super::MOST_NAMED));
        let more = rest.first().map(|_| format!(" and {} more", rest.len()));
        named.join(", ") + &more.unwrap_or_default()
    }

    /// The further images that an error fails, each with its message, where those differ.
    pub fn other_errors(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        const MOST_LISTED: usize = 9;
        let is_listed = self.diagnostic.level == Level::Error && !self.has_one_message();
        let all = self.images.iter().copied().zip(self.messages.iter().copied());
        all.skip(1).take(if is_listed { MOST_LISTED } else { 0 })
    }
}

/// The images' problems and findings, the gravest first. Of a long run of one code in one image it
/// has the start, as [`text::runs`] does.
pub(crate) fn diagnostics<'a>(images: &[&'a PerImage]) -> Vec<Shared<'a>> {
    let groups = group(images, |image| {
        let problems = image.about.problems.iter();
        let problems = problems.map(|it| (it.message.clone(), diagnostic::of_problem(it)));
        let findings = text::runs(image.findings()).flat_map(|(shown, _)| shown).map(|it| {
            let subject = [&it.section, &it.symbol, &it.region, &it.group].map(Option::as_deref);
            let subject = subject.map(Option::unwrap_or_default).join("\n");
            let identity = format!("{}[{}]\n{subject}\n{}", it.level, it.code, masked(&it.message));
            (identity, diagnostic::of_finding(it))
        });
        problems.chain(findings).collect()
    });
    let shared = groups.into_iter().map(|((identity, occurrence), members)| Shared {
        diagnostic: members[0].1,
        images: members.iter().map(|(image, _)| *image).collect(),
        messages: members.iter().map(|(_, diagnostic)| diagnostic.message).collect(),
        identity: format!("{identity}\n{occurrence}"),
    });
    let mut shared: Vec<_> = shared.collect();
    shared.sort_by_key(|it| it.diagnostic.level);
    shared
}

/// Each text that `of` gives, with the images that have it.
pub(crate) fn texts<'a>(
    images: &[&'a PerImage],
    of: impl Fn(&'a PerImage) -> Vec<String>,
) -> Vec<(String, Vec<&'a str>)> {
    let groups = group(images, |image| of(image).into_iter().map(|text| (text, ())).collect());
    let names = |members: Vec<(&'a str, ())>| members.into_iter().map(|it| it.0).collect();
    groups.into_iter().map(|((text, _), members)| (text, names(members))).collect()
}

/// A key, how often it came earlier in each of these images, and their items.
type Group<'a, K, T> = ((K, usize), Vec<(&'a str, T)>);

fn group<'a, K: Clone + Eq + Hash, T>(
    images: &[&'a PerImage],
    items_of: impl Fn(&'a PerImage) -> Vec<(K, T)>,
) -> Vec<Group<'a, K, T>> {
    let mut groups: Vec<Group<K, T>> = Vec::new();
    let mut positions = HashMap::new();
    for &image in images {
        let mut counts = HashMap::new();
        for (key, item) in items_of(image) {
            let occurrence = *counts.entry(key.clone()).and_modify(|it| *it += 1).or_insert(0);
            let at = *positions.entry((key.clone(), occurrence)).or_insert(groups.len());
            if at == groups.len() {
                groups.push(((key, occurrence), Vec::new()));
            }
            groups[at].1.push((&image.about.name, item));
        }
    }
    groups
}

/// `message` with `#` for each size or address. Names keep their digits.
fn masked(message: &str) -> String {
    let is_figure = |word: &str| {
        let word = word.trim_matches(['(', ')', '+', '-', ',', ':', ';']);
        word.starts_with(|it: char| it.is_ascii_digit()) || ["B", "KiB", "MiB"].contains(&word)
    };
    let parts = message.split('`').enumerate().flat_map(|(index, part)| match index % 2 {
        0 => part.split(' ').map(|word| if is_figure(word) { "#" } else { word }).collect(),
        _ => vec![part],
    });
    parts.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::masked;

    #[test]
    fn figures_do_not_tell_findings_apart_and_names_do() {
        let same = |first, second| masked(first) == masked(second);
        assert!(same("RAM uses 980 B, at 0x2000", "RAM uses 1.5 KiB, at 0x20001000"));
        assert!(!same("SRAM1 uses 8 B", "SRAM2 uses 8 B"));
        assert!(!same("`1.bin` is 8 B over", "`2.bin` is 8 B over"));
    }
}
