//! Picks a type for each generic parameter of a call whose values are drawn.
//!
//! No user has named a type here, so the first of these that says anything of a parameter decides:
//!
//! 1. The value that the call is to make or to change.
//! 2. A bound of the standard library's. `R: Read` suggests a `Cursor<Vec<u8>>`.
//! 3. Another parameter. With `K: Borrow<Q>`, `Q` is whatever `K` is.
//! 4. The type that it is an argument of, by its default or by its constructors.
//! 5. A bound of the crate's own, by a type that implements it.
//! 6. A small integer, or a small constant.

mod impls;
mod standard;

pub(super) use impls::is_trait_body;

use super::{declared_generics, written_types};
use crate::generics::{TraitBound, left_open, trait_bounds, traits, unify};
use quote::ToTokens;
use repok_source::syntax::{identifiers, last_segment, one_line};
use repok_source::ty::{Generics, SMALL_INTEGER, Ty, parameter_name};
use repok_source::{Crate, FunctionId, ImplId, ModuleId, ROOT};
use std::collections::BTreeSet;
use syn::GenericParam;

/// A capacity of three has a first, a middle and a last place, and is no power of two.
const CONSTANT: i128 = 3;

/// To fill one impl may take filling another, and this ends a circle of those.
const MAX_DEPTH: u32 = 3;

/// The generic parameters of an impl or of a function, while they are being filled. Every error
/// says why one cannot be.
pub(super) struct Filler<'a> {
    krate: &'a Crate,
    module: ModuleId,
    block: Option<ImplId>,
    declared: Vec<&'a syn::Generics>,
    bounds: Vec<TraitBound<'a>>,
    /// The types of the impl and of the function's parameters.
    written: Vec<&'a syn::Type>,
    /// What has been decided, `Self` included.
    filled: Generics,
    /// The parameters whose filling waits for that of others.
    waiting: BTreeSet<String>,
    /// How many other fillers wait for this one.
    depth: u32,
}

