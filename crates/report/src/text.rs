//! Wording that the table and Markdown share.

use size_check_budget::{Allowed, Change, Code, Finding, ImageReport, Level, Report, Status};
use size_check_elf::Size;

pub(crate) use crate::escape::{markup, printable};

/// More findings of one code than this are summed up; JSON has them all.
const MOST_SHOWN: usize = 10;

pub(crate) fn change(change: Change) -> &'static str {
    match change {
        Change::New => "new",
        Change::Gone => "gone",
    }
}

/// `2.1 KiB left` or `over by 5,120 B`
pub(crate) fn margin(left: Option<Size>, over: Option<Size>) -> Option<String> {
    over.map(|over| format!("over by {}", over.exact())).or(left.map(|left| format!("{left} left")))
}

/// The sentences that qualify an image's figures. They hold no text of the user's.
pub(crate) fn caveats(image: &ImageReport) -> impl Iterator<Item = String> {
    let estimated = image.estimated.map(|why| format!("Estimates: {why}."));
    estimated.into_iter().chain(image.caveats.iter().map(|caveat| format!("Note: {caveat}.")))
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn status(status: Status) -> &'static str {
    match status {
        Status::Passed => "passed",
        Status::Failed => "failed",
        Status::Unchecked => "not checked",
    }
}

/// `2 images, 1 error, 3 warnings`
pub(crate) fn tally(report: &Report) -> String {
    let unchecked = report.images.iter().filter(|image| image.status == Status::Unchecked).count();
    let mut parts = vec![match unchecked {
        0 => count(report.images.len(), "image"),
        _ => format!("{unchecked} of {}", count(report.images.len(), "image")),
    }];
    let levels = [Level::Error, Level::Warning].map(|level| (report.count(level), level));
    parts.extend(
        levels
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, level)| count(*number, &level.to_string())),
    );
    let denied = report.status() == Status::Failed && report.count(Level::Error) == 0;
    let findings = || report.images.iter().flat_map(|image| &image.findings);
    let has = |code| findings().any(|it| it.code == code && it.level != Level::Note);
    parts.join(", ")
        + if denied { " (--deny-warnings)" } else { "" }
        + if has(Code::NotChecked) { "; growth not checked" } else { "" }
        + if has(Code::NoBudget) { "; budgets.toml not applied" } else { "" }
}

/// `Cortex-M (Armv7E-M), lld`
pub(crate) fn toolchain(image: &ImageReport) -> Option<String> {
    Some(format!("{}, {}", image.architecture.as_ref()?, image.linker.as_ref()?))
}

pub(crate) fn allowed(allowed: &Allowed) -> String {
    let reason = allowed.reason.as_ref().map(|reason| format!(" ({reason})"));
    let Finding { code, message, .. } = &allowed.finding;
    format!("allowed[{code}]: {message}{}", reason.unwrap_or_default())
}

/// The findings by level and code: those to show, and the words for any left over.
pub(crate) fn runs(findings: &[Finding]) -> impl Iterator<Item = (&[Finding], Option<String>)> {
    findings.chunk_by(|a, b| (a.level, a.code) == (b.level, b.code)).map(|run| {
        let (shown, rest) = run.split_at(run.len().min(MOST_SHOWN));
        let more = |code: Code| {
            format!("and {} more of `{code}`; --format json lists them all", rest.len())
        };
        (shown, rest.first().map(|finding| more(finding.code)))
    })
}

/// `text` broken at spaces into lines of `width` characters. Code in backticks is kept whole, and a
/// size with its unit.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut in_code = false;
    let mut rest = text.chars();
    let words = text.split(|character| {
        rest.next();
        in_code ^= character == '`';
        let next_word = || rest.as_str().split([' ', ',', ':', ';', ')']).next().unwrap_or("");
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
