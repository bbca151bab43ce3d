//! Turns the syntax of a type into the [`Ty`] that it means.
//!
//! With `type Link<T> = Option<Box<Node<T>>>`, the syntax `Link<u8>` is lowered to
//! `std::option::Option<std::boxed::Box<Node<u8>>>`. Lowering never fails: what is not understood,
//! such as `dyn Trait`, becomes [`Ty::Other`].

use crate::ids::{ModuleId, TypeId};
use crate::items::{Resolved, VariantDef};
use crate::krate::Crate;
use crate::resolve::Namespace;
use crate::syntax::one_line;
use crate::ty::{Generics, Ty, parameter_name, prelude_module, unfilled};
use repok_model::schema::integer_range;
use syn::{BinOp, Expr, GenericArgument, GenericParam, PathArguments, Type};

/// Aliases and constants that nest deeper than this are taken to be cyclic.
const MAX_DEPTH: u32 = 64;

impl Crate {
    /// The type that some syntax means in a module.
    pub fn lower(&self, module: ModuleId, ty: &Type, generics: &Generics) -> Ty {
        Lowering::new(self, module, generics).ty(ty)
    }

    /// The generic arguments at the end of a path. Lifetimes are left out.
    pub fn lower_arguments(
        &self,
        module: ModuleId,
        arguments: &PathArguments,
        generics: &Generics,
    ) -> Vec<Ty> {
        Lowering::new(self, module, generics).arguments(arguments)
    }

    /// What a type's parameters stand for, both in order and by name. Those past `arguments` take
    /// their default, or else what `fill` gives.
    pub fn bind(
        &self,
        id: TypeId,
        arguments: &[Ty],
        fill: impl Fn(&GenericParam) -> Ty,
    ) -> (Vec<Ty>, Generics) {
        Lowering::new(self, self[id].declared.module, &Generics::new()).bind(id, arguments, fill)
    }

    /// The type of each field of a variant of `Ty::User(id, arguments)`.
    pub fn field_types(&self, id: TypeId, arguments: &[Ty], variant: &VariantDef) -> Vec<Ty> {
        let (_, mut generics) = self.bind(id, arguments, unfilled);
        generics.insert("Self".into(), Ty::User(id, arguments.to_vec()));

        let lowering = Lowering::new(self, self[id].declared.module, &generics);
        variant
            .fields
            .iter()
            .map(|field| lowering.ty(&field.ty))
            .collect()
    }
}

/// The place at which some syntax is read.
#[derive(Clone, Copy)]
struct Lowering<'a> {
    krate: &'a Crate,
    module: ModuleId,
    generics: &'a Generics,
    /// How many definitions have been followed to get here.
    depth: u32,
}

impl<'a> Lowering<'a> {
    fn new(krate: &'a Crate, module: ModuleId, generics: &'a Generics) -> Self {
        Lowering {
            krate,
            module,
            generics,
            depth: 0,
        }
    }

    /// The place of a definition in `module` that is followed from here.
    fn definition_in(self, module: ModuleId) -> Self {
        Lowering {
            module,
            depth: self.depth + 1,
            ..self
        }
    }

    fn with_generics(self, generics: &'a Generics) -> Self {
        Lowering { generics, ..self }
    }

    fn ty(self, ty: &Type) -> Ty {
        let as_written = || Ty::Other(one_line(ty));
        let boxed = |inner: &Type| Box::new(self.ty(inner));
        if self.depth > MAX_DEPTH {
            return as_written();
        }

        match ty {
            Type::Paren(inner) => self.ty(&inner.elem),
            Type::Reference(reference) => Ty::Reference {
                mutable: reference.mutability.is_some(),
                target: boxed(&reference.elem),
            },
            Type::Ptr(pointer) => Ty::Pointer {
                mutable: pointer.mutability.is_some(),
                target: boxed(&pointer.elem),
            },
            Type::Slice(slice) => Ty::Slice(boxed(&slice.elem)),
            Type::Array(array) => Ty::Array(boxed(&array.elem), self.constant(&array.len).into()),
            Type::Tuple(tuple) => Ty::Tuple(tuple.elems.iter().map(|item| self.ty(item)).collect()),
            Type::Path(path) if path.qself.is_none() => {
                self.path(&path.path).unwrap_or_else(as_written)
            }
            _ => as_written(),
        }
    }

    fn path(self, path: &syn::Path) -> Option<Ty> {
        let first = path.segments.first()?.ident.to_string();
        if self.generics.contains_key(&first) {
            // An associated type is known only if it was entered under a name like `Self::Item`.
            return self.generics.get(&one_line(path).replace(' ', "")).cloned();
        }

        let arguments = self.arguments(&path.segments.last()?.arguments);
        match self.krate.resolve(self.module, path, Namespace::Type)? {
            Resolved::Type(id) => Some(self.user_type(id, &arguments)),
            Resolved::Foreign(segments) => Some(self.foreign_type(path, segments, arguments)),
            _ => None,
        }
    }

    fn user_type(self, id: TypeId, given: &[Ty]) -> Ty {
        let definition = &self.krate[id];
        let inside = self.definition_in(definition.declared.module);
        let (arguments, generics) = inside.bind(id, given, unfilled);
        match definition.aliased() {
            Some(target) => inside.with_generics(&generics).ty(target),
            None => Ty::User(id, arguments),
        }
    }

