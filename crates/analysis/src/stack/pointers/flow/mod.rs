//! Follows the addresses of functions from where they are taken to the places that hold them.
//!
//! Stores are first sorted by the place that they write. A place is only filled once something reads
//! it, so most values that are no function pointers are never looked at.

mod memory;

use std::ops::Range;

use size_check_base::{Address, FastMap, FastSet};
use size_check_elf::{Entries, TypeRef};
use smallvec::SmallVec;

use super::guesses::{self, Reading};
use super::places::{Doubt, HubId, Hubs, Node, Place};
use super::taken::{Taken, function_in};
use super::typing::{Cells, Typist};
use super::virtuals;
use crate::stack::code::{Code, FunctionId};
use crate::stack::library::{EXIT_HOOKS, Name};
use crate::stack::values::{Origin, Term, Value};
use crate::stack::walk::{Body, Call, Callee};

/// The most words of arguments that are followed.
const MOST_ARGUMENTS: usize = 16;

/// What all flows of an image share.
pub(super) struct Scene<'t, 'd> {
    pub code: &'t Code<'t>,
    pub bodies: &'t [Body],
    pub entries: &'d Entries<'d, 'd>,
    pub taken: &'t Taken,
    /// The direct calls of each function, by caller.
    pub callers: Vec<Vec<(FunctionId, &'t Call)>>,
    /// The names of the functions that were inlined at indirect calls.
    pub inlined: &'t FastMap<TypeRef, String>,
}

/// What some of the functions put into each place.
pub(super) struct Flow<'t, 'd> {
    scene: &'t Scene<'t, 'd>,
    code: &'t Code<'t>,
    bodies: &'t [Body],
    functions: Range<FunctionId>,
    typist: Typist<'t, 'd>,
    pub hubs: Hubs,
    /// How many of the hubs have been filled, and how many have been told to the other flows.
    filled: usize,
    told: usize,
    pub readings: Vec<Reading>,
    stored: FastMap<Place, Vec<(FunctionId, Value)>>,
    /// The values that each hub of a place has been given, with their functions.
    given: FastSet<(u32, u32, Value)>,
    /// Whether each constant table holds nothing but functions.
    tables: FastMap<Place, bool>,
}

impl<'t, 'd> Flow<'t, 'd> {
    fn new(scene: &'t Scene<'t, 'd>, functions: Range<FunctionId>) -> Self {
        let Scene { code, bodies, entries, .. } = *scene;
        let typist = Typist::new(entries, code, bodies);
        let (hubs, filled, told, readings, stored, given, tables) = Default::default();
        Self {
            scene,
            code,
            bodies,
            functions,
            typist,
            hubs,
            filled,
            told,
            readings,
            stored,
            given,
            tables,
        }
    }

    /// Of the addresses that the image's data starts out with.
    pub fn of_data(scene: &'t Scene<'t, 'd>) -> Self {
        let (mut flow, Scene { code, taken, .. }) = (Self::new(scene, 0..0), scene);
        virtuals::add_slots(&mut flow.hubs, &mut flow.typist, &taken.slots);
        guesses::add_known(&mut flow.hubs, scene);
        virtuals::add_wakers(&mut flow.hubs, code, &taken.plain_words);
        for &(address, id) in &taken.plain_words {
            let mut cells = Cells::new();
            flow.typist.add_static(address, 0, true, &mut cells);
            let mut places: Vec<_> = cells.into_iter().filter_map(|it| flow.place_of(it)).collect();
            if taken.arrays.iter().any(|array| array.contains(&address)) {
                places.push(Place::ForLibrary);
            } else if places.is_empty() {
                places.push(Place::Loose);
            }
            let object = code.object_at(address);
            places.extend(object.map(|it| Place::AtOffset(address - it.address.value())));
            places.into_iter().for_each(|place| flow.hubs.put(place, Node::Function(id)));
        }
        taken.dropped.iter().for_each(|&id| flow.hubs.put(Place::Loose, Node::Function(id)));
        let called_by_library = flow.hubs.of(Place::ForLibrary);
        for place in exit_hooks(code) {
            flow.hubs.include(called_by_library, place);
        }
        flow.fill();
        flow
    }

    pub fn of_code(scene: &'t Scene<'t, 'd>, functions: Range<FunctionId>) -> Self {
        let mut flow = Self::new(scene, functions.clone());
        flow.hubs.of(Place::Loose);
        functions.clone().for_each(|id| flow.add_function(id));
        functions.for_each(|id| flow.read_calls(id));
        flow.fill();
        flow
    }

    fn read_calls(&mut self, function: FunctionId) {
        let (body, names) = (&self.bodies[function], self.scene.inlined);
        for (site, value) in body.indirect_calls() {
            let hub = self.hubs.add();
            self.hubs.declare(hub, self.typist.signatures(function, value));
            let inlined = body.inlined_at(site).iter().rev().find_map(|it| names.get(it));
            let owner =
                inlined.map_or_else(|| self.code.name(function).clone(), |it| Name::new(it));
            let untyped = self.add_callee(hub, function, value);
            self.readings.push(Reading { function, site, hub, untyped, owner });
        }
    }

