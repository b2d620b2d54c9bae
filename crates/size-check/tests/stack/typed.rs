//! Calls through pointers in compiled code, where DWARF tells fields, classes and traits apart.

use size_check_testkit::cli::{configure, image, list};
use size_check_testkit::{Linker, Project, RUST_TOOLS, SCRIPT};

use crate::support::*;

/// The most that a root needs beside its arrays.
const SLACK: u64 = 400;

/// Builds `fw.elf` by `commands`, and holds each root's bound against the number in its name.
fn assert_exact(file: &str, source: &str, commands: &[(&str, String)]) {
    let project = Project::new(Linker::Lld);
    project.write(file, source);
    project.write("link.ld", SCRIPT.replace("ENTRY(Reset_Handler)", "ENTRY(start)"));
    for (program, arguments) in commands {
        project.run(program, &arguments.split_whitespace().collect::<Vec<_>>()).expect_status(0);
    }
    configure(&project, "stack.tasks = { 'root_*' = '16K' }");
    let stack = image(&project, "stack", 0)["stack"].take();
    let tasks: Vec<_> = list(&stack["roots"]).iter().filter(|it| it["kind"] == "task").collect();
    assert!(tasks.len() >= 3, "{stack:#}");
    for task in tasks {
        let least: u64 = task["name"].as_str().unwrap()["root_".len()..].parse().unwrap();
        let is_exact = bound(task).is_some_and(|it| (least..least + SLACK).contains(&it));
        assert!(is_exact, "{commands:?}: {task:#}");
    }
}

#[test]
#[ignore = "needs arm-none-eabi-gcc"]
fn fields_variables_and_casts_of_c_and_the_classes_of_cpp() {
    let sources = [
        ("typed.c", include_str!("sources/typed.c")),
        ("typed.cpp", include_str!("sources/typed.cpp")),
    ];
    for (file, source) in sources {
        for flags in [
            "-O0 -g",
            "-O2 -g",
            "-Os -gdwarf-2 -mcpu=cortex-m0",
            "-O2 -g -flto -Wl,-u,heat,-u,uart,-u,derived",
        ] {
            let roots: String =
                [200, 1000, 2000, 3000, 4000, 5000].map(|it| format!(" -Wl,-u,root_{it}")).concat();
            let language = if file == "typed.c" { "" } else { "-fno-rtti -fno-exceptions" };
            let arguments = format!(
                "-mcpu=cortex-m4 -mthumb {flags} {language} -nostdlib -Tlink.ld{roots} {file} -lgcc -o fw.elf"
            );
            assert_exact(file, source, &[("arm-none-eabi-gcc", arguments)]);
        }
    }
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn the_traits_and_wakers_of_rust() {
    let compile = "--edition=2024 --crate-type=lib --emit=obj -g -Copt-level=s -Cpanic=abort \
                   -Ccodegen-units=1 -Crelocation-model=static typed.rs";
    let (lld, link) = (RUST_TOOLS.join("rust-lld"), "-flavor gnu -Tlink.ld typed.o -o fw.elf");
    let commands = [("rustc", compile.into()), (lld.to_str().unwrap(), link.into())];
    assert_exact("typed.rs", include_str!("sources/typed.rs"), &commands);
}
