//! Evaluating and walking expressions outside MEMORY.

use size_check_linker::{Context, Dialect, Expr, Script, SectionProperty};

use crate::support::{Project, around};

struct Layout;

impl Context for Layout {
    fn dot(&self) -> Option<u64> {
        Some(0x101)
    }

    fn symbol(&self, name: &str) -> Option<u64> {
        (name == "six").then_some(6)
    }

    fn defined(&self, name: &str) -> Option<bool> {
        Some(name == "six")
    }

    fn region(&self, name: &str) -> Option<(u64, u64)> {
        (name == "RAM").then_some((0x2000, 0x30))
    }

    fn section(&self, property: SectionProperty, name: &str) -> Option<u64> {
        (name == ".a-b").then_some(match property {
            SectionProperty::Address => 1000,
            SectionProperty::LoadAddress => 200,
            SectionProperty::Size => 30,
            SectionProperty::Alignment => 4,
        })
    }
}

fn parse(text: &str) -> (Expr, Script) {
    let script = Project::new(format!("x = {text};")).script();
    let value = script.assignments().next().unwrap().value.clone();
    (value, script)
}

#[test]
fn values_come_from_the_context() {
    for (text, expected) in [
        (".+1", Some(0x102)),
        ("ALIGN(16)", Some(0x110)),
        ("NEXT(2) - BLOCK(1)", Some(1)),
        ("ABSOLUTE(six)", Some(6)),
        ("ORIGIN(RAM) + LENGTH(\"RAM\")", Some(0x2030)),
        ("ADDR(.a-b) + LOADADDR(.a-b) + SIZEOF(.a-b) + ALIGNOF(.a-b)", Some(1234)),
        ("DEFINED(nope) ? nope : six", Some(6)),
        ("SEGMENT_START(\"text\", 7)", Some(7)),
        ("0 - 1", Some(u64::MAX)),
        ("nope + 1", None),
        ("1 % 0", None),
        ("CONSTANT(MAXPAGESIZE)", None),
        ("DATA_SEGMENT_END(.)", None),
    ] {
        assert_eq!(parse(text).0.evaluate(&Layout), expected, "{text}");
    }
}

#[test]
fn walk_is_pre_order() {
    let (expr, script) = parse("a ? -b : (c + 1) * 2");
    let mut visited = Vec::new();
    expr.walk(&mut |part| visited.push(script.text(part.span)));
    assert_eq!(visited[1..], ["a", "-b", "b", "(c + 1) * 2", "(c + 1)", "c", "1", "2"]);
    assert_eq!(visited[0], "a ? -b : (c + 1) * 2");
}

#[test]
fn only_gnu_divides_with_a_sign() {
    assert_eq!(around("", "64 + -7 % 4", "").length(), 61);
    assert_eq!(around("", "64 + -8 / 2", "").length(), 60);
    assert_eq!(around("", "64 + -7 % 4", "").dialect(Dialect::Lld).length(), 65);
}

#[test]
fn only_lld_stops_a_logical_operator_early() {
    let project = || around("", "8 + (DEFINED(x) && x)", "");
    assert_eq!(project().dialect(Dialect::Lld).length(), 8);
    assert!(project().error().message.contains("`x` is not defined"));
}

#[test]
fn only_lld_drops_an_inner_alignment() {
    let project = || around("", "ALIGN(ALIGN(5, 64), 4)", "");
    assert_eq!(project().length(), 64);
    assert_eq!(project().dialect(Dialect::Lld).length(), 8);
}
