//! A stored base holds only while all that could change its build is the same.

use size_check_testkit::cli::*;

use crate::linked_repository::Linked;

/// The base is stored, `change` makes the next run build it again, and that one is stored too.
#[track_caller]
fn assert_misses_after(linked: &Linked, variables: &str, change: &str, named: &str) {
    linked.growth(variables);
    assert_eq!(linked.growth(variables).1, 0, "ahead of `{change}`");
    linked.shell(change);
    let run = linked.run(&format!("{variables} --against main")).expect_status(0);
    assert_has(&run.stderr, &["again: since it was stored", named]);
    assert_eq!((linked.builds(), linked.growth(variables).1), (1, 0), "after `{change}`");
}

#[test]
fn any_variable_counts_but_for_noise_that_the_build_does_not_name() {
    let linked = Linked::with_topic("[ -z \"$CI_COMMIT_TAG\" ] || :");
    let run = |variables| linked.growth(variables).1;
    assert_eq!([run("A=1"), run("A=2"), run(""), run("A="), run("A=1")], [1, 1, 1, 1, 0]);
    assert_eq!(run("GITHUB_SHA=1 CI_JOB_ID=2 RUNNER_NAME=a SIZE_CHECK_BASE=main TERM=dumb"), 0);
    assert_eq!(run("CI_COMMIT_TAG=v1"), 1);
    assert_has(&linked.run("A=1 CFLAGS=-O0 --against main").stderr, &["has changed: $CFLAGS"]);
}

#[test]
fn no_value_of_a_variable_is_stored() {
    let linked = Linked::with_topic(
        "cat $SDK/config.h >/dev/null; : $WIFI_KEY $CI_JOB_TOKEN $RUNNER_TEMP/a.h",
    );
    linked.write("hidden-temp/a.h", "");
    linked.write("hidden-sdk/config.h", "");
    let variables = "SDK=@TOP/hidden-sdk WIFI_KEY=hidden-key CI_JOB_TOKEN=hidden-token \
                     RUNNER_TEMP=@TOP/hidden-temp";
    assert_eq!([linked.growth(variables).1, linked.growth(variables).1], [1, 0]);
    let stored = linked.shell("cat .git/size-check/*");
    assert!(stored.contains("WIFI_KEY") && !stored.contains("hidden"), "{stored}");
}

#[test]
fn a_compiler_or_another_program_that_changes_is_noticed() {
    let linked = Linked::with_topic("mkfont; @TOP/sdk/bin/arm-gcc");
    linked.shell(
        "cd ..; mkdir -p bin sdk/bin
        for it in bin/mkfont bin/arm-none-eabi-gcc-12 sdk/bin/arm-gcc sdk/bin/arm-ld; do
          echo '#!/bin/sh' >$it; chmod +x $it
        done",
    );
    for program in ["bin/arm-none-eabi-gcc-12", "bin/mkfont", "sdk/bin/arm-ld"] {
        linked.growth("");
        linked.shell(&format!("touch ../{program}"));
        assert_eq!(linked.growth("").1, 0, "a new date alone is no change");
        linked.shell(&format!("echo : >>../{program}"));
        assert_eq!(linked.growth("").1, 1, "{program}");
    }
}

#[test]
fn a_compiler_that_only_the_elf_shows_is_noticed() {
    let linked = Linked::with_topic("OBJECT=$(echo $HIDDEN | tr : /)");
    let hidden = linked.0.path("made.o").to_string_lossy().replace('/', ":");
    let variables = format!("HIDDEN={hidden}");
    linked.object("made.o", 100, "GCC 12");
    linked.object("newer.o", 900, "GCC 13");
    assert_misses_after(&linked, &variables, "mv ../newer.o ../made.o", "the compiler");
    assert_eq!(linked.growth(&variables), (0, 0));
}

#[test]
fn a_branch_that_moves_to_another_compiler_still_finds_its_base() {
    let linked = Linked::with_topic("");
    linked.object("repo/a.o", 1100, "GCC 13");
    assert_eq!([linked.growth(""), linked.growth("")], [(1000, 1), (1000, 0)]);
}

#[test]
fn files_outside_the_commit_are_watched_however_the_build_reaches_them() {
    // The new file has the old one's size and date.
    let swap = "cp -p ../sdk/inc/size.h ../old; echo 2 >../sdk/inc/size.h; touch -r ../old ../sdk/inc/size.h";
    let listed = "echo \"a.o: $(echo $HIDDEN | tr : /)/inc/size.h\" >a.d";
    for (steps, variable, change, named) in [
        (": @TOP/sdk/inc/size.h", "", swap, "size.h"),
        (": -I$SDK/inc", "SDK=@TOP/sdk", swap, "sdk"),
        (":", "CFLAGS=-I@TOP/sdk/inc", "touch ../sdk/inc/new.h", "inc"),
        (listed, "", swap, "size.h"),
        ("[ ! -e @TOP/sdk/site.mk ] || :", "", "touch ../sdk/site.mk", "site.mk"),
        (": $TOOLS/cc", "TOOLS=@TOP/repo/tools.local", "echo 2 >tools.local/cc", "tools.local"),
    ] {
        let linked = Linked::with_topic(steps);
        linked.write("sdk/inc/size.h", "1\n");
        linked.write("repo/tools.local/cc", "1\n");
        let hidden = linked.0.path("sdk").to_string_lossy().replace('/', ":");
        assert_misses_after(&linked, &format!("{variable} HIDDEN={hidden}"), change, named);
    }
}

