//! What a report says of the run of an image's startup code.

use size_check_analysis::{Blind, Ending, StartupRun};

use crate::{Finding, Level, rules};

#[derive(Clone, Debug)]
pub struct Startup {
    pub outcome: StartupOutcome,
    pub reaches_main: bool,
    pub steps: u32,
    pub guesses: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StartupOutcome {
    /// Every variable of `.data` and `.bss` got its initial value.
    Verified,
    /// An error says what is wrong.
    Faulty,
    /// With the reason.
    NotFollowed(String),
}

impl Startup {
    pub(crate) fn of(run: &StartupRun, findings: &[Finding]) -> Self {
        let is_fault =
            |it: &Finding| it.level == Level::Error && rules::OF_STARTUP.contains(&it.code);
        let has_got_far = run.entry.is_some() || run.is_whole || !run.set_up.is_empty();
        let outcome = if findings.iter().any(is_fault) || run.misses.iter().any(|it| it.is_certain)
        {
            StartupOutcome::Faulty
        } else if has_got_far && run.undecided.is_empty() && run.fault.is_none() {
            StartupOutcome::Verified
        } else {
            StartupOutcome::NotFollowed(reason(run))
        };
        Self { outcome, reaches_main: run.entry.is_some(), steps: run.steps, guesses: run.guesses }
    }
}

fn reason(run: &StartupRun) -> String {
    match (run.blind, run.ending) {
        (_, Ending::Faults { site, .. }) if run.entry.is_none() || run.fault.is_some() => {
            format!("the instruction at {site} faults on the path that was taken")
        }
        (Some(Blind { site, is_call: true, .. }), _) => {
            format!("the call at {site} leads to code that is not known")
        }
        (Some(Blind { site, .. }), _) => {
            format!("the store at {site} goes to an address that is not known")
        }
        _ if run.is_whole => "DMA, or code that did not run, may set up the variables".to_owned(),
        (_, Ending::Lost(site)) => {
            format!("what comes after the instruction at {site} is not known")
        }
        (_, Ending::Idles(site)) => format!("it waits at {site} for an interrupt"),
        (_, Ending::CallsSystem(site)) => format!("it calls the system at {site}"),
        (_, Ending::Exits) => "it ends without calling main".to_owned(),
        _ => format!("it is not over after {} steps", run.steps),
    }
}
