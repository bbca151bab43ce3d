//! Types with their names resolved, their aliases expanded and their generics filled.

use crate::syntax::one_line;
use crate::{Crate, ModuleId, Namespace, RUNTIME, Resolved, TypeBody, TypeId};
use std::collections::BTreeMap;
use syn::{Expr, GenericArgument, GenericParam};

/// Aliases and constants that nest deeper than this are taken to be cyclic.
const MAX_DEPTH: u32 = 64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ty {
    /// A primitive scalar.
    Scalar(String),
    /// An integer that stands for a type parameter which the code never compares.
    Payload,
    /// An integer of this type that stands for a type parameter which the code can only compare.
    Key(String),
    Str,
    Reference {
        mutable: bool,
        target: Box<Ty>,
    },
    /// A raw pointer.
    Pointer {
        mutable: bool,
        target: Box<Ty>,
    },
    Slice(Box<Ty>),
    Array(Box<Ty>, Box<Ty>),
    Tuple(Vec<Ty>),
    User(TypeId, Vec<Ty>),
    Foreign(Vec<String>, Vec<Ty>),
    /// The argument of a const generic, or an array's length.
    Constant(i128),
    /// Anything else, as written.
    Other(String),
}

/// How the values of a type are made, where that is not field by field.
#[derive(Clone, Debug, PartialEq)]
pub enum Maker {
    /// `FromIterator` of its first argument, or of the items of that if it is an array.
    Items,
    /// `FromIterator` of pairs of its first two arguments.
    Entries,
    /// `From` its first argument.
    Inner,
    /// `From` this type.
    From(Ty),
    Function(crate::FunctionId),
    Calls(Calls),
}

/// The public functions that make and change the values of a type.
#[derive(Clone, Debug, PartialEq)]
pub struct Calls {
    /// Whether `Default::default` is a constructor too.
    pub has_default: bool,
    pub constructors: Vec<crate::FunctionId>,
    pub methods: Vec<crate::FunctionId>,
    /// The other ways in which users may be able to make or change a value, in words.
    pub left_out: Vec<String>,
}

/// The integer type that fills a type parameter when nothing says otherwise.
pub const SMALL_INTEGER: &str = "i32";

/// What `Self` and each generic parameter stand for.
pub type Generics = BTreeMap<String, Ty>;

/// How a type is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Without paths, for people.
    Short,
    /// So that it means the same anywhere in the working copy.
    Generated,
    /// With paths only for what is neither the crate's own nor in the prelude.
    Exported,
}

impl Ty {
    /// The name and the arguments of a type of the standard library.
    pub fn as_std(&self) -> Option<(&str, &[Ty])> {
        let Ty::Foreign(path, arguments) = self else {
            return None;
        };
        matches!(path[0].as_str(), "std" | "core" | "alloc")
            .then(|| (path[path.len() - 1].as_str(), &arguments[..]))
    }

    pub fn std(path: &[&str], arguments: Vec<Ty>) -> Ty {
        Ty::Foreign(
            ["std"]
                .iter()
                .chain(path)
                .map(|segment| segment.to_string())
                .collect(),
            arguments,
        )
    }

    pub fn arguments(&self) -> Vec<&Ty> {
        match self {
            Ty::Reference { target: inner, .. }
            | Ty::Pointer { target: inner, .. }
            | Ty::Slice(inner)
            | Ty::Array(inner, _) => vec![inner],
            Ty::Tuple(all) | Ty::User(_, all) | Ty::Foreign(_, all) => all.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `visit` on this type and on all that it is written with.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Ty)) {
        visit(self);
        self.arguments()
            .into_iter()
            .for_each(|argument| argument.walk(visit));
    }

    /// The type without its generic arguments.
    pub fn head(&self) -> Ty {
        match self {
            Ty::User(id, _) => Ty::User(*id, Vec::new()),
            Ty::Foreign(path, _) => Ty::Foreign(path.clone(), Vec::new()),
            other => other.clone(),
        }
    }

    pub fn dereferenced(&self) -> &Ty {
        if let Ty::Reference { target, .. } = self {
            target.dereferenced()
        } else {
            self
        }
    }
}

