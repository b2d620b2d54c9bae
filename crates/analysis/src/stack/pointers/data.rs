//! The addresses of functions that an image's data starts out with.

use std::collections::BTreeMap;
use std::ops::Range;

use size_check_base::{Address, FastSet, Size};
use size_check_elf::{Pointee, PointerTypes};

use super::super::code::{Code, FunctionId, numbers};
use super::super::library::Name;

/// Each word that points to a function, by its address.
pub(in crate::stack) type Words = BTreeMap<u64, FunctionId>;

/// A function in a virtual table.
pub(super) struct Slot {
    pub address: u64,
    /// From where the objects' pointers lead.
    pub offset: u64,
    /// The start of a Rust table.
    pub rust_table: Option<u64>,
}

/// Leaves out the `vectors` and the `literals` of code. It adds the functions that have no symbol.
pub(in crate::stack) fn find_words(
    code: &mut Code,
    types: &mut PointerTypes,
    vectors: &Range<u64>,
    literals: &FastSet<u64>,
) -> Words {
    let mut words = Words::new();
    let (elf, word) = (code.elf, usize::from(code.word));
    let loaded =
        || code.sections.iter().map(|&(section, _)| section).filter(|it| it.load.is_some());
    let with_code: Vec<_> = (loaded().filter(|it| it.executable).map(|it| numbers(it.run)))
        .chain(code.functions.iter().map(|it| it.range.clone()))
        .collect();
    let lowest = with_code.iter().map(|range| range.start).min().unwrap_or(0);
    let highest = with_code.iter().map(|range| range.end).max().unwrap_or(0);
    let is_read = |name: &str| !name.starts_with(".eh_frame") && !name.starts_with(".gcc_except");
    let sections = loaded().filter(|it| !it.kind.is_unwind() && !it.kind.is_for_the_loader());
    for section in sections.filter(|it| is_read(&it.name)).collect::<Vec<_>>() {
        let (start, mut offset) = (section.run.start.value(), 0);
        while let Some(stored) = section.contents.get(offset..).and_then(|rest| elf.pointer(rest)) {
            let address = start.wrapping_add(offset as u64);
            let is_aligned = Address::new(address).is_aligned(Size(word as u64));
            offset += 1;
            let pointer = match is_aligned && code.has_relocations() {
                true => code.initial_word(address).unwrap_or(0),
                false => stored.value(),
            };
            if section.executable
                && let Some(function) = code.holding(address)
            {
                offset = offset.max((function.range.end - start) as usize);
            } else if !(lowest..highest).contains(&pointer) {
            } else if vectors.contains(&address) || literals.contains(&address) {
            } else if section.executable
                && code.elf.architecture.always_has_marks
                && code.tells_data
                && code.data_at(address).is_none()
                && code.object_at(address).is_none()
            {
            } else if is_aligned || code.pointed_to(pointer).is_some() {
                // Text and numbers can look like an address, most of all where flash starts at 0.
                let declared = types
                    .variable_at(address)
                    .map(|(it, start)| types.words_at(it, address - start));
                let is_pointer = match declared {
                    Some(words) if is_aligned => !words.is_empty() || pointer > 0xf_ffff,
                    Some(words) => {
                        words.iter().any(|it| matches!(it.points_to, Pointee::Function(_)))
                    }
                    None => is_aligned,
                };
                if is_pointer && let Some(function) = code.find_or_add_pointed_to(pointer) {
                    words.insert(address, function);
                }
            }
        }
    }
    words
}

/// In the Itanium ABI, an object points just past an offset and the address of its type's information.
pub(super) fn class_slots(code: &Code, words: &Words) -> Vec<Slot> {
    let (mut slots, word) = (Vec::new(), u64::from(code.word));
    let is_table = |name: &[u8]| name.starts_with(b"_ZTV") || name.starts_with(b"_ZTC");
    let mut done = 0;
    for table in
        code.objects.iter().filter(|it| it.name_starts_with("_ZT") && is_table(it.name_bytes()))
    {
        let range = numbers(table.range());
        if range.start < done {
            continue;
        }
        done = range.end;
        // With no type information its word is 0, as are some offsets and entries. Several starts
        // may then be possible.
        let (mut starts, mut is_in_doubt) = (vec![range.start.saturating_add(2 * word)], false);
        for address in range.step_by(word as usize) {
            let Some(value) = code.initial_word(address).or(code.is_imported(address).then_some(0))
            else {
                break;
            };
            let next = address.saturating_add(word);
            if words.contains_key(&address) {
                let offsets = starts.iter().filter_map(|&start| address.checked_sub(start));
                slots.extend(offsets.map(|offset| Slot { address, offset, rust_table: None }));
                is_in_doubt = false;
            } else if code.object_at(value).is_some_and(|it| it.name_starts_with("_ZTI")) {
                (starts, is_in_doubt) = (vec![next], false);
            } else if value != 0 {
                (starts, is_in_doubt) = (vec![next.saturating_add(word)], true);
            } else if is_in_doubt && starts.len() < 8 && !starts.contains(&next) {
                starts.push(next);
            }
        }
    }
    slots
}

/// rustc's table has the destructor or 0, a size, an alignment, and then the methods.
pub(super) fn trait_slots(
    code: &Code,
    types: &mut PointerTypes,
    words: &Words,
    described: &FastSet<u64>,
) -> Vec<Slot> {
    let word = u64::from(code.word);
    let at = |start: u64, index: u64| code.read(start.wrapping_add(index * word), code.word, false);
    let mut is_table = |start: u64| {
        let is_shaped = || match [0, 1, 2].map(|index| at(start, index)) {
            [Some((drop, true)), Some((size, _)), Some((alignment @ 1..=0x1000, _))] => {
                (drop == 0 || words.contains_key(&start))
                    && alignment.is_power_of_two()
                    && size.is_multiple_of(alignment)
            }
            _ => false,
        };
        described.contains(&start) || (is_shaped() && types.variable_at(start).is_none())
    };
    let is_rust = |id: FunctionId| Name::new(&code.function(id).linked).is_rust;
    let (mut slots, mut open) = (Vec::new(), None);
    for (&address, &function) in words {
        // A method that cannot be called is 0, and the table of a supertrait may lie between.
        let continues = open.filter(|&(start, last): &(u64, u64)| {
            let end = (last + word).max(start + 3 * word);
            (end..address).step_by(word as usize).take(8).count() < 8
                && (end..address)
                    .step_by(word as usize)
                    .all(|gap| at(gap, 0).is_some_and(|(it, _)| it == 0 || described.contains(&it)))
        });
        let starts = [Some(address), address.checked_sub(3 * word)];
        let start = starts.into_iter().flatten().find(|&start| is_table(start));
        open = start
            .or(continues.map(|(start, _)| start))
            .filter(|_| is_rust(function))
            .map(|start| (start, address));
        slots.extend(open.map(|(start, _)| Slot {
            address,
            offset: address - start,
            rust_table: Some(start),
        }));
    }
    slots
}
