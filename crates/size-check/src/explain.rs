//! The `explain` command.

use size_check_budget::{Code, Problem, Status, did_you_mean};

use crate::output;

pub fn run(typed: Option<&str>) -> Status {
    output::answer(match typed {
        Some(typed) => explanation(typed),
        None => Ok(Code::ALL.iter().map(|&code| format!("{code:20}{}\n", summary(code))).collect()),
    })
}

fn explanation(typed: &str) -> Result<String, Problem> {
    let code = Code::named(typed).ok_or_else(|| {
        Problem::new(format!("there is no code `{typed}`"))
            .help(did_you_mean(typed, Code::ALL.iter().map(|code| code.name())))
    })?;
    Ok(format!("{code}\n\n{}\n", code.explanation()))
}

fn summary(code: Code) -> String {
    code.explanation().lines().next().unwrap_or_default().to_owned()
}
