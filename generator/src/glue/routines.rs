//! The functions by which the worker runs one routine, and the user's conditions on it.
//!
//! For `Set::insert(&mut self, key: u8) -> bool`, the one that runs a test is in effect:
//!
//! ```text
//! let mut set = trial.input(0);
//! let mut key = trial.input(1);
//! {
//!     trial.enter();                        // Probes and mutants are on from here…
//!     let result = Set::insert(&mut set, key);
//!     trial.leave();                        // …to here.
//!     trial.postcondition(|| …);
//!     consume!(result, &mut trial.sink);
//! }
//! trial.checker(0, || set.rep_ok());
//! if trial.is_sound() { look!(&set, &mut trial.sink); }
//! ```
//!
//! The result may borrow from the inputs, so it ends with its block before they are checked.

use super::mirror::with_mirror;
use super::observing::{drawn_result, has_visible_state};
use super::trial::{accepted, applied, check_function, trial_function};
use crate::subject::{Format, Law, Parameter, Routine, Subject};
use crate::tokens::{integer, passed, type_path, verbatim};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use repok_api::call::{Passing, gives};
use repok_api::code::Code;
use repok_model::finding::Kind;
use repok_source::Crate;
use repok_source::ty::{Coverage, Ty};

/// Writes the functions for one routine. Each public method gives the forms of one site.
pub(super) struct RoutineGlue<'a> {
    krate: &'a Crate,
    subject: &'a Subject,
    routine: &'a Routine,
    /// The routine's position in the subject.
    number: usize,
}

/// A set of variables that hold a test's inputs.
#[derive(Clone, Copy)]
enum Inputs {
    /// Those that the routine is given.
    Given,
    /// A second set, built from the same tapes, which shows a postcondition what they were before.
    Old,
}

/// How long a result may live. Only the compiler can tell, so both are tried.
#[derive(Clone, Copy)]
enum Lifetime {
    /// The runtime can keep it, to compare it with a mutant's result by `PartialEq`.
    Static,
    /// It borrows from the inputs.
    Borrowed,
}

