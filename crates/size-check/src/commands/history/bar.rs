//! Shows on stderr how far the builds are: a bar on a terminal, and else a line for each commit.
//! What a build prints is shown only if it fails.

use std::collections::VecDeque;
use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use size_check_report::render_line;
use size_check_report::timeline::Commit;

use crate::build::Listener;
use crate::system::terminal::tell;

const LAST_LINES: usize = 10;

pub struct Bar {
    expected: usize,
    done: usize,
    /// Made when the first build starts.
    drawn: Option<ProgressBar>,
    last_lines: Arc<Mutex<VecDeque<String>>>,
    has_told_doubt: bool,
}

impl Bar {
    pub fn new() -> Self {
        Self {
            expected: 0,
            done: 0,
            drawn: None,
            last_lines: Arc::default(),
            has_told_doubt: false,
        }
    }

    pub fn expect(&mut self, builds: usize) {
        self.expected += builds;
    }

    pub fn start(&mut self, commit: &Commit) -> Listener {
        let title = format!("{} {}", commit.short_id(), commit.subject);
        if std::io::stderr().is_terminal() {
            let bar = self.drawn.get_or_insert_with(|| {
                let template = "{spinner} {bar:20} {pos}/{len}, {eta} left  {wide_msg}";
                let style = ProgressStyle::with_template(template).expect("a valid template");
                let bar =
                    ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
                bar.enable_steady_tick(Duration::from_millis(100));
                bar
            });
            bar.set_length(self.expected as u64);
            bar.set_position(self.done as u64);
            bar.set_message(render_line(&title));
        } else {
            tell(&format!("[{}/{}] building {title}", self.done + 1, self.expected));
        }
        self.last_lines = Arc::default();
        let last_lines = self.last_lines.clone();
        Arc::new(move |line| {
            let mut lines = last_lines.lock().expect("no holder panics");
            lines.push_back(line.to_owned());
            if lines.len() > LAST_LINES {
                lines.pop_front();
            }
        })
    }

    /// `doubt` is why the commit is not stored, which is mostly the same for all of them.
    pub fn finish(&mut self, commit: &Commit, failure: Option<&str>, doubt: Option<&str>) {
        self.done += 1;
        if let Some(reason) = failure {
            self.tell(&format!("{} is not measured: {reason}", commit.short_id()));
            for line in self.last_lines.lock().expect("no holder panics").iter() {
                self.above(|| drop(writeln!(std::io::stderr(), "  {line}")));
            }
        }
        if let Some(doubt) = doubt.filter(|_| !self.has_told_doubt) {
            self.tell(&format!("{} is not stored: {doubt}", commit.short_id()));
            self.has_told_doubt = true;
        }
    }

    pub fn tell(&self, line: &str) {
        self.above(|| tell(line));
    }

    fn above(&self, write: impl FnOnce()) {
        match &self.drawn {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }
}
