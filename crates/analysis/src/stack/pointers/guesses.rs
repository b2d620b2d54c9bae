//! What a call may reach beside the functions that were followed to it.

use size_check_elf::{PointerTypes, Signature};

use super::super::code::FunctionId;
use super::super::library::{CALLERS, FORMATTING_FACT, Name, WAKER_FACT};
use super::flow::Scene;
use super::places::{Doubt, HubId, Hubs, Likeness, MOST_SIGNATURES, Node, Place, Tables};

/// How an indirect call gets its pointer.
pub(super) struct Reading {
    pub function: FunctionId,
    pub site: u64,
    pub hub: HubId,
    /// Each origin that has no type, with its offset if it is a load from a pointer.
    pub untyped: Vec<Option<u64>>,
    /// The function that it is written in.
    pub owner: Name,
}

/// What a call's candidates are chosen by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::stack) enum Basis {
    /// Constants and constant tables, which leave no doubt.
    Constants,
    Types,
    /// Rust's types, which are not cast, so that a signature is more than a guess.
    StrictTypes,
    /// This fact about a library.
    Library(&'static str),
    Nothing,
}

pub(super) struct Guess {
    pub basis: Basis,
    pub places: Vec<Place>,
}

/// Puts the functions that the facts about libraries name into their places.
pub(super) fn add_known(hubs: &mut Hubs, scene: &Scene) {
    for (id, &is_plain) in scene.taken.is_plain.iter().enumerate() {
        let name = scene.code.name(id);
        name.known_callers().for_each(|row| hubs.put(Place::Known(row), Node::Function(id)));
        if is_plain && name.is_formatter() {
            hubs.put(Place::Formatters, Node::Function(id));
        }
    }
}

/// Sorts the functions into the classes that guesses are made of.
pub(super) fn add_classes(
    (scene, types): (&Scene, &mut PointerTypes),
    hubs: &mut Hubs,
    is_hub_loose: &[bool],
    has_escaped: &[bool],
) {
    let (code, is_plain) = (scene.code, &scene.taken.is_plain);
    // A function that is cast to another signature counts as having that one too.
    for (hub, &is_loose) in is_hub_loose.iter().enumerate() {
        let declared = hubs.all[hub].place.map(|_| hubs.all[hub].signatures.clone());
        for signature in declared.unwrap_or_default() {
            add(hubs, Likeness::Exact(signature.exact), Node::Hub(hub), is_loose);
        }
    }
    for id in 0..code.functions.len() {
        if is_plain[id] && !code.name(id).is_formatter() {
            let mut likenesses = match types.signature_at(code.functions[id].range.start) {
                Some(it) => vec![Likeness::Exact(it.exact), Likeness::Shape(it.shape)],
                None => vec![
                    lambda_arity(&code.function(id).name())
                        .map_or(Likeness::Unknown, Likeness::Arity),
                ],
            };
            likenesses.extend(code.is_merged(id).then_some(Likeness::Unknown));
            for likeness in likenesses.into_iter().chain([Likeness::Any]) {
                add(hubs, likeness, Node::Function(id), has_escaped[id]);
            }
        }
    }
}

/// GCC's LTO often has no DWARF for the function that a lambda converts to.
fn lambda_arity(name: &str) -> Option<usize> {
    let (lambda, _) = name.rsplit_once("}::_FUN")?;
    let (parameters, _) = lambda.rsplit_once("{lambda(")?.1.rsplit_once(")#")?;
    let mut depth = 0;
    let commas = parameters.bytes().filter(|byte| {
        depth += i32::from(b"(<".contains(byte)) - i32::from(b")>".contains(byte));
        *byte == b',' && depth == 0
    });
    Some(commas.count() + usize::from(!parameters.is_empty()))
}

fn add(hubs: &mut Hubs, likeness: Likeness, node: Node, has_escaped: bool) {
    hubs.put(Place::Taken(likeness), node);
    if has_escaped {
        hubs.put(Place::Escaped(likeness), node);
    }
}

