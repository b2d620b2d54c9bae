//! Keeps users' text from acting as anything but text.
//!
//! Names come from the user's files, and any format may end up on a terminal or in a CI log. A
//! terminal obeys control characters, and shows text in another order after a bidi control. A CI
//! runner obeys `##[` (GitHub), `##vso[` (Azure) or `##teamcity[` anywhere in a line, and GitHub's
//! also a line that starts with `::`.
//!
//! A name goes through [`printable`] before it is laid out. Whole lines exist only afterwards, so
//! each finished report goes through [`disarm`].

fn is_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(character, '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` with `bracket` in place of the `[` that opens each command.
fn without_commands(text: &str, bracket: &str) -> String {
    let parts = text.split_inclusive('[').flat_map(|part| match part.strip_suffix('[') {
        Some(ahead) if ahead.trim_end_matches(char::is_alphabetic).ends_with("##") => {
            [ahead, bracket]
        }
        _ => [part, ""],
    });
    parts.collect()
}

/// `text` on one line, with its control characters made visible and its commands broken.
pub(crate) fn printable(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'#') {
        return text.to_owned();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    if shown.contains("##") { without_commands(&shown, r"\[") } else { shown }
}

/// `log` with a backslash in each command. It may have ANSI colours.
pub(crate) fn disarm(log: &str) -> String {
    let is_command = |line: &str| {
        line.contains("::")
            && anstream::adapter::strip_str(line).to_string().trim_start().starts_with("::")
    };
    let lines = log.split_inclusive('\n').map(|line| {
        let line = without_commands(line, r"\[");
        if is_command(&line) { line.replacen("::", r"\::", 1) } else { line }
    });
    lines.collect()
}

/// `text` for XML or HTML, in an element or a quoted attribute.
pub(crate) fn markup(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    let text = entities
        .iter()
        .fold(printable(text), |text, (character, entity)| text.replace(*character, entity));
    if text.trim_start().starts_with("::") { text.replacen(':', "&#58;", 1) } else { text }
}

/// The same JSON values in a harmless spelling. No line of JSON can start with `::`.
pub(crate) fn json(document: &str) -> String {
    let mut spelled = String::with_capacity(document.len());
    for character in document.chars() {
        if character != '\n' && is_control(character) {
            spelled += &format!("\\u{:04x}", u32::from(character));
        } else {
            spelled.push(character);
        }
    }
    if spelled.contains("##") { without_commands(&spelled, r"\u005b") } else { spelled }
}
