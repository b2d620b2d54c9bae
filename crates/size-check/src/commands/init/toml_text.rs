//! Writes names from the user's project into TOML, where they must stay text.

pub fn string(text: &str) -> String {
    // TOML takes JSON's escapes, and needs one more.
    serde_json::Value::from(text).to_string().replace('\u{7f}', r"\u007f")
}

pub fn key(name: &str) -> String {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if !name.is_empty() && name.chars().all(is_bare) { name.to_owned() } else { string(name) }
}

pub fn list(items: &[impl AsRef<str>]) -> String {
    let items: Vec<_> = items.iter().map(|item| string(item.as_ref())).collect();
    format!("[{}]", items.join(", "))
}

pub fn comment(text: &str) -> String {
    format!("# {}", text.replace(char::is_control, " "))
}
