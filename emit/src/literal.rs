//! Writes an observed value as a Rust literal, so that a test can compare with it by `assert_eq!`.

use repok_model::expression::tuple;
use repok_model::observed::Observed;
use repok_source::ty::Ty;

/// The literal for a value, if its type is plain enough to compare with one.
pub(crate) fn literal(ty: &Ty, value: &Observed) -> Option<String> {
    if !is_plain(ty) {
        return None;
    }

    match (ty, value) {
        // The literal of a string is a reference already.
        (Ty::Reference { target, .. }, _) if **target == Ty::Str => literal(target, value),
        (Ty::Reference { target, mutable }, _) => {
            let borrow = if *mutable { "&mut " } else { "&" };
            Some(format!("{borrow}{}", literal(target, value)?))
        }
        (_, Observed::Literal(text)) => Some(text.clone()),
        (_, Observed::None) => Some("None".into()),
        // No `Result` is plain, so this is a `Some`, and its type has one argument.
        (_, Observed::Wrapped(variant, inner)) => {
            let inner = literal(ty.arguments()[0], inner)?;
            Some(format!("{variant}({inner})"))
        }
        (Ty::Tuple(types), Observed::Tuple(items)) => Some(tuple(&literals(types, items)?)),
        // The compiler could not infer the type of an empty `vec![]`.
        (_, Observed::List(_, items)) if !items.is_empty() => {
            let items = literals(std::iter::repeat(ty.arguments()[0]), items)?;
            Some(format!("vec![{}]", items.join(", ")))
        }
        _ => None,
    }
}

/// The same for a whole result. A `String` equals a literal, though no `Option<String>` equals a
/// `Some` of one.
pub(crate) fn whole_literal(ty: &Ty, value: &Observed) -> Option<String> {
    match (ty.as_std(), value) {
        (Some(("String", _)), Observed::Literal(escaped)) => Some(quoted(
            &syn::parse_str::<syn::LitStr>(escaped).ok()?.value(),
        )),
        _ => literal(ty, value),
    }
}

/// A text as a literal, which is a raw string where that is easier to read.
pub(crate) fn quoted(text: &str) -> String {
    let is_printable = |c: char| c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric();
    if text.chars().all(is_printable) && text.contains(['"', '\\']) && !text.contains("\"#") {
        format!("r#\"{text}\"#")
    } else {
        format!("{text:?}")
    }
}

/// The literals for several values, each of its own type, if all of them have one.
pub(crate) fn literals<'a>(
    types: impl IntoIterator<Item = &'a Ty>,
    values: &[Observed],
) -> Option<Vec<String>> {
    let typed = types.into_iter().zip(values);
    typed.map(|(ty, value)| literal(ty, value)).collect()
}

/// Whether a type is sure to have `Debug`, and a `PartialEq` by which each value equals itself.
fn is_plain(ty: &Ty) -> bool {
    match ty {
        // This leaves out `f32` and `f64`, whose NaN does not equal itself.
        Ty::Scalar(name) => !name.starts_with('f'),
        Ty::Key(_) | Ty::Payload | Ty::Str => true,
        Ty::Reference { .. } | Ty::Tuple(_) => ty.arguments().into_iter().all(is_plain),
        _ => matches!(ty.as_std(), Some(("Option" | "Vec", [item])) if is_plain(item)),
    }
}
