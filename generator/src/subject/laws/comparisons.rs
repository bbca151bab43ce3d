//! The laws that join `Eq`, `Ord`, `Hash` and `Clone`.

use super::{Law, Methods, Stated, receiver, value};
use crate::tokens::verbatim;
use proc_macro2::TokenStream;
use quote::quote;
use repok_model::finding::Kind;
use repok_source::ty::Style;

/// A law, for a type that has all its traits.
struct Rule {
    /// Each trait with its method. The first that is written out is blamed, and if all are derived,
    /// they agree.
    methods: &'static [(&'static str, &'static str)],
    parameters: &'static [&'static str],
    law: Law,
}

const EQ: (&str, &str) = ("PartialEq", "eq");

pub(super) fn of(methods: &Methods) -> Vec<Stated> {
    // Without `Eq`, a value need not even equal itself.
    if !methods.implements("Eq") {
        return Vec::new();
    }

    let state = |rule: Rule| {
        if !rule.methods.iter().all(|(it, _)| methods.implements(it)) {
            return None;
        }
        let blamed = (rule.methods.iter()).find_map(|(it, name)| methods.written(it, name))?;
        let ty = receiver(blamed)?;
        let parameters = rule.parameters.iter().map(|name| value(name, &ty));
        Some(rule.law.on(blamed.function, parameters.collect()))
    };
    let stated = rules().into_iter().filter_map(state);
    stated.chain(hash_of_collected(methods)).collect()
}

/// Two values that were drawn apart are seldom equal, unless one is a copy. So a collection is also
/// set beside the one that is collected from its items, which has none of its history.
fn hash_of_collected(methods: &Methods) -> Option<Stated> {
    let hash = methods.written("Hash", "hash");
    let blamed = hash.or(methods.written("PartialEq", "eq"))?;
    methods.inherent("iter")?;
    if !methods.implements("Hash") || !methods.implements("FromIterator") {
        return None;
    }

    let ty = receiver(blamed)?;
    let name = verbatim(methods.krate.write(&ty, Style::Qualified));
    let law = hashes_agree(quote!(let b: #name = a.iter().map(|item| item.to_owned()).collect();));
    Some(law.on(blamed.function, vec![value("a", &ty)]))
}

/// `setup` comes before all else.
fn hashes_agree(setup: TokenStream) -> Law {
    let setup = quote! {
        #setup
        let hasher = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default();
        let hash = |value| std::hash::BuildHasher::hash_one(&hasher, value);
    };
    let holds = quote!(a != b || hash(&a) == hash(&b));
    Law::new(
        Kind::Law,
        "lets equal values hash differently",
        setup,
        holds,
    )
}

fn rules() -> [Rule; 5] {
    let law = |breach, setup, holds| Law::new(Kind::Law, breach, setup, holds);
    [
        Rule {
            methods: &[EQ],
            parameters: &["a", "b"],
            law: law("is not symmetric", quote!(), quote!((a == b) == (b == a))),
        },
        Rule {
            methods: &[("Clone", "clone"), EQ],
            parameters: &["a"],
            law: law(
                "makes a clone unequal to its original",
                quote!(),
                quote!(a.clone() == a),
            ),
        },
        Rule {
            methods: &[("Hash", "hash"), EQ],
            parameters: &["a", "b"],
            law: hashes_agree(quote!()),
        },
        Rule {
            methods: &[("Ord", "cmp"), ("PartialOrd", "partial_cmp"), EQ],
            parameters: &["a", "b"],
            law: law(
                "lets `cmp`, `partial_cmp` and `==` disagree",
                quote!(let order = Ord::cmp(&a, &b);),
                quote! {
                    PartialOrd::partial_cmp(&a, &b) == Some(order)
                        && Ord::cmp(&b, &a) == order.reverse()
                        && order.is_eq() == (a == b)
                },
            ),
        },
        Rule {
            methods: &[("Ord", "cmp")],
            parameters: &["a", "b", "c"],
            law: law(
                "is not transitive",
                quote!(),
                quote!(
                    Ord::cmp(&a, &b).is_gt()
                        || Ord::cmp(&b, &c).is_gt()
                        || Ord::cmp(&a, &c).is_le()
                ),
            ),
        },
    ]
}
