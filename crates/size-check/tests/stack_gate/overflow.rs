//! `stack-overflow`, with no budget.

use size_check_testkit::cli::{assert_has, codes, configure, image, linked, run};
use size_check_testkit::{Linker, Object, Project, SCRIPT, Target};

use crate::support::*;

const NONE: [&str; 0] = [];

#[test]
fn a_frame_that_is_larger_than_the_stack_is_an_error_and_a_path_is_a_warning() {
    let gate = |frame, status| image(&firmware(parser(frame), &[], ""), "", status);
    assert_eq!(codes(&gate(ROOM - depth_with(0), 0)), NONE);

    let path = gate(ROOM, 0);
    assert_eq!(codes(&path), ["warning[stack-overflow]"]);
    assert_eq!(path["findings"][0]["symbol"], "Reset_Handler");
    assert_has(&path["findings"][0].to_string(), &["needs 4,120 B", "4,096 B  parse", "24 B more"]);

    let frame = gate(ROOM + 8, 1);
    assert_eq!(codes(&frame), ["error[stack-overflow]"]);
    let finding = &frame["findings"][0];
    assert_eq!([&finding["symbol"], &finding["region"]], ["parse", "RAM"]);
    assert_eq!(
        finding["message"],
        "`parse` has a frame of 4,104 B, and the main stack has 4,096 B"
    );
    assert!(frame["stack"].is_null(), "the gate has the stack only where that has a budget");
}

#[test]
fn frames_that_are_never_on_the_stack_together_are_sound() {
    let functions = vec![
        function("main", 8, &["first", "second"]),
        function("first", 3000, &[]),
        function("second", 3000, &[]),
        function("never", 9000, &[]),
        function("IRQ", 3000, &[]),
    ];
    assert_eq!(codes(&image(&firmware(functions, &["IRQ"], ""), "--deny-warnings", 0)), NONE);
}

#[test]
fn a_path_that_only_a_failure_takes_is_shown_and_is_no_warning() {
    let functions =
        vec![function("main", 3000, &["__assert_func"]), function("__assert_func", 2000, &[])];
    let project = firmware(functions, &[], "");
    assert_eq!(codes(&image(&project, "--deny-warnings", 0)), NONE);
    assert_eq!(root(&image(&project, "stack", 0), "Reset_Handler")["added_by_failures"], 2000);
    assert_has(&run(&project, "stack").stdout, &["add 2,000 B; without them it is 3,008 B"]);
}

#[test]
fn a_print_is_a_failure_s_only_if_the_code_stops_straight_after_it() {
    let (movs, svc, cbz) = (0x2003, 0xdf02, 0xb108);
    for (between, next, warnings) in
        [(movs, "abort", 0), (svc, "work", 0), (cbz, "abort", 1), (movs, "work", 1)]
    {
        let mut functions = vec![printer("main", 3000, &[between], next)];
        functions.extend([function("printf", 2000, &[]), function(next, 8, &[])]);
        let image = image(&firmware(functions, &[], ""), "", 0);
        assert_eq!(codes(&image).len(), warnings, "{between:x} {next}");
    }
}

#[test]
fn zephyr_s_log_is_processed_by_the_thread_that_writes_to_it_only_after_a_panic() {
    for (caller, warnings) in [("msg_finalize", 0), ("log_process_thread_func", 1)] {
        let functions = vec![
            function("main", 3000, &[caller]),
            function(caller, 8, &["z_impl_log_process"]),
            function("z_impl_log_process", 2000, &[]),
        ];
        let project = firmware(functions, &[], "");
        assert_eq!(codes(&image(&project, "", 0)).len(), warnings, "{caller}");
        assert_eq!(root(&image(&project, "stack", 0), "Reset_Handler")["depth"], RESET + 5008);
    }
}

#[test]
fn the_path_of_a_fault_handler_is_a_failure_s_too() {
    for (handler, warnings) in [("HardFault_Handler", 0), ("UART_IRQ", 1)] {
        let mut functions = parser(3000);
        functions.push(function(handler, 3000, &["parse"]));
        assert_eq!(codes(&image(&firmware(functions, &[handler], ""), "", 0)).len(), warnings);
    }
}

