//! Says what a mutant is worth that a crate's own tests have left alive.
//!
//! Only [`Worth::Equivalent`] is proved. The others are guesses from names, and from how the tests
//! have met the mutant. They order a display, and change no score.

use crate::Seeded;
use crate::doubts::{doubt, operators};
use crate::equivalence;
use crate::regions::{Purpose, Regions};
use repok_model::infect::fact;
use repok_model::remark::{Remark, Worth};
use repok_source::syntax::{last_segment, one_line};
use repok_source::{Crate, FunctionId};
use syn::BinOp;

const CAPACITY: &str = "it changes a capacity";
const LOG: &str = "it changes a log";
const MESSAGE: &str = "it changes a message";

/// Macros that write a log.
const LOGGERS: &str = "dbg debug eprint eprintln error event info log trace warn";
/// A variable with one of these words in its name holds a capacity, if its function asks for one.
const CAPACITY_WORDS: &str = "additional cap capacity estimate guess hint lower reserve";

/// What the tests have shown of a mutant while they ran on the original.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub is_reached: bool,
    /// Whether it may have changed a value.
    pub is_infected: bool,
    /// The [`fact`]s of its site.
    pub facts: u8,
}

pub fn remark(regions: &mut Regions, seeded: &Seeded, seen: Seen) -> Remark {
    let krate = regions.krate;
    if let Some(reason) = equivalence::by_types(krate, seeded, seen.facts) {
        return Remark::new(Worth::Equivalent, reason);
    }

    let purposes = regions.purposes(seeded);
    let minor = seeded.function.and_then(|function| {
        let of_purpose = |purpose| minor_purpose(krate, function, seeded, purpose);
        minor_function(krate, function).or_else(|| purposes.iter().find_map(of_purpose))
    });
    if let Some(reason) = minor {
        return Remark::new(Worth::Minor, reason);
    }

    match doubt(krate, seeded, seen, &purposes) {
        Some(reason) => Remark::new(Worth::Doubtful, reason),
        None if seen.is_reached => Remark::new(Worth::Gap, missing_case(seeded, seen)),
        None => Remark::default(),
    }
}

fn minor_function(krate: &Crate, id: FunctionId) -> Option<&'static str> {
    let function = &krate[id];
    let name = function.declared.name.as_str();
    let implemented = krate.trait_of(id).map(last_segment).unwrap_or_default();
    let is_error = krate.owner(id).is_some_and(|owner| {
        krate[owner].declared.name.contains("Error") || krate.implements(owner, "Error")
    });
    let has_exact_size = krate
        .owner(id)
        .is_some_and(|owner| krate.implements(owner, "ExactSizeIterator"));
    let has_attribute = |name| {
        function
            .attributes
            .iter()
            .any(|it| it.path().is_ident(name))
    };

    match (implemented.as_str(), name) {
        ("Debug", _) => Some("it changes a text for debugging"),
        ("Display" | "Error", _) if is_error => Some(MESSAGE),
        (_, "expecting") => Some(MESSAGE),
        (_, "size_hint") if !has_exact_size => Some(CAPACITY),
        _ if sets_capacity(name) && !name.starts_with("with") => Some(CAPACITY),
        _ if one_line(&function.signature.output) == "-> !" && has_attribute("cold") => {
            Some(MESSAGE)
        }
        _ if has_attribute("deprecated") => Some("its function is deprecated"),
        _ => None,
    }
}

fn minor_purpose(
    krate: &Crate,
    function: FunctionId,
    seeded: &Seeded,
    purpose: &Purpose,
) -> Option<&'static str> {
    let of_call = |name: &String| match name {
        _ if sets_capacity(name) => Some(CAPACITY),
        _ if is_among(name, LOGGERS) => Some(LOG),
        _ => None,
    };

    match purpose {
        Purpose::Call(name) if is_prose(&seeded.mutant.original) => {
            let name = name.to_lowercase();
            let is_error = ["err", "ok_or", "expect", "fail"]
                .iter()
                .any(|word| name.contains(word));
            of_call(&name).or(is_error.then_some(MESSAGE))
        }
        Purpose::Call(name) => of_call(name),
        Purpose::Guard(calls) => calls.iter().map(of_call).collect::<Option<Vec<_>>>()?.pop(),
        Purpose::Variable(name) if name.split('_').any(|word| is_among(word, CAPACITY_WORDS)) => {
            let body = one_line(&krate[function].body);
            (body.contains("with_capacity") || body.contains("reserve")).then_some(CAPACITY)
        }
        _ => None,
    }
}

/// What no test has, if that is known.
fn missing_case(seeded: &Seeded, seen: Seen) -> &'static str {
    use BinOp::{Ge, Gt, Le, Lt};

    let values = seen.facts & (fact::WAS_TRUE | fact::WAS_FALSE);
    match operators(seeded) {
        _ if values == fact::WAS_TRUE => "the condition is true in every test",
        _ if values == fact::WAS_FALSE => "the condition is false in every test",
        _ if seen.is_infected => "",
        Some((Lt(_), Le(_)) | (Le(_), Lt(_)) | (Gt(_), Ge(_)) | (Ge(_), Gt(_))) => {
            "the operands are equal in no test"
        }
        _ => "it gives the same value in every test",
    }
}

fn sets_capacity(name: &str) -> bool {
    let name = name.trim_start_matches("try_");
    ["with_capacity", "reserve", "shrink_to"]
        .iter()
        .any(|start| name.starts_with(start))
        && name != "reserved"
}

/// Whether some code is a text of several words.
fn is_prose(code: &str) -> bool {
    code.starts_with('"') && code.trim_matches(['"', ' ']).contains(' ')
}

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|other| other == name)
}
