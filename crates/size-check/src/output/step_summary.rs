//! The summary of a step of GitHub Actions.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use size_check_base::{Problem, ShowPath};

/// GitHub drops the whole of a summary that is larger.
const SUMMARY_LIMIT: u64 = 1 << 20;

pub fn append(markdown: &str) -> Result<(), Problem> {
    let path = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty());
    let Some(path) = path.map(PathBuf::from) else { return Ok(()) };
    let file = OpenOptions::new().append(true).create(true).open(&path);
    let written = file.and_then(|mut file| {
        let room = SUMMARY_LIMIT.saturating_sub(file.metadata()?.len());
        file.write_all(summary_within(markdown, room as usize).as_bytes())
    });
    written.map_err(|cause| {
        Problem::new(format!("cannot write the step summary `{}`: {cause}", path.shown()))
    })
}

/// The notice goes first, since the cut may leave a code block open.
fn summary_within(markdown: &str, room: usize) -> String {
    const NOTICE: &str =
        "\nThis report is cut short to fit a step summary. The log has all of it.\n\n";
    if markdown.len() < room {
        return format!("\n{markdown}");
    }
    let Some(room) = room.checked_sub(NOTICE.len()) else { return String::new() };
    let last_break = markdown.as_bytes()[..room].iter().rposition(|&byte| byte == b'\n');
    format!("{NOTICE}{}", &markdown[..last_break.map_or(0, |at| at + 1)])
}
