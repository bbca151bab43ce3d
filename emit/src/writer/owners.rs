//! Gives each value that an input borrows from a variable of its own.
//!
//! Such an owner comes written as a leak, since that is right wherever an expression can stand:
//!
//! ```text
//!                                                    let owner = vec![1];
//! let p = Parser::new(&*Box::leak(Box::new(vec![1])));   let p = Parser::new(&owner);
//! ```

use crate::names::renamed_variable;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{format_ident, quote};
use repok_source::syntax::identifiers;
use std::collections::BTreeSet;

/// The tokens before the parentheses of a leak, which have `Box::new(…)` in them.
const LEAK: [&str; 5] = ["*", "Box", ":", ":", "leak"];

/// The same statements, after those that declare their owners. These come first, so that they are
/// dropped last.
pub(super) fn with_owners(statements: Vec<String>) -> Vec<String> {
    let mut owners = Owners::default();
    let code: TokenStream = statements.concat().parse().unwrap_or_default();
    identifiers(code, &mut owners.taken_names);
    if !owners.taken_names.contains("leak") {
        return statements;
    }

    let mut borrowing = Vec::new();
    for statement in statements {
        let declared = owners.declarations.len();
        let replaced = owners.replace(statement.parse().unwrap_or_default());
        let is_changed = owners.declarations.len() > declared;
        borrowing.push(if is_changed {
            replaced.to_string()
        } else {
            statement
        });
    }
    [owners.declarations, borrowing].concat()
}

#[derive(Default)]
struct Owners {
    taken_names: BTreeSet<String>,
    declarations: Vec<String>,
}

impl Owners {
    fn replace(&mut self, code: TokenStream) -> TokenStream {
        let mut replaced: Vec<TokenTree> = Vec::new();
        for token in code {
            let TokenTree::Group(group) = token else {
                replaced.push(token);
                continue;
            };

            let inside = self.replace(group.stream());
            if ends_with(&replaced, &LEAK)
                && let Some(TokenTree::Group(value)) = inside.clone().into_iter().last()
            {
                replaced.truncate(replaced.len() - LEAK.len());
                let is_mutable =
                    ends_with(&replaced, &["mut"]) || ends_with(&replaced, &["mut", "*"]);
                replaced.push(self.declare(value.stream(), is_mutable));
            } else {
                replaced.push(Group::new(group.delimiter(), inside).into());
            }
        }
        replaced.into_iter().collect()
    }

    fn declare(&mut self, value: TokenStream, is_mutable: bool) -> TokenTree {
        let numbered = (2..).map(|number| format!("owner{number}"));
        let mut names = ["owner".to_string()].into_iter().chain(numbered);
        let name = names.find(|name| !self.taken_names.contains(name));
        let name = name.expect("there is no end of names");
        let variable = format_ident!("{name}");

        let declaration = match &Vec::from_iter(value.clone())[..] {
            // A sequence of calls is `{ let mut value = …; …; value }`.
            [TokenTree::Group(block)] if block.delimiter() == Delimiter::Brace => {
                let mut calls = Vec::from_iter(renamed_variable(block.stream(), &name));
                calls.pop();
                calls.into_iter().collect()
            }
            _ if is_mutable => quote!(let mut #variable = #value;),
            _ => quote!(let #variable = #value;),
        };
        self.declarations.push(declaration.to_string());
        self.taken_names.insert(name);
        variable.into()
    }
}

fn ends_with(tokens: &[TokenTree], words: &[&str]) -> bool {
    let start = tokens.len().saturating_sub(words.len());
    tokens[start..]
        .iter()
        .map(ToString::to_string)
        .eq(words.iter().copied())
}

#[test]
fn owners_are_declared_first_with_the_innermost_before_those_that_borrow_from_it() {
    let statements = [
        "let owner = 1;",
        "let top = top(&mut *Box::leak(Box::new(wrap(&**Box::leak(Box::new(\
         { let mut value = new(); value.push(1); value }))))));",
    ];
    let written = with_owners(statements.map(String::from).into()).concat();
    let expected = "let mut owner2 = new(); owner2.push(1); let mut owner3 = wrap(&*owner2); \
                    let owner = 1; let top = top(&mut owner3);";
    assert_eq!(written.replace(' ', ""), expected.replace(' ', ""));
}
