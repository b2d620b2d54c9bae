//! The map's input sections, and the objects that they come from.

use std::collections::HashMap;
use std::sync::Arc;

use size_check_base::{Address, AddressRange, Size, join_source_path};
use size_check_linker::{InputFile, MapFile, MapSection};

use super::AttributionError;
use super::sources::Sources;
use super::symbols::Claim;
use crate::layout::Layout;
use crate::names::file_name;

pub(super) struct Objects<'m> {
    /// For each of [`Layout::placed`], lowest first and with no overlap.
    inputs: Vec<Vec<Input<'m>>>,
    objects: Vec<Object>,
}

pub(super) struct Input<'m> {
    pub name: &'m str,
    pub range: AddressRange,
    /// None for what the linker made or merged.
    pub object: Option<usize>,
}

pub(super) struct Object {
    pub file: Option<Arc<str>>,
    pub library: Option<Arc<str>>,
    /// Not so for what rustc or LTO wrote.
    has_one_source: bool,
    is_from_lto: bool,
}

impl<'m> Objects<'m> {
    pub fn new(layout: &Layout, map: &'m MapFile) -> Result<Self, AttributionError> {
        let elf = layout.elf;
        let address = |value| Address::new(elf.truncate(value));
        let listed: HashMap<_, _> = (map.sections.iter())
            .map(|listed| ((&*listed.name, address(listed.address), listed.size), listed))
            .collect();
        let mut files: HashMap<&InputFile, usize> = HashMap::new();
        let mut inputs = Vec::new();
        for section in layout.placed.iter().map(|placed| placed.section) {
            let key = (&*section.name, section.run.start, section.size().0);
            let listed: &[_] = match listed.get(&key) {
                Some(MapSection { inputs, .. }) => inputs,
                None if section.size().is_zero() => &[],
                None => return Err(AttributionError::OtherLink(section.name.to_string())),
            };
            let inside = listed.iter().filter_map(|input| {
                let range = AddressRange::new(address(input.address), Size(input.size));
                let next = files.len();
                let object = input.file.as_ref().map(|file| *files.entry(file).or_insert(next));
                Some(Input { name: &input.name, range: range.overlap(section.run)?, object })
            });
            inputs.push(without_overlap(inside.collect()));
        }

        let mut files: Vec<_> = files.into_iter().collect();
        files.sort_unstable_by_key(|&(_, index)| index);
        // Under LTO, `core` is merged into the program's own object with every other crate.
        let crates_are_apart =
            files.iter().any(|(file, _)| file.archive().is_some_and(|a| a.contains("libcore-")));
        let objects = files.iter().map(|(file, _)| Object::of(file, crates_are_apart)).collect();
        Ok(Self { inputs, objects })
    }

    pub fn inputs(&self, placed: usize) -> &[Input<'m>] {
        &self.inputs[placed]
    }

    pub fn object(&self, index: usize) -> &Object {
        &self.objects[index]
    }

    pub fn merged_by_lto(&self) -> Size {
        let is_merged = |input: &&Input| input.object.is_some_and(|i| self.objects[i].is_from_lto);
        self.inputs.iter().flatten().filter(is_merged).map(|input| input.range.size()).sum()
    }

    /// Names each object for its source, so that its unnamed bytes join its symbols in one row.
    pub fn name_files(&mut self, sources: &Sources, claims: &[Vec<Claim>]) {
        let mut from_dwarf = vec![false; self.objects.len()];
        for (inputs, claims) in self.inputs.iter().zip(claims) {
            for claim in claims {
                let Some(index) = at(inputs, claim.start).and_then(|input| input.object) else {
                    continue;
                };
                let object = &mut self.objects[index];
                if !object.has_one_source || from_dwarf[index] {
                    continue;
                }
                let source = sources.unit_of_symbol(claim, object.file.as_deref()).cloned();
                from_dwarf[index] = source.is_some();
                object.file = source.or(object.file.take()).or_else(|| claim.unit.clone());
            }
        }
        for (object, _) in self.objects.iter_mut().zip(from_dwarf).filter(|(_, named)| !named) {
            object.file = object.file.as_deref().map(|path| sources.shown(path));
        }
    }
}

impl Object {
    fn of(file: &InputFile, crates_are_apart: bool) -> Self {
        let path = join_source_path(&[file.object()]);
        let name = file_name(&path);
        let archive = file.archive().map(file_name);
        let before_hash = |name: &str| name.split(['-', '.']).next().map(Arc::from);
        let rlib = archive.filter(|name| name.ends_with(".rlib"));
        let library = match rlib {
            Some(rlib) => before_hash(rlib.strip_prefix("lib").unwrap_or(rlib)),
            None => archive.map(Arc::from),
        };
        if name.ends_with(".rcgu.o") {
            let own = before_hash(name).filter(|_| crates_are_apart || archive.is_some());
            let library = own.or(library);
            return Self { file: None, library, has_one_source: false, is_from_lto: false };
        }
        let is_from_lto = name.contains(".ltrans") || name.contains(".lto.") || name == "lto.tmp";
        // The temporary folder has an absolute path, where a project's `cc1101rx.o` seldom has.
        let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
        let file = match &library {
            _ if is_from_lto => None,
            Some(library) => Some(format!("{library}({name})").into()),
            None => (!(is_absolute && is_temporary(name))).then(|| path.as_str().into()),
        };
        Self { file, library, has_one_source: !is_from_lto, is_from_lto }
    }
}

/// `ccAb12Cd.o` and `main-1a2b3c.o`, which GCC and Clang write when one command compiles and links.
pub(super) fn is_temporary(name: &str) -> bool {
    let Some(stem) = name.strip_suffix(".o") else { return false };
    let is_random = |part: &str, is_letter: fn(&u8) -> bool| {
        part.len() == 6 && part.as_bytes().iter().all(is_letter)
    };
    stem.strip_prefix("cc").is_some_and(|rest| is_random(rest, u8::is_ascii_alphanumeric))
        || stem.rsplit_once('-').is_some_and(|(_, rest)| is_random(rest, u8::is_ascii_hexdigit))
}

/// Of two that start together, the one listed later is the one that the linker kept.
fn without_overlap(mut inputs: Vec<Input>) -> Vec<Input> {
    inputs.sort_by_key(|input| input.range.start);
    for index in 1..inputs.len() {
        let next = inputs[index].range.start;
        let end = &mut inputs[index - 1].range.end;
        *end = next.min(*end);
    }
    inputs.retain(|input| !input.range.is_empty());
    inputs
}

pub(super) fn at<'i, 'm>(inputs: &'i [Input<'m>], address: Address) -> Option<&'i Input<'m>> {
    let index = inputs.partition_point(|input| input.range.end <= address);
    inputs.get(index).filter(|input| input.range.contains(address))
}

/// `range` cut at the edges of the inputs, each part with the input that holds it.
pub(super) fn split<'i, 'm>(
    inputs: &'i [Input<'m>],
    mut range: AddressRange,
) -> impl Iterator<Item = (AddressRange, Option<&'i Input<'m>>)> {
    let mut ahead = &inputs[inputs.partition_point(|input| input.range.end <= range.start)..];
    std::iter::from_fn(move || {
        let (end, holder) = match ahead {
            _ if range.is_empty() => return None,
            [] => (range.end, None),
            [next, ..] if range.start < next.range.start => (next.range.start, None),
            [next, rest @ ..] => {
                ahead = rest;
                (next.range.end, Some(next))
            }
        };
        let part = AddressRange { end: end.min(range.end), ..range };
        range.start = part.end;
        Some((part, holder))
    })
}
