//! Which functions have their address taken, and yet no call that explains why.

use size_check_elf::PointerTypes;

use super::super::code::FunctionId;
use super::flow::Scene;
use super::guesses::Guess;
use super::places::{HubId, Hubs, Likeness, Node, Place, Tables};
use super::virtuals::thunk_target;

/// `explained` has the hubs that calls read. `is_stored` tells the functions that are only in fields,
/// variables and tables.
pub(super) fn unclaimed(
    (scene, types): (&Scene, &mut PointerTypes),
    hubs: &mut Hubs,
    explained: Vec<HubId>,
    guesses: &[Guess],
    is_stored: &[bool],
) -> Vec<FunctionId> {
    let (code, count, taken) = (scene.code, scene.bodies.len(), scene.taken);
    let places = || guesses.iter().flat_map(|guess| &guess.places);
    let held = |starts: Vec<HubId>, accepts: fn(&Place) -> bool| {
        let guessed = places().filter(|it| accepts(it)).filter_map(|&it| hubs.find(it));
        let [_, is_held] = hubs.held_by(guessed.chain(starts), count);
        is_held
    };
    // A call that may reach any function says nothing of where one of them belongs.
    let mut is_claimed = held(explained, |place| match place {
        Place::Escaped(likeness) => *likeness != Likeness::Any,
        _ => matches!(place, Place::Slot(..) | Place::Formatters | Place::Known(_)),
    });
    let fits_signature =
        held(Vec::new(), |it| matches!(it, Place::Taken(it) if *it != Likeness::Any));
    let fits_offset = held(Vec::new(), |it| matches!(it, Place::AtOffset(_)));
    for id in 0..count {
        if let Some(method) = is_claimed[id].then(|| thunk_target(code, scene.bodies, id)).flatten()
        {
            is_claimed[method] = true;
        }
    }

    // Rust casts no virtual table, but LLVM merges equal code for two traits. So a method that no call
    // reads can only be reached by its slot.
    let mut is_trait_method = vec![false; count];
    for slot in taken.slots.of_traits.iter().filter(|slot| !is_claimed[slot.function]) {
        hubs.put(Place::Slot(Tables::Unknown, slot.offset()), Node::Function(slot.function));
        is_trait_method[slot.function] = true;
    }

    let has_member_call = places().any(|&place| place == Place::Virtual);
    let mut unclaimed = Vec::new();
    for id in (0..count).filter(|&id| taken.is_taken[id] && !is_claimed[id]) {
        let start = code.functions[id].range.start;
        // A field that no call reads by its own type may be read as that of another struct. So a
        // guess by signature does not explain it, and one by offset only if it also counts as escaped.
        if fits_offset[id] {
            let likeness =
                types.signature_at(start).map_or(Likeness::Unknown, |it| Likeness::Exact(it.exact));
            hubs.put(Place::Escaped(likeness), Node::Function(id));
            continue;
        }
        let is_explained = match taken.is_plain[id] {
            false => is_trait_method[id],
            // Only a pointer to a member can hold a method, and a call of that may reach any function.
            true => {
                (fits_signature[id] && !is_stored[id])
                    || (has_member_call && types.class_at(start).is_some())
            }
        };
        unclaimed.extend((!is_explained).then_some(id));
    }
    unclaimed
}
