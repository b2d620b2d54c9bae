//! The causes that a change is put down to.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;
use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Object, Project, Run, SCRIPT, Section, Target};

const DIFF: &str = "diff old.elf new.elf -T link.ld";
const MAPS: &str = "--old-map old.map --map new.map";
const RETURN: &[u8] = &[0x70, 0x47];

/// A function of `size` bytes.
fn function(name: &str, size: usize, callees: &[&str]) -> Section {
    let calls = callees.iter().fold(Section::function(name), |it, callee| it.call(callee));
    calls.nops(size - 4 * callees.len() - RETURN.len()).instructions(RETURN)
}

/// `library` goes into an object that has the name of one of the toolchain's.
fn build(project: &Project, name: &str, own: Vec<Section>, library: Vec<Section>) {
    project.write("link.ld", SCRIPT);
    let start = Object::new(Target::CortexM)
        .named("start.o")
        .with(Section::vector_table(".isr_vector", "_estack", "Reset_Handler"))
        .with(Section::reset_handler(Target::CortexM, &["main"]))
        .with(function("Default_Handler", 4, &[]));
    let objects = [&start, &object("app.c", own), &object("crt0.c", library)];
    project.link(&objects, &["-o", &format!("{name}.elf"), &format!("-Map={name}.map")]);
}

/// Each as `delta description`.
fn causes(image: &Value, name: &str) -> Vec<String> {
    let causes = list(&region(image, name)["causes"]).iter();
    causes.map(|it| format!("{} {}", it["delta"], it["description"].as_str().unwrap())).collect()
}

/// `main` grows, `retired` goes, and a new function calls the library.
fn with_a_feature(project: &Project) {
    let old = vec![function("main", 40, &["retired", "known"]), function("retired", 100, &[])];
    build(project, "old", old, vec![function("known", 60, &[])]);
    let feature = Section::function("feature").load_address("state").call("helper").call("__print");
    let own = vec![
        function("main", 48, &["feature", "known"]),
        feature.nops(2).instructions(RETURN),
        function("helper", 200, &[]),
        Section::zeroed("state", 64),
    ];
    let library = vec![
        function("known", 60, &[]),
        function("__print", 400, &["__digits", "known"]),
        function("__digits", 3000, &[]),
    ];
    build(project, "new", own, library);
}

#[test]
fn a_new_symbol_goes_under_the_reference_that_brought_it_in() {
    for project in Project::per_linker() {
        with_a_feature(&project);
        run(&project, "old.elf -T link.ld --map old.map --save-baseline old.json").expect_status(0);
        let gate = "new.elf -T link.ld --map new.map --baseline old.json";
        for command in [&format!("{DIFF} {MAPS}"), gate] {
            let report = image(&project, command, 0);
            assert_adds_up(&report, "delta");
            let expected = [
                "3400 `__print` and 1 symbol that only it keeps",
                "220 `feature` and 1 symbol that only it keeps",
                "-100 `retired` in app.o, gone",
                "8 `main` in app.o grew",
            ];
            assert_eq!(causes(&report, "FLASH"), expected, "{command}");
            assert_eq!(causes(&report, "RAM"), ["64 `state`, which only `feature` keeps"]);
        }
    }
}

#[test]
fn findings_and_the_comment_lead_with_the_causes() {
    let project = Project::new(Linker::Lld);
    with_a_feature(&project);
    let gate = "new.elf -T link.ld --map new.map --max FLASH=1K";
    let first_note = |arguments: &str| {
        let report = image(&project, &format!("{gate} {arguments}"), 1);
        report["findings"][0]["notes"][0].as_str().unwrap().to_owned()
    };
    let keeps = "3,400 B  `__print` and 1 symbol that only it keeps";
    assert!(first_note("--baseline old.elf").starts_with(&format!("causes:\n+{keeps}")));
    assert!(first_note("").starts_with(&format!("what keeps the most:\n{keeps}")));

    let comment = run(&project, &format!("{gate} --baseline old.elf --format markdown")).stdout;
    let (open, folded) = comment.split_once("<details>").unwrap();
    assert_has(open, &["\n- **+3,400 B** `FLASH`: `__print` and 1 symbol that only it keeps\n"]);
    assert_has(folded, &["`__digits`"]);
}

#[test]
fn what_two_new_calls_share_is_not_said_to_be_kept_by_one() {
    let project = Project::new(Linker::Lld);
    build(&project, "old", vec![function("main", 40, &[])], vec![]);
    let library = vec![
        function("__near", 100, &["__core"]),
        function("__far", 100, &["__between"]),
        function("__between", 20, &["__core"]),
        function("__core", 2000, &[]),
    ];
    build(&project, "new", vec![function("main", 40, &["__far", "__near"])], library);
    let expected = [
        "2100 `__near` and 1 symbol that it brings in",
        "120 `__far` and 1 symbol that only it keeps",
    ];
    assert_eq!(causes(&image(&project, &format!("{DIFF} {MAPS}"), 0), "FLASH"), expected);
}

