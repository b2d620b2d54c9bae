//! `history`, over real links.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use size_check_testkit::Run;
use size_check_testkit::cli::*;

use crate::linked_repository::{CONFIG, Linked};

/// For each commit, its subject, and the first image's status and change of its first region.
fn changes(report: &Value) -> Value {
    let line = |commit: &Value| {
        let image = &commit["images"][0];
        json!([commit["subject"], image["status"], image["regions"][0]["delta"]])
    };
    list(&report["commits"]).iter().map(line).collect()
}

/// It adopts size-check late, and has a commit of each kind.
fn eventful() -> Linked {
    let linked = Linked::new("");
    linked.shell("mv budgets.toml ..");
    linked.commit("start");
    linked.grow_to(200, "small");
    linked.shell("rm a.o");
    linked.commit("broken");
    linked.grow_to(20_200, "fonts");
    linked.grow_to(300_200, "too much");
    linked.object("repo/a.o", 19_200, "GCC 13");
    linked.commit("new compiler");
    linked.write("repo/budgets.toml", &format!("{CONFIG}regions.flash.max = '30K'"));
    linked.commit("adopt");
    linked
}

#[test]
fn each_commit_has_its_change_and_is_built_once() {
    let linked = eventful();
    let report = linked.history("");
    let expected = json!([
        ["start", "passed", null],
        ["small", "passed", 100],
        ["broken", "unchecked", null],
        ["fonts", "passed", 20_000],
        ["too much", "failed", 280_000],
        ["new compiler", "passed", -281_000],
        ["adopt", "passed", 0]
    ]);
    assert_eq!(changes(&report), expected);
    let image = |commit: usize| &report["commits"][commit]["images"][0];
    assert_eq!(image(3)["against"], report["commits"][1]["id"]);
    assert_eq!(image(3)["regions"][0]["causes"][0]["name"], "font");
    assert_eq!(
        [&image(4)["overflowed"], &image(4)["regions"][0]["budget"]],
        [&json!(true), &json!(30_720)]
    );
    assert_eq!(image(5)["compiler_change"], json!({ "from": ["GCC 12"], "to": ["GCC 13"] }));

    let folders = linked.shell("sort -u ../builds; : >../builds");
    assert_eq!(folders.lines().count(), 1, "one worktree serves all: {folders}");
    assert_eq!((linked.history(""), linked.builds()), (report.clone(), 0));
    assert_eq!(
        linked.shell("git status --porcelain --ignored; ls ../tmp; git worktree list | sed 1d"),
        ""
    );
    let gate = linked.run("--against HEAD~3 --format json").expect_status(0).json();
    assert_eq!(gate["images"][0]["regions"][0]["used"], image(6)["regions"][0]["used"]);
    assert_eq!(gate["images"][0]["regions"][0]["previous"], image(3)["regions"][0]["used"]);

    let table = linked.run("history").expect_status(0).stdout;
    let parts = ["not built", "overflow", "changed from GCC 12 to GCC 13", "▁▁·", "`font` grew"];
    assert_has(&table, &parts);
    assert!(table.lines().all(|line| line.chars().count() <= 80), "{table}");
    let markdown = linked.run("history --format markdown").expect_status(0).stdout;
    assert_has(
        &markdown,
        &["| Commit | Date | `FLASH` | Change |", "fonts`: **+20,000 B** `FLASH`"],
    );
}

#[test]
fn the_first_change_is_counted_from_a_commit_ahead_of_the_range() {
    let linked = eventful();
    assert_eq!(changes(&linked.history("HEAD~4..HEAD~3")), json!([["fonts", "passed", 20_000]]));
    assert_eq!(linked.builds(), 3);
    let wider = linked.history("HEAD~3 -n 3");
    assert_eq!((changes(&wider)[0].clone(), linked.builds()), (json!(["small", "passed", 100]), 1));
    assert_eq!(wider["commits"][0]["images"][0]["regions"][0]["causes"][0]["delta"], 100);

    let stored = linked.history("--no-build -n 4");
    assert_eq!(
        (changes(&stored)[3].clone(), linked.builds()),
        (json!(["adopt", "unchecked", null]), 0)
    );
}

#[test]
fn a_merge_is_one_step_and_nothing_of_one_build_is_left_for_the_next() {
    // As a makefile that has missed a dependency, and one that edits a file of the commit.
    let linked = Linked::new(
        "[ -e kept.local ] || cp a.o kept.local; OBJECT=kept.local
        ! grep -q spoilt link.ld; echo '/* spoilt */' >>link.ld",
    );
    linked.commit("start");
    linked.branch();
    linked.grow_to(2100, "more");
    linked.shell("git switch -q main; git merge -q --no-ff -m merge topic");
    let expected = json!([["start", "passed", null], ["merge", "passed", 2000]]);
    assert_eq!(changes(&linked.history("")), expected);
}

