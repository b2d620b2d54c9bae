//! What the codes look at, and the questions that several of them ask.

use std::collections::HashMap;

use size_check_base::{Address, AddressRange};
use size_check_elf::{Elf, Processor, Section, SymbolKind, Unit};

use super::freed::{Copies, Freed};
use super::proposal::{Anchor, Site};
use super::removal::{Body, Collector, Cut, Failure, Language, Link, Outcome, PartId, Parts};
use super::toolchain::Toolchain;
use crate::names::symbols::is_reserved_in_c;
use crate::names::{Names, is_toolchain_file};
use crate::reach::{Content, Flag, FlagStatus, Graph, Piece, Unused};

/// No more of a string is read, which keeps the work linear where many share one end.
const LONGEST_STRING: usize = 1024;

pub struct Evidence<'g, 'a> {
    pub graph: &'g Graph<'a>,
    pub elf: &'a Elf<'a>,
    pub unused: Unused,
    pub toolchain: Toolchain,
    pub collector: Collector<'g, 'a>,
    processor: &'a dyn Processor,
    /// Aliases too. Of statics that share a name, one.
    by_name: HashMap<&'a [u8], PartId>,
    /// For each part, whether the project compiles it itself.
    own: Vec<bool>,
}

impl<'g, 'a> Evidence<'g, 'a> {
    pub fn new(
        graph: &'g Graph<'a>,
        unused: Unused,
        has_file: &dyn Fn(&str) -> bool,
    ) -> Option<Self> {
        let elf = graph.layout.elf;
        let mut by_name = HashMap::with_capacity(graph.pieces.symbols.len());
        for (node, piece) in graph.pieces.nodes() {
            let symbols = graph.pieces.symbols[piece.symbols.clone()].iter();
            by_name.extend(symbols.map(|symbol| (symbol.name_bytes(), PartId::of(node))));
        }
        let toolchain =
            Toolchain::of(graph, |name| by_name.contains_key(name.as_bytes()), has_file);
        let parts =
            Parts::new(graph, if toolchain.is_rust() { Language::Rust } else { Language::C });
        let mut own = vec![false; parts.len()];
        let prebuilt_units: Vec<_> = graph.units.all.iter().map(is_prebuilt_unit).collect();
        for (id, piece, _) in parts.all() {
            own[id.index()] = match graph.input_of(piece) {
                Some(input) => !input.is_prebuilt,
                None => match graph.units.ranges.unit_at(piece.range.start) {
                    Some(unit) => !prebuilt_units[unit],
                    None => !piece.name().is_some_and(is_reserved_in_c),
                },
            };
        }
        // Without `--gc-sections`, only strings and a library's members go with their last user.
        let is_collected = unused.flags.status(Flag::GcSections) != FlagStatus::Missing;
        let collector = Collector::new(parts, |parts, id, is_reached| {
            let is_fixed = || !is_collected && parts.piece(id).is_some_and(Piece::is_item);
            own[id.index()] && (!is_reached || is_fixed())
        });
        let processor = elf.processor()?;
        Some(Self { graph, elf, unused, toolchain, collector, processor, by_name, own })
    }

    pub fn parts(&self) -> &Parts<'g, 'a> {
        &self.collector.parts
    }

    pub fn named(&self, name: &str) -> Option<PartId> {
        self.by_name.get(name.as_bytes()).copied()
    }

    /// Those of `names` that the image has.
    pub fn all_named<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<PartId> {
        let mut parts: Vec<_> = names.into_iter().filter_map(|name| self.named(name)).collect();
        parts.sort_unstable();
        parts.dedup();
        parts
    }

    /// Whether Zephyr's option is on. Its build records each as a symbol.
    pub fn has_kconfig(&self, option: &str) -> bool {
        self.elf.absolute_symbol(option).is_some_and(|value| value != 0)
    }

    pub fn is_own(&self, part: PartId) -> bool {
        self.own[part.index()]
    }

