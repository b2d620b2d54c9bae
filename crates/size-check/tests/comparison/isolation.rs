//! The base's build and the user's must not touch each other.

use size_check_testkit::cli::*;
use size_check_testkit::{Project, Run};

use crate::repository::*;

/// As make does it, with `cp` for a compiler and a linker. The ELF's symbol table names `a.c`.
const INCREMENTAL: &str = r#"O=${O:-obj}; mkdir -p "$O"; S=$(ls ${VPATH:+${VPATH%%:*}/a.c} ${FW_HOME:+$FW_HOME/a.c} a.c | head -1)
    [ "$O/a.o" -nt "$S" ] || cp "$S" "$O/a.o"; cp "$O/a.o" out.elf"#;

/// The user's `a.c` makes 1,000 bytes more than the base's. `setup` runs in `board` for the base.
fn compiled_by(build: &str, setup: &str) -> Project {
    let project = repository("");
    project
        .write("repo/board/build.sh", build.replace("@TOP", &project.path("").to_string_lossy()));
    shell(
        &project,
        &format!(
            "cd repo/board; git rm -q src.elf; cp ../../small.elf a.c; {setup}; git add .
             git commit -qm base; git branch -f main; cp ../../large.elf a.c; touch -t 202001010000 a.c"
        ),
    );
    project
}

fn with(project: &Project, name: &str, value: &str) -> Run {
    let value = value.replace("@TOP", &project.path("").to_string_lossy());
    Run::of(gate(project, "repo/board").env(name, value))
}

#[track_caller]
fn assert_growth_is_seen(project: &Project, run: Run) {
    assert_eq!(rows(&run.expect_status(1).json()["images"][0], "FLASH", "delta"), [("crc", 1000)]);
    assert_eq!(project.read("repo/board/out.elf"), project.read("large.elf"));
}

#[test]
fn the_base_gets_its_own_copy_of_each_path_in_the_checkout() {
    for (name, value) in [
        ("O", "@TOP/repo/obj"),
        ("FW_HOME", "@TOP/repo/board"),
        ("VPATH", "@TOP/repo/board:@TOP/repo/lib"),
    ] {
        let project = compiled_by(INCREMENTAL, ":");
        assert_growth_is_seen(&project, with(&project, name, value));
    }
    let project = compiled_by(INCREMENTAL, "mkdir ../shared; ln -s \"$(cd ../shared; pwd)\" obj");
    assert_growth_is_seen(&project, with(&project, "O", "obj"));
}

#[test]
fn a_toolchain_that_was_downloaded_into_the_checkout_stays_where_it_is() {
    let project = compiled_by(
        "sh \"$TOOLS/cc\"",
        "mkdir ../tools; echo here >../tools/README; git add ../tools",
    );
    project.write("repo/tools/cc", "cp a.c out.elf");
    project.write("repo/tools/crt0.o", "");
    assert_growth_is_seen(&project, with(&project, "TOOLS", "@TOP/repo/tools"));
}

#[test]
fn objects_that_both_builds_reach_stop_the_check_and_stay_the_user_s() {
    let named_in_script = format!("O=@TOP/objects; {INCREMENTAL}");
    let computed = format!("O=$(echo $TOP | tr : /)objects; {INCREMENTAL}");
    let ways = [
        (INCREMENTAL, ":", "@TOP/objects"),
        (INCREMENTAL, "mkdir ../../objects; ln -s \"$(cd ../../objects; pwd)\" obj", "obj"),
        (&named_in_script, ":", ""),
        (&computed, ":", ""),
        (&format!("cat a.c >/dev/null; O=$HOME/objects; {INCREMENTAL}"), ":", ""),
    ];
    for (build, setup, folder) in ways {
        let project = compiled_by(build, setup);
        let top = project.path("").to_string_lossy().replace('/', ":");
        let folder = folder.replace("@TOP", &project.path("").to_string_lossy());
        let run = Run::of(
            gate(&project, "repo/board")
                .env("O", folder)
                .env("TOP", top)
                .env("HOME", project.path("")),
        );
        assert_refused(run, "the base may hold the code of your checkout");
        for file in ["objects/a.o", "repo/board/out.elf"] {
            assert_eq!(project.read(file), project.read("large.elf"), "{build}");
        }
    }
}

#[test]
fn what_the_base_writes_over_is_withdrawn_so_that_the_next_build_is_right() {
    let project =
        compiled_by(&format!("[ -z \"$CLEAN\" ] || rm -f \"$O/a.o\"; {INCREMENTAL}"), ":");
    let objects = project.path("objects");
    let run = Run::of(gate(&project, "repo/board").env("O", &objects).env("CLEAN", "1"));
    assert_refused(run, "the base's build wrote over your");
    shell(&project, &format!("cd repo/board; O='{}' sh build.sh", objects.display()));
    assert_eq!(project.read("repo/board/out.elf"), project.read("large.elf"));

    let project = compiled_by("cp a.c out.elf; cp a.c @TOP/repo/board/out.elf", ":");
    assert_refused(with(&project, "O", ""), "wrote over your");
    assert!(!project.path("repo/board/out.elf").exists());
    assert_eq!(project.read("repo/board/out.elf.withdrawn"), project.read("small.elf"));
}

