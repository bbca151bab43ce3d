//! Finds the code that may read a candidate in a way that no wrapper would report.
//!
//! A function that holds such an obstacle counts as reading everything.

use super::{Tracker, Use};
use quote::ToTokens;
use repok_source::syntax::{self, MacroInput, Position, Temporaries, range};
use std::collections::BTreeSet;
use syn::Expr;
use syn::spanned::Spanned;

/// In unsafe code, these can read memory without naming a field.
const RAW_READS: [&str; 17] = [
    "read",
    "read_unaligned",
    "read_volatile",
    "transmute",
    "transmute_copy",
    "from_raw_parts",
    "copy",
    "copy_nonoverlapping",
    "copy_to",
    "copy_from",
    "copy_to_nonoverlapping",
    "copy_from_nonoverlapping",
    "cast",
    "align_to",
    "add",
    "offset",
    "memcmp",
];
/// These see that a candidate is no ordinary value, or run where its reads cannot be followed.
const NEEDS_VALUE: [&str; 5] = [
    "strong_count",
    "weak_count",
    "catch_unwind",
    "spawn",
    "par_iter",
];

pub(super) struct Obstacle {
    /// In the function's file.
    pub(super) offset: usize,
    pub(super) why: String,
}

impl Obstacle {
    pub(super) fn at(node: &impl Spanned, why: impl Into<String>) -> Obstacle {
        Obstacle {
            offset: range(node).start,
            why: why.into(),
        }
    }
}

impl Tracker<'_, '_> {
    /// An obstacle that is known by its name, among all the identifiers of the function's body.
    pub(super) fn obstacle_among(&self, words: &BTreeSet<String>) -> Option<Obstacle> {
        let first_of = |names: &[&'static str]| {
            let mut names = names.iter().copied();
            names.find(|name| words.contains(*name))
        };

        let why = if self.is_unsafe
            && let Some(name) = first_of(&RAW_READS)
        {
            format!("`{name}` can read memory without naming a field")
        } else {
            format!("`{}` needs an ordinary value", first_of(&NEEDS_VALUE)?)
        };
        let offset = self.editor.krate[self.function].declared.offset;
        Some(Obstacle { offset, why })
    }

    /// The obstacle that an expression itself is, whatever is inside it.
    pub(super) fn obstacle_in_expr(&self, expr: &Expr, usage: Use) -> Option<Obstacle> {
        match expr {
            Expr::Cast(cast) if self.is_unsafe && self.changes_pointee(cast) => {
                Some(Obstacle::at(cast, "it casts a pointer"))
            }
            // Through a cell or a raw pointer, the field may be the candidate's own.
            Expr::Field(field)
                if matches!(field.member, syn::Member::Named(_))
                    && usage.is_write()
                    && self.types.is_shared
                    && self.is_tracked(expr) =>
            {
                Some(Obstacle::at(expr, "it may assign to a field of its value"))
            }
            Expr::Struct(syn::ExprStruct {
                rest: Some(rest), ..
            }) if syntax::is_place(rest) => {
                Some(Obstacle::at(rest, "`..` copies fields without naming them"))
            }
            // As in `Node { key, .. } = *node`.
            Expr::Assign(assignment)
                if !syntax::is_place(&assignment.left) && syntax::is_place(&assignment.right) =>
            {
                let why = "this assignment copies fields out of a reference";
                Some(Obstacle::at(expr, why))
            }
            _ => None,
        }
    }

    /// In `let _kept = &lock().a;`, the `let` keeps the guard alive, which it would not do through a
    /// wrapper. If the variable is used, the compiler says so. If not, nothing would.
    pub(super) fn obstacle_in_let(&self, local: &syn::Local, value: &Expr) -> Option<Obstacle> {
        let mut bound = BTreeSet::new();
        syntax::identifiers(local.pat.to_token_stream(), &mut bound);
        let borrows_place = bound.contains("ref") && syntax::is_place(value);
        let keeps_temporary = if borrows_place {
            Temporaries::of(value, Position::Ordinary).has_ordinary
        } else {
            Temporaries::of(value, Position::Extending).has_extended
        };
        if !keeps_temporary {
            return None;
        }

        let krate = self.editor.krate;
        let function = &krate[self.function];
        let rest = range(local).end..range(&function.body).end;
        let words = krate[function.declared.file].text[rest].split(|c| !is_in_word(c));
        let mut variables = words.filter(|word| word.starts_with(char::is_lowercase));
        let is_used = variables.any(|word| bound.contains(word) && !matches!(word, "ref" | "mut"));
        (!is_used).then(|| Obstacle::at(local, "this `let` is there only to keep a temporary"))
    }

    pub(super) fn obstacle_in_macro(
        &self,
        call: &syn::Macro,
        input: &MacroInput,
    ) -> Option<Obstacle> {
        let name = syntax::last_segment(&call.path);
        if matches!(input, MacroInput::Unknown) && name != "macro_rules" {
            let why = format!("what `{name}!` reads is not known");
            return Some(Obstacle::at(call, why));
        }

        // The `key` of `format!("{key}")` is inside a string, where it cannot be wrapped.
        if matches!(&*name, "format" | "format_args" | "write" | "writeln") {
            let text = call.tokens.to_string();
            let is_captured = |variable: &String| text.contains(&format!("{{{variable}"));
            if self.lazy.iter().any(is_captured) {
                return Some(Obstacle::at(call, "a format string captures a field"));
            }
        }
        None
    }

    /// Whether a cast may give a pointer to another type than its operand's or one of the
    /// candidate's. Through such a pointer, fields are read by other names.
    fn changes_pointee(&self, cast: &syn::ExprCast) -> bool {
        let syn::Type::Ptr(pointer) = &*cast.ty else {
            return false;
        };
        match &*pointer.elem {
            syn::Type::Infer(_) => matches!(syntax::without_parentheses(&cast.expr), Expr::Cast(_)),
            syn::Type::Path(path) => !self.types.names.contains(&syntax::last_segment(&path.path)),
            _ => true,
        }
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
