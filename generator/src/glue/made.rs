//! The code that builds a type by calling functions of the user's.

use super::impls::{VIA, mirror};
use crate::subject::{Call, Code, Passing, gives};
use repok_source::ty::{Calls, Style, Ty};
use repok_source::{Crate, FunctionId, RUNTIME};
use std::collections::BTreeMap;

fn implemented(krate: &Crate, ty: &Ty, body: &str) -> String {
    let shape = format!("{RUNTIME}::shape");
    format!(
        "impl {shape}::Shape<crate::{VIA}> for {} {{ fn write(&self, _: &mut {shape}::Writer) {{}} \
         fn build(tape: &mut {shape}::Tape) -> Self {{ {shape}::made(tape, |tape| {body}) }} }}",
        krate.write(ty, Style::Generated)
    )
}

fn unwrapped(krate: &Crate, ty: &Ty, result: &str) -> String {
    format!(
        "{RUNTIME}::shape::Made::<{}>::value({result})",
        krate.write(ty, Style::Generated)
    )
}

pub(super) fn via(krate: &Crate, ty: &Ty, call: &Call) -> String {
    implemented(
        krate,
        ty,
        &format!("{{ {} }}", guarded(krate, ty, call, None, "").concat()),
    )
}

/// The ways to write a call that makes a value, or with `self` changes `value`. Its precondition gets the
/// arguments by reference, or else as the function takes them.
fn guarded(
    krate: &Crate,
    ty: &Ty,
    call: &Call,
    guard: Option<&Code>,
    nothing: &str,
) -> Vec<String> {
    let (mut taken, mut arguments, mut shown) =
        (String::new(), String::new(), [Vec::new(), Vec::new()]);
    for (n, (name, passing, parameter)) in call.parameters.iter().enumerate() {
        let variable = if name == "self" {
            "value".into()
        } else {
            format!("__a{n}")
        };
        if name != "self" {
            taken += &format!(
                "let mut {variable} = tape.take::<{}, {}>();",
                krate.write(parameter, Style::Generated),
                mirror(krate, parameter)
            );
        }
        arguments += &format!("{}{variable},", passing.prefix());
        shown[0].push(format!("&{variable}"));
        shown[1].push(format!(
            "{}&{variable}",
            if *passing == Passing::Value { "*" } else { "" }
        ));
    }
    let result = format!("{}({arguments})", call.callee);
    let keeps_value = call.parameters.first().is_some_and(|first| {
        first.0 == "self" && (first.1 == Passing::Mutable || !gives(call, ty))
    });
    let made = if keeps_value {
        format!("{RUNTIME}::std::mem::drop({result}); value")
    } else {
        unwrapped(krate, ty, &result)
    };
    let check = |code: &Code, shown| {
        format!(
            "if !{RUNTIME}::trial::Answer::accepts({}) {{ return {nothing}; }}",
            code.call(krate, shown)
        )
    };
    let checks = guard.map_or(vec![String::new()], |code| {
        shown.iter().map(|shown| check(code, shown)).collect()
    });
    checks
        .into_iter()
        .map(|check| format!("{taken} {check} {made}"))
        .collect()
}

/// Sites, each with its forms. A function that turns out not to compile makes no value.
pub(super) fn calls(
    krate: &Crate,
    ty: &Ty,
    calls: &Calls,
    guards: &BTreeMap<FunctionId, Code>,
) -> Vec<Vec<String>> {
    let (written, tape) = (
        krate.write(ty, Style::Generated),
        format!("tape: &mut {RUNTIME}::shape::Tape"),
    );
    let nothing = unwrapped(
        krate,
        ty,
        &format!("{RUNTIME}::std::option::Option::<{written}>::None"),
    );
    let bodies = |id: &FunctionId| {
        Call::of(krate, *id, Some(ty), &[]).map_or(Vec::new(), |call| {
            guarded(krate, ty, &call, guards.get(id), &nothing)
        })
    };
    let default = calls
        .has_default
        .then(|| vec![format!("{RUNTIME}::std::default::Default::default()")]);
    let (mut sites, mut first, mut later) = (Vec::new(), String::new(), String::new());
    let mut add = |signature: String, bodies: Vec<String>| {
        sites.push(
            bodies
                .iter()
                .chain([&nothing])
                .map(|body| format!("fn {signature} -> {written} {{ {body} }}"))
                .collect(),
        );
    };
    for (number, bodies) in calls
        .constructors
        .iter()
        .map(bodies)
        .chain(default)
        .enumerate()
    {
        add(format!("__repok_new_{number}({tape})"), bodies);
        first += &format!("{number} => __repok_new_{number}(tape),");
    }
    for (number, bodies) in (1..).zip(calls.methods.iter().map(bodies)) {
        add(
            format!("__repok_change_{number}(mut value: {written}, {tape})"),
            bodies,
        );
        later += &format!("{number} => __repok_change_{number}(value, tape),");
    }
    let body = format!(
        "{{ let mut value = match tape.index() {{ {first} _ => {nothing} }}; \
         loop {{ value = match tape.index() {{ {later} _ => break value }}; }} }}"
    );
    sites.push(vec![implemented(krate, ty, &body)]);
    sites
}
