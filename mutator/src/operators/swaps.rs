//! The operator `swap`, which replaces a name by its opposite, and a variant by another.
//!
//! It goes by names alone. Where a type has `first` but no `last`, the compiler drops the mutant.

use crate::change::Operator;
use crate::seeder::Seeder;
use repok_source::syntax::last_segment;
use repok_source::{Namespace, Resolved};
use syn::{Expr, ExprCall, ExprMethodCall, Ident, Path};

/// Each name of a pair replaces the other.
const OPPOSITES: &[(&str, &str)] = &[
    ("min", "max"),
    ("min_by", "max_by"),
    ("min_by_key", "max_by_key"),
    ("any", "all"),
    ("is_some", "is_none"),
    ("is_ok", "is_err"),
    ("first", "last"),
    ("first_mut", "last_mut"),
    ("front", "back"),
    ("push_front", "push_back"),
    ("pop_front", "pop_back"),
    ("starts_with", "ends_with"),
    ("trim_start", "trim_end"),
    ("position", "rposition"),
    ("checked_add", "checked_sub"),
    ("saturating_add", "saturating_sub"),
    ("wrapping_add", "wrapping_sub"),
    ("leading_zeros", "trailing_zeros"),
    ("to_lowercase", "to_uppercase"),
    ("floor", "ceil"),
    ("Less", "Greater"),
];

/// `a.min(b)` becomes `a.max(b)`.
pub(super) fn swap_method(seeder: &mut Seeder, expr: &Expr, call: &ExprMethodCall) {
    swap_for_opposite(seeder, expr, &call.method);
}

/// `cmp::min(a, b)` becomes `cmp::max(a, b)`, and `Some(a)` becomes `None`.
pub(super) fn swap_function(seeder: &mut Seeder, expr: &Expr, call: &ExprCall) {
    let Expr::Path(function) = &*call.func else {
        return;
    };

    if function.path.is_ident("Some") {
        seeder.replace(expr, Operator::Swap, ["None".into()]);
    } else if let Some(last) = function.path.segments.last() {
        swap_for_opposite(seeder, expr, &last.ident);
    }
}

/// `Color::Red` becomes `Color::Black`, `Less` becomes `Greater`, and `None` becomes a `Some`.
pub(super) fn swap_value(seeder: &mut Seeder, expr: &Expr, path: &Path) {
    let Some(last) = path.segments.last() else {
        return;
    };
    // Without a capital, the name is that of a variable, such as `min`.
    if !last.ident.to_string().starts_with(char::is_uppercase) {
        return;
    }

    if path.is_ident("None") {
        seeder.replace(expr, Operator::Swap, ["Some(Default::default())".into()]);
    } else if let Some(variant) = next_variant(seeder, path) {
        rename(seeder, expr, &last.ident, &variant);
    } else {
        swap_for_opposite(seeder, expr, &last.ident);
    }
}

fn swap_for_opposite(seeder: &mut Seeder, expr: &Expr, name: &Ident) {
    let written = name.to_string();
    for &(one, other) in OPPOSITES {
        if written == one {
            rename(seeder, expr, name, other);
        } else if written == other {
            rename(seeder, expr, name, one);
        }
    }
}

fn rename(seeder: &mut Seeder, expr: &Expr, name: &Ident, new_name: &str) {
    let replacement = seeder.text_with(expr, name, new_name);
    seeder.replace(expr, Operator::Swap, [replacement]);
}

/// If a path names a variant without fields of one of the crate's enums, the next such variant.
/// After the last comes the first.
fn next_variant(seeder: &Seeder, path: &Path) -> Option<String> {
    let krate = seeder.krate;
    let owner = match krate.resolve(seeder.item.declared.module, path, Namespace::Value)? {
        Resolved::Member(owner, _) => owner,
        _ if path.segments[0].ident == "Self" => krate[seeder.item.parent?].owner?,
        _ => return None,
    };
    let unit_variants: Vec<&String> = krate[owner]
        .variants()
        .iter()
        .filter(|variant| variant.fields.is_empty())
        .filter_map(|variant| variant.name.as_ref())
        .collect();

    let name = last_segment(path);
    let position = unit_variants.iter().position(|&variant| *variant == name)?;
    let next = unit_variants[(position + 1) % unit_variants.len()];
    (*next != name).then(|| next.clone())
}
