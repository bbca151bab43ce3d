//! Writes a stored value as the Rust expression that builds it.
//!
//! A value with pointers becomes a block, which first binds each object to `n1`, `n2` and so on.

use super::{Kind, MAX_DEPTH, Pointer, Schema, Step, Target, Variant, integer_range};
use crate::expression::{byte_string, call, integer, record, tuple};
use crate::wire::{Reader, Wire};
use std::iter::repeat_n;

/// How a variable called `value` comes to hold a value.
pub struct Construction {
    /// The expression that it starts with.
    pub initial: String,
    /// The statements that change it after that. Only a sequence of calls has any. They all
    /// call it `value`, which is the name that an exported test replaces with its own.
    pub changes: Vec<String>,
}

impl Schema {
    /// A value as a Rust expression on one line, or `None` if the tape does not fit.
    pub fn expression(&self, tape: &[u8]) -> Option<String> {
        if self.is_json() {
            return Some(self.json(tape)?.to_string());
        }
        let construction = self.print(tape, Readers::Tables)?;
        Some(construction.into_expression())
    }

    /// The same for a test, with each call of a sequence as a statement of its own.
    pub fn construction(&self, tape: &[u8]) -> Option<Construction> {
        self.print(tape, Readers::Tests)
    }

    fn print(&self, tape: &[u8], readers: Readers) -> Option<Construction> {
        let mut printer = Printer {
            schema: self,
            readers,
            input: Reader(tape),
            targets: Vec::new(),
            mentions: Vec::new(),
        };
        let value = match self.kind(self.root)? {
            Kind::Calls {
                constructors,
                methods,
            } => printer.calls(constructors, methods, 1)?,
            _ => Construction::of(printer.value(self.root, 0)?),
        };
        let objects = printer.objects()?;
        if !printer.input.is_empty() {
            return None;
        }

        if objects.is_empty() {
            return Some(value);
        }
        Some(Construction::of(with_objects(
            value.into_expression(),
            &objects,
        )))
    }
}

impl Construction {
    fn of(expression: String) -> Construction {
        Construction {
            initial: expression,
            changes: Vec::new(),
        }
    }

    fn into_expression(self) -> String {
        let Construction { initial, changes } = self;
        if changes.is_empty() {
            return initial;
        }
        format!(
            "{{ let mut value = {initial}; {} value }}",
            changes.join(" ")
        )
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Readers {
    /// Each number is written out, since scripts may read it.
    Tables,
    /// Limits go by their names, and bytes that are text as a string.
    Tests,
}

/// Reads a tape. Each of its methods gives `None` if the tape does not fit.
struct Printer<'a> {
    schema: &'a Schema,
    readers: Readers,
    input: Reader<'a>,
    /// The type of each object that a pointer has led to, by the object's position.
    targets: Vec<Option<&'a Target>>,
    /// The positions of the objects that the one being read points to.
    mentions: Vec<usize>,
}

struct Object<'a> {
    target: &'a Target,
    value: String,
    /// The positions of the objects that it points to.
    mentions: Vec<usize>,
}

