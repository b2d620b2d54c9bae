//! Sections of random sizes, alignments and places, with nothing pinned.

use proptest::collection::vec;
use proptest::prelude::*;
use size_check_testkit::firmware::Firmware;
use size_check_testkit::{Section, Target};

/// Close to FLASH, so that every flat binary is small enough to write.
const REGIONS: [&str; 2] = [
    "BANK2 (rx) : ORIGIN = 0x08040000, LENGTH = 64K",
    "SRAM2 (rw) : ORIGIN = 0x08060000, LENGTH = 64K",
];

#[derive(Clone, Copy, Debug)]
enum Contents {
    Code,
    Constants,
    Variables,
    Zeros,
    NoLoad,
    Reservation,
}

#[derive(Clone, Debug)]
struct Extra {
    contents: Contents,
    size: usize,
    alignment: u64,
    /// Of `. = ALIGN(n)` at its end.
    end_alignment: u64,
    in_second_bank: bool,
    ahead_of_data: bool,
}

fn extra() -> impl Strategy<Value = Extra> {
    use Contents::*;
    let contents = prop::sample::select(&[Code, Constants, Variables, Zeros, NoLoad, Reservation]);
    let alignment = || (0..10_u32).prop_map(|power| 1 << power);
    (contents, 1..3000_usize, alignment(), alignment(), any::<[bool; 2]>()).prop_map(
        |(contents, size, alignment, end_alignment, [in_second_bank, ahead_of_data])| Extra {
            contents,
            size,
            alignment,
            end_alignment,
            in_second_bank,
            ahead_of_data,
        },
    )
}

fn add(firmware: Firmware, (index, extra): (usize, &Extra)) -> Firmware {
    let (name, size) = (format!(".extra{index}"), extra.size);
    let (flash, ram) = if extra.in_second_bank { ("BANK2", "SRAM2") } else { ("FLASH", "RAM") };
    let (section, kind, place) = match extra.contents {
        Contents::Code => (Section::new(&name, "ax"), "", flash.to_owned()),
        Contents::Constants => (Section::new(&name, "a"), "", flash.to_owned()),
        Contents::Variables => (Section::new(&name, "aw"), "", format!("{ram} AT>{flash}")),
        Contents::Zeros => (Section::new(&name, "aw").nobits(), "", ram.to_owned()),
        Contents::NoLoad => (Section::new(&name, "aw"), "(NOLOAD)", ram.to_owned()),
        Contents::Reservation => (Section::new(&name, "aw").nobits(), "(NOLOAD)", flash.to_owned()),
    };
    let items = format!("*({name}) . = ALIGN({});", extra.end_alignment);
    let statement = format!("{name} {kind} : {{ {items} }} >{place}");
    let firmware = firmware.with(section.aligned(extra.alignment).fill(size, 0x22));
    if extra.ahead_of_data {
        firmware.before(".data", &statement)
    } else {
        firmware.append(&statement)
    }
}

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn used_is_the_linkers_figure_and_the_flat_binary_is_objcopys(
        target in prop::sample::select(&[Target::CortexM, Target::X86_64]),
        extras in vec(extra(), 1..8),
    ) {
        let firmware = REGIONS.into_iter().fold(Firmware::for_target(target), Firmware::region);
        for build in extras.iter().enumerate().fold(firmware, add).builds() {
            let report = build.check();
            prop_assert_eq!(build.linker_table.len(), 4);
            for (region, &used) in &build.linker_table {
                prop_assert_eq!(report.used(region), used, "{}", region);
            }
            prop_assert_eq!(report.bin_size(), build.project.flat_binary_size());
        }
    }
}
