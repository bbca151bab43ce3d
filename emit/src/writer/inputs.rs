//! Writes the statements that build a test's inputs.

use super::Writer;
use crate::names::renamed_variable;
use repok_api::call::Passing;
use repok_generator::subject::{Parameter, Routine};
use repok_model::schema::Construction;
use repok_source::Crate;
use repok_source::syntax::one_line;
use repok_source::ty::{Coverage, Style, Ty};

/// A longer value gets a variable, whose name says what it is for.
const LONGEST_IN_CALL: usize = 48;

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

        let is_receiver = parameter.name == "self";
        let variable = match routine.law {
            Some(_) => parameter.name.clone(),
            None if is_receiver => receiver_name(krate, ty, routine),
            None => parameter.name.trim_start_matches('_').to_string(),
        };
        let is_identifier = syn::parse_str::<syn::Ident>(&variable).is_ok();
        let variable = self.fresh_name(if is_identifier { &variable } else { "input" });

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
            _ if *ty == Ty::Str.borrowed() => true,
            _ => !is_type_open && fits_in_call(ty, parameter, value, routine),
        };

        let borrow = parameter.passing.prefix();
        let argument = if is_literal && parameter.passing != Passing::Mutable && !is_receiver {
            format!("{borrow}{}", value.initial)
        } else {
            self.declare(&variable, ty, parameter.passing, value);
            format!("{borrow}{variable}")
        };
        Input { variable, argument }
    }

    fn declare(&mut self, variable: &str, ty: &Ty, passing: Passing, value: &Construction) {
        let is_mutable = passing == Passing::Mutable || !value.changes.is_empty();
        let keyword = if is_mutable { "let mut" } else { "let" };
        let initial = &value.initial;

        // What one of the crate's functions gives has no other type, unless that is generic.
        let is_settled = matches!(ty, Ty::User(_, arguments) if arguments.is_empty())
            && self.setting.subject.coverage == Coverage::Drawn;

        let ty = self.setting.krate.write(ty, Style::Qualified);
        if is_settled || states_its_type(initial, &ty) {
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

/// Whether a value is short, and nothing can be left borrowing from it once the call has ended.
fn fits_in_call(ty: &Ty, parameter: &Parameter, value: &Construction, routine: &Routine) -> bool {
    let mut may_borrow = false;
    routine.call.output.walk(&mut |part| {
        may_borrow |= !matches!(part, Ty::Scalar(_) | Ty::Tuple(_))
            && !matches!(
                part.as_std(),
                Some(("Option" | "Ordering" | "String" | "Vec", _))
            );
    });
    let is_lasting = parameter.passing == Passing::Value || !may_borrow;

    // A trait may have many impls, which only the type of a variable tells apart.
    let is_plain = routine.call.trait_ty.is_none() || matches!(ty, Ty::Function { .. });
    let short = value
        .initial
        .replace("crate::", "")
        .replace("std::ops::Bound::<usize>::", "");
    is_lasting
        && is_plain
        && !parameter.can_change
        && value.changes.is_empty()
        && short.len() <= LONGEST_IN_CALL
}

/// Whether an expression names its own type, as `Set::<u8>::new()` does.
fn states_its_type(expression: &str, ty: &str) -> bool {
    let text = expression.replace("::<", "<");
    let after_type = text.trim_start_matches('<').strip_prefix(ty);
    let is_parsed = text.starts_with('"') && text.contains(&format!("\".parse<{ty}>()"));
    let is_collected = text.ends_with(&format!(".collect<{ty}>()"));
    let is_bytes = text.starts_with("b\"") && text.ends_with("\".to_vec()");
    is_parsed
        || is_collected
        || is_bytes
        || after_type.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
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
    let is_taken = parameters.any(|parameter| parameter.name == name);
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
