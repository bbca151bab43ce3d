//! Lists the ways to make those types of the standard library that are not built from their parts.

use crate::build::vec_of;
use repok_source::ty::{Source, Ty};

/// None, for a type that is not known here.
pub(crate) fn sources(ty: &Ty) -> Vec<Source> {
    if *ty == fragile_element() {
        return vec![associated("new", vec![Ty::Scalar("i32".into())], ty)];
    }
    let Some((name, arguments)) = ty.as_std() else {
        return Vec::new();
    };
    let constant = |name: &str| Source::Constant(name.into());
    let integer = |name: &str| Ty::Scalar(name.into());
    let net = |name| Ty::std(&["net", name], Vec::new());
    let call = |name, inputs| associated(name, inputs, ty);

    match (name, arguments) {
        ("Ordering", _) => ["Less", "Equal", "Greater"].map(constant).into(),
        ("Duration", _) => vec![call("new", vec![integer("u64"), integer("u32")])],
        ("SystemTime", _) => {
            let duration = Ty::std(&["time", "Duration"], Vec::new());
            let later = Ty::std(&["option", "Option"], vec![ty.clone()]);
            vec![
                constant("UNIX_EPOCH"),
                associated("checked_add", vec![ty.clone().borrowed(), duration], &later),
            ]
        }
        ("Bound", [item]) => vec![
            constant("Unbounded"),
            call("Included", vec![item.clone()]),
            call("Excluded", vec![item.clone()]),
        ],
        ("RangeFull", _) => vec![Source::Written("..".into())],
        ("Cursor", [inner]) => vec![call("new", vec![inner.clone()])],
        ("SeekFrom", _) => vec![
            call("Start", vec![integer("u64")]),
            call("End", vec![integer("i64")]),
            call("Current", vec![integer("i64")]),
        ],
        ("IntoIter", [item]) if is_in_module(ty, "vec") => vec![Source::Method {
            receiver: vec_of(item.clone()),
            name: "into_iter",
        }],
        ("Cow", [owned]) => vec![call("Owned", vec![owned.clone()])],
        ("DefaultHasher" | "BuildHasherDefault" | "RandomState", _) => vec![Source::Default],
        ("Error", _) if is_in_module(ty, "fmt") => vec![Source::Written("std::fmt::Error".into())],
        ("Ipv4Addr", _) => vec![call("new", vec![integer("u8"); 4])],
        ("Ipv6Addr", _) => vec![call("new", vec![integer("u16"); 8])],
        ("IpAddr", _) => vec![
            call("V4", vec![net("Ipv4Addr")]),
            call("V6", vec![net("Ipv6Addr")]),
        ],
        _ => Vec::new(),
    }
}

/// The type of the elements whose drops the runtime counts.
pub fn counted_element() -> Ty {
    Ty::std(&["sync", "Arc"], vec![Ty::Scalar("i32".into())])
}

/// The type of counted elements that may panic. The glue imports it, and a finding declares it.
pub fn fragile_element() -> Ty {
    Ty::Foreign(vec!["Fragile".into()], Vec::new())
}

/// `Type::name(inputs…)`.
pub(crate) fn associated(name: &'static str, inputs: Vec<Ty>, output: &Ty) -> Source {
    Source::Associated {
        name,
        inputs,
        output: output.clone(),
    }
}

fn is_in_module(ty: &Ty, module: &str) -> bool {
    matches!(ty, Ty::Foreign(path, _) if path.iter().any(|segment| segment == module))
}
