//! `init` in a project that make builds.

use size_check_testkit::Project;

use crate::support::*;

const MAKEFILE: &str = "\
CC = arm-none-eabi-gcc
CFLAGS = -mcpu=cortex-m4 -mthumb -Os -g -ffreestanding
all: build/app.bin
%.bin: %.elf
\tarm-none-eabi-objcopy -O binary $< $@
build/%.o: src/%.c
\t@mkdir -p build
\t$(CC) $(CFLAGS) -c $< -o $@
build/%.elf: build/main.o build/startup.o
\t@$(CC) $(CFLAGS) -nostdlib $^ -Llib -L ld -Tlink.ld \\
\t  -Wl,-Map=build/$*.map,--defsym=BUILD_NUMBER=7 -o $@
.SECONDARY:
";

fn make_project(makefile: &str) -> Project {
    let project = c_sources();
    project.write("Makefile", makefile);
    // It fits the ELF as well, so only the makefile can tell.
    project.write("ld/large.ld", project.read_text("ld/link.ld").replace("128K", "512K"));
    project
}

#[test]
#[ignore = "needs make, git and arm-none-eabi-gcc"]
fn built_or_not_the_makefile_names_the_script_and_the_map() {
    let (fresh, built) = (make_project(MAKEFILE), make_project(MAKEFILE));
    built.run("make", &[]).expect_status(0);
    let budgets = init(&fresh, &[]);
    assert_eq!(budgets, init(&built, &[]));
    let keys = "[image.app]\nbuild = [\"make\"]\nelf = \"build/app.elf\"\n\
                linker-script = \"ld/link.ld\"\nmap = \"build/app.map\"\n\n";
    assert_has(&budgets, &[keys]);

    fresh.write(".gitignore", "build/\n");
    commit_all(&fresh);
    let report = size_check(&fresh, &["--against", "HEAD", "--format", "json"], 0).json();
    assert_eq!(report["images"][0]["regions"][0]["delta"], 0);
}

