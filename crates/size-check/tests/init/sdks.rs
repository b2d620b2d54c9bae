//! `init` in build folders that are laid out as Zephyr, PlatformIO and the Pico SDK do it.

use std::fs;
use std::time::SystemTime;

use size_check_testkit::{Linker, Project, Run, SCRIPT};

use crate::support::*;

/// Puts a linked firmware at `STEM.elf`, and returns its map.
fn add_elf(project: &Project, stem: &str) -> Vec<u8> {
    let firmware = linked(100);
    project.write(&format!("{stem}.elf"), firmware.read("fw.elf"));
    firmware.read("fw.map")
}

/// `$` in `entries` stands for the project's folder.
fn add_cache(project: &Project, folder: &str, source: &str, entries: &[&str]) {
    let common =
        format!("CMAKE_HOME_DIRECTORY:INTERNAL=$/{source}\nCMAKE_GENERATOR:INTERNAL=Ninja");
    let root = fs::canonicalize(project.path("")).unwrap();
    let text = format!("{common}\n{}\n", entries.join("\n")).replace('$', root.to_str().unwrap());
    project.write(&format!("{folder}/CMakeCache.txt"), text);
    project.write(&format!("{source}/CMakeLists.txt"), "");
}

fn add_zephyr_image(project: &Project, folder: &str, source: &str, entries: &[&str]) {
    let own = ["ZEPHYR_BASE:PATH=$/zephyr", "CACHED_BOARD:STRING=dk/soc"];
    add_cache(project, folder, source, &[&own, entries].concat());
    add_elf(project, &format!("{folder}/zephyr/zephyr_pre0"));
    let map = add_elf(project, &format!("{folder}/zephyr/zephyr"));
    project.write(&format!("{folder}/zephyr/zephyr.map"), map);
    project.write(&format!("{folder}/zephyr/linker.cmd"), SCRIPT);
    let link = "build zephyr/zephyr.elf zephyr/zephyr.map: C_EXECUTABLE_LINKER a.obj\n  \
                LINK_LIBRARIES = -Wl,-T zephyr/linker.cmd -Wl,-Map,zephyr/zephyr_final.map\n";
    project.write(&format!("{folder}/build.ninja"), link);
}

fn dates(project: &Project, folder: &str) -> Vec<(String, SystemTime)> {
    let entries = fs::read_dir(project.path(folder)).unwrap().flatten();
    let dates = entries.flat_map(|entry| {
        let path = format!("{folder}/{}", entry.file_name().display());
        let below = if entry.path().is_dir() { dates(project, &path) } else { Vec::new() };
        below.into_iter().chain([(path, entry.metadata().unwrap().modified().unwrap())])
    });
    dates.collect()
}

#[test]
fn a_zephyr_build_is_read_and_left_as_it_is() {
    let project = Project::new(Linker::Lld);
    let entries = [
        "CACHED_CONF_FILE:STRING=$/sensor/prj.conf;$/sensor/boards/dk.conf",
        "CACHED_SHIELD:STRING=display",
        "EXTRA_CONF_FILE:UNINITIALIZED=$/sensor/debug.conf",
        "CLI_CONFIG_LOG:INTERNAL=y",
        "CLI_CONFIG_WIFI_PSK:INTERNAL=\"sesame\"",
    ];
    add_zephyr_image(&project, "build", "sensor", &entries);
    project.write("build/zephyr/misc/generated/extra_kconfig_options.conf", "\nCONFIG_RTT=n");
    let before = dates(&project, "build");
    let budgets = init(&project, &[]);
    assert_eq!(dates(&project, "build"), before);
    let keys = r#"build = [
  ["cmake", "-S", "sensor", "-B", "build", "-GNinja", "-DBOARD=dk/soc", "-DCONFIG_LOG=y", "-DCONFIG_RTT=n", "-DEXTRA_CONF_FILE=debug.conf", "-DSHIELD=display"],
  ["cmake", "--build", "build"],
]
elf = "build/zephyr/zephyr.elf"
linker-script = "build/zephyr/linker.cmd"
map = "build/zephyr/zephyr.map"
"#;
    assert_has(&budgets, &["[image.sensor]", keys, "secret: -DCONFIG_WIFI_PSK\n"]);
    assert!(!budgets.contains("zephyr_pre0") && !budgets.contains("sesame"), "{budgets}");
}

#[test]
fn sysbuild_gives_an_image_for_each_domain_and_one_west_command() {
    let project = Project::new(Linker::Lld);
    let entries = [
        "ZEPHYR_BASE:PATH=$/zephyr",
        "CACHED_BOARD:STRING=dk/soc",
        "APP_DIR:PATH=$/sensor",
        "WEST_PYTHON:UNINITIALIZED=/opt/python",
        "WEST_TOPDIR:UNINITIALIZED=$",
        "CLI_SB_CONFIG_BOOTLOADER_MCUBOOT:INTERNAL=y",
    ];
    add_cache(&project, "build", "zephyr/share/sysbuild", &entries);
    for image in ["sensor", "mcuboot", "switched_off"] {
        add_zephyr_image(&project, &format!("build/{image}"), image, &[]);
    }
    project.write(
        "build/domains.yaml",
        "default: sensor\ndomains:\n  - name: sensor\n  - name: mcuboot\n",
    );
    // The workspace has more ELFs than `init` would choose from.
    let vendors = project.read("build/sensor/zephyr/zephyr.elf");
    (0..13).for_each(|number| project.write(&format!("modules/hal/{number}.elf"), &vendors));

    let budgets = init(&project, &[]);
    let west = r#"build = ["west", "build", "-d", "build", "-b", "dk/soc", "--sysbuild", "sensor", "--", "-DSB_CONFIG_BOOTLOADER_MCUBOOT=y"]"#;
    let images = ["sensor", "mcuboot"]
        .map(|it| format!("[image.{it}]\nelf = \"build/{it}/zephyr/zephyr.elf\""));
    assert_has(&budgets, &["[defaults]", west, &images[0], &images[1]]);
    assert_eq!(budgets.matches("elf =").count(), 2, "{budgets}");
}

