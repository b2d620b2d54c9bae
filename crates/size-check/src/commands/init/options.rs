//! The command line of `init`.

use std::path::PathBuf;

use clap::Args;
use size_check_budget::config::Amount;

use crate::options::pair;

#[derive(Args)]
pub struct InitOptions {
    /// The linked ELFs [default: those found in this folder]
    pub elf: Vec<PathBuf>,
    /// The command that builds them [default: the one found]
    #[arg(last = true, value_name = "COMMAND")]
    pub build: Vec<String>,
    /// Room above the use, as in 2K or 10% [default: 5%]
    #[arg(long, value_name = "SIZE")]
    pub margin: Option<Amount>,
    /// Measure the ELFs as they are
    #[arg(long)]
    pub no_build: bool,

    /// A linker script; repeatable
    #[arg(short = 'T', long, value_name = "FILE", help_heading = "Link")]
    pub script: Vec<PathBuf>,
    /// There is none: budget sums of sections, not regions
    #[arg(long, conflicts_with = "script", help_heading = "Link")]
    pub no_script: bool,
    /// A folder to search for scripts; repeatable
    #[arg(short = 'L', long, value_name = "DIR", help_heading = "Link")]
    pub library_path: Vec<PathBuf>,
    /// A symbol that the link defined; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair, help_heading = "Link")]
    pub defsym: Vec<(String, String)>,
    /// The link's map file
    #[arg(long, value_name = "FILE", help_heading = "Link")]
    pub map: Option<PathBuf>,

    /// Also set up `cargo xtask size-check`
    #[arg(long, help_heading = "Xtask")]
    pub xtask: bool,
    /// size-check's repository [default: this program's source]
    #[arg(long, value_name = "URL", requires = "xtask", help_heading = "Xtask")]
    pub git: Option<String>,
    /// Or a checkout of size-check, such as a submodule
    #[arg(long, value_name = "DIR", requires = "xtask", help_heading = "Xtask")]
    #[arg(conflicts_with = "git")]
    pub path: Option<PathBuf>,
}
