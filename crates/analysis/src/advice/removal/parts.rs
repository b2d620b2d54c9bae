//! The graph at a finer grain, at which one reference can be taken out.
//!
//! The graph has one edge where a function names a string ten times, and one piece for all the
//! constants that have no symbol. Here each reference is a link of its own, and such a piece is
//! sliced at every address that is referred to.

use std::ops::Range;

use size_check_base::{Address, AddressRange};
use size_check_elf::{Reference, Usage};

use crate::reach::{Content, Graph, Mention, NodeId, Piece, Strength, Via};

/// The graph's nodes come first, under their own indices, and then the slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartId(pub(super) u32);

impl PartId {
    pub(super) const ORIGIN: Self = Self(0);

    pub fn of(node: NodeId) -> Self {
        Self(node.index() as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
pub struct Link {
    pub from: PartId,
    pub to: PartId,
    /// The instruction or the word that makes it, if there is one.
    pub site: Option<Address>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// A string runs on to its NUL, and code may reach a variable from another's address.
    C,
    /// Neither is so.
    Rust,
}

pub struct Parts<'g, 'a> {
    pub(super) graph: &'g Graph<'a>,
    /// Each with the node that it is cut from. By node and address.
    slices: Vec<(NodeId, AddressRange)>,
    /// For each node, its indices in `slices`.
    sliced: Vec<Range<u32>>,
    outgoing: Grouped,
    incoming: Grouped,
    /// The instructions that load a constant from among their function's code. By site.
    pub(super) literal_loads: Vec<Reference>,
}

impl<'g, 'a> Parts<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, language: Language) -> Self {
        let is_own_literal = |mention: &&Mention| {
            let holder = mention.from.piece().map(|index| &graph.pieces.all[index]);
            holder.is_some_and(|piece| piece.range.contains(mention.reference.target))
        };
        let loads = graph.mentions.iter().filter(|it| it.reference.usage == Usage::Literal);
        let mut literal_loads: Vec<_> =
            loads.filter(is_own_literal).map(|it| it.reference).collect();
        literal_loads.sort_by_key(|load| load.site);

        let mentions = confirmed_mentions(graph);
        let slices = slice(graph, &mentions);
        let mut sliced = vec![0..0; graph.digraph.len()];
        let mut first = 0;
        for siblings in slices.chunk_by(|a, b| a.0 == b.0) {
            let end = first + siblings.len() as u32;
            sliced[siblings[0].0.index()] = first..end;
            first = end;
        }
        let (outgoing, incoming) = Default::default();
        let parts = Self { graph, slices, sliced, outgoing, incoming, literal_loads };
        let links = parts.link(&mentions, language);
        let outgoing = Grouped::by(&links, parts.len(), |link| link.from);
        Self { incoming: Grouped::by(&links, parts.len(), |link| link.to), outgoing, ..parts }
    }

    pub fn len(&self) -> usize {
        self.sliced.len() + self.slices.len()
    }

    /// Those that hold bytes, each with its piece and its own range in that.
    pub fn all(&self) -> impl Iterator<Item = (PartId, &'g Piece<'a>, AddressRange)> {
        let ids = (0..self.len() as u32).map(PartId);
        ids.filter_map(|id| Some((id, self.piece(id)?, self.range(id)?)))
    }

    pub fn piece(&self, part: PartId) -> Option<&'g Piece<'a>> {
        let index = match self.slice(part) {
            Some((node, _)) => node.piece(),
            None => part.index().checked_sub(1),
        };
        self.graph.pieces.all.get(index?)
    }

    /// With the padding that follows it. A piece that is sliced has none of its own.
    pub fn range(&self, part: PartId) -> Option<AddressRange> {
        if let Some((_, range)) = self.slice(part) {
            return Some(range);
        }
        let piece = self.piece(part).filter(|_| self.sliced[part.index()].is_empty())?;
        Some(AddressRange::new(piece.range.start, piece.footprint()))
    }

    pub fn links_from(&self, part: PartId) -> &[Link] {
        self.outgoing.of(part)
    }

    pub fn links_to(&self, part: PartId) -> &[Link] {
        self.incoming.of(part)
    }

    /// Whether the linker keeps it whatever refers to it.
    pub fn is_root(&self, part: PartId) -> bool {
        self.links_to(part).iter().any(|link| link.from == PartId::ORIGIN)
    }

    fn slice(&self, part: PartId) -> Option<(NodeId, AddressRange)> {
        self.slices.get(part.index().checked_sub(self.sliced.len())?).copied()
    }

    fn slices_of(&self, node: NodeId) -> impl Iterator<Item = PartId> + use<> {
        let first = self.sliced.len() as u32;
        self.sliced[node.index()].clone().map(move |index| PartId(first + index))
    }

    fn part_at(&self, node: NodeId, address: Address) -> PartId {
        let Range { start, end } = self.sliced[node.index()];
        let slices = &self.slices[start as usize..end as usize];
        let below = slices.partition_point(|(_, range)| range.start <= address);
        self.slices_of(node).nth(below.saturating_sub(1)).unwrap_or(PartId::of(node))
    }

    fn link(&self, mentions: &[(Mention, NodeId)], language: Language) -> Vec<Link> {
        let graph = self.graph;
        let mut links = Vec::with_capacity(mentions.len() * 2);
        let mut mentioned_by = vec![None; graph.digraph.len()];
        let mut rest = mentions;
        let later_nodes = (0..graph.digraph.len() - 1).map(NodeId::of_piece);
        for node in [NodeId::ORIGIN].into_iter().chain(later_nodes) {
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(|(it, _)| it.from == node).count());
            for &(Mention { reference: Reference { site, target, .. }, .. }, to) in own {
                mentioned_by[to.index()] = Some(node);
                let (from, to) = (self.part_at(node, site), self.part_at(to, target));
                links.push(Link { from, to, site: Some(site) });
            }
            let from = PartId::of(node);
            let is_function = self.piece(from).is_some_and(|it| it.content == Content::Function);
            for edge in graph.digraph.edges_from(node) {
                let target = self.piece(PartId::of(edge.to));
                let is_sliced = !self.sliced[edge.to.index()].is_empty();
                let is_needed = match edge.via {
                    via if via.strength() == Strength::Doubtful => false,
                    Via::Root(_) => true,
                    // A compiler emits no string that the code has stopped using.
                    Via::Member if target.is_some_and(|it| it.content == Content::Text) => false,
                    // The unwinder knows where its index starts, and needs no entry of it.
                    via if target.is_some_and(|it| it.content == Content::UnwindRecord) => {
                        via == Via::Unwind
                    }
                    _ if is_sliced => false,
                    // An offset from a section anchor, which any instruction may add.
                    Via::Pointer if is_function => language == Language::C,
                    _ => mentioned_by[edge.to.index()] != Some(node),
                };
                links.extend(is_needed.then_some(Link {
                    from,
                    to: PartId::of(edge.to),
                    site: None,
                }));
            }
            for slice in self.slices_of(node) {
                links.push(Link { from: slice, to: from, site: None });
                let next = PartId(slice.0 + 1);
                if let Some((piece, range)) = self.piece(slice).zip(self.range(slice))
                    && (language == Language::C || piece.content == Content::Text)
                    && self.slice(next).is_some_and(|(of, _)| of == node)
                    && !piece.section.contents_at(range).contains(&0)
                {
                    links.push(Link { from: slice, to: next, site: None });
                }
            }
        }
        links
    }
}

