//! Integer literals, which the two linkers spell differently.

use crate::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Literal {
    Value(u64),
    TooLarge,
}

/// The number that `word` spells, if it is one.
pub(crate) fn parse(word: &str, dialect: Dialect) -> Option<Literal> {
    match dialect {
        Dialect::Gnu => gnu(word),
        // It cannot be a symbol, so try GNU ld's spellings where lld has none that fits.
        Dialect::Lld if word.starts_with(|c: char| c.is_ascii_digit()) => {
            lld(word).or_else(|| gnu(word))
        }
        Dialect::Lld => lld(word),
    }
}

fn lld(word: &str) -> Option<Literal> {
    if let Some(digits) = hex_prefixed(word).or_else(|| word.strip_suffix(['h', 'H'])) {
        return all_digits(digits, 16).then(|| value(digits, 16, 1));
    }
    let (digits, scale) = split_scale(word);
    all_digits(digits, 10).then(|| value(digits, 10, scale))
}

fn gnu(word: &str) -> Option<Literal> {
    let (digits, scale) = split_scale(word);
    if let Some(digits) = hex_prefixed(digits).or_else(|| digits.strip_prefix('$'))
        && all_digits(digits, 16)
    {
        return Some(value(digits, 16, scale));
    }
    if all_digits(digits, 10) {
        return Some(value(digits, if digits.starts_with('0') { 8 } else { 10 }, scale));
    }
    // Any hex digits may stand before any base suffix, so `add` and `FCB` are numbers too.
    let radix = match word.bytes().last()?.to_ascii_lowercase() {
        b'h' | b'x' => 16,
        b'd' => 10,
        b'o' => 8,
        b'b' => 2,
        _ => return None,
    };
    let digits = &word[..word.len() - 1];
    all_digits(digits, 16).then(|| value(digits, radix, 1))
}

fn hex_prefixed(word: &str) -> Option<&str> {
    word.strip_prefix("0x").or_else(|| word.strip_prefix("0X"))
}

fn split_scale(word: &str) -> (&str, u64) {
    match word.bytes().last() {
        Some(b'k' | b'K') => (&word[..word.len() - 1], 1 << 10),
        Some(b'm' | b'M') => (&word[..word.len() - 1], 1 << 20),
        _ => (word, 1),
    }
}

fn all_digits(digits: &str, radix: u32) -> bool {
    !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix))
}

/// Like GNU ld, this stops at the first digit that the base lacks: `08` is 0.
fn value(digits: &str, radix: u32, scale: u64) -> Literal {
    digits
        .chars()
        .map_while(|digit| digit.to_digit(radix))
        .try_fold(0u64, |sum, digit| sum.checked_mul(radix.into())?.checked_add(digit.into()))
        .and_then(|value| value.checked_mul(scale))
        .map_or(Literal::TooLarge, Literal::Value)
}
