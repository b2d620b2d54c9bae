//! A spinner on stderr while images build. Where stderr is no terminal there is none.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub struct Progress {
    images: usize,
    /// The number and the name of the image in hand.
    current: Mutex<(usize, String)>,
    /// Made at the first build: a check with none is over before a spinner could be seen.
    spinner: OnceLock<ProgressBar>,
}

impl Progress {
    pub fn new(images: usize) -> Self {
        Self { images, current: Mutex::default(), spinner: OnceLock::new() }
    }

    pub fn next_image(&self, name: &str) {
        if let Ok(mut current) = self.current.lock() {
            *current = (current.0 + 1, name.escape_debug().to_string());
        }
    }

    pub fn building(&self, command: &[String]) {
        let (true, Ok(current)) = (std::io::stderr().is_terminal(), self.current.lock()) else {
            return;
        };
        let spinner = self.spinner.get_or_init(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")
                .expect("a valid template");
            let spinner =
                ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
            spinner.enable_steady_tick(Duration::from_millis(100));
            spinner
        });
        let command = command.join(" ");
        spinner.set_message(format!(
            "[{}/{}] building {}: {}",
            current.0,
            self.images,
            current.1,
            command.escape_debug()
        ));
    }

    pub fn is_shown(&self) -> bool {
        self.spinner.get().is_some()
    }

    /// Writes a line of a build's output to stderr, above the spinner.
    pub fn print(&self, line: &str) {
        let write = || writeln!(std::io::stderr(), "{line}").ok();
        match self.spinner.get() {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        };
    }
}
