//! Inlined code counts for the file and the crate that it comes from, and stays with its symbol.

use serde_json::Value;
use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project};

pub const SCRIPT: &str = "ENTRY(start)
MEMORY { FLASH (rx) : ORIGIN = 0x1000, LENGTH = 1M  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 1M }
SECTIONS {
  .text : { *(.text .text.*) } >FLASH
  .rodata : { *(.rodata .rodata.* .data.rel.ro*) *(.got*) } >FLASH
  .data : { *(.data .data.*) } >RAM AT>FLASH
  .bss : { *(.bss .bss.* COMMON) } >RAM
  /DISCARD/ : { *(.ARM.exidx* .eh_frame* .note.*) }
}";

pub fn execute(project: &Project, command: &str) {
    let words: Vec<_> = command.split_whitespace().collect();
    project.run(words[0], &words[1..]).expect_status(0);
}

fn flash(project: &Project, arguments: &str, row: &str) -> i64 {
    sizes(&image(project, &format!("top {arguments}"), 0), "FLASH").get(row).map_or(0, |it| *it)
}

/// Twenty stores that each take an instruction or more.
fn stores(store: impl Fn(u32) -> String) -> String {
    (0..20).map(|index| store(1000 + index * 77) + "\n").collect()
}

/// With `parse` from net/parse.c, which has a string, inlined into `start`.
fn c_with_lto(compiler: &str) -> Project {
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT);
    let body = stores(|value| format!("port = {value};"));
    let parse = "extern volatile int port; extern const char *volatile said;
        __attribute__((always_inline)) void parse(void)";
    project.write("net/parse.c", format!("{parse} {{\n{body}said = \"{}\";\n}}\n", "x".repeat(99)));
    let main = "volatile int port; const char *volatile said; void parse(void);
        void start(void) { port = 1; parse(); port = 2; }";
    project.write("main.c", main);
    let link = "-nostdlib -Tlink.ld -Wl,-Map=fw.map -o fw.elf";
    execute(&project, &format!("{compiler} -mcpu=cortex-m4 -Os -flto main.c net/parse.c {link}"));
    configure(&project, "map = 'fw.map'");
    project
}

pub const CLANG: &str = "clang-19 --target=thumbv7em-none-eabi -fuse-ld=lld";

#[test]
#[ignore = "needs GCC, Clang and lld"]
fn what_lto_inlined_counts_for_its_file_and_its_groups() {
    for compiler in ["arm-none-eabi-gcc -mthumb", CLANG] {
        for debug in ["-gdwarf-4", "-gdwarf-5", "-g1"] {
            let project = c_with_lto(&format!("{compiler} {debug}"));
            let [start, text] = ["start", "[constants of start]"].map(|it| flash(&project, "", it));
            let [parse, main] =
                ["net/parse.c", "main.c"].map(|it| flash(&project, "--by file", it));
            assert!(parse >= 220 && main < 40 && text >= 100, "{compiler} {debug}: {parse} {main}");
            assert_eq!(parse + main, start + text);
            let inside = ["parse", "[constants of parse]"];
            let [code, text] = inside.map(|it| flash(&project, "--inside start", it));
            assert!(code >= 120 && text >= 100, "{compiler} {debug}: {code} {text}");
            assert_refused(run(&project, "top --inside parse"), "look inside `start`");

            for (members, used) in
                [("files = ['net']", parse), ("symbols = ['parse']", code + text)]
            {
                for (max, status) in [(used, 0), (used - 1, 1)] {
                    let group = format!("groups.net = {{ {members}, max.FLASH = {max} }}");
                    configure(&project, &format!("map = 'fw.map'\n{group}"));
                    run(&project, "").expect_status(status);
                }
            }
        }
    }
}

#[test]
#[ignore = "needs GCC"]
fn a_baseline_with_no_charges_shows_no_change_by_any_view() {
    let project = c_with_lto("arm-none-eabi-gcc -mthumb -g");
    configure(
        &project,
        "map = 'fw.map'\ngroups.net.files = ['net']\ngroups.app.files = ['main.c']",
    );
    let groups = image(&project, "--save-baseline base.json", 0)["groups"].take();
    let mut saved: Value = serde_json::from_slice(&project.read("base.json")).unwrap();
    saved["format"] = 1.into();
    saved["images"][0].as_object_mut().unwrap().remove("has_charges");
    for entry in saved["images"][0]["regions"][0]["entries"].as_array_mut().unwrap() {
        entry.as_array_mut().unwrap().truncate(6);
    }
    project.write("old.json", saved.to_string());

    for by in EVERY_KIND {
        for sides in ["old.json", "base.json", "old.json base.json", "base.json old.json"] {
            assert_unchanged(&image(&project, &format!("diff {sides} --by {by}"), 0));
        }
    }
    let gate = image(&project, "--baseline old.json --save-baseline again.json", 0);
    for (group, alone) in list(&gate["groups"]).iter().zip(list(&groups)) {
        assert_eq!((&group["used"], &group["delta"]), (&alone["used"], &0.into()));
    }
    assert_eq!(project.read("again.json"), project.read("base.json"));
}

