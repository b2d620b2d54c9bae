//! Reads what a report says of an image's startup code.

use serde::Deserialize;
use size_check_budget::{self as budget, StartupOutcome};

#[derive(Deserialize)]
pub(super) struct Startup {
    status: String,
    reason: Option<String>,
    reaches_main: bool,
    steps: u32,
    guesses: u32,
}

impl Startup {
    pub fn read(self) -> Result<budget::Startup, String> {
        let Self { status, reason, reaches_main, steps, guesses } = self;
        let outcome = match (status.as_str(), reason) {
            ("verified", _) => StartupOutcome::Verified,
            ("faulty", _) => StartupOutcome::Faulty,
            ("not-followed", Some(reason)) => StartupOutcome::NotFollowed(reason),
            _ => return Err(format!("`{status}` is no status of startup, or lacks its reason")),
        };
        Ok(budget::Startup { outcome, reaches_main, steps, guesses })
    }
}
