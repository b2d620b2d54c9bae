//! Which pieces an address keeps.
//!
//! An address need not lie inside the object that it is meant for. C allows a pointer to an
//! object's end, and compilers fold a loop's first step or the offset of `table[c - 'a']` into the
//! table's address. Such an address also keeps its neighbours, but only as a doubt.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Code, Usage};

use super::{Builder, Content, Piece};
use crate::names::symbols::is_cpp_metadata;
use crate::reach::Via;
use crate::reach::digraph::NodeId;

/// How far ahead of an object an address may lie that is also the start of another.
const SMALL_BIAS: Size = Size(16);
/// The same for an address that is the start of nothing, or that an index is added to.
const LARGE_BIAS: Size = Size(1024);
/// How far from its object a folded offset can take an address, as in `table[year - 2000]`.
const STRAY_REACH: Size = Size::mib(1);
/// Keeps the number of edges linear.
const MOST_NEIGHBOURS: usize = 32;

/// Whether a value that lies in `piece` can be a reference to it. Of a function only the entry
/// points can: anything else inside it is a case of a jump table, or a number.
pub(super) fn can_refer(builder: &Builder, piece: &Piece, value: Address) -> bool {
    let is_typed = piece.symbol.is_some_and(|s| s.kind == size_check_elf::SymbolKind::Function);
    if !is_typed {
        return true;
    }
    let architecture = &builder.elf.architecture;
    let entry = architecture.code_address(value);
    value == architecture.function_pointer(piece.range.start)
        || (entry != piece.range.start && builder.pieces.has_symbol_at(piece, entry))
}

/// Whether `value` is what a pointer to the symbol of `piece` holds.
pub(super) fn starts_symbol(builder: &Builder, piece: &Piece, value: Address) -> bool {
    let pointer = match piece.content {
        Content::Function => builder.elf.architecture.function_pointer(piece.range.start),
        _ => piece.range.start,
    };
    piece.symbol.is_some() && value == pointer
}

/// Some chips mirror a memory, uncached or secure, at addresses with another top byte. Code that
/// uses the mirror holds that address, so this looks for a symbol with the same low bytes.
pub(super) fn add_aliased(builder: &mut Builder, from: NodeId, value: Address, site: Option<u32>) {
    const LOW_BYTES: u64 = 0xff_ffff;
    if !builder.elf.architecture.mirrors_memory || value.value() <= LOW_BYTES {
        return;
    }
    let pieces = builder.pieces;
    for stretch in pieces.stretches() {
        let address = Address::new(stretch.start.value() & !LOW_BYTES | value.value() & LOW_BYTES);
        if stretch.contains(address)
            && let Some((node, piece)) = pieces.at(address)
            && starts_symbol(builder, piece, address)
        {
            builder.edges.add_at(from, node, Via::Nearby, site);
        }
    }
}

/// Adds the edge to the object that ends at `value`, if there is one. It is only a doubt where
/// another input section starts there, since the value is more likely meant for that.
pub(super) fn add_end_pointer(
    builder: &mut Builder,
    from: NodeId,
    value: Address,
    site: Option<u32>,
) {
    let pieces = builder.pieces;
    let ending = pieces.around(value).0.take(2).find(|(_, piece)| piece.range.end == value);
    if let Some((node, piece)) = ending.filter(|(_, piece)| can_be_walked(piece)) {
        let next = pieces.at(value).map(|(_, next)| next);
        let is_only_meaning = !piece.padding.is_zero() && !pieces.has_symbol_at(piece, value);
        let is_certain = is_only_meaning || next.is_some_and(|next| share_input(piece, next));
        builder.edges.add_at(from, node, if is_certain { Via::Pointer } else { Via::Nearby }, site);
    }
}

/// Clang walks an array from its end, with an index that starts at minus its length.
pub(super) fn add_arrays_indexed_from_end(builder: &mut Builder, from: NodeId, code: &Code) {
    let with_usage = |usage| code.references.iter().filter(move |it| it.usage == usage);
    let values = with_usage(Usage::Value).map(|reference| reference.target.value() as i64);
    let mut lengths: Vec<_> = values.filter(|&value| value < 0).map(i64::unsigned_abs).collect();
    lengths.sort_unstable();
    for end in with_usage(Usage::Indexed).map(|reference| reference.target) {
        let Some((node, array)) = builder.pieces.at(end.back(Size(1))) else { continue };
        let is_length = |scale: u64| lengths.binary_search(&(array.range.size().0 / scale)).is_ok();
        if array.range.end == end && can_be_walked(array) && [1, 2, 4, 8].into_iter().any(is_length)
        {
            builder.edges.add(from, node, Via::Pointer);
        }
    }
}

