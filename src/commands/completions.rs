//! `repok completions`: prints a script that completes repok's commands in a shell.

use crate::console::Console;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that is to read the script
    shell: clap_complete::Shell,
}

pub fn run(mut repok: clap::Command, console: Console, arguments: Arguments) {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut repok, "repok", &mut script);
    console.raw(&String::from_utf8_lossy(&script));
}
