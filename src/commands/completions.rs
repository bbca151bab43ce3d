use crate::Session;
use crate::cli::Cli;
use clap::CommandFactory;
use repok_model::Result;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that is to read the script
    shell: clap_complete::Shell,
}

pub fn run(context: &Session, arguments: Arguments) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "repok", &mut script);
    context.console.raw(&String::from_utf8_lossy(&script));
    Ok(())
}
