//! `unused-code`: more bytes are unused than `max-unused` allows.

use size_check_analysis::reach::{Flag, FlagStatus, Unused};
use size_check_base::Size;

use super::{Results, Subject};
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("unused-code", Level::Error);

const MOST_NAMED: usize = 3;

pub(super) fn check(subject: &Subject, results: &mut Results) {
    let Some(max) = &subject.config.max_unused else { return };
    match subject.image.unused() {
        Ok(unused) => {
            results.findings.extend(judge(&unused, max.value).map(|f| f.at(max.excerpt())))
        }
        Err(problem) => results.problems.push(problem.at(max.excerpt())),
    }
}

fn judge(unused: &Unused, max: Size) -> Option<Finding> {
    let total: Size = unused.avoidable().map(|item| item.size).sum();
    if total <= max {
        return None;
    }
    let largest = unused.avoidable().take(MOST_NAMED);
    let largest: Vec<_> =
        largest.map(|item| format!("`{}` ({})", item.name(), item.size.exact())).collect();
    let missing = Flag::ALL.into_iter().filter(|&f| unused.flags.status(f) == FlagStatus::Missing);
    let missing: Vec<_> = missing.map(|flag| flag.to_string()).collect();
    let fix = match &missing[..] {
        [] => "delete what is not needed".to_owned(),
        flags if !unused.script_edits.is_empty() || unused.needs_start_stop_flag => format!(
            "first make the changes that `unused` prints, without which `{}` breaks the image",
            flags.join(" ")
        ),
        flags => format!("build with `{}`", flags.join(" ")),
    };
    let message = format!(
        "{} of code and data are unused, and `max-unused` allows {}",
        total.exact(),
        max.exact()
    );
    let finding = Finding::new(CODE, message)
        .note(format!("largest: {}", largest.join(", ")))
        .help(format!("{fix}; `size-check unused` lists it all"));
    Some(finding)
}
