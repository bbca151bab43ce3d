//! Parses one file, within limits that keep every later walk over its syntax within the stack.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

const LONGEST_FILE: usize = 16 << 20;
const DEEPEST_BRACKETS: usize = 256;
/// Operators, method calls, generics and `else if` nest without brackets, by up to a level for each token.
const LONGEST_CHAIN: usize = 10_000;

pub(crate) enum Refusal {
    Syntax(syn::Error),
    Limit(Span, String),
}

/// Parses a file so that spans are offsets into `text`.
pub(crate) fn parse(text: &str, edition: u32) -> Result<syn::File, Refusal> {
    if text.len() > LONGEST_FILE {
        return Err(Refusal::Limit(
            Span::call_site(),
            format!("{} MB for a file", LONGEST_FILE >> 20),
        ));
    }
    let body = repok_model::without_bom(text);
    let is_shebang = body
        .strip_prefix("#!")
        .is_some_and(|rest| !rest.trim_start().starts_with('['));
    let body = if is_shebang {
        &body[body.find('\n').unwrap_or(body.len())..]
    } else {
        body
    };
    let tokens: TokenStream = (" ".repeat(text.len() - body.len()) + body)
        .parse()
        .map_err(|error: proc_macro2::LexError| Refusal::Syntax(error.into()))?;
    check_nesting(tokens.clone(), (0, 0), false)?;
    syn::parse2(tokens.clone())
        .or_else(|error| {
            if edition == 2015 {
                syn::parse2(escape_keywords(tokens))
            } else {
                Err(error)
            }
        })
        .map_err(Refusal::Syntax)
}

/// Edition 2015 allows these later keywords as names.
fn escape_keywords(tokens: TokenStream) -> TokenStream {
    let escape = |token| match token {
        TokenTree::Ident(name) if name == "async" || name == "await" || name == "try" => {
            Ident::new_raw(&name.to_string(), name.span()).into()
        }
        TokenTree::Group(group) => {
            let mut escaped = Group::new(group.delimiter(), escape_keywords(group.stream()));
            escaped.set_span(group.span());
            escaped.into()
        }
        other => other,
    };
    tokens.into_iter().map(escape).collect()
}

/// `outer` counts the brackets around the tokens, and the tokens of the chains that those are in. The body of a macro
/// is not parsed, so it has no chains.
fn check_nesting(
    tokens: TokenStream,
    outer: (usize, usize),
    is_macro: bool,
) -> Result<(), Refusal> {
    let mut chain = Chain::default();
    for token in tokens {
        let follows_bang = chain.mark == '!';
        let length = outer.1 + if is_macro { 0 } else { chain.add(&token) };
        if length > LONGEST_CHAIN {
            return Err(Refusal::Limit(
                token.span(),
                format!("{LONGEST_CHAIN} tokens in one chain of operators, calls or `else if`"),
            ));
        }
        if let TokenTree::Group(group) = &token {
            if outer.0 == DEEPEST_BRACKETS {
                return Err(Refusal::Limit(
                    token.span(),
                    format!("{DEEPEST_BRACKETS} nested brackets"),
                ));
            }
            check_nesting(
                group.stream(),
                (outer.0 + 1, length),
                is_macro || (follows_bang && group.delimiter() == Delimiter::Brace),
            )?;
        }
    }
    Ok(())
}

/// The tokens since the start of an item, a statement, an arm or an element of a list.
#[derive(Default)]
struct Chain {
    length: usize,
    /// The last token: its punctuation, `}` for a block, `a` for any other operand, and `\0` for none.
    mark: char,
    /// A comma in generics or in a closure's parameters ends no chain.
    open_generics: usize,
    is_in_parameters: bool,
}

impl Chain {
    fn add(&mut self, token: &TokenTree) -> usize {
        let mark = match token {
            TokenTree::Punct(mark) => mark.as_char(),
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => '}',
            TokenTree::Ident(word)
                if ["as", "else", "move", "return"]
                    .iter()
                    .any(|link| word == link) =>
            {
                ' '
            }
            _ => 'a',
        };
        match (self.mark, mark) {
            (_, ';' | '#') | ('=', '>') | ('}', 'a') => *self = Chain::default(),
            (_, ',') if self.open_generics == 0 && !self.is_in_parameters => {
                *self = Chain::default()
            }
            (_, '<') => {
                self.open_generics = if self.mark == '<' {
                    0
                } else {
                    self.open_generics + 1
                }
            }
            (_, '>') => self.open_generics = self.open_generics.saturating_sub(1),
            (before, '|') => self.is_in_parameters = !self.is_in_parameters && before != 'a',
            _ => {}
        }
        (self.length, self.mark) = (self.length + 1, mark);
        self.length
    }
}
