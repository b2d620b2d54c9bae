//! The text that `init` writes into budgets.toml.

use std::path::{Path, PathBuf};

use size_check_base::Size;
use size_check_budget::{Finding, Level, Margin, RegionFigures, Verdict};
use size_check_report::PerImage;
use toml_writer::{ToTomlKey, ToTomlValue};

use super::draft::{Draft, RegionSource};
use crate::build::paths;
use crate::build::system::Build;

const OPENING: &str = "\
# Size budgets. `size-check` fails when an image passes one, or has a layout that cannot boot.
# Raise a `max` when the growth is worth it; `size-check --ratchet` lowers them after a saving.
# Paths start from this file. A size is written as 4096, \"240K\" or \"90%\" of the region.";

const NO_BUILD: &str = "\
# With a build command the ELF is never stale, and --against can build the base.
# build = [\"make\"]";

const FURTHER_KEYS: &str = "\
# A region also takes:
#   warn = \"85%\"        a warning past this much
#   min-free = \"8K\"     what must stay free, as for the stack
#   max-growth = \"2K\"   the most that one change may add, with --against or --baseline
# An image also takes:
#   max-bin = \"256K\"    a limit on the flat binary, gaps included
#   stack.max = \"4K\"    a limit on the stack's depth, which `size-check stack` shows
#   forbid = [\"malloc\"] symbols that must not be linked in";

/// Enough to build and measure the images.
pub fn unmeasured(drafts: &[Draft]) -> String {
    let tables: Vec<_> = drafts.iter().map(|draft| image(draft, true).join("\n")).collect();
    tables.join("\n")
}

pub fn first_file(drafts: &[Draft], images: &[PerImage<Verdict>], margin: Margin) -> String {
    let mut paragraphs = vec![OPENING.to_owned()];
    let shared = match drafts {
        [first, _, ..] if drafts.iter().all(|it| it.build == first.build) => Some(&first.build),
        _ => None,
    };
    paragraphs.extend(shared.map(|shared| format!("[defaults]\n{}", build(shared).join("\n"))));
    for (draft, report) in drafts.iter().zip(images) {
        paragraphs.push(tables(draft, report, margin, shared.is_none()));
    }
    paragraphs.push(FURTHER_KEYS.to_owned());
    paragraphs.join("\n\n") + "\n"
}

/// What goes at the end of a file that has other images.
pub fn added_tables(drafts: &[Draft], images: &[PerImage<Verdict>], margin: Margin) -> String {
    let all = drafts.iter().zip(images).map(|(draft, it)| tables(draft, it, margin, true));
    all.collect::<Vec<_>>().join("\n\n") + "\n"
}

fn tables(
    draft: &Draft,
    report: &PerImage<Verdict>,
    margin: Margin,
    has_own_build: bool,
) -> String {
    let keys = [
        image(draft, has_own_build),
        max_bin(report, margin).into_iter().chain(allow(report)).collect(),
    ]
    .concat()
    .join("\n");
    let regions = report.about.regions().iter().filter(|row| row.length() != Some(Size::ZERO));
    let budgets: Vec<_> = regions.map(|row| budget(row, margin)).collect();
    format!("{keys}\n\n[image.{}.regions]\n{}", draft.name.to_toml_key(), budgets.join("\n"))
}

fn image(draft: &Draft, has_own_build: bool) -> Vec<String> {
    let link = &draft.link;
    let mut lines = vec![format!("[image.{}]", draft.name.to_toml_key())];
    if has_own_build {
        lines.extend(build(&draft.build));
    }
    lines.push(match &draft.elf {
        Some(elf) => format!("elf = {}", path(elf)),
        None => comment("Cargo reports where the ELF and the generated scripts are."),
    });
    if link.scripts.iter().chain(&link.search_dirs).any(|path| path.has_root()) {
        lines.push(
            "# A path below is outside the repository, so CI needs it in the same place.".into(),
        );
    }
    lines.push(match (draft.regions_from, &link.scripts[..]) {
        (RegionSource::Map, _) => {
            comment("The map gives the regions. With `linker-script` too, more can be checked.")
        }
        (_, []) => "linker-script = []  # with no memory regions, the figures are estimates".into(),
        (RegionSource::FittingScript, [script]) => {
            format!("linker-script = {}  # chosen because it fits the ELF", path(script))
        }
        (_, [script]) => format!("linker-script = {}", path(script)),
        (_, scripts) => format!("linker-script = {}", path_list(scripts)),
    });
    lines.extend(folder("link-dir", &link.folder));
    if !link.search_dirs.is_empty() {
        lines.push(format!("search-dirs = {}", path_list(&link.search_dirs)));
    }
    for (name, value) in &link.defsyms {
        lines.push(format!("defsym.{} = {}", name.to_toml_key(), value.to_toml_value()));
    }
    lines.extend(link.map.iter().map(|map| format!("map = {}", path(map))));
    lines
}

