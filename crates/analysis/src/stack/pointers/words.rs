//! The addresses of functions that an image's data starts out with.

use std::collections::BTreeMap;
use std::ops::Range;

use size_check_base::{Address, FastSet, Size};
use size_check_elf::{Pointee, PointerTypes};

use super::super::code::{Code, FunctionId, numbers};

/// Each word that points to a function, by its address.
pub(in crate::stack) type Words = BTreeMap<u64, FunctionId>;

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
            if let Some(function) = section.executable.then(|| code.holding(address)).flatten() {
                offset = offset.max((function.range.end - start) as usize);
                continue;
            }
            let is_instruction = || {
                let has_marks = code.elf.architecture.always_has_marks && code.tells_data;
                section.executable
                    && has_marks
                    && code.data_at(address).is_none()
                    && code.object_at(address).is_none()
            };
            if (lowest..highest).contains(&pointer)
                && (is_aligned || code.pointed_to(pointer).is_some())
                && !(vectors.contains(&address) || literals.contains(&address) || is_instruction())
            {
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
