//! One measured image on its way into the store, or out of it.

use std::path::Path;
use std::sync::Arc;

use size_check_base::{Problem, Size};
use size_check_budget::config::ImageConfig;
use size_check_budget::stored::{Digest, Measurement, OwnPath, Record, recipe_of};
use size_check_budget::{Baseline, BaselineImage};
use size_check_elf::Elf;
use size_check_report::PerImage;

use crate::project::{self, Loaded};
use crate::store::{CommitId, Miss, Store};

pub struct Saved {
    /// It has no name, so that commits and images with the same contents share one file.
    pub image: BaselineImage,
    pub measurement: Measurement,
    /// The baseline's file. None if it is stored already, or too large for one.
    bytes: Option<Vec<u8>>,
}

/// What the store must watch for one commit's builds.
pub struct Watched {
    pub commit: CommitId,
    pub inputs: Digest,
    pub tags: Option<Digest>,
}

impl Saved {
    /// `top` is the tree that it was built in.
    pub fn of(loaded: &Loaded, top: &Path, checkout: &Path) -> Result<Self, Vec<Problem>> {
        let PerImage { about, answer } = loaded.ask(&[], |image, about| {
            let saved = BaselineImage { name: None, ..project::saved(image, loaded.config)? };
            let bytes = Baseline { images: vec![saved.clone()] }.to_bytes().ok();
            let digest = Digest::of(bytes.as_deref().unwrap_or_default());
            let mut measurement =
                Measurement::new(image, about.figures.get_or_insert_default(), digest);
            measurement.own_path = own_path(image.layout().elf, top, checkout);
            Ok(Self { image: saved, measurement, bytes })
        });
        answer.ok_or(about.problems)
    }

    pub fn recall(store: &Store, measurement: Measurement) -> Result<Self, Miss> {
        let mut image = store.folder.baseline(measurement.baseline)?.images.swap_remove(0);
        measurement.restore_origins(Arc::make_mut(&mut image.contents));
        Ok(Self { image, measurement, bytes: None })
    }
}

impl Watched {
    /// `result` is the image, or why it did not build.
    pub fn keep(&self, store: &Store, subject: Digest, result: Result<&Saved, &str>) {
        result.ok().and_then(|it| it.bytes.as_deref()).inspect(|it| store.folder.put_baseline(it));
        let result = result.map(|saved| saved.measurement.clone()).map_err(str::to_owned);
        store.keep(&self.commit, subject, &Record { inputs: self.inputs, tags: self.tags, result });
    }
}

/// What the store knows each of `images` by, when they are built in this order from the
/// budgets.toml at `path`. A commit fixes its own file, so only a borrowed image adds its recipe.
pub fn subjects<'a>(
    path: &Path,
    images: impl IntoIterator<Item = &'a ImageConfig>,
    is_borrowed: impl Fn(&ImageConfig) -> bool,
) -> Vec<Digest> {
    let mut done: Vec<(Option<&Path>, Digest)> = Vec::new();
    for image in images {
        // Builds into one folder may leave objects for each other.
        let folder = image.elf.as_ref().and_then(|elf| elf.value.parent());
        let ahead = done.iter().rfind(|(other, _)| folder.is_some() && *other == folder);
        let recipe = is_borrowed(image).then(|| recipe_of(image));
        done.push((folder, Digest::of(&(path, &image.name, recipe, ahead.map(|it| it.1)))));
    }
    done.into_iter().map(|(_, subject)| subject).collect()
}

fn own_path(elf: &Elf, top: &Path, checkout: &Path) -> Option<OwnPath> {
    const WORST_PADDING: usize = 7;
    let [own, users] = [top, checkout].map(|it| it.as_os_str().as_encoded_bytes());
    let sections = elf.loaded_sections().map(|(section, _)| section.contents_at(section.run));
    let count: usize = sections.map(|bytes| memchr::memmem::find_iter(bytes, own).count()).sum();
    let longer = own.len().saturating_sub(users.len());
    (count > 0).then(|| OwnPath {
        checkout_length: users.len(),
        surplus: Size(if longer == 0 { 0 } else { (count * (longer + WORST_PADDING)) as u64 }),
        is_of_checkout: top == checkout,
    })
}
