//! The command line of `init`.

use std::path::PathBuf;

use clap::Args;
use size_check_budget::config::Amount;

use crate::options::LinkOptions;

#[derive(Args)]
pub struct InitOptions {
    /// The linked ELFs [default: those found in this folder]
    pub elf: Vec<PathBuf>,
    /// The command that builds them [default: the one found]
    #[arg(last = true, value_name = "COMMAND")]
    pub build: Vec<String>,
    /// The image's name [default: that of its ELF]
    #[arg(long, value_name = "NAME")]
    pub image: Option<String>,
    /// Room above the use, as in 2K or 10% [default: 5%]
    #[arg(long, value_name = "SIZE")]
    pub margin: Option<Amount>,
    /// Measure the ELFs as they are
    #[arg(long)]
    pub no_build: bool,

    #[command(flatten)]
    pub link: LinkOptions,
    /// There is no script: budget sums of sections, not regions
    #[arg(long, conflicts_with = "script", help_heading = "Link")]
    pub no_script: bool,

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
