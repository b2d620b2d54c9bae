//! What nothing reaches, and the bytes that would come back.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;
use size_check_base::{Address, AddressRange, Size};
use size_check_elf::SectionId;

use super::digraph::{Digraph, NodeId, Reached};
use super::edits::{Editor, needs_start_stop_flag};
use super::flags::is_lto_unit;
use super::image::{Content, Piece, around_stray, knows_script};
use super::{
    Flag, FlagCheck, FlagStatus, Graph, Reason, Root, ScriptEdit, Strength, UndefinedUse,
    UnusedVerdict, Via,
};
use crate::names::symbols::is_reserved_in_c;
use crate::names::{Names, is_lto_output, is_toolchain_file};

#[derive(Clone, Debug)]
pub struct Unused {
    /// Largest first.
    pub items: Vec<UnusedItem>,
    /// One for each region, or for each stand-in.
    pub savings: Vec<Saving>,
    pub flags: FlagCheck,
    /// What the script needs before a flag is added.
    pub script_edits: Vec<ScriptEdit>,
    /// Whether lld would delete a table between `__start_NAME` and `__stop_NAME`.
    pub needs_start_stop_flag: bool,
    /// Only objects have these.
    pub undefined: Vec<UndefinedUse>,
    /// For each node, whether the linker would keep it with the project's own sections split.
    pub(crate) stays: Vec<bool>,
}

#[derive(Clone, Debug)]
pub struct UnusedItem {
    /// As the linker has it.
    pub symbol: String,
    /// The other symbols at its address, as the linker has them.
    pub aliases: Vec<String>,
    pub kind: ItemKind,
    pub size: Size,
    /// None in an object.
    pub address: Option<Address>,
    pub section: String,
    pub file: Option<String>,
    /// None if it is removable.
    pub reason: Option<Reason>,
    /// The used symbol with which it shares a section or a group, if that has a name.
    pub tied_to: Option<String>,
    pub(super) section_id: SectionId,
    pub(super) node: NodeId,
}

impl UnusedItem {
    pub fn name(&self) -> String {
        Names::new(self.symbol.as_str().into()).exact()
    }

