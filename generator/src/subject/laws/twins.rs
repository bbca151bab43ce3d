//! The laws that a collection does what its *twin* does: the standard one that has its methods.
//!
//! The twin is filled from the collection's own `iter`, and then both get the same call:
//!
//! ```text
//! let mut twin: VecDeque<_> = subject.iter().map(|item| item.to_owned()).collect();
//! let expected = twin.pop_front();
//! let is_same = subject.pop_front() == expected;
//! assert!(is_same && twin == subject.iter()….collect::<VecDeque<_>>(), "…");
//! ```
//!
//! The twin goes first. Where it panics, the call is outside what the two have in common.

use super::{Law, Methods, Stated, changed, receiver, value};
use crate::subject::Routine;
use crate::tokens::{integer, verbatim};
use proc_macro2::TokenStream;
use quote::quote;
use repok_api::call::{Parameter, Passing};
use repok_api::generics::is_bounded_by;
use repok_model::finding::Kind;
use repok_source::syntax::one_line;
use repok_source::ty::Ty;

struct Twin {
    name: &'static str,
    module: &'static str,
    /// The methods whose results are compared, beside what they leave.
    queries: &'static str,
    /// Those whose results are iterators.
    iterators: &'static str,
    /// Those of which only the effect is compared.
    changes: &'static str,
    /// The same, for those that may add an item. They find no room in a full collection.
    additions: &'static str,
    /// Those that take their first argument by reference.
    lookups: &'static str,
}

const VEC: Twin = Twin {
    name: "Vec",
    module: "vec",
    queries: "contains first get is_empty last len pop remove swap_remove",
    iterators: "drain",
    changes: "clear dedup retain swap truncate",
    additions: "insert push",
    lookups: "contains",
};
const DEQUE: Twin = Twin {
    name: "VecDeque",
    module: "collections",
    queries: "back contains front get is_empty len pop_back pop_front remove swap_remove_back \
              swap_remove_front",
    iterators: "drain range",
    changes: "clear make_contiguous retain rotate_left rotate_right swap truncate",
    additions: "insert push_back push_front",
    lookups: "contains",
};
const SET: Twin = Twin {
    name: "BTreeSet",
    module: "collections",
    queries: "contains is_empty len remove take",
    iterators: "",
    changes: "clear retain",
    additions: "insert",
    lookups: "contains remove take",
};
const MAP: Twin = Twin {
    name: "BTreeMap",
    module: "collections",
    queries: "contains_key get is_empty len remove",
    iterators: "",
    changes: "clear retain",
    additions: "insert",
    lookups: "contains_key get remove",
};

pub(super) fn of(methods: &Methods) -> Vec<Stated> {
    if let Some(heap) = of_heap(methods) {
        return vec![heap];
    }
    let Some(twin) = Twin::of(methods) else {
        return Vec::new();
    };

    let names = [twin.queries, twin.iterators, twin.changes, twin.additions].join(" ");
    let names = names.split_whitespace();
    let mut stated: Vec<Stated> = names.filter_map(|name| twin.law(methods, name)).collect();
    stated.extend(twin.equality(methods));
    stated
}

impl Twin {
    /// A stack has `push` and `pop` too, and a multimap has `insert`, so it takes more than those.
    fn of(methods: &Methods) -> Option<&'static Twin> {
        let has_all = |names: &[&str]| names.iter().all(|name| methods.inherent(name).is_some());
        let inserts = |parameters: usize, is_output: fn(&Ty) -> bool| {
            let call = methods.inherent("insert").map(|routine| &routine.call);
            call.is_some_and(|call| call.parameters.len() == parameters && is_output(&call.output))
        };
        let is_bool = |ty: &Ty| *ty == Ty::Scalar("bool".into());
        let is_option = |ty: &Ty| matches!(ty.as_std(), Some(("Option", _)));

