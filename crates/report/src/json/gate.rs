//! The fields that the gate adds to an image.

use serde::Serialize;
use size_check_budget::{self as budget, StartupOutcome};

#[derive(Serialize)]
pub struct Gate<'a> {
    pub startup: Option<Startup<'a>>,
}

#[derive(Serialize)]
pub struct Startup<'a> {
    status: &'static str,
    reason: Option<&'a str>,
    reaches_main: bool,
    steps: u32,
    guesses: u32,
}

impl<'a> From<&'a budget::Startup> for Startup<'a> {
    fn from(startup: &'a budget::Startup) -> Self {
        let &budget::Startup { ref outcome, reaches_main, steps, guesses } = startup;
        let (status, reason) = match outcome {
            StartupOutcome::Verified => ("verified", None),
            StartupOutcome::Faulty => ("faulty", None),
            StartupOutcome::NotFollowed(reason) => ("not-followed", Some(reason.as_str())),
        };
        Self { status, reason, reaches_main, steps, guesses }
    }
}
