//! Measures the `groups` of files, libraries and symbols.

mod doubt;
mod matcher;

use size_check_analysis::{Attribution, Breakdown, Layout, Ledger, RegionBytes, STRIPPED_HELP};
use size_check_base::{Problem, Size, did_you_mean};

use crate::config::{GroupConfig, ImageConfig, Member, Place, Stated};
use crate::{Figures, GroupFigures, RegionFigures, Remarks, Total, regions};
use doubt::{Doubter, Doubts};
use matcher::{Demangled, belonging, rust_v0_names, sum};

/// Fills in the groups of `figures`, and returns the patterns that match something.
pub(crate) fn measure_all(
    config: &ImageConfig,
    layout: &Layout,
    attribution: &Attribution,
    figures: &mut Figures,
    remarks: &mut Remarks,
) -> Vec<Place> {
    let Some(ledger) = &figures.ledger else { return Vec::new() };
    let (mut demangled, mut matched) = (rust_v0_names(layout, &config.groups), Vec::new());
    let mut noted = Doubts::default();
    for group in &config.groups {
        let measured =
            budgets(group, layout, &figures.regions, &ledger.measured).and_then(|budgets| {
                measure(group, budgets, layout, attribution, ledger, &mut demangled)
            });
        let Ok(measured) = measured.map_err(|problem| remarks.problems.push(problem)) else {
            continue;
        };
        for (row, doubts) in measured.rows {
            match doubts.refusal(&row, config, attribution.evidence.map) {
                Some(problem) => remarks.problems.push(problem),
                None => {
                    let used = ledger.measured.region(&row.region).map(RegionBytes::used);
                    doubts.note_in(&mut noted, used.unwrap_or_default());
                }
            }
            figures.groups.push(row);
        }
        matched.extend(measured.matched);
    }
    remarks.caveats.extend(noted.caveats());
    matched
}

struct Measured {
    rows: Vec<(GroupFigures, Doubts)>,
    matched: Vec<Place>,
}

/// The group's `max` in each region of `contents`.
fn budgets(
    group: &GroupConfig,
    layout: &Layout,
    rows: &[RegionFigures],
    contents: &Breakdown,
) -> Result<Vec<Option<Stated<Size>>>, Problem> {
    let names: Vec<_> = contents.regions.iter().map(|region| region.name.as_str()).collect();
    let mut budgets = vec![None; names.len()];
    for (region, max) in &group.max {
        let id = regions::find(&names, layout.script, &region.value)
            .map_err(|problem| problem.at(region.excerpt()))?;
        let size = max.value.of(rows[id.0].length()).ok_or_else(|| {
            Problem::new(format!("this budget needs the length of `{}`", region.value))
                .help("give the linker script, or set it in bytes")
                .at(max.excerpt())
        })?;
        if budgets[id.0].replace(Stated { value: size, place: max.place.clone() }).is_some() {
            let message = format!("group `{}` has two budgets for `{}`", group.name, names[id.0]);
            return Err(Problem::new(message).help("keep one of them").at(region.excerpt()));
        }
    }
    Ok(budgets)
}

fn measure<'a>(
    group: &GroupConfig,
    budgets: Vec<Option<Stated<Size>>>,
    layout: &Layout,
    attribution: &Attribution,
    ledger: &'a Ledger,
    demangled: &mut Demangled<'a>,
) -> Result<Measured, Problem> {
    let contents = &*ledger.measured;
    let mut has_matched = vec![false; group.members.len()];
    let belongs =
        contents.regions.iter().map(|it| belonging(group, it, demangled, &mut has_matched));
    let belongs: Vec<_> = belongs.collect();
    let matched = (0..group.members.len()).filter(|&index| has_matched[index]);
    let matched: Vec<_> = matched.map(|index| group.members[index].place.clone()).collect();
    for (index, member) in group.members.iter().enumerate() {
        if let Some((lack, help)) = lacking(&member.value, contents, has_matched[index]) {
            let message = format!("group `{}` cannot be measured: {lack}", group.name);
            return Err(Problem::new(message).help(help).at(member.excerpt()));
        }
    }
    if matched.is_empty() {
        return Err(matches_nothing(group, contents));
    }

    let doubter = Doubter::new(group, layout, attribution, contents);
    // A build that knew fewer files or libraries would make the whole group look new.
    let older = ledger.older.as_deref().filter(|older| older.evidence == contents.evidence);
    let regions = contents.regions.iter().zip(belongs).zip(budgets).enumerate();
    let rows = regions.filter_map(|(index, ((region, belongs), max))| {
        let used = sum(region, &belongs);
        let mut used_in = |it| sum(it, &belonging(group, it, demangled, &mut has_matched));
        let previous = older.map(|older| {
            let before = older.region(&region.name).map_or(Size::ZERO, &mut used_in);
            // With no charges, the older build gives the change and not the size.
            match ledger.now(index).filter(|_| older.lacks_charges) {
                Some(now) => used + before - used_in(now),
                None => before,
            }
        });
        (max.is_some() || !used.is_zero()).then(|| {
            let (name, total) = (group.name.clone(), Total { used, max, previous });
            let doubts = doubter.doubts(region, &belongs);
            (
                GroupFigures { name, region: region.name.clone(), total, doubtful: doubts.total() },
                doubts,
            )
        })
    });
    Ok(Measured { rows: rows.collect(), matched })
}

fn lacking(
    member: &Member,
    contents: &Breakdown,
    has_matched: bool,
) -> Option<(&'static str, &'static str)> {
    let evidence = contents.evidence;
    match member {
        Member::Symbol(_) | Member::File(_) if !evidence.symbols => {
            Some(("the ELF has no symbol table", STRIPPED_HELP))
        }
        Member::File(_) if !evidence.dwarf && !evidence.map => Some((
            "the ELF has no DWARF to name its files",
            "compile with -g (for cargo, `debug = true`), which takes no flash; or set `map`",
        )),
        // A Rust symbol names its crate.
        Member::Library(_) if !evidence.map && !has_matched => Some((
            "this is no crate of the image, and only a map file names static libraries",
            "correct the name; or link with -Wl,-Map=FILE, and set `map`",
        )),
        _ => None,
    }
}

fn matches_nothing(group: &GroupConfig, contents: &Breakdown) -> Problem {
    let problem = Problem::new(format!("group `{}` matches nothing in the image", group.name));
    let Some(first) = group.members.first() else { return problem.at(group.place.excerpt()) };
    let entries = contents.regions.iter().flat_map(|region| &region.entries);
    let mut known: Vec<_> = entries.flat_map(|entry| first.value.subjects(&entry.owner)).collect();
    known.sort_unstable();
    known.dedup();
    let by = match first.value {
        Member::File(_) => "file",
        Member::Library(_) => "library",
        Member::Symbol(_) => "symbol",
    };
    let help = match known.len() {
        1..=8 => did_you_mean(first.value.text(), known),
        _ => format!("`size-check top --by {by}` shows the names"),
    };
    problem.help(help).at(first.excerpt())
}
