//! Types with their names resolved, their aliases expanded and their generics filled.
//!
//! `Crate::lower` makes a [`Ty`] from syntax, and `Crate::write` turns one back into text.

use crate::ids::{FunctionId, TypeId};
use std::collections::BTreeMap;
use syn::GenericParam;

/// The integer type that fills a type parameter when nothing says otherwise.
pub const SMALL_INTEGER: &str = "i32";

/// A type that means the same in every module. It has no lifetimes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ty {
    /// An integer, a float, `bool` or `char`, by its name.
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
    /// The type of the items, and the length.
    Array(Box<Ty>, Box<Ty>),
    Tuple(Vec<Ty>),
    /// A function pointer, which also stands for a closure. Lowering leaves one as text.
    Function {
        inputs: Vec<Ty>,
        output: Box<Ty>,
    },
    /// One of the crate's own types, with its generic arguments.
    User(TypeId, Vec<Ty>),
    /// Another crate's type: the segments of its path, and its generic arguments.
    Foreign(Vec<String>, Vec<Ty>),
    /// The argument of a const generic, or an array's length.
    Constant(i128),
    /// Anything else, as written.
    Other(String),
}

/// What `Self` and each generic parameter stand for, by name.
pub type Generics = BTreeMap<String, Ty>;

/// How a type is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Without paths, for people.
    Short,
    /// With paths only for what is neither the crate's own nor in the prelude. Stored values name
    /// their types so.
    Stored,
    /// As `Stored`, but the crate's own items start with `crate::`. Tests are first written so,
    /// and those paths are shortened once it is known which names a file needs.
    Qualified,
    /// So that it means the same anywhere in the working copy.
    Generated,
    /// As `Generated`, with `'static` for each lifetime. The header of an impl cannot leave one out.
    Static,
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
    /// By a call of this function.
    Function(FunctionId),
    /// By sequences of calls.
    Calls(Calls),
    /// As a literal, for a `&str`.
    Literal,
    /// By borrowing from an owner that lasts as long as the test, for any other reference.
    Lent,
}

/// The public ways to make and change the values of a type.
#[derive(Clone, Debug, PartialEq)]
pub struct Calls {
    pub constructors: Vec<Source>,
    pub methods: Vec<Source>,
    /// The other ways in which users may be able to make or change a value, in words.
    pub left_out: Vec<String>,
    pub coverage: Coverage,
}

/// How a search covers the values of a type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coverage {
    /// It finds all of them, within its bounds. The arguments of a call must then be few enough to
    /// be listed beforehand.
    Exhaustive,
    /// It draws some. An argument may then be anything, even a value of the type itself.
    Drawn,
}

/// One way to come by a value of a type, or to change one.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// One of the crate's functions.
    Function(FunctionId),
    /// `Default::default`.
    Default,
    /// The struct, or the variant at this position, written out field by field.
    Variant(usize),
    /// `Type::NAME`.
    Constant(String),
    /// `Type::name(…)`, for a function that is not in the crate's source.
    Associated {
        name: &'static str,
        inputs: Vec<Ty>,
        output: Ty,
    },
    /// `receiver.name()`, for a method that is not in the crate's source.
    Method { receiver: Ty, name: &'static str },
    /// The constant at this position of the crate's list, which belongs to no type.
    FreeConstant(usize),
    /// The only field of a variant of another enum, as an `OccupiedEntry` is that of an `Entry`.
    Field { of: Ty, variant: usize },
    /// This expression, which names none of the crate's items.
    Written(String),
}

impl Ty {
    /// Its declaration, if it is one of the crate's.
    pub fn definition(&self) -> Option<TypeId> {
        match self {
            Ty::User(id, _) => Some(*id),
            _ => None,
        }
    }

    /// A type of the standard library, by its path below `std`.
    pub fn std(path: &[&str], arguments: Vec<Ty>) -> Ty {
        let mut segments = vec!["std".to_string()];
        segments.extend(path.iter().map(|segment| segment.to_string()));
        Ty::Foreign(segments, arguments)
    }

    /// A shared reference to this type.
    pub fn borrowed(self) -> Ty {
        Ty::Reference {
            mutable: false,
            target: self.into(),
        }
    }

    /// The name and the arguments of a type of the standard library.
    pub fn as_std(&self) -> Option<(&str, &[Ty])> {
        match self {
            Ty::Foreign(path, arguments) if matches!(&*path[0], "std" | "core" | "alloc") => {
                Some((&path[path.len() - 1], arguments))
            }
            _ => None,
        }
    }

    /// The types that this one is written with: its generic arguments, its items or its target.
    pub fn arguments(&self) -> Vec<&Ty> {
        match self {
            Ty::Reference { target, .. } | Ty::Pointer { target, .. } => vec![target],
            Ty::Slice(item) | Ty::Array(item, _) => vec![item],
            Ty::Tuple(items) => items.iter().collect(),
            Ty::Function { inputs, output } => inputs.iter().chain([&**output]).collect(),
            Ty::User(_, arguments) | Ty::Foreign(_, arguments) => arguments.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `visit` on this type, and then on all that it is written with, at any depth.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Ty)) {
        visit(self);
        for argument in self.arguments() {
            argument.walk(visit);
        }
    }

    /// The type without its generic arguments.
    pub fn head(&self) -> Ty {
        match self {
            Ty::User(id, _) => Ty::User(*id, Vec::new()),
            Ty::Foreign(path, _) => Ty::Foreign(path.clone(), Vec::new()),
            other => other.clone(),
        }
    }

    /// The same type, with what `change` gives for each of its [arguments](Ty::arguments).
    pub fn try_map<E>(&self, mut change: impl FnMut(&Ty) -> Result<Ty, E>) -> Result<Ty, E> {
        let mut changed = self.clone();
        let arguments: Vec<&mut Ty> = match &mut changed {
            Ty::Reference { target, .. } | Ty::Pointer { target, .. } => vec![target],
            Ty::Slice(item) | Ty::Array(item, _) => vec![item],
            Ty::Function { inputs, output } => inputs.iter_mut().chain([&mut **output]).collect(),
            Ty::Tuple(types) | Ty::User(_, types) | Ty::Foreign(_, types) => {
                types.iter_mut().collect()
            }
            _ => Vec::new(),
        };
        for argument in arguments {
            *argument = change(argument)?;
        }
        Ok(changed)
    }

    /// The type behind any number of references.
    pub fn dereferenced(&self) -> &Ty {
        match self {
            Ty::Reference { target, .. } => target.dereferenced(),
            other => other,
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

/// If the prelude has a type of this name, the module of `std` that it comes from.
pub(crate) fn prelude_module(name: &str) -> Option<&'static str> {
    match name {
        "Option" => Some("option"),
        "Result" => Some("result"),
        "Box" => Some("boxed"),
        "Vec" => Some("vec"),
        "String" => Some("string"),
        _ => None,
    }
}
