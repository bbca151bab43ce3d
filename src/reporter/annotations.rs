//! Marks mutants in the source of a pull request, by GitHub's workflow commands.

use repok_model::mutant::Mutant;
use std::path::Path;

pub fn is_in_github_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// The workflow command that has GitHub show a message beside the mutant's lines.
pub fn annotation(root: &Path, mutant: &Mutant, message: &str) -> String {
    let path = &root.join(&mutant.location.file);
    let escaped = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let file = below_checkout(path, root).unwrap_or(Path::new(&mutant.location.file));
    let file = escaped(&file.to_string_lossy())
        .replace(':', "%3A")
        .replace(',', "%2C");

    format!(
        "::warning file={file},line={},col={},endLine={},title=Live mutant::{}\n",
        mutant.location.line,
        mutant.location.column,
        mutant.lines().end(),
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
