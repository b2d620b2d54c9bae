//! The style sheets and the script's modules, each joined into one text.

const STYLES: &[&str] = &[
    include_str!("style/theme.css"),
    include_str!("style/page.css"),
    include_str!("style/overview.css"),
    include_str!("style/memory.css"),
    include_str!("style/findings.css"),
    include_str!("style/stack.css"),
    include_str!("style/treemap.css"),
    include_str!("style/table.css"),
];

/// They share one scope once joined, so no two may declare the same name, and each `import` must
/// fit on one line. `types.js` holds only comments.
const MODULES: &[&str] = &[
    include_str!("script/dom.js"),
    include_str!("script/format.js"),
    include_str!("script/address.js"),
    include_str!("script/parts.js"),
    include_str!("script/search.js"),
    include_str!("script/references.js"),
    include_str!("script/keeps.js"),
    include_str!("script/legend.js"),
    include_str!("script/tree.js"),
    include_str!("script/squarify.js"),
    include_str!("script/labels.js"),
    include_str!("script/tiles.js"),
    include_str!("script/treemap.js"),
    include_str!("script/table.js"),
    include_str!("script/explorer.js"),
    include_str!("script/memory.js"),
    include_str!("script/findings.js"),
    include_str!("script/causes.js"),
    include_str!("script/stack.js"),
    include_str!("script/image.js"),
    include_str!("script/overview.js"),
    include_str!("script/theme.js"),
    include_str!("script/verdict.js"),
    include_str!("script/main.js"),
];

const HISTORY_STYLE: &str = include_str!("style/history.css");

const HISTORY_MODULES: &[&str] = &[
    include_str!("script/dom.js"),
    include_str!("script/format.js"),
    include_str!("script/address.js"),
    include_str!("script/theme.js"),
    include_str!("script/causes.js"),
    include_str!("script/history/chart.js"),
    include_str!("script/history/commit.js"),
    include_str!("script/history/lists.js"),
    include_str!("script/history/main.js"),
];

pub(super) fn style(is_history: bool) -> String {
    join(STYLES, |_| true) + &join(is_history.then_some(HISTORY_STYLE).as_slice(), |_| true)
}

pub(super) fn history_script() -> String {
    join(HISTORY_MODULES, |line| !line.starts_with("import "))
}

pub(super) fn script() -> String {
    join(MODULES, |line| !line.starts_with("import "))
}

/// Goes by lines, since a browser drops the CRs of a Windows checkout before it takes a digest.
fn join(files: &[&str], keeps: fn(&str) -> bool) -> String {
    let lines = files.iter().flat_map(|file| file.lines()).filter(|line| keeps(line));
    lines.flat_map(|line| [line, "\n"]).collect()
}
