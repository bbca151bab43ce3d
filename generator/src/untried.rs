//! What a caller can vary and the solver does not, whatever the bounds. A branch that depends on it is not infeasible.

use crate::layout::Layout;
use repok_model::schema::{Kind, Pointer};
use repok_source::syntax::identifiers;
use repok_source::{Crate, FunctionId};
use std::collections::BTreeSet;

/// They show how a container was filled, and not only what it holds.
const HISTORY: [&str; 3] = ["capacity", "as_slices", "as_mut_slices"];
const MUTABLE: [&str; 6] = ["Atomic", "Cell", "Lazy", "Lock", "Mutex", "Once"];

/// The first such thing about a routine with these parameters, in words.
pub fn untried(krate: &Crate, routine: FunctionId, parameters: &[Layout]) -> Option<String> {
    let may_alias = parameters
        .iter()
        .filter(|layout| !layout.space.heaps.is_empty())
        .count()
        > 1;
    let mut words = BTreeSet::new();
    for function in krate.named_by(routine, &BTreeSet::new()) {
        identifiers(
            quote::ToTokens::to_token_stream(&krate[function].body),
            &mut words,
        );
    }
    let state = || {
        krate
            .files
            .iter()
            .flat_map(|file| mutable_statics(&file.text))
            .find(|name| words.contains(*name))
    };
    (parameters.iter().find_map(of_type))
        .or_else(|| may_alias.then(|| "two parameters never share an object".into()))
        .or_else(|| state().map(|name| format!("`{name}` always starts as the program does")))
        .or_else(|| {
            HISTORY
                .iter()
                .find(|word| words.contains(**word))
                .map(|word| format!("what `{word}` gives is not varied"))
        })
}

fn of_type(
    Layout {
        findings, schema, ..
    }: &Layout,
) -> Option<String> {
    let fixed = findings
        .defaults
        .first()
        .map(|(place, _)| format!("`{}` always holds its `Default`", place.label()));
    let of_kind = |kind: &Kind| match kind {
        Kind::Scalar(ty) if ty == "u128" => Some("a `u128` stays in the lower half of its range"),
        Kind::Scalar(ty) if ty.starts_with('f') => {
            Some("floats take only the few values of their bounds")
        }
        Kind::Pointer {
            form: Pointer::Strong | Pointer::Weak,
            ..
        } => Some("a counted pointer has no owner outside its value"),
        _ => None,
    };
    fixed.or(schema.nodes.iter().find_map(of_kind).map(String::from))
}

/// Read from the text, so that those inside functions and macros are found too.
fn mutable_statics(text: &str) -> impl Iterator<Item = &str> {
    text.split("static ").skip(1).filter_map(|rest| {
        let (name, ty) = rest.split_once('=')?.0.split_once(':')?;
        name.split_whitespace()
            .next_back()
            .filter(|_| name.starts_with("mut ") || MUTABLE.iter().any(|word| ty.contains(word)))
    })
}