#[test]
fn without_a_graph_the_causes_come_from_the_rows() {
    let project = Project::new(Linker::Lld);
    with_a_feature(&project);
    for name in ["old", "new"] {
        let save = format!("{name}.elf -T link.ld --map {name}.map --save-baseline {name}.json");
        run(&project, &save).expect_status(0);
    }
    let saved = image(&project, "diff old.json new.json", 0);
    assert_adds_up(&saved, "delta");
    assert_eq!(causes(&saved, "FLASH")[1], "220 `helper` and 1 more symbol in app.o");

    project.objcopy(&["--strip-all", "new.elf"]);
    assert_adds_up(&image(&project, DIFF, 0), "delta");
    let same = image(&project, "diff old.elf old.elf -T link.ld", 0);
    assert_eq!(region(&same, "FLASH")["causes"], Value::Array(Vec::new()));
    assert!(region(&image(&project, "old.elf -T link.ld", 0), "FLASH")["causes"].is_null());
}

#[test]
fn the_causes_of_any_change_add_up_and_come_largest_first() {
    const NAMES: [&str; 8] = ["main", "a", "b", "c", "__d", "__e", "__f", "__g"];
    let functions = prop::collection::vec((0..900usize, any::<u8>(), any::<bool>()), NAMES.len());
    let config = Config { cases: 12, rng_seed: RngSeed::Fixed(11), ..Config::default() };
    let project = Project::new(Linker::Lld);
    let check = |builds: [Vec<(usize, u8, bool)>; 2]| {
        for (name, all) in ["old", "new"].into_iter().zip(builds) {
            let present = || (0..NAMES.len()).filter(|&at| at == 0 || all[at].2);
            let section = |at: usize| {
                let callees = present().filter(|callee| all[at].1 >> callee & 1 == 1);
                function(
                    NAMES[at],
                    40 + 2 * all[at].0,
                    &callees.map(|it| NAMES[it]).collect::<Vec<_>>(),
                )
            };
            let (own, library): (Vec<_>, Vec<_>) = present().partition(|&at| at < 4);
            let [own, library] = [own, library].map(|it| it.into_iter().map(section).collect());
            build(&project, name, own, library);
        }
        for maps in ["", MAPS, "--map new.map"] {
            let report = image(&project, &format!("{DIFF} {maps}"), 0);
            assert_adds_up(&report, "delta");
            let causes = list(&region(&report, "FLASH")["causes"]).iter();
            assert!(causes.is_sorted_by_key(|it| -it["delta"].as_i64().unwrap().abs()));
        }
        Ok(())
    };
    TestRunner::new(config).run(&[functions.clone(), functions], check).unwrap();
}

fn compile(project: &Project, command: &str) {
    let mut words = command.split_whitespace();
    Run::of(project.command(words.next().unwrap()).args(words)).expect_status(0);
}

const PLAIN_SCRIPT: &str = "ENTRY(start)
MEMORY { FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1M  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 1M }
SECTIONS {
  .text : { *(.text .text.*) } >FLASH
  .rodata : { *(.rodata .rodata.* .data.rel.ro*) *(.got*) } >FLASH
  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } >FLASH
  .data : { *(.data .data.*) } >RAM AT>FLASH
  .bss : { *(.bss .bss.* COMMON) end = .; } >RAM
  /DISCARD/ : { *(.eh_frame* .note.*) }
}";

const GCC: &str = "arm-none-eabi-gcc -mcpu=cortex-m4 -Os -g -flto -nostartfiles -Tlink.ld \
                   --specs=nosys.specs -Wl,--gc-sections,-u,start";