fn path(path: &Path) -> String {
    paths::spelled(path).to_toml_value()
}

fn path_list(list: &[PathBuf]) -> String {
    list.iter().map(|path| paths::spelled(path)).collect::<Vec<_>>().to_toml_value()
}

/// The line for a key whose default is the folder of budgets.toml.
fn folder(key: &str, folder: &Path) -> Option<String> {
    (folder != Path::new("")).then(|| format!("{key} = {}", path(folder)))
}

fn comment(text: &str) -> String {
    format!("# {}", text.replace(char::is_control, " "))
}

fn build(build: &Build) -> Vec<String> {
    let mut lines: Vec<_> = build.remarks.iter().map(|remark| comment(remark)).collect();
    match &build.commands[..] {
        [] => lines.push(NO_BUILD.into()),
        [command] => lines.push(format!("build = {}", command.to_toml_value())),
        commands => {
            let commands =
                commands.iter().map(|command| format!("  {},\n", command.to_toml_value()));
            lines.push(format!("build = [\n{}]", commands.collect::<String>()));
        }
    }
    lines.extend(folder("build-dir", &build.folder));
    lines
}

/// Commented out, since only the user can know that a fault is harmless.
fn allow(report: &PerImage<Verdict>) -> Option<String> {
    let errors = report.findings().iter().filter(|finding| finding.level == Level::Error);
    let entry = |error: &Finding| {
        let section =
            error.section.as_ref().map(|it| format!(", section = {}", it.to_toml_value()));
        let (code, section) = (error.code, section.unwrap_or_default());
        comment(&format!(r#"  {{ code = "{code}"{section}, reason = "" }},"#))
    };
    let mut entries: Vec<_> = errors.map(entry).collect();
    entries.dedup();
    let advice = "# This image has errors. To accept one, uncomment it and give the reason.";
    (!entries.is_empty()).then(|| format!("{advice}\n# allow = [\n{}\n# ]", entries.join("\n")))
}

/// Only for a binary that holds more than the flash regions count.
fn max_bin(report: &PerImage<Verdict>, margin: Margin) -> Option<String> {
    let used = report.about.figures.as_ref().filter(|it| it.is_bin_a_container)?.bin.used;
    let max = size(margin.budget_for(used));
    Some(format!("max-bin = {max}  # {} when this file was made", used.exact()))
}

fn size(size: Size) -> String {
    match size.0 {
        bytes @ 1.. if bytes % 1024 == 0 => format!(r#""{}K""#, bytes / 1024),
        bytes => bytes.to_string(),
    }
}

fn budget(row: &RegionFigures, margin: Margin) -> String {
    let (name, used) = (row.name.to_toml_key(), row.total.used);
    // An empty region may be set aside, as for settings. Its first byte should be noticed.
    let max = match margin.0 {
        None if used.is_zero() => size(used),
        _ => size(margin.budget_within(used, row.capacity())),
    };
    let of_length = row.length().map(|length| format!(" of {length}")).unwrap_or_default();
    let used = used.exact();
    let tightness = tightness(row, margin).map(|it| format!("; {it}")).unwrap_or_default();
    format!("{name} = {{ max = {max} }}  # {used}{of_length} when this file was made{tightness}")
}

/// Says how tight the budget is, if the region has no room for the margin.
pub fn tightness(row: &RegionFigures, margin: Margin) -> Option<String> {
    let (used, length) = (row.total.used, row.capacity().filter(|length| !length.is_zero())?);
    let max = margin.budget_within(used, row.capacity());
    if used.is_zero() {
        return None;
    }
    if used >= length {
        return Some("full, so no budget can fail before the link does".into());
    }
    (max < margin.budget_for(used)).then(|| {
        let (room, free) = ((max - used).exact(), (length - used).exact());
        format!("tight: `max` allows {room} more, of the {free} that are free")
    })
}
