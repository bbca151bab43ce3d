//! Runs a suite's tests in the form in which they will be written, to learn what they are to
//! assert.
//!
//! Each test is first made by its fields, which always works. Then it gets the form of public calls
//! wherever those reach its values, since that outlasts a change to private fields.

mod by_calls;
mod by_fields;
mod steady;

use crate::Context;
use crate::plan::Plan;
use crate::program::Program;
use crate::reach::subject_parameters;
use crate::stored::Tests;
use repok_data::Database;
use repok_emit::{Case, Exported, Setting};
use repok_generator::glue::Extra;
use repok_generator::layout::for_tests;
use repok_model::schema::{Construction, Schema};
use repok_model::suite::{Suite, TestSet};
use repok_model::{Error, Result, counted};
use repok_source::syntax::squeezed;
use std::collections::BTreeSet;

/// How often tests are run again before anything is asserted. Two keys of a hash map come in one
/// order half the time.
const REPEATS: u32 = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// By public calls wherever those reach a test's values, and else by fields.
    Auto,
    /// Only the tests that public calls reach.
    Calls,
    /// Values are built, and states compared, by their fields.
    Fields,
}

/// How a file of tests is written.
pub struct FileForm<'a> {
    pub style: Style,
    /// The name of the crate, if the file is to stand outside it.
    pub library: Option<&'a str>,
    /// The routines whose tests keep to fields, whatever calls reach.
    pub by_fields: BTreeSet<String>,
}

/// The tests of one routine that pass.
struct Routine<'a> {
    tests: Tests<'a>,
    /// In the subject.
    position: usize,
    /// The parameters that have the subject's type.
    subject_parameters: Vec<usize>,
    cases: Vec<Case>,
    /// The tapes of each case, by its fields.
    tapes: Vec<Vec<Vec<u8>>>,
}

/// The source of a module with one suite of each routine.
pub fn export(
    context: &Context,
    database: &Database,
    plan: &Plan,
    suites: &[(&TestSet, &Suite)],
    form: &FileForm,
) -> Result<Exported> {
    let Plan {
        name,
        krate,
        subject,
        ..
    } = plan;
    let program = Program::plain(context, plan, Extra::Nothing)?;
    let mut routines = Vec::new();
    for (set, suite) in suites {
        routines.push(by_fields::run(context, &program, database, set, suite)?);
    }

    let has_calls = subject.reach.is_some() || subject.calls.is_some();
    let mut public = None;
    if has_calls && form.style != Style::Fields {
        public = Some(by_calls::convert(context, plan, &mut routines, form)?);
    }

    let private = count_private(&routines, form);
    let tests = counted(private as u64, "test");
    if private > 0 && form.style == Style::Calls {
        let text = format!("public calls do not reach the `{name}` of {tests}; those are left out");
        context.warning(&text, None);
    } else if private > 0 && public.is_some() {
        let text = format!(
            "{tests} by the fields of `{name}`, where public calls do not reach the values; \
             --style calls leaves those out"
        );
        context.status("Writing", &text);
    }

    let cases = cases_to_write(routines, form.style);
    if cases.is_empty() {
        return Err(Error::usage(format!("no test of `{name}` is left to write")).help(
            "tests that fail are left out, and with --style calls those that calls do not reach",
        ));
    }

    let observers = public
        .as_ref()
        .and_then(|public| public.subject.observers.as_deref());
    if observers.is_some_and(<[_]>::is_empty) {
        let text = format!(
            "no public method shows the state of a `{name}`, so the tests assert little of it; \
             try --style fields, or generate with --observe"
        );
        context.warning(&text, None);
    }

    let setting = Setting {
        krate,
        subject,
        glue: &program.glue,
        observers: observers.unwrap_or_default(),
        library: form.library,
    };
    let (_, first_suite) = suites[0];
    let purpose = format!(
        "from the suite `{}`. Each test asserts what the code gave when it was written.",
        squeezed(&first_suite.name)
    );
    repok_emit::module(setting, &purpose, &cases)
}

impl Routine<'_> {
    fn new<'a>(plan: &Plan, tests: Tests<'a>, position: usize) -> Routine<'a> {
        Routine {
            tests,
            position,
            subject_parameters: subject_parameters(plan, position),
            cases: Vec::new(),
            tapes: Vec::new(),
        }
    }

    fn keeps_to_fields(&self, form: &FileForm) -> bool {
        form.by_fields.contains(&self.tests.set.routine)
    }

    /// Whether a case builds the subject's type by its fields.
    fn is_private(&self, case: &Case) -> bool {
        !case.is_public && !self.subject_parameters.is_empty()
    }
}

/// The cases that are by fields only because no calls reach them.
fn count_private(routines: &[Routine], form: &FileForm) -> usize {
    routines
        .iter()
        .filter(|routine| !routine.keeps_to_fields(form))
        .map(|routine| {
            routine
                .cases
                .iter()
                .filter(|case| routine.is_private(case))
                .count()
        })
        .sum()
}

fn cases_to_write(routines: Vec<Routine>, style: Style) -> Vec<Case> {
    let mut all = Vec::new();
    for mut routine in routines {
        let mut cases = std::mem::take(&mut routine.cases);
        if style == Style::Calls {
            cases.retain(|case| !routine.is_private(case));
        }
        all.extend(cases);
    }
    all
}

/// How a test writes the values of each parameter of a routine.
fn schemas(plan: &Plan, routine: usize) -> Result<Vec<Schema>> {
    let mut schemas = Vec::new();
    for parameter in &plan.subject.routines[routine].parameters {
        let ty = &plan.subject.inputs[parameter.input].ty;
        schemas.push(for_tests(&plan.krate, ty)?.schema);
    }
    Ok(schemas)
}

/// The value of each parameter as Rust.
pub fn constructions(schemas: &[Schema], tapes: &[Vec<u8>]) -> Result<Vec<Construction>> {
    let parameters = schemas.iter().zip(tapes);
    parameters
        .map(|(schema, tape)| schema.construction(tape))
        .collect::<Option<_>>()
        .ok_or_else(|| Error::bug("a value does not fit its type"))
}
