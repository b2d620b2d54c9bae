//! What nothing reaches, and the bytes that would come back.

use std::cmp::Reverse;

use serde::Serialize;
use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Section, SectionId};

use super::digraph::{Digraph, NodeId, Reached};
use super::edits::{Editor, needs_start_stop_flag};
use super::flags::is_lto_unit;
use super::image::{Content, Piece, around_stray, knows_script};
use super::{
    FlagCheck, FlagStatus, Graph, Reason, Root, ScriptEdit, Strength, UndefinedUse, UnusedVerdict,
    Via,
};
use crate::names::symbols::is_reserved_in_c;

use crate::layout::{Estimates, Layout};
use crate::names::{ExactName, Names, is_lto_output, is_toolchain_file};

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
    pub(super) stays: Vec<bool>,
}

#[derive(Clone, Debug)]
pub struct UnusedItem {
    pub name: ExactName,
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
    pub verdict: UnusedVerdict,
    pub reason: Option<Reason>,
    pub(super) section_id: SectionId,
    pub(super) node: NodeId,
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
        let grips = graph.digraph.grips();
        let flags = FlagCheck::of_image(graph, &grips);
        let judge = Judge {
            graph,
            grips: &grips,
            is_collected: flags.gc_sections == FlagStatus::Present,
            knows_script: knows_script(&graph.layout),
            near_stray: near_stray(graph, &grips),
        };
        let mut tally = Tally::new(&graph.layout);
        let mut items = Vec::new();
        let is_unused = |node: NodeId| !judge.counts_as_used(node);
        for (node, piece) in graph.pieces.nodes().filter(|&(node, _)| is_unused(node)) {
            tally.add(piece.section, piece.footprint(), judge.is_freed(node));
            items.extend(judge.item(node, piece));
        }
        for &(node, table, size) in graph.overheads.iter().filter(|entry| is_unused(entry.0)) {
            tally.add(&graph.layout.elf.sections[table.0], size, judge.is_freed(node));
        }
        Self {
            script_edits: Editor::of_image(graph),
            needs_start_stop_flag: needs_start_stop_flag(graph),
            ..Self::new(&graph.digraph, items, tally.savings, flags, Vec::new())
        }
    }

    pub(super) fn new(
        graph: &Digraph,
        mut items: Vec<UnusedItem>,
        savings: Vec<Saving>,
        flags: FlagCheck,
        undefined: Vec<UndefinedUse>,
    ) -> Self {
        items.sort_by_key(|item| Reverse(item.size));
        let mut is_split_off = vec![false; graph.len()];
        for item in &items {
            is_split_off[item.node.index()] =
                matches!(item.reason, Some(Reason::SharesSection(_) | Reason::SharesLtoSection));
        }
        let stays = graph
            .reached(|edge| edge.via.hold() <= Strength::Tied && !is_split_off[edge.to.index()]);
        Self {
            items,
            savings,
            flags,
            script_edits: Vec::new(),
            needs_start_stop_flag: false,
            undefined,
            stays,
        }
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

struct Judge<'j, 'a> {
    graph: &'j Graph<'a>,
    grips: &'j [Option<Reached>],
    is_collected: bool,
    knows_script: bool,
    near_stray: Vec<bool>,
}

/// For each node, whether an unexplained address in what the linker keeps may lead to it.
fn near_stray(graph: &Graph, grips: &[Option<Reached>]) -> Vec<bool> {
    let is_kept = |node: NodeId| grips[node.index()].is_some();
    let strays = graph.strays.iter().filter(|&&(holder, _)| is_kept(holder));
    let ranges = AddressRange::joined(strays.map(|&(_, value)| around_stray(value)), Size::ZERO);
    let near = ranges.into_iter().flat_map(|range| graph.pieces.within(range));
    let tables = near.filter(|&(node, piece)| !is_kept(node) && piece.content == Content::Variable);
    graph.digraph.reached_from(tables.map(|(node, _)| node).collect(), |_| true)
}

impl Judge<'_, '_> {
    fn hold(&self, node: NodeId) -> Option<Strength> {
        self.grips[node.index()].map(|grip| grip.hold)
    }

    fn counts_as_used(&self, node: NodeId) -> bool {
        let is_function = || self.graph.piece(node).is_some_and(|p| p.content == Content::Function);
        match self.hold(node) {
            Some(Strength::Used) => true,
            // A linker that collects has settled the doubt. Without a map everything is at best
            // probable, and a function in doubt must not look like the rest.
            Some(Strength::Doubtful) => {
                self.is_collected || (!self.graph.inputs.has_map() && is_function())
            }
            Some(Strength::Tied) | None => false,
        }
    }

    fn is_freed(&self, node: NodeId) -> bool {
        let weak_link = self.grips[node.index()].and_then(|grip| grip.weak_link);
        // An address that lies nearby is mostly chance, and a sign of `retain` mostly is not.
        !self.is_collected && weak_link.is_none_or(|link| link.via == Via::Nearby)
    }

    fn item(&self, node: NodeId, piece: &Piece) -> Option<UnusedItem> {
        let symbol = piece.symbol.filter(|_| piece.is_item())?;
        let others = self.graph.pieces.symbols[piece.symbols.clone()]
            .iter()
            .filter(|other| other.kind == symbol.kind && other.name_bytes() != symbol.name_bytes());
        let reason = self.reason(node, piece);
        Some(UnusedItem {
            name: ExactName(symbol.name().into_owned()),
            symbol: symbol.name().into_owned(),
            aliases: others.map(|other| other.name().into_owned()).collect(),
            kind: if piece.content == Content::Function {
                ItemKind::Function
            } else {
                ItemKind::Variable
            },
            size: piece.range.size(),
            address: Some(piece.range.start),
            section: piece.section.name.to_string(),
            section_id: piece.section.id,
            file: None,
            node,
            verdict: reason.as_ref().map_or(UnusedVerdict::Removable, Reason::verdict),
            reason,
        })
    }

    /// By the map, the DWARF, or else its own name and that of what it is stuck to.
    fn is_prebuilt(&self, piece: &Piece, partner: Option<&str>) -> bool {
        if let Some(input) = self.graph.input_of(piece) {
            return input.is_prebuilt;
        }
        match self.graph.units.at(piece.range.start) {
            Some(unit) => is_toolchain_file(&unit.source),
            None => {
                piece.name().into_iter().chain(partner.map(str::as_bytes)).any(is_reserved_in_c)
            }
        }
    }

    fn reason(&self, node: NodeId, piece: &Piece) -> Option<Reason> {
        let graph = self.graph;
        let weak_link = self.grips[node.index()].and_then(|grip| grip.weak_link);
        Some(match (self.hold(node), graph.inputs.has_map(), self.knows_script) {
            (Some(Strength::Tied), ..) => {
                let name_of = |node| Some(Names::of(&graph.piece(node)?.symbol?).exact());
                let is_prebuilt = |partner: Option<&str>| self.is_prebuilt(piece, partner);
                let file = graph.input_of(piece).and_then(|input| input.file());
                let is_lto = file.is_some_and(|file| is_lto_output(file.object()))
                    || graph.units.at(piece.range.start).is_some_and(is_lto_unit);
                match Reason::of_tied(&graph.digraph, self.grips, node, name_of, is_prebuilt) {
                    Reason::SharesSection(_) if is_lto => Reason::SharesLtoSection,
                    reason => reason,
                }
            }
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
        })
    }
}

/// Adds sizes up by region.
pub(super) struct Tally<'t> {
    layout: Option<&'t Layout<'t>>,
    pub savings: Vec<Saving>,
}

