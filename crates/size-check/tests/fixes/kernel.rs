//! `boot-header`, with QEMU as the Multiboot loader.

use size_check_testkit::firmware::Report;
use size_check_testkit::{Linker, Project, cli};

/// Ends QEMU with status 43.
const KERNEL: &str = r#"
    .section .multiboot, "a"
    .balign 4
    .long 0x1badb002, 0, -0x1badb002
    .text
    .globl _start
_start: mov $21, %al
    out %al, $0xf4
    .fill 0x3000, 1, 0x90
"#;
const QEMU: &str = "20 qemu-system-i386 -nodefaults -display none -nic none -no-reboot -m 8 \
    -device isa-debug-exit,iobase=0xf4 -kernel fw.elf";
const TEXT: &str = ".text : ALIGN(4K) { KEEP(*(.multiboot)) *(.text) }";

/// The gate's report, and whether the kernel starts.
fn link_and_boot(sections: &str, flags: &str) -> (Report, bool) {
    let project = Project::new(Linker::Gnu);
    let run =
        |program, line: &str| project.run(program, &line.split_whitespace().collect::<Vec<_>>());
    project.write("kernel.s", KERNEL);
    project.write("link.ld", format!("ENTRY(_start) SECTIONS {{ . = 1M; {sections} }}"));
    run("x86_64-linux-gnu-as", "--32 kernel.s -o kernel.o").expect_status(0);
    run("x86_64-linux-gnu-ld", &format!("-m elf_i386 -T link.ld kernel.o -o fw.elf {flags}"))
        .expect_status(0);
    let report = project.run(cli::program(), &["fw.elf", "-T", "link.ld", "--format", "json"]);
    (Report::new(report), run("timeout", QEMU).status == 43)
}

fn assert_mended([sections, flags]: [&str; 2], fix: impl FnOnce(&[&str]) -> [String; 2]) {
    let (report, starts) = link_and_boot(sections, flags);
    assert!(!starts);
    let [sections, flags] = fix(&report.first("error[boot-header]").quoted());
    let (report, starts) = link_and_boot(&sections, &flags);
    report.assert_sound();
    assert!(starts);
}

#[test]
#[ignore = "needs x86 binutils and QEMU"]
fn the_header_comes_to_the_start_of_the_file() {
    assert_mended([TEXT, "--build-id"], |quoted| {
        [format!("{TEXT} {}", quoted[0]), "--build-id".into()]
    });
    assert_mended([TEXT, "-z max-page-size=0x200000"], |quoted| [TEXT.into(), quoted[0].into()]);
    assert_mended([".text : { *(.text) }", ""], |quoted| {
        [format!("{} : {{ {} *(.text) }}", quoted[1], quoted[0]), String::new()]
    });
}
