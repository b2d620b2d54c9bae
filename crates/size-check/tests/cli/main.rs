//! The command line as its users meet it: bad files, budgets.toml, builds and report files.

mod bad_files;
mod builds;
mod config;
mod docs;
mod limits;
mod names;
mod output;
#[path = "../review/support.rs"]
pub mod support;
