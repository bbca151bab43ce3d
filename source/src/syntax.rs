//! Small questions about syntax that several passes ask.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeSet;
use std::ops::Range;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Attribute, BinOp, Block, Expr, Macro, Pat, Token};

/// The bytes of a node in its file.
pub fn range(node: &impl Spanned) -> Range<usize> {
    node.span().byte_range()
}

/// A node's tokens without comments or line breaks, to be compiled rather than read.
pub fn one_line(node: &impl ToTokens) -> String {
    node.to_token_stream().to_string()
}

/// The tokens of a type or of a const argument, on one line and spaced as rustfmt would. Other text stays as it is.
pub fn formatted(tokens: &str) -> String {
    // prettyplease prints only whole files.
    let within = |before: &str| {
        let file = syn::parse_file(&format!("{before}{tokens};")).ok()?;
        let printed = squeezed(&prettyplease::unparse(&file));
        Some(printed.strip_prefix(before)?.strip_suffix(';')?.to_string())
    };
    match within("type T = ") {
        // A list that was too long for one line has had each item on its own.
        Some(ty) => ty
            .replace("< ", "<")
            .replace(", >", ">")
            .replace("( ", "(")
            .replace(", )", ")"),
        None => within("const C: T = ").unwrap_or_else(|| tokens.into()),
    }
}

/// Source text with each run of white space as one space.
pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Where a statement can go first in a block: after the brace and any inner attributes.
pub fn block_start(block: &Block) -> Range<usize> {
    let at = block
        .stmts
        .first()
        .map_or(block.brace_token.span.close().byte_range().start, |first| {
            range(first).start
        });
    at..at
}

pub fn last_segment(path: &syn::Path) -> String {
    path.segments
        .last()
        .map(|segment| segment.ident.to_string())
        .unwrap_or_default()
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
        Expr::Binary(both) => {
            matches!(both.op, BinOp::And(_)) && (holds_let(&both.left) || holds_let(&both.right))
        }
        _ => false,
    }
}

pub fn is_assignment(op: &BinOp) -> bool {
    use BinOp::*;
    matches!(
        op,
        AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_) | RemAssign(_)
    ) || matches!(
        op,
        BitAndAssign(_) | BitOrAssign(_) | BitXorAssign(_) | ShlAssign(_) | ShrAssign(_)
    )
}

/// Whether an expression names memory, as opposed to making a value.
pub fn is_place(expr: &Expr) -> bool {
    match without_parentheses(expr) {
        Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => true,
        Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)),
        _ => false,
    }
}

/// The outer attributes of a statement.
pub fn attributes_of(statement: &syn::Stmt) -> Vec<Attribute> {
    let outer = |input: ParseStream| {
        Ok((
            Attribute::parse_outer(input)?,
            input.parse::<TokenStream>()?,
        )
            .0)
    };
    outer
        .parse2(statement.to_token_stream())
        .unwrap_or_default()
}

/// Every identifier among some tokens.
pub fn identifiers(tokens: TokenStream, found: &mut BTreeSet<String>) {
    for token in tokens {
        match token {
            TokenTree::Ident(name) => drop(found.insert(name.to_string())),
            TokenTree::Group(group) => identifiers(group.stream(), found),
            _ => {}
        }
    }
}

/// What a macro of the standard library is given.
pub enum MacroInput {
    Expressions(Vec<Expr>),
    /// `matches!`
    Match {
        scrutinee: Box<Expr>,
        pattern: Box<Pat>,
        guard: Option<Box<Expr>>,
    },
    /// Tokens that are not run, as in `stringify!`.
    Inert,
    /// A macro whose meaning is not known.
    Unknown,
}

pub fn is_debug_assertion(call: &Macro) -> bool {
    matches!(
        last_segment(&call.path).as_str(),
        "debug_assert" | "debug_assert_eq" | "debug_assert_ne"
    )
}

/// Whether a macro always panics.
pub fn is_panic(call: &Macro) -> bool {
    matches!(
        last_segment(&call.path).as_str(),
        "panic" | "unreachable" | "todo" | "unimplemented"
    )
}

pub fn macro_input(call: &Macro) -> MacroInput {
    let input = match last_segment(&call.path).as_str() {
        "matches" => call.parse_body_with(match_input),
        "stringify" | "concat" | "cfg" | "line" | "column" | "file" | "module_path" | "env"
        | "option_env" | "include_str" | "include_bytes" => Ok(MacroInput::Inert),
        "assert" | "assert_eq" | "assert_ne" | "vec" | "format" | "format_args" | "write"
        | "writeln" | "print" | "println" | "eprint" | "eprintln" | "dbg" | "try" | "r#try" => {
            call.parse_body_with(expressions)
        }
        _ if is_panic(call) || is_debug_assertion(call) => call.parse_body_with(expressions),
        _ => Ok(MacroInput::Unknown),
    };
    input.unwrap_or(MacroInput::Unknown)
}

/// The expressions that a macro of the standard library evaluates.
pub fn macro_expressions(call: &Macro) -> Vec<Expr> {
    match macro_input(call) {
        MacroInput::Expressions(expressions) => expressions,
        MacroInput::Match {
            scrutinee, guard, ..
        } => [scrutinee].into_iter().chain(guard).map(|e| *e).collect(),
        MacroInput::Inert | MacroInput::Unknown => Vec::new(),
    }
}

fn expressions(input: ParseStream) -> syn::Result<MacroInput> {
    let mut found = Vec::new();
    while !input.is_empty() {
        found.push(match input.parse()? {
            // A named argument of a format string.
            Expr::Assign(named) if !found.is_empty() => *named.right,
            expr => expr,
        });
        if !input.is_empty() && input.parse::<Option<Token![;]>>()?.is_none() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(MacroInput::Expressions(found))
}

fn match_input(input: ParseStream) -> syn::Result<MacroInput> {
    let scrutinee = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Box::new(Pat::parse_multi_with_leading_vert(input)?);
    let guard = input
        .parse::<Option<Token![if]>>()?
        .map(|_| input.parse())
        .transpose()?;
    input.parse::<Option<Token![,]>>()?;
    Ok(MacroInput::Match {
        scrutinee,
        pattern,
        guard,
    })
}

/// Overrides the methods of a [`syn::visit::Visit`] impl that lead into code the compiler evaluates, where
/// no call can be inserted.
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
