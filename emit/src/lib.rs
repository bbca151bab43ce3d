//! Writes tests as plain `#[test]` functions.

mod assertions;
mod imports;
mod runner;
mod show;

pub use runner::add_runner;

use repok_generator::glue::Glue;
use repok_generator::layout::{check_buildable, check_callable};
use repok_generator::subject::{Call, Observer, Passing, Routine, Subject};
use repok_model::doc::Doc;
use repok_model::observed::Observed;
use repok_model::{EXPORT_MARK, Result};
use repok_source::ty::{Maker, Style, Ty};
use repok_source::{Crate, Declaration, FunctionId, TypeId};
use std::collections::{BTreeMap, BTreeSet};

const WIDTH: usize = 100;
/// One test, with what the routine gave on it.
pub struct Case {
    /// A position in [`Subject::routines`].
    pub routine: usize,
    pub inputs: Vec<Doc>,
    /// The result, then each parameter that can change.
    pub observed: Vec<Observed>,
    /// Whether calls build the subject's type, and its observers stand for its state.
    pub is_public: bool,
}

/// What a file of tests is about, and where it will stand.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub krate: &'a Crate,
    pub subject: &'a Subject,
    pub glue: &'a Glue,
    pub observers: &'a [Observer],
    /// The library's name, if the file is a crate of its own. Otherwise it is a child of the subject's module.
    pub library: Option<&'a str>,
}

pub struct Exported {
    pub text: String,
    /// Each test's name, and whether it should panic.
    pub tests: Vec<(String, bool)>,
}

/// `suite` is the name of the suite that the cases are from.
pub fn module(setting: Setting, suite: &str, cases: &[Case]) -> Result<Exported> {
    let Setting {
        krate,
        subject,
        glue,
        observers,
        library,
    } = setting;
    let (shown, shown_types, built, named, names) = Default::default();
    let mut writer = Writer {
        krate,
        subject,
        glue,
        observers,
        library,
        shown,
        shown_types,
        built,
        named,
        names,
        is_public: false,
    };
    let mut numbers: BTreeMap<&str, u32> = BTreeMap::new();
    let mut tests = String::new();
    for case in cases {
        let name = krate[subject.routines[case.routine].function]
            .declared
            .name
            .trim_start_matches("r#");
        let number = numbers
            .entry(name)
            .and_modify(|number| *number += 1)
            .or_insert(1);
        tests += &writer.test(&format!("{name}_{number}"), case)?;
    }
    let (helpers, types) = show::helpers(setting, &writer.shown, &writer.shown_types);
    for (id, names_fields) in types {
        writer.named.push(&krate[id].declared);
        writer.built.extend(names_fields.then_some(id));
    }
    let imports = writer.imports(&tests)?;
    let uses_helpers = subject.observe.is_some()
        || krate
            .makers
            .values()
            .any(|maker| matches!(maker, Maker::Function(id) if !krate.is_product(*id)))
        || subject
            .routines
            .iter()
            .any(|routine| !krate.is_product(routine.function));
    let with = subject
        .with
        .filter(|_| uses_helpers)
        .map(|file| format!("\n{}", krate[file].text))
        .unwrap_or_default();
    let unsafety = if tests.contains("unsafe {") || helpers.contains("unsafe {") {
        ", unsafe_code"
    } else {
        ""
    };
    let suite = repok_source::syntax::squeezed(suite);
    let text = format!(
        "{EXPORT_MARK} from the suite `{suite}`. Each test asserts what the code gave when it was written.\n\
         #![allow(unused, deprecated, clippy::all{unsafety})]\n\n{imports}{tests}{helpers}{with}"
    );
    Ok(Exported {
        text,
        tests: writer.names,
    })
}

struct Writer<'a> {
    krate: &'a Crate,
    subject: &'a Subject,
    glue: &'a Glue,
    observers: &'a [Observer],
    library: Option<&'a str>,
    /// Of the test that is being written.
    is_public: bool,
    names: Vec<(String, bool)>,
    /// The values that are compared by their text.
    shown: Vec<&'a Observed>,
    /// Their types, where those are known.
    shown_types: Vec<Ty>,
    /// The types whose fields the tests name.
    built: BTreeSet<TypeId>,
    /// Other items that they name.
    named: Vec<&'a Declaration>,
}

