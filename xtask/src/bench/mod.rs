//! `cargo xtask bench`: the source of the speed figures in docs/figures.md.

mod history;
mod peers;
mod scale;
mod timing;

use std::env;

use anyhow::Result;

use crate::tool::{Tool, repository};

pub fn run() -> Result<()> {
    let repository = repository();
    let target = repository.join("target");
    Tool::on_path("cargo", "Rust").run(|cargo| {
        cargo.args(["build", "--release", "--package", "size-check", "--target-dir"]);
        cargo.arg(&target).current_dir(&repository)
    })?;
    let size_check = target.join("release").join(executable("size-check"));
    peers::run(&repository, &target.join("bench/peers"), &size_check)?;
    history::run(&target.join("bench/history"), &size_check)?;
    scale::run(&repository, &target.join("bench/scale"), &size_check)
}

fn executable(name: &str) -> String {
    format!("{name}{}", env::consts::EXE_SUFFIX)
}
