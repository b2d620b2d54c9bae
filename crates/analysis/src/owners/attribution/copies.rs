//! Keeps apart the copies of a static that one file defines in several units, as a header does.
//!
//! They share a name and a file, and so would share a row. Each copy but the first gets its unit
//! added to its file. Its bytes still count for the file itself.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::symbols::Claim;
use super::{Attribution, Charge, Content, OwnedRange, Owner};

/// A static's name, and the file that defines it.
type Definition = (Content, Arc<str>);

/// `claims` has those of each of the attribution's sections.
pub(super) fn tell_apart(claims: &[Vec<Claim>], attribution: &mut Attribution) {
    let mut units: HashMap<Definition, BTreeSet<Arc<str>>> = HashMap::new();
    for (claims, (_, pieces)) in claims.iter().zip(&attribution.sections) {
        for (unit, key) in pieces.iter().filter_map(|piece| of_static(claims, piece)) {
            units.entry(key).or_default().insert(unit);
        }
    }
    units.retain(|_, units| units.len() > 1);
    for (claims, (_, pieces)) in claims.iter().zip(&mut attribution.sections) {
        for piece in pieces.iter_mut().filter(|_| !units.is_empty()) {
            if let Some((unit, key)) = of_static(claims, piece)
                && units.get(&key).is_some_and(|all| all.first() != Some(&unit))
            {
                mark(&mut piece.owner, key.1, &unit);
            }
        }
    }
}

/// The unit of the static that `piece` is part of, and that static's definition.
fn of_static(claims: &[Claim], piece: &OwnedRange) -> Option<(Arc<str>, Definition)> {
    let Owner { content: content @ Content::Symbol(_), file: Some(file), .. } = &piece.owner else {
        return None;
    };
    let claim = claims.get(claims.partition_point(|it| it.range.end <= piece.range.start))?;
    Some((claim.unit.clone()?, (content.clone(), file.clone())))
}

fn mark(owner: &mut Owner, file: Arc<str>, unit: &str) {
    let charge = Charge {
        file: owner.charged_file().cloned(),
        library: owner.charged_library().cloned(),
        copy_from: Some(file.clone()),
        ..owner.charge.as_deref().cloned().unwrap_or_default()
    };
    (owner.file, owner.charge) = (Some(format!("{file} (in {unit})").into()), Some(charge.into()));
}
