//! Turns the body of a macro's rule into Rust that syn can parse.
//!
//! Each variable gets a stand-in with the variable's own span, and each repetition is written once.
//! So the syntax still points into the rule's text, and that text can be edited as any other is:
//!
//! ```text
//! fn $name(n: $t) -> $t { $( check($bound); )* n + $step }
//! fn  name(n:  t) ->  t {    check(bound!());  n + step!() }
//! ```
//!
//! The stand-ins hide what the calls put there. [`Seams`] says which edits are right all the same.

use crate::macro_rules::{Variable, variables_of};
use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, Span, TokenStream, TokenTree};
use std::collections::BTreeMap;
use std::iter::Peekable;
use std::ops::Range;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Stmt};

/// What a stand-in's name has in place of the `$`.
const DOLLAR: &str = "__repok_dollar_";

/// No expression goes on across one of these words.
const BOUNDARIES: [&str; 8] = ["else", "for", "if", "in", "let", "match", "return", "while"];
/// No operator follows one of those, or of these.
const KEYWORDS: [&str; 9] = [
    "as", "const", "enum", "fn", "impl", "mod", "mut", "struct", "type",
];

/// The places of a rule at which its text is not what the compiler will see.
#[derive(Clone, Default)]
pub struct Seams {
    /// The variables, and the brackets of repetitions. No edit may start or end inside one.
    marks: Vec<Range<usize>>,
    /// Text whose structure depends on the call, as that of `a $op b * c` does.
    unknown: Vec<Range<usize>>,
    repetitions: Vec<Repetition>,
    /// The variables that are matched many times.
    repeated: Vec<Range<usize>>,
}

#[derive(Clone)]
struct Repetition {
    dollar: Span,
    /// What stands between its brackets.
    inside: Range<usize>,
}

impl Seams {
    /// Whether some bytes are one piece of syntax in every call.
    pub fn can_edit(&self, bytes: &Range<usize>) -> bool {
        let Range { start, end } = *bytes;
        let splits = |mark: &Range<usize>| {
            [start, end]
                .iter()
                .any(|&at| mark.start < at && at < mark.end)
        };
        let is_in = |unknown: &Range<usize>| {
            splits(unknown) || (start < end && (start == unknown.start || end == unknown.end))
        };
        let crosses = |repetition: &Repetition| repetition.has(start) != repetition.has(end);

        !self.marks.iter().any(splits)
            && !self.unknown.iter().any(is_in)
            && !self.repetitions.iter().any(crosses)
    }

    /// A repetition needs a variable that tells how often it repeats. This says whether each still has
    /// one, once `replacement` stands in for some bytes of the file's `text`.
    pub fn can_replace(&self, text: &str, bytes: &Range<usize>, replacement: &str) -> bool {
        let stays = |variable: &&Range<usize>| {
            !bytes.contains(&variable.start) || replacement.contains(&text[Range::clone(variable)])
        };
        let mut around = self.repetitions.iter().filter(|it| it.has(bytes.start));
        around.all(|repetition| {
            let mut left = self.repeated.iter().filter(stays);
            left.any(|variable| repetition.has(variable.start))
        })
    }
}

/// What is put first in a block must not land in a repetition. So where a block starts with one, it
/// gets an empty statement before that.
impl VisitMut for &Seams {
    fn visit_block_mut(&mut self, block: &mut Block) {
        visit_mut::visit_block_mut(self, block);

        let brace = block.brace_token.span.open().byte_range().start;
        let first = crate::syntax::block_start(block).start;
        let around = self
            .repetitions
            .iter()
            .filter(|it| it.has(first) && !it.has(brace));
        if let Some(outermost) = around.min_by_key(|it| it.inside.start) {
            let semicolon = syn::Token![;](outermost.dollar);
            let empty = Stmt::Expr(Expr::Verbatim(TokenStream::new()), Some(semicolon));
            block.stmts.insert(0, empty);
        }
    }
}

impl Repetition {
    fn has(&self, byte: usize) -> bool {
        self.inside.start <= byte && byte <= self.inside.end
    }
}

