//! Charges strings, panic locations and other constants with no name to the code that uses them.
//!
//! A constant whose bounds are not known runs from one address that is referred to up to the next.
//! One that only another constant points to has that one's owner. Of several referrers the nearest
//! to code wins, and then the first by name, so that the order of the link decides nothing.
//!
//! A constant that the compiler named and that DWARF omits, such as a virtual table under LTO, gets
//! its file in the same way.

mod references;
mod uses;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use size_check_base::{Address, AddressRange, Size};
use size_check_elf::{Elf, Section, SectionId, SectionType, SymbolKind};

use super::objects::Objects;
use super::symbols::Claim;
use super::unnamed::is_letter;
use super::{Attribution, Charge, Content, Maker, OwnedRange, Owner};
use crate::inputs::{Input, Inputs};
use crate::layout::Layout;
use crate::names::is_language_source;
use crate::names::symbols::is_made_up_constant;
use references::Reference;

/// A piece that holds one constant or several.
struct Pool<'a> {
    section: &'a Section<'a>,
    piece: &'a OwnedRange,
    /// Whether a symbol gives its bounds, so that it is one constant.
    is_single: bool,
}

struct Constant {
    section: SectionId,
    range: AddressRange,
    references: Vec<Reference>,
}

type Verdict = (Arc<Charge>, Maker);
/// A possible owner, after the number of words of data on the way from it.
type Offer = (usize, Verdict);

pub(super) fn charge<'m>(
    layout: &Layout,
    claims: &[Vec<Claim>],
    inputs: &'m Inputs,
    objects: &Objects<'m>,
    attribution: &mut Attribution,
) {
    let pools = pools(layout, claims, inputs, attribution);
    if pools.is_empty() {
        return;
    }
    let ranges: Vec<_> = pools.iter().map(|pool| (pool.section, pool.piece.range)).collect();
    // By symbol, the place within a function makes no difference.
    let units =
        attribution.inlines.as_ref().and_then(|_| layout.elf.debug_info().ok()).map(|it| &it.units);
    let by_llvm = units.into_iter().flatten().filter(|unit| unit.is_from_llvm());
    let by_llvm = AddressRange::joined(by_llvm.flat_map(|unit| &unit.ranges).copied(), Size::ZERO);
    let mut unread = &references::find(layout, claims, &ranges, &by_llvm)[..];
    let (mut named, mut anonymous) = (Vec::new(), Vec::new());
    for pool in &pools {
        let inside;
        (inside, unread) =
            unread.split_at(unread.partition_point(|it| it.target < pool.piece.range.end));
        // What has no symbol and was not merged can be named only from its own object.
        let input = inputs.at(pool.section.id, pool.piece.range.start);
        let is_private = pool.piece.owner.content == Content::Unnamed
            && objects.of(input).is_some_and(|object| object.has_one_source);
        let object = |it: &Reference| inputs.at(it.section, it.site).and_then(Input::file);
        let inside =
            inside.iter().filter(|it| !is_private || object(it) == input.and_then(Input::file));
        let kind =
            if pool.piece.owner.content.is_anonymous() { &mut anonymous } else { &mut named };
        pool.cut(&inside.copied().collect::<Vec<_>>(), attribution, kind);
    }

    // The named ones go first, as they may refer to the others.
    let verdicts = settle(&named, |it| file_offers(it, layout.elf, attribution));
    let only_file = |(charge, maker): Verdict| {
        (Charge { referrer: None, inlined: None, ..Arc::unwrap_or_clone(charge) }.into(), maker)
    };
    enter(&named, verdicts.into_iter().map(|it| it.map(only_file)), attribution);
    let verdicts = settle(&anonymous, |it| offers(it, attribution).collect());
    enter(&anonymous, verdicts.into_iter(), attribution);
}

fn enter(
    constants: &[Constant],
    verdicts: impl Iterator<Item = Option<Verdict>>,
    attribution: &mut Attribution,
) {
    let mut by_section: HashMap<SectionId, Vec<_>> = HashMap::new();
    for (constant, verdict) in constants.iter().zip(verdicts) {
        by_section
            .entry(constant.section)
            .or_default()
            .extend(verdict.map(|it| (constant.range, it)));
    }
    for (section, pieces) in &mut attribution.sections {
        if let Some(charged) = by_section.remove(section) {
            *pieces = with_charges(std::mem::take(pieces), charged);
        }
    }
}