#[test]
fn a_stopped_or_killed_run_keeps_what_it_has_measured() {
    let wait = "[ -e @TOP/pid ] || { echo $$ >@TOP/new; mv @TOP/new @TOP/pid; exec sleep 60; }";
    for (signal, number) in [("TERM", 15), ("KILL", 9)] {
        let linked = Linked::new("[ ! -e slow ] || . ./slow");
        linked.commit("first");
        linked.grow_to(200, "second");
        linked.write("repo/slow", wait);
        linked.grow_to(400, "third");
        let mut history = linked.command("repo", "history");
        let mut run = history.stderr(Stdio::null()).process_group(0).spawn().unwrap();
        while !linked.0.path("pid").exists() {
            assert!(run.try_wait().unwrap().is_none(), "it ended before the last build");
            std::thread::sleep(Duration::from_millis(10));
        }
        linked.shell(&format!("kill -{signal} {}", run.id()));
        assert_eq!(run.wait().unwrap().signal(), Some(number));
        if signal == "KILL" {
            linked.shell("kill $(cat ../pid)");
        }

        linked.builds();
        let last = changes(&linked.history(""))[2].clone();
        assert_eq!((last, linked.builds()), (json!(["third", "passed", 200]), 1), "{signal}");
        assert_eq!(linked.shell("ls ../tmp; git worktree list | sed 1d"), "");
    }
}

#[test]
fn a_failure_is_stored_for_history_alone_and_can_be_tried_again() {
    let linked =
        Linked::with_topic("[ -e $(echo $HIDDEN | tr : /) ] || { echo no network; false; }");
    let hidden = format!("HIDDEN={}", linked.0.path("online").to_string_lossy().replace('/', ":"));
    let run = linked.run(&format!("{hidden} history"));
    assert_has(&run.stderr, &["  no network"]);
    assert_refused(run, "no commit of image `app` could be measured");
    linked.write("online", "");
    // The gate must not store its own build.
    linked.write("repo/out.elf", "");
    assert_eq!(linked.growth(&hidden), (1000, 1));
    assert_eq!(changes(&linked.history(&hidden))[1], json!(["topic", "unchecked", null]));
    let retried = linked.history(&format!("{hidden} --retry"));
    assert_eq!(
        (changes(&retried)[1].clone(), linked.builds()),
        (json!(["topic", "passed", 1000]), 1)
    );
}

#[test]
fn images_and_regions_are_followed_through_new_names() {
    let linked = Linked::new("");
    linked.commit("start");
    linked.write("repo/budgets.toml", &CONFIG.replace("app", "main"));
    linked.shell("sed s/FLASH/ROM/ link.ld >new; mv new link.ld");
    linked.grow_to(200, "rename");
    let boot = "[image.boot]\nbuild = ['cp', 'out.elf', 'b.elf']\nelf = 'b.elf'\nlinker-script = 'link.ld'";
    linked.write("repo/budgets.toml", &(CONFIG.replace("app", "main") + boot));
    linked.commit("add an image");
    let report = linked.history("--image main");
    assert_eq!(changes(&report)[1], json!(["rename", "passed", 100]));
    assert_has(&linked.run("history --image main").stdout, &["ROM     ▁██"]);
    let report = linked.history("");
    let names = |commit: usize| list(&report["commits"][commit]["images"]).len();
    assert_eq!([names(1), names(2)], [1, 2]);
}

#[test]
fn with_enough_commits_it_says_when_the_budget_is_reached() {
    let linked = Linked::new("");
    linked.write("repo/budgets.toml", &format!("{CONFIG}regions.FLASH.max = '20K'"));
    for day in 0..12 {
        // The last step comes from the compiler, and says nothing about the pace.
        let (font, compiler) =
            if day < 11 { (100 + 100 * day, "GCC 12") } else { (5000, "GCC 13") };
        linked.object("repo/a.o", font, compiler);
        let date = 1_700_000_000 + day * 86_400;
        linked.shell(&format!("git add -A; GIT_COMMITTER_DATE='{date} +0000' git commit -qm grow"));
    }
    let image = linked.history("")["images"][0].take();
    let (left, forecast) = (image["regions"][0]["left"].as_u64().unwrap(), &image["forecasts"][0]);
    assert_eq!([&forecast["growth"], &forecast["commits"], &forecast["days"]], [1000, 10, 11]);
    assert_eq!([&forecast["commits_left"], &forecast["days_left"]], [left / 100, left * 11 / 1000]);
    let words =
        ["`FLASH` reaches its budget of 20 KiB in about 1", "grew by 1,000 B in the last 10"];
    assert_has(&linked.run("history").stdout.replace("\n  ", " "), &words);
    assert_eq!(linked.history("-n 10")["images"][0]["forecasts"], json!([]));
}