    pub fn verdict(&self) -> UnusedVerdict {
        self.reason.map_or(UnusedVerdict::Removable, Reason::verdict)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ItemKind {
    Function,
    Variable,
}

/// Both figures include the strings, unwind records and padding that go with the items.
#[derive(Clone, Debug)]
pub struct Saving {
    pub region: String,
    /// What `--gc-sections` would free with the objects as they are.
    pub freed: Size,
    /// What is unused, and would stay.
    pub stuck: Size,
}

impl Unused {
    pub(crate) fn of_image(graph: &Graph) -> Self {
        let reached = graph.digraph.strongest_ways();
        let flags = FlagCheck::of_image(graph, &reached);
        let judge = Judge {
            graph,
            reached: &reached,
            is_collected: flags.status(Flag::GcSections) == FlagStatus::Present,
            near_stray: near_stray(graph, &reached),
        };
        let layout = &graph.layout;
        let mut savings: Vec<_> =
            layout.areas.iter().map(|&it| Saving::none(layout.name_of(it))).collect();
        let mut tally = |section, size, node| {
            for area in layout.areas_of(section) {
                savings[area.index()].add(size, judge.is_freed(node));
            }
        };
        let mut items = Vec::new();
        let is_unused = |node: NodeId| !judge.counts_as_used(node);
        for (node, piece) in graph.pieces.nodes().filter(|&(node, _)| is_unused(node)) {
            tally(piece.section, piece.footprint(), node);
            items.extend(judge.item(node, piece));
        }
        for &(node, table, size) in graph.overheads.iter().filter(|entry| is_unused(entry.0)) {
            tally(&layout.elf.sections[table.0], size, node);
        }
        Self {
            script_edits: Editor::of_image(graph),
            needs_start_stop_flag: needs_start_stop_flag(graph),
            ..Self::new(&graph.digraph, items, savings, flags)
        }
    }

    pub(super) fn new(
        graph: &Digraph,
        mut items: Vec<UnusedItem>,
        savings: Vec<Saving>,
        flags: FlagCheck,
    ) -> Self {
        items.sort_by_key(|item| Reverse(item.size));
        let mut is_split_off = vec![false; graph.len()];
        for item in &items {
            is_split_off[item.node.index()] =
                matches!(item.reason, Some(Reason::SharesSection | Reason::SharesLtoSection));
        }
        let stays = graph.reached(|edge| {
            edge.via.strength() <= Strength::Tied && !is_split_off[edge.to.index()]
        });
        Self {
            items,
            savings,
            flags,
            script_edits: Vec::new(),
            needs_start_stop_flag: false,
            undefined: Vec::new(),
            stays,
        }
    }

    /// The flags for the compiler and for the link, or None if none is missing.
    ///
    /// The three flags only work together, so once one is missing the unknown ones are added too.
    /// Under LTO they are not: the compiler drops dead code by itself, and they can cost bytes.
    pub fn flags_to_add(&self) -> Option<(String, String)> {
        let is_missing = |flag| self.flags.status(flag) == FlagStatus::Missing;
        if !Flag::ALL.into_iter().any(is_missing) && self.undefined.is_empty() {
            return None;
        }
        let is_needed = |flag: &Flag| self.flags.status(*flag) != FlagStatus::Present;
        let compile = [Flag::FunctionSections, Flag::DataSections].into_iter().filter(is_needed);
        let compile = compile.filter(|&flag| !self.flags.lto || is_missing(flag));
        let tables = if self.needs_start_stop_flag { ",-z,nostart-stop-gc" } else { "" };
        let link = Some(Flag::GcSections).filter(is_needed).map(|flag| format!("{flag}{tables}"));
        let compile: Vec<_> = compile.map(|flag| flag.to_string()).collect();
        Some((compile.join(" "), link.unwrap_or_default()))
    }

    /// The items that the project's own flags and sources decide on.
    pub fn avoidable(&self) -> impl Iterator<Item = &UnusedItem> {
        self.items.iter().filter(|item| {
            !self.stays[item.node.index()]
                && !matches!(
                    item.reason,
                    Some(Reason::KeptByLinker | Reason::MayBeRetained | Reason::MayBeRequested)
                )
        })
    }
}

impl Graph<'_> {
    /// The most that could be unused if `unknown` held any number of functions and variables: those
    /// ranges, and all that is not surely used without them.
    pub fn most_unused(&self, unknown: impl Iterator<Item = AddressRange>) -> Size {
        let within = unknown.flat_map(|range| self.pieces.within(range));
        let unknown: HashSet<_> = within.map(|(node, _)| node).collect();
        let used = self
            .digraph
            .reached(|it| it.via.strength() == Strength::Used && !unknown.contains(&it.to));
        let others = self.pieces.nodes().filter(|(node, _)| !used[node.index()]);
        others.map(|(_, piece)| piece.footprint()).sum()
    }
}

/// Gives each piece of an image its verdict.
struct Judge<'j, 'a> {
    graph: &'j Graph<'a>,
    reached: &'j [Option<Reached>],
    /// Whether the link had `--gc-sections`.
    is_collected: bool,
    near_stray: Vec<bool>,
}

/// For each node, whether an unexplained address in what the linker keeps may lead to it.
fn near_stray(graph: &Graph, reached: &[Option<Reached>]) -> Vec<bool> {
    let is_kept = |node: NodeId| reached[node.index()].is_some();
    let strays = graph.strays.iter().filter(|&&(holder, _)| is_kept(holder));
    let ranges = AddressRange::joined(strays.map(|&(_, value)| around_stray(value)), Size::ZERO);
    let near = ranges.into_iter().flat_map(|range| graph.pieces.within(range));
    let tables = near.filter(|&(node, piece)| !is_kept(node) && piece.content == Content::Variable);
    graph.digraph.reached_from(tables.map(|(node, _)| node).collect(), |_| true)
}

impl Judge<'_, '_> {
    fn strength(&self, node: NodeId) -> Option<Strength> {
        self.reached[node.index()].map(|way| way.strength)
    }

