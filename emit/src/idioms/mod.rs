//! Rewrites the calls of a test as people write them.
//!
//! The writer and the schema of a value spell each call out in full, which is always right. This
//! shortens one only where the short form is sure to call the same function:
//!
//! ```text
//! <Slab<i32> as Index<usize>>::index(&slab, 0)       &slab[0]
//! <Size as From<u8>>::from(1)                        Size::from(1u8)
//! split(&b"a b".to_vec())                            split(b"a b")
//! list.drain((Bound::Included(0), Bound::Unbounded)) list.drain(0..)
//! ```

mod arguments;
mod traits;

use crate::printing::not_rust;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use repok_api::functions::{is_shadowed, shipped_functions};
use repok_model::Result;
use repok_source::Crate;
use repok_source::syntax::one_line;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    BinOp, Block, Expr, ExprCall, ExprMethodCall, ExprPath, Lit, Macro, PathSegment, Stmt, Token,
    UnOp, parse_quote,
};

/// The macros of a test whose arguments are all expressions.
const MACROS: [&str; 4] = ["assert", "assert_eq", "format", "vec"];

pub(crate) fn rewrite(krate: &Crate, statements: TokenStream) -> Result<TokenStream> {
    let parsed = Block::parse_within.parse2(statements.clone());
    let mut parsed = parsed.map_err(|cause| not_rust(statements, cause))?;
    for statement in &mut parsed {
        Idioms { krate }.visit_stmt_mut(statement);
    }
    Ok(quote!(#(#parsed)*))
}

struct Idioms<'a> {
    krate: &'a Crate,
}

impl VisitMut for Idioms<'_> {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        visit_mut::visit_stmt_mut(self, statement);

        // The compiler warns of an operator whose result is not used.
        if let Stmt::Expr(value @ (Expr::Reference(_) | Expr::Unary(_)), Some(_)) = statement {
            *statement = parse_quote!(let _ = #value;);
        }
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        arguments::shorten(self.krate, expression);

        if let Expr::Call(call) = expression
            && let Some(short) =
                traits::shortened(self.krate, call).or_else(|| as_method(self.krate, call))
        {
            *expression = short;
        }
        tidy(self.krate, expression);
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let parser = Punctuated::<Expr, Token![,]>::parse_terminated;
        let is_known = MACROS.iter().any(|name| call.path.is_ident(name));
        let Some(mut arguments) = call.parse_body_with(parser).ok().filter(|_| is_known) else {
            return;
        };
        arguments.iter_mut().for_each(|it| self.visit_expr_mut(it));

        // `assert_eq!(&slab[0], &1)` says no more than `assert_eq!(slab[0], 1)`.
        let are_borrowed = arguments.iter().all(|it| matches!(it, Expr::Reference(_)));
        if call.path.is_ident("assert_eq") && are_borrowed {
            arguments = arguments.iter().map(|it| unborrowed(it).clone()).collect();
        }
        call.tokens = arguments.to_token_stream();

        if call.path.is_ident("assert_eq")
            && let [condition, Expr::Lit(expected)] = arguments.iter().collect::<Vec<_>>()[..]
            && let Lit::Bool(holds) = &expected.lit
            && is_indexed(condition)
        {
            let sign = (!holds.value).then(|| quote!(!));
            *call = parse_quote!(assert!(#sign #condition));
        }
    }
}

/// `list.iter()` for `List::<u8>::iter(&list)`. The step that makes one type from another is written
/// as the latter.
fn as_method(krate: &Crate, call: &ExprCall) -> Option<Expr> {
    let Expr::Path(ExprPath {
        qself: None, path, ..
    }) = &*call.func
    else {
        return None;
    };
    let mut segments = path.segments.iter().rev();
    let (method, owner) = (segments.next()?, segments.next()?);

    let name = format!("{}::{}", owner.ident, method.ident);
    let mut namesakes = shipped_functions(krate).filter(|&id| krate.short_name(id) == name);
    let is_method = match namesakes.next() {
        Some(id) => {
            krate[id]
                .signature
                .receiver()
                .is_some_and(|it| it.colon_token.is_none())
                && krate.trait_of(id).is_none()
                && !is_shadowed(krate, id)
        }
        // No function of the crate's has this name, so it is the derived one.
        None => method.ident == "clone",
    };
    if !is_method || namesakes.next().is_some() || path.segments[0].ident != "crate" {
        return None;
    }

    // Without the path, nothing else may tell the type of a receiver that is written in place.
    let receiver = unborrowed(call.args.first()?);
    let has_type = matches!(receiver, Expr::Path(it) if it.path.get_ident().is_some())
        || owner.arguments.is_none()
        || one_line(receiver).contains(&one_line(&owner.arguments).replacen(":: ", "", 1));
    has_type.then(|| method_call(receiver, method, call.args.iter().skip(1)))
}

fn method_call<'a>(
    receiver: &Expr,
    method: &PathSegment,
    arguments: impl Iterator<Item = &'a Expr>,
) -> Expr {
    let call: ExprMethodCall = parse_quote!(receiver.#method(#(#arguments),*));
    let receiver = receiver.clone().into();
    Expr::MethodCall(ExprMethodCall { receiver, ..call })
}

/// Drops what a rewritten part has made needless.
fn tidy(krate: &Crate, expression: &mut Expr) {
    match expression {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => {
            if let Expr::Binary(equality) = &*unary.expr
                && matches!(equality.op, BinOp::Eq(_))
            {
                let (left, right) = (&equality.left, &equality.right);
                *expression = parse_quote!(#left != #right);
            }
        }
        Expr::MethodCall(call) => {
            *call.receiver = unborrowed(&call.receiver).clone();

            // From this edition on, an array gives its items by value, as a `Vec` does.
            if let Expr::MethodCall(iterating) = &mut *call.receiver
                && let Expr::Macro(list) = &*iterating.receiver
                && (call.method == "collect" && krate.edition >= 2021)
            {
                let items = &list.mac.tokens;
                *iterating.receiver = parse_quote!([#items]);
            }
        }
        Expr::Index(index) => *index.expr = unborrowed(&index.expr).clone(),
        _ => {}
    }
}

/// What an expression borrows, or else the expression.
fn unborrowed(expression: &Expr) -> &Expr {
    match expression {
        Expr::Reference(reference) => &reference.expr,
        Expr::Paren(inner) if matches!(&*inner.expr, Expr::Reference(it) if is_indexed(&it.expr)) => {
            unborrowed(&inner.expr)
        }
        other => other,
    }
}

fn is_indexed(expression: &Expr) -> bool {
    matches!(expression, Expr::Index(_))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "
        pub struct A(u8);
        impl A {
            pub fn fill(&mut self, items: &[u8]) {}
            pub fn keep(&mut self, items: &Vec<u8>) {}
            pub fn cut<R: RangeBounds<usize>>(&mut self, range: R) {}
            pub fn clone(&self) {}
        }
        impl Index<usize> for A { fn index(&self, at: usize) -> &u8 { &0 } }
        impl Add<u8> for A { fn add(self, n: u8) -> A { self } }
        impl Add<u16> for A { fn add(self, n: u16) -> A { self } }
        impl<T: Into<u64>> Mul<T> for A { fn mul(self, n: T) -> A { self } }
        impl PartialEq for A { fn eq(&self, other: &A) -> bool { true } }
        impl Clone for A { fn clone(&self) -> A { A(0) } }
        impl Iterator for A { fn next(&mut self) -> Option<u8> { None } }
        impl From<Vec<u8>> for A { fn from(items: Vec<u8>) -> A { A(0) } }
        impl From<Vec<i8>> for A { fn from(items: Vec<i8>) -> A { A(0) } }";

    #[track_caller]
    fn check(written: TokenStream, expected: TokenStream) {
        let krate = Crate::parse(SOURCE).unwrap();
        let text = |tokens: TokenStream| tokens.to_string().replace(' ', "");
        assert_eq!(text(rewrite(&krate, written).unwrap()), text(expected));
    }

    #[test]
    fn the_methods_of_operators_become_those_operators() {
        check(
            quote!(assert_eq!(<crate::A as std::ops::Index<usize>>::index(&a, 0), &1);),
            quote!(assert_eq!(a[0], 1);),
        );
        check(
            quote!(<crate::A as std::ops::Add<u16>>::add(a, 2).next();),
            quote!((a + 2u16).next();),
        );
        check(
            quote!(<crate::A as std::ops::Mul<u64>>::mul(a, 2).next();),
            quote!((a * 2u64).next();),
        );
        check(
            quote!(assert!(!<crate::A as PartialEq>::eq(&a, &b));),
            quote!(assert!(a != b);),
        );
    }

    #[test]
    fn a_call_keeps_as_much_of_its_path_as_tells_it_from_others() {
        check(
            quote!(<crate::A as Iterator>::next(&mut a);),
            quote!(a.next();),
        );
        check(
            quote!(<crate::A as Clone>::clone(&a);),
            quote!(Clone::clone(&a);),
        );

        let ambiguous = quote!(<crate::A as From<Vec<u8>>>::from(vec![]););
        check(ambiguous.clone(), ambiguous);
    }

    #[test]
    fn slices_and_ranges_are_written_as_such_where_the_function_takes_them() {
        check(quote!(a.fill(&vec![1]);), quote!(a.fill(&[1]);));
        check(quote!(a.fill(&b"x".to_vec());), quote!(a.fill(b"x");));
        check(quote!(a.keep(&vec![1]);), quote!(a.keep(&vec![1]);));
        check(
            quote!(a.cut((Bound::<usize>::Included(1), Bound::<usize>::Unbounded));),
            quote!(a.cut(1..);),
        );
    }
}