/// `filter` is inlined into `start`, which has `line` as its fourth.
fn c_program(project: &Project, name: &str, steps: &str, line: &str) {
    project.write("link.ld", PLAIN_SCRIPT);
    let filter = format!("extern volatile int port;\nvoid filter(void) {{ {steps} }}\n");
    project.write("dsp/filter.c", filter);
    let start = "#include <stdio.h>\nvolatile int port; char text[32]; void filter(void);";
    project.write("main.c", format!("{start}\nvoid start(void) {{\n{line}\nfilter();\n}}\n"));
    compile(project, &format!("{GCC} main.c dsp/filter.c -o {name}.elf"));
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn a_c_call_has_its_line_and_inlined_growth_its_function() {
    let project = Project::new(Linker::Gnu);
    c_program(&project, "old", "port++;", "text[port] = 1;");
    c_program(&project, "new", &"port++;".repeat(40), r#"snprintf(text, 32, "%d", port);"#);
    let report = image(&project, DIFF, 0);
    assert_adds_up(&report, "delta");
    let flash = region(&report, "FLASH");
    let first = &flash["causes"][0];
    assert_eq!([&first["name"], &first["referenced_at"]], ["snprintf", "main.c:4"]);
    assert!(first["delta"].as_i64().unwrap() * 10 > flash["delta"].as_i64().unwrap() * 9);
    assert_has(
        &causes(&report, "FLASH")[1],
        &["`filter` in dsp/filter.c grew, inlined in `start`"],
    );
}

#[test]
#[ignore = "needs arm-none-eabi-gcc and newlib"]
fn why_and_forbid_find_a_function_that_was_inlined_everywhere() {
    let project = Project::new(Linker::Gnu);
    c_program(&project, "fw", r#"int puts(const char *); port++; puts("up"); port++;"#, "");
    let why = image(&project, "why filter fw.elf", 0);
    let call = &why["referrers"][0];
    assert_eq!(
        [&call["name"], &call["via"], &call["referenced_at"]],
        ["start", "inlined", "main.c:5"]
    );
    assert_eq!(why["inlined_copies"], 1);
    let puts = image(&project, "why puts fw.elf", 0);
    assert_eq!(puts["referrers"][0]["referenced_at"], "dsp/filter.c:2");
    assert!(why["retained"].as_u64() > puts["retained"].as_u64(), "{why:#}");

    configure(&project, "forbid = ['filter']");
    let shown = run(&project, "").expect_status(1).stdout;
    assert_has(&shown, &["`filter` (", "B, inlined)", "main.c:5", "dsp/filter.c:2"]);
    configure(
        &project,
        "forbid = ['filter']\nallow = [{ code = 'forbidden-symbol', symbol = 'filter' }]",
    );
    run(&project, "").expect_status(0);
}

const RUST: &str = "#![no_std]
#![no_main]
use core::{fmt::Write, hint::black_box};
struct Port;
impl Write for Port {
    fn write_str(&mut self, text: &str) -> core::fmt::Result { black_box(text); Ok(()) }
}
#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
#[unsafe(no_mangle)] extern \"C\" fn start() {
    assert!(black_box(true), \"never\");
    LINES
}";

const CRC: &str = "#![no_std]
pub struct Crc([u32; 256]);
impl Crc {
    pub const fn new() -> Self {
        let (mut table, mut at) = ([0; 256], 0);
        while at < 256 { table[at] = (at as u32).wrapping_mul(0x04c1_1db7); at += 1; }
        Self(table)
    }
    pub fn sum(&self, bytes: &[u8]) -> u32 {
        bytes.iter().fold(0, |sum, &byte| self.0[(sum as u8 ^ byte) as usize] ^ (sum >> 8))
    }
}";

fn rust_program(project: &Project, name: &str, lines: &str) {
    let rustc = "rustc --edition=2024 --target=x86_64-unknown-linux-gnu -Copt-level=s -g \
                 -Cpanic=abort -Crelocation-model=static";
    project.write("link.ld", PLAIN_SCRIPT);
    project.write("crc/lib.rs", CRC);
    project.write("main.rs", RUST.replace("LINES", lines));
    compile(project, &format!("{rustc} --crate-type=rlib --crate-name=crc crc/lib.rs"));
    // The C library, which has `memset` on this target, is left out.
    let link = "-Clto=fat --extern crc=libcrc.rlib -Clinker=ld.lld-19 -Clinker-flavor=ld \
                -Clink-arg=-Tlink.ld -Clink-arg=--unresolved-symbols=ignore-all";
    compile(project, &format!("{rustc} {link} main.rs -o {name}.elf"));
}

#[test]
#[ignore = "needs ld.lld-19 and Rust's x86-64 Linux target"]
fn a_rust_change_names_the_formatting_the_crate_and_the_buffer() {
    let project = Project::new(Linker::Lld);
    rust_program(&project, "old", "");
    let lines = "const CRC: crc::Crc = crc::Crc::new(); static mut BUFFER: [u8; 4096] = [0; 4096];
        let bytes = black_box(unsafe { &mut *&raw mut BUFFER }.as_slice());
        let sum = CRC.sum(bytes);
        write!(Port, \"{:.2}\", f32::from_bits(sum)).ok();";
    rust_program(&project, "new", lines);
    assert_adds_up(&image(&project, DIFF, 0), "delta");
    let comment = run(&project, "new.elf -T link.ld --baseline old.elf --format markdown").stdout;
    let items: Vec<_> = comment.lines().filter(|line| line.starts_with("- **")).collect();
    assert_has(
        items[0],
        &["`<f32 as core::fmt::Display>::fmt` and ", "first used at `main.rs:14`"],
    );
    assert_has(items[1], &["**+4,096 B** `RAM`", "BUFFER`, first used at `main.rs:12`"]);
    assert_has(items[2], &["**+1,", "the new crate `crc`, first used at `main.rs:13`"]);

    // Each `assert!` inlines a constructor from `core::fmt`, which formats nothing.
    for (name, status) in [("old", 0), ("new", 1)] {
        project.write("fw.elf", project.read(&format!("{name}.elf")));
        for forbidden in ["@rust-fmt", "crc::Crc::sum"] {
            configure(&project, &format!("forbid = ['{forbidden}']"));
            run(&project, "").expect_status(status);
        }
    }
}
