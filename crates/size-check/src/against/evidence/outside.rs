//! Picks, from the paths that a build has shown, those that its commit does not fix.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use size_check_base::ShowPath;

use super::{Evidence, Scene};
use crate::against::provenance::is_build_file;
use crate::against::trees::{is_input, stem};
use crate::build::cargo::is_download;
use crate::build::paths::has_extension;
use crate::store::inputs::files_below;
use crate::system::files::resolved;

const NOT_FILES: &[&str] = &["/dev", "/proc", "/sys", "/run"];
/// A build that names one of these means a few files in it, which the other evidence shows.
const SYSTEM_FOLDERS: &str = "/bin /sbin /lib /lib64 /etc /opt /var /tmp /mnt /srv /home /usr \
    /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/share /usr/include /usr/local /usr/local/bin \
    /usr/local/sbin /usr/local/lib /usr/local/share /nix /nix/store";

/// `store` is the store's own folder. The error says why the build cannot be trusted to repeat.
pub fn to_watch(evidence: &Evidence, store: &Path) -> Result<BTreeSet<PathBuf>, String> {
    let scene = &evidence.scene;
    let outside = |path: &PathBuf| scene.outside(path).filter(|it| !it.starts_with(store));
    let mut files: BTreeSet<_> =
        evidence.used.iter().filter(|it| it.is_file()).filter_map(outside).collect();
    let mut watched = BTreeSet::new();
    let mut last_folder: Option<PathBuf> = None;
    for path in evidence.named.iter().filter_map(outside).collect::<BTreeSet<_>>() {
        if last_folder.as_ref().is_some_and(|folder| path.starts_with(folder)) {
            continue;
        }
        files.extend(tools_beside(&path));
        if path.is_file() {
            files.insert(path);
        } else if !path.exists() {
            // A pattern or a comment may look like a path too.
            let could_appear = |folder: &Path| folder.is_dir() && folder.parent().is_some();
            watched.extend(path.parent().is_some_and(could_appear).then_some(path));
        } else if path.is_dir() && !scene.is_too_wide(&path) {
            let below = files_below(&path).ok_or_else(|| {
                format!("its build names `{}`, which cannot be watched whole", path.shown())
            })?;
            below.iter().try_for_each(|file| evidence.refuse_stale_object(file))?;
            if below.iter().any(|file| scene.has_written(file)) {
                // The build's logs and objects go there, and would differ every time.
                files.extend(below.into_iter().filter(|file| is_source_of_build(file)));
            } else {
                watched.insert(path.clone());
            }
            last_folder = Some(path);
        }
    }
    for file in files {
        evidence.refuse_stale_object(&file)?;
        if !scene.has_written(&file) {
            watched.insert(file);
        } else if is_source_of_build(&file) {
            return Err(format!("`{}` changed while it was built", file.shown()));
        }
    }
    Ok(watched)
}

impl Evidence {
    /// Objects outside the tree outlive it, and may be left from any commit.
    fn refuse_stale_object(&self, file: &Path) -> Result<(), String> {
        let is_stale = self.scene.is_in_place()
            && has_extension(file, &["o", "obj"])
            && self.source_stems.contains(&stem(file))
            && !self.scene.has_written(file);
        match is_stale {
            true => Err(format!("`{}` is left from an earlier build", file.shown())),
            false => Ok(()),
        }
    }
}

impl Scene {
    /// The path to watch, unless it is the commit's own, the build's own, or never changes.
    fn outside(&self, path: &Path) -> Option<PathBuf> {
        let real = resolved(path);
        let is_own = match self.is_in_place() {
            true => {
                real.starts_with(&self.top) && !self.installed.iter().any(|it| real.starts_with(it))
            }
            // The worktree is alone in its temporary folder.
            false => {
                real.starts_with(self.top.parent()?)
                    || real.strip_prefix(&self.checkout).is_ok_and(|it| self.top.join(it).exists())
            }
        };
        let is_file = !NOT_FILES.iter().any(|it| path.starts_with(it) || real.starts_with(it));
        // As it was named, so that a link that is pointed at another version is noticed.
        let named = if path.starts_with(&self.top) { real } else { path.to_owned() };
        (!is_own && is_file && !is_download(path)).then_some(named)
    }

    /// What holds a whole tree or a home folder holds much else too.
    fn is_too_wide(&self, folder: &Path) -> bool {
        let real = resolved(folder);
        let homes = std::env::home_dir().map(|home| resolved(&home));
        [&self.top, &self.checkout].into_iter().chain(&homes).any(|it| it.starts_with(&real))
            || real == resolved(&std::env::temp_dir())
            || SYSTEM_FOLDERS.split(' ').any(|system| real == Path::new(system))
    }
}

/// For `bin/arm-none-eabi-gcc` or `bin/arm-none-eabi-`, the linker and the other tools of that name.
fn tools_beside(path: &Path) -> Vec<PathBuf> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let prefix = name.rfind('-').map(|dash| &name[..=dash]);
    let folder = path.parent().filter(|folder| folder.ends_with("bin"));
    let Some((prefix, folder)) = prefix.zip(folder) else { return Vec::new() };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let tools = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    tools.map(|entry| entry.path()).filter(|path| path.is_file()).collect()
}

fn is_source_of_build(file: &Path) -> bool {
    (is_input(file) && !has_extension(file, &["o"])) || is_build_file(file)
}
