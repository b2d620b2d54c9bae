//! The chain from a root to a symbol, and what would go with the symbol.

use std::cell::OnceCell;
use std::collections::{HashSet, VecDeque};
use std::fmt;

use serde::Serialize;
use size_check_base::{Address, Size};
use size_check_elf::{Elf, Symbol, SymbolPlace};

use super::digraph::NodeId;
use super::image::{Content, Piece};
use super::paths::{self, Arrival};
use super::{Graph, Root, Strength, Via, dominators};
use crate::names::Names;

/// Answers for any number of symbols, from one search.
pub struct Explainer<'e, 'a> {
    graph: &'e Graph<'a>,
    arrivals: Vec<Option<Arrival>>,
    /// For each of the holds, over the edges that are at least as firm.
    subtree_sizes: [OnceCell<Vec<Option<Size>>>; 3],
}

#[derive(Clone, Debug, Default)]
pub struct Chain {
    /// The root first. Empty if nothing reaches the symbol.
    pub steps: Vec<Step>,
    /// How many steps are left out after the root.
    pub omitted: usize,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub via: StepKind,
    /// Why the first step is a root.
    pub root: Option<Root>,
    /// None for an import.
    pub address: Option<Address>,
    pub size: Option<Size>,
    /// The instruction in the step before that makes the reference.
    pub site: Option<Address>,
    /// The line of that instruction.
    pub referenced_at: Option<String>,
    pub defined_at: Option<String>,
}

/// A reference through which a function or a variable keeps a symbol.
#[derive(Clone, Debug)]
pub struct Referrer {
    pub name: String,
    pub address: Address,
    /// The symbol itself, or the first on the way to it.
    pub target: String,
    pub site: Option<Address>,
    pub referenced_at: Option<String>,
}

/// How the step before keeps this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    Root,
    Call,
    Address,
    Unwind,
    GuessedPointer,
    SameSection,
    SameGroup,
    NearbyAddress,
}

impl<'e, 'a> Explainer<'e, 'a> {
    pub fn new(graph: &'e Graph<'a>) -> Self {
        let mut is_import = vec![false; graph.digraph.len()];
        graph.imports.values().for_each(|node| is_import[node.index()] = true);
        let is_shown =
            |node: NodeId| is_import[node.index()] || graph.piece(node).is_some_and(is_shown);
        let arrivals = paths::best(&graph.digraph, is_shown);
        Self { graph, arrivals, subtree_sizes: Default::default() }
    }

    /// The way to `symbol`: its root, and at most `limit` steps up to the symbol.
    pub fn chain(&self, symbol: &Symbol, limit: usize) -> Chain {
        let Some((target, last)) =
            self.node(symbol).and_then(|n| Some((n, self.arrivals[n.index()]?)))
        else {
            return Chain::default();
        };
        let mut steps = vec![];
        let mut next = Some(target);
        while let Some(node) = next.filter(|&node| node != last.start.to && steps.len() < limit) {
            let (step, before) = self.step(node);
            steps.push(step);
            next = before;
        }
        let first = self.arrivals[last.start.to.index()];
        let shown_before = |arrival: Arrival| arrival.shown - first.map_or(0, |first| first.shown);
        let omitted = next.and_then(|node| self.arrivals[node.index()]).map_or(0, shown_before);
        steps.push(self.step(last.start.to).0);
        steps.reverse();
        if let Some(step) = steps.last_mut() {
            // It may be an alias, or a label inside the piece.
            step.name = Names::of(symbol).exact();
        }
        Chain { steps, omitted }
    }

    /// Goes back from `symbols` until it meets those that `accepts`. The nearest come first.
    pub fn referrers(
        &self,
        symbols: &[Symbol],
        accepts: &dyn Fn(&Symbol) -> bool,
    ) -> Vec<Referrer> {
        let (graph, arrivals) = (self.graph, &self.arrivals);
        let live = arrivals.iter().flatten().flat_map(|it| graph.digraph.edges_from(it.edge.to));
        let mut edges: Vec<_> = live.filter(|edge| edge.via.strength() == Strength::Used).collect();
        edges.sort_by_key(|edge| edge.to);

        let starts = symbols.iter().filter_map(|&symbol| Some((self.node(&symbol)?, symbol)));
        let mut pending: VecDeque<_> = starts.collect();
        let mut seen = HashSet::new();
        pending.retain(|&(node, _)| seen.insert(node));
        let mut found = Vec::new();
        while let Some((node, target)) = pending.pop_front() {
            let ahead = &edges[edges.partition_point(|edge| edge.to < node)..];
            for edge in ahead.iter().take_while(|edge| edge.to == node) {
                let piece = graph.piece(edge.from).filter(|piece| is_shown(piece));
                match piece.and_then(|piece| Some((piece, piece.symbol?))) {
                    _ if seen.contains(&edge.from) => {}
                    Some((piece, symbol)) if accepts(&symbol) => found.push(Referrer {
                        name: name_of(piece),
                        address: piece.range.start,
                        target: Names::of(&target).exact(),
                        site: edge.site.map(|site| piece.range.start + Size(site.into())),
                        referenced_at: None,
                    }),
                    between => {
                        seen.insert(edge.from);
                        pending.push_back((edge.from, between.map_or(target, |(_, it)| it)));
                    }
                }
            }
        }
        found
    }

    /// The bytes that only `symbol` keeps, with its own. None if nothing reaches it.
    pub fn retained(&self, symbol: &Symbol) -> Option<Size> {
        let node = self.node(symbol)?;
        let size = |node| self.graph.piece(node).map_or(Size::ZERO, |piece| piece.range.size());
        let strengths = [Strength::Used, Strength::Tied, Strength::Doubtful].into_iter();
        strengths.zip(&self.subtree_sizes).find_map(|(strength, sizes)| {
            let counts = |edge: &super::digraph::Edge| edge.via.strength() <= strength;
            sizes.get_or_init(|| dominators::subtree_sizes(&self.graph.digraph, counts, size))
                [node.index()]
        })
    }

