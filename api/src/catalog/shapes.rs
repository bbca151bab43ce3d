//! Writes the ways to make each type as templates. [`build_of`] says how a type is put together,
//! and [`makers`] which functions give it. Every error here says why a type cannot be made.

use super::callables::str_literal;
use super::{Argument, Catalog, Kind, Maker, Shape, ShapeId, Template, hole};
use crate::build::{Build, build_of, vec_of};
use crate::call::Passing;
use crate::makers::{self, Source, Yields};
use repok_model::doc::Doc;
use repok_model::schema::{Pointer, integer_range};
use repok_source::TypeId;
use repok_source::ty::{SMALL_INTEGER, Style, Ty};

/// These end the work on a generic type whose methods give ever larger types.
const MAX_SHAPES: usize = 2000;
const LONGEST_TYPE_NAME: usize = 2000;

const LONGEST_ARRAY: i128 = 32;

/// An expression with a hole for a value of each of these types.
struct Form {
    code: String,
    parts: Vec<Ty>,
}

impl Form {
    fn new(code: String, parts: &[&Ty]) -> Form {
        let parts = parts.iter().copied().cloned().collect();
        Form { code, parts }
    }
}

impl Catalog<'_> {
    pub(super) fn shape(&mut self, ty: &Ty) -> Result<ShapeId, String> {
        if let Some(shape) = self.shape_ids.get(ty) {
            return shape.clone();
        }

        let written = self.paths.of_type(ty)?;
        let id = self.shapes.len();
        if id > MAX_SHAPES || written.len() > LONGEST_TYPE_NAME {
            return Err("it has too many parts".into());
        }

        // The shape is listed before its makers are, since those may take the type itself.
        self.shapes.push(Shape {
            ty: written,
            kind: Kind::Made(Vec::new()),
        });
        self.shape_ids.insert(ty.clone(), Ok(id));

        match self.kind(ty) {
            Ok(kind) => {
                self.shapes[id].kind = kind;
                Ok(id)
            }
            Err(why) => {
                self.shape_ids.insert(ty.clone(), Err(why.clone()));
                Err(why)
            }
        }
    }

    fn kind(&mut self, ty: &Ty) -> Result<Kind, String> {
        if *ty == str_literal() {
            return Ok(Kind::Text { is_owned: false });
        }

        let forms = match build_of(self.krate, ty) {
            Build::Scalar => return Ok(scalar_kind(ty)),
            Build::Text => return Ok(Kind::Text { is_owned: true }),
            Build::Sequence { item, vec: true } => return Ok(Kind::List(self.shape(item)?)),
            Build::User(id, arguments) => return self.user_kind(ty, id, arguments),
            build => self.std_forms(ty, build)?,
        };

        let makers = self.add_forms(forms);
        if makers.is_empty() {
            let name = self.krate.write(ty, Style::Short);
            return Err(format!("repok cannot make a `{name}`"));
        }
        Ok(Kind::Made(makers))
    }

    /// The expressions for a type of the language or of the standard library.
    fn std_forms(&mut self, ty: &Ty, build: Build) -> Result<Vec<Form>, String> {
        let name = ty.as_std().map(|(name, _)| name).unwrap_or_default();
        let first = hole(0);

        Ok(match build {
            Build::Tuple(items) => {
                let comma = if items.len() == 1 { "," } else { "" };
                let code = format!("({}{comma})", holes(items.len()));
                let parts = items.to_vec();
                vec![Form { code, parts }]
            }
            Build::Array(item, &Ty::Constant(len @ 0..=LONGEST_ARRAY)) => {
                let items = vec![item; len as usize];
                vec![Form::new(format!("[{}]", holes(items.len())), &items)]
            }
            Build::Option(item) => vec![
                Form::new("None".into(), &[]),
                Form::new(format!("Some({first})"), &[item]),
            ],
            Build::Result(ok, error) => vec![
                Form::new(format!("Ok({first})"), &[ok]),
                Form::new(format!("Err({first})"), &[error]),
            ],
            Build::Range {
                item,
                has_start: true,
                has_end: true,
                inclusive,
            } => {
                let dots = if inclusive { "..=" } else { ".." };
                let code = format!("({first}{dots}{})", hole(1));
                vec![Form::new(code, &[item, item])]
            }
            Build::Boxed(item)
            | Build::Pointer {
                form: Pointer::Box | Pointer::Strong,
                target: item,
                ..
            } => vec![self.wrapping(ty, item)?],
            Build::Wrapper { item, .. } if matches!(name, "Cell" | "RefCell" | "Mutex") => {
                vec![self.wrapping(ty, item)?]
            }
            Build::Sequence { item, .. } if name != "Box" => {
                vec![self.collecting(ty, item.clone())?]
            }
            Build::Keyed { key, value, .. } => {
                let item = match value {
                    Some(value) => Ty::Tuple(vec![key.clone(), value.clone()]),
                    None => key.clone(),
                };
                vec![self.collecting(ty, item)?]
            }
            Build::Default => opaque_forms(name),
            _ => Vec::new(),
        })
    }

    /// As in `Rc::new(item)`.
    fn wrapping(&mut self, ty: &Ty, item: &Ty) -> Result<Form, String> {
        let wrapper = self.paths.of_type(&ty.head())?;
        Ok(Form::new(format!("{wrapper}::new({})", hole(0)), &[item]))
    }

    /// A collection is made from a `Vec` of its items.
    fn collecting(&mut self, ty: &Ty, item: Ty) -> Result<Form, String> {
        let collection = self.paths.of_type(ty)?;
        let code = format!("{}.into_iter().collect::<{collection}>()", hole(0));
        Ok(Form::new(code, &[&vec_of(item)]))
    }

    /// One of the crate's types is made as its users would make it, so that no value breaks an
    /// invariant.
    fn user_kind(&mut self, ty: &Ty, id: TypeId, arguments: &[Ty]) -> Result<Kind, String> {
        let krate = self.krate;
        let mut forms = self.literal_forms(id, arguments)?;

        let path = self.paths.of_type(ty)?.replacen('<', "::<", 1);
        if makers::derives_default(krate, id) {
            forms.push(Form::new(format!("{path}::default()"), &[]));
        }
        for name in makers::public_constants(krate, id) {
            forms.push(Form::new(format!("{path}::{name}"), &[]));
        }

        let mut found = self.add_forms(forms);
        for source in makers::sources(krate, ty) {
            found.extend(self.add_source(source));
        }

        let needs_a_value = |&maker: &usize| self.makers[maker].yields == Yields::Receiver;
        if found.iter().all(needs_a_value) {
            let name = &krate[id].declared.name;
            return Err(format!(
                "no function that can be called gives values of `{name}`"
            ));
        }

        // A derived `Clone` may be the only way into the code of a private part.
        if krate.implements(id, "Clone") && !krate.implements(id, "Copy") && !krate[id].is_open() {
            found.extend(self.add_form(Form::new(format!("{}.clone()", hole(0)), &[ty])));
        }
        Ok(Kind::Made(found))
    }

    /// The struct or each variant, written out field by field, if a test may do that.
    fn literal_forms(&mut self, id: TypeId, arguments: &[Ty]) -> Result<Vec<Form>, String> {
        let krate = self.krate;
        let path = self.paths.of_item(&krate[id].declared)?;
        if !krate[id].is_open() {
            return Ok(Vec::new());
        }

        let mut attributes = krate[id].attributes.iter();
        let is_sealed = self.library.is_some()
            && attributes.any(|attribute| attribute.path().is_ident("non_exhaustive"));

        let mut forms = Vec::new();
        for variant in krate[id].variants() {
            let name = match &variant.name {
                Some(name) => format!("{path}::{name}"),
                None if is_sealed => continue,
                None => path.clone(),
            };
            let fields = variant.fields.iter().enumerate();
            let fields = fields.map(|(n, field)| (field.name.as_str(), Doc::atom(hole(n))));
            forms.push(Form {
                code: Doc::record(&name, variant.braces, fields).flat(),
                parts: krate.field_types(id, arguments, variant),
            });
        }
        Ok(forms)
    }

    fn add_forms(&mut self, forms: Vec<Form>) -> Vec<usize> {
        let forms = forms.into_iter();
        forms.filter_map(|form| self.add_form(form)).collect()
    }

    /// Adds a maker, unless one of its parts cannot be made.
    fn add_form(&mut self, Form { code, parts }: Form) -> Option<usize> {
        let mut arguments = Vec::new();
        for part in &parts {
            arguments.push(Argument {
                name: String::new(),
                shape: self.shape(part).ok()?,
                passing: Passing::Value,
            });
        }
        Some(self.add_maker(Template { code, arguments }, Yields::Value))
    }

    /// Adds a maker, unless its function cannot be called.
    fn add_source(&mut self, source: Source) -> Option<usize> {
        let call = self.allowed_call(source.function, source.self_ty.as_ref());
        let template = self.template(source.function, &call.ok()?).ok()?;
        Some(self.add_maker(template, source.yields))
    }

    fn add_maker(&mut self, template: Template, yields: Yields) -> usize {
        self.makers.push(Maker { template, yields });
        self.makers.len() - 1
    }
}

