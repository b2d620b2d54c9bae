//! `explain`: a finding's cause and fix, or the list of codes.

use size_check_base::{Problem, did_you_mean};
use size_check_budget::{Code, Status, codes};

use crate::system::terminal::answer;

pub fn run(typed: Option<&str>) -> Status {
    answer(match typed {
        Some(typed) => explanation(typed),
        None => Ok(codes().map(|code| format!("{code:20}{}\n", summary(code))).collect()),
    })
}

fn explanation(typed: &str) -> Result<String, Problem> {
    let code = codes().find(|code| code.name.eq_ignore_ascii_case(typed)).ok_or_else(|| {
        Problem::new(format!("there is no code `{typed}`"))
            .help(did_you_mean(typed, codes().map(|code| code.name)))
    })?;
    Ok(format!("{code}\n\n{}\n", code.explanation()))
}

fn summary(code: Code) -> String {
    code.explanation().lines().next().unwrap_or_default().to_owned()
}