        if has_all(&["push_back", "pop_front"]) {
            Some(&DEQUE)
        } else if has_all(&["push", "pop", "truncate"]) {
            Some(&VEC)
        } else if has_all(&["contains", "remove"]) && inserts(2, is_bool) {
            Some(&SET)
        } else if has_all(&["contains_key", "get"]) && inserts(3, is_option) {
            Some(&MAP)
        } else {
            None
        }
    }

    fn law(&self, methods: &Methods, name: &str) -> Option<Stated> {
        let routine = methods.inherent(name)?;
        let (first, others) = routine.call.parameters.split_first()?;
        if first.name != "self" || first.passing == Passing::Value {
            return None;
        }

        let method = verbatim(name);
        let is_lookup = is_among(name, self.lookups);
        let ours = others.iter().map(|it| argument(it, it.passing));
        let theirs = others.iter().map(|it| match is_lookup {
            true => argument(it, Passing::Shared),
            false => argument(it, Passing::Value),
        });
        let ours = quote!(subject.#method(#(#ours),*));
        let theirs = quote!(twin.#method(#(#theirs),*));

        let contents = self.contents(quote!(subject));
        let leaves_the_same = quote!(#contents == twin);
        let (calls, holds) = if is_among(name, self.queries) {
            let calls = quote!(let expected = #theirs; let is_same = #ours == expected;);
            (calls, quote!(is_same && #leaves_the_same))
        } else if is_among(name, self.iterators) {
            let calls = quote!(let expected = #theirs; let is_same = #ours.eq(expected););
            (calls, quote!(is_same && #leaves_the_same))
        } else {
            (quote!(#theirs; #ours;), leaves_the_same)
        };

        let has_fixed_capacity =
            methods.inherent("capacity").is_some() && methods.inherent("reserve").is_none();
        let guard = (has_fixed_capacity && is_among(name, self.additions)).then(|| {
            quote!(if subject.len() >= subject.capacity() {
                return;
            })
        });

        let mut parameters = vec![Parameter {
            passing: first.passing,
            ..changed("subject", &receiver(routine)?)
        }];
        parameters.extend(others.iter().map(|it| value(&it.name, &it.ty)));

        let breach = format!("disagrees with `{}::{name}`", self.name);
        let setup = quote!(#guard let mut twin = #contents; #calls);
        Some(Law::new(Kind::Twin, &breach, setup, holds).on(routine.function, parameters))
    }

    /// Two collections are equal exactly if their twins are.
    fn equality(&self, methods: &Methods) -> Option<Stated> {
        let routine = methods.written("PartialEq", "eq")?;
        let ty = receiver(routine)?;

        let [a, b] = [quote!(a), quote!(b)].map(|variable| self.contents(variable));
        let breach = format!("disagrees with `==` on `{}`", self.name);
        let law = Law::new(
            Kind::Twin,
            &breach,
            quote!(),
            quote!((a == b) == (#a == #b)),
        );
        Some(law.on(routine.function, vec![value("a", &ty), value("b", &ty)]))
    }

    /// The expression for a twin with the items of a variable. `to_owned` suits both an iterator of
    /// references and one of values.
    fn contents(&self, variable: TokenStream) -> TokenStream {
        let path = verbatim(format!("std::{}::{}", self.module, self.name));
        let items = quote!(#variable.iter());
        if self.name == MAP.name {
            let owned = quote!(|(key, value)| (key.to_owned(), value.to_owned()));
            quote!(#items.map(#owned).collect::<#path<_, _>>())
        } else {
            quote!(#items.map(|item| item.to_owned()).collect::<#path<_>>())
        }
    }
}

/// A heap is told from a stack by the `Ord` that it asks for. Which end comes first is not known, so
/// either order will do.
fn of_heap(methods: &Methods) -> Option<Stated> {
    methods.inherent("push").and(methods.inherent("peek"))?;
    let pop = methods.inherent("pop")?;
    let priority = priority(methods, pop)?;

    let setup = quote! {
        let popped = std::iter::from_fn(|| heap.pop());
        let priorities: Vec<_> = popped #priority.collect();
    };
    let holds = quote!(priorities.is_sorted() || priorities.iter().rev().is_sorted());
    let breach = "does not give its items in order, as `BinaryHeap::pop` does";

    let heap = changed("heap", &receiver(pop)?);
    Some(Law::new(Kind::Twin, breach, setup, holds).on(pop.function, vec![heap]))
}

/// What turns the items of `pop` into their priorities. For an `Option<(I, P)>` with `P: Ord`, it is
/// `.map(|item| item.1)`.
fn priority(methods: &Methods, pop: &Routine) -> Option<TokenStream> {
    let krate = methods.krate;
    let output = one_line(&krate[pop.function].signature.output).replace(' ', "");
    let item = output.strip_prefix("->Option<")?.strip_suffix('>')?;
    let is_ordered = |name: &str| is_bounded_by(krate, pop.function, name, "Ord");

    let Some(fields) = item.strip_prefix('(') else {
        return is_ordered(item).then(TokenStream::new);
    };
    let fields: Vec<&str> = fields.trim_end_matches(')').split(',').collect();
    let ordered: Vec<usize> = (0..fields.len())
        .filter(|&it| is_ordered(fields[it]))
        .collect();
    let &[position] = &ordered[..] else {
        return None;
    };
    let position = integer(position);
    Some(quote!(.map(|item| item.#position)))
}

/// Each argument is used twice, so one that is not `Copy` is cloned.
fn argument(parameter: &Parameter, passing: Passing) -> TokenStream {
    let name = verbatim(&parameter.name);
    match (passing, &parameter.ty) {
        (Passing::Shared | Passing::Mutable, _) => quote!(&#name),
        (Passing::Value, Ty::Foreign(..) | Ty::User(..)) => quote!(#name.clone()),
        (Passing::Value, _) => name,
    }
}

fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|other| other == name)
}