#[test]
fn a_script_that_the_link_includes_from_outside_is_watched() {
    let linked = Linked::new("");
    linked.shell("mv link.ld ../board.ld; echo 'INCLUDE \"@TOP/board.ld\"' >link.ld");
    linked.commit("base");
    linked.branch();
    assert_misses_after(&linked, "", "echo >>../board.ld", "board.ld");
}

#[test]
fn a_header_that_changes_during_the_build_keeps_it_out_of_the_store() {
    let linked = Linked::with_topic("echo >>@TOP/version.h");
    assert_has(&linked.run("--against main").stderr, &["version.h` changed while it was built"]);
    assert_eq!(linked.growth(""), (1000, 1));
}

#[test]
fn tags_count_for_a_build_that_asks_for_them() {
    let linked = Linked::with_topic("git describe --always --tags >/dev/null");
    assert_misses_after(&linked, "", "git tag v1 main", "tags");
    linked.shell("GIT_COMMITTER_DATE='4000000000 +0000' git commit -q --allow-empty -m later; git tag -am v2 v2");
    assert_eq!(linked.growth("").1, 0);
}

#[test]
fn a_submodule_that_is_set_up_later_is_noticed() {
    let linked = Linked::new("[ ! -e lib/a.o ] || OBJECT=lib/a.o");
    linked.object("lib/a.o", 500, "GCC 12");
    linked.shell(
        "cd ../lib; git init -q; git add .; git commit -qm a; cd ../repo
        git submodule -q add ../lib; git add .; git commit -qm base
        git submodule -q deinit lib; rm -rf .git/modules",
    );
    linked.branch();
    assert_misses_after(&linked, "", "git submodule -q update --init", "lib/.git");
    assert_eq!(linked.growth(""), (0, 0));
}

#[test]
fn a_rust_build_goes_by_its_toolchains_and_by_a_lock_file_that_is_not_committed() {
    let linked = Linked::new(": cargo build; [ -e Cargo.lock ] || echo 1 >Cargo.lock");
    linked.shell("echo Cargo.lock >>.git/info/exclude");
    linked.commit("base");
    linked.branch();
    let manifest = "rustup/toolchains/stable/lib/rustlib/manifest-rustc-host";
    linked.write(manifest, "1");
    for file in [&format!("../{manifest}"), "Cargo.lock", "../cargo/config.toml"] {
        let change = format!("mkdir -p ../cargo; echo 2 >{file}");
        let homes = "RUSTUP_HOME=@TOP/rustup CARGO_HOME=@TOP/cargo";
        assert_misses_after(&linked, homes, &change, file.trim_start_matches("../"));
    }
}

#[test]
fn another_build_of_size_check_measures_anew() {
    let linked = Linked::with_topic("");
    linked.growth("");
    linked.shell(&format!("cp '{}' ../copy; cp ../copy ../other; echo >>../other", program()));
    for (copy, builds) in [("copy", 0), ("other", 1)] {
        let usual = linked.command("repo", "");
        let variables = usual.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let mut gate = linked.0.command(linked.0.path(copy));
        gate.env_clear().envs(variables).current_dir(linked.0.path("repo"));
        size_check_testkit::Run::of(gate.args(["--against", "main"])).expect_status(0);
        assert_eq!(linked.builds(), builds, "{copy}");
    }
}

#[test]
fn what_a_build_file_of_any_name_names_is_watched() {
    for (steps, file, start) in [
        ("cat *.mak", "config.mak", ""),
        ("cat list.txt $(cat list.txt)", "flags.inc", ""),
        ("cat gen.*", "gen.tcl", "#!/bin/tclsh\n"),
    ] {
        let linked = Linked::new(&format!("{steps} >/dev/null"));
        linked.write("sdk/size.h", "1\n");
        linked.write("repo/list.txt", "flags.inc");
        linked.write(&format!("repo/{file}"), &format!("{start}-include @TOP/sdk/size.h\n"));
        linked.commit("base");
        linked.branch();
        assert_misses_after(&linked, "", "echo 2 >../sdk/size.h", "size.h");
    }
}

#[test]
fn a_c_library_that_is_updated_apart_from_its_compiler_is_noticed() {
    let linked = Linked::with_topic("");
    linked.write("bin/arm-none-eabi-gcc", "");
    linked.write("lib/arm-none-eabi/lib/libc.a", "1");
    assert_misses_after(&linked, "", "echo 2 >>../lib/arm-none-eabi/lib/libc.a", "the C library");
}
