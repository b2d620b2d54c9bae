//! The address maps of Espressif's chips.

use size_check_base::{Address, AddressRange, Size};

/// A start and an end.
type Window = (u64, u64);

pub(super) struct Chip {
    /// As in the symbols `IDF_TARGET_ESP32C3` and `CONFIG_SOC_SERIES_ESP32C3`.
    pub name: &'static str,
    /// Where the cache maps flash. Some chips map external RAM there too.
    flash: &'static [Window],
    ram: &'static [Window],
    /// Addresses on the instruction bus, and where the data bus has the same bytes or cache pages.
    second_views: &'static [(Window, u64)],
    /// Where one type of memory ends and the next begins. esptool joins no sections across these.
    seams: &'static [u64],
    /// The sizes that a page of mapped flash can have, in KiB, smallest first. Empty if the chip's
    /// image format is not known.
    pages: &'static [u64],
    /// Whether a flash segment must reach some way into its last page.
    pub pads_last_page: bool,
}

/// For an ESP-IDF image that fits no row of [`CHIPS`].
pub(super) const UNKNOWN: Chip = Chip {
    name: "",
    flash: &[],
    ram: &[],
    second_views: &[],
    seams: &[],
    pages: &[],
    pads_last_page: false,
};

const C6: Chip = Chip {
    name: "ESP32C6",
    flash: &[(0x4200_0000, 0x4300_0000)],
    ram: &[(0x4080_0000, 0x4088_0000), (0x5000_0000, 0x5000_4000)],
    pages: &[8, 16, 32, 64],
    ..UNKNOWN
};

