//! Finds the paths and the bare names in written code.
//!
//! This goes by tokens, since much of a test stands inside macros such as `assert_eq!`.

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::quote;
use repok_source::Declaration;
use std::collections::{BTreeMap, BTreeSet};

/// Those that written tests call.
const STD_MACROS: [&str; 6] = ["assert", "assert_eq", "format", "matches", "panic", "vec"];

/// A segment of a path after the first, since `::` is two.
const TOKENS_A_SEGMENT: usize = 3;

/// Items by their paths from the crate's root.
pub(super) type Items<'a> = BTreeMap<String, &'a Declaration>;

/// Replaces each `crate::…` that names one of the items. `replace` gets its path, and whether it
/// stands in a `use`.
pub(super) fn replace_paths(
    code: TokenStream,
    items: &Items,
    replace: &mut impl FnMut(&str, bool) -> TokenStream,
) -> TokenStream {
    let tokens: Vec<TokenTree> = code.into_iter().collect();
    let mut replaced = TokenStream::new();
    let mut position = 0;
    while let Some(token) = tokens.get(position) {
        if let Some((path, length)) = item_at(&tokens[position..], items) {
            let is_imported = position > 0 && is_word(&tokens[position - 1], "use");
            replaced.extend(replace(&path, is_imported));
            position += length;
            continue;
        }

        replaced.extend([match token {
            TokenTree::Group(group) => Group::new(
                group.delimiter(),
                replace_paths(group.stream(), items, replace),
            )
            .into(),
            other => other.clone(),
        }]);
        position += 1;
    }
    replaced
}

/// Cuts each path such as `std::time::Duration` down to its type, if `is_cut` says so of the path
/// below `std`.
pub(super) fn replace_std_paths(
    code: TokenStream,
    is_cut: &mut impl FnMut(&str) -> bool,
) -> TokenStream {
    let tokens: Vec<TokenTree> = code.into_iter().collect();
    let mut replaced = TokenStream::new();
    let mut position = 0;
    while position < tokens.len() {
        if let Some(segments) = std_type_at(&tokens[position..])
            && is_bare(&tokens, position)
            && is_cut(&segments.join("::"))
        {
            position += TOKENS_A_SEGMENT * segments.len();
        }

        replaced.extend([match &tokens[position] {
            TokenTree::Group(group) => {
                Group::new(group.delimiter(), replace_std_paths(group.stream(), is_cut)).into()
            }
            other => other.clone(),
        }]);
        position += 1;
    }
    replaced
}

/// Adds each name that code looks up in its scope, or brings into it.
pub(super) fn bare_names(code: TokenStream, names: &mut BTreeSet<String>) {
    let tokens: Vec<TokenTree> = code.into_iter().collect();
    for (position, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => bare_names(group.stream(), names),
            TokenTree::Ident(name) if is_bare(&tokens, position) => {
                names.insert(name.to_string());
            }
            _ => {}
        }
    }
}

/// Puts `std::` before each call of `vec!` and the like, if the crate has `defined` a namesake.
pub(super) fn with_std_macros(code: TokenStream, defined: &BTreeSet<&str>) -> TokenStream {
    let tokens: Vec<TokenTree> = code.into_iter().collect();
    let mut qualified = TokenStream::new();
    for (position, token) in tokens.iter().enumerate() {
        let is_hidden = |name: &&str| defined.contains(name) && is_word(token, name);
        let is_called = tokens
            .get(position + 1)
            .is_some_and(|next| is_punct(next, '!'));
        if is_called && STD_MACROS.iter().any(is_hidden) && is_bare(&tokens, position) {
            qualified.extend(quote!(std::));
        }

        qualified.extend([match token {
            TokenTree::Group(group) => {
                Group::new(group.delimiter(), with_std_macros(group.stream(), defined)).into()
            }
            other => other.clone(),
        }]);
    }
    qualified
}

