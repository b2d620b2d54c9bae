//! Each printed fix mends the firmware. A program goes wrong in QEMU and fails the gate; with the
//! fix applied as it is printed, it passes and runs right.

mod kernel;
mod memory;
mod runtime;
mod sections;
mod vectors;

use size_check_testkit::firmware::{Build, Finding, Firmware};
use size_check_testkit::{Ending, Linker};

/// Works if startup gave its variables their values.
const VARIABLES: &str = "volatile int counter = 42, zeroed;
    int main(void) { return counter != 42 || zeroed; }";

/// `build` goes wrong and has the finding `title`, and `fix` mends both.
#[track_caller]
fn assert_mended(build: &Build, title: &str, fix: impl FnOnce(Firmware, &Finding) -> Firmware) {
    assert_ne!(build.boot(), Ending::Works);
    assert_silenced(build, title, fix);
}

/// For a finding about waste, or about a risk that QEMU does not show.
#[track_caller]
fn assert_silenced(build: &Build, title: &str, fix: impl FnOnce(Firmware, &Finding) -> Firmware) {
    let finding = build.check_with_map().first(title);
    build.relink(|firmware| fix(firmware, &finding)).assert_works();
}

#[test]
#[ignore = "needs Arm's GCC and QEMU"]
fn the_sound_program_works_and_a_wrong_one_does_not() {
    Firmware::running(VARIABLES).builds().for_each(|build| build.assert_works());
    let cases = [("return 3;", Ending::Returned(3)), ("__builtin_trap();", Ending::Fault)];
    for (body, ending) in cases {
        let firmware = Firmware::running(&format!("int main(void) {{ {body} }}"));
        assert_eq!(firmware.build(Linker::Lld).boot(), ending);
    }
}
