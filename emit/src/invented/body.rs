//! Writes the statements of one invented test: its arguments, its call, and its assertions.

use super::short_paths::ShortPaths;
use crate::file::{INDENT, WIDTH};
use repok_api::catalog::{Argument, Callable, Catalog, Kind, Maker, Shape, ShapeId, fill};
use repok_api::makers::Yields;
use repok_generator::strengthen::{Input, Value};
use repok_model::doc::Doc;
use repok_model::script::way;
use repok_model::wire::Reader;
use repok_source::syntax::one_line;

/// Nothing is asserted unless `seen` holds what the worker saw of the result, and then of each
/// argument that can change.
pub(super) fn statements(
    catalog: &Catalog,
    paths: &mut ShortPaths,
    input: &Input,
    seen: Option<&[u8]>,
) -> Vec<String> {
    let callable = &catalog.callables[input.callable];
    let parameters = &callable.template.arguments;
    let mut writer = Writer {
        catalog,
        paths,
        statements: Vec::new(),
    };

    let mut arguments = Vec::new();
    for (parameter, value) in parameters.iter().zip(&input.arguments) {
        arguments.push(writer.argument(callable, parameter, value));
    }
    let template = writer.paths.shorten(&callable.template.code);
    let call = callable.observed(&fill(&template, &arguments));

    let mut statements = writer.statements;
    let bare_call = format!("let _ = {call};");
    let Some(mut seen) = seen.map(Reader) else {
        statements.push(bare_call);
        return statements;
    };

    let result = Seen::read(&mut seen);
    let assertion = if callable.is_literal && result.way == way::DEBUG {
        Some(result.literal_assertion(&call))
    } else {
        result.assertion(&call)
    };
    statements.push(assertion.unwrap_or(bare_call));

    for (parameter, variable) in parameters.iter().zip(&arguments) {
        if parameter.can_change() {
            statements.extend(Seen::read(&mut seen).assertion(variable));
        }
    }
    statements
}

/// Writes values as expressions, and collects the statements that those need first.
struct Writer<'a, 'paths> {
    catalog: &'a Catalog<'a>,
    paths: &'a mut ShortPaths<'paths>,
    statements: Vec<String>,
}

impl Writer<'_, '_> {
    /// A literal stands in the call itself. Anything else gets a variable.
    fn argument(&mut self, callable: &Callable, parameter: &Argument, value: &Value) -> String {
        let name = self.variable_name(parameter);
        let code = self.value(parameter.shape, value, &name);

        // An `impl Trait` parameter would leave the type of a literal open.
        let signature = &self.catalog.krate[callable.function].signature;
        let needs_variable = matches!(value, Value::Made(..) | Value::List(_))
            || parameter.can_change()
            || parameter.name == "self"
            || one_line(&signature.inputs).contains("impl ");
        if !needs_variable {
            return code;
        }

        if code != name {
            let mutability = if parameter.can_change() { "mut " } else { "" };
            self.bind(&format!("{mutability}{name}"), parameter.shape, &code);
        }
        name
    }

    fn variable_name(&self, parameter: &Argument) -> String {
        let name = match parameter.name.as_str() {
            "self" => "this",
            name => name,
        };

        // A variable would hide a function of its name.
        if self.paths.count_named(name) > 0 {
            format!("{name}_")
        } else {
            name.into()
        }
    }

    /// An expression for a value. The variables that it needs are named after `name`.
    fn value(&mut self, shape: ShapeId, value: &Value, name: &str) -> String {
        let catalog = self.catalog;
        let shapes = value.part_shapes(catalog, shape);
        match value {
            Value::Number(number) => number_literal(&catalog.shapes[shape], *number),
            Value::Text(text) => text_literal(&catalog.shapes[shape], text),
            Value::List(items) => {
                let items = self.parts(&shapes, items, name, &format!("{name}_0"));
                format!("vec![{}]", items.join(", "))
            }
            Value::Made(maker, parts) => {
                // A value that methods change keeps one variable through all of them.
                let maker = &catalog.makers[*maker];
                let first_name = match maker.yields {
                    Yields::Receiver => name.into(),
                    _ => format!("{name}_0"),
                };
                let arguments = self.parts(&shapes, parts, name, &first_name);
                self.made(shape, maker, arguments, name)
            }
        }
    }

    /// The expressions for the parts of the value called `name`.
    fn parts(
        &mut self,
        shapes: &[ShapeId],
        parts: &[Value],
        name: &str,
        first_name: &str,
    ) -> Vec<String> {
        let mut expressions = Vec::new();
        for (position, (&shape, part)) in shapes.iter().zip(parts).enumerate() {
            let part_name = match position {
                0 => first_name.into(),
                _ => format!("{name}_{}", self.statements.len() + position),
            };
            expressions.push(self.value(shape, part, &part_name));
        }
        expressions
    }

