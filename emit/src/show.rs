//! The helper that exported tests compare values by. It needs no `Debug` or `PartialEq` of the user's types,
//! and writes each value as [`Observed::doc`] does.

use super::Setting;
use repok_generator::generics::{impl_header, with_fields};
use repok_generator::glue::observed_parameters;
use repok_generator::subject::Subject;
use repok_model::observed::{Observed, Source};
use repok_source::syntax::identifiers;
use repok_source::ty::Ty;
use repok_source::{Crate, TypeId};
use std::collections::{BTreeMap, BTreeSet};

const BASICS: &str = r#"
/// Writes a value as `Debug` would.
trait Show {
    fn show(&self) -> String;
}

macro_rules! show {
    ([$($generics:tt)*] $ty:ty, |$x:ident| $text:expr) => {
        impl<$($generics)*> Show for $ty {
            fn show(&self) -> String {
                let $x = self;
                $text
            }
        }
    };
    ($($ty:ty),*) => { $(show!([] $ty, |x| format!("{:?}", x));)* };
}

fn list<T: Show, I: IntoIterator<Item = T>>(items: I) -> Vec<String> {
    items.into_iter().map(|item| item.show()).collect()
}

show!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64, bool, char, str, String, ());
show!([T: Show + ?Sized] &T, |x| T::show(x));
show!([T: Show + ?Sized] &mut T, |x| T::show(x));
show!([T: Show + ?Sized] Box<T>, |x| T::show(x));
show!([T: Show] Option<T>, |x| x.as_ref().map_or("None".into(), |x| format!("Some({})", x.show())));
show!([T: Show] [T], |x| format!("[{}]", list(x).join(", ")));
show!([T: Show] Vec<T>, |x| x[..].show());
show!([T: Show, const N: usize] [T; N], |x| x[..].show());
"#;

/// The impls that are written only if the crate mentions the type.
const OTHERS: [(&str, &str, &str, &str); 22] = [
    (
        "Result",
        "T: Show, E: Show",
        "std::result::Result<T, E>",
        r#"x.as_ref().map_or_else(|e| format!("Err({})", e.show()), |x| format!("Ok({})", x.show()))"#,
    ),
    (
        "Ordering",
        "",
        "std::cmp::Ordering",
        r#"format!("{:?}", x)"#,
    ),
    (
        "PhantomData",
        "T: ?Sized",
        "std::marker::PhantomData<T>",
        r#""_".into()"#,
    ),
    (
        "Rc",
        "T: Show + ?Sized",
        "std::rc::Rc<T>",
        "shared(&**x, T::show)",
    ),
    (
        "rc::Weak",
        "T: Show",
        "std::rc::Weak<T>",
        "x.upgrade().show()",
    ),
    (
        "sync::Weak",
        "T: Show",
        "std::sync::Weak<T>",
        "x.upgrade().show()",
    ),
    (
        "Mutex",
        "T: Show",
        "std::sync::Mutex<T>",
        "x.try_lock().ok().as_deref().show()",
    ),
    (
        "RwLock",
        "T: Show",
        "std::sync::RwLock<T>",
        "x.try_read().ok().as_deref().show()",
    ),
    (
        "*",
        "T: Show",
        "std::ptr::NonNull<T>",
        "T::show(unsafe { x.as_ref() })",
    ),
    ("*", "T: Show", "*const T", "unsafe { x.as_ref() }.show()"),
    ("*", "T: Show", "*mut T", "unsafe { x.as_ref() }.show()"),
    (
        "Arc",
        "T: Show + ?Sized",
        "std::sync::Arc<T>",
        "shared(&**x, T::show)",
    ),
    (
        "Cow",
        "T: Show + std::borrow::ToOwned + ?Sized",
        "std::borrow::Cow<'_, T>",
        "T::show(x)",
    ),
    (
        "Cell",
        "T: Show + Copy",
        "std::cell::Cell<T>",
        "x.get().show()",
    ),
    (
        "RefCell",
        "T: Show",
        "std::cell::RefCell<T>",
        "T::show(&x.borrow())",
    ),
    ("VecDeque", "T: Show", "std::collections::VecDeque<T>", LIST),
    (
        "LinkedList",
        "T: Show",
        "std::collections::LinkedList<T>",
        LIST,
    ),
    ("BTreeSet", "T: Show", "std::collections::BTreeSet<T>", SET),
    (
        "BinaryHeap",
        "T: Show",
        "std::collections::BinaryHeap<T>",
        SET,
    ),
    (
        "HashSet",
        "T: Show, S",
        "std::collections::HashSet<T, S>",
        SET,
    ),
    (
        "BTreeMap",
        "K: Show, V: Show",
        "std::collections::BTreeMap<K, V>",
        SET,
    ),
    (
        "HashMap",
        "K: Show, V: Show, S",
        "std::collections::HashMap<K, V, S>",
        SET,
    ),
];
const SHARED: &str = r#"
/// Writes an object that a cycle of pointers may lead back to.
fn shared<T: ?Sized>(object: &T, show: impl FnOnce(&T) -> String) -> String {
    std::thread_local!(static PATH: std::cell::RefCell<Vec<(*const u8, usize)>> = Default::default());
    let identity = (object as *const T as *const u8, std::mem::size_of_val(object));
    if PATH.with(|path| path.borrow().contains(&identity)) {
        return "<cycle>".into();
    }
    PATH.with(|path| path.borrow_mut().push(identity));
    let text = show(object);
    PATH.with(|path| path.borrow_mut().pop());
    text
}
"#;
const WITHOUT_ADDRESSES: &str = r#"
/// Blanks hexadecimal numbers that are long enough to be addresses.
fn without_addresses(text: String) -> String {
    let pieces = text.split("0x").enumerate().map(|(position, piece)| {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        if position > 0 && piece.len() - rest.len() >= 9 { rest } else { piece }
    });
    pieces.collect::<Vec<_>>().join("0x")
}
"#;
const LIST: &str = r#"format!("[{}]", list(x).join(", "))"#;
const SET: &str =
    r#"{ let mut items = list(x); items.sort(); format!("{{{}}}", items.join(", ")) }"#;

