//! The budgets.toml that `init` adds images to. Its bytes stay as they are.

use std::path::{Path, PathBuf};

use size_check_base::Problem;
use size_check_budget::config::ImageConfig;
use size_check_budget::parse_config;

use super::draft::Draft;
use super::template;
use crate::project::CONFIG_NAME;
use crate::system::files::{self, resolved};
use crate::system::terminal::tell;

/// Empty for a file that `init` is about to make.
#[derive(Default)]
pub struct Existing {
    bytes: Vec<u8>,
    images: Vec<ImageConfig>,
}

impl Existing {
    pub fn read() -> Result<Self, Vec<Problem>> {
        let bytes = files::map(Path::new(CONFIG_NAME))?.to_vec();
        Ok(Self { images: parse_config(Path::new(CONFIG_NAME), &bytes)?, bytes })
    }

    pub fn is_new(&self) -> bool {
        self.images.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.images.iter().map(|image| image.name.as_str())
    }

    /// Leaves out the drafts that the file has. Boards may share an ELF's path, so one with a
    /// command from the user counts as new unless that is the same too.
    pub fn drop_known(&self, drafts: &mut Vec<Draft>, has_command: bool) -> Result<(), Problem> {
        drafts.retain(|draft| {
            let is_same = |image: &&ImageConfig| {
                let commands = image.build.iter().map(|command| &command.value);
                let is_built_alike = commands.eq(&draft.build.commands);
                let elf = image.elf.as_ref().map(|elf| resolved(&elf.value));
                elf == draft.elf.as_deref().map(resolved)
                    && (is_built_alike || (elf.is_some() && !has_command))
            };
            let known = self.images.iter().find(is_same).map(|image| &image.name);
            known.inspect(|name| tell(&format!("note: image `{name}` is there already"))).is_none()
        });
        let help = "`size-check --ratchet` tightens the budgets that it has";
        let problem = Problem::new(format!("there is no image to add to `{CONFIG_NAME}`"));
        if drafts.is_empty() { Err(problem.help(help)) } else { Ok(()) }
    }

    /// Makes each draft state the folders that `[defaults]` would otherwise change.
    pub fn pin_folders(&self, drafts: &mut [Draft]) -> Result<(), Vec<Problem>> {
        let text = self.with(&template::unmeasured(drafts));
        let images = parse_config(Path::new(CONFIG_NAME), &text)?;
        let pin = |own: &mut PathBuf, inherited: &Option<PathBuf>| {
            if own.as_os_str().is_empty() && inherited.is_some() {
                own.push(".");
            }
        };
        for (draft, image) in drafts.iter_mut().zip(&images[self.images.len()..]) {
            pin(&mut draft.link.folder, &image.link_dir);
            if !draft.build.commands.is_empty() {
                pin(&mut draft.build.folder, &image.build_dir);
            }
        }
        Ok(())
    }

    /// The file with `tables` at its end, in its own line endings.
    pub fn with(&self, tables: &str) -> Vec<u8> {
        let gap = match self.bytes.last() {
            None => "",
            Some(b'\n') => "\n",
            Some(_) => "\n\n",
        };
        let ending = if self.bytes.contains(&b'\r') { "\r\n" } else { "\n" };
        [&self.bytes[..], format!("{gap}{tables}").replace('\n', ending).as_bytes()].concat()
    }

    pub fn replace_with(&self, text: &[u8]) -> Result<(), Problem> {
        let path = Path::new(CONFIG_NAME);
        if self.is_new() {
            return files::create_atomically(path, text);
        }
        if *files::map(path)? != *self.bytes {
            let message = format!("`{CONFIG_NAME}` was edited meanwhile, so nothing is added");
            return Err(Problem::new(message).help("run init again"));
        }
        files::write_atomically(path, text)
    }
}
