//! Small questions about syntax that several passes ask.

mod macros;
mod temporaries;

pub use macros::{MacroInput, is_debug_assertion, is_panic, macro_expressions, macro_input};
pub use temporaries::{Position, Temporaries, extending_parts, tail_of};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeSet;
use std::ops::Range;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Attribute, BinOp, Block, Expr, Stmt, UnOp};

/// The bytes of a node in its file.
pub fn range(node: &impl Spanned) -> Range<usize> {
    node.span().byte_range()
}

/// The same as [`range`], which reads all of a node's tokens. This looks only at the two ends of a
/// chain such as `a + b + c`, so that to ask it of each link does not take the square of the time.
pub fn extent(expr: &Expr) -> Range<usize> {
    start_of(expr)..end_of(expr)
}

fn start_of(mut expr: &Expr) -> usize {
    loop {
        expr = match expr {
            Expr::Binary(binary) if binary.attrs.is_empty() => &binary.left,
            Expr::MethodCall(call) if call.attrs.is_empty() => &call.receiver,
            Expr::If(branch) if branch.attrs.is_empty() => return range(&branch.if_token).start,
            _ => return range(expr).start,
        };
    }
}

fn end_of(mut expr: &Expr) -> usize {
    loop {
        expr = match expr {
            Expr::Binary(binary) => &binary.right,
            Expr::If(syn::ExprIf {
                else_branch: Some((_, otherwise)),
                ..
            }) => otherwise,
            Expr::MethodCall(call) => return call.paren_token.span.close().byte_range().end,
            _ => return range(expr).end,
        };
    }
}

/// A node's tokens without comments or line breaks, to be compiled rather than read.
pub fn one_line(node: &impl ToTokens) -> String {
    node.to_token_stream().to_string()
}

/// Source text with each run of white space as one space.
pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The tokens of a type or of a const argument, on one line and spaced as rustfmt would. Other text
/// stays as it is.
pub fn formatted(tokens: &str) -> String {
    if let Some(ty) = printed_after("type T = ", tokens) {
        // A list that is too long for one line is printed with each item on its own.
        return ty
            .replace("< ", "<")
            .replace(", >", ">")
            .replace("( ", "(")
            .replace(", )", ")");
    }
    printed_after("const C: T = ", tokens).unwrap_or_else(|| tokens.into())
}

/// An expression as the compiler prints it in a message, which is spaced as rustfmt would. `None`
/// if it holds a macro, whose tokens the compiler leaves as they were written.
pub fn as_printed(expr: &Expr) -> Option<String> {
    struct Macros(bool);
    impl syn::visit::Visit<'_> for Macros {
        fn visit_macro(&mut self, _: &syn::Macro) {
            self.0 = true;
        }
    }

    let mut has_macro = Macros(false);
    syn::visit::Visit::visit_expr(&mut has_macro, expr);
    if has_macro.0 {
        return None;
    }
    printed_after("const C: T = ", &one_line(expr))
}

/// The code of those attributes that are no doc comments.
pub(crate) fn without_docs(attributes: &[syn::Attribute]) -> String {
    let others = attributes
        .iter()
        .filter(|it| last_segment(it.path()) != "doc");
    others.map(one_line).collect()
}

/// The empty range where a statement can go first in a block: after any inner attributes.
pub fn block_start(block: &Block) -> Range<usize> {
    let start = match block.stmts.first() {
        Some(first) => range(first).start,
        None => block.brace_token.span.close().byte_range().start,
    };
    start..start
}

/// The `c` of `a::b::c<T>`.
pub fn last_segment(path: &syn::Path) -> String {
    match path.segments.last() {
        Some(segment) => segment.ident.to_string(),
        None => String::new(),
    }
}

pub fn without_parentheses(mut expr: &Expr) -> &Expr {
    while let Expr::Paren(inner) = expr {
        expr = &inner.expr;
    }
    expr
}

/// Whether a condition binds names, so that it cannot be wrapped as a value.
pub fn holds_let(condition: &Expr) -> bool {
    match condition {
        Expr::Let(_) => true,
        Expr::Binary(chain) if matches!(chain.op, BinOp::And(_)) => {
            holds_let(&chain.left) || holds_let(&chain.right)
        }
        _ => false,
    }
}

/// Whether an operator is `+=` or one of its like. To syn, a plain `=` is no binary operator.
pub fn is_assignment(op: &BinOp) -> bool {
    matches!(
        op,
        BinOp::AddAssign(_)
            | BinOp::SubAssign(_)
            | BinOp::MulAssign(_)
            | BinOp::DivAssign(_)
            | BinOp::RemAssign(_)
            | BinOp::BitAndAssign(_)
            | BinOp::BitOrAssign(_)
            | BinOp::BitXorAssign(_)
            | BinOp::ShlAssign(_)
            | BinOp::ShrAssign(_)
    )
}

/// Whether an expression names memory, as opposed to making a value.
pub fn is_place(expr: &Expr) -> bool {
    match without_parentheses(expr) {
        Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => true,
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
        _ => false,
    }
}

/// The outer attributes of a statement.
pub fn attributes_of(statement: &Stmt) -> Vec<Attribute> {
    // syn keeps them in another place for each kind of expression, so they are parsed again.
    let leading_attributes = |input: ParseStream| {
        let attributes = Attribute::parse_outer(input)?;
        let _rest: TokenStream = input.parse()?;
        Ok(attributes)
    };
    leading_attributes
        .parse2(statement.to_token_stream())
        .unwrap_or_default()
}

/// Adds every identifier among some tokens to `found`.
pub fn identifiers(tokens: TokenStream, found: &mut BTreeSet<String>) {
    for token in tokens {
        match token {
            TokenTree::Ident(name) => {
                found.insert(name.to_string());
            }
            TokenTree::Group(group) => identifiers(group.stream(), found),
            _ => {}
        }
    }
}

/// prettyplease prints only whole files. So the tokens are printed as the end of an item that has
/// this start, and are then cut out again.
fn printed_after(start: &str, tokens: &str) -> Option<String> {
    let file = syn::parse_file(&format!("{start}{tokens};")).ok()?;
    let item = squeezed(&prettyplease::unparse(&file));
    Some(item.strip_prefix(start)?.strip_suffix(';')?.to_string())
}

/// Overrides the methods of a [`syn::visit::Visit`] impl that lead into code which the compiler
/// evaluates. No call of the runtime can be put there.
#[macro_export]
macro_rules! skip_constant_code {
    () => {
        fn visit_item_const(&mut self, _: &syn::ItemConst) {}
        fn visit_item_static(&mut self, _: &syn::ItemStatic) {}
        fn visit_item_enum(&mut self, _: &syn::ItemEnum) {}
        fn visit_impl_item_const(&mut self, _: &syn::ImplItemConst) {}
        fn visit_expr_const(&mut self, _: &syn::ExprConst) {}
        fn visit_type(&mut self, _: &syn::Type) {}
        fn visit_pat(&mut self, _: &syn::Pat) {}
        fn visit_attribute(&mut self, _: &syn::Attribute) {}
        fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
        fn visit_expr_repeat(&mut self, repeat: &syn::ExprRepeat) {
            self.visit_expr(&repeat.expr);
        }
    };
}
