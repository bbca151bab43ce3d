//! Says how the values of a type are made.

use repok_model::schema::{Pointer, integer_range};
use repok_source::ty::{Calls, Maker, Ty};
use repok_source::{Crate, FunctionId, TypeId};

/// The types that hold one value and are made by a call: each with its function, and whether it lets a shared
/// reference write.
const WRAPPERS: [(&str, &str, bool); 9] = [
    ("Cell", "Cell::new", true),
    ("RefCell", "RefCell::new", true),
    ("UnsafeCell", "UnsafeCell::new", true),
    ("Mutex", "Mutex::new", true),
    ("RwLock", "RwLock::new", true),
    ("ManuallyDrop", "ManuallyDrop::new", false),
    ("Wrapping", "Wrapping", false),
    ("Saturating", "Saturating", false),
    ("Reverse", "Reverse", false),
];

pub enum Build<'a> {
    Scalar,
    /// Of this integer type.
    NonZero(String),
    Text,
    Tuple(&'a [Ty]),
    Array(&'a Ty, &'a Ty),
    Boxed(&'a Ty),
    Wrapper {
        item: &'a Ty,
        function: &'static str,
        is_cell: bool,
    },
    Range {
        item: &'a Ty,
        has_start: bool,
        has_end: bool,
        inclusive: bool,
    },
    Sequence {
        item: &'a Ty,
        vec: bool,
    },
    Keyed {
        key: &'a Ty,
        value: Option<&'a Ty>,
        repeats: bool,
        hasher: Option<Option<&'a Ty>>,
    },
    /// `counter` is `Rc` or `Arc`, if the object is counted.
    Pointer {
        form: Pointer,
        counter: Option<&'static str>,
        target: &'a Ty,
    },
    Option(&'a Ty),
    Result(&'a Ty, &'a Ty),
    User(TypeId, &'a [Ty]),
    /// From a sequence of these, by `FromIterator`.
    Collected(Ty),
    /// From one of these, by `From`.
    Converted(Ty),
    Via(FunctionId),
    Calls(Calls),
    Phantom,
    Default,
    Impossible,
}

pub fn build_of<'a>(krate: &Crate, ty: &'a Ty) -> Build<'a> {
    let first = || ty.arguments().first().map(|&first| first.clone());
    let made = match krate.makers.get(&ty.head()) {
        Some(Maker::Function(function)) => Some(Build::Via(*function)),
        Some(Maker::Calls(calls)) => Some(Build::Calls(calls.clone())),
        Some(Maker::Items) => first().map(|item| {
            Build::Collected(if let Ty::Array(item, _) = item {
                *item
            } else {
                item
            })
        }),
        Some(Maker::Entries) => Some(Build::Collected(Ty::Tuple(
            ty.arguments().into_iter().take(2).cloned().collect(),
        ))),
        Some(Maker::Inner) => first().map(Build::Converted),
        Some(Maker::From(source)) => Some(Build::Converted(source.clone())),
        None => None,
    };
    made.unwrap_or_else(|| match ty {
        Ty::Scalar(_) | Ty::Key(_) | Ty::Payload => Build::Scalar,
        Ty::Tuple(items) => Build::Tuple(items),
        Ty::Array(item, len) => Build::Array(item, len),
        Ty::User(id, arguments) => Build::User(*id, arguments),
        Ty::Pointer { mutable, target } => raw(
            if *mutable {
                Pointer::Mut
            } else {
                Pointer::Const
            },
            target,
        ),
        Ty::Foreign(path, _) => ty.as_std().map_or(Build::Default, |(name, arguments)| {
            of_std(krate, path, name, arguments)
        }),
        _ => Build::Impossible,
    })
}

/// A raw pointer to anything but the crate's own type is most likely a buffer, which one object cannot stand for.
fn raw(form: Pointer, target: &Ty) -> Build<'_> {
    if let Ty::User(..) = target {
        Build::Pointer {
            form,
            counter: None,
            target,
        }
    } else {
        Build::Impossible
    }
}

