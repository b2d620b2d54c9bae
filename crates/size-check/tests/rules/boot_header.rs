use size_check_testkit::firmware::Firmware;
use size_check_testkit::{Section, Target};

const ERROR: &str = "error[boot-header]";
const FIRST: [u32; 3] = [0x1bad_b002, 0, 0xe452_4ffe];
const SECOND: [u32; 6] = [0xe852_50d6, 0, 24, 0x17ad_af12, 0, 8];

/// The header follows `ahead`, in the image's first section.
fn kernel(ahead: &[u8], header: &[u32]) -> Firmware {
    let start = Section::new(".multiboot", "a").aligned(8).bytes(ahead);
    Firmware::for_target(Target::X86_64)
        .line(".isr_vector", ".boot : { KEEP(*(.multiboot)) } >FLASH")
        .with(header.iter().fold(start, |section, &word| section.word(word)))
        .flag("-zmax-page-size=0x1000")
}

#[test]
fn each_version_has_its_own_limit() {
    // The section starts at offset 0x1000 of the file.
    for (header, last) in [(&FIRST[..], 0x1000 - 12), (&SECOND[..], 0x7000 - 24)] {
        kernel(&vec![1; last], header).assert_sound();
        for build in kernel(&vec![1; last + 8], header).builds() {
            build.check().only(ERROR).assert_says("past the file's first");
            build.check_elf_alone().only(ERROR);
        }
    }
}

#[test]
fn a_header_must_be_aligned() {
    for build in kernel(&[1; 4], &SECOND).builds() {
        assert_eq!(build.check().only(ERROR).fix("balign"), ".balign 8");
    }
}

#[test]
fn a_header_with_addresses_may_be_meant_for_a_flat_binary() {
    kernel(&[1; 0x1800], &[FIRST[0], 1 << 16, FIRST[2] - (1 << 16)]).assert_sound();
}

#[test]
fn the_magic_alone_and_another_kernels_file_are_sound() {
    kernel(&[1; 0x4000], &[FIRST[0], 1, 2]).assert_sound();
    kernel(&[&b"\x7fELF"[..], &[1; 0x4000]].concat(), &FIRST).assert_sound();
}

#[test]
fn a_collected_header_is_mended_by_keep() {
    let firmware = kernel(&[], &FIRST).edit("KEEP(*(.multiboot))", "*(.multiboot)");
    if let Some(build) = firmware.flag("--gc-sections").gnu_build() {
        let finding = build.check_with_map().only(ERROR);
        build
            .relink(|it| it.edit("*(.multiboot)", finding.fix("KEEP")))
            .check_with_map()
            .assert_sound();
    }
}
