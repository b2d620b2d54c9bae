//! Sizes as people type them.

use std::str::FromStr;

use size_check_base::Size;

use super::Stated;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Bytes(Size),
    /// A share of a region's length.
    Share {
        numerator: u64,
        denominator: u64,
    },
}

impl Stated<Amount> {
    /// None for a share of an unknown length.
    pub(crate) fn in_bytes(&self, length: Option<Size>) -> Option<Stated<Size>> {
        Some(Stated { value: self.value.of(length)?, place: self.place.clone() })
    }
}

impl Amount {
    pub const FORMS: &str = r#"write a size as 4096, "240K", "1.5 MiB", "0x400" or "90%""#;

    /// Rounded down. None for a share of an unknown length.
    pub(crate) fn of(self, length: Option<Size>) -> Option<Size> {
        match self {
            Self::Bytes(size) => Some(size),
            Self::Share { numerator, denominator } => {
                let bytes = u128::from(length?.0) * u128::from(numerator) / u128::from(denominator);
                Some(Size(bytes as u64))
            }
        }
    }
}

impl FromStr for Amount {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let refuse = |cause: &str| format!("`{typed}` is not a size: {cause}");
        let text = typed.trim().to_ascii_lowercase().replace('_', "");
        if text.contains(',') {
            return Err(refuse("a comma may mark decimals or thousands, so leave it out"));
        }
        let (radix, text) = text.strip_prefix("0x").map_or((10, &*text), |digits| (16, digits));
        let (number, unit) = text
            .split_at(text.find(|c: char| !c.is_digit(radix) && c != '.').unwrap_or(text.len()));
        let (whole, fraction) =
            number.split_once('.').filter(|_| radix == 10).unwrap_or((number, ""));
        if number.is_empty() {
            return Err(refuse("it does not start with a digit"));
        }
        let numerator = u64::from_str_radix(&format!("{whole}{fraction}"), radix);
        let numerator = numerator.map_err(|cause| refuse(&cause.to_string()))?;
        let scale = 10u64.checked_pow(fraction.len() as u32).filter(|_| fraction.len() <= 12);
        let scale = scale.ok_or_else(|| refuse("it has more than 12 decimals"))?;
        let shift = match unit.trim() {
            "%" if numerator > 100 * scale => return Err(refuse("a share is at most 100%")),
            "%" => return Ok(Self::Share { numerator, denominator: 100 * scale }),
            "" | "b" | "byte" | "bytes" if !fraction.is_empty() => {
                return Err(refuse("a number of bytes has no decimals"));
            }
            "" | "b" | "byte" | "bytes" => 0,
            "k" | "kb" | "kib" => 10,
            "m" | "mb" | "mib" => 20,
            "g" | "gb" | "gib" => 30,
            other => return Err(refuse(&format!("`{other}` is not a unit"))),
        };
        let bytes = (u128::from(numerator) << shift) / u128::from(scale);
        Ok(Self::Bytes(Size(bytes.try_into().map_err(|_| refuse("it does not fit in 64 bits"))?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_as_people_type_them() {
        let sizes = [
            ("240K", 245_760),
            ("64kb", 65_536),
            (" 1.5 MiB ", 1_572_864),
            ("1\u{a0}KB", 1024),
            ("0x400", 1024),
            ("0X1B", 27),
            ("0x10K", 16_384),
            ("0x0800_0000", 0x0800_0000),
            ("010", 10),
            ("512 bytes", 512),
            ("0.3K", 307),
            ("90%", 900),
            ("99.95 %", 999),
        ];
        for (text, bytes) in sizes {
            assert_eq!(
                text.parse::<Amount>().unwrap().of(Some(Size(1000))),
                Some(Size(bytes)),
                "{text}"
            );
        }
    }

    #[test]
    fn what_is_ambiguous_or_wrong_is_refused_with_its_cause() {
        let refused = [
            ("1,5K", "comma"),
            ("1.024", "no decimals"),
            ("-1", "digit"),
            ("", "digit"),
            ("1.2.3K", "digit"),
            ("64 kbit", "`kbit` is not a unit"),
            ("101%", "at most 100%"),
            ("99999999999999G", "64 bits"),
        ];
        for (text, cause) in refused {
            let error = text.parse::<Amount>().unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