/// Lowest first, and disjoint.
fn pools<'a>(
    layout: &'a Layout,
    claims: &[Vec<Claim>],
    inputs: &Inputs,
    attribution: &'a Attribution,
) -> Vec<Pool<'a>> {
    let vectors = layout.vector_table().map(|table| table.range());
    let mut pools = Vec::new();
    for (section, claims) in layout.placed.iter().map(|placed| placed.section).zip(claims) {
        if section.kind != SectionType::PROGBITS || section.is_relocated() {
            continue;
        }
        for piece in attribution.pieces(section.id) {
            let start = piece.range.start;
            let may_be_constant = match &piece.owner.content {
                Content::Symbol(name) => {
                    attribution.has_files
                        && piece.owner.file.is_none()
                        && is_made_up_constant(&name.0)
                }
                content => content.is_anonymous() && piece.maker != Maker::Linker,
            };
            let is_code =
                || inputs.at(section.id, start).is_some_and(|it| it.name().starts_with(".text"));
            if !may_be_constant || piece.owner.charge.is_some() {
                continue;
            }
            let claim = claims.binary_search_by_key(&start, |it| it.range.start).ok();
            let is_function = claim.is_some_and(|at| claims[at].kind == SymbolKind::Function);
            if !is_function && !is_code() && !vectors.is_some_and(|table| table.contains(start)) {
                pools.push(Pool { section, piece, is_single: claim.is_some() });
            }
        }
    }
    pools.sort_by_key(|pool| pool.piece.range.start);
    pools.dedup_by(|next, last| next.piece.range.start < last.piece.range.end);
    pools
}

impl Pool<'_> {
    /// `references` lead into it, and are sorted by target.
    fn cut(&self, references: &[Reference], attribution: &Attribution, all: &mut Vec<Constant>) {
        let (section, whole, first) = (self.section.id, self.piece.range, all.len());
        if self.is_single {
            // A value that leads inside may be a mere number, so it counts only if there is no other.
            let to_start = references.partition_point(|it| it.target == whole.start);
            let references = if to_start > 0 { &references[..to_start] } else { references };
            return all.push(Constant { section, range: whole, references: references.to_vec() });
        }
        let is_merged = self.piece.owner.content == Content::Strings && attribution.evidence.map;
        // How far the last constant is known to be one string that has not ended.
        let mut text_end = None;
        for alike in references.chunk_by(|a, b| a.target == b.target) {
            let start = alike[0].target;
            let bytes = text_end
                .map(|from| self.section.contents_at(AddressRange { start: from, end: start }));
            // The linker lets a string that ends like a longer one share that one's bytes.
            let continues = |&byte: &u8| if is_merged { byte != 0 } else { is_letter(byte) };
            let is_tail = bytes.is_some_and(|bytes| bytes.iter().all(continues));
            if !is_tail {
                if let Some(last) = all[first..].last_mut() {
                    last.range.end = start;
                }
                all.push(Constant {
                    section,
                    range: AddressRange { start, ..whole },
                    references: alike.to_vec(),
                });
            }
            // Rust's strings follow each other with no zero between them.
            let is_from_rust = |it: &Reference| {
                let owner = attribution.owner_at(it.section, it.site);
                owner.and_then(Owner::symbol).is_some_and(|name| name.0.contains("::"))
            };
            text_end = (is_merged || !alike.iter().any(is_from_rust)).then_some(start);
        }
    }
}