impl<'a> Writer<'a> {
    fn test(&mut self, name: &str, case: &'a Case) -> Result<String> {
        let (krate, routine) = (self.krate, &self.subject.routines[case.routine]);
        let (mut lines, mut variables, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        self.is_public = case.is_public;
        for (parameter, input) in routine.parameters.iter().zip(&case.inputs) {
            let ty = &self.subject.inputs[parameter.input].ty;
            let calls = self
                .subject
                .reach
                .as_ref()
                .filter(|_| case.is_public && self.subject.ty.as_ref() == Some(ty));
            let findings = calls
                .map_or_else(
                    || check_buildable(krate, ty, ""),
                    |calls| check_callable(krate, ty, calls),
                )?
                .findings;
            self.name_types(ty);
            self.built.extend(findings.types);
            for made in &findings.made {
                self.named.extend(if let Ty::User(id, _) = made {
                    Some(&krate[*id].declared)
                } else {
                    None
                });
                if let Some(Maker::Function(id)) = krate.makers.get(&made.head()) {
                    self.named.push(
                        krate
                            .owner(*id)
                            .map_or(&krate[*id].declared, |owner| &krate[owner].declared),
                    );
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
                let (written, (input, calls)) =
                    (krate.write(ty, Style::Exported), unrolled(input, &variable));
                let is_mutable = parameter.passing == Passing::Mutable || !calls.is_empty();
                let annotation = if input
                    .flat()
                    .replace("::<", "<")
                    .trim_start_matches('<')
                    .starts_with(&written)
                {
                    String::new()
                } else {
                    format!(": {written}")
                };
                let start = format!(
                    "let {}{variable}{annotation} = ",
                    if is_mutable { "mut " } else { "" }
                );
                lines.push(input.prefixed(&start).pretty(4, WIDTH) + ";");
                lines.extend(calls);
                arguments.push(format!("{}{variable}", parameter.passing.prefix()));
            }
            variables.push(variable);
        }
        let call = self.call(
            routine.function,
            &routine.call,
            variables.first().map_or("", String::as_str),
            &arguments,
        );
        let mut attributes = "#[test]";
        match case.observed.as_slice() {
            [Observed::Panicked] | [] => {
                attributes = "#[test]\n#[should_panic]";
                lines.push(format!("let _ = {call};"));
            }
            [result, states @ ..] => {
                lines.extend(self.assert_result(&routine.call.output, &call, result));
                let changed = routine
                    .parameters
                    .iter()
                    .zip(&variables)
                    .filter(|(parameter, _)| parameter.can_change);
                for ((parameter, variable), state) in changed.zip(states) {
                    lines.extend(self.assert_state(
                        &self.subject.inputs[parameter.input].ty,
                        variable,
                        state,
                    ));
                }
            }
        }
        self.names
            .push((name.into(), attributes.contains("should_panic")));
        Ok(format!(
            "\n{attributes}\nfn {name}() {{\n{}}}\n",
            lines
                .iter()
                .map(|line| format!("    {line}\n"))
                .collect::<String>()
        ))
    }

    fn name_types(&mut self, ty: &Ty) {
        let krate = self.krate;
        ty.walk(&mut |part| {
            self.named.extend(if let Ty::User(id, _) = part {
                Some(&krate[*id].declared)
            } else {
                None
            })
        });
    }

    /// `first` is the variable behind the first argument.
    fn call(&mut self, id: FunctionId, call: &Call, first: &str, arguments: &[String]) -> String {
        let krate = self.krate;
        self.named.push(
            krate
                .owner(id)
                .map_or(&krate[id].declared, |owner| &krate[owner].declared),
        );
        // These traits have methods that take `self` by value, and would win over the type's own.
        let is_shadowed = krate.owner(id).is_some_and(|owner| {
            krate.implements(owner, "Ord") || krate.implements(owner, "Iterator")
        });
        if krate[id].signature.receiver().is_some() && call.trait_ty.is_none() && !is_shadowed {
            let turbofish = call.turbofish(krate, Style::Exported);
            format!(
                "{first}.{}{turbofish}({})",
                krate[id].declared.name,
                arguments[1..].join(", ")
            )
        } else {
            format!(
                "{}({})",
                call.path(krate, id, Style::Exported),
                arguments.join(", ")
            )
        }
    }
}

/// Takes a sequence of calls apart, into its constructor and the statements that change a variable of this name.
fn unrolled(input: &Doc, variable: &str) -> (Doc, Vec<String>) {
    let Doc::Block { lines, .. } = input else {
        return (input.clone(), Vec::new());
    };
    let lines: Vec<String> = lines.iter().map(Doc::flat).collect();
    let Some(first) = lines[0].strip_prefix("let mut value = ") else {
        return (input.clone(), Vec::new());
    };
    let renamed = |line: &String| match line.strip_prefix("value = value") {
        Some(rest) => format!("{variable} = {variable}{rest}"),
        None if line.starts_with("value.") => line.replacen("value", variable, 1),
        None => line.replacen("(&mut value", &format!("(&mut {variable}"), 1),
    };
    (
        Doc::atom(first.trim_end_matches(';')),
        lines[1..lines.len() - 1].iter().map(renamed).collect(),
    )
}

/// A name for `self`: the last word of its type, unless a parameter has that name.
fn variable_for(krate: &Crate, ty: &Ty, routine: &Routine) -> String {
    let written = krate.write(ty, Style::Short);
    let name = written.split('<').next().unwrap_or_default();
    let start = name.char_indices().rfind(|&(at, c)| {
        c.is_uppercase() && name[at + c.len_utf8()..].starts_with(char::is_lowercase)
    });
    let word = name[start.map_or(0, |(at, _)| at)..].to_lowercase();
    let is_free = syn::parse_str::<syn::Ident>(&word).is_ok()
        && word != "state"
        && word != "result"
        && routine
            .parameters
            .iter()
            .all(|parameter| parameter.name != word);
    if is_free { word } else { "subject".into() }
}
