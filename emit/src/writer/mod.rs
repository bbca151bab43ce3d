//! Writes the body of one test: its inputs, the call of its routine, and then its assertions.

mod actual;
mod assertions;
mod inputs;
mod owners;
mod records;
mod values;

use crate::show::Shown;
use crate::{Case, Setting};
use actual::Actual;
use repok_api::call::{Call, item_type, must_be_used};
use repok_api::functions::{borrows, is_shadowed};
use repok_api::standard::fragile_element;
use repok_generator::subject::{Format, Routine};
use repok_model::FRAGILE;
use repok_model::observed::DRAIN_LIMIT;
use repok_source::FunctionId;
use repok_source::ty::{Style, Ty};
use std::collections::BTreeSet;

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
        variables: BTreeSet::new(),
    };
    writer.write_body();
    let body = owners::with_owners(writer.statements).join("\n");

    let mut is_fragile = false;
    for ty in setting.subject.routines[case.routine]
        .call
        .parameter_types()
    {
        ty.walk(&mut |part| is_fragile |= *part == fragile_element());
    }
    if is_fragile {
        format!("{FRAGILE}\n{body}")
    } else {
        body
    }
}

struct Writer<'a, 'file> {
    setting: Setting<'a>,
    case: &'a Case,
    shown: &'file mut Shown<'a>,
    /// The body so far.
    statements: Vec<String>,
    /// The names that it has declared.
    variables: BTreeSet<String>,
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
            return self.run_to_the_end(routine, &call);
        }

        let before_call = self.statements.len();
        match routine.format {
            Some(Format::Rounded(float)) => self.assert_close(float, &call, &case.observed[0]),
            _ => self.assert_result(&routine.call.output, &call, &case.observed[0]),
        }
        if case.observed.len() > 1 && self.may_borrow_until_dropped(&routine.call.output) {
            self.end_variables_since(before_call);
        }

        let parameters = routine.parameters.iter().zip(&variables);
        let changed = parameters.filter(|(parameter, _)| parameter.can_change);
        for ((parameter, variable), state) in changed.zip(&case.observed[1..]) {
            self.assert_state(&subject.inputs[parameter.input].ty, variable, state);
        }
    }

    /// A guard does, and may only then finish its work. A plain reference ends with its last use.
    fn may_borrow_until_dropped(&self, ty: &Ty) -> bool {
        let mut may_borrow = false;
        ty.walk(&mut |part| {
            may_borrow |= match (part, part.as_std()) {
                (Ty::User(id, _), _) => borrows(self.setting.krate, *id),
                (_, Some((name, _))) => name.contains("Guard") || name.starts_with("Ref"),
                _ => matches!(part, Ty::Other(_)),
            }
        });
        may_borrow
    }

    /// Puts the statements from this position on into a block, if they declare anything.
    fn end_variables_since(&mut self, first: usize) {
        let mut statements = self.statements[first..].iter();
        if statements
            .any(|statement| statement.starts_with("let ") && !statement.starts_with("let _ "))
        {
            let block = self.statements.split_off(first).join("\n");
            self.push(format!("{{ {block} }}"));
        }
    }

    /// Makes a call that is to fail. An iterator may do that only as it is drained.
    fn run_to_the_end(&mut self, routine: &Routine, call: &str) {
        let krate = self.setting.krate;
        let output = &routine.call.output;
        let is_iterator = match output {
            Ty::User(id, _) => krate.implements(*id, "Iterator"),
            Ty::Other(text) => {
                text.starts_with("impl")
                    && text.contains("Iterator")
                    && !text.contains("IntoIterator")
            }
            _ => item_type(krate, output).is_some(),
        };
        if is_iterator {
            self.push(format!("{call}.take({DRAIN_LIMIT}).for_each(drop);"));
        } else {
            self.discard(&Actual::value(call, Some(output)));
        }
    }

    /// The expression whose value a test of this routine asserts.
    fn call_routine(&self, routine: &Routine, receiver: &str, arguments: &[String]) -> String {
        match routine.format {
            Some(Format::Receiver("{}")) => format!("{receiver}.to_string()"),
            Some(Format::Receiver(string)) => {
                format!(
                    "format!({:?})",
                    string.replacen('{', &format!("{{{receiver}"), 1)
                )
            }
            _ => self.call(routine.function, &routine.call, receiver, arguments),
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

        // A trait may not be in scope, so its method is called by its path. `idioms` shortens that.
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

    /// Gives a value a variable, unless it has one.
    fn bind(&mut self, actual: Actual, name: &str) -> Actual {
        if actual.is_place {
            return actual;
        }

        let variable = self.fresh_name(name);
        self.push(format!("let {variable} = {};", actual.code));
        Actual::place(variable, actual.ty.as_ref())
    }

    /// The name, with a number if a variable has it.
    fn fresh_name(&mut self, name: &str) -> String {
        let mut fresh = name.to_string();
        let mut number = 1;
        while !self.variables.insert(fresh.clone()) {
            number += 1;
            fresh = format!("{name}{number}");
        }
        fresh
    }

    /// Has a call made, of whose result nothing is asserted.
    fn discard(&mut self, actual: &Actual) {
        if actual.is_place {
            return;
        }

        let Setting { krate, subject, .. } = self.setting;
        let routine = &subject.routines[self.case.routine];
        let is_result =
            actual.ty.as_ref() == Some(&routine.call.output) && routine.format.is_none();
        if is_result && !must_be_used(krate, routine.function, &routine.call) {
            self.push(format!("{};", actual.code));
        } else {
            self.push(format!("let _ = {};", actual.code));
        }
    }

    fn assert_true(&mut self, condition: &str) {
        self.push(format!("assert!({condition});"));
    }

    fn assert_equal(&mut self, actual: &str, expected: &str) {
        self.push(format!("assert_eq!({actual}, {expected});"));
    }

    fn push(&mut self, statement: String) {
        self.statements.push(statement);
    }
}
