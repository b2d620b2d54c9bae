//! The graph along which the addresses of functions travel.

use size_check_base::FastMap;
use size_check_elf::Signature;

use super::super::code::FunctionId;
use super::super::components::components;

/// An index in [`Hubs::all`].
pub(in crate::stack) type HubId = usize;

/// Somewhere that can hold the address of a function, or a class of functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    /// One member, in all structs of its type.
    Field(u64),
    /// A variable or an array, by its address.
    Variable(u64),
    Parameter(FunctionId, usize),
    Result(FunctionId),
    /// The entries of a constant table, by the first, the end and the stride.
    Table(u64, u64, u64),
    /// Where an address goes that cannot be followed further.
    Loose,
    /// What is stored through a pointer to a function pointer of this signature.
    Unnamed(Option<u64>),
    /// The functions at an offset of some virtual tables.
    Slot(Tables, u64),
    /// The functions whose address is taken, other than for a virtual table.
    Taken(Likeness),
    /// Those of them that reach [`Place::Loose`].
    Escaped(Likeness),
    /// Those that are in any virtual table.
    Virtual,
    /// The `fmt` functions that are passed to `core::fmt`.
    Formatters,
    /// The functions at this offset of a variable or a constant.
    AtOffset(u64),
    /// The functions that only startup code and `exit` call.
    ForLibrary,
    /// The targets of this row of the library's callers.
    Known(usize),
}

