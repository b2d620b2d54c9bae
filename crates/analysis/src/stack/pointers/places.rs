//! The graph along which the addresses of functions travel.

use size_check_base::FastMap;
use size_check_elf::Signature;

use super::super::code::FunctionId;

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
    /// The entries of a constant table, by the first and the stride.
    Table(u64, u64),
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
    /// The targets of this row of the library's callers.
    Known(usize),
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
pub(in crate::stack) struct Hub {
    /// What is seen to be put there.
    pub holds: Vec<Node>,
    pub(super) place: Option<Place>,
    pub(super) doubt: Doubt,
    /// Those that it is declared with.
    pub(super) signatures: Vec<Signature>,
    /// It is an integer or a `void *`, so most of what it holds is no function.
    pub(super) is_opaque: bool,
    /// Whether it may hold an address outside the image.
    pub(super) is_foreign: bool,
}

#[derive(Default)]
pub(super) struct Hubs {
    pub all: Vec<Hub>,
    by_place: FastMap<Place, HubId>,
    /// Those whose contents are yet to be worked out.
    pub unfilled: Vec<HubId>,
}

impl Hubs {
    pub fn add(&mut self) -> HubId {
        self.all.push(Hub::default());
        self.all.len() - 1
    }

    pub fn of(&mut self, place: Place) -> HubId {
        *self.by_place.entry(place).or_insert_with(|| {
            self.unfilled.push(self.all.len());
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

    pub fn doubt(&mut self, hub: HubId, doubt: Doubt) {
        self.all[hub].doubt = self.all[hub].doubt.max(doubt);
    }

    pub fn declare(&mut self, hub: HubId, signatures: impl IntoIterator<Item = Signature>) {
        add_distinct(&mut self.all[hub].signatures, signatures);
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

    /// Passes each hub's doubt on to those that hold its contents. It returns the signatures of each
    /// hub: its own, or else those of its contents.
    pub fn spread(&mut self) -> Vec<Vec<Signature>> {
        let mut holders = vec![Vec::new(); self.all.len()];
        for (id, hub) in self.all.iter().enumerate().filter(|(_, hub)| !hub.is_opaque) {
            for &node in &hub.holds {
                if let Node::Hub(inner) = node {
                    holders[inner].push(id);
                }
            }
        }
        let mut signatures: Vec<_> = self.all.iter().map(|hub| hub.signatures.clone()).collect();
        let mut waiting: Vec<_> = (0..self.all.len()).collect();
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
