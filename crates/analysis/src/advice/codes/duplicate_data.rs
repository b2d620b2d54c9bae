//! `duplicate-data`: constants with the same bytes, as a `static const` in a header makes them.

use std::cmp::Reverse;
use std::collections::HashMap;

use size_check_base::{Size, count};

use crate::advice::evidence::Evidence;
use crate::advice::proposal::{Change, Proposal};
use crate::advice::removal::PartId;
use crate::names::symbols::is_cpp_metadata;
use crate::reach::{Content, Piece};

/// Smaller ones are alike by chance.
const LEAST_SIZE: Size = Size(32);

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    let mut by_bytes: HashMap<_, Vec<_>> = HashMap::new();
    for (part, piece) in evidence.items(Content::Variable) {
        if piece.range.size() >= LEAST_SIZE && is_written_constant(evidence, part, piece) {
            by_bytes.entry((piece.section.id, piece.bytes())).or_default().push((part, piece));
        }
    }
    let mut groups: Vec<_> = by_bytes.into_values().filter(|group| group.len() > 1).collect();
    if groups.is_empty() {
        return Vec::new();
    }
    groups.sort_by_key(|it| (Reverse(it[0].1.range.size().0 * (it.len() as u64 - 1)), it[0].0));
    let copies = || groups.iter().flat_map(|it| it[1..].iter().map(|&copy| (it[0].0, copy)));
    let sites = copies().map(|(first, (part, piece))| {
        let original = evidence.name_of(first);
        let site = evidence.definition(part).size(piece.range.size());
        match site.name == original {
            true => site.detail("is there once more"),
            false => site.detail(format!("equals {original}")),
        }
    });
    let help = match evidence.toolchain.is_rust() {
        true => "keep one `static` of each, and refer to that",
        false => "define each once in a source file, and declare it `extern const` in its header",
    };
    let message = format!("keep one copy of {}", count(groups.len(), "constant"));
    let proposal = Proposal::new(message, Change::in_words(help))
        .frees(evidence.freed(copies().map(|(_, (_, piece))| (piece.section, piece.range))))
        .at(sites)
        .gives_up("their separate addresses, which matters where those are compared");
    vec![proposal]
}

/// Whether someone wrote it as a constant of its own: not the compiler, and not as a table's entry.
fn is_written_constant(evidence: &Evidence, part: PartId, piece: &Piece) -> bool {
    const BY_COMPILER: [&[u8]; 5] = [b"CSWTCH", b"__func__", b"__FUNCTION__", b"__PRETTY_", b"C."];
    let name = piece.name().unwrap_or_default();
    let is_constant = match evidence.graph.input_of(piece) {
        Some(input) => input.name().starts_with(".rodata"),
        None => !piece.section.writable && !piece.section.is_nobits(),
    };
    is_constant
        && evidence.is_own(part)
        && !piece.is_nested
        && !is_cpp_metadata(name)
        && !BY_COMPILER.iter().any(|start| name.starts_with(start))
        && !evidence.parts().is_root(part)
}