impl Place {
    /// Whether code can put something there.
    pub fn is_written(&self) -> bool {
        use Place::*;
        matches!(self, Field(_) | Variable(_) | Parameter(..) | Result(_) | Loose | Unnamed(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Tables {
    All,
    /// The methods that this class has itself.
    Of(u64),
    /// Those of this class and of all that derive from it, or of this trait.
    Below(u64),
    /// Those whose class or trait is not known.
    Unknown,
    /// Those of the traits of `core::fmt`.
    Formatting,
    /// Those of Rust's wakers.
    Waker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Likeness {
    Exact(u64),
    Shape(u64),
    /// Only the number of their parameters is known, from a C++ name.
    Arity(usize),
    /// Their signature is not known.
    Unknown,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::stack) enum Node {
    Function(FunctionId),
    Hub(HubId),
}

impl Node {
    fn as_hub(self) -> Option<HubId> {
        match self {
            Self::Hub(hub) => Some(hub),
            Self::Function(_) => None,
        }
    }
}

/// What a place may hold beside what is seen to be put there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    #[default]
    None,
    /// What is stored where its place is not known.
    Escaped,
    /// Any function whose address is taken.
    Taken,
    /// Also any virtual function.
    Anything,
}

/// With more signatures than this, a pointer counts as having none.
pub(super) const MOST_SIGNATURES: usize = 8;

#[derive(Default)]
pub(super) struct Hub {
    /// What is seen to be put there.
    pub holds: Vec<Node>,
    pub place: Option<Place>,
    pub doubt: Doubt,
    /// Those that it is declared with.
    pub signatures: Vec<Signature>,
    /// It is an integer or a `void *`, so most of what it holds is no function.
    pub is_opaque: bool,
    /// Whether it may hold an address outside the image.
    pub is_foreign: bool,
}

#[derive(Default)]
pub(super) struct Hubs {
    pub all: Vec<Hub>,
    by_place: FastMap<Place, HubId>,
}

impl Hubs {
    pub fn add(&mut self) -> HubId {
        self.all.push(Hub::default());
        self.all.len() - 1
    }

    pub fn of(&mut self, place: Place) -> HubId {
        *self.by_place.entry(place).or_insert_with(|| {
            self.all.push(Hub { place: Some(place), ..Hub::default() });
            self.all.len() - 1
        })
    }

    pub fn find(&self, place: Place) -> Option<HubId> {
        self.by_place.get(&place).copied()
    }

    pub fn put(&mut self, place: Place, node: Node) {
        let hub = self.of(place);
        self.all[hub].holds.push(node);
    }

    /// Lets `hub` hold all that `place` does, and returns the hub of that.
    pub fn include(&mut self, hub: HubId, place: Place) -> HubId {
        let inner = self.of(place);
        self.all[hub].holds.push(Node::Hub(inner));
        inner
    }

    pub fn doubt(&mut self, hub: HubId, doubt: Doubt) {
        self.all[hub].doubt = self.all[hub].doubt.max(doubt);
    }

    pub fn declare(&mut self, hub: HubId, signatures: impl IntoIterator<Item = Signature>) {
        add_distinct(&mut self.all[hub].signatures, signatures);
    }

    /// Adds all that `other` says of each place. It returns the new id of each of its hubs.
    pub fn absorb(&mut self, other: Self) -> Vec<HubId> {
        let id_of = |hub: &Hub| match hub.place {
            Some(place) => self.of(place),
            None => self.add(),
        };
        let ids: Vec<_> = other.all.iter().map(id_of).collect();
        for (mut hub, &id) in other.all.into_iter().zip(&ids) {
            for node in &mut hub.holds {
                if let Node::Hub(inner) = node {
                    *inner = ids[*inner];
                }
            }
            let own = &mut self.all[id];
            match own.holds.is_empty() {
                true => own.holds = hub.holds,
                false => own.holds.extend(hub.holds),
            }
            add_distinct(&mut own.signatures, hub.signatures);
            own.doubt = own.doubt.max(hub.doubt);
            own.is_opaque |= hub.is_opaque;
            own.is_foreign |= hub.is_foreign;
        }
        ids
    }

    /// Removes from `hub` the slots that it holds only because a class or a trait is not known.
    pub fn take_slots_of_any_class(&mut self, hub: HubId) -> Vec<HubId> {
        let (mut holds, mut taken) = (std::mem::take(&mut self.all[hub].holds), Vec::new());
        holds.retain(|&node| {
            let Node::Hub(inner) = node else { return true };
            let is_any = matches!(
                self.all[inner].place,
                Some(Place::Slot(Tables::All | Tables::Unknown, _))
            );
            taken.extend(is_any.then_some(inner));
            !is_any
        });
        self.all[hub].holds = holds;
        taken
    }

    /// For each hub and each of so many functions, whether one of `starts` holds it.
    pub fn held_by(
        &self,
        starts: impl IntoIterator<Item = HubId>,
        functions: usize,
    ) -> [Vec<bool>; 2] {
        let (mut is_hub_held, mut is_held) = (vec![false; self.all.len()], vec![false; functions]);
        let mut waiting: Vec<_> = starts.into_iter().map(Node::Hub).collect();
        while let Some(node) = waiting.pop() {
            match node {
                Node::Function(id) => is_held[id] = true,
                Node::Hub(id) if std::mem::replace(&mut is_hub_held[id], true) => {}
                Node::Hub(id) => waiting.extend(&self.all[id].holds),
            }
        }
        [is_hub_held, is_held]
    }

    /// What each hub holds, if it lies on a way from one of `read` to a function. Most do not.
    /// It also changes `read` to their new ids.
    pub fn into_used(self, read: Vec<&mut HubId>) -> Vec<Vec<Node>> {
        let mut is_used = vec![false; self.all.len()];
        let inner = |hub: HubId| self.all[hub].holds.iter().filter_map(|it| it.as_hub());
        for cycle in components(self.all.len(), read.iter().map(|it| **it), inner).iter() {
            let mut held = cycle.iter().flat_map(|&hub| &self.all[hub].holds);
            let has_function = held.any(|node| node.as_hub().is_none_or(|hub| is_used[hub]));
            cycle.iter().for_each(|&hub| is_used[hub] = has_function);
        }
        // The others all become the first, which is empty.
        let mut count = 0;
        let new_id = |&is_used: &bool| {
            count += usize::from(is_used);
            if is_used { count } else { 0 }
        };
        let ids: Vec<_> = is_used.iter().map(new_id).collect();
        read.into_iter().for_each(|hub| *hub = ids[*hub]);
        let renamed = |node: Node| match node {
            Node::Hub(hub) => is_used[hub].then_some(Node::Hub(ids[hub])),
            Node::Function(_) => Some(node),
        };
        let used = self.all.into_iter().zip(&is_used).filter(|(_, is_used)| **is_used);
        let holds = used.map(|(hub, _)| hub.holds.into_iter().filter_map(renamed).collect());
        [Vec::new()].into_iter().chain(holds).collect()
    }

    /// Passes each hub's doubt on to those that hold its contents. It returns the signatures of each
    /// hub: its own, or else those of its contents.
    pub fn spread(&mut self) -> Vec<Vec<Signature>> {
        // Where no function is declared, such a number is most likely a device's address.
        for hub in self.all.iter_mut().filter(|hub| hub.place.is_some()) {
            hub.is_foreign &= !hub.signatures.is_empty();
        }
        let mut holders = vec![Vec::new(); self.all.len()];
        for (id, hub) in self.all.iter().enumerate().filter(|(_, hub)| !hub.is_opaque) {
            for &node in &hub.holds {
                if let Node::Hub(inner) = node {
                    holders[inner].push(id);
                }
            }
        }
        let mut signatures: Vec<_> = self.all.iter().map(|hub| hub.signatures.clone()).collect();
        let mut waiting: Vec<_> =
            (0..self.all.len()).filter(|&it| !holders[it].is_empty()).collect();
        while let Some(inner) = waiting.pop() {
            let (doubt, is_foreign) = (self.all[inner].doubt, self.all[inner].is_foreign);
            let inherited = signatures[inner].clone();
            for &id in &holders[inner] {
                let hub = &mut self.all[id];
                let before = (hub.doubt, hub.is_foreign, signatures[id].len());
                (hub.doubt, hub.is_foreign) = (hub.doubt.max(doubt), hub.is_foreign || is_foreign);
                if hub.signatures.is_empty() {
                    add_distinct(&mut signatures[id], inherited.iter().copied());
                }
                waiting.extend(
                    (before != (hub.doubt, hub.is_foreign, signatures[id].len())).then_some(id),
                );
            }
        }
        signatures
    }
}

fn add_distinct(known: &mut Vec<Signature>, more: impl IntoIterator<Item = Signature>) {
    for signature in more {
        if known.len() <= MOST_SIGNATURES && !known.contains(&signature) {
            known.push(signature);
        }
    }
}
