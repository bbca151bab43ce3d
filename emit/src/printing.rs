//! Lays code out for people to read, by prettyplease.

use proc_macro2::TokenStream;
use quote::quote;
use repok_model::{Error, Result};

/// An expression that ends within this many columns stays on its line.
const WIDTH: usize = 100;
/// What prettyplease indents a function's body by.
const BODY_INDENT: &str = "    ";

/// An expression or an assignment, on several lines if it is too long for one or is a block. Lines
/// after the first start at the column `indent`.
pub fn laid_out(code: &str, indent: usize) -> String {
    let has_statements = code.contains("{ let ");
    if indent + code.len() <= WIDTH && !has_statements {
        return code.into();
    }

    // A damaged database may give text that is no Rust, and that is better shown than hidden.
    match tokens(code).and_then(statements) {
        // An assignment comes back as a statement.
        Ok(lines) => lines
            .trim_end_matches(';')
            .replace('\n', &format!("\n{:indent$}", "")),
        Err(_) => code.into(),
    }
}

/// Joins the lines that code has been laid out on.
pub fn on_one_line(code: &str) -> String {
    let mut joined = String::new();
    for line in code.lines().map(str::trim) {
        if line.starts_with([')', ']', '>']) {
            joined.truncate(joined.trim_end_matches(',').len());
        } else if !joined.is_empty() && !joined.ends_with(['(', '[', '<']) && !line.starts_with('.')
        {
            joined.push(' ');
        }
        joined += line;
    }
    joined
}

pub(crate) fn tokens(code: &str) -> Result<TokenStream> {
    code.parse().map_err(|cause| not_rust(code, cause))
}

/// Some items, with a line break at the end.
pub(crate) fn printed(items: TokenStream) -> Result<String> {
    let file = syn::parse2(items.clone()).map_err(|cause| not_rust(items, cause))?;
    Ok(prettyplease::unparse(&file))
}

/// prettyplease prints only items, so the statements are put in a function and cut out again.
pub(crate) fn statements(body: TokenStream) -> Result<String> {
    let function = printed(quote!(fn wrapper() { #body }))?;

    let inside = function
        .lines()
        .filter_map(|line| line.strip_prefix(BODY_INDENT));
    Ok(inside.collect::<Vec<_>>().join("\n"))
}

pub(crate) fn not_rust(code: impl std::fmt::Display, cause: impl std::fmt::Display) -> Error {
    Error::bug(format!("a written test is not Rust: {cause}\n{code}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_value_stays_on_its_line() {
        let code = "tree = Node { key: 1, left: None, right: None, color: Color::Red }";
        assert_eq!(laid_out(code, 4), code);
    }

    #[test]
    fn lines_are_joined_as_they_would_have_been_written() {
        let code = "let map = Map::<\n    u8,\n>::new(\n    1,\n    2,\n)\n    .unwrap();\nf(map);";
        assert_eq!(
            on_one_line(code),
            "let map = Map::<u8>::new(1, 2).unwrap(); f(map);"
        );
    }

    #[test]
    fn each_call_of_a_sequence_gets_a_line() {
        assert_eq!(
            laid_out(
                "self = { let mut value = Set::new(); value.add(1); value }",
                2
            ),
            "self = {\n      let mut value = Set::new();\n      value.add(1);\n      value\n  }"
        );
    }
}
