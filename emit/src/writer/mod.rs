//! Writes the body of one test: its inputs, the call of its routine, and then its assertions.

mod assertions;
mod inputs;
mod owners;

use crate::show::Shown;
use crate::{Case, Setting};
use repok_api::call::Call;
use repok_api::functions::is_shadowed;
use repok_generator::subject::{Format, Routine};
use repok_model::observed::DRAIN_LIMIT;
use repok_source::FunctionId;
use repok_source::ty::{Style, Ty};

/// The body of a test. The values that it compares by their text are added to `shown`.
pub(crate) fn statements<'a>(
    setting: Setting<'a>,
    case: &'a Case,
    shown: &mut Shown<'a>,
) -> String {
    let mut writer = Writer {
        setting,
        case,
        shown,
        statements: Vec::new(),
    };
    writer.write_body();
    owners::with_owners(writer.statements).join("\n")
}

struct Writer<'a, 'file> {
    setting: Setting<'a>,
    case: &'a Case,
    shown: &'file mut Shown<'a>,
    /// The body so far.
    statements: Vec<String>,
}

impl Writer<'_, '_> {
    fn write_body(&mut self) {
        let case = self.case;
        let subject = self.setting.subject;
        let routine = &subject.routines[case.routine];

        let mut variables = Vec::new();
        let mut arguments = Vec::new();
        for (parameter, value) in routine.parameters.iter().zip(&case.inputs) {
            let input = self.write_input(routine, parameter, value);
            variables.push(input.variable);
            arguments.push(input.argument);
        }

        if let Some(law) = &routine.law {
            return self.push(law.code.clone());
        }

        let receiver = variables.first().map_or("", String::as_str);
        let call = self.call_routine(routine, receiver, &arguments);
        if case.should_panic() {
            return self.run_to_the_end(&routine.call.output, &call);
        }

        self.assert_result(&routine.call.output, &call, &case.observed[0]);
        let parameters = routine.parameters.iter().zip(&variables);
        let changed = parameters.filter(|(parameter, _)| parameter.can_change);
        for ((parameter, variable), state) in changed.zip(&case.observed[1..]) {
            self.assert_state(&subject.inputs[parameter.input].ty, variable, state);
        }
    }

    /// Makes a call that is to fail. An iterator may do that only as it is drained.
    fn run_to_the_end(&mut self, output: &Ty, call: &str) {
        let is_iterator = match output {
            Ty::User(id, _) => self.setting.krate.implements(*id, "Iterator"),
            Ty::Other(text) => {
                text.starts_with("impl")
                    && text.contains("Iterator")
                    && !text.contains("IntoIterator")
            }
            _ => false,
        };
        if is_iterator {
            self.push(format!("{call}.take({DRAIN_LIMIT}).for_each(drop);"));
        } else {
            self.push(format!("let _ = {call};"));
        }
    }

    /// The expression whose value a test of this routine asserts.
    fn call_routine(&self, routine: &Routine, receiver: &str, arguments: &[String]) -> String {
        let call = || self.call(routine.function, &routine.call, receiver, arguments);
        match routine.format {
            None => call(),
            Some(Format::Receiver(string)) => format!("format!({string:?}, {receiver})"),
            Some(Format::Result(_)) if self.case.should_panic() => call(),
            Some(Format::Result(string)) => format!("format!({string:?}, {})", call()),
        }
    }

    /// The expression for a call. `receiver` is the variable behind its first argument.
    fn call(
        &self,
        function: FunctionId,
        call: &Call,
        receiver: &str,
        arguments: &[String],
    ) -> String {
        let krate = self.setting.krate;
        let is_method = krate[function].signature.receiver().is_some();

        // A trait may not be in scope, so its method is called by its path.
        if is_method && call.trait_ty.is_none() && !is_shadowed(krate, function) {
            let name = &krate[function].declared.name;
            let turbofish = call.turbofish(krate, Style::Qualified);
            let arguments = arguments[1..].join(", ");
            format!("{receiver}.{name}{turbofish}({arguments})")
        } else {
            let path = call.path(krate, function, Style::Qualified);
            format!("{path}({})", arguments.join(", "))
        }
    }

    fn is_subject(&self, ty: &Ty) -> bool {
        self.setting.subject.ty.as_ref() == Some(ty)
    }

    fn push(&mut self, statement: String) {
        self.statements.push(statement);
    }
}
