//! The store's files: who fills it, what it survives, and how it travels.

use std::fs;
use std::process::Stdio;

use size_check_testkit::cli::*;

use crate::linked_repository::{CONFIG, Linked};

const STORE: &str = "repo/.git/size-check";

fn files(linked: &Linked) -> Vec<String> {
    let entries = fs::read_dir(linked.0.path(STORE)).unwrap();
    entries.map(|it| format!("{STORE}/{}", it.unwrap().file_name().display())).collect()
}

#[test]
fn a_base_is_built_once_and_gives_the_same_report() {
    let linked = Linked::with_topic("");
    let report = || linked.run("--against main --format json").expect_status(0).stdout;
    let first = report();
    assert_eq!(linked.builds(), 1);
    assert_eq!((report(), linked.builds()), (first, 0));
}

#[test]
fn a_base_with_no_budgets_toml_or_in_another_folder_is_built_once_too() {
    let linked = Linked::new("");
    linked.shell("mv budgets.toml ..");
    linked.commit("base");
    linked.shell("mv ../budgets.toml .");
    linked.branch();
    assert_eq!([linked.growth(""), linked.growth("")], [(1000, 1), (1000, 0)]);
    linked.write("repo/budgets.toml", &format!("{CONFIG}regions.FLASH.max = '9K'"));
    assert_eq!(linked.growth(""), (1000, 0));
    linked.object("other.o", 40, "GCC 12");
    linked.write("repo/budgets.toml", &format!("{CONFIG}env.OBJECT = '@TOP/other.o'"));
    assert_eq!(linked.growth(""), (0, 1));

    let linked = Linked::with_topic("");
    linked.shell("mkdir fw; git mv a.o b* link.ld fw");
    assert_eq!([0; 2].map(|_| linked.growth_in("repo/fw", "")), [(1000, 1), (1000, 0)]);
}

#[test]
fn a_run_that_builds_a_clean_commit_from_scratch_serves_later_ones() {
    let linked = Linked::new("");
    linked.commit("base");
    linked.write("repo/target/CACHEDIR.TAG", "");
    linked.run("CI=true GITHUB_RUN_ID=1 --report out/size.md").expect_status(0);
    linked.shell("rm -r out target");
    linked.branch();
    assert_eq!(linked.growth("CI=true GITHUB_RUN_ID=2"), (1000, 0));
}

#[test]
fn a_run_whose_build_may_not_be_the_commit_s_stores_nothing() {
    let steps =
        "[ ! -e my.local ] || OBJECT=my.local; [ ! -e out.elf ] || [ a.o -nt out.elf ] || exit 0
        [ ! -e @TOP/edit ] || { rm @TOP/edit; cp @TOP/other.o a.o; }";
    let ways = [
        ("cp ../other.o my.local", "", "`my.local` is no part of the commit"),
        ("cp ../other.o a.o", "", "`a.o` differs from the commit"),
        ("git update-index --assume-unchanged a.o; cp ../other.o a.o", "", "does not look"),
        ("cp ../other.elf out.elf", "", "`out.elf` is no part of the commit"),
        ("cp ../other.elf out.elf", "--no-build", ""),
        ("touch ../edit", "", "the checkout changed while it was built"),
        (":", "--image app -T ../other.ld", ""),
    ];
    for (setup, arguments, words) in ways {
        let linked = Linked::new(steps);
        linked.object("other.o", 600, "GCC 12");
        linked.shell("sed s/FLASH/ROM/ link.ld >../other.ld; OBJECT=../other.o sh build.sh; mv out.elf ../other.elf");
        linked.commit("base");
        linked.shell(setup);
        assert_has(&linked.run(&format!("CI=true {arguments}")).expect_status(0).stderr, &[words]);
        assert!(!linked.0.path(STORE).exists(), "{setup} {arguments}");
    }
}

#[test]
fn objects_that_outlive_the_checkout_keep_its_build_out_of_the_store() {
    let linked = Linked::new("OBJECT=$O/a.o; [ -e $OBJECT ] || cp a.c $OBJECT");
    linked.shell("mv a.o a.c; mkdir ../objects");
    linked.commit("base");
    linked.object("objects/a.o", 600, "GCC 12");
    let run = linked.run("CI=true O=@TOP/objects").expect_status(0);
    assert_has(&run.stderr, &["objects/a.o` is left from an earlier build"]);
    assert!(!linked.0.path(STORE).exists());
}

#[test]
fn a_damaged_file_or_another_format_is_a_miss_and_is_replaced() {
    let linked = Linked::with_topic("");
    linked.shell("touch out.elf");
    linked.growth("");
    let needed = files(&linked).into_iter().filter(|file| !file.ends_with(".setting"));
    for file in needed.collect::<Vec<_>>() {
        let sound = linked.0.read_text(&file);
        let last_digit = sound.rfind(|it: char| it.is_ascii_digit()).unwrap();
        let mut changed = sound.clone().into_bytes();
        changed[last_digit] ^= 1;
        for damaged in [&changed[..], &changed[..changed.len() / 2]] {
            linked.0.write(&file, damaged);
            assert_eq!([linked.growth(""), linked.growth("")], [(1000, 1), (1000, 0)], "{file}");
        }
    }
    let record = files(&linked).into_iter().find(|file| file.ends_with(".build")).unwrap();
    linked.0.write(&record, linked.0.read_text(&record).replace("store 1 ", "store 2 "));
    assert_has(&linked.run("--against main").expect_status(0).stderr, &["has format 2"]);
    assert_eq!((linked.builds(), linked.growth("")), (1, (1000, 0)));
}

