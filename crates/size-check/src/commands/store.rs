//! `store`: shows the store of measured commits, and moves it to a git ref and back.

use std::path::Path;

use clap::{Args, Subcommand};
use size_check_base::{Problem, ShowPath, Size, count};
use size_check_budget::Status;
use size_check_budget::stored::{Record, Sealed};
use size_check_report::render_line;

use crate::against::Repository;
use crate::project::CONFIG_NAME;
use crate::store::Folder;
use crate::store::travel::{self, REF};
use crate::system::terminal::answer;

#[derive(Args)]
pub struct StoreOptions {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Write the store to refs/size-check/store, for you to push
    Save,
    /// Add to the store what refs/size-check/store has, once you have fetched it
    Load,
    /// Remove all that is stored
    Clear,
}

pub fn run(options: &StoreOptions) -> Status {
    answer(act(options.action.as_ref()).map(|line| render_line(&line) + "\n"))
}

fn act(action: Option<&Action>) -> Result<String, Problem> {
    let Repository { checkout, git_folder, .. } = Repository::of(Path::new(CONFIG_NAME))
        .map_err(|error| Problem::new(format!("the store needs a git repository: {error:#}")))?;
    let folder = Folder::locate(&git_folder)?
        .ok_or_else(|| Problem::new("there is no store, since SIZE_CHECK_STORE is `off`"))?;
    let failed =
        |verb: &str, error: anyhow::Error| Problem::new(format!("cannot {verb} {REF}: {error:#}"));
    let mut done = "";
    match action {
        None => {}
        Some(Action::Clear) => folder.clear()?,
        Some(Action::Save) => {
            travel::save(&folder, &checkout).map_err(|error| failed("write", error))?;
            done = "; saved to ";
        }
        Some(Action::Load) => {
            let is_there =
                travel::load(&folder, &checkout).map_err(|error| failed("read", error))?;
            // The first run of a CI job finds none.
            done = if is_there { "; loaded from " } else { "; there is no " };
            if folder.has_failed() {
                return Err(Problem::new(format!("{REF} could not be loaded whole")));
            }
            folder.prune();
        }
    }
    let files = folder.files();
    let builds = files.iter().filter(|file| file.name.ends_with(Record::EXTENSION)).count();
    let size: Size = files.iter().map(|file| file.size).sum();
    let (path, bound, name) =
        (folder.path.shown(), folder.bound, if done.is_empty() { "" } else { REF });
    let builds = count(builds, "build");
    Ok(format!("{path}: {builds} in {size}, of at most {bound}{done}{name}"))
}
