use super::shell_word;
use crate::Session;
use repok_model::Result;
use repok_model::settings::Origin;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The crate's Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

pub fn run(context: &Session, Arguments { manifest_path }: Arguments) -> Result<()> {
    let target = repok_harness::target_directory(
        &Origin {
            manifest_path,
            ..Origin::default()
        },
        &context.control,
    )?;
    let megabytes = repok_harness::clear_copies(&target)? as f64 / 1e6;
    context.console.say(&format!(
        "Removed {megabytes:.1} MB of working copies and builds below {}",
        shell_word(&target)
    ));
    Ok(())
}
