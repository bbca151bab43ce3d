//! Picks a subject's routines, and works out their parameters and conditions.

use super::Subject;
use repok_api::build::holds_cell;
use repok_api::call::{Call, Passing};
use repok_api::code::Code;
use repok_api::functions::{is_default, matches_any};
use repok_api::{checker, names};
use repok_model::settings::Settings;
use repok_model::suite::is_called;
use repok_model::{Error, Result};
use repok_source::syntax::one_line;
use repok_source::ty::{Style, Ty};
use repok_source::{Crate, FunctionId};

pub struct Routine {
    /// A name that finds it again.
    pub name: String,
    pub function: FunctionId,
    pub call: Call,
    pub parameters: Vec<Parameter>,
    pub may_panic: bool,
    pub pre: Option<Code>,
    pub post: Option<Code>,
}

pub struct Parameter {
    pub name: String,
    pub passing: Passing,
    /// Whether the routine can change it: by `&mut`, or through a cell that it holds.
    pub can_change: bool,
    /// A position in [`Subject::inputs`].
    pub input: usize,
}

pub(super) fn resolve_all(krate: &Crate, subject: &mut Subject, settings: &Settings) -> Result<()> {
    let owner = if let Some(Ty::User(id, _)) = subject.ty {
        Some(id)
    } else {
        None
    };
    let mut wanted = Vec::new();
    for text in &settings.routines {
        let (id, path) = names::function(krate, text, owner)?;
        let written = &path.segments[path.segments.len() - 1].arguments;
        let given = names::given_generics(krate, id, &path);
        let is_unique =
            names::function(krate, &krate.short_name(id), owner).is_ok_and(|found| found.0 == id);
        let name = if is_unique {
            krate.short_name(id)
        } else {
            format!("crate::{}", krate.full_name(id))
        };
        wanted.push((id, name + &one_line(written).replace(' ', ""), given));
    }
    if let Some(owner) = owner.filter(|_| !subject.named_routines) {
        let checkers = subject.checker_functions();
        let is_routine = |id: &FunctionId| {
            is_default(krate, *id, owner)
                && !checkers.contains(id)
                && !checker::looks_like_one(krate, *id)
        };
        wanted.extend(
            krate
                .function_ids()
                .filter(is_routine)
                .map(|id| (id, krate.short_name(id), Vec::new())),
        );
    }
    let mut misfit = None;
    for (id, name, given) in wanted {
        if matches_any(krate, id, &settings.skip_routines)?
            || subject.routines.iter().any(|known| known.name == name)
        {
            continue;
        }
        let call = Call::of(krate, id, subject.ty.as_ref(), &given);
        let own = settings
            .routine
            .iter()
            .find(|(key, _)| is_called(&name, key))
            .map(|(_, conditions)| conditions);
        let pre = own
            .and_then(|own| own.pre.as_ref())
            .or(settings.pre.as_ref());
        let post = own
            .and_then(|own| own.post.as_ref())
            .or(settings.post.as_ref());
        let call = match call.and_then(|call| {
            refuse_unbuildable(krate, subject, &call, pre.is_some()).map(|()| call)
        }) {
            Ok(call) => call,
            Err(why) if subject.named_routines => {
                return Err(Error::usage(format!("cannot test `{name}`: {why}"))
                    .at(krate.location(&krate[id].declared))
                    .help("put a function that calls it with simpler parameters in a --with file, and name that as the --routine"));
            }
            Err(why) => {
                subject.skipped.push((name, why));
                continue;
            }
        };
        let parameter = |(name, passing, ty): &(String, Passing, Ty)| Parameter {
            name: name.clone(),
            passing: *passing,
            can_change: *passing == Passing::Mutable
                || (*passing == Passing::Shared && holds_cell(krate, ty)),
            input: subject.input(krate, ty),
        };
        let routine = Routine {
            parameters: call.parameters.iter().map(parameter).collect(),
            may_panic: krate[id].documents_panics() || matches_any(krate, id, &settings.may_panic)?,
            pre: pre
                .map(|code| Code::parse(krate, subject.home, "--pre", code))
                .transpose()?,
            post: post
                .map(|code| Code::parse(krate, subject.home, "--post", code))
                .transpose()?,
            name,
            function: id,
            call,
        };
        misfit = misfit.or(routine.check_conditions().err());
        subject.routines.push(routine);
    }
    match misfit {
        Some(error) if subject.routines.len() > 1 => {
            Err(error.help("a condition from a flag applies to every routine; name one with --routine, or set conditions for each in repok.toml"))
        }
        other => other.map_or(Ok(()), Err),
    }
}

impl Routine {
    /// The names that the user's code would give the parameters.
    pub fn parameter_names(&self) -> Vec<String> {
        self.parameters
            .iter()
            .map(|parameter| parameter.name.replace("self", "this"))
            .collect()
    }

    fn check_conditions(&self) -> Result<()> {
        let old = self.parameter_names();
        let changed = self
            .parameters
            .iter()
            .zip(&old)
            .filter(|(parameter, _)| parameter.passing == Passing::Mutable);
        let all: Vec<String> = old
            .iter()
            .cloned()
            .chain(changed.map(|(_, name)| format!("new_{name}")))
            .chain(["result".into()])
            .collect();
        let checked = self
            .pre
            .iter()
            .map(|pre| pre.expect_parameters(&old))
            .chain(self.post.iter().map(|post| post.expect_parameters(&all)));
        checked.collect::<Result<()>>().map_err(|error| Error {
            message: format!("for `{}`, {}", self.name, error.message),
            ..error
        })
    }
}

fn refuse_unbuildable(
    krate: &Crate,
    subject: &Subject,
    call: &Call,
    has_precondition: bool,
) -> Result<(), String> {
    for (name, _, ty) in &call.parameters {
        crate::layout::check_buildable(krate, ty, name).map_err(|error| error.message)?;
        let mut inside = None;
        ty.walk(&mut |part| {
            if part != ty
                && (Some(part) == subject.ty.as_ref() || !checker::by_name(krate, part).is_empty())
                && matches!(part, Ty::User(..))
            {
                inside = Some(part);
            }
        });
        if let Some(part) = inside.filter(|_| !has_precondition && Some(ty) != subject.ty.as_ref())
        {
            return Err(format!(
                "`{name}` holds `{}` values that no checker would see; give a --pre",
                krate.write(part, Style::Short)
            ));
        }
    }
    Ok(())
}
