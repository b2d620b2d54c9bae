use std::process::ExitCode;

fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(1);
    if args.next().is_some_and(|task| task == "size-check") {
        return size_check::run(args);
    }
    eprintln!("Usage: cargo xtask size-check [ARGS]");
    ExitCode::from(2)
}
