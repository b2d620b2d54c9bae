//! The chain from a root to a symbol, and what would go with the symbol.

use std::cell::OnceCell;
use std::collections::{HashSet, VecDeque};
use std::fmt;

use serde::Serialize;
use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{SourceLine, Symbol, SymbolPlace};

use super::digraph::NodeId;
use super::image::Piece;
use super::paths::Arrival;
use super::{Graph, Keepers, Root, Strength, Via};
use crate::names::Names;
use crate::owners::{InlinedCopy, Lines};

/// Answers for any number of symbols, from one search.
pub struct Explainer<'e, 'a> {
    keepers: Keepers<'e, 'a>,
    retained: OnceCell<Vec<Size>>,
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
    pub via: StepKind,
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
    Inlined,
}

impl<'e, 'a> Explainer<'e, 'a> {
    pub fn new(graph: &'e Graph<'a>) -> Self {
        Self { keepers: Keepers::new(graph), retained: OnceCell::new() }
    }

    /// The way to `symbol`: its root, and at most `limit` steps up to the symbol.
    pub fn chain(&self, symbol: &Symbol, limit: usize) -> Chain {
        let mut chain = self.chain_to(self.node(symbol), limit);
        if let Some(step) = chain.steps.last_mut() {
            // It may be an alias, or a label inside the piece.
            step.name = Names::of(symbol).exact();
        }
        chain
    }

    /// Whether a root leads to `symbol`. Without --gc-sections it is linked either way.
    pub fn is_reached(&self, symbol: &Symbol) -> bool {
        self.node(symbol).is_some_and(|node| self.keepers.arrival(node).is_some())
    }

    /// The way to the function that holds `copy`, and from there to the copy.
    pub fn chain_to_copy(&self, copy: &InlinedCopy, limit: usize) -> Chain {
        let host = self.keepers.graph.pieces.node_at(copy.ranges[0].start);
        let mut chain = self.chain_to(host, limit.saturating_sub(1));
        chain.steps.extend(chain.steps.first().map(|_| Step {
            name: Names::new(copy.name.into()).exact(),
            via: StepKind::Inlined,
            root: None,
            address: None,
            size: Some(copy.ranges.iter().map(|range| range.size()).sum()),
            site: None,
            referenced_at: copy.called_at.as_ref().map(SourceLine::to_string),
            defined_at: copy.defined_at.as_ref().map(SourceLine::to_string),
        }));
        chain
    }

    fn chain_to(&self, target: Option<NodeId>, limit: usize) -> Chain {
        let arrival = |node| self.keepers.arrival(node);
        let Some(last) = target.and_then(arrival) else { return Chain::default() };
        let mut steps = vec![];
        let mut next = target;
        while let Some(node) = next.filter(|&node| node != last.start.to && steps.len() < limit) {
            let (step, before) = self.step(node);
            steps.push(step);
            next = before;
        }
        let first = arrival(last.start.to);
        let shown_before = |arrival: Arrival| arrival.shown - first.map_or(0, |first| first.shown);
        let omitted = next.and_then(arrival).map_or(0, shown_before);
        steps.push(self.step(last.start.to).0);
        steps.reverse();
        Chain { steps, omitted }
    }

    /// Goes back from `symbols` until it meets the functions and variables that `accepts`. There is
    /// an entry for each reference, and the nearest come first.
    pub fn referrers(
        &self,
        symbols: &[Symbol],
        accepts: &dyn Fn(&Symbol) -> bool,
    ) -> Vec<Referrer> {
        let keepers = &self.keepers;
        let starts = symbols.iter().filter_map(|&symbol| Some((self.node(&symbol)?, symbol, None)));
        let mut pending: VecDeque<_> = starts.collect();
        let mut seen = HashSet::new();
        pending.retain(|&(node, ..)| seen.insert(node));
        let mut found = Vec::new();
        while let Some((node, target, weak_link)) = pending.pop_front() {
            for edge in keepers.edges_to(node).filter(|edge| edge.is_reference()) {
                let piece = keepers.bytes(edge.from).map(|(piece, _)| piece);
                let item = piece.filter(|it| it.is_item()).and_then(|it| Some((it, it.symbol?)));
                let weak_link = weak_link.or(Some(edge.via).filter(|&via| is_weak(via)));
                match item {
                    _ if seen.contains(&edge.from) => {}
                    Some((piece, symbol)) if accepts(&symbol) => found.push(Referrer {
                        name: Names::of(&symbol).exact(),
                        address: piece.range.start,
                        via: StepKind::of(weak_link.unwrap_or(edge.via)),
                        target: Names::of(&target).exact(),
                        site: keepers.site(&edge),
                        referenced_at: None,
                    }),
                    between => {
                        seen.insert(edge.from);
                        let further = between.map_or((target, weak_link), |(_, it)| (it, None));
                        pending.push_back((edge.from, further.0, further.1));
                    }
                }
            }
        }
        found
    }

