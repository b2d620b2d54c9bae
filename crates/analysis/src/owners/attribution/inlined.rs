//! Cuts each function where its code comes from another, and charges the parts to their authors.

use std::collections::HashMap;
use std::sync::Arc;

use size_check_base::AddressRange;
use size_check_elf::{FileId, FunctionId};

use super::crates::Crates;
use super::{Attribution, Charge, Content, OwnedRange, Owner};
use crate::layout::Layout;
use crate::names::StableName;
use crate::owners::inlines::{Author, Inlines};

/// `overlaid` are the addresses of which DWARF does not say which section it means.
pub(super) fn charge(
    layout: &Layout,
    inlines: &Inlines,
    overlaid: &[AddressRange],
    attribution: &mut Attribution,
) {
    let pieces = attribution.sections.iter().flat_map(|(_, pieces)| pieces);
    let symbols: Vec<_> =
        pieces.filter_map(|it| it.owner.file.clone().zip(it.owner.library.clone())).collect();
    let functions = inlines
        .inlining
        .functions
        .iter()
        .filter_map(|it| Some((&**inlines.path(it.defined_at?.file), it.rust_crate.as_ref()?)));
    let crates = Crates::new(symbols.iter().map(|(file, name)| (&**file, name)).chain(functions));
    let mut charges = Charges { inlines, crates, known: HashMap::new() };
    for (placed, (_, pieces)) in layout.placed.iter().zip(&mut attribution.sections) {
        if !placed.section.executable
            || inlines.inlining.stretches_in(placed.section.run).is_empty()
        {
            continue;
        }
        for piece in std::mem::take(pieces) {
            let is_code = matches!(piece.owner.content, Content::Symbol(_) | Content::Unnamed);
            if is_code && overlaid.iter().all(|it| it.overlap(piece.range).is_none()) {
                charges.cut(piece, pieces);
            } else {
                pieces.push(piece);
            }
        }
    }
}

/// The inlined function, the file, and the library of the symbol that holds the code.
type Source = (Option<FunctionId>, FileId, Option<Arc<str>>);

struct Charges<'a> {
    inlines: &'a Inlines,
    crates: Crates<'a>,
    known: HashMap<Source, Arc<Charge>>,
}

impl Charges<'_> {
    fn cut(&mut self, piece: OwnedRange, parts: &mut Vec<OwnedRange>) {
        let (inlines, first) = (self.inlines, parts.len());
        let mut reached = piece.range.start;
        let mut extend = |end, charge: Option<Arc<Charge>>| {
            match parts[first..].last_mut() {
                _ if end <= reached => return,
                Some(last) if last.owner.charge == charge => last.range.end = end,
                _ => parts.push(OwnedRange {
                    range: AddressRange { start: reached, end },
                    owner: Owner { charge, ..piece.owner.clone() },
                    maker: piece.maker,
                }),
            }
            reached = end;
        };
        for stretch in inlines.inlining.stretches_in(piece.range) {
            extend(stretch.range.start, None);
            let charge = inlines.author(stretch).and_then(|it| self.of(it, &piece.owner));
            extend(stretch.range.end.min(piece.range.end), charge);
        }
        extend(piece.range.end, None);
    }

    /// None where the author is `host` itself.
    fn of(&mut self, author: Author, host: &Owner) -> Option<Arc<Charge>> {
        let (inlining, file) = (&self.inlines.inlining, self.inlines.path(author.file));
        let instance = author.instance.map(|id| &inlining[id]);
        let inlined = instance.filter(|it| it.caller.is_some()).map(|it| it.function);
        let known = self.known.entry((inlined, author.file, host.library.clone()));
        let charge = known.or_insert_with(|| {
            let function = inlined.map(|id| &inlining[id]);
            let (name, named_crate) =
                function.and_then(|it| it.name.as_deref()).map(StableName::of).unzip();
            let named = match function {
                Some(function) => function.rust_crate.clone().or(named_crate.flatten()),
                None => host.library.clone(),
            };
            let library = self.crates.of(file, named).or_else(|| host.library.clone());
            Arc::new(Charge {
                inlined: name,
                file: Some(file.clone()),
                library,
                ..Charge::default()
            })
        });
        let is_hosts =
            inlined.is_none() && charge.file == host.file && charge.library == host.library;
        (!is_hosts).then(|| charge.clone())
    }
}