    pub fn own_units(&self) -> impl Iterator<Item = &'g Unit> {
        self.graph.units.all.iter().filter(|unit| !is_prebuilt_unit(unit))
    }

    /// The functions or the variables that something reaches.
    pub fn items(&self, content: Content) -> impl Iterator<Item = (PartId, &'g Piece<'a>)> {
        let pieces = self.graph.pieces.nodes().map(|(node, piece)| (PartId::of(node), piece));
        pieces.filter(move |&(id, piece)| {
            piece.content == content && self.collector.is_reached(id) && piece.is_item()
        })
    }

    /// The functions whose linked name holds `text`.
    pub fn functions_holding(&self, text: &str) -> Vec<PartId> {
        let finder = memchr::memmem::Finder::new(text);
        let functions = self.items(Content::Function);
        let holds = |piece: &Piece| piece.name().is_some_and(|name| finder.find(name).is_some());
        functions.filter(|(_, piece)| holds(piece)).map(|(id, _)| id).collect()
    }

    /// The text that each of the project's constants starts with, up to a NUL or its end.
    pub fn strings(&self) -> impl Iterator<Item = (PartId, AddressRange, &'a str)> {
        let is_data = |piece: &Piece| {
            matches!(piece.content, Content::Text | Content::Unnamed)
                || piece.symbol.is_some_and(|symbol| symbol.kind == SymbolKind::Object)
        };
        let parts =
            self.parts().all().filter(move |&(id, piece, _)| self.is_own(id) && is_data(piece));
        parts.filter_map(|(id, piece, range)| {
            let is_counted = self.toolchain.is_rust() && piece.content == Content::Unnamed;
            let rest =
                AddressRange { end: if is_counted { range.end } else { piece.range.end }, ..range };
            let bytes = piece.section.contents_at(rest);
            let bytes = &bytes[..bytes.len().min(LONGEST_STRING)];
            let bytes = &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())];
            let is_text = bytes.iter().all(is_letter);
            Some((id, range, str::from_utf8(bytes).ok().filter(|it| is_text && it.len() > 1)?))
        })
    }

    /// The strings behind the start of the project's variables, as in a table of structs.
    pub fn inner_strings(&self) -> impl Iterator<Item = (PartId, &'a str)> {
        let is_variable =
            |piece: &Piece| piece.symbol.is_some_and(|it| it.kind == SymbolKind::Object);
        let parts =
            self.parts().all().filter(move |&(id, piece, _)| self.is_own(id) && is_variable(piece));
        parts.flat_map(|(id, piece, range)| {
            let runs = piece.section.contents_at(range).split_inclusive(|byte| !is_letter(byte));
            let texts = runs.skip(1).filter_map(|run| str::from_utf8(run.strip_suffix(&[0])?).ok());
            texts.filter(|text| text.len() > 1).map(move |text| (id, text))
        })
    }

    /// Where the project's functions refer to `targets`, which are not counted among those.
    pub fn own_references(&self, targets: &[PartId]) -> Vec<Link> {
        let mut is_target = vec![false; self.parts().len()];
        targets.iter().for_each(|target| is_target[target.index()] = true);
        let links = targets.iter().flat_map(|&target| self.parts().links_to(target));
        let links = links.filter(|link| link.site.is_some() && !is_target[link.from.index()]);
        let mut links: Vec<_> = links.filter(|it| self.is_own_function(it.from)).copied().collect();
        links.sort_by_key(|link| (link.from, link.site));
        links.dedup_by_key(|link| link.site);
        links
    }

    /// Where the project's functions call into the library code that leads to `targets`.
    pub fn own_ways_to(
        &self,
        targets: &[PartId],
        is_library: impl Fn(PartId) -> bool,
    ) -> Vec<Link> {
        let mut is_seen = vec![false; self.parts().len()];
        let (mut pending, mut library) = (targets.to_vec(), Vec::new());
        while let Some(part) = pending.pop() {
            if !std::mem::replace(&mut is_seen[part.index()], true) {
                library.push(part);
                let links = self.parts().links_to(part).iter().filter(|it| it.site.is_some());
                pending.extend(links.map(|link| link.from).filter(|&from| is_library(from)));
            }
        }
        self.own_references(&library)
    }

    fn is_own_function(&self, part: PartId) -> bool {
        self.is_own(part)
            && self.collector.is_reached(part)
            && self.parts().piece(part).is_some_and(|piece| piece.content == Content::Function)
    }

    pub fn body(&self, function: PartId) -> Option<Body> {
        Some(Body::of(self.parts().piece(function)?, self.processor))
    }

    /// The code that is there for `references`, which are in the order of their functions.
    pub fn failure_code(
        &self,
        references: &[Link],
        failure: Failure,
    ) -> Vec<(PartId, AddressRange)> {
        let mut code = Vec::new();
        for own in references.chunk_by(|a, b| a.from == b.from) {
            let sites: Vec<_> = own.iter().filter_map(|link| link.site).collect();
            let ranges = self.body(own[0].from).map(|body| body.failure_code(&sites, failure));
            code.extend(ranges.into_iter().flatten().map(|range| (own[0].from, range)));
        }
        code
    }

    /// The instruction that makes each of `references`, which are in the order of their functions.
    pub fn instructions(&self, references: &[Link]) -> Vec<(PartId, AddressRange)> {
        let mut code = Vec::new();
        for own in references.chunk_by(|a, b| a.from == b.from) {
            let Some(body) = self.body(own[0].from) else { continue };
            let instructions = own.iter().filter_map(|link| body.instruction_at(link.site?));
            code.extend(instructions.map(|instruction| (own[0].from, instruction.range)));
        }
        code
    }

    pub fn freed_by(&self, cut: Cut) -> Freed {
        self.freed_in(&self.collector.after(cut))
    }

    pub fn freed_in(&self, outcome: &Outcome<'_, 'g, 'a>) -> Freed {
        self.freed(outcome.freed())
    }

    pub fn freed(
        &self,
        ranges: impl IntoIterator<Item = (&'a Section<'a>, AddressRange)>,
    ) -> Freed {
        Freed::new(&self.graph.layout, Copies::Both, ranges)
    }

    pub fn name_of(&self, part: PartId) -> String {
        match self.parts().piece(part) {
            Some(Piece { symbol: Some(symbol), .. }) => Names::of(symbol).shown().to_owned(),
            Some(piece) => format!("[unnamed in {}]", piece.section.name),
            None => String::new(),
        }
    }

    pub fn definition(&self, part: PartId) -> Site {
        let start = self.parts().range(part).map_or(Address::new(0), |range| range.start);
        let (name, anchor) = (self.name_of(part), Anchor::Definition(start));
        Site { name, detail: None, size: None, line: None, anchor }
    }

    pub fn site(&self, link: &Link) -> Site {
        let site = self.definition(link.from);
        Site { anchor: link.site.map_or(site.anchor, Anchor::Instruction), ..site }
    }

    /// A site that says what is called there.
    pub fn call_site(&self, link: &Link) -> Site {
        self.site(link).detail(format!("calls {}", self.name_of(link.to)))
    }
}

fn is_prebuilt_unit(unit: &Unit) -> bool {
    is_toolchain_file(&unit.name) || is_toolchain_file(&unit.folder)
}

fn is_letter(byte: &u8) -> bool {
    matches!(byte, b'\t'..=b'\r' | 0x1b | b' '..)
}
