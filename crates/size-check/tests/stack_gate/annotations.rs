//! The lines that give a bound are pasted as they are printed, and a stale one is reported.

use size_check_testkit::Project;
use size_check_testkit::cli::{assert_has, codes, configure, image, list, run};

use crate::support::*;

const NAMES: [&str; 7] = [
    "walk",
    "walk.constprop.0",
    "_ZN4TreeIPKcLi4EE4walkEPFviE",
    "_ZN6MatrixmlERKS_",
    "_ZN2fw4tree4walk28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
    "_ZN38_$LT$fw..Tree$u20$as$u20$fw..Visit$GT$5visit17h0123456789abcdefE",
    "_RINvNtCs1234_2fw4tree4walkRShEB4_",
];

fn append(project: &Project, lines: &str) {
    project.write("budgets.toml", format!("{}{lines}\n", project.read_text("budgets.toml")));
}

/// The lines under the sentence that introduces them.
fn printed_lines(project: &Project) -> String {
    let text = run(project, "stack").expect_status(0).stdout;
    let (_, rest) = text.split_once("lines of budgets.toml:\n").expect("it has lines to paste");
    rest.split("\n\n").next().unwrap().to_owned()
}

#[test]
fn the_lines_that_stack_prints_give_a_bound_in_c_cpp_and_rust() {
    for name in NAMES {
        for cause in [function(name, 104, &[name]), allocator(name), rom_caller(name)] {
            let project =
                firmware(vec![function("main", 16, &[name]), cause], &[], "stack.max = '2K'");
            run(&project, "").expect_status(2);
            append(&project, &printed_lines(&project));
            assert!(image(&project, "--deny-warnings", 0)["stack"]["worst"].is_u64(), "{name}");
        }
    }
}

#[test]
fn a_recursion_is_stated_without_parameters_and_generic_arguments() {
    for (name, short) in [("_ZN4Tree4walkEPKc", "Tree::walk"), (NAMES[6], "fw::tree::walk")] {
        let lines = printed_lines(&firmware(recursive(name), &[], ""));
        assert_has(&lines, &[&format!(r#"{{ "{short}" = 8 }}"#)]);
    }
}

#[test]
fn the_gate_s_line_is_spelled_like_the_table_that_it_goes_into() {
    for (keys, table) in [
        ("stack.max = '2K'", "[image.app]"),
        ("[image.app.stack]\nmax = '2K'", "[image.app.stack]"),
    ] {
        let project = firmware(recursive("walk"), &[], keys);
        let problem = image(&project, "", 2)["problems"][0].take();
        assert_has(problem["message"].as_str().unwrap(), &["no bound", "recursion: `walk`"]);
        let quoted: Vec<_> = problem["help"].as_str().unwrap().split('`').collect();
        assert_eq!(quoted[1], table);
        append(&project, quoted[3]);
        assert_eq!(image(&project, "--deny-warnings", 0)["stack"]["worst"], depth_with(8 * 104));
    }
}

#[test]
fn a_line_keeps_the_entries_of_the_one_that_it_replaces() {
    let functions = vec![
        function("main", 16, &["walk", "parse"]),
        function("walk", 104, &["walk"]),
        function("parse", 8, &["parse"]),
    ];
    let project = firmware(functions, &[], "stack.recursion = { walk = 3 }");
    let lines = printed_lines(&project);
    assert_has(
        &lines,
        &["in place of its `recursion`", "stack.recursion = { walk = 3, parse = 8 }"],
    );
    configure(&project, &lines);
    assert_eq!(image(&project, "stack", 0)["stack"]["worst"], depth_with(3 * 104));
}

#[test]
fn calls_rules_out_a_guess() {
    let functions = vec![
        function("main", 16, &["register", "dispatch"]),
        registrar("register", &["on_key", "bulk"]),
        dispatcher("dispatch"),
        function("on_key", 40, &[]),
        function("bulk", 900, &[]),
    ];
    let project = firmware(functions, &[], "stack.max = 512");
    run(&project, "").expect_status(1);
    append(&project, "stack.calls = { dispatch = 'on_*' }");
    assert_eq!(image(&project, "--deny-warnings", 0)["stack"]["worst"], depth_with(8 + 40));
}

#[test]
fn each_annotation_that_matches_nothing_is_reported_at_its_place() {
    let mut functions = parser(8);
    functions[0] = function("main", 16, &["parse", "dispatch"]);
    functions.push(dispatcher("dispatch"));
    let keys = "[image.app.stack]\ncalls = { dispatch = ['parse', 'prase'], main = [] }\n\
                recursion = { parse = 2 }\nframe = { gone = 8 }\ntasks = { idle = 512 }\n\
                priorities = { main = 1 }";
    let project = firmware(functions, &[], keys);
    for command in ["", "stack"] {
        let image = image(&project, command, 0);
        assert_eq!(codes(&image), ["warning[unmatched-entry]"; 6]);
        let said = list(&image["findings"])
            .iter()
            .map(|it| format!("{} {}", it["location"]["line"], it["message"]));
        assert_eq!(
            said.collect::<Vec<_>>(),
            [
                r#"5 "no function that makes an indirect call matches `main`""#,
                r#"5 "no function matches `prase`""#,
                r#"6 "no function in a cycle of calls matches `parse`""#,
                r#"7 "no function matches `gone`""#,
                r#"8 "no function matches `idle`""#,
                r#"9 "no handler of the vector table matches `main`""#,
            ]
        );
    }
}

#[test]
fn a_target_that_matches_nothing_lowers_no_bound() {
    let functions = vec![
        function("main", 16, &["register", "dispatch"]),
        registrar("register", &["taken"]),
        dispatcher("dispatch"),
        function("taken", 400, &[]),
        function("small", 8, &[]),
        function("hidden", 800, &[]),
    ];
    let project = firmware(functions, &[], "");
    for (calls, frame) in [
        ("dispatch = ['small']", 8),
        ("dispatch = ['small', 'takn']", 400),
        ("dispatch = ['small'], 'disp*' = ['takn']", 400),
        ("dispatch = ['hidden', 'takn']", 800),
    ] {
        configure(&project, &format!("stack.calls = {{ {calls} }}"));
        let image = image(&project, "stack", 0);
        assert_eq!(root(&image, "Reset_Handler")["depth"], depth_with(8 + frame), "{calls}");
    }
}

#[test]
fn an_annotation_of_the_defaults_need_only_match_in_one_image() {
    let project = firmware(recursive("walk"), &[], "");
    link(&project, "boot", parser(8), &[]);
    project.write(
        "budgets.toml",
        "[defaults]\nlinker-script = 'link.ld'\nstack.recursion = { walk = 2 }\n\
         [image.boot]\nelf = 'boot.elf'\n[image.app]\nelf = 'fw.elf'\n",
    );
    run(&project, "--deny-warnings").expect_status(0);
    assert!(!run(&project, "stack").expect_status(0).stdout.contains("unmatched-entry"));
}
