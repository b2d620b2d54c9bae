//! Builds of other commits than the checkout's: the merge base for `--against`, and a range for
//! `history`. Each is made in a temporary worktree, and only if the store lacks it.
//!
//! The user's build and another commit's must not touch each other. The other gets its own copy of
//! each path that can be seen ([`redirect`]). Then two checks look at what really happened:
//! [`damage`] for what it wrote, and [`provenance`] for what it read. [`evidence`] finds what it
//! read from outside its commit, which the store must watch.

mod base_images;
mod cargo_env;
mod damage;
mod evidence;
mod fresh_build;
mod isolated;
mod merge_base;
mod provenance;
mod redirect;
mod replay;
mod repository;
mod saved;
mod trees;
mod worktree;

pub use fresh_build::FreshBuild;
pub use merge_base::MergeBase;
pub use replay::{Found, Replay, Sampled};
pub use repository::Repository;
