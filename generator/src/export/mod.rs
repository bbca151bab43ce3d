//! Writes tests as plain `#[test]` functions, for a child of the subject's module.

mod show;

use crate::glue::Glue;
use crate::subject::{Passing, Routine, Subject};
use repok_model::doc::Doc;
use repok_model::observed::{DRAIN_LIMIT, Observed, Source};
use repok_model::{EXPORT_MARK, Error, Result};
use repok_source::ty::{Maker, Style, Ty};
use repok_source::{Crate, Declaration, TypeId};
use std::collections::{BTreeMap, BTreeSet};

const WIDTH: usize = 100;
/// What the expressions of stored values name without a path.
const STD_NAMES: [&str; 13] = [
    "cell::Cell",
    "cell::RefCell",
    "cell::UnsafeCell",
    "cmp::Reverse",
    "mem::ManuallyDrop",
    "num::NonZero",
    "num::Saturating",
    "num::Wrapping",
    "ptr::NonNull",
    "rc::Rc",
    "sync::Arc",
    "sync::Mutex",
    "sync::RwLock",
];

/// One test, with what the routine gave on it.
pub struct Case {
    /// A position in [`Subject::routines`].
    pub routine: usize,
    pub inputs: Vec<Doc>,
    /// The result, then each parameter that can change.
    pub observed: Vec<Observed>,
}

/// The text of the module. `suite` is the name of the suite that the cases are from.
pub fn module(krate: &Crate, subject: &Subject, glue: &Glue, suite: &str, cases: &[Case]) -> Result<String> {
    let mut writer =
        Writer { krate, subject, glue, shown: Vec::new(), built: BTreeSet::new(), named: Vec::new() };
    let mut numbers: BTreeMap<&str, u32> = BTreeMap::new();
    let mut tests = String::new();
    for case in cases {
        let name = krate[subject.routines[case.routine].function].declared.name.trim_start_matches("r#");
        let number = numbers.entry(name).and_modify(|number| *number += 1).or_insert(1);
        tests += &writer.test(&format!("{name}_{number}"), case)?;
    }
    let (helpers, shown_types) = show::helpers(krate, subject, glue, &writer.shown);
    writer.built.extend(shown_types);
    let mut imports = writer.imports()?;
    for path in STD_NAMES {
        let name = path.rsplit("::").next().unwrap_or_default();
        let is_called = |(at, _)| {
            !tests[..at].ends_with(|c: char| c.is_alphanumeric() || c == ':')
                && tests[at + name.len()..].starts_with([':', '('])
        };
        if tests.match_indices(name).any(is_called) && krate.types.iter().all(|ty| ty.declared.name != name) {
            imports += &format!("use std::{path};\n");
        }
    }
    let uses_helpers = subject.observe.is_some()
        || krate.makers.values().any(|maker| matches!(maker, Maker::Function(id) if !krate.is_product(*id)))
        || subject.routines.iter().any(|routine| !krate.is_product(routine.function));
    let with = subject
        .with
        .filter(|_| uses_helpers)
        .map(|file| format!("\n{}", krate[file].text))
        .unwrap_or_default();
    let unsafety =
        if tests.contains("unsafe {") || helpers.contains("unsafe {") { ", unsafe_code" } else { "" };
    let suite = repok_source::syntax::squeezed(suite);
    Ok(format!(
        "{EXPORT_MARK} from the suite `{suite}`. Each test asserts what the code gave when it was written.\n\
         #![allow(unused, clippy::all{unsafety})]\n\n{imports}{tests}{helpers}{with}"
    ))
}

struct Writer<'a> {
    krate: &'a Crate,
    subject: &'a Subject,
    glue: &'a Glue,
    /// The values that are compared by their text.
    shown: Vec<&'a Observed>,
    /// The types whose fields the tests name.
    built: BTreeSet<TypeId>,
    /// Other items that they name.
    named: Vec<&'a Declaration>,
}

