//! What each form of the language becomes.

use size_check_linker::{Attributes, BinaryOp, Context, Dialect, ExprKind, InputSections, Item};
use size_check_linker::{OutputSection, Script, SectionType, Target};

use crate::support::{BOTH, Project};

struct Nothing;

impl Context for Nothing {}

fn parse(text: &str) -> Script {
    Project::new(text).script()
}

fn section(text: &str) -> (OutputSection, Script) {
    let script = parse(&format!("SECTIONS {{ {text} }}"));
    let section = script.sections().next().unwrap().clone();
    (section, script)
}

fn inputs(section: &OutputSection) -> impl Iterator<Item = &InputSections> {
    section.items.iter().filter_map(|item| match item {
        Item::Input(inputs) => Some(inputs),
        _ => None,
    })
}

fn patterns(inputs: &InputSections) -> Vec<&str> {
    inputs.patterns.iter().map(|pattern| pattern.text.as_str()).collect()
}

#[test]
fn a_script_with_every_form() {
    for dialect in BOTH {
        let script = Project::new(include_str!("everything.ld")).dialect(dialect).script();
        let bounds: Vec<_> = script.regions.iter().map(|it| (it.origin, it.length)).collect();
        assert_eq!(bounds, [(0x0800_4000, 240 << 10), (0x2000_0000, 60 << 10)]);
        assert_eq!(script.region_index("CODE"), Some(0));
        assert_eq!(script.region_index("code"), None);
        let names: Vec<_> = script.sections().map(|it| it.name.text.as_str()).collect();
        assert_eq!(
            names,
            [".text", "/DISCARD/", "odd name", ".data", ".one", ".two", ".bss", ".extra", ".note"]
        );
        let text: Vec<_> = inputs(script.sections().next().unwrap()).flat_map(patterns).collect();
        assert_eq!(text, [".init.[0-9]*", ".text.hot", ".text", ".text.*"]);
        assert_eq!(script.entry.unwrap().text, "start");
    }
}

#[test]
fn flags_describe_the_layout() {
    let flags = |text| {
        let it = parse(text);
        [it.has_sections, it.inserts, it.replaces_default_layout, it.maps_headers].map(u8::from)
    };
    assert_eq!(flags(""), [0, 0, 0, 0]);
    assert_eq!(flags("SECTIONS {}"), [1, 0, 1, 0]);
    assert_eq!(flags("SECTIONS {} INSERT BEFORE .bss"), [1, 1, 0, 0]);
    assert_eq!(flags("SECTIONS {} INSERT AFTER .bss; SECTIONS {}"), [1, 1, 1, 0]);
    assert_eq!(flags("OVERWRITE_SECTIONS {}"), [0, 1, 0, 0]);
    assert_eq!(flags("PHDRS { a PT_LOAD; }"), [0, 0, 0, 0]);
    assert_eq!(flags("PHDRS { a PT_LOAD FILEHDR; }"), [0, 0, 0, 1]);
    assert_eq!(flags("x = SIZEOF_HEADERS;"), [0, 0, 0, 1]);
}

#[test]
fn attributes_behind_a_bang_are_not_granted() {
    let granted = |text: &str, dialect| {
        let project = Project::new(format!("MEMORY {{ R {text} : o = 0, l = 1 }}"));
        let Attributes { read, write, execute } =
            project.dialect(dialect).script().regions[0].attributes;
        [read, write, execute].map(u8::from)
    };
    for dialect in BOTH {
        assert_eq!(granted("", dialect), [0, 0, 0]);
        assert_eq!(granted("(XRWail)", dialect), [1, 1, 1]);
        assert_eq!(granted("(w!rx)", dialect), [0, 1, 0]);
        assert_eq!(granted("(r x !w)", dialect), [1, 0, 1]);
    }
    assert_eq!(granted("(!w!x)", Dialect::Gnu), [0, 0, 0]);
    assert_eq!(granted("(!w!x)", Dialect::Lld), [0, 0, 1]);
}

#[test]
fn an_output_section_keeps_the_place_of_each_part() {
    let text = ".data 4 + 4 (NOLOAD) : AT(16) ALIGN(32) { } > RAM AT > \"FLASH\" :load =0xff";
    let (section, script) = section(&format!("{text} /* next */ x = 1;"));
    assert_eq!(script.text(section.span), text);
    assert_eq!(script.text(section.kind.unwrap().1), "(NOLOAD)");
    assert_eq!(script.text(section.colon.unwrap()), ":");
    let values = [section.address, section.load_address, section.align];
    assert_eq!(values.map(|it| it.unwrap().evaluate(&Nothing).unwrap()), [8, 16, 32]);
    assert_eq!([section.region, section.load_region].map(|it| it.unwrap().text), ["RAM", "FLASH"]);
}

#[test]
fn a_type_is_told_from_an_address() {
    for (header, address, kind) in [
        ("", None, None),
        ("()", None, None),
        ("(4)", Some("(4)"), None),
        ("(NOLOAD_BASE)", Some("(NOLOAD_BASE)"), None),
        ("ALIGN(4)", Some("ALIGN(4)"), None),
        ("BIND(4) BLOCK(8)", Some("4"), None),
        ("a ? b : c", Some("a ? b : c"), None),
        ("( /* none */ NOLOAD )", None, Some(SectionType::NoLoad)),
        ("base (NOLOAD)", Some("base"), Some(SectionType::NoLoad)),
        ("(4)(COPY)", Some("(4)"), Some(SectionType::NotAllocated)),
        ("0 (INFO)", Some("0"), Some(SectionType::NotAllocated)),
        ("(READONLY)", None, Some(SectionType::ReadOnly)),
        ("(TYPE=SHT_NOBITS)", None, Some(SectionType::Explicit)),
    ] {
        let (section, script) = section(&format!(".a {header} :{{}}"));
        assert_eq!(section.address.map(|it| script.text(it.span)), address, "{header}");
        assert_eq!(section.kind.map(|(kind, _)| kind), kind, "{header}");
    }
}

