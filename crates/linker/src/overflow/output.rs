//! Finds the linker's errors in all that a build printed.
//!
//! ```text
//! /usr/bin/ld: app.elf section `.text' will not fit in region `FLASH'
//! /usr/bin/ld: region `FLASH' overflowed by 331 bytes
//!   = note: rust-lld: error: section '.data' will not fit in region 'FLASH': overflowed by 331 bytes
//! ```

use size_check_base::Size;

use super::{LinkFailure, Overflow, PassedAddress};
use crate::{Dialect, limits};

const MOST_MESSAGES: usize = 100;

/// GNU ld prints these on a line that starts with a place in the source, and not with its name.
const SYMBOL_FAULTS: &[&str] = &[": undefined reference to ", ": multiple definition of "];

const OTHER_FAULTS: &[&str] = &[
    "undefined symbol",
    "undefined hidden symbol",
    "duplicate symbol",
    "cannot find",
    "cannot open",
    "unable to find",
    "syntax error",
    "failed to merge target specific data",
];

impl LinkFailure {
    /// `output` has no colour codes.
    pub fn read(output: &str) -> Self {
        let mut failure = Self::default();
        let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
        while let Some(line) = lines.next() {
            // rustc quotes the linker in a note.
            let line = line.strip_prefix("= note: ").unwrap_or(line);
            let is_warning = line.contains(": warning: ");
            failure.has_other_fault |= !is_warning && has_any(line, SYMBOL_FAULTS);
            let Some((dialect, program, said)) = from_linker(line).filter(|_| !is_warning) else {
                continue;
            };
            // An ASSERT's message may start with a line break.
            let said = if said.is_empty() { lines.next().unwrap_or_default() } else { said };
            // This only introduces the next line, which may be a warning.
            if !said.ends_with("':") {
                failure.linker.get_or_insert_with(|| (dialect, program.to_owned()));
                failure.add(said);
            }
        }
        failure
    }

    fn add(&mut self, said: &str) {
        if let Some(overflow) = overflow(said) {
            // lld reports each section past the end, and the last is the furthest.
            let is_full = self.overflows.len() == limits::REGIONS;
            match self.overflows.iter_mut().find(|known| known.region == overflow.region) {
                Some(known) => known.excess = known.excess.max(overflow.excess),
                None if is_full => {}
                None => self.overflows.push(overflow),
            }
        } else if let Some(passed) = passed_address(said) {
            self.passed_address.get_or_insert(passed);
        } else if has_any(said, OTHER_FAULTS) {
            self.has_other_fault = true;
        } else if said.contains("relocation") {
            // A branch may fall short only because the image is too large.
        } else if self.messages.len() < MOST_MESSAGES && self.messages.iter().all(|it| it != said) {
            self.messages.push(said.to_owned());
        }
    }
}

fn has_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// Splits a line that starts with a linker's name. The first colon may be that of a drive.
fn from_linker(line: &str) -> Option<(Dialect, &str, &str)> {
    line.match_indices(':').take(2).find_map(|(colon, _)| {
        let (program, said) = (&line[..colon], line[colon + 1..].trim_start());
        let name = program.rsplit(['/', '\\', ' ']).next()?.trim_end_matches(".exe");
        let plain = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
        let is_named = |end: &str| plain == end || plain.ends_with(&format!("-{end}"));
        let dialect = match () {
            _ if is_named("lld") || is_named("ld.lld") => Dialect::Lld,
            _ if !is_named("ld") && !is_named("ld.bfd") => return None,
            // lld may be installed as `ld`.
            _ if said.starts_with("error: section '") => Dialect::Lld,
            _ => Dialect::Gnu,
        };
        Some((dialect, program, said.strip_prefix("error:").unwrap_or(said).trim_start()))
    })
}

fn overflow(said: &str) -> Option<Overflow> {
    let (before, quoted) = said.split_once("region ")?;
    let (region, after) = quoted.strip_prefix(['`', '\''])?.split_once('\'')?;
    let figure = after.trim_start_matches(':').strip_prefix(" overflowed by ");
    let excess = figure.and_then(|it| it.split(' ').next()?.parse().ok()).map(Size);
    (excess.is_some() || before.ends_with("will not fit in "))
        .then(|| Overflow { region: region.to_owned(), excess })
}

/// GNU ld says `(from 20010040 to 20010000)`, and lld `(0x20010040) backward to 0x20010000`.
fn passed_address(said: &str) -> Option<PassedAddress> {
    let (_, figures) = said
        .split_once(" to move location counter")
        .or_else(|| said.split_once("cannot move location counter"))?;
    let words = figures.split([' ', '(', ')']);
    let mut numbers =
        words.filter_map(|word| u64::from_str_radix(word.trim_start_matches("0x"), 16).ok());
    let (reached, address) = (numbers.next()?, numbers.next()?);
    Some(PassedAddress { address, excess: Size(reached.checked_sub(address)?) })
}
