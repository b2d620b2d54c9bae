//! The command line as its users meet it: bad files, budgets.toml, builds, formats and CI recipes.

mod bad_files;
mod builds;
mod comment_script;
mod completions;
mod config;
mod docs;
mod formats;
mod limits;
mod names;
mod output;
mod ratchet;
mod schema;
mod stale_elf;
