//! Works out how to call a function: what fills its generics, and which values it is passed.

mod drawn;
mod filling;
mod inference;

pub use filling::{associated_type, item_type};

use crate::generics::traits;
use repok_source::syntax::last_segment;
use repok_source::ty::{Generics, Style, Ty, parameter_name};
use repok_source::{Crate, FunctionId, ModuleId, Namespace, Resolved};

/// A function with its generics filled.
#[derive(Clone)]
pub struct Call {
    /// The expression that names it in the working copy.
    pub callee: String,
    /// The type of the impl that it stands in.
    pub self_ty: Option<Ty>,
    /// The trait that it belongs to, with its arguments.
    pub trait_ty: Option<Ty>,
    /// What fills the function's own generic parameters, as in its turbofish.
    pub arguments: Vec<Ty>,
    /// Whether a test can leave the turbofish out.
    are_arguments_inferred: bool,
    pub parameters: Vec<Parameter>,
    pub output: Ty,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub passing: Passing,
    /// The owned type that is generated for it.
    pub ty: Ty,
}

/// How a function takes one of its parameters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Value,
    Shared,
    Mutable,
}

impl Passing {
    /// What a caller writes before the argument.
    pub fn prefix(self) -> &'static str {
        match self {
            Passing::Value => "",
            Passing::Shared => "&",
            Passing::Mutable => "&mut ",
        }
    }
}

impl Call {
    /// Fills a function's generics so that it takes the `subject` wherever it can. `given` is the
    /// start of its turbofish. The error says why it cannot be called.
    pub fn of(
        krate: &Crate,
        id: FunctionId,
        subject: Option<&Ty>,
        given: &[Ty],
    ) -> Result<Call, String> {
        let function = &krate[id];
        let module = function.declared.module;
        let signature = &function.signature;
        check_safe(signature)?;

        let mut generics = inference::infer(krate, id, subject, given)?;
        let self_ty = bind_self(krate, id, &mut generics);

        let mut parameters = Vec::new();
        for (position, input) in signature.inputs.iter().enumerate() {
            let (passing, ty) = owned(input_type(krate, module, input, &generics)?);
            let name = input_name(input, position);
            parameters.push(Parameter { name, passing, ty });
        }

        let names = signature.generics.params.iter().filter_map(parameter_name);
        let mut call = Call {
            callee: String::new(),
            self_ty,
            trait_ty: trait_type(krate, id, &generics),
            arguments: names.map(|name| generics[&name].clone()).collect(),
            are_arguments_inferred: false,
            parameters,
            output: output_type(krate, id, &generics),
        };
        call.callee = call.path(krate, id, Style::Generated);
        Ok(call)
    }

    /// A function that makes values of `ty`, with its generics filled to suit.
    pub fn making(krate: &Crate, id: FunctionId, ty: &Ty) -> Result<Call, String> {
        let is_method = matches!(ty, Ty::User(owner, _) if krate.owner(id) == Some(*owner));
        let call = Call::of(krate, id, is_method.then_some(ty), &[])?;

        let mut is_recursive = false;
        for parameter in call.parameter_types() {
            parameter.walk(&mut |part| is_recursive |= part.head() == ty.head());
        }
        if is_recursive {
            let name = krate.short_name(id);
            return Err(format!("`{name}` takes the type that it is to make"));
        }
        Ok(call)
    }

    /// Stands for code that takes these values, and is no one function.
    pub fn taking(parameters: Vec<Parameter>) -> Call {
        Call {
            callee: String::new(),
            self_ty: None,
            trait_ty: None,
            arguments: Vec::new(),
            are_arguments_inferred: false,
            parameters,
            output: Ty::Tuple(Vec::new()),
        }
    }

    /// The owned type that is generated for each parameter, `self` included.
    pub fn parameter_types(&self) -> impl Iterator<Item = &Ty> {
        self.parameters.iter().map(|parameter| &parameter.ty)
    }

    /// The expression that names the function, such as `Tree::<i32>::insert`.
    pub fn path(&self, krate: &Crate, id: FunctionId, style: Style) -> String {
        let name = &krate[id].declared.name;
        let write = |ty| krate.write(ty, style);

        let path = match (&self.self_ty, &self.trait_ty) {
            (Some(ty), Some(implemented)) => {
                format!("<{} as {}>::{name}", write(ty), write(implemented))
            }
            (Some(ty), None) => format!("{}::{name}", write(ty).replacen('<', "::<", 1)),
            (None, _) => krate.item_name(&krate[id].declared, style),
        };
        path + &self.turbofish(krate, style)
    }

    /// `::<A, B>`, or nothing if the function has no generics of its own.
    pub fn turbofish(&self, krate: &Crate, style: Style) -> String {
        if self.arguments.is_empty() || (self.are_arguments_inferred && style == Style::Qualified) {
            return String::new();
        }

        let arguments = self.arguments.iter().map(|ty| krate.write(ty, style));
        format!("::<{}>", arguments.collect::<Vec<_>>().join(", "))
    }
}

/// Whether a function's `output` is a `ty`, or an `Option` or a `Result` of one.
pub fn gives(output: &Ty, ty: &Ty) -> bool {
    output == ty || success_type(output) == Some(ty)
}

