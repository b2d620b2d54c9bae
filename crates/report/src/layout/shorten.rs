//! Fits a long name into a column, and keeps the parts that tell it from others.

use std::collections::HashMap;

use super::escape::printable;

/// Leaves out template arguments, innermost first; then the modules of the types that are left;
/// then parameters; then the name's middle.
pub(crate) fn shorten(name: &str, width: usize) -> String {
    const CONSTANTS: &str = "[constants of ";
    if let Some(owner) = name.strip_prefix(CONSTANTS).and_then(|it| it.strip_suffix(']'))
        && let Some(room) = width.checked_sub(CONSTANTS.len() + 1).filter(|&room| room >= 20)
    {
        return format!("{CONSTANTS}{}]", shorten(owner, room));
    }
    let mut name = printable(name);
    let fits = |name: &String| name.chars().count() <= width;
    for (brackets, depth) in [(['<', '>'], 2), (['<', '>'], 1), (['<', '>'], 0), (['(', ')'], 0)] {
        let without_modules = || Some(without_modules(&name)).filter(|_| depth == 0);
        if let Some(short) =
            Some(name.clone()).filter(fits).or_else(|| without_modules().filter(fits))
        {
            return short;
        }
        name = elide(&name, brackets, depth).unwrap_or(name);
    }
    cut(&name, width)
}

/// A sentence in which each name in backticks fits a line of `width`.
pub(crate) fn shorten_quoted(sentence: &str, width: usize) -> String {
    let parts = sentence.split('`').enumerate().map(|(index, part)| match index % 2 {
        0 => printable(part),
        _ => shorten(part, width.saturating_sub("``,".len())),
    });
    parts.collect::<Vec<_>>().join("`")
}

/// Shortens a column of names. Those that would come out alike keep the part in which they differ.
pub(crate) fn shorten_all(names: &[&str], width: usize) -> Vec<String> {
    let mut short: Vec<_> = names.iter().map(|name| shorten(name, width)).collect();
    let mut alike: HashMap<String, Vec<usize>> = HashMap::new();
    short
        .iter()
        .enumerate()
        .for_each(|(index, it)| alike.entry(it.clone()).or_default().push(index));
    for rows in
        alike.into_values().filter(|rows| rows.iter().any(|&it| names[it] != names[rows[0]]))
    {
        let whole: Vec<_> = rows.iter().map(|&row| printable(names[row])).collect();
        let (start, end) = shared_ends(&whole);
        if start.is_empty() && end.is_empty() {
            continue;
        }
        let middles: Vec<_> =
            whole.iter().map(|it| &it[start.len()..it.len() - end.len()]).collect();
        let length = |text: &str| text.chars().count();
        let widest = middles.iter().map(|it| length(it)).max().unwrap_or(0);
        let room = width - widest.min(width / 2);
        let end = cut(end, (room / 3).max(room.saturating_sub(length(start))));
        let start = cut(start, room.saturating_sub(length(&end)));
        let middles = shorten_all(&middles, width.saturating_sub(length(&start) + length(&end)));
        for (row, middle) in rows.into_iter().zip(middles) {
            short[row] = format!("{start}{middle}{end}");
        }
    }
    short
}

/// The text that all of `names` start with, and that the rest of each ends with.
fn shared_ends(names: &[String]) -> (&str, &str) {
    let (mut start, mut end) = (&*names[0], &*names[0]);
    let shared = |a: &mut dyn Iterator<Item = char>, b: &mut dyn Iterator<Item = char>| -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(it, _)| it.len_utf8()).sum()
    };
    for name in names {
        start = &start[..shared(&mut start.chars(), &mut name.chars())];
    }
    for rest in names.iter().map(|name| &name[start.len()..]) {
        end = &end[end.len() - shared(&mut end.chars().rev(), &mut rest.chars().rev())..];
    }
    (start, end)
}

/// `<…::Storage<…::net>>::poll` of `<executor::raw::Storage<fw::net>>::poll`.
fn without_modules(name: &str) -> String {
    let is_in_path = |c: char| c.is_alphanumeric() || "_:{}#".contains(c);
    let (mut short, mut depth) = (String::new(), 0usize);
    for part in name.split_inclusive(|c| !is_in_path(c)) {
        let is_path = depth > 0 && part.contains(':');
        // A closure is known by the function that holds it.
        let named = is_path.then(|| part.split("::{").next()).flatten();
        let named = named.map(|it| it.trim_end_matches('<').trim_end_matches(':'));
        match named.and_then(|it| it.rfind("::")).filter(|&at| at > "std".len()) {
            Some(at) => short.extend(["…", &part[at..]]),
            None => short.push_str(part),
        }
        depth =
            (depth + usize::from(part.ends_with('<'))).saturating_sub(part.ends_with('>').into());
    }
    short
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
    use super::{shorten, shorten_all};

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
        assert_eq!(
            shorten("<executor::raw::Storage<firmware::net::{closure#0}>>::poll", 45),
            "<…::Storage<…::net::{closure#0}>>::poll"
        );
    }

    #[test]
    fn names_that_differ_stay_different_at_every_width() {
        let names = [
            "std::_Function_handler<void(), Outer<Inner<Axis<0>, Motor>>>::_M_invoke(Any const&)",
            "std::_Function_handler<void(), Outer<Inner<Axis<1>, Motor>>>::_M_invoke(Any const&)",
            "std::_Function_handler<void(), Outer<Inner<Axis<1>, Brake>>>::_M_invoke(Any const&)",
            "HAL_TIMEx_ConfigCommutationEvent_for_the_left_motör_with_interrupts_and_dma",
            "HAL_TIMEx_ConfigCommutationEvent_for_the_right_motör_with_interrupts_and_dma",
        ];
        for width in 0..100 {
            let short = shorten_all(&names, width);
            let distinct: std::collections::HashSet<_> = short.iter().collect();
            assert!(width < 12 || distinct.len() == names.len(), "{short:?}");
            assert!(width < 12 || short.iter().all(|it| it.chars().count() <= width), "{short:?}");
        }
    }
}
