//! An `elf` that the build no longer makes. The builds here copy `fw.elf` in place of a link.
#![cfg(unix)]

use std::fs::File;
use std::time::{Duration, SystemTime};

use size_check_testkit::cli::*;
use size_check_testkit::{Linker, Project};

/// It has passed once, an hour ago.
fn built_by(command: &str, file: &str, recipe: &str) -> Project {
    let project = linked(4);
    let image = "[image.app]\nelf = 'out/app.elf'\nlinker-script = 'link.ld'";
    project.write("budgets.toml", format!("{image}\nbuild = {command}"));
    project.write(file, recipe);
    project.write("out/.keep", "");
    size_check(&project, &[], 0);
    let earlier = SystemTime::now() - Duration::from_secs(3600);
    for file in ["fw.elf", "out/app.elf"] {
        File::open(project.path(file)).unwrap().set_modified(earlier).unwrap();
    }
    project
}

#[test]
fn a_script_that_writes_another_name_leaves_a_stale_elf() {
    let script = "cp f?.elf out/app.elf";
    let project = built_by("['sh', 'build.sh']", "build.sh", script);
    project.write("build.sh", script.replace("app.elf", "my-app.elf"));
    // The two are still the same, so the verdict holds.
    size_check(&project, &[], 0);
    link_with_constant(&project, 4000, &[]);
    let complaint = size_check(&project, &[], 2).stderr;
    assert_has(&complaint, &["`out/app.elf` is left from", "`out/my-app.elf`", "budgets.toml:2"]);
    size_check(&project, &["--no-build"], 0);
}

#[test]
fn a_build_that_goes_by_content_may_leave_its_elf_older_than_all_else() {
    let scripts = [
        "O=out; cmp -s fw.elf $O/app.elf || cp fw.elf $O/app.elf; cp variant.elf out/b.elf",
        "for n in app; do cmp -s fw.elf out/$n.elf || cp fw.elf out/$n.elf; done; cp variant.elf out/b.elf",
    ];
    for script in scripts {
        let project = built_by("['sh', 'build.sh']", "build.sh", &format!("{script}; true"));
        link_with_constant(&project, 4000, &["-o", "variant.elf"]);
        size_check(&project, &[], 0);
        link_with_constant(&project, 4, &[]);
        size_check(&project, &[], 0);
    }
}

const MAKEFILE: &str = "all: out/app.elf\nout/app.elf: data\n\tmkdir -p $(@D); cat f?.elf >$@\n\
                        data: $(wildcard *.o)\n\ttouch $@\nclean:\n\trm -f *.o\n";

#[test]
#[ignore = "needs make"]
fn a_makefile_whose_output_is_renamed_or_moved_leaves_a_stale_elf() {
    for (file, new) in
        [("Makefile", "out/v2.elf"), ("Makefile", "new/app.elf"), ("inner.mk", "out/app.axf")]
    {
        let recursive = "all:\n\t$(MAKE) -f inner.mk\n";
        let command =
            if file == "Makefile" { "['make', '-s']" } else { "['nice', 'make', '-f', 'top.mk']" };
        let project = built_by("['make', '-s']", "Makefile", MAKEFILE);
        project.write("top.mk", recursive);
        std::fs::remove_file(project.path("Makefile")).unwrap();
        project.write(
            "budgets.toml",
            project.read_text("budgets.toml").replace("['make', '-s']", command),
        );
        project.write(file, MAKEFILE.replace("out/app.elf", new).replace("*.o\n", "out/app.elf\n"));
        link_with_constant(&project, 4000, &[]);
        for _ in 0..2 {
            assert_has(&size_check(&project, &[], 2).stderr, &[&format!("makes `{new}` instead")]);
        }
    }
}

#[test]
#[ignore = "needs make"]
fn make_may_leave_its_elf_older_than_a_variant_and_than_the_makefile() {
    let variant = "all: out/b.elf\nout/b.elf: variant.o\n\tcat varia*.elf >$@\nvariant.o:\n";
    let rules = [
        "all: out/app.elf\nout/app.elf: fw.elf\n\tcp $< $@\n",
        "all: out/app.elf\nout/app.elf: fw.elf\n\tn=app; cat f?.elf >out/$$n.elf\n",
        "all: app.bin\napp.bin: 0.c\n\tcat f?.elf >out/app.elf; touch $@\n0.c:\n\ttouch $@\n",
    ];
    for rule in rules {
        let project = built_by("['make']", "Makefile", rule);
        link_with_constant(&project, 4000, &["-o", "variant.elf"]);
        project.write("Makefile", format!("{rule}{variant}"));
        size_check(&project, &[], 0);
    }
}

