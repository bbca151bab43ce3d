//! Reads generic parameters and their bounds.
//!
//! A parameter that is still open is written as `Ty::Other(name)`, so that `Vec<T>` is a pattern
//! which [`unify`] can match against `Vec<u8>`.

use repok_source::syntax::{last_segment, one_line};
use repok_source::ty::{Generics, SMALL_INTEGER, Ty, parameter_name};
use repok_source::{Crate, FunctionId};
use syn::{GenericParam, TypeParamBound, WherePredicate};

/// The value of a const parameter that has no default.
const SMALL_CONSTANT: i128 = 2;

/// The traits that let code do no more with a value than move, copy and print it.
const BLIND_TRAITS: [&str; 13] = [
    "Clone",
    "Copy",
    "Debug",
    "Display",
    "Fn",
    "FnMut",
    "FnOnce",
    "IntoIterator",
    "Iterator",
    "Send",
    "Sync",
    "Sized",
    "Unpin",
];

/// Binds the open parameters of `pattern` so that it is `ty`, and says whether that is possible.
/// If it is not, `bindings` may be left with some of them bound.
pub fn unify(pattern: &Ty, ty: &Ty, bindings: &mut Generics) -> bool {
    let has_same_head = match (pattern, ty) {
        (Ty::Other(name), _) => {
            let bound_to = bindings.entry(name.clone()).or_insert_with(|| ty.clone());
            return bound_to == ty;
        }
        (Ty::Scalar(name), Ty::Payload) => name == SMALL_INTEGER,
        (Ty::Scalar(name), Ty::Key(key)) => name == key,
        (Ty::User(a, _), Ty::User(b, _)) => a == b,
        (Ty::Foreign(a, _), Ty::Foreign(b, _)) => a.last() == b.last(),
        (Ty::Array(_, a), Ty::Array(_, b)) => unify(a, b, bindings),
        (Ty::Pointer { mutable: a, .. }, Ty::Pointer { mutable: b, .. }) => a == b,
        (Ty::Reference { mutable: a, .. }, Ty::Reference { mutable: b, .. }) => a == b,
        (Ty::Slice(_), Ty::Slice(_)) => true,
        (Ty::Tuple(a), Ty::Tuple(b)) => a.len() == b.len(),
        _ => pattern == ty,
    };

    let mut arguments = pattern.arguments().into_iter().zip(ty.arguments());
    has_same_head && arguments.all(|(pattern, ty)| unify(pattern, ty, bindings))
}

/// One trait that a type must implement, as in `T: Ord`.
pub(crate) struct TraitBound<'a> {
    /// The text of the type.
    pub ty: String,
    pub path: &'a syn::Path,
}

/// The bounds beside the parameters, and then those of the `where` clause.
pub(crate) fn trait_bounds(generics: &syn::Generics) -> Vec<TraitBound<'_>> {
    let mut found = Vec::new();
    for parameter in generics.type_params() {
        found.extend(traits(&parameter.bounds).map(|path| TraitBound {
            ty: parameter.ident.to_string(),
            path,
        }));
    }

    let where_clause = generics.where_clause.iter();
    for predicate in where_clause.flat_map(|clause| &clause.predicates) {
        if let WherePredicate::Type(predicate) = predicate {
            found.extend(traits(&predicate.bounds).map(|path| TraitBound {
                ty: one_line(&predicate.bounded_ty),
                path,
            }));
        }
    }
    found
}

/// Whether a function, or its impl, asks for the trait of this name on a parameter.
pub fn is_bounded_by(krate: &Crate, id: FunctionId, parameter: &str, name: &str) -> bool {
    let function = &krate[id];
    let of_impl = function.parent.map(|block| &krate[block].generics);
    let declared = of_impl.into_iter().chain([&function.signature.generics]);

    let mut bounds = declared.flat_map(trait_bounds);
    bounds.any(|bound| bound.ty == parameter && last_segment(bound.path) == name)
}

/// The traits in a list such as `Ord + Clone + 'a`.
pub(crate) fn traits<'a>(
    bounds: impl IntoIterator<Item = &'a TypeParamBound>,
) -> impl Iterator<Item = &'a syn::Path> {
    bounds.into_iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => Some(&bound.path),
        _ => None,
    })
}

/// What code may do with the values of a type parameter, besides moving, copying and printing them.
#[derive(Clone, Copy)]
pub(crate) enum Ability {
    /// It can make a value, but cannot tell two apart.
    Making,
    /// It can learn the order of values, and nothing else.
    Comparing,
}

impl Ability {
    fn traits(self) -> &'static [&'static str] {
        match self {
            Ability::Making => &["Default"],
            Ability::Comparing => &["Borrow", "Eq", "Ord", "PartialEq", "PartialOrd"],
        }
    }
}

/// Whether these bounds let code do more with a parameter than `ability` covers.
///
/// `T: Ord + Clone` goes beyond making, but not beyond comparing. `T: Hash` goes beyond both.
pub(crate) fn goes_beyond(generics: &syn::Generics, parameter: &str, ability: Ability) -> bool {
    trait_bounds(generics).iter().any(|bound| {
        let is_about_it =
            has_word(&bound.ty, parameter) || has_word(&one_line(bound.path), parameter);

        let name = last_segment(bound.path);
        let mut covered = BLIND_TRAITS.iter().chain(ability.traits());
        is_about_it && !covered.any(|covered| *covered == name)
    })
}

/// Whether some code has this identifier, and not just a longer one that contains it.
pub fn has_word(code: &str, identifier: &str) -> bool {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
        .any(|word| word == identifier)
}

/// Leaves each parameter open, so that it stands for itself.
pub(crate) fn left_open(generics: &syn::Generics) -> Generics {
    let names = generics.params.iter().filter_map(parameter_name);
    names.map(|name| (name.clone(), Ty::Other(name))).collect()
}

/// What fills a parameter when nothing says otherwise: a small integer type, or a small constant.
pub(crate) fn small_argument(parameter: &GenericParam) -> Ty {
    match parameter {
        GenericParam::Const(_) => Ty::Constant(SMALL_CONSTANT),
        _ => Ty::Scalar(SMALL_INTEGER.into()),
    }
}