#[test]
#[ignore = "needs make and arm-none-eabi-gcc"]
fn an_elf_outside_the_default_goal_is_built_by_name() {
    let project = make_project(&format!("help:\n\t@echo make all\n{MAKEFILE}"));
    project.run("make", &["all"]).expect_status(0);
    assert_has(&init(&project, &[]), &[r#"build = ["make", "build/app.elf"]"#]);
}

#[test]
#[ignore = "needs make and arm-none-eabi-gcc"]
fn a_given_command_is_run_asked_and_kept() {
    let project = make_project(&MAKEFILE.replace("link.ld", "$(BOARD).ld"));
    let budgets = init(&project, &["--", "make", "BOARD=large"]);
    assert_has(&budgets, &[r#"build = ["make", "BOARD=large"]"#, r#""ld/large.ld""#]);
}

#[test]
#[ignore = "needs make and arm-none-eabi-gcc"]
fn asking_make_remakes_nothing() {
    let project = make_project(&format!("{MAKEFILE}include made.mk\nmade.mk:\n\techo '#' >>$@\n"));
    project.run("make", &[]).expect_status(0);
    project.write("vendor/radio.elf", project.read("build/app.elf"));
    let run = size_check(&project, &["init", "--no-build"], 0);
    assert_has(&run.stderr, &["left out `vendor/radio.elf`"]);
    assert_eq!(project.read_text("made.mk"), "#\n");
}

#[test]
#[ignore = "needs make and arm-none-eabi-gcc"]
fn a_link_in_an_up_to_date_recursive_make_is_found_with_its_parent_s_variables() {
    let parents = [
        "all:\n\t$(MAKE) -C app\n",
        "all:\n\t@$(MAKE) -s --no-print-directory -C app\n",
        "all:\n\tset -e; for d in app; do \\\n\t  $(MAKE) -C $$d || exit 1; \\\n\tdone\n",
        "all:\n\techo app; (cd app && V=1 $(MAKE))\n",
        "app/build/app.elf: src/main.c\n\tcd app && $(MAKE)\n",
    ];
    for parent in parents {
        let project = make_project(&format!("export BOARD = large\n{parent}"));
        let inner = MAKEFILE.replace("src/", "../src/").replace("ld -Tlink", "../ld -T$(BOARD)");
        project.write("app/Makefile", format!("BOARD ?= link\n{inner}"));
        project.run("make", &[]).expect_status(0);
        let keys =
            "build = [\"make\"]\nelf = \"app/build/app.elf\"\nlinker-script = \"ld/large.ld\"\n";
        assert_has(&init(&project, &[]), &[keys]);
    }
}

#[test]
#[ignore = "needs make and arm-none-eabi-gcc"]
fn the_script_and_the_map_are_those_that_ld_chose() {
    for map in ["%.map", "%", "build"] {
        let project =
            make_project(&MAKEFILE.replace("-Tlink.ld", "@options").replace("build/$*.map", map));
        project.write("options", "-Wl,--default-script=ld/large.ld\n-T link.ld\n");
        let keys = "linker-script = \"ld/link.ld\"\nmap = \"build/app.elf.map\"\n";
        assert_has(&init(&project, &[]), &[keys]);
    }
}

#[test]
#[ignore = "needs make and arm-none-eabi-gcc"]
fn a_dry_run_executes_no_recipe_line_that_does_more_than_start_make() {
    let lines = [
        "rm -rf build && $(MAKE) all",
        "for n in a b; do $(MAKE) all && cp build/app.elf $$n.elf; done",
        "$(MAKE) all >build/app.map",
        "+touch a.elf",
    ];
    for line in lines {
        let project = make_project(&format!("release:\n\t{line}\n{MAKEFILE}"));
        project.run("make", &["all"]).expect_status(0);
        let outputs = || ["build/app.elf", "build/app.map"].map(|file| project.read(file));
        let before = outputs();
        assert_has(&init(&project, &["--no-build"]), &[r#""ld/link.ld""#]);
        assert!(outputs() == before && !project.path("a.elf").exists(), "{line}");
    }
}

#[test]
#[ignore = "needs make and arm-none-eabi-gcc"]
fn a_dry_run_still_evaluates_shell_calls() {
    let makefile = MAKEFILE.replace("-Tlink.ld", "-T$(NOW)$(LATER)");
    let project =
        make_project(&format!("NOW := $(shell echo lar)\nLATER = $(shell echo ge.ld)\n{makefile}"));
    assert_has(&init(&project, &[]), &[r#""ld/large.ld""#]);
}

#[test]
#[ignore = "needs make and arm-none-eabi-gcc"]
fn of_several_boards_the_one_that_the_command_links_is_taken() {
    let project = make_project(&MAKEFILE.replace("build", "bin/$(OUT)"));
    project.write("Makefile", format!("OUT = for-$(BOARD)\n{}", project.read_text("Makefile")));
    for board in ["BOARD=a", "BOARD=b", "BOARD=c"] {
        project.run("make", &[board]).expect_status(0);
    }
    let budgets = init(&project, &["--", "make", "BOARD=b"]);
    assert_has(&budgets, &["elf = \"bin/for-b/app.elf\"\nlinker-script = \"ld/link.ld\""]);
    assert_eq!(budgets.matches("elf =").count(), 1);
}

#[test]
#[ignore = "needs make and arm-none-eabi-gcc"]
fn a_library_with_a_makefile_beside_the_program_s_is_pointed_out() {
    let project = c_sources();
    let makefile =
        MAKEFILE.replace("src/", "../src/").replace("-Llib -L ld", "-L../hal/lib -L../ld");
    project.write("app/Makefile", makefile);
    project.write("hal/Makefile", "");
    project.write("hal/lib/libhal.a", "!<arch>\n");
    project.run("make", &["-C", "app"]).expect_status(0);
    assert_has(&init(&project, &[]), &["the libraries of `hal`"]);
}
