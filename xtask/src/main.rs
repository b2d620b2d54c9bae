//! `cargo xtask`: this repository's chores.

mod bench;
mod dead_code;
mod dist;
mod examples;
mod tool;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

const USAGE: &str = "\
Usage: cargo xtask TASK

Tasks:
  size-check [ARGS]     Run size-check; with no ARGS, on the images in budgets.toml
  build-examples [DIR]  Rebuild the examples' ELFs, in place or under DIR
  bench                 Time size-check beside other size tools
  dist                  Write the archive and the wheel of a release to target/dist";

/// size-check keeps status 1 for a firmware that fails its checks.
const COULD_NOT_RUN: u8 = 2;

fn main() -> ExitCode {
    let mut args = env::args_os().skip(1);
    let task = args.next().unwrap_or_default();
    let args: Vec<OsString> = args.collect();
    match (task.to_str(), args.as_slice()) {
        (Some("size-check"), _) => size_check::run(args),
        (Some("build-examples"), []) => finish(examples::build_all(None)),
        (Some("build-examples"), [out_dir]) if !is_option(out_dir) => {
            finish(examples::build_all(Some(Path::new(out_dir))))
        }
        (Some("bench"), []) => finish(bench::run()),
        (Some("dist"), []) => finish(dist::run()),
        (Some("help" | "--help" | "-h"), _) => {
            println!("{USAGE}");
            ExitCode::SUCCESS
        }
        _ => {
            eprintln!("{USAGE}");
            ExitCode::from(COULD_NOT_RUN)
        }
    }
}

fn is_option(arg: &OsString) -> bool {
    arg.as_encoded_bytes().starts_with(b"-")
}

fn finish(result: anyhow::Result<()>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(COULD_NOT_RUN)
        }
    }
}
