//! Lowers the `max` values of budgets.toml to today's use plus a margin.
//!
//! A value in `[defaults]` or in a table with a matrix serves several images, so it falls only as
//! far as the largest of them lets it, and not at all unless every one of them was measured.

mod text;

use std::collections::BTreeMap;

use size_check_base::Size;

use crate::config::{Amount, Artifact, ImageConfig, Place};
use crate::{Figures, Margin, RegionFigures, Total};

#[derive(Default)]
pub struct Ratchet {
    /// In the file's order.
    pub lowered: Vec<Lowered>,
    /// What the user may have expected to change, and why it does not.
    pub notes: Vec<String>,
}

pub struct Lowered {
    /// What the value limits, as in `FLASH of app`.
    pub subject: String,
    pub place: Place,
    /// As the file spells them.
    pub old_text: String,
    pub new_text: String,
    new: Amount,
}

/// One value of the file, with every image that it holds for.
struct Entry<'a> {
    what: String,
    amount: Amount,
    place: &'a Place,
    images: Vec<&'a ImageConfig>,
}

/// What one image uses of the budget that a value sets.
struct Use {
    bytes: Size,
    /// Of the region, for a percentage.
    length: Option<Size>,
}

impl Ratchet {
    /// `images` has every image of budgets.toml, and `checked` those that ran and passed.
    pub fn new(images: &[ImageConfig], checked: &[(&str, &Figures)], margin: Margin) -> Self {
        let mut ratchet = Self::default();
        for entry in entries(images) {
            let measured = |config: &&ImageConfig| {
                let (_, figures) = checked.iter().find(|(name, _)| *name == config.name)?;
                use_under(entry.place, figures)
            };
            let uses: Vec<_> = entry.images.iter().filter_map(measured).collect();
            let line = entry.place.excerpt().map_or(0, |excerpt| excerpt.line);
            let budget = format!("the budget for {} on line {line}", entry.what);
            let is_of_matrix =
                entry.place.in_text().is_some_and(|(text, range)| text[range].contains('{'));
            let note = match uses.len() {
                0 => None,
                _ if is_of_matrix => Some("stays, since the matrix supplies it".to_owned()),
                count if count < entry.images.len() => {
                    Some("stays, since it also holds for images that this run leaves out".into())
                }
                _ => {
                    ratchet.lowered.extend(lower(&entry, &uses, margin));
                    slack(&entry, &uses, margin)
                }
            };
            ratchet.notes.extend(note.map(|note| format!("{budget} {note}")));
        }
        let outgrown = checked.iter().flat_map(|(name, figures)| {
            figures.regions.iter().filter_map(|region| ratchet.outgrown_warning(name, region))
        });
        let outgrown: Vec<_> = outgrown.collect();
        ratchet.notes.extend(outgrown);
        ratchet
    }

    /// The file with the new values, and every other byte as it was. None if `file` is no longer
    /// what the images were read from.
    pub fn apply_to_file(&self, file: &[u8]) -> Option<Vec<u8>> {
        text::replace(file, &self.lowered)
    }

    /// Makes `figures` show the budgets that the file has now.
    pub fn apply_to_figures(&self, figures: &mut Figures) {
        let lengths: Vec<_> = totals(figures).map(|(_, length)| length).collect();
        let regions = figures.regions.iter_mut().map(|region| &mut region.total);
        let groups = figures.groups.iter_mut().map(|group| &mut group.total);
        let groups = groups.chain(figures.artifacts.iter_mut().map(|it| &mut it.total));
        let groups = groups.chain(figures.stack.iter_mut().map(|stack| &mut stack.main));
        for (total, length) in regions.chain(groups).chain([&mut figures.bin]).zip(lengths) {
            if let Some(max) = &mut total.max {
                max.value = self.new_size(&max.place, length).unwrap_or(max.value);
            }
        }
    }

    fn new_size(&self, place: &Place, length: Option<Size>) -> Option<Size> {
        self.lowered.iter().find(|it| it.place.offset() == place.offset())?.new.of(length)
    }

    fn outgrown_warning(&self, image: &str, row: &RegionFigures) -> Option<String> {
        let (warn, max) = (
            row.warn.as_ref()?.value,
            self.new_size(&row.total.max.as_ref()?.place, row.length())?,
        );
        (warn >= max).then(|| {
            format!(
                "`warn` for {} of {} is {}, so `max` now fails before it warns; set it under {}",
                row.name,
                image,
                warn.exact(),
                max.exact()
            )
        })
    }
}

