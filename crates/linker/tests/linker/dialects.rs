//! What real linkers made of small scripts, from `dialects.tsv`.

use size_check_linker::Dialect;

use crate::support::Project;

/// The linkers take these, but only by luck or for one target.
const REFUSED: [&str; 4] =
    ["hash ifdef inside", "hash define top", "hash ifdef top", "len CONSTANT(MAXPAGESIZE)"];

/// To lld `$10` is a symbol, and an undefined one is no reason to follow GNU ld.
const REFUSED_FOR_LLD: &str = "len $10";

#[test]
fn each_dialect_follows_its_linker_and_else_the_other() {
    let mut mismatches = Vec::new();
    let rows = include_str!("dialects.tsv").lines().filter(|line| !line.starts_with('#'));
    for row in rows {
        let [case, gnu, lld, text] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("malformed row: {row}");
        };
        let text = text.replace("\\n", "\n").replace("\\r", "\r").replace("\\uFEFF", "\u{feff}");
        for (dialect, own, other) in [(Dialect::Gnu, gnu, lld), (Dialect::Lld, lld, gnu)] {
            let refused =
                REFUSED.contains(&case) || (case, dialect) == (REFUSED_FOR_LLD, Dialect::Lld);
            let expected = if own == "error" { other } else { own }.parse::<u32>().ok();
            let expected = expected.filter(|_| !refused);
            let found = Project::new(&text).dialect(dialect).load().map(|script| {
                let index = script.region_index("R").unwrap_or(script.regions.len() - 1);
                script.regions[index].length as u32
            });
            if found.as_ref().ok() != expected.as_ref() {
                mismatches.push(format!("{case}, {dialect:?}: {found:?}, not {expected:?}"));
            }
        }
    }
    assert_eq!(mismatches, [""; 0]);
}
