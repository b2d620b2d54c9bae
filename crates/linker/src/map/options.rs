//! What a map and a build file show of the linker's command line, which no output records.

use std::collections::HashSet;

use memchr::memmem;

use super::regions::find_default_row;
use super::{MapFile, lines, lld};

/// Compilers write these three into every object, and with a section for each symbol they stay
/// empty. Nothing refers to an empty section, so `--gc-sections` drops it.
const ALWAYS_WRITTEN: [&str; 3] = [".text", ".data", ".bss"];

/// What became of the objects' empty sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmptySections {
    Discarded,
    Kept,
    /// There were none, or lld discarded them, which it does not say.
    NotListed,
}

impl<'a> MapFile<'a> {
    pub fn empty_sections(&self) -> EmptySections {
        let text = self.text;
        if lld::is_map(text) {
            let is_listed = |name| {
                memmem::find_iter(text, &format!(":({name})")).any(|at| {
                    let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
                    words(&text[start..at]).nth(2) == Some(b"0")
                })
            };
            let is_kept = ALWAYS_WRITTEN.into_iter().any(is_listed);
            return if is_kept { EmptySections::Kept } else { EmptySections::NotListed };
        }
        // `.text` decides first, since a script may discard `.data` or `.bss` itself.
        let first_listed = ALWAYS_WRITTEN.into_iter().find_map(|name| {
            memmem::find_iter(text, &format!("\n {name} "))
                .find(|&at| words(&text[at..]).nth(2) == Some(b"0x0"))
        });
        // GNU ld lists what it discarded ahead of the regions.
        first_listed.map_or(EmptySections::NotListed, |at| match find_default_row(&text[..at]) {
            Some(_) => EmptySections::Kept,
            None => EmptySections::Discarded,
        })
    }

    /// The symbols for which GNU ld took a member from a library although no object asked for
    /// them, as `--undefined` makes it.
    pub fn requested_symbols(&self) -> impl Iterator<Item = &'a [u8]> {
        // The list comes first, after its heading and an empty line.
        let list = lines(self.text).skip(2).take_while(|line| !line.is_empty());
        list.filter(|_| !lld::is_map(self.text)).filter_map(|line| {
            let line = line.strip_suffix(b")")?;
            let (before, symbol) = line.split_at(memmem::rfind(line, b" (")?);
            (words(before).count() <= usize::from(!line.starts_with(b" "))).then(|| &symbol[2..])
        })
    }

    /// Every word on the right of an assignment in the map, which includes those of `--defsym`.
    pub fn defsym_operands(&self) -> impl Iterator<Item = &'a [u8]> {
        let text = self.text;
        let values =
            memmem::find_iter(text, b" = ").filter_map(move |at| lines(&text[at..]).next());
        let is_separator = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"_.$".contains(byte);
        values.flat_map(move |value| value.split(is_separator))
    }
}

/// The linker options in a build file that keep symbols from `--gc-sections`.
#[derive(Debug, Default)]
pub struct LinkOptions {
    symbols: HashSet<Vec<u8>>,
    keeps_exported: bool,
}

impl LinkOptions {
    /// Takes every such option outside comments, whichever target it is meant for.
    pub fn read(&mut self, build_file: &[u8]) {
        const NAMING: [&[u8]; 5] =
            [b"-u", b"-undefined", b"-require-defined", b"-export-dynamic-symbol", b"-defsym"];
        for line in lines(build_file).filter(|line| !line.trim_ascii_start().starts_with(b"#")) {
            let words = line.split(|byte| b" \t,=:;()\"'".contains(byte));
            let words = words.filter(|word| !matches!(*word, b"" | b"-Wl" | b"-Xlinker"));
            let mut operands = 0;
            for word in words {
                let option =
                    word.strip_prefix(b"-").filter(|it| it.starts_with(b"-")).unwrap_or(word);
                self.keeps_exported |= option == b"-gc-keep-exported";
                if NAMING.contains(&option) {
                    operands = if option == b"-defsym" { 2 } else { 1 };
                } else if let Some(symbol) =
                    word.strip_prefix(b"-u").or((operands > 0).then_some(word))
                {
                    self.symbols.insert(symbol.to_vec());
                    operands = i32::max(operands - 1, 0);
                }
            }
        }
    }

    /// `symbol` is global.
    pub fn may_keep(&self, symbol: &[u8]) -> bool {
        self.keeps_exported || self.symbols.contains(symbol)
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}
