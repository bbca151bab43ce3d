//! Adds the arguments of each step in making a value, and says how a test writes that step.
//!
//! A method is called on a variable named `value`, as in `value.insert(1)`.

use super::{Builder, not_listable};
use crate::layout::Place;
use repok_api::call::{Call, must_be_used};
use repok_api::functions::{is_shadowed, shipped_functions, trait_name};
use repok_api::step::{Action, Step, Yields};
use repok_model::Result;
use repok_model::schema::{self, Kind};
use repok_source::ty::{Coverage, Style, Ty};
use repok_source::{Crate, FunctionId, TypeId};

/// What is written before each argument, such as `&`, and its node.
type Arguments = Vec<(String, u32)>;

impl Builder<'_> {
    pub(super) fn add_steps(
        &mut self,
        ty: &Ty,
        steps: &[Step],
        place: &Place,
    ) -> Result<Vec<schema::Step>> {
        let steps = steps.iter();
        steps.map(|step| self.add_step(ty, step, place)).collect()
    }

    /// `step` makes or changes a `ty`.
    pub(super) fn add_step(&mut self, ty: &Ty, step: &Step, place: &Place) -> Result<schema::Step> {
        let arguments = self.add_arguments(ty, step, place)?;
        let path = step.path(self.krate, ty, self.style);

        let mut written = match &step.action {
            Action::Call(id, call) => self.call(step, *id, call, arguments),
            Action::Associated(_) => called(path, arguments),
            Action::Constant(_) | Action::FreeConstant(_) | Action::Written(_) => {
                as_it_is(self.push_fixed(&path))
            }
            Action::Field(..) => schema::Step {
                function: String::new(),
                arguments: vec![("match ".into(), arguments[0].1)],
                suffix: format!(" {{ {path}(field) => field, _ => unreachable!() }}"),
            },
            Action::Method(_) => schema::Step {
                suffix: format!(".{path}()"),
                ..called(String::new(), arguments)
            },
            Action::Variant(id, position) => {
                as_it_is(self.push_variant(*id, *position, path, &arguments))
            }
        };
        written.suffix += self.unwrapping(step.yields);
        Ok(written)
    }

    fn add_arguments(&mut self, ty: &Ty, step: &Step, place: &Place) -> Result<Arguments> {
        // An argument may be made from the very type that it is to make, by way of other functions.
        if self.coverage == Coverage::Exhaustive && self.being_made.contains(ty) {
            return Err(not_listable(place));
        }
        let owner = step.function().map(|id| self.krate.full_name(id));

        self.being_made.push(ty.clone());
        let mut arguments = Vec::new();
        for parameter in &step.parameters {
            let at = self.at(Place {
                owners: owner.iter().cloned().collect(),
                name: parameter.name.clone(),
                location: place.location.clone(),
            });
            let prefix = parameter.passing.prefix().to_string();
            arguments.push((prefix, self.add(&parameter.ty, &at)?));
        }
        self.being_made.pop();
        Ok(arguments)
    }

    fn call(
        &mut self,
        step: &Step,
        id: FunctionId,
        call: &Call,
        mut arguments: Arguments,
    ) -> schema::Step {
        let krate = self.krate;
        let path = call.path(krate, id, self.style);
        let is_for_tests = self.style == Style::Qualified;

        let Some(passing) = step.receiver else {
            return match self.as_conversion(id, call) {
                Some(suffix) => schema::Step {
                    suffix,
                    ..called(String::new(), arguments)
                },
                None => called(path, arguments),
            };
        };

        let assignment = match step.yields {
            Yields::Receiver if is_for_tests && must_be_used(krate, id, call) => "let _ = ",
            Yields::Receiver => "",
            _ => "value = ",
        };

        // A trait may not be in scope, so its method is called by its path.
        let needs_path = match call.trait_ty {
            Some(_) => !(self.coverage == Coverage::Drawn && is_prelude_method(krate, id)),
            None => is_for_tests && is_shadowed(krate, id),
        };
        if needs_path {
            arguments.insert(0, (passing.prefix().into(), self.push_fixed("value")));
            return called(format!("{assignment}{path}"), arguments);
        }
        let name = &krate[id].declared.name;
        let turbofish = call.turbofish(krate, self.style);
        called(format!("{assignment}value.{name}{turbofish}"), arguments)
    }

    /// What people write after the argument of `from_str` or of `from_iter`, in place of a call.
    fn as_conversion(&self, id: FunctionId, call: &Call) -> Option<String> {
        let krate = self.krate;
        let made = call
            .self_ty
            .as_ref()
            .filter(|_| self.coverage == Coverage::Drawn)?;
        let made = krate.write(made, self.style);

        // With several impls, an empty `vec![]` would not say which is meant.
        let is_only_impl = || namesakes(krate, id).count() == 1;
        match trait_name(krate, id)?.as_str() {
            "FromStr" => Some(format!(".parse::<{made}>()")),
            "FromIterator" if is_only_impl() => Some(format!(".into_iter().collect::<{made}>()")),
            _ => None,
        }
    }

    /// Adds the node of one variant, which has the arguments for its fields.
    fn push_variant(
        &mut self,
        id: TypeId,
        position: usize,
        path: String,
        arguments: &Arguments,
    ) -> u32 {
        let variant = &self.krate[id].variants()[position];
        let names = variant.fields.iter().map(|field| field.name.clone());
        let nodes = super::nodes_of(arguments);

        let kind = Kind::Struct(schema::Variant {
            path,
            braces: variant.braces,
            fields: names.zip(nodes.clone()).collect(),
        });
        self.push_product(kind, nodes)
    }

    /// What must follow a call to get the value out of its result.
    fn unwrapping(&self, yields: Yields) -> &'static str {
        match yields {
            Yields::Value | Yields::Receiver => "",
            Yields::Some => ".unwrap()",
            Yields::Ok { can_unwrap: true } if self.style == Style::Qualified => ".unwrap()",
            // The other side of a `Result` may not have `Debug`.
            Yields::Ok { .. } => ".ok().unwrap()",
            Yields::Err { can_unwrap: true } if self.style == Style::Qualified => ".unwrap_err()",
            Yields::Err { .. } => ".err().unwrap()",
        }
    }
}

/// Whether `value.name()` is sure to call this method of a trait, with no import.
fn is_prelude_method(krate: &Crate, id: FunctionId) -> bool {
    const TRAITS: [&str; 3] = ["DoubleEndedIterator", "Extend", "Iterator"];

    let implemented = trait_name(krate, id).unwrap_or_default();
    TRAITS.contains(&implemented.as_str())
        && namesakes(krate, id).all(|other| trait_name(krate, other).as_ref() == Some(&implemented))
}

/// A method, and the others of its type that have the same name.
fn namesakes(krate: &Crate, id: FunctionId) -> impl Iterator<Item = FunctionId> {
    shipped_functions(krate).filter(move |&other| {
        krate.owner(other) == krate.owner(id)
            && krate[other].declared.name == krate[id].declared.name
    })
}

fn called(function: String, arguments: Arguments) -> schema::Step {
    schema::Step {
        function,
        arguments,
        suffix: String::new(),
    }
}

/// A step that is written as the value of one node.
fn as_it_is(node: u32) -> schema::Step {
    called(String::new(), vec![(String::new(), node)])
}