#[test]
#[ignore = "needs make"]
fn a_goal_that_has_lost_its_rule_is_a_stale_elf() {
    let rule = "out/app.elf: fw.elf\n\tcp $< $@\n";
    let project = built_by("['make', '-s', 'out/app.elf']", "Makefile", rule);
    size_check(&project, &[], 0);
    project.write("Makefile", rule.replace("app.elf", "%.elf"));
    size_check(&project, &[], 0);
    project.write("Makefile", rule.replace("app.elf", "v2.elf"));
    assert_has(&size_check(&project, &[], 2).stderr, &["make has no rule for it"]);
}

#[test]
#[ignore = "needs make"]
fn the_gate_runs_make_once_and_never_as_a_dry_run() {
    let makefile = "X := $(shell echo run >>count)\nall: out/app.elf\n\techo all >>count; $(MAKE) b\n\
                    out/app.elf:\n\tcp fw.elf $@\nb:\n\t-cp variant.elf out/b.elf\n";
    let project = built_by("['make']", "Makefile", makefile);
    link_with_constant(&project, 4000, &["-o", "variant.elf"]);
    project.write("count", "");
    size_check(&project, &[], 0);
    assert_eq!(project.read_text("count"), "run\nall\nrun\n");
}

#[test]
fn an_elf_that_this_run_wrote_is_never_stale() {
    let project = built_by("['sh', 'build.sh']", "build.sh", "sh inner.sh; cp f?.elf out/app.elf");
    link_with_constant(&project, 4000, &["-o", "variant.elf"]);
    project.write("inner.sh", "cp -p fw.elf out/app.elf; touch -t 200101010000 out/app.elf");
    project.write("build.sh", "sh inner.sh; cp varian?.elf out/b.elf");
    size_check(&project, &[], 0);
}

#[test]
#[ignore = "needs make"]
fn a_rename_is_noticed_behind_a_script_and_past_a_line_that_only_reads_the_old_name() {
    let project = built_by("['sh', '-c', 'make -s']", "Makefile", MAKEFILE);
    project
        .write("Makefile", MAKEFILE.replace("app.elf", "v2.elf") + "all:\n\t-size out/app.elf\n");
    link_with_constant(&project, 4000, &[]);
    assert_has(&size_check(&project, &[], 2).stderr, &["makes `out/v2.elf` instead"]);
}

#[test]
#[ignore = "needs make and arm-none-eabi-gcc"]
fn a_computed_name_is_stale_once_make_passes_over_a_changed_source() {
    let makefile = "NAME = app\nCC = arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -ffreestanding -nostdlib\n\
                    all: $(NAME).elf\n%.o: %.c\n\t$(CC) -c $<\n\
                    $(NAME).elf: main.o startup.o\n\t$(CC) -Tlink.ld $^ -o $@\n";
    let project = Project::new(Linker::Lld);
    for name in ["main.c", "startup.c", "link.ld"] {
        project.write(name, std::fs::read(in_repository("examples/cortex-m4").join(name)).unwrap());
    }
    let image = "[image.app]\nbuild = ['make']\nelf = 'app.elf'\nlinker-script = 'link.ld'";
    project.write("budgets.toml", image);
    project.write("Makefile", makefile);
    size_check(&project, &[], 0);
    let variant = "all: b.elf\nb.elf: main.c startup.c\n\t$(CC) -Os -Tlink.ld $^ -o $@\n";
    project.write("Makefile", format!("{makefile}{variant}"));
    size_check(&project, &[], 0);

    project.write("Makefile", makefile.replace("= app", "= v2"));
    project.write("main.c", project.read_text("main.c") + "const char font[99] = {1};\n");
    for _ in 0..2 {
        assert_has(&size_check(&project, &[], 2).stderr, &["makes `v2.elf` instead"]);
    }
}
