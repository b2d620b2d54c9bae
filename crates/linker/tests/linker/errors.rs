//! Each mistake is named, marked and given a way out.

use crate::support::{Project, Shown, marked, memory};

#[track_caller]
fn check(text: &str, mark: &str, message: &str, help: &str) {
    let error = Project::new(text).error();
    assert_eq!(marked(&error), mark, "{error:?}");
    assert!(error.message.contains(message), "{error:?}");
    assert!(error.help.as_deref().unwrap_or("").contains(help), "{error:?}");
}

#[test]
fn an_error_starts_with_its_place() {
    let error = Project::new("MEMORY {\n  R : ORIGIN = 0, SIZE = 4\n}").error();
    assert_eq!(error.shown(), "link.ld:2:19: expected `LENGTH`, found `SIZE`");
}

#[test]
fn unclosed_text() {
    check("a = 1; /* b", "/*", "never closed", "*/");
    check("ENTRY(\"a)", "\"", "never closed", "");
    check("SECTIONS { .a : { *(.a) }", "{", "never closed", "}");
    check("a = (1 +", "+", "expected an expression, found the end of the file", "");
}

#[test]
fn missing_spaces() {
    check("a=10;", "a=10", "one name", "`a = 10`");
    check("SECTIONS { a+= 1; }", "a+=", "one name", "`a += …`");
    check("SECTIONS { .a: { } }", ".a:", "one name", "`.a :`");
    check("MEMORY { R: o = 0, l = 1 }", "R", "one name", "`R : ORIGIN");
    check("MEMORY { R : ORIGIN=0, l = 1 }", "ORIGIN=0", "one name", "`ORIGIN = 0`");
    check(&format!("a = 4; {}", memory("a/2")), "a/2", "not defined", "`a / 2`");
}

#[test]
fn misplaced_punctuation() {
    check("a = 1\nb = 2;", "a = 1", "no `;`", "");
    check("a = 1);", ")", "an operator or `;`", "");
    check(&memory("4;"), ";", "another region", "remove the `;`");
    check(&memory("4,"), "}", "another region", "remove the last `,`");
    check("SECTIONS { .a { } }", "{", "expected `:`", "`.a : {`");
    check("SECTIONS { .a : (NOLOAD) { } }", "(", "expected `{`", "`.a (NOLOAD) :`");
    check("MEMORY { x = 4; }", "x", "inside MEMORY", "above");
}

#[test]
fn unknown_words() {
    check("memory { }", "memory", "unknown command", "`MEMORY`");
    check("LR_IROM1 0x08000000 { }", "LR_IROM1", "unknown command", "GNU ld or lld");
    check(".data : { }", ".data", "unknown command", "inside SECTIONS");
    check("\nMemory Configuration", "Memory", "unknown command", "--map");
    check("Archive member included", "Archive", "unknown command", "--map");
    check("MEMORY { R (rz) : o = 0, l = 1 }", "rz", "`z` is not", "r, w, x");
    check("SECTIONS { .a 0 (NOLAOD) : { } }", "NOLAOD", "section type", "");
    check("SECTIONS { } INSERT .a", ".a", "`AFTER` or `BEFORE`", "");
    check("PHDRS { a PT_LOAD }", "}", "`;`", "");
    check(&memory("@SIZE@"), "@", "an expression", "template");
}

#[test]
fn bad_numbers() {
    check(&memory("64KB"), "64KB", "not a number", "K or M");
    check(&memory("0x10000000000000000"), "0x10000000000000000", "64 bits", "");
}

#[test]
fn regions_without_a_value() {
    check(&memory("4 / (1 - 1)"), "4 / (1 - 1)", "region `R`: division by zero", "");
    check(&memory("4K - 8K"), "4K - 8K", "negative length: -4096", "no limit");
    check(&memory("ALIGN(4)"), "ALIGN", "where the linker places sections", "numbers");
    check(&memory("CONSTANT(MAXPAGESIZE)"), "CONSTANT(MAXPAGESIZE)", "target", "--map");
    check(&memory("LENGTH(S)"), "LENGTH(S)", "no memory region is named `S`", "another script");
    check(&memory("LENGTH(R)"), "LENGTH(R)", "depends on itself", "");
    check(&(memory("LENGTH(S)") + "MEMORY { S : o = 0, l = 1 }"), "LENGTH(S)", "before", "first");
    check(&format!("p = q; q = 1; {}", memory("p")), "q", "further down", "above");
}

#[test]
fn bad_aliases() {
    check("REGION_ALIAS(A, R)", "R", "no memory region is named `R`", "");
    let clash = "MEMORY { R : o = 0, l = 1 S : o = 1, l = 1 } REGION_ALIAS(S, R)";
    check(clash, "S", "already names", "");
}

#[test]
fn slash_comments() {
    for text in [
        "// hello\na = 1;",
        "a = 1; //hello",
        "MEMORY { R : o = 0, l = 4 // hello\n S : o = 4, l = 4 }",
        "MEMORY { R : o = 0, // hello\n l = 4 }",
        "SECTIONS { // hello\n .a : { } }",
        "SECTIONS { .a : { // it's here\n } }",
        "a = 1 // hello\n + 2;",
    ] {
        check(text, "//", "does not start a comment", "/* … */");
    }
}

#[test]
fn scripts_for_the_preprocessor() {
    let message = "`link.ld` must be preprocessed";
    check("a = 1;\r\n  #ifdef BOOT\r\n#endif", "#ifdef BOOT", message, "--map");
    check("// Licence\n#include \"a.h\"\r\n", "#include \"a.h\"", message, "preprocessed file");
    check("SECTIONS { .a : {\n#if A\n} }", "#if A", message, "--map");
}

#[test]
fn files_that_are_not_scripts() {
    for (bytes, expected) in [
        (&b"\x7fELF\x01\x01"[..], "`link.ld` is an ELF file, not a linker script"),
        (b"!<arch>\n", "`link.ld` is a library archive, not a linker script"),
        (b"\xff\xfeM\0E\0", "`link.ld` is UTF-16 text"),
        (b"\0\x10\0\x20", "`link.ld` is a binary file or UTF-16 text, not a linker script"),
    ] {
        assert_eq!(Project::new(bytes).error().shown(), expected);
    }
}
