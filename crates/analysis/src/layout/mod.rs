//! An image in its memory regions.

mod area;
mod binary;
mod conventions;
mod esp;
mod kind;
mod memory_map;
mod placement;
mod region;
mod replay;
mod role;
mod stack;
mod usage;
mod vectors;

use std::cmp::Reverse;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Elf, Section};
use size_check_linker::Script;

pub use area::{Area, StandIn};
pub use binary::Binary;
pub use conventions::{Bounds, Convention, Conventions, InterruptStack};
use esp::Esp;
pub use kind::{Because, Inferred, Kind};
use kind::{infer_from_image, infer_from_sram};
pub use memory_map::{Filling, MemoryMap, Reservation, Stretch};
pub use placement::{Placed, Side};
pub use region::{Region, RegionId};
pub use replay::Computed;
pub use role::{Role, is_meant_to_stay};
pub use stack::{ResetStack, Spare, Stack};
pub use usage::{Shared, Usage};
pub use vectors::{VectorTable, Vectors};

/// Loaded sections further apart than this are taken to be in different memories.
pub(crate) const MEMORY_GAP: Size = Size::mib(1);

pub struct Layout<'a> {
    pub elf: &'a Elf<'a>,
    /// Empty if there is no script.
    pub script: &'a Script,
    pub conventions: Conventions<'a>,
    /// What the bytes are summed by: each region, or else the two stand-ins.
    pub areas: Vec<Area>,
    pub regions: Vec<Region>,
    /// One for each region.
    pub usage: Vec<Usage>,
    pub placed: Vec<Placed<'a>>,
    pub computed: Vec<Computed<'a>>,
    pub vectors: Vectors<'a>,
    pub stack: Option<Stack<'a>>,
    pub binary: Binary,
    /// The loaded sections that lie together with the first thing that the processor reads.
    pub boot_block: AddressRange,
    /// Whether a debugger, a boot ROM or a bootloader puts what runs in RAM there.
    pub boots_from_ram: bool,
    /// Whether an operating system loads it.
    pub is_hosted: bool,
    /// The flash region that holds the most of the boot block.
    pub main_flash: Option<RegionId>,
    /// For each region, the positions in `placed` of the sections that run or are stored in it.
    members: Vec<Vec<usize>>,
    /// Where the variables are, lowest first.
    main_data: Vec<AddressRange>,
    has_whole_script: bool,
    esp: Option<Esp>,
}

impl<'a> Layout<'a> {
    /// `regions` starts with those of [`Region::all_of`] `script`, in their order.
    pub fn new(
        elf: &'a Elf<'a>,
        script: &'a Script,
        mut regions: Vec<Region>,
        conventions: Conventions<'a>,
    ) -> Self {
        let mut replay = replay::replay(elf, script);
        let esp = Esp::of(elf, &regions);
        let placed = placement::place(elf, script, &regions, &mut replay, esp.as_ref());
        let vectors = vectors::find(elf, script, &conventions);
        let (boot, stack_top) = match &vectors {
            Vectors::Found(table) if is_stranded(elf, &regions, table) => {
                (entry_section(elf), Some(table.initial_sp))
            }
            Vectors::Found(table) => (Some(table.section), Some(table.initial_sp)),
            _ => {
                let top = conventions.labels(elf, |row| row.stack_top).map(|(_, top)| top).max();
                (entry_section(elf), top)
            }
        };
        let boot_range = boot.and_then(|section| section.load).unwrap_or(elf.flat_binary());
        if let Some(sram) = elf.architecture.sram() {
            infer_from_sram(&mut regions, &placed, sram);
        }
        esp.iter().for_each(|esp| esp.infer_kinds(&mut regions));
        infer_from_image(&mut regions, &placed, boot_range.start, stack_top);
        let memory =
            stack::Memory { elf, regions: &regions, placed: &placed, conventions: &conventions };
        let stack = stack_top.and_then(|top| memory.main_stack(top));
        let mut usage = usage::measure(&regions, &placed, stack_top);
        esp.iter().for_each(|esp| esp.share(&regions, &placed, &mut usage));

        let mut layout = Self {
            elf,
            script,
            conventions,
            areas: Area::all(regions.len()),
            usage,
            stack,
            binary: esp
                .as_ref()
                .map_or(Binary::Flat(elf.flat_binary()), |esp| esp.binary(elf, script)),
            is_hosted: regions.is_empty() && esp.is_none() && elf.is_hosted(),
            main_flash: None,
            members: members(&regions, &placed),
            main_data: main_data(elf, &placed),
            has_whole_script: has_whole_script(script, &placed),
            regions,
            placed,
            computed: replay.computed,
            vectors,
            boot_block: blocks(elf)
                .into_iter()
                .find(|b| b.contains(boot_range.start))
                .unwrap_or(boot_range),
            boots_from_ram: false,
            esp,
        };
        layout.boots_from_ram = match boot.and_then(|boot| layout.placed_of(boot)) {
            _ if layout.esp.is_some() => true,
            Some(boot) if layout.has_regions() => {
                // The table may have a region of its own, whose name does not say that it is RAM.
                let code = entry_section(elf).and_then(|code| layout.placed_of(code));
                let adjoins = |code: &&Placed| {
                    code.section.load.is_some_and(|load| layout.boot_block.covers(load))
                };
                let mut first_read = code.filter(adjoins).into_iter().chain([boot]);
                first_read.any(|placed| layout.kind(placed.load_region) == Some(Kind::Ram))
            }
            _ => layout.has_data_within(Size::kib(64), layout.boot_block),
        };
        let flash = (0..layout.regions.len()).map(RegionId);
        layout.main_flash =
            flash.filter(|&id| layout.region(id).is(Kind::Flash)).max_by_key(|&id| {
                let loads = layout.loaded_in(id).map(|(_, load)| load);
                loads
                    .filter(|&load| layout.boot_block.covers(load))
                    .map(AddressRange::size)
                    .sum::<Size>()
            });
        layout
    }