#[test]
fn a_subject_stays_text_and_a_bad_range_is_refused() {
    let linked = Linked::new("");
    linked.commit("start");
    linked.grow_to(200, "<img src=x> @all ##[error] \u{1b}[31m | `a`");
    for format in ["table", "markdown", "github", "junit", "json", "html"] {
        let shown = linked.run(&format!("history --format {format}")).expect_status(0).stdout;
        assert!(!shown.contains('\u{1b}') && !shown.contains("##[error]"), "{format}");
        assert!(format != "html" || !shown.contains("<img"));
    }
    assert_refused(linked.run("history nowhere..HEAD"), "git cannot list `nowhere..HEAD`");
    assert_refused(linked.run("history HEAD..HEAD~"), "has no commits");
    assert_refused(linked.run("history HEAD~...HEAD"), "two dots");
    linked.shell("git clone -q --depth 1 file://$PWD ../shallow; rm -rf .git");
    assert_refused(linked.run("GIT_CEILING_DIRECTORIES=@TOP history"), "needs a git repository");
    let run = Run::of(&mut linked.command("shallow", "history")).expect_status(0);
    assert_has(&run.stderr, &["`fetch-depth: 0`"]);
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn cargo_keeps_its_target_folder_and_still_sees_every_change() {
    let linked = Linked::new("");
    let config =
        "[image.fw]\nbuild = ['cargo', 'build', '-q', '--release']\nlinker-script = 'link.ld'";
    let flags = "[build]\ntarget = 'x86_64-unknown-linux-gnu'\nrustflags = ['-Clink-arg=-nostdlib', \
        '-Clink-arg=-static', '-Crelocation-model=static', '-Clink-arg=-Tlink.ld', '-Clink-arg=-Wl,-n,--build-id=none']";
    linked.write("repo/budgets.toml", config);
    linked.write("repo/.cargo/config.toml", flags);
    linked.write(
        "repo/Cargo.toml",
        "[package]\nname = 'fw'\nedition = '2024'\n[workspace]\n[profile.release]\npanic = 'abort'",
    );
    for (subject, table, padding) in [("start", 100, 0), ("code", 1100, 0), ("script", 1100, 64)] {
        let main = format!(
            "#![no_std] #![no_main] #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! {{ loop {{}} }}
             static TABLE: [u8; {table}] = [1; {table}];
             #[unsafe(no_mangle)] fn _start() {{ core::hint::black_box(&TABLE); }}"
        );
        let script = format!(
            "MEMORY {{ FLASH : ORIGIN = 0x10000, LENGTH = 64K }} SECTIONS {{
             .text : {{ *(.text* .got* .rodata*) . += {padding}; }} >FLASH /DISCARD/ : {{ *(.eh_frame* .note*) }} }}"
        );
        linked.write("repo/src/main.rs", &main);
        linked.write("repo/link.ld", &script);
        linked.commit(subject);
    }
    let mut history = linked.command("repo", "history --format json");
    let inherited = ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME"];
    history.envs(std::env::vars_os().filter(|(name, _)| inherited.iter().any(|it| name == it)));
    let expected =
        json!([["start", "passed", null], ["code", "passed", 1000], ["script", "passed", 64]]);
    assert_eq!(changes(&Run::of(&mut history).expect_status(0).json()), expected);
}

#[test]
fn a_build_in_the_checkout_meanwhile_loses_nothing_and_stops_nothing() {
    let user_builds = "if rm @TOP/once; then echo mine >@TOP/repo/out.elf; fi";
    let linked = Linked::with_topic(user_builds);
    linked.shell("touch ../once; touch -t 202001010000 out.elf");
    assert_eq!(changes(&linked.history(""))[1], json!(["topic", "passed", 1000]));
    assert_eq!((linked.0.read_text("repo/out.elf"), linked.builds()), ("mine\n".into(), 3));
}

#[test]
fn a_build_that_always_writes_into_the_checkout_stops_the_run() {
    let linked = Linked::with_topic("echo base >@TOP/repo/out.elf");
    linked.shell("touch -t 202001010000 out.elf");
    assert_refused(linked.run("history"), "wrote over your");
    assert_eq!(linked.shell("cat out.elf*; ls out.elf*"), "base\nout.elf.withdrawn\n");
}
