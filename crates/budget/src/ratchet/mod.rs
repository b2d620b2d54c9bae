//! Lowers the `max` values of budgets.toml to today's use plus a margin.
//!
//! A value in `[defaults]` serves several images, so it falls only as far as the largest of them
//! lets it, and not at all unless every one of them was measured.

mod text;

use std::collections::BTreeMap;

use size_check_elf::Size;

use crate::config::{Amount, ImageConfig, Place};
use crate::{ImageReport, Margin, RegionRow, Report, regions};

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

/// What one image uses under a value.
struct Use {
    bytes: Size,
    /// Of the region, for a percentage.
    length: Option<Size>,
}

impl Ratchet {
    /// `images` is all of the file's, and `report` has passed.
    pub fn new(images: &[ImageConfig], report: &Report, margin: Margin) -> Self {
        let mut ratchet = Self::default();
        for entry in entries(images) {
            let measured = |config: &&ImageConfig| {
                let image = report.images.iter().find(|image| image.name == config.name)?;
                use_under(entry.place, config, image)
            };
            let uses: Vec<_> = entry.images.iter().filter_map(measured).collect();
            if uses.len() == entry.images.len() {
                ratchet.lowered.extend(lower(&entry, &uses, margin));
            } else if !uses.is_empty() {
                ratchet.notes.push(format!(
                    "the budget for {} in [defaults] stays, since it also holds for images that \
                     this run leaves out",
                    entry.what
                ));
            }
        }
        let outgrown = report.images.iter().flat_map(|image| {
            image.regions.iter().filter_map(|row| ratchet.outgrown_warning(image, row))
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

    /// Makes `report` show the budgets that the file has now.
    pub fn apply_to_report(&self, report: &mut Report, images: &[ImageConfig]) {
        for image in &mut report.images {
            let length_of = |name: &str| image.regions.iter().find(|row| row.name == name)?.length;
            for group in &mut image.groups {
                if let Some(max) = self.new_size(&group.place, length_of(&group.region)) {
                    group.max = Some(max);
                    (group.left, group.over) = regions::margin(group.used, group.max);
                }
            }
            for row in &mut image.regions {
                if let Some(max) = self.new_size(&row.max_place, row.length) {
                    *row = regions::with_max(std::mem::take(row), Some(max));
                }
            }
            let config = images.iter().find(|config| config.name == image.name);
            let max_bin = config.and_then(|config| config.max_bin.as_ref());
            if let Some(max) = max_bin.and_then(|max| self.new_size(&max.place, None)) {
                image.max_bin = Some(max);
                image.bin_left = image.bin_size.map(|size| max - size);
            }
        }
    }

    fn new_size(&self, place: &Place, length: Option<Size>) -> Option<Size> {
        self.lowered.iter().find(|it| it.place.offset() == place.offset())?.new.of(length)
    }

    fn outgrown_warning(&self, image: &ImageReport, row: &RegionRow) -> Option<String> {
        let (warn, max) = (row.warn?, self.new_size(&row.max_place, row.length)?);
        (warn >= max).then(|| {
            format!(
                "`warn` for {} of {} is {}, so `max` now fails before it warns; set it under {}",
                row.name,
                image.name,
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
        for (what, amount, place) in regions.chain(groups).chain(flat_binary) {
            let Some(offset) = place.offset() else { continue };
            let entry =
                entries.entry(offset).or_insert(Entry { what, amount, place, images: vec![] });
            entry.images.push(image);
        }
    }
    entries.into_values()
}

fn use_under(place: &Place, config: &ImageConfig, image: &ImageReport) -> Option<Use> {
    let is_here = |other: &Place| other.offset() == place.offset();
    if config.max_bin.as_ref().is_some_and(|max| is_here(&max.place)) {
        return Some(Use { bytes: image.bin_size?, length: None });
    }
    if let Some(group) = image.groups.iter().find(|group| is_here(&group.place)) {
        let region = image.regions.iter().find(|row| row.name == group.region)?;
        return Some(Use { bytes: group.used, length: region.length });
    }
    let region = image.regions.iter().find(|row| is_here(&row.max_place))?;
    Some(Use { bytes: region.used?, length: region.length })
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
