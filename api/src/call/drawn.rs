//! Works out how a function is called on values that are drawn.
//!
//! A `&str` is given a literal. That reads better than a borrowed `String`, and lets the result
//! borrow from it. Any other reference is to a variable of the test, unless a made value may keep
//! it. It is then *lent*: the reference is a value of its own, whose owner lasts as long as the test.

use super::filling::{Filler, is_known, is_trait_body};
use super::{Call, Parameter, Passing, check_safe, input_name, success_type, trait_segments};
use crate::build::{borrows, owner_of_unsized};
use crate::functions;
use repok_source::syntax::one_line;
use repok_source::ty::{SMALL_INTEGER, Style, Ty, parameter_name};
use repok_source::{Crate, FunctionId};

impl Call {
    /// The error says why the function cannot be called.
    pub fn drawn(krate: &Crate, id: FunctionId) -> Result<Call, String> {
        let mut filler = Filler::of_function(krate, id);
        if is_default_method(krate, id) {
            filler.inherit(id)?;
        }
        Call::filled(krate, id, filler)
    }

    /// The same, with the generics filled so that it changes or gives a `ty`.
    pub(crate) fn drawn_for(krate: &Crate, id: FunctionId, ty: &Ty) -> Result<Call, String> {
        let function = &krate[id];
        let mut filler = Filler::of_function(krate, id);

        let is_own = krate.owner(id).is_some() && krate.owner(id) == ty.definition();
        let is_method = function.parent.filter(|_| is_own).is_some_and(|block| {
            let pattern = filler.pattern(&krate[block].self_ty);
            filler.fit(pattern.dereferenced(), ty)
        });
        let gives_it = match &function.signature.output {
            syn::ReturnType::Type(_, output) if is_method || !is_own => {
                let pattern = filler.pattern(output);
                // A bare `T` would fit anything, and is no source of new values.
                let mut parts = results(&pattern).filter(|part| part.head() == ty.head());
                parts.any(|part| filler.fit(part, ty))
            }
            _ => false,
        };
        if !is_method && !gives_it {
            return Err("it is for another type".into());
        }

        if is_default_method(krate, id) {
            filler.inherit(id)?;
        }
        let call = Call::filled(krate, id, filler)?;
        if call.parameter_types().any(|taken| wraps(taken, ty)) {
            return Err("it takes a larger type than it gives".into());
        }
        Ok(call)
    }

    fn filled(krate: &Crate, id: FunctionId, mut filler: Filler) -> Result<Call, String> {
        let signature = &krate[id].signature;
        check_safe(signature)?;

        let self_ty = filler.fill("Self")?;
        let mut parameters = Vec::new();
        for (position, input) in signature.inputs.iter().enumerate() {
            let written = match input {
                syn::FnArg::Receiver(receiver) => &*receiver.ty,
                syn::FnArg::Typed(typed) => &*typed.ty,
            };
            let ty = filler.input(written)?;
            let mut parameter =
                Parameter::drawn(input_name(input, position), filler.coercible(ty)?);

            let keeper = self_ty.as_ref().filter(|_| signature.receiver().is_some());
            let may_be_kept = position > 0 && keeper.is_some_and(|ty| borrows(krate, ty));
            if outlives_the_call(written, may_be_kept) {
                parameter.lend();
            }
            check_lendable(krate, written, &parameter)?;
            parameters.push(parameter);
        }

        let mut arguments = Vec::new();
        for name in signature.generics.params.iter().filter_map(parameter_name) {
            arguments.extend(filler.fill(&name)?);
        }
        let mut call = Call {
            callee: String::new(),
            self_ty,
            trait_ty: trait_type(krate, id, &mut filler)?,
            arguments,
            are_arguments_inferred: false,
            parameters,
            output: filler.result(&signature.output)?,
        };

        let mut written = (call.self_ty.iter().chain(&call.trait_ty)).chain(&call.arguments);
        if let Some(unknown) = written.find(|ty| !is_known(ty)) {
            let name = krate.write(unknown, Style::Short);
            return Err(format!("repok cannot tell which type `{name}` is"));
        }
        call.are_arguments_inferred = call.arguments.iter().all(|ty| call.shows(ty))
            && !call.parameter_types().any(may_leave_type_open);
        call.callee = call.path(krate, id, Style::Generated);
        Ok(call)
    }

