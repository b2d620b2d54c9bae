//! The cells of the lists that say where a region's bytes went, or what changed.

use size_check_analysis::By;
use size_check_budget::{Change, OwnerRow, RegionRow};
use size_check_elf::Size;

use crate::grid::{Grid, cell, names, numbers, words};
use crate::shorten::{cut, shorten};
use crate::text::{self, printable};

/// `rows` of `region`, of which `limit` are shown and the rest summed up, in `width` columns.
pub(crate) fn grid(
    region: &RegionRow,
    rows: &[OwnerRow],
    by: By,
    limit: usize,
    width: usize,
) -> Grid {
    let (shown, rest) = OwnerRow::head(rows, limit);
    let is_diff = rows.iter().any(|row| row.delta.is_some());
    let share = |size: Size| {
        let share = size.share_of(region.used?).filter(|_| !is_diff)?;
        Some(format!("{}.{}%", share / 100, share % 100 / 10))
    };
    let file = |row: &OwnerRow| {
        let file =
            row.file.as_deref().filter(|_| by == By::Symbol && (is_diff || row.has_namesake));
        printable(file.unwrap_or_default())
    };
    let mut cells: Vec<_> = (shown.iter())
        .map(|row| {
            let size = (row.change != Some(Change::Gone)).then(|| row.size.exact());
            let change = row.change.map(text::change);
            [
                cell(row.delta),
                cell(change),
                cell(size),
                cell(share(row.size)),
                row.name.to_string(),
                file(row),
            ]
        })
        .collect();
    cells.extend(rest.map(|rest| {
        let (delta, size) = (is_diff.then_some(rest.delta), (!is_diff).then(|| rest.size.exact()));
        let name = format!("[{} more]", rest.count);
        [cell(delta), String::new(), cell(size), cell(share(rest.size)), name, String::new()]
    }));

    let widest =
        |column: usize| cells.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let taken = |width: usize| if width == 0 { 0 } else { width.max("Change".len()) + 2 };
    let room = width.saturating_sub((0..4).map(widest).map(taken).sum());
    let file_width = widest(5).min((room * 2 / 5).max(room.saturating_sub(widest(4) + 2)));
    let name_width = room.saturating_sub(taken(file_width));
    for [.., name, file] in &mut cells {
        (*name, *file) = (shorten(name, name_width), cut(file, file_width));
    }
    let title = match by {
        By::Symbol => "Symbol",
        By::Section => "Section",
        By::File => "File",
        By::Library => "Library",
    };
    let columns = [
        numbers("Change"),
        words(""),
        numbers("Size"),
        numbers("Share"),
        names(title),
        names("File"),
    ];
    Grid::new(columns, cells)
}

/// What stands over a region's list: `187,200 B` or `+1,000 B`.
pub(crate) fn total(region: &RegionRow) -> String {
    let change = region.change.map(|change| format!(" ({})", text::change(change)));
    region.delta.map_or(cell(region.used.map(Size::exact)), |delta| delta.to_string())
        + &change.unwrap_or_default()
}

/// The regions that have a list, each with its rows.
pub(crate) fn lists(regions: &[RegionRow]) -> impl Iterator<Item = (&RegionRow, &[OwnerRow])> {
    let lists = regions.iter().filter_map(|region| Some((region, region.rows.as_deref()?)));
    lists.filter(|(_, rows)| !rows.is_empty())
}
