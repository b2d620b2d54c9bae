//! What `unused` and `why` show, as blocks that the table and Markdown each lay out.

use size_check_analysis::graph::{
    Flag, FlagStatus, Lapse, Protected, ScriptEdit, Step, UndefinedUse,
};
use size_check_budget::{ImageReport, UnusedReport, WhyReport};
use size_check_elf::Size;

use crate::grid::{Grid, cell, names, numbers, words};
use crate::shorten::{cut, shorten};
use crate::text::{count, printable};

pub(crate) enum Block {
    Grid(Grid),
    /// Paragraphs with no gap between them.
    Sentences(Vec<Vec<Phrase>>),
    /// Our own text, to be copied.
    Lines {
        title: &'static str,
        lines: Vec<String>,
    },
}

pub(crate) enum Phrase {
    Words(String),
    /// Text from the user's files, which a renderer must escape.
    Name(String),
}

use Phrase::{Name, Words};

impl Phrase {
    pub fn join(phrases: &[Self], quote: impl Fn(&str) -> String) -> String {
        let text = |phrase: &Self| match phrase {
            Words(words) => words.clone(),
            Name(name) => quote(name),
        };
        phrases.iter().map(text).collect()
    }
}

/// `rows` limits each list, and a list takes about `width` columns.
pub(crate) fn blocks(image: &ImageReport, rows: usize, width: usize) -> Vec<Block> {
    let unused = image.unused.iter().flat_map(|report| unused(report, rows, width));
    unused.chain(image.why.iter().flat_map(|report| why(report, rows, width))).collect()
}

fn unused(report: &UnusedReport, rows: usize, width: usize) -> Vec<Block> {
    let mut blocks = Vec::new();
    if report.items.is_empty() {
        blocks.push(Block::Sentences(vec![vec![Words("Nothing is unused.".into())]]));
    } else {
        let groups = report.groups.iter().map(|group| {
            let reason = group.reason.as_ref().map(|reason| format!(": {reason}"));
            let (size, items) = (group.size.exact(), count(group.count, "symbol"));
            vec![Words(format!("{} ({items}, {size}){}.", group.verdict, cell(reason)))]
        });
        blocks.push(Block::Grid(items(report, rows, width)));
        blocks.push(Block::Sentences(groups.collect()));
        blocks.push(Block::Grid(savings(report)));
    }
    blocks.extend(report.undefined.first().map(|_| undefined(&report.undefined, rows)));
    let statuses = Flag::ALL.map(|flag| {
        let status = match report.flags.status(flag) {
            FlagStatus::Present => "present",
            FlagStatus::Missing => "missing",
            FlagStatus::Unknown if report.flags.lto && flag != Flag::GcSections => {
                "not needed with LTO"
            }
            FlagStatus::Unknown => "unknown",
        };
        [flag.to_string(), status.to_owned()]
    });
    blocks.push(Block::Grid(Grid::new([words("Flag"), words("Status")], statuses.into())));
    blocks.extend(report.flags.files.first().map(|_| lapses(&report.flags.files, rows, width)));
    blocks.extend(report.script_edits.first().map(|_| script_edits(&report.script_edits)));
    if let Some(lines) = &report.lines_to_add {
        blocks.push(Block::Lines { title: "Add to a Makefile:", lines: lines.make.clone() });
        let title = "Or to CMakeLists.txt, ahead of the targets:";
        blocks.push(Block::Lines { title, lines: lines.cmake.clone() });
    }
    blocks
}

/// All are shown whatever the limit on rows, since each one matters.
fn script_edits(edits: &[ScriptEdit]) -> Block {
    let title = "First change the linker script, or the flags below can break the image.";
    let sentences = edits.iter().map(|edit| {
        let purpose = Words(format!(
            " to {}.",
            match edit.protects {
                Protected::VectorTable => "keep the vector table",
                Protected::Table => "keep a table that lies between two symbols",
                Protected::Initializers => "keep what runs at start or exit",
                Protected::SplitSections => "place the sections that the flags make",
            }
        ));
        let with = Name(edit.with.clone());
        match (&edit.file, edit.line, &edit.replace) {
            (Some(file), Some(line), Some(old)) => vec![
                Words("At ".into()),
                Name(format!("{file}:{line}")),
                Words(", replace ".into()),
                Name(old.clone()),
                Words(" with ".into()),
                with,
                purpose,
            ],
            _ => vec![Words("Unless it is there already, add ".into()), with, purpose],
        }
    });
    Block::Sentences([vec![Words(title.into())]].into_iter().chain(sentences).collect())
}

fn items(report: &UnusedReport, rows: usize, width: usize) -> Grid {
    let (shown, rest) = report.head(rows);
    let mut cells: Vec<_> = (shown.iter())
        .map(|item| {
            [
                item.size.exact(),
                item.verdict.to_string(),
                item.name.to_string(),
                cell(item.file.as_ref()),
            ]
        })
        .collect();
    cells.extend(rest.map(|(more, size)| {
        [size.exact(), String::new(), format!("[{more} more]"), String::new()]
    }));
    fit(&mut cells, width);
    Grid::new([numbers("Size"), words("Verdict"), names("Symbol"), names("File")], cells)
}

