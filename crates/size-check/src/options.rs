//! The options that several commands share.
//!
//! clap would show the doc comment of an options struct as its command's help, so they have none.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use size_check_analysis::{By, Depth};
use size_check_report::Format;

pub const DEFAULT_ROWS: usize = 20;
pub const KINDS_OF_ROW: [(&str, By); 5] = [
    ("symbol", By::Symbol),
    ("generic", By::Generic),
    ("section", By::Section),
    ("file", By::File),
    ("library", By::Library),
];

// Which images a command is about, and where its report goes.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = None)]
pub struct Options {
    /// One linked ELF [default: budgets.toml's images]
    pub elf: Option<PathBuf>,

    /// The budgets file [default: nearest budgets.toml]
    #[arg(long, value_name = "FILE", help_heading = "Images")]
    pub config: Option<PathBuf>,
    /// Only the images of this name or pattern; repeatable
    #[arg(long, value_name = "NAME", help_heading = "Images")]
    pub image: Vec<String>,
    /// Skip the images' build commands
    #[arg(long, help_heading = "Images")]
    pub no_build: bool,
    /// How many images to build at once [default: 1]
    #[arg(short, long, value_name = "COUNT", help_heading = "Images")]
    pub jobs: Option<NonZeroUsize>,

    #[command(flatten)]
    pub link: LinkOptions,
    #[command(flatten)]
    pub output: OutputOptions,
}

// The link's inputs, spelled as ld spells them.
#[derive(Args, Clone, Default)]
pub struct LinkOptions {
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
}

#[derive(Args, Clone, Default)]
pub struct OutputOptions {
    /// What goes to stdout
    #[arg(long, default_value = "table", ignore_case = true, help_heading = "Output")]
    #[arg(value_parser = choice(Format::ALL.iter().map(|&format| (format.name(), format))))]
    pub format: Format,
    /// Also write a file, in the format of its extension; repeatable
    #[arg(long, value_name = "FILE", value_parser = report_file, help_heading = "Output")]
    pub report: Vec<ReportFile>,
}

#[derive(Args)]
pub struct RowOptions {
    /// What a row is
    #[arg(long, value_name = "ROW", default_value = "symbol", ignore_case = true)]
    #[arg(value_parser = choice(KINDS_OF_ROW))]
    pub by: By,
    /// How many rows to show for each region, or 0 for all
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = DEFAULT_ROWS)]
    pub limit: usize,
}

#[derive(Clone)]
pub struct ReportFile {
    pub path: PathBuf,
    pub format: Format,
}

impl Options {
    pub fn names_config(&self) -> bool {
        self.config.is_some() || !self.image.is_empty()
    }

    /// Whether it gives an image other files or symbols than budgets.toml does.
    pub fn changes_images(&self) -> bool {
        let LinkOptions { script, library_path, defsym, map } = &self.link;
        self.elf.is_some() || map.is_some() || script.len() + library_path.len() + defsym.len() > 0
    }

    /// How much the formats that are asked for show of the owners of the bytes.
    pub fn owners_shown(&self) -> Option<Depth> {
        let formats = self.output.report.iter().map(|file| file.format).chain([self.output.format]);
        formats.filter_map(Format::owners).max()
    }

    /// Whether one of them draws the regions, and all their symbols by file.
    pub fn draws(&self) -> bool {
        self.owners_shown() == Some(Depth::Files)
    }
}

pub fn choice<T: Copy + Send + Sync + 'static>(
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

pub fn report_file(text: &str) -> Result<ReportFile, String> {
    let path = PathBuf::from(text);
    let known = || Format::ALL.iter().filter_map(|&format| Some((format.extension()?, format)));
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let fitting = known().filter(|(extension, _)| name.ends_with(&format!(".{extension}")));
    match fitting.max_by_key(|(extension, _)| extension.len()) {
        Some((_, format)) => Ok(ReportFile { path, format }),
        None => {
            let extensions: Vec<_> = known().map(|(extension, _)| extension).collect();
            Err(format!("its name chooses the format, so end it in .{}", extensions.join(", .")))
        }
    }
}