/// An expression for the text of the value behind a reference, by the route that `seen` took.
pub(super) fn expression(reference: &str, seen: &Observed) -> String {
    match seen {
        Observed::Opaque => "\"_\"".into(),
        Observed::Debug(text) if text.contains("0x") => {
            format!("without_addresses(format!(\"{{:?}}\", {reference}))")
        }
        Observed::Debug(_) => format!("format!(\"{{:?}}\", {reference})"),
        Observed::Deref(_) => format!("std::ops::Deref::deref({reference}).show()"),
        Observed::List(Source::Borrowed, _) => {
            format!("format!(\"[{{}}]\", list({reference}).join(\", \"))")
        }
        _ => format!("{}.show()", reference.trim_start_matches('&')),
    }
}

/// The code that shows these values, and the crate's types that it names, each with whether it names their fields.
pub(super) fn helpers(
    setting: Setting,
    shown: &[&Observed],
    shown_types: &[Ty],
) -> (String, Vec<(TypeId, bool)>) {
    let Setting {
        krate,
        subject,
        glue,
        observers,
        ..
    } = setting;
    if shown.is_empty() {
        return Default::default();
    }
    let (mut samples, mut arities, mut has_text) = (BTreeMap::new(), BTreeSet::new(), false);
    let mut has_address = false;
    for value in shown {
        value.walk(&mut |part| match part {
            Observed::Record(number, fields) => {
                samples.insert(glue.variants[*number], fields);
            }
            Observed::Tuple(items) if !items.is_empty() => drop(arities.insert(items.len())),
            Observed::Debug(text) => has_address |= text.contains("0x"),
            Observed::List(Source::Drained, items) => {
                has_text |= matches!(items.first(), Some(Observed::Debug(_)))
            }
            _ => {}
        });
    }
    // A type needs its impl even if no value of it was seen, as with the nodes of an empty tree.
    let mut types: BTreeSet<TypeId> = samples.keys().map(|&(id, _)| id).collect();
    let (mut words, mut queue) = (BTreeSet::new(), Vec::from_iter(types.iter().copied()));
    let mut add = |ty: &Ty, queue: &mut Vec<TypeId>| {
        ty.walk(&mut |part| match part {
            Ty::User(id, _) if types.insert(*id) => queue.push(*id),
            Ty::Tuple(items) if !items.is_empty() => drop(arities.insert(items.len())),
            Ty::Foreign(path, arguments) if part.as_std().is_some() => {
                let name = &path[path.len() - 1];
                words.insert(name.clone());
                if name == "Weak" {
                    let is_sync = path.iter().any(|module| module == "sync");
                    words.extend(
                        if is_sync {
                            ["sync::Weak", "Arc"]
                        } else {
                            ["rc::Weak", "Rc"]
                        }
                        .map(String::from),
                    );
                } else if let ("NonZero", [Ty::Scalar(integer)]) = (name.as_str(), &arguments[..]) {
                    words.insert(format!(
                        "NonZero{}{}",
                        integer[..1].to_uppercase(),
                        &integer[1..]
                    ));
                }
            }
            _ => {}
        });
    };
    // The type of what the user's code gives is not known, and may hold any of those in the inputs.
    let inputs = subject
        .inputs
        .iter()
        .map(|input| &input.ty)
        .filter(|_| subject.observe.is_some());
    inputs
        .chain(shown_types)
        .flat_map(Ty::arguments)
        .for_each(|ty| add(ty, &mut queue));
    shown_types
        .iter()
        .filter(|ty| !matches!(ty, Ty::User(..)))
        .for_each(|ty| add(ty, &mut queue));
    let calls = || {
        subject
            .routines
            .iter()
            .map(|each| each.function)
            .chain(observers.iter().map(|each| each.function))
    };
    while let Some(id) = queue.pop() {
        let seen = krate[id]
            .variants()
            .iter()
            .enumerate()
            .filter(|(position, _)| samples.contains_key(&(id, *position)));
        seen.flat_map(|(_, variant)| krate.field_types(id, &[], variant))
            .for_each(|ty| add(&ty, &mut queue));
    }
    let code = subject.observe.iter().map(|code| code.text.clone());
    let signatures =
        calls().map(|function| repok_source::syntax::one_line(&krate[function].signature));
    code.chain(signatures)
        .for_each(|text| identifiers(text.parse().unwrap_or_default(), &mut words));

    let mut text = BASICS.to_string();
    words.extend((!glue.linked.is_empty()).then(|| "*".into()));
    if ["Rc", "Arc", "*"]
        .into_iter()
        .any(|word| words.contains(word))
    {
        text += SHARED;
    }
    for name in words
        .iter()
        .filter(|word| word.starts_with("NonZeroU") || word.starts_with("NonZeroI"))
    {
        text += &format!("show!(std::num::{name});\n");
    }
    for (_, generics, ty, body) in OTHERS.iter().filter(|other| words.contains(other.0)) {
        text += &format!("show!([{generics}] {ty}, |x| {body});\n");
        arities.extend(ty.contains("Map").then_some(2));
    }
    for arity in arities {
        let each =
            |write: &dyn Fn(usize) -> String| (0..arity).map(write).collect::<Vec<_>>().join(", ");
        let (generics, ty, comma) = (
            each(&|n| format!("T{n}: Show")),
            each(&|n| format!("T{n}")),
            if arity == 1 { "," } else { "" },
        );
        text += &format!(
            "show!([{generics}] ({ty}{comma}), |x| format!(\"({}{comma})\", {}));\n",
            each(&|_| "{}".into()),
            each(&|n| format!("x.{n}.show()"))
        );
    }
    if has_address || has_text {
        text += WITHOUT_ADDRESSES;
    }
    if has_text {
        text += "\nstruct Text(String);\nshow!([] Text, |x| without_addresses(x.0.clone()));\n";
    }
    types.retain(|&id| !krate[id].variants().is_empty());
    for &id in &types {
        text += &user_impl(krate, subject, id, &samples, glue.linked.contains(&id));
    }
    (
        text,
        types
            .into_iter()
            .map(|id| (id, samples.keys().any(|sample| sample.0 == id)))
            .collect(),
    )
}

