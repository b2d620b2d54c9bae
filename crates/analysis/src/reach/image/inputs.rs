//! The map's input sections, checked against the ELF and made disjoint.

use std::collections::HashMap;
use std::ops::Range;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Elf, SectionId};
use size_check_linker::{InputFile, MapFile};

use super::GraphError;
use crate::names::is_toolchain_file;
use crate::reach::toolchain::is_any_of;

#[derive(Default)]
pub struct Inputs<'a> {
    /// By section and address.
    pub all: Vec<Input<'a>>,
    by_section: HashMap<SectionId, Range<usize>>,
}

pub struct Input<'a> {
    pub range: AddressRange,
    pub name: &'a str,
    /// None for what the linker made or merged itself.
    pub file: Option<&'a InputFile<'a>>,
    /// Whether it comes compiled with the toolchain.
    pub is_prebuilt: bool,
}

impl<'a> Inputs<'a> {
    pub fn new(elf: &Elf, map: &'a MapFile<'a>) -> Result<Self, GraphError> {
        let mut listed: HashMap<_, _> = (map.sections.iter())
            .map(|listed| ((&*listed.name, listed.address, listed.size), listed))
            .collect();
        let mut inputs = Self::default();
        // An object's sections mostly follow one another.
        let mut latest = (None, false);
        for section in elf.sections.iter().filter(|s| s.allocated && !s.size().is_zero()) {
            let key = (&*section.name, section.run.start.value(), section.size().0);
            let listed =
                listed.remove(&key).ok_or_else(|| GraphError::OtherLink(key.0.to_owned()))?;
            let mut found: Vec<_> = (listed.inputs.iter())
                .filter_map(|input| {
                    let range = AddressRange::new(Address::new(input.address), Size(input.size));
                    let range = range.overlap(section.run)?;
                    // lld gives the records of `.eh_frame` with their offset.
                    let name = if input.name.starts_with(".eh_frame+") {
                        ".eh_frame"
                    } else {
                        &input.name
                    };
                    let file = input.file.as_ref();
                    if file != latest.0 {
                        let path = file.map(|file| file.archive().unwrap_or(file.object()));
                        latest = (file, path.is_some_and(is_toolchain_file));
                    }
                    Some(Input { range, name, file, is_prebuilt: latest.1 })
                })
                .collect();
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

    /// Indices in `all`. None without a map.
    pub fn of_section(&self, section: SectionId) -> Option<Range<usize>> {
        self.by_section.get(&section).cloned()
    }
}

impl Input<'_> {
    /// Whether the linker keeps or drops it as a whole. It takes unwind records one by one, and
    /// its own tables are only listed under some object's name.
    pub fn is_indivisible(&self) -> bool {
        const DIVISIBLE: &[&str] = &[".eh_frame", ".ARM.exidx", ".got", ".plt"];
        // A function's strings may be merged with another's, and move there once it is dropped.
        let is_one_functions = self.holds_merged_strings() && !self.name.starts_with(".rodata.str");
        self.file.is_some() && !is_one_functions && !is_any_of(self.name, DIVISIBLE)
    }

    pub fn holds_merged_strings(&self) -> bool {
        self.name.starts_with(".rodata") && self.name.rsplit('.').nth(1) == Some("str1")
    }
}
