//! The code that builds a type by calling the user's functions, and not field by field.
//!
//! With `via`, one function makes the value, and the tape holds its arguments. By calls, the tape
//! holds a whole sequence: the number of a constructor and its arguments, then the same for each
//! method that changes the value, and a zero at the end.

use super::mirror::with_mirror;
use super::trial::{accepted, applied};
use crate::subject::Subject;
use crate::tokens::{append, integer, passed, type_path, verbatim};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use repok_api::call::Passing;
use repok_api::standard::counted_element;
use repok_api::step::{Action, Step, Steps, Yields};
use repok_source::Crate;
use repok_source::patch::SiteId;
use repok_source::scaffold::Editor;
use repok_source::ty::{Style, Ty};

/// The function of each step that makes or changes one type.
pub(super) struct StepSites {
    pub(super) ty: Ty,
    pub(super) constructors: Vec<SiteId>,
    pub(super) methods: Vec<SiteId>,
}

/// The impl of `Shape` for a type that one call makes.
pub(super) fn via(krate: &Crate, ty: &Ty, step: &Step) -> TokenStream {
    let StepCode { take, make, .. } = StepCode::of(krate, ty, step);
    shape_impl(krate, ty, quote!(#take #make))
}

/// Adds the impl of `Shape` for a type that sequences of calls make. `number` tells its functions
/// from those of other such types.
///
/// Each step is a function and a site of its own. If it turns out not to compile, it makes no
/// value, and the other steps are not affected.
pub(super) fn add_calls(
    editor: &mut Editor,
    subject: &Subject,
    ty: &Ty,
    steps: &Steps,
    number: usize,
) -> StepSites {
    let krate = editor.krate;
    let path = static_path(krate, ty);
    let no_value = no_value(krate, ty);
    let mut add_function = |signature: TokenStream, step: &Step| {
        let bodies = bodies(krate, subject, ty, step);
        let bodies = bodies.iter().chain([&no_value]);
        let forms = bodies.map(|body| quote!(#signature -> #path { #body }));
        append(editor, subject.home, forms)
    };

    let mut constructors = Vec::new();
    let mut constructor_arms = TokenStream::new();
    for (index, step) in steps.constructors.iter().enumerate() {
        let name = format_ident!("__repok_new_{number}_{index}");
        let signature = quote!(fn #name(tape: &mut __repok::shape::Tape));
        constructors.push(add_function(signature, step));

        let index = integer(index);
        constructor_arms.extend(quote!(#index => #name(tape),));
    }

    let mut methods = Vec::new();
    let mut method_arms = TokenStream::new();
    for (index, step) in (1usize..).zip(&steps.methods) {
        let name = format_ident!("__repok_change_{number}_{index}");
        let signature = quote!(fn #name(mut value: #path, tape: &mut __repok::shape::Tape));
        methods.push(add_function(signature, step));

        let index = integer(index);
        method_arms.extend(quote!(#index => #name(value, tape),));
    }

    let sequence = quote! {
        let mut value = match tape.index() { #constructor_arms _ => #no_value };
        loop {
            value = match tape.index() { #method_arms _ => break value };
        }
    };
    append(editor, subject.home, [shape_impl(krate, ty, sequence)]);
    StepSites {
        ty: ty.clone(),
        constructors,
        methods,
    }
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

/// The code of one step, which makes a value or changes the variable `value`.
struct StepCode {
    /// The statements that take its arguments from the tape.
    take: TokenStream,
    /// The code that takes the step, and ends in the new value.
    make: TokenStream,
    /// The arguments for a precondition that takes each by reference.
    borrowed: Vec<TokenStream>,
    /// The same, but with a copy of each that the step takes by value.
    copied: Vec<TokenStream>,
}

impl StepCode {
    fn of(krate: &Crate, ty: &Ty, step: &Step) -> StepCode {
        let mut variables: Vec<(Ident, Passing)> = Vec::new();
        variables.extend(
            step.receiver
                .map(|passing| (format_ident!("value"), passing)),
        );

        let mut take = TokenStream::new();
        for (position, parameter) in step.parameters.iter().enumerate() {
            let variable = format_ident!("__a{position}");
            let parameter_ty = with_mirror(krate, &parameter.ty);
            take.extend(quote!(let mut #variable = tape.take::<#parameter_ty>();));
            variables.push((variable, parameter.passing));
        }

        let mut arguments = Vec::new();
        let mut borrowed = Vec::new();
        let mut copied = Vec::new();
        for (variable, passing) in &variables {
            arguments.push(passed(*passing, variable));
            borrowed.push(quote!(&#variable));
            copied.push(match passing {
                Passing::Value => quote!(*&#variable),
                Passing::Shared | Passing::Mutable => quote!(&#variable),
            });
        }

        let result = result(krate, ty, step, &arguments);
        let make = match step.yields {
            Yields::Value => result,
            Yields::Some | Yields::Ok { .. } => unwrapped(krate, ty, result),
            Yields::Err { .. } => unwrapped(krate, ty, quote!(#result.err())),
            Yields::Receiver => quote!(__repok::std::mem::drop(#result); value),
        };
        StepCode {
            take,
            make,
            borrowed,
            copied,
        }
    }
}

/// The expression that takes a step on these arguments.
fn result(krate: &Crate, ty: &Ty, step: &Step, arguments: &[TokenStream]) -> TokenStream {
    let path = verbatim(step.path(krate, ty, Style::Generated));
    match step.action {
        Action::Associated(_) if *ty == counted_element() => {
            quote!(__repok::drops::element(#(#arguments),*))
        }
        Action::Call(..) | Action::Associated(_) => quote!(#path(#(#arguments),*)),
        Action::Constant(_) | Action::FreeConstant(_) | Action::Written(_) => path,
        Action::Field(..) => {
            let no_value = no_value(krate, ty);
            quote!(match #(#arguments)* { #path(field) => field, _ => #no_value })
        }
        Action::Method(_) => quote!(#(#arguments)*.#path()),
        Action::Variant(..) => {
            let fields = step.parameters.iter().map(|field| verbatim(&field.name));
            quote!((#path { #(#fields: #arguments),* }))
        }
    }
}

/// The ways to write one step of a sequence, with the precondition that guards it.
fn bodies(krate: &Crate, subject: &Subject, ty: &Ty, step: &Step) -> Vec<TokenStream> {
    let code = StepCode::of(krate, ty, step);
    let StepCode { take, make, .. } = &code;
    let Some(guard) = step.function().and_then(|id| subject.guards.get(&id)) else {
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
    vec![guarded(&code.borrowed), guarded(&code.copied)]
}

/// `make` builds the value from `tape`. No tape can be written back from such a value.
fn shape_impl(krate: &Crate, ty: &Ty, make: TokenStream) -> TokenStream {
    let ty = static_path(krate, ty);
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

/// A made value can borrow from nothing but a literal.
fn static_path(krate: &Crate, ty: &Ty) -> TokenStream {
    verbatim(krate.write(ty, Style::Static))
}
