//! Writes the assertions on what a routine gave, and on the state that it left.
//!
//! Each value is asserted in the plainest way that will compile:
//!
//! 1. A value of a plain type is compared with a literal.
//! 2. The subject's type may have a visible state: what `--observe` or its public observers give.
//!    Then that is asserted, and not its fields.
//! 3. Any other value is compared by its text, which the helpers of `show` write.

use super::Writer;
use crate::literal::{literals, quoted, whole_literal};
use crate::show;
use repok_api::call::Passing;
use repok_api::checker::Checker;
use repok_api::code::Code;
use repok_api::observers::Observer;
use repok_model::observed::{Observed, Source};
use repok_source::syntax::one_line;
use repok_source::ty::{Style, Ty};

impl<'a> Writer<'a, '_> {
    /// Makes a call that returns a `ty`, and asserts its result.
    pub(super) fn assert_result(&mut self, ty: &Ty, call: &str, result: &'a Observed) {
        if let Some(expected) = whole_literal(ty, result) {
            return self.assert_literal(call, &expected);
        }

        match result {
            Observed::Opaque => self.push(format!("let _ = {call};")),
            _ if self.has_visible_state(ty) => {
                self.push(format!("let result = {call};"));
                self.assert_state(ty, "result", result);
            }
            Observed::Wrapped(variant @ ("Some" | "Ok"), state) if self.wraps_observers(ty) => {
                self.push(format!("let result = {};", unwrapped(call, variant)));
                self.assert_state(ty.arguments()[0], "result", state);
            }
            Observed::None => self.push(format!("assert!({call}.is_none());")),
            Observed::Wrapped(variant, _) if self.is_hidden(result) => {
                self.push(format!("assert!({call}.is_{}());", variant.to_lowercase()));
            }
            _ if self.is_hidden(result) => self.push(format!("let _ = {call};")),
            _ => self.assert_unwrapped(Some(ty), call, result),
        }
    }

    /// Asserts the state of a variable of the type `ty`.
    pub(super) fn assert_state(&mut self, ty: &Ty, variable: &str, state: &'a Observed) {
        if self.has_visible_state(ty) {
            // The visible state does not imply the invariant, as the fields would.
            self.assert_checkers(variable);
            match &self.setting.subject.observe {
                Some(code) => self.assert_observed_by(code, variable, state),
                None => self.assert_observers(variable, state),
            }
        } else if let Some(expected) = whole_literal(ty, state) {
            self.assert_equal(variable, &expected);
        } else if !self.is_hidden(state) && *state != Observed::Opaque {
            self.assert_text(Some(ty), variable, state);
        }
    }

    fn has_visible_state(&self, ty: &Ty) -> bool {
        self.is_subject(ty) && (self.setting.subject.observe.is_some() || self.case.is_public)
    }

    /// Whether an `Option` or a `Result` holds a type whose public observers stand for its state.
    fn wraps_observers(&self, ty: &Ty) -> bool {
        let has_observers = self.case.is_public && self.setting.subject.observe.is_none();
        has_observers && matches!(ty.arguments().first(), Some(inner) if self.is_subject(inner))
    }

    /// Whether this is a public test, and would have to name private fields to write a value.
    fn is_hidden(&self, value: &Observed) -> bool {
        if !self.case.is_public {
            return false;
        }

        let mut is_hidden = false;
        value.walk(&mut |part| {
            if let Observed::Record(number, _) = part {
                let (id, variant) = self.setting.glue.variants[*number];
                let fields = &self.setting.krate[id].variants()[variant].fields;
                is_hidden |= fields.iter().any(|field| !field.is_public);
            }
        });
        is_hidden
    }

    /// Runs those checkers of the subject's type that the test can call.
    fn assert_checkers(&mut self, variable: &str) {
        let krate = self.setting.krate;
        let subject = self.setting.subject;
        for &number in &subject.inputs[0].checkers {
            let checker = &subject.checkers[number];
            if !self.can_call(checker) {
                continue;
            }

            let function = &krate[checker.function];
            let path = match krate.owner(checker.function) {
                Some(owner) => {
                    let owner = krate.item_name(&krate[owner].declared, Style::Qualified);
                    format!("{owner}::{}", function.declared.name)
                }
                None => krate.item_name(&function.declared, Style::Qualified),
            };
            let call = format!("{path}(&{variable})");
            let output = one_line(&function.signature.output);
            self.push(match output.as_str() {
                "" => format!("{call};"),
                "-> bool" => format!("assert!({call});"),
                _ => format!("assert!({call}.is_ok());"),
            });
        }
    }

    fn can_call(&self, checker: &Checker) -> bool {
        let krate = self.setting.krate;
        let declared = &krate[checker.function].declared;
        let is_in_crate = checker.closure.is_none() && !krate[declared.file].is_helper;

        let is_visible = if self.setting.library.is_some() {
            let is_method = krate.owner(checker.function).is_some();
            declared.is_public && krate.is_product(checker.function) && is_method
        } else {
            let mut above = krate.ancestors(self.setting.subject.home);
            above.any(|module| module == declared.module)
        };
        is_in_crate && is_visible && checker.passing == Passing::Shared
    }

    /// Asserts what the code of `--observe` gives for a variable.
    fn assert_observed_by(&mut self, code: &Code, variable: &str, state: &'a Observed) {
        let observe = code.inlined(self.setting.krate, &[format!("&{variable}")]);
        self.push(format!("let state = {{ {observe} }};"));
        self.assert_unwrapped(None, "state", state);
    }

    /// `state` is a tuple of the results of each call of each observer.
    fn assert_observers(&mut self, variable: &str, state: &'a Observed) {
        let mut remaining: &[Observed] = match state {
            Observed::Tuple(results) => results,
            _ => &[],
        };
        for observer in self.setting.observers {
            let count = observer.calls().len();
            let results = remaining.split_off(..count).unwrap_or_default();
            self.assert_observer(observer, variable, results);
        }
    }

    fn assert_observer(&mut self, observer: &Observer, variable: &str, results: &'a [Observed]) {
        let ty = &observer.call.output;

        // Several plain results make one assertion, as in
        // `assert_eq!([0, 1].map(|n| set.contains(n)), [true, false])`.
        if let Some(arguments @ [_, _, ..]) = observer.arguments.as_deref()
            && let Some(expected) = literals(std::iter::repeat(ty), results)
            && !expected.is_empty()
        {
            let passing = observer.call.parameters[1].passing;
            let call = self.call_observer(observer, variable, format!("{}n", passing.prefix()));
            let actual = format!("{arguments:?}.map(|n| {call})");
            return self.assert_equal(&actual, &format!("[{}]", expected.join(", ")));
        }

        for (argument, result) in observer.calls().into_iter().zip(results) {
            let says_nothing = matches!(result, Observed::Panicked | Observed::Opaque);
            if !says_nothing && !self.is_hidden(result) {
                let call = self.call_observer(observer, variable, argument);
                self.assert_result(ty, &call, result);
            }
        }
    }

    /// `argument` is left out if the observer takes none.
    fn call_observer(&self, observer: &Observer, variable: &str, argument: String) -> String {
        let arguments = [format!("&{variable}"), argument];
        let arguments = &arguments[..observer.call.parameters.len()];
        self.call(observer.function, &observer.call, variable, arguments)
    }

    /// Asserts what is inside any `Option`s and `Result`s, which uses the value up. Its type may
    /// not be known.
    fn assert_unwrapped(&mut self, ty: Option<&Ty>, value: &str, observed: &'a Observed) {
        if let Some(expected) = ty.and_then(|ty| whole_literal(ty, observed)) {
            return self.assert_literal(value, &expected);
        }
        let Observed::Wrapped(variant, inner) = observed else {
            return self.assert_text(ty, value, observed);
        };

        if matches!(**inner, Observed::Opaque) || **inner == Observed::Tuple(Vec::new()) {
            return self.push(format!("assert!({value}.is_{}());", variant.to_lowercase()));
        }
        let inner_ty = ty.map(|ty| type_within(ty, variant));
        self.assert_unwrapped(inner_ty, &unwrapped(value, variant), inner);
    }

    /// Asserts that a value has the text that was observed.
    fn assert_text(&mut self, ty: Option<&Ty>, value: &str, observed: &'a Observed) {
        let krate = self.setting.krate;
        let actual = match observed {
            Observed::None => return self.push(format!("assert!({value}.is_none());")),
            Observed::List(Source::Drained, items) => show::text_of_iterator(value, items),
            _ => show::text_behind(krate, &format!("&{value}"), observed),
        };
        self.shown.add(ty, observed);

        let expected = observed.text(&self.setting.glue.records, false);
        self.assert_equal(&actual, &quoted(&expected));
    }

    fn assert_literal(&mut self, actual: &str, expected: &str) {
        match expected {
            "()" => self.push(format!("{actual};")),
            "true" => self.push(format!("assert!({actual});")),
            "false" => self.push(format!("assert!(!{actual});")),
            _ => self.assert_equal(actual, expected),
        }
    }

    fn assert_equal(&mut self, actual: &str, expected: &str) {
        self.push(format!("assert_eq!({actual}, {expected});"));
    }
}

/// An expression for what a `Some`, an `Ok` or an `Err` holds. A `Result` goes by way of an
/// `Option`, since its own `unwrap` needs `Debug` of the other side.
fn unwrapped(value: &str, variant: &str) -> String {
    match variant {
        "Ok" => format!("{value}.ok().unwrap()"),
        "Err" => format!("{value}.err().unwrap()"),
        _ => format!("{value}.unwrap()"),
    }
}

/// The type of what a `Some`, an `Ok` or an `Err` holds. Where that is not known, as behind an alias
/// of another crate, it is the whole type.
fn type_within<'t>(ty: &'t Ty, variant: &str) -> &'t Ty {
    match ty.as_std() {
        Some(("Option" | "Result", arguments)) => {
            arguments.get(usize::from(variant == "Err")).unwrap_or(ty)
        }
        _ => ty,
    }
}