#[test]
fn a_store_that_cannot_be_written_or_is_off_costs_only_the_build() {
    let linked = Linked::with_topic("");
    assert_eq!([0; 2].map(|_| linked.growth("SIZE_CHECK_STORE=off")), [(1000, 1); 2]);
    assert!(!linked.0.path(STORE).exists());
    let run = linked.run("SIZE_CHECK_STORE=@TOP/builds/store --against main").expect_status(0);
    assert_has(&run.stderr, &["cannot write to the store"]);
    assert_refused(linked.run("SIZE_CHECK_STORE_MAX=much --against main"), "SIZE_CHECK_STORE_MAX");
}

#[test]
fn runs_at_the_same_time_agree_and_leave_a_whole_store() {
    // Each run's first build waits until the other's has begun.
    let meet = "echo >>@TOP/met; while [ $(wc -l <@TOP/met) -lt 2 ]; do sleep 0.02; done";
    let linked = Linked::new(meet);
    (1..=4).for_each(|step| linked.grow_to(100 * step, "grow"));
    let start = || {
        let mut history = linked.command("repo", "history --format json");
        history.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    };
    let [first, second] = [start(), start()].map(|run| run.wait_with_output().unwrap());
    assert!(first.status.success() && first.stdout == second.stdout);
    assert_eq!(linked.builds(), 8);
    assert_eq!(linked.run("history --format json").stdout.as_bytes(), first.stdout);
    assert_eq!(linked.builds(), 0);
}

#[test]
fn the_store_stays_within_its_bound_and_drops_old_baselines_first() {
    let linked = Linked::new("");
    (1..=8).for_each(|step| linked.grow_to(100 * step, "grow"));
    let size = || files(&linked).iter().map(|file| linked.0.read(file).len()).sum::<usize>();
    let whole = linked.history("");
    let bound = size() - 1;
    linked.shell(
        "cd .git/size-check; touch -t 202001010000 *; echo mine >notes
        touch -t 202001010000 0123456789abcdef-killed.unfinished",
    );

    linked.grow_to(900, "grow");
    linked.history(&format!("SIZE_CHECK_STORE_MAX={bound}"));
    assert!(size() <= bound + "mine\n".len(), "{} of {bound}", size());
    assert!(files(&linked).iter().all(|file| !file.ends_with("unfinished")));
    linked.builds();
    assert_eq!((linked.history("HEAD~"), linked.builds()), (whole, 0));

    linked.history("SIZE_CHECK_STORE_MAX=1K OTHER=setting -n 1");
    assert!(size() <= 1024 + "mine\n".len());
    linked.run("store clear").expect_status(0);
    assert_eq!(files(&linked), [format!("{STORE}/notes")]);
}

/// Returns after a run on `main` has filled the store of `repo`, and `clone` is at `topic`.
fn with_clone(variables: &str) -> Linked {
    let linked = Linked::new("test -d $SDK");
    linked.write("repo/sdk/version", "1");
    linked.commit("base");
    linked.run(&format!("{variables} SDK=@TOP/repo/sdk")).expect_status(0);
    linked.shell("printf 'cache\\n' >>.git/info/exclude");
    linked.branch();
    linked.shell("git clone -q --bare . ../origin; git clone -q ../origin ../clone; git -C ../clone branch -q main origin/main");
    linked
}

#[test]
fn the_store_travels_to_another_clone_as_a_cached_folder() {
    let linked = with_clone("");
    linked.shell("cp -r .git/size-check ../clone/.git");
    assert_eq!(linked.growth_in("clone", "SDK=@TOP/clone/sdk"), (1000, 0));

    let linked = with_clone("SIZE_CHECK_STORE=cache");
    linked.shell("cp -r cache ../clone");
    assert_eq!(linked.growth_in("clone", "SIZE_CHECK_STORE=cache SDK=@TOP/clone/sdk"), (1000, 0));
}

#[test]
fn the_store_travels_by_a_ref_that_the_user_pushes() {
    const FETCH: &str = "git -C ../clone fetch -q origin '+refs/size-check/*:refs/size-check/*'";
    let linked = with_clone("");
    let load = || size_check_testkit::Run::of(&mut linked.command("clone", "store load"));
    linked.shell(FETCH);
    assert_has(&load().expect_status(0).stdout, &["0 builds", "there is no refs/size-check/store"]);

    linked.run("GIT_CONFIG_GLOBAL=/dev/null store save").expect_status(0);
    linked.shell(&format!("git push -q --force ../origin refs/size-check/store; {FETCH}"));
    assert_has(&load().expect_status(0).stdout, &["1 build in"]);
    assert_eq!(linked.growth_in("clone", "SDK=@TOP/clone/sdk"), (1000, 0));
    assert_eq!(linked.shell("git status --porcelain"), "");
}
