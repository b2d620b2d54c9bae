//! The region table of GNU ld's map file.
//!
//! Its headings are translated, so it is found by the one row that it always has:
//!
//! ```text
//! Name             Origin             Length             Attributes
//! FLASH            0x08000000         0x00040000         xr
//! *default*        0x00000000         0xffffffff
//! ```

use std::path::Path;

use size_check_base::{Problem, ShowPath, SourceFile};

use crate::files::decode;
use crate::{Attributes, FileId, MemoryRegion, Result, Script, Span, limits};

const DEFAULT_REGION: &str = "*default*";

/// The map's regions, as a script that has only `files` and `regions`. Of the file's text only the
/// table is kept, on its own lines.
pub fn regions_from_map(path: &Path, bytes: &[u8]) -> Result<Script> {
    super::require_text(path, bytes)?;
    let default_row = find_default_row(bytes).ok_or_else(|| no_table(path, bytes))?;
    let Some(end) = table_end(bytes, default_row) else {
        return Err(Problem::new(format!("`{}` ends inside its table of regions", path.shown()))
            .help("link again to write a whole map file"));
    };
    // Megabytes of discarded sections may come first.
    let blank_lines = [&b"\n\n"[..], b"\n\r\n"]
        .map(|blank| memchr::memmem::find_iter(&bytes[..default_row], blank).last());
    let start = blank_lines.into_iter().flatten().max().unwrap_or(0);
    let lines_before = memchr::memchr_iter(b'\n', &bytes[..start]).count();
    let file = SourceFile::new(path, "\n".repeat(lines_before) + &decode(&bytes[start..end]));

    let mut script = Script::default();
    let mut follows_default = false;
    for (start, line) in rows(&file.text) {
        let span = Span::new(FileId(0), start..start + line.len());
        let refuse = |error: Problem| error.at(file.excerpt(span.range()));
        let region = parse_row(line, span).ok_or_else(|| {
            refuse(Problem::new("expected a region's name, origin and length on this line"))
        })?;
        follows_default |= region.name == DEFAULT_REGION;
        // A name that MEMORY never declares gets a row like the default one.
        if follows_default && is_like_default(&region) {
            continue;
        }
        if is_unlimited(&region) {
            let message = format!("GNU ld found no length for region `{}`", region.name);
            return Err(refuse(Problem::new(message).help(
                "it linked with no limit; look for \"invalid length\" in its output, and define \
                 the symbols that LENGTH uses",
            )));
        }
        if script.regions.len() == limits::REGIONS {
            return Err(refuse(limits::too_many_regions()));
        }
        script.region_names.insert(region.name.clone(), script.regions.len());
        script.regions.push(region);
    }
    script.files.push(file);
    Ok(script)
}

pub(super) fn find_default_row(bytes: &[u8]) -> Option<usize> {
    Some(memchr::memmem::find(bytes, &format!("\n{DEFAULT_REGION}").into_bytes())? + 1)
}

/// The default region is not the last if SECTIONS stood before MEMORY.
fn table_end(bytes: &[u8], row: usize) -> Option<usize> {
    let mut end = row;
    for line in bytes[row..].split_inclusive(|&byte| byte == b'\n') {
        if line.trim_ascii().is_empty() {
            return Some(end);
        }
        end += line.len();
    }
    None
}

/// The lines of the last paragraph, less its column headings, each with its offset.
fn rows(text: &str) -> Vec<(usize, &str)> {
    let mut start = text.len();
    let mut rows: Vec<_> = (text.split_inclusive('\n').rev())
        .map(|line| {
            start -= line.len();
            (start, line.trim_end())
        })
        .take_while(|(_, line)| !line.is_empty())
        .collect();
    rows.pop_if(|(_, line)| !line.contains(" 0x"));
    rows.reverse();
    rows
}

/// Reads from the right, since a quoted name may hold spaces.
fn parse_row(line: &str, span: Span) -> Option<MemoryRegion> {
    let (rest, length_and_attributes) = line.rsplit_once(" 0x")?;
    let (name, origin) = rest.rsplit_once(" 0x")?;
    let (length, attributes) =
        length_and_attributes.split_once(' ').unwrap_or((length_and_attributes, ""));
    let granted = attributes.split('!').next()?;
    Some(MemoryRegion {
        name: Some(name.trim_end()).filter(|name| !name.is_empty())?.to_owned(),
        attributes: Attributes {
            read: granted.contains('r'),
            write: granted.contains('w'),
            execute: granted.contains('x'),
        },
        origin: u64::from_str_radix(origin.trim_end(), 16).ok()?,
        length: u64::from_str_radix(length, 16).ok()?,
        span: Span { end: span.start + (rest.len() + " 0x".len() + length.len()) as u32, ..span },
    })
}

fn is_like_default(region: &MemoryRegion) -> bool {
    let is_plain = region.attributes == Attributes::default();
    region.name == DEFAULT_REGION || (is_plain && region.origin == 0 && has_no_end(region))
}

fn has_no_end(region: &MemoryRegion) -> bool {
    [u32::MAX.into(), u64::MAX].contains(&region.length)
}

/// All ones is what GNU ld leaves when it cannot evaluate a length. From origin 0 it is also how a
/// script says "the whole address space".
fn is_unlimited(region: &MemoryRegion) -> bool {
    region.origin != 0 && has_no_end(region)
}

pub(super) fn no_table(path: &Path, bytes: &[u8]) -> Problem {
    let path = path.shown();
    if super::lld::is_map(bytes) {
        return Problem::new(format!(
            "`{path}` is a map file of lld, which lists no memory regions"
        ))
        .help("give the linker script with `-T FILE`, or declare the regions in budgets.toml");
    }
    Problem::new(format!("`{path}` is not a map file of GNU ld: it has no table of memory regions"))
        .help("write one with `-Wl,-Map=FILE`, or give the linker script with `-T FILE`")
}
