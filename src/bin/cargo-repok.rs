//! Lets `cargo repok …` work. Cargo passes `repok` as the first argument.

fn main() -> std::process::ExitCode {
    let mut arguments = std::env::args_os().skip(1).peekable();
    arguments.next_if(|first| first == "repok");
    repok::main(arguments)
}