    fn node(&self, symbol: &Symbol) -> Option<NodeId> {
        match symbol.place {
            SymbolPlace::Imported => {
                let name = symbol.name_bytes().split(|&byte| byte == b'@').next()?;
                self.graph.imports.get(name).copied()
            }
            SymbolPlace::Section(_) | SymbolPlace::Absolute => self.graph.pieces.node_of(symbol),
        }
    }

    /// The step to `node`, and the node of the step before. The edges through what is not shown
    /// become one: the first of them, unless a later one is weaker.
    fn step(&self, node: NodeId) -> (Step, Option<NodeId>) {
        let graph = self.graph;
        let mut edges = std::iter::successors(self.arrivals[node.index()], |arrival| {
            let before = self.arrivals[arrival.edge.from.index()]?;
            let is_root = before.edge.from == NodeId::ORIGIN;
            (!is_root && !graph.piece(arrival.edge.from).is_some_and(is_shown)).then_some(before)
        })
        .map(|arrival| arrival.edge)
        .peekable();
        let mut via = edges.peek().map(|edge| edge.via);
        let first = edges.inspect(|edge| {
            via = via.filter(|&later| is_weak(later) && !is_weak(edge.via)).or(Some(edge.via));
        });
        let first = first.last();
        let piece = graph.piece(node);
        let step = Step {
            name: piece.map(name_of).unwrap_or_default(),
            via: via.map_or(StepKind::Root, StepKind::of),
            root: match via {
                Some(Via::Root(root)) => Some(root),
                _ => None,
            },
            address: piece.map(|piece| piece.range.start),
            size: piece.map(|piece| piece.range.size()),
            site: first.and_then(|edge| {
                Some(graph.piece(edge.from)?.range.start + Size(edge.site?.into()))
            }),
            referenced_at: None,
            defined_at: None,
        };
        (step, first.map(|edge| edge.from))
    }
}

impl Chain {
    /// Fills in [`Step::referenced_at`] from one pass over the DWARF.
    pub fn add_reference_lines(chains: &mut [Self], elf: &Elf) {
        let lines =
            elf.lines_at(chains.iter().flat_map(|chain| &chain.steps).filter_map(|step| step.site));
        for step in chains.iter_mut().flat_map(|chain| &mut chain.steps) {
            step.referenced_at = step.site.and_then(|site| Some(lines.get(&site)?.to_string()));
        }
    }

    /// Fills in [`Step::defined_at`] as well.
    pub fn add_all_lines(&mut self, elf: &Elf) {
        Self::add_reference_lines(std::slice::from_mut(self), elf);
        let definitions =
            elf.definitions(&self.steps.iter().filter_map(|step| step.address).collect());
        for step in &mut self.steps {
            step.defined_at = step.address.and_then(|at| Some(definitions.get(&at)?.to_string()));
        }
    }
}

/// Unwind records and the slots of the GOT and the PLT only pass a reference on.
fn is_shown(piece: &Piece) -> bool {
    !matches!(piece.content, Content::Slot | Content::UnwindRecord | Content::ExceptionTable)
}

fn is_weak(via: Via) -> bool {
    via == Via::Pointer || via.strength() != Strength::Used
}

fn name_of(piece: &Piece) -> String {
    match piece.symbol {
        Some(symbol) => Names::of(&symbol).exact(),
        None => format!("[{} at {}]", piece.section.name, piece.range.start),
    }
}

impl StepKind {
    fn of(via: Via) -> Self {
        match via {
            Via::Root(_) => Self::Root,
            Via::Call => Self::Call,
            Via::Address | Via::Member => Self::Address,
            Via::Unwind => Self::Unwind,
            Via::Pointer => Self::GuessedPointer,
            Via::Section => Self::SameSection,
            Via::Group => Self::SameGroup,
            Via::Nearby => Self::NearbyAddress,
        }
    }
}

impl Step {
    /// `call`, `guessed pointer`, or for a root its kind.
    pub fn how(&self) -> impl fmt::Display + use<> {
        match (self.root, self.via) {
            (Some(Root::Entry), _) => "entry point",
            (Some(Root::VectorTable), _) => "vector table",
            (Some(Root::Initializer), _) => "runs at start or exit",
            (Some(Root::Keep), _) => "kept by the script",
            (Some(Root::Retained), _) => "retained section",
            (Some(Root::Range), _) => "between linker symbols",
            (Some(Root::Export), _) => "exported",
            (Some(Root::Requested), _) => "named by the script or -u",
            (Some(Root::Runtime), _) => "needed by the runtime",
            (Some(Root::Untraceable), _) => "thread-local or in an overlay",
            (Some(Root::Presumed), _) => "presumed kept",
            (Some(Root::UnwindTable), _) => "kept for an unwind table",
            (Some(Root::PerhapsRetained), _) => "perhaps retained",
            (Some(Root::PerhapsRequested), _) => "perhaps named by -u",
            (None, StepKind::Root) => "root",
            (None, StepKind::Call) => "call",
            (None, StepKind::Address) => "address",
            (None, StepKind::Unwind) => "unwind table",
            (None, StepKind::GuessedPointer) => "guessed pointer",
            (None, StepKind::SameSection) => "same input section",
            (None, StepKind::SameGroup) => "same COMDAT group",
            (None, StepKind::NearbyAddress) => "nearby address",
        }
    }
}