#[test]
fn an_sdk_project_that_is_not_built_gets_its_own_command() {
    let cases = [
        ("find_package(Zephyr REQUIRED)", "west build -b BOARD"),
        ("include($ENV{IDF_PATH}/tools/cmake/project.cmake)", "idf.py set-target"),
    ];
    for (line, command) in cases {
        let project = Project::new(Linker::Lld);
        project.write("CMakeLists.txt", line);
        assert_has(&refused_init(&project, &[]), &[command]);
    }
}

#[test]
fn the_boot_stage_of_a_pico_sdk_inside_the_project_is_no_image() {
    let project = Project::new(Linker::Lld);
    add_cache(&project, "build", ".", &[]);
    project.write("link.ld", SCRIPT);
    project.write("pico-sdk/boot_stage2/CMakeLists.txt", "");
    add_elf(&project, "build/hello");
    add_elf(&project, "build/pico-sdk/boot_stage2/bs2_default");
    let budgets = init(&project, &["--no-build"]);
    assert!(budgets.contains("[image.hello]") && !budgets.contains("bs2"), "{budgets}");
}

#[test]
#[cfg(unix)]
fn a_script_s_board_is_told_by_what_it_writes_or_else_by_its_argument() {
    for (script, elf) in [("touch out/b/app.elf", "out/b/app.elf"), ("", "out/a/app.elf")] {
        let project = Project::new(Linker::Lld);
        project.write("link.ld", SCRIPT);
        project.write("build.sh", script);
        for board in ["a", "b"] {
            add_elf(&project, &format!("out/{board}/app"));
        }
        let budgets = init(&project, &["--", "sh", "build.sh", "a"]);
        assert!(budgets.contains(elf) && budgets.matches("elf =").count() == 1, "{budgets}");
    }
}

const PLATFORMIO_INI: &str = "\
[env:own_script]
board_build.ldscript = ld/own.ld ; ours

[env:packaged]
board = nucleo
";

fn platformio_project() -> Project {
    let project = Project::new(Linker::Lld);
    project.write("platformio.ini", PLATFORMIO_INI.replace('\n', "\r\n"));
    project.write("ld/own.ld", SCRIPT);
    project.write("ld/other.ld", SCRIPT);
    for stem in
        ["own_script/firmware", "own_script/bootloader", "packaged/firmware", "dropped/firmware"]
    {
        add_elf(&project, &format!(".pio/build/{stem}"));
    }
    project
}

#[test]
#[cfg(unix)]
fn each_platformio_environment_is_an_image_with_the_script_that_links_it() {
    use std::os::unix::fs::PermissionsExt;

    let (project, packages) = (platformio_project(), Project::new(Linker::Lld));
    packages.write("board.ld", SCRIPT);
    let link = format!(
        "cc -o $PLATFORMIO_BUILD_DIR/$3/firmware.elf -T board.ld -L{}",
        packages.path("").display()
    );
    packages.write("pio", format!("#!/bin/sh\n[ \"$4\" != --verbose ] || echo {link}\n"));
    fs::set_permissions(packages.path("pio"), fs::Permissions::from_mode(0o755)).unwrap();
    let init_with = |arguments: &[&str]| {
        fs::remove_file(project.path("budgets.toml")).ok();
        let mut command = project.command(program());
        Run::of(command.arg("init").args(arguments).env("PATH", packages.path("")))
            .expect_status(0);
        project.read_text("budgets.toml")
    };

    let before = dates(&project, ".pio");
    let budgets = init_with(&[]);
    assert_eq!(dates(&project, ".pio"), before);
    let own = r#"[image.own_script]
build = ["pio", "run", "-e", "own_script"]
elf = ".pio/build/own_script/firmware.elf"
linker-script = "ld/own.ld"
"#;
    assert_has(&budgets, &[own, "[image.packaged]", "/board.ld\"", "-Wl,-Map=${BUILD_DIR}"]);
    assert_eq!(budgets.matches("elf =").count(), 2, "{budgets}");

    let budgets = init_with(&["--", "pio", "run", "-e", "own_script"]);
    assert!(budgets.contains(own) && !budgets.contains("packaged"), "{budgets}");
}

#[test]
fn an_empty_region_gets_no_room() {
    let project = linked(100);
    let script = project.read_text("link.ld");
    project.write(
        "link.ld",
        script.replacen("\n}\n", "\n  NVM (r) : ORIGIN = 0x09000000, LENGTH = 4K\n}\n", 1),
    );
    assert_has(&init(&project, &[]), &["NVM = { max = 0 }"]);
    assert_eq!(passing_images(&project).len(), 1);
}