fn entries(images: &[ImageConfig]) -> impl Iterator<Item = Entry<'_>> {
    let mut entries = BTreeMap::new();
    for image in images {
        let regions = image.regions.iter().filter_map(|region| {
            region.max.as_ref().map(|max| (region.name.clone(), max.value, &max.place))
        });
        let groups = image.groups.iter().flat_map(|group| {
            group.max.iter().map(|(region, max)| {
                (format!("group `{}` in {}", group.name, region.value), max.value, &max.place)
            })
        });
        let flat_binary = (image.max_bin.iter())
            .map(|max| ("the flat binary".to_owned(), Amount::Bytes(max.value), &max.place));
        let artifacts = image.artifacts.iter().map(|Artifact { path, max }| {
            let name = path.value.file_name().unwrap_or_default().display();
            (format!("`{name}`"), Amount::Bytes(max.value), &max.place)
        });
        let stack = image.stack.max.iter().map(|it| ("the stack".to_owned(), it.value, &it.place));
        let others = flat_binary.chain(artifacts).chain(stack);
        for (what, amount, place) in regions.chain(groups).chain(others) {
            let Some(offset) = place.offset() else { continue };
            let entry =
                entries.entry(offset).or_insert(Entry { what, amount, place, images: vec![] });
            entry.images.push(image);
        }
    }
    entries.into_values()
}

/// All that can have a `max`, each with the length that a percentage is of.
fn totals(figures: &Figures) -> impl Iterator<Item = (&Total, Option<Size>)> {
    let length_of = |name: &str| figures.regions.iter().find(|it| it.name == name)?.length();
    let regions = figures.regions.iter().map(|region| (&region.total, region.length()));
    let groups = figures.groups.iter().map(move |group| (&group.total, length_of(&group.region)));
    let artifacts = figures.artifacts.iter().map(|artifact| (&artifact.total, None));
    let stack = figures.stack.iter().map(|stack| (&stack.main, stack.room));
    regions.chain(groups).chain(artifacts).chain(stack).chain([(&figures.bin, None)])
}

fn use_under(place: &Place, figures: &Figures) -> Option<Use> {
    let is_here =
        |total: &Total| total.max.as_ref().is_some_and(|it| it.place.offset() == place.offset());
    // A group would go unchecked with no room for the bytes that may be its own.
    let doubtful = figures.groups.iter().find(|it| is_here(&it.total)).map(|it| it.doubtful);
    totals(figures)
        .find(|(total, _)| is_here(total))
        .map(|(total, length)| Use { bytes: total.used + doubtful.unwrap_or_default(), length })
}

/// Says so where a shared value leaves one of its images more than twice the margin.
fn slack(entry: &Entry, uses: &[Use], margin: Margin) -> Option<String> {
    let sizes = || entry.images.iter().zip(uses).map(|(image, it)| (it.bytes, &image.name));
    let ((least, smallest), (most, largest)) = (sizes().min()?, sizes().max()?);
    let is_loose = margin.budget_for(margin.budget_for(least)) < most;
    (is_loose && matches!(entry.amount, Amount::Bytes(_))).then(|| {
        format!(
            "follows {largest}, and {smallest} uses {} less; a `max` under [image.{smallest}] \
             would be lowered by itself",
            (most - least).exact()
        )
    })
}

/// None where the value is as low as that already.
fn lower(entry: &Entry, uses: &[Use], margin: Margin) -> Option<Lowered> {
    let new = match entry.amount {
        Amount::Bytes(old) => {
            let needed = uses.iter().map(|used| margin.budget_for(used.bytes)).max()?;
            (needed < old).then_some(Amount::Bytes(needed))?
        }
        // It stays a percentage with as many decimals, and so still follows the length.
        Amount::Share { numerator: old, denominator } => {
            let share = |used: &Use| match used.length {
                Some(Size(length @ 1..)) => {
                    let scaled =
                        u128::from(margin.budget_for(used.bytes).0) * u128::from(denominator);
                    scaled.div_ceil(length.into()).try_into().unwrap_or(old)
                }
                _ => old,
            };
            let numerator = uses.iter().map(share).max()?;
            (numerator < old).then_some(Amount::Share { numerator, denominator })?
        }
    };
    let owner = match entry.images[..] {
        [only] => only.name.clone(),
        _ => format!("{} images", entry.images.len()),
    };
    let (file, range) = entry.place.in_text()?;
    let old_text = &file[range];
    Some(Lowered {
        subject: format!("{} of {owner}", entry.what),
        place: entry.place.clone(),
        old_text: old_text.to_owned(),
        new_text: text::spelled_like(old_text, new),
        new,
    })
}
