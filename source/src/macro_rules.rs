//! Works out what a call of a `macro_rules!` stands for.
//!
//! This is good enough to learn which items a call declares. It knows no hygiene, and a repetition
//! takes as much as it can, which only differs from the compiler for calls that it finds ambiguous.

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeMap;
use syn::ext::IdentExt;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};

/// The operators of several characters, each of which is one `tt`.
const LONG_OPERATORS: &str =
    ":: -> => == != <= >= && || += -= *= /= %= ^= &= |= << >> <<= >>= .. ..=";

/// `None` if no rule fits the arguments. Each token of the result has the span `at`.
pub(crate) fn expand(
    rules: &TokenStream,
    arguments: &TokenStream,
    at: Span,
) -> Option<TokenStream> {
    rules_in(rules).into_iter().find_map(|rule| {
        let mut bindings = Bindings::new();
        match_all(
            &pieces(&rule.matcher, Side::Matcher),
            arguments,
            &mut bindings,
        )
        .ok()?;

        let bindings = bindings.iter().map(|(name, bound)| (name.as_str(), bound));
        let mut written = Vec::new();
        write(
            &pieces(&rule.body.stream(), Side::Body),
            &bindings.collect(),
            &mut written,
        );
        Some(placed(written, at))
    })
}

pub(crate) struct Rule {
    pub(crate) matcher: TokenStream,
    pub(crate) body: Group,
}

/// The rules among the tokens of a definition.
pub(crate) fn rules_in(tokens: &TokenStream) -> Vec<Rule> {
    let mut sides = tokens.clone().into_iter().filter_map(|token| match token {
        TokenTree::Group(side) => Some(side),
        _ => None,
    });
    let next_rule = || {
        Some(Rule {
            matcher: sides.next()?.stream(),
            body: sides.next()?,
        })
    };
    std::iter::from_fn(next_rule).collect()
}

/// What a matcher says of a variable.
pub(crate) struct Variable {
    /// As in `expr`.
    pub(crate) fragment: String,
    pub(crate) is_repeated: bool,
}

/// The variables of a matcher, by their names.
pub(crate) fn variables_of(matcher: &TokenStream) -> BTreeMap<String, Variable> {
    variables(&pieces(matcher, Side::Matcher))
}

