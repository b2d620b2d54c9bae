//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use size_check_budget::config::Amount;
use size_check_report::Format;

/// Checks firmware against its size budgets, and for layouts that link and do not boot.
///
/// With no ELF, it checks every image of the nearest budgets.toml.
/// Exit status: 0 passed, 1 failed, 2 could not check.
#[derive(Parser)]
#[command(
    name = "size-check",
    version,
    args_conflicts_with_subcommands = true,
    verbatim_doc_comment
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show the memory regions of a script; needs no ELF
    Regions(Options),
    /// Show each LOAD segment with its sections
    Sections(Options),
    /// Explain a finding's code, or list the codes
    Explain { code: Option<String> },
}

#[derive(Args)]
pub struct Options {
    /// One linked ELF, to check with no budgets.toml
    pub elf: Option<PathBuf>,

    /// A linker script; repeatable
    #[arg(short = 'T', long, value_name = "FILE", help_heading = "Link")]
    pub script: Vec<PathBuf>,
    /// A folder to search for scripts; repeatable
    #[arg(short = 'L', long, value_name = "DIR", help_heading = "Link")]
    pub library_path: Vec<PathBuf>,
    /// A symbol that the link defined; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair, help_heading = "Link")]
    pub defsym: Vec<(String, String)>,
    /// GNU ld's map file, for its regions
    #[arg(long, value_name = "FILE", help_heading = "Link")]
    pub map: Option<PathBuf>,

    /// The budgets file [default: nearest budgets.toml]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["elf", "script", "map"], help_heading = "Budgets")]
    pub config: Option<PathBuf>,
    /// Check only this image; repeatable
    #[arg(long, value_name = "NAME", conflicts_with_all = ["elf", "script", "map"], help_heading = "Budgets")]
    pub image: Vec<String>,
    /// A region's budget, as in FLASH=240K; repeatable
    #[arg(long, value_name = "REGION=SIZE", value_parser = budget, help_heading = "Budgets")]
    pub max: Vec<(String, Amount)>,
    /// Skip the images' build commands
    #[arg(long, help_heading = "Budgets")]
    pub no_build: bool,
    /// Fail on warnings too
    #[arg(long, help_heading = "Budgets")]
    pub deny_warnings: bool,

    /// What goes to stdout: table, markdown or json
    #[arg(
        long,
        value_enum,
        default_value_t,
        ignore_case = true,
        hide_possible_values = true,
        hide_default_value = true,
        help_heading = "Output"
    )]
    pub format: FormatName,
    /// Also write a .md or .json file; repeatable
    #[arg(long, value_name = "FILE", value_parser = report_file, help_heading = "Output")]
    pub report: Vec<ReportFile>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum FormatName {
    #[default]
    Table,
    Markdown,
    Json,
}

#[derive(Clone)]
pub struct ReportFile {
    pub path: PathBuf,
    pub format: Format,
}

impl From<FormatName> for Format {
    fn from(name: FormatName) -> Self {
        match name {
            FormatName::Table => Self::Table,
            FormatName::Markdown => Self::Markdown,
            FormatName::Json => Self::Json,
        }
    }
}

fn pair(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

fn budget(text: &str) -> Result<(String, Amount), String> {
    let (region, size) = pair(text)?;
    Ok((region, size.parse()?))
}

pub fn report_file(text: &str) -> Result<ReportFile, String> {
    let path = PathBuf::from(text);
    let format = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "json" => Format::Json,
        Some(extension) if extension == "md" => Format::Markdown,
        _ => return Err("its name must end in .md or .json, which chooses the format".into()),
    };
    Ok(ReportFile { path, format })
}
