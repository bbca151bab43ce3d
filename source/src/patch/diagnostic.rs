//! The compiler's errors, as far as they are needed to blame a site.

use super::rendered::Rendered;
use crate::file::normalized;
use std::ops::Range;
use std::path::Path;

/// One error from the compiler.
#[derive(Clone, Debug, Default)]
pub struct Diagnostic {
    /// Such as `E0308`. Empty if the error has none.
    pub code: String,
    pub message: String,
    /// The error as the compiler would print it.
    pub rendered: String,
    /// Primary spans come first.
    pub spans: Vec<Span>,
}

/// Some text that an error points at.
#[derive(Clone, Debug)]
pub struct Span {
    pub file: String,
    /// Bytes of the patched text.
    pub range: Range<usize>,
    /// What the compiler says of this text, such as "value moved here".
    pub label: String,
}

impl Span {
    pub fn is_in(&self, file: &Rendered) -> bool {
        Path::new(&file.path) == normalized(Path::new(&self.file))
    }
}