/// Whether the compiler may warn of a call whose result is thrown away.
pub fn must_be_used(krate: &Crate, id: FunctionId, call: &Call) -> bool {
    let is_mark = |attribute: &syn::Attribute| attribute.path().is_ident("must_use");
    let is_marked_type = match &call.output {
        Ty::User(output, _) => krate[*output].attributes.iter().any(is_mark),
        Ty::Foreign(path, _) => !matches!(&*path[path.len() - 1], "Option" | "String" | "Vec"),
        other => matches!(other, Ty::Other(_)),
    };

    // The standard traits mark most of their methods, but not those of an iterator that step it.
    let is_of_trait = matches!(&call.trait_ty, Some(Ty::Foreign(path, _)) if path[0] != "crate")
        && call.output != Ty::Tuple(Vec::new())
        && !matches!(call.output.as_std(), Some(("Option", _)));
    is_marked_type || is_of_trait || krate.attributes(id).any(is_mark)
}

/// The `T` of an `Option<T>` or a `Result<T, E>`.
pub(crate) fn success_type(ty: &Ty) -> Option<&Ty> {
    match ty.as_std()? {
        ("Option" | "Result", arguments) => arguments.first(),
        _ => None,
    }
}

/// What a function returns, with these generics.
pub(crate) fn output_type(krate: &Crate, id: FunctionId, generics: &Generics) -> Ty {
    let function = &krate[id];
    match &function.signature.output {
        syn::ReturnType::Default => Ty::Tuple(Vec::new()),
        syn::ReturnType::Type(_, ty) => krate.lower(function.declared.module, ty, generics),
    }
}

/// The generics of a function's impl, if it has one, and then its own.
pub(crate) fn declared_generics(krate: &Crate, id: FunctionId) -> Vec<&syn::Generics> {
    let function = &krate[id];
    let of_impl = function.parent.map(|block| &krate[block].generics);
    let of_function = &function.signature.generics;
    of_impl.into_iter().chain([of_function]).collect()
}

/// The type of a function's impl, if it has one, and then those of its parameters after `self`.
pub(crate) fn written_types(krate: &Crate, id: FunctionId) -> impl Iterator<Item = &syn::Type> {
    let function = &krate[id];
    let of_impl = function.parent.map(|block| &krate[block].self_ty);

    let inputs = function.signature.inputs.iter();
    let of_parameters = inputs.filter_map(|input| match input {
        syn::FnArg::Typed(typed) => Some(&*typed.ty),
        syn::FnArg::Receiver(_) => None,
    });
    of_impl.into_iter().chain(of_parameters)
}

/// Adds `Self` and its associated types to the generics of a function in an impl, and gives `Self`.
fn bind_self(krate: &Crate, id: FunctionId, generics: &mut Generics) -> Option<Ty> {
    let module = krate[id].declared.module;
    let block = &krate[krate[id].parent?];

    let self_ty = krate.lower(module, &block.self_ty, generics);
    generics.insert("Self".into(), self_ty.clone());
    for (name, written) in &block.associated_types {
        let ty = krate.lower(module, written, generics);
        generics.insert(format!("Self::{name}"), ty);
    }
    Some(self_ty)
}

/// The trait whose impl a function stands in. It is held as a type, which can be written out.
fn trait_type(krate: &Crate, id: FunctionId, generics: &Generics) -> Option<Ty> {
    let module = krate[id].declared.module;
    let path = krate.trait_of(id)?;

    let arguments = krate.lower_arguments(module, &path.segments.last()?.arguments, generics);
    Some(Ty::Foreign(trait_segments(krate, module, path), arguments))
}

/// The path of a trait, as it is held in a type.
fn trait_segments(krate: &Crate, module: ModuleId, path: &syn::Path) -> Vec<String> {
    match krate.resolve(module, path, Namespace::Type) {
        Some(Resolved::Foreign(segments)) => segments,
        Some(Resolved::Trait(path)) => vec!["crate".into(), path],
        _ => vec![last_segment(path)],
    }
}

fn check_safe(signature: &syn::Signature) -> Result<(), String> {
    if signature.unsafety.is_some() || signature.asyncness.is_some() {
        return Err("it is unsafe or async".into());
    }
    Ok(())
}

/// A parameter's name. One that is a pattern is called after its position.
fn input_name(input: &syn::FnArg, position: usize) -> String {
    match input {
        syn::FnArg::Receiver(_) => "self".into(),
        syn::FnArg::Typed(typed) => match &*typed.pat {
            syn::Pat::Ident(name) => name.ident.to_string(),
            _ => format!("arg{position}"),
        },
    }
}

/// A parameter's type. For an `impl Trait`, that is a type which has the trait, if one is obvious.
fn input_type(
    krate: &Crate,
    module: ModuleId,
    input: &syn::FnArg,
    generics: &Generics,
) -> Result<Ty, String> {
    let written = match input {
        syn::FnArg::Receiver(receiver) => &*receiver.ty,
        syn::FnArg::Typed(typed) => &*typed.ty,
    };

    if let syn::Type::ImplTrait(opaque) = written
        && let Some(ty) = inference::satisfying(krate, module, traits(&opaque.bounds), generics)?
    {
        return Ok(ty);
    }
    Ok(krate.lower(module, written, generics))
}

/// How a parameter of this type is passed, and the owned type that it is borrowed from.
pub(crate) fn owned(ty: Ty) -> (Passing, Ty) {
    match ty {
        Ty::Reference { mutable, target } if mutable => (Passing::Mutable, owner_of(*target)),
        Ty::Reference { target, .. } => (Passing::Shared, owner_of(*target)),
        _ => (Passing::Value, ty),
    }
}

/// The type that holds the target of a reference: a `String` for a `str`, and a `Vec` for a slice.
fn owner_of(target: Ty) -> Ty {
    match target {
        Ty::Str => crate::build::string(),
        Ty::Slice(item) => crate::build::vec_of(*item),
        sized => sized,
    }
}
