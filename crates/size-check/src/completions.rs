//! The `completions` command.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::Arguments;

pub fn script(shell: Shell) -> String {
    // Written straight to a closed pipe, clap_complete would panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "size-check", &mut script);
    // clap_complete 4.6 spells the hyphen of a program's name in two ways for bash, after which
    // no subcommand's options complete.
    String::from_utf8_lossy(&script).replace("size__subcmd__check", "size__check")
}
