//! Wording that messages of every kind share.

/// `1 assert`, `3 asserts`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