/// How an address may have come to lie ahead of its object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bias {
    /// A compiler folded an offset into a value.
    Folded,
    /// The same for a displacement that an index is added to.
    Indexed,
    /// A variable was initialised with it, as for an array that is counted from 1.
    Stored,
}

/// Adds doubtful edges to the objects that start shortly after `value`. If `value` makes sense as
/// it stands, as the start of a variable or a string does, only the nearest ones count.
pub(super) fn add_biased_pointer(
    builder: &mut Builder,
    from: NodeId,
    value: Address,
    bias: Bias,
    site: Option<u32>,
) {
    let pieces = builder.pieces;
    let (mut below, above) = pieces.around(value);
    let hit = below.next().map(|(_, piece)| piece).filter(|piece| piece.range.contains(value));
    if hit.is_some_and(|hit| hit.content == Content::Function && can_refer(builder, hit, value)) {
        return;
    }
    let is_explained = hit.is_some_and(|hit| {
        hit.range.start == value
            || hit.content == Content::Text
            // An unnamed piece may hold many strings and, without a map, many constants.
            || (hit.content == Content::Unnamed
                && (hit.input.is_none() || starts_string(hit, value)))
            || hit.name().is_some_and(is_cpp_metadata)
    });
    let is_own = || pieces.node_at(value) == Some(from);
    let is_small = match bias {
        Bias::Folded => is_explained,
        Bias::Indexed => false,
        Bias::Stored => is_explained || is_own(),
    };
    let is_near = |piece: &Piece| {
        let distance = piece.range.start - value;
        (!is_small && bias != Bias::Stored) || distance + distance <= piece.range.size()
    };
    let reach = if is_small { SMALL_BIAS } else { LARGE_BIAS };
    let candidates =
        above.take(MOST_NEIGHBOURS).take_while(|(_, p)| p.range.start - value <= reach);
    for (node, _) in candidates.filter(|(_, piece)| can_be_walked(piece) && is_near(piece)) {
        builder.edges.add_at(from, node, Via::Nearby, site);
    }
}

/// Notes a stray: a value near the image that is the address of nothing. It may be a table's
/// address with a large offset folded in, which only the object's relocations would show.
pub(super) fn note_stray(builder: &mut Builder, from: NodeId, value: Address) {
    let pieces = builder.pieces;
    let around = around_stray(value);
    let is_near = pieces.stretches().iter().any(|stretch| stretch.overlap(around).is_some());
    let holder = from.piece().and_then(|index| pieces.all.get(index)?.input);
    // The toolchain's own code refers to no table of the project's.
    let is_own = holder.is_some_and(|input| !builder.inputs.all[input].is_prebuilt);
    if !is_near || !is_own || builder.seen.has(holder) {
        return;
    }
    let is_explained = pieces.around(value).0.next().is_some_and(|(node, piece)| {
        let is_meant_inside = match piece.content {
            Content::Text => true,
            Content::Function => can_refer(builder, piece, value),
            Content::Unnamed => starts_string(piece, value),
            _ => false,
        };
        [piece.range.start, piece.range.end].contains(&value)
            || (piece.range.contains(value)
                && (is_meant_inside || node == from || piece.name().is_some_and(is_cpp_metadata)))
    });
    if !is_explained && builder.labels.binary_search(&value).is_err() {
        builder.strays.push((from, value));
    }
}

/// Where the object may lie that a stray address is meant for.
pub fn around_stray(value: Address) -> AddressRange {
    AddressRange { start: value.back(STRAY_REACH), end: value + STRAY_REACH }
}

fn starts_string(piece: &Piece, address: Address) -> bool {
    const ENOUGH: Size = Size(16);
    let bytes = piece.section.contents_at(AddressRange::new(address, ENOUGH));
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    !text.is_empty()
        && text.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
}

/// Whether a program can step through `piece` with a pointer.
fn can_be_walked(piece: &Piece) -> bool {
    match piece.content {
        Content::Variable => !piece.name().is_some_and(is_cpp_metadata),
        Content::Unnamed => true,
        _ => false,
    }
}

fn share_input(piece: &Piece, other: &Piece) -> bool {
    piece.input.is_some() && piece.input == other.input
}
