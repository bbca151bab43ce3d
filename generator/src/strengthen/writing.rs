//! Writes invented tests as a file of `#[test]` functions.

use super::{Input, Value};
use crate::imports::STD_PRELUDE;
use repok_api::catalog::{Catalog, Kind, ShapeId, Template, fill};
use repok_api::makers::Yields;
use repok_model::EXPORT_MARK;
use repok_model::doc::Doc;
use repok_model::observed::tag;
use repok_model::script::way;
use repok_model::wire::Reader;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

const WIDTH: usize = 100;
/// Names that an import must not hide.
const PRELUDE: [&str; 12] = [
    "Result", "Option", "Some", "None", "Ok", "Err", "Vec", "String", "Box", "Default", "Iterator",
    "std",
];

pub struct Written<'a> {
    pub input: &'a Input,
    /// What the worker saw of it.
    pub seen: &'a [u8],
    /// The lines of its comment.
    pub comment: Vec<String>,
}

struct Writer<'a> {
    catalog: &'a Catalog<'a>,
    /// The paths that are written by their last name.
    imported: RefCell<BTreeSet<&'a str>>,
}

fn last_name(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

/// The text, and the name of each test.
pub fn file(catalog: &Catalog, tests: &[Written]) -> (String, Vec<String>) {
    let (writer, mut numbers) = (
        Writer {
            catalog,
            imported: RefCell::default(),
        },
        BTreeMap::new(),
    );
    let (mut text, mut names) = (String::new(), Vec::new());
    for test in tests {
        let function = catalog
            .krate
            .short_name(catalog.callables[test.input.callable].function);
        let stem = function
            .replace("r#", "")
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("_")
            .to_lowercase();
        let number = *numbers
            .entry(stem.clone())
            .and_modify(|number| *number += 1)
            .or_insert(1);
        let (name, (lines, should_panic)) = (
            format!(
                "{}_{number}",
                if stem.starts_with(char::is_alphabetic) {
                    stem
                } else {
                    format!("test{stem}")
                }
            ),
            writer.body(test),
        );
        let comment = String::from_iter(test.comment.iter().map(|line| format!("// {line}\n")));
        let body = String::from_iter(lines.iter().map(|line| format!("    {line}\n")));
        text += &format!(
            "\n{comment}#[test]\n{}fn {name}() {{\n{body}}}\n",
            if should_panic {
                "#[should_panic]\n"
            } else {
                ""
            }
        );
        names.push(name);
    }
    let start = match catalog.library {
        Some(library) if catalog.krate.edition < 2018 => format!("extern crate {library};\n"),
        None if catalog.krate.files[0].text.contains("no_std") => {
            format!("{STD_PRELUDE}use self::std::string::ToString;\n")
        }
        None if catalog.krate.edition < 2018 => "use std;\n".into(),
        _ => String::new(),
    };
    let mut modules: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    writer
        .imported
        .borrow()
        .iter()
        .filter_map(|path| path.rsplit_once("::"))
        .for_each(|(module, name)| modules.entry(module).or_default().push(name));
    let import = |(module, names): (&str, Vec<&str>)| match names[..] {
        [only] => format!("use {module}::{only};\n"),
        _ => {
            Doc::group(
                format!("use {module}::{{"),
                names.into_iter().map(Doc::atom).collect(),
                "};",
            )
            .pretty(0, WIDTH)
                + "\n"
        }
    };
    let imports = String::from_iter(modules.into_iter().map(import));
    let header = "to kill mutants that the other tests miss.\n// Each test records what the code gave when it was written, which need not be right. Read it before you keep it.";
    (
        format!(
            "{EXPORT_MARK} {header}\n#![allow(unused, deprecated, clippy::all)]\n\n{start}{imports}{text}"
        ),
        names,
    )
}

/// The statements that run a test, and assert nothing.
pub fn statements(catalog: &Catalog, input: &Input) -> String {
    Writer {
        catalog,
        imported: RefCell::default(),
    }
    .body(&Written {
        input,
        seen: &[tag::PANICKED],
        comment: Vec::new(),
    })
    .0
    .join("\n")
}

impl<'a> Writer<'a> {
    /// Code with each path cut to its last name, where that is unique.
    fn short(&self, code: &str) -> String {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let is_unique = |path: &&String| {
            !PRELUDE.contains(&last_name(path))
                && self
                    .catalog
                    .paths()
                    .iter()
                    .filter(|own| last_name(own) == last_name(path))
                    .count()
                    == 1
        };
        self.catalog
            .paths()
            .iter()
            .filter(|path| code.contains(*path))
            .filter(is_unique)
            .fold(code.into(), |code: String, path| {
                let mut pieces = code.split(path.as_str());
                let first = pieces.next().unwrap_or_default().to_string();
                pieces.fold(first, |text, rest| {
                    let is_whole = !rest.starts_with(is_word)
                        && !text.ends_with(is_word)
                        && (last_name(path).starts_with(char::is_uppercase)
                            || rest.starts_with('(')
                            || rest.starts_with("::<"));
                    self.imported
                        .borrow_mut()
                        .extend(is_whole.then_some(path.as_str()));
                    text + if is_whole { last_name(path) } else { path } + rest
                })
            })
    }

    fn filled(&self, template: &Template, arguments: &[String]) -> String {
        fill(&self.short(&template.code), arguments)
    }

    /// An expression for a value. The statements that it needs go to `lines`, with variables named after `name`.
    fn value(&self, shape: ShapeId, value: &Value, name: &str, lines: &mut Vec<String>) -> String {
        let (shapes, ty) = (
            value.part_shapes(self.catalog, shape),
            &self.catalog.shapes[shape].ty,
        );
        let mut each = |parts: &[Value], first: &str| {
            let part = |(n, (&shape, part))| {
                self.value(
                    shape,
                    part,
                    &if n == 0 {
                        first.into()
                    } else {
                        format!("{name}_{}", lines.len() + n)
                    },
                    lines,
                )
            };
            Vec::from_iter(shapes.iter().zip(parts).enumerate().map(part))
        };
        match (&self.catalog.shapes[shape].kind, value) {
            (Kind::Bool, Value::Number(n)) => (*n != 0).to_string(),
            (Kind::Char, Value::Number(n)) => {
                format!("{:?}", char::from_u32(*n as u32).unwrap_or_default())
            }
            (Kind::Integer(_, high), Value::Number(n)) if n == high && *n > 255 && ty != "u128" => {
                format!("{ty}::MAX")
            }
            (Kind::Integer(low, _), Value::Number(n)) if n == low && *n < -128 => {
                format!("{ty}::MIN")
            }
            (_, Value::Number(n)) => n.to_string(),
            (Kind::Text { is_owned }, Value::Text(text)) => {
                if *is_owned {
                    format!("String::from({text:?})")
                } else {
                    format!("{text:?}")
                }
            }
            (_, Value::Text(float)) => match float.as_str() {
                "inf" => format!("{ty}::INFINITY"),
                "-inf" => format!("{ty}::NEG_INFINITY"),
                "NaN" => format!("{ty}::NAN"),
                digits => digits.into(),
            },
            (_, Value::List(items)) => {
                format!("vec![{}]", each(items, &format!("{name}_0")).join(", "))
            }
            (_, Value::Made(maker, parts)) => {
                let maker = &self.catalog.makers[*maker];
                let mut arguments = each(
                    parts,
                    &if maker.yields == Yields::Receiver {
                        name.into()
                    } else {
                        format!("{name}_0")
                    },
                );
                if maker.yields == Yields::Receiver && arguments[0] != name {
                    lines.push(self.binding(
                        shape,
                        &format!("mut {name}"),
                        &std::mem::replace(&mut arguments[0], name.into()),
                    ));
                }
                let code = self.filled(&maker.template, &arguments);
                match maker.yields {
                    Yields::Value => code,
                    Yields::Some => code + ".unwrap()",
                    Yields::Ok { can_unwrap: true } => code + ".unwrap()",
                    Yields::Ok { can_unwrap: false } => code + ".ok().unwrap()",
                    Yields::Err => code + ".err().unwrap()",
                    Yields::Receiver => {
                        lines.push(code + ";");
                        name.into()
                    }
                }
            }
        }
    }

    fn binding(&self, shape: ShapeId, variable: &str, code: &str) -> String {
        let ty = &self.catalog.shapes[shape].ty;
        let is_clear = !ty.contains(['<', '(', '['])
            && matches!(
                self.catalog.shapes[shape].kind,
                Kind::Made(_) | Kind::Text { .. }
            );
        format!(
            "let {variable}{} = {code};",
            if is_clear {
                String::new()
            } else {
                format!(": {}", self.short(ty))
            }
        )
    }

    /// The statements of a test, and whether it should panic.
    fn body(&self, test: &Written) -> (Vec<String>, bool) {
        let (callable, mut lines, mut arguments) = (
            &self.catalog.callables[test.input.callable],
            Vec::new(),
            Vec::<String>::new(),
        );
        let signature = &self.catalog.krate[callable.function].signature;
        let has_open_types = repok_source::syntax::one_line(&signature.inputs).contains("impl ");
        for (argument, value) in callable
            .template
            .arguments
            .iter()
            .zip(&test.input.arguments)
        {
            let name = if argument.name == "self" {
                "this".to_string()
            } else {
                argument.name.clone()
            };
            // A variable would hide a function of its name.
            let name = if self
                .catalog
                .paths()
                .iter()
                .any(|path| last_name(path) == name)
            {
                name + "_"
            } else {
                name
            };
            let (code, is_changed) = (
                self.value(argument.shape, value, &name, &mut lines),
                argument.can_change(),
            );
            let is_plain = !matches!(value, Value::Made(..) | Value::List(_))
                && !is_changed
                && !has_open_types
                && argument.name != "self";
            if !is_plain && code != name {
                lines.push(self.binding(
                    argument.shape,
                    &format!("{}{name}", if is_changed { "mut " } else { "" }),
                    &code,
                ));
            }
            arguments.push(if is_plain { code } else { name });
        }
        let call = callable.observed(&self.filled(&callable.template, &arguments));
        if test.seen == [tag::PANICKED] {
            lines.push(format!("let _ = {call};"));
            return (lines, true);
        }
        let changed = callable
            .template
            .arguments
            .iter()
            .zip(&arguments)
            .filter(|(own, _)| own.can_change())
            .map(|(_, name)| (name, false));
        let mut seen = Reader(test.seen);
        for (code, is_literal) in [(&call, callable.is_literal)].into_iter().chain(changed) {
            let (way, text) = (
                seen.byte().unwrap_or(way::NOT),
                String::from_utf8_lossy(seen.bytes().unwrap_or_default()),
            );
            let equal = |left: String, right: String| {
                Doc::call("assert_eq!", vec![Doc::atom(left), Doc::atom(right)]).pretty(4, WIDTH)
                    + ";"
            };
            let holds =
                |code: String| format!("assert!({}{code});", if text == "true" { "" } else { "!" });
            lines.push(match way {
                way::DEBUG if is_literal && text == "()" => format!("{code};"),
                way::DEBUG if is_literal && (text == "true" || text == "false") => {
                    holds(code.clone())
                }
                way::DEBUG if is_literal => equal(code.clone(), text.to_string()),
                way::DEBUG => equal(format!("format!(\"{{:?}}\", {code})"), quoted(&text)),
                way::DISPLAY => equal(format!("{code}.to_string()"), quoted(&text)),
                way::IS_SOME => holds(format!("{code}.is_some()")),
                way::IS_OK => holds(format!("{code}.is_ok()")),
                _ if *code == call => format!("let _ = {code};"),
                _ => continue,
            });
        }
        (lines, false)
    }
}

/// A raw string where that is easier to read.
fn quoted(text: &str) -> String {
    let is_plain = text
        .chars()
        .all(|c| c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric());
    if is_plain && text.contains(['"', '\\']) && !text.contains("\"#") {
        format!("r#\"{text}\"#")
    } else {
        format!("{text:?}")
    }
}