    fn made(
        &mut self,
        shape: ShapeId,
        maker: &Maker,
        mut arguments: Vec<String>,
        name: &str,
    ) -> String {
        if maker.yields == Yields::Receiver && arguments[0] != name {
            let receiver = std::mem::replace(&mut arguments[0], name.into());
            self.bind(&format!("mut {name}"), shape, &receiver);
        }

        let code = fill(&self.paths.shorten(&maker.template.code), &arguments);
        match maker.yields {
            Yields::Value => code,
            Yields::Some | Yields::Ok { can_unwrap: true } => code + ".unwrap()",
            Yields::Ok { can_unwrap: false } => code + ".ok().unwrap()",
            Yields::Err => code + ".err().unwrap()",
            Yields::Receiver => {
                self.statements.push(code + ";");
                name.into()
            }
        }
    }

    /// Adds a `let`, with a type unless the expression is sure to settle that.
    fn bind(&mut self, pattern: &str, shape: ShapeId, code: &str) {
        let Shape { ty, kind } = &self.catalog.shapes[shape];
        let is_settled =
            !ty.contains(['<', '(', '[']) && matches!(kind, Kind::Made(_) | Kind::Text { .. });

        let statement = if is_settled {
            format!("let {pattern} = {code};")
        } else {
            format!("let {pattern}: {} = {code};", self.paths.shorten(ty))
        };
        self.statements.push(statement);
    }
}

/// The limits of a type wider than a byte go by their names. The greatest `u128` that is drawn is
/// not that type's limit.
fn number_literal(Shape { ty, kind }: &Shape, number: i128) -> String {
    match *kind {
        Kind::Bool => (number != 0).to_string(),
        Kind::Char => format!("{:?}", char::from_u32(number as u32).unwrap_or_default()),
        Kind::Integer(_, high) if number == high && number > 255 && ty != "u128" => {
            format!("{ty}::MAX")
        }
        Kind::Integer(low, _) if number == low && number < -128 => format!("{ty}::MIN"),
        _ => number.to_string(),
    }
}

/// A string, or a float, which is held as its text.
fn text_literal(Shape { ty, kind }: &Shape, text: &str) -> String {
    match (kind, text) {
        (Kind::Text { is_owned: true }, _) => format!("String::from({text:?})"),
        (Kind::Text { is_owned: false }, _) => format!("{text:?}"),
        (_, "inf") => format!("{ty}::INFINITY"),
        (_, "-inf") => format!("{ty}::NEG_INFINITY"),
        (_, "NaN") => format!("{ty}::NAN"),
        (_, digits) => digits.into(),
    }
}

/// What the worker saw of one value.
struct Seen {
    /// How it looked at the value, as one of [`way`].
    way: u8,
    text: String,
}

impl Seen {
    fn read(reader: &mut Reader) -> Seen {
        Seen {
            way: reader.byte().unwrap_or(way::NOT),
            text: String::from_utf8_lossy(reader.bytes().unwrap_or_default()).into(),
        }
    }

    /// Looks at `code` in the same way. `None` if the worker had no way to look.
    fn assertion(&self, code: &str) -> Option<String> {
        Some(match self.way {
            way::DEBUG => assert_equal(&format!("format!(\"{{:?}}\", {code})"), &self.quoted()),
            way::DISPLAY => assert_equal(&format!("{code}.to_string()"), &self.quoted()),
            way::IS_SOME => self.assert_truth(&format!("{code}.is_some()")),
            way::IS_OK => self.assert_truth(&format!("{code}.is_ok()")),
            _ => return None,
        })
    }

    /// For a value whose `Debug` text is code for it.
    fn literal_assertion(&self, code: &str) -> String {
        match self.text.as_str() {
            "()" => format!("{code};"),
            "true" | "false" => self.assert_truth(code),
            literal => assert_equal(code, literal),
        }
    }

    fn assert_truth(&self, condition: &str) -> String {
        let negation = if self.text == "true" { "" } else { "!" };
        format!("assert!({negation}{condition});")
    }

    /// The text as a literal, which is a raw string where that is easier to read.
    fn quoted(&self) -> String {
        let text = &self.text;
        let is_printable = |c: char| c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric();
        if text.chars().all(is_printable) && text.contains(['"', '\\']) && !text.contains("\"#") {
            format!("r#\"{text}\"#")
        } else {
            format!("{text:?}")
        }
    }
}

fn assert_equal(left: &str, right: &str) -> String {
    let call = Doc::call("assert_eq!", vec![Doc::atom(left), Doc::atom(right)]);
    call.pretty(INDENT, WIDTH) + ";"
}
