//! The layout in GNU ld's map file. A long name has its figures on the next line.
//!
//! ```text
//! .text           0x08000040      0x148
//!  *(.text .text.*)
//!  .text.main     0x08000040       0x24 main.o
//!                 0x08000040                main
//!  .text.Default_Handler
//!                 0x08000064        0x2 libboard.a(startup.o)
//!  *fill*         0x08000066        0x2
//! ```

use std::path::Path;

use size_check_base::{Problem, ShowPath};

use super::regions::{find_default_row, no_table};
use super::{InputFile, MapInput, MapSection, lines, symbols, take_hex};
use crate::Result;

pub(super) fn sections<'a>(
    path: &Path,
    bytes: &'a [u8],
    with_symbols: bool,
) -> Result<Vec<MapSection<'a>>> {
    let start = find_default_row(bytes).ok_or_else(|| no_table(path, bytes))?;
    let mut sections: Vec<MapSection> = Vec::new();
    let mut waiting: Option<&[u8]> = None;
    let (mut is_whole, mut listed_input, mut in_debug_section) = (false, false, false);
    for line in lines(&bytes[start..]).skip_while(|line| !line.is_empty()) {
        let follows_input = std::mem::take(&mut listed_input);
        is_whole |= line.starts_with(b"OUTPUT(");
        if in_debug_section && line.starts_with(b" ") {
            continue;
        }
        in_debug_section = line.starts_with(b".debug");
        if let Some(section) = sections.last_mut().filter(|_| with_symbols) {
            symbols::add_gnu_line(section, line);
        }
        let (head, figures) = if line.starts_with(b"  ") {
            let Some(head) = waiting.take() else {
                if let Some(input) = sections.last_mut().and_then(|s| s.inputs.last_mut())
                    && follows_input
                {
                    disown_pool(input, line);
                }
                continue;
            };
            (head, line)
        } else {
            let figures = start_of_figures(line);
            waiting = figures.is_none().then_some(line);
            line.split_at(figures.unwrap_or(line.len()))
        };
        let Some((address, size, rest)) = address_and_size(figures) else { continue };
        // LONG() and BYTE() have figures too, which must not make the pattern above them an input.
        let is_pattern = head.is_empty() || head.starts_with(b" *") || head.ends_with(b")");
        let name = || String::from_utf8_lossy(head.trim_ascii());
        match sections.last_mut() {
            _ if is_pattern => {}
            _ if !head.starts_with(b" ") => {
                // The words `load address` before it are translated.
                let last =
                    rest.rsplit(|&byte| byte == b' ').next().and_then(|it| it.strip_prefix(b"0x"));
                let load_address = last.and_then(|mut it| take_hex(&mut it)).unwrap_or(address);
                let name = name();
                sections.push(MapSection { name, address, load_address, size, ..<_>::default() });
            }
            Some(section) if size > 0 => {
                let is_file = !rest.is_empty() && rest != b"linker stubs";
                let file = is_file.then(|| InputFile(String::from_utf8_lossy(rest)));
                section.inputs.push(MapInput { name: name(), address, size, file });
                listed_input = true;
            }
            _ => {}
        }
    }
    if !is_whole {
        return Err(Problem::new(format!("`{}` ends inside its list of sections", path.shown()))
            .help("link again to write a whole map file"));
    }
    Ok(sections)
}

/// The discarded input sections. They stand ahead of the regions, all at address 0.
pub(super) fn discarded(bytes: &[u8]) -> Vec<MapInput<'_>> {
    let mut inputs = Vec::new();
    let mut name: &[u8] = &[];
    for line in lines(&bytes[..find_default_row(bytes).unwrap_or_default()]) {
        let (head, figures) = line.split_at(start_of_figures(line).unwrap_or(line.len()));
        if !head.trim_ascii().is_empty() {
            name = head.trim_ascii();
        }
        if let Some((0, size @ 1.., file)) =
            address_and_size(figures).filter(|_| line.starts_with(b" "))
        {
            let file = Some(InputFile(String::from_utf8_lossy(file)));
            inputs.push(MapInput { name: String::from_utf8_lossy(name), address: 0, size, file });
        }
    }
    inputs
}

/// From 2.41 on, GNU ld puts all merged strings in the first object's section. The only sign is a
/// smaller size on the next line, `0x6 (size before relaxing)`.
fn disown_pool(input: &mut MapInput, next_line: &[u8]) {
    let Some(mut text) = next_line.trim_ascii_start().strip_prefix(b"0x") else { return };
    let has_grown = take_hex(&mut text).is_some_and(|size| size < input.size);
    // RISC-V keeps small constants in `.srodata`.
    let is_constant = [".rodata", ".srodata"].iter().any(|name| input.name.starts_with(name));
    if has_grown && text.starts_with(b" (") && is_constant {
        input.file = None;
    }
}

fn start_of_figures(line: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'x', line).find(|&at| line[..at].ends_with(b" 0")).map(|at| at - 2)
}

fn address_and_size(mut text: &[u8]) -> Option<(u64, u64, &[u8])> {
    let mut number = || {
        text = text.trim_ascii_start().strip_prefix(b"0x")?;
        take_hex(&mut text)
    };
    Some((number()?, number()?, text.trim_ascii_start()))
}
