//! Paths as text. One from the machine that built the ELF may be of Windows where this is not.

use std::path::{MAIN_SEPARATOR, Path};

pub trait ShowPath {
    /// With `/` between names on every system, so that a report is the same wherever it is made.
    fn shown(&self) -> String;
}

impl ShowPath for Path {
    fn shown(&self) -> String {
        self.to_string_lossy().replace(MAIN_SEPARATOR, "/")
    }
}

/// `parts` joined as a shell would follow them, with `/` between names and `.` and `..` resolved.
pub fn join_source_path(parts: &[&str]) -> String {
    let first = parts.iter().rposition(|part| is_absolute(part)).unwrap_or(0);
    let is_rooted = parts.get(first).is_some_and(|part| part.starts_with(['/', '\\']));
    let root = match parts.get(first) {
        Some(part) if is_on_share(part) => "//",
        _ if is_rooted => "/",
        _ => "",
    };
    let mut path = String::with_capacity(parts.iter().map(|part| part.len() + 1).sum());
    path += root;
    // How many of the names in `path` a `..` can take back.
    let mut depth = 0;
    for name in parts[first..].iter().flat_map(|part| names_in(part)) {
        match name {
            "" | "." => {}
            ".." if depth > 0 => {
                path.truncate(path.rfind('/').unwrap_or(0).max(root.len()));
                depth -= 1;
            }
            ".." if is_rooted => {}
            name => {
                path.extend((path.len() > root.len()).then_some('/'));
                path += name;
                depth += usize::from(name != "..");
            }
        }
    }
    if has_drive(&path) {
        path[..1].make_ascii_uppercase();
    }
    path
}

/// Looking at bytes is several times quicker than `split`, which decodes characters.
fn names_in(path: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    path.as_bytes().split(|&byte| byte == b'/' || byte == b'\\').map(move |name| {
        let own = start..start + name.len();
        start = own.end + 1;
        &path[own]
    })
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || has_drive(path)
}

/// `\\server\share`, or `//server/share` on Windows. Elsewhere a doubled `/` is a single one.
fn is_on_share(path: &str) -> bool {
    path.starts_with(r"\\") || (cfg!(windows) && path.starts_with("//"))
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::join_source_path;

    #[test]
    fn paths_of_either_system_come_out_alike() {
        let cases: [(&[&str], &str); 7] = [
            (&["/fw/build", "../src", "./main.c"], "/fw/src/main.c"),
            (&["/fw/build", "/sdk//hal", "uart.c"], "/sdk/hal/uart.c"),
            (&[r"c:\My Fw\Debug", r"..\Core\Src", "main.c"], "C:/My Fw/Core/Src/main.c"),
            (&[r"C:\fw", "D:/sdk/uart.c"], "D:/sdk/uart.c"),
            (&[".", "../../lib/a.c"], "../../lib/a.c"),
            (&[r"\\server\share\fw", r"..\a.c"], "//server/share/a.c"),
            (&["/", "../a.c"], "/a.c"),
        ];
        for (parts, joined) in cases {
            assert_eq!(join_source_path(parts), joined);
        }
    }
}
