//! Finds the base's budgets.toml, and in it the older form of each of today's images.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use size_check_base::Problem;
use size_check_budget::config::ImageConfig;

use super::trees::Trees;
use crate::git::git;
use crate::project::Project;
use crate::system::files;

type SameImage<'a> = &'a dyn Fn(&ImageConfig, &ImageConfig) -> bool;

pub struct BaseConfig {
    /// Where the file is in the base's tree, or would be.
    pub path: PathBuf,
    /// Empty if the base has no such file.
    pub images: Vec<ImageConfig>,
    /// Today's images, with their paths in the base's tree.
    pub borrowed: Vec<ImageConfig>,
    pub has_folder: bool,
}

impl BaseConfig {
    /// `own` is today's file, from the top of the checkout.
    pub fn find(trees: &Trees, own: &Path) -> Result<Self, Vec<Problem>> {
        let folder = own.parent().unwrap_or(Path::new(""));
        let older = (!trees.worktree.join(own).exists()).then(|| older_folder(trees, folder));
        let folder = trees.worktree.join(older.flatten().as_deref().unwrap_or(folder));
        let (has_folder, path) =
            (folder.is_dir(), folder.join(own.file_name().unwrap_or_default()));
        // Today's paths may lead out of it again, as `..` does.
        std::fs::create_dir_all(folder).ok();
        let parse = |source: &Path| size_check_budget::parse_config(&path, &files::map(source)?);
        let images = if path.exists() { parse(&path)? } else { Vec::new() };
        Ok(Self { borrowed: parse(&trees.checkout.join(own))?, images, has_folder, path })
    }

    /// With no tree: `text` is the base's file in the place of today's, if it has one there.
    pub fn in_place_of(project: &Project, text: Option<&[u8]>) -> Result<Self, Vec<Problem>> {
        let path = project.config_path.clone().unwrap_or_default();
        let images = text.map(|text| size_check_budget::parse_config(&path, text)).transpose()?;
        let (images, borrowed) = (images.unwrap_or_default(), project.images.clone());
        Ok(Self { path, images, borrowed, has_folder: true })
    }

    /// The older form of `today`: its namesake or its renamed self, or with no file today's own.
    pub fn form_of(&self, today: &ImageConfig, known: &[ImageConfig]) -> Option<&ImageConfig> {
        let all = if self.images.is_empty() { &self.borrowed } else { &self.images };
        all.iter().find(|old| old.name == today.name).or_else(|| self.with_output_of(today, known))
    }

    pub fn is_borrowed(&self, image: &ImageConfig) -> bool {
        self.images.iter().all(|own| own.name != image.name)
    }

    /// The base's image that writes the same file as `today`, or is built by the same command.
    pub fn with_output_of(
        &self,
        today: &ImageConfig,
        known: &[ImageConfig],
    ) -> Option<&ImageConfig> {
        let elf = |image: &ImageConfig| {
            Some(image.elf.as_ref()?.value.strip_prefix(&image.folder).ok()?.to_owned())
        };
        let build = |image: &ImageConfig| {
            let words: Vec<_> = image.build.iter().map(|command| command.value.clone()).collect();
            (words, image.env.clone(), image.bin.as_ref().map(|bin| bin.value.clone()))
        };
        let is_gone = |old: &&ImageConfig| known.iter().all(|new| new.name != old.name);
        let gone: Vec<_> = self.images.iter().filter(is_gone).collect();
        // Boards may share an output path, and one command may build several images.
        let tests: [SameImage; 3] = [
            &|old, new| elf(old) == elf(new) && build(old) == build(new),
            &|old, new| elf(old).is_some() && elf(old) == elf(new),
            &|_, _| self.images.len() == 1,
        ];
        tests.iter().find_map(|is_same| {
            let mut matches = gone.iter().filter(|old| is_same(old, today));
            let old = *matches.next().filter(|_| matches.next().is_none())?;
            (known.iter().filter(|new| is_same(old, new)).count() == 1).then_some(old)
        })
    }
}

/// Where the files of today's `folder` lay in the base, if they have moved since.
fn older_folder(trees: &Trees, folder: &Path) -> Option<PathBuf> {
    let listed = git(&trees.checkout.join(folder), &[&"ls-files", &"-zco", &"--exclude-standard"]);
    let listed = listed.ok()?;
    let mut todays: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in listed.split('\0').map(Path::new) {
        todays.entry(file.file_name()).or_default().push(file);
    }
    let mut votes: BTreeMap<&Path, usize> = BTreeMap::new();
    for old in &trees.files {
        let has_left = !trees.checkout.join(old).exists();
        for new in todays.get(&old.file_name()).into_iter().flatten().filter(|it| old.ends_with(it))
        {
            let top = old.ancestors().nth(new.components().count())?;
            *votes.entry(top).or_default() += usize::from(has_left || top == folder);
        }
    }
    let most = votes.into_iter().max_by_key(|&(top, count)| (count, top == folder));
    most.filter(|&(_, count)| count > 0).map(|(top, _)| top.to_owned())
}
