//! Writes a stored value as the Rust expression that builds it.

use super::{Kind, MAX_DEPTH, Pointer, Schema, Step, Target, Variant};
use crate::doc::Doc;
use crate::wire::{Reader, Wire};

impl Schema {
    /// A value as a Rust expression, or `None` if the tape does not fit.
    pub fn expression(&self, tape: &[u8]) -> Option<Doc> {
        let mut printer = Printer {
            schema: self,
            input: Reader(tape),
            targets: Vec::new(),
            mentions: Vec::new(),
        };
        let (value, mut objects) = (printer.read(self.root, 0)?, Vec::new());
        while let Some(&target) = printer.targets.get(objects.len()) {
            printer.mentions.clear();
            let value = printer.read(target?.node, 0)?;
            objects.push(Object {
                target: target?,
                value,
                mentions: printer.mentions.clone(),
            });
        }
        printer.input.is_empty().then(|| {
            if objects.is_empty() {
                value
            } else {
                with_objects(value, &objects)
            }
        })
    }
}

struct Printer<'a> {
    schema: &'a Schema,
    input: Reader<'a>,
    /// The objects that pointers have led to, by position.
    targets: Vec<Option<&'a Target>>,
    mentions: Vec<usize>,
}

struct Object<'a> {
    target: &'a Target,
    value: Doc,
    /// The positions of the objects that it points to.
    mentions: Vec<usize>,
}

impl<'a> Printer<'a> {
    fn all(&mut self, nodes: impl IntoIterator<Item = u32>, depth: usize) -> Option<Vec<Doc>> {
        nodes
            .into_iter()
            .map(|node| self.read(node, depth + 1))
            .collect()
    }

    fn record(&mut self, variant: &Variant, depth: usize) -> Option<Doc> {
        let values = self.all(variant.fields.iter().map(|field| field.1), depth)?;
        Some(Doc::record(
            &variant.path,
            variant.braces,
            variant.fields.iter().map(|f| f.0.as_str()).zip(values),
        ))
    }

    fn read(&mut self, node: u32, depth: usize) -> Option<Doc> {
        Some(
            match self
                .schema
                .nodes
                .get(node as usize)
                .filter(|_| depth < MAX_DEPTH)?
            {
                Kind::Scalar(name) => Doc::Atom(literal(name, self.input.signed()?)?),
                Kind::Text => {
                    Doc::atom(format!("String::from({:?})", String::get(&mut self.input)?))
                }
                Kind::Fixed(expression) => Doc::atom(expression),
                Kind::Tuple(items) => Doc::tuple(self.all(items.iter().copied(), depth)?),
                Kind::Array { item, len } => {
                    Doc::group("[", self.all((0..*len).map(|_| *item), depth)?, "]")
                }
                Kind::Boxed(item) => Doc::call("Box::new", self.all([*item], depth)?),
                Kind::Sequence { item, vec } => {
                    let len = u32::get(&mut self.input)?;
                    Doc::group(
                        "vec![",
                        self.all((0..len).map(|_| *item), depth)?,
                        if *vec { "]" } else { COLLECTED },
                    )
                }
                Kind::Struct(variant) => self.record(variant, depth)?,
                Kind::Enum(variants) => {
                    let variant = variants.get(usize::get(&mut self.input)?)?;
                    self.record(variant, depth)?
                }
                Kind::Call(step) => self.call(step, depth)?,
                Kind::Calls {
                    constructors,
                    methods,
                } => {
                    let constructor = constructors.get(usize::get(&mut self.input)?)?;
                    let (made, mut lines) = (self.call(constructor, depth)?, Vec::new());
                    while let Some(method) = usize::get(&mut self.input)?.checked_sub(1) {
                        lines.push(self.call(methods.get(method)?, depth)?.suffixed(";"));
                    }
                    if lines.is_empty() {
                        return Some(made);
                    }
                    let first = made.prefixed("let mut value = ").suffixed(";");
                    Doc::Block {
                        open: String::new(),
                        lines: [vec![first], lines, vec![Doc::atom("value")]].concat(),
                    }
                }
                Kind::Range {
                    start,
                    end,
                    inclusive,
                } => {
                    let [start, end] = [start, end].map(|node| {
                        Some(
                            self.all(*node, depth)?
                                .first()
                                .map(Doc::flat)
                                .unwrap_or_default(),
                        )
                    });
                    Doc::atom(format!(
                        "{}{}{}",
                        start?,
                        if *inclusive { "..=" } else { ".." },
                        end?
                    ))
                }
                Kind::Keyed { key, value } => {
                    let len = u32::get(&mut self.input)?;
                    let mut entries = self.all((0..len).map(|_| *key), depth)?;
                    if let Some(value) = value {
                        let entry =
                            |key| Some(Doc::tuple(vec![key, self.read(*value, depth + 1)?]));
                        entries = entries.into_iter().map(entry).collect::<Option<_>>()?;
                    }
                    if len == 0 {
                        Doc::atom("Default::default()")
                    } else {
                        Doc::group("vec![", entries, COLLECTED)
                    }
                }
                Kind::Pointer { form, target } => Doc::Atom(self.pointer(*form, target)?),
            },
        )
    }