fn of_std<'a>(krate: &Crate, path: &[String], name: &str, arguments: &'a [Ty]) -> Build<'a> {
    let counter = Some(
        if name == "Arc" || path.iter().any(|module| module == "sync") {
            "Arc"
        } else {
            "Rc"
        },
    );
    let integer = name
        .strip_prefix("NonZero")
        .map(str::to_lowercase)
        .filter(|name| integer_range(name).is_some());
    let wrapper = WRAPPERS.iter().find(|wrapper| wrapper.0 == name);
    match (name, arguments, integer, wrapper) {
        (_, _, Some(integer), _) => Build::NonZero(integer),
        (_, [item], _, Some(&(_, function, is_cell))) => Build::Wrapper {
            item,
            function,
            is_cell,
        },
        ("NonZero", [Ty::Scalar(integer)], ..) => Build::NonZero(integer.clone()),
        ("String", ..) => Build::Text,
        ("PathBuf" | "OsString", ..) | ("Box" | "Rc" | "Arc" | "Cow", [Ty::Str], ..) => {
            Build::Converted(string())
        }
        ("Rc" | "Arc" | "Cow", [Ty::Slice(item)], ..) => Build::Collected((**item).clone()),
        ("Box", [Ty::Slice(item)], ..) => Build::Sequence { item, vec: false },
        ("Box", [target @ Ty::User(id, _)], ..) if is_pointed_to(krate, *id) => Build::Pointer {
            form: Pointer::Box,
            counter: None,
            target,
        },
        ("Box", [item], ..) => Build::Boxed(item),
        ("Rc" | "Arc", [target], ..) => Build::Pointer {
            form: Pointer::Strong,
            counter,
            target,
        },
        ("Weak", [target], ..) => Build::Pointer {
            form: Pointer::Weak,
            counter,
            target,
        },
        ("NonNull", [target], ..) => raw(Pointer::NonNull, target),
        ("Vec" | "VecDeque" | "LinkedList", [item], ..) => Build::Sequence {
            item,
            vec: name == "Vec",
        },
        ("BTreeSet" | "BinaryHeap", [key], ..) => Build::Keyed {
            key,
            value: None,
            repeats: name == "BinaryHeap",
            hasher: None,
        },
        ("BTreeMap", [key, value], ..) => Build::Keyed {
            key,
            value: Some(value),
            repeats: false,
            hasher: None,
        },
        ("HashSet", [key, rest @ ..], ..) => Build::Keyed {
            key,
            value: None,
            repeats: false,
            hasher: Some(rest.first()),
        },
        ("HashMap", [key, value, rest @ ..], ..) => Build::Keyed {
            key,
            value: Some(value),
            repeats: false,
            hasher: Some(rest.first()),
        },
        ("Range" | "RangeInclusive" | "RangeFrom" | "RangeTo" | "RangeToInclusive", [item], ..) => {
            Build::Range {
                item,
                has_start: !name.starts_with("RangeTo"),
                has_end: name != "RangeFrom",
                inclusive: name.ends_with("Inclusive"),
            }
        }
        ("Option", [item], ..) => Build::Option(item),
        ("Result", [ok, error], ..) => Build::Result(ok, error),
        ("PhantomData", ..) => Build::Phantom,
        _ => Build::Default,
    }
}

pub fn string() -> Ty {
    Ty::std(&["string", "String"], Vec::new())
}

/// Whether a type is declared with a cell, a lock or an atomic anywhere inside it.
pub fn holds_cell(krate: &Crate, ty: &Ty) -> bool {
    let is_cell = |name: &str| {
        ["Cell", "Mutex", "RwLock"]
            .iter()
            .any(|end| name.ends_with(end))
            || name.starts_with("Atomic")
    };
    let (mut queue, mut seen, mut found) = (vec![ty.clone()], Vec::new(), false);
    while let Some(ty) = queue.pop() {
        ty.walk(&mut |part| match part {
            Ty::Foreign(path, _) => found |= is_cell(&path[path.len() - 1]),
            Ty::User(id, _) if !seen.contains(id) => {
                seen.push(*id);
                queue.extend(
                    krate[*id]
                        .variants()
                        .iter()
                        .flat_map(|variant| krate.field_types(*id, &[], variant)),
                );
            }
            _ => {}
        });
    }
    found
}

/// Whether raw pointers lead to a type's boxed values: from the type itself, or from one that has such a box.
fn is_pointed_to(krate: &Crate, target: TypeId) -> bool {
    krate.type_ids().any(|holder| {
        let (mut has_pointer, mut has_box) = (false, holder == target);
        for field in krate[holder]
            .variants()
            .iter()
            .flat_map(|variant| krate.field_types(holder, &[], variant))
        {
            field.walk(&mut |part| {
                if matches!(part.arguments()[..], [Ty::User(id, _)] if *id == target) {
                    let name = part.as_std().map(|(name, _)| name);
                    has_pointer |= matches!(part, Ty::Pointer { .. }) || name == Some("NonNull");
                    has_box |= name == Some("Box");
                }
            });
        }
        has_pointer && has_box
    })
}
