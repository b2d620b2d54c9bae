//! All that is particular to Espressif's chips.
//!
//! Three things set such an image apart:
//!
//! - A bootloader copies its RAM sections into place and has the cache map the others, so every
//!   section is linked as if it were stored where it runs. Only the address tells flash from RAM.
//! - What is flashed is a container that esptool writes, and not objcopy's flat binary.
//! - Code and data often reach one memory at two addresses. The script has a region for each, and
//!   a *spacer* section in one skips what the other holds.

mod chips;
mod file_size;

use size_check_base::{AddressRange, Size};
use size_check_elf::{Boot, Elf, Section, SymbolKind};
use size_check_linker::Script;

use super::{Because, Binary, Inferred, Kind, Placed, Region, RegionId, Shared, Usage};
use chips::{CHIPS, Chip, UNKNOWN};

const APP_DESCRIPTION: &str = ".flash.appdesc";

/// The starts of section names that only Espressif's scripts, Zephyr's and esp-hal's have.
const RAM_SECTIONS: &[&str] = &[".iram0.", ".iram1.", ".iram.", ".dram0.", ".rwtext"];
const FLASH_SECTIONS: &[&str] = &[APP_DESCRIPTION, ".irom0."];
const REGIONS: &[&str] = &["iram0_0_seg", "dram0_0_seg", "iram_seg", "irom0_0_seg"];

/// ESP-IDF's region for the code in flash, which is named for the bus that reads it.
pub(super) const FLASH_NAMED_AS_RAM: &str = "iram0_2_seg";

/// An image for one of Espressif's chips.
pub(super) struct Esp {
    /// Every chip that it may be for. There is at least one.
    chips: Vec<&'static Chip>,
}

impl Esp {
    /// ESP-IDF and Zephyr name the chip in a symbol. Any other image needs a telltale name, and
    /// addresses that fit a chip.
    pub fn of(elf: &Elf, regions: &[Region]) -> Option<Self> {
        if elf.architecture.boot != Boot::Unknown {
            return None;
        }
        let is_named = |chip: &&Chip| {
            let prefixes = ["IDF_TARGET_", "CONFIG_SOC_SERIES_", "CONFIG_SOC_"];
            prefixes.iter().any(|prefix| elf.label(&format!("{prefix}{}", chip.name)).is_some())
        };
        if let Some(chip) = CHIPS.iter().find(is_named) {
            return Some(Self { chips: vec![chip] });
        }
        let is_telltale = |it| is_among(RAM_SECTIONS, it) || is_among(FLASH_SECTIONS, it);
        let has_telltale = elf.sections.iter().any(is_telltale)
            || regions.iter().any(|region| REGIONS.contains(&region.name.as_str()));
        let mut chips: Vec<_> = CHIPS.iter().filter(|it| has_telltale && fits(elf, it)).collect();
        let is_from_idf = [".iram0.text", ".dram0.data"].map(|it| elf.section_named(it).is_some());
        if chips.is_empty() && is_from_idf == [true; 2] {
            chips.push(&UNKNOWN);
        }
        (!chips.is_empty()).then_some(Self { chips })
    }

