//! `history`: a line for each commit, a sparkline for each region, and the largest steps.

use size_check_base::{Delta, Size, count};
use size_check_budget::Status;

use crate::json;
use crate::layout::Phrase::{Name, Words};
use crate::layout::escape::printable;
use crate::layout::grid::{Column, Grid, Holds, bytes, cell, names, numbers, words};
use crate::layout::{Block, Page, causes};
use crate::report::{About, Manner, View};
use crate::timeline::{Measure, Series, Timeline};

const MOST_STEPS: usize = 5;
const CAUSES_OF_A_STEP: usize = 3;
const MOST_NOTES: usize = 5;
const NARROWEST_SUBJECT: usize = 24;

impl View for Timeline {
    fn manner() -> Manner {
        Manner { title: "history", ..Manner::PLAIN }
    }

    fn blocks<'a>(&'a self, _: &'a About, page: &Page) -> Vec<Block<'a>> {
        blocks(self, page)
    }

    fn json(&self) -> Option<json::Fields<'_>> {
        Some(json::Fields::History(json::history::Forecasts {
            forecasts: self.forecasts().collect(),
        }))
    }

    fn json_regions(&self) -> Vec<json::Region<'_>> {
        let latest = self.measures().next_back().map(|(_, latest)| &latest.figures.regions);
        latest.into_iter().flatten().map(|region| json::Region::new(region, None)).collect()
    }

    fn timeline(&self) -> Option<&Timeline> {
        Some(self)
    }
}

fn blocks<'a>(timeline: &'a Timeline, page: &Page) -> Vec<Block<'a>> {
    let mut blocks = vec![Block::Log(commit_lines(timeline, page.width))];
    blocks.push(Block::Remarks(notes(timeline)));
    if !timeline.series.is_empty() {
        blocks.push(Block::Grid(trends(timeline, page.width)));
    }
    for (rank, (commit, measure)) in timeline.largest_steps(MOST_STEPS).into_iter().enumerate() {
        let commit = &timeline.commits[commit].0;
        blocks.extend((rank == 0).then(|| Block::Line("The largest steps:".into())));
        let changes = measure.figures.regions.iter().filter_map(|region| {
            Some((&*region.name, region.total.delta().filter(|&it| it != Delta(0))?))
        });
        blocks.push(Block::Step {
            title: format!("{} {}", commit.short_id(), commit.subject),
            changes: changes.collect(),
            causes: causes::lines(&measure.figures.regions, CAUSES_OF_A_STEP),
        });
    }
    let forecasts = timeline.forecasts().map(|it| Block::Sentences(it.sentences().into()));
    blocks.extend(forecasts);
    let mut regions = timeline.series.iter().filter_map(|it| timeline.points(it).next_back());
    let over = regions.find_map(|(_, it)| Some((it, it.headroom()?.over()?)));
    blocks.extend(over.map(|(region, over)| {
        let rest = format!(" is over its limit by {}.", over.exact());
        Block::Sentences(vec![vec![Name(region.name.clone()), Words(rest)]])
    }));
    blocks
}

/// It has as many regions as fit, and first those that changed.
fn commit_lines(timeline: &Timeline, width: usize) -> Grid {
    let all = || 0..timeline.commits.len();
    let fill = |title: Column, cell: &dyn Fn(usize) -> String| {
        (title, all().map(cell).collect::<Vec<_>>())
    };
    let room_for = |(column, cells): &(Column, Vec<String>)| {
        let widths = cells.iter().map(|cell| cell.chars().count());
        widths.chain([column.title.chars().count()]).max().unwrap_or(0) + 2
    };
    let ids = fill(words("Commit"), &|at| timeline.commits[at].0.short_id().to_owned());
    let marks = fill(words(""), &|at| mark(timeline, at).to_owned());
    let has_marks = marks.1.iter().any(|mark: &String| !mark.is_empty());
    let mut room =
        width.saturating_sub(room_for(&ids) + if has_marks { room_for(&marks) } else { 0 });

    let mut ranked: Vec<_> = timeline.series.iter().enumerate().collect();
    let changes = |series, at| timeline.point(series, at)?.total.delta().filter(|it| it.0 != 0);
    ranked.sort_by_cached_key(|(_, series)| all().all(|at| changes(series, at).is_none()));
    let mut regions = Vec::new();
    for (position, series) in ranked {
        let title = Column { title: series.name.clone().into(), holds: Holds::Numbers };
        let used = fill(title, &|at| bytes(timeline.point(series, at).map(|it| it.total.used)));
        let change = fill(numbers("Change"), &|at| cell(changes(series, at)));
        let has_changed = change.1.iter().any(|cell: &String| !cell.is_empty());
        let columns: Vec<_> = [used].into_iter().chain(has_changed.then_some(change)).collect();
        let needed: usize = columns.iter().map(room_for).sum();
        if regions.is_empty() || needed + NARROWEST_SUBJECT <= room {
            room = room.saturating_sub(needed);
            regions.push((position, columns));
        }
    }
    regions.sort_by_key(|&(position, _)| position);

    let days = fill(words("Date"), &|at| timeline.commits[at].0.day.clone());
    let days = Some(days).filter(|days| room_for(days) + 2 * NARROWEST_SUBJECT <= room);
    let room = (room - days.as_ref().map_or(0, room_for)).max(NARROWEST_SUBJECT);
    let subjects = fill(names("Subject"), &|at| start_of(&timeline.commits[at].0.subject, room));
    let regions = regions.into_iter().flat_map(|(_, columns)| columns);
    let columns = [ids].into_iter().chain(days).chain(regions).chain(has_marks.then_some(marks));
    let (columns, cells): (_, Vec<Vec<String>>) = columns.chain([subjects]).unzip();
    let rows = all().map(|at| cells.iter().map(|column| column[at].clone()).collect());
    Grid { columns, rows: rows.collect() }
}

