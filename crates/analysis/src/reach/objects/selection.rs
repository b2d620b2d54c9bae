//! Which objects a link takes, and which definition each name resolves to.

use std::collections::{BTreeMap, HashSet};

use size_check_elf::{Binding, ObjectPlace, ObjectSymbol, SectionId};

use crate::inputs::NamedObject;

/// The definition that each global name resolves to, with the index of its object.
/// It is sorted, so that the roots, and with them the reasons, come in one order on every run.
pub(super) type Definitions<'o> = BTreeMap<&'o [u8], (usize, &'o ObjectSymbol<'o>)>;

/// For each object, whether it is linked. A library's member is linked only if something needs it.
/// If only libraries were given, all of their members count.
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

/// The sections of the COMDAT groups for which the linker takes another object's copy.
pub(super) fn duplicates(
    index: usize,
    named: &NamedObject,
    definitions: &Definitions,
) -> HashSet<SectionId> {
    let is_defined_elsewhere = |symbol: &&ObjectSymbol| {
        symbol.binding != Binding::Local
            && definitions.get(symbol.name).is_some_and(|&(winner, _)| winner != index)
    };
    let groups = named.object.groups.iter().zip(named.grouped_symbols());
    let dropped = groups.filter(|(_, symbols)| symbols.iter().any(is_defined_elsewhere));
    dropped.flat_map(|(sections, _)| sections).copied().collect()
}
