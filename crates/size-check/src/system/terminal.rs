//! Writes to stdout and stderr.

use std::io::{self, Write};

use size_check_base::Problem;
use size_check_budget::Status;
use size_check_report::{render_line, render_problem};

/// Writes to stdout. Colours in `text` are kept only on a terminal, and not under NO_COLOR.
pub fn print(text: &str, has_colour: bool) -> Result<(), Problem> {
    let mut stdout = io::stdout().lock();
    let keeps_colour =
        || anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let written = match has_colour {
        true if keeps_colour() => anstream::stdout().write_all(text.as_bytes()),
        // Stripped ahead, the text takes one write in place of one for each line.
        true => stdout.write_all(anstream::adapter::strip_str(text).to_string().as_bytes()),
        false => stdout.write_all(text.as_bytes()),
    };
    match written.and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Problem::new(format!("cannot write to stdout: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Prints the plain text that is a command's whole answer, or why there is none.
pub fn answer(text: Result<String, Problem>) -> Status {
    match text.and_then(|text| print(&text, false)) {
        Ok(()) => Status::Passed,
        Err(problem) => {
            complain([&problem]);
            Status::Unchecked
        }
    }
}

/// Tells the user, on stderr, what a command did. It may name what the user's files name.
pub fn tell(line: &str) {
    writeln!(io::stderr(), "{}", render_line(line)).ok();
}

pub fn complain<'a>(problems: impl IntoIterator<Item = &'a Problem>) {
    let rendered: Vec<_> = problems.into_iter().map(render_problem).collect();
    if !rendered.is_empty() {
        anstream::stderr().write_all(rendered.join("\n").as_bytes()).ok();
    }
}