#[test]
#[ignore = "needs GCC"]
fn a_file_with_no_dwarf_keeps_a_group_from_passing_and_the_c_library_does_not() {
    let project = Project::new(Linker::Gnu);
    project.write("link.ld", SCRIPT);
    project.write("net/a.c", "const char small[10] = {1};");
    project.write("net/b.c", "const char big[2000] = {1};");
    let main = "#include <stdlib.h>\nextern const char small[], big[]; volatile double at;
        int start(int i) { return small[i] + big[i] + at / i + strtol(big, 0, i); }";
    project.write("main.c", main);
    let gcc = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m4 -Os";
    let check = |debug: &str, max: u32| {
        execute(&project, &format!("{gcc} {debug} -c net/b.c -o b.o"));
        let link = "-nostartfiles -Tlink.ld -Wl,-Map=fw.map -o fw.elf";
        execute(&project, &format!("{gcc} -g main.c net/a.c b.o {link}"));
        let group = format!("groups.net = {{ files = ['net/**'], max.FLASH = {max} }}");
        configure(&project, &format!("map = 'fw.map'\n{group}"));
        run(&project, "")
    };
    assert_refused(check("-g0", 2009), "may also own 2,000 B that have no source path");
    check("-g0", 2010).expect_status(0);
    check("-g", 2009).expect_status(1);
    check("-g", 2010).expect_status(0);
}

#[test]
#[ignore = "needs GCC for Arm, and Clang"]
fn a_string_whose_address_is_loaded_ahead_of_a_loop_stays_with_the_inlined_code() {
    let project = c_with_lto("arm-none-eabi-gcc -g");
    let body = format!("const char *p = \"{}\"; while (*p) port = *p++;", "page ".repeat(400));
    project
        .write("net/parse.c", format!("extern volatile int port; void parse(void) {{ {body} }}"));
    let main = "volatile int port; void parse(void); void start(void) { for (;;) parse(); }";
    project.write("main.c", main);
    let link =
        "-mcpu=cortex-m4 -flto main.c net/parse.c -nostdlib -Tlink.ld -Wl,-Map=fw.map -o fw.elf";
    let clang = "clang-19 --target=thumbv7em-none-eabi -fuse-ld=lld";
    for compiler in ["arm-none-eabi-gcc -O2".into(), format!("{clang} -O2"), format!("{clang} -Os")]
    {
        execute(&project, &format!("{compiler} -g {link}"));
        assert!(flash(&project, "--by file", "net/parse.c") > 2000, "{compiler}");
    }
}

#[test]
#[ignore = "needs rustc's x86-64 Linux target and lld"]
fn what_core_inlines_for_a_crate_counts_for_that_crate() {
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT);
    let body = stores(|value| format!("port.write_volatile({value});"));
    let library = "#![no_std]\n#[inline(always)] pub unsafe fn send(port: *mut u32)";
    project.write("net/src/lib.rs", format!("{library} {{\n{body}}}\n"));
    let main = "#![no_std] #![no_main]
        #[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
        #[no_mangle] extern \"C\" fn rust_eh_personality() {}
        #[no_mangle] unsafe extern \"C\" fn start(port: *mut u32) { net::send(port) }";
    project.write("src/main.rs", main);
    configure(&project, "");
    for debug in ["2", "1", "line-tables-only"] {
        let rustc = format!(
            "rustc --edition 2021 --target x86_64-unknown-linux-gnu -Crelocation-model=static \
             -Cpanic=abort -Copt-level=s -Cdebuginfo={debug}"
        );
        execute(&project, &format!("{rustc} --crate-type lib --crate-name net net/src/lib.rs"));
        let link = "-Clinker=ld.lld-19 -Clinker-flavor=ld -Clink-arg=-Tlink.ld -o fw.elf";
        execute(&project, &format!("{rustc} src/main.rs --extern net=libnet.rlib {link}"));
        // Each store is an instruction of six bytes.
        assert_eq!(flash(&project, "--by library", "net"), 120, "{debug}");
        assert_eq!(flash(&project, "--by file", "net/src/lib.rs"), 120, "{debug}");
        assert!(flash(&project, "", "start") > 120);
    }
}

#[test]
#[ignore = "needs GCC"]
fn each_copy_of_a_headers_static_has_a_row_and_counts_for_the_header() {
    let project = Project::new(Linker::Lld);
    project.write("link.ld", SCRIPT);
    let body = stores(|value| format!("port = {value};"));
    project.write("mix.h", format!("extern volatile int port; static void mix(void) {{ {body} }}"));
    project.write("a.c", "#include \"mix.h\"\nvolatile int port; void start(void) { mix(); }");
    project.write("b.c", "#include \"mix.h\"\nvoid other(void) { mix(); }");
    execute(&project, "arm-none-eabi-gcc -mthumb -g a.c b.c -nostdlib -Tlink.ld -o fw.elf");
    configure(&project, "");
    let size = flash(&project, "--by file", "mix.h") / 2;

    let top = image(&project, "top --report size.html", 0);
    let rows = top["regions"][0]["rows"].as_array().unwrap().iter();
    let copies = rows.filter(|row| row["name"] == "mix");
    let copies: Vec<_> = copies.map(|it| (it["file"].as_str(), it["size"].as_i64())).collect();
    assert_eq!(copies, ["mix.h", "mix.h (in b.c)"].map(|file| (Some(file), Some(size))));

    // Format 1 has the same entries without their charges, and with the header alone.
    run(&project, "--save-baseline new.json").expect_status(0);
    let mut old: Value = project.read_text("new.json").replace(" (in b.c)", "").parse().unwrap();
    old["format"] = 1.into();
    old["images"][0].as_object_mut().unwrap().remove("has_charges");
    for entry in old["images"][0]["regions"][0]["entries"].as_array_mut().unwrap() {
        entry.as_array_mut().unwrap().truncate(6);
    }
    project.write("old.json", old.to_string());
    for baseline in ["old.json", "new.json"] {
        let diff = image(&project, &format!("diff {baseline}"), 0);
        assert_eq!(diff["regions"][0]["rows"], Value::Array(Vec::new()), "{baseline}");
    }
}
