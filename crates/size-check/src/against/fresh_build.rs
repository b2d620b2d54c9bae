//! Stores the checkout's own build, where that is what a worktree of its commit would give.
//!
//! make does not notice every change, and an ignored file may steer a build. So the checkout must
//! hold the commit and nothing else when the build starts, as it does in CI.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;
use std::{env, fs};

use size_check_base::{Problem, ShowPath};
use size_check_budget::config::ImageConfig;
use size_check_budget::stored::Digest;

use super::Repository;
use super::evidence::{Evidence, Scene};
use super::saved::{Saved, subjects};
use crate::build::paths::has_extension;
use crate::git::git;
use crate::options::Options;
use crate::project::{Building, Loaded, Project};
use crate::store::{CommitId, Folder};
use crate::system::files::{self, resolved};
use crate::system::terminal::tell;

/// What an editor or a desktop leaves, and no build reads.
const LITTER: &[&str] = &[".vscode", ".idea", ".DS_Store", "Thumbs.db", "__pycache__"];

pub struct FreshBuild {
    repository: Repository,
    commit: CommitId,
    tracked: Tracked,
    started: SystemTime,
    subjects: HashMap<String, Digest>,
    noted: Mutex<Noted>,
}

struct Noted {
    evidence: Evidence,
    /// Or why one of them must not be stored.
    images: Result<Vec<(Digest, Saved)>, String>,
}

/// The files of the commit and of its submodules, from the top of the checkout.
#[derive(Default)]
struct Tracked {
    files: Vec<PathBuf>,
    links: Vec<PathBuf>,
}

impl FreshBuild {
    /// To be called ahead of the builds of `images`. `own_files` are size-check's, such as reports.
    pub fn expect<'a>(
        project: &Project,
        options: &Options,
        images: &[&ImageConfig],
        own_files: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<Option<Self>, Problem> {
        let builds = matches!(project.building, Building::InPlace)
            && images.iter().any(|image| !image.build.is_empty());
        let config = project.config_path.as_ref().filter(|_| builds && !options.changes_images());
        let Some(config) = config.filter(|it| files::depth_in_checkout(&resolved(it)).is_some())
        else {
            return Ok(None);
        };
        // This is so for most runs at a desk, which then cost no call of git.
        let built = images.iter().filter(|it| !it.build.is_empty()).flat_map(|it| &it.elf);
        let is_left =
            built.map(|elf| resolved(&elf.value)).any(|it| it.exists() && !is_cached(&it));
        let repository = (!is_left || is_in_ci()).then(|| Repository::of(config).ok()).flatten();
        let Some(repository) = repository else { return Ok(None) };
        let Some(store) = Folder::locate(&repository.git_folder)? else { return Ok(None) };
        let Ok(commit) = repository.commit("HEAD") else { return Ok(None) };

        let installed = installed_in(&repository.checkout);
        let harmless = own_files.map(|path| resolved(path)).chain([store.path.clone()]);
        let harmless: Vec<_> = harmless.chain(installed.iter().cloned()).collect();
        let mut tracked = Tracked::default();
        let pristine = tracked.add_pristine(&repository.checkout, Path::new(""), &harmless);
        let pristine = pristine.and_then(|()| match is_left {
            true => Err("its ELF is left from an earlier build".into()),
            false => Ok(()),
        });
        if let Err(doubt) = pristine {
            explain(&doubt);
            return Ok(None);
        }
        let names = images.iter().map(|image| image.name.clone());
        let subjects = subjects(&repository.config, images.iter().copied(), |_| false);
        let (checkout, started) = (repository.checkout.clone(), files::now());
        let evidence = Evidence::new(Scene { top: checkout.clone(), checkout, started, installed });
        let noted = Mutex::new(Noted { evidence, images: Ok(Vec::new()) });
        let subjects = names.zip(subjects).collect();
        Ok(Some(Self { repository, commit, tracked, started, subjects, noted }))
    }

    pub fn note(&self, loaded: &Loaded) {
        let (checkout, subject) = (&self.repository.checkout, self.subjects[&loaded.config.name]);
        let noted = || self.noted.lock().expect("no holder panics");
        if let Some(path) = self.leftover(loaded) {
            noted().images = Err(format!("`{}` is left from an earlier build", path.shown()));
            return;
        }
        // A link that did not fit wrote no ELF, so nothing shows that this run made it.
        let saved = Saved::of(loaded, checkout, checkout).ok();
        let Some(saved) = saved.filter(|it| !it.measurement.has_overflowed) else { return };
        let Noted { evidence, images } = &mut *noted();
        evidence.add_image(loaded);
        if let Ok(images) = images {
            images.push((subject, saved));
        }
    }

    /// A target folder may be older than this run, but not what the commit's own code makes in it.
    fn leftover(&self, loaded: &Loaded) -> Option<PathBuf> {
        let is_committed = |elf: &PathBuf| {
            let elf = resolved(elf);
            let inside = elf.strip_prefix(&self.repository.checkout);
            inside.is_ok_and(|elf| self.tracked.files.iter().any(|file| file == elf))
        };
        let elf = loaded.elf_path.clone().filter(|elf| !is_committed(elf));
        let scripts = loaded.cargo().into_iter().flat_map(|cargo| cargo.local_script_outputs());
        let is_old = |path: &PathBuf| files::date(path).is_some_and(|date| date < self.started);
        elf.into_iter().chain(scripts).find(is_old)
    }

