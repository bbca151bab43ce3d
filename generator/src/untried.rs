//! Finds what a caller can vary and the solver does not, whatever the bounds.
//!
//! If the solver finds no input for a branch, it calls that branch infeasible. That would be wrong
//! for a branch that depends on something which the solver never varies, such as a `static`.

use crate::layout::Layout;
use quote::ToTokens;
use repok_model::schema::{Kind, Pointer};
use repok_source::syntax::identifiers;
use repok_source::{Crate, FunctionId};
use std::collections::BTreeSet;

/// The methods that show how a container was filled, and not only what it holds.
const HISTORY_METHODS: [&str; 3] = ["capacity", "as_slices", "as_mut_slices"];
/// A `static` can change if the name of its type contains one of these.
const MUTABLE_TYPES: [&str; 6] = ["Atomic", "Cell", "Lazy", "Lock", "Mutex", "Once"];

/// The first such thing about a routine with these parameters, in words.
pub fn untried(krate: &Crate, routine: FunctionId, parameters: &[Layout]) -> Option<String> {
    parameters
        .iter()
        .find_map(in_type)
        .or_else(|| between_parameters(parameters))
        .or_else(|| in_code(krate, routine))
}

fn in_type(layout: &Layout) -> Option<String> {
    if let Some((place, _)) = layout.findings.defaults.first() {
        return Some(format!("`{}` always holds its `Default`", place.label()));
    }

    let reason = layout.schema.nodes.iter().find_map(|kind| match kind {
        Kind::Scalar(ty) if ty == "u128" => Some("a `u128` stays in the lower half of its range"),
        Kind::Pointer {
            form: Pointer::Strong | Pointer::Weak,
            ..
        } => Some("a counted pointer has no owner outside its value"),
        _ => None,
    });
    reason.map(String::from)
}

fn between_parameters(parameters: &[Layout]) -> Option<String> {
    let has_pointers = |layout: &&Layout| !layout.space.heaps.is_empty();
    let may_alias = parameters.iter().filter(has_pointers).count() > 1;
    may_alias.then(|| "two parameters never share an object".into())
}

/// Looks through the routine, and all functions that it may enter.
fn in_code(krate: &Crate, routine: FunctionId) -> Option<String> {
    let mut words = BTreeSet::new();
    for function in krate.named_by(routine, &BTreeSet::new()) {
        identifiers(krate[function].body.to_token_stream(), &mut words);
    }

    let files = krate.files.iter();
    let mut statics = files.flat_map(|file| mutable_statics(&file.text));
    if let Some(name) = statics.find(|&name| words.contains(name)) {
        return Some(format!("`{name}` always starts as the program does"));
    }

    let mut methods = HISTORY_METHODS.into_iter();
    let method = methods.find(|&method| words.contains(method))?;
    Some(format!("what `{method}` gives is not varied"))
}

/// The names of the statics that can change. They are read from a file's text, so that those
/// inside functions and macros are found too.
fn mutable_statics(text: &str) -> impl Iterator<Item = &str> {
    text.split("static ").skip(1).filter_map(|rest| {
        let (declaration, _) = rest.split_once('=')?;
        let (binding, ty) = declaration.split_once(':')?;
        let name = binding.split_whitespace().next_back()?;

        let is_mutable =
            binding.starts_with("mut ") || MUTABLE_TYPES.iter().any(|word| ty.contains(word));
        is_mutable.then_some(name)
    })
}
