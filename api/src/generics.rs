//! Reads generic parameters and their bounds, and writes impls that repeat them.

use repok_source::syntax::{last_segment, one_line};
use repok_source::ty::{Generics, SMALL_INTEGER, Ty, parameter_name};
use repok_source::{Crate, TypeId};
use syn::{GenericParam, TypeParamBound, WherePredicate};

/// Each trait bound, with the text of the type that it constrains.
pub fn bounds(generics: &syn::Generics) -> Vec<(String, &syn::Path)> {
    let inline = generics
        .type_params()
        .map(|parameter| (parameter.ident.to_string(), &parameter.bounds));
    let clauses = generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates)
        .filter_map(|predicate| match predicate {
            WherePredicate::Type(predicate) => {
                Some((one_line(&predicate.bounded_ty), &predicate.bounds))
            }
            _ => None,
        });
    inline
        .chain(clauses)
        .flat_map(|(ty, bounds)| traits(bounds).map(move |path| (ty.clone(), path)))
        .collect()
}

pub fn traits<'a>(
    bounds: impl IntoIterator<Item = &'a TypeParamBound>,
) -> impl Iterator<Item = &'a syn::Path> {
    bounds.into_iter().filter_map(|bound| {
        if let TypeParamBound::Trait(bound) = bound {
            Some(&bound.path)
        } else {
            None
        }
    })
}

/// The traits that let code do no more with a value than move, copy and print it.
const BLIND: &str =
    "Clone Copy Debug Display Fn FnMut FnOnce IntoIterator Iterator Send Sync Sized Unpin";
/// With these too it can make a value, but still not tell two apart.
pub const MAKING: &str = "Default";
/// With these it can learn nothing but the order of values.
pub const COMPARING: &str = "Borrow Eq Ord PartialEq PartialOrd";

/// Whether these bounds let code do more with a parameter than the `allowed` traits and the blind ones do.
pub fn can_inspect(generics: &syn::Generics, parameter: &str, allowed: &str) -> bool {
    let mentions = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word == parameter)
    };
    bounds(generics).iter().any(|(ty, path)| {
        (mentions(ty) || mentions(&one_line(path)))
            && BLIND
                .split(' ')
                .chain(allowed.split(' '))
                .all(|name| name != last_segment(path))
    })
}

/// Makes each parameter stand for itself.
pub fn symbolic(generics: &syn::Generics) -> Generics {
    generics
        .params
        .iter()
        .filter_map(parameter_name)
        .map(|name| (name.clone(), Ty::Other(name)))
        .collect()
}

/// Binds the symbolic parameters of `pattern` so that it is `ty`. False if it cannot be.
pub fn unify(pattern: &Ty, ty: &Ty, bound: &mut Generics) -> bool {
    let same_head = match (pattern, ty) {
        (Ty::Other(name), _) => {
            return bound.entry(name.clone()).or_insert_with(|| ty.clone()) == ty;
        }
        (Ty::Scalar(name), Ty::Payload) => name == repok_source::ty::SMALL_INTEGER,
        (Ty::Scalar(name), Ty::Key(key)) => name == key,
        (Ty::User(a, _), Ty::User(b, _)) => a == b,
        (Ty::Foreign(a, _), Ty::Foreign(b, _)) => a.last() == b.last(),
        (Ty::Array(_, a), Ty::Array(_, b)) => unify(a, b, bound),
        (Ty::Pointer { mutable: a, .. }, Ty::Pointer { mutable: b, .. }) => a == b,
        (Ty::Tuple(a), Ty::Tuple(b)) => a.len() == b.len(),
        _ => pattern == ty,
    };
    same_head
        && pattern
            .arguments()
            .into_iter()
            .zip(ty.arguments())
            .all(|(pattern, ty)| unify(pattern, ty, bound))
}

/// `impl<…> Trait for Type<…> where …`, with more parameters and more predicates than the type declares.
pub fn impl_header(
    krate: &Crate,
    id: TypeId,
    implemented: &str,
    parameters: &[String],
    predicates: &[String],
) -> String {
    let definition = &krate[id];
    let (_, arguments, clause) = definition.generics.split_for_impl();
    let own = definition
        .generics
        .params
        .iter()
        .cloned()
        .map(|mut parameter| {
            match &mut parameter {
                GenericParam::Type(parameter) => {
                    (parameter.eq_token, parameter.default) = (None, None)
                }
                GenericParam::Const(parameter) => {
                    (parameter.eq_token, parameter.default) = (None, None)
                }
                GenericParam::Lifetime(_) => {}
            }
            one_line(&parameter)
        });
    let parameters: Vec<String> = own.chain(parameters.iter().cloned()).collect();
    let predicates: Vec<String> = clause
        .iter()
        .flat_map(|clause| &clause.predicates)
        .map(one_line)
        .chain(predicates.iter().cloned())
        .collect();
    let (name, arguments) = (&definition.declared.name, one_line(&arguments));
    format!(
        "impl<{}> {implemented} for {name}{arguments} where {}",
        parameters.join(", "),
        predicates.join(", ")
    )
}

/// A pattern or an expression for a variant, with each field's text given by its position.
pub fn with_fields(
    krate: &Crate,
    id: TypeId,
    variant: &repok_source::VariantDef,
    text: impl Fn(usize) -> String,
) -> String {
    let fields: Vec<String> = variant
        .fields
        .iter()
        .enumerate()
        .map(|(n, field)| format!("{}: {}", field.name, text(n)))
        .collect();
    format!("{} {{ {} }}", krate[id].path_of(variant), fields.join(", "))
}

/// The value of a const parameter that has no default.
const SMALL_CONSTANT: i128 = 2;

pub fn small(parameter: &GenericParam) -> Ty {
    match parameter {
        GenericParam::Const(_) => Ty::Constant(SMALL_CONSTANT),
        _ => Ty::Scalar(SMALL_INTEGER.into()),
    }
}
