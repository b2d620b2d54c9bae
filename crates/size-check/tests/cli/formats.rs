//! Markdown, GitHub's annotations and JUnit, and names that must stay text in them.

use size_check_testkit::cli::*;
use size_check_testkit::{Project, Run, Section};

const HOSTILE: [&str; 8] = [
    "operator|",
    "Vec<T>",
    "``tick`",
    "</details><script>alert(1)</script>",
    "line\n::error::injected",
    "::add-mask::x ##[error]y",
    "\u{1b}[31mred\u{202e}",
    r"@team #1 a\|b",
];

fn hostile() -> Project {
    let constants = HOSTILE.map(|name| Section::constant(name, 2000));
    let keys = "regions.FLASH.max = 100\nforbid = ['*<*', '*::*', '*`*', '*red*']";
    let project = configured(&[object("a.c", constants)], keys);
    link(&project, "old", &[]);
    project
}

/// What a Markdown parser reads as markup: all but code blocks and code spans.
fn outside_code(markdown: &str) -> String {
    let mut rest = markdown;
    let mut outside = String::new();
    while let Some(start) = rest.find('`') {
        let length = rest[start..].bytes().take_while(|&byte| byte == b'`').count();
        let (ticks, inside) = rest[start..].split_at(length);
        outside += &rest[..start];
        rest = inside.split_once(ticks).expect("code is closed").1;
    }
    outside + rest
}

#[test]
fn the_review_starts_with_the_marker_the_verdict_and_the_tightest_region() {
    let project =
        configured(&[object("a.c", [Section::constant("crc", 1000)])], "regions.FLASH.max = 2000");
    link(&project, "old", &[]);
    let review = run(&project, "--baseline old.elf --format markdown").expect_status(0).stdout;
    let expected = "\
<!-- size-check -->
### ✅ size-check passed: 1 image

Tightest: `FLASH` of `app`, at **71%** of its limit, 572 B left. Compared with `old.elf`.

| Image | Region | Used | Change | Limit | Left | Usage |
| :-- | :-- | --: | --: | --: | --: | :-- |
| `app` | `FLASH` | 1,428 B | **+1,000 B** | 2,000 B | 572 B | `████████░░` 71% |
| `app` | `RAM` | 224 B | 0 B | 65,536 B | 65,312 B | `█░░░░░░░░░` 0% |

Why `app` changed:

- **+1,000 B** `FLASH`: `crc`

<details><summary><code>app</code>: what changed</summary>

`FLASH` +1,000 B

| Change |  | Size | Symbol |
| --: | :-- | --: | :-- |
| +1,000 B | new | 1,000 B | `crc` |

</details>
";
    assert_eq!(review, expected);
}

#[test]
fn a_region_that_is_full_by_design_is_not_the_tightest() {
    let project = configured(&[], "regions.RAM.length = 224\nlevels.stack-pointer = 'off'");
    let review = run(&project, "--format markdown").expect_status(0).stdout;
    assert!(review.contains("Tightest: `FLASH`"), "{review}");
}

#[test]
fn a_review_that_fails_leads_with_what_failed_and_not_with_a_tighter_image() {
    let project = configured(&[object("a.c", [Section::constant("crc", 1000)])], "");
    link(&project, "old", &[]);
    let lead = |limits: &str, status| {
        let defaults = "[defaults]\nlinker-script = 'link.ld'\n";
        let boot = "[image.boot]\nelf = 'old.elf'\nregions.FLASH.max = 500\n";
        project.write("budgets.toml", format!("{defaults}{boot}[image.app]\n{limits}"));
        let review = run(&project, "--format markdown").expect_status(status).stdout;
        review.lines().nth(3).unwrap().to_owned()
    };
    assert!(lead("elf = 'fw.elf'", 0).starts_with("Tightest: `FLASH` of `boot`"));
    assert_eq!(
        lead("elf = 'fw.elf'\nmax-bin = 1000", 1),
        "**over-budget** in `app`: `the flat binary is 428 B over its budget: it uses 1,428 B of \
         1,000 B`."
    );
    assert!(lead("elf = 'missing.elf'", 2).starts_with("Problem in `app`: ``cannot read `missing"));
}

#[test]
fn fifty_failing_boards_fit_one_comment_that_says_what_it_left_out() {
    let constants =
        (0..30).map(|n| Section::constant(&format!("{}{n}", "long_name_".repeat(12)), 40));
    let project = configured(&[object("a.c", constants)], "");
    // Each board has a group of its own, so that no two findings are the same.
    let boards = (0..50).map(|board| {
        let group =
            format!("groups.{}{board} = {{ symbols = '*', max.FLASH = 1 }}", "g".repeat(600));
        format!("[image.board-{board}]\nregions.FLASH.max = {}\n{group}\n", 1000 + board)
    });
    let defaults = "[defaults]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\nforbid = ['long*1?']\n";
    project.write("budgets.toml", defaults.to_owned() + &boards.collect::<String>());
    let review = run(&project, "--format markdown").expect_status(1).stdout;
    assert!((50_000..65_536).contains(&review.len()), "{}", review.len());
    assert_eq!(review.lines().filter(|line| line.starts_with("| ❌ | `board-")).count(), 50);
    assert!(review.contains("**forbidden-symbol** in `board-0`: "));
    assert_eq!(review.matches("<details>").count(), review.matches("</details>").count());
    let last = review.lines().last().unwrap();
    assert!(
        last.starts_with("Left out to fit one comment:") && last.contains("findings"),
        "{last}"
    );
}

