//! Makes an ELF of a map file, so that a link that left nothing else is an ordinary [`crate::Image`].
//!
//! A map has every section's address and size, but not its flags. Whether a section takes memory
//! and whether it is stored come from the script where there is one, and else from the names of
//! its input sections and from where its neighbours lie.

mod symbols;

use std::collections::HashMap;
use std::path::Path;

use crate::layout::MEMORY_GAP;
use size_check_base::{Address, AddressRange, Problem, ShowPath, Size};
use size_check_elf::{Linker, Outline, OutlineSection};
use size_check_linker::{LinkFailure, MapFile, MapSection, Script, SectionType};

/// Returns the ELF, and what the map shows of a failed ASSERT. `script` may be empty.
pub fn elf_from_map(
    path: &Path,
    bytes: &[u8],
    script: &Script,
) -> Result<(Vec<u8>, Option<LinkFailure>), Problem> {
    let map = MapFile::parse_with_symbols(path, bytes)?;
    let types = script.sections().map(|it| (it.name.text.as_str(), it.kind.map(|(kind, _)| kind)));
    let types: HashMap<_, _> = types.collect();
    let listed =
        map.sections.iter().map(|section| Listed::new(section, types.get(&*section.name).copied()));
    let linker = if MapFile::is_from_lld(bytes) { Linker::Lld } else { Linker::Gnu };
    let allocated = allocated(listed.collect(), linker);

    let path = path.shown();
    let too_large = || {
        let (sections, stored) = (Outline::MOST_SECTIONS, Outline::MOST_STORED);
        Problem::new(format!(
            "`{path}` lists over {sections} sections, or over {stored} of contents"
        ))
        .help("these are the limits for a map alone; give the ELF")
    };
    if allocated.len() > Outline::MOST_SECTIONS {
        return Err(too_large());
    }

    let sections = allocated.iter().enumerate().map(|(index, listed)| {
        let section = listed.section;
        let is_stored = listed.is_stored(&allocated[..index], &allocated[index + 1..]);
        let start = Address::new(section.address);
        OutlineSection {
            name: section.name.to_string(),
            run: AddressRange::new(start, Size(section.size)),
            load: is_stored.then(|| Address::new(section.load_address)),
            alignment: section.alignment.map_or(start.natural_alignment().min(Size(256)), Size),
            writable: !is_stored || listed.holds(Input::Data) || listed.holds(Input::Zeroed),
            executable: listed.holds(Input::Code),
            thread_local: section.name == ".tbss",
            symbols: symbols::of_section(section),
        }
    });
    let labels = map.assigned_symbols().into_iter();
    let outline = Outline {
        linker,
        labels: labels.map(|(name, value)| (name.into_owned(), Address::new(value))).collect(),
        sections: sections.collect(),
    };
    if outline.sections.iter().all(|it| it.load.is_none() || it.run.is_empty()) {
        return Err(Problem::new(format!("`{path}` lists no code or data"))
            .help("check that the link was given the script (-T) and the entry point"));
    }
    Ok((outline.to_elf().ok_or_else(too_large)?, LinkFailure::of_map(&map)))
}

#[derive(Clone, Copy)]
struct Listed<'a> {
    section: &'a MapSection<'a>,
    /// Its type in the script. The outer option is none if the script does not have the section.
    stated: Option<Option<SectionType>>,
    /// A bit for each kind of [`Input`] in it.
    inputs: u8,
}

/// What an input section holds, by its name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    Code,
    Constants,
    Data,
    Zeroed,
    Unknown,
}

impl Input {
    fn of(name: &str) -> Self {
        match name.trim_start_matches('.').split('.').next().unwrap_or_default() {
            "text" | "init" | "fini" | "literal" => Self::Code,
            "rodata" | "srodata" | "ARM" | "eh_frame" | "init_array" => Self::Constants,
            "data" | "sdata" | "tdata" => Self::Data,
            "bss" | "sbss" | "tbss" | "COMMON" | "scommon" => Self::Zeroed,
            _ => Self::Unknown,
        }
    }
}

