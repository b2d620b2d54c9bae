//! Ties the pieces of one input section together, since a linker keeps or drops it whole.

use std::collections::HashMap;

use size_check_base::AddressRange;
use size_check_elf::{Mark, MarkKind};

use super::{Builder, Content, Piece};
use crate::names::symbols::is_reserved_in_c;
use crate::reach::Via;
use crate::reach::digraph::NodeId;

pub(super) fn tie_inputs(builder: &mut Builder) {
    let inputs = builder.inputs;
    tie_runs(builder, |_, last, next| {
        last.input == next.input
            && next.input.is_some_and(|input| inputs.all[input].is_indivisible())
    });
}

/// Without a map, the input sections of code are inferred. Each range of a DWARF unit lies in one,
/// and on Arm each starts with a mapping symbol.
pub(super) fn tie_inferred(
    builder: &mut Builder,
    marks: &[Mark],
    compiled: &[(AddressRange, usize)],
) {
    let pieces = builder.pieces;
    let mut continues = continuations_by_marks(&pieces.all, marks);
    let mut reached = None;
    for &(range, _) in compiled {
        // Ranges overlap only in damaged DWARF.
        if reached.is_none_or(|reached| reached <= range.start) {
            let above =
                pieces.around(range.start).1.take_while(|(_, it)| it.range.start < range.end);
            let later = above.filter_map(|(node, _)| node.piece());
            later.for_each(|index| continues[index] = true);
            reached = Some(range.end);
        }
    }
    tie_runs(builder, |index, last, next| {
        last.section.id == next.section.id && (continues[index] || next.is_nested)
    });
}

/// `joins` is given the index of a piece, the piece before it, and the piece.
fn tie_runs(builder: &mut Builder, joins: impl Fn(usize, &Piece, &Piece) -> bool) {
    let all = &builder.pieces.all;
    let mut first = 0;
    for index in 1..=all.len() {
        if all.get(index).is_none_or(|next| !joins(index, &all[index - 1], next)) {
            builder.edges.tie((first..index).map(NodeId::of_piece), Via::Section);
            first = index;
        }
    }
}

/// What the mapping symbols say about the border between two functions. `$t` marks the start of
/// Thumb code: at the start of each input section, and after each literal pool.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Seam {
    /// No `$t`, so no section starts here.
    Shared,
    /// `$t` although code went before.
    Separate,
    /// `$t` after a literal pool, which it would have either way.
    Unclear,
}

/// For each piece, whether it is in the input section of the piece before it.
fn continuations_by_marks(pieces: &[Piece], marks: &[Mark]) -> Vec<bool> {
    let mut seams = Vec::new();
    let mut below = 0;
    for (index, piece) in pieces.iter().enumerate().skip(1) {
        if piece.content != Content::Function || pieces[index - 1].content == Content::Variable {
            continue;
        }
        let key = (piece.section.id, piece.range.start);
        let is_below = |mark: &&Mark| (mark.section, mark.address) < key;
        below += marks[below..].iter().take_while(is_below).count();
        let here = marks[below..].iter().take_while(|mark| (mark.section, mark.address) == key);
        let Some(before) = marks[..below].last().filter(|mark| mark.section == key.0) else {
            continue;
        };
        let own = here.last().unwrap_or(before);
        let seam = match before.kind {
            _ if own.address < piece.range.start => Seam::Shared,
            _ if own.object != before.object => continue,
            MarkKind::Data => Seam::Unclear,
            MarkKind::Code | MarkKind::UndecodedCode => Seam::Separate,
        };
        seams.push((index, own.object, seam));
    }
    // An unclear seam follows the majority of the clear seams in its object. On a tie, it follows
    // the majority of the objects of the same origin: the toolchain, or the project.
    let mut objects: HashMap<_, Balance> = HashMap::new();
    for &(index, object, seam) in &seams {
        let balance = objects.entry(object).or_default();
        balance.shared += i64::from(seam == Seam::Shared) - i64::from(seam == Seam::Separate);
        let mut names = pieces[index - 1..=index].iter().filter_map(Piece::name);
        balance.is_toolchain |= names.any(is_reserved_in_c);
    }
    let mut kinds = [0; 2];
    objects.values().for_each(|it| kinds[usize::from(it.is_toolchain)] += it.shared.signum());
    let mut continues = vec![false; pieces.len()];
    for (index, object, seam) in seams {
        let Balance { shared, is_toolchain } = objects[&object];
        let shared = if shared == 0 { kinds[usize::from(is_toolchain)] } else { shared };
        continues[index] = seam == Seam::Shared || (seam == Seam::Unclear && shared > 0);
    }
    continues
}

#[derive(Clone, Copy, Default)]
struct Balance {
    /// How many more of an object's seams are shared than separate.
    shared: i64,
    is_toolchain: bool,
}
