//! The commits that `history` is about.

use std::path::Path;

use size_check_base::Problem;
use size_check_report::timeline::Commit;

use crate::git::{self, FULL_HISTORY, git};
use crate::store::CommitId;
use crate::system::terminal::tell;

const DEFAULT_COUNT: usize = 20;
const MOST_COMMITS: usize = 20_000;
/// How far to look ahead of the range for a commit that builds. All the earlier ones may fail.
const MOST_AHEAD: usize = 20;

pub struct Range {
    /// The oldest first.
    pub commits: Vec<Listed>,
    /// Those ahead of them, the nearest first.
    pub ahead: Vec<Listed>,
}

pub struct Listed {
    pub id: CommitId,
    pub shown: Commit,
}

impl Range {
    /// A `limit` of 0 is none.
    pub fn list(
        checkout: &Path,
        range: Option<&str>,
        limit: Option<usize>,
    ) -> Result<Self, Problem> {
        let range = range.unwrap_or("HEAD");
        let is_shallow = || {
            git(checkout, &[&"rev-parse", &"--is-shallow-repository"]).is_ok_and(|it| it == "true")
        };
        if range.contains("...") {
            let message = format!("`{range}` has the commits of two branches");
            return Err(Problem::new(message).help("write it with two dots"));
        }
        let count = match limit {
            None if !range.contains("..") => DEFAULT_COUNT,
            None | Some(0) => usize::MAX,
            Some(count) => count,
        };
        let mut commits = log(checkout, range, count.min(MOST_COMMITS + 1)).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.lines().next().unwrap_or("").trim_start_matches("fatal: ");
            let help = "give a range such as `v1.0..HEAD`, or one revision";
            Problem::new(format!("git cannot list `{range}`: {cause}")).help(if is_shallow() {
                FULL_HISTORY
            } else {
                help
            })
        })?;
        if commits.len() > MOST_COMMITS {
            let message = format!("`{range}` has more commits than the limit of {MOST_COMMITS}");
            return Err(Problem::new(message).help("give a shorter range, or -n"));
        }
        commits.reverse();
        let first = commits.first().ok_or_else(|| {
            Problem::new(format!("`{range}` has no commits")).help("the older end comes first")
        })?;
        let ahead = log(checkout, &first.id.hash, MOST_AHEAD + 1).unwrap_or_default();
        if ahead.len() < 2 && is_shallow() {
            tell(&format!("this clone ends at {}; {FULL_HISTORY}", first.shown.short_id()));
        }
        Ok(Self { commits, ahead: ahead.into_iter().skip(1).collect() })
    }
}

/// The newest first.
fn log(checkout: &Path, range: &str, count: usize) -> anyhow::Result<Vec<Listed>> {
    // Unlike `git log`, this prints the same under any settings of the user's.
    let mut command =
        git::command(checkout, &[&"rev-list", &"--first-parent", &"--encoding=UTF-8"]);
    command.args(["--date=short", "--format=%ct %cd %s", &format!("--max-count={count}")]);
    let listed = git::run(command.args(["--end-of-options", range, "--"]), "")?;
    let lines: Vec<_> = listed.split('\n').collect();
    let commits = lines.chunks_exact(2).filter_map(|pair| {
        let hash = pair[0].strip_prefix("commit ")?.to_owned();
        let mut fields = pair[1].splitn(3, ' ');
        let (time, day) = (fields.next()?.parse().ok()?, fields.next()?.to_owned());
        let subject = fields.next().unwrap_or("").to_owned();
        Some(Listed {
            shown: Commit { id: hash.clone(), subject, time, day },
            id: CommitId { hash, time },
        })
    });
    Ok(commits.collect())
}