#[test]
fn a_stack_with_no_bound_is_no_fault() {
    assert_eq!(codes(&image(&firmware(recursive("walk"), &[], ""), "--deny-warnings", 0)), NONE);
}

#[test]
fn a_stated_recursion_that_does_not_fit_is_a_warning() {
    let project = firmware(recursive("walk"), &[], "stack.recursion.walk = 39");
    assert_eq!(codes(&image(&project, "", 0)), NONE);
    configure(&project, "stack.recursion.walk = 40");
    assert_eq!(codes(&image(&project, "", 0)), ["warning[stack-overflow]"]);
}

#[test]
fn one_frame_is_one_finding_from_however_many_roots() {
    let mut functions = parser(5000);
    functions.extend(["A_IRQ", "B_IRQ"].map(|name| function(name, 8, &["parse"])));
    let image = image(&firmware(functions, &["A_IRQ", "B_IRQ"], ""), "", 1);
    assert_eq!(codes(&image), ["error[stack-overflow]"]);
    assert_has(
        &image["findings"][0]["notes"].to_string(),
        &["also overflows from `A_IRQ`, `B_IRQ`"],
    );
}

#[test]
fn a_guessed_call_counts_only_for_a_frame_that_fits_no_stack() {
    let with_callback = |frame| {
        let main = function("main", 2000, &["register", "dispatch"]);
        vec![
            main,
            registrar("register", &["callback"]),
            dispatcher("dispatch"),
            function("callback", frame, &[]),
        ]
    };
    assert_eq!(codes(&image(&firmware(with_callback(3000), &[], ""), "", 0)), NONE);
    let project = firmware(with_callback(5000), &[], "");
    assert_eq!(image(&project, "", 1)["findings"][0]["symbol"], "callback");
    configure(&project, "stack.tasks.callback = '8K'");
    assert_eq!(codes(&image(&project, "", 0)), NONE);
}

#[test]
fn each_task_is_held_against_its_own_stack() {
    let mut functions = parser(8);
    functions.extend([function("logger", 1000, &[]), function("blink", 400, &["format"])]);
    functions.extend([function("format", 400, &[]), function("network", 6000, &[])]);
    let project =
        firmware(functions, &[], "stack.tasks = { logger = 512, blink = 640, network = '8K' }");
    let image = image(&project, "", 1);
    assert_eq!(codes(&image), ["error[stack-overflow]", "warning[stack-overflow]"]);
    assert_eq!(
        [&image["findings"][0]["symbol"], &image["findings"][1]["symbol"]],
        ["logger", "blink"]
    );
    assert_has(&image["findings"][0].to_string(), &["the stack of task `logger` has 512 B"]);
}

#[test]
fn allow_accepts_it_by_the_function_s_name() {
    let functions =
        vec![function("main", 8, &["_ZN3dsp3firEPfi"]), function("_ZN3dsp3firEPfi", 5000, &[])];
    let project =
        firmware(functions, &[], "allow = { code = 'stack-overflow', symbol = 'dsp::fir' }");
    assert_eq!(codes(&image(&project, "--deny-warnings", 0)), NONE);
}

#[test]
fn an_image_that_cannot_be_analysed_is_left_alone_until_it_has_a_budget() {
    let stripped = linked(4);
    stripped.objcopy(&["--strip-all", "fw.elf"]);
    let risc_v = Project::new(Linker::Lld);
    risc_v.write("link.ld", SCRIPT);
    risc_v.link(&[&Object::startup(Target::RiscV32)], &[]);
    for project in [stripped, risc_v] {
        configure(&project, "stack.recursion.walk = 8");
        assert_eq!(codes(&image(&project, "--deny-warnings --report size.html", 0)), NONE);
        configure(&project, "stack.max = '1K'");
        assert_has(&run(&project, "").expect_status(2).stderr, &["budgets.toml:4:13"]);
    }
}
