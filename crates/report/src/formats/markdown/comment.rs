//! A pull-request comment, filled up to GitHub's limit.

use size_check_base::count;

/// GitHub refuses a comment of more than 65,536 characters. This leaves some for the last words.
pub(super) const ROOM: usize = 64_000;

pub(super) struct Comment {
    pub text: String,
    left_out: Vec<String>,
}

impl Comment {
    pub fn new(opening: String) -> Self {
        Self { text: opening, left_out: Vec::new() }
    }

    /// Adds those of `parts` that fit under `limit`, and counts the others as `noun`s.
    pub fn add(&mut self, parts: impl IntoIterator<Item = String>, limit: usize, noun: &str) {
        let mut missing = 0;
        for part in parts {
            if self.text.len() + part.len() <= limit {
                self.text += &part;
            } else {
                missing += 1;
            }
        }
        self.leave_out(missing, noun);
    }

    /// `lines` has the two lines of the heading first.
    pub fn add_table(&mut self, lines: Vec<String>, limit: usize, noun: &str) {
        if let [titles, rules, rows @ ..] = &lines[..]
            && !rows.is_empty()
        {
            self.text += &format!("\n{titles}\n{rules}\n");
            self.add(rows.iter().map(|row| format!("{row}\n")), limit, noun);
        }
    }

    pub fn leave_out(&mut self, number: usize, noun: &str) {
        self.left_out.extend((number > 0).then(|| count(number, noun)));
    }

    pub fn finish(self) -> String {
        if self.left_out.is_empty() {
            return self.text;
        }
        let parts = self.left_out.join(", ");
        self.text
            + &format!("\nLeft out to fit one comment: {parts}. `--format json` has everything.\n")
    }
}
