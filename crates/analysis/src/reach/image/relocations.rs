//! The references that the objects of a link record, placed in the image by its map.
//!
//! A relocation names its target, however far from it the address in the image lies.

use std::collections::{HashMap, HashSet};

use size_check_base::{Address, Size};
use size_check_elf::{Binding, ObjectPlace, SectionId};

use super::{Builder, Content};
use crate::inputs::{Inputs, NamedObject};
use crate::reach::Via;

/// Which of the map's input sections were found in an object.
#[derive(Default)]
pub(super) struct Seen {
    /// An index in [`Inputs::all`], by the object's index and the section's.
    places: HashMap<(usize, SectionId), usize>,
    inputs: HashSet<usize>,
    /// Where those sections have relocations. Sorted.
    pub sites: Vec<Address>,
}

impl Seen {
    /// An object may have been rebuilt since the link, so a section counts only if the map has
    /// exactly one input of its name and size.
    pub fn new(inputs: &Inputs, objects: &[NamedObject]) -> Self {
        let mut listed: HashMap<_, Vec<_>> = HashMap::new();
        for (index, input) in inputs.all.iter().enumerate().filter(|(_, it)| it.is_indivisible()) {
            let key = (input.origin().without_folders(), input.name(), input.range.size());
            listed.entry(key).or_default().push(index);
        }
        let mut claims: HashMap<usize, Vec<_>> = HashMap::new();
        for (index, named) in objects.iter().enumerate() {
            for section in named.object.sections.iter().filter(|section| section.allocated) {
                let key = (named.origin().without_folders(), &*section.name, section.size());
                let alike = listed.get(&key).map_or(&[][..], Vec::as_slice);
                // The user may spell an object's folder otherwise than the link did.
                let is_own =
                    |&&it: &&usize| alike.len() == 1 || inputs.all[it].origin() == named.origin();
                for &input in alike.iter().filter(is_own) {
                    claims.entry(input).or_default().push((index, section.id));
                }
            }
        }
        let mut seen = Self::default();
        for (input, claims) in claims.into_iter().filter(|(_, claims)| claims.len() == 1) {
            seen.places.insert(claims[0], input);
            seen.inputs.insert(input);
        }
        for (index, named) in objects.iter().enumerate() {
            seen.sites.extend(named.object.relocations.iter().filter_map(|relocation| {
                let input = &inputs.all[*seen.places.get(&(index, relocation.section))?];
                Some(input.range.start + Size(relocation.offset))
            }));
        }
        seen.sites.sort_unstable();
        seen
    }

    pub fn has(&self, input: Option<usize>) -> bool {
        input.is_some_and(|input| self.inputs.contains(&input))
    }
}

/// Adds an edge for each relocation. One that leads to code only raises a doubt, since the decoder
/// has already given each real call, with its site.
pub(super) fn add(builder: &mut Builder) {
    let Builder { inputs, objects, pieces, seen, .. } = *builder;
    if seen.places.is_empty() {
        return;
    }
    let mut addresses = HashMap::new();
    // A symbol with no size may be a label of the script, and then does not keep what follows it.
    for symbol in pieces.symbols.iter().filter(|symbol| !symbol.size.is_zero()) {
        // Linkers make hidden symbols local, so a local one counts if there is no other.
        let address = addresses.entry(symbol.name_bytes()).or_insert(symbol.address);
        if symbol.binding != Binding::Local {
            *address = symbol.address;
        }
    }
    let range_of = |object, section| Some(inputs.all[*seen.places.get(&(object, section))?].range);
    for (index, named) in objects.iter().enumerate() {
        for symbol in named.object.symbols.iter().filter(|it| it.binding == Binding::Global) {
            if let ObjectPlace::Section { id, offset } = symbol.place
                && let Some(range) = range_of(index, id).filter(|it| offset < it.size().0)
            {
                addresses.insert(symbol.name, range.start + Size(offset));
            }
        }
    }
    let mut hubs = HashMap::new();
    for (index, named) in objects.iter().enumerate() {
        for relocation in &named.object.relocations {
            let holder = range_of(index, relocation.section);
            let site = holder.map(|range| range.start + Size(relocation.offset));
            let Some(from) = site.and_then(|site| pieces.node_at(site)) else { continue };
            let symbol = &named.object.symbols[relocation.symbol];
            let (target, whole) = match symbol.place {
                _ if symbol.binding != Binding::Local => {
                    (addresses.get(symbol.name).copied(), None)
                }
                ObjectPlace::Section { id, offset } => {
                    let range = range_of(index, id);
                    let range = range.filter(|range| offset < range.size().0);
                    let target = range.map(|range| range.start + Size(offset));
                    (target, range.filter(|_| symbol.size.is_zero()))
                }
                _ => continue,
            };
            let Some((to, piece)) = target.and_then(|target| pieces.at(target)) else { continue };
            let is_code =
                piece.content == Content::Function || piece.section.executable && !piece.is_item();
            // A section's symbol does not say which of several variables is meant.
            let shared = whole.filter(|range| pieces.within(*range).nth(1).is_some());
            let is_outside = |size: Size| {
                relocation.distance.is_some_and(|it| it < 0 || it.unsigned_abs() > size.0)
            };
            match shared {
                None if !is_code => builder.edges.add(from, to, Via::Address),
                Some(range) if !is_code && is_outside(range.size()) => {
                    let members = pieces.within(range).map(|(node, _)| node);
                    let hub =
                        *hubs.entry(range.start).or_insert_with(|| builder.edges.add_hub(members));
                    builder.edges.add(from, hub, Via::Pointer);
                }
                _ => builder.edges.add(from, to, Via::Nearby),
            }
        }
    }
}
