//! `matrix`, and what `--image` and `--ratchet` make of it.

use std::path::Path;

use size_check_budget::config::ImageConfig;
use size_check_budget::parse_config;
use size_check_testkit::cli::*;

use crate::{BOARDS, boards, statuses};

fn parsed(text: &str) -> Vec<ImageConfig> {
    parse_config(Path::new("budgets.toml"), text.as_bytes()).unwrap()
}

#[test]
fn one_table_serves_all_boards_and_a_generated_name_overrides_it_key_by_key() {
    let keys = "regions.FLASH = { max = '4K', warn = '3K' }\n";
    let project = boards(keys);
    let report = run(&project, "--format json").expect_status(1).json();
    assert_eq!(statuses(&report), ["app-1 passed", "app-2 passed", "app-9 failed"]);

    let own = "[image.app-9]\nregions.flash.max = '10K'\n";
    for text in [format!("{BOARDS}{keys}{own}"), format!("{own}{BOARDS}{keys}")] {
        project.write("budgets.toml", text);
        let report = run(&project, "--format json").expect_status(0).json();
        let flash = region(&report["images"][2], "FLASH");
        assert_eq!([&flash["max"], &flash["warn"]], [10_240, 3072]);
        assert_eq!(region(&report["images"][1], "FLASH")["max"], 4096);
    }
}

#[test]
fn keys_multiply_and_fill_in_the_defaults_and_the_override() {
    let images = parsed(
        "[defaults]\nmatrix.board = ['a', 'b']\nelf = '{board}/{mode}.elf'\n\
         [image.'boot-{board}']\nelf = '{board}/boot.elf'\n\
         [image.'app-{board}-{mode}']\nmatrix.mode = ['x', 'y']\n\
         inside = { image = 'boot-{board}', region = 'SLOT' }\n\
         [image.app-b-y]\nelf = 'own/{board}.elf'\n\
         [image.plain]\nelf = '{board}.elf'",
    );
    let shown = images.iter().map(|it| {
        let elf = it.elf.as_ref().unwrap().value.display();
        format!("{} {elf} {}", it.name, it.neighbours().collect::<String>())
    });
    let expected = [
        "boot-a a/boot.elf ",
        "boot-b b/boot.elf ",
        "app-a-x a/x.elf boot-a",
        "app-b-x b/x.elf boot-b",
        "app-a-y a/y.elf boot-a",
        "app-b-y own/b.elf boot-b",
        "plain {board}.elf ",
    ];
    assert_eq!(shown.collect::<Vec<_>>(), expected);
}

#[test]
fn a_mistake_is_reported_once_with_its_line() {
    let many = |count: usize| format!("{:?}", Vec::from_iter(0..count));
    let cases = [
        ("[image.app]\nmatrix.board = [1, 2]".to_owned(), "two images would be named `app`", 1),
        ("[image.'a{b}']\nmatrix.b = [1, '1']".into(), "two images would be named `a1`", 1),
        (format!("{BOARDS}[image.'app-{{n}}']\nmatrix.n = 9"), "named `app-9`", 5),
        ("[image.'a{bord}']\nmatrix.board = [1, 2]".into(), "no key `bord`", 1),
        (format!("{BOARDS}map = '{{Board}}.map'"), "no key `Board`", 5),
        (format!("{BOARDS}max-bin = 'lots'"), "not a size", 5),
        (format!("{BOARDS}[image.app-8]\nmax-bin = 1"), "no matrix makes an image `app-8`", 5),
        (
            format!("[defaults]\nelf = 'a'\nbuild = ['{{board}}']\n{BOARDS}[image.app-8]"),
            "no matrix makes an image `app-8`",
            8,
        ),
        ("[image.'a{b}']\nmatrix.b = []".into(), "has no values", 2),
        ("[image.'a{b}']\nmatrix.b = [[1]]".into(), "a string or an integer", 2),
        ("[image.'a{b}']\nmatrix = ['x']".into(), "names its keys", 2),
        (format!("[image.'{{a}}-{{b}}']\nmatrix.a = {0}\nmatrix.b = {0}", many(33)), "of 1024", 1),
        (
            format!("[image.'{{a}}']\nmatrix.a = {}\nelf = '{}'", many(1000), "{a}".repeat(9000)),
            "limit of 4 MiB",
            1,
        ),
    ];
    for (text, words, line) in cases {
        let problems = parse_config(Path::new("budgets.toml"), text.as_bytes()).unwrap_err();
        let [problem] = &problems[..] else { panic!("{problems:#?}") };
        assert_has(&problem.message, &[words]);
        assert_eq!(problem.excerpt.as_ref().unwrap().line, line, "{words}");
    }
    let largest = format!("[image.'{{a}}-{{b}}']\nmatrix.a = {0}\nmatrix.b = {0}", many(32));
    assert_eq!(parsed(&largest).len(), 1024);
}

#[test]
fn image_takes_patterns_and_refuses_one_that_matches_nothing() {
    let project = boards("[image.boot]\nelf = '1.elf'\nlinker-script = 'link.ld'");
    let picked = |options| statuses(&run(&project, &format!("{options} --format json")).json());
    assert_eq!(picked("--image app-*").len(), 3);
    assert_eq!(picked("--image b??t --image *-9"), ["app-9 passed", "boot passed"]);
    assert_refused(run(&project, "--image app-* --image lib-*"), "has no image `lib-*`");

    run(&project, "--save-baseline all.json").expect_status(0);
    assert_eq!(picked("diff all.json all.json --image app-?").len(), 3);
}

#[test]
fn a_shared_budget_is_lowered_to_the_largest_board_that_it_holds_for() {
    let lowered = |keys: &str, options: &str| {
        let project = boards(keys);
        let told = run(&project, &format!("--ratchet --margin 0 {options}")).expect_status(0);
        run(&project, "").expect_status(0);
        (project.read_text("budgets.toml").replace(BOARDS, ""), told.stderr)
    };
    let (file, told) = lowered("regions.FLASH.max = 99999", "");
    assert_eq!(file, "regions.FLASH.max = 9428\n");
    assert_has(&told, &["FLASH of 3 images", "follows app-9, and app-1 uses 8,000 B less"]);

    let keys = "regions.FLASH.max = 99999\n[image.app-9]\nregions.FLASH.max = 88888";
    assert_eq!(lowered(keys, "").0.trim(), keys.replace("99999", "2428").replace("88888", "9428"));
    assert_eq!(lowered(keys, "--image *1 --image *9").0.trim(), keys.replace("88888", "9428"));

    let (file, told) = lowered("regions.FLASH.max = '{board}0K'", "");
    assert_eq!(file, "regions.FLASH.max = '{board}0K'\n");
    assert_has(&told, &["the matrix supplies it"]);
}