/// The `body` of a rule as Rust, and its seams.
pub(crate) fn as_rust(matcher: &TokenStream, body: TokenStream) -> (TokenStream, Seams) {
    let mut reader = Reader {
        variables: variables_of(matcher),
        seams: Seams::default(),
    };
    let tokens = reader.read(body);
    (tokens, reader.seams)
}

/// A text as the macro has it, if there are stand-ins in it.
pub(crate) fn with_variables(text: &str) -> String {
    text.replace(DOLLAR, "$")
}

type Tokens = Peekable<proc_macro2::token_stream::IntoIter>;

struct Reader {
    variables: BTreeMap<String, Variable>,
    seams: Seams,
}

/// The tokens within one pair of brackets, as far as they have been read.
#[derive(Default)]
struct Level {
    tokens: Vec<TokenTree>,
    /// The positions among those at which a call can change the structure.
    doubts: Vec<usize>,
}

impl Reader {
    fn read(&mut self, tokens: TokenStream) -> TokenStream {
        let mut level = Level::default();
        self.read_into(&mut level, tokens);

        for &position in &level.doubts {
            self.mark_unknown(level.expression_at(position));
        }
        level.tokens.into_iter().collect()
    }

    fn read_into(&mut self, level: &mut Level, tokens: TokenStream) {
        let mut tokens = tokens.into_iter().peekable();
        while let Some(token) = tokens.next() {
            let after_dollar = tokens.next_if(|_| is_sign(&token, "$"));
            match (token, after_dollar) {
                (dollar, Some(TokenTree::Ident(name))) => {
                    self.read_variable(level, dollar.span(), &name, tokens.peek());
                }
                (dollar, Some(TokenTree::Group(inside))) => {
                    self.read_repetition(level, dollar.span(), &inside, &mut tokens);
                }
                (TokenTree::Group(group), _) => {
                    let inside = self.read(group.stream());
                    level
                        .tokens
                        .push(bracketed(group.delimiter(), inside, group.span()));
                }
                (token, _) => level.tokens.push(token),
            }
        }
    }

    fn read_variable(
        &mut self,
        level: &mut Level,
        dollar: Span,
        name: &Ident,
        next: Option<&TokenTree>,
    ) {
        let span = dollar.join(name.span()).unwrap_or(dollar);
        self.seams.marks.push(span.byte_range());

        let Some(variable) = self.variables.get(&name.to_string()) else {
            // This is `$crate`, or a variable of a macro that this one defines.
            level.tokens.push(Ident::new("crate", span).into());
            return;
        };
        if variable.is_repeated {
            self.seams.repeated.push(span.byte_range());
        }

        let name_text = name.to_string().replace("r#", "");
        let word = |span| TokenTree::from(Ident::new(&format!("{DOLLAR}{name_text}"), span));
        // An expression may do anything, as the call of an unknown macro may.
        let call = |span| {
            let arguments = bracketed(Delimiter::Parenthesis, TokenStream::new(), span);
            [word(span), sign('!', Spacing::Alone, span), arguments]
        };

        match variable.fragment.as_str() {
            "item" | "vis" => {}
            "expr" | "expr_2021" | "stmt" => level.tokens.extend(call(span)),
            "lifetime" => level
                .tokens
                .extend([sign('\'', Spacing::Joint, span), word(span)]),
            "block" => {
                let inside = call(name.span()).into_iter().collect();
                level.tokens.push(bracketed(Delimiter::Brace, inside, span));
            }
            "tt" if level.tokens.last().is_some_and(ends_operand) => {
                level.doubts.push(level.tokens.len() - 1);
                if next.is_some_and(|next| !is_sign(next, ",;")) {
                    level.tokens.push(sign('+', Spacing::Alone, span));
                }
            }
            _ => level.tokens.push(word(span)),
        }
    }

