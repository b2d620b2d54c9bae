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
mod parts;
mod places;
mod taken;
mod typing;
mod virtuals;
mod words;

use size_check_base::{FastMap, FastSet};
use size_check_elf::{PointerTypes, TypeRef};

use super::code::{Code, FunctionId};
use super::walk::Body;
use flow::Scene;
pub(super) use guesses::Basis;
use guesses::{Guess, Reading};
use places::Place;
pub(super) use places::{HubId, Node};
use taken::Taken;
pub(super) use words::{Words, find_words};

pub(super) struct Pointers {
    /// What each holds.
    pub hubs: Vec<Vec<Node>>,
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

pub(super) fn resolve<'d>(
    code: &Code,
    bodies: &[Body],
    words: &Words,
    types: &mut PointerTypes<'d, 'd>,
) -> Pointers {
    let count = code.functions.len();
    let origins: FastSet<_> =
        bodies.iter().flat_map(|it| &it.inlined).flat_map(|it| &it.1).collect();
    let inlined = origins.into_iter().filter_map(|&it| Some((it, types.entries.linkage_name(it)?)));
    let inlined = inlined.collect();
    let taken = Taken::find(code, bodies, words, types);
    let mut callers = vec![Vec::new(); count];
    for (id, body) in bodies.iter().enumerate() {
        for (callee, call) in body.direct_calls() {
            code.starting_at(callee)
                .into_iter()
                .for_each(|callee| callers[callee].push((id, call)));
        }
    }
    let scene =
        Scene { code, bodies, entries: types.entries, taken: &taken, callers, inlined: &inlined };
    let (mut hubs, readings) = parts::follow(&scene);
    let (loose, mut explained) = (hubs.of(Place::Loose), vec![hubs.of(Place::ForLibrary)]);

    let signatures = hubs.spread();
    let [is_hub_loose, has_escaped] = hubs.held_by([loose], count);
    let is_lasting = |&hub: &HubId| {
        matches!(
            hubs.all[hub].place,
            Some(Place::Field(_) | Place::Variable(_) | Place::Slot(..) | Place::Table(..))
        )
    };
    let [_, is_kept] = hubs.held_by((0..hubs.all.len()).filter(is_lasting), count);
    guesses::add_classes((&scene, types), &mut hubs, &is_hub_loose, &has_escaped);

    let guess = |it: &Reading| {
        let declared = if code.is_merged(it.function) { &[][..] } else { &signatures[it.hub][..] };
        guesses::guess(&hubs, it, declared, code.word)
    };
    let guesses: Vec<_> = readings.iter().map(guess).collect();
    explained.extend(readings.iter().map(|reading| reading.hub));
    let is_stored: Vec<_> =
        is_kept.iter().zip(&has_escaped).map(|(kept, escaped)| kept & !escaped).collect();
    let unclaimed = claims::unclaimed((&scene, types), &mut hubs, explained, &guesses, &is_stored);
    let (unread, lost) = unclaimed.into_iter().partition(|&id| is_stored[id]);

    let site = |(reading, guess): (Reading, Guess)| {
        let Reading { function, site, hub: followed, .. } = reading;
        let mut guessed = hubs.take_slots_of_any_class(followed);
        guessed.extend(guess.places.iter().filter_map(|&it| hubs.find(it)));
        let (hub, basis) = (&hubs.all[followed], guess.basis);
        let has_no_candidate =
            basis == Basis::Nothing && guessed.is_empty() && hub.holds.is_empty();
        let is_unknown = hub.is_foreign || has_no_candidate;
        ((function, site), Site { followed, guessed, basis, is_unknown })
    };
    let mut sites: Vec<_> = readings.into_iter().zip(guesses).map(site).collect();
    let read = sites.iter_mut().flat_map(|(_, it)| it.guessed.iter_mut().chain([&mut it.followed]));
    let (hubs, sites) = (hubs.into_used(read.collect()), sites.into_iter().collect());
    Pointers { hubs, sites, inlined, is_taken: taken.is_taken, lost, unread }
}