    pub fn store(self) -> Result<(), Problem> {
        let Noted { mut evidence, images } = self.noted.into_inner().expect("no holder panics");
        let images = images.inspect_err(|doubt| explain(doubt)).unwrap_or_default();
        if images.is_empty() {
            return Ok(());
        }
        let Some(store) = self.repository.open_store()? else { return Ok(()) };
        let checkout = &self.repository.checkout;
        // Where the file system records reads, that of budgets.toml shows.
        let records_reads = was_read(&checkout.join(&self.repository.config));
        let is_read = |file: &&PathBuf| !records_reads || was_read(&checkout.join(file));
        let read: Vec<_> = self.tracked.files.iter().filter(is_read).collect();
        let head = self.repository.commit("HEAD").map(|head| head.hash);
        let is_clean = status(checkout, &["--untracked-files=no"]).is_ok_and(|it| it.is_empty());
        if !is_clean || head.ok().as_ref() != Some(&self.commit.hash) {
            explain("the checkout changed while it was built");
            return Ok(());
        }
        evidence.add_tree(read.into_iter(), &self.tracked.links);
        match evidence.watch(&store, &self.commit) {
            Ok(watched) => {
                images.iter().for_each(|(it, saved)| watched.keep(&store, *it, Ok(saved)))
            }
            Err(doubt) => explain(&doubt),
        }
        Ok(())
    }
}

impl Tracked {
    /// Adds the repository at `folder`. The error says how it differs from its commit.
    fn add_pristine(
        &mut self,
        checkout: &Path,
        folder: &Path,
        harmless: &[PathBuf],
    ) -> Result<(), String> {
        let top = checkout.join(folder);
        let shown = |path: &str| folder.join(path).shown();
        let changes = status(&top, &["--untracked-files=normal", "--ignored=matching"])?;
        for (state, path) in changes.split('\0').filter_map(|entry| entry.split_at_checked(3)) {
            if !["?? ", "!! "].contains(&state) {
                return Err(format!("`{}` differs from the commit", shown(path)));
            } else if !is_harmless(&top.join(path.trim_end_matches('/')), harmless) {
                return Err(format!("`{}` is no part of the commit", shown(path)));
            }
        }
        let listed =
            git(&top, &[&"ls-files", &"--stage", &"-v", &"-z"]).map_err(|it| it.to_string())?;
        for (details, path) in listed.split('\0').filter_map(|entry| entry.split_once('\t')) {
            match details.get(..5) {
                Some("H 100") => self.files.push(folder.join(path)),
                Some("H 120") => self.links.push(folder.join(path)),
                Some("H 160") if !top.join(path).join(".git").exists() => {}
                Some("H 160") => self.add_pristine(checkout, &folder.join(path), harmless)?,
                _ => return Err(format!("git does not look for changes in `{}`", shown(path))),
            }
        }
        Ok(())
    }
}

fn status(repository: &Path, options: &[&str]) -> Result<String, String> {
    let mut command = crate::git::command(repository, &[&"--no-optional-locks", &"status"]);
    command.args(["--porcelain", "-z", "--ignore-submodules=untracked"]).args(options);
    crate::git::run(&mut command, "").map_err(|error| error.to_string())
}

/// A Cargo.lock is watched as an input, and cargo's own checks keep its target folder sound.
fn is_harmless(path: &Path, known: &[PathBuf]) -> bool {
    let is_folder = fs::symlink_metadata(path).is_ok_and(|it| it.is_dir());
    let has_only_such = || {
        let entries = fs::read_dir(path);
        entries.is_ok_and(|mut all| all.all(|it| it.is_ok_and(|it| is_harmless(&it.path(), known))))
    };
    known.iter().any(|it| path.starts_with(it))
        || LITTER.iter().chain(&["Cargo.lock"]).any(|name| path.ends_with(name))
        || has_extension(path, &["swp"])
        || (is_folder && (path.join("CACHEDIR.TAG").exists() || has_only_such()))
}

fn is_cached(path: &Path) -> bool {
    path.ancestors().any(|folder| folder.join("CACHEDIR.TAG").exists())
}

/// The toolchains and the like that a CI job has put into the checkout, and that a base's build
/// uses from there too.
fn installed_in(checkout: &Path) -> Vec<PathBuf> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let programs =
        env::split_paths(&search_path).filter(|it| it.is_absolute() && it.ends_with("bin"));
    let homes =
        ["CARGO_HOME", "RUSTUP_HOME"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let folders = programs.map(|bin| bin.with_file_name("")).chain(homes).map(|it| resolved(&it));
    let has_no_commit = |it: &PathBuf| git(it, &[&"ls-files"]).is_ok_and(|all| all.is_empty());
    folders.filter(|it| it.starts_with(checkout) && it != checkout).filter(has_no_commit).collect()
}

/// Whether it was read at any time since it was written.
fn was_read(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.accessed().ok() > it.modified().ok())
}

fn is_in_ci() -> bool {
    env::var_os("CI").is_some()
}

/// At a desk the checkout is seldom pristine, and nobody expects the build to be stored.
fn explain(doubt: &str) {
    if is_in_ci() {
        tell(&format!("this build is not stored for later runs: {doubt}"));
    }
}
