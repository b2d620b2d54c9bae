//! A loop of startup faults, because one of its addresses is not aligned.

use size_check_analysis::{Placed, Role, StartupRun};
use size_check_base::{Address, Size};
use size_check_elf::machine::Fault;

use super::wrong_source::sources_at;
use super::{CODE, start_symbol};
use crate::Finding;
use crate::rules::Subject;

const WORD: Size = Size(4);

pub(super) fn check(subject: &Subject, run: &StartupRun) -> Option<Finding> {
    let fault = run.fault.filter(|_| run.entry.is_none())?;
    let (site, Fault::Unaligned { address, is_store }) = fault else { return None };
    let address = Address::new(address.into());
    let (access, finding) = match is_store {
        true => ("store", of_store(subject, address)),
        false => {
            ("load", of_stored_values(subject, address).or_else(|| of_source(subject, address)))
        }
    };
    let finding = finding.unwrap_or_else(|| {
        let finding = Finding::new(CODE, unaligned(address));
        let holds = |it: &Placed| it.occupied.contains(address);
        match subject.layout.placed.iter().any(holds) {
            true => finding.help("align what lies there to 4 bytes"),
            // A tool may patch the word that it comes from, as with an image's length.
            false => (finding.warning())
                .help("unless a step after the link changes that address, align it to 4 bytes"),
        }
    });
    let place = subject.instruction(site);
    Some(finding.note(format!("the {access} {place} faults, so the program never starts")))
}

fn unaligned(address: Address) -> String {
    format!("startup faults on the unaligned address {address}")
}

fn of_stored_values(subject: &Subject, address: Address) -> Option<Finding> {
    let layout = subject.layout;
    let mut copies = layout.loaded().filter(|(placed, _)| placed.section.is_relocated());
    let (placed, load) = copies.find(|(_, load)| load.contains(address))?;
    let name = &placed.section.name;
    if load.start.is_aligned(WORD) {
        // A loop that counts down starts from the section's size.
        let message =
            format!("`{name}` has {}, which a copy by words cannot read", load.size().exact());
        let finding = subject
            .about(placed, CODE, message)
            .help(format!("end `{name}` with `. = ALIGN(4);`, ahead of its end symbol"));
        return (!load.end.is_aligned(WORD)).then_some(finding);
    }
    let earlier = layout.loaded().filter(|(_, other)| other.end <= load.start);
    let before =
        earlier.max_by_key(|(_, other)| other.end).map(|(it, _)| format!("`{}`", it.section.name));
    let before = before.unwrap_or("the section stored before it".to_owned());
    let message = format!("`{name}` is stored at {}, which its copy cannot read", load.start);
    Some(subject.about(placed, CODE, message).help(format!("end {before} with `. = ALIGN(4);`")))
}

/// The source's symbol lies ahead of the padding that aligns the stored values.
fn of_source(subject: &Subject, address: Address) -> Option<Finding> {
    let symbol = sources_at(subject, address).into_iter().next()?;
    let mut copies = subject.layout.placed.iter().filter(|placed| placed.section.is_relocated());
    let data = copies.find(|placed| placed.role == Role::Data)?;
    let finding = subject.about(data, CODE, unaligned(address)).symbol(&symbol);
    let help = format!("write `{symbol} = LOADADDR({});`, outside any section", data.section.name);
    Some(finding.at(subject.symbol_line(&symbol)).help(help))
}

fn of_store(subject: &Subject, address: Address) -> Option<Finding> {
    let mut sections = subject.layout.placed.iter();
    let placed = sections.find(|placed| placed.section.run.contains(address + Size(3)))?;
    let symbol = start_symbol(subject, placed, address)?;
    let finding = subject.about(placed, CODE, unaligned(address)).symbol(&symbol);
    let help = format!("write `. = ALIGN(4);` ahead of `{symbol}`");
    Some(finding.at(subject.symbol_line(&symbol)).help(help))
}
