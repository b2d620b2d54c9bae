//! Whether a region is flash or RAM: by its name, then its attributes, then its contents.

use std::fmt;

use serde::{Deserialize, Serialize};
use size_check_base::{Address, AddressRange, Size};
use size_check_linker::{Attributes, Script, SectionType};

use super::region::named;
use super::{Placed, Region, RegionId, Role, esp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Any non-volatile memory.
    Flash,
    Ram,
}

/// An answer that was worked out, with the evidence that decided it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inferred<T> {
    pub value: T,
    pub because: Because,
}

/// What decides a region's kind, the strongest evidence first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Because {
    /// In budgets.toml.
    Stated,
    /// The address map of the chip that the image is for.
    Chip,
    Name,
    HoldsVariables,
    AdjoinsVariables,
    Attributes,
    /// The image boots from it, or stores initial values in it.
    HoldsImage,
    HoldsStack,
    Written,
    OnlyRead,
}

impl Because {
    /// Whether nothing says so outright: not the user, the chip or the region's name.
    pub fn is_guess(self) -> bool {
        !matches!(self, Self::Stated | Self::Chip | Self::Name)
    }
}

impl Kind {
    fn because(self, because: Because) -> Inferred<Self> {
        Inferred { value: self, because }
    }

    /// What the words in a region's or a section's name say.
    pub fn of_name(name: &str) -> Option<Self> {
        const NOT_RAM: &[&str] = &["program", "param", "datagram", "histogram", "telegram"];
        const NON_VOLATILE_RAM: &[&str] = &["fram", "feram", "mram", "rram", "nvram", "nvsram"];
        const FLASH_PARTS: &[&str] = &["flash", "eeprom", "uicr", "fuse", "nvm", "option"];
        const RAM_PARTS: &[&str] = &["stack", "heap", "noinit", "scratch"];
        const RAM_ACRONYMS: &[&str] = &["tcm", "ccm", "ddr", "bss"];
        const FLASH_BUSES: &[&str] = &["qspi", "ospi", "xspi", "spifi", "xip"];

        let name = name.to_ascii_lowercase();
        let words = || name.split(|c: char| !c.is_ascii_alphabetic());
        let has_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        // Three letters turn up inside other words, as in BOOTCMD and BOOTPARAM.
        let has_acronym = |acronym: &&str| {
            let is_at_an_end = |word: &str| word.starts_with(acronym) || word.ends_with(acronym);
            words().any(|word| is_at_an_end(word) && !word.ends_with("addr"))
        };
        let says_flash = has_any(FLASH_PARTS)
            || has_acronym(&"otp")
            || words().any(|word| word.ends_with("rom") || NON_VOLATILE_RAM.contains(&word));
        let says_ram = words().any(|word| {
            (word.ends_with("ram") || word.starts_with("ram") || word.starts_with("sram"))
                && !NON_VOLATILE_RAM.contains(&word)
                && !NOT_RAM.iter().any(|other| word.ends_with(other))
        });
        match (says_flash, says_ram) {
            _ if name == esp::FLASH_NAMED_AS_RAM => Some(Self::Flash),
            (true, true) => None,
            (true, false) => Some(Self::Flash),
            // A radio's protocol stack is code.
            (false, false)
                if has_any(&["ble", "bt", "radio", "wireless"]) && name.contains("stack") =>
            {
                None
            }
            _ if says_ram || has_any(RAM_PARTS) || RAM_ACRONYMS.iter().any(has_acronym) => {
                Some(Self::Ram)
            }
            _ => has_any(FLASH_BUSES).then_some(Self::Flash),
        }
    }

