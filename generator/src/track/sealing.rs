//! Decides whether a type is sealed: whether only tracked code can see its fields.

use super::{Untracked, derives};
use repok_source::{Crate, MacroItem, TypeId, Unread, UnreadCode};
use std::collections::BTreeSet;

/// Why code that is not tracked may see a type's fields, if it may.
pub(super) fn why_open(krate: &Crate, id: TypeId) -> Option<Untracked> {
    if krate.implements(id, "Copy") {
        let why = "it is `Copy`, and a copy is read at another address";
        return Some(open_type(krate, id, why));
    }
    if let Some(derive) = derives::irreplaceable(krate, id) {
        let why = format!("`#[derive({derive})]` may read them");
        return Some(open_type(krate, id, &why));
    }

    for Unread { location, code } in &krate.unread {
        // Code in a file that was not read could be anything. That in a macro is judged below.
        if !matches!(code, UnreadCode::InMacro { .. }) {
            return Some(Untracked {
                location: location.clone(),
                ..open_type(krate, id, &code.to_string())
            });
        }
    }

    let mut calls = krate.macros.iter().filter(|item| item.defines.is_none());
    let call = calls.find(|call| may_read_fields(krate, call, id))?;
    let why = format!("the code in `{}` may read them", call.calls);
    Some(Untracked {
        location: call.location.clone(),
        ..open_type(krate, id, &why)
    })
}

/// The note that a type is open, at its declaration.
pub(super) fn open_type(krate: &Crate, id: TypeId, why: &str) -> Untracked {
    let declared = &krate[id].declared;
    let name = &declared.name;
    Untracked {
        location: krate.location(declared),
        why: format!("the fields of `{name}` count as read together: {why}"),
    }
}

/// Whether the items that a macro expands to may read a type's fields. They may if they name the
/// type, or if they hold a function and name one of its fields or variants.
fn may_read_fields(krate: &Crate, call: &MacroItem, id: TypeId) -> bool {
    let words = words_of_expansion(krate, call);
    let definition = &krate[id];
    if words.contains(&definition.declared.name) {
        return true;
    }

    let mut members = definition.variants().iter().flat_map(|variant| {
        let fields = variant.fields.iter().map(|field| &field.name);
        fields.chain(&variant.name)
    });
    words.contains("fn") && members.any(|name| words.contains(name))
}

/// The identifiers in a call of a macro, and in the crate's own macros that it may lead to.
fn words_of_expansion(krate: &Crate, call: &MacroItem) -> BTreeSet<String> {
    let mut words = call.identifiers.clone();
    words.insert(call.calls.clone());

    let mut unused: Vec<&MacroItem> = krate.macros.iter().collect();
    while let Some(used) = unused.iter().position(|item| defines_any(item, &words)) {
        words.extend(unused.swap_remove(used).identifiers.iter().cloned());
    }
    words
}

fn defines_any(item: &MacroItem, names: &BTreeSet<String>) -> bool {
    matches!(&item.defines, Some(name) if names.contains(name))
}