fn mark(timeline: &Timeline, commit: usize) -> &'static str {
    match &timeline.commits[commit].1 {
        None => "no image",
        Some(Err(_)) => "not built",
        Some(Ok(Measure { has_overflowed: true, .. })) => "overflow",
        Some(Ok(Measure { compiler_change: Some(_), .. })) => "compiler",
        Some(Ok(measure)) if measure.status() == Status::Failed => "over",
        Some(Ok(_)) => "",
    }
}

fn start_of(text: &str, width: usize) -> String {
    let text = printable(text);
    match text.chars().count() > width {
        true => text.chars().take(width - 1).chain(['…']).collect(),
        false => text,
    }
}

/// The latest changes of compiler, and the latest reasons why commits were not measured.
fn notes(timeline: &Timeline) -> Vec<String> {
    let changes = timeline.measures().rev().filter_map(|(commit, measure)| {
        let (id, change) =
            (timeline.commits[commit].0.short_id(), measure.compiler_change.as_ref()?);
        let (from, to) = (change.from.join(" and "), change.to.join(" and "));
        Some(format!("At {id}, the compiler changed from {from} to {to}."))
    });
    let mut failures: Vec<(&str, &String, usize)> = Vec::new();
    for (commit, sample) in timeline.commits.iter().rev() {
        let Some(Err(reason)) = sample else { continue };
        match failures.iter().position(|(_, known, _)| *known == reason) {
            Some(known) => failures[known].2 += 1,
            None if failures.len() < MOST_NOTES => failures.push((commit.short_id(), reason, 0)),
            None => {}
        }
    }
    let failures = failures.into_iter().map(|(id, reason, others)| match others {
        0 => format!("{id} is not measured: {reason}."),
        _ => format!("{id} and {} are not measured: {reason}.", count(others, "earlier commit")),
    });
    changes.take(MOST_NOTES).chain(failures).collect()
}

fn trends(timeline: &Timeline, width: usize) -> Grid {
    const FIGURES: usize = "  1,000,000 B  +100,000 B  1,000,000 B  ".len();
    let widest = timeline.series.iter().map(|it| it.name.chars().count()).max().unwrap_or(0);
    let room = width.saturating_sub(widest.max("Region".len()) + FIGURES).clamp(10, 60);
    let rows = timeline.series.iter().filter_map(|series| {
        let (_, latest) = timeline.points(series).next_back()?;
        Some([
            series.name.clone(),
            sparkline(timeline, series, room),
            latest.total.used.exact(),
            cell(timeline.change_of(series)),
            bytes(latest.budget()),
        ])
    });
    let [used, change, budget] = ["Latest", "Change", "Budget"].map(numbers);
    Grid::new([names("Region"), words("Trend"), used, change, budget], rows.collect())
}

/// From its least to its most. Where commits share a character, it shows the largest of them.
fn sparkline(timeline: &Timeline, series: &Series, width: usize) -> String {
    const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let (commits, width) = (timeline.commits.len(), width.min(timeline.commits.len()));
    let mut columns: Vec<Option<Size>> = vec![None; width];
    for (commit, region) in timeline.points(series) {
        let column = &mut columns[commit * width / commits];
        *column = (*column).max(Some(region.total.used));
    }
    let sizes = || columns.iter().flatten().copied();
    let (least, most) = (sizes().min().unwrap_or_default(), sizes().max().unwrap_or_default());
    let level =
        |used: Size| ((used - least).share_of(most - least).unwrap_or(0) * 7 + 5000) / 10_000;
    columns.iter().map(|used| used.map_or('·', |used| LEVELS[level(used) as usize])).collect()
}
