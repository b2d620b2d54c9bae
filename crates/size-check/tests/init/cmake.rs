//! `init` in a project that CMake builds, and the post-build recipe.

use std::fs;

use size_check_testkit::Project;

use crate::support::*;

const TOOLCHAIN: &str = r#"
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m4 -mthumb -ffreestanding")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
"#;

const TARGET: &str = r#"
set(SDK_BOARD "default" CACHE STRING "The board")
add_executable(app main.c startup.c)
target_link_options(app PRIVATE -nostdlib "-T${CMAKE_SOURCE_DIR}/my board/link.ld" -Wl,-Map=app.map)
"#;

fn cmake_project() -> Project {
    let project = c_sources();
    let top = "cmake_minimum_required(VERSION 3.20)\nproject(fw C)\nadd_subdirectory(src)\n";
    project.write("CMakeLists.txt", top);
    project.write("src/CMakeLists.txt", TARGET);
    project.write("arm.cmake", TOOLCHAIN);
    project.write("my board/link.ld", project.read("ld/link.ld"));
    project
}

#[test]
#[ignore = "needs cmake, ninja, make and arm-none-eabi-gcc"]
fn either_generator_names_the_script_and_the_build_works_from_nothing() {
    for generator in ["-GNinja", "-GUnix Makefiles"] {
        let project = cmake_project();
        let options = [
            "-DCMAKE_TOOLCHAIN_FILE=arm.cmake",
            "-DSDK_BOARD=a",
            "-DLOG=2",
            "-DWIFI_PASSWORD=sesame",
        ];
        project.run("cmake", &[&["-Bbuild", generator][..], &options].concat()).expect_status(0);
        let budgets = init(&project, &[]);
        let keys = "elf = \"build/src/app\"\nlinker-script = \"my board/link.ld\"\n\
                    map = \"build/";
        assert_has(
            &budgets,
            &[keys, generator, "-DSDK_BOARD=a", "-DLOG=2", "secret: -DWIFI_PASSWORD\n"],
        );
        assert!(!budgets.contains("sesame"), "{budgets}");

        fs::remove_dir_all(project.path("build")).unwrap();
        assert_eq!(passing_images(&project)[0]["regions"][0]["length"], 128 * 1024);
    }
}