impl<'a> Filler<'a> {
    pub(super) fn of_function(krate: &'a Crate, id: FunctionId) -> Filler<'a> {
        let function = &krate[id];
        let declared = declared_generics(krate, id);
        Filler {
            written: written_types(krate, id).collect(),
            ..Filler::new(krate, function.declared.module, function.parent, declared)
        }
    }

    fn of_impl(krate: &'a Crate, id: ImplId) -> Filler<'a> {
        let block = &krate[id];
        Filler {
            written: vec![&block.self_ty],
            ..Filler::new(krate, block.module, Some(id), vec![&block.generics])
        }
    }

    fn new(
        krate: &'a Crate,
        module: ModuleId,
        block: Option<ImplId>,
        declared: Vec<&'a syn::Generics>,
    ) -> Filler<'a> {
        Filler {
            krate,
            module,
            block,
            bounds: declared.iter().copied().flat_map(trait_bounds).collect(),
            declared,
            written: Vec::new(),
            filled: Generics::new(),
            waiting: BTreeSet::new(),
            depth: 0,
        }
    }

    /// Another filler, whose answer this one waits for.
    fn nested(&self, filler: Filler<'a>) -> Option<Filler<'a>> {
        let depth = self.depth + 1;
        (depth <= MAX_DEPTH).then_some(Filler { depth, ..filler })
    }

    /// A type in which the parameters that have not been filled stand for themselves.
    pub(super) fn pattern(&self, written: &syn::Type) -> Ty {
        self.krate.lower(self.module, written, &self.scope())
    }

    /// Fills parameters so that a pattern is `ty`. If that is not possible, it fills none.
    pub(super) fn fit(&mut self, pattern: &Ty, ty: &Ty) -> bool {
        let mut filled = self.filled.clone();
        let fits = unify(pattern, ty, &mut filled);
        if fits {
            filled.retain(|name, _| name == "Self" || self.parameter(name).is_some());
            self.filled = filled;
        }
        fits
    }

    /// The type that some syntax means. Each parameter in it is filled for that.
    pub(super) fn lower(&mut self, written: &syn::Type) -> Result<Ty, String> {
        let mut names = BTreeSet::new();
        identifiers(written.to_token_stream(), &mut names);
        for name in names {
            self.fill(&name)?;
        }
        self.understood(&self.pattern(written))
    }

    /// The type that is given to a parameter, which has a stand-in for each `impl Trait`.
    pub(super) fn input(&mut self, written: &syn::Type) -> Result<Ty, String> {
        let ty = self.lower(written)?;
        self.with_stand_ins(&ty)
    }

    /// What stands for a generic parameter or for `Self`. `None` if the name is neither.
    pub(super) fn fill(&mut self, name: &str) -> Result<Option<Ty>, String> {
        if let Some(ty) = self.filled.get(name) {
            return Ok(Some(ty.clone()));
        }
        let parameter = self.parameter(name);
        let block = self.block.filter(|_| name == "Self");
        if (parameter.is_none() && block.is_none()) || !self.waiting.insert(name.into()) {
            return Ok(None);
        }

        let krate = self.krate;
        let ty = match (parameter, block) {
            (Some(parameter), _) => self.choose(name, parameter),
            (None, Some(block)) => self.lower(&krate[block].self_ty),
            (None, None) => return Ok(None),
        };
        self.waiting.remove(name);

        let ty = ty?;
        self.filled.insert(name.into(), ty.clone());
        Ok(Some(ty))
    }

    /// The generic arguments at the end of a path, without those for associated types.
    pub(super) fn arguments(&mut self, path: &syn::Path) -> Result<Vec<Ty>, String> {
        let mut lowered = Vec::new();
        for argument in generic_arguments(path) {
            if let syn::GenericArgument::Type(ty) = argument {
                lowered.push(self.input(ty)?);
            } else if let syn::GenericArgument::Const(value) = argument {
                let text = one_line(value);
                lowered.push(text.parse().map_or(Ty::Other(text), Ty::Constant));
            }
        }
        Ok(lowered)
    }

    /// A type for an `impl Trait` or a `dyn Trait` with these bounds.
    fn meeting(&mut self, bounds: &[&syn::Path]) -> Result<Ty, String> {
        match self.suggested(bounds, None)? {
            Some(ty) => Ok(ty),
            None => self.implementor(bounds),
        }
    }

    fn choose(&mut self, name: &str, parameter: &GenericParam) -> Result<Ty, String> {
        if let GenericParam::Const(constant) = parameter {
            // A `Ty` has no other constants than integers, so a `bool` goes by its text.
            let plain = match one_line(&constant.ty).as_str() {
                "bool" => Ty::Scalar("true".into()),
                _ => Ty::Constant(capacity(self.krate)),
            };
            return Ok(self.usual(name).unwrap_or(plain));
        }

        let bounds = self.bounds_on_parameter(name);
        if let Some(suggested) = self.suggested(&bounds, Some(name))? {
            // A type may have no constructor that takes a hasher.
            let is_hasher = suggested == standard::steady_hasher();
            let usual = is_hasher.then(|| self.usual(name)).flatten();
            return Ok(usual.unwrap_or(suggested));
        }
        if let Some(related) = self.related(name)? {
            return Ok(related);
        }
        match self.usual(name) {
            Some(usual) if self.may_meet(&usual, &bounds) => Ok(usual),
            _ => self.implementor(&bounds),
        }
    }

    /// For the `Q` of `K: Borrow<Q>`, what fills `K`. These traits relate a type to itself.
    fn related(&mut self, name: &str) -> Result<Option<Ty>, String> {
        const REFLEXIVE: [&str; 4] = ["Borrow", "From", "PartialEq", "PartialOrd"];

        let end = format!("< {name} >");
        let others: Vec<String> = (self.bounds.iter())
            .filter(|bound| REFLEXIVE.contains(&last_segment(bound.path).as_str()))
            .filter(|bound| one_line(bound.path).ends_with(&end))
            .map(|bound| bound.ty.clone())
            .collect();
        for other in others {
            // `Key<K>: Borrow<Q>` more likely asks for what the key holds.
            let Ok(written) = syn::parse_str(&other) else {
                continue;
            };
            let ty = self.lower(&written)?;
            let is_wrapper = matches!(ty, Ty::User(..)) && self.parameter(&other).is_none();
            if is_known(&ty) && !is_wrapper {
                return Ok(Some(ty));
            }
        }
        Ok(None)
    }

    /// The traits that are asked of a parameter. A `Vec` can be iterated over by reference too, so
    /// `&'a T: IntoIterator` counts as one.
    fn bounds_on_parameter(&self, name: &str) -> Vec<&'a syn::Path> {
        let is_on_it = |bound: &&TraitBound| {
            let is_reference = bound.ty.starts_with('&') && bound.ty.ends_with(&format!(" {name}"));
            bound.ty == name || (is_reference && last_segment(bound.path) == "IntoIterator")
        };
        self.bounds
            .iter()
            .filter(is_on_it)
            .map(|it| it.path)
            .collect()
    }

    /// The traits that are asked of the types whose text, without spaces, is wanted.
    fn bounds_on(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&'a syn::Path> {
        let bounds = self.bounds.iter();
        let wanted = bounds.filter(|bound| is_wanted(&bound.ty.replace(' ', "")));
        wanted.map(|bound| bound.path).collect()
    }

    fn parameter(&self, name: &str) -> Option<&'a GenericParam> {
        let mut parameters = self.declared.iter().flat_map(|generics| &generics.params);
        parameters.find(|parameter| parameter_name(parameter).is_some_and(|own| own == name))
    }

