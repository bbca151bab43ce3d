//! Runs a file of written tests as it will be built, against mutants. Whatever repok says that a
//! file kills, it has seen here.

use crate::Context;
use crate::plan::Plan;
use crate::program::{confine_if_unvetted, explain};
use crate::seeding::{Targets, seed};
use repok_api::paths::Viewpoint;
use repok_emit::{ALL_TESTS, Exported, ONE_TEST, add_runner};
use repok_harness::{Executable, Job, Judged, Pool};
use repok_model::id::MutantId;
use repok_model::mutant::{Mutant, Status};
use repok_model::observed::Observed;
use repok_model::protocol::{Fault, Switch, Task};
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
    check_as_target(context, plan, exported, library)?;
    let targets = Targets::ReachedByRoutines(&plan.subject);
    let build = Build::new(context, plan, exported, library, targets)?;
    if let Some(error) = build.errors.values().next() {
        return Err(does_not_compile(error));
    }

    let mut failed = BTreeMap::new();
    let all = (0..build.test_count).collect();
    let judged = build.judge(context, &all, |test, fault| {
        let name = &exported.tests[test as usize].name;
        failed.insert(name.clone(), without_place(fault));
    })?;

    for test in build.failing_together(context)? {
        let name = exported.tests[test as usize].name.clone();
        failed.entry(name).or_insert(Fault::Panic {
            message: "once other tests have changed the crate's statics".into(),
            file: String::new(),
            line: 0,
        });
    }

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

/// What a file of tests has been seen to do to the mutants that it is meant to kill.
pub struct Proof {
    /// For each test, the mutants that it is the first to kill. A test has none if it does not
    /// compile, or fails unmutated, alone or among the others.
    pub kills: Vec<Vec<Kill>>,
    /// By its position, what the compiler said of each test that it refused.
    pub errors: BTreeMap<usize, String>,
    /// The mutants whose code is run by the tests that have kills.
    pub reached: BTreeSet<MutantId>,
}

/// A mutant that a test kills, and how.
pub type Kill = (MutantId, Status);

/// The `wanted` mutants are among those of `targets`.
pub fn prove(
    context: &Context,
    plan: &Plan,
    exported: &Exported,
    library: Option<&str>,
    targets: Targets,
    wanted: &BTreeSet<&MutantId>,
) -> Result<Proof> {
    let mut build = Build::new(context, plan, exported, library, targets)?;
    (build.mutants).retain(|(seeded, _)| wanted.contains(&seeded.mutant.id));
    let _step = context.step("Verifying", "the written tests");

    // A test that fails only as a mutant, by a forbidden call, may have killed others before that.
    let mut failing: BTreeSet<u64> = build.failing_together(context)?.into_iter().collect();
    let (tests, judged) = loop {
        let all = 0..build.test_count;
        let tests: Vec<u64> = all.filter(|test| !failing.contains(test)).collect();
        let known = failing.len();
        let judged = build.judge(context, &tests, |test, _| _ = failing.insert(test))?;
        if !judged.forbidden || failing.len() == known {
            break (tests, judged);
        }
    };

    let mut kills = vec![Vec::new(); build.test_count as usize];
    for (seeded, switch) in &build.mutants {
        if let Some(kill) = judged.kills.get(switch) {
            let test = tests[kill.position as usize] as usize;
            kills[test].push((seeded.mutant.id.clone(), Status::of(&kill.fault)));
        }
    }

    let killers = tests
        .into_iter()
        .filter(|&test| !kills[test as usize].is_empty());
    let reached = build.reached(context, &killers.collect())?;
    Ok(Proof {
        kills,
        errors: build.errors,
        reached,
    })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Passes,
    Fails,
    DoesNotCompile,
}

/// How each test of a file ends, with no mutant.
pub fn endings(
    context: &Context,
    plan: &Plan,
    exported: &Exported,
    library: Option<&str>,
) -> Result<Vec<Ending>> {
    let no_functions = BTreeSet::new();
    let build = Build::new(
        context,
        plan,
        exported,
        library,
        Targets::Functions(&no_functions),
    )?;

    let mut endings = vec![Ending::Passes; exported.tests.len()];
    let all = (0..build.test_count).collect();
    build.judge(context, &all, |test, _| {
        endings[test as usize] = Ending::Fails
    })?;
    for &position in build.errors.keys() {
        endings[position] = Ending::DoesNotCompile;
    }
    Ok(endings)
}

/// Has cargo build a file that is to be a crate of its own. Within a worker, it could see more.
pub fn check_as_target(
    context: &Context,
    plan: &Plan,
    exported: &Exported,
    library: Option<&str>,
) -> Result<()> {
    if library.is_none() {
        return Ok(());
    }
    match plan
        .project
        .check_test_file(&exported.text, &context.control)?
    {
        Some(errors) => Err(does_not_compile(&errors)),
        None => Ok(()),
    }
}

