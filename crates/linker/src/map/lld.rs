//! The layout in lld's map file. Indentation tells output sections, inputs and symbols apart.
//!
//! ```text
//!      VMA      LMA     Size Align Out     In      Symbol
//!  8000040  8000040      148     4 .text
//!  8000040  8000040       24     4         main.o:(.text.main)
//!  8000041  8000041       24     1                 main
//! ```

use super::{InputFile, MapInput, MapSection, lines, symbols, take_hex};

pub(super) const INDENT: &[u8] = b"        ";

pub(super) fn is_map(bytes: &[u8]) -> bool {
    let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    text.trim_ascii_start().starts_with(b"VMA ")
}

pub(super) fn sections(bytes: &[u8], with_symbols: bool) -> Vec<MapSection<'_>> {
    let mut sections: Vec<MapSection> = Vec::new();
    for row in lines(bytes).filter_map(row) {
        let Row { address, load_address, size, alignment, entry } = row;
        match (entry.strip_prefix(INDENT), sections.last_mut()) {
            (None, _) if !entry.contains(&b'=') => {
                let (name, alignment) = (String::from_utf8_lossy(entry), Some(alignment));
                sections.push(MapSection {
                    name,
                    address,
                    load_address,
                    size,
                    alignment,
                    ..<_>::default()
                });
            }
            (Some(entry), Some(section)) if !section.name.starts_with(".debug") => {
                if size > 0 {
                    section.inputs.extend(input(address, size, entry));
                }
                if with_symbols {
                    symbols::add_lld_row(section, &row, entry);
                }
            }
            _ => {}
        }
    }
    sections
}

/// The inputs of the debug sections, which are all that is left of a wholly discarded object.
pub(super) fn unloaded(bytes: &[u8]) -> Vec<MapInput<'_>> {
    let rows = lines(bytes).filter(|line| line.ends_with(b":(.debug_info)")).filter_map(row);
    rows.filter_map(|row| input(row.address, row.size, row.entry.strip_prefix(INDENT)?)).collect()
}

pub(super) struct Row<'a> {
    pub address: u64,
    load_address: u64,
    pub size: u64,
    alignment: u64,
    pub entry: &'a [u8],
}

pub(super) fn row(mut line: &[u8]) -> Option<Row<'_>> {
    let mut number = || {
        line = line.trim_ascii_start();
        take_hex(&mut line)
    };
    let [address, load_address, size] = [number()?, number()?, number()?];
    // Unlike the others, the alignment is decimal.
    let line = line.trim_ascii_start();
    let (alignment, entry) = line.split_at(line.iter().position(|&byte| byte == b' ')?);
    let mut digits = alignment.iter().map(|&byte| char::from(byte).to_digit(10));
    let alignment =
        digits.try_fold(0u64, |sum, digit| sum.checked_mul(10)?.checked_add(digit?.into()))?;
    Some(Row { address, load_address, size, alignment, entry: &entry[1..] })
}

fn input(address: u64, size: u64, entry: &[u8]) -> Option<MapInput<'_>> {
    let entry = entry.strip_suffix(b")").filter(|_| !entry.starts_with(b" "))?;
    let colon = memchr::memrchr_iter(b':', entry).find(|&at| entry[at..].starts_with(b":("))?;
    let (file, name) = (&entry[..colon], &entry[colon + 2..]);
    let file = (file != b"<internal>").then(|| InputFile(String::from_utf8_lossy(file)));
    Some(MapInput { name: String::from_utf8_lossy(name), address, size, file })
}
