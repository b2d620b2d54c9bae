//! `lost-table`: `--gc-sections` deleted entries of a table that the program walks.

use size_check_analysis::is_temporary;
use size_check_analysis::reach::LostTable;
use size_check_base::Size;

use super::{Results, Subject};
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("lost-table", Level::Error);

const MOST_NAMED: usize = 3;

pub(super) fn check(subject: &Subject, results: &mut Results) {
    match subject.image.lost_tables() {
        Ok(lost) => results.findings.extend(lost.iter().map(|table| finding(subject, table))),
        Err(problem) => results.problems.push(problem),
    }
}

fn finding(subject: &Subject, table: &LostTable) -> Finding {
    let script = subject.layout.script;
    let size = table.entries.iter().map(|entry| entry.2).sum::<Size>().exact();
    let message = match &table.start {
        Some(start) => {
            format!("the linker discarded {size} of the table at `{start}`, which the code walks")
        }
        None => format!("the linker discarded the vector table, of {size}"),
    };
    let entries = table.entries.iter().take(MOST_NAMED).map(|(section, object, _)| {
        let of = if is_temporary(object) { String::new() } else { format!(" of {object}") };
        format!("`{section}`{of}")
    });
    let mut entries: Vec<_> = entries.collect();
    entries.dedup();
    entries.extend(table.entries.get(MOST_NAMED).map(|_| "more".to_owned()));
    Finding::new(CODE, message)
        .section(&table.rule.name.text)
        .at(script.excerpt(table.input.span))
        .note(format!("discarded: {}", entries.join(", ")))
        .help(format!(
            "nothing refers to an entry, so --gc-sections removes it; write `KEEP({})`",
            script.text(table.input.span)
        ))
}
