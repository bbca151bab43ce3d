//! Runs a file of exported tests as it will be built, against the routines' mutants.

use super::plan::Plan;
use super::program::explain;
use crate::Context;
use repok_emit::{Exported, add_runner};
use repok_harness::{Job, Pool};
use repok_model::mutant::Mutant;
use repok_model::protocol::Fault;
use repok_model::values::Tapes;
use repok_model::wire::Wire;
use repok_model::{Error, ErrorKind, Result, counted};
use repok_source::scaffold::Editor;
use std::collections::{BTreeMap, BTreeSet};

pub struct Verified {
    /// The tests that fail unmutated, by name.
    pub failed: BTreeMap<String, Fault>,
    /// Each mutant of the routines, and whether a test kills it.
    pub mutants: Vec<(Mutant, bool)>,
}

/// With a `library`, the file stands in `tests`, where the crate is built without `cfg(test)`.
pub fn verify(
    context: &Context,
    plan: &Plan,
    routines: &[&str],
    exported: &Exported,
    library: Option<&str>,
) -> Result<Verified> {
    let (krate, subject) = (&plan.krate, &plan.subject);
    let refusal = |said: &str| {
        Error::new(
            ErrorKind::Build,
            format!("the written tests do not compile:\n{}", said.trim_end()),
        )
        .help("try another --style, or a file below `src`")
    };
    if let Some(said) = library
        .map(|_| {
            plan.project
                .check_test_file(&exported.text, &context.control)
        })
        .transpose()?
        .flatten()
    {
        return Err(refusal(&said));
    }
    let mut editor = Editor::new(krate);
    let site = add_runner(&mut editor, subject.home, library, exported);
    let mutants = repok_mutator::seed(
        &mut editor,
        &subject.reached_by_routines(krate),
        &subject.checker_functions(),
    );
    context.status(
        "Building",
        &format!(
            "{} with the written tests and {}",
            plan.project.name,
            counted(mutants.len() as u64, "mutant")
        ),
    );
    let (project, mut patch) = (
        library.map_or_else(|| (*plan.project).clone(), |_| plan.project.as_dependency()),
        editor.patch,
    );
    let executable = project
        .build(krate, &mut patch, &context.control)
        .map_err(explain)?;
    if !patch.is_intact(site) {
        return Err(refusal(patch.error(site).unwrap_or_default()));
    }
    let (tests, mut numbers) = (0..exported.tests.len() as u64, Tapes::default());
    tests
        .clone()
        .for_each(|test| numbers.push(&i128::from(test).to_bytes()));
    let built: Vec<_> = mutants
        .iter()
        .filter_map(|mutant| Some((mutant, mutant.switch(&patch).ok()?)))
        .collect();
    let (switches, mut failed) = (
        Vec::from_iter(built.iter().map(|each| each.1)),
        BTreeMap::new(),
    );
    let job = Job {
        tests: &tests,
        count: tests.end,
        mutants: &switches,
        exhaustive: true,
    };
    let note = |_, test: u64, fault| {
        // The written file has other lines in this build.
        let fault = if let Fault::Panic { message, .. } = fault {
            Fault::Panic {
                message: format!("with: {message}"),
                file: String::new(),
                line: 0,
            }
        } else {
            fault
        };
        failed.insert(exported.tests[test as usize].0.clone(), fault);
    };
    let judged = Pool::start(&executable, 0, &[&numbers], &context.control)?
        .judge(&[job], false, note, |_| {})?
        .remove(0);
    let written = subject
        .routines
        .iter()
        .filter(|routine| routines.contains(&routine.name.as_str()));
    let mut own: BTreeSet<_> = written
        .flat_map(|routine| krate.named_by(routine.function, &subject.checker_functions()))
        .collect();
    own.extend(
        built
            .iter()
            .filter(|(_, switch)| judged.reached.contains(&switch.site))
            .filter_map(|(mutant, _)| mutant.function),
    );
    let counted = built.iter().filter(|(mutant, _)| mutant.is_in(&own));
    let mutants = counted
        .map(|(seeded, switch)| (seeded.mutant.clone(), judged.kills.contains_key(switch)))
        .collect();
    Ok(Verified { failed, mutants })
}
