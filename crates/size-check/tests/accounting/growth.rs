//! Layouts in which the linker's table does not move as the firmware grows.

use proptest::prelude::*;
use size_check_testkit::Section;
use size_check_testkit::firmware::Firmware;

const STATICS: u64 = 224;

/// Statements at the end of SECTIONS, with the bytes of RAM that they use.
const PINNED_IN_RAM: [(&str, u64); 7] = [
    (".stack 0x2000f000 (NOLOAD) : { . += 4K; } >RAM", 4096),
    (".stack ORIGIN(RAM) + LENGTH(RAM) - 4K (NOLOAD) : { . += 4K; } >RAM", 4096),
    (".heap (NOLOAD) : { . = ABSOLUTE(ORIGIN(RAM) + LENGTH(RAM)); } >RAM", 0),
    (".heap (NOLOAD) : { . += ORIGIN(RAM) + LENGTH(RAM) - ABSOLUTE(.); } >RAM", 0),
    (".stack (NOLOAD) : { . = ALIGN(8); . = ABSOLUTE(_estack); } >RAM", 0),
    (
        ".heap (NOLOAD) : { . = ABSOLUTE(_estack - 4K); } >RAM .stack (NOLOAD) : { . += 4K; } >RAM",
        4096,
    ),
    (".heap (NOLOAD) : { . += 1K; } >RAM .stack _estack - 2K (NOLOAD) : { . += 2K; } >RAM", 3072),
];

/// Likewise for FLASH.
const PINNED_IN_FLASH: [(&str, u64); 3] = [
    (".config 0x0803f800 : { LONG(1) LONG(2) } >FLASH", 8),
    (".crc ORIGIN(FLASH) + LENGTH(FLASH) - 4 : { LONG(1) } >FLASH", 4),
    (".fill : { FILL(0xff) . = ORIGIN(FLASH) + LENGTH(FLASH) - 4; LONG(1) } >FLASH", 4),
];

/// A multiple of every alignment in these layouts.
fn more_bytes() -> impl Strategy<Value = u64> {
    (0..5000_u64).prop_map(|count| count * 8)
}

proptest! {
    #![proptest_config(crate::seeded(3))]

    #[test]
    fn more_bss_raises_ram_by_as_much(more in more_bytes()) {
        let firmware = Firmware::cortex_m().with(Section::zeroed("buffer", more as usize));
        for (statement, fixed) in PINNED_IN_RAM {
            for build in firmware.clone().append(statement).builds() {
                let report = build.check();
                report.assert_sound();
                prop_assert_eq!(report.used("RAM"), STATICS + fixed + more);
                prop_assert_eq!(&report.region("RAM")["extent"], build.linker_table["RAM"]);
                report.assert_note("room that the image can grow into");
            }
        }
    }

    #[test]
    fn more_code_raises_flash_by_as_much(more in more_bytes()) {
        for plain in Firmware::cortex_m().builds() {
            for (statement, fixed) in PINNED_IN_FLASH {
                let code = Section::function("feature").nops(more as usize);
                let build = plain.relink(|it| it.with(code).append(statement));
                let report = build.check();
                prop_assert_eq!(report.used("FLASH"), plain.linker_table["FLASH"] + fixed + more);
                prop_assert_eq!(report.bin_size(), build.project.flat_binary_size());
            }
        }
    }

    #[test]
    fn more_bss_above_the_stack_raises_ram_by_as_much(more in more_bytes()) {
        let top = 0x2001_0000 - STATICS - more;
        let firmware = Firmware::cortex_m()
            .with(Section::zeroed("buffer", more as usize))
            .line("_estack", &format!("_estack = {top};"))
            .edit(".data :", &format!(".data {top} :"));
        for build in firmware.builds() {
            let report = build.check();
            prop_assert_eq!(report.used("RAM"), STATICS + more);
            report.assert_note("the stack's room below the statics");
        }
    }
}

#[test]
fn without_sections_a_heap_that_takes_the_rest_is_used_and_a_note_says_why() {
    // The statics fall to the smaller bank, which leaves the heap alone in RAM.
    let bank = "SRAM1 (rw) : ORIGIN = 0x20000000, LENGTH = 48K";
    let firmware = Firmware::cortex_m().append(PINNED_IN_RAM[2].0);
    for build in firmware.builds().chain(firmware.clone().region(bank).builds()) {
        let script = build.project.read_text("link.ld");
        build.project.write("link.ld", script.split("SECTIONS").next().unwrap());
        let report = build.check();
        assert_eq!(report.used("RAM"), build.linker_table["RAM"]);
        report.assert_note("counts all of `.heap` as used");
    }
}

#[test]
fn a_budget_that_an_unseen_heap_would_decide_is_not_checked() {
    let heap = ".heap (NOLOAD) : { . = ABSOLUTE(ORIGIN(RAM) + LENGTH(RAM)); } >RAM";
    for build in Firmware::cortex_m().append(heap).builds() {
        let check = |link: &str, budget: &str| {
            let ram = format!("regions.RAM = {{ origin = 0x20000000, length = '64K', {budget} }}");
            let flash = "regions.FLASH = { origin = 0x08000000, length = '256K' }";
            let config = format!("[image.fw]\nelf = 'fw.elf'\n{link}\n{flash}\n{ram}");
            build.project.write("budgets.toml", config);
            build.check_with(&["--baseline", "fw.elf"])
        };
        for budget in ["max = '4K'", "min-free = '4K'", "max-growth = 16"] {
            check("", budget).assert_unchecked("`.heap` may take whatever is left");
            assert_eq!(check("linker-script = 'link.ld'", budget).status(), 0);
        }
        // These come out the same whatever the heap is.
        assert_eq!(check("", "max = '64K'").status(), 0);
        assert_eq!(check("", "max = 100").status(), 1);
    }
}
