//! Lays a file out as the package's own `cargo fmt --check` wants it.

use super::Project;
use crate::cargo::watch;
use crate::control::Control;
use crate::events::Activity;
use repok_model::{Error, Result};
use std::io::{self, Seek, Write};
use std::process::Command;

impl Project {
    /// Without a rustfmt that works, the text stays as it is. Nobody then checks its layout either.
    pub fn formatted(&self, text: String, control: &Control) -> Result<String> {
        let input =
            holding(&text).map_err(|error| Error::unwritten(std::env::temp_dir(), error))?;

        // It looks for its settings from the folder that it is run in.
        let mut rustfmt = Command::new("rustfmt");
        rustfmt
            .args(["--edition", &self.target.edition.to_string()])
            .current_dir(self.folder())
            .stdin(input);

        let output = watch::output(&mut rustfmt, Activity::Building, control).ok();
        control.check()?;
        let formatted = output.filter(|output| output.status.success());
        Ok(formatted
            .and_then(|output| String::from_utf8(output.stdout).ok())
            .unwrap_or(text))
    }
}

fn holding(text: &str) -> io::Result<std::fs::File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file)
}
