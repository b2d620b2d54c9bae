//! What a failed build printed, beside the image of its link and with none.

use size_check_budget::config::ImageConfig;
use size_check_budget::{Older, Status, Verdict};
use size_check_linker::LinkFailure;
use size_check_report::About;

use crate::examples::{self, CORTEX_M4_ELF, CORTEX_M4_SCRIPT};
use crate::image::{Image, answer, load_script};
use crate::reports::verify;

const ASSERT: &[u8] = b"\nASSERT(_ebss + 64K <= _estack, \"no stack\")";

pub fn run(input: &[u8]) -> bool {
    let failure = LinkFailure::read(&String::from_utf8_lossy(input));
    let (elf, config) = (examples::parse(CORTEX_M4_ELF), ImageConfig::default());
    let script = load_script(&elf, &[CORTEX_M4_SCRIPT, ASSERT].concat(), &[], &|_| None);
    let script = script.expect("the example is sound");
    if !failure.is_about_room(&script) {
        return false;
    }
    let image = Image { failure: Some(&failure), ..Image::new(&elf, &script, &config) };
    let unmeasured = answer(About::default(), Ok(Verdict::of_unmeasured_link(&failure, &script)));
    for report in [image.gate(&Older::NoBaseline), unmeasured] {
        assert_eq!(report.status(), Status::Failed, "a link that did not fit never passes");
        verify(report);
    }
    true
}