/// A worker that runs written tests.
struct Build {
    executable: Executable,
    test_count: u64,
    /// As in a [`Proof`].
    errors: BTreeMap<usize, String>,
    /// Those that compile.
    mutants: Vec<(Seeded, Switch)>,
}

impl Build {
    fn new(
        context: &Context,
        plan: &Plan,
        exported: &Exported,
        library: Option<&str>,
        targets: Targets,
    ) -> Result<Build> {
        let Plan { krate, subject, .. } = plan;
        let mut editor = Editor::new(krate);
        let sites = add_runner(&mut editor, Viewpoint::new(library, subject.home), exported);
        let seeded = seed(&mut editor, targets);

        let mut text = format!("{} with the written tests", plan.project.name);
        if !seeded.is_empty() {
            text += &format!(" and {}", counted(seeded.len() as u64, "mutant"));
        }
        context.status("Building", &text);
        let project = match library {
            Some(_) => &plan.project.as_dependency(),
            None => &*plan.project,
        };
        let mut patch = editor.patch;
        let mut executable = project
            .build(krate, &mut patch, &context.control)
            .map_err(explain)?;
        confine_if_unvetted(context, plan, &mut executable);
        if let Some(error) = patch.error(sites.surroundings) {
            return Err(does_not_compile(error));
        }

        let errors = (sites.tests.iter().enumerate())
            .filter_map(|(position, &test)| Some((position, patch.error(test)?.into())));
        let with_switch = |seeded: Seeded| {
            let switch = seeded.switch(&patch).ok()?;
            Some((seeded, switch))
        };
        Ok(Build {
            executable,
            test_count: exported.tests.len() as u64,
            errors: errors.collect(),
            mutants: seeded.into_iter().filter_map(with_switch).collect(),
        })
    }

    /// The tests assert their own results, so only a failure kills.
    fn judge(
        &self,
        context: &Context,
        tests: &Vec<u64>,
        mut on_failure: impl FnMut(u64, Fault) + Send,
    ) -> Result<Judged> {
        let switches: Vec<Switch> = self.mutants.iter().map(|&(_, switch)| switch).collect();
        let job = Job {
            tests,
            count: tests.len() as u64,
            mutants: &switches,
            exhaustive: true,
        };

        let failed = |_, test, fault| on_failure(test, fault);
        let mut judged = self
            .workers(context)?
            .judge(&[job], false, failed, |_| {})?;
        Ok(judged.remove(0))
    }

    /// The mutants whose code is run by these tests.
    fn reached(&self, context: &Context, tests: &Vec<u64>) -> Result<BTreeSet<MutantId>> {
        let sites = self.mutants.iter().map(|(_, switch)| switch.site).collect();
        let sites = self.workers(context)?.reach(tests, u64::MAX, sites)?;

        let reached = (self.mutants.iter()).filter(|(_, switch)| sites.contains(&switch.site));
        Ok(reached
            .map(|(seeded, _)| seeded.mutant.id.clone())
            .collect())
    }

    /// The positions of the tests that fail when all share one process, as they do under cargo.
    fn failing_together(&self, context: &Context) -> Result<Vec<u64>> {
        // With both directions, each test comes after each other one.
        let directions = numbers_below(2);
        let mut pool = Pool::start(
            &self.executable,
            ALL_TESTS,
            &[&directions],
            &context.control,
        )?;

        // A run that hangs or crashes says nothing. Its test does that alone too, and is found so.
        let mut failing = Vec::new();
        let mut is_forbidden = false;
        pool.label(Task::Observe, &(0..2), |_, answer| {
            is_forbidden |= answer.as_ref().is_err_and(Fault::is_forbidden_call);
            let numbers = Observed::decode(&answer.unwrap_or_default(), &[]);
            for number in numbers.unwrap_or_default() {
                failing.extend(number.text(&[], false).parse::<u64>());
            }
        })?;

        // Any of them may have set the statics that led to the call, so none is safe to keep.
        if is_forbidden {
            let text = "no test is kept, since together they reach for files, processes or the \
                        network. Leave out the function that does with --skip-function";
            context.warning(text, None);
            return Ok((0..self.test_count).collect());
        }
        Ok(failing)
    }

    /// They know each test by its position.
    fn workers(&self, context: &Context) -> Result<Pool> {
        let numbers = numbers_below(self.test_count);
        Pool::start(&self.executable, ONE_TEST, &[&numbers], &context.control)
    }
}

fn numbers_below(count: u64) -> Tapes {
    let mut numbers = Tapes::default();
    for number in 0..count {
        numbers.push(&i128::from(number).to_bytes());
    }
    numbers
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
