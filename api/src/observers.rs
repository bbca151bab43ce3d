//! Finds the public methods by which a test can look at a value without naming its fields.

use crate::call::{Call, Passing};
use crate::functions;
use repok_model::schema::integer_range;
use repok_source::ty::Ty;
use repok_source::{Crate, FunctionId};

/// A method that takes `&self`, and at most one integer.
pub struct Observer {
    pub function: FunctionId,
    pub call: Call,
    /// What it is called on, if it takes an integer.
    pub arguments: Option<Vec<i128>>,
}

impl Observer {
    /// The text of its argument in each call.
    pub fn calls(&self) -> Vec<String> {
        let prefix = self
            .call
            .parameters
            .last()
            .map_or("", |last| last.1.prefix());
        let written = |all: &Vec<i128>| {
            all.iter()
                .map(|argument| format!("{prefix}{argument}"))
                .collect()
        };
        self.arguments.as_ref().map_or(vec![String::new()], written)
    }
}

pub fn find(krate: &Crate, ty: &Ty, arguments: impl Fn(&str) -> Vec<i128>) -> Vec<Observer> {
    let Ty::User(owner, _) = *ty else {
        return Vec::new();
    };
    let observer = |function: FunctionId| {
        let call = Call::of(krate, function, Some(ty), &[])
            .ok()
            .filter(|_| krate[function].signature.receiver().is_some())?;
        let arguments = match &call.parameters[..] {
            [(_, Passing::Shared, _)] => None,
            [
                (_, Passing::Shared, _),
                (_, Passing::Shared | Passing::Value, Ty::Scalar(name) | Ty::Key(name)),
            ] => Some(integer_range(name).map(|_| arguments(name))?),
            _ => return None,
        };
        // Spare room is no part of a value's meaning.
        let is_telling = call.output != Ty::Tuple(Vec::new())
            && call.output != *ty
            && !krate[function].declared.name.contains("capacity");
        is_telling.then_some(Observer {
            function,
            call,
            arguments,
        })
    };
    let is_public = |&id: &FunctionId| {
        functions::is_default(krate, id, owner) && !crate::checker::looks_like_one(krate, id)
    };
    krate
        .function_ids()
        .filter(is_public)
        .filter_map(observer)
        .collect()
}
