//! `unused`: what nothing reaches, and the changes that would remove it.

use std::cmp::Reverse;

use size_check_analysis::reach::{
    self, Flag, FlagCheck, FlagStatus, Protected, Reason, ScriptEdit, UndefinedUse, UnusedItem,
};
use size_check_base::{Size, count};

use crate::json::{self, reach::BuildLines};
use crate::layout::Phrase::{self, Name, Words};
use crate::layout::escape::printable;
use crate::layout::grid::{Grid, cell, fit, more, names, numbers, words};
use crate::layout::reason::explain;
use crate::layout::shorten::cut;
use crate::layout::{Block, Page};
use crate::report::{About, View};

pub struct Unused {
    /// With only those edits of the script that `lines_to_add` makes necessary.
    found: reach::Unused,
    /// None if no flag is missing.
    lines_to_add: Option<BuildLines>,
}

impl Unused {
    pub fn new(mut found: reach::Unused) -> Self {
        let Some((compile, link)) = found.flags_to_add() else {
            found.script_edits.clear();
            return Self { found, lines_to_add: None };
        };
        let (mut make, mut cmake) = (Vec::new(), Vec::new());
        if !compile.is_empty() {
            make.extend(["CFLAGS", "CXXFLAGS"].map(|variable| format!("{variable} += {compile}")));
            cmake.push(format!("add_compile_options({compile})"));
        }
        if !link.is_empty() {
            make.push(format!("LDFLAGS += {link}"));
            cmake.push(format!("add_link_options({link})"));
        }
        found
            .script_edits
            .retain(|it| !compile.is_empty() || it.protects != Protected::SplitSections);
        Self { found, lines_to_add: Some(BuildLines { make, cmake }) }
    }
}

impl View for Unused {
    fn blocks<'a>(&'a self, about: &'a About, page: &Page) -> Vec<Block<'a>> {
        let found = &self.found;
        let mut blocks = match found.items.is_empty() {
            true => vec![Block::Line("Nothing is unused.".into())],
            false => vec![items(&found.items, page), verdicts(&found.items), savings(found)],
        };
        blocks.extend(found.undefined.first().map(|_| undefined(&found.undefined, page.rows)));
        blocks.push(flag_statuses(&found.flags));
        blocks.extend(found.flags.files.first().map(|_| files_lacking_flags(&found.flags, page)));
        blocks.extend(found.script_edits.first().map(|_| script_edits(&found.script_edits)));
        if let Some(BuildLines { make, cmake }) = &self.lines_to_add {
            blocks.push(Block::Lines { title: "Add to a Makefile:", lines: make.clone() });
            let title = "Or to CMakeLists.txt, ahead of the targets:";
            blocks.push(Block::Lines { title, lines: cmake.clone() });
        }
        blocks.push(Block::Asides(about.qualifiers()));
        blocks
    }

    fn json(&self) -> Option<json::Fields<'_>> {
        Some(json::Fields::Unused(json::reach::Unused::new(
            &self.found,
            self.lines_to_add.as_ref(),
        )))
    }

    fn json_regions(&self) -> Vec<json::Region<'_>> {
        let region = |name| json::Region { name, ..json::Region::default() };
        self.found.savings.iter().map(|saving| region(&saving.region)).collect()
    }
}

fn items(items: &[UnusedItem], page: &Page) -> Block<'static> {
    let (shown, rest) = items.split_at(items.len().min(page.rows));
    let rows = shown.iter().map(|item| {
        [item.size.exact(), item.verdict().to_string(), item.name(), cell(item.file.as_ref())]
    });
    let mut cells: Vec<_> = rows.chain(rest.first().map(|_| more(rest.len(), 2))).collect();
    if let Some([size, ..]) = cells.get_mut(shown.len()) {
        *size = rest.iter().map(|item| item.size).sum::<Size>().exact();
    }
    fit(&mut cells, page.width);
    Block::Grid(Grid::new(
        [numbers("Size"), words("Verdict"), names("Symbol"), names("File")],
        cells,
    ))
}

/// The items by verdict and reason, the firmest verdict first.
fn verdicts(items: &[UnusedItem]) -> Block<'static> {
    let mut groups: Vec<(Option<Reason>, Vec<&UnusedItem>)> = Vec::new();
    for item in items {
        let reason = item.reason;
        match groups.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, members)) => members.push(item),
            None => groups.push((reason, vec![item])),
        }
    }
    let size = |members: &[&UnusedItem]| members.iter().map(|item| item.size).sum::<Size>();
    groups.sort_by_key(|(_, members)| (members[0].verdict(), Reverse(size(members))));
    let sentences = groups.iter().map(|(reason, members)| {
        let reason = cell(reason.map(|reason| format!(": {}", explain(reason, None))));
        let (symbols, size) = (count(members.len(), "symbol"), size(members).exact());
        vec![Words(format!("{} ({symbols}, {size}){reason}.", members[0].verdict()))]
    });
    Block::Sentences(sentences.collect())
}

