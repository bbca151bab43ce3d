//! `reduce …` is `repok reduce …`.

fn main() -> std::process::ExitCode {
    repok::main(
        ["reduce".into()]
            .into_iter()
            .chain(std::env::args_os().skip(1)),
    )
}