    fn chip(&self) -> &'static Chip {
        self.chips[0]
    }

    /// Whether the program finds `section` in RAM, and not in mapped flash.
    pub fn runs_in_ram(&self, section: &Section) -> bool {
        if self.chip().name == UNKNOWN.name {
            return !section.name.starts_with(".flash");
        }
        !self.chip().maps_flash_at(section.run.start) || is_external_ram(&section.name)
    }

    /// Whether `section` only skips addresses whose memory another region's sections take.
    pub fn is_spacer(&self, section: &Section) -> bool {
        ["dummy", "reserved_for_iram"].iter().any(|end| section.name.ends_with(end))
            && section.is_all_zero()
    }

    /// Whether `section` has addresses and no memory, as ESP-IDF's constants for a debugger do.
    pub fn is_left_out(&self, section: &Section) -> bool {
        section.name.ends_with("noload") && !self.runs_in_ram(section)
    }

    /// Where several regions start at one address and no script says which has `section`, the one
    /// that Espressif's scripts would put it in.
    pub fn region_for(&self, section: &Section, regions: &[Region]) -> Option<RegionId> {
        let is_code = section.executable || section.name.ends_with(".text");
        let prefixes: &[_] = match self.runs_in_ram(section) {
            _ if is_external_ram(&section.name) => &["ext"],
            true if is_code || section.name.starts_with(".iram") => &["iram"],
            true => &["dram"],
            false if is_code => &["irom", "iram"],
            false => &["drom"],
        };
        let (index, region) = regions.iter().enumerate().find(|(_, region)| {
            region.range.contains(section.run.start)
                && prefixes.iter().any(|prefix| region.name.starts_with(prefix))
        })?;
        let twins = regions.iter().filter(|other| other.range.start == region.range.start);
        (twins.count() > 1).then_some(RegionId(index))
    }

    pub fn infer_kinds(&self, regions: &mut [Region]) {
        for region in regions.iter_mut().filter(|region| region.kind.is_none()) {
            let value = match region.range.start {
                _ if is_external_ram(&region.name) => continue,
                start if self.chip().maps_flash_at(start) => Kind::Flash,
                start if self.chip().has_ram_at(start) => Kind::Ram,
                _ => continue,
            };
            region.kind = Some(Inferred { value, because: Because::Chip });
        }
    }

    /// Finds the parts of each of the script's regions whose memory the others use.
    pub fn share(&self, regions: &[Region], placed: &[Placed], usage: &mut [Usage]) {
        // A region of budgets.toml may span others, and is no view of its own.
        let declared = || regions.iter().enumerate().filter(|(_, region)| region.span.is_some());
        let taken = declared().flat_map(|(index, _)| {
            let views = usage[index].counted.iter().flat_map(|&it| self.chip().views_of(it));
            views.map(move |range| (RegionId(index), range))
        });
        let taken: Vec<_> = taken.collect();
        for (index, region) in declared() {
            let id = RegionId(index);
            let by_others = taken.iter().filter(|&&(owner, _)| owner != id);
            let by_others: Vec<_> = by_others
                .filter_map(|&(owner, range)| Some((owner, range.overlap(region.range)?)))
                .collect();
            let spacers = placed.iter().filter(|it| it.is_spacer && it.run_region == Some(id));
            let spacers = spacers.filter_map(|it| it.occupied.overlap(region.range));
            let all = by_others.iter().map(|&(_, range)| range).chain(spacers);
            let own = &usage[index].counted;
            let ranges = AddressRange::joined(all, Size::ZERO).into_iter();
            let ranges = ranges.flat_map(|it| it.without(it.meeting(own).iter().copied()));
            let mut with: Vec<_> = by_others.iter().map(|&(owner, _)| owner).collect();
            with.dedup();
            usage[index].shared = Shared { ranges: ranges.collect(), with };
        }
    }

    pub fn binary(&self, elf: &Elf, script: &Script) -> Binary {
        let verifies_signatures = || {
            let mut functions = elf.symbols().filter(|it| it.kind == SymbolKind::Function);
            let prefixes = ["esp_secure_boot_init_checks", "esp_secure_boot_verify_"];
            functions.any(|it| prefixes.iter().any(|prefix| it.name().starts_with(prefix)))
        };
        if !elf.has_contents || !elf.has_section_headers {
            return Binary::Unknown("esptool goes by the section headers of the linked ELF");
        }
        // Zephyr and NuttX give each section its place in flash themselves.
        if elf.sections.iter().any(Section::is_relocated) {
            return match elf.label("CONFIG_BOOTLOADER_MCUBOOT") {
                Some(_) => Binary::Flat(elf.flat_binary()),
                None => Binary::Unknown("its script lays out the flash for a loader of its own"),
            };
        }
        if verifies_signatures() {
            return Binary::Unknown("secure boot pads and signs what esptool writes");
        }
        if self.chip().pages().next().is_none() {
            return Binary::Unknown("the image format of its chip is not known");
        }
        let mut sizes = self.chips.iter().map(|chip| file_size::file_size(elf, script, chip));
        match sizes.next().flatten() {
            None => Binary::Unknown("`esptool elf2image` refuses sections that lie like these"),
            Some(size) if sizes.flatten().all(|other| other == size) => Binary::Esptool(size),
            Some(_) => Binary::Unknown("it depends on the chip, which the ELF does not name"),
        }
    }
}

/// Whether the chip has memory for every section, of the kind that a telltale name says.
fn fits(elf: &Elf, chip: &Chip) -> bool {
    let sections = || elf.sections.iter().filter(|it| it.allocated && !it.run.is_empty());
    let is_in_place = |section: &Section| {
        let start = section.run.start;
        let is_variables = [".data", ".bss"].contains(&&*section.name);
        chip.has_ram_at(start)
            || (chip.maps_flash_at(start) && !is_variables && !is_among(RAM_SECTIONS, section))
    };
    // The ESP8266 has its code in RAM at addresses where the ESP32 maps flash.
    let has_esp8266_name = sections().any(|it| it.name.starts_with(".irom0."));
    let has_code_in_ram = sections().any(|it| it.executable && chip.has_ram_at(it.run.start));
    sections().all(is_in_place) && (has_code_in_ram || !has_esp8266_name)
}

fn is_among(prefixes: &[&str], section: &Section) -> bool {
    prefixes.iter().any(|prefix| section.name.starts_with(prefix))
}

/// For the name of a section or a region.
fn is_external_ram(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["ext_ram", "extern_ram", "ext_dram", "psram", "spiram"].iter().any(|it| name.contains(it))
}
