//! Tracks a function that may change the candidate, as a routine does under `--prune-by routine`.
//!
//! There a place that is written may well be part of the candidate, so it is reported too. So is
//! a struct that is replaced as a whole, since its fields are known only by their addresses.

use super::{Tracker, Use, is_dereference};
use crate::track::wrappers::{self, Depth, Mode};
use repok_source::syntax::{one_line, range};
use syn::Expr;

impl Tracker<'_, '_> {
    /// The syntax does not say whether `self.items.pop()` changes its place. So a place is tried as
    /// a shared one first, and then as a mutable one.
    pub(super) fn track_changing_place(&mut self, place: &Expr, usage: Use) {
        let depth = match usage {
            Use::Contents | Use::Write => Depth::Contents,
            Use::Shape => Depth::Shape,
            Use::Base | Use::WriteBase => return,
        };

        let mut forms = Vec::new();
        if usage != Use::Write {
            forms.push(wrappers::read_place(Mode::Changing, depth, range(place)));
        }
        forms.push(wrappers::change_place(depth, range(place)));
        self.add(range(place), forms, &[]);
    }

    /// Reports the ways to give a struct another value without naming a field that holds it:
    /// `*node = other`, and the functions of `std::mem`.
    pub(super) fn track_overwriting(&mut self, expr: &Expr, usage: Use) {
        match expr {
            Expr::Unary(unary) if is_dereference(unary) && usage == Use::Write => {
                let form = wrappers::overwrite_place(range(expr));
                self.add(range(expr), vec![form], &[]);
            }
            Expr::Call(call) if matches!(&*call.func, Expr::Path(_)) => {
                let count = overwritten_arguments(&one_line(&call.func));
                for argument in call.args.iter().take(count) {
                    let form = wrappers::overwrite_behind(range(argument));
                    self.add(range(argument), vec![form], &[]);
                }
            }
            _ => {}
        }
    }
}

/// How many of its first arguments a function overwrites, if its path is like one of `std::mem`'s.
fn overwritten_arguments(path: &str) -> usize {
    if path.ends_with("swap") {
        2
    } else if path.ends_with("replace") || path.ends_with("take") {
        1
    } else {
        0
    }
}
