//! Wording that the formats share.

use size_check_analysis::Spare;
use size_check_budget::{Allowed, Code, Finding, Headroom, Status};

use super::shorten::shorten_quoted;

/// More findings of one code than this are summed up; JSON has them all.
const MOST_SHOWN: usize = 10;

/// `2.1 KiB left` or `over by 5,120 B`
pub(crate) fn headroom(headroom: Headroom) -> String {
    match headroom {
        Headroom::Left(size) => format!("{size} left"),
        Headroom::Over(size) => format!("over by {}", size.exact()),
    }
}

pub(crate) fn status(status: Status) -> &'static str {
    match status {
        Status::Passed => "passed",
        Status::Failed => "failed",
        Status::Unchecked => "not checked",
    }
}

pub(crate) fn allowed(allowed: &Allowed) -> String {
    let reason = allowed.reason.as_ref().map(|reason| format!(" ({reason})"));
    let Finding { code, message, .. } = &allowed.finding;
    format!("allowed[{code}]: {message}{}", reason.unwrap_or_default())
}

/// Each run of findings with one level and code: those to show, and a line that counts the rest.
pub(crate) fn runs(findings: &[Finding]) -> impl Iterator<Item = (&[Finding], Option<String>)> {
    findings.chunk_by(|a, b| (a.level, a.code) == (b.level, b.code)).map(|run| {
        let (shown, rest) = run.split_at(run.len().min(MOST_SHOWN));
        let more = |code: Code| {
            format!("and {} more of `{code}`; --format json lists them all", rest.len())
        };
        (shown, rest.first().map(|finding| more(finding.code)))
    })
}

/// An item of a list, wrapped, with its long names in backticks shortened.
pub(crate) fn bullet(text: &str, width: usize) -> String {
    let width = width - "- ".len();
    format!("- {}", wrap(&shorten_quoted(text, width), width).join("\n  "))
}

/// `text` broken at spaces into lines of `width` characters. Code in backticks is kept whole, and a
/// size with its unit.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut in_code = false;
    let mut rest = text.chars();
    let words = text.split(|character| {
        rest.next();
        in_code ^= character == '`';
        let next_word = || rest.as_str().split([' ', ',', '.', ':', ';', ')']).next().unwrap_or("");
        character == ' ' && !in_code && !["B", "KiB", "MiB", "GiB"].contains(&next_word())
    });
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < width => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// What the RAM without variables is for, in the region of the main stack.
pub(crate) fn spare(spare: Spare) -> String {
    let Spare::Apart { stack, is_for_interrupts, reset_stack, heap, beneath } = spare else {
        return format!("{} of room for stack and heap", spare.total());
    };
    let name = if is_for_interrupts { "interrupt stack" } else { "stack" };
    let parts = [
        Some(format!("{stack} for the {name}")),
        (!beneath.is_zero()).then(|| format!("{beneath} more in the RAM beneath")),
        reset_stack.map(|size| format!("{size} for main's")),
        (!heap.is_zero()).then(|| format!("{heap} for a heap")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
