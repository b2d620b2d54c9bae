//! `max`, and how `[image.NAME.stack]` is read.

use size_check_testkit::cli::{assert_has, assert_refused, codes, configure, image, list, run};

use crate::support::*;

#[test]
fn max_passes_at_the_byte_and_fails_one_past_it() {
    let (project, depth) = (firmware(parser(1000), &[], ""), depth_with(1000));
    configure(&project, &format!("stack.max = {depth}"));
    let passed = image(&project, "--deny-warnings", 0);
    assert_eq!([&passed["stack"]["worst"], &passed["stack"]["left"]], [depth, 0]);
    assert_has(&squeezed(&run(&project, "").stdout), &["main stack 1,024 B 1,024 B 0 B 4,096 B"]);

    configure(&project, &format!("stack.max = {}", depth - 1));
    let failed = image(&project, "", 1);
    assert_eq!(codes(&failed), ["error[over-budget]"]);
    assert_eq!([&failed["stack"]["over"], &failed["findings"][0]["location"]["line"]], [1, 4]);
    assert_has(&failed["findings"][0]["notes"].to_string(), &["1,000 B  parse"]);
}

#[test]
fn a_percentage_is_of_the_stack_s_size() {
    let project = firmware(parser(1000), &[], "stack.max = '25%'");
    assert_eq!(image(&project, "", 0)["stack"]["max"], 1024);
    configure(&project, "stack.max = '24%'");
    image(&project, "", 1);
}

#[test]
fn handlers_nest_unless_their_priority_is_the_same() {
    let mut functions = parser(8);
    functions.extend([function("A_IRQ", 400, &[]), function("B_IRQ", 200, &[])]);
    let project = firmware(functions, &["A_IRQ", "B_IRQ"], "stack.max = 512");
    let nested = image(&project, "", 1);
    assert_eq!(nested["stack"]["worst"], depth_with(8) + 600 + 2 * EXCEPTION);
    assert_has(&nested["findings"][0]["notes"].to_string(), &["672 B", "`priorities`"]);
    configure(&project, "stack.max = 512\nstack.priorities = { '?_IRQ' = 3 }");
    assert_eq!(
        image(&project, "--deny-warnings", 0)["stack"]["worst"],
        depth_with(8) + 400 + EXCEPTION
    );
}

#[test]
fn a_budget_beyond_the_stack_s_size_hides_no_worst_case_that_does_not_fit() {
    let mut functions = parser(3000);
    functions.push(function("IRQ", 3000, &[]));
    let image = image(&firmware(functions, &["IRQ"], "stack.max = '8K'"), "", 0);
    assert_eq!(codes(&image), ["warning[stack-overflow]"]);
}

#[test]
fn a_task_with_no_bound_leaves_the_main_stack_s_budget_alone() {
    let mut functions = parser(8);
    functions.push(function("shell", 16, &["shell"]));
    let image = image(&firmware(functions, &[], "stack = { max = 512, tasks.shell = 512 }"), "", 0);
    assert_eq!(root(&image, "shell")["bounded"], false);
}

#[test]
fn an_elf_alone_says_that_the_budget_was_not_applied() {
    let project = firmware(parser(1000), &[], "stack.max = 8");
    assert_eq!(codes(&image(&project, "fw.elf -T link.ld", 0)), ["warning[no-budget]"]);
}

#[test]
fn ratchet_lowers_max_and_shows_the_new_one() {
    let project = firmware(parser(1000), &[], "[image.app.stack]\nmax = '4K' # main");
    assert_eq!(image(&project, "--ratchet --margin 1K", 0)["stack"]["max"], 2048);
    assert!(project.read_text("budgets.toml").ends_with("max = '2K' # main\n"));
    configure(&project, "stack.max = '90%'");
    assert_has(
        &run(&project, "--ratchet --margin 1K").stderr,
        &["the stack of app from '90%' to '50%'"],
    );
}

#[test]
fn an_image_overrides_the_defaults_function_by_function() {
    let mut functions = recursive("walk");
    functions[0] = function("main", 16, &["walk", "read"]);
    functions.push(allocator("read"));
    let project = firmware(functions, &[], "");
    project.write(
        "budgets.toml",
        "[defaults]\nelf = 'fw.elf'\nlinker-script = 'link.ld'\n\
         [defaults.stack]\nmax = '2K'\nrecursion = { walk = 2 }\nframe = { read = 64 }\n\
         [image.plain]\n[image.deep]\nstack.recursion.walk = 10\n",
    );
    let report = run(&project, "--format json --deny-warnings").expect_status(0).json();
    let worst = list(&report["images"]).iter().map(|it| it["stack"]["worst"].as_u64().unwrap());
    assert_eq!(worst.collect::<Vec<_>>(), [depth_with(2 * 104), depth_with(10 * 104)]);
}

#[test]
fn a_mistake_is_named_with_its_fix() {
    let project = firmware(parser(8), &[], "");
    for (keys, words) in [
        ("stack = '4K'", r#"`stack.max = "4K"`"#),
        ("stack.frames = { f = 8 }", "did you mean `frame`?"),
        ("stack.max = 'deep'", "deep"),
        ("stack.recursion = 8", "`recursion = { walk = 8 }`"),
        ("stack.recursion = { walk = 0 }", "needs a count from 1"),
        ("stack.recursion = { walk = 4294967296 }", "needs a count from 1"),
        ("stack.recursion = { walk = 1.5 }", "expected an integer for `walk`"),
        ("stack.recursion = { Tree::walk = 8 }", "needs quotes"),
        ("stack.tasks = ['net']", r#"`tasks = { net_task = "2K" }`"#),
        ("stack.tasks = { net = '50%' }", "cannot be a percentage"),
        ("stack.calls = { f = [''] }", "this pattern is empty"),
        ("stack.priorities = { SysTick_Handler = 'low' }", "expected an integer"),
    ] {
        configure(&project, keys);
        assert_refused(run(&project, ""), words);
    }
}