    /// Fills in the kinds that a script alone gives away.
    pub fn infer_from_script(regions: &mut [Region], script: &Script) {
        let mut contents = vec![Contents::default(); regions.len()];
        for section in script.sections() {
            let [run, load] = [&section.region, &section.load_region]
                .map(|name| named(regions, script, &name.as_ref()?.text));
            let no_load = matches!(section.kind, Some((SectionType::NoLoad, _)));
            let moved = load.is_some() && load != run && !no_load;
            if let Some(RegionId(run)) = run {
                let role = Role::of(&section.name.text, Some(section));
                contents[run].main_data |= role == Role::Data;
                contents[run].boots |= role == Role::Code && !moved;
                contents[run].written |= moved;
                contents[run].runs_copies |= moved;
            }
            if let Some(RegionId(load)) = load {
                contents[load].stores_copies |= moved;
            }
        }
        fill_in(regions, &contents);
    }
}

/// What lies in a region.
#[derive(Clone, Copy, Default)]
struct Contents {
    /// `.data`, `.bss` or the stack's own section.
    main_data: bool,
    /// Weaker evidence, since a wrong stack pointer may point anywhere.
    stack_top: bool,
    /// The first thing that the processor reads.
    boots: bool,
    /// The initial values of sections that run elsewhere.
    stores_copies: bool,
    /// Sections that are stored elsewhere.
    runs_copies: bool,
    /// Something that the program writes, or that startup copies there.
    written: bool,
    read_only: bool,
}

/// A region for code in RAM is often `(rx)`, like flash. It is RAM if it lies in the SRAM range and
/// adjoins the region of the variables.
pub(crate) fn infer_from_sram(regions: &mut [Region], placed: &[Placed], sram: AddressRange) {
    let data = placed.iter().filter(|placed| placed.role == Role::Data);
    let with_data = data.filter_map(|placed| Some(regions[placed.run_region?.0].range));
    let with_data = AddressRange::joined(with_data, Size::ZERO);
    for region in regions.iter_mut().filter(|region| sram.covers(region.range)) {
        if region.kind.is_none()
            && Kind::of_name(&region.name).is_none()
            && !region.range.meeting(&with_data).is_empty()
        {
            let because = if with_data.iter().any(|it| it.covers(region.range)) {
                Because::HoldsVariables
            } else {
                Because::AdjoinsVariables
            };
            region.kind = Some(Kind::Ram.because(because));
        }
    }
}

pub(crate) fn infer_from_image(
    regions: &mut [Region],
    placed: &[Placed],
    boot: Address,
    stack_top: Option<Address>,
) {
    let mut contents = vec![Contents::default(); regions.len()];
    for placed in placed.iter().filter(|placed| !placed.section.size().is_zero()) {
        let section = placed.section;
        if let Some(RegionId(run)) = placed.run_region {
            let written = section.writable || section.is_nobits() || section.is_relocated();
            let is_stack = placed.role == Role::Stack
                && stack_top.is_some_and(|top| section.run.holds_stack_top(top));
            contents[run].main_data |= placed.role == Role::Data || is_stack;
            contents[run].written |= written;
            contents[run].runs_copies |= section.is_relocated();
            contents[run].read_only |= !written;
        }
        if let (Some(RegionId(region)), Some(load)) = (placed.load_region, section.load) {
            contents[region].stores_copies |= section.is_relocated();
            contents[region].boots |= load.contains(boot);
        }
    }
    for (region, contents) in regions.iter().zip(&mut contents) {
        contents.stack_top = stack_top.is_some_and(|top| region.range.holds_stack_top(top));
    }
    fill_in(regions, &contents);
}

fn fill_in(regions: &mut [Region], contents: &[Contents]) {
    for (region, contents) in regions.iter_mut().zip(contents) {
        let by_name = Kind::of_name(&region.name).filter(|_| !contents.contradicts_name(region));
        let by_name = by_name.map(|kind| kind.because(Because::Name));
        region.kind = region.kind.or(by_name).or_else(|| contents.kind(region.attributes));
    }
}

