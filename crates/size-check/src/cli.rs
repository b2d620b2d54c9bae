//! The command line: which commands there are, and what is said of one that is mistyped.

use std::ffi::OsString;
use std::path::Path;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use size_check_base::did_you_mean;
use size_check_budget::{Status, config_schema};

use crate::commands::{
    advise, diff, explain, gate, history, init, merge, regions, sections, stack, store, top,
    unused, why,
};
use crate::options::Options;
use crate::output;
use crate::system::terminal::{answer, tell};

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
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    gate: gate::GateOptions,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Show the memory regions of a script; needs no ELF
    Regions(Options),
    /// Show each LOAD segment with its sections
    Sections(Options),
    /// Show where the bytes went
    Top(top::TopOptions),
    /// Show what changed between two builds
    Diff(diff::DiffOptions),
    /// Show each commit's size, and what the largest steps came from
    History(history::HistoryOptions),
    /// List ways to save bytes, largest first
    Advise(advise::AdviseOptions),
    /// Show how deep the stack gets, from reset and in each handler and task
    Stack(stack::StackOptions),
    /// List the code and data that nothing reaches
    Unused(unused::UnusedOptions),
    /// Show the chain that keeps a symbol in the image
    Why(why::WhyOptions),
    /// Make one report of the JSON reports of a CI matrix
    Merge(merge::MergeOptions),
    /// Explain a finding's code, or list the codes
    Explain { code: Option<String> },
    /// Write a first budgets.toml, or add an image to it
    Init(init::InitOptions),
    /// Show the store of measured commits, or move it through a git ref
    Store(store::StoreOptions),
    /// Print a shell's completion script
    Completions { shell: Shell },
    /// Print the JSON schema of budgets.toml
    Schema,
}

pub fn run(words: &[OsString]) -> Status {
    let Arguments { command, gate, options } = match parse(words) {
        Ok(arguments) => arguments,
        Err(error) if !error.use_stderr() => return answer(Ok(error.to_string())),
        Err(error) => {
            let complaint = error.to_string();
            complaint.lines().for_each(tell);
            return output::withdraw_reports(words, &complaint);
        }
    };
    match command {
        None => gate::run(&options, &gate),
        Some(Command::Regions(options)) => regions::run(&options),
        Some(Command::Sections(options)) => sections::run(&options),
        Some(Command::Top(options)) => top::run(&options),
        Some(Command::Diff(options)) => diff::run(&options),
        Some(Command::History(options)) => history::run(&options),
        Some(Command::Advise(options)) => advise::run(&options),
        Some(Command::Stack(options)) => stack::run(&options),
        Some(Command::Unused(options)) => unused::run(&options),
        Some(Command::Why(options)) => why::run(&options),
        Some(Command::Merge(options)) => merge::run(&options),
        Some(Command::Explain { code }) => explain::run(code.as_deref()),
        Some(Command::Init(options)) => init::run(&options),
        Some(Command::Store(options)) => store::run(&options),
        Some(Command::Completions { shell }) => answer(Ok(completions(shell))),
        Some(Command::Schema) => answer(Ok(config_schema())),
    }
}

fn parse(words: &[OsString]) -> Result<Arguments, clap::Error> {
    // clap takes a mistyped command for the ELF.
    let first = words.first().and_then(|word| word.to_str());
    let is_word = |word: &&str| word.bytes().all(|byte| byte.is_ascii_alphabetic());
    if let Some(word) = first.filter(is_word).filter(|word| *word != "help")
        && !Command::has_subcommand(word)
        && !Path::new(word).is_file()
    {
        let mut command = Arguments::command();
        let help = did_you_mean(word, command.get_subcommands().map(|known| known.get_name()));
        let message = format!("`{word}` is neither a command nor a file; {help}");
        return Err(command.error(ErrorKind::InvalidSubcommand, message));
    }
    Arguments::try_parse_from(["size-check".into()].iter().chain(words))
}

fn completions(shell: Shell) -> String {
    // Written straight to a closed pipe, clap_complete would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "size-check", &mut script);
    // clap_complete 4.6 spells the hyphen of a program's name in two ways for bash, after which
    // no subcommand's options complete.
    String::from_utf8_lossy(&script).replace("size__subcmd__check", "size__check")
}
