//! The command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand};
use size_check_analysis::By;
use size_check_budget::config::Amount;
use size_check_budget::did_you_mean;
use size_check_report::Format;

/// Each format's name for `--format`, and its extension for `--report`.
const FORMATS: &[(&str, Option<&str>, Format)] = &[
    ("table", None, Format::Table),
    ("markdown", Some("md"), Format::Markdown),
    ("json", Some("json"), Format::Json),
    ("github", None, Format::Github),
    ("junit", Some("xml"), Format::Junit),
    ("html", Some("html"), Format::Html),
];

/// Checks firmware against its size budgets, and for layouts that do not boot.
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
    pub gate: GateOptions,
    #[command(flatten)]
    pub options: Options,
}

// Building every command's options would take a tenth of the gate's time. With `defer`, the doc
// comment of an options struct would replace its command's, so those structs have none.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show the memory regions of a script; needs no ELF
    Regions(Options),
    /// Show each LOAD segment with its sections
    Sections(Options),
    /// Show where the bytes went
    Top {
        #[command(flatten)]
        rows: RowOptions,
        #[command(flatten)]
        options: Options,
    },
    /// Show what changed between two builds
    Diff(DiffOptions),
    /// List the code and data that nothing reaches
    Unused {
        #[command(flatten)]
        options: Options,
        /// Objects and static libraries, beside the ELF or in its place
        #[arg(value_name = "OBJECT")]
        objects: Vec<PathBuf>,
        /// How many rows to show, or 0 for all
        #[arg(short = 'n', long, value_name = "COUNT", default_value_t = DEFAULT_ROWS)]
        #[arg(help_heading = "Output")]
        limit: usize,
    },
    /// Show the chain that keeps a symbol in the image
    Why {
        /// A plain or demangled name, or a pattern with * and ?
        symbol: String,
        #[command(flatten)]
        options: Options,
    },
    /// Explain a finding's code, or list the codes
    Explain { code: Option<String> },
    /// Write a first budgets.toml for the firmware in this folder
    Init(crate::init::InitOptions),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the JSON schema of budgets.toml
    Schema,
}

// Which images a command is about, and where its report goes.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = None)]
pub struct Options {
    /// One linked ELF [default: budgets.toml's images]
    pub elf: Option<PathBuf>,

    /// The budgets file [default: nearest budgets.toml]
    #[arg(long, value_name = "FILE", help_heading = "Images")]
    pub config: Option<PathBuf>,
    /// Only this image of budgets.toml; repeatable
    #[arg(long, value_name = "NAME", help_heading = "Images")]
    pub image: Vec<String>,
    /// Skip the images' build commands
    #[arg(long, help_heading = "Images")]
    pub no_build: bool,

    /// A linker script; repeatable
    #[arg(short = 'T', long, value_name = "FILE", help_heading = "Link")]
    pub script: Vec<PathBuf>,
    /// A folder to search for scripts; repeatable
    #[arg(short = 'L', long, value_name = "DIR", help_heading = "Link")]
    pub library_path: Vec<PathBuf>,
    /// A symbol that the link defined; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair, help_heading = "Link")]
    pub defsym: Vec<(String, String)>,
    /// The link's map file
    #[arg(long, value_name = "FILE", help_heading = "Link")]
    pub map: Option<PathBuf>,