/// Where an image fits several rows, the first says which addresses are flash.
pub(super) const CHIPS: &[Chip] = &[
    Chip {
        name: "ESP32",
        flash: &[(0x3f40_0000, 0x3f80_0000), (0x400d_0000, 0x4040_0000)],
        ram: &[
            (0x3f80_0000, 0x3fc0_0000),
            (0x3ff8_0000, 0x3ff8_2000),
            (0x3ffa_e000, 0x4000_0000),
            (0x4007_0000, 0x400c_2000),
            (0x5000_0000, 0x5000_2000),
        ],
        second_views: &[((0x400c_0000, 0x400c_2000), 0x3ff8_0000)],
        seams: &[0x3ffe_0000, 0x4007_8000, 0x4008_0000, 0x400a_0000, 0x400c_0000],
        pages: &[64],
        pads_last_page: true,
    },
    Chip {
        name: "ESP32S2",
        flash: &[(0x3f00_0000, 0x3f3f_0000), (0x4008_0000, 0x40b8_0000)],
        ram: &[
            (0x3f50_0000, 0x3ff8_0000),
            (0x3ff9_e000, 0x4000_0000),
            (0x4002_0000, 0x4007_2000),
            (0x5000_0000, 0x5000_2000),
        ],
        second_views: &[
            ((0x4002_0000, 0x4007_0000), 0x3ffb_0000),
            ((0x4007_0000, 0x4007_2000), 0x3ff9_e000),
        ],
        seams: &[0x4007_0000, 0x4080_0000],
        pages: &[64],
        ..UNKNOWN
    },
    Chip {
        name: "ESP32C2",
        flash: &[(0x3c00_0000, 0x3c40_0000), (0x4200_0000, 0x4240_0000)],
        ram: &[(0x3fca_0000, 0x3fce_0000), (0x4037_c000, 0x403c_0000)],
        second_views: &[
            ((0x4038_0000, 0x403c_0000), 0x3fca_0000),
            ((0x4200_0000, 0x4240_0000), 0x3c00_0000),
        ],
        pages: &[16, 32, 64],
        ..UNKNOWN
    },
    Chip {
        name: "ESP32C3",
        flash: &[(0x3c00_0000, 0x3c80_0000), (0x4200_0000, 0x4280_0000)],
        ram: &[(0x3fc8_0000, 0x3fce_0000), (0x4037_c000, 0x403e_0000), (0x5000_0000, 0x5000_2000)],
        second_views: &[
            ((0x4038_0000, 0x403e_0000), 0x3fc8_0000),
            ((0x4200_0000, 0x4280_0000), 0x3c00_0000),
        ],
        seams: &[0x3fc8_8000],
        pages: &[64],
        ..UNKNOWN
    },
    Chip {
        name: "ESP32S3",
        flash: &[(0x3c00_0000, 0x3e00_0000), (0x4200_0000, 0x4400_0000)],
        ram: &[
            (0x3fc8_8000, 0x3fd0_0000),
            (0x4037_0000, 0x403e_0000),
            (0x5000_0000, 0x5000_2000),
            (0x600f_e000, 0x6010_0000),
        ],
        second_views: &[
            ((0x4037_8000, 0x403e_0000), 0x3fc8_8000),
            ((0x4200_0000, 0x4400_0000), 0x3c00_0000),
        ],
        seams: &[0x3d00_0000, 0x4280_0000],
        pages: &[64],
        ..UNKNOWN
    },
    C6,
    Chip { name: "ESP32H2", ..C6 },
    Chip { name: "ESP32H21", ..C6 },
    Chip { name: "ESP32C61", ..C6 },
    Chip { name: "ESP32H4", flash: &[(0x4200_0000, 0x4400_0000)], ..C6 },
    Chip { name: "ESP32C5", flash: &[(0x4200_0000, 0x4400_0000)], pages: &[64], ..C6 },
    Chip {
        name: "ESP32P4",
        flash: &[(0x4000_0000, 0x4c00_0000)],
        ram: &[(0x3010_0000, 0x3010_2000), (0x4ff0_0000, 0x4ffc_0000), (0x5010_8000, 0x5011_0000)],
        seams: &[0x4ffa_0000],
        pages: &[64],
        ..UNKNOWN
    },
    Chip {
        name: "ESP32S31",
        flash: &[(0x4000_0000, 0x5400_0000)],
        ram: &[(0x2e00_0000, 0x2e00_8000), (0x2f00_0000, 0x2f08_0000)],
        pages: &[32, 64, 128, 256],
        ..UNKNOWN
    },
    Chip {
        name: "ESP8266",
        flash: &[(0x4020_0000, 0x4030_0000)],
        ram: &[(0x3ffe_8000, 0x4000_0000), (0x4010_0000, 0x4011_0000), (0x6000_1000, 0x6000_2000)],
        ..UNKNOWN
    },
];

impl Chip {
    pub fn maps_flash_at(&self, address: Address) -> bool {
        self.flash.iter().any(|&window| range(window).contains(address))
    }

    pub fn has_ram_at(&self, address: Address) -> bool {
        self.ram.iter().any(|&window| range(window).contains(address))
    }

    pub fn has_seam_between(&self, lower: Address, upper: Address) -> bool {
        self.seams.iter().any(|&seam| (lower.value() + 1..=upper.value()).contains(&seam))
    }

    pub fn pages(&self) -> impl DoubleEndedIterator<Item = Size> {
        self.pages.iter().map(|&kib| Size::kib(kib))
    }

    /// `addresses`, and the same memory on the other bus.
    pub fn views_of(&self, addresses: AddressRange) -> impl Iterator<Item = AddressRange> {
        let pairs = self.second_views.iter().flat_map(|&(window, start)| {
            let code = range(window);
            let data = AddressRange::new(Address::new(start), code.size());
            [(code, data), (data, code)]
        });
        let others = pairs.filter_map(move |(from, to)| {
            let part = from.overlap(addresses)?;
            Some(AddressRange::new(to.start + (part.start - from.start), part.size()))
        });
        others.chain([addresses])
    }
}

fn range((start, end): Window) -> AddressRange {
    AddressRange { start: Address::new(start), end: Address::new(end) }
}
