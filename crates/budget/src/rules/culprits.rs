//! The notes that say why a region is as full as it is: causes, then crates or folders, then symbols.

use size_check_analysis::{By, Cause, Explanation, Ledger, Row};

use super::Subject;
use crate::{Item, Note};

const MOST_LISTED: usize = 5;

/// What grew in a region; or, where that is not known or nothing did, what keeps the most.
pub(super) fn culprits(subject: &Subject, region: usize) -> Vec<Note> {
    let Some(ledger) = &subject.figures.ledger else { return Vec::new() };
    let grown = subject.figures.regions[region].explanation.as_ref();
    let grown = grown.map(|explanation| what_grew(ledger, region, explanation));
    grown.filter(|notes| !notes.is_empty()).unwrap_or_else(|| largest(subject, ledger, region))
}

fn what_grew(ledger: &Ledger, region: usize, explanation: &Explanation) -> Vec<Note> {
    let changes = ledger.changes(By::Symbol, region);
    let grown = changes.iter().filter(|row| row.previous < row.size).take(MOST_LISTED);
    let rows = Note::list("what grew", grown.map(|row| item(row, row.delta().to_string(), true)));
    let Some(rows) = rows else { return Vec::new() };
    let causes = causes("causes", explanation, |cause| cause.delta.to_string());
    let origins = explanation.by_origin.iter().filter(|(_, delta)| delta.0 > 0).take(MOST_LISTED);
    let origins: Vec<_> = origins.map(|(name, delta)| format!("`{name}` {delta}")).collect();
    let origins =
        (origins.len() > 1).then(|| format!("by crate or folder: {}", origins.join(", ")));
    [causes, origins.map(Note::new), Some(rows)].into_iter().flatten().collect()
}

fn largest(subject: &Subject, ledger: &Ledger, region: usize) -> Vec<Note> {
    let whole = subject.figures.whole.get_or_init(|| Explanation::of_whole(subject.image));
    let size = |cause: &Cause| cause.delta.magnitude().exact();
    let causes = whole.get(region).and_then(|it| causes("what keeps the most", it, size));
    let rows = ledger.symbols(region).iter().filter(|row| !row.size.is_zero()).take(MOST_LISTED);
    let rows = rows.map(|row| item(row, row.size.exact(), row.has_namesake));
    [causes, Note::list("largest", rows)].into_iter().flatten().collect()
}

/// None where the list of symbols says nearly the same.
fn causes(title: &str, all: &Explanation, figure: impl Fn(&Cause) -> String) -> Option<Note> {
    let causes = all.causes.iter().filter(|cause| cause.delta.0 > 0).take(MOST_LISTED);
    let items = causes.clone().map(|cause| Item {
        figure: Some(figure(cause)),
        name: cause.sentence(),
        file: None,
    });
    let largest = causes.clone().next()?.delta.0;
    let is_telling = causes.clone().any(|it| it.adds_to_rows() && it.delta.0 * 10 >= largest);
    let note = Note::list(title, items).filter(|_| is_telling)?;
    Some(Note { has_sentences: true, ..note })
}

fn item(row: &Row, figure: String, shows_file: bool) -> Item {
    let file = row.file.as_deref().filter(|_| shows_file).map(str::to_owned);
    Item { figure: Some(figure), name: row.name.to_string(), file }
}
