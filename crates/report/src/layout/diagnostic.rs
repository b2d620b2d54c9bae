//! Findings and problems in the form of a compiler's errors.

use annotate_snippets::{AnnotationKind, Group, Origin, Renderer, Snippet};
use size_check_base::{Excerpt, Problem, ShowPath};
use size_check_budget::{Finding, Level, Note};

use super::WIDTH;
use super::escape::printable;
use super::shorten::{cut, shorten, shorten_quoted};
use super::text::wrap;

#[derive(Clone, Copy)]
pub(crate) struct Diagnostic<'a> {
    pub level: Level,
    pub code: Option<&'a str>,
    pub message: &'a str,
    pub excerpt: Option<&'a Excerpt>,
    pub notes: &'a [Note],
    pub help: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub(crate) enum Colour {
    Ansi,
    Plain,
}

pub(crate) fn of_finding(finding: &Finding) -> Diagnostic<'_> {
    Diagnostic {
        level: finding.level,
        code: Some(finding.code.name),
        message: &finding.message,
        excerpt: finding.excerpt.as_ref(),
        notes: &finding.notes,
        help: finding.help.as_deref(),
    }
}

pub(crate) fn of_problem(problem: &Problem) -> Diagnostic<'_> {
    Diagnostic {
        level: Level::Error,
        code: None,
        message: &problem.message,
        excerpt: problem.excerpt.as_deref(),
        notes: &[],
        help: problem.help.as_deref(),
    }
}

impl Diagnostic<'_> {
    pub fn render(&self, colour: Colour) -> String {
        use annotate_snippets::Level as Heading;
        let heading = match self.level {
            Level::Error => Heading::ERROR,
            Level::Warning => Heading::WARNING,
            Level::Note => Heading::NOTE,
        };
        let fold = |text: &str, indent: usize| wrap(&printable(text), WIDTH - indent).join("\n");
        // A problem's first line stays whole, for those who search a log for it.
        let mut title = match self.code {
            Some(code) => {
                let indent = format!("{}[{code}]: ", self.level).len();
                heading.primary_title(fold(self.message, indent))
            }
            None => {
                let lines: Vec<_> = self.message.lines().map(printable).collect();
                heading.primary_title(lines.join("\n"))
            }
        };
        if let Some(code) = self.code {
            title = title.id(code);
        }

        let mut places = None;
        // A JSON report of an earlier release has only the place.
        let is_bare = |excerpt: &&Excerpt| excerpt.text.is_empty();
        let origin = self.excerpt.filter(is_bare).map(|excerpt| {
            let path = printable(&excerpt.path.shown());
            Origin::path(path).line(excerpt.line).char_column(excerpt.column)
        });
        let snippet = self.excerpt.filter(|it| !is_bare(it)).map(|excerpt| {
            let path = printable(&excerpt.path.shown());
            let parts = excerpt_parts(excerpt);
            let columns = [parts[0].chars().count() + 1, excerpt.column];
            places = Some(columns.map(|column| format!("{path}:{}:{column}\n", excerpt.line)));
            let marked = parts[0].len()..parts[0].len() + parts[1].len();
            Snippet::source(parts.concat())
                .path(path)
                .line_start(excerpt.line)
                .annotation(AnnotationKind::Primary.span(marked))
        });
        let indent = "1234 = help: ".len();
        let notes = self.notes.iter().map(|note| {
            let items = note.rows().map(|(row, file)| match note.has_sentences {
                true => format!("\n{}", sentence_item(&row, WIDTH - indent)),
                false => format!("\n{}", list_item(&row, file, WIDTH - indent)),
            });
            Heading::NOTE.message(fold(&note.text, indent) + &items.collect::<String>())
        });
        let help = self.help.map(|help| Heading::HELP.message(fold(help, indent)));
        let group =
            Group::with_title(title).elements(origin).elements(snippet).elements(notes.chain(help));
        let renderer = match colour {
            Colour::Ansi => Renderer::styled(),
            Colour::Plain => Renderer::plain(),
        };
        let rendered = renderer.term_width(WIDTH).render(&[group]);
        // The renderer counts the column in the text shown, which may be escaped or cut short.
        match places {
            Some([counted, actual]) => rendered.replacen(&counted, &actual, 1),
            None => rendered,
        }
    }
}

/// The text ahead of the mark, in it and behind it. Tabs are kept, for the layout to expand.
pub(crate) fn excerpt_parts(Excerpt { text, marked, .. }: &Excerpt) -> [String; 3] {
    let parts = [&text[..marked.start], &text[marked.clone()], &text[marked.end..]];
    parts.map(|part| part.split('\t').map(printable).collect::<Vec<_>>().join("\t"))
}

/// A figure, and a sentence that is wrapped beside it. Only its names in backticks are shortened.
fn sentence_item(row: &str, width: usize) -> String {
    let (figure, sentence) = split_figure(row);
    let width = width.saturating_sub(figure.len());
    let lines = wrap(&shorten_quoted(sentence, width), width);
    figure.to_owned() + &lines.join(&format!("\n{:1$}", "", figure.len()))
}

/// `row in file` on one line. Both are shortened, so that a long one leaves room for the other.
fn list_item(row: &str, file: Option<&str>, width: usize) -> String {
    let (figure, name) = split_figure(row);
    let shorten =
        |width: usize| figure.to_owned() + &shorten(name, width.saturating_sub(figure.len()));
    let Some(file) = file.map(printable) else { return shorten(width) };
    let fits = row.chars().count() + " in ".len() + file.chars().count() <= width;
    let file = format!(" in {}", if fits { file } else { cut(&file, width / 3) });
    shorten(width - file.chars().count()) + &file
}

pub(crate) fn split_figure(row: &str) -> (&str, &str) {
    let digits = row.trim_start_matches(|it: char| it.is_ascii_digit() || " +-,".contains(it));
    row.split_at(digits.strip_prefix("B  ").map_or(0, |name| row.len() - name.len()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_item_keeps_the_end_of_its_name_and_of_its_path() {
        let row = "+900 B  core::num::flt2dec::dragon::format_exact";
        let short = super::list_item(row, Some("library/core/src/num/dragon.rs"), 60);
        assert!(short.starts_with("+900 B") && short.ends_with("dragon.rs"), "{short}");
        assert!(short.contains("::format_exact in ") && short.chars().count() == 60, "{short}");
    }

    #[test]
    fn a_task_keeps_its_name_behind_a_figure() {
        let row = "13,720 B  <embassy_executor::raw::TaskStorage<usb_ethernet::net_task>>::poll";
        assert_eq!(
            super::list_item(row, None, 50),
            "13,720 B  <…::TaskStorage<…::net_task>>::poll"
        );
    }
}
