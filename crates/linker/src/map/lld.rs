//! The layout in lld's map file. Indentation tells output sections, inputs and symbols apart.
//!
//! ```text
//!      VMA      LMA     Size Align Out     In      Symbol
//!  8000040  8000040      148     4 .text
//!  8000040  8000040       24     4         main.o:(.text.main)
//!  8000041  8000041       24     1                 main
//! ```

use super::{InputFile, MapInput, MapSection, lines, take_hex};

const INDENT: &[u8] = b"        ";

pub(super) fn is_map(bytes: &[u8]) -> bool {
    let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    text.trim_ascii_start().starts_with(b"VMA ")
}

pub(super) fn sections(bytes: &[u8]) -> Vec<MapSection<'_>> {
    let mut sections: Vec<MapSection> = Vec::new();
    for (address, size, entry) in lines(bytes).filter_map(row) {
        match (entry.strip_prefix(INDENT), sections.last_mut()) {
            (None, _) if !entry.contains(&b'=') => {
                let name = String::from_utf8_lossy(entry);
                sections.push(MapSection { name, address, size, inputs: Vec::new() });
            }
            (Some(entry), Some(section)) if size > 0 && !section.name.starts_with(".debug") => {
                section.inputs.extend(input(address, size, entry));
            }
            _ => {}
        }
    }
    sections
}

/// The inputs of the debug sections, which are all that is left of a wholly discarded object.
pub(super) fn unloaded(bytes: &[u8]) -> Vec<MapInput<'_>> {
    let rows = lines(bytes).filter(|line| line.ends_with(b":(.debug_info)")).filter_map(row);
    rows.filter_map(|(at, size, entry)| input(at, size, entry.strip_prefix(INDENT)?)).collect()
}

fn row(mut line: &[u8]) -> Option<(u64, u64, &[u8])> {
    let mut number = || {
        line = line.trim_ascii_start();
        take_hex(&mut line)
    };
    let [address, _load_address, size, _alignment] = [number()?, number()?, number()?, number()?];
    Some((address, size, line.get(1..)?))
}

fn input(address: u64, size: u64, entry: &[u8]) -> Option<MapInput<'_>> {
    let entry = entry.strip_suffix(b")").filter(|_| !entry.starts_with(b" "))?;
    let colon = memchr::memrchr_iter(b':', entry).find(|&at| entry[at..].starts_with(b":("))?;
    let (file, name) = (&entry[..colon], &entry[colon + 2..]);
    let file = (file != b"<internal>").then(|| InputFile(String::from_utf8_lossy(file)));
    Some(MapInput { name: String::from_utf8_lossy(name), address, size, file })
}