/// A part of either side of a rule.
enum Piece {
    Token(TokenTree),
    Group(Delimiter, Vec<Piece>),
    /// `$name:fragment`. In a body, the fragment is empty.
    Variable {
        name: Ident,
        fragment: String,
    },
    /// `$(…) separator *`.
    Repetition {
        pieces: Vec<Piece>,
        separator: Vec<TokenTree>,
        /// Whether it ends in `?`.
        is_optional: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Matcher,
    Body,
}

/// What a variable has matched.
enum Bound {
    Tokens(TokenStream),
    /// One for each turn of the repetition around it.
    Turns(Vec<Bound>),
}

type Bindings = BTreeMap<String, Bound>;

fn pieces(side_tokens: &TokenStream, side: Side) -> Vec<Piece> {
    let mut found = Vec::new();
    let mut tokens = side_tokens.clone().into_iter().peekable();
    while let Some(token) = tokens.next() {
        let can_follow =
            |next: &TokenTree| matches!(next, TokenTree::Ident(_) | TokenTree::Group(_));
        let after_dollar = tokens.next_if(|next| is_one_of(&token, "$") && can_follow(next));

        found.push(match (token, after_dollar) {
            (_, Some(TokenTree::Ident(name))) if name == "crate" => Piece::Token(name.into()),
            (_, Some(TokenTree::Ident(name))) => {
                // The fragment follows a colon.
                let fragment = (side == Side::Matcher).then(|| tokens.nth(1)).flatten();
                let fragment = fragment.map(|word| word.to_string()).unwrap_or_default();
                Piece::Variable { name, fragment }
            }
            (_, Some(TokenTree::Group(group))) => {
                let before_operator = || tokens.next_if(|next| !is_one_of(next, "*+?"));
                let separator = std::iter::from_fn(before_operator).collect();
                let operator = tokens.next();
                Piece::Repetition {
                    pieces: pieces(&group.stream(), side),
                    separator,
                    is_optional: operator.is_some_and(|operator| is_one_of(&operator, "?")),
                }
            }
            (TokenTree::Group(group), _) => {
                Piece::Group(group.delimiter(), pieces(&group.stream(), side))
            }
            (token, _) => Piece::Token(token),
        });
    }
    found
}

/// Matches the whole of some tokens.
fn match_all(pieces: &[Piece], tokens: &TokenStream, bindings: &mut Bindings) -> syn::Result<()> {
    (|input: ParseStream| match_start(pieces, input, bindings)).parse2(tokens.clone())
}

fn match_start(pieces: &[Piece], input: ParseStream, bindings: &mut Bindings) -> syn::Result<()> {
    for piece in pieces {
        match piece {
            Piece::Token(token) => expect(token, input)?,
            Piece::Group(delimiter, inside) => match input.parse()? {
                TokenTree::Group(group) if group.delimiter() == *delimiter => {
                    match_all(inside, &group.stream(), bindings)?;
                }
                _ => return Err(input.error("another bracket")),
            },
            Piece::Variable { name, fragment } => {
                let tokens = take_fragment(fragment, input)?;
                bindings.insert(name.to_string(), Bound::Tokens(tokens));
            }
            Piece::Repetition {
                pieces,
                separator,
                is_optional,
            } => {
                let mut turns = Vec::new();
                while let Some(turn) = match_turn(pieces, separator, turns.len(), input) {
                    turns.push(turn);
                    if *is_optional {
                        break;
                    }
                }
                for name in variables(pieces).into_keys() {
                    let bound = turns.iter_mut().filter_map(|turn| turn.remove(&name));
                    let bound = Bound::Turns(bound.collect());
                    bindings.insert(name, bound);
                }
            }
        }
    }
    Ok(())
}

/// Matches one more turn of a repetition, or else takes nothing from the input.
fn match_turn(
    pieces: &[Piece],
    separator: &[TokenTree],
    turns_before: usize,
    input: ParseStream,
) -> Option<Bindings> {
    let attempt = input.fork();
    if turns_before > 0 {
        (separator
            .iter()
            .try_for_each(|token| expect(token, &attempt)))
        .ok()?;
    }
    let mut bindings = Bindings::new();
    match_start(pieces, &attempt, &mut bindings).ok()?;

    let has_moved = attempt.cursor() != input.cursor();
    input.advance_to(&attempt);
    has_moved.then_some(bindings)
}

fn expect(token: &TokenTree, input: ParseStream) -> syn::Result<()> {
    match input.parse()? {
        TokenTree::Group(_) => Err(input.error("a bracket")),
        found if found.to_string() == token.to_string() => Ok(()),
        _ => Err(input.error("another token")),
    }
}

fn take_fragment(fragment: &str, input: ParseStream) -> syn::Result<TokenStream> {
    fn take<T: Parse + ToTokens>(input: ParseStream) -> syn::Result<TokenStream> {
        Ok(input.parse::<T>()?.into_token_stream())
    }

    match fragment {
        "ident" => Ok(Ident::parse_any(input)?.into_token_stream()),
        "ty" => take::<syn::Type>(input),
        "path" => take::<syn::Path>(input),
        "lifetime" => take::<syn::Lifetime>(input),
        "literal" => take::<syn::Lit>(input),
        "vis" => take::<syn::Visibility>(input),
        "meta" => take::<syn::Meta>(input),
        "item" => take::<syn::Item>(input),
        "block" => take::<syn::Block>(input),
        "stmt" => take::<syn::Expr>(input),
        "pat" => Ok(syn::Pat::parse_multi(input)?.into_token_stream()),
        "pat_param" => Ok(syn::Pat::parse_single(input)?.into_token_stream()),
        "expr" | "expr_2021" => Ok(match input.parse()? {
            // It stays one operand wherever it is put.
            loose @ (syn::Expr::Binary(_) | syn::Expr::Cast(_) | syn::Expr::Closure(_)) => {
                quote::quote!((#loose))
            }
            tight => tight.into_token_stream(),
        }),
        _ if input.peek(syn::Lifetime) => take::<syn::Lifetime>(input),
        _ => take_token_tree(input),
    }
}

fn take_token_tree(input: ParseStream) -> syn::Result<TokenStream> {
    let mut taken: Vec<TokenTree> = vec![input.parse()?];
    while let Some(TokenTree::Punct(last)) = taken.last()
        && last.spacing() == Spacing::Joint
        && let Some((next, _)) = input.cursor().punct()
    {
        let longer = String::from_iter(taken.iter().map(ToString::to_string)) + &next.to_string();
        if !LONG_OPERATORS.split(' ').any(|operator| operator == longer) {
            break;
        }
        taken.push(input.parse()?);
    }
    Ok(taken.into_iter().collect())
}

/// The variables in some pieces, at any depth, by their names.
fn variables(pieces: &[Piece]) -> BTreeMap<String, Variable> {
    let mut found = BTreeMap::new();
    for piece in pieces {
        match piece {
            Piece::Token(_) => {}
            Piece::Variable { name, fragment } => {
                let variable = Variable {
                    fragment: fragment.clone(),
                    is_repeated: false,
                };
                found.insert(name.to_string(), variable);
            }
            Piece::Group(_, pieces) => found.extend(variables(pieces)),
            Piece::Repetition { pieces, .. } => {
                for (name, mut variable) in variables(pieces) {
                    variable.is_repeated = true;
                    found.insert(name, variable);
                }
            }
        }
    }
    found
}

fn write(pieces: &[Piece], bindings: &BTreeMap<&str, &Bound>, written: &mut Vec<TokenTree>) {
    for piece in pieces {
        match piece {
            Piece::Token(token) => written.push(token.clone()),
            Piece::Group(delimiter, inside) => {
                let mut tokens = Vec::new();
                write(inside, bindings, &mut tokens);
                written.push(Group::new(*delimiter, tokens.into_iter().collect()).into());
            }
            Piece::Variable { name, .. } => match bindings.get(name.to_string().as_str()) {
                Some(Bound::Tokens(tokens)) => written.extend(tokens.clone()),
                // It belongs to a macro that this one defines.
                _ => written.extend(quote::quote!($ #name)),
            },
            Piece::Repetition {
                pieces, separator, ..
            } => write_turns(pieces, separator, bindings, written),
        }
    }
}

fn write_turns(
    pieces: &[Piece],
    separator: &[TokenTree],
    bindings: &BTreeMap<&str, &Bound>,
    written: &mut Vec<TokenTree>,
) {
    let mut repeated = Vec::new();
    for name in variables(pieces).into_keys() {
        if let Some((name, Bound::Turns(turns))) = bindings.get_key_value(name.as_str()) {
            repeated.push((*name, turns));
        }
    }

    let count = repeated.iter().map(|(_, turns)| turns.len()).min();
    for turn in 0..count.unwrap_or(0) {
        if turn > 0 {
            written.extend_from_slice(separator);
        }
        let mut inside = bindings.clone();
        inside.extend(repeated.iter().map(|(name, turns)| (*name, &turns[turn])));
        write(pieces, &inside, written);
    }
}

fn placed(tokens: impl IntoIterator<Item = TokenTree>, at: Span) -> TokenStream {
    let place = |mut token| {
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), placed(group.stream(), at)).into();
        }
        token.set_span(at);
        token
    };
    tokens.into_iter().map(place).collect()
}

fn is_one_of(token: &TokenTree, characters: &str) -> bool {
    matches!(token, TokenTree::Punct(punct) if characters.contains(punct.as_char()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(rules: &str, arguments: &str, expected: Option<&str>) {
        let tokens = |text: &str| text.parse::<TokenStream>().unwrap();
        let squeezed = |tokens: TokenStream| tokens.to_string().replace(' ', "");

        let expanded = expand(&tokens(rules), &tokens(arguments), Span::call_site());
        assert_eq!(expanded.map(squeezed), expected.map(tokens).map(squeezed));
    }

    #[test]
    fn the_first_rule_that_fits_is_taken() {
        let rules = "(signed $t:ty) => { -$t }; ($t:ty) => { $crate::f::<$t> };";
        check(rules, "signed i8", Some("-i8"));
        check(rules, "Vec<u8>", Some("crate::f::<Vec<u8>>"));
        check(rules, "1 2", None);
    }

    #[test]
    fn repetitions_nest_and_keep_their_separators() {
        check(
            "($($name:ident: $($size:expr),+);* $(;)?) => { $($($name * $size)-*),* }",
            "a: 1, 2 + 3; b: 4;",
            Some("a * 1 - a * (2 + 3), b * 4"),
        );
    }

    #[test]
    fn a_lifetime_or_a_long_operator_is_one_token_tree() {
        check("($a:tt $b:tt) => { $b $a }", "'x +=", Some("+= 'x"));
    }
}
