//! The cells of a table, before a format lays them out.

use std::borrow::Cow;

use size_check_base::Size;
use size_check_budget::{Figures, Headroom};

use super::escape::printable;
use super::shorten::{cut, shorten_all};

pub struct Column {
    /// One that is owned is text from the user's files.
    pub title: Cow<'static, str>,
    pub holds: Holds,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Numbers,
    /// Text that size-check wrote, which needs no escaping.
    Words,
    /// Text from the user's files, which a format must escape.
    Names,
}

pub struct Grid {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

pub(crate) const fn words(title: &'static str) -> Column {
    Column { title: Cow::Borrowed(title), holds: Holds::Words }
}

pub(crate) const fn names(title: &'static str) -> Column {
    Column { title: Cow::Borrowed(title), holds: Holds::Names }
}

pub(crate) const fn numbers(title: &'static str) -> Column {
    Column { title: Cow::Borrowed(title), holds: Holds::Numbers }
}

pub(crate) fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Sizes in a table are exact, so that a reader can add and subtract them.
pub(crate) fn bytes(size: Option<Size>) -> String {
    cell(size.map(Size::exact))
}

/// A row that has only `[3 more]`, in this column.
pub(crate) fn more<const N: usize>(count: usize, column: usize) -> [String; N] {
    std::array::from_fn(|index| cell((index == column).then(|| format!("[{count} more]"))))
}

impl Grid {
    /// Leaves out the columns in which no row has anything.
    pub(crate) fn new<const N: usize>(columns: [Column; N], rows: Vec<[String; N]>) -> Self {
        let kept: [bool; N] =
            std::array::from_fn(|index| rows.iter().any(|row| !row[index].is_empty()));
        fn keep<T, const N: usize>(cells: [T; N], kept: [bool; N]) -> Vec<T> {
            cells.into_iter().zip(kept).filter_map(|(cell, kept)| kept.then_some(cell)).collect()
        }
        Self {
            columns: keep(columns, kept),
            rows: rows.into_iter().map(|row| keep(row, kept)).collect(),
        }
    }

    /// A row for each region that is present, then one for the flat binary.
    pub(crate) fn usage(figures: &Figures) -> Self {
        let regions = figures.present_regions().map(|(_, region)| {
            let change =
                region.change.map_or(cell(region.total.delta()), |it| it.name().to_owned());
            let left = region.headroom().and_then(Headroom::left);
            let [budget, left, length] = [region.budget(), left, region.length()].map(bytes);
            [
                region.name.clone(),
                cell(region.kind),
                region.total.used.exact(),
                change,
                budget,
                left,
                length,
            ]
        });
        let flat_binary = figures.flat_binary().map(|bin| {
            let [max, left] = [bin.max(), bin.headroom().and_then(Headroom::left)].map(bytes);
            [
                ".bin".into(),
                String::new(),
                bin.used.exact(),
                cell(bin.delta()),
                max,
                left,
                String::new(),
            ]
        });
        let [used, change, budget, left, size] =
            ["Used", "Change", "Budget", "Left", "Size"].map(numbers);
        let columns = [names("Region"), words("Kind"), used, change, budget, left, size];
        Self::new(columns, regions.chain(flat_binary).collect())
    }
}

/// Shortens the last two columns, a symbol and a file, until the rows fit.
pub(crate) fn fit<const N: usize>(rows: &mut [[String; N]], width: usize) {
    let widest =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let room =
        width.saturating_sub((0..N - 2).map(|column| widest(column).max(4) + 2).sum::<usize>() + 2);
    let file_width = widest(N - 1).min((room * 2 / 5).max(room.saturating_sub(widest(N - 2))));
    shorten_last_two(rows, room - file_width, file_width);
}

pub(crate) fn shorten_last_two<const N: usize>(
    rows: &mut [[String; N]],
    name_width: usize,
    file_width: usize,
) {
    let names: Vec<_> = rows.iter().map(|row| &*row[N - 2]).collect();
    let names = shorten_all(&names, name_width);
    for (row, name) in rows.iter_mut().zip(names) {
        (row[N - 2], row[N - 1]) = (name, cut(&printable(&row[N - 1]), file_width));
    }
}

/// A usage bar of `width` characters, and the percentage. Only a full region reads 100%.
pub(crate) fn bar(share: u64, width: usize) -> (String, String) {
    let filled = (share.min(10_000) as usize * width)
        .div_ceil(10_000)
        .min(width - usize::from(share < 10_000));
    ("█".repeat(filled) + &"░".repeat(width - filled), format!("{}%", share / 100))
}
