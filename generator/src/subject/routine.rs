//! Picks a subject's routines, and gives each its inputs and its conditions.

use super::{Law, Subject};
use crate::layout::check_buildable;
use repok_api::build::holds_cell;
use repok_api::call::{self, Call, Passing};
use repok_api::code::Code;
use repok_api::functions::matches_any;
use repok_api::methods::operations;
use repok_api::{checker, io, names};
use repok_model::settings::{Settings, Start};
use repok_model::suite::is_called;
use repok_model::{Error, Result};
use repok_source::syntax::one_line;
use repok_source::ty::{Coverage, Style, Ty};
use repok_source::{Crate, FunctionId};

/// A function under test.
pub struct Routine {
    /// A name that finds it again.
    pub name: String,
    pub function: FunctionId,
    pub call: Call,
    pub parameters: Vec<Parameter>,
    /// Whether a panic is part of its contract, by its documentation or by the user's word.
    pub may_panic: bool,
    pub pre: Option<Code>,
    pub post: Option<Code>,
    /// If it has one, a test sees a text in place of the function's own result.
    pub format: Option<Format>,
    /// If it has one, a test checks that law, and has no result.
    pub law: Option<Law>,
    /// If it has one, a test makes that call, and its parameters are the arguments that it changes.
    pub start: Option<Start>,
}

/// A use of `format!`.
#[derive(Clone, Copy)]
pub enum Format {
    /// The routine is the `fmt` of a trait such as `Display`, which only this format string calls.
    Receiver(&'static str),
    /// The routine gives a float of this type, which is seen to six decimal places. Its last digits
    /// depend on the order of the operations, which no test should pin.
    Rounded(&'static str),
}

pub struct Parameter {
    pub name: String,
    pub passing: Passing,
    /// Whether the routine can change it: by `&mut`, or through a cell that it holds.
    pub can_change: bool,
    /// A position in [`Subject::inputs`].
    pub input: usize,
}

/// A routine that cannot be tested.
#[derive(Clone)]
pub struct Skipped {
    pub function: FunctionId,
    pub routine: String,
    pub reason: String,
}

impl Routine {
    /// One with no conditions. A heading in its docs excuses no panic by itself, since each is graded.
    pub(super) fn drawn(
        krate: &Crate,
        function: FunctionId,
        call: Call,
        parameters: Vec<Parameter>,
    ) -> Routine {
        Routine {
            name: krate.short_name(function),
            function,
            call,
            parameters,
            may_panic: false,
            pre: None,
            post: None,
            format: None,
            law: None,
            start: None,
        }
    }

    /// What tells it from the others of its name, where values are drawn. One function makes many
    /// routines, and two impls of a type may have methods of one name.
    pub fn variant(&self, krate: &Crate) -> String {
        let mut variant = match &self.law {
            Some(_) => krate.full_name(self.function),
            None => self.call.path(krate, self.function, Style::Stored),
        };
        match (&self.law, self.format) {
            (Some(law), _) => {
                let types = self.call.parameter_types();
                let types: Vec<String> = types.map(|ty| krate.write(ty, Style::Stored)).collect();
                variant += &format!(" {}, on {}", law.breach, types.join(", "));
            }
            (None, Some(Format::Receiver(string))) => variant += &format!(" by {string}"),
            (None, _) => {}
        }
        if let Some(start) = &self.start {
            variant += &format!(" at call {} of {}", start.earlier_calls + 1, start.test);
        }
        variant
    }

    /// The names that the user's code would give the parameters.
    pub fn parameter_names(&self) -> Vec<String> {
        self.parameters
            .iter()
            .map(|parameter| parameter.name.replace("self", "this"))
            .collect()
    }

    /// A precondition takes the parameters. A postcondition takes them as they were, then the
    /// mutable ones as they have become, and then the result.
    fn check_conditions(&self) -> Result<()> {
        let before = self.parameter_names();
        if let Some(pre) = &self.pre {
            pre.expect_parameters(&before)?;
        }

        if let Some(post) = &self.post {
            let mut names = before.clone();
            for (parameter, name) in self.parameters.iter().zip(&before) {
                if parameter.passing == Passing::Mutable {
                    names.push(format!("new_{name}"));
                }
            }
            names.push("result".into());
            post.expect_parameters(&names)?;
        }
        Ok(())
    }
}

/// A function that is to be a routine, if it can be tested.
struct Wanted {
    function: FunctionId,
    name: String,
    /// The types in the turbofish of its name.
    given_generics: Vec<Ty>,
}

/// The text of a routine's conditions.
struct ConditionTexts<'a> {
    pre: Option<&'a String>,
    post: Option<&'a String>,
}

impl<'a> ConditionTexts<'a> {
    /// A condition that is set for the routine itself wins over one that is set for all.
    fn of(name: &str, settings: &'a Settings) -> Self {
        let mut texts = ConditionTexts {
            pre: settings.pre.as_ref(),
            post: settings.post.as_ref(),
        };

        let mut per_routine = settings.routine.iter();
        if let Some((_, conditions)) = per_routine.find(|(key, _)| is_called(name, key)) {
            texts.pre = conditions.pre.as_ref().or(texts.pre);
            texts.post = conditions.post.as_ref().or(texts.post);
        }
        texts
    }
}

impl Subject {
    /// Adds the routines that the user names, or else the public methods of the type.
    pub(super) fn add_routines(&mut self, krate: &Crate, settings: &Settings) -> Result<()> {
        let wanted = if self.named_routines {
            self.named(krate, settings)?
        } else {
            self.public_methods(krate)
        };

        for wanted in wanted {
            let is_added = self.routines.iter().any(|added| added.name == wanted.name);
            if !matches_any(krate, wanted.function, &settings.skip_routines)? {
                if !is_added {
                    self.add_routine(krate, wanted, settings)?;
                }
            } else if io::does_io(krate, |_| false).contains(&wanted.function) {
                // It may be the guard that has skipped it, which the user must hear of.
                self.skipped.push(Skipped {
                    function: wanted.function,
                    routine: wanted.name,
                    reason: format!("{}; name it with --routine to test it", io::REASON),
                });
            }
        }
        self.check_conditions()
    }

