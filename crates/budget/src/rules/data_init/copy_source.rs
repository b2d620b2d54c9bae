//! The address that startup copies `.data` from is the wrong one, or one that it cannot read.

use size_check_analysis::{Bounds, Convention};
use size_check_elf::{Address, AddressRange, Architecture, Size};

use super::Startup;
use crate::{Code, Finding};

const WORD: Size = Size(4);

pub(super) fn wrong(startup: &Startup) -> Option<Finding> {
    let is_right = |source: Address| {
        let mut copies = startup.data.iter().filter_map(|bounds| startup.first_copied(bounds));
        copies.any(|(_, right)| {
            right == source || startup.as_moved_with_the_code(right) == Some(source)
        })
    };
    let suspects = startup.sources.iter().filter(|&&(_, source)| !is_right(source));
    let mut pairs = suspects.flat_map(|suspect| startup.data.iter().map(move |b| (suspect, b)));
    pairs.find_map(|(&(symbol, source), bounds)| reads_wrongly(startup, bounds, symbol, source))
}

fn reads_wrongly(
    startup: &Startup,
    bounds: &Bounds,
    symbol: &str,
    source: Address,
) -> Option<Finding> {
    let (placed, right) = startup.first_copied(bounds)?;
    // Where the loop cannot be seen, a name that is made for it must do.
    let is_the_only_source = || {
        !startup.sees_all_operands() && !has_other_uses(symbol) && startup.known([right]).is_empty()
    };
    // The address may be there for another table that starts or ends at it, such as an empty
    // `.init_array`. With no source symbol to vouch for it, it must be the nearer of the two.
    let vouches = |&(name, value): &(&str, Address)| {
        value == right && (!has_other_uses(name) || has_other_uses(symbol))
    };
    let reads_right = || match startup.sources.iter().any(vouches) {
        true => startup.loop_reads(bounds, right),
        false => match [right, source].map(|it| startup.distances(bounds, it).min()) {
            [Some(right), wrong] => wrong.is_none_or(|wrong| right <= wrong),
            [None, _] => false,
        },
    };
    if reads_right() || !(startup.loop_reads(bounds, source) || is_the_only_source()) {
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
    let finding = (subject.about(placed, Code::DataInit, message))
        .symbol(symbol)
        .at(subject.symbol_line(symbol))
        .note(format!("it reads from `{symbol}`, so variables start out as {found}"))
        .help(format!("write `{symbol} = LOADADDR({name}){offset};`, outside any section"));
    Some(finding)
}

fn has_other_uses(source_symbol: &str) -> bool {
    source_symbol.ends_with("etext")
}

pub(super) fn unaligned(startup: &Startup) -> Option<Finding> {
    const CONSEQUENCE: &str =
        "an unaligned load faults on Cortex-M0, and with `ldm` on every Cortex-M";
    let layout = startup.subject.layout;
    if layout.elf.architecture == Architecture::X86_64 {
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
    let finding = (startup.subject.about(placed, Code::DataInit, message).warning())
        .symbol(symbols().next()?.0)
        .note(layout.elf.architecture.is_cortex_m().then(|| CONSEQUENCE.to_owned()))
        .help("end the section stored before it with `. = ALIGN(4);`");
    Some(finding)
}
