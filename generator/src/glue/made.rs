//! The code that builds a type by calling the user's functions, and not field by field.
//!
//! With `via`, one function makes the value, and the tape holds its arguments. By calls, the tape
//! holds a whole sequence: the number of a constructor and its arguments, then the same for each
//! method that changes the value, and a zero at the end.

use super::mirror::with_mirror;
use super::trial::{accepted, applied};
use crate::subject::Subject;
use crate::tokens::{append, integer, passed, type_path, verbatim};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use repok_api::call::{Call, Passing, gives};
use repok_source::scaffold::Editor;
use repok_source::ty::{Calls, Ty};
use repok_source::{Crate, FunctionId};

/// The impl of `Shape` for a type that one call makes.
pub(super) fn via(krate: &Crate, ty: &Ty, call: &Call) -> TokenStream {
    let Step { take, make, .. } = Step::of(krate, ty, call);
    shape_impl(krate, ty, quote!(#take #make))
}

/// Adds the impl of `Shape` for a type that sequences of calls make.
///
/// Each call is a function and a site of its own. If it turns out not to compile, it makes no
/// value, and the other calls are not affected.
pub(super) fn add_calls(editor: &mut Editor, subject: &Subject, ty: &Ty, calls: &Calls) {
    let krate = editor.krate;
    let path = type_path(krate, ty);
    let no_value = no_value(krate, ty);
    let mut add_function = |signature: TokenStream, bodies: Vec<TokenStream>| {
        let bodies = bodies.iter().chain([&no_value]);
        let forms = bodies.map(|body| quote!(#signature -> #path { #body }));
        append(editor, subject.home, forms);
    };

    let mut constructors: Vec<_> = calls
        .constructors
        .iter()
        .map(|&function| bodies(krate, subject, ty, function))
        .collect();
    if calls.has_default {
        constructors.push(vec![quote!(__repok::std::default::Default::default())]);
    }

    let mut constructor_arms = TokenStream::new();
    for (number, bodies) in constructors.into_iter().enumerate() {
        let name = format_ident!("__repok_new_{number}");
        add_function(quote!(fn #name(tape: &mut __repok::shape::Tape)), bodies);

        let number = integer(number);
        constructor_arms.extend(quote!(#number => #name(tape),));
    }

    let mut method_arms = TokenStream::new();
    for (number, &method) in (1usize..).zip(&calls.methods) {
        let name = format_ident!("__repok_change_{number}");
        let signature = quote!(fn #name(mut value: #path, tape: &mut __repok::shape::Tape));
        add_function(signature, bodies(krate, subject, ty, method));

        let number = integer(number);
        method_arms.extend(quote!(#number => #name(value, tape),));
    }

    let sequence = quote! {
        let mut value = match tape.index() { #constructor_arms _ => #no_value };
        loop {
            value = match tape.index() { #method_arms _ => break value };
        }
    };
    append(editor, subject.home, [shape_impl(krate, ty, sequence)]);
}

/// The forms of the function that makes a value from a tape and observes it. Different arguments
/// often make the same value, and the worker keeps one tape for each observation.
pub(super) fn dedup_key(krate: &Crate, number: usize, ty: &Ty) -> [TokenStream; 2] {
    let name = format_ident!("__repok_dedup_key_{number}");
    let signature = quote!(fn #name(__tape: &[u8], __sink: &mut __repok::observe::Sink));
    let ty = with_mirror(krate, ty);
    let function = quote! {
        #signature {
            __repok::identify!(&__repok::worker::sample::<#ty>(__tape), __sink);
        }
    };
    [function, quote!(#signature {})]
}

/// One call that makes a value, or that changes the variable `value`.
struct Step {
    /// The statements that take its arguments from the tape.
    take: TokenStream,
    /// The code that makes the call, and ends in the new value.
    make: TokenStream,
    /// The arguments for a precondition that takes each by reference.
    borrowed: Vec<TokenStream>,
    /// The same, but with a copy of each that the call takes by value.
    copied: Vec<TokenStream>,
}

impl Step {
    fn of(krate: &Crate, ty: &Ty, call: &Call) -> Step {
        let mut take = TokenStream::new();
        let mut arguments = Vec::new();
        let mut borrowed = Vec::new();
        let mut copied = Vec::new();
        for (position, parameter) in call.parameters.iter().enumerate() {
            let variable = if parameter.name == "self" {
                format_ident!("value")
            } else {
                let variable = format_ident!("__a{position}");
                let parameter_ty = with_mirror(krate, &parameter.ty);
                take.extend(quote!(let mut #variable = tape.take::<#parameter_ty>();));
                variable
            };

            arguments.push(passed(parameter.passing, &variable));
            borrowed.push(quote!(&#variable));
            copied.push(match parameter.passing {
                Passing::Value => quote!(*&#variable),
                Passing::Shared | Passing::Mutable => quote!(&#variable),
            });
        }

        let callee = verbatim(&call.callee);
        let result = quote!(#callee(#(#arguments),*));
        let make = if changes_in_place(call, ty) {
            quote!(__repok::std::mem::drop(#result); value)
        } else {
            unwrapped(krate, ty, result)
        };
        Step {
            take,
            make,
            borrowed,
            copied,
        }
    }
}

/// Whether the new value is the call's receiver, and not its result.
fn changes_in_place(call: &Call, ty: &Ty) -> bool {
    let Some(first) = call.parameters.first() else {
        return false;
    };
    first.name == "self" && (first.passing == Passing::Mutable || !gives(call, ty))
}

/// The ways to write one call of a sequence, with the precondition that guards it.
fn bodies(krate: &Crate, subject: &Subject, ty: &Ty, function: FunctionId) -> Vec<TokenStream> {
    let Ok(call) = Call::of(krate, function, Some(ty), &[]) else {
        return Vec::new();
    };
    let step = Step::of(krate, ty, &call);
    let Step { take, make, .. } = &step;
    let Some(guard) = subject.guards.get(&function) else {
        return vec![quote!(#take #make)];
    };

    let no_value = no_value(krate, ty);
    let guarded = |arguments: &[TokenStream]| {
        let is_allowed = accepted(applied(krate, guard, arguments));
        quote! {
            #take
            if !#is_allowed { return #no_value; }
            #make
        }
    };
    vec![guarded(&step.borrowed), guarded(&step.copied)]
}

/// `make` builds the value from `tape`. No tape can be written back from such a value.
fn shape_impl(krate: &Crate, ty: &Ty, make: TokenStream) -> TokenStream {
    let ty = type_path(krate, ty);
    quote! {
        impl __repok::shape::Shape<crate::__RepokVia> for #ty {
            fn write(&self, _: &mut __repok::shape::Writer) {}
            fn build(tape: &mut __repok::shape::Tape) -> Self {
                __repok::shape::made(tape, |tape| { #make })
            }
        }
    }
}

/// The value in a result that may be an `Option` or a `Result`. It panics if there is none.
fn unwrapped(krate: &Crate, ty: &Ty, result: TokenStream) -> TokenStream {
    let ty = type_path(krate, ty);
    quote!(__repok::shape::Made::<#ty>::value(#result))
}

/// An expression of the type that gives up on the tape, as a function that returned `None` would.
fn no_value(krate: &Crate, ty: &Ty) -> TokenStream {
    let path = type_path(krate, ty);
    let none = quote!(__repok::std::option::Option::<#path>::None);
    unwrapped(krate, ty, none)
}
