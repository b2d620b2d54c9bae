//! `zeros-in-flash`: flash stores the initial values of a RAM section, and all of them are zero.

use size_check_analysis::{Placed, Role};
use size_check_base::Size;

use super::{Subject, load_outside_flash};
use crate::{Code, Finding, Level};

pub(super) const CODE: Code = Code::new("zeros-in-flash", Level::Warning);

const SMALLEST_WORTH_SAVING: Size = Size(256);

pub(super) fn check(subject: &Subject) -> Vec<Finding> {
    let wasteful = subject.layout.placed.iter().filter(|placed| applies(subject, placed));
    wasteful.map(|placed| finding(subject, placed)).collect()
}

fn finding(subject: &Subject, placed: &Placed) -> Finding {
    let (name, size) = (&placed.section.name, placed.section.size().exact());
    let help = if placed.role == Role::Data && !name.contains("bss") {
        format!(
            "let its variables go to `.bss`, to save {size}: drop their section attribute, or \
             -fno-zero-initialized-in-bss"
        )
    } else {
        let fix = subject.no_load_fix(placed);
        format!("{fix}, to save {size}; clear it at startup if the code expects zeros")
    };
    let message = format!("`{name}` runs in RAM, and takes {size} of flash to store only zeros");
    subject.about(placed, CODE, message).help(help)
}

fn applies(subject: &Subject, placed: &Placed) -> bool {
    let (layout, section) = (subject.layout, placed.section);
    section.is_relocated()
        && section.size() >= SMALLEST_WORTH_SAVING
        && layout.runs_in_ram(placed)
        && !layout.is_stored_in_ram(placed)
        && !load_outside_flash::is_stray(layout, placed)
        && section.is_all_zero()
}
