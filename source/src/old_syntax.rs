//! Respells what editions 2015 and 2018 allow and syn does not, so that it can be parsed.
//!
//! Only tokens change. Each new one has the span of its neighbour, so all spans still point into the
//! text as the user wrote it, which is what gets edited.

use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, TokenStream, TokenTree};

/// The words that may follow `dyn` where it is a name, as in `dyn as u8`.
const AFTER_NAME: [&str; 5] = ["as", "in", "if", "else", "where"];

pub(crate) fn modernized(tokens: TokenStream, edition: u32) -> TokenStream {
    let within_groups = |token| match token {
        TokenTree::Group(group) => refilled(&group, modernized(group.stream(), edition)),
        other => other,
    };
    let mut tokens: Vec<TokenTree> = tokens.into_iter().map(within_groups).collect();

    if edition == 2015 {
        escape_later_keywords(&mut tokens);
        name_parameters(&mut tokens);
    }
    mark_closure_objects(&mut tokens);
    tokens.into_iter().collect()
}

/// Edition 2015 allows `async`, `await`, `try` and `dyn` as names. syn does so only if they are raw.
fn escape_later_keywords(tokens: &mut [TokenTree]) {
    for position in 0..tokens.len() {
        let token = &tokens[position];
        let starts_bound = |next: &TokenTree| match next {
            TokenTree::Ident(_) => !is_word(next, &AFTER_NAME),
            _ => is_mark(next, '\''),
        };
        let is_name = is_word(token, &["async", "await", "try"])
            || (is_word(token, &["dyn"]) && !tokens.get(position + 1).is_some_and(starts_bound));

        if is_name {
            tokens[position] = Ident::new_raw(&token.to_string(), token.span()).into();
        }
    }
}

/// In edition 2015 a trait's method may have parameters with no names: `fn put(&self, u8);`.
fn name_parameters(tokens: &mut [TokenTree]) {
    for start in 1..tokens.len() {
        let is_method_name =
            is_word(&tokens[start - 1], &["fn"]) && matches!(tokens[start], TokenTree::Ident(_));
        if !is_method_name {
            continue;
        }

        let is_group = |&position: &usize| matches!(tokens[start + position], TokenTree::Group(_));
        let list = outside_generics(&tokens[start..]).find(is_group);
        if let Some(position) = list
            && let TokenTree::Group(list) = &tokens[start + position]
        {
            tokens[start + position] = refilled(list, with_names(list.stream()));
        }
    }
}

fn with_names(parameters: TokenStream) -> TokenStream {
    let tokens: Vec<TokenTree> = parameters.into_iter().collect();
    let commas = outside_generics(&tokens).filter(|&position| is_mark(&tokens[position], ','));

    let mut named = TokenStream::new();
    let mut start = 0;
    for end in commas.map(|comma| comma + 1).chain([tokens.len()]) {
        let parameter = &tokens[start..end];
        if let Some(first) = parameter.first()
            && !has_name(parameter)
        {
            let mut colon = Punct::new(':', Spacing::Alone);
            colon.set_span(first.span());
            named.extend([TokenTree::from(Ident::new("_", first.span())), colon.into()]);
        }
        named.extend(parameter.iter().cloned());
        start = end;
    }
    named
}

fn has_name(parameter: &[TokenTree]) -> bool {
    let colons = parameter.chunk_by(|left, right| is_mark(left, ':') && is_mark(right, ':'));
    let mut runs = colons.filter(|run| is_mark(&run[0], ':'));
    let is_special = |token| is_word(token, &["self"]) || is_mark(token, '.');

    // Two colons are part of a path, and three are a colon before one.
    runs.any(|run| run.len() != 2) || parameter.iter().any(is_special)
}