impl<'a> Printer<'a> {
    /// Reads the objects that follow the value. Each may lead to further ones.
    fn objects(&mut self) -> Option<Vec<Object<'a>>> {
        let mut objects = Vec::new();
        while let Some(&target) = self.targets.get(objects.len()) {
            let target = target?;
            self.mentions.clear();
            let value = self.value(target.node, 0)?;
            objects.push(Object {
                target,
                value,
                mentions: self.mentions.clone(),
            });
        }
        Some(objects)
    }

    fn value(&mut self, node: u32, depth: usize) -> Option<String> {
        let kind = self.schema.kind_at(node, depth)?;
        let depth = depth + 1;

        Some(match kind {
            Kind::Scalar(ty) if self.readers == Readers::Tests && integer_range(ty).is_some() => {
                integer(ty, self.input.signed()?)
            }
            Kind::Scalar(ty) => literal(ty, self.input.signed()?)?,
            Kind::Text => format!("String::from({:?})", String::get(&mut self.input)?),
            Kind::Literal => format!("{:?}", String::get(&mut self.input)?),
            Kind::Fixed(expression) => expression.clone(),
            Kind::Tuple(items) => tuple(&self.values(items.iter().copied(), depth)?),
            Kind::Array { item, len } => {
                format!("[{}]", self.items(*item, *len, depth)?.join(", "))
            }
            Kind::Json(_) => return None,
            Kind::Boxed(item) => call("Box::new", &[self.value(*item, depth)?]),
            Kind::Sequence { item, vec } => {
                let len = u32::get(&mut self.input)?;
                let items = self.items(*item, len, depth)?;
                if *vec {
                    let text = self.as_byte_string(*item, &items);
                    text.map_or_else(|| vec_of(&items), |text| text + ".to_vec()")
                } else {
                    collected(&items)
                }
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
            } => self.calls(constructors, methods, depth)?.into_expression(),
            Kind::Range {
                start,
                end,
                inclusive,
            } => {
                let start = self.end_of_range(*start, depth)?;
                let end = self.end_of_range(*end, depth)?;
                let dots = if *inclusive { "..=" } else { ".." };
                format!("{start}{dots}{end}")
            }
            Kind::Keyed { key, value } => self.keyed(*key, *value, depth)?,
            Kind::Pointer { form, target } => self.pointer(*form, target)?,
        })
    }

    fn as_byte_string(&self, item: u32, items: &[String]) -> Option<String> {
        let is_byte = matches!(self.schema.kind(item)?, Kind::Scalar(ty) if ty == "u8");
        byte_string(items).filter(|_| is_byte && self.readers == Readers::Tests)
    }

    fn values(&mut self, nodes: impl Iterator<Item = u32>, depth: usize) -> Option<Vec<String>> {
        nodes.map(|node| self.value(node, depth)).collect()
    }

    fn items(&mut self, item: u32, len: u32, depth: usize) -> Option<Vec<String>> {
        self.values(repeat_n(item, len as usize), depth)
    }

    fn record(&mut self, variant: &Variant, depth: usize) -> Option<String> {
        let names = variant.fields.iter().map(|(name, _)| name.as_str());
        let fields = names.zip(self.values(variant.nodes(), depth)?);
        Some(record(&variant.path, variant.braces, fields))
    }

    fn call(&mut self, step: &Step, depth: usize) -> Option<String> {
        let mut arguments = Vec::new();
        for (prefix, node) in &step.arguments {
            arguments.push(format!("{prefix}{}", self.value(*node, depth)?));
        }

        let made = if step.function.is_empty() {
            arguments.into_iter().next()?
        } else {
            call(&step.function, &arguments)
        };
        Some(made + &step.suffix)
    }

    fn calls(
        &mut self,
        constructors: &[Step],
        methods: &[Step],
        depth: usize,
    ) -> Option<Construction> {
        let constructor = constructors.get(usize::get(&mut self.input)?)?;
        let initial = self.call(constructor, depth)?;

        let mut changes = Vec::new();
        while let Some(method) = usize::get(&mut self.input)?.checked_sub(1) {
            changes.push(self.call(methods.get(method)?, depth)? + ";");
        }
        Some(Construction { initial, changes })
    }

    /// An open end is empty.
    fn end_of_range(&mut self, node: Option<u32>, depth: usize) -> Option<String> {
        match node {
            Some(node) => self.value(node, depth),
            None => Some(String::new()),
        }
    }

    fn keyed(&mut self, key: u32, value: Option<u32>, depth: usize) -> Option<String> {
        let len = u32::get(&mut self.input)?;
        if len == 0 {
            return Some("Default::default()".into());
        }

        let mut entries = self.items(key, len, depth)?;
        if let Some(value) = value {
            let pairs = entries.into_iter().zip(self.items(value, len, depth)?);
            entries = pairs.map(|(key, value)| tuple(&[key, value])).collect();
        }
        Some(collected(&entries))
    }

    fn pointer(&mut self, form: Pointer, target: &'a Target) -> Option<String> {
        let counter = target.counter.as_deref().unwrap_or_default();
        let number = usize::get(&mut self.input)?;
        let Some(position) = number.checked_sub(1) else {
            return null(form, counter).map(String::from);
        };

        // A damaged number must not make us allocate without end. An object that is yet to come
        // takes at least a byte of the tape, unless it has just been mentioned.
        if position > self.targets.len() + self.input.0.len() + MAX_DEPTH {
            return None;
        }
        self.targets.resize(self.targets.len().max(number), None);
        self.targets[position] = Some(target);
        self.mentions.push(position);

        let name = name_of(position);
        Some(match form {
            Pointer::Strong => format!("{name}.clone()"),
            Pointer::Weak => format!("{counter}::downgrade(&{name})"),
            Pointer::Box => format!("unsafe {{ Box::from_raw({name}) }}"),
            Pointer::NonNull => format!("NonNull::new({name}).unwrap()"),
            Pointer::Mut | Pointer::Const => name,
        })
    }
}

