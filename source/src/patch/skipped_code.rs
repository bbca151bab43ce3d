//! Tells whether an error about a variable follows from a site that may skip code.
//!
//! A statement that can be deleted at run time stands under an `if`. The compiler must then allow
//! for its not running, and objects somewhere else:
//!
//! ```text
//! let x;              if keep() { x = 1; }        f(x);     // `x` may be unset
//! f(v);               if keep() { v = g(); }      f(v);     // `v` may still be moved
//! let r = C::new(&v); if keep() { drop(r); }      v.pop();  // `r` may still borrow `v`
//! if a { f(v);        if keep() { return; } }     f(v);     // `v` may have been moved
//! ```
//!
//! Only the labels of the error's spans say which variable and which move are meant. If the
//! compiler rewords those, nothing is recognised here, and all deletions of the function are lost
//! instead.

use super::diagnostic::{Diagnostic, Span};
use super::site::{Site, Suspicion};
use std::ops::Range;

/// An error about a variable that is unset, moved or borrowed.
pub(super) struct VariableError<'a> {
    kind: Kind,
    message: &'a str,
    /// The byte of the original at which the variable is used.
    used_at: usize,
    /// The error's other spans.
    notes: Vec<Note<'a>>,
}

#[derive(PartialEq)]
enum Kind {
    Unset,
    /// It is used after a move, or is assigned twice.
    Moved,
    Borrowed,
}

struct Note<'a> {
    label: &'a str,
    /// The patched text that it points at.
    code: Option<&'a str>,
    /// The byte of the original at which that starts.
    position: usize,
}

impl<'a> VariableError<'a> {
    /// `None` for any other kind of error. `spans` are those in the file whose patched text is
    /// `text`, each with its position in the original.
    pub(super) fn of(
        diagnostic: &'a Diagnostic,
        text: &'a str,
        mut spans: impl Iterator<Item = (&'a Span, usize)>,
    ) -> Option<VariableError<'a>> {
        let kind = match diagnostic.code.as_str() {
            "E0381" => Kind::Unset,
            "E0382" | "E0384" => Kind::Moved,
            "E0499" | "E0502" | "E0505" | "E0506" => Kind::Borrowed,
            _ => return None,
        };

        let (_, used_at) = spans.next()?;
        let notes = spans.map(|(span, position)| Note {
            label: &span.label,
            code: text.get(span.range.clone()),
            position,
        });
        Some(VariableError {
            kind,
            message: &diagnostic.message,
            used_at,
            notes: notes.collect(),
        })
    }

    /// Whether the error would go away if the site's code were sure to run.
    pub(super) fn follows_from(&self, site: &Site) -> bool {
        let Suspicion::Skips { place, block } = &site.suspicion else {
            return false;
        };
        self.misses_change_of(place.as_deref(), &site.range)
            || block
                .as_ref()
                .is_some_and(|block| self.misses_exit_from(block))
    }

    /// Whether the error needs the `skipped` statement, which assigns or drops `place`.
    fn misses_change_of(&self, place: Option<&str>, skipped: &Range<usize>) -> bool {
        let is_named = |text: &str| place.is_some_and(|place| text.contains(&format!("`{place}`")));
        if self.kind == Kind::Unset {
            return is_named(self.message);
        }

        // Without its `drop`, a variable lives on with what it borrows.
        if self
            .causes()
            .any(|cause| is_named(cause.label) && cause.label.contains("is dropped"))
        {
            return true;
        }
        if self.kind == Kind::Borrowed && !self.causes().any(|cause| is_named(cause.label)) {
            return false;
        }

        // The statement gives the place a new value between its move and its use. In a loop, the
        // use may stand before the statement, and come in the next round.
        self.causes().any(|cause| {
            let is_of_place =
                is_named(cause.label) || is_named(self.message) || cause.code == place;
            let is_used_later = cause.is_in_loop() || skipped.end <= self.used_at;
            is_of_place && cause.position < skipped.start && is_used_later
        })
    }

    /// Whether something that is done in `block` upsets a use which is reached only by running on
    /// past the block's end.
    fn misses_exit_from(&self, block: &Range<usize>) -> bool {
        let starts_inside = self.notes.iter().any(|note| block.contains(&note.position));
        let is_used_later =
            !block.contains(&self.used_at) || self.notes.iter().any(Note::is_in_loop);
        starts_inside && is_used_later
    }

    /// The notes that point at a move or a borrow.
    fn causes(&self) -> impl Iterator<Item = &Note<'a>> {
        let notes = self.notes.iter();
        notes.filter(|note| note.label.contains("moved") || note.label.contains("borrow"))
    }
}

impl Note<'_> {
    /// As in "value moved here, in previous iteration of loop".
    fn is_in_loop(&self) -> bool {
        self.label.contains("loop")
    }
}
