//! Makes JSON and HTML short enough to review.

use serde_json::Value;

/// Indented JSON with each innermost object or list on one line. The fields keep their order.
pub fn json(indented: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    let mut opened = None;
    for line in indented.lines() {
        lines.push(line.to_owned());
        if line.ends_with(['{', '[']) {
            opened = Some(lines.len());
        } else if line.trim_start().starts_with(['}', ']'])
            && let Some(inside) = opened.take()
        {
            for line in lines.split_off(inside) {
                lines[inside - 1] += &format!(" {}", line.trim_start());
            }
        }
    }
    lines.join("\n") + "\n"
}

/// The page with its data laid out, and without its constant style and script or their hashes.
pub fn html(page: &str) -> String {
    let mut page = page.to_owned();
    for (start, end) in [
        ("<style>", "</style>"),
        ("<script type=\"module\">", "</script>"),
        ("style-src 'sha256-", "'"),
        ("script-src 'sha256-", "'"),
    ] {
        page = replace_between(&page, start, end, |_| "…".to_owned());
    }
    replace_between(&page, "id=\"data\">", "</script>", |data| {
        format!("\n{}", json(&format!("{:#}", data.parse::<Value>().expect("the data is JSON"))))
    })
}

fn replace_between(text: &str, start: &str, end: &str, new: impl Fn(&str) -> String) -> String {
    let Some((before, rest)) = text.split_once(start) else { return text.to_owned() };
    let (old, after) = rest.split_once(end).expect("what is opened is closed");
    format!("{before}{start}{}{end}{after}", new(old))
}
