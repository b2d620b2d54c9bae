//! The repository's tags, for a build that puts `git describe` into its firmware.

use std::path::Path;

use size_check_budget::stored::Digest;

use crate::git::git;

/// For each time at which a commit was tagged, the digest of the tags up to then.
pub struct Tags(Vec<(i64, Digest)>);

impl Tags {
    pub fn list(checkout: &Path) -> Self {
        // An annotated tag has the date with a star, and a plain one the other.
        let format =
            "--format=%(committerdate:unix)%(*committerdate:unix) %(objectname) %(refname)";
        let listed = git(checkout, &[&"for-each-ref", &format, &"refs/tags"]).unwrap_or_default();
        let tags = listed.lines().filter_map(|line| line.split_once(' '));
        let mut tags: Vec<_> = tags.map(|(time, tag)| (time.parse().unwrap_or(0), tag)).collect();
        tags.sort_unstable();
        let so_far = tags.into_iter().scan(Digest(0), |digest, (time, tag)| {
            *digest = Digest::of(&(*digest, tag));
            Some((time, *digest))
        });
        Self(so_far.collect())
    }

    /// A tag on a later commit cannot describe one that was made at `time`.
    pub fn up_to(&self, time: i64) -> Digest {
        let earlier = &self.0[..self.0.partition_point(|&(tagged, _)| tagged <= time)];
        earlier.last().map_or(Digest(0), |&(_, digest)| digest)
    }
}
