//! The impls of `Show` for those types of the standard library that only some files need.

use super::needs::{Needs, RAW_POINTER};

/// The calls of `show!` that a file needs, one a line.
pub(super) fn write(needs: &Needs) -> String {
    let mut lines = String::new();
    for name in &needs.names {
        if name.starts_with("NonZeroU") || name.starts_with("NonZeroI") {
            lines += &format!("show!(std::num::{name});\n");
        }
    }

    let mut tuple_lengths = needs.tuple_lengths.clone();
    for StdImpl {
        name,
        generics,
        ty,
        text,
    } in IMPLS
    {
        if needs.names.contains(name) {
            lines += &format!("show!([{generics}] {ty}, |x| {text});\n");

            // A map is shown as a set of pairs.
            if name.ends_with("Map") {
                tuple_lengths.insert(2);
            }
        }
    }

    lines.extend(tuple_lengths.into_iter().map(tuple_impl));
    lines
}

fn tuple_impl(length: usize) -> String {
    let list = |item: fn(usize) -> String| (0..length).map(item).collect::<Vec<_>>().join(", ");
    let generics = list(|n| format!("T{n}: Show"));
    let types = list(|n| format!("T{n}"));
    let holes = list(|_| "{}".into());
    let items = list(|n| format!("x.{n}.show()"));

    let comma = if length == 1 { "," } else { "" };
    let text = format!(r#"format!("({holes}{comma})", {items})"#);
    format!("show!([{generics}] ({types}{comma}), |x| {text});\n")
}

struct StdImpl {
    /// The impl is written if this is among the names that the file needs.
    name: &'static str,
    generics: &'static str,
    ty: &'static str,
    /// An expression for the text of the value behind the reference `x`.
    text: &'static str,
}

const RESULT: &str = concat!(
    r#"x.as_ref().map_or_else(|e| format!("Err({})", e.show()), "#,
    r#"|x| format!("Ok({})", x.show()))"#
);
const LIST: &str = r#"format!("[{}]", show_each(x).join(", "))"#;
/// The items are sorted by their texts, since some of these collections have no fixed order.
const SET: &str =
    r#"{ let mut items = show_each(x); items.sort(); format!("{{{}}}", items.join(", ")) }"#;

const IMPLS: [StdImpl; 22] = [
    StdImpl {
        name: "Result",
        generics: "T: Show, E: Show",
        ty: "std::result::Result<T, E>",
        text: RESULT,
    },
    StdImpl {
        name: "Ordering",
        generics: "",
        ty: "std::cmp::Ordering",
        text: r#"format!("{:?}", x)"#,
    },
    StdImpl {
        name: "PhantomData",
        generics: "T: ?Sized",
        ty: "std::marker::PhantomData<T>",
        text: r#""_".into()"#,
    },
    StdImpl {
        name: "Rc",
        generics: "T: Show + ?Sized",
        ty: "std::rc::Rc<T>",
        text: "shared(&**x, T::show)",
    },
    StdImpl {
        name: "rc::Weak",
        generics: "T: Show",
        ty: "std::rc::Weak<T>",
        text: "x.upgrade().show()",
    },
    StdImpl {
        name: "sync::Weak",
        generics: "T: Show",
        ty: "std::sync::Weak<T>",
        text: "x.upgrade().show()",
    },
    StdImpl {
        name: "Mutex",
        generics: "T: Show",
        ty: "std::sync::Mutex<T>",
        text: "x.try_lock().ok().as_deref().show()",
    },
    StdImpl {
        name: "RwLock",
        generics: "T: Show",
        ty: "std::sync::RwLock<T>",
        text: "x.try_read().ok().as_deref().show()",
    },
    StdImpl {
        name: RAW_POINTER,
        generics: "T: Show",
        ty: "std::ptr::NonNull<T>",
        text: "T::show(unsafe { x.as_ref() })",
    },
    StdImpl {
        name: RAW_POINTER,
        generics: "T: Show",
        ty: "*const T",
        text: "unsafe { x.as_ref() }.show()",
    },
    StdImpl {
        name: RAW_POINTER,
        generics: "T: Show",
        ty: "*mut T",
        text: "unsafe { x.as_ref() }.show()",
    },
    StdImpl {
        name: "Arc",
        generics: "T: Show + ?Sized",
        ty: "std::sync::Arc<T>",
        text: "shared(&**x, T::show)",
    },
    StdImpl {
        name: "Cow",
        generics: "T: Show + std::borrow::ToOwned + ?Sized",
        ty: "std::borrow::Cow<'_, T>",
        text: "T::show(x)",
    },
    StdImpl {
        name: "Cell",
        generics: "T: Show + Copy",
        ty: "std::cell::Cell<T>",
        text: "x.get().show()",
    },
    StdImpl {
        name: "RefCell",
        generics: "T: Show",
        ty: "std::cell::RefCell<T>",
        text: "T::show(&x.borrow())",
    },
    StdImpl {
        name: "VecDeque",
        generics: "T: Show",
        ty: "std::collections::VecDeque<T>",
        text: LIST,
    },
    StdImpl {
        name: "LinkedList",
        generics: "T: Show",
        ty: "std::collections::LinkedList<T>",
        text: LIST,
    },
    StdImpl {
        name: "BTreeSet",
        generics: "T: Show",
        ty: "std::collections::BTreeSet<T>",
        text: SET,
    },
    StdImpl {
        name: "BinaryHeap",
        generics: "T: Show",
        ty: "std::collections::BinaryHeap<T>",
        text: SET,
    },
    StdImpl {
        name: "HashSet",
        generics: "T: Show, S",
        ty: "std::collections::HashSet<T, S>",
        text: SET,
    },
    StdImpl {
        name: "BTreeMap",
        generics: "K: Show, V: Show",
        ty: "std::collections::BTreeMap<K, V>",
        text: SET,
    },
    StdImpl {
        name: "HashMap",
        generics: "K: Show, V: Show, S",
        ty: "std::collections::HashMap<K, V, S>",
        text: SET,
    },
];