/// A block that makes the objects and then the value.
///
/// An object is made after those that it points to. No such order exists for those that are in a
/// cycle or lead to one. They are all allocated first, and filled afterwards, which is unsafe.
fn with_objects(value: String, objects: &[Object]) -> String {
    let binding = |position: usize, made: String| format!("let {} = {made};", name_of(position));

    let ordered = pointees_first(objects);
    let mut lines = Vec::new();
    for &position in &ordered {
        lines.push(binding(position, objects[position].made()));
    }

    let mut fillings = Vec::new();
    for (position, object) in objects.iter().enumerate() {
        if !ordered.contains(&position) {
            lines.push(binding(position, object.allocated()));
            fillings.push(object.filling(&name_of(position)));
        }
    }

    let open = if fillings.is_empty() { "" } else { "unsafe " };
    lines.extend(fillings);
    lines.push(value);
    format!("{open}{{ {} }}", lines.join(" "))
}

/// The positions of as many objects as can be put after all those that they point to.
fn pointees_first(objects: &[Object]) -> Vec<usize> {
    let mut ordered = Vec::new();
    loop {
        let is_placed = |position: &usize| ordered.contains(position);
        let is_ready = |position: &usize| {
            !is_placed(position) && objects[*position].mentions.iter().all(is_placed)
        };
        match (0..objects.len()).find(is_ready) {
            Some(next) => ordered.push(next),
            None => return ordered,
        }
    }
}

impl Object<'_> {
    /// A pointer to its value.
    fn made(&self) -> String {
        let value = &self.value;
        match &self.target.counter {
            Some(counter) => format!("{counter}::new({value})"),
            None => format!("Box::into_raw(Box::new({value}))"),
        }
    }

    /// A pointer to room for its value.
    fn allocated(&self) -> String {
        let ty = &self.target.ty;
        match &self.target.counter {
            Some(counter) => format!("{counter}::<{ty}>::new_uninit().assume_init()"),
            None => format!("Box::into_raw(Box::<{ty}>::new_uninit()) as *mut {ty}"),
        }
    }

    /// The statement that puts its value where the pointer `name` leads.
    fn filling(&self, name: &str) -> String {
        let value = &self.value;
        match &self.target.counter {
            Some(counter) => format!("{counter}::as_ptr(&{name}).cast_mut().write({value});"),
            None => format!("{name}.write({value});"),
        }
    }
}

fn vec_of(items: &[String]) -> String {
    format!("vec![{}]", items.join(", "))
}

/// Any other container is collected from a `Vec`.
fn collected(items: &[String]) -> String {
    vec_of(items) + ".into_iter().collect()"
}

fn name_of(position: usize) -> String {
    format!("n{}", position + 1)
}

/// `None` for a pointer that cannot be null.
fn null(form: Pointer, counter: &str) -> Option<&'static str> {
    match form {
        Pointer::Weak if counter == "Arc" => Some("std::sync::Weak::new()"),
        Pointer::Weak => Some("std::rc::Weak::new()"),
        Pointer::Mut => Some("std::ptr::null_mut()"),
        Pointer::Const => Some("std::ptr::null()"),
        Pointer::Strong | Pointer::Box | Pointer::NonNull => None,
    }
}

fn literal(ty: &str, code: i128) -> Option<String> {
    Some(match ty {
        "bool" => (code != 0).to_string(),
        "char" => format!("{:?}", char::from_u32(code as u32)?),
        "f32" | "f64" => super::float_literal(ty, code),
        _ => code.to_string(),
    })
}
