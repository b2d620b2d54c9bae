//! Fits a long name into a column, and keeps the parts that tell it from others.

use super::escape::printable;

/// Leaves out template arguments, innermost first; then parameters; then the name's middle.
pub(crate) fn shorten(name: &str, width: usize) -> String {
    let mut name = printable(name);
    for (brackets, depth) in [(['<', '>'], 2), (['<', '>'], 1), (['<', '>'], 0), (['(', ')'], 0)] {
        if name.chars().count() <= width {
            return name;
        }
        name = elide(&name, brackets, depth).unwrap_or(name);
    }
    cut(&name, width)
}

/// `text` with `…` in place of its middle, if it is wider than `width`.
pub(crate) fn cut(text: &str, width: usize) -> String {
    let length = text.chars().count();
    if length <= width {
        return text.to_owned();
    }
    let head = width.saturating_sub(1) / 3;
    let tail = width.saturating_sub(1) - head;
    text.chars().take(head).chain(['…']).chain(text.chars().skip(length - tail)).collect()
}

/// Puts `…` for what is nested in more than `kept` brackets. None if they do not pair up.
fn elide(name: &str, [open, close]: [char; 2], kept: usize) -> Option<String> {
    // Keep what a leading bracket holds, as in `<T as Trait>::f` and `(anonymous namespace)::f`.
    let mut kept = kept + usize::from(name.starts_with(open));
    let mut depth = 0usize;
    let mut short = String::new();
    for character in name.chars() {
        if character == close {
            depth = depth.checked_sub(1)?;
        }
        if depth <= kept {
            short.push(character);
        } else if short.ends_with(open) {
            short.push('…');
        }
        if character == close && depth == 0 && name.starts_with(open) {
            kept = kept.saturating_sub(1);
        }
        depth += usize::from(character == open);
    }
    (depth == 0).then_some(short)
}

#[cfg(test)]
mod tests {
    use super::shorten;

    #[test]
    fn the_least_telling_parts_go_first() {
        let name = "std::map<int, std::vector<std::pair<int, char>>>::find(int const&)";
        assert_eq!(shorten(name, 80), name);
        assert_eq!(shorten(name, 50), "std::map<int, std::vector<…>>::find(int const&)");
        assert_eq!(shorten(name, 30), "std::map<…>::find(int const&)");
        assert_eq!(shorten(name, 20), "std::map<…>::find(…)");
        assert_eq!(
            shorten("<nb::Error<u32, u64> as fmt::Debug>::fmt", 35),
            "<nb::Error<…> as fmt::Debug>::fmt"
        );
        assert_eq!(shorten("stream::operator<<(unsigned long)", 21), "stream::operator<<(…)");
        assert_eq!(shorten("a_very_long_function_name", 10), "a_v…n_name");
    }
}
