//! Parses one file, within limits that keep every later walk over its syntax within the stack.
//!
//! syn and its visitors recurse once for each level of the tree, and a stack overflow cannot be
//! caught. So the depth is bounded beforehand, from the tokens. Brackets show it directly. But
//! `a + b + c + …` nests too, as do method calls, generics and `else if`, by up to one level for
//! each token. Such a run of tokens is a *chain*, and its length is limited.

use crate::old_syntax::modernized;
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use std::fmt;

const MAX_FILE_MEGABYTES: usize = 16;
const MAX_BRACKETS: usize = 256;
const MAX_CHAIN: usize = 10_000;

pub(crate) enum ParseError {
    Syntax(syn::Error),
    PastLimit(Limit, Span),
}

pub(crate) enum Limit {
    FileSize,
    Brackets,
    Chain,
}

/// Parses a file so that spans are offsets into `text`.
pub(crate) fn parse(text: &str, edition: u32) -> Result<syn::File, ParseError> {
    if text.len() > MAX_FILE_MEGABYTES << 20 {
        return Err(ParseError::PastLimit(Limit::FileSize, Span::call_site()));
    }

    parse_tokens(tokenize(text).map_err(ParseError::Syntax)?, edition)
}

pub(crate) fn parse_tokens(tokens: TokenStream, edition: u32) -> Result<syn::File, ParseError> {
    check_nesting(tokens.clone(), Nesting::default())?;

    let mut parsed = syn::parse2(tokens.clone());
    if parsed.is_err() && edition < 2021 {
        parsed = syn::parse2(modernized(tokens, edition));
    }
    parsed.map_err(ParseError::Syntax)
}

/// Whether some tokens are within the limits, and so can be given to syn.
pub(crate) fn is_shallow(tokens: TokenStream) -> bool {
    check_nesting(tokens, Nesting::default()).is_ok()
}

impl ParseError {
    pub(crate) fn span(&self) -> Span {
        match self {
            ParseError::Syntax(error) => error.span(),
            ParseError::PastLimit(_, span) => *span,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Limit::FileSize => write!(f, "{MAX_FILE_MEGABYTES} MB for a file"),
            Limit::Brackets => write!(f, "{MAX_BRACKETS} nested brackets"),
            Limit::Chain => write!(
                f,
                "{MAX_CHAIN} tokens in one chain of operators, calls or `else if`"
            ),
        }
    }
}

/// A byte-order mark and a `#!` line are no Rust. They become spaces, so that offsets stay right.
fn tokenize(text: &str) -> syn::Result<TokenStream> {
    let mut code = repok_model::without_bom(text);
    let has_shebang = code
        .strip_prefix("#!")
        .is_some_and(|rest| !rest.trim_start().starts_with('['));
    if has_shebang {
        code = &code[code.find('\n').unwrap_or(code.len())..];
    }

    let padded = " ".repeat(text.len() - code.len()) + code;
    Ok(padded.parse()?)
}

/// How deep some tokens stand.
#[derive(Clone, Copy, Default)]
struct Nesting {
    brackets: usize,
    /// The total length of the chains that lead to those brackets.
    chained: usize,
    /// The tokens in `name! { … }` are not parsed, so they form no chains.
    is_in_macro: bool,
}

fn check_nesting(tokens: TokenStream, outer: Nesting) -> Result<(), ParseError> {
    let mut chain = Chain::default();
    for token in tokens {
        let follows_bang = chain.last == Link::Punctuation('!');
        if !outer.is_in_macro {
            chain.add(Link::of(&token));
        }
        let chained = outer.chained + chain.length;
        if chained > MAX_CHAIN {
            return Err(ParseError::PastLimit(Limit::Chain, token.span()));
        }

        let TokenTree::Group(group) = &token else {
            continue;
        };
        if outer.brackets == MAX_BRACKETS {
            return Err(ParseError::PastLimit(Limit::Brackets, token.span()));
        }
        let starts_macro = follows_bang && group.delimiter() == Delimiter::Brace;
        let inner = Nesting {
            brackets: outer.brackets + 1,
            chained,
            is_in_macro: outer.is_in_macro || starts_macro,
        };
        check_nesting(group.stream(), inner)?;
    }
    Ok(())
}

/// The tokens since the start of an item, a statement, an arm or an element of a list.
#[derive(Default)]
struct Chain {
    length: usize,
    last: Link,
    /// A comma in generic arguments ends no chain, and nor does one in a closure's parameters.
    open_generics: usize,
    is_in_parameters: bool,
}

/// What matters of a token in a chain.
#[derive(Clone, Copy, Default, PartialEq)]
enum Link {
    /// There has been no token yet.
    #[default]
    Start,
    Punctuation(char),
    /// Anything in braces.
    Block,
    /// A keyword that carries an expression on, such as `else`.
    Joiner,
    /// Any other word, a literal, or something in round or square brackets.
    Operand,
}

impl Link {
    fn of(token: &TokenTree) -> Link {
        const JOINERS: [&str; 4] = ["as", "else", "move", "return"];
        match token {
            TokenTree::Punct(mark) => Link::Punctuation(mark.as_char()),
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Link::Block,
            TokenTree::Ident(word) if JOINERS.iter().any(|joiner| word == joiner) => Link::Joiner,
            _ => Link::Operand,
        }
    }
}

impl Chain {
    fn add(&mut self, next: Link) {
        use Link::{Operand, Punctuation};

        if self.ends_at(next) {
            *self = Chain::default();
        } else {
            match (self.last, next) {
                // This is a shift.
                (Punctuation('<'), Punctuation('<')) => self.open_generics = 0,
                (_, Punctuation('<')) => self.open_generics += 1,
                (_, Punctuation('>')) => self.open_generics = self.open_generics.saturating_sub(1),
                // After an operand, a `|` ends a closure's parameters or is an operator.
                (Operand, Punctuation('|')) => self.is_in_parameters = false,
                (_, Punctuation('|')) => self.is_in_parameters = !self.is_in_parameters,
                _ => {}
            }
        }
        self.length += 1;
        self.last = next;
    }

    fn ends_at(&self, next: Link) -> bool {
        use Link::{Block, Operand, Punctuation};

        match (self.last, next) {
            // The end of a statement, or an attribute before the next.
            (_, Punctuation(';' | '#')) => true,
            // The arrow of an arm.
            (Punctuation('='), Punctuation('>')) => true,
            // A word after a block starts another item or statement.
            (Block, Operand) => true,
            (_, Punctuation(',')) => self.open_generics == 0 && !self.is_in_parameters,
            _ => false,
        }
    }
}
