//! Charges Arm's unwind tables to the files of the functions that they describe.
//!
//! Each entry of `.ARM.exidx` is two words: a function's address, and its unwind instructions or
//! their address in `.ARM.extab`. Both addresses are 31-bit offsets from the word itself.

use size_check_elf::{Address, AddressRange, Architecture, Elf, Size, prel31};

use super::{Attribution, Content, Owner, Piece};

const ENTRY: Size = Size(8);
const CANNOT_UNWIND: u32 = 1;

pub(super) fn charge_to_functions(elf: &Elf, attribution: &mut Attribution) {
    if !matches!(elf.architecture, Architecture::Arm(_)) {
        return;
    }
    let mut code: Vec<_> = elf.loaded_sections().map(|(section, _)| section).collect();
    code.retain(|section| section.executable);
    code.sort_by_key(|section| section.run.start);
    let owner_at = |address: Address| {
        let section =
            code[..code.partition_point(|section| section.run.start <= address)].last()?;
        attribution.owner_at(section.id, address)
    };

    let mut starts: Vec<(Address, Owner)> = Vec::new();
    for (index, _) in elf.loaded_sections().filter(|(section, _)| section.kind.is_unwind()) {
        let words: Vec<_> = elf.words(index.contents).collect();
        for (number, &[function, instructions]) in words.as_chunks().0.iter().enumerate() {
            let entry = index.run.start + Size(number as u64 * ENTRY.0);
            let owner = owner_at(prel31(entry, function)).cloned();
            let owner = owner.unwrap_or(Owner::nobody(Content::Unwind));
            let owner = Owner { content: Content::Unwind, ..owner };
            if instructions != CANNOT_UNWIND && instructions >> 31 == 0 {
                starts.push((prel31(entry + Size(4), instructions), owner.clone()));
            }
            starts.push((entry, owner));
        }
    }
    starts.sort_by_key(|&(start, _)| start);

    for (_, pieces) in &mut attribution.sections {
        *pieces = pieces.drain(..).flat_map(|piece| split(piece, &starts)).collect();
    }
}

/// An ownerless piece of unwind tables, cut at each function's entry.
fn split(piece: Piece, starts: &[(Address, Owner)]) -> impl Iterator<Item = Piece> {
    let first = starts.partition_point(|&(start, _)| start < piece.range.start);
    let count = match piece.owner == Owner::nobody(Content::Unwind) {
        true => starts[first..].partition_point(|&(start, _)| start < piece.range.end),
        false => 0,
    };
    let inside = &starts[first..first + count];
    let ends = inside.iter().map(|&(start, _)| start).chain([piece.range.end]);
    let owners = [(piece.range.start, piece.owner)].into_iter().chain(inside.iter().cloned());
    let pieces = owners
        .zip(ends)
        .map(|((start, owner), end)| Piece { range: AddressRange { start, end }, owner });
    pieces.filter(|piece| !piece.range.is_empty())
}