    fn named(&self, krate: &Crate, settings: &Settings) -> Result<Vec<Wanted>> {
        let mut wanted = Vec::new();
        for text in &settings.routines {
            let function = names::function(krate, text, self.definition())?;
            let name = names::function_name(krate, function.id, self.definition());
            let turbofish = one_line(&function.turbofish).replace(' ', "");

            wanted.push(Wanted {
                function: function.id,
                name: name + &turbofish,
                given_generics: function.given_generics(krate),
            });
        }
        Ok(wanted)
    }

    fn public_methods(&self, krate: &Crate) -> Vec<Wanted> {
        let Some(owner) = self.definition() else {
            return Vec::new();
        };

        let checkers = self.checker_functions();
        operations(krate, owner)
            .filter(|function| !checkers.contains(function))
            .map(|function| Wanted {
                function,
                name: krate.short_name(function),
                given_generics: Vec::new(),
            })
            .collect()
    }

    /// A routine that cannot be tested is skipped, unless the user named it.
    fn add_routine(&mut self, krate: &Crate, wanted: Wanted, settings: &Settings) -> Result<()> {
        let conditions = ConditionTexts::of(&wanted.name, settings);
        let call = match self.testable_call(krate, &wanted, &conditions) {
            Ok(call) => call,
            Err(reason) if self.named_routines => return Err(untestable(krate, &wanted, &reason)),
            Err(reason) => {
                self.skipped.push(Skipped {
                    function: wanted.function,
                    routine: wanted.name,
                    reason,
                });
                return Ok(());
            }
        };

        let parameters = self.parameters_of(krate, &call);
        let may_panic = krate[wanted.function].documents_panics()
            || matches_any(krate, wanted.function, &settings.may_panic)?;
        let parse = |flag, text: Option<&String>| {
            text.map(|text| Code::parse(krate, self.home, flag, text))
                .transpose()
        };
        let pre = parse("--pre", conditions.pre)?;
        let post = parse("--post", conditions.post)?;

        self.routines.push(Routine {
            name: wanted.name,
            function: wanted.function,
            call,
            parameters,
            may_panic,
            pre,
            post,
            format: None,
            law: None,
            start: None,
        });
        Ok(())
    }

