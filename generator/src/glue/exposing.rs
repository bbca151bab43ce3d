//! Lets the subject's module name every type and function that the glue does.

use crate::subject::Subject;
use repok_api::code::Code;
use repok_source::scaffold::Editor;
use repok_source::ty::{Coverage, Generics, Maker, Source, Ty};
use repok_source::{Crate, FunctionId, TypeId};
use std::collections::BTreeSet;

/// Widens the visibility of what the glue names. `made` are the types that functions make.
pub(super) fn expose_named_items(
    editor: &mut Editor,
    subject: &Subject,
    class: Option<&Code>,
    made: &[Ty],
) {
    let krate = editor.krate;
    let functions = named_functions(krate, subject, class);
    for &function in &functions {
        // A trait's method has the visibility of the trait, and can be given no other.
        if krate.trait_of(function).is_none() {
            editor.expose(&krate[function].declared, subject.home);
        }
    }

    let owners = functions.iter().filter_map(|&id| krate.owner(id));
    let errors = in_answers_of_checkers(krate, subject);
    for id in owners.chain(errors).chain(named_types(subject, made)) {
        editor.expose(&krate[id].declared, subject.home);
    }

    if subject.coverage == Coverage::Drawn {
        let constants = krate.constants.iter().filter(|it| it.parent.is_none());
        let public = constants.map(|it| &it.declared).filter(|it| it.is_public);
        for declared in krate.traits.iter().chain(public) {
            editor.expose(declared, subject.home);
        }
    }
}

fn named_functions(krate: &Crate, subject: &Subject, class: Option<&Code>) -> BTreeSet<FunctionId> {
    let mut functions = BTreeSet::new();
    functions.extend(subject.checker_functions());
    functions.extend(subject.routines.iter().map(|routine| routine.function));
    for maker in krate.makers.values() {
        match maker {
            Maker::Function(function) => _ = functions.insert(*function),
            // Any function may construct a drawn value, and not only a method of its type.
            Maker::Calls(calls) if calls.coverage == Coverage::Drawn => {
                for source in &calls.constructors {
                    if let Source::Function(function) = source {
                        functions.insert(*function);
                    }
                }
            }
            _ => {}
        }
    }
    for code in user_code(subject).chain(class) {
        functions.extend(&code.functions);
    }
    functions
}

/// The types that checkers return, such as an error that is private to a module of tests. The glue
/// does not write their names, but it may not hold a value of a type that it cannot see.
fn in_answers_of_checkers(krate: &Crate, subject: &Subject) -> Vec<TypeId> {
    let mut types = Vec::new();
    for id in subject.checker_functions() {
        let function = &krate[id];
        if let syn::ReturnType::Type(_, written) = &function.signature.output {
            let output = krate.lower(function.declared.module, written, &Generics::new());
            add_own_types(&output, &mut types);
        }
    }
    types
}

/// All the code that the user gave for a subject by flags.
fn user_code(subject: &Subject) -> impl Iterator<Item = &Code> {
    let conditions = subject
        .routines
        .iter()
        .flat_map(|routine| routine.pre.iter().chain(&routine.post));
    let shortcuts = subject.shortcuts.functions().map(|(code, _)| code);
    let checkers = subject.checkers.iter().flat_map(|checker| &checker.closure);

    conditions
        .chain(subject.guards.values())
        .chain(&subject.observe)
        .chain(shortcuts)
        .chain(checkers)
}

fn named_types(subject: &Subject, made: &[Ty]) -> Vec<TypeId> {
    let inputs = subject.inputs.iter().map(|input| &input.ty);
    let with_computed_fields = subject.shortcuts.computed.iter().map(|(_, owner)| owner);
    let generic_arguments = subject
        .routines
        .iter()
        .flat_map(|routine| &routine.call.arguments);
    let written = inputs
        .chain(made)
        .chain(with_computed_fields)
        .chain(generic_arguments);

    let mut types = Vec::new();
    for ty in written {
        add_own_types(ty, &mut types);
    }
    types
}

fn add_own_types(ty: &Ty, types: &mut Vec<TypeId>) {
    ty.walk(&mut |part| {
        if let Ty::User(id, _) = part {
            types.push(*id);
        }
    });
}
