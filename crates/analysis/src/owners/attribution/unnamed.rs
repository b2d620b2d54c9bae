//! What the bytes that no symbol covers are, from their section's name and their looks.

use size_check_base::{AddressRange, Size};

use super::Content;
use crate::inputs::Input;
use crate::layout::{Placed, Role};

const UNWIND_SECTIONS: &[&str] =
    &[".ARM.exidx", ".ARM.extab", ".eh_frame", ".gcc_except_table", ".sframe"];

/// `input` is the input section that holds `range`, if the map has one.
pub(super) fn content(
    placed: &Placed,
    range: AddressRange,
    input: Option<&Input>,
    has_map: bool,
) -> Content {
    let section = placed.section;
    let name = input.map_or(&*section.name, |input| input.name());
    let bytes = section.contents_at(range);
    let is_outside_inputs = has_map && input.is_none();
    let is_whole_input = input.is_some_and(|input| input.range == range);
    let is_merged = |kind: &str| {
        let mut parts = name.split('.').filter_map(|part| part.strip_prefix(kind));
        input.is_some() && parts.any(|width| width.parse::<u8>().is_ok())
    };
    if is_merged("str") {
        Content::Strings
    } else if is_merged("cst") {
        Content::Constants
    } else if !is_outside_inputs && is_unwind(placed, name) {
        Content::Unwind
    } else if !is_whole_input && is_padding(placed, range, bytes) {
        Content::Padding
    } else if is_outside_inputs && is_filler(bytes) || input.is_none() && only_reserves(placed) {
        Content::Reserved
    } else if !has_map && is_text(bytes) {
        Content::Strings
    } else {
        Content::Unnamed
    }
}

/// Whether the linker made it, as it does its tables and the words that a script asks for.
pub(super) fn is_linkers(
    placed: &Placed,
    content: &Content,
    input: Option<&Input>,
    has_map: bool,
) -> bool {
    const TABLES: &[&str] = &[".got", ".plt", ".iplt", ".interp", ".note"];
    let is_merged = matches!(content, Content::Strings | Content::Constants);
    placed.section.kind.is_for_the_loader()
        || TABLES.iter().any(|name| placed.section.name.starts_with(name))
        || (has_map && !is_merged && input.and_then(Input::file).is_none())
}

/// STM32Cube's scripts call the index's section `.ARM`.
fn is_unwind(placed: &Placed, name: &str) -> bool {
    placed.section.kind.is_unwind() || UNWIND_SECTIONS.iter().any(|known| name.starts_with(known))
}

fn is_padding(placed: &Placed, range: AddressRange, bytes: &[u8]) -> bool {
    /// Scripts end their sections with `. = ALIGN(n)`, which the section's header does not show.
    const USUAL_ALIGNMENT: Size = Size(16);
    let section = placed.section;
    let natural = range.end.natural_alignment();
    let alignment = natural.min(section.alignment.max(USUAL_ALIGNMENT));
    // Code is padded with instructions that do nothing, of which x86 has many.
    range.size() < alignment && range != section.run && (section.executable || is_filler(bytes))
}

fn is_filler(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == bytes[0])
}

fn only_reserves(placed: &Placed) -> bool {
    matches!(placed.role, Role::Stack | Role::Heap)
}

fn is_text(bytes: &[u8]) -> bool {
    let letters = bytes.iter().filter(|&&byte| is_letter(byte));
    let (letters, zeros) = (letters.count(), bytes.iter().filter(|&&byte| byte == 0).count());
    zeros > 0 && letters > zeros && (letters + zeros) * 20 >= bytes.len() * 19
}

pub(super) fn is_letter(byte: u8) -> bool {
    byte.is_ascii_graphic() || byte.is_ascii_whitespace()
}