    /// The error says why the function cannot be called on valid values.
    fn testable_call(
        &self,
        krate: &Crate,
        wanted: &Wanted,
        conditions: &ConditionTexts,
    ) -> Result<Call, String> {
        let subject = self.ty.as_ref();
        let call = Call::of(krate, wanted.function, subject, &wanted.given_generics)?;

        for call::Parameter { name, ty, .. } in &call.parameters {
            check_buildable(krate, ty, name).map_err(|error| error.message)?;

            if conditions.pre.is_none()
                && Some(ty) != subject
                && let Some(unchecked) = self.unchecked_part(krate, ty)
            {
                let unchecked = krate.write(unchecked, Style::Short);
                return Err(format!(
                    "`{name}` holds `{unchecked}` values that no checker would see; give a --pre"
                ));
            }
        }
        Ok(call)
    }

    /// A part of a type that has an invariant. A checker is run only on whole values, so the
    /// trees in a `Vec<Tree>` could be invalid.
    fn unchecked_part<'t>(&self, krate: &Crate, ty: &'t Ty) -> Option<&'t Ty> {
        let has_invariant =
            |part: &Ty| Some(part) == self.ty.as_ref() || !checker::by_name(krate, part).is_empty();

        let mut last = None;
        ty.walk(&mut |part| {
            if part != ty && matches!(part, Ty::User(..)) && has_invariant(part) {
                last = Some(part);
            }
        });
        last
    }

    /// Parameters of one type share an input. A new input has the checkers that their names show.
    pub(super) fn parameters_of(&mut self, krate: &Crate, call: &Call) -> Vec<Parameter> {
        let is_drawn = self.coverage == Coverage::Drawn;
        let mut parameters = Vec::new();
        for call::Parameter { name, passing, ty } in &call.parameters {
            let input = match self.inputs.iter().position(|input| input.ty == *ty) {
                Some(position) => position,
                // Values that users can make are valid, whatever a checker would say.
                None if is_drawn => self.add_input(ty, Vec::new()),
                None => self.add_input(ty, checker::by_name(krate, ty)),
            };
            let can_change = match passing {
                // The address of a closure and the state of a hasher are nothing to assert.
                _ if matches!(ty, Ty::Function { .. }) => false,
                _ if matches!(ty.as_std(), Some(("DefaultHasher", _))) && is_drawn => false,
                Passing::Mutable => true,
                Passing::Shared => holds_cell(krate, ty),
                Passing::Value => false,
            };

            parameters.push(Parameter {
                name: name.clone(),
                passing: *passing,
                can_change,
                input,
            });
        }
        parameters
    }

    /// Refuses the first condition that does not take its routine's parameters.
    fn check_conditions(&self) -> Result<()> {
        for routine in &self.routines {
            let Err(mut error) = routine.check_conditions() else {
                continue;
            };

            error.message = format!("for `{}`, {}", routine.name, error.message);
            if self.routines.len() > 1 {
                error = error.help(
                    "a condition from a flag applies to every routine; name one with --routine, \
                     or set conditions for each in repok.toml",
                );
            }
            return Err(error);
        }
        Ok(())
    }
}

fn untestable(krate: &Crate, wanted: &Wanted, reason: &str) -> Error {
    Error::usage(format!("cannot test `{}`: {reason}", wanted.name))
        .at(krate.location(&krate[wanted.function].declared))
        .help(
            "put a function that calls it with simpler parameters in a --with file, and name \
             that as the --routine",
        )
}