    fn read_repetition(
        &mut self,
        level: &mut Level,
        dollar: Span,
        inside: &Group,
        rest: &mut Tokens,
    ) {
        let separator: Vec<TokenTree> =
            std::iter::from_fn(|| rest.next_if(|next| !is_sign(next, "*+?"))).collect();
        let operator = rest
            .next()
            .map_or(inside.span_close(), |operator| operator.span());

        let bytes = between(inside);
        let marks = [
            dollar.byte_range().start..bytes.start,
            bytes.end..operator.byte_range().end,
        ];
        self.seams.marks.extend(marks);
        self.seams.repetitions.push(Repetition {
            dollar,
            inside: bytes,
        });

        let first = level.tokens.len();
        self.read_into(level, inside.stream());

        // `$($rest)*` can be any tokens. Before a word, it is most likely attributes or statements.
        let is_any_tokens = self.is_one_token_tree(inside.stream());
        if is_any_tokens && matches!(rest.peek(), Some(TokenTree::Ident(_))) {
            level.tokens.truncate(first);
        }
        if let [separator] = &separator[..]
            && is_sign(separator, ",;")
            && level.tokens.len() > first
            && !rest.peek().is_some_and(|next| is_sign(next, ",;"))
        {
            level.tokens.push(separator.clone());
        }

        // Unless each turn stands by itself, it goes on from its neighbours, as in `0 $(+ $term)*`.
        let (before, turn) = level.tokens.split_at(first);
        let stands_alone =
            before.last().is_none_or(is_boundary) && turn.last().is_none_or(is_boundary);
        let is_listed = turn.first().is_some_and(|first| is_sign(first, ",#"));
        if (is_any_tokens || !(stands_alone || is_listed)) && !turn.is_empty() {
            level.doubts.extend([first, level.tokens.len() - 1]);
        }
    }

    fn is_one_token_tree(&self, tokens: TokenStream) -> bool {
        let [_, TokenTree::Ident(name)] = &Vec::from_iter(tokens)[..] else {
            return false;
        };
        let variable = self.variables.get(&name.to_string());
        variable.is_some_and(|variable| variable.fragment == "tt")
    }

    /// What these tokens have in brackets is not affected.
    fn mark_unknown(&mut self, tokens: &[TokenTree]) {
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else {
            return;
        };

        let mut start = first.span().byte_range().start;
        for token in tokens {
            if let TokenTree::Group(group) = token
                && !group.stream().is_empty()
            {
                let inside = between(group);
                self.seams.unknown.push(start..inside.start);
                start = inside.end;
            }
        }
        self.seams.unknown.push(start..last.span().byte_range().end);
    }
}

impl Level {
    /// The tokens around a position, as far as one expression can reach.
    fn expression_at(&self, position: usize) -> &[TokenTree] {
        let (before, after) = self.tokens.split_at(position.min(self.tokens.len()));
        let start = before.iter().rposition(is_boundary).map_or(0, |at| at + 1);
        let length = after.iter().position(is_boundary).unwrap_or(after.len());
        &self.tokens[start..before.len() + length]
    }
}

fn is_boundary(token: &TokenTree) -> bool {
    match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        TokenTree::Ident(word) => BOUNDARIES.iter().any(|boundary| word == boundary),
        _ => is_sign(token, ",;"),
    }
}

fn ends_operand(token: &TokenTree) -> bool {
    match token {
        _ if is_boundary(token) => false,
        TokenTree::Ident(word) => !KEYWORDS.iter().any(|keyword| word == keyword),
        TokenTree::Punct(_) => is_sign(token, "?"),
        _ => true,
    }
}

fn is_sign(token: &TokenTree, signs: &str) -> bool {
    matches!(token, TokenTree::Punct(sign) if signs.contains(sign.as_char()))
}

fn sign(character: char, spacing: Spacing, span: Span) -> TokenTree {
    let mut sign = Punct::new(character, spacing);
    sign.set_span(span);
    sign.into()
}

pub(crate) fn bracketed(delimiter: Delimiter, inside: TokenStream, span: Span) -> TokenTree {
    let mut group = Group::new(delimiter, inside);
    group.set_span(span);
    group.into()
}

/// The bytes between a group's brackets.
fn between(group: &Group) -> Range<usize> {
    group.span_open().byte_range().end..group.span_close().byte_range().start
}
