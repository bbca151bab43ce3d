//! Rust expressions as trees of text, laid out to fit a width.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doc {
    Atom(String),
    /// Items between brackets, separated by commas.
    Group {
        open: String,
        items: Vec<Doc>,
        close: String,
    },
    /// Statements between braces, the last of which is the value.
    Block {
        open: String,
        lines: Vec<Doc>,
    },
}

impl Doc {
    pub fn atom(text: impl ToString) -> Doc {
        Doc::Atom(text.to_string())
    }

    pub fn group(open: impl Into<String>, items: Vec<Doc>, close: &str) -> Doc {
        Doc::Group {
            open: open.into(),
            items,
            close: close.into(),
        }
    }

    pub fn call(function: &str, arguments: Vec<Doc>) -> Doc {
        Doc::group(format!("{function}("), arguments, ")")
    }

    pub fn tuple(items: Vec<Doc>) -> Doc {
        let close = if items.len() == 1 { ",)" } else { ")" };
        Doc::group("(", items, close)
    }

    /// A struct or a variant. Fields named by numbers are written by position.
    pub fn record<'a>(
        path: &str,
        braces: bool,
        fields: impl IntoIterator<Item = (&'a str, Doc)>,
    ) -> Doc {
        let label = |(name, value): (&str, Doc)| {
            if braces {
                value.prefixed(&format!("{name}: "))
            } else {
                value
            }
        };
        let items: Vec<Doc> = fields.into_iter().map(label).collect();
        match (braces, items.is_empty()) {
            (true, true) => Doc::atom(format!("{path} {{}}")),
            (true, false) => Doc::group(format!("{path} {{ "), items, " }"),
            (false, true) => Doc::atom(path),
            (false, false) => Doc::call(path, items),
        }
    }

    pub fn prefixed(mut self, prefix: &str) -> Doc {
        let (Doc::Atom(text) | Doc::Group { open: text, .. } | Doc::Block { open: text, .. }) =
            &mut self;
        text.insert_str(0, prefix);
        self
    }

    pub fn suffixed(mut self, suffix: &str) -> Doc {
        match &mut self {
            Doc::Atom(text) | Doc::Group { close: text, .. } => text.push_str(suffix),
            Doc::Block { .. } => return Doc::group("(", vec![self], &format!("){suffix}")),
        }
        self
    }

    /// The expression on one line.
    pub fn flat(&self) -> String {
        match self {
            Doc::Atom(text) => text.clone(),
            Doc::Block { open, lines } => {
                format!(
                    "{open}{{ {} }}",
                    lines.iter().map(Doc::flat).collect::<Vec<_>>().join(" ")
                )
            }
            Doc::Group { open, items, close } => {
                format!(
                    "{open}{}{close}",
                    items.iter().map(Doc::flat).collect::<Vec<_>>().join(", ")
                )
            }
        }
    }

    /// The expression within `width` columns where it can be. Lines after the first start at `indent`.
    pub fn pretty(&self, indent: usize, width: usize) -> String {
        let flat = self.flat();
        if let Doc::Block { open, lines } = self {
            let line =
                |line: &Doc| format!("{:1$}{2}\n", "", indent + 4, line.pretty(indent + 4, width));
            return format!(
                "{open}{{\n{}{:indent$}}}",
                lines.iter().map(line).collect::<String>(),
                ""
            );
        }
        let Doc::Group { open, items, close } = self else {
            return flat;
        };
        match items.as_slice() {
            _ if indent + flat.len() <= width => flat,
            [] => flat,
            [
                Doc::Group {
                    open: inner,
                    items,
                    close: inner_close,
                },
            ] if close.starts_with(')') => {
                let merged = Doc::group(format!("{open}{inner}"), items.clone(), inner_close);
                merged.pretty(indent, width - 1) + close
            }
            _ => {
                let line = |item: &Doc| {
                    format!(
                        "{:1$}{2},\n",
                        "",
                        indent + 4,
                        item.pretty(indent + 4, width)
                    )
                };
                let lines: String = items.iter().map(line).collect();
                format!(
                    "{}\n{lines}{:indent$}{}",
                    open.trim_end(),
                    "",
                    close.trim_start_matches([' ', ','])
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrappers_stay_on_the_line_of_the_struct_that_they_hold() {
        let node = Doc::record(
            "Node",
            true,
            [("key", Doc::atom(1)), ("next", Doc::atom("None"))],
        );
        let doc = Doc::call("Some", vec![Doc::call("Box::new", vec![node])]);
        assert_eq!(
            doc.pretty(0, 80),
            "Some(Box::new(Node { key: 1, next: None }))"
        );
        assert_eq!(
            doc.pretty(0, 30),
            "Some(Box::new(Node {\n    key: 1,\n    next: None,\n}))"
        );
    }
}
