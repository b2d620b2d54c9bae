//! An object file or a static library through `unused`.

use size_check_analysis::{FileBytes, Link};
use size_check_linker::Script;
use size_check_report::About;
use size_check_report::views::Unused;

use crate::image::{answer, link_by};
use crate::reports::{verify, verify_refusal};

pub fn run(input: &[u8]) -> bool {
    let objects = &[("main.o".into(), Box::new(input.to_vec()) as FileBytes)];
    let found = Link { objects, ..link_by(&Script::default()) }.unused_in_objects();
    let Ok((_, unused)) = found.map_err(verify_refusal) else { return false };
    verify(answer(About::default(), Ok(Unused::new(unused))));
    true
}
