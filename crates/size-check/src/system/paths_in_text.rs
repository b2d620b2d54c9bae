//! Finds the absolute paths in a variable, a command's word or a build file.

use std::ops::Range;
use std::path::Path;

/// A path may follow these with no space between.
const OPTIONS: &[&str] = &["-I", "-L", "-T", "-B", "-C", "-o", "-isystem", "-iquote", "-include"];

/// `folder` may hold spaces and other characters that would end a path.
pub fn absolute_paths(text: &str, folder: &str) -> Vec<Range<usize>> {
    let ends_a_path = |c: char| c.is_whitespace() || "\"'`;:,=()<>|".contains(c);
    let mut found = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let word = &text[start..];
        let length = word.find(ends_a_path).unwrap_or(word.len());
        let path = OPTIONS.iter().find_map(|option| word.strip_prefix(option)).unwrap_or(word);
        // `$(SDK)/include` is not a path of its own.
        if Path::new(path).is_absolute() && !text[..start].ends_with(')') {
            // Two characters are always part of it, for the sake of a drive's colon.
            let known = if path.starts_with(folder) { folder.len() } else { 2 };
            let mut ends = path.match_indices(ends_a_path).map(|(at, _)| at);
            let length = ends.find(|&at| at >= known).filter(|_| !Path::new(path).exists());
            start = text.len() - path.len();
            found.push(start..start + length.unwrap_or(path.len()));
            start += length.unwrap_or(path.len());
        } else {
            start += length + word[length..].chars().next().map_or(0, char::len_utf8);
        }
    }
    found
}

/// `text` with our environment's values in place of `$(NAME)`, `${NAME}`, `$ENV{NAME}` and `$NAME`.
pub fn with_variables(text: &str) -> String {
    let mut parts = text.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let opened = part.strip_prefix("ENV{").or(part.strip_prefix(['(', '{']));
        let from_name = opened.unwrap_or(part);
        let rest = from_name.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let value = std::env::var(&from_name[..from_name.len() - rest.len()]).ok();
        match value.zip(if opened.is_some() { rest.strip_prefix([')', '}']) } else { Some(rest) }) {
            Some((value, rest)) => expanded.extend([&value, rest]),
            None => expanded.extend(["$", part]),
        }
    }
    expanded
}

#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn paths_are_found_in_lists_options_and_assignments() {
        let cases: [(&str, &[&str]); 7] = [
            ("/fw/src:/fw/lib", &["/fw/src", "/fw/lib"]),
            ("O=/out/é", &["/out/é"]),
            ("-Os -I/fw/inc -isystem/sdk -Iinc/x", &["/fw/inc", "/sdk"]),
            ("-Wl,-T,/fw/link.ld", &["/fw/link.ld"]),
            ("-I'/my fw/inc' -g", &["/my fw/inc"]),
            ("$(SDK)/include ${SDK}/lib src/main.c", &[]),
            ("", &[]),
        ];
        for (text, expected) in cases {
            let found = super::absolute_paths(text, "/my fw");
            assert_eq!(found.into_iter().map(|it| &text[it]).collect::<Vec<_>>(), expected);
        }
    }
}
