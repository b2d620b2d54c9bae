//! What each indirect call can reach.
//!
//! A function's address is *followed* through tables, fields, variables, arguments and results. Where
//! it is stored through a pointer of no known type, it *escapes*. A call whose pointer is not followed
//! all the way back also gets *guesses*: the functions of its signature that have escaped or, with
//! less to go on, all whose address is taken. A function that no call claims in these ways may have
//! been lost by the narrowing, so it is a candidate everywhere.
//!
//! Each place is one node between its readers and its contents, which keeps the graph linear in size.

mod claims;
mod flow;
mod guesses;
mod places;
mod typing;
mod virtuals;
mod words;

use size_check_base::{FastMap, FastSet};
use size_check_elf::{PointerTypes, TypeRef};

use super::code::{Code, FunctionId};
use super::library::{EXIT_HOOKS, Name};
use super::walk::Body;
use flow::Flow;
pub(super) use guesses::Basis;
use guesses::{Guess, Reading};
use places::Place;
pub(super) use places::{Hub, HubId, Node};
use typing::Typist;
pub(super) use words::{Words, find_words};

pub(super) struct Pointers {
    pub hubs: Vec<Hub>,
    /// By the function and the address of the call.
    pub sites: FastMap<(FunctionId, u64), Site>,
    /// The names of the functions that were inlined at those calls.
    pub inlined: FastMap<TypeRef, String>,
    pub is_taken: Vec<bool>,
    /// The functions that no call claims, and whose address has not been followed to its end.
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
}

pub(super) fn resolve(
    code: &Code,
    bodies: &[Body],
    words: &Words,
    types: &mut PointerTypes,
) -> Pointers {
    let count = code.functions.len();
    let origins: FastSet<_> =
        bodies.iter().flat_map(|it| &it.inlined).flat_map(|it| &it.1).collect();
    let inlined = origins.into_iter().filter_map(|&it| Some((it, types.entries.linkage_name(it)?)));
    let inlined = inlined.collect();
    let mut flow = Flow::new(Typist::new(types, code, bodies));
    let (is_plain, mut explained) = add_addresses(&mut flow, words);
    (0..count).for_each(|id| flow.add_function(id));
    let readings: Vec<_> = (0..count).flat_map(|id| read_calls(&mut flow, id, &inlined)).collect();
    let loose = flow.hubs.of(Place::Loose);
    flow.fill();

    let signatures = flow.hubs.spread();
    let [is_hub_loose, has_escaped] = flow.hubs.held_by([loose], count);
    let is_lasting = |&hub: &HubId| {
        matches!(
            flow.hubs.all[hub].place,
            Some(Place::Field(_) | Place::Variable(_) | Place::Slot(..) | Place::Table(..))
        )
    };
    let [_, is_kept] = flow.hubs.held_by((0..flow.hubs.all.len()).filter(is_lasting), count);
    guesses::add_classes(&mut flow, &is_plain, &is_hub_loose, &has_escaped);

    let guess = |it: &Reading| {
        let declared = if code.is_merged(it.function) { &[][..] } else { &signatures[it.hub][..] };
        guesses::guess(&flow.hubs, it, declared, code.word)
    };
    let guesses: Vec<_> = readings.iter().map(guess).collect();
    explained.extend(readings.iter().map(|reading| reading.hub));
    let is_stored: Vec<_> =
        is_kept.iter().zip(&has_escaped).map(|(kept, escaped)| kept & !escaped).collect();
    let unclaimed = claims::unclaimed(&mut flow, explained, &guesses, &is_plain, &is_stored);
    let (unread, lost) = unclaimed.into_iter().partition(|&id| is_stored[id]);

    let site = |(reading, guess): (Reading, Guess)| {
        let Reading { function, site, hub: followed, .. } = reading;
        let mut guessed = flow.hubs.take_slots_of_any_class(followed);
        guessed.extend(guess.places.iter().filter_map(|&it| flow.hubs.find(it)));
        let (hub, basis) = (&flow.hubs.all[followed], guess.basis);
        let has_no_candidate =
            basis == Basis::Nothing && guessed.is_empty() && hub.holds.is_empty();
        let is_unknown = hub.is_foreign || has_no_candidate;
        ((function, site), Site { followed, guessed, basis, is_unknown })
    };
    let sites = readings.into_iter().zip(guesses).map(site).collect();
    Pointers { hubs: flow.hubs.all, sites, inlined, is_taken: flow.is_taken, lost, unread }
}

/// Finds the functions whose address is taken. It returns for each whether that is so other than for
/// a virtual table, and the hubs of those that only startup code and `exit` call.
fn add_addresses(flow: &mut Flow, words: &Words) -> (Vec<bool>, Vec<HubId>) {
    let code = flow.code;
    let slots: FastSet<_> =
        virtuals::add_slots(flow, words).iter().map(|slot| slot.address).collect();
    slots.iter().for_each(|address| flow.is_taken[words[address]] = true);
    flow.is_virtual = flow.is_taken.clone();
    let plain = words.iter().filter(|(address, _)| !slots.contains(address));
    let plain: Vec<_> = plain.map(|(&address, &id)| (address, id)).collect();
    virtuals::add_wakers(flow, &plain);

    let (mut is_plain, in_arrays) = (vec![false; code.functions.len()], flow.hubs.add());
    for (address, id) in plain {
        is_plain[id] = true;
        let mut cells = Vec::new();
        flow.typist.add_static(address, 0, true, &mut cells);
        let mut places: Vec<_> = cells.into_iter().filter_map(|cell| flow.place_of(cell)).collect();
        if flow.arrays.iter().any(|array| array.contains(&address)) {
            flow.hubs.all[in_arrays].holds.push(Node::Function(id));
        } else if places.is_empty() {
            places.push(Place::Loose);
        }
        places.extend(
            code.object_at(address).map(|it| Place::AtOffset(address - it.address.value())),
        );
        places.into_iter().for_each(|place| flow.hubs.put(place, Node::Function(id)));
    }

    let mut explained = vec![in_arrays];
    for (id, body) in flow.bodies.iter().enumerate() {
        // GCC compares a virtual function's address with the one that it has inlined.
        for unused in flow.unused_addresses(body).into_iter().filter(|&id| !flow.is_virtual[id]) {
            is_plain[unused] = true;
            flow.hubs.put(Place::Loose, Node::Function(unused));
        }
        flow.passed_on(body).for_each(|id| is_plain[id] = true);
        let hooks = EXIT_HOOKS
            .iter()
            .filter(|(name, _)| code.aliases(id).iter().any(|it| it.is_named(name)));
        explained.extend(hooks.map(|&(_, index)| flow.hubs.of(Place::Parameter(id, index))));
    }
    flow.is_taken.iter_mut().zip(&is_plain).for_each(|(is_taken, is_plain)| *is_taken |= is_plain);
    (is_plain, explained)
}

fn read_calls(
    flow: &mut Flow,
    function: FunctionId,
    names: &FastMap<TypeRef, String>,
) -> Vec<Reading> {
    let body = &flow.bodies[function];
    let read = |(site, value)| {
        let hub = flow.hubs.add();
        flow.hubs.declare(hub, flow.typist.signatures(function, value));
        let inlined = body.inlined_at(site).iter().rev().find_map(|it| names.get(it));
        let owner = inlined.map_or_else(|| Name::of(flow.code, function), |it| Name::new(it));
        Reading { function, site, hub, untyped: flow.add_callee(hub, function, value), owner }
    };
    body.indirect_calls().map(read).collect()
}
