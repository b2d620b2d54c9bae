//! The room for stack and heap in the RAM row.

use size_check_testkit::firmware::{CCM, Firmware};

const ABOVE_THE_STATICS: u64 = 64 * 1024 - 224;

#[test]
fn a_reservation_is_room_and_is_used_only_if_it_is_allocated() {
    for (kind, used) in [("NOLOAD", 224 + 1024), ("COPY", 224), ("INFO", 224)] {
        let heap = format!(".heap ({kind}) : {{ . += 1K; }} >RAM");
        for build in Firmware::cortex_m().append(&heap).builds() {
            let report = build.check();
            assert_eq!(report.used("RAM"), used);
            assert_eq!(report.region("RAM")["stack_and_heap"], ABOVE_THE_STATICS);
        }
    }
}

#[test]
fn the_room_shows_in_the_bank_that_has_the_stack() {
    for build in Firmware::cortex_m().region(CCM).line("_estack", "_estack = 0x10008000;").builds()
    {
        let report = build.check();
        assert_eq!(report.region("CCM")["stack_and_heap"], 0x8000);
        assert!(report.region("RAM")["stack_and_heap"].is_null());
    }
}