/// Shortens the last two columns, a symbol and a file, until the rows fit.
fn fit<const N: usize>(rows: &mut [[String; N]], width: usize) {
    let widest =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let room =
        width.saturating_sub((0..N - 2).map(|column| widest(column).max(4) + 2).sum::<usize>() + 2);
    let file_width = widest(N - 1).min((room * 2 / 5).max(room.saturating_sub(widest(N - 2))));
    for row in rows {
        row[N - 2] = shorten(&row[N - 2], room - file_width);
        row[N - 1] = cut(&printable(&row[N - 1]), file_width);
    }
}

fn savings(report: &UnusedReport) -> Grid {
    let regions = report.savings.iter().zip(&report.stuck);
    let rows = regions.filter(|((_, freed), (_, stuck))| !freed.is_zero() || !stuck.is_zero());
    let rows =
        rows.map(|((region, freed), (_, stuck))| [region.clone(), freed.exact(), stuck.exact()]);
    Grid::new(
        [names("Region"), numbers("--gc-sections frees"), numbers("Stays unused")],
        rows.collect(),
    )
}

fn undefined(uses: &[UndefinedUse], rows: usize) -> Block {
    const MOST_USERS: usize = 3;
    let mut sentences = Vec::new();
    for undefined in uses.iter().take(rows) {
        let mut phrases = vec![
            Name(undefined.name.clone()),
            Words(" is undefined, and only unused code refers to it: ".into()),
        ];
        for user in undefined.used_by.iter().take(MOST_USERS) {
            phrases.extend([Name(user.clone()), Words(", ".into())]);
        }
        phrases.extend([Words("in ".into()), Name(undefined.file.clone()), Words(".".into())]);
        sentences.push(phrases);
    }
    sentences
        .extend(uses.get(rows).map(|_| vec![Words(format!("So are {} more.", uses.len() - rows))]));
    let outcome = "Unless a library defines it, the link fails without the three flags and \
                   succeeds with them.";
    sentences.push(vec![Words(outcome.into())]);
    Block::Sentences(sentences)
}

fn lapses(files: &[Lapse], rows: usize, width: usize) -> Block {
    let row = |lapse: &Lapse| {
        let missing = match &lapse.missing[..] {
            [flag] => flag.to_string(),
            _ => "both".to_owned(),
        };
        let file = cut(&printable(&lapse.file), width.saturating_sub(50));
        let prebuilt = if lapse.prebuilt { "prebuilt" } else { "" };
        [lapse.stuck.exact(), missing, lapse.evidence.to_string(), file, prebuilt.to_owned()]
    };
    let mut cells: Vec<_> = files.iter().take(rows).map(row).collect();
    let more = files.get(rows).map(|_| format!("[{} more]", files.len() - rows));
    cells.extend(
        more.map(|more| [String::new(), String::new(), String::new(), more, String::new()]),
    );
    let columns =
        [numbers("Stuck"), words("Compiled without"), words("Seen in"), names("File"), words("")];
    Block::Grid(Grid::new(columns, cells))
}

fn why(report: &WhyReport, rows: usize, width: usize) -> Vec<Block> {
    let Some(symbol) = &report.symbol else { return Vec::new() };
    let size = report.size.map_or("imported".to_owned(), Size::exact);
    let outcome = match report.retained {
        Some(_) if report.size.is_none() => "comes from a shared library.".to_owned(),
        Some(bytes) => format!("and what only it keeps come to {}.", bytes.exact()),
        None => "is reached by nothing; `size-check unused` says what would remove it.".to_owned(),
    };
    let mut blocks = Vec::new();
    blocks.extend(report.chain.first().map(|_| Block::Grid(chain(&report.chain, width))));
    blocks.push(Block::Sentences(vec![vec![
        Name(symbol.clone()),
        Words(format!(" ({size}) {outcome}")),
    ]]));
    if !report.other_matches.is_empty() {
        let mut cells: Vec<_> = (report.other_matches.iter().take(rows))
            .map(|other| {
                let retained = other.retained.map_or("unused".to_owned(), Size::exact);
                [
                    cell(other.size.map(Size::exact)),
                    retained,
                    other.name.clone(),
                    cell(other.kept_by.as_ref()),
                ]
            })
            .collect();
        let more = report.other_matches.len().checked_sub(rows).filter(|&more| more > 0);
        cells.extend(
            more.map(|more| {
                [String::new(), String::new(), format!("[{more} more]"), String::new()]
            }),
        );
        fit(&mut cells, width);
        let columns = [numbers("Size"), numbers("Keeps"), names("Also matches"), names("Kept by")];
        blocks.push(Block::Grid(Grid::new(columns, cells)));
    }
    blocks
}

fn chain(steps: &[Step], width: usize) -> Grid {
    /// Of a longer chain, this many steps are shown at each end.
    const END: usize = 25;
    let row = |step: &Step| {
        let line = step
            .referenced_at
            .as_ref()
            .or(step.defined_at.as_ref().filter(|_| step.root.is_some()));
        [step.how().to_string(), step.name.clone(), cell(line)]
    };
    let (head, rest) = steps.split_at(steps.len().min(END));
    let (middle, tail) = rest.split_at(rest.len().saturating_sub(END));
    let gap =
        middle.first().map(|_| [String::new(), format!("[{} more]", middle.len()), String::new()]);
    let mut cells: Vec<_> = head.iter().map(row).chain(gap).chain(tail.iter().map(row)).collect();
    fit(&mut cells, width);
    Grid::new([words("Via"), names("Symbol"), names("From")], cells)
}
