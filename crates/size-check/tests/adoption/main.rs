//! What a team meets when it takes size-check up: `init`, `--ratchet`, the schema, completions and
//! the CI recipes.

mod comment_script;
mod completions;
mod init_cargo;
mod init_cmake;
mod init_files;
mod init_make;
mod init_xtask;
mod ratchet;
mod schema;
mod stale_elf;
mod support;
