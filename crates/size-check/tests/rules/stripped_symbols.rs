//! Rules about symbols, on an ELF that has lost its local ones.

use size_check_testkit::cli::program;
use size_check_testkit::firmware::{Firmware, Report};
use size_check_testkit::{Linker, Project, Run, Section, Symbol};

const FORBID: &str = "forbid = ['debug_*']";

fn with_statics() -> Firmware {
    let door = Section::new(".text.door", "ax").symbol(Symbol::function("debug_door").local());
    let key = Section::new(".data.key", "aw").symbol(Symbol::object("debug_key").local());
    Firmware::cortex_m().with(door.instructions(&[0x70, 0x47])).with(key.fill(64, 7))
}

#[test]
fn no_rule_passes_that_a_discarded_static_could_break() {
    let rules = [
        FORBID,
        "place = [{ symbol = 'debug_k*', region = 'FLASH' }]",
        "groups.debug = { symbols = ['debug_*', 'Reset_Handler'], max.RAM = 60 }",
        "place = [{ symbol = '*e*', region = 'FLASH' }]\nallow = [{ code = 'misplaced' }]",
        "max-unused = 560",
    ];
    let stripped = with_statics().builds().inspect(|it| it.project.objcopy(&["-x", "fw.elf"]));
    for build in with_statics().flag("-x").builds().chain(stripped) {
        for keys in rules {
            build.check_stating(keys).assert_unchecked("local symbols were stripped");
        }
        // These verdicts hold whatever the statics were called.
        build.check_stating("forbid = ['debug_*', 'table']").only("error[forbidden-symbol]");
        build.check_stating("groups.all = { symbols = ['*'], max.RAM = '1K' }").assert_sound();
        build.check_stating("max-unused = '1K'").assert_sound();
    }
}

#[test]
fn an_elf_that_has_no_statics_is_not_taken_for_a_stripped_one() {
    let strings = Section::new(".rodata.text", "a").bytes(b"no symbol names a string");
    Firmware::cortex_m()
        .with(strings)
        .builds()
        .for_each(|it| it.check_stating(FORBID).assert_sound());
}

#[test]
#[ignore = "needs GCC for Arm and for x86-64"]
fn dwarf_names_what_was_discarded() {
    let project = Project::new(Linker::Gnu);
    let source = "volatile int at; const char *volatile text;
        #ifdef STATICS
        static const char debug_key[40] = {1, 2};
        static __attribute__((noinline)) int debug_door(int x) { return debug_key[x] * at; }
        #else
        #define debug_door
        #endif
        int _start(void) { text = \"a string\"; return debug_door(at); }";
    project.write("a.c", source);
    for tools in ["arm-none-eabi-", ""] {
        let status = |flags: &str, strip: &str, pattern: &str| {
            let build = format!("{tools}gcc -Os -nostdlib -static a.c {flags} -o fw.elf");
            let strip = format!("{tools}objcopy {strip} fw.elf");
            project.run("sh", &["-c", &format!("{build} && {strip}")]).expect_status(0);
            let image = "[image.fw]\nelf = 'fw.elf'\nlinker-script = []";
            project.write("budgets.toml", format!("{image}\nforbid = ['{pattern}']"));
            let mut gate = project.command(program());
            Report::new(Run::of(gate.args(["--format", "json"]))).status()
        };
        for (flag, strip) in [("-Wl,-x", ""), ("", "-x --keep-section=.debug*")] {
            let status =
                |flags, pattern| status(&format!("-DSTATICS {flag} {flags}"), strip, pattern);
            let with_dwarf = ["debug_door", "debug_key", "other"].map(|name| status("-g", name));
            assert_eq!(with_dwarf, [1, 1, 0], "{tools}gcc {flag} {strip}");
            assert_eq!([status("-g1", "debug_key"), status("", "debug_door")], [2, 2]);
        }
        assert_eq!(status("-DSTATICS -g", "-N debug_door", "debug_door"), 1);
        assert_eq!(status("-DSTATICS", "-g", "other"), 0);
        assert_eq!([status("", "", "debug_*"), status("-g -Wl,-x", "", "debug_*")], [0, 0]);
    }
}

#[test]
#[ignore = "needs GCC for Arm"]
fn a_variable_that_is_not_loaded_is_no_stripped_symbol_in_flash_at_0() {
    let project = Project::new(Linker::Gnu);
    project.write(
        "a.c",
        "__attribute__((section(\".tags\"))) const char tag = 1; void _start(void) {}",
    );
    let sections = ".text : { LONG(0x20001000) *(.text*) } >FLASH .tags 1 (INFO) : { *(.tags) }";
    project.write(
        "a.ld",
        format!("MEMORY {{ FLASH : ORIGIN = 0, LENGTH = 4K }} SECTIONS {{ {sections} }}"),
    );
    let build =
        "arm-none-eabi-gcc -mcpu=cortex-m4 -Os -g -nostdlib -T a.ld -e _start a.c -o fw.elf";
    project.run("sh", &["-c", build]).expect_status(0);
    project.write(
        "budgets.toml",
        "[image.fw]\nelf = 'fw.elf'\nlinker-script = 'a.ld'\nmax-unused = 0",
    );
    Run::of(&mut project.command(program())).expect_status(0);
}
