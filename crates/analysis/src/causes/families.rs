//! Groups the new symbols under the references that brought them in.
//!
//! A new symbol goes with the nearest new symbol that dominates it, unless it heads a family itself:
//!
//! - older code refers to it;
//! - it is a library's, and the project's own code refers to it;
//! - it is the project's own, and with what it keeps it is a large part of all that is new.
//!
//! In a comparison, library code that several families share goes with the nearest of them.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use size_check_base::{Address, Size};
use size_check_elf::{SourceLine, SymbolKind};

use super::Newer;
use super::shares::{Shares, SymbolKey};
use crate::names::StableName;
use crate::owners::{Content, Owner};
use crate::reach::{Edge, Keepers, NodeId, Via};

/// A large part is one in this many.
const LARGE_PART: u64 = 8;
/// Less than this is never large. The bar is higher for code, so that a small feature stays whole.
const LEAST_CODE: Size = Size(1024);
const LEAST_DATA: Size = Size(256);

pub(super) struct Family {
    pub head: StableName,
    pub library: Option<Arc<str>>,
    pub referenced_at: Option<SourceLine>,
    /// Whether nothing but the head keeps the members.
    pub is_exclusive: bool,
    /// In [`Shares::all`]. The head is not among them if it lies in another region.
    pub members: Vec<usize>,
}

pub(super) struct Newcomers<'n> {
    /// Each behind those that keep it.
    all: Vec<Newcomer<'n>>,
}

struct Newcomer<'n> {
    name: &'n StableName,
    owner: &'n Owner,
    is_own: bool,
    is_function: bool,
    /// Whether the project's own code or data refers to it.
    is_used_by_project: bool,
    referenced_at: Option<SourceLine>,
    /// The nearest symbol that lies on every path to it, if that is new.
    dominator: Option<usize>,
    /// The symbol ahead of it on its best path, if that is new.
    parent: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Age {
    Old,
    /// An index in [`Newcomers::all`].
    New(usize),
    /// It has no name to be known by, and only passes references on.
    Anonymous,
}

/// A reference from the project's own code or data.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Line(String, u64),
    /// The symbol at this address, as where a table holds a pointer.
    Symbol(Address),
}

impl<'n> Newcomers<'n> {
    pub fn new(newer: &'n Newer, new: &HashSet<SymbolKey>) -> Option<Self> {
        let (keepers, attribution, lines) = (newer.keepers()?, newer.attribution, newer.lines());
        let is_own = |node| {
            let symbol = keepers.bytes(node).and_then(|(piece, _)| piece.symbol);
            symbol.is_some_and(|symbol| attribution.is_own(&symbol))
        };
        let (mut all, mut nodes) = (Vec::new(), Vec::new());
        let mut ages = vec![Age::Anonymous; keepers.len()];
        ages[NodeId::ORIGIN.index()] = Age::Old;
        // For each node, the age of the nearest symbol at or above it: by dominators, and by path.
        let mut above = vec![[Age::Old; 2]; keepers.len()];
        for &node in keepers.order().iter().skip(1) {
            let ahead = [keepers.dominator(node), keepers.arrival(node).map(|it| it.edge.from)];
            let ahead = [0, 1].map(|by| ahead[by].map_or(Age::Old, |it| above[it.index()][by]));
            let bytes = keepers.bytes(node);
            let owner =
                bytes.and_then(|(it, range)| attribution.owner_at(it.section.id, range.start));
            above[node.index()] = ahead;
            let Some(owner @ Owner { content: Content::Symbol(name), .. }) = owner else {
                continue;
            };
            let is_new = new.contains(&(name.clone(), owner.file.clone()));
            ages[node.index()] = if is_new { Age::New(all.len()) } else { Age::Old };
            above[node.index()] = [ages[node.index()]; 2];
            if is_new {
                let [dominator, parent] = ahead.map(Age::newcomer);
                nodes.push(node);
                all.push(Newcomer {
                    name,
                    owner,
                    is_own: is_own(node),
                    is_function: bytes
                        .and_then(|it| it.0.symbol)
                        .is_some_and(|it| it.kind == SymbolKind::Function),
                    is_used_by_project: false,
                    referenced_at: None,
                    dominator,
                    parent,
                });
            }
        }

        let uses = first_uses(keepers, &ages, &nodes, |edge| {
            let line = keepers.site(edge).and_then(|site| match edge.via {
                Via::Call => lines.own_at(site),
                _ => lines.own_of_load(site),
            });
            let from = edge.from;
            // A dependency's generic function, such as an executor's, may hold the project's code.
            if let Some(holder) = ages[from.index()].newcomer().filter(|_| line.is_some()) {
                all[holder].is_own = true;
            }
            let holder =
                || Some(Use::Symbol(keepers.bytes(from)?.1.start)).filter(|_| is_own(from));
            line.map(|it| Use::Line(it.file, it.line)).or_else(holder)
        });
        let holders =
            uses.values().filter_map(|it| if let Use::Symbol(at) = it { Some(*at) } else { None });
        let definitions = lines.of_definitions(&holders.collect());
        for (newcomer, node) in all.iter_mut().zip(nodes) {
            newcomer.is_used_by_project = uses.contains_key(&node);
            // A root is there whether or not anything refers to it.
            let is_root = keepers.arrival(node).is_some_and(|it| it.edge.from == NodeId::ORIGIN);
            newcomer.referenced_at = match uses.get(&node).filter(|_| !is_root) {
                Some(Use::Line(file, line)) => Some(SourceLine { file: file.clone(), line: *line }),
                Some(Use::Symbol(address)) => definitions.get(address).cloned(),
                None => None,
            };
        }
        Some(Self { all })
    }