impl Contents {
    /// "Stack" and "scratch" suggest RAM, but a radio's protocol stack and an updater's scratch
    /// area are in flash. Read-only attributes tell those apart.
    fn contradicts_name(self, region: &Region) -> bool {
        let name = region.name.to_ascii_lowercase();
        let rest = name.replace("stack", "").replace("scratch", "");
        let Attributes { read, write, execute, .. } = region.attributes;
        let is_read_only = (read || execute) && !write && !self.runs_copies && !self.stack_top;
        is_read_only && rest != name && Kind::of_name(&rest).is_none()
    }

    fn kind(self, attributes: Attributes) -> Option<Inferred<Kind>> {
        let Attributes { read, write, execute, .. } = attributes;
        let holds_image = !self.stack_top && (self.boots || self.stores_copies);
        let rules = [
            // Attributes only steer orphans, so `(rx)` does not stop a script from using RAM.
            (self.main_data, Kind::Ram, Because::HoldsVariables),
            // Many scripts write `(rwx)` on every region.
            (write && execute && holds_image, Kind::Flash, Because::HoldsImage),
            (write, Kind::Ram, Because::Attributes),
            (read || execute, Kind::Flash, Because::Attributes),
            (holds_image, Kind::Flash, Because::HoldsImage),
            (self.stack_top, Kind::Ram, Because::HoldsStack),
            (self.written, Kind::Ram, Because::Written),
            (self.read_only, Kind::Flash, Because::OnlyRead),
        ];
        rules
            .into_iter()
            .find_map(|(applies, kind, because)| applies.then(|| kind.because(because)))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Flash => "flash",
            Self::Ram => "ram",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_evidence_decides_and_is_named() {
        let none = Contents::default();
        let cases = [
            (
                "rx",
                Contents { main_data: true, ..none },
                Some((Kind::Ram, Because::HoldsVariables)),
            ),
            ("rwx", Contents { boots: true, ..none }, Some((Kind::Flash, Because::HoldsImage))),
            ("rw", Contents { boots: true, ..none }, Some((Kind::Ram, Because::Attributes))),
            ("rx", Contents { written: true, ..none }, Some((Kind::Flash, Because::Attributes))),
            (
                "",
                Contents { stores_copies: true, ..none },
                Some((Kind::Flash, Because::HoldsImage)),
            ),
            (
                "",
                Contents { boots: true, stack_top: true, ..none },
                Some((Kind::Ram, Because::HoldsStack)),
            ),
            (
                "",
                Contents { written: true, read_only: true, ..none },
                Some((Kind::Ram, Because::Written)),
            ),
            ("", Contents { read_only: true, ..none }, Some((Kind::Flash, Because::OnlyRead))),
            ("", none, None),
        ];
        for (letters, contents, expected) in cases {
            let mut attributes = Attributes::default();
            [attributes.read, attributes.write, attributes.execute] =
                ['r', 'w', 'x'].map(|it| letters.contains(it));
            assert_eq!(contents.kind(attributes).map(|it| (it.value, it.because)), expected);
        }
    }

    #[test]
    fn names_are_read_by_their_words() {
        let groups = [
            (
                Some(Kind::Flash),
                "FLASH rom irom_seg iram0_2_seg ITCM_FLASH EEPROM FRAM MRAM0 QSPI UICR m_flash_config",
            ),
            (
                Some(Kind::Ram),
                "RAM sram2 CCMRAM DTCM RAM_D1 SDRAM QSPI_PSRAM XIP_RAM bkup-ram SCRATCH_X",
            ),
            (None, "m_text PROGRAM PARAM FRAMEBUFFER APP FLASH_RAM_CODE BLE_STACK"),
            (None, "MAC_ADDR BOOTCMD BOOTPARAM HISTOGRAM"),
            (Some(Kind::Ram), "TCML BTCM LPDDR4 DDR_CODE"),
            (Some(Kind::Flash), "OTP0 USEROTP"),
        ];
        for (kind, names) in groups {
            for name in names.split(' ') {
                assert_eq!(Kind::of_name(name), kind, "{name}");
            }
        }
    }
}