pub(super) fn guess(hubs: &Hubs, reading: &Reading, signatures: &[Signature], word: u8) -> Guess {
    let (hub, untyped, owner) = (&hubs.all[reading.hub], &reading.untyped, &reading.owner);
    let doubt = hub.doubt.max(match untyped.iter().min() {
        None => Doubt::None,
        Some(None) => Doubt::Anything,
        Some(Some(_)) => Doubt::Taken,
    });
    let is_exact = |node: &Node| match *node {
        Node::Function(_) => true,
        Node::Hub(inner) => matches!(hubs.all[inner].place, Some(Place::Table(..))),
    };
    let has_signature = (1..=MOST_SIGNATURES).contains(&signatures.len());
    let slot_of = |node: &Node| match *node {
        Node::Hub(inner) => match hubs.all[inner].place? {
            Place::Slot(_, offset) => Some(offset),
            _ => None,
        },
        Node::Function(_) => None,
    };
    let followed: Vec<_> = hub.holds.iter().filter_map(slot_of).collect();
    // The slots with these indices, as far as the call may read them.
    let slots = |tables, indices: std::ops::Range<u64>| {
        let may_read = |&offset: &u64| match untyped.is_empty() {
            true => followed.is_empty() || followed.contains(&offset),
            false => untyped.iter().any(|it| it.is_none_or(|it| it == offset)),
        };
        let offsets = indices.map(|index| index * u64::from(word)).filter(may_read);
        offsets.map(|offset| Place::Slot(tables, offset)).collect::<Vec<_>>()
    };

    let (basis, places) = if doubt == Doubt::None {
        (if hub.holds.iter().all(is_exact) { Basis::Constants } else { Basis::Types }, Vec::new())
    } else if let Some(row) = owner.as_known_caller() {
        (Basis::Library(CALLERS[row].fact), vec![Place::Known(row)])
    } else if owner.is_formatting_code() {
        // The methods follow three other words, and a formatter is the second word of an argument.
        let is_method = |it: &Option<u64>| it.is_some_and(|it| it >= 3 * u64::from(word));
        let mut places = if has_signature { Vec::new() } else { slots(Tables::Formatting, 3..6) };
        let only_methods =
            !(untyped.is_empty() && followed.is_empty()) && untyped.iter().all(is_method);
        places.extend((has_signature || !only_methods).then_some(Place::Formatters));
        (Basis::Library(FORMATTING_FACT), places)
    } else if has_signature {
        let class = if doubt == Doubt::Escaped { Place::Escaped } else { Place::Taken };
        let alike = signatures.iter().flat_map(|it| {
            let cast = it.is_generic.then_some(Place::Escaped(Likeness::Shape(it.shape)));
            cast.into_iter().chain(
                [Likeness::Exact(it.exact), Likeness::Arity(it.parameters.into())].map(class),
            )
        });
        let basis = if owner.is_rust && doubt == Doubt::Escaped {
            Basis::StrictTypes
        } else {
            Basis::Types
        };
        // A waker's table may hold closures, whose shims have signatures of their own.
        let wakers = if owner.is_waker_code() { slots(Tables::Waker, 0..4) } else { Vec::new() };
        (basis, alike.chain([class(Likeness::Unknown)]).chain(wakers).collect())
    } else if owner.is_waker_code() && hubs.find(Place::Slot(Tables::Waker, 0)).is_some() {
        (Basis::Library(WAKER_FACT), slots(Tables::Waker, 0..4))
    } else if doubt == Doubt::Escaped {
        (Basis::Types, vec![Place::Escaped(Likeness::Any)])
    } else {
        let offsets = untyped.iter().flatten();
        let at_offsets =
            offsets.flat_map(|&it| [Place::Slot(Tables::All, it), Place::AtOffset(it)]);
        let any = (doubt == Doubt::Anything).then_some(Place::Virtual);
        (Basis::Nothing, at_offsets.chain(any).chain([Place::Taken(Likeness::Any)]).collect())
    };
    Guess { basis, places }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_lambda_s_name_has_its_parameters() {
        for (name, arity) in [
            ("f()::{lambda()#1}::_FUN()", Some(0)),
            ("f(int, int)::{lambda(void*)#1}::_FUN(void*)", Some(1)),
            ("f()::{lambda(Pair<int, int>, void (*)(int, int))#2}::_FUN", Some(2)),
            ("plain(int)", None),
        ] {
            assert_eq!(super::lambda_arity(name), arity, "{name}");
        }
    }
}