    fn scope(&self) -> Generics {
        let mut scope: Generics = self.declared.iter().copied().flat_map(left_open).collect();
        scope.extend(self.filled.clone());

        if let Some(id) = self.block {
            let block = &self.krate[id];
            if !scope.contains_key("Self") {
                let self_ty = self.krate.lower(self.module, &block.self_ty, &scope);
                scope.insert("Self".into(), self_ty);
            }
            for (name, written) in &block.associated_types {
                let ty = self.krate.lower(self.module, written, &scope);
                scope.insert(format!("Self::{name}"), ty);
            }
        }
        scope
    }

    /// Works out the function pointers and the associated types, which lowering leaves as text.
    fn understood(&mut self, ty: &Ty) -> Result<Ty, String> {
        // After `use std::str;`, lowering takes the type for that module.
        if matches!(ty.as_std(), Some(("str", []))) {
            return Ok(Ty::Str);
        }
        let Ty::Other(text) = ty else {
            return ty.try_map(|part| self.understood(part));
        };

        let found = match syn::parse_str(text) {
            Ok(syn::Type::BareFn(function)) if function.abi.is_none() => {
                let inputs = function.inputs.iter().map(|input| &input.ty);
                Some(self.function(inputs, &function.output)?)
            }
            Ok(syn::Type::Path(path)) => {
                let base = match (&path.qself, path.path.segments.len()) {
                    (Some(qualified), _) => Some(self.lower(&qualified.ty)?),
                    (None, 2) => self.fill(&path.path.segments[0].ident.to_string())?,
                    _ => None,
                };
                base.and_then(|base| self.associated(&base, &last_segment(&path.path)))
            }
            _ => None,
        };
        Ok(found.unwrap_or_else(|| ty.clone()))
    }

    fn with_stand_ins(&mut self, ty: &Ty) -> Result<Ty, String> {
        match ty {
            Ty::Other(text) => match syn::parse_str(text) {
                Ok(syn::Type::ImplTrait(opaque)) => {
                    self.meeting(&traits(&opaque.bounds).collect::<Vec<_>>())
                }
                _ => Ok(ty.clone()),
            },
            _ => ty.try_map(|part| self.with_stand_ins(part)),
        }
    }

    /// For a `&dyn Trait` or a `Box<dyn Trait>`, the same pointer to a type that has the trait. The
    /// compiler turns one into the other where it is an argument, but not inside another type.
    pub(super) fn coercible(&mut self, ty: Ty) -> Result<Ty, String> {
        let is_pointer = matches!(ty, Ty::Reference { .. })
            || matches!(ty.as_std(), Some(("Box" | "Rc" | "Arc", _)));
        if is_pointer
            && let [Ty::Other(text)] = ty.arguments()[..]
            && let Ok(syn::Type::TraitObject(object)) = syn::parse_str(text)
        {
            let target = self.meeting(&traits(&object.bounds).collect::<Vec<_>>())?;
            return ty.try_map(|_| Ok(target.clone()));
        }
        Ok(ty)
    }

