//! A run of the program jumps through a pointer that lacks the Thumb bit.

use size_check_analysis::Names;
use size_check_base::Address;
use size_check_elf::SymbolKind;
use size_check_elf::machine::Fault;

use super::CODE;
use crate::Finding;
use crate::rules::Subject;

pub(super) fn check(subject: &Subject) -> Option<Finding> {
    let (elf, run) = (subject.layout.elf, subject.image.startup()?);
    let (site, Fault::WrongMode { target }) = run.fault.filter(|_| run.misses.is_empty())? else {
        return None;
    };
    // A null pointer lacks the bit too, where flash starts at 0.
    let target = Some(Address::new(target.into())).filter(|_| target != 0)?;
    let section = elf.loaded_section_at(target).filter(|section| section.executable)?;
    let symbol = elf
        .symbols()
        .filter(|it| it.address == target && it.kind == SymbolKind::Untyped)
        .min_by_key(|it| it.binding)?;
    let names = Names::of(&symbol);
    let message = format!("the jump to `{}` switches to Arm state, and faults", names.shown());
    let finding = (Finding::new(CODE, message).named(&names).section(&section.name)).note(format!(
        "the jump is {}, and its pointer lacks the Thumb bit",
        subject.instruction(site)
    ));
    Some(finding.help(format!(
        "mark it as a Thumb function: write `.thumb_func` ahead of the label `{}`",
        names.linked()
    )))
}
