//! The patterns of a group's `files`.

use size_check_analysis::Pattern;
use size_check_base::join_source_path;

/// A path in which `*` and `?` stay within one name, and `**` is any number of folders. It also
/// matches what lies below it; and with no `/`, in any folder.
#[derive(Clone, Debug)]
pub struct PathPattern {
    pub text: String,
    /// None is `**`.
    names: Vec<Option<Pattern>>,
}

impl PathPattern {
    pub fn new(text: &str) -> Self {
        let anywhere = (!text.contains(['/', '\\'])).then_some("**");
        let path = join_source_path(&[text]);
        let names = anywhere.into_iter().chain(path.split('/')).chain(["**"]);
        let names = names.map(|name| (name != "**").then(|| Pattern::new(name)));
        Self { text: text.to_owned(), names: names.collect() }
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        let path: Vec<_> = path.split('/').collect();
        // `reached[n]` is whether the pattern so far matches the path's first `n` names.
        let mut reached = vec![false; path.len() + 1];
        reached[0] = true;
        for name in &self.names {
            match name {
                None => (1..reached.len()).for_each(|end| reached[end] |= reached[end - 1]),
                Some(name) => {
                    for end in (0..reached.len()).rev() {
                        reached[end] = end > 0 && reached[end - 1] && name.matches(path[end - 1]);
                    }
                }
            }
        }
        reached[path.len()]
    }

    /// Whether it could match the source of `stand_in`, which is an object or a bare file name.
    /// Only a pattern that ends in the name of a compiled file rules that out.
    pub(crate) fn may_match_source_of(&self, stand_in: &str) -> bool {
        let last = self.text.rsplit(['/', '\\']).next().unwrap_or_default();
        let name = stand_in.rsplit(['/', '(']).next().unwrap_or_default();
        match last.rsplit_once('.') {
            // Build systems put the target's name before an object's own.
            Some((stem, "c" | "cc" | "cpp" | "cxx" | "s" | "S")) => {
                Pattern::new(&format!("*{stem}.*")).matches(name)
            }
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::PathPattern;

    #[test]
    fn path_patterns() {
        let cases = [
            ("src/net/**", "src/net/tcp/window.c", true),
            ("src/net", "src/net/tcp.c", true),
            (r".\src\net\", "src/net/tcp.c", true),
            ("src/net", "src/network.c", false),
            ("src/net/**", "vendor/src/net/tcp.c", false),
            ("**/net/*.c", "/opt/sdk/net/tcp.c", true),
            ("src/*.c", "src/net/tcp.c", false),
            ("src/**/*.c", "src/main.c", true),
            ("tcp.?", "src/net/tcp.c", true),
            ("../lib/**", "../lib/crc.c", true),
            ("/opt/sdk", "/opt/sdk/uart.c", true),
        ];
        for (pattern, path, expected) in cases {
            assert_eq!(PathPattern::new(pattern).matches(path), expected, "{pattern} {path}");
        }
    }

    #[test]
    fn only_a_file_s_name_rules_out_an_object() {
        let cases = [
            ("src/net/**", "build/usb.o", true),
            ("src/net/*.h", "build/usb.o", true),
            ("src/net/tcp*.c", "build/usb.o", false),
            ("src/net/tcp*.c", "libnet.a(tcp_in.c.obj)", true),
            ("tcp.c", "tcp.c #2", true),
        ];
        for (pattern, object, expected) in cases {
            let found = PathPattern::new(pattern).may_match_source_of(object);
            assert_eq!(found, expected, "{pattern} {object}");
        }
    }
}