    /// What a path means that names none of the crate's types, and was resolved to `segments`.
    fn foreign_type(self, path: &syn::Path, segments: Vec<String>, arguments: Vec<Ty>) -> Ty {
        match segments.as_slice() {
            [name] if name == "str" => return Ty::Str,
            // After `use std::u8;`, the name `u8` resolves to that module, yet is still the
            // integer.
            [name] | [_, name] if is_scalar(name) => return Ty::Scalar(name.clone()),
            [name] => {
                if let Some(module) = prelude_module(name) {
                    return Ty::std(&[module, name], arguments);
                }
                // To syn, the `N` of `Ring<N>` is a type, even if it is a constant.
                if let Some(value) = self.named_constant(path) {
                    return Ty::Constant(value);
                }
            }
            _ => {}
        }
        Ty::Foreign(segments, arguments)
    }

    fn arguments(self, arguments: &PathArguments) -> Vec<Ty> {
        let PathArguments::AngleBracketed(arguments) = arguments else {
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
        let mut arguments = Vec::new();
        let mut generics = Generics::new();
        for parameter in &self.krate[id].generics.params {
            let Some(name) = parameter_name(parameter) else {
                continue;
            };

            let argument = match given.get(arguments.len()) {
                Some(given) => given.clone(),
                // A default may use the parameters before it.
                None => match self.with_generics(&generics).default_of(parameter) {
                    Some(default) => default,
                    None => fill(parameter),
                },
            };
            arguments.push(argument.clone());
            generics.insert(name, argument);
        }
        (arguments, generics)
    }

    fn default_of(self, parameter: &GenericParam) -> Option<Ty> {
        match parameter {
            GenericParam::Type(parameter) => Some(self.ty(parameter.default.as_ref()?)),
            GenericParam::Const(parameter) => Some(self.constant(parameter.default.as_ref()?)),
            GenericParam::Lifetime(_) => None,
        }
    }

    fn constant(self, value: &Expr) -> Ty {
        match self.evaluate(value) {
            Some(value) => Ty::Constant(value),
            None => Ty::Other(one_line(value)),
        }
    }

    /// The value of simple arithmetic on integers and named constants.
    fn evaluate(self, value: &Expr) -> Option<i128> {
        if self.depth > MAX_DEPTH {
            return None;
        }

        match value {
            Expr::Lit(literal) => match &literal.lit {
                syn::Lit::Int(integer) => integer.base10_parse().ok(),
                _ => None,
            },
            Expr::Paren(inner) => self.evaluate(&inner.expr),
            Expr::Cast(cast) => self.evaluate(&cast.expr),
            Expr::Block(block) => match block.block.stmts.as_slice() {
                [syn::Stmt::Expr(only, None)] => self.evaluate(only),
                _ => None,
            },
            Expr::Path(path) => match self.generics.get(&one_line(path)) {
                Some(Ty::Constant(value)) => Some(*value),
                _ => self.named_constant(&path.path),
            },
            Expr::Binary(binary) => {
                let left = self.evaluate(&binary.left)?;
                let right = self.evaluate(&binary.right)?;
                match binary.op {
                    BinOp::Add(_) => left.checked_add(right),
                    BinOp::Sub(_) => left.checked_sub(right),
                    BinOp::Mul(_) => left.checked_mul(right),
                    BinOp::Div(_) => left.checked_div(right),
                    BinOp::Shl(_) => left.checked_shl(right.try_into().ok()?),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn named_constant(self, path: &syn::Path) -> Option<i128> {
        match self.krate.resolve(self.module, path, Namespace::Value)? {
            Resolved::Constant(module, value) => self.definition_in(module).evaluate(&value),
            _ => None,
        }
    }
}

fn is_scalar(name: &str) -> bool {
    matches!(name, "bool" | "char" | "f32" | "f64") || integer_range(name).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ids::ROOT;
    use crate::ty::Style;

    /// Lowers a type at the root of a crate, and writes it again.
    fn lowered(source: &str, ty: &str) -> String {
        let krate = Crate::parse(source).unwrap();
        let ty = krate.lower(ROOT, &syn::parse_str(ty).unwrap(), &Generics::new());
        krate.write(&ty, Style::Short)
    }

    #[test]
    fn aliases_defaults_and_constants_are_expanded() {
        let source = "mod m {
            pub const N: usize = 2 * 2;
            pub type Link<T> = Option<Box<Node<T>>>;
            pub struct Node<T, U = [T; N]>(T, U);
        }";
        assert_eq!(
            lowered(source, "&mut m::Link<u8>"),
            "&mut Option<Box<Node<u8, [u8; 4]>>>"
        );
    }

    #[test]
    fn a_type_that_cannot_be_built_is_still_shown_as_rustfmt_would() {
        for written in [
            "&dyn Shape<Out = u8>",
            "Box<dyn Fn(&u8, Vec<u8>) -> Option<u8> + Send + 'static>",
            "fn(&mut [u8; 4], (i8,)) -> u8",
            "<u8 as std::ops::Add<u8>>::Output",
            "[u8; std::mem::size_of::<u16>() << 1]",
            "impl Fn(SomethingWithALongName<u8>, AnotherThingWithALongName<u16>, AndAThirdOne) \
             -> Vec<u8>",
        ] {
            assert_eq!(lowered("", written), written);
        }
    }
}
