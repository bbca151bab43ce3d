//! Works out one step in making a value: what it takes, and where it leaves the value.
//!
//! The glue that runs a step and the test that shows it are both written from a [`Step`], so what
//! is judged is what is written.

use crate::build::{borrows, holds_cell};
use crate::call::{Call, Parameter, Passing, gives, owned};
use crate::types::self_type;
use repok_source::ty::{Calls, Coverage, Source, Style, Ty};
use repok_source::{Crate, FunctionId, RUNTIME, TypeId};

pub struct Step {
    pub action: Action,
    /// How a method takes the value that has been made so far. `None` for a constructor.
    pub receiver: Option<Passing>,
    /// Its other parameters.
    pub parameters: Vec<Parameter>,
    pub yields: Yields,
}

/// What a step does with its arguments.
pub enum Action {
    /// It calls one of the crate's functions.
    Call(FunctionId, Box<Call>),
    /// It calls `Type::name`.
    Associated(&'static str),
    /// It is `Type::NAME`.
    Constant(String),
    /// It calls the method of this name on its one argument.
    Method(&'static str),
    /// It is this expression.
    Written(String),
    /// It is the constant at this position of the crate's list.
    FreeConstant(usize),
    /// It takes the only field out of its one argument, if that is the variant at this position.
    Field(TypeId, usize),
    /// It puts them in the fields of the variant at this position.
    Variant(TypeId, usize),
}

/// Where a step leaves the value.
#[derive(Clone, Copy, PartialEq)]
pub enum Yields {
    /// As its result.
    Value,
    Some,
    Ok {
        /// Whether the error is known to have `Debug`, which `unwrap` needs.
        can_unwrap: bool,
    },
    Err {
        /// The same, of the other side.
        can_unwrap: bool,
    },
    /// In its receiver, which it may have changed.
    Receiver,
}

/// The steps of a type that sequences of calls make.
pub struct Steps {
    pub constructors: Vec<Step>,
    pub methods: Vec<Step>,
}

impl Steps {
    /// The error says why one of them cannot be taken for this type.
    pub fn of(krate: &Crate, ty: &Ty, calls: &Calls) -> Result<Steps, String> {
        let resolve = |sources: &[Source]| {
            let sources = sources.iter();
            sources
                .map(|source| Step::of(krate, ty, source, calls.coverage))
                .collect::<Result<Vec<_>, _>>()
        };
        Ok(Steps {
            constructors: resolve(&calls.constructors)?,
            methods: resolve(&calls.methods)?,
        })
    }
}

impl Step {
    /// The error says why the source leads to no value of this type.
    pub fn of(krate: &Crate, ty: &Ty, source: &Source, coverage: Coverage) -> Result<Step, String> {
        Ok(match source {
            Source::Function(id) => return Step::calling(krate, ty, *id, coverage),
            Source::Default => Step::constructor(Action::Associated("default"), Vec::new()),
            Source::Constant(name) => Step::constructor(Action::Constant(name.clone()), Vec::new()),
            Source::Variant(position) => return Step::filling(krate, ty, *position),
            Source::Written(code) => Step::constructor(Action::Written(code.clone()), Vec::new()),
            Source::FreeConstant(position) => {
                Step::constructor(Action::FreeConstant(*position), Vec::new())
            }
            Source::Field { of, variant } => {
                let id = of
                    .definition()
                    .ok_or("only the crate's own types have variants")?;
                let holder = unnamed(std::slice::from_ref(of));
                Step::constructor(Action::Field(id, *variant), holder)
            }
            Source::Method { receiver, name } => {
                let receiver = unnamed(std::slice::from_ref(receiver));
                Step::constructor(Action::Method(name), receiver)
            }
            Source::Associated {
                name,
                inputs,
                output,
            } => Step {
                yields: Yields::in_output(krate, output, ty).unwrap_or(Yields::Value),
                ..Step::constructor(Action::Associated(name), unnamed(inputs))
            },
        })
    }

    /// The one call that makes a type for which the user has named a function.
    pub fn via(krate: &Crate, ty: &Ty, id: FunctionId) -> Result<Step, String> {
        let call = Call::making(krate, id, ty)?;

        // The function's generics may be filled otherwise than those of the type.
        let yields = match call.output.as_std() {
            _ if call.output.head() == ty.head() => Yields::Value,
            Some(("Option", _)) => Yields::Some,
            Some(_) => Yields::Ok { can_unwrap: false },
            None => Yields::Value,
        };
        let parameters = call.parameters.clone();
        Ok(Step {
            yields,
            ..Step::constructor(Action::Call(id, call.into()), parameters)
        })
    }

    /// The crate's function that it calls, if it calls one.
    pub fn function(&self) -> Option<FunctionId> {
        match self.action {
            Action::Call(id, _) => Some(id),
            _ => None,
        }
    }

    /// The expression that names its function, its constant or its variant, in making a `ty`.
    pub fn path(&self, krate: &Crate, ty: &Ty, style: Style) -> String {
        let member = |name: &str| match style {
            // Stored suites are known by a digest of this text.
            Style::Stored => format!("<{}>::{name}", krate.write(ty, style)),
            _ => format!("{}::{name}", krate.write(ty, style).replacen('<', "::<", 1)),
        };
        match &self.action {
            Action::Call(id, call) => call.path(krate, *id, style),
            Action::Associated(name) => member(name),
            Action::Constant(name) => member(name),
            Action::Method(name) => name.to_string(),
            // The user's crate may be `no_std`, but the runtime always has `std`.
            Action::Written(code) if style == Style::Generated => {
                code.replace("std::", &format!("{RUNTIME}::std::"))
            }
            Action::Written(code) => code.clone(),
            Action::FreeConstant(position) => {
                krate.item_name(&krate.constants[*position].declared, style)
            }
            Action::Variant(id, position) | Action::Field(id, position) => {
                krate.variant_name(*id, &krate[*id].variants()[*position], style)
            }
        }
    }

    fn constructor(action: Action, parameters: Vec<Parameter>) -> Step {
        Step {
            action,
            receiver: None,
            parameters,
            yields: Yields::Value,
        }
    }

    fn calling(krate: &Crate, ty: &Ty, id: FunctionId, coverage: Coverage) -> Result<Step, String> {
        let mut call = match coverage {
            Coverage::Drawn => Call::drawn_for(krate, id, ty)?,
            Coverage::Exhaustive if krate.owner(id) == ty.definition() => {
                Call::of(krate, id, Some(ty), &[])?
            }
            Coverage::Exhaustive => Call::of(krate, id, self_type(krate, id).as_ref(), &[])?,
        };

        let receiver = receiver_passing(krate, id, &call, ty);
        let is_inherent = krate.trait_of(id).is_none();
        let yields = match (receiver, Yields::in_output(krate, &call.output, ty)) {
            (Some(Passing::Mutable), _) => Yields::Receiver,
            (_, Some(yields)) if !matches!(yields, Yields::Err { .. }) || receiver.is_none() => {
                yields
            }
            (Some(Passing::Shared), _) if is_inherent && holds_cell(krate, ty) => Yields::Receiver,
            _ => {
                let name = krate.write(ty, Style::Short);
                return Err(format!("`{}` gives no `{name}`", krate.short_name(id)));
            }
        };

        // An iterator or a parser keeps what its constructor is lent.
        if coverage == Coverage::Drawn && receiver.is_none() && borrows(krate, ty) {
            call.parameters.iter_mut().for_each(Parameter::lend);
        }
        Ok(Step {
            receiver,
            parameters: call.parameters[usize::from(receiver.is_some())..].to_vec(),
            yields,
            action: Action::Call(id, call.into()),
        })
    }

    fn filling(krate: &Crate, ty: &Ty, position: usize) -> Result<Step, String> {
        let Ty::User(id, arguments) = ty else {
            return Err("only the crate's own types have fields to fill".into());
        };
        let variant = &krate[*id].variants()[position];

        let mut parameters = Vec::new();
        for (field, ty) in (variant.fields.iter()).zip(krate.field_types(*id, arguments, variant)) {
            parameters.push(Parameter {
                name: field.name.clone(),
                passing: Passing::Value,
                ty,
            });
        }
        Ok(Step::constructor(
            Action::Variant(*id, position),
            parameters,
        ))
    }
}

impl Yields {
    /// Where a `ty` is in a result of the type `output`, if it is in there.
    fn in_output(krate: &Crate, output: &Ty, ty: &Ty) -> Option<Yields> {
        if output == ty {
            return Some(Yields::Value);
        }

        let has_debug = |side: &Ty| match side {
            Ty::Scalar(_) => true,
            Ty::User(id, arguments) => arguments.is_empty() && krate.implements(*id, "Debug"),
            _ => false,
        };
        match output.as_std()? {
            ("Option", _) if gives(output, ty) => Some(Yields::Some),
            (_, arguments) if gives(output, ty) => Some(Yields::Ok {
                can_unwrap: matches!(arguments, [_, error] if has_debug(error)),
            }),
            ("Result", [success, error]) if error == ty => Some(Yields::Err {
                can_unwrap: has_debug(success),
            }),
            _ => None,
        }
    }
}

/// How a method takes a value of `ty` as its `self`. A receiver such as `self: Rc<Self>` is of
/// another type, and so an argument like any other.
fn receiver_passing(krate: &Crate, id: FunctionId, call: &Call, ty: &Ty) -> Option<Passing> {
    krate[id].signature.receiver()?;
    let receiver = call.parameters.first()?;
    (receiver.ty == *ty).then_some(receiver.passing)
}

fn unnamed(inputs: &[Ty]) -> Vec<Parameter> {
    let parameter = |input: &Ty| {
        let (passing, ty) = owned(input.clone());
        let name = String::new();
        Parameter { name, passing, ty }
    };
    inputs.iter().map(parameter).collect()
}
