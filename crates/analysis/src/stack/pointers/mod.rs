//! What each indirect call can reach.
//!
//! A function's address is *followed* through tables, fields, variables, arguments and results. Where
//! it is stored through a pointer of no known type, it *escapes*. A call whose pointer is not followed
//! all the way back also gets *guesses*: the functions of its signature that have escaped or, with
//! less to go on, all whose address is taken. A function that no call claims in these ways may have
//! been lost by the narrowing, so it is a candidate everywhere.
//!
//! Each place is one node between its readers and its contents, which keeps the graph linear in size.

mod data;
mod flow;
mod places;
mod typing;

use size_check_base::{FastMap, FastSet};
use size_check_elf::PointerTypes;

use super::code::{Code, FunctionId};
use super::library::Name;
use super::walk::{Body, Callee};
use data::Slot;
pub(super) use data::{Words, find_words};
use flow::Flow;
use places::{Doubt, Likeness, Place, Tables, Typing};
pub(super) use places::{Hub, HubId, Node};
use typing::Typist;

pub(super) struct Pointers {
    pub hubs: Vec<Hub>,
    /// By the function and the address of the call.
    pub sites: FastMap<(FunctionId, u64), Site>,
    pub is_taken: Vec<bool>,
    /// The functions that no call claims, and whose address has not been followed to any place.
    pub lost: Vec<FunctionId>,
    /// Those that no call claims, because none is seen to read their places.
    pub unread: Vec<FunctionId>,
}

/// An indirect call.
pub(super) struct Site {
    pub followed: HubId,
    pub guessed: Vec<HubId>,
    pub basis: Basis,
    /// Whether it may lead out of the image, or has no candidate although its pointer is not known.
    pub is_unknown: bool,
    /// The functions that were inlined at the call, the innermost last.
    pub inlined: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    /// Constants and constant tables, which leave no doubt.
    Constants,
    Types,
    /// It is a call that `core::fmt` makes.
    Formatting,
    /// Nothing is known of its pointer.
    Nothing,
}

