//! Shows that code which the run did not reach, such as a handler, needs an initial value.
//!
//! That a function holds a variable's address shows nothing: it may fill the variable first. So each
//! such function is run by itself, and a read counts only if none of them can have set the variable.

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::SymbolKind;
use size_check_elf::machine::{Content, EarlyRead};

use super::board::Board;
use super::policy::{self, Ending, Trace};
use super::variables::Miss;
use super::{address, span};
use crate::names::symbols::{walks_clone_table, walks_function_array};

/// They bound the work. With more functions than this, nothing is shown.
const MOST_VARIABLES: usize = 16;
const MOST_SITES: usize = 64;
const MOST_FUNCTIONS: usize = 16;
/// A larger variable may be walked by a loop that holds only an address beside it.
const LARGEST_SCALAR: Size = Size(8);
const LONGEST_TABLE_WALKER: Size = Size(80);

/// Makes `miss` certain if a function reads one of its variables, and none can have set that.
pub(super) fn find_read(board: &Board, startup: &Trace, miss: &mut Miss, steps: &mut u32) {
    let elf = board.layout.elf;
    let starts = miss.variables.iter().take(MOST_VARIABLES).filter(|it| it.value() != 0);
    let variables: Vec<_> = starts.filter_map(|&it| Some(elf.symbol_at(it)?.range())).collect();
    let Some(functions) = users(board, startup, &variables) else { return };
    let runs = functions.iter().map(|&it| policy::run_function(board, it, steps));
    let Some(runs) = runs.collect::<Option<Vec<_>>>() else { return };
    let section = elf.sections[miss.section.0].run;
    // The address of its first variable may also be the end of the section before.
    let has_neighbour = board.sections.iter().any(|it| it.section.run.end == section.start);
    let is_known = |run| shows_all_uses(run, section) || (has_neighbour && ignores(run, section));
    if !runs.iter().all(is_known) {
        return;
    }
    let is_needed = |variable: &&AddressRange| !runs.iter().any(|run| sets(run, **variable));
    let read = variables.iter().filter(is_needed).find_map(|&variable| {
        Some((variable.start, runs.iter().find_map(|run| first_read(run, variable))?))
    });
    if let Some((variable, read)) = read {
        miss.variables.sort_by_key(|&it| it != variable);
        (miss.read_at, miss.is_certain) = (Some(address(read.site)), true);
    }
}

/// The functions that hold the addresses of `variables`. None if data holds one too.
fn users(board: &Board, startup: &Trace, variables: &[AddressRange]) -> Option<Vec<Address>> {
    let elf = board.layout.elf;
    // The top of the stack may be the start of the next bank.
    let stack_word = board.layout.vector_table().map(|table| table.address);
    // The C runtime holds the ends of its tables, where the next section may start. GCC gives these
    // functions no size, so each site counts for the function that starts last before it.
    let all = elf.symbols().filter(|it| it.kind == SymbolKind::Function);
    let mut starts: Vec<_> = all.map(|it| (it.address, it.name_bytes())).collect();
    starts.sort_unstable();
    let is_runtimes = |site: Address| {
        starts[..starts.partition_point(|it| it.0 <= site)].last().is_some_and(|&(start, name)| {
            let walks_a_table = walks_clone_table(name) || walks_function_array(name);
            walks_a_table && site - start < LONGEST_TABLE_WALKER
        })
    };
    let sites = |value| {
        let sites =
            elf.sites_holding(value).filter(move |&it| Some(it) != stack_word).take(MOST_SITES);
        sites
            .filter(|&site| !startup.is_startups(board, site) && !is_runtimes(site))
            .map(|site| board.function_at(site))
    };
    let mut functions = Vec::new();
    for variable in variables {
        functions.extend(sites(variable.start).collect::<Option<Vec<_>>>()?);
        if variable.size() > LARGEST_SCALAR {
            let ahead = [1, 2, 4].map(|bytes| variable.start.back(Size(bytes)));
            functions.extend(ahead.into_iter().chain([variable.end]).flat_map(sites).flatten());
        }
    }
    functions.sort_unstable();
    functions.dedup();
    (functions.len() <= MOST_FUNCTIONS).then_some(functions)
}

/// False if the function may only pass an address on, or writes where the run cannot tell.
fn shows_all_uses(run: &Trace, section: AddressRange) -> bool {
    let mut handed = run.device_writes.iter().filter_map(|write| write.value.get());
    let is_used = first_read(run, section).is_some()
        || run.writes.iter().any(|write| span(&write.range).overlap(section).is_some());
    is_used && run.blind.is_none() && !handed.any(|value| section.contains(address(value)))
}

/// Whether the function ran to its end, and neither stored nor handed on an address in `section`.
fn ignores(run: &Trace, section: AddressRange) -> bool {
    let is_inside = |value: u32| section.contains(address(value));
    let mut handed = run.device_writes.iter().filter_map(|write| write.value.get());
    matches!(run.ending, Ending::Lost(_))
        && !handed.any(is_inside)
        && !run.writes.iter().any(|it| matches!(it.content, Content::Fill(word) if is_inside(word)))
        && run.blind.is_none_or(|it| it.is_call && !run.arguments.iter().copied().any(is_inside))
}

fn first_read(run: &Trace, range: AddressRange) -> Option<&EarlyRead> {
    run.early_reads.iter().find(|read| span(&read.range).overlap(range).is_some())
}

/// Whether the function writes `variable`, other than from what it has read there, as `count++` does.
fn sets(run: &Trace, variable: AddressRange) -> bool {
    let read = first_read(run, variable);
    run.writes.iter().enumerate().any(|(index, write)| {
        let is_update =
            write.content == Content::Unknown && read.is_some_and(|read| read.writes <= index);
        span(&write.range).overlap(variable).is_some() && !is_update
    })
}
