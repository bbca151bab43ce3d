//! Puts into words what went wrong in a run of the user's code.

use crate::plan::Plan;
use repok_api::code::HELPER_FOLDER;
use repok_model::finding::{Grade, Kind, Nature};
use repok_model::protocol::Fault;
use std::path::Path;

/// A function with `#[track_caller]` blames its panics on its caller, which may be repok's glue. Such
/// a panic is moved to the line that declares the function.
pub fn relocated(plan: &Plan, routine: usize, fault: &Fault) -> Fault {
    let Plan { krate, subject, .. } = plan;
    let mut fault = fault.clone();
    let Fault::Panic { file, line, .. } = &mut fault else {
        return fault;
    };

    let called = [subject.routines[routine].function].into_iter();
    let tracking = called.chain(subject.checker_functions()).find(|&function| {
        let mut attributes = krate[function].attributes.iter();
        attributes.any(|attribute| attribute.path().is_ident("track_caller"))
    });
    if let Some(function) = tracking.filter(|_| krate.is_appended(file, *line)) {
        let location = krate.location(&krate[function].declared);
        *file = location.file;
        *line = location.line;
    }
    fault
}

/// What a routine does when it has this fault, as in "overflows the stack".
pub fn describe(plan: &Plan, fault: &Fault) -> String {
    match fault {
        Fault::Panic { message, file, .. } if file.is_empty() => {
            format!("panics {message}").trim().into()
        }
        Fault::Panic {
            message,
            file,
            line,
        } if plan.krate.is_appended(file, *line) => {
            format!("panics in a call that repok makes: {message}")
        }
        Fault::Panic {
            message,
            file,
            line,
        } => {
            format!(
                "panics at {}:{line}: {message}",
                as_the_user_knows(plan, file)
            )
        }
        Fault::Checker { checker } => {
            format!(
                "breaks the checker `{}`",
                plan.subject.checkers[*checker as usize].name
            )
        }
        Fault::Postcondition => "breaks its postcondition".into(),
        Fault::Differs => "gives another result".into(),
        Fault::Steps => "does not end within its step budget".into(),
        Fault::Wall => "does not end within its time limit".into(),
        Fault::Stack => "overflows the stack".into(),
        Fault::Forbidden => "reaches for files, processes or the network".into(),
        Fault::DroppedTwice => "drops an element twice".into(),
        Fault::Leak => "never drops an element".into(),
        Fault::Crash { signal: 0 } => "ends the process".into(),
        Fault::Crash { signal } => format!("crashes with signal {signal}, or runs out of memory"),
    }
}

/// The kind and the place of a fault, which counts as a failure.
pub fn nature(plan: &Plan, fault: &Fault) -> Nature {
    let kind = match fault {
        Fault::Panic { .. } => Kind::Panic,
        Fault::Checker { .. } => Kind::Checker,
        Fault::Postcondition | Fault::Differs => Kind::Postcondition,
        Fault::Steps | Fault::Wall => Kind::Hang,
        Fault::Stack | Fault::Crash { .. } | Fault::Forbidden => Kind::Crash,
        Fault::DroppedTwice | Fault::Leak => Kind::Drop,
    };
    let location = match fault {
        Fault::Panic { file, line, .. }
            if !file.is_empty() && !plan.krate.is_appended(file, *line) =>
        {
            Some(format!("{}:{line}", as_the_user_knows(plan, file)))
        }
        _ => None,
    };
    Nature {
        grade: Grade::Failure,
        kind,
        location,
    }
}

/// The name of a file of the working copy, without what differs from machine to machine.
fn as_the_user_knows(plan: &Plan, file: &str) -> String {
    // The standard library's paths hold the compiler's hash.
    let file = match file.split_once("/library/") {
        Some((_, inside)) if file.starts_with('/') => inside,
        _ => file,
    };

    // A dependency's start with a folder of the registry.
    let in_registry = file.split_once("/registry/src/").map(|(_, inside)| inside);
    let file =
        (in_registry.and_then(|inside| inside.split_once('/'))).map_or(file, |(_, rest)| rest);

    // The file of helpers is copied under a fixed name.
    match plan.settings.with.as_deref().and_then(Path::file_name) {
        Some(name) if file.ends_with(&format!("{HELPER_FOLDER}/with.rs")) => {
            name.to_string_lossy().into()
        }
        _ => file.into(),
    }
}
