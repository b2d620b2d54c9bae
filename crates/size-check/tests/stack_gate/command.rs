//! `size-check stack`.

use size_check_testkit::cli::{assert_has, assert_refused, image, list, run};
use size_check_testkit::{Project, Section};

use crate::support::*;

/// 60 handlers: 20 call one function, 39 differ in their frames, and `USB_IRQ` is the deepest.
fn with_many_handlers() -> Project {
    let alike: Vec<_> = (0..20).map(|it| format!("DMA{it}_IRQ")).collect();
    let unlike: Vec<_> = (1..40).map(|it| format!("TIM{it}_IRQ")).collect();
    let mut functions = parser(200);
    functions.extend(alike.iter().map(|name| function(name, 8, &["serve"])));
    functions.extend(unlike.iter().zip(1..).map(|(name, it)| function(name, it * 8, &[])));
    functions.extend([function("serve", 400, &[]), function("USB_IRQ", 16, &["serve"])]);
    let handlers = alike.iter().chain(&unlike).map(String::as_str).chain(["USB_IRQ"]);
    firmware(functions, &handlers.collect::<Vec<_>>(), "")
}

#[test]
fn each_path_and_the_nesting_add_up_to_their_depths() {
    let mut functions = parser(200);
    functions.push(function("UART_IRQ", 24, &["parse"]));
    let image = image(&firmware(functions, &["UART_IRQ"], ""), "stack", 0);
    let (stack, reset, handler) =
        (&image["stack"], root(&image, "Reset_Handler"), root(&image, "UART_IRQ"));
    assert_eq!(names(&reset["path"]), ["Reset_Handler", "main", "parse"]);
    assert_eq!((&reset["kind"], &reset["bounded"]), (&"reset".into(), &true.into()));
    assert_eq!((&handler["kind"], &handler["vectors"][0]), (&"handler".into(), &16.into()));
    let sum = |all| list(all).iter().map(|it| it["bytes"].as_u64().unwrap()).sum::<u64>();
    assert_eq!([sum(&reset["path"]), sum(&handler["path"])], [depth_with(200), 224]);
    assert_eq!([&reset["depth"], &handler["depth"]], [depth_with(200), 224]);
    assert_eq!(stack["worst"], depth_with(200) + EXCEPTION + 224);
    assert_eq!(stack["worst"], sum(&stack["nesting"]));
    assert_eq!([&stack["room"], &reset["stack_size"]], [ROOM, ROOM]);
    assert_eq!(names(&stack["frames"])[..3], ["parse", "UART_IRQ", "main"]);
}

#[test]
fn sixty_handlers_are_folded_into_a_short_report_and_json_has_them_all() {
    let project = with_many_handlers();
    let text = run(&project, "stack").expect_status(0).stdout;
    assert!(text.lines().count() < 60 && text.lines().all(|it| it.chars().count() <= 80), "{text}");
    assert_has(&squeezed(&text), &["DMA0_IRQ 20 handlers 408 B", "[33 more] handlers ≤ 264 B"]);
    assert_has(&squeezed(&run(&project, "stack -n 0").stdout), &["TIM1_IRQ handler 8 B"]);
    assert_eq!(list(&image(&project, "stack", 0)["stack"]["roots"]).len(), 61);
}

#[test]
fn a_root_is_opened_by_its_name_or_by_a_pattern() {
    let project = with_many_handlers();
    let text = squeezed(&run(&project, "stack --root DMA7_IRQ").expect_status(0).stdout);
    assert_has(&text, &["DMA7_IRQ 408 B of 4,096 B", "400 B 408 B serve", "exception 23."]);
    assert!(!text.contains("Reset_Handler"), "{text}");
    let picked = image(&project, "stack --root TIM1?_IRQ --root Reset*", 0);
    assert_eq!(list(&picked["stack"]["roots"]).len(), 11);
    assert_refused(run(&project, "stack --root USB_IQR"), "did you mean `USB_IRQ`?");
}

#[test]
fn the_small_frames_of_a_long_path_are_summed_up_until_its_root_is_opened() {
    let link = |it: usize| {
        function(&format!("f{it}"), if it == 30 { 808 } else { 8 }, &[&format!("f{}", it + 1)])
    };
    let mut functions: Vec<Section> = (0..40).map(link).collect();
    functions.extend([function("main", 8, &["f0"]), function("f40", 16, &[])]);
    let project = firmware(functions, &[], "");
    let short = squeezed(&run(&project, "stack").stdout);
    assert_has(&short, &["208 B 256 B [26 more] 808 B 1,064 B f30", "16 B 1,152 B f40"]);
    assert_has(&squeezed(&run(&project, "stack --root Reset_Handler").stdout), &["8 B 184 B f20"]);
}

#[test]
fn a_root_with_no_bound_has_its_deepest_known_path_and_the_cause() {
    let project = firmware(recursive("walk"), &[], "");
    let image = image(&project, "stack", 0);
    let reset = root(&image, "Reset_Handler");
    assert_eq!((&reset["bounded"], &reset["depth"]), (&false.into(), &depth_with(104).into()));
    assert!(image["stack"]["worst"].is_null() && image["stack"]["left"].is_null());
    assert_eq!(reset["obstacles"][0]["annotation"], "recursion");
    let text = squeezed(&run(&project, "stack").stdout);
    assert_has(&text, &["≥ 128 B 4,096 B unbounded", "recursion: `walk` calls itself"]);
}

#[test]
fn an_image_that_cannot_be_analysed_is_refused() {
    let project = firmware(parser(200), &[], "");
    project.objcopy(&["--strip-all", "fw.elf"]);
    assert_refused(run(&project, "stack"), "symbol");
}

#[test]
fn a_name_stays_text_in_every_format() {
    let name = "::x\u{9b}2J\u{202e}##[a]`<b>|";
    let project = firmware(recursive(name), &[], "stack.max = 64");
    for format in ["table", "markdown", "github", "junit", "json", "html"] {
        for command in ["stack", ""] {
            let run = run(&project, &format!("{command} --format {format}"));
            let log = run.stdout + &run.stderr;
            assert!(!["\u{9b}", "\u{202e}", "##[a"].iter().any(|it| log.contains(it)), "{log}");
            assert!(format != "html" || !log.replace(&run.stderr, "").contains("<b>|"), "{log}");
        }
    }
}
