//! Works out how to call a function: its generics, its parameters and its conditions.

use super::{Code, Subject, checker, names};
use crate::generics::{COMPARING, MAKING, bounds, can_inspect, symbolic, traits, unify};
use crate::layout::holds_cell;
use repok_model::settings::Settings;
use repok_model::suite::is_called;
use repok_model::{Error, Result};
use repok_source::syntax::{last_segment, one_line};
use repok_source::ty::{Generics, Style, Ty, parameter_name};
use repok_source::{Crate, FunctionId, ModuleId, Namespace, Resolved, TypeId};

pub struct Routine {
    /// A name that finds it again.
    pub name: String,
    pub function: FunctionId,
    pub call: Call,
    pub parameters: Vec<Parameter>,
    pub may_panic: bool,
    pub pre: Option<Code>,
    pub post: Option<Code>,
}

pub struct Parameter {
    pub name: String,
    pub passing: Passing,
    /// Whether the routine can change it: by `&mut`, or through a cell that it holds.
    pub can_change: bool,
    /// A position in [`Subject::inputs`].
    pub input: usize,
}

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
    pub(crate) fn of(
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
                    match names::small(parameter) {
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
    pub(crate) fn making(krate: &Crate, id: FunctionId, ty: &Ty) -> Result<Call, String> {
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

/// Whether a function is tested when the user names no routine.
pub(super) fn is_default(krate: &Crate, id: FunctionId, ty: TypeId) -> bool {
    let declared = &krate[id].declared;
    krate.owner(id) == Some(ty) && declared.is_public && declared.is_active && krate.is_product(id)
}

pub(super) fn resolve_all(krate: &Crate, subject: &mut Subject, settings: &Settings) -> Result<()> {
    let owner = if let Some(Ty::User(id, _)) = subject.ty {
        Some(id)
    } else {
        None
    };
    let mut wanted = Vec::new();
    for text in &settings.routines {
        let (id, path) = names::function(krate, text, owner)?;
        let written = &path.segments[path.segments.len() - 1].arguments;
        let given = names::given_generics(krate, id, &path);
        let is_unique =
            names::function(krate, &krate.short_name(id), owner).is_ok_and(|found| found.0 == id);
        let name = if is_unique {
            krate.short_name(id)
        } else {
            format!("crate::{}", krate.full_name(id))
        };
        wanted.push((id, name + &one_line(written).replace(' ', ""), given));
    }
    if let Some(owner) = owner.filter(|_| !subject.named_routines) {
        let checkers = subject.checker_functions();
        let is_routine = |id: &FunctionId| {
            is_default(krate, *id, owner)
                && !checkers.contains(id)
                && !checker::looks_like_one(krate, *id)
        };
        wanted.extend(
            krate
                .function_ids()
                .filter(is_routine)
                .map(|id| (id, krate.short_name(id), Vec::new())),
        );
    }
    let mut misfit = None;
    for (id, name, given) in wanted {
        if matches_any(krate, id, &settings.skip_routines)?
            || subject.routines.iter().any(|known| known.name == name)
        {
            continue;
        }
        let call = Call::of(krate, id, subject.ty.as_ref(), &given);
        let own = settings
            .routine
            .iter()
            .find(|(key, _)| is_called(&name, key))
            .map(|(_, conditions)| conditions);
        let pre = own
            .and_then(|own| own.pre.as_ref())
            .or(settings.pre.as_ref());
        let post = own
            .and_then(|own| own.post.as_ref())
            .or(settings.post.as_ref());
        let call = match call.and_then(|call| {
            refuse_unbuildable(krate, subject, &call, pre.is_some()).map(|()| call)
        }) {
            Ok(call) => call,
            Err(why) if subject.named_routines => {
                return Err(Error::usage(format!("cannot test `{name}`: {why}"))
                    .at(krate.location(&krate[id].declared))
                    .help("put a function that calls it with simpler parameters in a --with file, and name that as the --routine"));
            }
            Err(why) => {
                subject.skipped.push((name, why));
                continue;
            }
        };
        let parameter = |(name, passing, ty): &(String, Passing, Ty)| Parameter {
            name: name.clone(),
            passing: *passing,
            can_change: *passing == Passing::Mutable
                || (*passing == Passing::Shared && holds_cell(krate, ty)),
            input: subject.input(krate, ty),
        };
        let routine = Routine {
            parameters: call.parameters.iter().map(parameter).collect(),
            may_panic: krate[id].documents_panics() || matches_any(krate, id, &settings.may_panic)?,
            pre: pre
                .map(|code| Code::parse(krate, subject.home, "--pre", code))
                .transpose()?,
            post: post
                .map(|code| Code::parse(krate, subject.home, "--post", code))
                .transpose()?,
            name,
            function: id,
            call,
        };
        misfit = misfit.or(routine.check_conditions().err());
        subject.routines.push(routine);
    }
    match misfit {
        Some(error) if subject.routines.len() > 1 => {
            Err(error.help("a condition from a flag applies to every routine; name one with --routine, or set conditions for each in repok.toml"))
        }
        other => other.map_or(Ok(()), Err),
    }
}

impl Routine {
    /// The names that the user's code would give the parameters.
    pub fn parameter_names(&self) -> Vec<String> {
        self.parameters
            .iter()
            .map(|parameter| parameter.name.replace("self", "this"))
            .collect()
    }

    fn check_conditions(&self) -> Result<()> {
        let old = self.parameter_names();
        let changed = self
            .parameters
            .iter()
            .zip(&old)
            .filter(|(parameter, _)| parameter.passing == Passing::Mutable);
        let all: Vec<String> = old
            .iter()
            .cloned()
            .chain(changed.map(|(_, name)| format!("new_{name}")))
            .chain(["result".into()])
            .collect();
        let checked = self
            .pre
            .iter()
            .map(|pre| pre.expect_parameters(&old))
            .chain(self.post.iter().map(|post| post.expect_parameters(&all)));
        checked.collect::<Result<()>>().map_err(|error| Error {
            message: format!("for `{}`, {}", self.name, error.message),
            ..error
        })
    }
}

fn refuse_unbuildable(
    krate: &Crate,
    subject: &Subject,
    call: &Call,
    has_precondition: bool,
) -> Result<(), String> {
    for (name, _, ty) in &call.parameters {
        crate::layout::check_buildable(krate, ty, name).map_err(|error| error.message)?;
        let mut inside = None;
        ty.walk(&mut |part| {
            if part != ty
                && (Some(part) == subject.ty.as_ref() || !checker::by_name(krate, part).is_empty())
                && matches!(part, Ty::User(..))
            {
                inside = Some(part);
            }
        });
        if let Some(part) = inside.filter(|_| !has_precondition && Some(ty) != subject.ty.as_ref())
        {
            return Err(format!(
                "`{name}` holds `{}` values that no checker would see; give a --pre",
                krate.write(part, Style::Short)
            ));
        }
    }
    Ok(())
}

pub(super) fn matches_any(krate: &Crate, id: FunctionId, globs: &[String]) -> Result<bool> {
    let names = [
        krate[id].declared.name.clone(),
        krate.short_name(id),
        krate.full_name(id),
    ];
    globs.iter().try_fold(false, |found, glob| {
        let pattern = glob::Pattern::new(glob).map_err(|error| {
            Error::usage(format!("`{glob}` is not a pattern: {}", error.msg))
                .help("write it as `Tree::insert` or 'Tree::*'")
        })?;
        Ok(found || names.iter().any(|name| pattern.matches(name)))
    })
}