pub(super) fn resolve(
    code: &Code,
    bodies: &mut [Body],
    words: &Words,
    types: &mut PointerTypes,
) -> Pointers {
    bodies.iter_mut().for_each(typing::add_hints_of_stores);
    let (bodies, count) = (&*bodies, code.functions.len());
    let typist = Typist { types, code, bodies, known: FastMap::default() };
    let mut flow = Flow::new(typist, vec![false; count]);
    let name_of = |id: FunctionId| Name::new(&code.function(id).linked);

    // Whether its address is taken other than for a virtual table.
    let mut is_plain = vec![false; count];
    let slots = add_virtual_tables(&mut flow, words);
    for (&address, &id) in words.iter().filter(|(address, _)| !slots.contains(address)) {
        is_plain[id] = true;
        let mut cells = Vec::new();
        flow.typist.add_static(address, true, &mut cells);
        let places: Vec<_> = cells.into_iter().filter_map(|cell| flow.place_of(cell)).collect();
        let is_in_array =
            code.section_at(address).is_some_and(|(it, _)| it.kind.is_function_array());
        for &place in
            places.iter().chain((places.is_empty() && !is_in_array).then_some(&Place::Loose))
        {
            flow.hubs.put(place, Node::Function(id));
        }
    }
    let is_virtual = std::mem::take(&mut flow.is_taken);
    for body in bodies {
        // GCC compares a virtual function's address with the one that it has inlined.
        let unused = flow.unused_addresses(body);
        for &id in unused.iter().filter(|&&id| !is_virtual[id]) {
            is_plain[id] = true;
            flow.hubs.put(Place::Loose, Node::Function(id));
        }
        flow.passed_on(body).for_each(|id| is_plain[id] = true);
    }
    flow.is_taken = is_plain.iter().zip(&is_virtual).map(|(plain, other)| plain | other).collect();
    (0..count).for_each(|id| flow.add_function(id));

    let mut calls = Vec::new();
    for (id, body) in bodies.iter().enumerate() {
        let indirect = body.calls.iter().filter_map(|call| match call.callee {
            Callee::Through(value) => Some((call.site, value)),
            Callee::Direct(_) => None,
        });
        let (addresses, values): (Vec<_>, Vec<_>) = indirect.unzip();
        if addresses.is_empty() {
            continue;
        }
        let inlined = flow.typist.types.inlined_at(code.functions[id].range.start, &addresses);
        for ((address, value), inlined) in addresses.into_iter().zip(values).zip(inlined) {
            let hub = flow.hubs.add();
            flow.hubs.all[hub].signature = flow.typist.signature(id, value);
            calls.push((id, address, hub, flow.add_callee(hub, id, value), inlined));
        }
    }
    let loose = flow.hubs.of(Place::Loose);
    flow.fill();
    let typings = flow.hubs.spread();
    let [is_hub_loose, has_escaped] = flow.hubs.held_by([loose], count);
    let kept = (0..flow.hubs.all.len()).filter(|&hub| {
        matches!(
            flow.hubs.all[hub].place,
            Some(Place::Field(_) | Place::Variable(_) | Place::Slot(..) | Place::Table(..))
        )
    });
    let [_, is_kept] = flow.hubs.held_by(kept.collect::<Vec<_>>(), count);

    // A function that is cast to another signature counts as having that one too.
    let mut hubs = flow.hubs;
    for (id, is_loose) in is_hub_loose.into_iter().enumerate() {
        if let Hub { place: Some(_), signature: Some(signature), .. } = hubs.all[id] {
            hubs.put(Place::Taken(Likeness::Exact(signature.exact)), Node::Hub(id));
            if is_loose {
                hubs.put(Place::Escaped(Likeness::Exact(signature.exact)), Node::Hub(id));
            }
        }
    }
    for id in (0..count).filter(|&id| is_plain[id]) {
        if name_of(id).is_formatter() {
            hubs.put(Place::Formatters, Node::Function(id));
            continue;
        }
        let likenesses = match flow.typist.types.signature_at(code.functions[id].range.start) {
            Some(it) => vec![Likeness::Exact(it.exact), Likeness::Shape(it.shape), Likeness::Any],
            None => vec![Likeness::Unknown, Likeness::Any],
        };
        for likeness in likenesses {
            hubs.put(Place::Taken(likeness), Node::Function(id));
            if has_escaped[id] {
                hubs.put(Place::Escaped(likeness), Node::Function(id));
            }
        }
    }

    let (mut sites, mut claiming) = (FastMap::default(), Vec::new());
    for (id, address, hub, untyped, inlined) in calls {
        let owner = inlined.last().map_or_else(|| name_of(id), |name| Name::new(name));
        let Hub { doubt, is_foreign, ref holds, .. } = hubs.all[hub];
        let is_exact = |node: &Node| match *node {
            Node::Function(_) => true,
            Node::Hub(inner) => matches!(hubs.all[inner].place, Some(Place::Table(..))),
        };
        let doubt = doubt.max(match untyped.iter().min() {
            None => Doubt::None,
            Some(None) => Doubt::Anything,
            Some(Some(_)) => Doubt::Taken,
        });
        let offsets = untyped.iter().flatten().copied();
        let (basis, guesses) = match typings[hub] {
            _ if doubt == Doubt::None && holds.iter().all(is_exact) => {
                (Basis::Constants, Vec::new())
            }
            _ if doubt == Doubt::None => (Basis::Types, Vec::new()),
            _ if owner.is_formatting_code() => {
                (Basis::Formatting, formatting_guesses(&untyped, code.word))
            }
            Typing::Known(signature) => {
                let class = if doubt == Doubt::Escaped { Place::Escaped } else { Place::Taken };
                let mut guesses =
                    vec![class(Likeness::Exact(signature.exact)), class(Likeness::Unknown)];
                guesses.extend(
                    signature
                        .is_generic
                        .then_some(Place::Escaped(Likeness::Shape(signature.shape))),
                );
                (Basis::Types, guesses)
            }
            _ if doubt == Doubt::Escaped => (Basis::Types, vec![Place::Escaped(Likeness::Any)]),
            _ => {
                let slots = offsets.map(|offset| Place::Slot(Tables::All, offset));
                let any = (doubt == Doubt::Anything).then_some(Place::Virtual);
                (Basis::Nothing, slots.chain(any).chain([Place::Taken(Likeness::Any)]).collect())
            }
        };
        // A call that may reach any function says nothing of where one of them belongs.
        let is_narrow = |place: &&Place| {
            !matches!(
                place,
                Place::Virtual | Place::Taken(Likeness::Any) | Place::Escaped(Likeness::Any)
            )
        };
        claiming
            .extend(guesses.iter().filter(is_narrow).filter_map(|&it| hubs.find(it)).chain([hub]));
        let guessed: Vec<_> = guesses.into_iter().filter_map(|place| hubs.find(place)).collect();
        let is_unknown = is_foreign
            || (basis == Basis::Nothing && guessed.is_empty() && hubs.all[hub].holds.is_empty());
        sites.insert((id, address), Site { followed: hub, guessed, basis, is_unknown, inlined });
    }

    let [_, is_claimed] = hubs.held_by(claiming, count);
    let unclaimed = (0..count).filter(|&id| flow.is_taken[id] && !is_claimed[id]);
    let (unread, lost) = unclaimed.partition(|&id| is_kept[id] && !has_escaped[id]);
    Pointers { hubs: hubs.all, sites, is_taken: flow.is_taken, lost, unread }
}

