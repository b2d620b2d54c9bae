//! Which of `-ffunction-sections`, `-fdata-sections` and `--gc-sections` is missing, and where.
//!
//! No file records all three. A compiler flag is missing where one input section holds several
//! symbols, or where GCC lists its options in the DWARF and the flag is not among them. The linker
//! flag shows in what became of empty sections, and in DWARF for code that is gone.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use size_check_base::Size;
use size_check_elf::Unit;
use size_check_linker::{EmptySections, InputFile};

use super::digraph::{NodeId, Reached};
use super::image::{Content, Piece};
use super::{Graph, Strength};
use crate::inputs::{NamedObject, Origin};
use crate::names::{is_lto_output, is_temporary, is_toolchain_file};

#[derive(Clone, Debug)]
pub struct FlagCheck {
    /// One for each of [`Flag::ALL`].
    statuses: [FlagStatus; 3],
    /// The files that lack a compiler flag, those with the most stuck bytes first.
    pub files: Vec<FileWithoutFlags>,
    /// Whether the link used LTO, which drops dead code without the compiler flags.
    pub lto: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Flag {
    #[serde(rename = "-ffunction-sections")]
    FunctionSections,
    #[serde(rename = "-fdata-sections")]
    DataSections,
    #[serde(rename = "-Wl,--gc-sections")]
    GcSections,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FlagStatus {
    Present,
    Missing,
    Unknown,
}

/// A file that was compiled without a flag.
#[derive(Clone, Debug)]
pub struct FileWithoutFlags {
    pub file: String,
    pub missing: Vec<Flag>,
    pub evidence: FlagEvidence,
    /// Its unused bytes that the linker cannot drop.
    pub stuck: Size,
    /// Whether it comes compiled with the toolchain, so that the project's flags do not reach it.
    pub prebuilt: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FlagEvidence {
    Map,
    Dwarf,
    Object,
}

impl Flag {
    pub const ALL: [Self; 3] = [Self::FunctionSections, Self::DataSections, Self::GcSections];

    fn option(self) -> &'static str {
        match self {
            Self::FunctionSections => "-ffunction-sections",
            Self::DataSections => "-fdata-sections",
            Self::GcSections => "-Wl,--gc-sections",
        }
    }

    fn for_code(is_code: bool) -> Self {
        if is_code { Self::FunctionSections } else { Self::DataSections }
    }
}

impl FileWithoutFlags {
    fn lacks(&mut self, flag: Flag, stuck: Size) {
        self.stuck = self.stuck + stuck;
        if let Err(position) = self.missing.binary_search(&flag) {
            self.missing.insert(position, flag);
        }
    }
}

impl FlagCheck {
    pub fn status(&self, flag: Flag) -> FlagStatus {
        self.statuses[flag as usize]
    }

    pub(super) fn of_image(graph: &Graph, reached: &[Option<Reached>]) -> Self {
        let stuck = |node: NodeId, piece: &Piece| match reached[node.index()] {
            Some(Reached { strength: Strength::Tied, .. }) if piece.is_item() => piece.range.size(),
            _ => Size::ZERO,
        };
        let mut files = graph.inputs.all.iter().filter_map(|input| input.file());
        let lto = files.any(|file| is_lto_output(file.object()))
            || graph.units.all.iter().any(is_lto_unit);
        let mut survey = Survey { lto, ..Survey::default() };
        survey.read_map(graph, &stuck);
        survey.read_dwarf(graph, &stuck);
        if !graph.inputs.has_map() {
            graph.objects.all.iter().for_each(|object| survey.read_object(object, Size::ZERO));
        }
        survey.finish(gc_sections(graph, reached))
    }

    /// `stuck` has a size for each object.
    pub(super) fn of_objects(objects: &[NamedObject], stuck: &[Size]) -> Self {
        let mut survey = Survey::default();
        objects.iter().zip(stuck).for_each(|(object, &stuck)| survey.read_object(object, stuck));
        survey.finish(FlagStatus::Unknown)
    }
}

fn gc_sections(graph: &Graph, reached: &[Option<Reached>]) -> FlagStatus {
    let comment = graph.layout.elf.section_named(".comment").map_or(&[][..], |s| s.contents);
    let comment = String::from_utf8_lossy(comment);
    let is_compiled =
        ["GCC:", "clang version", "rustc version"].iter().any(|c| comment.contains(c));
    match graph.inputs.map.as_ref().map(|map| map.empty_sections()) {
        Some(EmptySections::Kept) => return FlagStatus::Missing,
        Some(EmptySections::Discarded) => return FlagStatus::Present,
        Some(EmptySections::NotListed) if is_compiled => return FlagStatus::Present,
        Some(EmptySections::NotListed) | None => {}
    }
    // DWARF for code that is gone shows the flag, but only in C: duplicate inline functions of C++
    // are dropped without it.
    let is_c = |unit: &&Unit| unit.name.ends_with(".c");
    if graph.units.all.iter().filter(is_c).any(|unit| unit.lost_code)
        || comment.contains("rustc version")
    {
        return FlagStatus::Present;
    }
    let is_loose = |(node, piece): (NodeId, &Piece)| {
        reached[node.index()].is_none() && piece.content == Content::Function && piece.is_item()
    };
    match graph.pieces.nodes().any(is_loose) {
        true => FlagStatus::Missing,
        false => FlagStatus::Unknown,
    }
}

/// Gathers the evidence on the two compiler flags.
#[derive(Default)]
struct Survey {
    files: BTreeMap<String, FileWithoutFlags>,
    /// The flags that some file of the project was seen to have.
    seen: BTreeSet<Flag>,
    lto: bool,
}

impl Survey {
    fn read_map(&mut self, graph: &Graph, stuck: &dyn Fn(NodeId, &Piece) -> Size) {
        let items: Vec<_> = graph.pieces.nodes().filter(|(_, piece)| piece.is_item()).collect();
        let units = graph.units_by_object();
        for sharers in items.chunk_by(|(_, a), (_, b)| a.input == b.input) {
            let first = sharers[0].1;
            let Some((input, file)) = graph.input_of(first).and_then(|i| Some((i, i.file()?)))
            else {
                continue;
            };
            let flag = Flag::for_code(first.content == Content::Function);
            let prebuilt = input.is_prebuilt;
            let is_assembled = || {
                is_assembly(file.object().trim_end_matches(".obj").trim_end_matches(".o"))
                    || graph.units.at(input.range.start).is_some_and(|u| is_assembly(&u.name))
            };
            if !is_catch_all(input.name()) {
                self.seen.extend((!prebuilt && is_named_for_symbol(input.name())).then_some(flag));
            } else if sharers.iter().filter(|(_, piece)| !piece.is_nested).count() > 1
                && !is_assembled()
                && !is_lto_output(file.object())
            {
                let stuck = sharers.iter().map(|&(node, piece)| stuck(node, piece)).sum();
                let name = name_of(file, units.get(file).copied());
                self.file(name, FlagEvidence::Map, prebuilt).lacks(flag, stuck);
            }
        }
    }

    fn read_dwarf(&mut self, graph: &Graph, stuck: &dyn Fn(NodeId, &Piece) -> Size) {
        // Clang lists no options unless it is asked to, and LTO's units have the link's.
        let lists_options = |unit: &&Unit| {
            unit.producer.contains(" -") && !is_assembly(&unit.name) && !is_lto_unit(unit)
        };
        let mut by_source: BTreeMap<&str, Size> = BTreeMap::new();
        for (node, piece) in graph.pieces.nodes().filter(|&(node, it)| !stuck(node, it).is_zero()) {
            if let Some(unit) = graph.units.at(piece.range.start) {
                let sum = by_source.entry(&unit.name).or_default();
                *sum = *sum + stuck(node, piece);
            }
        }
        for unit in graph.units.all.iter().filter(lists_options) {
            let input = graph.units.start_of(unit).and_then(|start| graph.input_at(start));
            let file = input.and_then(|input| input.file());
            let prebuilt = input.is_some_and(|it| it.is_prebuilt) || is_toolchain_file(&unit.name);
            for flag in [Flag::FunctionSections, Flag::DataSections] {
                if unit.producer.contains(flag.option()) {
                    self.seen.extend((!prebuilt).then_some(flag));
                    continue;
                }
                // A unit that was compiled for LTO has no code, and its flags have no effect.
                if self.lto && unit.producer.contains(" -flto") {
                    continue;
                }
                let counts = !graph.inputs.has_map() && flag == Flag::FunctionSections;
                let stuck = by_source.remove(&*unit.name).filter(|_| counts).unwrap_or_default();
                let name = file.map_or_else(|| unit.name.clone(), |it| name_of(it, Some(unit)));
                self.file(name, FlagEvidence::Dwarf, prebuilt).lacks(flag, stuck);
            }
        }
    }

    fn read_object(&mut self, named: &NamedObject, mut stuck: Size) {
        let object = &named.object;
        let mut places: Vec<_> = named.placed_symbols().map(|(place, _)| place).collect();
        places.sort_unstable();
        places.dedup();
        let prebuilt = is_toolchain_file(&named.path);
        // An object that names no compiler may be assembly, where one symbol in `.text` is no sign
        // of a missing flag.
        let is_compiled = object.sections.iter().any(|section| section.name == ".comment");
        for sharers in places.chunk_by(|a, b| a.0 == b.0) {
            let Some(section) = object.sections.get(sharers[0].0.0) else { continue };
            let flag = Flag::for_code(section.executable);
            if !is_catch_all(&section.name) {
                self.seen.extend((!prebuilt && is_named_for_symbol(&section.name)).then_some(flag));
            } else if is_compiled || sharers.len() > 1 {
                let file = self.file(named.origin().label(), FlagEvidence::Object, prebuilt);
                file.lacks(flag, std::mem::take(&mut stuck));
            }
        }
    }

    fn file(
        &mut self,
        name: String,
        evidence: FlagEvidence,
        prebuilt: bool,
    ) -> &mut FileWithoutFlags {
        let (file, missing, stuck) = (name.clone(), Vec::new(), Size::ZERO);
        self.files.entry(name).or_insert(FileWithoutFlags {
            file,
            missing,
            evidence,
            stuck,
            prebuilt,
        })
    }

    fn finish(self, gc_sections: FlagStatus) -> FlagCheck {
        // Under LTO the flags can cost bytes, since they rule out section anchors. So such a file
        // is listed only if it has bytes to free, as is a prebuilt one.
        let matters =
            |file: &FileWithoutFlags| !(file.prebuilt || self.lto) || !file.stuck.is_zero();
        let mut files: Vec<_> = self.files.into_values().filter(matters).collect();
        files.sort_by_key(|file| (file.prebuilt, std::cmp::Reverse(file.stuck)));
        let status = |flag| {
            if files.iter().any(|file| !file.prebuilt && file.missing.contains(&flag)) {
                FlagStatus::Missing
            } else if self.seen.contains(&flag) {
                FlagStatus::Present
            } else {
                FlagStatus::Unknown
            }
        };
        let statuses = [status(Flag::FunctionSections), status(Flag::DataSections), gc_sections];
        FlagCheck { statuses, files, lto: self.lto }
    }
}

/// Whether GCC wrote the unit at the link, under LTO.
pub(super) fn is_lto_unit(unit: &Unit) -> bool {
    unit.name == "<artificial>"
}

/// The object, or its source where the object was temporary.
fn name_of(file: &InputFile, unit: Option<&Unit>) -> String {
    let unit = unit.filter(|_| is_temporary(file.object()));
    unit.map_or_else(|| Origin::of(Some(file)).label(), |unit| unit.name.clone())
}

/// Whether a compiler puts all of a file's symbols of one kind into this section.
fn is_catch_all(section: &str) -> bool {
    const KINDS: &[&str] =
        &["", ".startup", ".unlikely", ".hot", ".rel", ".rel.local", ".rel.ro", ".rel.ro.local"];
    let mut rests = [".text", ".rodata", ".data", ".bss"]
        .into_iter()
        .filter_map(|name| section.strip_prefix(name));
    rests.any(|rest| KINDS.contains(&rest))
}

/// Whether the section's name may come from one of the flags. Merged constants have sections of
/// their own either way.
fn is_named_for_symbol(section: &str) -> bool {
    let mut rests = [".text.", ".rodata.", ".data.", ".bss."]
        .into_iter()
        .filter_map(|name| section.strip_prefix(name));
    rests.any(|rest| !["str", "cst"].iter().any(|merged| rest.starts_with(merged)))
}

fn is_assembly(source: &str) -> bool {
    [".s", ".S", ".asm", ".sx"].iter().any(|ending| source.ends_with(ending))
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.option())
    }
}

impl fmt::Display for FlagEvidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Map => "map",
            Self::Dwarf => "DWARF",
            Self::Object => "object",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sections_name_shows_whether_it_was_split_by_symbol() {
        let cases = [
            (".text", true, false),
            (".bss.buffer", false, true),
            (".text.startup.main", false, true),
            (".rodata.str1.1", false, false),
            (".ccmram", false, false),
        ];
        for (name, catch_all, split) in cases {
            assert_eq!(
                (is_catch_all(name), is_named_for_symbol(name)),
                (catch_all, split),
                "{name}"
            );
        }
    }
}