#[test]
fn names_stay_text_in_markdown() {
    let project = hostile();
    for command in ["--baseline old.elf", "", "top", "diff old.elf"] {
        let markdown = run(&project, &format!("{command} --format markdown")).stdout;
        assert!(markdown.contains("alert(1)"), "{markdown}");
        let markup = outside_code(&markdown);
        for word in ["operator", "Vec", "tick", "script", "injected", "mask", "red\\", "@team"] {
            assert!(!markup.contains(word), "`{word}` in\n{markup}");
        }
        for table in markdown.split("\n\n").filter(|block| block.starts_with('|')) {
            let cells = |line: &str| line.replace(r"\|", "").matches('|').count();
            assert!(table.lines().all(|line| cells(line) == cells(table.lines().next().unwrap())));
        }
    }
}

#[test]
fn names_stay_text_in_a_terminal_and_a_log() {
    let project = hostile();
    let script = project.read_text("link.ld").replace(".rodata :", "\"::stop-commands::x\" :");
    project.write("link.ld", script);
    link(&project, "fw", &[object("a.c", HOSTILE.map(|name| Section::constant(name, 2000)))]);
    for command in ["", "top", "sections", "diff old.elf", "--format github"] {
        let log = run(&project, command).stdout;
        assert!(!log.contains(['\u{1b}', '\u{202e}']), "{log}");
        for line in log.lines().filter(|line| !line.starts_with("::error title=size-check%3A app"))
        {
            assert!(!line.trim_start().starts_with("::") && !line.contains("##["), "{line}");
        }
    }
}

#[test]
fn github_gets_annotations_from_the_top_of_the_repository_and_a_step_summary() {
    let project = configured(&[], "");
    project.write(".git/HEAD", "");
    project.write("summary.md", "an earlier step\n");
    let config =
        "[image.'a,b']\nelf = '../fw.elf'\nlinker-script = '../link.ld'\nregions.FLASH.max = '0%'";
    project.write("board/budgets.toml", config);
    let mut gate = project.command(program());
    gate.current_dir(project.path("board")).env("GITHUB_STEP_SUMMARY", project.path("summary.md"));
    let log = Run::of(gate.args(["--format", "github"])).expect_status(1).stdout;
    let start = "::error title=size-check%3A a%2Cb%3A over-budget,file=board/budgets.toml,line=4,\
        col=21,endColumn=24::FLASH is 428 B over its budget: it uses 428 B of 0 B%0Anote: what keeps";
    assert!(log.lines().last().unwrap().starts_with(start), "{log}");
    let summary = project.read_text("summary.md");
    assert!(summary.starts_with("an earlier step\n\n<!-- size-check -->\n### ❌"), "{summary}");
}

#[test]
fn a_step_summary_stays_within_what_github_takes() {
    const LIMIT: usize = 1 << 20;
    let project = configured(&[], "");
    let appended = |room: usize| {
        project.write("summary.md", "x".repeat(LIMIT - room));
        let mut top = project.command(program());
        top.env("GITHUB_STEP_SUMMARY", project.path("summary.md"));
        Run::of(top.args(["top", "--format", "github"])).expect_status(0);
        project.read_text("summary.md").split_off(LIMIT - room)
    };
    let whole = appended(LIMIT);
    assert_eq!(appended(whole.len()), whole);
    let cut = appended(whole.len() - 1);
    let (notice, kept) = cut.split_once("\n\n").unwrap();
    assert!(cut.len() < whole.len() && notice.contains("cut short"), "{cut}");
    assert!(whole[1..].starts_with(kept) && kept.ends_with("|\n"), "{cut}");
    assert_eq!(appended(10), "");
}

#[test]
fn junit_has_a_case_for_each_region_and_keeps_names_as_text() {
    let project = hostile();
    run(&project, "--report out.xml").expect_status(1);
    let xml = project.read_text("out.xml");
    assert!(xml.contains(r#"<testsuite name="app" tests="3" failures="2" errors="0">"#), "{xml}");
    let tags =
        xml.split('<').skip(2).map(|tag| tag.trim_start_matches('/').split([' ', '>']).next());
    let known = ["testsuites", "testsuite", "testcase", "failure", "system-out"];
    assert!(tags.flatten().all(|tag| known.contains(&tag)), "{xml}");
    assert!(!xml.contains(|character: char| character.is_control() && character != '\n'));

    project.write("budgets.toml", "[image.app]\nelv = 1");
    run(&project, "--report out.xml").expect_status(2);
    assert!(project.read_text("out.xml").contains("<error message=\"unknown key `elv`\">"));
}
