//! Charges Arm's unwind tables to the files of the functions that they describe.

use size_check_base::{Address, AddressRange};
use size_check_elf::{Elf, Unwinding};

use super::{Attribution, Content, OwnedRange, Owner};

pub(super) fn charge_to_functions(elf: &Elf, attribution: &mut Attribution) {
    if !elf.architecture.has_unwind_index {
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
    for entry in elf.unwind_index() {
        let owner = owner_at(entry.code).cloned().unwrap_or(Owner::nobody(Content::Unwind));
        let owner = Owner { content: Content::Unwind, ..owner };
        if let Unwinding::Table(table) = entry.unwinding {
            starts.push((table, owner.clone()));
        }
        starts.push((entry.range.start, owner));
    }
    starts.sort_by_key(|&(start, _)| start);

    for (_, pieces) in &mut attribution.sections {
        *pieces = pieces.drain(..).flat_map(|piece| split(piece, &starts)).collect();
    }
}

/// An ownerless piece of unwind tables, cut at each function's entry.
fn split(piece: OwnedRange, starts: &[(Address, Owner)]) -> impl Iterator<Item = OwnedRange> {
    let first = starts.partition_point(|&(start, _)| start < piece.range.start);
    let count = match piece.owner == Owner::nobody(Content::Unwind) {
        true => starts[first..].partition_point(|&(start, _)| start < piece.range.end),
        false => 0,
    };
    let maker = piece.maker;
    let inside = &starts[first..first + count];
    let ends = inside.iter().map(|&(start, _)| start).chain([piece.range.end]);
    let owners = [(piece.range.start, piece.owner)].into_iter().chain(inside.iter().cloned());
    let pieces = owners.zip(ends).map(move |((start, owner), end)| OwnedRange {
        range: AddressRange { start, end },
        owner,
        maker,
    });
    pieces.filter(|piece| !piece.range.is_empty())
}