/// The sections that take memory.
fn allocated(mut listed: Vec<Listed>, linker: Linker) -> Vec<Listed> {
    const FOR_TOOLS: &[&str] =
        &[".debug", ".zdebug", ".comment", ".stab", ".symtab", ".strtab", ".shstrtab", ".defmt"];
    listed.retain(|Listed { section, stated, .. }| {
        let name = &section.name;
        let is_for_tools = FOR_TOOLS.iter().any(|it| name.starts_with(it));
        // GNU ld lists the empty sections that it then removes.
        let is_removed = section.size == 0 && (linker == Linker::Gnu || section.address == 0);
        !(is_for_tools || name.ends_with(".attributes") || is_removed)
            && *stated != Some(Some(SectionType::NotAllocated))
    });
    // Linkers put what takes no memory at address 0. Where flash starts there too, the image's own
    // first section is the one that the next section follows.
    let starts_at_zero = |pair: &[Listed]| {
        let (first, next) = (pair[0].section, pair[1].section);
        first.address == 0 && next.load_address.wrapping_sub(first.size) < MEMORY_GAP.0
    };
    let first = listed.windows(2).position(starts_at_zero);
    let is_allocated = |(index, it): &(usize, &Listed)| {
        let section = it.section;
        // A `(COPY)` section, as for a stack or a heap, leaves `.` where it was.
        let has_twin = |other: Option<&Listed>| {
            other.is_some_and(|other| {
                let twin = other.section;
                other.stated.is_none()
                    && (twin.address, twin.load_address) == (section.address, section.load_address)
                    && [twin, section].iter().all(|it| it.size > 0 && it.name != ".tbss")
            })
        };
        if section.address == 0 {
            let is_known = section.inputs.iter().any(|it| Input::of(&it.name) != Input::Unknown);
            return first == Some(*index) || is_known;
        }
        // Code is never such a section, though a spacer in another region may start where it does.
        it.stated.is_some() || it.holds(Input::Code) || !has_twin(listed.get(index + 1))
    };
    listed.iter().enumerate().filter(is_allocated).map(|(_, it)| *it).collect()
}

impl<'a> Listed<'a> {
    fn new(section: &'a MapSection<'a>, stated: Option<Option<SectionType>>) -> Self {
        let kinds = section.inputs.iter().map(|input| 1 << Input::of(&input.name) as u8);
        Self { section, stated, inputs: kinds.fold(0, |all, kind| all | kind) }
    }

    fn holds(&self, kind: Input) -> bool {
        self.inputs & (1 << kind as u8) != 0
    }

    /// None where neither the script nor the names of its inputs tell.
    fn is_known_to_be_stored(&self) -> Option<bool> {
        if self.stated == Some(Some(SectionType::NoLoad)) {
            Some(false)
        } else if self.section.has_script_data
            || [Input::Code, Input::Constants, Input::Data].into_iter().any(|it| self.holds(it))
        {
            Some(true)
        } else {
            self.holds(Input::Zeroed).then_some(false)
        }
    }

    fn is_stored(&self, before: &[Self], after: &[Self]) -> bool {
        const UNINITIALIZED: &[&str] = &["noinit", "no_init", "uninit", "bss", "stack", "heap"];
        let section = self.section;
        let is_relocated = section.load_address != section.address;
        // A section that is not stored leaves its load address to the next.
        let shares_load_address = after
            .iter()
            .find(|it| it.section.size > 0)
            .is_some_and(|next| is_relocated && next.section.load_address == section.load_address);
        let is_stored = self.is_known_to_be_stored().unwrap_or_else(|| {
            let name = section.name.to_ascii_lowercase();
            let is_near = |it: &&Self| it.section.address.abs_diff(section.address) < MEMORY_GAP.0;
            let is_beside_code = || {
                let mut code = before.iter().chain(after).filter(is_near);
                code.any(|it| {
                    it.holds(Input::Code) && it.section.load_address == it.section.address
                })
            };
            let follows_zeroed = (before.iter().rev().take_while(is_near))
                .find_map(Self::is_known_to_be_stored)
                == Some(false);
            let has_inputs = !section.inputs.is_empty();
            match is_relocated {
                _ if UNINITIALIZED.iter().any(|word| name.contains(word)) => false,
                true => has_inputs && !follows_zeroed,
                false => (has_inputs && self.stated.is_some()) || is_beside_code(),
            }
        });
        is_stored && !shares_load_address
    }
}
