//! Which objects a link takes, and which definition each name resolves to.

use std::collections::{BTreeMap, HashSet};

use size_check_elf::{Binding, ObjectPlace, ObjectSymbol};

use crate::inputs::NamedObject;

/// The definition that each global name resolves to, with the index of its object.
/// It is sorted, so that the roots, and with them the reasons, come in one order on every run.
pub(super) type Definitions<'o> = BTreeMap<&'o [u8], (usize, &'o ObjectSymbol<'o>)>;

/// For each object, whether it is linked. A library's member is only if something needs it, unless
/// libraries are all there is.
pub(super) fn linked(objects: &[NamedObject], entries: &HashSet<&[u8]>) -> Vec<bool> {
    let mut is_linked: Vec<_> = objects.iter().map(|named| named.object.member.is_none()).collect();
    if !is_linked.contains(&true) {
        return vec![true; objects.len()];
    }
    let own = definitions(objects, &is_linked);
    let offered = definitions(objects, &vec![true; objects.len()]);
    let needs = |index: usize| {
        let symbols = objects[index].object.symbols.iter();
        let needed =
            symbols.filter(|s| s.place == ObjectPlace::Undefined && s.binding == Binding::Global);
        needed.map(|symbol| symbol.name)
    };
    let given = (0..objects.len()).filter(|&index| is_linked[index]);
    let mut wanted: Vec<_> = given.flat_map(needs).chain(entries.iter().copied()).collect();
    while let Some(name) = wanted.pop() {
        if let Some(&(index, _)) = offered.get(name).filter(|_| !own.contains_key(name))
            && !std::mem::replace(&mut is_linked[index], true)
        {
            wanted.extend(needs(index));
        }
    }
    is_linked
}

/// The first global definition wins, or else the first weak one.
pub(super) fn definitions<'o>(objects: &'o [NamedObject], is_linked: &[bool]) -> Definitions<'o> {
    let mut definitions = Definitions::new();
    for (index, named) in objects.iter().enumerate().filter(|&(index, _)| is_linked[index]) {
        let defines =
            |s: &&ObjectSymbol| s.place != ObjectPlace::Undefined && s.binding != Binding::Local;
        for symbol in named.object.symbols.iter().filter(defines) {
            let known = definitions.entry(symbol.name).or_insert((index, symbol));
            if symbol.binding < known.1.binding {
                *known = (index, symbol);
            }
        }
    }
    definitions
}

/// For each section of the object, whether it is in a COMDAT group that another object supplies.
pub(super) fn duplicates(
    index: usize,
    named: &NamedObject,
    definitions: &Definitions,
) -> Vec<bool> {
    let group_of = named.group_of_sections();
    let mut is_duplicate = vec![false; named.object.groups.len()];
    for (section, name, binding) in named.placed_symbols() {
        if let Some(&Some(group)) = group_of.get(section.0)
            && binding != Binding::Local
        {
            is_duplicate[group] |=
                definitions.get(name).is_some_and(|&(winner, _)| winner != index);
        }
    }
    group_of.into_iter().map(|group| group.is_some_and(|group| is_duplicate[group])).collect()
}