/// A statement on the variable `value`, made to use another. Its arguments may hold blocks with a
/// `value` of their own, which are left alone. The statement is one of a `Construction`'s changes.
pub(crate) fn renamed_variable(statement: TokenStream, name: &str) -> TokenStream {
    let tokens: Vec<TokenTree> = statement.into_iter().collect();
    let rename = |(position, token): (usize, &TokenTree)| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis => {
            Group::new(group.delimiter(), renamed_variable(group.stream(), name)).into()
        }
        _ if is_word(token, "value") && is_bare(&tokens, position) => identifier(name).into(),
        other => other.clone(),
    };
    tokens.iter().enumerate().map(rename).collect()
}

/// The longest path of an item that the tokens start with, and the number of its tokens.
fn item_at(tokens: &[TokenTree], items: &Items) -> Option<(String, usize)> {
    if !is_word(tokens.first()?, "crate") {
        return None;
    }

    let segments: Vec<String> = later_segments(tokens).collect();
    (1..=segments.len()).rev().find_map(|count| {
        let path = segments[..count].join("::");
        (items.contains_key(&path)).then_some((path, 1 + TOKENS_A_SEGMENT * count))
    })
}

/// If the tokens start with `std`, the segments after that, up to the first that has a capital.
fn std_type_at(tokens: &[TokenTree]) -> Option<Vec<String>> {
    if !is_word(tokens.first()?, "std") {
        return None;
    }

    let mut segments: Vec<String> = later_segments(tokens).collect();
    let is_type = |segment: &String| segment.starts_with(char::is_uppercase);
    segments.truncate(segments.iter().position(is_type)? + 1);
    Some(segments)
}

/// The segments of the path that the tokens start with, but for its first.
fn later_segments(tokens: &[TokenTree]) -> impl Iterator<Item = String> {
    tokens[1..]
        .chunks_exact(TOKENS_A_SEGMENT)
        .map_while(|part| match part {
            [first, second, TokenTree::Ident(name)]
                if is_punct(first, ':') && is_punct(second, ':') =>
            {
                Some(name.to_string())
            }
            _ => None,
        })
}

/// False for a name after `::` or a dot, and for the label of a field.
fn is_bare(tokens: &[TokenTree], position: usize) -> bool {
    let is_member = match &tokens[..position] {
        [.., first, second] if is_punct(first, ':') && is_punct(second, ':') => true,
        [.., first, last] if is_punct(first, '.') && is_punct(last, '.') => false,
        [.., last] => is_punct(last, '.'),
        [] => false,
    };
    let is_declared = matches!(
        &tokens[..position],
        [.., last] if is_word(last, "let") || is_word(last, "mut")
    );
    let is_before_colon = matches!(
        tokens.get(position + 1),
        Some(TokenTree::Punct(next)) if next.as_char() == ':' && next.spacing() == Spacing::Alone
    );
    !is_member && (is_declared || !is_before_colon)
}

fn identifier(name: &str) -> Ident {
    match name.strip_prefix("r#") {
        Some(raw) => Ident::new_raw(raw, Span::call_site()),
        None => Ident::new(name, Span::call_site()),
    }
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(name) if name == word)
}

fn is_punct(token: &TokenTree, c: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_methods_and_members_of_paths_are_not_bare() {
        let mut names = BTreeSet::new();
        bare_names(
            quote!(let set: Vec<u8> = a::B { len: n }.get();),
            &mut names,
        );
        assert_eq!(Vec::from_iter(names), ["Vec", "a", "let", "n", "set", "u8"]);
    }

    #[test]
    fn only_the_outer_value_is_renamed() {
        let statement = quote!(value = Add::add(value, { let mut value = new(); value }.value()););
        let expected = quote!(set = Add::add(set, { let mut value = new(); value }.value()););
        assert_eq!(
            renamed_variable(statement, "set").to_string(),
            expected.to_string()
        );
    }
}