/// Whom each constant counts for, found outward from the symbols one step at a time.
fn settle(
    constants: &[Constant],
    offers_for: impl Fn(&Constant) -> Vec<Offer>,
) -> Vec<Option<Verdict>> {
    let holder = |site: Address| {
        let index = constants.partition_point(|it| it.range.end <= site);
        constants.get(index).filter(|it| it.range.contains(site)).map(|_| index)
    };
    let mut verdicts: Vec<Option<Verdict>> = vec![None; constants.len()];
    let mut pointees = vec![Vec::new(); constants.len()];
    let mut offers: BTreeMap<usize, Vec<(usize, Verdict)>> = BTreeMap::new();
    for (index, constant) in constants.iter().enumerate() {
        for holder in constant.references.iter().filter_map(|it| holder(it.site)) {
            pointees[holder].push(index);
        }
        for (steps, verdict) in offers_for(constant) {
            offers.entry(steps).or_default().push((index, verdict));
        }
    }
    while let Some((steps, mut nearest)) = offers.pop_first() {
        nearest.sort_unstable();
        for (index, verdict) in nearest {
            if verdicts[index].is_none() {
                for &next in &pointees[index] {
                    offers.entry(steps + 1).or_default().push((next, verdict.clone()));
                }
                verdicts[index] = Some(verdict);
            }
        }
    }
    verdicts
}

/// One from each symbol that refers to `constant`.
fn offers(constant: &Constant, attribution: &Attribution) -> impl Iterator<Item = Offer> + use<> {
    let offers = constant.references.iter().filter_map(|it| {
        let piece = attribution.piece_at(it.section, it.site)?;
        Some((usize::from(it.is_from_data), verdict_for(piece)?))
    });
    let mut offers: Vec<_> = offers.collect();
    // An optimiser moves the load of an address out of inlined code, to the function around it.
    let inlined = offers.iter().map(|(_, (charge, _))| charge).filter(|it| it.inlined.is_some());
    let hosts: HashSet<_> = inlined.map(|charge| charge.referrer.clone()).collect();
    offers.retain(|(_, (charge, _))| charge.inlined.is_some() || !hosts.contains(&charge.referrer));
    offers.into_iter()
}

/// Those that name a file. A virtual table that only static constructors refer to, for which GCC's
/// LTO writes no DWARF, may still go to one of its methods.
fn file_offers(constant: &Constant, elf: &Elf, attribution: &Attribution) -> Vec<Offer> {
    const FROM_METHOD: usize = 2;
    let words = references::pointers(elf, &elf.sections[constant.section.0], constant.range);
    let methods = words.filter_map(|(_, pointer)| {
        let address = elf.architecture.code_address(pointer);
        let piece = attribution.piece_at(elf.loaded_section_at(address)?.id, address)?;
        let is_own = piece.owner.file.as_ref().is_some_and(|file| !is_language_source(file));
        (is_own && piece.range.start == address).then(|| verdict_for(piece))?
    });
    let name = attribution.owner_at(constant.section, constant.range.start).and_then(Owner::symbol);
    let is_table = name.is_some_and(|name| name.0.starts_with("_ZTV"));
    let methods = is_table.then_some(methods).into_iter().flatten().map(|it| (FROM_METHOD, it));
    let all = offers(constant, attribution).chain(methods);
    all.filter(|(_, (charge, _))| charge.file.is_some()).collect()
}

fn verdict_for(OwnedRange { owner, maker, .. }: &OwnedRange) -> Option<Verdict> {
    let charge = Charge {
        referrer: Some(owner.symbol()?.clone()),
        inlined: owner.inlined().cloned(),
        copy_from: None,
        file: owner.charged_file().cloned(),
        library: owner.charged_library().cloned(),
    };
    Some((charge.into(), *maker))
}

/// Each of `charged` lies within one of `pieces`, and both are sorted.
fn with_charges(pieces: Vec<OwnedRange>, charged: Vec<(AddressRange, Verdict)>) -> Vec<OwnedRange> {
    let mut parts = Vec::with_capacity(pieces.len() + charged.len());
    let mut charged = charged.into_iter().peekable();
    for mut rest in pieces {
        while let Some((range, (charge, maker))) =
            charged.next_if(|(it, _)| it.start < rest.range.end)
        {
            if rest.range.start < range.start {
                let range = AddressRange { end: range.start, ..rest.range };
                parts.push(OwnedRange { range, ..rest.clone() });
            }
            let owner = Owner { charge: Some(charge), ..rest.owner.clone() };
            parts.push(OwnedRange { range, owner, maker });
            rest.range.start = range.end;
        }
        parts.extend((!rest.range.is_empty()).then_some(rest));
    }
    parts
}
