//! A spinner on stderr while images build. Where stderr is no terminal there is none.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use size_check_report::render_line;

/// Takes the lines that a build prints, in place of stderr.
pub type Listener = Arc<dyn Fn(&str) + Send + Sync>;

pub struct Progress {
    /// How many images are to be built.
    images: usize,
    started: AtomicUsize,
    is_side_by_side: bool,
    /// Made when the first build starts, so that a check with no build shows none.
    spinner: OnceLock<ProgressBar>,
    listener: Option<Listener>,
}

impl Progress {
    pub fn new(images: usize) -> Self {
        Self {
            images,
            started: AtomicUsize::new(0),
            is_side_by_side: false,
            spinner: OnceLock::new(),
            listener: None,
        }
    }

    pub fn side_by_side(self, is_side_by_side: bool) -> Self {
        Self { is_side_by_side: is_side_by_side && self.images > 1, ..self }
    }

    /// With a listener, nothing is shown.
    pub fn heard_by(self, listener: Option<Listener>) -> Self {
        Self { listener, ..self }
    }

    pub fn next_image(&self) {
        self.started.fetch_add(1, Ordering::Relaxed);
    }

    pub fn building(&self, image: &str, command: &[String]) {
        if !std::io::stderr().is_terminal() || self.listener.is_some() {
            return;
        }
        let spinner = self.spinner.get_or_init(|| {
            let bar = if self.images > 1 { "{bar:12} " } else { "" };
            let style = ProgressStyle::with_template(&format!(
                "{{spinner}} {bar}{{elapsed:>3}} {{wide_msg}}"
            ))
            .expect("a valid template");
            let spinner = ProgressBar::new(self.images as u64)
                .with_style(style)
                .with_finish(ProgressFinish::AndClear);
            spinner.enable_steady_tick(Duration::from_millis(100));
            spinner
        });
        let (number, task) = (self.started.load(Ordering::Relaxed), command.join(" "));
        let task = render_line(&format!("{image}: {task}"));
        spinner.set_position(number.saturating_sub(1) as u64);
        spinner.set_message(format!("[{number}/{}] building {task}", self.images));
    }

    /// Where the output of several builds is mixed, each line says whose it is.
    pub fn print_of(&self, image: &str, line: &str) {
        match self.is_side_by_side {
            true => self.print(&format!("{} {line}", render_line(&format!("[{image}]")))),
            false => self.print(line),
        }
    }

    /// Writes a line of a build's output to stderr, above the spinner.
    pub fn print(&self, line: &str) {
        if let Some(listener) = &self.listener {
            return listener(line);
        }
        let write = || writeln!(std::io::stderr(), "{line}").ok();
        match self.spinner.get() {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        };
    }
}
