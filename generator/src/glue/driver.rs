//! The functions in the subject's module that the worker calls.
//!
//! Each method gives the forms of one function, best first. The last form of a list of several is a stub that
//! always compiles, so that one failure is reported by itself and does not fail the build.

use super::impls::{VIA, mirror};
use crate::subject::{Code, Observer, Passing, Routine, Subject, gives};
use repok_model::clauses::MAX_CLAUSES;
use repok_source::ty::{Style, Ty};
use repok_source::{Crate, RUNTIME};

pub(super) struct Driver<'a> {
    pub(super) krate: &'a Crate,
    pub(super) subject: &'a Subject,
}

fn on_trial(name: &str, bodies: impl IntoIterator<Item = String>) -> Vec<String> {
    let function = |body: String| {
        format!("fn __repok_{name}(__trial: &mut {RUNTIME}::trial::Trial) {{ {body} }}")
    };
    bodies
        .into_iter()
        .chain([String::new()])
        .map(function)
        .collect()
}

fn accepts(answer: String) -> String {
    format!("{RUNTIME}::trial::Answer::accepts({answer})")
}

impl Driver<'_> {
    fn ty(&self, ty: &Ty) -> String {
        self.krate.write(ty, Style::Generated)
    }

    fn type_and_mirror(&self, input: usize) -> String {
        let ty = &self.subject.inputs[input].ty;
        format!("{}, {}", self.ty(ty), mirror(self.krate, ty))
    }

    pub(super) fn checker(&self, number: usize) -> Vec<String> {
        let checker = &self.subject.checkers[number];
        let input = self
            .subject
            .inputs
            .iter()
            .position(|input| input.checkers.contains(&number))
            .unwrap_or_default();
        let argument = match checker.passing {
            Passing::Shared => "value".into(),
            passing => format!(
                "{}{RUNTIME}::shape::duplicate::<{}>(value)",
                passing.prefix(),
                self.type_and_mirror(input)
            ),
        };
        let function = |body| {
            format!(
                "#[inline(always)] fn __repok_check_{number}(value: &{}) -> bool {{ {body} }}",
                self.ty(&self.subject.inputs[input].ty)
            )
        };
        vec![
            function(accepts(format!("{}({argument})", checker.callee))),
            format!("fn __repok_check_{number}<T>(_: &T) -> bool {{ false }}"),
        ]
    }

    /// With `has_calls`, the first input can be made by calls too.
    pub(super) fn input(&self, number: usize, has_calls: bool) -> Vec<String> {
        let (checkers, shortcuts) = (
            &self.subject.inputs[number].checkers,
            &self.subject.shortcuts,
        );
        let checks = checkers
            .iter()
            .map(|checker| format!("__repok_check_{checker}(value)"));
        let checks = if number == 0 && shortcuts.reorders && checkers.len() <= MAX_CLAUSES {
            let arms: String = checks
                .zip(0..)
                .map(|(check, clause)| format!("{clause} => {check},"))
                .collect();
            format!(
                "(0..{}).all(|turn| match {RUNTIME}::clauses::at(0, turn) {{ {arms} _ => true }})",
                checkers.len()
            )
        } else {
            checks
                .chain(["true".into()])
                .collect::<Vec<_>>()
                .join(" && ")
        };
        let mut more = String::new();
        if number == 0 || shortcuts.owns(number) {
            more.extend(
                (0..shortcuts.computed.len())
                    .map(|n| format!(".with_computed(__repok_computed_{n})")),
            );
        }
        if number == 0 {
            more.extend(shortcuts.class.iter().map(|_| ".with_class(__repok_class)"));
            more.extend(
                has_calls
                    .then(|| format!(".with_calls::<{}, crate::{VIA}>()", self.type_and_mirror(0))),
            );
        }
        let option = format!("{RUNTIME}::std::option::Option");
        let function = |body| {
            format!(
                "fn __repok_type_{number}() -> {option}<{RUNTIME}::worker::Type> {{ {option}::{body} }}"
            )
        };
        vec![
            function(format!(
                "Some({RUNTIME}::worker::Type::new::<{}>(|value| {checks}){more})",
                self.type_and_mirror(number)
            )),
            function("None".into()),
        ]
    }

    /// Writes the visible state of a value of the subject's type.
    pub(super) fn observe(&self) -> Vec<String> {
        let stub = format!("fn __repok_observe<T>(_: &T, _: &mut {RUNTIME}::observe::Sink) {{}}");
        let Some(ty) = self.subject.ty.as_ref().filter(|_| self.has_observer(0)) else {
            return vec![stub];
        };
        let body = match &self.subject.observe {
            Some(code) => format!(
                "{RUNTIME}::consume!(borrows {}, __sink);",
                code.call(self.krate, &["__value".into()])
            ),
            None => {
                let looks: String = (0..self.looks().len())
                    .map(|n| format!("__repok_look_{n},"))
                    .collect();
                format!("__sink.looks(__value, &[{looks}]);")
            }
        };
        vec![
            format!(
                "fn __repok_observe(__value: &{}, __sink: &mut {RUNTIME}::observe::Sink) {{ {body} }}",
                self.ty(ty)
            ),
            stub,
        ]
    }

    fn has_observer(&self, input: usize) -> bool {
        input == 0
            && self.subject.ty.is_some()
            && (self.subject.observe.is_some() || self.subject.observers.is_some())
    }

    /// One function for each call of each public observer.
    pub(super) fn looks(&self) -> Vec<Vec<String>> {
        let calls = self
            .subject
            .observers
            .iter()
            .flatten()
            .flat_map(|each| each.calls().into_iter().map(move |text| (each, text)));
        let forms = |((observer, argument), number): ((&Observer, String), usize)| {
            let (ty, callee) = (self.ty(&self.subject.inputs[0].ty), &observer.call.callee);
            let function = |seen| {
                format!(
                    "fn __repok_look_{number}(__value: &{ty}, __sink: &mut {RUNTIME}::observe::Sink) {{ {RUNTIME}::consume!(borrows {seen}, __sink); }}"
                )
            };
            vec![
                function(format!("{callee}(__value, {argument})")),
                function("|| ()".into()),
            ]
        };
        calls.zip(0..).map(forms).collect()
    }

    /// Whether any inputs, such as edited ones, are a test. They are never dropped, since they may be unsound.
    pub(super) fn accepts(&self, number: usize) -> Vec<String> {
        let routine = &self.subject.routines[number];
        let (mut checks, mut kept) = (String::new(), String::new());
        for (n, parameter) in routine.parameters.iter().enumerate() {
            kept += &format!("let __p{n} = {RUNTIME}::std::mem::ManuallyDrop::new(__p{n});");
            checks.extend(
                self.subject.inputs[parameter.input]
                    .checkers
                    .iter()
                    .map(|own| format!("__repok_check_{own}(&*__p{n}) && ")),
            );
        }
        let pre = if routine.pre.is_some() {
            format!("__repok_pre_{number}(__trial);")
        } else {
            String::new()
        };
        let body = format!(
            "{} {kept} __trial.precondition(|| {checks} true); {pre}",
            self.build_inputs(routine, "__p")
        );
        on_trial(&format!("accepts_{number}"), [body])
    }

    /// Whether the checkers of an input accept any value of it. The worker has one of these for each input, after
    /// the routines.
    pub(super) fn checks_value(&self, input: usize) -> Vec<String> {
        let checks = String::from_iter(
            self.subject.inputs[input]
                .checkers
                .iter()
                .map(|own| format!("__repok_check_{own}(&*__value) && ")),
        );
        let value = format!(
            "{RUNTIME}::std::mem::ManuallyDrop::new(__trial.input::<{}>(0))",
            self.type_and_mirror(input)
        );
        on_trial(
            &format!("value_{input}"),
            [format!(
                "let __value = {value}; __trial.enter(); __trial.precondition(|| {checks} true); __trial.leave();"
            )],
        )
    }

    /// Calls a routine on the search's candidate, if its branches are to prune that search.
    pub(super) fn on_candidate(&self, number: usize) -> Vec<String> {
        let routine = &self.subject.routines[number];
        let body = |watched: usize| {
            let (mut inputs, mut arguments) = (String::new(), String::new());
            for (n, parameter) in routine.parameters.iter().enumerate() {
                let (input, prefix) = match n == watched {
                    true if parameter.can_change => (
                        format!("candidate_mut::<{}>()", self.ty(&self.subject.inputs[0].ty)),
                        "",
                    ),
                    true => (
                        format!("candidate::<{}>()", self.ty(&self.subject.inputs[0].ty)),
                        "",
                    ),
                    false => (
                        format!("input::<{}>({n})", self.type_and_mirror(parameter.input)),
                        parameter.passing.prefix(),
                    ),
                };
                inputs += &format!("let mut __p{n} = __trial.{input};");
                arguments += &format!("{prefix}__p{n},");
            }
            let result = format!("{}({arguments})", routine.call.callee);
            format!(
                "{inputs} __trial.enter(); {RUNTIME}::consume!(borrows {result}, &mut __trial.sink); __trial.leave();"
            )
        };
        // A panic prunes nothing.
        let stub = format!("{RUNTIME}::reject::now();");
        on_trial(
            &format!("candidate_{number}"),
            self.subject
                .watched_parameter(routine)
                .map(body)
                .into_iter()
                .chain([stub]),
        )
    }

    fn build_inputs(&self, routine: &Routine, prefix: &str) -> String {
        let build = |(n, parameter): (usize, &crate::subject::Parameter)| {
            format!(
                "let mut {prefix}{n} = __trial.input::<{}>({n});",
                self.type_and_mirror(parameter.input)
            )
        };
        routine.parameters.iter().enumerate().map(build).collect()
    }

    /// The ways to hand the parameters to the user's code: all by reference, or as the routine takes them.
    fn argument_lists(routine: &Routine, prefix: &str) -> [Vec<String>; 2] {
        let list = |by_value: bool| {
            let pass = |passing| {
                if by_value && passing == Passing::Value {
                    ""
                } else {
                    "&"
                }
            };
            routine
                .parameters
                .iter()
                .enumerate()
                .map(|(n, parameter)| format!("{}{prefix}{n}", pass(parameter.passing)))
                .collect()
        };
        [list(false), list(true)]
    }

    fn applying(
        &self,
        name: String,
        number: usize,
        code: Option<&Code>,
        body: impl Fn(String) -> String,
    ) -> Vec<String> {
        let routine = &self.subject.routines[number];
        let apply = |code: &Code, arguments: Vec<String>| {
            self.build_inputs(routine, "__p") + &body(code.call(self.krate, &arguments))
        };
        on_trial(
            &name,
            code.into_iter().flat_map(|code| {
                Self::argument_lists(routine, "__p").map(|arguments| apply(code, arguments))
            }),
        )
    }

    pub(super) fn precondition(&self, number: usize) -> Vec<String> {
        let code = self.subject.routines[number].pre.as_ref();
        self.applying(format!("pre_{number}"), number, code, |answer| {
            format!("__trial.precondition(|| {});", accepts(answer))
        })
    }

    pub(super) fn class(&self, number: usize, code: Option<&Code>) -> Vec<String> {
        self.applying(format!("class_{number}"), number, code, |class| {
            format!("{RUNTIME}::consume!(borrows {class}, &mut __trial.sink);")
        })
    }

    pub(super) fn run(&self, number: usize) -> Vec<String> {
        let routine = &self.subject.routines[number];
        let posts = match &routine.post {
            None => vec![String::new()],
            Some(code) => Self::argument_lists(routine, "__old")
                .into_iter()
                .flat_map(|old| self.postconditions(routine, code, old))
                .collect(),
        };
        let bodies = ["", "borrows"].into_iter().flat_map(|mode| {
            posts
                .iter()
                .map(move |post| self.run_body(routine, post, mode))
        });
        on_trial(&format!("run_{number}"), bodies)
    }

    /// With the result by reference, and copied.
    fn postconditions(&self, routine: &Routine, code: &Code, old: Vec<String>) -> [String; 2] {
        ["&__result", "*&__result"].map(|result| {
            let mutable = changed(routine)
                .filter(|&(n, _)| routine.parameters[n].passing == Passing::Mutable);
            let new = mutable.map(|(n, _)| format!("&__p{n}"));
            let arguments: Vec<String> = old
                .iter()
                .cloned()
                .chain(new)
                .chain([result.into()])
                .collect();
            format!(
                "{} __trial.postcondition(|| {});",
                self.build_inputs(routine, "__old"),
                accepts(code.call(self.krate, &arguments))
            )
        })
    }

    fn input_of(&self, ty: &Ty) -> Option<usize> {
        self.subject
            .inputs
            .iter()
            .position(|input| input.ty == *ty && matches!(ty, Ty::User(..)))
    }

    fn checks(&self, input: usize, reference: &str) -> String {
        let check = |n| format!("__trial.checker({n}, || __repok_check_{n}({reference}));");
        self.subject.inputs[input]
            .checkers
            .iter()
            .map(check)
            .collect()
    }

    /// Checks each value of a checked type in a result, however the standard library's types wrap it.
    fn checks_within(&self, ty: &Ty, reference: &str) -> String {
        let each = |item: &Ty, items: String| match self.checks_within(item, "__item") {
            none if none.is_empty() => none,
            checks => format!("for __item in {items} {{ {checks} }}"),
        };
        match (self.input_of(ty), ty, ty.as_std()) {
            (Some(input), ..) => self.checks(input, reference),
            (_, Ty::Tuple(items), _) => (items.iter().enumerate())
                .map(|(n, item)| self.checks_within(item, &format!("&({reference}).{n}")))
                .collect(),
            (_, Ty::Array(item, _), _) => each(item, reference.into()),
            (_, _, Some(("Box" | "Rc" | "Arc", [item]))) => {
                self.checks_within(item, &format!("&**{reference}"))
            }
            (_, _, Some(("Option" | "Vec" | "VecDeque", [item]))) => each(item, reference.into()),
            (_, _, Some(("Result", [ok, rest @ ..]))) => {
                let errors = rest
                    .iter()
                    .map(|error| each(error, format!("({reference}).as_ref().err()")));
                errors.chain([each(ok, reference.into())]).collect()
            }
            _ => String::new(),
        }
    }

    fn run_body(&self, routine: &Routine, post: &str, mode: &str) -> String {
        let pass = |(n, parameter): (usize, &crate::subject::Parameter)| {
            format!("{}__p{n}", parameter.passing.prefix())
        };
        let arguments: Vec<String> = routine.parameters.iter().enumerate().map(pass).collect();
        let has_observer = |input: usize| self.has_observer(input);
        let look = |input: usize, value: &str| {
            let observer = if has_observer(input) {
                "__repok_observe".into()
            } else {
                format!("{RUNTIME}::look!")
            };
            format!("if __trial.is_sound() {{ {observer}({value}, &mut __trial.sink); }}")
        };
        let output = &routine.call.output;
        let result_checks = self.checks_within(output, "&__result");
        // An iterator runs the routine's code while it is drained.
        let consume = match self.input_of(output).filter(|&input| has_observer(input)) {
            Some(input) => look(input, "&__result"),
            None if self.subject.observers.is_some()
                && self
                    .subject
                    .ty
                    .as_ref()
                    .is_some_and(|ty| gives(&routine.call, ty)) =>
            {
                let (sink, is_option) = (
                    "&mut __trial.sink",
                    matches!(output.as_std(), Some(("Option", _))),
                );
                let (variant, path) = (
                    if is_option { "Some" } else { "Ok" },
                    if is_option {
                        "option::Option"
                    } else {
                        "result::Result"
                    },
                );
                format!(
                    "match __result {{ {RUNTIME}::std::{path}::{variant}(__value) => __repok_observe(&__value, __trial.sink.wrapped({is_option})), \
         __other => {RUNTIME}::consume!(borrows __other.map(|_| ()), {sink}) }}"
                )
            }
            None => format!(
                "__trial.enter(); {RUNTIME}::consume!({mode} __result, &mut __trial.sink); __trial.leave();"
            ),
        };
        let state_checks: String = changed(routine)
            .map(|(n, input)| self.checks(input, &format!("&__p{n}")))
            .collect();
        let states: String = changed(routine)
            .map(|(n, input)| look(input, &format!("&__p{n}")))
            .collect();
        let (inputs, callee, arguments) = (
            self.build_inputs(routine, "__p"),
            &routine.call.callee,
            arguments.join(", "),
        );
        format!(
            "{inputs} {{ __trial.enter(); let __result = {callee}({arguments}); __trial.leave(); {result_checks} {post} \
             if !__trial.is_sound() {{ return; }} {consume} }} {state_checks} {states}"
        )
    }

    /// Makes a value from a tape, and observes it.
    pub(super) fn dedup_key(&self, number: usize, ty: &Ty) -> Vec<String> {
        let function = |body| {
            format!(
                "fn __repok_dedup_key_{number}(__tape: &[u8], __sink: &mut {RUNTIME}::observe::Sink) {{ {body} }}"
            )
        };
        let value = format!(
            "{RUNTIME}::worker::sample::<{}, {}>(__tape)",
            self.ty(ty),
            mirror(self.krate, ty)
        );
        vec![
            function(format!("{RUNTIME}::identify!(&{value}, __sink);")),
            function(String::new()),
        ]
    }

    pub(super) fn serve(&self, dedup_keys: usize) -> String {
        let dedup_keys: String = (0..dedup_keys)
            .map(|n| format!("__repok_dedup_key_{n},"))
            .collect();
        let types: String = (0..self.subject.inputs.len())
            .map(|n| format!("__repok_type_{n}(),"))
            .collect();
        let routine = |(n, routine): (usize, &Routine)| {
            let (may_panic, changes) = (routine.may_panic, self.subject.changes_candidate(routine));
            format!(
                "{RUNTIME}::worker::Routine {{ run: __repok_run_{n}, precondition: __repok_pre_{n}, accepts: __repok_accepts_{n}, \
                 class: __repok_class_{n}, on_candidate: __repok_candidate_{n}, changes_candidate: {changes}, \
                 may_panic: {may_panic} }},"
            )
        };
        let values = (0..self.subject.inputs.len())
            .map(|n| super::lone_routine(&format!("__repok_value_{n}"), false) + ",");
        let routines: String = self
            .subject
            .routines
            .iter()
            .enumerate()
            .map(routine)
            .chain(values)
            .collect();
        format!(
            "pub(crate) fn __repok_serve() {{ {RUNTIME}::worker::serve(&[{types}], &[{dedup_keys}], &[{routines}]) }}"
        )
    }
}

/// The position and the input of each parameter that the routine can change.
fn changed(routine: &Routine) -> impl Iterator<Item = (usize, usize)> {
    let all = routine.parameters.iter().enumerate();
    all.filter(|(_, parameter)| parameter.can_change)
        .map(|(n, parameter)| (n, parameter.input))
}