    fn call(
        &mut self,
        Step {
            function,
            arguments,
            suffix,
        }: &Step,
        depth: usize,
    ) -> Option<Doc> {
        let values = self.all(arguments.iter().map(|argument| argument.1), depth)?;
        let mut values = values
            .into_iter()
            .zip(arguments)
            .map(|(value, (prefix, _))| value.prefixed(prefix));
        Some(
            if function.is_empty() {
                values.next()?
            } else {
                Doc::call(function, values.collect())
            }
            .suffixed(suffix),
        )
    }

    fn pointer(&mut self, form: Pointer, target: &'a Target) -> Option<String> {
        let (number, counter) = (
            usize::get(&mut self.input)?,
            target.counter.as_deref().unwrap_or_default(),
        );
        let Some(position) = number.checked_sub(1) else {
            return match form {
                Pointer::Weak => Some(format!(
                    "std::{}::Weak::new()",
                    if counter == "Arc" { "sync" } else { "rc" }
                )),
                Pointer::Mut => Some("std::ptr::null_mut()".into()),
                Pointer::Const => Some("std::ptr::null()".into()),
                _ => None,
            };
        };
        // An object that is yet to come takes at least a byte, or else it has just been mentioned.
        if position > self.targets.len() + self.input.0.len() + MAX_DEPTH {
            return None;
        }
        self.targets.resize(self.targets.len().max(number), None);
        self.targets[position] = Some(target);
        self.mentions.push(position);
        Some(match form {
            Pointer::Strong => format!("n{number}.clone()"),
            Pointer::Weak => format!("{counter}::downgrade(&n{number})"),
            Pointer::Box => format!("unsafe {{ Box::from_raw(n{number}) }}"),
            Pointer::NonNull => format!("NonNull::new(n{number}).unwrap()"),
            Pointer::Mut | Pointer::Const => format!("n{number}"),
        })
    }
}

const COLLECTED: &str = "].into_iter().collect()";

/// A block that makes the objects and then the value. Only a cycle needs objects that are filled later.
fn with_objects(value: Doc, objects: &[Object]) -> Doc {
    let mut order = Vec::new();
    while let Some(next) = (0..objects.len()).find(|next| {
        !order.contains(next)
            && objects[*next]
                .mentions
                .iter()
                .all(|other| order.contains(other))
    }) {
        order.push(next);
    }
    let (mut lines, mut fills) = (Vec::new(), Vec::new());
    let late = (0..objects.len()).filter(|position| !order.contains(position));
    for (position, is_late) in order
        .iter()
        .map(|&position| (position, false))
        .chain(late.map(|position| (position, true)))
    {
        let (
            Object {
                target: Target { ty, counter, .. },
                value,
                ..
            },
            name,
        ) = (&objects[position], format!("n{}", position + 1));
        let call = |function: String| Doc::call(&function, vec![value.clone()]);
        let made = match (counter, is_late) {
            (Some(counter), false) => call(format!("{counter}::new")),
            (None, false) => Doc::call("Box::into_raw", vec![call("Box::new".into())]),
            (Some(counter), true) => {
                fills.push(
                    call(format!("{counter}::as_ptr(&{name}).cast_mut().write")).suffixed(";"),
                );
                Doc::atom(format!("{counter}::<{ty}>::new_uninit().assume_init()"))
            }
            (None, true) => {
                fills.push(call(format!("{name}.write")).suffixed(";"));
                Doc::atom(format!(
                    "Box::into_raw(Box::<{ty}>::new_uninit()) as *mut {ty}"
                ))
            }
        };
        lines.push(made.prefixed(&format!("let {name} = ")).suffixed(";"));
    }
    Doc::Block {
        open: if fills.is_empty() { "" } else { "unsafe " }.into(),
        lines: [lines, fills, vec![value]].concat(),
    }
}

fn literal(ty: &str, code: i128) -> Option<String> {
    let float = |text: String| match text.as_str() {
        "NaN" => format!("{ty}::NAN"),
        "inf" => format!("{ty}::INFINITY"),
        "-inf" => format!("{ty}::NEG_INFINITY"),
        _ => text,
    };
    Some(match ty {
        "bool" => (code != 0).to_string(),
        "char" => format!("{:?}", char::from_u32(code as u32)?),
        "f32" => float(format!("{:?}", f32::from_bits(code as u32))),
        "f64" => float(format!("{:?}", f64::from_bits(code as u64))),
        _ => code.to_string(),
    })
}