    /// What goes to stdout
    #[arg(long, default_value = "table", ignore_case = true, help_heading = "Output")]
    #[arg(value_parser = choice(FORMATS.iter().map(|&(name, _, format)| (name, format))))]
    pub format: Format,
    /// Also write a file, in the format of its extension; repeatable
    #[arg(long, value_name = "FILE", value_parser = report_file, help_heading = "Output")]
    pub report: Vec<ReportFile>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Gate")]
pub struct GateOptions {
    /// A region's budget, as in FLASH=240K; repeatable
    #[arg(long, value_name = "REGION=SIZE", value_parser = budget)]
    pub max: Vec<(String, Amount)>,
    /// Fail on warnings too
    #[arg(long)]
    pub deny_warnings: bool,
    /// Measure growth against a saved baseline or an ELF
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Measure growth against a build of the merge base
    #[arg(long, value_name = "REV", conflicts_with = "baseline")]
    pub against: Option<String>,
    /// Save this build as a baseline
    #[arg(long, value_name = "FILE")]
    pub save_baseline: Option<PathBuf>,
    /// Lower each `max` in budgets.toml to today's use plus a margin
    #[arg(long, conflicts_with_all = ["elf", "max", "script", "map", "defsym"])]
    pub ratchet: bool,
    /// The margin, as in 2K or 3% of the use [default: 5%]
    #[arg(long, value_name = "SIZE", requires = "ratchet")]
    pub margin: Option<Amount>,
}

#[derive(Args)]
#[command(mut_arg("elf", |new| {
    new.value_name("NEW").help("The newer ELF or baseline [default: budgets.toml's images]")
}))]
pub struct DiffOptions {
    /// The older ELF or baseline
    pub old: PathBuf,
    /// The map file of the older ELF
    #[arg(long, value_name = "FILE", help_heading = "Link")]
    pub old_map: Option<PathBuf>,
    #[command(flatten)]
    pub rows: RowOptions,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Args)]
pub struct RowOptions {
    /// What a row is
    #[arg(long, value_name = "ROW", default_value = "symbol", ignore_case = true)]
    #[arg(value_parser = choice([
        ("symbol", By::Symbol),
        ("section", By::Section),
        ("file", By::File),
        ("library", By::Library),
    ]))]
    pub by: By,
    /// How many rows to show for each region, or 0 for all
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = DEFAULT_ROWS)]
    pub limit: usize,
}

pub const DEFAULT_ROWS: usize = 20;

#[derive(Clone)]
pub struct ReportFile {
    pub path: PathBuf,
    pub format: Format,
}

impl Arguments {
    pub fn read(words: &[OsString]) -> Result<Self, clap::Error> {
        // clap takes a mistyped command for the ELF.
        let first = words.first().and_then(|word| word.to_str());
        let is_word = |word: &&str| word.bytes().all(|byte| byte.is_ascii_alphabetic());
        if let Some(word) = first.filter(is_word).filter(|word| *word != "help")
            && !Command::has_subcommand(word)
            && !Path::new(word).is_file()
        {
            let mut command = Self::command();
            let help = did_you_mean(word, command.get_subcommands().map(|known| known.get_name()));
            let message = format!("`{word}` is neither a command nor a file; {help}");
            return Err(command.error(ErrorKind::InvalidSubcommand, message));
        }
        Self::try_parse_from(["size-check".into()].iter().chain(words))
    }
}

impl Options {
    pub fn names_config(&self) -> bool {
        self.config.is_some() || !self.image.is_empty()
    }

    pub fn formats(&self) -> impl Iterator<Item = Format> {
        self.report.iter().map(|file| file.format).chain([self.format])
    }
}

fn choice<T: Copy + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> impl TypedValueParser<Value = T> {
    let choices: Vec<_> = choices.into_iter().collect();
    PossibleValuesParser::new(choices.iter().map(|&(name, _)| name)).map(move |typed| {
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&typed));
        chosen.expect("clap accepts only these names").1
    })
}

pub fn pair(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

fn budget(text: &str) -> Result<(String, Amount), String> {
    let (region, size) = pair(text)?;
    Ok((region, size.parse()?))
}

pub fn report_file(text: &str) -> Result<ReportFile, String> {
    let path = PathBuf::from(text);
    let known = || FORMATS.iter().filter_map(|&(_, extension, format)| Some((extension?, format)));
    let typed = path.extension().unwrap_or_default();
    match known().find(|(extension, _)| typed.eq_ignore_ascii_case(extension)) {
        Some((_, format)) => Ok(ReportFile { path, format }),
        None => {
            let extensions: Vec<_> = known().map(|(extension, _)| extension).collect();
            Err(format!("its name chooses the format, so end it in .{}", extensions.join(", .")))
        }
    }
}
