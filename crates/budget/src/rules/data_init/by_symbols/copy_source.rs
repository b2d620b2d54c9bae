//! The address that startup copies `.data` from is the wrong one, or one that it cannot read.

use size_check_analysis::{Bounds, Convention};
use size_check_base::{Address, AddressRange, Size};

use super::Startup;
use crate::Finding;
use crate::rules::data_init::CODE;

const WORD: Size = Size(4);

pub(super) fn wrong(startup: &Startup) -> Option<Finding> {
    let is_right = |source: Address| {
        let mut copies = startup.data.iter().filter_map(|bounds| startup.first_copied(bounds));
        copies.any(|(_, right)| {
            right == source || startup.as_moved_with_the_code(right) == Some(source)
        })
    };
    let mut suspects: Vec<_> = startup.sources.iter().filter(|it| !is_right(it.1)).collect();
    // `_sidata = _etext;` gives both one value, and startup names the first.
    suspects.sort_by_key(|(symbol, _)| has_other_uses(symbol));
    let mut pairs = suspects.into_iter().flat_map(|it| startup.data.iter().map(move |b| (it, b)));
    pairs.find_map(|(&(symbol, source), bounds)| reads_wrongly(startup, bounds, symbol, source))
}

fn reads_wrongly(
    startup: &Startup,
    bounds: &Bounds,
    symbol: &str,
    source: Address,
) -> Option<Finding> {
    let (placed, right) = startup.first_copied(bounds)?;
    let names_right =
        |&(name, value): &(&str, Address)| value == right && is_as_telling(name, symbol);
    if startup.sources.iter().any(names_right) && startup.loop_reads(bounds, right) {
        return None;
    }
    let evidence = Evidence {
        to_right: startup.distances(bounds, right).min(),
        to_suspect: startup.distances(bounds, source).min(),
        is_only_candidate: !startup.subject.layout.elf.sees_all_code_references()
            && !has_other_uses(symbol)
            && startup.known([right]).is_empty(),
    };
    if !evidence.reads_suspect() {
        return None;
    }
    let (subject, name) = (startup.subject, &placed.section.name);
    let offset = if bounds.start == placed.section.run.start {
        String::new()
    } else {
        format!(" + ({} - ADDR({name}))", bounds.names[0])
    };
    let read = AddressRange::new(source, placed.section.size());
    let found = match subject.layout.loaded().find(|(_, load)| load.overlap(read).is_some()) {
        Some((other, _)) => format!("bytes of `{}`", other.section.name),
        None => "whatever lies there".to_owned(),
    };
    let message = format!("startup copies `{name}` from {source}, but it is stored at {right}");
    let finding = (subject.about(placed, CODE, message))
        .symbol(symbol)
        .at(subject.symbol_line(symbol))
        .note(format!("it reads from `{symbol}`, so variables start out as {found}"))
        .help(format!("write `{symbol} = LOADADDR({name}){offset};`, outside any section"));
    Some(finding)
}

/// Which of two addresses a copy loop reads: the right one, or that of a suspect source symbol.
struct Evidence {
    /// The distance in the image from a reference to the copy's destination to the nearest
    /// reference to each address. None if that is too far for one loop.
    to_right: Option<Size>,
    to_suspect: Option<Size>,
    /// The loop may be in code that is not decoded, the suspect's name has no other use, and
    /// nothing in the image holds the right address.
    is_only_candidate: bool,
}

impl Evidence {
    fn reads_suspect(&self) -> bool {
        match (self.to_right, self.to_suspect) {
            // Another table may start or end at the right address, such as an empty `.init_array`.
            (Some(right), Some(suspect)) => suspect < right,
            (Some(_), None) => false,
            (None, Some(_)) => true,
            (None, None) => self.is_only_candidate,
        }
    }
}

/// `_etext` and `__etext` also mark the end of the code, so a script may have them for that alone.
fn has_other_uses(source_symbol: &str) -> bool {
    source_symbol.ends_with("etext")
}

/// Whether `symbol` is at least as likely as `other` to be the source, going by their names.
fn is_as_telling(symbol: &str, other: &str) -> bool {
    !has_other_uses(symbol) || has_other_uses(other)
}

pub(super) fn unaligned(startup: &Startup) -> Option<Finding> {
    let layout = startup.subject.layout;
    if layout.elf.architecture.loads_unaligned_words {
        return None;
    }
    let mut copies = startup.data.iter().filter_map(|bounds| startup.first_copied(bounds));
    let (placed, source) = copies.find(|(_, source)| !source.is_aligned(WORD))?;
    let symbols = || startup.sources.iter().filter(|&&(_, value)| value == source);
    let uses_memcpy = |row: &Convention| {
        !row.copies_words && symbols().any(|(name, _)| row.data_load.contains(name))
    };
    if layout.conventions.rows(|row| row.data_load).any(uses_memcpy) {
        return None;
    }
    let name = &placed.section.name;
    let message = format!("`{name}` is stored at {source}, which a copy by words cannot read");
    let finding = (startup.subject.about(placed, CODE, message).warning())
        .symbol(symbols().next()?.0)
        .note(layout.elf.architecture.unaligned_load_fault.map(str::to_owned))
        .help("end the section stored before it with `. = ALIGN(4);`");
    Some(finding)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_evidence_decides_which_address_the_loop_reads() {
        let (near, far) = (Some(Size(4)), Some(Size(40)));
        let cases = [
            ("the loop holds only the suspect", None, near, false, true),
            ("the loop holds only the right address", near, None, false, false),
            ("the loop holds neither", None, None, false, false),
            ("the right address is the nearer", near, far, false, false),
            ("both are equally near", near, near, false, false),
            ("the right address is another table's", far, near, false, true),
            ("the loop is hidden, and has no other source", None, None, true, true),
        ];
        for (case, to_right, to_suspect, is_only_candidate, is_wrong) in cases {
            let evidence = Evidence { to_right, to_suspect, is_only_candidate };
            assert_eq!(evidence.reads_suspect(), is_wrong, "{case}");
        }
    }

    #[test]
    fn the_end_of_the_code_does_not_outweigh_a_name_that_only_sources_have() {
        let cases = [
            ("_sidata", "_etext", true),
            ("_sidata", "__data_source", true),
            ("__etext", "_etext", true),
            ("_etext", "_sidata", false),
            ("__etext", "__data_load_start", false),
        ];
        for (symbol, other, expected) in cases {
            assert_eq!(is_as_telling(symbol, other), expected, "{symbol} beside {other}");
        }
    }
}
