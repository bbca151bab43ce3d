//! Splits a line of IR into words, names, strings and signs.

use super::Parsed;

#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Tokens<'a> {
        Tokens { rest: text }
    }

    /// Empty at the end, and at a comment. A name keeps its sigil and its quotes.
    pub(super) fn take(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-+._$".contains(c);
        let start = usize::from(text.starts_with(['%', '@', '!', '#']) || text.starts_with("c\""));
        let len = match text[start..].chars().next() {
            None | Some(';') => start,
            Some('"') => text[start + 1..]
                .find('"')
                .map_or(text.len(), |end| start + end + 2),
            Some(c) if is_plain(c) => text[start..]
                .find(|c| !is_plain(c))
                .map_or(text.len(), |end| start + end),
            Some(c) => {
                if start == 1 {
                    1
                } else {
                    c.len_utf8()
                }
            }
        };
        self.rest = &text[len..];
        &text[..len]
    }

    pub(super) fn peek(&self) -> &'a str {
        { *self }.take()
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && !self.take().is_empty()
    }

    pub(super) fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.peek().into())
        }
    }

    pub(super) fn number(&mut self) -> Parsed<usize> {
        let token = self.take();
        token.parse().map_err(|_| token.into())
    }

    pub(super) fn name(&mut self, sigil: char) -> Option<&'a str> {
        self.peek().strip_prefix(sigil).inspect(|_| {
            self.take();
        })
    }

    /// Goes past flags and attributes, with what they have in brackets.
    pub(super) fn skip_until(&mut self, is_wanted: impl Fn(&str) -> bool) {
        while !is_wanted(self.peek()) && !self.peek().is_empty() {
            if self.take() == "align" && self.peek() != "(" {
                self.take();
            }
            self.skip_brackets();
        }
    }

    pub(super) fn skip_brackets(&mut self) {
        let mut depth = usize::from(self.eat("("));
        while depth > 0 {
            match self.take() {
                "(" => depth += 1,
                ")" => depth -= 1,
                "" => return,
                _ => {}
            }
        }
    }

    /// Reads items between commas, up to and with `end`.
    pub(super) fn list<T>(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