fn savings(found: &reach::Unused) -> Block<'static> {
    let rows = found.savings.iter().filter(|it| !it.freed.is_zero() || !it.stuck.is_zero());
    let rows = rows.map(|it| [it.region.clone(), it.freed.exact(), it.stuck.exact()]);
    let columns = [names("Region"), numbers("--gc-sections frees"), numbers("Stays unused")];
    Block::Grid(Grid::new(columns, rows.collect()))
}

fn undefined(uses: &[UndefinedUse], rows: usize) -> Block<'static> {
    const MOST_USERS: usize = 3;
    let sentence = |undefined: &UndefinedUse| {
        let opening = " is undefined, and only unused code refers to it: ";
        let mut phrases = vec![Name(undefined.name.clone()), Words(opening.into())];
        for user in undefined.used_by.iter().take(MOST_USERS) {
            phrases.extend([Name(user.clone()), Words(", ".into())]);
        }
        phrases.extend([Words("in ".into()), Name(undefined.file.clone()), Words(".".into())]);
        phrases
    };
    let rest = uses.get(rows).map(|_| format!("So are {} more.", uses.len() - rows));
    let outcome = "Unless a library defines it, the link fails without the three flags and succeeds \
                   with them.";
    let closing = rest.into_iter().chain([outcome.to_owned()]).map(|words| vec![Words(words)]);
    Block::Sentences(uses.iter().take(rows).map(sentence).chain(closing).collect())
}

fn flag_statuses(flags: &FlagCheck) -> Block<'static> {
    let rows = Flag::ALL.map(|flag| {
        let status = match flags.status(flag) {
            FlagStatus::Present => "present",
            FlagStatus::Missing => "missing",
            FlagStatus::Unknown if flags.lto && flag != Flag::GcSections => "not needed with LTO",
            FlagStatus::Unknown => "unknown",
        };
        [flag.to_string(), status.to_owned()]
    });
    Block::Grid(Grid::new([words("Flag"), words("Status")], rows.into()))
}

fn files_lacking_flags(FlagCheck { files, .. }: &FlagCheck, page: &Page) -> Block<'static> {
    let rows = files.iter().take(page.rows).map(|it| {
        let missing =
            if let [flag] = it.missing[..] { flag.to_string() } else { "both".to_owned() };
        let file = cut(&printable(&it.file), page.width.saturating_sub(50));
        [
            it.stuck.exact(),
            missing,
            it.evidence.to_string(),
            file,
            cell(it.prebuilt.then_some("prebuilt")),
        ]
    });
    let rest = files.get(page.rows).map(|_| more(files.len() - page.rows, 3));
    let columns =
        [numbers("Stuck"), words("Compiled without"), words("Seen in"), names("File"), words("")];
    Block::Grid(Grid::new(columns, rows.chain(rest).collect()))
}

/// All are shown whatever the limit on rows, since each one matters.
fn script_edits(edits: &[ScriptEdit]) -> Block<'static> {
    let title = "First change the linker script, or the flags below can break the image.";
    let sentence = |edit: &ScriptEdit| -> Vec<Phrase> {
        let mut phrases = match (&edit.file, edit.line, &edit.replace) {
            (Some(file), Some(line), Some(old)) => {
                let place = [Words("At ".into()), Name(format!("{file}:{line}"))];
                place
                    .into_iter()
                    .chain([Words(", replace ".into()), Name(old.clone()), Words(" with ".into())])
                    .collect()
            }
            _ => vec![Words("Unless it is there already, add ".into())],
        };
        let purpose = match edit.protects {
            Protected::VectorTable => "keep the vector table",
            Protected::Table => "keep a table that lies between two symbols",
            Protected::Initializers => "keep what runs at start or exit",
            Protected::SplitSections => "place the sections that the flags make",
        };
        phrases.extend([Name(edit.with.clone()), Words(format!(" to {purpose}."))]);
        phrases
    };
    Block::Sentences(
        [vec![Words(title.into())]].into_iter().chain(edits.iter().map(sentence)).collect(),
    )
}
