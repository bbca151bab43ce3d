//! Works out how to call a function: its generics and its parameters.

use crate::generics::{COMPARING, MAKING, bounds, can_inspect, small, symbolic, traits, unify};
use repok_source::syntax::{last_segment, one_line};
use repok_source::ty::{Generics, Style, Ty, parameter_name};
use repok_source::{Crate, FunctionId, ModuleId, Namespace, Resolved};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Value,
    Shared,
    Mutable,
}

impl Passing {
    pub fn prefix(self) -> &'static str {
        match self {
            Passing::Value => "",
            Passing::Shared => "&",
            Passing::Mutable => "&mut ",
        }
    }
}

/// A function with its generics filled.
pub struct Call {
    /// The expression that names it in the working copy.
    pub callee: String,
    pub self_ty: Option<Ty>,
    /// The trait that it belongs to, with its arguments.
    pub trait_ty: Option<Ty>,
    pub arguments: Vec<Ty>,
    /// Each parameter's name, how it is passed, and the owned type that is generated for it.
    pub parameters: Vec<(String, Passing, Ty)>,
    pub output: Ty,
}

impl Call {
    /// `given` fills the function's own generics. The error says why it cannot be called.
    pub fn of(
        krate: &Crate,
        id: FunctionId,
        subject: Option<&Ty>,
        given: &[Ty],
    ) -> Result<Call, String> {
        let (function, module) = (&krate[id], krate[id].declared.module);
        let signature = &function.signature;
        if signature.unsafety.is_some() || signature.asyncness.is_some() {
            return Err("it is unsafe or async".into());
        }
        let block = function.parent.map(|parent| &krate[parent]);
        let declared: Vec<&syn::Generics> = block
            .iter()
            .map(|block| &block.generics)
            .chain([&signature.generics])
            .collect();
        let open: Generics = declared
            .iter()
            .flat_map(|generics| symbolic(generics))
            .collect();
        let own: Vec<String> = signature
            .generics
            .params
            .iter()
            .filter_map(parameter_name)
            .collect();
        if given.len() > own.len() {
            return Err(format!(
                "it takes {} generic arguments, not {}",
                own.len(),
                given.len()
            ));
        }
        let mut generics: Generics = own.iter().cloned().zip(given.iter().cloned()).collect();
        let typed = signature.inputs.iter().filter_map(|input| {
            if let syn::FnArg::Typed(typed) = input {
                Some(&*typed.ty)
            } else {
                None
            }
        });
        for (position, written) in block
            .iter()
            .map(|block| &block.self_ty)
            .chain(typed)
            .enumerate()
        {
            let (pattern, mut attempt) = (
                owned(krate.lower(module, written, &open)).1,
                generics.clone(),
            );
            let is_self = position == 0 && block.is_some_and(|block| block.owner.is_some());
            match subject {
                Some(ty)
                    if !matches!(pattern, Ty::Other(_)) && unify(&pattern, ty, &mut attempt) =>
                {
                    generics = attempt
                }
                Some(ty) if is_self => {
                    return Err(format!(
                        "it is not a method of `{}`",
                        krate.write(ty, Style::Short)
                    ));
                }
                _ => {}
            }
        }
        let all_bounds: Vec<_> = declared
            .iter()
            .flat_map(|generics| bounds(generics))
            .collect();
        for parameter in declared.iter().flat_map(|generics| &generics.params) {
            let Some(name) = parameter_name(parameter).filter(|name| !generics.contains_key(name))
            else {
                continue;
            };
            let borrowed_from = all_bounds.iter().find(|(_, path)| {
                last_segment(path) == "Borrow" && one_line(path).ends_with(&format!("< {name} >"))
            });
            let own_bounds = all_bounds
                .iter()
                .filter(|(ty, _)| *ty == name)
                .map(|(_, path)| *path);
            let ty = match borrowed_from.and_then(|(ty, _)| generics.get(ty)) {
                Some(ty) => ty.clone(),
                None => satisfying(krate, module, own_bounds, &generics)?.unwrap_or_else(|| {
                    let can = |allowed| {
                        declared
                            .iter()
                            .any(|generics| can_inspect(generics, &name, allowed))
                    };
                    match small(parameter) {
                        Ty::Scalar(integer) if can(MAKING) && !can(COMPARING) => Ty::Key(integer),
                        other => other,
                    }
                }),
            };
            generics.insert(name, ty);
        }

        let self_ty = block.map(|block| krate.lower(module, &block.self_ty, &generics));
        generics.extend(self_ty.iter().map(|ty| ("Self".to_string(), ty.clone())));
        for (name, ty) in block.iter().flat_map(|block| &block.associated_types) {
            generics.insert(format!("Self::{name}"), krate.lower(module, ty, &generics));
        }
        let trait_ty = krate.trait_of(id).map(|path| {
            let segments = match krate.resolve(module, path, Namespace::Type) {
                Some(Resolved::Foreign(segments)) => segments,
                Some(Resolved::Trait(path)) => vec!["crate".into(), path],
                _ => vec![last_segment(path)],
            };
            Ty::Foreign(
                segments,
                krate.lower_arguments(
                    module,
                    &path.segments[path.segments.len() - 1].arguments,
                    &generics,
                ),
            )
        });
        let mut parameters = Vec::new();
        for (position, input) in signature.inputs.iter().enumerate() {
            let (name, written) = match input {
                syn::FnArg::Receiver(receiver) => ("self".into(), &*receiver.ty),
                syn::FnArg::Typed(typed) => match &*typed.pat {
                    syn::Pat::Ident(name) => (name.ident.to_string(), &*typed.ty),
                    _ => (format!("arg{position}"), &*typed.ty),
                },
            };
            let ty = match written {
                syn::Type::ImplTrait(bounds) => {
                    satisfying(krate, module, traits(&bounds.bounds), &generics)?
                }
                _ => None,
            };
            let (passing, ty) =
                owned(ty.unwrap_or_else(|| krate.lower(module, written, &generics)));
            parameters.push((name, passing, ty));
        }
        let output = match &signature.output {
            syn::ReturnType::Default => Ty::Tuple(Vec::new()),
            syn::ReturnType::Type(_, ty) => krate.lower(module, ty, &generics),
        };
        let arguments = own.iter().map(|name| generics[name].clone()).collect();
        let mut call = Call {
            callee: String::new(),
            self_ty,
            trait_ty,
            arguments,
            parameters,
            output,
        };
        call.callee = call.path(krate, id, Style::Generated);
        Ok(call)
    }