/// `untyped` has the offsets of the loads. A formatter is the second word of an argument.
fn formatting_guesses(untyped: &[Option<u64>], word: u8) -> Vec<Place> {
    let is_formatter = |offset: &Option<u64>| offset.is_none_or(|it| it < 3 * u64::from(word));
    let formatters = untyped.is_empty() || untyped.iter().any(is_formatter);
    let methods = (3..6).map(|index| index * u64::from(word));
    let methods = methods.filter(|&offset| {
        untyped.is_empty() || untyped.iter().any(|it| it.is_none_or(|it| it == offset))
    });
    let slots = methods.map(|offset| Place::Slot(Tables::Formatting, offset));
    slots.chain(formatters.then_some(Place::Formatters)).collect()
}

/// Returns the addresses of the slots, and marks their functions as taken.
fn add_virtual_tables(flow: &mut Flow, words: &Words) -> FastSet<u64> {
    let (code, types) = (flow.code, &mut *flow.typist.types);
    let mut traits: FastMap<u64, Vec<u64>> = FastMap::default();
    types
        .trait_tables()
        .into_iter()
        .for_each(|(start, name)| traits.entry(start).or_default().push(name));
    let mut slots = data::class_slots(code, words);
    slots.extend(data::trait_slots(code, types, words, &traits.keys().copied().collect()));
    for &Slot { address, offset, rust_table } in &slots {
        let id = words[&address];
        let mut tables = vec![Tables::All];
        if let Some(start) = rust_table {
            let name = Name::new(&code.function(id).linked);
            match traits.get(&start) {
                // A table also serves as that of a supertrait, whose methods come first.
                Some(names) => {
                    let own = PointerTypes::trait_of_method(name.text());
                    tables.extend(names.iter().copied().chain(own).map(Tables::Below));
                }
                None => tables.push(Tables::Unknown),
            }
            tables.extend((name.is_formatter() || name.is_writer()).then_some(Tables::Formatting));
        } else {
            match class_of(code, flow.bodies, types, id).map(|class| types.lineage(class)) {
                Some(lineage) if !lineage.names.is_empty() => {
                    tables.push(Tables::Of(lineage.names[0]));
                    tables.extend(lineage.names.iter().map(|&name| Tables::Below(name)));
                    tables.extend((!lineage.is_whole).then_some(Tables::Unknown));
                }
                _ => tables.push(Tables::Unknown),
            }
        }
        flow.is_taken[id] = true;
        flow.hubs.put(Place::Virtual, Node::Function(id));
        tables
            .into_iter()
            .for_each(|it| flow.hubs.put(Place::Slot(it, offset), Node::Function(id)));
    }
    slots.iter().map(|slot| slot.address).collect()
}

/// None where equal methods of several classes may have been merged into one.
fn class_of(
    code: &Code,
    bodies: &[Body],
    types: &mut PointerTypes,
    id: FunctionId,
) -> Option<size_check_elf::TypeRef> {
    let aliases = code.aliases(id);
    // The two destructors of a class often have one address.
    let stem = |name: &[u8]| {
        name.strip_suffix(b"Ev")
            .filter(|it| it.len() > 2 && it[it.len() - 2] == b'D')
            .map(|it| it[..it.len() - 1].to_vec())
    };
    let first = stem(aliases.first()?.name_bytes());
    if aliases.len() > 1
        && (first.is_none() || aliases.iter().any(|it| stem(it.name_bytes()) != first))
    {
        return None;
    }
    let start = match &bodies[id].calls[..] {
        // A thunk adjusts `this`, and goes on to the method.
        [call] if aliases[0].name_starts_with("_ZTh") => match call.callee {
            Callee::Direct(method) => method,
            Callee::Through(_) => return None,
        },
        _ if aliases[0].name_starts_with("_ZTv") || aliases[0].name_starts_with("_ZTc") => {
            return None;
        }
        _ => code.functions[id].range.start,
    };
    types.class_at(start)
}