/// Before edition 2021 a trait object needs no `dyn`. syn minds only for one such as `&Fn(u8)`.
fn mark_closure_objects(tokens: &mut Vec<TokenTree>) {
    for position in (0..tokens.len()).rev() {
        // This is `&(Fn() + Send)`.
        if let TokenTree::Group(group) = &tokens[position]
            && group.delimiter() == Delimiter::Parenthesis
            && expects_type(&tokens[..position])
        {
            let mut inner: Vec<TokenTree> = group.stream().into_iter().collect();
            if starts_closure_trait(&inner) {
                inner.insert(0, Ident::new("dyn", inner[0].span()).into());
                tokens[position] = refilled(group, inner.into_iter().collect());
            }
        }

        if starts_closure_trait(&tokens[position..]) && expects_type(&tokens[..position]) {
            let keyword = Ident::new("dyn", tokens[position].span());
            tokens.insert(position, keyword.into());
        }
    }
}

/// Whether tokens start like `for<'a> std::ops::Fn(…)`, in which only the last part is needed.
fn starts_closure_trait(mut tokens: &[TokenTree]) -> bool {
    if let [first, second, ..] = tokens
        && is_word(first, &["for"])
        && is_mark(second, '<')
        && let Some(end) = tokens.iter().position(|token| is_mark(token, '>'))
    {
        tokens = &tokens[end + 1..];
    }

    let is_in_path = |token: &&_| is_mark(token, ':') || is_word(token, &["std", "core", "ops"]);
    let mut rest = tokens.iter().skip_while(is_in_path);
    rest.next()
        .is_some_and(|name| is_word(name, &["Fn", "FnMut", "FnOnce"]))
        && matches!(rest.next(), Some(TokenTree::Group(_)))
}

/// Whether what follows these tokens may be a type with no size.
fn expects_type(before: &[TokenTree]) -> bool {
    match before {
        [.., quote, _lifetime] if is_mark(quote, '\'') => true,
        [.., last] => {
            "<&=".chars().any(|mark| is_mark(last, mark)) || is_word(last, &["mut", "const", "for"])
        }
        [] => false,
    }
}

/// The positions of the tokens that stand in no angle brackets.
fn outside_generics(tokens: &[TokenTree]) -> impl Iterator<Item = usize> {
    let mut depth = 0_usize;
    (0..tokens.len()).filter(move |&position| {
        let is_arrow = position > 0 && is_mark(&tokens[position - 1], '-');
        if is_mark(&tokens[position], '<') {
            depth += 1;
        } else if is_mark(&tokens[position], '>') && !is_arrow {
            depth = depth.saturating_sub(1);
        }
        depth == 0
    })
}

fn refilled(group: &Group, tokens: TokenStream) -> TokenTree {
    let mut refilled = Group::new(group.delimiter(), tokens);
    refilled.set_span(group.span());
    refilled.into()
}

fn is_word(token: &TokenTree, words: &[&str]) -> bool {
    matches!(token, TokenTree::Ident(name) if words.iter().any(|word| name == word))
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

#[test]
fn old_spellings_mean_what_the_new_ones_do() {
    for (old, new) in [
        (
            "fn f(dyn: &dyn A) -> u8 { dyn.try(dyn(1), dyn as u8) }",
            "fn f(r#dyn: &dyn A) -> u8 { r#dyn.r#try(r#dyn(1), r#dyn as u8) }",
        ),
        (
            "trait A { fn f<F: Fn() -> u8>(&self, u8, &io::Map<u8, F>, named: ::B); }",
            "trait A { fn f<F: Fn() -> u8>(&self, _: u8, _: &io::Map<u8, F>, named: ::B); }",
        ),
        (
            "struct S<'a>(Box<Fn(u8) + Send>, &'a mut ::std::ops::FnMut(), &'a (Fn() + Sync));",
            "struct S<'a>(Box<dyn Fn(u8) + Send>, &'a mut dyn ::std::ops::FnMut(), &'a (dyn Fn() + Sync));",
        ),
        (
            "type T = for<'a> Fn(&'a u8); enum E { A, Fn(u8) }",
            "type T = dyn for<'a> Fn(&'a u8); enum E { A, Fn(u8) }",
        ),
    ] {
        let parsed: syn::File = syn::parse2(modernized(old.parse().unwrap(), 2015)).unwrap();
        assert_eq!(parsed, syn::parse_str(new).unwrap(), "{old}");
    }
}
