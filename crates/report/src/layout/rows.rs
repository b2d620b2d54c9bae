//! The lists that say where a region's bytes went, or what changed.

use size_check_analysis::{By, Change, Ledger, Row};
use size_check_base::{Delta, Size};
use size_check_budget::{Figures, RegionFigures};

use super::escape::printable;
use super::grid::{Grid, cell, names, numbers, shorten_last_two, words};
use super::shorten::cut;
use super::{Block, Page};

/// A block for each region that has rows.
pub(crate) fn lists<'a>(
    figures: &'a Figures,
    by: By,
    page: &Page,
    rows: impl Fn(&Ledger, usize) -> Option<Vec<Row>>,
) -> Vec<Block<'a>> {
    let lists = figures.regions.iter().enumerate().filter_map(|(index, region)| {
        let rows = figures.rows(index, &rows).filter(|rows| !rows.is_empty())?;
        let grid = grid(region, &rows, by, page);
        Some(Block::List { region: &region.name, total: total(region), grid })
    });
    lists.collect()
}

/// The rows that the page has no room for are summed up.
pub(crate) fn grid(region: &RegionFigures, rows: &[Row], by: By, page: &Page) -> Grid {
    let (shown, rest) = rows.split_at(rows.len().min(page.rows));
    let is_diff = region.total.previous.is_some();
    let share = |size: Size| {
        let share = size.share_of(region.total.used).filter(|_| !is_diff);
        cell(share.map(|share| format!("{}.{}%", share / 100, share % 100 / 10)))
    };
    let line = |row: &Row| {
        let change = row.change().filter(|_| is_diff);
        let file = row
            .file
            .as_deref()
            .filter(|_| by == By::String || (by == By::Symbol && (is_diff || row.has_namesake)));
        [
            cell(is_diff.then(|| row.delta())),
            cell(change.map(Change::name)),
            cell((change != Some(Change::Gone)).then(|| row.size.exact())),
            share(row.size),
            match row.instances {
                _ if by == By::String => format!("\"{}\"", printable(&row.name.to_string())),
                0 | 1 => row.name.to_string(),
                count => format!("{} ×{count}", row.name),
            },
            printable(file.unwrap_or_default()),
        ]
    };
    let mut cells: Vec<_> = shown.iter().map(line).collect();
    if !rest.is_empty() {
        let size: Size = rest.iter().map(|row| row.size).sum();
        let delta = is_diff.then(|| rest.iter().map(Row::delta).sum::<Delta>());
        let (exact, name) = ((!is_diff).then(|| size.exact()), format!("[{} more]", rest.len()));
        cells.push([cell(delta), String::new(), cell(exact), share(size), name, String::new()]);
    }

    let widest =
        |column: usize| cells.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let taken = |width: usize| if width == 0 { 0 } else { width.max("Change".len()) + 2 };
    let room = page.width.saturating_sub((0..4).map(widest).map(taken).sum());
    let file_width = widest(5).min((room * 2 / 5).max(room.saturating_sub(widest(4) + 2)));
    let name_width = room.saturating_sub(taken(file_width));
    // A string has no brackets that could be left out, as a name has.
    for [.., name, _] in cells.iter_mut().filter(|_| by == By::String) {
        *name = cut(name, name_width);
    }
    shorten_last_two(&mut cells, name_width, file_width);
    let title = match by {
        By::Symbol => "Symbol",
        By::Generic => "Symbol",
        By::Section => "Section",
        By::File => "File",
        By::Library => "Library",
        By::String => "String",
    };
    let [change, size, share] = ["Change", "Size", "Share"].map(numbers);
    Grid::new([change, words(""), size, share, names(title), names("File")], cells)
}

/// What stands over a region's list: `187,200 B` or `+1,000 B`.
pub(crate) fn total(region: &RegionFigures) -> String {
    let change = region.change.map(|change| format!(" ({})", change.name()));
    region.total.delta().map_or(region.total.used.exact(), |delta| delta.to_string())
        + &cell(change)
}