fn scalar_kind(ty: &Ty) -> Kind {
    let name = match ty {
        Ty::Scalar(name) | Ty::Key(name) => name,
        _ => SMALL_INTEGER,
    };
    match (integer_range(name), name) {
        (Some((low, high)), _) => Kind::Integer(low, high),
        (None, "bool") => Kind::Bool,
        (None, "char") => Kind::Char,
        (None, _) => Kind::Float,
    }
}

/// The expressions for the standard library's types that have no generic parts to go by.
fn opaque_forms(name: &str) -> Vec<Form> {
    match name {
        "Ordering" => ["Less", "Equal", "Greater"]
            .map(|variant| Form::new(format!("std::cmp::Ordering::{variant}"), &[]))
            .into(),
        "Duration" => {
            let code = format!("std::time::Duration::new({})", holes(2));
            let seconds = Ty::Scalar("u64".into());
            let nanoseconds = Ty::Scalar("u32".into());
            vec![Form::new(code, &[&seconds, &nanoseconds])]
        }
        "SystemTime" => {
            let code = format!("(std::time::UNIX_EPOCH + {})", hole(0));
            let duration = Ty::std(&["time", "Duration"], Vec::new());
            vec![Form::new(code, &[&duration])]
        }
        _ => Vec::new(),
    }
}

fn holes(count: usize) -> String {
    (0..count).map(hole).collect::<Vec<_>>().join(", ")
}
