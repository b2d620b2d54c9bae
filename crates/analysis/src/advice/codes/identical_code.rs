//! `identical-code`: functions with the same instructions and the same targets.

use std::cmp::Reverse;
use std::collections::HashMap;

use size_check_base::{AddressRange, Size, count};
use size_check_elf::{Flow, Linker};

use crate::advice::evidence::Evidence;
use crate::advice::proposal::{Change, Proposal};
use crate::advice::removal::PartId;
use crate::reach::{Content, Piece};

/// A smaller function is not worth folding by hand.
const LEAST_BY_HAND: Size = Size(32);

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    // GNU ld cannot fold. Under LTO the compiler has, and an edit would change what it inlines.
    let by_linker = evidence.toolchain.linker == Linker::Lld;
    if !by_linker && (evidence.toolchain.is_rust() || evidence.unused.flags.lto) {
        return Vec::new();
    }
    let mut by_size: HashMap<_, Vec<_>> = HashMap::new();
    for (part, piece) in evidence.items(Content::Function).filter(|(_, it)| !it.is_nested) {
        let can_fold = match by_linker {
            true => has_own_section(evidence, piece),
            false => piece.range.size() >= LEAST_BY_HAND && evidence.is_own(part) && is_c(piece),
        };
        if can_fold {
            by_size.entry((piece.section.id, piece.range.size())).or_default().push((part, piece));
        }
    }
    let mut groups = Vec::new();
    for alike in by_size.into_values().filter(|alike| alike.len() > 1) {
        let mut by_code: HashMap<_, Vec<_>> = HashMap::new();
        for (part, piece) in alike {
            by_code.entry(without_position(evidence, part, piece)).or_default().push((part, piece));
        }
        groups.extend(by_code.into_values().filter(|group| group.len() > 1));
    }
    if groups.is_empty() {
        return Vec::new();
    }
    groups.sort_by_key(|it| (Reverse(it[0].1.range.size().0 * (it.len() as u64 - 1)), it[0].0));
    let copies = || groups.iter().flat_map(|it| it[1..].iter().map(|&copy| (it[0].0, copy)));
    let sites = copies().map(|(first, (part, piece))| {
        let detail = format!("equals {}", evidence.name_of(first));
        evidence.definition(part).size(piece.range.size()).detail(detail)
    });
    let ranges = copies()
        .map(|(_, (_, it))| (it.section, AddressRange::new(it.range.start, it.footprint())));
    let change = match by_linker {
        true => evidence.toolchain.add_linker_option("--icf=all"),
        false => {
            Change::in_words("keep one function of each kind, and use it in place of its copies")
        }
    };
    let message = format!("fold {} into identical ones", count(copies().count(), "function"));
    let proposal = Proposal::new(message, change).frees(evidence.freed(ranges)).at(sites).gives_up(
        "their separate addresses: code that compares pointers to them can behave differently, \
         and a debugger shows one name for all",
    );
    vec![proposal]
}

/// The instances of a C++ template cannot be put in each other's place.
fn is_c(piece: &Piece) -> bool {
    piece.name().is_some_and(|name| !name.starts_with(b"_Z"))
}

/// lld folds whole input sections. Only rustc is known to give each function its own.
fn has_own_section(evidence: &Evidence, piece: &Piece) -> bool {
    match evidence.graph.input_of(piece) {
        Some(input) => {
            input.name().starts_with(".text.") && input.range.size() <= piece.footprint()
        }
        None => evidence.toolchain.is_rust(),
    }
}

/// The function's bytes with each relative operand blanked, and what it refers to from where.
fn without_position(
    evidence: &Evidence,
    part: PartId,
    piece: &Piece,
) -> (Vec<u8>, Vec<(Size, PartId)>) {
    let links = evidence.parts().links_from(part).iter();
    let targets = links.filter_map(|link| Some((link.site? - piece.range.start, link.to)));
    let (mut bytes, mut targets) = (piece.bytes().to_vec(), targets.collect::<Vec<_>>());
    targets.sort_unstable();
    let body = targets.first().and_then(|_| evidence.body(part));
    for instruction in body.iter().flat_map(|body| body.instructions()) {
        let (kind, target) = match instruction.flow {
            Flow::Call(target) => (1, target),
            Flow::TailCall(target) if !instruction.is_conditional => (2, target),
            _ => continue,
        };
        let start = (instruction.range.start - piece.range.start).0 as usize;
        let operand = bytes.get_mut(start..start + instruction.range.size().0 as usize);
        if let Some(operand) = operand.filter(|_| !piece.range.contains(target)) {
            operand.fill(kind);
            bytes.extend(target.value().to_le_bytes());
        }
    }
    (bytes, targets)
}