#[test]
fn a_build_file_that_names_the_user_s_headers_stops_the_check() {
    let project = compiled_by(
        "cat @TOP/repo/board/inc/size.h >/dev/null; cp a.c out.elf",
        "mkdir inc; echo 1 >inc/size.h",
    );
    assert_growth_is_seen(&project, with(&project, "O", ""));
    project.write("repo/board/inc/size.h", "2");
    // The stored base was built while the header was still the base's, and so is right.
    assert_growth_is_seen(&project, with(&project, "O", ""));
    assert_refused(with(&project, "SIZE_CHECK_STORE", "off"), "`board/build.sh` names");
}

#[test]
fn a_checked_in_library_and_another_board_s_file_of_the_same_name_are_no_leak() {
    let project = compiled_by("cp libfw.a out.elf", "cp a.c libfw.a");
    shell(&project, "cp large.elf repo/board/libfw.a");
    assert_growth_is_seen(&project, with(&project, "O", ""));

    let project = compiled_by(INCREMENTAL, "mkdir other; echo 1 >other/a.c");
    project.write("repo/board/other/a.c", "2");
    assert_growth_is_seen(&project, with(&project, "O", "obj"));
}

#[test]
fn a_generated_file_that_is_checked_in_stays_newer_than_its_tool() {
    let project =
        compiled_by("[ a.c -nt @TOP/tool ] && cp a.c out.elf", "touch -t 201001010000 ../../tool");
    assert_growth_is_seen(&project, with(&project, "O", ""));
}

#[test]
fn under_an_xtask_the_base_gets_the_variables_of_its_own_cargo_config() {
    let build = "if [ \"$LOG$EXTRA\" = off ]; then cat a.c >/dev/null; cp @TOP/small.elf out.elf; else cp @TOP/large.elf out.elf; fi";
    let project = compiled_by(build, "mkdir .cargo; echo 'env.LOG = \"off\"' >.cargo/config.toml");
    project.write(
        "repo/board/.cargo/config.toml",
        "include = ['more.toml']\nenv.LOG = { value = 'trace' }",
    );
    project.write("repo/board/.cargo/more.toml", "env.EXTRA = '1'");
    let as_cargo_sets_them = [("CARGO", "cargo"), ("LOG", "trace"), ("EXTRA", "1")];
    assert_growth_is_seen(&project, Run::of(gate(&project, "repo/board").envs(as_cargo_sets_them)));
}

#[test]
#[ignore = "needs GCC for Arm"]
fn real_compiles_show_their_sources_and_pay_alike_for_their_paths() {
    let build = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -g -nostdlib -T link.ld -o out.elf \"${SOURCES:-$PWD}/main.c\"";
    let main =
        "const char *const vectors[2] __attribute__((section(\".isr_vector\"))) = {0, __FILE__};";
    let project = repository("");
    project.write(
        "repo/board/build.sh",
        format!("[ -z \"$HIDDEN\" ] || SOURCES=$(echo $HIDDEN | tr : /); {build}"),
    );
    project.write("repo/board/main.c", main);
    project.write("repo/board/link.ld", "MEMORY { FLASH : ORIGIN = 0, LENGTH = 1K } SECTIONS { .text : { *(.isr_vector .rodata*) } >FLASH }");
    project.write(
        "repo/board/budgets.toml",
        CONFIG.replace("500", "0") + "levels.vector-table = 'off'\nlevels.stack-pointer = 'off'\n",
    );
    shell(
        &project,
        "cd repo; git add .; git commit -qm base; git branch -f main; cd ..; mkdir -p a/long/way/down; cp -r repo a/long/way/down",
    );
    let deep = Run::of(&mut gate(&project, "a/long/way/down/repo/board")).expect_status(0).json();
    assert_unchanged(&deep["images"][0]);
    // An unused namesake of a compiled file changes, and so does the base's list of images.
    let unlisted = "cd a/long/way/down/repo/board; mkdir mock; echo >mock/main.c; cp budgets.toml today
        sed 's/app/other/; s/out.elf/src.elf/' today >other; cp other budgets.toml; git add .
        git commit -qm base; git branch -f main; cat other today >budgets.toml; echo // >mock/main.c";
    shell(&project, unlisted);
    let deep = Run::of(&mut gate(&project, "a/long/way/down/repo/board")).json();
    assert_unchanged(&deep["images"][1]);
    // This checkout's path is shorter than any in the temporary folder.
    assert_refused(with(&project, "O", ""), "-ffile-prefix-map");
    let hidden = project.path("repo/board").to_string_lossy().replace('/', ":");
    assert_refused(with(&project, "HIDDEN", &hidden), "its DWARF names your `board/main.c`");
}
