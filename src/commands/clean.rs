//! `repok clean`: removes the working copies and their builds.

use crate::console::Console;
use repok_engine::Context;
use repok_engine::jobs::clean::clean;
use repok_engine::shell::shell_word;
use repok_model::Result;
use repok_model::settings::Origin;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The crate's Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let origin = Origin {
        manifest_path: arguments.manifest_path,
        ..Origin::default()
    };
    let cleaned = clean(context, &origin)?;

    console.say(&format!(
        "Removed {:.1} MB of working copies and builds below {}",
        cleaned.bytes as f64 / 1e6,
        shell_word(&cleaned.target)
    ));
    Ok(())
}