/// The mentions that the graph took for references, each with the node that it leads to. By node.
fn confirmed_mentions(graph: &Graph) -> Vec<(Mention, NodeId)> {
    let mut mentions: Vec<_> = graph.mentions.iter().collect();
    mentions.sort_by_key(|mention| mention.from);
    let mut kept_by = vec![None; graph.digraph.len()];
    let mut confirmed = Vec::with_capacity(mentions.len());
    for own in mentions.chunk_by(|a, b| a.from == b.from) {
        let from = own[0].from;
        let edges = graph.digraph.edges_from(from).iter();
        let firm = edges.filter(|edge| edge.via.strength() == Strength::Used);
        firm.for_each(|edge| kept_by[edge.to.index()] = Some(from));
        confirmed.extend(own.iter().filter_map(|&&mention| {
            let (to, piece) = graph.pieces.at(mention.reference.target)?;
            // The graph has no edge from a piece to itself, but one slice may keep another.
            let is_inner = to == from && is_pool(graph, piece);
            (is_inner || kept_by[to.index()] == Some(from)).then_some((mention, to))
        }));
    }
    confirmed
}

fn slice(graph: &Graph, mentions: &[(Mention, NodeId)]) -> Vec<(NodeId, AddressRange)> {
    let piece = |node: NodeId| &graph.pieces.all[node.index() - 1];
    // A load may be from the middle of a constant, unless that is a slot of the GOT.
    let is_got = |node| graph.input_of(piece(node)).is_some_and(|input| input.name() == ".got");
    let starts =
        mentions.iter().filter(|&&(it, to)| it.reference.usage != Usage::Access || is_got(to));
    let starts = starts.filter(|&&(_, to)| is_pool(graph, piece(to)));
    let mut starts: Vec<_> = starts
        .flat_map(|&(it, to)| [(to, it.reference.target), (to, piece(to).range.start)])
        .collect();
    starts.sort_unstable();
    starts.dedup();
    // A string that is only referred to as a whole stays one part.
    let is_cut = |alike: &&[(NodeId, Address)]| {
        alike.len() > 1 || piece(alike[0].0).content != Content::Text
    };
    let starts: Vec<_> =
        starts.chunk_by(|a, b| a.0 == b.0).filter(is_cut).flatten().copied().collect();
    let slices = starts.iter().enumerate().map(|(index, &(node, start))| {
        let next = starts.get(index + 1).filter(|next| next.0 == node);
        let end = next.map_or(piece(node).range.end + piece(node).padding, |next| next.1);
        (node, AddressRange { start, end })
    });
    slices.collect()
}

/// Whether `piece` may hold several constants. A linker lets one string be the end of another.
fn is_pool(graph: &Graph, piece: &Piece) -> bool {
    let is_shared =
        |name: &str| [".rodata", ".got"].contains(&name) || name.starts_with(".rodata.cst");
    let is_unnamed_pool = piece.content == Content::Unnamed
        && !piece.section.is_nobits()
        && graph.input_of(piece).map_or(!graph.inputs.has_map(), |input| is_shared(input.name()));
    is_unnamed_pool || piece.content == Content::Text
}

/// Links, with those of one part side by side.
#[derive(Default)]
struct Grouped {
    starts: Vec<u32>,
    links: Vec<Link>,
}

impl Grouped {
    fn by(links: &[Link], parts: usize, key: impl Fn(&Link) -> PartId) -> Self {
        let mut starts = vec![0; parts + 1];
        links.iter().for_each(|link| starts[key(link).index() + 1] += 1);
        (1..starts.len()).for_each(|part| starts[part] += starts[part - 1]);
        let (mut next, mut grouped) = (starts.clone(), links.to_vec());
        for link in links {
            let place = &mut next[key(link).index()];
            grouped[*place as usize] = *link;
            *place += 1;
        }
        Self { starts, links: grouped }
    }

    fn of(&self, part: PartId) -> &[Link] {
        &self.links[self.starts[part.index()] as usize..self.starts[part.index() + 1] as usize]
    }
}