    pub fn region(&self, id: RegionId) -> &Region {
        &self.regions[id.0]
    }

    /// The region that a script means by `name`, through its aliases.
    pub fn region_named(&self, name: &str) -> Option<RegionId> {
        region::named(&self.regions, self.script, name)
    }

    /// The smallest region that holds `address`.
    pub fn region_at(&self, address: Address) -> Option<RegionId> {
        region::smallest(&self.regions, |range| range.contains(address))
    }

    pub fn kind(&self, region: Option<RegionId>) -> Option<Kind> {
        Some(self.region(region?).kind?.value)
    }

    pub fn placed_of(&self, section: &Section) -> Option<&Placed<'a>> {
        let index = self.placed.binary_search_by_key(&section.id, |placed| placed.section.id);
        index.ok().map(|index| &self.placed[index])
    }

    /// The sections that have stored contents, each with its load range.
    pub fn loaded(&self) -> impl Iterator<Item = (&Placed<'a>, AddressRange)> {
        self.placed.iter().filter_map(|placed| Some((placed, placed.section.load?)))
    }

    /// The sections that run or are stored in `region`.
    pub fn placed_in(&self, region: RegionId) -> impl Iterator<Item = &Placed<'a>> {
        self.members[region.0].iter().map(|&index| &self.placed[index])
    }

    /// The sections that are stored in `region`, each with its load range.
    pub fn loaded_in(&self, region: RegionId) -> impl Iterator<Item = (&Placed<'a>, AddressRange)> {
        let stored = self.placed_in(region).filter(move |it| it.load_region == Some(region));
        stored.filter_map(|placed| Some((placed, placed.section.load?)))
    }

    /// What takes up `region`, lowest first. The members of an overlay share their addresses, so
    /// the largest comes first and takes them.
    pub fn occupants(&self, region: RegionId) -> Vec<(&Placed<'a>, Side, AddressRange)> {
        let ranges = self.placed_in(region).flat_map(|placed| {
            let inside = placed.ranges().filter(move |&(.., id)| id == Some(region));
            inside.map(move |(side, range, _)| (placed, side, range))
        });
        let mut occupants: Vec<_> = ranges.collect();
        occupants.sort_by_key(|(.., range)| (range.start, Reverse(range.end)));
        occupants
    }

    /// The stretches of memory that the loaded sections form, lowest first.
    pub fn blocks(&self) -> Vec<AddressRange> {
        blocks(self.elf)
    }

    pub fn vector_table(&self) -> Option<&VectorTable<'a>> {
        match &self.vectors {
            Vectors::Found(table) => Some(table),
            _ => None,
        }
    }

    /// Whether the script's SECTIONS is all there, so that a section it lacks is an orphan.
    pub fn has_whole_script(&self) -> bool {
        self.has_whole_script
    }

    /// Whether `section` is stored in RAM: by its region, or with no regions by what the ELF shows.
    pub fn is_stored_in_ram(&self, placed: &Placed) -> bool {
        let section = placed.section;
        if self.has_regions() {
            return self.kind(placed.load_region) == Some(Kind::Ram);
        }
        let Some(load) = section.load.filter(|&load| !self.boot_block.covers(load)) else {
            return false;
        };
        match Kind::of_name(&section.name) {
            Some(kind) if section.writable || kind == Kind::Flash => kind == Kind::Ram,
            _ => self.looks_like_ram(load) || (section.writable && section.is_all_zero()),
        }
    }

    /// Whether `range` is the RAM of an image that boots from flash. What is loaded there is lost
    /// at power-off.
    pub fn is_working_ram(&self, range: AddressRange) -> bool {
        let kind = self.kind(self.region_at(range.start));
        !self.boots_from_ram && kind.map_or_else(|| self.looks_like_ram(range), |k| k == Kind::Ram)
    }

    /// With no regions: whether `range`, away from the code, lies where variables do.
    pub fn looks_like_ram(&self, range: AddressRange) -> bool {
        let is_sram = self.elf.architecture.sram().is_some_and(|sram| sram.covers(range));
        range.distance(self.boot_block) >= MEMORY_GAP
            && (is_sram || self.has_data_within(MEMORY_GAP, range))
    }

    /// Whether `section` runs in RAM: by its region, or with no regions by its flags.
    pub fn runs_in_ram(&self, placed: &Placed) -> bool {
        match self.kind(placed.run_region) {
            Some(kind) => kind == Kind::Ram,
            None => match &self.esp {
                Some(esp) => esp.runs_in_ram(placed.section),
                None => placed.section.writable || self.looks_like_ram(placed.section.run),
            },
        }
    }

    fn has_data_within(&self, reach: Size, range: AddressRange) -> bool {
        let around = AddressRange { start: range.start.back(reach), end: range.end + reach };
        around.meeting(&self.main_data).iter().any(|data| data.distance(range) < reach)
    }
}

