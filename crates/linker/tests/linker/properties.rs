//! Seeded random scripts.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use size_check_linker::{Dialect, Item, regions_from_map};

use crate::support::{BOTH, Project, Shown};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// `text` with a few pieces replaced by tokens or arbitrary bytes.
fn mutated(text: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let tokens = "( ) { } ; , : = \" /* */ // \n# \n\n é \u{a0} 0x *default* INCLUDE";
    let tokens = tokens.split(' ').chain([" INCLUDE part ", ""]).map(|it| it.as_bytes().to_vec());
    let insert =
        prop_oneof![select(tokens.collect::<Vec<_>>()), prop::collection::vec(any::<u8>(), 0..3)];
    prop::collection::vec((any::<Index>(), 0..12usize, insert), 1..4).prop_map(move |edits| {
        let mut bytes = text.as_bytes().to_vec();
        for (at, removed, inserted) in edits {
            let start = at.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + removed), inserted);
        }
        bytes
    })
}

fn expression() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        (0..70u32).prop_map(|n| n.to_string()),
        any::<u64>().prop_map(|n| format!("{n:#x}")),
        (0..5000u32, select(&["K", "k", "M", "h"][..])).prop_map(|(n, unit)| format!("0{n}{unit}")),
        select(&["early", "late", "ORIGIN(BASE)", "LENGTH(BASE)"][..]).prop_map(String::from),
        select(&["early", "late", "nope"][..]).prop_map(|name| format!("DEFINED({name})")),
    ];
    let operators: Vec<_> = "+ - * << >> & | ^ && || == != < <= > >=".split(' ').collect();
    leaf.prop_recursive(4, 24, 3, move |inner| {
        let pair = (inner.clone(), inner.clone());
        prop_oneof![
            6 => (pair.clone(), select(operators.clone()))
                .prop_map(|((a, b), operator)| format!("{a} {operator} {b}")),
            2 => (pair.clone(), select(&["/", "%"][..]))
                .prop_map(|((a, b), operator)| format!("{a} {operator} (({b}) | 1)")),
            2 => (inner.clone(), select(&["", "-", "~", "!", "ABSOLUTE", "LOG2CEIL"][..]))
                .prop_map(|(a, operator)| format!("{operator}({a})")),
            1 => (pair.clone(), select(&["MIN", "MAX"][..]))
                .prop_map(|((a, b), function)| format!("{function}({a}, {b})")),
            1 => (inner.clone(), 0..20u32).prop_map(|(a, bits)| format!("ALIGN({a}, 1 << {bits})")),
            1 => (inner, pair).prop_map(|(a, (b, c))| format!("{a} ? {b} : {c}")),
        ]
    })
}

fn rust_lld() -> PathBuf {
    let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let output = Command::new(rustc).args(["--print", "target-libdir"]).output().unwrap();
    Path::new(String::from_utf8(output.stdout).unwrap().trim()).with_file_name("bin/rust-lld")
}

/// The 64-bit words that lld writes for a script.
fn link(script: &str) -> Vec<u64> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("link.ld"), script).unwrap();
    std::fs::write(dir.path().join("empty"), "").unwrap();
    let arguments = "-flavor gnu -m elf_x86_64 -T link.ld -b binary empty --oformat=binary -o out";
    let mut lld = Command::new(rust_lld());
    let output = lld.args(arguments.split(' ')).current_dir(&dir).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let bytes = std::fs::read(dir.path().join("out")).unwrap();
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_mutated_script_gives_valid_spans_or_an_error(bytes in mutated(include_str!("everything.ld"))) {
        for dialect in BOTH {
            match Project::new(&bytes).file("part", "é } x = 1 +").dialect(dialect).load() {
                Ok(script) => {
                    let mut spans: Vec<_> = script.regions.iter().map(|it| it.span).collect();
                    for assignment in script.assignments() {
                        assignment.value.walk(&mut |part| spans.push(part.span));
                    }
                    for section in script.sections() {
                        spans.push(section.span);
                        spans.extend(section.items.iter().map(|item| match item {
                            Item::Assignment(it) => it.span,
                            Item::Input(it) => it.span,
                            Item::Data { span, .. } => *span,
                        }));
                    }
                    prop_assert!(spans.iter().all(|&span| !script.text(span).is_empty()));
                }
                Err(error) => match error.excerpt {
                    Some(excerpt) => prop_assert!(excerpt.text.get(excerpt.marked).is_some()),
                    None => prop_assert!(error.message.contains("link.ld")),
                },
            }
        }
    }

    #[test]
    fn a_mutated_map_gives_valid_spans_or_an_error(bytes in mutated(crate::map::MAP)) {
        match regions_from_map(Path::new("fw.map"), &bytes) {
            Ok(script) => {
                prop_assert!(script.regions.iter().all(|it| script.text(it.span).starts_with(&it.name)));
            }
            Err(error) => prop_assert!(error.shown().contains("fw.map")),
        }
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn lengths_agree_with_lld(lengths in prop::collection::vec(expression(), 200)) {
        let (mut regions, mut words) = (String::new(), String::new());
        for (n, length) in lengths.iter().enumerate() {
            // The complements mark a negative length as meant.
            writeln!(regions, "R{n} : ORIGIN = 0, LENGTH = ~(~({length}))").unwrap();
            writeln!(words, "QUAD(LENGTH(R{n}))").unwrap();
        }
        let text = format!(
            "early = 3; early <<= 2; late_base = 5;
             MEMORY {{ BASE : ORIGIN = 0x1000, LENGTH = 1M\n{regions} }}
             late = late_base + early;
             SECTIONS {{ .words : {{ {words} }} >BASE /DISCARD/ : {{ *(.data) }} }}"
        );
        let script = Project::new(&text).dialect(Dialect::Lld).script();
        let linked = link(&text);
        for (n, length) in lengths.iter().enumerate() {
            prop_assert_eq!(script.regions[n + 1].length, linked[n], "{}", length);
        }
    }
}
