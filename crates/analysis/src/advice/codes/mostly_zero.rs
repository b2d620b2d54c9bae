//! `mostly-zero`: a variable whose initial value is stored in full, for a few bytes that are not 0.

use std::cmp::Reverse;

use size_check_base::{AddressRange, Size, count};

use crate::advice::evidence::Evidence;
use crate::advice::freed::{Copies, Freed};
use crate::advice::proposal::{Change, Proposal};
use crate::reach::{Content, Piece};

/// The code that sets one word at start-up: two instructions and a constant.
const CODE_PER_WORD: u64 = 8;
/// A smaller variable is not worth the edit.
const LEAST_SIZE: Size = Size(256);

pub fn find(evidence: &Evidence) -> Vec<Proposal> {
    let (mut ranges, mut sites) = (Vec::new(), Vec::new());
    for (part, piece) in evidence.items(Content::Variable) {
        let size = piece.range.size();
        if size < LEAST_SIZE || !evidence.is_own(part) || !moves_to_bss(evidence, piece) {
            continue;
        }
        let words = piece.bytes().chunks(4).filter(|word| word.iter().any(|&byte| byte != 0));
        let code = Size(words.count() as u64 * CODE_PER_WORD);
        if code.0 * 4 <= size.0 {
            let set = piece.bytes().iter().filter(|&&byte| byte != 0).count();
            ranges.push((piece.section, AddressRange::new(piece.range.start, size - code)));
            let detail = format!("is zero but for {}", count(set, "byte"));
            sites.push(evidence.definition(part).size(size - code).detail(detail));
        }
    }
    if sites.is_empty() {
        return Vec::new();
    }
    sites.sort_by_key(|site| Reverse(site.size));
    let help = match evidence.toolchain.is_rust() {
        true => "make each static all zeros or `MaybeUninit`, and write its value at run time",
        false => "drop the initialiser of each, and set the fields that are not zero in code",
    };
    let variables = count(sites.len(), "variable");
    let message = format!("set up {variables} at run time, and store no zeros");
    let proposal = Proposal::new(message, Change::in_words(help))
        .frees(Freed::new(&evidence.graph.layout, Copies::Stored, ranges))
        .at(sites)
        .gives_up("the value from reset on: it is zero until that code has run");
    vec![proposal]
}

/// Whether it is in `.data`. In a section of its own choice, it would be stored even if all zero.
fn moves_to_bss(evidence: &Evidence, piece: &Piece) -> bool {
    let section = piece.section;
    let is_data = match evidence.graph.input_of(piece).map(|input| input.name()) {
        Some(name) => name == ".data" || name.starts_with(".data."),
        None => {
            [".data", "datas", ".relocate"].contains(&&*section.name)
                && !takes_other_variables(evidence, &section.name)
        }
    };
    // The C library's own state cannot be told by its name.
    is_data && section.is_relocated() && piece.name() != Some(b"impure_data")
}

/// Whether the script also puts variables with a section of their own into `output`. Only a map tells
/// which those are.
fn takes_other_variables(evidence: &Evidence, output: &str) -> bool {
    const USUAL: &[&str] =
        &[".data", ".sdata", ".gnu", "func", "text", "code", "critical", "vtable", "array"];
    let sections = evidence.graph.layout.script.sections().filter(|it| *it.name.text == *output);
    let mut patterns = sections.flat_map(|it| it.inputs()).flat_map(|it| &it.patterns);
    patterns.any(|pattern| {
        let pattern = pattern.text.to_ascii_lowercase();
        !USUAL.iter().any(|usual| pattern.contains(usual))
    })
}
