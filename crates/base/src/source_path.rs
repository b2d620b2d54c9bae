//! Paths from the machine that built the ELF, which may be Windows where this one is not.

/// `parts` joined as a shell would follow them, with `/` between names and `.` and `..` resolved.
pub fn join_source_path(parts: &[&str]) -> String {
    let first = parts.iter().rposition(|part| is_absolute(part)).unwrap_or(0);
    let is_rooted = parts.get(first).is_some_and(|part| part.starts_with(['/', '\\']));
    let mut names: Vec<&str> = Vec::new();
    for name in parts[first..].iter().flat_map(|part| part.split(['/', '\\'])) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            ".." if is_rooted => {}
            name => names.push(name),
        }
    }
    let mut path = if is_rooted { "/".to_owned() } else { String::new() } + &names.join("/");
    if has_drive(&path) {
        path[..1].make_ascii_uppercase();
    }
    path
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || has_drive(path)
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::join_source_path;

    #[test]
    fn paths_of_either_system_come_out_alike() {
        let cases: [(&[&str], &str); 6] = [
            (&["/fw/build", "../src", "./main.c"], "/fw/src/main.c"),
            (&["/fw/build", "/sdk//hal", "uart.c"], "/sdk/hal/uart.c"),
            (&[r"c:\My Fw\Debug", r"..\Core\Src", "main.c"], "C:/My Fw/Core/Src/main.c"),
            (&[r"C:\fw", "D:/sdk/uart.c"], "D:/sdk/uart.c"),
            (&[".", "../../lib/a.c"], "../../lib/a.c"),
            (&["/", "../a.c"], "/a.c"),
        ];
        for (parts, joined) in cases {
            assert_eq!(join_source_path(parts), joined);
        }
    }
}