#[test]
fn input_sections_lose_their_sorting_and_exclusions() {
    for (text, file, expected, keep) in [
        ("*(.a .b*)", "*", &[".a", ".b*"][..], false),
        ("KEEP ( * ( .a ) )", "*", &[".a"], true),
        ("boot.o", "boot.o", &["*"], false),
        ("out/*.o(.a)", "out/*.o", &[".a"], false),
        ("libc.a:*(\".a b\")", "libc.a:*", &[".a b"], false),
        ("\"a b.o\"(.a)", "a b.o", &[".a"], false),
        ("EXCLUDE_FILE(a.o b.o) *(.a)", "*", &[".a"], false),
        ("KEEP(SORT(*)(.a))", "*", &[".a"], true),
        ("*(REVERSE(SORT_BY_INIT_PRIORITY(EXCLUDE_FILE(a.o) .a)) .b)", "*", &[".a", ".b"], false),
        ("KEEP(INPUT_SECTION_FLAGS(SHF_ALLOC & !SHF_WRITE) *(.a))", "*", &[".a"], true),
        ("[ .a .b ]", "*", &[".a", ".b"], false),
    ] {
        let (section, script) = section(&format!(".out : {{ {text} }}"));
        let [found] = inputs(&section).collect::<Vec<_>>()[..] else { panic!("{text}") };
        assert_eq!((&*found.file, &*patterns(found), found.keep), (file, expected, keep));
        assert_eq!(script.text(found.span), text);
    }
}

#[test]
fn gnu_takes_a_comma_as_part_of_a_pattern() {
    for (dialect, first) in [(Dialect::Gnu, ".a,"), (Dialect::Lld, ".a")] {
        let script = Project::new("SECTIONS { .o : { *(.a, .b) } }").dialect(dialect).script();
        let found: Vec<_> = script.sections().flat_map(inputs).flat_map(patterns).collect();
        assert_eq!(found, [first, ".b"]);
    }
}

#[test]
fn data_has_its_size() {
    let (section, _) = section(
        r#".a : { BYTE(0) SHORT(0) LONG(0) QUAD(0) SQUAD(0) ASCIZ "a\n\101" LINKER_VERSION }"#,
    );
    let sizes = section.items.iter().map(|item| match item {
        Item::Data { size, .. } => *size,
        _ => panic!("{item:?}"),
    });
    assert!(sizes.eq([Some(1), Some(2), Some(4), Some(8), Some(8), Some(4), None]));
}

#[test]
fn assignments_come_in_order_from_every_level() {
    let script = parse(
        "a = 1, \"b c\" =2; SECTIONS { PROVIDE(d=3); .s : { . <<= 4; HIDDEN(e = 5); } f|=6; }",
    );
    let found: Vec<_> =
        script.assignments().map(|it| (script.text(it.span), it.provided)).collect();
    let texts = ["a = 1", "\"b c\" =2", "d=3", ". <<= 4", "e = 5", "f|=6"];
    assert_eq!(found, texts.map(|text| (text, text == "d=3")));
    let shift = script.assignments().nth(3).unwrap();
    assert_eq!(shift.target, Target::Dot);
    assert!(matches!(&shift.value.kind,
        ExprKind::Binary(BinaryOp::ShiftLeft, old, _) if matches!(old.kind, ExprKind::Dot)));
}

#[test]
fn members_of_an_overlay_share_its_address_and_regions() {
    let script = parse("SECTIONS { OVERLAY 8 : AT(64) { .a { } .b { } } >RAM AT>FLASH }");
    let [a, b] = script.sections().collect::<Vec<_>>()[..] else { panic!("two members") };
    for member in [a, b] {
        assert!(member.in_overlay && member.colon.is_none());
        assert_eq!(member.address.as_ref().unwrap().evaluate(&Nothing), Some(8));
        assert_eq!(member.region.as_ref().unwrap().text, "RAM");
        assert_eq!(member.load_region.as_ref().unwrap().text, "FLASH");
    }
    let load = [a, b].map(|it| it.load_address.as_ref().unwrap().evaluate(&Nothing));
    assert_eq!(load, [Some(64), None]);
}

#[test]
fn a_group_holds_ordinary_sections() {
    assert_eq!(section("GROUP 4 : { .a : { } }").0.name.text, ".a");
}

#[test]
fn slashes_that_the_linkers_take_as_a_name_are_no_error() {
    let (section, _) = section(".a : { //*(.old)\n *(.new) }");
    assert_eq!(inputs(&section).map(|it| it.file.as_str()).collect::<Vec<_>>(), ["//*", "*"]);
}

#[test]
fn a_windows_file_has_right_lines_and_columns() {
    let text = b"\xef\xbb\xbf/* M\xfcller */\r\nMEMORY {\r\n/*\xb5*/ R : o = 0, l = 4\r\n}\r\n\x1a";
    let script = Project::new(text).script();
    let excerpt = script.excerpt(script.regions[0].span);
    assert_eq!((excerpt.line, excerpt.column), (3, 7));
    assert_eq!(&excerpt.text[excerpt.marked], "R : o = 0, l = 4");
}

#[test]
fn a_directive_inside_a_comment_needs_no_preprocessor() {
    let script = parse("/*\n#define A 4\n*/ a = 1; #if only\n/*/ b = 2; **/");
    assert_eq!(script.assignments().count(), 1);
}
