//! The name that the instances of a C++ template share.

/// `Ring::push` of `Ring<int, 2>::push`. The brackets in `operator<<` and the like stay.
pub(super) fn without_arguments(name: &str) -> String {
    const OPERATORS: &[&str] =
        &["<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"];
    let (mut kept, mut depth, mut at) = (String::new(), 0usize, 0);
    while let Some(character) = name[at..].chars().next() {
        let operators = if name[..at].ends_with("operator") { OPERATORS } else { &[] };
        let operator = operators.iter().find(|it| name[at..].starts_with(**it));
        let token = &name[at..at + operator.map_or(character.len_utf8(), |it| it.len())];
        match (operator, character) {
            (None, '<') => depth += 1,
            (None, '>') => depth = depth.saturating_sub(1),
            _ if depth == 0 => kept.push_str(token),
            _ => {}
        }
        at += token.len();
    }
    kept.trim_end().to_owned()
}
