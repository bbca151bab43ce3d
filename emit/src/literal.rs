//! Writes an observed value as the Rust that makes it, so that `assert_eq!` can compare the two.

mod standard;

use crate::Setting;
use repok_model::expression::{byte_string, call, integer, record, tuple};
use repok_model::observed::Observed;
use repok_source::TypeId;
use repok_source::syntax::last_segment;
use repok_source::ty::{Style, Ty};

/// A type may hold itself, so its fields are followed only this deep.
const DEEPEST_TYPE: u32 = 6;

/// The expression for a value that has exactly the type `ty`, if values of that can be compared.
pub(crate) fn literal(setting: Setting, ty: &Ty, value: &Observed) -> Option<String> {
    is_comparable(setting, ty, DEEPEST_TYPE).then(|| written(setting, ty, value))?
}

/// The literals for several values, each of its own type, if all of them have one.
pub(crate) fn literals<'a>(
    setting: Setting,
    types: impl IntoIterator<Item = &'a Ty>,
    values: &[Observed],
) -> Option<Vec<String>> {
    let typed = types.into_iter().zip(values);
    typed
        .map(|(ty, value)| literal(setting, ty, value))
        .collect()
}

/// What a slice or a `Vec` of these items equals: an array, or a byte string.
pub(crate) fn array(setting: Setting, item: &Ty, values: &[Observed]) -> Option<String> {
    // A `String` equals a literal, though no `Option<String>` equals a `Some` of one.
    let items = match equals_a_literal(item) {
        true => values.iter().map(text).collect::<Option<_>>()?,
        false => literals(setting, std::iter::repeat(item), values)?,
    };
    Some(as_bytes(item, &items).unwrap_or_else(|| format!("[{}]", items.join(", "))))
}

/// The literal of an observed text.
pub(crate) fn text(value: &Observed) -> Option<String> {
    Some(quoted(&unescaped(value)?))
}

/// The characters of an observed text.
pub(crate) fn unescaped(value: &Observed) -> Option<String> {
    let Observed::Literal(escaped) = value else {
        return None;
    };
    Some(syn::parse_str::<syn::LitStr>(escaped).ok()?.value())
}

/// A text as a literal, which is a raw string where that is easier to read.
pub(crate) fn quoted(text: &str) -> String {
    let is_printable = |c: char| c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric();
    if !text.chars().all(is_printable) || text.contains("\"#") {
        format!("{text:?}")
    } else if text.contains('"') {
        format!("r#\"{text}\"#")
    } else if text.contains('\\') {
        format!("r\"{text}\"")
    } else {
        format!("{text:?}")
    }
}

/// Whether a value of this type can be compared with a `&str` as it is.
pub(crate) fn equals_a_literal(ty: &Ty) -> bool {
    let owner = match ty {
        Ty::Reference { target, .. } => target,
        other => other,
    };
    *owner == Ty::Str || matches!(owner.as_std(), Some(("String", _) | ("Cow", [Ty::Str])))
}

/// Whether a type is sure to have `Debug`, which `unwrap` asks of the other side of a `Result`.
pub(crate) fn has_debug(setting: Setting, ty: &Ty) -> bool {
    let mut has_debug = true;
    ty.walk(&mut |part| {
        has_debug &= match part {
            Ty::User(id, _) => setting.krate.implements(*id, "Debug"),
            Ty::Foreign(..) => part.as_std().is_some_and(|(name, _)| name != "Iterator"),
            _ => !matches!(part, Ty::Other(_) | Ty::Function { .. }),
        };
    });
    has_debug
}

/// Whether the file can name a type and all its fields.
pub(crate) fn is_open(setting: Setting, id: TypeId) -> bool {
    let definition = &setting.krate[id];
    let path = setting
        .viewpoint()
        .path_to(setting.krate, &definition.declared);
    definition.is_open() && path.is_some()
}

