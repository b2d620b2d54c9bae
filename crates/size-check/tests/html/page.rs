//! The file around the figures.

use crate::{WITH_SCRIPT, data, html};
use size_check_testkit::cli::program;
use size_check_testkit::firmware::Firmware;
use size_check_testkit::{Linker, Section, Symbol};

#[test]
fn no_name_reaches_the_page_as_markup() {
    let name = "</script></pre><!--<b>\"'&\n\u{1b}[31m";
    let section = Section::new(".rodata.odd", "a").symbol(Symbol::object(name)).fill(900, 1);
    let build = Firmware::cortex_m().with(section).build(Linker::Lld);
    let page = html(&build, 1, &["fw.elf", "-T", "link.ld", "--max", "FLASH=1K"]);
    let counts =
        ["</script>", "</pre>", "<!--", "<b>", "\u{1b}"].map(|it| page.matches(it).count());
    assert_eq!(counts, [2, 1, 0, 0, 0]);
    let shown = r#"</script></pre><!--<b>"'&\n\u{1b}[31m"#;
    assert!(data(&page)["names"].as_array().unwrap().contains(&shown.into()));
}

#[test]
fn two_runs_write_the_same_page() {
    let build = Firmware::cortex_m().build(Linker::Lld);
    let page = html(&build, 0, &[&WITH_SCRIPT[..], &["--report", "size.HTML"]].concat());
    assert_eq!(page, build.project.read_text("size.HTML"));
    assert_eq!(page, html(&build, 0, &WITH_SCRIPT));
}

#[test]
fn other_commands_give_their_table_and_no_script() {
    let build = Firmware::cortex_m().build(Linker::Lld);
    for command in ["regions", "sections"] {
        let arguments = [&[command], &WITH_SCRIPT[..]].concat();
        let table = build.project.run(program(), &arguments).stdout;
        let page = html(&build, 0, &arguments);
        assert!(table.contains("0x08000000") && page.replace("&#39;", "'").contains(&table));
        assert!(!page.contains("<script"));
    }
}

#[test]
fn a_run_that_cannot_check_says_why_in_plain_text() {
    let build = Firmware::cortex_m().build(Linker::Lld);
    for command in [&[][..], &["top"], &["sections"]] {
        let page = html(&build, 2, &[command, &["missing.elf"]].concat());
        assert!(page.contains("<h1>size-check: not checked</h1>"));
        assert!(page.contains("error: cannot read `missing.elf`"), "{page}");
    }
}

#[test]
fn a_list_of_strings_is_not_hidden_by_a_drawing() {
    let build = Firmware::cortex_m().build(Linker::Lld);
    assert!(!html(&build, 0, &["top", "fw.elf", "--by", "string"]).contains("<script"));
}
