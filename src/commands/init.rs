//! `repok init`: writes the settings that would be chosen to `repok.toml`.

use crate::console::Console;
use crate::flags::SubjectFlags;
use repok_engine::Context;
use repok_engine::jobs::init::init;
use repok_engine::shell::shell_word;
use repok_model::Result;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    if let Some(path) = init(context, &arguments.subject.options())? {
        console.say(&format!("Wrote {}", shell_word(&path)));
        console.say("From now on `repok run` tests only the subjects that it has.");
    }
    Ok(())
}
