#![forbid(unsafe_code)]

fn main() -> std::process::ExitCode {
    repok::main(std::env::args_os().skip(1))
}