    fn counts_as_used(&self, node: NodeId) -> bool {
        let is_function = || self.graph.piece(node).is_some_and(|p| p.content == Content::Function);
        match self.strength(node) {
            Some(Strength::Used) => true,
            // If --gc-sections kept it, the doubtful reference was real. Without a map, no verdict
            // would set a function in doubt apart from the others, so it is not listed.
            Some(Strength::Doubtful) => {
                self.is_collected || (!self.graph.inputs.has_map() && is_function())
            }
            Some(Strength::Tied) | None => false,
        }
    }

    fn is_freed(&self, node: NodeId) -> bool {
        let weak_link = self.reached[node.index()].and_then(|way| way.weak_link);
        // A nearby address is usually a coincidence, so the linker would drop the piece. A sign of
        // `retain` or of `-u` is usually real.
        !self.is_collected && weak_link.is_none_or(|link| link.via == Via::Nearby)
    }

    fn item(&self, node: NodeId, piece: &Piece) -> Option<UnusedItem> {
        let symbol = piece.symbol.filter(|_| piece.is_item())?;
        let others = self.graph.pieces.symbols[piece.symbols.clone()]
            .iter()
            .filter(|other| other.kind == symbol.kind && other.name_bytes() != symbol.name_bytes());
        let (reason, tied_to) = match self.strength(node) {
            Some(Strength::Tied) => self.why_stuck(node, piece),
            _ => (self.why_unsure(node), None),
        };
        let is_function = piece.content == Content::Function;
        Some(UnusedItem {
            symbol: symbol.name().into_owned(),
            aliases: others.map(|other| other.name().into_owned()).collect(),
            kind: if is_function { ItemKind::Function } else { ItemKind::Variable },
            size: piece.range.size(),
            address: Some(piece.range.start),
            section: piece.section.name.to_string(),
            section_id: piece.section.id,
            file: None,
            node,
            tied_to,
            reason,
        })
    }

    fn why_stuck(&self, node: NodeId, piece: &Piece) -> (Option<Reason>, Option<String>) {
        let graph = self.graph;
        let (reason, partner) = Reason::of_tied(&graph.digraph, self.reached, node);
        let partner = partner.and_then(|it| Some(Names::of(&graph.piece(it)?.symbol?).exact()));
        let (input, unit) = (graph.input_of(piece), graph.units.at(piece.range.start));
        let mut names = piece.name().into_iter().chain(partner.as_deref().map(str::as_bytes));
        // With neither a map nor DWARF, a reserved name is the only sign of the C library.
        let is_prebuilt = (input.map(|input| input.is_prebuilt))
            .or(unit.map(|unit| is_toolchain_file(&unit.name)))
            .unwrap_or_else(|| names.any(is_reserved_in_c));
        let is_lto = input.is_some_and(|it| is_lto_output(it.origin().object))
            || unit.is_some_and(is_lto_unit);
        let reason = match reason {
            Reason::SharesSection if is_prebuilt => Reason::SharesPrebuiltSection,
            Reason::SharesSection if is_lto => Reason::SharesLtoSection,
            other => other,
        };
        (Some(reason), partner)
    }

    /// None if the evidence is complete.
    fn why_unsure(&self, node: NodeId) -> Option<Reason> {
        let weak_link = self.reached[node.index()].and_then(|way| way.weak_link);
        Some(
            match (
                self.strength(node),
                self.graph.inputs.has_map(),
                knows_script(&self.graph.layout),
            ) {
                _ if weak_link.is_some_and(|it| it.via == Via::Root(Root::PerhapsRequested)) => {
                    Reason::MayBeRequested
                }
                _ if self.is_collected => Reason::KeptByLinker,
                (_, false, false) => Reason::NoMapOrScript,
                (_, false, true) => Reason::NoMap,
                (_, true, false) => Reason::NoScript,
                (None, ..) if self.near_stray[node.index()] => Reason::StrayAddress,
                _ if weak_link?.via == Via::Nearby => Reason::NearAddress,
                _ => Reason::MayBeRetained,
            },
        )
    }
}

impl Saving {
    pub(super) fn none(region: &str) -> Self {
        Self { region: region.to_owned(), freed: Size::ZERO, stuck: Size::ZERO }
    }

    pub(super) fn add(&mut self, size: Size, is_freed: bool) {
        let sum = if is_freed { &mut self.freed } else { &mut self.stuck };
        *sum = *sum + size;
    }
}
