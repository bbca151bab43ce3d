//! Writes arguments as the slices and ranges that their parameters take.

use repok_api::functions::shipped_functions;
use repok_source::Crate;
use repok_source::syntax::{last_segment, one_line};
use syn::punctuated::Punctuated;
use syn::{Expr, FnArg, Ident, PathArguments, Signature, Token, Type, parse_quote};

/// If an expression is a call of one of the crate's functions, this shortens its arguments.
///
/// The function is known only by its name, so what is done must suit all that have this name.
pub(super) fn shorten(krate: &Crate, expression: &mut Expr) {
    let Some(Called {
        name,
        arguments,
        has_turbofish,
    }) = called(expression)
    else {
        return;
    };
    let namesakes = shipped_functions(krate).filter(|&id| *name == krate[id].declared.name);
    let signatures: Vec<&Signature> = namesakes.map(|id| &krate[id].signature).collect();
    if signatures.is_empty() {
        return;
    }

    // Counted from the end, the positions are the same with and without a receiver.
    for (position, argument) in arguments.iter_mut().rev().enumerate() {
        let all_take = |is_such: fn(&Signature, &Type) -> bool| {
            signatures.iter().all(|signature| {
                let input = signature.inputs.iter().nth_back(position);
                matches!(input, Some(FnArg::Typed(typed)) if is_such(signature, &typed.ty))
            })
        };

        if let Some(slice) = as_slice(argument).filter(|_| all_take(is_slice)) {
            *argument = slice;
        } else if let Some(range) = as_range(argument)
            && all_take(is_any_range)
            && !has_turbofish
        {
            *argument = range;
        }
    }
}

struct Called<'a> {
    name: &'a Ident,
    arguments: &'a mut Punctuated<Expr, Token![,]>,
    has_turbofish: bool,
}

fn called(expression: &mut Expr) -> Option<Called<'_>> {
    match expression {
        Expr::MethodCall(call) => Some(Called {
            name: &call.method,
            arguments: &mut call.args,
            has_turbofish: call.turbofish.is_some(),
        }),
        Expr::Call(call) => {
            let Expr::Path(function) = &*call.func else {
                return None;
            };
            let last = function.path.segments.last()?;
            Some(Called {
                name: &last.ident,
                arguments: &mut call.args,
                has_turbofish: last.arguments != PathArguments::None,
            })
        }
        _ => None,
    }
}

fn is_slice(_: &Signature, ty: &Type) -> bool {
    matches!(ty, Type::Reference(reference) if matches!(*reference.elem, Type::Slice(_)))
}

fn is_any_range(signature: &Signature, ty: &Type) -> bool {
    let mut parameters = signature.generics.type_params();
    let is_parameter = parameters.any(|parameter| parameter.ident == one_line(ty));
    (is_parameter || matches!(ty, Type::ImplTrait(_)))
        && one_line(signature).contains("RangeBounds")
}

/// `&[1]` for `&vec![1]`, and `b"a"` for `&b"a".to_vec()`.
fn as_slice(argument: &Expr) -> Option<Expr> {
    let Expr::Reference(reference) = argument else {
        return None;
    };
    let mutability = reference.mutability;
    match &*reference.expr {
        Expr::Macro(list) if list.mac.path.is_ident("vec") => {
            let items = &list.mac.tokens;
            Some(parse_quote!(&#mutability [#items]))
        }
        Expr::MethodCall(call) if call.method == "to_vec" && mutability.is_none() => {
            matches!(*call.receiver, Expr::Lit(_)).then(|| Expr::clone(&call.receiver))
        }
        _ => None,
    }
}

/// `1..` for `(Bound::<usize>::Included(1), Bound::<usize>::Unbounded)`. No range excludes its start.
fn as_range(argument: &Expr) -> Option<Expr> {
    let Expr::Tuple(pair) = argument else {
        return None;
    };
    let [start, end] = pair.elems.iter().collect::<Vec<_>>()[..] else {
        return None;
    };

    let (_, start) = bound(start).filter(|(kind, _)| kind != "Excluded")?;
    let (end_kind, end) = bound(end)?;
    match end_kind.as_str() {
        "Included" => Some(parse_quote!(#start..=#end)),
        _ => Some(parse_quote!(#start..#end)),
    }
}

/// The variant of a `Bound<usize>`, and its number. A bare range of any other type could be taken
/// for one of `i32`.
fn bound(expression: &Expr) -> Option<(String, Option<&Expr>)> {
    let (variant, number) = match expression {
        Expr::Call(call) => (&*call.func, call.args.first()),
        other => (other, None),
    };
    let Expr::Path(variant) = variant else {
        return None;
    };
    let is_bound = one_line(&variant.path).contains("Bound :: < usize >");
    is_bound.then(|| (last_segment(&variant.path), number))
}
