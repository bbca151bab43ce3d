//! Writes the body of one test: its inputs, the call of its routine, and then its assertions.

mod assertions;
mod inputs;

use crate::file::{INDENT, WIDTH};
use crate::imports::Imports;
use crate::show::Shown;
use crate::{Case, Setting};
use repok_api::call::Call;
use repok_model::Result;
use repok_model::doc::Doc;
use repok_source::FunctionId;
use repok_source::ty::{Style, Ty};

/// The body of a test. What it needs of the file around it is added to `imports` and `shown`.
pub(crate) fn statements<'a>(
    setting: Setting<'a>,
    case: &'a Case,
    imports: &mut Imports<'a>,
    shown: &mut Shown<'a>,
) -> Result<Vec<String>> {
    let mut writer = Writer {
        setting,
        case,
        imports,
        shown,
        statements: Vec::new(),
    };
    writer.write_body()?;
    Ok(writer.statements)
}

struct Writer<'a, 'file> {
    setting: Setting<'a>,
    case: &'a Case,
    imports: &'file mut Imports<'a>,
    shown: &'file mut Shown<'a>,
    /// The body so far.
    statements: Vec<String>,
}

impl Writer<'_, '_> {
    fn write_body(&mut self) -> Result<()> {
        let case = self.case;
        let subject = self.setting.subject;
        let routine = &subject.routines[case.routine];

        let mut variables = Vec::new();
        let mut arguments = Vec::new();
        for (parameter, value) in routine.parameters.iter().zip(&case.inputs) {
            let input = self.write_input(routine, parameter, value)?;
            variables.push(input.variable);
            arguments.push(input.argument);
        }

        let receiver = variables.first().map_or("", String::as_str);
        let call = self.call(routine.function, &routine.call, receiver, &arguments);
        if case.should_panic() {
            self.push(format!("let _ = {call};"));
            return Ok(());
        }

        self.assert_result(&routine.call.output, &call, &case.observed[0]);
        let parameters = routine.parameters.iter().zip(&variables);
        let changed = parameters.filter(|(parameter, _)| parameter.can_change);
        for ((parameter, variable), state) in changed.zip(&case.observed[1..]) {
            self.assert_state(&subject.inputs[parameter.input].ty, variable, state);
        }
        Ok(())
    }

    /// The expression for a call. `receiver` is the variable behind its first argument.
    fn call(
        &mut self,
        function: FunctionId,
        call: &Call,
        receiver: &str,
        arguments: &[String],
    ) -> String {
        let krate = self.setting.krate;
        self.imports.add_callee(function);

        // These traits have methods that take `self` by value, such as `min`. After a dot, those
        // would win over the type's own methods of the same name.
        let may_be_shadowed = krate.owner(function).is_some_and(|owner| {
            krate.implements(owner, "Ord") || krate.implements(owner, "Iterator")
        });
        let is_method = krate[function].signature.receiver().is_some();
        if is_method && call.trait_ty.is_none() && !may_be_shadowed {
            let name = &krate[function].declared.name;
            let turbofish = call.turbofish(krate, Style::Exported);
            let arguments = arguments[1..].join(", ");
            format!("{receiver}.{name}{turbofish}({arguments})")
        } else {
            let path = call.path(krate, function, Style::Exported);
            format!("{path}({})", arguments.join(", "))
        }
    }

    fn is_subject(&self, ty: &Ty) -> bool {
        self.setting.subject.ty.as_ref() == Some(ty)
    }

    fn push(&mut self, statement: String) {
        self.statements.push(statement);
    }

    /// Adds a statement, on several lines if it is too long for one.
    fn push_fitted(&mut self, statement: Doc) {
        self.push(statement.pretty(INDENT, WIDTH) + ";");
    }
}
