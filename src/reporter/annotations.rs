//! Speaks to GitHub Actions: marks lines of a pull request, and adds to the summary of the job.

use crate::console::Console;
use crate::flags::Annotations;
use repok_model::{Error, Location, Result};
use std::fs::File;
use std::io::Write;
use std::path::Path;

/// Some lines of a file, and the title of what is said of them.
pub struct Mark<'a> {
    pub title: &'static str,
    pub start: &'a Location,
    pub last_line: u32,
}

pub fn are_wanted(annotations: Annotations, console: Console) -> bool {
    let is_in_actions = std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
    match annotations {
        Annotations::Github => true,
        Annotations::Auto => !console.is_json() && is_in_actions,
        Annotations::None => false,
    }
}

/// GitHub Actions names a file whose Markdown it shows on the page of the run.
pub fn add_to_job_summary(markdown: impl FnOnce() -> Result<String>) -> Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|it| !it.is_empty()) else {
        return Ok(());
    };

    let summary = markdown()?;
    let file = File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| writeln!(file, "{summary}"))
        .map_err(|error| Error::unwritten(&path, error))
}

/// The workflow command that has GitHub show a message beside some lines of a file below `root`.
pub fn annotation(root: &Path, mark: &Mark, message: &str) -> String {
    let path = &root.join(&mark.start.file);
    let escaped = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let file = below_checkout(path, root).unwrap_or(Path::new(&mark.start.file));
    let file = escaped(&file.to_string_lossy())
        .replace(':', "%3A")
        .replace(',', "%2C");

    format!(
        "::warning file={file},line={},col={},endLine={},title={}::{}\n",
        mark.start.line,
        mark.start.column,
        mark.last_line,
        mark.title,
        escaped(message)
    )
}

/// GitHub wants a path below its checkout, which may lie above the workspace's `root`.
fn below_checkout<'a>(path: &'a Path, root: &Path) -> Option<&'a Path> {
    if let Some(checkout) = std::env::var_os("GITHUB_WORKSPACE")
        && let Ok(below) = path.strip_prefix(checkout)
    {
        return Some(below);
    }
    let repository = root
        .ancestors()
        .find(|folder| folder.join(".git").exists())?;
    path.strip_prefix(repository).ok()
}
