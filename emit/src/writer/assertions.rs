//! Writes the assertions on what a routine gave, and on the state that it left.
//!
//! The subject's type may have a visible state: what `--observe` or its public observers give. Then
//! that is asserted, and not its fields. Any other value is left to `values`.

use super::Writer;
use super::actual::Actual;
use crate::literal::{self, literals};
use repok_api::call::Passing;
use repok_api::checker::Checker;
use repok_api::code::Code;
use repok_api::observers::Observer;
use repok_model::observed::Observed;
use repok_source::syntax::one_line;
use repok_source::ty::{Style, Ty};

/// A float that was observed to six decimal places lies within this of what was seen.
const TOLERANCE: &str = "1e-6";

impl<'a> Writer<'a, '_> {
    /// Makes a call that returns a `ty`, and asserts its result.
    pub(super) fn assert_result(&mut self, ty: &Ty, call: &str, result: &'a Observed) {
        let actual = Actual::value(call, Some(ty));
        match result {
            Observed::Opaque => self.discard(&actual),
            _ if self.has_visible_state(ty) => {
                let variable = self.bind(actual, "result");
                self.assert_state(ty, &variable.code, result);
            }
            Observed::Wrapped(variant @ ("Some" | "Ok"), state) if self.wraps_observers(ty) => {
                let unwrapped = actual.then(self.unwrapping(Some(ty), variant));
                let variable = self.bind(Actual::value(unwrapped, None), "result");
                self.assert_state(ty.arguments()[0], &variable.code, state);
            }
            Observed::Wrapped(variant, _) if self.is_hidden(result) => {
                self.assert_true(&actual.then(&format!(".is_{}()", variant.to_lowercase())));
            }
            _ if self.is_hidden(result) => self.discard(&actual),
            _ => self.assert_value(actual, result),
        }
    }

    /// Makes a call that returns a float of this type. `result` is its rounded text.
    pub(super) fn assert_close(&mut self, float: &str, call: &str, result: &Observed) {
        let rounded = literal::unescaped(result).unwrap_or_default();
        let expected = format!("{:?}", rounded.parse::<f64>().unwrap_or(f64::NAN));

        match literal::scalar(float, &expected) {
            None => self.assert_true(&format!("{call}.is_nan()")),
            Some(infinity) if infinity != expected => self.assert_equal(call, &infinity),
            Some(zero) if zero.trim_start_matches('-') == "0.0" => {
                self.assert_true(&format!("{call}.abs() < {TOLERANCE}"))
            }
            Some(_) => {
                let difference = match expected.strip_prefix('-') {
                    Some(magnitude) => format!("{call} + {magnitude}"),
                    None => format!("{call} - {expected}"),
                };
                self.assert_true(&format!("({difference}).abs() < {TOLERANCE}"))
            }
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
        } else if !self.is_hidden(state) {
            self.assert_value(Actual::place(variable, Some(ty)), state);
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
            if let Observed::Record(number, _) = part
                && let Some(&(id, variant)) = self.setting.glue.variants.get(*number)
            {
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
        let variable = self.bind(Actual::value(format!("{{ {observe} }}"), None), "state");

        // Nothing else uses the variable, so an iterator in it may be used up.
        self.assert_value(Actual::value(variable.code, None), state);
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
            && let Some(expected) = literals(self.setting, std::iter::repeat(ty), results)
            && !expected.is_empty()
            && !matches!(ty.as_std(), Some(("String" | "Vec" | "Cow" | "Box", _)))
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
}
