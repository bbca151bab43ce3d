//! Looks inside calls of the standard library's macros.
//!
//! To syn, a macro's arguments are only tokens. But the usual macros take expressions, and those
//! can be visited and edited like any others. A macro is known by its name alone.

use super::last_segment;
use syn::parse::ParseStream;
use syn::{Expr, Macro, Pat, Token};

/// What a macro is given.
pub enum MacroInput {
    Expressions(Vec<Expr>),
    /// The parts of a `matches!`.
    Match {
        scrutinee: Box<Expr>,
        pattern: Box<Pat>,
        guard: Option<Box<Expr>>,
    },
    /// Tokens that are not run, as in `stringify!`.
    Inert,
    /// The macro is not known, or its arguments are not what its name suggests.
    Unknown,
}

pub fn macro_input(call: &Macro) -> MacroInput {
    let parser = match last_segment(&call.path).as_str() {
        "stringify" | "concat" | "cfg" | "line" | "column" | "file" | "module_path" | "env"
        | "option_env" | "include_str" | "include_bytes" => return MacroInput::Inert,
        "matches" => parse_match,
        "assert" | "assert_eq" | "assert_ne" | "vec" | "format" | "format_args" | "write"
        | "writeln" | "print" | "println" | "eprint" | "eprintln" | "dbg" | "try" | "r#try" => {
            parse_expressions
        }
        _ if is_panic(call) || is_debug_assertion(call) => parse_expressions,
        _ => return MacroInput::Unknown,
    };
    call.parse_body_with(parser).unwrap_or(MacroInput::Unknown)
}

/// The expressions that a macro is known to evaluate.
pub fn macro_expressions(call: &Macro) -> Vec<Expr> {
    match macro_input(call) {
        MacroInput::Expressions(expressions) => expressions,
        MacroInput::Match {
            scrutinee, guard, ..
        } => match guard {
            Some(guard) => vec![*scrutinee, *guard],
            None => vec![*scrutinee],
        },
        MacroInput::Inert | MacroInput::Unknown => Vec::new(),
    }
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

/// Parses expressions with commas between them, or with the semicolon of `vec![a; n]`.
fn parse_expressions(input: ParseStream) -> syn::Result<MacroInput> {
    let mut expressions = Vec::new();
    while !input.is_empty() {
        expressions.push(match input.parse()? {
            // This is a named argument of a format string, and no assignment.
            Expr::Assign(named) if !expressions.is_empty() => *named.right,
            expr => expr,
        });

        if input.peek(Token![;]) {
            input.parse::<Token![;]>()?;
        } else if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(MacroInput::Expressions(expressions))
}

/// Parses `scrutinee, pattern if guard`.
fn parse_match(input: ParseStream) -> syn::Result<MacroInput> {
    let scrutinee = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Box::new(Pat::parse_multi_with_leading_vert(input)?);
    let guard = match input.parse::<Option<Token![if]>>()? {
        Some(_) => Some(input.parse()?),
        None => None,
    };
    input.parse::<Option<Token![,]>>()?;

    Ok(MacroInput::Match {
        scrutinee,
        pattern,
        guard,
    })
}