    /// A function that makes values of `ty`, with its generics filled to suit.
    pub fn making(krate: &Crate, id: FunctionId, ty: &Ty) -> Result<Call, String> {
        let is_own = matches!(ty, Ty::User(owner, _) if krate.owner(id) == Some(*owner));
        let call = Call::of(krate, id, is_own.then_some(ty), &[])?;
        let mut is_recursive = false;
        call.parameters.iter().for_each(|parameter| {
            parameter
                .2
                .walk(&mut |part| is_recursive |= part.head() == ty.head())
        });
        if is_recursive {
            Err(format!(
                "`{}` takes the type that it is to make",
                krate.short_name(id)
            ))
        } else {
            Ok(call)
        }
    }

    pub fn path(&self, krate: &Crate, id: FunctionId, style: Style) -> String {
        let (name, write) = (&krate[id].declared.name, |ty| krate.write(ty, style));
        let path = match (&self.self_ty, &self.trait_ty) {
            (Some(ty), Some(implemented)) => {
                format!("<{} as {}>::{name}", write(ty), write(implemented))
            }
            (Some(ty), None) => format!("{}::{name}", write(ty).replacen('<', "::<", 1)),
            (None, _) if style == Style::Generated => format!("crate::{}", krate.full_name(id)),
            (None, _) => name.clone(),
        };
        path + &self.turbofish(krate, style)
    }

    pub fn turbofish(&self, krate: &Crate, style: Style) -> String {
        let arguments: Vec<String> = self
            .arguments
            .iter()
            .map(|ty| krate.write(ty, style))
            .collect();
        if arguments.is_empty() {
            String::new()
        } else {
            format!("::<{}>", arguments.join(", "))
        }
    }
}

/// How a parameter of this type is passed, and the owned type that it is made from.
fn owned(ty: Ty) -> (Passing, Ty) {
    let Ty::Reference { mutable, target } = ty else {
        return (Passing::Value, ty);
    };
    let owned = match *target {
        Ty::Str => Ty::std(&["string", "String"], Vec::new()),
        Ty::Slice(item) => Ty::std(&["vec", "Vec"], vec![*item]),
        other => other,
    };
    (
        if mutable {
            Passing::Mutable
        } else {
            Passing::Shared
        },
        owned,
    )
}

/// The obvious type for a parameter with these bounds, if one of them suggests one.
fn satisfying<'a>(
    krate: &Crate,
    module: ModuleId,
    bounds: impl Iterator<Item = &'a syn::Path>,
    generics: &Generics,
) -> Result<Option<Ty>, String> {
    for path in bounds {
        let first = match &path.segments[path.segments.len() - 1].arguments {
            syn::PathArguments::Parenthesized(_) => return Err("it takes a closure".into()),
            syn::PathArguments::AngleBracketed(arguments) => arguments.args.first(),
            syn::PathArguments::None => None,
        };
        let Some(
            syn::GenericArgument::Type(ty)
            | syn::GenericArgument::AssocType(syn::AssocType { ty, .. }),
        ) = first
        else {
            continue;
        };
        let ty = krate.lower(module, ty, generics);
        match last_segment(path).as_str() {
            "IntoIterator" => return Ok(Some(Ty::std(&["vec", "Vec"], vec![ty]))),
            "Into" => return Ok(Some(ty)),
            "AsRef" | "Borrow" => {
                return Ok(Some(
                    owned(Ty::Reference {
                        mutable: false,
                        target: ty.into(),
                    })
                    .1,
                ));
            }
            _ => {}
        }
    }
    Ok(None)
}

/// Whether a call gives a `ty`, or an `Option` or a `Result` of one.
pub fn gives(call: &Call, ty: &Ty) -> bool {
    call.output == *ty
        || matches!(call.output.as_std(), Some(("Option" | "Result", [inner, ..])) if inner == ty)
}
