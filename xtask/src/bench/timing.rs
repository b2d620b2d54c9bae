//! Wall times of whole commands. They take turns, so that a busy moment slows them all.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

const ROUNDS: usize = 201;
/// A slow command drops out of the rounds once it has had this long, and three runs.
const TIME_EACH: Duration = Duration::from_secs(2);

pub struct Case {
    command: Command,
    times: Vec<Duration>,
}

impl Case {
    /// `arguments` are split at spaces.
    pub fn new(program: &Path, arguments: &str, folder: &Path) -> Self {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(folder);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        Self { command, times: Vec::new() }
    }

    pub fn take_turn(&mut self) -> Result<()> {
        if self.times.len() < 3 || self.times.iter().sum::<Duration>() < TIME_EACH {
            let start = Instant::now();
            let status = self.command.status()?;
            self.times.push(start.elapsed());
            ensure!(status.success(), "{:?} ended with {status}", self.command);
        }
        Ok(())
    }
}

pub fn medians(mut cases: Vec<Case>) -> Result<Vec<Duration>> {
    for _ in 0..ROUNDS {
        cases.iter_mut().try_for_each(Case::take_turn)?;
    }
    let medians = cases.into_iter().map(|mut case| {
        case.times.sort_unstable();
        case.times[case.times.len() / 2]
    });
    Ok(medians.collect())
}
