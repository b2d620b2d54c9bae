//! The map's input sections, checked against the ELF and made disjoint.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Elf, SectionId};
use size_check_linker::{InputFile, MapFile};

use super::Origin;
use crate::names::sections::is_any_of;

/// Empty where there is no map.
#[derive(Default)]
pub struct Inputs<'a> {
    pub map: Option<Rc<MapFile<'a>>>,
    /// By section and address.
    pub all: Vec<Input<'a>>,
    by_section: HashMap<SectionId, Range<usize>>,
}

pub struct Input<'a> {
    pub range: AddressRange,
    name: Cow<'a, str>,
    file: Option<InputFile<'a>>,
    /// Whether it comes compiled with the toolchain.
    pub is_prebuilt: bool,
}

impl<'a> Inputs<'a> {
    /// The error names a section that the map lacks, or has elsewhere or in another size.
    pub fn new<'e>(elf: &'e Elf, map: Rc<MapFile<'a>>) -> Result<Self, &'e str> {
        let address = |value| Address::new(elf.truncate(value));
        let mut listed: HashMap<_, _> = (map.sections.iter())
            .map(|listed| ((&*listed.name, address(listed.address), listed.size), listed))
            .collect();
        let mut inputs = Self { map: Some(map.clone()), ..Self::default() };
        for section in elf.sections.iter().filter(|it| it.allocated && !it.size().is_zero()) {
            let key = (&*section.name, section.run.start, section.size().0);
            let listed = listed.remove(&key).ok_or(&*section.name)?;
            let found = listed.inputs.iter().filter_map(|input| {
                let range = AddressRange::new(address(input.address), Size(input.size));
                // lld lists each record of `.eh_frame` with its offset.
                let is_record = input.name.starts_with(".eh_frame+");
                Some(Input {
                    range: range.overlap(section.run)?,
                    name: if is_record { ".eh_frame".into() } else { input.name.clone() },
                    file: input.file.clone(),
                    is_prebuilt: Origin::of(input.file.as_ref()).is_prebuilt(),
                })
            });
            let mut found: Vec<_> = found.collect();
            found.sort_by_key(|input| input.range.start);
            // GNU ld lists strings that it merged away at the address of what follows them.
            for index in 1..found.len() {
                found[index - 1].range.end =
                    found[index - 1].range.end.min(found[index].range.start);
            }
            let first = inputs.all.len();
            inputs.all.extend(found.into_iter().filter(|input| !input.range.is_empty()));
            inputs.by_section.insert(section.id, first..inputs.all.len());
        }
        Ok(inputs)
    }

    pub fn has_map(&self) -> bool {
        self.map.is_some()
    }

    /// The indices in `all` of the inputs of an output section.
    pub fn of_section(&self, section: SectionId) -> Range<usize> {
        self.by_section.get(&section).cloned().unwrap_or_default()
    }

    /// The index of the input that holds `address`, and the next address at which that changes.
    pub fn locate(&self, section: SectionId, address: Address) -> (Option<usize>, Option<Address>) {
        let indices = self.of_section(section);
        let inputs = &self.all[indices.clone()];
        let passed = inputs.partition_point(|input| input.range.end <= address);
        match inputs.get(passed).map(|input| input.range) {
            Some(range) if range.contains(address) => {
                (Some(indices.start + passed), Some(range.end))
            }
            next => (None, next.map(|range| range.start)),
        }
    }

    pub fn at(&self, section: SectionId, address: Address) -> Option<&Input<'a>> {
        Some(&self.all[self.locate(section, address).0?])
    }
}

impl<'a> Input<'a> {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// None for what the linker made or merged itself.
    pub fn file(&self) -> Option<&InputFile<'a>> {
        self.file.as_ref()
    }

    pub fn origin(&self) -> Origin<'_> {
        Origin::of(self.file())
    }

    /// Whether the linker keeps or drops it as a whole. Unwind records go one by one, and the GOT
    /// and the PLT are the linker's own, though the map lists them under some object.
    pub fn is_indivisible(&self) -> bool {
        const DIVISIBLE: &[&str] = &[".eh_frame", ".ARM.exidx", ".got", ".plt"];
        // The linker merges one function's strings with another's, so they can outlive their own
        // section.
        let is_one_functions = self.holds_merged_strings() && !self.name.starts_with(".rodata.str");
        self.file.is_some() && !is_one_functions && !is_any_of(&self.name, DIVISIBLE)
    }

    pub fn holds_merged_strings(&self) -> bool {
        self.name.starts_with(".rodata") && self.name.rsplit('.').nth(1) == Some("str1")
    }
}
