fn main() -> std::process::ExitCode {
    size_check::run(std::env::args_os().skip(1))
}