impl<'a> Writer<'a> {
    fn test(&mut self, name: &str, case: &'a Case) -> Result<String> {
        let (krate, routine) = (self.krate, &self.subject.routines[case.routine]);
        let (mut lines, mut variables, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        for (parameter, input) in routine.parameters.iter().zip(&case.inputs) {
            let ty = &self.subject.inputs[parameter.input].ty;
            let findings = crate::layout::check_buildable(krate, ty, "")?.findings;
            self.built.extend(findings.types);
            for made in &findings.made {
                self.named.extend(if let Ty::User(id, _) = made { Some(&krate[*id].declared) } else { None });
                if let Some(Maker::Function(id)) = krate.makers.get(&made.head()) {
                    self.named
                        .push(krate.owner(*id).map_or(&krate[*id].declared, |owner| &krate[owner].declared));
                }
            }
            let variable = if parameter.name == "self" {
                variable_for(krate, ty, routine)
            } else {
                parameter.name.replace("result", "result_")
            };
            if matches!(ty, Ty::Scalar(_) | Ty::Key(_) | Ty::Payload)
                && parameter.passing != Passing::Mutable
                && parameter.name != "self"
            {
                arguments.push(format!("{}{}", parameter.passing.prefix(), input.flat()));
            } else {
                let written = krate.write(ty, Style::Exported);
                let annotation =
                    if input.flat().starts_with(&written) { String::new() } else { format!(": {written}") };
                let start = format!(
                    "let {}{variable}{annotation} = ",
                    if parameter.passing == Passing::Mutable { "mut " } else { "" }
                );
                lines.push(input.clone().prefixed(&start).pretty(4, WIDTH) + ";");
                arguments.push(format!("{}{variable}", parameter.passing.prefix()));
            }
            variables.push(variable);
        }
        let call = self.call(routine, &variables, &arguments);
        let mut attributes = "#[test]";
        match case.observed.as_slice() {
            [Observed::Panicked] | [] => {
                attributes = "#[test]\n#[should_panic]";
                lines.push(format!("let _ = {call};"));
            }
            [result, states @ ..] => {
                lines.extend(self.assert_result(routine, &call, result));
                let changed =
                    routine.parameters.iter().zip(&variables).filter(|(parameter, _)| parameter.can_change);
                for ((parameter, variable), state) in changed.zip(states) {
                    lines.extend(self.assert_state(
                        &self.subject.inputs[parameter.input].ty,
                        variable,
                        state,
                    ));
                }
            }
        }
        Ok(format!(
            "\n{attributes}\nfn {name}() {{\n{}}}\n",
            lines.iter().map(|line| format!("    {line}\n")).collect::<String>()
        ))
    }

    fn call(&mut self, routine: &Routine, variables: &[String], arguments: &[String]) -> String {
        let (krate, id) = (self.krate, routine.function);
        self.named.push(krate.owner(id).map_or(&krate[id].declared, |owner| &krate[owner].declared));
        // These traits have methods that take `self` by value, and would win over the type's own.
        let is_shadowed = krate
            .owner(id)
            .is_some_and(|owner| krate.implements(owner, "Ord") || krate.implements(owner, "Iterator"));
        if krate[id].signature.receiver().is_some() && routine.call.trait_ty.is_none() && !is_shadowed {
            let turbofish = routine.call.turbofish(krate, Style::Exported);
            format!("{}.{}{turbofish}({})", variables[0], krate[id].declared.name, arguments[1..].join(", "))
        } else {
            format!("{}({})", routine.call.path(krate, id, Style::Exported), arguments.join(", "))
        }
    }

    fn assert_result(&mut self, routine: &Routine, call: &str, result: &'a Observed) -> Vec<String> {
        let ty = &routine.call.output;
        match (result, literal(ty, result)) {
            (_, Some(unit)) if unit == "()" => vec![format!("{call};")],
            (_, Some(answer)) if answer == "true" || answer == "false" => {
                vec![format!("assert!({}{call});", if answer == "true" { "" } else { "!" })]
            }
            (_, Some(expected)) => vec![format!("assert_eq!({call}, {expected});")],
            (Observed::Opaque, _) => vec![format!("let _ = {call};")],
            _ if self.is_observed(ty) => {
                [vec![format!("let result = {call};")], self.assert_state(ty, "result", result)].concat()
            }
            _ => vec![self.assert_shown(call, result, true)],
        }
    }

    fn is_observed(&self, ty: &Ty) -> bool {
        self.subject.observe.is_some() && self.subject.ty.as_ref() == Some(ty)
    }

    fn assert_state(&mut self, ty: &Ty, variable: &str, state: &'a Observed) -> Vec<String> {
        let krate = self.krate;
        let Some(observe) = self.subject.observe.as_ref().filter(|_| self.is_observed(ty)) else {
            return vec![literal(ty, state).map_or_else(
                || self.assert_shown(variable, state, false),
                |expected| format!("assert_eq!({variable}, {expected});"),
            )];
        };
        // The visible state no longer implies the invariant, so the checkers that can be called are.
        let mut lines = Vec::new();
        for checker in self.subject.inputs[0].checkers.iter().map(|&number| &self.subject.checkers[number]) {
            let (function, call) = (&krate[checker.function], format!("{}(&{variable})", checker.name));
            let is_callable = checker.passing == Passing::Shared
                && krate.ancestors(self.subject.home).any(|module| module == function.declared.module);
            match repok_source::syntax::one_line(&function.signature.output).as_str() {
                _ if checker.closure.is_some() || !is_callable => {}
                "" => lines.push(format!("{call};")),
                "-> bool" => lines.push(format!("assert!({call});")),
                _ => lines.push(format!("assert!({call}.is_ok());")),
            }
        }
        self.named.extend(observe.imports.iter().map(|&id| &krate[id].declared));
        lines.push(format!("let state = {{ {} }};", observe.inlined(krate, &[format!("&{variable}")])));
        lines.push(self.assert_shown("state", state, true));
        lines
    }

    fn assert_shown(&mut self, value: &str, observed: &'a Observed, is_owned: bool) -> String {
        let drained = |items: &[Observed], name: &str| {
            let each = if matches!(items.first(), Some(Observed::Debug(_))) || items.is_empty() {
                "Text(format!(\"{:?}\", item))"
            } else {
                "item"
            };
            let limit =
                if items.len() == DRAIN_LIMIT { format!(".take({DRAIN_LIMIT})") } else { String::new() };
            match (items.is_empty(), each) {
                (true, _) => format!("{name}.into_iter().map(drop).collect::<Vec<_>>()"),
                (false, "item") => format!("{name}.into_iter(){limit}.collect::<Vec<_>>()"),
                (false, each) => format!("{name}.into_iter(){limit}.map(|item| {each}).collect::<Vec<_>>()"),
            }
        };
        let text = match observed {
            Observed::List(Source::Drained, items) => format!("{}.show()", drained(items, value)),
            Observed::None => return format!("assert!({value}.is_none());"),
            Observed::Wrapped(name, inner) if is_owned => {
                let unwrapped = if *name == "Err" {
                    format!("{value}.err().unwrap()")
                } else if *name == "Ok" {
                    format!("{value}.ok().unwrap()")
                } else {
                    format!("{value}.unwrap()")
                };
                return if **inner == Observed::Opaque {
                    format!("{unwrapped};")
                } else {
                    self.assert_shown(&unwrapped, inner, true)
                };
            }
            _ => show::expression(&format!("&{value}"), observed),
        };
        self.shown.push(observed);
        let expected = Doc::atom(format!("{:?}", observed.doc(&self.glue.records, false).flat()));
        Doc::call("assert_eq!", vec![Doc::atom(text), expected]).pretty(4, WIDTH) + ";"
    }

    fn imports(&self) -> Result<String> {
        let (krate, home) = (self.krate, self.subject.home);
        let is_above = |declared: &Declaration| krate.ancestors(home).any(|module| module == declared.module);
        let hidden = |id: &&TypeId| {
            !is_above(&krate[**id].declared)
                && krate[**id]
                    .variants()
                    .iter()
                    .flat_map(|variant| &variant.fields)
                    .any(|field| field.is_private)
        };
        if let Some(&id) = self.built.iter().find(hidden) {
            return Err(Error::usage(format!(
                "tests in one module cannot see the private fields of both the subject and `{}`",
                krate[id].declared.name
            ))
            .at(krate.location(&krate[id].declared))
            .help("make those fields `pub(crate)`, or replay the suite with `repok test`"));
        }
        let all = self.built.iter().map(|&id| &krate[id].declared).chain(self.named.iter().copied());
        let paths: BTreeSet<String> = all
            .filter(|declared| declared.module != home)
            .map(|declared| format!("use crate::{};\n", krate.path(declared)))
            .collect();
        let is_bare = krate.files[0].text.contains("no_std");
        let std = if is_bare {
            "extern crate std;\nuse self::std::{boxed::Box, format, string::String, vec, vec::Vec};\n"
        } else {
            ""
        };
        Ok(format!("{std}use super::*;\n{}", paths.into_iter().collect::<String>()))
    }
}

/// A value as a Rust literal, if its type is plain enough to compare with one.
fn literal(ty: &Ty, value: &Observed) -> Option<String> {
    fn is_plain(ty: &Ty) -> bool {
        match ty {
            Ty::Scalar(name) => !name.starts_with('f'),
            Ty::Key(_) | Ty::Payload | Ty::Str => true,
            Ty::Reference { .. } | Ty::Tuple(_) => ty.arguments().into_iter().all(is_plain),
            _ => matches!(ty.as_std(), Some(("Option" | "Vec", [item])) if is_plain(item)),
        }
    }
    let list = |types: &mut dyn Iterator<Item = &Ty>, items: &[Observed]| {
        types.zip(items).map(|(ty, item)| literal(ty, item).map(Doc::Atom)).collect::<Option<Vec<_>>>()
    };
    match (Some(ty).filter(|ty| is_plain(ty))?, value) {
        (Ty::Reference { target, .. }, _) if **target == Ty::Str => literal(target, value),
        (Ty::Reference { target, mutable }, _) => {
            Some(format!("&{}{}", if *mutable { "mut " } else { "" }, literal(target, value)?))
        }
        (_, Observed::Literal(text)) => Some(text.clone()),
        (_, Observed::None) => Some("None".into()),
        (_, Observed::Wrapped(name, inner)) => {
            Some(format!("{name}({})", literal(ty.arguments()[0], inner)?))
        }
        (Ty::Tuple(types), Observed::Tuple(items)) => {
            Some(Doc::tuple(list(&mut types.iter(), items)?).flat())
        }
        (_, Observed::List(_, items)) if !items.is_empty() => {
            Some(Doc::group("vec![", list(&mut std::iter::repeat(ty.arguments()[0]), items)?, "]").flat())
        }
        _ => None,
    }
}

/// A name for `self`: the last word of its type, unless a parameter has that name.
fn variable_for(krate: &Crate, ty: &Ty, routine: &Routine) -> String {
    let written = krate.write(ty, Style::Short);
    let name = written.split('<').next().unwrap_or_default();
    let start = name
        .char_indices()
        .rfind(|&(at, c)| c.is_uppercase() && name[at + c.len_utf8()..].starts_with(char::is_lowercase));
    let word = name[start.map_or(0, |(at, _)| at)..].to_lowercase();
    let is_free = syn::parse_str::<syn::Ident>(&word).is_ok()
        && word != "state"
        && word != "result"
        && routine.parameters.iter().all(|parameter| parameter.name != word);
    if is_free { word } else { "subject".into() }
}