/// Whether a type is sure to have `Debug`, and a `PartialEq` that compares all that was observed.
fn is_comparable(setting: Setting, ty: &Ty, depth: u32) -> bool {
    let are_parts_comparable = || {
        let mut parts = ty.arguments().into_iter();
        parts.all(|part| is_comparable(setting, part, depth))
    };

    match ty {
        Ty::Scalar(_) | Ty::Key(_) | Ty::Payload | Ty::Str | Ty::Constant(_) => true,
        Ty::Reference { .. } | Ty::Slice(_) | Ty::Array(..) | Ty::Tuple(_) => {
            are_parts_comparable()
        }
        Ty::User(id, arguments) => {
            let variants = setting.krate[*id].variants().iter();
            let mut fields = variants.flat_map(|it| setting.krate.field_types(*id, arguments, it));
            can_be_written(setting, *id)
                && are_parts_comparable()
                && (depth == 0 || fields.all(|field| is_comparable(setting, &field, depth - 1)))
        }
        _ => standard::is_comparable(ty) && are_parts_comparable(),
    }
}

/// An `eq` that is written out may leave fields aside, or be what a mutant changes.
fn can_be_written(setting: Setting, id: TypeId) -> bool {
    let krate = setting.krate;
    let derives = krate.derives(id);
    let is_struct = matches!(krate[id].variants(), [only] if only.name.is_none());
    let mut attributes = krate[id].attributes.iter();
    let is_sealed = is_struct && attributes.any(|it| it.path().is_ident("non_exhaustive"));

    is_open(setting, id)
        && derives.iter().any(|path| last_segment(path) == "PartialEq")
        && krate.implements(id, "Debug")
        && !is_sealed
}

fn written(setting: Setting, ty: &Ty, value: &Observed) -> Option<String> {
    match (ty, value) {
        (Ty::Reference { target, mutable }, _) => {
            let borrow = if *mutable { "&mut " } else { "&" };
            let written = written(setting, target, value)?;
            match **target {
                // The literal of a string is a reference already.
                Ty::Str => (!mutable).then_some(written),
                Ty::Slice(_) if *mutable && written.starts_with('b') => None,
                Ty::Slice(_) => Some(format!("{borrow}{written}[..]")),
                _ => Some(format!("{borrow}{written}")),
            }
        }
        (Ty::Str, _) => text(value),
        (Ty::Scalar(name), Observed::Literal(text)) => scalar(name, text),
        (Ty::Key(_) | Ty::Payload, Observed::Literal(text)) => Some(text.clone()),
        (Ty::Tuple(types), Observed::Tuple(items)) => Some(tuple(&all(setting, types, items)?)),
        (Ty::Slice(item) | Ty::Array(item, _), Observed::List(_, items)) => {
            let items = all(setting, std::iter::repeat(&**item), items)?;
            let bytes = as_bytes(item, &items).filter(|_| matches!(ty, Ty::Slice(_)));
            Some(bytes.unwrap_or_else(|| format!("[{}]", items.join(", "))))
        }
        (Ty::User(_, arguments), Observed::Record(number, values)) => {
            let krate = setting.krate;
            let &(id, position) = setting.glue.variants.get(*number)?;
            let variant = &krate[id].variants()[position];

            let values = all(setting, &krate.field_types(id, arguments, variant), values)?;
            let names = variant.fields.iter().map(|field| field.name.as_str());
            let path = krate.variant_name(id, variant, Style::Qualified);
            Some(record(&path, variant.braces, names.zip(values)))
        }
        (_, Observed::None) => Some("None".into()),
        (_, Observed::Wrapped(variant, inner)) => {
            let inner_ty = *ty.arguments().get(usize::from(*variant == "Err"))?;
            matches!(ty.as_std(), Some(("Option" | "Result", _))).then_some(())?;
            Some(call(variant, &[written(setting, inner_ty, inner)?]))
        }
        _ => standard::written(setting, ty, value),
    }
}

fn all<'a>(
    setting: Setting,
    types: impl IntoIterator<Item = &'a Ty>,
    values: &[Observed],
) -> Option<Vec<String>> {
    let typed = types.into_iter().zip(values);
    typed
        .map(|(ty, value)| written(setting, ty, value))
        .collect()
}

/// A NaN does not equal itself, and so has no literal to compare with.
pub(crate) fn scalar(ty: &str, text: &str) -> Option<String> {
    Some(match text {
        "NaN" => return None,
        "inf" => format!("{ty}::INFINITY"),
        "-inf" => format!("{ty}::NEG_INFINITY"),
        _ => text
            .parse()
            .map_or(text.into(), |number| integer(ty, number)),
    })
}

fn as_bytes(item: &Ty, items: &[String]) -> Option<String> {
    byte_string(items).filter(|_| matches!(item, Ty::Scalar(name) if name == "u8"))
}
