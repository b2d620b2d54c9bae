//! The format strings of printf and scanf, which show what the project needs of them.

use super::evidence::Evidence;
use super::proposal::Site;

/// Where a string is used that has a conversion which `accepts`. That is given the text from the
/// conversion's length on, as in `lld and more`.
pub fn using(evidence: &Evidence, accepts: fn(&str) -> bool) -> Vec<Site> {
    let mut sites = Vec::new();
    let texts =
        evidence.strings().map(|(part, _, text)| (part, text)).chain(evidence.inner_strings());
    for (part, text) in texts.filter(|(_, text)| conversions(text).any(accepts)) {
        let links = evidence.parts().links_to(part).iter().filter(|link| link.site.is_some());
        let mut users: Vec<_> = links.map(|link| evidence.site(link)).collect();
        users.extend(users.is_empty().then(|| evidence.definition(part)));
        sites.extend(users.into_iter().map(|site| site.detail(format!("has {text:?}"))));
    }
    sites
}

fn conversions(format: &str) -> impl Iterator<Item = &str> {
    let is_flag_or_width = |it: char| it.is_ascii_digit() || "-+#.*".contains(it);
    let starts = format.split("%%").flat_map(|text| text.split('%').skip(1));
    starts.map(move |start| {
        // The flag ` ` counts only ahead of a width, or "100% full" would be a conversion.
        let after_space = start.strip_prefix(' ').filter(|rest| rest.starts_with(is_flag_or_width));
        after_space.unwrap_or(start).trim_start_matches(is_flag_or_width)
    })
}

pub fn is_float(conversion: &str) -> bool {
    conversion.trim_start_matches(['l', 'L']).starts_with(['f', 'F', 'e', 'E', 'g', 'G'])
}

/// Whether it is for an integer of a length that C99 added.
pub fn is_c99_integer(conversion: &str) -> bool {
    let mut rests =
        ["ll", "hh", "z", "j", "t"].into_iter().filter_map(|it| conversion.strip_prefix(it));
    rests.any(|rest| rest.starts_with(['d', 'i', 'o', 'u', 'x', 'X']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_conversion_counts() {
        for format in ["%f", "x = %-8.3lf V", "%d%%%g", "%.*e", "% 6.2f"] {
            assert!(conversions(format).any(is_float), "{format}");
        }
        for format in ["100% full", "%%f", "%d files", "%s failed", "f", "%"] {
            assert!(!conversions(format).any(is_float), "{format}");
        }
        let is_c99 = |format| conversions(format).any(is_c99_integer);
        assert_eq!(
            ["%08llx", "%zu", "%ld", "%hd", "50%te"].map(is_c99),
            [true, true, false, false, false]
        );
    }
}
