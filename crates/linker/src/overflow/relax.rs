//! Edits a script so that a link that does not fit is laid out as before, and yet finishes.

use std::ops::Range;
use std::path::Path;

use super::assertion::region_in;
use crate::{Dialect, ExprKind, Item, Script, Span, Statement, Target};

/// More than a 32-bit target can use.
const EXTRA_LENGTH: u64 = 1 << 32;

impl Script {
    /// The new text of each file that must change for `linker`.
    ///
    /// Both linkers give up at a `. = end of region` that the sections have already passed. lld
    /// also writes nothing once a region overflows, so its regions are made longer. `LENGTH(…)`
    /// keeps its old value, or the stack and all else that hangs on a region's end would move.
    pub fn relaxed(&self, linker: Dialect) -> Vec<(&Path, String)> {
        let mut edits: Vec<Vec<(Range<usize>, String)>> = vec![Vec::new(); self.files.len()];
        let mut edit = |span: Span, text| edits[span.file.0 as usize].push((span.range(), text));
        for span in self.moves_to_a_limit() {
            let target = self.text(span).split_once('=').filter(|(dot, _)| dot.trim() == ".");
            if let Some((_, value)) = target {
                edit(span, format!(". = MAX(ABSOLUTE(.), ABSOLUTE({value}))"));
            }
        }
        for region in self.regions.iter().filter(|_| linker == Dialect::Lld) {
            let head = self.text(region.span).split(':').next().unwrap_or_default();
            let length = region.length.checked_add(EXTRA_LENGTH);
            if let Some(length) = length.filter(|&it| region.origin.checked_add(it).is_some()) {
                edit(region.span, format!("{head}: ORIGIN = {}, LENGTH = {length}", region.origin));
            }
        }
        let files = self.files.iter().zip(edits).filter_map(|(file, edits)| {
            let mut text = apply(&file.text, edits);
            if linker == Dialect::Lld {
                text = self.with_lengths_spelled_out(&text);
            }
            (text != file.text).then_some((&*file.path, text))
        });
        files.collect()
    }

    /// `text` with a number in the place of each `LENGTH(region)`.
    pub fn with_lengths_spelled_out(&self, text: &str) -> String {
        let calls = text.match_indices("LENGTH").filter_map(|(start, word)| {
            let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
            let inside = text[start + word.len()..].trim_start().strip_prefix('(')?;
            let (name, rest) = inside.split_at(inside.find(['(', ')'])?);
            let region = &self.regions[self.region_index(name.trim().trim_matches('"'))?];
            let end = text.len() - rest.strip_prefix(')')?.len();
            (!text[..start].ends_with(is_in_name))
                .then(|| (start..end, format!("({})", region.length)))
        });
        apply(text, calls.collect())
    }

    /// The assignments inside output sections that move `.` to a place in a region. Any other value
    /// may be an offset in the section.
    fn moves_to_a_limit(&self) -> impl Iterator<Item = Span> {
        let items = self.statements.iter().flat_map(|statement| match statement {
            Statement::Section(section) => &*section.items,
            Statement::Assignment(_) => &[],
        });
        items.filter_map(|item| match item {
            Item::Assignment(it) if it.target == Target::Dot => {
                let origin = region_in(&it.value, self, |term| match term {
                    ExprKind::Origin(region) => Some(region),
                    _ => None,
                });
                origin.map(|_| it.span)
            }
            _ => None,
        })
    }
}

fn apply(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut edited, mut reached) = (String::new(), 0);
    for (range, new) in edits {
        if let Some(kept) = text.get(reached..range.start) {
            edited.extend([kept, &new]);
            reached = range.end;
        }
    }
    edited + &text[reached..]
}