    /// Whether a parameter is sure to show the compiler that a generic argument is `ty`.
    fn shows(&self, ty: &Ty) -> bool {
        // A closure is of another type than the pointer that stands for it.
        let mut is_returned = false;
        self.output.walk(&mut |part| is_returned |= part == ty);

        let is_evident = match (ty, ty.as_std()) {
            (Ty::Function { .. }, _) => !is_returned,
            (Ty::Scalar(name), _) => name == SMALL_INTEGER,
            (Ty::User(_, arguments), _) => arguments.is_empty(),
            (Ty::Tuple(ends), _) => {
                (ends.iter()).all(|end| matches!(end.as_std(), Some(("Bound", _))))
            }
            (_, Some((name, _))) => matches!(name, "String" | "DefaultHasher" | "Cursor"),
            _ => *ty == Ty::Str.borrowed(),
        };
        is_evident && self.parameter_types().any(|taken| taken == ty)
    }
}

impl Parameter {
    fn drawn(name: String, ty: Ty) -> Parameter {
        let (passing, ty) = match ty {
            _ if ty == Ty::Str.borrowed() => (Passing::Value, ty),
            Ty::Reference { mutable, target } => {
                let passing = if mutable {
                    Passing::Mutable
                } else {
                    Passing::Shared
                };
                (passing, owner_of_unsized(&target).unwrap_or(*target))
            }
            _ => (Passing::Value, ty),
        };
        Parameter { name, passing, ty }
    }

    /// Makes the reference that it takes, if it takes one, last as long as the test.
    pub(crate) fn lend(&mut self) {
        if self.passing != Passing::Value {
            self.ty = Ty::Reference {
                mutable: self.passing == Passing::Mutable,
                target: self.ty.clone().into(),
            };
            self.passing = Passing::Value;
        }
    }
}

/// A closure such as `|| Ok(0)` does not tell the type of its error.
fn may_leave_type_open(ty: &Ty) -> bool {
    matches!(ty, Ty::Function { output, .. } if matches!(output.as_std(), Some(("Option" | "Result", _))))
}

fn is_default_method(krate: &Crate, id: FunctionId) -> bool {
    let block = krate[id].parent;
    block.is_some_and(|block| is_trait_body(krate, block))
}

/// The trait that a function belongs to, with its arguments.
fn trait_type(krate: &Crate, id: FunctionId, filler: &mut Filler) -> Result<Option<Ty>, String> {
    let (Some(block), Some(path)) = (krate[id].parent, krate.trait_of(id)) else {
        return Ok(None);
    };

    let mut arguments = filler.arguments(path)?;
    if is_trait_body(krate, block) {
        let parameters = krate[block].generics.params.iter();
        for name in parameters.filter_map(parameter_name) {
            arguments.extend(filler.fill(&name)?);
        }
    }
    let segments = trait_segments(krate, krate[id].declared.module, path);
    Ok(Some(Ty::Foreign(segments, arguments)))
}

/// A result, and what it holds if it is an `Option` or a `Result`.
fn results(output: &Ty) -> impl Iterator<Item = &Ty> {
    let held = success_type(output).map(|_| output.arguments());
    [output].into_iter().chain(held.into_iter().flatten())
}

/// Whether `taken` has one of the crate's types with `ty` among its arguments. To make the one from
/// the other would lead to ever larger types.
fn wraps(taken: &Ty, ty: &Ty) -> bool {
    let mut wraps = false;
    taken.walk(&mut |part| {
        if let Ty::User(_, arguments) = part {
            for argument in arguments {
                argument.walk(&mut |inner| wraps |= inner == ty);
            }
        }
    });
    wraps
}

/// Whether a parameter is a reference that is `'static`, or that has a named lifetime and
/// `may_be_kept` by the receiver.
fn outlives_the_call(written: &syn::Type, may_be_kept: bool) -> bool {
    let syn::Type::Reference(reference) = written else {
        return false;
    };
    let lifetime = reference.lifetime.as_ref();
    lifetime.is_some_and(|lifetime| may_be_kept || lifetime.ident == "static")
}

/// What a value of one of the crate's types borrows is dropped when its test ends, so nothing may
/// keep the value for longer.
fn check_lendable(krate: &Crate, written: &syn::Type, parameter: &Parameter) -> Result<(), String> {
    let mut has_lifetime = false;
    parameter.ty.walk(&mut |part| {
        has_lifetime |= part
            .definition()
            .is_some_and(|id| functions::borrows(krate, id));
    });
    if has_lifetime && one_line(written).contains("< 'static") {
        return Err(format!("`{}` must borrow for ever", parameter.name));
    }
    Ok(())
}