impl<'a> RoutineGlue<'a> {
    pub(super) fn new(krate: &'a Crate, subject: &'a Subject, number: usize) -> RoutineGlue<'a> {
        RoutineGlue {
            krate,
            subject,
            routine: &subject.routines[number],
            number,
        }
    }

    /// Runs a test: calls the routine, checks its contract, and observes what it did.
    pub(super) fn run(&self) -> Vec<TokenStream> {
        let postconditions = match &self.routine.post {
            Some(code) => self.postconditions(code),
            None => vec![TokenStream::new()],
        };

        // A written test has no original to compare with, so it could not use a kept result.
        let lifetimes: &[Lifetime] = match self.subject.coverage {
            Coverage::Exhaustive => &[Lifetime::Static, Lifetime::Borrowed],
            Coverage::Drawn => &[Lifetime::Borrowed],
        };

        let mut bodies = Vec::new();
        for &lifetime in lifetimes {
            for postcondition in &postconditions {
                bodies.push(self.run_body(postcondition, lifetime));
            }
        }
        trial_function(self.name("run"), bodies)
    }

    /// Tells whether the routine's precondition admits a test.
    pub(super) fn precondition(&self) -> Vec<TokenStream> {
        let bodies = self.applying(self.routine.pre.as_ref(), |answer| {
            let holds = accepted(answer);
            quote!(__trial.precondition(|| #holds);)
        });
        trial_function(self.name("pre"), bodies)
    }

    /// Observes what the function of the `fn:` criterion gives for a test.
    pub(super) fn class(&self, code: Option<&Code>) -> Vec<TokenStream> {
        let observe = |class| quote!(__repok::consume!(borrows #class, &mut __trial.sink););
        trial_function(self.name("class"), self.applying(code, observe))
    }

    /// Tells whether inputs that no search found, such as edited ones, are a test.
    ///
    /// They are never dropped, since an invalid value may not be safe to drop.
    pub(super) fn accepts(&self) -> Vec<TokenStream> {
        let mut variables = Vec::new();
        let mut checks = Vec::new();
        for (position, parameter) in self.parameters() {
            let variable = Inputs::Given.variable(position);
            for &checker in &self.subject.inputs[parameter.input].checkers {
                let check = check_function(checker);
                checks.push(quote!(#check(&*#variable)));
            }
            variables.push(variable);
        }

        let build = self.build(Inputs::Given);
        let mut body = quote! {
            #build
            #(let #variables = __repok::std::mem::ManuallyDrop::new(#variables);)*
            __trial.precondition(|| #(#checks &&)* true);
        };
        if self.routine.pre.is_some() {
            let precondition = self.name("pre");
            body.extend(quote!(#precondition(__trial);));
        }
        trial_function(self.name("accepts"), [body])
    }

    /// Calls the routine on the search's candidate, if its branches are to prune that search.
    pub(super) fn on_candidate(&self) -> Vec<TokenStream> {
        let mut bodies = Vec::new();
        if let Ok(watched) = self.subject.watched_parameter(self.routine) {
            bodies.push(self.on_candidate_body(watched));
        }

        // A routine that cannot be called so ends as if it had panicked, which prunes nothing.
        bodies.push(quote!(__repok::reject::now();));
        trial_function(self.name("candidate"), bodies)
    }

    fn name(&self, job: &str) -> Ident {
        format_ident!("__repok_{job}_{}", self.number)
    }

    fn parameters(&self) -> impl Iterator<Item = (usize, &'a Parameter)> + use<'a> {
        self.routine.parameters.iter().enumerate()
    }

    /// The expression that builds the value of one parameter from the test's tape.
    fn input(&self, position: usize) -> TokenStream {
        let input = &self.subject.inputs[self.routine.parameters[position].input];
        let ty = with_mirror(self.krate, &input.ty);
        let position = integer(position);
        quote!(__trial.input::<#ty>(#position))
    }

    /// The statements that build all the inputs.
    fn build(&self, inputs: Inputs) -> TokenStream {
        let positions = 0..self.routine.parameters.len();
        let variables = positions.clone().map(|position| inputs.variable(position));
        let values = positions.map(|position| self.input(position));
        quote!(#(let mut #variables = #values;)*)
    }

    /// The two ways to hand the inputs to the user's code: all by reference, or else by value where
    /// the routine takes them so.
    fn argument_lists(&self, inputs: Inputs) -> [Vec<TokenStream>; 2] {
        let mut borrowed = Vec::new();
        let mut as_taken = Vec::new();
        for (position, parameter) in self.parameters() {
            let variable = inputs.variable(position);
            borrowed.push(quote!(&#variable));
            as_taken.push(match parameter.passing {
                Passing::Value => quote!(#variable),
                Passing::Shared | Passing::Mutable => quote!(&#variable),
            });
        }
        [borrowed, as_taken]
    }

    /// The ways to build the inputs, apply `code` to them, and `report` what it gives.
    fn applying(
        &self,
        code: Option<&Code>,
        report: impl Fn(TokenStream) -> TokenStream,
    ) -> Vec<TokenStream> {
        let Some(code) = code else {
            return Vec::new();
        };

        let build = self.build(Inputs::Given);
        let bodies = self.argument_lists(Inputs::Given).map(|arguments| {
            let report = report(applied(self.krate, code, &arguments));
            quote!(#build #report)
        });
        bodies.into()
    }

    /// The ways to check a postcondition. It takes the inputs as they were, then those that were
    /// passed by `&mut` as they are, and last the result, by reference or copied.
    fn postconditions(&self, code: &Code) -> Vec<TokenStream> {
        let mut changed = Vec::new();
        for (position, parameter) in self.parameters() {
            if parameter.can_change && parameter.passing == Passing::Mutable {
                let variable = Inputs::Given.variable(position);
                changed.push(quote!(&#variable));
            }
        }

        let build_old = self.build(Inputs::Old);
        let mut ways = Vec::new();
        for old in self.argument_lists(Inputs::Old) {
            for result in [quote!(&__result), quote!(*&__result)] {
                let arguments = [&old[..], &changed[..], &[result]].concat();
                let holds = accepted(applied(self.krate, code, &arguments));
                ways.push(quote! {
                    #build_old
                    __trial.postcondition(|| #holds);
                });
            }
        }
        ways
    }

    fn run_body(&self, postcondition: &TokenStream, lifetime: Lifetime) -> TokenStream {
        let mut arguments = Vec::new();
        let mut check_states = TokenStream::new();
        let mut observe_states = TokenStream::new();
        for (position, parameter) in self.parameters() {
            let variable = Inputs::Given.variable(position);
            arguments.push(passed(parameter.passing, &variable));
            if parameter.can_change {
                let state = quote!(&#variable);
                check_states.extend(self.check(parameter.input, &state));
                observe_states.extend(self.show_to_solver(&state));
                observe_states.extend(self.observe(parameter.input, &state));
            }
        }

        // Calls that make a drawn value are part of its test, so they meet the mutant too. A fault
        // in `insert` may show only in what `get` gives afterwards. So do the calls that look at it.
        let is_drawn = self.subject.coverage == Coverage::Drawn;
        let enter_if_drawn = is_drawn.then(|| quote!(__trial.enter();));

        let counts_drops = matches!(&self.routine.law, Some(law) if law.kind == Kind::Drop);
        let count_drops = counts_drops.then(|| quote!(__trial.count_drops();));

        let build = self.build(Inputs::Given);
        let call = self.call(&arguments);
        let show_result = self.show_to_solver(&quote!(&__result));
        let check_result = self.check_within(&self.routine.call.output, &quote!(&__result));
        let observe_result = self.observe_result(lifetime);
        quote! {
            #count_drops
            #enter_if_drawn
            #build
            {
                __trial.enter();
                let __result = #call;
                __trial.leave();
                #show_result
                #check_result
                #postcondition
                if !__trial.is_sound() { return; }
                #observe_result
            }
            #check_states
            #enter_if_drawn
            #observe_states
        }
    }

    fn call(&self, arguments: &[TokenStream]) -> TokenStream {
        if let Some(law) = &self.routine.law {
            return self.check_law(law, arguments);
        }
        if let (Some(start), Some(midrun)) = (&self.routine.start, &self.subject.midrun) {
            return super::midrun::call(self.krate, midrun, start, arguments);
        }

        let callee = verbatim(&self.routine.call.callee);
        let call = quote!(#callee(#(#arguments),*));
        match self.routine.format {
            None => call,
            Some(Format::Receiver(string)) => {
                quote!(__repok::std::format!(#string, #(#arguments),*))
            }
            Some(Format::Rounded(_)) => quote!({
                let __float = #call;
                __trial.show_to_solver(&__float);
                __repok::std::format!("{:.6}", __float)
            }),
        }
    }

    /// A law is written as a test would write it, so it gets the names that a test has.
    fn check_law(&self, law: &Law, arguments: &[TokenStream]) -> TokenStream {
        let parameters = self.parameters();
        let names = parameters.map(|(_, parameter)| verbatim(&parameter.name));
        let code = verbatim(&law.code);
        quote! {
            (|| {
                __repok::prelude!();
                #(let #names = #arguments;)*
                #code
            })()
        }
    }

    /// The solver compares results only to tell a mutant from the original, on drawn values.
    fn show_to_solver(&self, reference: &TokenStream) -> Option<TokenStream> {
        let is_drawn = self.subject.coverage == Coverage::Drawn;
        is_drawn.then(|| quote!(__trial.show_to_solver(#reference);))
    }

    /// `watched` is the position of the parameter that gets the candidate.
    fn on_candidate_body(&self, watched: usize) -> TokenStream {
        let candidate_ty = type_path(self.krate, &self.subject.inputs[0].ty);
        let mut build = TokenStream::new();
        let mut arguments = Vec::new();
        for (position, parameter) in self.parameters() {
            // The candidate comes as a reference already.
            let (value, passing) = if position != watched {
                (self.input(position), parameter.passing)
            } else if parameter.can_change {
                let candidate = quote!(__trial.candidate_mut::<#candidate_ty>());
                (candidate, Passing::Value)
            } else {
                let candidate = quote!(__trial.candidate::<#candidate_ty>());
                (candidate, Passing::Value)
            };

            let variable = Inputs::Given.variable(position);
            build.extend(quote!(let mut #variable = #value;));
            arguments.push(passed(passing, variable));
        }

        let callee = verbatim(&self.routine.call.callee);
        quote! {
            #build
            __trial.enter();
            __repok::consume!(borrows #callee(#(#arguments),*), &mut __trial.sink);
            __trial.leave();
        }
    }

    /// The input that has this type, if it is one of the crate's own.
    fn input_of(&self, ty: &Ty) -> Option<usize> {
        if !matches!(ty, Ty::User(..)) {
            return None;
        }
        self.subject.inputs.iter().position(|input| input.ty == *ty)
    }

    /// Runs the checkers of an input on the value behind a reference.
    fn check(&self, input: usize, reference: &TokenStream) -> TokenStream {
        let checkers = &self.subject.inputs[input].checkers;
        let numbers = checkers.iter().map(|&checker| integer(checker));
        let checks = checkers.iter().map(|&checker| check_function(checker));
        quote!(#(__trial.checker(#numbers, || #checks(#reference));)*)
    }

    /// Checks each value of a checked type in a result, however the standard library wraps it.
    fn check_within(&self, ty: &Ty, reference: &TokenStream) -> TokenStream {
        if let Some(input) = self.input_of(ty) {
            return self.check(input, reference);
        }

        let mut checks = TokenStream::new();
        match (ty, ty.as_std()) {
            (Ty::Tuple(items), _) => {
                for (position, item) in items.iter().enumerate() {
                    let position = integer(position);
                    checks.extend(self.check_within(item, &quote!(&(#reference).#position)));
                }
            }
            (Ty::Array(item, _), _) => checks.extend(self.check_items(item, reference)),
            (_, Some(("Box" | "Rc" | "Arc", [target]))) => {
                checks.extend(self.check_within(target, &quote!(&**#reference)));
            }
            (_, Some(("Option" | "Vec" | "VecDeque", [item]))) => {
                checks.extend(self.check_items(item, reference));
            }
            // An alias such as `io::Result<T>` names no type of error.
            (_, Some(("Result", [ok, errors @ ..]))) => {
                for error in errors {
                    checks.extend(self.check_items(error, &quote!((#reference).as_ref().err())));
                }
                checks.extend(self.check_items(ok, reference));
            }
            _ => {}
        }
        checks
    }

    /// `items` is an expression that yields references to values of the type `item`.
    fn check_items(&self, item: &Ty, items: &TokenStream) -> TokenStream {
        let checks = self.check_within(item, &quote!(__item));
        if checks.is_empty() {
            return checks;
        }
        quote!(for __item in #items { #checks })
    }

    /// Observes a value of an input, unless a check has failed: looking at it may then be unsafe.
    fn observe(&self, input: usize, reference: &TokenStream) -> TokenStream {
        let observer = if has_visible_state(self.subject, input) {
            quote!(__repok_observe)
        } else {
            quote!(__repok::look!)
        };
        quote!(if __trial.is_sound() { #observer(#reference, &mut __trial.sink); })
    }

    fn observe_result(&self, lifetime: Lifetime) -> TokenStream {
        let subject = self.subject;
        let call = &self.routine.call;
        if self.routine.start.is_some() {
            // Its result goes to the crate's test, which is stopped there.
            return quote!(__repok::look!(&(), &mut __trial.sink););
        }
        if let Some(input) = self.input_of(&call.output)
            && has_visible_state(subject, input)
        {
            return self.observe(input, &quote!(&__result));
        }
        if subject.observers.is_some()
            && let Some(ty) = &subject.ty
            && gives(&call.output, ty)
        {
            return observe_wrapped_state(&call.output);
        }

        // The trial is entered again, since an iterator runs the routine's code as it is drained.
        let sink = quote!(&mut __trial.sink);
        let observe = match (subject.coverage, lifetime) {
            (Coverage::Drawn, _) => drawn_result(&call.output, sink),
            (_, Lifetime::Static) => quote!(__repok::consume!(__result, #sink)),
            (_, Lifetime::Borrowed) => quote!(__repok::consume!(borrows __result, #sink)),
        };
        quote! {
            __trial.enter();
            #observe;
            __trial.leave();
        }
    }
}

impl Inputs {
    fn variable(self, position: usize) -> Ident {
        match self {
            Inputs::Given => format_ident!("__p{position}"),
            Inputs::Old => format_ident!("__old{position}"),
        }
    }
}

/// Observes an `Option` or a `Result` of the subject's type by the visible state of what it holds.
fn observe_wrapped_state(output: &Ty) -> TokenStream {
    let is_option = matches!(output.as_std(), Some(("Option", _)));
    let variant = if is_option {
        quote!(__repok::std::option::Option::Some)
    } else {
        quote!(__repok::std::result::Result::Ok)
    };
    quote! {
        match __result {
            #variant(__value) => __repok_observe(&__value, __trial.sink.wrapped(#is_option)),
            __other => __repok::consume!(borrows __other.map(|_| ()), &mut __trial.sink)
        }
    }
}