    fn function_in(&self, value: Value) -> Option<FunctionId> {
        function_in(self.code, value)
    }

    /// Notes all that a function stores and passes on.
    fn add_function(&mut self, id: FunctionId) {
        let body = &self.bodies[id];
        for store in &body.stores {
            let is_private = |typist: &mut Typist| {
                store.address.in_frame().is_some_and(|at| typist.is_private(id, at))
            };
            if !self.may_be_function(body, store.value) || is_private(&mut self.typist) {
                continue;
            }
            let cells = self.cells(id, store.address);
            let mut places: SmallVec<[_; 4]> =
                cells.iter().filter_map(|&cell| self.place_of(cell)).collect();
            let is_constant = self.function_in(store.value).is_some();
            if self.may_have_other_type(id, store.address)
                || (places.is_empty() && (cells.is_empty() || is_constant))
            {
                places.push(Place::Loose);
            }
            if let Some(row) = self.unfolded(id, store.address) {
                places.extend(self.places_of_array(row));
            }
            for place in places {
                if is_constant {
                    self.hubs.of(place);
                }
                self.stored.entry(place).or_default().push((id, store.value));
            }
        }

        let mut loose = Vec::new();
        for call in &body.calls {
            let Callee::Through(target) = call.callee else { continue };
            let signatures = self.typist.signatures(id, target);
            let words = signatures.iter().map(|it| it.words.map_or(usize::MAX, usize::from)).max();
            // GCC compares the callee with a method that it has inlined, and leaves that in a register.
            let is_compared =
                |it: Value| self.function_in(it).is_some_and(|id| self.scene.taken.is_virtual[id]);
            let arguments = body.arguments_of(call).iter().take(words.unwrap_or(usize::MAX));
            loose.extend(arguments.filter(|&&it| it != target && !is_compared(it)));
            // A tail call leaves the arguments on the stack where they are.
            let on_stack =
                self.code.convention.arguments.len()..words.unwrap_or(0).min(MOST_ARGUMENTS);
            for index in on_stack.filter(|_| call.is_tail) {
                let hub = self.hubs.of(Place::Loose);
                self.hubs.include(hub, Place::Parameter(id, index));
            }
        }
        // What a function returns to a caller that is not known.
        if self.scene.taken.is_taken[id] && self.typist.may_return_function(id) {
            loose.extend(&body.results);
        }
        loose.retain(|&value| self.may_be_function(body, value));
        self.stored.entry(Place::Loose).or_default().extend(loose.into_iter().map(|it| (id, it)));
    }

    fn may_be_function(&self, body: &Body, value: Value) -> bool {
        match value.as_constant() {
            Some(_) => self.function_in(value).is_some() || self.is_foreign(value),
            None => value.in_frame().is_none() && !body.terms.is_index(value),
        }
    }

    /// Such as an entry of a boot ROM. Small and negative numbers stand for "none".
    fn is_foreign(&self, value: Value) -> bool {
        value.as_constant().is_some_and(|pointer| {
            let address = Address::new(self.code.code_address(pointer));
            self.code.elf.architecture.function_pointer(address).value() == pointer
                && pointer > 0xff
                && self.code.elf.truncate(!pointer) > 0xff
                && self.code.section_at(pointer).is_none()
        })
    }

    /// The places that it has come to read since it was last asked, and that code can write.
    pub fn take_new_places(&mut self) -> impl Iterator<Item = Place> {
        let first = std::mem::replace(&mut self.told, self.hubs.all.len());
        self.hubs.all[first..].iter().filter_map(|hub| hub.place).filter(Place::is_written)
    }

    /// Fills those of `places` that its own functions write.
    pub fn fill_too(&mut self, places: &[Place]) {
        for &place in places {
            let is_written = match place {
                Place::Parameter(function, _) => !self.own_calls_of(function).is_empty(),
                Place::Result(function) => self.functions.contains(&function),
                _ => self.stored.contains_key(&place),
            };
            if is_written {
                self.hubs.of(place);
            }
        }
        self.fill();
    }