fn user_impl(
    krate: &Crate,
    subject: &Subject,
    id: TypeId,
    samples: &BTreeMap<(TypeId, usize), &Vec<Observed>>,
    is_linked: bool,
) -> String {
    let mut arms = String::new();
    for (position, variant) in krate[id].variants().iter().enumerate() {
        let path = krate[id].path_of(variant);
        // The name alone tells a variant that no test expects from all that one does.
        let Some(sample) = samples
            .get(&(id, position))
            .filter(|fields| !fields.is_empty() || variant.braces)
        else {
            arms += &format!("            {path} {{ .. }} => {path:?}.into(),\n");
            continue;
        };
        let holes = variant
            .fields
            .iter()
            .map(|field| (field.name.as_str(), repok_model::doc::Doc::atom('\0')));
        let template = repok_model::doc::Doc::record(&path, variant.braces, holes)
            .flat()
            .replace('{', "{{")
            .replace('}', "}}")
            .replace('\0', "{}");
        let arguments: String = sample
            .iter()
            .enumerate()
            .map(|(n, seen)| format!("\n                {},", expression(&format!("f{n}"), seen)))
            .collect();
        arms += &format!(
            "            {} => format!(\n                {template:?},{arguments}\n            ),\n",
            with_fields(krate, id, variant, |n| format!("f{n}"))
        );
    }
    let predicates: Vec<String> = observed_parameters(krate, subject, id)
        .iter()
        .map(|name| format!("{name}: Show"))
        .collect();
    let header = impl_header(krate, id, "Show", &[], &predicates)
        .replace("impl<>", "impl")
        .replace(" :: ", "::")
        .replace(" :", ":")
        .replace(" ,", ",");
    let header = header
        .replace(" < ", "<")
        .replace("< ", "<")
        .replace(" >", ">");
    let (open, close) = if is_linked {
        ("shared(self, |_| ", ")")
    } else {
        ("", "")
    };
    format!(
        "\n{} {{\n    fn show(&self) -> String {{\n        {open}match self {{\n{arms}        }}{close}\n    }}\n}}\n",
        header.trim_end_matches(" where ")
    )
}
