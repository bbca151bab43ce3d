//! Builds patched crates, and rolls back the edits that the compiler refuses.
//!
//! Edits are made without knowing any types, so some do not compile: the mutant `a - b` of `a + b`
//! is refused if `a` is a `String`. The patch blames each error on one of its sites, which drops
//! that arm or falls back to a plainer form. Then the build is tried again. One round mends all the
//! errors that the compiler has reported, so a few rounds are usually enough.

use super::WorkingCopy;
use crate::cargo::Attempt;
use crate::tools::COMPILED_LINT;
use repok_model::Result;
use repok_source::Crate;
use repok_source::patch::{Diagnostic, Patch, Rendered};
use std::path::Path;

/// Each round moves at least one site, so this is only a backstop.
const ROUNDS_PER_CRATE: usize = 60;

/// The compiler's code for a call, at compile time, of a function that is not `const`.
const NEEDS_CONST: &str = "E0015";

/// A crate, and the patch that it is to be built with.
pub struct Edit<'a> {
    pub krate: &'a Crate,
    pub patch: Patch,
}

impl WorkingCopy<'_> {
    /// Calls `build` on the patched crates until no site can be blamed for any of its `errors`.
    ///
    /// Gives the last result, which may have failed. The patches are left as they stood for it.
    pub(crate) fn build_with_rollback<T>(
        &mut self,
        edits: &mut [Edit],
        mut build: impl FnMut(&mut Self) -> Result<T>,
        errors: impl Fn(&T) -> Vec<Diagnostic>,
    ) -> Result<T> {
        let mut rounds_left = ROUNDS_PER_CRATE * edits.len().max(1);
        loop {
            let files: Vec<Vec<Rendered>> = edits
                .iter()
                .map(|edit| edit.patch.render(edit.krate))
                .collect();
            for file in files.iter().flatten() {
                self.instrument(&file.path, file.text.clone());
            }

            let result = build(self)?;
            self.check_nothing_is_hidden()?;
            rounds_left -= 1;
            if rounds_left == 0 || !roll_back(edits, &files, self.located(errors(&result))) {
                return Ok(result);
            }
        }
    }

    /// Takes in the warnings of the last build. An arm that is certain to panic is refused: it stays in
    /// that build, and is never switched on.
    pub(crate) fn note_warnings(&self, edits: &mut [Edit], attempt: &Attempt) {
        let certain_panics = self.located(attempt.certain_panics.clone());
        let marks = attempt
            .lints
            .iter()
            .filter(|lint| lint.code == COMPILED_LINT);
        let marks = self.located(marks.cloned().collect());
        if certain_panics.is_empty() && marks.is_empty() {
            return;
        }

        for edit in edits {
            let files = edit.patch.render(edit.krate);
            edit.patch.refuse_arms(&files, &certain_panics);
            edit.patch.note_warned(&files, &marks);
        }
    }

    /// The compiler names a file by its absolute path if it is of a member outside the workspace's root,
    /// or of a macro that another crate calls. A patch names it as seen from the root.
    fn located(&self, mut errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
        for span in errors.iter_mut().flat_map(|error| &mut error.spans) {
            if let Some(path) = self.origin_of(Path::new(&span.file)) {
                span.file = path.to_string_lossy().into();
            }
        }
        errors
    }
}

/// False if no site has moved. `files` has what was built of each of the `edits`.
fn roll_back(edits: &mut [Edit], files: &[Vec<Rendered>], mut errors: Vec<Diagnostic>) -> bool {
    // Such an error is at the call, which may be in another crate than the function.
    let mut has_moved = give_back_const(edits, &errors);
    if has_moved {
        errors.retain(|error| error.code != NEEDS_CONST);
    }

    let mut errors_by_crate = vec![Vec::new(); edits.len()];
    for error in &errors {
        if let Some(position) = crate_of(error, files) {
            errors_by_crate[position].push(error.clone());
        }
    }

    for (position, edit) in edits.iter_mut().enumerate() {
        let errors = &errors_by_crate[position];
        has_moved |= edit.patch.roll_back(&files[position], errors);
    }
    has_moved || leave_macros(edits, &errors)
}

/// An edit in a macro can cause an error that points only at its call, even in another crate. False if
/// no error quotes the call of a macro that has edits.
fn leave_macros(edits: &mut [Edit], errors: &[Diagnostic]) -> bool {
    let is_quoted = |name: &str| {
        let spellings = [format!("{name}!"), format!("the macro `{name}`")];
        let mut texts = errors.iter().map(|error| &error.rendered);
        texts.any(|text| spellings.iter().any(|spelling| text.contains(spelling)))
    };

    let mut has_moved = false;
    for edit in edits {
        has_moved |= edit.patch.leave_macros(is_quoted);
    }
    has_moved
}

/// A patch takes `const` from functions, so that probes can stand in them. This gives it back to
/// those that the errors show to be called at compile time. False if there are none.
fn give_back_const(edits: &mut [Edit], errors: &[Diagnostic]) -> bool {
    let mut has_moved = false;
    for edit in edits {
        for error in errors {
            has_moved |= edit.patch.keep_const(error);
        }
    }
    has_moved
}

/// The position of the crate that has the first patched file which an error points into.
fn crate_of(error: &Diagnostic, files: &[Vec<Rendered>]) -> Option<usize> {
    error.spans.iter().find_map(|span| {
        files
            .iter()
            .position(|of_crate| of_crate.iter().any(|file| span.is_in(file)))
    })
}
