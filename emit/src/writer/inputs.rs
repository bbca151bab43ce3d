//! Writes the statements that build a test's inputs.

use super::Writer;
use repok_api::call::Passing;
use repok_generator::layout::{check_buildable, check_callable};
use repok_generator::subject::{Parameter, Routine};
use repok_model::Result;
use repok_model::doc::Doc;
use repok_source::Crate;
use repok_source::ty::{Maker, Style, Ty};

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
        value: &Doc,
    ) -> Result<Input> {
        let ty = &self.setting.subject.inputs[parameter.input].ty;
        self.import_makings_of(ty)?;

        // The test has a use of its own for the name `result`.
        let is_receiver = parameter.name == "self";
        let variable = if is_receiver {
            receiver_name(self.setting.krate, ty, routine)
        } else {
            parameter.name.replace("result", "result_")
        };

        let borrow = parameter.passing.prefix();
        let is_scalar = matches!(ty, Ty::Scalar(_) | Ty::Key(_) | Ty::Payload);
        let argument = if is_scalar && parameter.passing != Passing::Mutable && !is_receiver {
            format!("{borrow}{}", value.flat())
        } else {
            self.declare(&variable, ty, parameter.passing, value);
            format!("{borrow}{variable}")
        };
        Ok(Input { variable, argument })
    }

    /// Imports all that the expression for a value of this type may name.
    fn import_makings_of(&mut self, ty: &Ty) -> Result<()> {
        let krate = self.setting.krate;
        let layout = match &self.setting.subject.reach {
            Some(calls) if self.case.is_public && self.is_subject(ty) => {
                check_callable(krate, ty, calls)?
            }
            _ => check_buildable(krate, ty, "")?,
        };

        self.imports.add_parts_of(ty);
        for id in layout.findings.types {
            self.imports.add_with_fields(id);
        }
        for made in &layout.findings.made {
            if let Ty::User(id, _) = made {
                self.imports.add(&krate[*id].declared);
            }
            if let Some(Maker::Function(function)) = krate.makers.get(&made.head()) {
                self.imports.add_callee(*function);
            }
        }
        Ok(())
    }

    fn declare(&mut self, variable: &str, ty: &Ty, passing: Passing, value: &Doc) {
        let steps = Steps::of_calls(value, variable).unwrap_or_else(|| Steps {
            initial: value.clone(),
            changes: Vec::new(),
        });

        let is_mutable = passing == Passing::Mutable || !steps.changes.is_empty();
        let keyword = if is_mutable { "let mut" } else { "let" };
        let ty = self.setting.krate.write(ty, Style::Exported);
        let start = if states_its_type(&steps.initial, &ty) {
            format!("{keyword} {variable} = ")
        } else {
            format!("{keyword} {variable}: {ty} = ")
        };

        self.push_fitted(steps.initial.prefixed(&start));
        self.statements.extend(steps.changes);
    }
}

/// How a variable gets its value.
struct Steps {
    initial: Doc,
    /// The statements that change it after that.
    changes: Vec<String>,
}

impl Steps {
    /// Takes a value apart if it is a sequence of calls, so that each can be a statement of the
    /// test. Such a value is a block like `{ let mut value = Set::new(); value.add(1); value }`.
    fn of_calls(value: &Doc, variable: &str) -> Option<Steps> {
        let Doc::Block { lines, .. } = value else {
            return None;
        };
        let lines: Vec<String> = lines.iter().map(Doc::flat).collect();
        let constructor = lines[0].strip_prefix("let mut value = ")?;

        let changes = lines[1..lines.len() - 1].iter();
        Some(Steps {
            initial: Doc::atom(constructor.trim_end_matches(';')),
            changes: changes.map(|change| renamed(change, variable)).collect(),
        })
    }
}

/// A statement that changes `value`, made to change `variable`. Its arguments may hold sequences
/// with a `value` of their own, so only the receiver is renamed.
fn renamed(change: &str, variable: &str) -> String {
    if let Some(call) = change.strip_prefix("value = value") {
        format!("{variable} = {variable}{call}")
    } else if let Some(call) = change.strip_prefix("value.") {
        format!("{variable}.{call}")
    } else {
        change.replacen("(&mut value", &format!("(&mut {variable}"), 1)
    }
}

/// Whether an expression starts with its own type, as `Set::<u8>::new()` does.
fn states_its_type(expression: &Doc, ty: &str) -> bool {
    let text = expression.flat().replace("::<", "<");
    text.trim_start_matches('<').starts_with(ty)
}

/// A name for `self`: the last word of its type, as `tree` for a `SearchTree`, if that is free.
fn receiver_name(krate: &Crate, ty: &Ty, routine: &Routine) -> String {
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
