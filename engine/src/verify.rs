//! Runs a file of exported tests as it will be built, against the routines' mutants.

use crate::Context;
use crate::plan::Plan;
use crate::program::explain;
use crate::seeding::{Targets, seed};
use repok_emit::{Exported, add_runner};
use repok_harness::{Executable, Job, Judged, Pool};
use repok_model::mutant::Mutant;
use repok_model::protocol::{Fault, Switch};
use repok_model::values::Tapes;
use repok_model::wire::Wire;
use repok_model::{Error, ErrorKind, Result, counted};
use repok_mutator::Seeded;
use repok_source::scaffold::Editor;
use std::collections::{BTreeMap, BTreeSet};

pub struct Verified {
    /// The tests that fail unmutated, by name.
    pub failed: BTreeMap<String, Fault>,
    /// The mutants of the routines, by whether a test kills them.
    pub killed: Vec<Mutant>,
    pub alive: Vec<Mutant>,
}

/// With a `library`, the file stands in `tests`, where the crate is built without `cfg(test)`.
pub fn verify(
    context: &Context,
    plan: &Plan,
    routines: &[&str],
    exported: &Exported,
    library: Option<&str>,
) -> Result<Verified> {
    if library.is_some()
        && let Some(errors) = plan
            .project
            .check_test_file(&exported.text, &context.control)?
    {
        return Err(does_not_compile(&errors));
    }
    let build = Build::new(context, plan, exported, library)?;

    let mut failed = BTreeMap::new();
    let judged = build.judge(context, exported.tests.len() as u64, |test, fault| {
        let name = &exported.tests[test as usize].name;
        failed.insert(name.clone(), without_place(fault));
    })?;

    // As in scoring, the mutants that count are in the functions that the routines name or enter.
    let checkers = plan.subject.checker_functions();
    let mut functions = BTreeSet::new();
    for routine in &plan.subject.routines {
        if routines.contains(&routine.name.as_str()) {
            functions.extend(plan.krate.named_by(routine.function, &checkers));
        }
    }
    for (seeded, switch) in &build.mutants {
        if judged.reached.contains(&switch.site) {
            functions.extend(seeded.function);
        }
    }

    let mut verified = Verified {
        failed,
        killed: Vec::new(),
        alive: Vec::new(),
    };
    for (seeded, switch) in build.mutants {
        if !seeded.is_in(&functions) {
            continue;
        }
        if judged.kills.contains_key(&switch) {
            verified.killed.push(seeded.mutant);
        } else {
            verified.alive.push(seeded.mutant);
        }
    }
    Ok(verified)
}

/// A worker with one routine, which takes the number of a written test and runs that.
struct Build {
    executable: Executable,
    /// Those that compile.
    mutants: Vec<(Seeded, Switch)>,
}

impl Build {
    fn new(
        context: &Context,
        plan: &Plan,
        exported: &Exported,
        library: Option<&str>,
    ) -> Result<Build> {
        let Plan { krate, subject, .. } = plan;
        let mut editor = Editor::new(krate);
        let runner = add_runner(&mut editor, subject.home, library, exported);
        let seeded = seed(&mut editor, Targets::ReachedByRoutines(subject));

        let count = counted(seeded.len() as u64, "mutant");
        let text = format!("{} with the written tests and {count}", plan.project.name);
        context.status("Building", &text);
        let project = match library {
            Some(_) => &plan.project.as_dependency(),
            None => &*plan.project,
        };
        let mut patch = editor.patch;
        let executable = project
            .build(krate, &mut patch, &context.control)
            .map_err(explain)?;
        if !patch.is_intact(runner) {
            return Err(does_not_compile(patch.error(runner).unwrap_or_default()));
        }

        let with_switch = |seeded: Seeded| {
            let switch = seeded.switch(&patch).ok()?;
            Some((seeded, switch))
        };
        let mutants = seeded.into_iter().filter_map(with_switch).collect();
        Ok(Build {
            executable,
            mutants,
        })
    }

    /// Runs all `count` tests. They assert their own results, so only a failure kills.
    fn judge(
        &self,
        context: &Context,
        count: u64,
        mut on_failure: impl FnMut(u64, Fault) + Send,
    ) -> Result<Judged> {
        let mut numbers = Tapes::default();
        for test in 0..count {
            numbers.push(&i128::from(test).to_bytes());
        }
        let switches: Vec<Switch> = self.mutants.iter().map(|&(_, switch)| switch).collect();
        let job = Job {
            tests: &(0..count),
            count,
            mutants: &switches,
            exhaustive: true,
        };

        let mut pool = Pool::start(&self.executable, 0, &[&numbers], &context.control)?;
        let mut judged = pool.judge(
            &[job],
            false,
            |_, test, fault| on_failure(test, fault),
            |_| {},
        )?;
        Ok(judged.remove(0))
    }
}

/// The written file has other lines in this build, so the place of a panic would mislead.
fn without_place(fault: Fault) -> Fault {
    match fault {
        Fault::Panic { message, .. } => Fault::Panic {
            message: format!("with: {message}"),
            file: String::new(),
            line: 0,
        },
        other => other,
    }
}

fn does_not_compile(errors: &str) -> Error {
    let message = format!("the written tests do not compile:\n{}", errors.trim_end());
    Error::new(ErrorKind::Build, message).help("try another --style, or a file below `src`")
}