impl<'t> Tally<'t> {
    fn new(layout: &'t Layout<'t>) -> Self {
        match &layout.regions[..] {
            [] => Self::of_stand_ins(),
            regions => Self {
                layout: Some(layout),
                savings: regions.iter().map(|region| Saving::none(&region.name)).collect(),
            },
        }
    }

    pub fn of_stand_ins() -> Self {
        Self { layout: None, savings: Estimates::NAMES.map(Saving::none).into() }
    }

    /// Counts `size` bytes of `section` where it runs, and where it is stored.
    pub fn add(&mut self, section: &Section, size: Size, is_freed: bool) {
        let regions = match self.layout {
            None => {
                [(!section.is_nobits()).then_some(0), Estimates::takes_ram(section).then_some(1)]
            }
            Some(layout) => {
                let ranges =
                    layout.placed_of(section).into_iter().flat_map(|placed| placed.ranges());
                let mut regions = ranges.map(|(.., region)| Some(region?.0));
                [(); 2].map(|()| regions.next().flatten())
            }
        };
        for region in regions.into_iter().flatten() {
            let saving = &mut self.savings[region];
            let sum = if is_freed { &mut saving.freed } else { &mut saving.stuck };
            *sum = *sum + size;
        }
    }
}

impl Saving {
    fn none(region: &str) -> Self {
        Self { region: region.to_owned(), freed: Size::ZERO, stuck: Size::ZERO }
    }
}