    /// The bytes of `symbol` and of what only it keeps. None if nothing reaches it.
    pub fn retained(&self, symbol: &Symbol) -> Option<Size> {
        let first = self.node(symbol).filter(|&node| self.keepers.arrival(node).is_some())?;
        let sizes = self.retained.get_or_init(|| self.keepers.retained_sizes());
        let apart = self.entries_kept_apart(symbol).map(|(node, _)| sizes[node.index()]);
        Some((sizes[first.index()] + apart.sum()).max(symbol.size))
    }

    /// The same for several symbols and stretches of inlined code, if they all went.
    pub fn retained_together(&self, symbols: &[Symbol], inlined: &[AddressRange]) -> Size {
        let nodes = symbols.iter().flat_map(|symbol| {
            self.node(symbol).into_iter().chain(self.inner_entries(symbol).map(|(node, _)| node))
        });
        self.keepers.retained_together(nodes, &AddressRange::joined(inlined.to_vec(), Size::ZERO))
    }

    /// A symbol that starts inside `symbol` and that other code keeps, with the bytes from there on.
    pub fn shared_tail(&self, symbol: &Symbol) -> Option<(String, Size)> {
        let (_, piece) = self.entries_kept_apart(symbol).next()?;
        Some((Names::of(&piece.symbol?).exact(), symbol.range().end - piece.range.start))
    }

    fn entries_kept_apart(&self, symbol: &Symbol) -> impl Iterator<Item = (NodeId, &Piece<'a>)> {
        let (keepers, range) = (&self.keepers, symbol.range());
        let is_outside =
            move |node| keepers.bytes(node).is_none_or(|it| !range.contains(it.1.start));
        self.inner_entries(symbol).filter(move |it| keepers.dominator(it.0).is_some_and(is_outside))
    }

    /// Assembly may have further entry points inside a function, each a piece of its own.
    fn inner_entries(&self, symbol: &Symbol) -> impl Iterator<Item = (NodeId, &Piece<'a>)> {
        let (first, end) = (self.node(symbol).and_then(NodeId::piece), symbol.range().end);
        let all = self.keepers.graph.pieces.all.iter().enumerate();
        let behind = all.skip(first.map_or(usize::MAX, |index| index + 1));
        let inside = behind.take_while(move |(_, it)| it.is_nested && it.range.start < end);
        inside.map(|(index, piece)| (NodeId::of_piece(index), piece))
    }

    fn node(&self, symbol: &Symbol) -> Option<NodeId> {
        let graph = self.keepers.graph;
        match symbol.place {
            SymbolPlace::Imported => {
                let name = symbol.name_bytes().split(|&byte| byte == b'@').next()?;
                graph.imports.get(name).copied()
            }
            SymbolPlace::Section(_) | SymbolPlace::Absolute => {
                Some(self.keepers.part_at(graph.pieces.node_of(symbol)?, symbol.address))
            }
        }
    }

