//! The laws of an iterator: it ends if its input does, and each shortcut agrees with `next`.

use super::{Law, MOST_ITEMS, Methods, Stated, changed, receiver, value};
use crate::subject::Routine;
use crate::tokens::integer;
use proc_macro2::TokenStream;
use quote::quote;
use repok_api::functions::borrows;
use repok_api::panics::takes_only_text;
use repok_model::finding::Kind;
use repok_source::ty::Ty;

/// `routines` are those of the whole crate.
pub(super) fn of(methods: &Methods, routines: &[Routine]) -> Vec<Stated> {
    let Some(next) = methods.written("Iterator", "next") else {
        return Vec::new();
    };

    let mut stated = Vec::from_iter(ends(methods, next, routines));
    stated.extend(counts(methods));
    if methods.implements("Clone") {
        stated.extend(shortcuts(methods));
    }
    stated
}

/// Only an iterator that borrows a text, and is made of nothing else, is taken to be finite. Others
/// may count for ever, or take a text for a seed.
fn ends(methods: &Methods, next: &Routine, routines: &[Routine]) -> Option<Stated> {
    let mut makers = routines.iter().filter(|routine| {
        let mut gives_it = false;
        (routine.call.output).walk(&mut |part| gives_it |= part.head() == methods.ty.head());
        gives_it && routine.call.parameter_types().all(|ty| *ty != methods.ty)
    });
    let is_of_text = makers.clone().all(|maker| takes_only_text(&maker.call));
    if !is_of_text || !borrows(methods.krate, methods.id) {
        return None;
    }
    makers.next()?;

    let most = integer(MOST_ITEMS);
    let holds = quote!(items.size_hint().0 >= #most || items.take(#most).count() < #most);
    let law = Law::new(Kind::Hang, "never ends on a short text", quote!(), holds);
    Some(law.on(next.function, vec![value("items", &receiver(next)?)]))
}

/// `size_hint` and `len`.
fn counts(methods: &Methods) -> Vec<Stated> {
    let most = integer(MOST_ITEMS);
    let count = quote! {
        let count = items.take(#most).count();
        if count == #most { return; }
    };

    let mut stated = Vec::new();
    let mut state = |routine: Option<&Routine>, said: TokenStream, holds: TokenStream| {
        let breach = "does not match the number of items";
        let law = Law::new(Kind::Law, breach, quote!(#said #count), holds);
        if let Some(routine) = routine
            && let Some(ty) = receiver(routine)
        {
            stated.push(law.on(routine.function, vec![value("items", &ty)]));
        }
    };
    state(
        methods.written("Iterator", "size_hint"),
        quote!(let (least, most) = items.size_hint();),
        quote!((least..=most.unwrap_or(count)).contains(&count)),
    );
    state(
        methods.written("ExactSizeIterator", "len"),
        quote!(let len = items.len();),
        quote!(len == count),
    );
    stated
}

/// The methods that an iterator may override, each with the same worked out from `all` its items.
fn shortcuts(methods: &Methods) -> Vec<Stated> {
    const FORWARD: &str = "Iterator";
    const BACKWARD: &str = "DoubleEndedIterator";

    let rules = [
        (FORWARD, "count", quote!(items.count() == all.len())),
        (FORWARD, "last", quote!(items.last().as_ref() == all.last())),
        (
            FORWARD,
            "fold",
            quote!(
                items.fold(Vec::new(), |mut seen, item| {
                    seen.push(item);
                    seen
                }) == all
            ),
        ),
        (
            FORWARD,
            "nth",
            quote!(items.nth(n).as_ref() == all.get(n) && items.next().as_ref() == all.get(n + 1)),
        ),
        (
            BACKWARD,
            "next_back",
            quote!(std::iter::from_fn(|| items.next_back()).eq(all.into_iter().rev())),
        ),
        (
            BACKWARD,
            "nth_back",
            quote!(items.nth_back(n) == all.into_iter().nth_back(n)),
        ),
    ];

    // Items such as NaN do not equal themselves, and a clone may share its position or be random.
    let most = integer(MOST_ITEMS);
    let setup = quote! {
        let mut copy = items.clone();
        let all: Vec<_> = std::iter::from_fn(|| copy.next()).take(#most).collect();
        if all.len() == #most || !all.iter().eq(&Vec::from_iter(items.clone().take(#most))) { return; }
    };

    let state = |(implemented, name, holds): (&str, &str, TokenStream)| {
        let routine = methods.written(implemented, name)?;
        let ty = receiver(routine)?;
        let mut parameters = match name {
            "count" | "last" | "fold" => vec![value("items", &ty)],
            _ => vec![changed("items", &ty)],
        };

        // What an iterator gives once it has ended is its own affair.
        let mut setup = setup.clone();
        if name.starts_with("nth") {
            parameters.push(value("n", &Ty::Scalar("usize".into())));
            setup.extend(quote!(if n >= all.len() {
                return;
            }));
        }
        let law = Law::new(Kind::Law, "disagrees with `next`", setup, holds);
        Some(law.on(routine.function, parameters))
    };
    rules.into_iter().filter_map(state).collect()
}