#[test]
#[ignore = "needs cmake, ninja and arm-none-eabi-gcc"]
fn the_preset_of_the_build_folder_is_used() {
    let project = cmake_project();
    let presets = r#"{ "version": 3, "configurePresets": [
        { "name": "base", "hidden": true, "generator": "Ninja", "toolchainFile": "arm.cmake",
          "binaryDir": "${sourceDir}/build/${presetName}" },
        { "name": "Debug", "inherits": "base" },
        { "name": "Release", "inherits": ["base"] } ] }"#;
    project.write("CMakePresets.json", presets);
    assert_has(&refused_init(&project, &[]), &["configure and build"]);
    project.run("cmake", &["--preset", "Release"]).expect_status(0);
    let leftover = format!("CMAKE_HOME_DIRECTORY:INTERNAL={}", project.path("").display());
    project.run("cmake", &["--build", "build/Release"]).expect_status(0);
    project.write("CMakeCache.txt", leftover);
    assert_has(&init(&project, &[]), &[r#"["cmake", "--preset", "Release"]"#]);
}

#[test]
#[ignore = "needs cmake, ninja, make and arm-none-eabi-gcc"]
fn the_build_makes_the_elf_whatever_its_configuration_and_the_default_target() {
    let cases = [
        ("-GNinja", "build/src/app"),
        ("-GUnix Makefiles", "build/src/app"),
        ("-GNinja Multi-Config", "build/src/Release/app"),
    ];
    for (generator, elf) in cases {
        let project = cmake_project();
        project
            .write("src/CMakeLists.txt", TARGET.replace("app main", "app EXCLUDE_FROM_ALL main"));
        let options = ["-Bbuild", generator, "-DCMAKE_TOOLCHAIN_FILE=arm.cmake"];
        project.run("cmake", &options).expect_status(0);
        if elf.contains("Release") {
            assert_has(&refused_init(&project, &[]), &["`Debug`, `Release`"]);
        }
        assert_has(&init(&project, &[elf]), &[r#""--target", "app"]"#, "my board/link.ld"]);

        fs::remove_dir_all(project.path("build")).unwrap();
        assert_eq!(passing_images(&project).len(), 1);
    }
}

#[test]
fn a_ninja_file_is_read_with_its_escapes() {
    let project = linked(4);
    move_file(&project, "fw.elf", "out/my fw.elf");
    project.write("my board/real.ld", project.read("link.ld"));
    let rules = "build other.elf: c_LINKER a.o\n LINK_ARGS = -T ../link.ld\n\n\
                 build my$ fw.elf: c_LINKER a.o\n LINK_ARGS = -Wl,--gc-sections $\n  \
                 '-T../my$ board/real.ld'\n";
    project.write("out/CACHEDIR.TAG", "# Meson has one.");
    project.write("out/build.ninja", rules.replace('\n', "\r\n"));
    let budgets = init(&project, &["--no-build"]);
    assert_has(&budgets, &[r#"["ninja", "-C", "out", "my fw.elf"]"#, r#""my board/real.ld""#]);
}

#[test]
#[ignore = "needs cmake, ninja and arm-none-eabi-gcc"]
fn the_post_build_recipe_fails_the_build_until_the_budget_holds() {
    let project = cmake_project();
    project
        .write("SizeCheck.cmake", fs::read(in_repository("examples/ci/SizeCheck.cmake")).unwrap());
    let checked = format!("{TARGET}include(../SizeCheck.cmake)\nsize_check_after_build(app)\n");
    project.write("src/CMakeLists.txt", checked);
    let program = format!("-DSIZE_CHECK_PROGRAM={}", program());
    let options = ["-Bbuild", "-GNinja", "-DCMAKE_TOOLCHAIN_FILE=arm.cmake", &program];
    let build_with = |max: &str, status| {
        let image = "[image.app]\nbuild = ['cmake', '--build', 'build']\nelf = 'build/src/app'\n\
                     linker-script = 'ld/link.ld'";
        project.write("budgets.toml", format!("{image}\nregions.FLASH.max = '{max}'\n"));
        project.run("cmake", &options).expect_status(0);
        project.run("cmake", &["--build", "build"]).expect_status(status).stdout
    };
    assert_has(&build_with("8K", 0), &["FLASH", "8,192 B"]);
    assert_has(&build_with("100", 1), &["error[over-budget]"]);
    let again = project.run("cmake", &["--build", "build"]).expect_status(1);
    assert_has(&again.stdout, &["error[over-budget]"]);
    assert_has(&size_check(&project, &[], 1).stdout, &["error[over-budget]"]);
    build_with("8K", 0);
}

const OPTIONS: &str = r#"
option(WITH_KEYPAD "A keypad (4x4)" OFF)
option(WITH_LOG "A log" ON)
option(UNTOUCHED "As it was" ON)
set(LEVEL "low" CACHE STRING "How much")
"#;

#[test]
#[ignore = "needs cmake, ninja and arm-none-eabi-gcc"]
fn an_included_preset_is_told_from_another_of_the_same_folder_by_its_variables() {
    let project = cmake_project();
    project.write("src/CMakeLists.txt", format!("{OPTIONS}{TARGET}"));
    project.write("CMakePresets.json", r#"{ "version": 4, "include": ["cmake/boards.json"] }"#);
    let boards = r#"{ "version": 4, "include": ["base.json"], "configurePresets": [
        { "name": "plain", "inherits": "base", "cacheVariables": { "WITH_KEYPAD": false } },
        { "name": "keypad", "inherits": "base",
          "cacheVariables": { "WITH_KEYPAD": { "type": "BOOL", "value": "ON" } } } ] }"#;
    let base = r#"{ "version": 4, "configurePresets": [
        { "name": "base", "hidden": true, "generator": "Ninja", "toolchainFile": "arm.cmake",
          "environment": { "OUT": "out" }, "binaryDir": "${sourceDir}/$env{OUT}/${generator}" } ] }"#;
    project.write("cmake/boards.json", boards);
    project.write("cmake/base.json", base);
    project.run("cmake", &["--preset", "keypad", "-DWITH_LOG=OFF"]).expect_status(0);
    assert_has(&init(&project, &[]), &[r#"["cmake", "--preset", "keypad", "-DWITH_LOG=OFF"]"#]);
}

#[test]
#[ignore = "needs cmake, ninja, make and arm-none-eabi-gcc"]
fn options_are_kept_where_they_are_not_the_default() {
    for generator in ["-GNinja", "-GUnix Makefiles"] {
        let project = cmake_project();
        project.write("src/CMakeLists.txt", format!("{OPTIONS}{TARGET}"));
        let typed = [
            "-DWITH_KEYPAD=ON",
            "-DWITH_LOG=OFF",
            "-DLEVEL=high",
            "-DCMAKE_EXE_LINKER_FLAGS=-Wl,-O1",
        ];
        let options = ["-Bbuild", generator, "--toolchain=arm.cmake", "-DUNDECLARED:BOOL=ON"];
        project.run("cmake", &[options, typed].concat()).expect_status(0);
        let budgets = init(&project, &[]);
        assert_has(&budgets, &[&typed[..], &["-DUNDECLARED=ON"]].concat());
        assert_eq!(
            budgets.matches("\"-D").count(),
            7,
            "with the toolchain and the board:\n{budgets}"
        );
    }
}

#[test]
#[ignore = "needs cmake, ninja, make and arm-none-eabi-gcc"]
fn the_elf_of_a_renamed_output_is_refused() {
    for generator in ["-GNinja", "-GUnix Makefiles"] {
        let project = cmake_project();
        let named = |name: &str| {
            format!("{TARGET}set_target_properties(app PROPERTIES OUTPUT_NAME {name})\n")
        };
        project.write("src/CMakeLists.txt", named("old.elf"));
        project.run("cmake", &["-Bbuild", generator, "--toolchain=arm.cmake"]).expect_status(0);
        init(&project, &[]);
        project.write(
            "src/CMakeLists.txt",
            named("new.elf") + "target_compile_options(app PRIVATE -O1)",
        );
        assert_has(&size_check(&project, &[], 2).stderr, &["makes `build/src/new.elf` instead"]);
    }
}

#[test]
#[ignore = "needs cmake, ninja and arm-none-eabi-gcc"]
fn what_the_project_chooses_itself_is_not_pinned() {
    let project = cmake_project();
    let chosen =
        "set(file ${CMAKE_SOURCE_DIR}/arm.cmake)\nset(CMAKE_TOOLCHAIN_FILE \"${file}\")\nproject(";
    project
        .write("CMakeLists.txt", project.read_text("CMakeLists.txt").replace("project(", chosen));
    let in_loop = format!("set(LANG C){}", TOOLCHAIN.replace("_C_FLAGS", "_${LANG}_FLAGS"));
    project.write("arm.cmake", in_loop);
    project.run("cmake", &["-Bbuild", "-GNinja"]).expect_status(0);
    let budgets = init(&project, &[]);
    assert!(!budgets.contains("\"-DCMAKE_"), "{budgets}");
}

#[test]
#[ignore = "needs cmake, ninja and arm-none-eabi-gcc"]
fn the_cache_is_left_as_it_was_whether_or_not_the_project_takes_the_options() {
    let refusal = "if(SEEN AND NOT SEEN STREQUAL CMAKE_TOOLCHAIN_FILE)\nmessage(FATAL_ERROR changed)\nendif()\n\
                   set(SEEN ${CMAKE_TOOLCHAIN_FILE} CACHE INTERNAL seen)\nproject(";
    for (opening, status) in [("project(", 0), (refusal, 2)] {
        let project = cmake_project();
        let top = project.read_text("CMakeLists.txt").replace("project(", opening);
        project.write("CMakeLists.txt", top);
        let toolchain = format!("--toolchain={}", project.path("arm.cmake").display());
        project.run("cmake", &["-Bbuild", "-GNinja", &toolchain]).expect_status(0);
        project.run("cmake", &["--build", "build"]).expect_status(0);
        let cache = project.read_text("build/CMakeCache.txt");
        size_check(&project, &["init"], status);
        assert_eq!(project.read_text("build/CMakeCache.txt"), cache);
        project.run("cmake", &["-Bbuild"]).expect_status(0);
    }
}

#[test]
#[ignore = "needs cmake, ninja and arm-none-eabi-gcc"]
fn an_application_that_an_sdk_links_in_its_own_folder_is_found() {
    let project = cmake_project();
    project
        .write("CMakeLists.txt", project.read_text("CMakeLists.txt").replace("(src)", "(src sdk)"));
    project.run("cmake", &["-Bbuild", "-GNinja", "--toolchain=arm.cmake"]).expect_status(0);
    assert_has(&init(&project, &[]), &[r#"elf = "build/sdk/app""#]);
}