    fn function<'t>(
        &mut self,
        inputs: impl Iterator<Item = &'t syn::Type>,
        output: &syn::ReturnType,
    ) -> Result<Ty, String> {
        let inputs: Result<Vec<Ty>, String> = inputs.map(|input| self.lower(input)).collect();
        Ok(Ty::Function {
            inputs: inputs?,
            output: self.output(output)?.into(),
        })
    }

    /// What a function gives. An iterator that hides its type is held as `Iterator<Item>`.
    pub(super) fn result(&mut self, output: &syn::ReturnType) -> Result<Ty, String> {
        let ty = self.output(output)?;
        self.with_known_items(&ty)
    }

    fn with_known_items(&mut self, ty: &Ty) -> Result<Ty, String> {
        let hidden = match (ty, ty.as_std()) {
            (Ty::Other(text), _) | (_, Some(("Box", [Ty::Other(text)]))) => text,
            _ => return ty.try_map(|part| self.with_known_items(part)),
        };
        let bounds = match syn::parse_str(hidden) {
            Ok(syn::Type::ImplTrait(opaque)) => opaque.bounds,
            Ok(syn::Type::TraitObject(object)) => object.bounds,
            _ => return Ok(ty.clone()),
        };

        let iterators = traits(&bounds).filter(|path| {
            let name = last_segment(path);
            name.ends_with("Iterator") && name != "IntoIterator"
        });
        for argument in iterators.flat_map(generic_arguments) {
            if let syn::GenericArgument::AssocType(item) = argument {
                return Ok(Ty::std(&["iter", "Iterator"], vec![self.lower(&item.ty)?]));
            }
        }
        Ok(ty.clone())
    }

    fn output(&mut self, output: &syn::ReturnType) -> Result<Ty, String> {
        match output {
            syn::ReturnType::Default => Ok(Ty::Tuple(Vec::new())),
            syn::ReturnType::Type(_, ty) => self.lower(ty),
        }
    }
}

/// The associated type `name` of a type, if that can be told.
pub fn associated_type(krate: &Crate, ty: &Ty, name: &str) -> Option<Ty> {
    Filler::new(krate, ROOT, None, Vec::new()).associated(ty, name)
}

/// The type of the items, if `ty` is known to be an iterator.
pub fn item_type(krate: &Crate, ty: &Ty) -> Option<Ty> {
    match ty {
        Ty::User(id, _) if krate.implements(*id, "Iterator") => associated_type(krate, ty, "Item"),
        _ => standard::item_of_iterator(ty),
    }
}

/// Whether nothing in a type has been left as text, so that it can be written in any module.
pub(super) fn is_known(ty: &Ty) -> bool {
    let mut is_known = true;
    ty.walk(&mut |part| match part {
        Ty::Other(_) => is_known = false,
        Ty::Array(_, len) => is_known &= matches!(**len, Ty::Constant(_)),
        _ => {}
    });
    is_known
}

fn small_integer() -> Ty {
    Ty::Scalar(SMALL_INTEGER.into())
}

/// What stands between the angle brackets at the end of a path.
fn generic_arguments(path: &syn::Path) -> Vec<&syn::GenericArgument> {
    match crate::names::last_arguments(path) {
        syn::PathArguments::AngleBracketed(arguments) => arguments.args.iter().collect(),
        _ => Vec::new(),
    }
}

/// A crate that asks whether something is a power of two may refuse to compile with another capacity.
fn capacity(krate: &Crate) -> i128 {
    let asks = |text: &str| {
        let mut mentions = text.match_indices("power_of_two");
        mentions.any(|(at, _)| !text[..at].ends_with("next_"))
    };
    CONSTANT + i128::from(krate.files.iter().any(|file| asks(&file.text)))
}