fn members(regions: &[Region], placed: &[Placed]) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); regions.len()];
    for (index, placed) in placed.iter().enumerate() {
        let stored = placed.load_region.filter(|_| placed.load_region != placed.run_region);
        placed.run_region.into_iter().chain(stored).for_each(|id| members[id.0].push(index));
    }
    members
}

fn main_data(elf: &Elf, placed: &[Placed]) -> Vec<AddressRange> {
    let is_data = |placed: &&Placed| match placed.role {
        _ if placed.occupied.is_empty() => false,
        Role::Data => true,
        _ => !elf.has_section_headers && placed.section.is_nobits(),
    };
    AddressRange::joined(placed.iter().filter(is_data).map(|placed| placed.occupied), Size::ZERO)
}

fn has_whole_script(script: &Script, placed: &[Placed]) -> bool {
    let main = || placed.iter().filter(|placed| matches!(placed.role, Role::Code | Role::Data));
    script.replaces_default_layout
        && main().all(|placed| placed.rule.is_some() || placed.section.size().is_zero())
        && main().next().is_some()
}

/// Whether `table` is stored in RAM while the code is in flash. That is a mistake in the script,
/// and must not make the image pass for one that boots from RAM.
fn is_stranded(elf: &Elf, regions: &[Region], table: &VectorTable) -> bool {
    let Some(code) = entry_section(elf).and_then(|code| code.load) else { return false };
    let table = table.load_address();
    if regions.is_empty() {
        let stores_a_copy = elf
            .loaded_sections()
            .any(|(section, load)| section.is_relocated() && load.distance(code) < MEMORY_GAP);
        let sram = elf.architecture.presumed_sram;
        return sram.is_some_and(|it| it.contains(table) && !it.covers(code)) && stores_a_copy;
    }
    let known_kind = |address| {
        let region = &regions[region::smallest(regions, |range| range.contains(address))?.0];
        region.kind.map(|kind| kind.value).or_else(|| Kind::of_name(&region.name))
    };
    known_kind(table) == Some(Kind::Ram) && known_kind(code.start) == Some(Kind::Flash)
}

/// The section that holds the entry point, or else the most code.
fn entry_section<'a>(elf: &'a Elf<'a>) -> Option<&'a Section<'a>> {
    let code =
        || elf.loaded_sections().map(|(section, _)| section).filter(|section| section.executable);
    (code().find(|section| section.run.contains(elf.entry)))
        .or_else(|| code().max_by_key(|section| section.size()))
}

fn blocks(elf: &Elf) -> Vec<AddressRange> {
    AddressRange::joined(elf.loaded_sections().map(|(_, load)| load), MEMORY_GAP)
}
