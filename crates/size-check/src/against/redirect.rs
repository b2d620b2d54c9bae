//! Points the variables, the command and the links of the base's build at the base's own files.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use size_check_base::ShowPath;
use size_check_budget::config::ImageConfig;

use super::cargo_env;
use super::trees::{Trees, objects_in, stem};
use crate::system::files::resolved;
use crate::system::paths_in_text::absolute_paths;

pub struct Redirect<'a> {
    pub trees: &'a Trees<'a>,
    /// The user's ELF files, resolved.
    pub elf_paths: &'a [PathBuf],
    /// The paths that both builds are left with, such as a toolchain's.
    pub shared: BTreeSet<PathBuf>,
}

impl Redirect<'_> {
    /// The variables that the base's builds get in place of ours; None unsets one.
    pub fn variables(&mut self) -> Vec<(String, Option<String>)> {
        let mut changed = cargo_env::of_base(self.trees);
        for (name, value) in std::env::vars_os() {
            let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) else { continue };
            // These homes hold caches, and each command gets a `PWD` of its own.
            let is_exempt =
                ["HOME", "CARGO_HOME", "RUSTUP_HOME", "PWD", "OLDPWD"].contains(&&*name);
            if !is_exempt && changed.iter().all(|(known, _)| *known != name) {
                let moved = self.text(&value);
                changed.extend((moved != value).then_some((name, Some(moved))));
            }
        }
        changed
    }

    pub fn image(&mut self, image: &mut ImageConfig) {
        let words = image.build.iter_mut().flat_map(|command| &mut command.value);
        for text in words.chain(image.env.iter_mut().map(|(_, value)| value)) {
            *text = self.text(text);
        }
    }

    /// Deals with the base's links that lead out of its tree.
    pub fn links(&mut self, images: &[ImageConfig]) -> io::Result<()> {
        for link in self.trees.links.iter().map(|link| self.trees.worktree.join(link)) {
            let target = resolved(&link);
            let mut outputs = images.iter().flat_map(|image| &image.elf);
            if target.starts_with(self.trees.worktree) {
                continue;
            } else if outputs.any(|elf| elf.value.parent().is_some_and(|it| it.starts_with(&link)))
            {
                fs::remove_file(&link)?;
                fs::create_dir(&link)?;
            } else if let Some(_own) = self.path(&target) {
                #[cfg(unix)]
                fs::remove_file(&link).and_then(|()| std::os::unix::fs::symlink(_own, &link))?;
            }
        }
        Ok(())
    }

    fn text(&mut self, text: &str) -> String {
        let mut moved = text.to_owned();
        for range in absolute_paths(text, &self.trees.checkout.to_string_lossy()).into_iter().rev()
        {
            if let Some(own) = self.path(&resolved(Path::new(&text[range.clone()]))) {
                let slash = if text[range.clone()].ends_with('/') { "/" } else { "" };
                moved.replace_range(range, &format!("{}{slash}", own.shown()));
            }
        }
        moved
    }

    /// The base's counterpart of `path`. What the base lacks and no build writes has none.
    fn path(&mut self, path: &Path) -> Option<PathBuf> {
        let trees = self.trees;
        let holds_an_elf = self.elf_paths.iter().any(|elf| elf.starts_with(path));
        let own = match trees.in_checkout(path) {
            Some(inside) => {
                let own: PathBuf = trees.worktree.components().chain(inside.components()).collect();
                let is_output = || holds_an_elf || !path.exists() || self.holds_our_objects(path);
                (self.has_own(inside) || is_output()).then_some(own)
            }
            // Such as cargo's `--target-dir`.
            None => (holds_an_elf && path.join("CACHEDIR.TAG").exists())
                .then(|| trees.worktree.join("target")),
        };
        // The build may count on a folder that was made for it.
        own.as_ref().filter(|_| path.is_dir()).map(fs::create_dir_all);
        self.shared.extend(own.is_none().then(|| path.to_owned()));
        own
    }

    /// A folder for a download may be checked in with nothing but a README or a `.gitignore`.
    fn has_own(&self, path: &Path) -> bool {
        let is_placeholder = |file: &Path| ["", "readme"].contains(&&*stem(file).to_lowercase());
        let mut below =
            self.trees.files.range(path.to_owned()..).take_while(|it| it.starts_with(path));
        below.any(|file| file == path || !is_placeholder(file))
            || self.trees.links.iter().any(|link| link.starts_with(path))
    }

    /// A downloaded SDK has objects too, but few of them are named after the project's sources.
    fn holds_our_objects(&self, folder: &Path) -> bool {
        let (ours, others): (Vec<_>, Vec<_>) =
            objects_in(folder).partition(|object| self.trees.has_source_of(object));
        ours.len() > others.len()
    }
}