    fn own_calls_of(&self, function: FunctionId) -> &'t [(FunctionId, &'t Call)] {
        let calls = &self.scene.callers[function];
        let bounds = [self.functions.start, self.functions.end];
        let [first, end] = bounds.map(|bound| calls.partition_point(|&(caller, _)| caller < bound));
        &calls[first..end]
    }

    /// Fills the places that have been asked for, and those that they take their contents from.
    fn fill(&mut self) {
        while let Some(place) = self.hubs.all.get(self.filled).map(|hub| hub.place) {
            let hub = self.filled;
            self.filled += 1;
            let Some(place) = place.filter(Place::is_written) else { continue };
            for (function, value) in self.stored.remove(&place).unwrap_or_default() {
                self.add_value(hub, function, value);
            }
            match place {
                Place::Field(_) | Place::Variable(_) => self.hubs.doubt(hub, Doubt::Escaped),
                Place::Unnamed(_) => self.hubs.doubt(hub, Doubt::Taken),
                Place::Parameter(function, index) => self.fill_parameter(hub, function, index),
                Place::Result(function) if self.functions.contains(&function) => {
                    self.fill_result(hub, function)
                }
                _ => {}
            }
        }
    }

    fn fill_parameter(&mut self, hub: HubId, function: FunctionId, index: usize) {
        if self.scene.taken.is_taken[function] {
            self.hubs.doubt(hub, Doubt::Escaped);
        } else if self.scene.callers[function].is_empty() {
            // Such as a handler, or a function that a loader calls.
            self.hubs.doubt(hub, Doubt::Taken);
        }
        let is_on_stack = index >= self.code.convention.arguments.len();
        for &(caller, call) in self.own_calls_of(function) {
            match self.bodies[caller].arguments_of(call).get(index).copied().unwrap_or(Value::LOST)
            {
                Value::LOST if is_on_stack && call.is_tail => {
                    self.hubs.include(hub, Place::Parameter(caller, index));
                }
                value => self.add_value(hub, caller, value),
            }
        }
    }

    fn fill_result(&mut self, hub: HubId, function: FunctionId) {
        let body = &self.bodies[function];
        body.results.iter().for_each(|&value| self.add_value(hub, function, value));
        for call in body.calls.iter().filter(|call| call.is_tail) {
            if let Callee::Direct(address) = call.callee {
                self.add_result(hub, Some(address));
            }
        }
    }

    fn add_result(&mut self, hub: HubId, callee: Option<u64>) {
        match callee.and_then(|address| self.code.starting_at(address)) {
            Some(callee) => _ = self.hubs.include(hub, Place::Result(callee)),
            None => self.hubs.doubt(hub, Doubt::Taken),
        }
    }

    /// Lets `hub` hold all that `value` may be. It returns the offsets of the loads that have no type.
    fn add_callee(&mut self, hub: HubId, function: FunctionId, value: Value) -> Vec<Option<u64>> {
        let body = &self.bodies[function];
        let (place, mut untyped) = (self.hubs.all[hub].place, Vec::new());
        // Many stores and arguments share their origins.
        if place.is_some() && self.give_again(hub, function, value) {
            return untyped;
        }
        let Some(origins) = body.terms.origins(value, |_| false) else { return vec![None] };
        let whole = value;
        for Origin { value, stride } in origins {
            let may_be_known = place.is_some() && stride == 0 && value != whole;
            if may_be_known && self.give_again(hub, function, value) {
                continue;
            }
            if value.as_constant().is_some() && stride == 0 {
                let (callee, is_foreign) = (self.function_in(value), self.is_foreign(value));
                let hub = &mut self.hubs.all[hub];
                hub.holds.extend(callee.map(Node::Function));
                hub.is_foreign |= is_foreign;
                continue;
            }
            let is_load = matches!(body.terms.get(value.term), Term::Load { .. });
            let is_plain = stride == 0 && value.offset.abs() <= 1;
            if place.is_some()
                && (!is_plain
                    || !self.may_be_function(body, value)
                    || (!is_load && self.typist.is_data(function, value)))
            {
                continue;
            }
            match *body.terms.get(value.term) {
                _ if !is_plain => untyped.push(None),
                Term::Parameter(index) => {
                    // A register beyond the arguments is pushed only to align the stack.
                    let start = self.code.functions[function].range.start;
                    if place == Some(Place::Loose)
                        && let Some(signature) = self.typist.types.signature_at(start)
                        && signature.words.is_some_and(|words| index >= words.into())
                    {
                        continue;
                    }
                    let inner = self.hubs.include(hub, Place::Parameter(function, index));
                    self.hubs.declare(inner, self.typist.signatures(function, value));
                }
                Term::Result(callee) => self.add_result(hub, callee),
                Term::Load { address, .. } => untyped.extend(self.add_load(hub, function, address)),
                Term::Stale { at, .. } if self.typist.is_private(function, at) => {}
                Term::Stale { at, .. } => {
                    if self.add_load(hub, function, Value::frame(at)).is_some() {
                        self.hubs.doubt(hub, Doubt::Taken);
                    }
                }
                _ => untyped.push(None),
            }
        }
        untyped
    }

    /// Notes that `hub` is given `value`, and says whether it has been before.
    fn give_again(&mut self, hub: HubId, function: FunctionId, value: Value) -> bool {
        !self.given.insert((hub as u32, function as u32, value))
    }

    fn add_value(&mut self, hub: HubId, function: FunctionId, value: Value) {
        if !self.add_callee(hub, function, value).is_empty() {
            self.hubs.doubt(hub, Doubt::Anything);
        }
    }
}

/// The parameters that `exit` calls.
fn exit_hooks(code: &Code) -> impl Iterator<Item = Place> {
    (0..code.functions.len()).flat_map(move |id| {
        let has_name = move |name| code.aliases(id).iter().any(|it| it.is_named(name));
        let hooks = EXIT_HOOKS.iter().filter(move |(name, _)| has_name(name));
        hooks.map(move |&(_, index)| Place::Parameter(id, index))
    })
}
