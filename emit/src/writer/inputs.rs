//! Writes the statements that build a test's inputs.

use super::Writer;
use crate::names::renamed_variable;
use repok_api::call::Passing;
use repok_generator::subject::{Parameter, Routine};
use repok_model::schema::{Construction, integer_range};
use repok_source::Crate;
use repok_source::syntax::one_line;
use repok_source::ty::{Style, Ty};

/// How the rest of a test refers to an input.
pub(super) struct Input {
    /// It is declared unless the value is written into the call.
    pub(super) variable: String,
    /// The expression that hands it to the routine.
    pub(super) argument: String,
}

impl Writer<'_, '_> {
    pub(super) fn write_input(
        &mut self,
        routine: &Routine,
        parameter: &Parameter,
        value: &Construction,
    ) -> Input {
        let krate = self.setting.krate;
        let ty = &self.setting.subject.inputs[parameter.input].ty;

        // The test has a use of its own for the name `result`.
        let is_receiver = parameter.name == "self";
        let variable = if is_receiver {
            receiver_name(krate, ty, routine)
        } else {
            parameter.name.replace("result", "result_")
        };

        // An `impl Trait` or a `dyn Trait` would leave the type of a number open.
        let mut inputs = krate[routine.function].signature.inputs.iter();
        let is_type_open = inputs.any(|input| {
            let written = one_line(input);
            written.contains("impl ") || written.contains("dyn ")
        });
        let is_literal = match ty {
            // A law names its parameters.
            _ if routine.law.is_some() => false,
            Ty::Scalar(_) | Ty::Key(_) | Ty::Payload => !is_type_open,
            _ => *ty == Ty::Str.borrowed(),
        };

        let borrow = parameter.passing.prefix();
        let argument = if is_literal && parameter.passing != Passing::Mutable && !is_receiver {
            format!("{borrow}{}", with_named_limit(ty, &value.initial))
        } else {
            self.declare(&variable, ty, parameter.passing, value);
            format!("{borrow}{variable}")
        };
        Input { variable, argument }
    }

    fn declare(&mut self, variable: &str, ty: &Ty, passing: Passing, value: &Construction) {
        let is_mutable = passing == Passing::Mutable || !value.changes.is_empty();
        let keyword = if is_mutable { "let mut" } else { "let" };
        let initial = with_named_limit(ty, &value.initial);

        let ty = self.setting.krate.write(ty, Style::Qualified);
        if states_its_type(&initial, &ty) {
            self.push(format!("{keyword} {variable} = {initial};"));
        } else {
            self.push(format!("{keyword} {variable}: {ty} = {initial};"));
        }

        for change in &value.changes {
            let change = change.parse().unwrap_or_default();
            self.push(renamed_variable(change, variable).to_string());
        }
    }
}

/// The limits of an integer type that is wider than a byte go by their names. The greatest `u128`
/// that a tape can hold is not that type's limit.
fn with_named_limit(ty: &Ty, value: &str) -> String {
    let Ty::Scalar(name) = ty else {
        return value.into();
    };
    match (integer_range(name), value.parse::<i128>()) {
        (Some((_, high)), Ok(number @ 256..)) if number == high && name != "u128" => {
            format!("{name}::MAX")
        }
        (Some((low, _)), Ok(number @ ..-128)) if number == low => format!("{name}::MIN"),
        _ => value.into(),
    }
}

/// Whether an expression names its own type, as `Set::<u8>::new()` does.
fn states_its_type(expression: &str, ty: &str) -> bool {
    let text = expression.replace("::<", "<");
    let after_type = text.trim_start_matches('<').strip_prefix(ty);
    let is_parsed = text.starts_with('"') && text.contains(&format!("\".parse<{ty}>()"));
    is_parsed || after_type.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}

/// A name for `self`: the last word of its type, as `tree` for a `SearchTree`, if that is free.
fn receiver_name(krate: &Crate, ty: &Ty, routine: &Routine) -> String {
    if matches!(ty, Ty::Scalar(_)) && routine.parameters.iter().all(|it| it.name != "value") {
        return "value".into();
    }

    let written = krate.write(ty, Style::Short);
    let type_name = written.split('<').next().unwrap_or_default();
    let name = last_word(type_name).to_lowercase();

    let is_identifier = syn::parse_str::<syn::Ident>(&name).is_ok();
    let mut parameters = routine.parameters.iter();
    let is_taken =
        name == "state" || name == "result" || parameters.any(|parameter| parameter.name == name);
    if is_identifier && !is_taken {
        name
    } else {
        "subject".into()
    }
}

/// The end of a name in camel case, from the last capital that a small letter follows.
fn last_word(name: &str) -> &str {
    for (start, letter) in name.char_indices().rev() {
        let rest = &name[start + letter.len_utf8()..];
        if letter.is_uppercase() && rest.starts_with(char::is_lowercase) {
            return &name[start..];
        }
    }
    name
}
