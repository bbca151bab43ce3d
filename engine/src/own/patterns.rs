//! The globs by which flags name files, functions, operators and tests.
//!
//! A thing goes by several names, such as `insert` and `Tree::insert`, and a glob may fit any.

use glob::Pattern;
use repok_model::{Error, Result};

pub struct Patterns(Vec<Pattern>);

impl Patterns {
    pub fn new(globs: &[String]) -> Result<Patterns> {
        let patterns = globs.iter().map(|glob| parse(glob));
        Ok(Patterns(patterns.collect::<Result<_>>()?))
    }

    /// Whether any pattern fits any of the names.
    pub fn fit(&self, names: &[String]) -> bool {
        self.0.iter().any(|pattern| fits(pattern, names))
    }

    /// The first pattern that fits none of the names.
    pub fn unused(&self, names: &[String]) -> Option<&str> {
        let unused = self.0.iter().find(|pattern| !fits(pattern, names))?;
        Some(unused.as_str())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn parse(glob: &str) -> Result<Pattern> {
    // A shell completes a folder as `./src/parse/`.
    let trimmed = glob.trim_start_matches("./").trim_end_matches('/');
    Pattern::new(trimmed).map_err(|error| {
        Error::usage(format!("`{glob}` is not a pattern: {}", error.msg))
            .help("`*` stands for any text, as in 'src/parse*' or 'Tree::*'")
            .caused_by(error)
    })
}

/// A name also fits itself, even if it holds brackets, which mean something else in a glob.
fn fits(pattern: &Pattern, names: &[String]) -> bool {
    names
        .iter()
        .any(|name| pattern.as_str() == name || pattern.matches(name))
}