    /// The step to `node`, and the node of the step before. The edges through what is not shown
    /// become one: the first of them, unless a later one is weaker.
    fn step(&self, node: NodeId) -> (Step, Option<NodeId>) {
        let keepers = &self.keepers;
        let mut edges = std::iter::successors(keepers.arrival(node), |arrival| {
            let before = keepers.arrival(arrival.edge.from)?;
            let is_root = before.edge.from == NodeId::ORIGIN;
            (!is_root && !keepers.is_shown(arrival.edge.from)).then_some(before)
        })
        .map(|arrival| arrival.edge)
        .peekable();
        let mut via = edges.peek().map(|edge| edge.via);
        let first = edges.inspect(|edge| {
            via = via.filter(|&later| is_weak(later) && !is_weak(edge.via)).or(Some(edge.via));
        });
        let first = first.last();
        // A root may be a piece that is cut into parts.
        let bytes = keepers.bytes(node).or(keepers.graph.piece(node).map(|it| (it, it.range)));
        let step = Step {
            name: bytes.map(|(piece, range)| name_of(piece, range)).unwrap_or_default(),
            via: via.map_or(StepKind::Root, StepKind::of),
            root: match via {
                Some(Via::Root(root)) => Some(root),
                _ => None,
            },
            address: bytes.map(|(_, range)| range.start),
            size: bytes.map(|(_, range)| range.size()),
            site: first.and_then(|edge| keepers.site(&edge)),
            referenced_at: None,
            defined_at: None,
        };
        (step, first.map(|edge| edge.from))
    }
}

impl Chain {
    pub fn add_lines(&mut self, lines: &Lines) {
        let sites = lines.of_sites(self.steps.iter().filter_map(|step| step.site));
        let definitions =
            lines.of_definitions(&self.steps.iter().filter_map(|step| step.address).collect());
        for step in self.steps.iter_mut().filter(|step| step.via != StepKind::Inlined) {
            step.referenced_at = step.site.and_then(|site| Some(sites.get(&site)?.to_string()));
            step.defined_at = step.address.and_then(|at| Some(definitions.get(&at)?.to_string()));
        }
    }
}

impl Referrer {
    /// The call that `copy` stands for.
    pub fn of_copy(copy: &InlinedCopy) -> Self {
        Self {
            name: Names::new(copy.caller.into()).exact(),
            address: copy.ranges[0].start,
            via: StepKind::Inlined,
            target: Names::new(copy.name.into()).exact(),
            site: None,
            referenced_at: copy.called_at.as_ref().map(SourceLine::to_string),
        }
    }

    /// A table has no instructions, so it gets the line of its definition.
    pub fn add_lines(referrers: &mut [Self], lines: &Lines) {
        let sites = lines.of_sites(referrers.iter().filter_map(|it| it.site));
        let definitions = lines.of_definitions(&referrers.iter().map(|it| it.address).collect());
        for referrer in referrers.iter_mut().filter(|it| it.via != StepKind::Inlined) {
            let line = referrer.site.and_then(|site| sites.get(&site));
            let line = line.or(definitions.get(&referrer.address));
            referrer.referenced_at = line.map(SourceLine::to_string);
        }
    }
}

fn is_weak(via: Via) -> bool {
    matches!(via, Via::Pointer | Via::Beside) || via.strength() != Strength::Used
}

fn name_of(piece: &Piece, range: AddressRange) -> String {
    match piece.symbol.filter(|symbol| !symbol.name_starts_with(".Lanon")) {
        Some(symbol) => Names::of(&symbol).exact(),
        None => format!("[{} at {}]", piece.section.name, range.start),
    }
}

impl StepKind {
    pub fn words(self) -> &'static str {
        match self {
            Self::Root => "root",
            Self::Call => "call",
            Self::Address => "address",
            Self::Unwind => "unwind table",
            Self::GuessedPointer => "guessed pointer",
            Self::SameSection => "same input section",
            Self::SameGroup => "same COMDAT group",
            Self::NearbyAddress => "nearby address",
            Self::Inlined => "inlined",
        }
    }

    fn of(via: Via) -> Self {
        match via {
            Via::Root(_) => Self::Root,
            Via::Call => Self::Call,
            Via::Address | Via::Member => Self::Address,
            Via::Unwind => Self::Unwind,
            Via::Pointer | Via::Beside => Self::GuessedPointer,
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
            (None, via) => via.words(),
        }
    }
}
