//! A run of the program points VTOR at an address from which the core cannot take its handlers.

use size_check_analysis::{Kind, Names, Role, StartupRun, TableMove, VIEWS_APART, VectorTable};
use size_check_base::{Address, AddressRange, Size};
use size_check_elf::SymbolKind;

use super::CODE;
use crate::Finding;
use crate::rules::Subject;

/// A vendor's `SystemInit` often sets a value that `main` then corrects, so only the last one counts.
pub(super) fn check(subject: &Subject, table: &VectorTable) -> Option<Finding> {
    let run = subject.image.startup()?;
    let last = *run.table_moves.last()?;
    let address = last.to?;
    if address == table.address {
        return None;
    }
    let finding =
        empty(subject, run, table, last).or_else(|| misaligned(subject, table, address))?;
    Some(finding.note(format!("VTOR is set {}", subject.instruction(last.site))))
}

/// A copy of the table in RAM.
fn misaligned(subject: &Subject, table: &VectorTable, address: Address) -> Option<Finding> {
    let (layout, elf) = (subject.layout, subject.layout.elf);
    let placed = layout.placed.iter().find(|placed| placed.occupied.contains(address))?;
    let copy = elf.symbol_at(address).filter(|symbol| symbol.address == address);
    let of_copy =
        copy.map(|it| Size(it.size.0.next_power_of_two()).max(VectorTable::LEAST_ALIGNMENT));
    let alignment = table.alignment(elf).min(of_copy.unwrap_or(Size(u64::MAX)));
    if address.is_aligned(alignment) {
        return None;
    }
    let bytes = alignment.0;
    let message = format!("VTOR is set to {address}, which is not a multiple of {bytes}");
    let finding = subject.about(placed, CODE, message).note(
        "the core ORs an entry's offset into VTOR, so some interrupts get the wrong handler"
            .to_owned(),
    );
    Some(match copy.map(|symbol| Names::of(&symbol)) {
        Some(names) => finding
            .named(&names)
            .help(format!("declare `{}` with `__attribute__((aligned({bytes})))`", names.shown())),
        None => finding.help(format!(
            "write `. = ALIGN({bytes});` ahead of the table in `{}`",
            placed.section.name
        )),
    })
}

fn empty(
    subject: &Subject,
    run: &StartupRun,
    table: &VectorTable,
    last: TableMove,
) -> Option<Finding> {
    let (layout, elf, address) = (subject.layout, subject.layout.elf, last.to?);
    let is_view_of =
        |other: Address| other.value().abs_diff(address.value()).is_multiple_of(VIEWS_APART.into());
    // A boot stage at 0 may forward the interrupts, as Nordic's does.
    let may_be_right = address.value() == 0 || run.has_left_the_image();
    // The last store may lie on a guessed path, behind the one that corrects the first.
    let was_right_later = || {
        let mut later = run.table_moves.iter().skip_while(|it| it.to != last.to);
        later.any(|it| it.to != last.to)
    };
    let may_be_set_later = || {
        !run.is_exhaustive()
            && elf.sites_holding(table.address).any(|site| {
                !run.has_visited(site)
                    && elf.symbol_at(site).is_some_and(|it| it.kind == SymbolKind::Function)
            })
    };
    if may_be_right || was_right_later() || may_be_set_later() {
        return None;
    }
    let entries = AddressRange::new(address, Size(4 * VectorTable::SYSTEM_ENTRIES as u64));
    let is_handler = |word: u32| {
        let code = elf.architecture.code_address(Address::new(word.into()));
        word % 2 == 1 && elf.loaded_section_at(code).is_some_and(|it| it.executable)
    };
    let own_region = layout.region_at(table.address);
    let is_flash = layout.kind(own_region) != Some(Kind::Ram);
    let is_in_own_flash = is_flash
        && own_region.is_some()
        && layout.region_at(address) == own_region
        && !elf.flat_binary().contains(address);
    let place = match layout.placed.iter().find(|placed| placed.occupied.contains(address)) {
        Some(placed) => {
            let section = placed.section;
            let handlers = elf.words(section.contents_at(entries)).filter(|&it| is_handler(it));
            // A table in RAM may get its entries one by one, later on.
            let has_room = match elf.symbol_at(address) {
                Some(variable) => variable.range().covers(entries),
                None => elf.is_stripped() || run.has_changed(section, entries),
            };
            let may_be_filled =
                layout.runs_in_ram(placed) && (placed.role != Role::Data || has_room);
            if handlers.count() >= 3 || may_be_filled {
                return None;
            }
            format!("that is in `{}`", section.name)
        }
        // A loader hands over to a table above its own. One below is the loader's.
        None if address < table.address
            && !is_view_of(table.address)
            && table.address - address < Size::mib(16)
            && is_flash =>
        {
            "that lies below the image, where a bootloader would have its table".to_owned()
        }
        None if last.is_ahead_of_main && is_in_own_flash => {
            "that lies behind the image, in its own region".to_owned()
        }
        None => return None,
    };
    let placed = layout.placed_of(table.section)?;
    let name = elf.symbol_at(table.address).filter(|it| it.address == table.address);
    let own = name.map_or(table.address.to_string(), |it| format!("`{}`", Names::of(&it).shown()));
    let message = format!("VTOR is set to {address}, but the vector table is at {}", table.address);
    let finding = (subject.about(placed, CODE, message))
        .at(placed.run_region.and_then(|region| subject.region_line(region)))
        .note(format!("{place}, so no interrupt reaches this image's handlers"));
    Some(
        finding.help(format!("set VTOR to the address of the table, {own}, and not to a constant")),
    )
}