impl Crate {
    /// The type that some syntax means in a module.
    pub fn lower(&self, module: ModuleId, ty: &syn::Type, generics: &Generics) -> Ty {
        Lowering {
            krate: self,
            module,
            generics,
            depth: 0,
        }
        .ty(ty)
    }

    /// The generic arguments at the end of a path. Lifetimes are left out.
    pub fn lower_arguments(
        &self,
        module: ModuleId,
        arguments: &syn::PathArguments,
        generics: &Generics,
    ) -> Vec<Ty> {
        Lowering {
            krate: self,
            module,
            generics,
            depth: 0,
        }
        .arguments(arguments)
    }

    /// What a type's parameters stand for. Those past `arguments` take their default, or what `fill` gives.
    pub fn bind(
        &self,
        id: TypeId,
        arguments: &[Ty],
        fill: impl Fn(&GenericParam) -> Ty,
    ) -> (Vec<Ty>, Generics) {
        Lowering {
            krate: self,
            module: self[id].declared.module,
            generics: &Generics::new(),
            depth: 0,
        }
        .bind(id, arguments, fill)
    }

    /// The type of each field of a variant of `User(id, arguments)`.
    pub fn field_types(
        &self,
        id: TypeId,
        arguments: &[Ty],
        variant: &crate::VariantDef,
    ) -> Vec<Ty> {
        let (_, mut generics) = self.bind(id, arguments, unfilled);
        generics.insert("Self".into(), Ty::User(id, arguments.to_vec()));
        variant
            .fields
            .iter()
            .map(|field| self.lower(self[id].declared.module, &field.ty, &generics))
            .collect()
    }

    pub fn write(&self, ty: &Ty, style: Style) -> String {
        let list = |types: &[Ty]| {
            types
                .iter()
                .map(|ty| self.write(ty, style))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let applied = |name: String, arguments: &[Ty]| {
            if arguments.is_empty() {
                name
            } else {
                format!("{name}<{}>", list(arguments))
            }
        };
        match ty {
            Ty::Other(tokens) if style == Style::Short => crate::syntax::formatted(tokens),
            Ty::Scalar(text) | Ty::Key(text) | Ty::Other(text) => text.clone(),
            Ty::Payload => SMALL_INTEGER.into(),
            Ty::Str => "str".into(),
            Ty::Constant(n) => n.to_string(),
            Ty::Reference { mutable, target } => {
                format!(
                    "&{}{}",
                    if *mutable { "mut " } else { "" },
                    self.write(target, style)
                )
            }
            Ty::Pointer { mutable, target } => {
                format!(
                    "*{} {}",
                    if *mutable { "mut" } else { "const" },
                    self.write(target, style)
                )
            }
            Ty::Slice(item) => format!("[{}]", self.write(item, style)),
            Ty::Array(item, len) => {
                format!("[{}; {}]", self.write(item, style), self.write(len, style))
            }
            Ty::Tuple(items) => format!(
                "({}{})",
                list(items),
                if items.len() == 1 { "," } else { "" }
            ),
            Ty::User(id, arguments) if style == Style::Generated => applied(
                format!("crate::{}", self.path(&self[*id].declared)),
                arguments,
            ),
            Ty::User(id, arguments) => applied(self[*id].declared.name.clone(), arguments),
            Ty::Foreign(path, arguments) => {
                let name = &path[path.len() - 1];
                let path = match (style, ty.as_std()) {
                    _ if path.len() == 1 => name.clone(),
                    (Style::Short, _) => name.clone(),
                    (Style::Exported, Some(_)) if prelude(name).is_some() => name.clone(),
                    (Style::Exported, Some(_)) => format!("std::{}", path[1..].join("::")),
                    (Style::Generated, Some(_)) => {
                        format!("{RUNTIME}::std::{}", path[1..].join("::"))
                    }
                    (_, None) => path.join("::"),
                };
                applied(path, arguments)
            }
        }
    }
}

/// Stands for a parameter that nothing fills.
pub fn unfilled(parameter: &GenericParam) -> Ty {
    Ty::Other(parameter_name(parameter).unwrap_or_default())
}

/// The name of a type or const parameter.
pub fn parameter_name(parameter: &GenericParam) -> Option<String> {
    match parameter {
        GenericParam::Type(parameter) => Some(parameter.ident.to_string()),
        GenericParam::Const(parameter) => Some(parameter.ident.to_string()),
        GenericParam::Lifetime(_) => None,
    }
}

/// The module of a type in the prelude.
fn prelude(name: &str) -> Option<&'static str> {
    let modules = [
        ("Option", "option"),
        ("Result", "result"),
        ("Box", "boxed"),
        ("Vec", "vec"),
        ("String", "string"),
    ];
    modules
        .iter()
        .find(|entry| entry.0 == name)
        .map(|entry| entry.1)
}

