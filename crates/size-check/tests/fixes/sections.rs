//! `orphan-section`, `load-outside-flash`, `zeros-in-flash`, `sparse-image` and `misplaced`.

use size_check_testkit::firmware::{Finding, Firmware};
use size_check_testkit::{Board, Ending, Linker};

use crate::{VARIABLES, assert_mended, assert_silenced};

const ORPHAN: &str = "warning[orphan-section]";
const OUTSIDE_FLASH: &str = "error[load-outside-flash]";
const ZEROS: &str = "warning[zeros-in-flash]";

/// Works if `value`, in `section`, has its initial value. `.data` is empty.
fn with_value_in(section: &str) -> Firmware {
    Firmware::running(&format!(
        r#"__attribute__((section("{section}"))) volatile int value = 42;
        int main(void) {{ return value != 42; }}"#
    ))
}

/// Follows "add `new` behind `old`".
fn add_behind(firmware: Firmware, finding: &Finding) -> Firmware {
    let [new, old, ..] = finding.quoted()[..] else { panic!("it names two statements") };
    firmware.edit(old, &format!("{old} {new}"))
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn orphans_are_copied_and_cleared_also_where_data_is_empty() {
    let zeroed = Firmware::running(VARIABLES).edit("*(.bss .bss.*)", "*(.bss)");
    let initialised = Firmware::running(VARIABLES).edit("*(.data .data.*)", "*(.data)");
    for firmware in [with_value_in(".settings"), zeroed, initialised] {
        firmware.builds().for_each(|build| assert_mended(&build, ORPHAN, add_behind));
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn an_orphan_constant_gets_a_statement() {
    let main = r#"__attribute__((section(".lookup"))) const int lookup[] = {1, 42};
        const int *volatile pointer = lookup;
        int main(void) { return pointer[1] != 42; }"#;
    for build in Firmware::running(main).builds() {
        assert_silenced(&build, ORPHAN, |it, finding| {
            it.before(finding.quoted()[1], finding.fix("*("))
        });
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn initial_values_get_a_place_in_flash() {
    for build in Firmware::running(VARIABLES).edit("} >RAM AT>FLASH", "}  >RAM").builds() {
        assert_mended(&build, OUTSIDE_FLASH, |it, finding| it.edit("}  >RAM", finding.fix("AT>")));
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_section_of_ones_own_is_stored_in_flash_and_copied() {
    let fast = ".fast : { fast_start = .; *(.fast) fast_end = .; }  >RAM AT>RAM";
    let build = with_value_in(".fast").append(fast).build(Linker::Lld);
    assert_mended(&build, OUTSIDE_FLASH, |it, finding| {
        let copy = "extern char fast_start[], fast_end[], fast_load[];
            __builtin_memcpy(fast_start, fast_load, fast_end - fast_start);
            finish(main());";
        it.edit("}  >RAM AT>RAM", finding.fix("AT>"))
            .append(&format!("fast_load = {};", finding.fix("LOADADDR")))
            .edit_source("startup.c", "finish(main());", copy)
    });
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_buffer_of_zeros_is_no_longer_stored() {
    let buffer = r#"__attribute__((section(".dma"), used)) char buffer[4096];"#;
    let firmware = Firmware::running(VARIABLES).source("buffer.c", buffer);
    for (stored, title) in [("AT>RAM", OUTSIDE_FLASH), ("AT>FLASH", ZEROS)] {
        for build in
            firmware.clone().append(&format!(".dma : {{ KEEP(*(.dma)) }} >RAM {stored}")).builds()
        {
            assert_silenced(&build, title, |it, finding| it.edit(".dma :", finding.fix("NOLOAD")));
        }
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn zeroed_variables_leave_data() {
    const BSS: &str = "*(.bss .bss.*)";
    let main = "volatile char frames[4096], counter = 42;
        int main(void) { return frames[100] || counter != 42; }";
    let firmware = Firmware::running(main)
        .edit(BSS, "")
        .edit("*(.data .data.*)", &format!("*(.data .data.*) {BSS}"));
    for build in firmware.builds() {
        let finding = build.check().only(ZEROS);
        finding.assert_says("to save 4,096 B");
        let moved = finding.fix("*(");
        let fixed = build
            .relink(|it| it.edit(moved, "").edit("_sbss = .;", &format!("_sbss = .; {moved}")));
        fixed.assert_works();
        assert_eq!(build.check().bin_size() - fixed.check().bin_size(), 4096);
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn the_flat_binary_without_its_option_bytes_boots() {
    let options = r#"__attribute__((section(".options"), used)) const int options = 0xaa;"#;
    let firmware = (Firmware::running(VARIABLES).source("options.c", options))
        .region("OPTIONS (r) : ORIGIN = 0x1fffc000, LENGTH = 16")
        .append(".options : { KEEP(*(.options)) } >OPTIONS");
    for build in firmware.builds() {
        let finding = build.check().first("warning[sparse-image]");
        assert!(build.flat_binary_by(finding.fix("objcopy")) < 1024);
        let board = Board::new().flash(0x0800_0000, &build.project.read("fw.bin"));
        assert_eq!(board.run(), Ending::Works);
    }
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn a_section_moves_to_the_bank_that_place_names() {
    const PLACE: &str = r#"place = [{ section = ".dma", region = "SRAM2" }]"#;
    let main = r#"__attribute__((section(".dma"))) char buffer[64];
        char *volatile pointer = buffer;
        int main(void) { return (unsigned)pointer < 0x2001c000; }"#;
    let firmware = Firmware::running(main)
        .region("SRAM2 (rw) : ORIGIN = 0x2001c000, LENGTH = 16K")
        .append(".dma (NOLOAD) : { *(.dma) }  >RAM");
    for build in firmware.builds() {
        assert_eq!(build.boot(), Ending::Returned(1));
        let finding = build.check_stating(PLACE).only("error[misplaced]");
        let fixed = build.relink(|it| it.edit("}  >RAM", finding.fix("} >")));
        fixed.check_stating(PLACE).assert_sound();
        assert_eq!(fixed.boot(), Ending::Works);
    }
}