    /// Those that have a member in the region of `shares`.
    pub fn families(&self, shares: &Shares, is_comparison: bool) -> Vec<Family> {
        let mut taken = HashSet::new();
        let share_of = |it: &Newcomer| shares.position(it.owner).filter(|&at| taken.insert(at));
        let own_shares: Vec<_> = self.all.iter().map(share_of).collect();
        let size =
            |share: &Option<usize>| share.map_or(Size::ZERO, |at| shares.all[at].delta.growth());
        let mut weights: Vec<_> = own_shares.iter().map(size).collect();
        let large = Size(weights.iter().copied().sum::<Size>().0 / LARGE_PART);

        let mut joins: Vec<_> = self.all.iter().map(|it| self.joins(it, is_comparison)).collect();
        for (index, newcomer) in self.all.iter().enumerate().rev() {
            let least = if newcomer.is_function { LEAST_CODE } else { LEAST_DATA };
            joins[index].take_if(|_| newcomer.is_own && weights[index] >= large.max(least));
            if let Some(keeper) = joins[index] {
                weights[keeper] = weights[keeper] + weights[index];
            }
        }

        let mut families: Vec<Family> = Vec::new();
        let mut family_of: Vec<usize> = Vec::with_capacity(self.all.len());
        for (index, newcomer) in self.all.iter().enumerate() {
            family_of.push(joins[index].map_or(families.len(), |keeper| family_of[keeper]));
            families.extend(joins[index].is_none().then(|| Family {
                head: newcomer.name.clone(),
                library: newcomer.owner.library.clone(),
                referenced_at: newcomer.referenced_at.clone(),
                is_exclusive: true,
                members: Vec::new(),
            }));
            let is_kept_inside =
                newcomer.dominator.is_some_and(|it| family_of[it] == family_of[index]);
            let family = &mut families[family_of[index]];
            family.is_exclusive &= joins[index].is_none() || is_kept_inside;
            family.members.extend(own_shares[index]);
        }
        families.retain(|family| !family.members.is_empty());
        families
    }

    /// The newcomer whose family this one joins.
    fn joins(&self, newcomer: &Newcomer, is_comparison: bool) -> Option<usize> {
        let in_library = newcomer.dominator.filter(|&it| !self.all[it].is_own);
        match newcomer {
            Newcomer { is_own: true, .. } => newcomer.dominator,
            Newcomer { is_used_by_project: true, .. } => None,
            _ if is_comparison => in_library.or(newcomer.parent),
            _ => in_library,
        }
    }
}

impl Age {
    fn newcomer(self) -> Option<usize> {
        if let Self::New(index) = self { Some(index) } else { None }
    }
}

/// For the nodes of `new`, the first of the references that `use_at` accepts. A reference to a
/// constant, such as a virtual table, counts for all that the constant points to.
fn first_uses(
    keepers: &Keepers,
    ages: &[Age],
    new: &[NodeId],
    mut use_at: impl FnMut(&Edge) -> Option<Use>,
) -> HashMap<NodeId, Use> {
    let is_anonymous = |node: NodeId| ages[node.index()] == Age::Anonymous;
    let (mut pending, mut seen, mut found) = (new.to_vec(), HashSet::new(), Vec::new());
    while let Some(node) = pending.pop() {
        for edge in keepers.edges_to(node).filter(|edge| edge.is_reference()) {
            if !is_anonymous(edge.from) {
                found.extend(use_at(&edge).map(|it| (it, node)));
            } else if seen.insert(edge.from) {
                pending.push(edge.from);
            }
        }
    }
    found.sort_unstable();
    let mut uses = HashMap::new();
    for (first, node) in found {
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            if let Entry::Vacant(slot) = uses.entry(node) {
                slot.insert(first.clone());
                let edges = keepers.edges_from(node).iter().filter(|it| it.is_reference());
                pending.extend(edges.take_while(|_| is_anonymous(node)).map(|edge| edge.to));
            }
        }
    }
    uses
}