#[derive(Clone, Copy)]
struct Lowering<'a> {
    krate: &'a Crate,
    module: ModuleId,
    generics: &'a Generics,
    depth: u32,
}

impl Lowering<'_> {
    fn ty(self, ty: &syn::Type) -> Ty {
        let lowered = match ty {
            _ if self.depth > MAX_DEPTH => None,
            syn::Type::Paren(inner) => Some(self.ty(&inner.elem)),
            syn::Type::Reference(r) => Some(Ty::Reference {
                mutable: r.mutability.is_some(),
                target: self.ty(&r.elem).into(),
            }),
            syn::Type::Ptr(p) => Some(Ty::Pointer {
                mutable: p.mutability.is_some(),
                target: self.ty(&p.elem).into(),
            }),
            syn::Type::Slice(slice) => Some(Ty::Slice(self.ty(&slice.elem).into())),
            syn::Type::Array(array) => Some(Ty::Array(
                self.ty(&array.elem).into(),
                self.constant(&array.len).into(),
            )),
            syn::Type::Tuple(tuple) => Some(Ty::Tuple(
                tuple.elems.iter().map(|item| self.ty(item)).collect(),
            )),
            syn::Type::Path(path) if path.qself.is_none() => self.path(&path.path),
            _ => None,
        };
        lowered.unwrap_or_else(|| Ty::Other(one_line(ty)))
    }

    fn path(self, path: &syn::Path) -> Option<Ty> {
        if self
            .generics
            .contains_key(&path.segments.first()?.ident.to_string())
        {
            // An associated type is known only if it was entered as, say, `Self::Item`.
            return self.generics.get(&one_line(path).replace(' ', "")).cloned();
        }
        let arguments = self.arguments(&path.segments.last()?.arguments);
        match self.krate.resolve(self.module, path, Namespace::Type)? {
            Resolved::Type(id) => {
                let inside = Lowering {
                    module: self.krate[id].declared.module,
                    depth: self.depth + 1,
                    ..self
                };
                let (arguments, generics) = inside.bind(id, &arguments, unfilled);
                Some(match &self.krate[id].body {
                    TypeBody::Alias(target) => Lowering {
                        generics: &generics,
                        ..inside
                    }
                    .ty(target),
                    _ => Ty::User(id, arguments),
                })
            }
            Resolved::Foreign(segments) => {
                Some(match (segments.as_slice(), prelude(&segments[0])) {
                    ([name], Some(module)) => Ty::std(&[module, name], arguments),
                    ([name], None) if name == "str" => Ty::Str,
                    ([name], None) if is_scalar(name) => Ty::Scalar(name.clone()),
                    ([_], None) => self
                        .named_constant(path)
                        .map_or(Ty::Foreign(segments, arguments), Ty::Constant),
                    // `use std::u8;` names a module, and leaves the primitive alone.
                    ([_, name], _) if is_scalar(name) => Ty::Scalar(name.clone()),
                    _ => Ty::Foreign(segments, arguments),
                })
            }
            _ => None,
        }
    }

    fn arguments(self, arguments: &syn::PathArguments) -> Vec<Ty> {
        let syn::PathArguments::AngleBracketed(arguments) = arguments else {
            return Vec::new();
        };
        let lower = |argument: &GenericArgument| match argument {
            GenericArgument::Type(ty) => Some(self.ty(ty)),
            GenericArgument::Const(value) => Some(self.constant(value)),
            _ => None,
        };
        arguments.args.iter().filter_map(lower).collect()
    }

    fn bind(
        self,
        id: TypeId,
        given: &[Ty],
        fill: impl Fn(&GenericParam) -> Ty,
    ) -> (Vec<Ty>, Generics) {
        let (mut arguments, mut generics) = (Vec::new(), Generics::new());
        for parameter in &self.krate[id].generics.params {
            let Some(name) = parameter_name(parameter) else {
                continue;
            };
            let inside = Lowering {
                generics: &generics,
                ..self
            };
            let argument = match (given.get(arguments.len()), parameter) {
                (Some(given), _) => given.clone(),
                (
                    None,
                    GenericParam::Type(syn::TypeParam {
                        default: Some(default),
                        ..
                    }),
                ) => inside.ty(default),
                (
                    None,
                    GenericParam::Const(syn::ConstParam {
                        default: Some(default),
                        ..
                    }),
                ) => inside.constant(default),
                (None, _) => fill(parameter),
            };
            arguments.push(argument.clone());
            generics.insert(name, argument);
        }
        (arguments, generics)
    }

    fn constant(self, value: &Expr) -> Ty {
        self.evaluate(value)
            .map_or_else(|| Ty::Other(one_line(value)), Ty::Constant)
    }

    fn evaluate(self, value: &Expr) -> Option<i128> {
        match value {
            _ if self.depth > MAX_DEPTH => None,
            Expr::Lit(syn::ExprLit {
                lit: syn::Lit::Int(n),
                ..
            }) => n.base10_parse().ok(),
            Expr::Paren(inner) => self.evaluate(&inner.expr),
            Expr::Cast(cast) => self.evaluate(&cast.expr),
            Expr::Block(block) => match block.block.stmts.as_slice() {
                [syn::Stmt::Expr(only, None)] => self.evaluate(only),
                _ => None,
            },
            Expr::Path(path) => match self.generics.get(&one_line(path)) {
                Some(Ty::Constant(n)) => Some(*n),
                _ => self.named_constant(&path.path),
            },
            Expr::Binary(binary) => {
                let (left, right) = (self.evaluate(&binary.left)?, self.evaluate(&binary.right)?);
                match binary.op {
                    syn::BinOp::Add(_) => left.checked_add(right),
                    syn::BinOp::Sub(_) => left.checked_sub(right),
                    syn::BinOp::Mul(_) => left.checked_mul(right),
                    syn::BinOp::Div(_) => left.checked_div(right),
                    syn::BinOp::Shl(_) => left.checked_shl(right.try_into().ok()?),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn named_constant(self, path: &syn::Path) -> Option<i128> {
        let Resolved::Constant(module, value) =
            self.krate.resolve(self.module, path, Namespace::Value)?
        else {
            return None;
        };
        Lowering {
            module,
            depth: self.depth + 1,
            ..self
        }
        .evaluate(&value)
    }
}

fn is_scalar(name: &str) -> bool {
    matches!(name, "bool" | "char" | "f32" | "f64")
        || repok_model::schema::integer_range(name).is_some()
}

#[test]
fn aliases_defaults_and_constants_are_expanded() {
    let krate = Crate::parse(
        "mod m { pub const N: usize = 2 * 2; pub type Link<T> = Option<Box<Node<T>>>; pub struct Node<T, U = [T; N]>(T, U); }",
    )
    .unwrap();
    let ty = krate.lower(
        crate::ROOT,
        &syn::parse_str("&mut m::Link<u8>").unwrap(),
        &Generics::new(),
    );
    assert_eq!(
        krate.write(&ty, Style::Short),
        "&mut Option<Box<Node<u8, [u8; 4]>>>"
    );
}

#[test]
fn a_type_that_cannot_be_built_is_still_shown_as_rustfmt_would() {
    let krate = Crate::parse("").unwrap();
    let long = "impl Fn(SomethingWithALongName<u8>, AnotherThingWithALongName<u16>, AndAThirdOne) -> Vec<u8>";
    for written in [
        "&dyn Shape<Out = u8>",
        "Box<dyn Fn(&u8, Vec<u8>) -> Option<u8> + Send + 'static>",
        "fn(&mut [u8; 4], (i8,)) -> u8",
        "<u8 as std::ops::Add<u8>>::Output",
        "[u8; std::mem::size_of::<u16>() << 1]",
        long,
    ] {
        let ty = krate.lower(
            crate::ROOT,
            &syn::parse_str(written).unwrap(),
            &Generics::new(),
        );
        assert_eq!(krate.write(&ty, Style::Short), written);
    }
}
