//! Startup copies variables from an address at which their values are not stored.

use size_check_analysis::{Kind, Placed, Sweep};
use size_check_base::{Address, AddressRange};

use super::{Case, move_to_start, start_symbol};
use crate::Finding;
use crate::rules::Subject;

/// What the name of a copy's source tends to hold. `_etext` comes last, as it has other uses.
const SOURCE: &[&str] =
    &["idata", "load", "lma", "source", "rom", "textdata", "init_val", "image", "etext"];

pub(super) fn finding(case: &Case, sweep: Sweep) -> Finding {
    let (subject, section, name) = (case.subject, case.placed.section, case.name());
    let (run, load) = (section.run, section.load.unwrap_or(section.run));
    let source = sweep.source.unwrap_or(load.start);
    let copy = format!("the copy is {}", subject.instruction(sweep.site));
    let first = subject.layout.placed.iter().find(|it| it.section.run.contains(sweep.range.start));
    if let Some(first) =
        first.filter(|first| first.section.id != section.id && is_right_for(first, sweep))
    {
        return out_of_step(case, first).note(copy).note(case.read_note());
    }

    let start = sweep.range.start.max(run.start);
    let (read, right) = (source + (start - sweep.range.start), load.start + (start - run.start));
    let message = format!("startup copies `{name}` from {read}, but it is stored at {right}");
    let found = what_lies_at(subject, AddressRange::new(read, run.size()));
    let start_symbol = start_symbol(subject, case.placed, sweep.range.start);
    let symbols = sources_at(subject, source);
    let finding = match (symbols.first(), start_symbol) {
        (_, Some(symbol)) if source == load.start => (case.finding(message).symbol(&symbol))
            .at(subject.symbol_line(&symbol))
            .note(format!("the copy goes to `{symbol}`, which is not the start of `{name}`"))
            .help(move_to_start(&symbol, name)),
        (Some(symbol), start_symbol) => {
            let offset = start_symbol.filter(|_| sweep.range.start != run.start);
            let offset = offset.map(|it| format!(" + ({it} - ADDR({name}))")).unwrap_or_default();
            let twin = symbols.get(1).filter(|it| SOURCE.iter().any(|word| it.contains(word)));
            (case.finding(message).symbol(symbol).at(subject.symbol_line(symbol)))
                .note(format!("it reads from `{symbol}`, so variables start out as {found}"))
                .note(twin.map(|it| {
                    format!("`{it}` has the same value; if startup names that, change it instead")
                }))
                .help(format!("write `{symbol} = LOADADDR({name}){offset};`, outside any section"))
        }
        (None, _) => (case.finding(message).note(format!("variables start out as {found}")))
            .help(format!("have startup copy from `LOADADDR({name})`")),
    };
    finding.note(copy).note(case.read_note().filter(|_| !run.contains(source)))
}

/// The script's symbols for `address`, with the likeliest source of a copy first.
pub(super) fn sources_at(subject: &Subject, address: Address) -> Vec<String> {
    let mut symbols = subject.symbols_for(address, SOURCE);
    let stated = subject.config.symbols.data_load.as_ref().map(|it| &it.value);
    symbols.sort_by_key(|symbol| Some(symbol) != stated);
    // Other symbols in RAM are there for another purpose, such as the start of a region.
    let is_in_ram = subject.layout.kind(subject.layout.region_at(address)) == Some(Kind::Ram);
    let is_telling = |symbol: &String| {
        Some(symbol) == stated
            || SOURCE.iter().any(|word| symbol.to_ascii_lowercase().contains(word))
    };
    symbols.retain(|symbol| !is_in_ram || is_telling(symbol));
    symbols
}

fn is_right_for(placed: &Placed, sweep: Sweep) -> bool {
    let section = placed.section;
    section.load.map(|load| load.start + (sweep.range.start - section.run.start)) == sweep.source
}

fn what_lies_at(subject: &Subject, range: AddressRange) -> String {
    match subject.layout.loaded().find(|(_, load)| load.overlap(range).is_some()) {
        Some((other, _)) => format!("bytes of `{}`", other.section.name),
        None => "whatever lies there".to_owned(),
    }
}

/// One loop copies `first` and runs on into the section.
fn out_of_step(case: &Case, first: &Placed) -> Finding {
    let (section, name, first) = (case.placed.section, case.name(), &first.section.name);
    let sections = case.subject.layout.placed.iter().map(|placed| placed.section);
    let before = sections.filter(|it| it.is_relocated() && it.run.end <= section.run.start);
    let before = before.max_by_key(|it| it.run.end).map_or(first, |it| &it.name);
    case.finding(format!("one loop copies `{first}` and `{name}`, but they are stored out of step"))
        .note(format!("the wrong bytes go to {}", case.variables()))
        .help(format!(
            "the gap before it must be the same in flash as in RAM: end `{before}` with \
             `. = ALIGN({});`, and store nothing between them",
            section.alignment.0.max(4)
        ))
}
