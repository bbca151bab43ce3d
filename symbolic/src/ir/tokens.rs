//! Splits a line of IR into words, names, strings and signs.

pub(super) type Parsed<T> = Result<T, Unreadable>;

/// The token or the construct that could not be read, as a user is told of it.
#[derive(Clone)]
pub(super) struct Unreadable(pub(super) Box<str>);

impl<T: Into<Box<str>>> From<T> for Unreadable {
    fn from(what: T) -> Unreadable {
        Unreadable(what.into())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Tokens<'a> {
        Tokens { rest: text }
    }

    /// The next token: empty at the end, and at a comment. A name keeps its sigil and its quotes.
    pub(super) fn take(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let has_sigil = text.starts_with(['%', '@', '!', '#']) || text.starts_with("c\"");
        let sigil_len = usize::from(has_sigil);
        let body = &text[sigil_len..];

        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-+._$".contains(c);
        let body_len = match body.chars().next() {
            None | Some(';') => 0,
            Some('"') => body[1..].find('"').map_or(body.len(), |len| len + 2),
            Some(c) if is_plain(c) => body.find(|c| !is_plain(c)).unwrap_or(body.len()),
            Some(_) if has_sigil => 0,
            Some(sign) => sign.len_utf8(),
        };

        let (token, rest) = text.split_at(sigil_len + body_len);
        self.rest = rest;
        token
    }

    pub(super) fn all(mut self) -> impl Iterator<Item = &'a str> {
        std::iter::from_fn(move || Some(self.take()).filter(|token| !token.is_empty()))
    }

    pub(super) fn peek(&self) -> &'a str {
        let mut ahead = *self;
        ahead.take()
    }

    /// Takes the next token if it is this one, and says whether it was.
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

    /// Takes the next token if it is a name with this sigil, and gives it without.
    pub(super) fn name(&mut self, sigil: char) -> Option<&'a str> {
        let name = self.peek().strip_prefix(sigil)?;
        self.take();
        Some(name)
    }

    /// Goes past flags and attributes, such as `nuw`, `align 8` and `range(i8 0, 2)`.
    pub(super) fn skip_until(&mut self, is_wanted: impl Fn(&str) -> bool) {
        while !is_wanted(self.peek()) && !self.peek().is_empty() {
            if self.take() == "align" && self.peek() != "(" {
                self.take();
            }
            self.skip_brackets();
        }
    }

    /// Goes past a pair of round brackets, if one comes next.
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

    /// Reads items between commas, and the token `end` after them.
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
