//! The code that builds a type by calling functions of the user's.

use super::impls::{VIA, mirror};
use crate::subject::{Call, Passing};
use repok_source::ty::{Calls, Style, Ty};
use repok_source::{Crate, RUNTIME};

fn implemented(krate: &Crate, ty: &Ty, body: &str) -> String {
    let shape = format!("{RUNTIME}::shape");
    format!(
        "impl {shape}::Shape<crate::{VIA}> for {} {{ fn write(&self, _: &mut {shape}::Writer) {{}} \
         fn build(tape: &mut {shape}::Tape) -> Self {{ {shape}::made(tape, |tape| {body}) }} }}",
        krate.write(ty, Style::Generated)
    )
}

/// A call on `value`, if the function takes `self`, and on arguments from `tape`.
fn called(krate: &Crate, call: &Call) -> String {
    let argument = |(name, passing, ty): &(String, Passing, Ty)| match name.as_str() {
        "self" => format!("{}value,", passing.prefix()),
        _ => format!(
            "{}tape.take::<{}, {}>(),",
            passing.prefix(),
            krate.write(ty, Style::Generated),
            mirror(krate, ty)
        ),
    };
    format!("{}({})", call.callee, call.parameters.iter().map(argument).collect::<String>())
}

fn unwrapped(krate: &Crate, ty: &Ty, result: &str) -> String {
    format!("{RUNTIME}::shape::Made::<{}>::value({result})", krate.write(ty, Style::Generated))
}

pub(super) fn via(krate: &Crate, ty: &Ty, call: &Call) -> String {
    implemented(krate, ty, &unwrapped(krate, ty, &called(krate, call)))
}

/// Sites, each with its forms. A function that turns out not to compile makes no value.
pub(super) fn calls(krate: &Crate, ty: &Ty, calls: &Calls) -> Vec<Vec<String>> {
    let (written, tape) = (krate.write(ty, Style::Generated), format!("tape: &mut {RUNTIME}::shape::Tape"));
    let nothing = unwrapped(krate, ty, &format!("{RUNTIME}::std::option::Option::<{written}>::None"));
    let call = |id| Call::of(krate, id, Some(ty), &[]).ok();
    let construct =
        |&id| call(id).map_or(nothing.clone(), |call| unwrapped(krate, ty, &called(krate, &call)));
    let change = |&id| match call(id) {
        Some(call) if call.parameters[0].1 == Passing::Value => called(krate, &call),
        Some(call) => format!("{RUNTIME}::std::mem::drop({}); value", called(krate, &call)),
        None => nothing.clone(),
    };
    let default = calls.has_default.then(|| format!("{RUNTIME}::std::default::Default::default()"));
    let (mut sites, mut first, mut later) = (Vec::new(), String::new(), String::new());
    let mut add = |signature: String, body: String| {
        sites.push(
            [body, nothing.clone()].map(|body| format!("fn {signature} -> {written} {{ {body} }}")).to_vec(),
        );
    };
    for (number, body) in calls.constructors.iter().map(construct).chain(default).enumerate() {
        add(format!("__repok_new_{number}({tape})"), body);
        first += &format!("{number} => __repok_new_{number}(tape),");
    }
    for (number, body) in (1..).zip(calls.methods.iter().map(change)) {
        add(format!("__repok_change_{number}(mut value: {written}, {tape})"), body);
        later += &format!("{number} => __repok_change_{number}(value, tape),");
    }
    let body = format!(
        "{{ let mut value = match tape.index() {{ {first} _ => {nothing} }}; \
         loop {{ value = match tape.index() {{ {later} _ => break value }}; }} }}"
    );
    sites.push(vec![implemented(krate, ty, &body)]);
    sites
}
