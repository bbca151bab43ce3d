//! Finds the public methods by which a test can look at a value without naming its fields.

use crate::call::{Call, Parameter, Passing};
use crate::methods::operations;
use repok_model::schema::integer_range;
use repok_source::ty::Ty;
use repok_source::{Crate, FunctionId};

/// A method that takes `&self` and at most one integer, such as `len` or `contains`.
pub struct Observer {
    pub function: FunctionId,
    pub call: Call,
    /// The integers that it is called on, if it takes one.
    pub arguments: Option<Vec<i128>>,
}

impl Observer {
    /// The text of its argument in each call. With no parameter, that is one empty text.
    pub fn calls(&self) -> Vec<String> {
        let (Some(arguments), Some(parameter)) = (&self.arguments, self.call.parameters.last())
        else {
            return vec![String::new()];
        };

        let prefix = parameter.passing.prefix();
        arguments
            .iter()
            .map(|argument| format!("{prefix}{argument}"))
            .collect()
    }
}

/// The observers of a type. `integers` gives the arguments to try for an integer type.
pub fn find(krate: &Crate, ty: &Ty, integers: impl Fn(&str) -> Vec<i128>) -> Vec<Observer> {
    let Ty::User(owner, _) = *ty else {
        return Vec::new();
    };
    operations(krate, owner)
        .filter_map(|function| as_observer(krate, ty, function, &integers))
        .collect()
}

fn as_observer(
    krate: &Crate,
    ty: &Ty,
    function: FunctionId,
    integers: impl Fn(&str) -> Vec<i128>,
) -> Option<Observer> {
    krate[function].signature.receiver()?;
    let call = Call::of(krate, function, Some(ty), &[]).ok()?;

    let (receiver, others) = call.parameters.split_first()?;
    if receiver.passing != Passing::Shared {
        return None;
    }

    let arguments = match others {
        [] => None,
        [
            Parameter {
                passing: Passing::Shared | Passing::Value,
                ty: Ty::Scalar(name) | Ty::Key(name),
                ..
            },
        ] if integer_range(name).is_some() => Some(integers(name)),
        _ => return None,
    };

    // Another value of the type would need observing in its turn, and spare room is no part of
    // what a value means.
    let is_telling = call.output != Ty::Tuple(Vec::new())
        && call.output != *ty
        && !krate[function].declared.name.contains("capacity");
    is_telling.then_some(Observer {
        function,
        call,
        arguments,
    })
}
