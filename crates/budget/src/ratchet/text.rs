//! Writes new values into budgets.toml, each in the way that its old value was typed.

use super::Lowered;
use crate::config::Amount;

/// `new` as a TOML value with the quotes, the radix and the unit's spelling of `old`.
pub(super) fn spelled_like(old: &str, new: Amount) -> String {
    let typed = old.trim_matches(['"', '\'']).trim();
    let quote = &old[..old.len() - old.trim_start_matches(['"', '\'']).len()];
    let space = if typed.contains(' ') { " " } else { "" };
    let unit = typed.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    let value = match new {
        Amount::Share { numerator, denominator } => {
            let scale = denominator / 100;
            let (whole, fraction) = (numerator / scale, numerator % scale);
            match scale.ilog10() as usize {
                0 => format!("{whole}{space}%"),
                decimals => format!("{whole}.{fraction:0decimals$}{space}%"),
            }
        }
        Amount::Bytes(size) if unit.starts_with(['x', 'X']) => format!("{:#x}", size.0),
        Amount::Bytes(size) if !quote.is_empty() && size.0 > 0 && size.0 % 1024 == 0 => {
            let kibibytes = match unit.split_at_checked(1) {
                // An escape sequence hides what the unit is.
                _ if typed.contains('\\') => "K".to_owned(),
                Some(("K" | "M" | "G", rest)) => format!("K{rest}"),
                Some(("k" | "m" | "g", rest)) => format!("k{rest}"),
                _ => "K".to_owned(),
            };
            format!("{}{space}{kibibytes}", size.0 / 1024)
        }
        Amount::Bytes(size) => size.0.to_string(),
    };
    format!("{quote}{value}{quote}")
}

/// `file` with the new values. None if it has changed since it was parsed.
pub(super) fn replace(file: &[u8], values: &[Lowered]) -> Option<Vec<u8>> {
    let decoded = String::from_utf8_lossy(file);
    let mut result = file.to_vec();
    for value in values.iter().rev() {
        let (text, range) = value.place.in_text()?;
        let byte_order_mark = decoded.strip_suffix(text)?;
        if !byte_order_mark.trim_start_matches('\u{feff}').is_empty() {
            return None;
        }
        let [start, end] =
            [range.start, range.end].map(|at| offset_in_file(file, byte_order_mark.len() + at));
        result.splice(start..end, value.new_text.bytes());
    }
    Some(result)
}

/// Maps an offset in the decoded text to the file. A byte that is not UTF-8, as in a Latin-1
/// comment, is decoded to three bytes.
fn offset_in_file(file: &[u8], in_decoded: usize) -> usize {
    let (mut offset, mut left) = (0, in_decoded);
    for chunk in file.utf8_chunks() {
        if left <= chunk.valid().len() {
            break;
        }
        left = (left - chunk.valid().len()).saturating_sub(char::REPLACEMENT_CHARACTER.len_utf8());
        offset += chunk.valid().len() + chunk.invalid().len();
    }
    offset + left
}

#[cfg(test)]
mod tests {
    use super::spelled_like;

    #[test]
    fn a_new_value_is_spelled_like_the_old() {
        let cases = [
            ("245760", "20K", "20480"),
            ("0x3c000", "20K", "0x5000"),
            ("0b1111000000000000", "20K", "20480"),
            (r#""0x3C000""#, "20K", r#""0x5000""#),
            (r#""240K""#, "20K", r#""20K""#),
            ("'64kb'", "20K", "'20kb'"),
            (r#""1.5 MiB""#, "20K", r#""20 KiB""#),
            (r#""65536 bytes""#, "20K", r#""20 K""#),
            (r#""240K""#, "1280", r#""1280""#),
            (r#""""240K""""#, "0", r#""""0""""#),
            (r#""90%""#, "7%", r#""7%""#),
            (r#""99.95 %""#, "7.05%", r#""7.05 %""#),
        ];
        for (old, new, expected) in cases {
            assert_eq!(spelled_like(old, new.parse().unwrap()), expected);
        }
    }
}
