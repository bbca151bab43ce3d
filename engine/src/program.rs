//! The builds of a subject: with probes, with mutants, or plain.

use crate::Context;
use crate::plan::Plan;
use crate::seeding::{Targets, seed};
use repok_api::code::{Code, HELPER_FOLDER};
use repok_generator::clauses::Conjunctions;
use repok_generator::decisions::{Decisions, Detail};
use repok_generator::fuzz::Inputs;
use repok_generator::glue::{Extra, Glue};
use repok_generator::subject::Routine;
use repok_generator::track::Tracking;
use repok_harness::{BuildError, Executable};
use repok_model::id::{Fingerprint, TestSetId};
use repok_model::mutant::Score;
use repok_model::protocol::Switch;
use repok_model::suite::TestSet;
use repok_model::symbolic::{Branch, Reached};
use repok_model::values::Outcome;
use repok_model::{Error, Result, counted};
use repok_mutator::Seeded;
use repok_source::FunctionId;
use repok_source::patch::{Diagnostic, Patch};
use repok_source::scaffold::Editor;
use repok_source::ty::Coverage;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Once;

/// A subject's crate, built as a worker.
pub struct Program<'a> {
    pub plan: &'a Plan,
    pub executable: Executable,
    /// The edits of the working copy, as far as they compile.
    pub patch: Patch,
    pub glue: Glue,
    /// The stored tests whose values have been put to today's checkers.
    pub(crate) rechecked: RefCell<BTreeSet<TestSetId>>,
    unoptimised_plain: OnceCell<Executable>,
}

/// A build with probes, for generating and classifying.
pub struct Probed<'a> {
    pub program: Program<'a>,
    pub decisions: Decisions,
    pub conjunctions: Conjunctions,
    /// `None` if the checker's reads are not tracked, as when the crate would not build so.
    pub tracking: Option<Tracking>,
}

/// A build that holds every mutant of the routines.
pub struct Mutated<'a> {
    pub program: Program<'a>,
    pub mutants: Vec<Seeded>,
}

impl<'a> Program<'a> {
    /// A build with neither probes nor mutants.
    pub fn plain(context: &Context, plan: &'a Plan, extra: Extra) -> Result<Program<'a>> {
        let purpose = match extra {
            Extra::Reach => "find the calls that make",
            _ => "run the tests of",
        };
        context.status(
            "Building",
            &format!("{} to {purpose} `{}`", plan.project.name, plan.name),
        );

        let mut editor = Editor::new(&plan.krate);
        let glue = Glue::add(&mut editor, &plan.subject, extra)?;
        Program::build(context, plan, editor.patch, glue).map_err(explain)
    }

    /// The same without optimisation, for running few tests.
    pub fn quick(context: &Context, plan: &'a Plan) -> Result<Program<'a>> {
        let mut editor = Editor::new(&plan.krate);
        let glue = Glue::add(&mut editor, &plan.subject, Extra::Nothing)?;
        Program::build_unoptimised(context, plan, editor.patch, glue)
    }

    fn build_unoptimised(
        context: &Context,
        plan: &'a Plan,
        mut patch: Patch,
        glue: Glue,
    ) -> Result<Program<'a>> {
        let executable = (plan.project)
            .build_unoptimised(&plan.krate, &mut patch, &context.control)
            .map_err(explain)?;
        Ok(Program::new(context, plan, executable, patch, glue))
    }

    /// A [quick](Program::quick) build of the same subject, to compare this one with.
    pub fn unoptimised_plain(&self, context: &Context) -> Result<&Executable> {
        if let Some(executable) = self.unoptimised_plain.get() {
            return Ok(executable);
        }

        let executable = Program::quick(context, self.plan)?.executable;
        Ok(self.unoptimised_plain.get_or_init(|| executable))
    }

    /// Why the compiler would not let a routine be called, if it would not.
    pub fn refusal(&self, routine: usize) -> Option<Error> {
        self.glue
            .routine_error(&self.plan.krate, &self.plan.subject, routine, &self.patch)
    }

    /// What can be drawn for a subject whose values are drawn.
    pub fn drawn_inputs(&self) -> Result<Inputs> {
        let unbuilt = self.glue.unbuilt_steps(&self.patch);
        Inputs::new(&self.plan.krate, &self.plan.subject, &unbuilt)
    }

    /// The position of a stored routine in the subject.
    pub fn find(&self, set: &TestSet) -> Result<usize> {
        let fits = |routine: &Routine| {
            routine.name == set.routine
                && routine.parameters.len() == set.parameters.len()
                && (!set.is_drawn() || routine.variant(&self.plan.krate) == set.setting.bounds)
        };
        let Some(routine) = self.plan.subject.routines.iter().position(fits) else {
            return Err(outdated(
                set,
                "the routine is gone, or takes other parameters",
            ));
        };
        match self.refusal(routine) {
            Some(error) => Err(outdated(set, &error.message)),
            None => Ok(routine),
        }
    }

    /// Of all that decides what a stored routine's tests give today.
    pub fn fingerprint_of(&self, set: &TestSet) -> Result<Fingerprint> {
        let routine = &self.plan.subject.routines[self.find(set)?];
        Ok(self.plan.routine_fingerprint(routine))
    }

    fn build(
        context: &Context,
        plan: &'a Plan,
        mut patch: Patch,
        glue: Glue,
    ) -> Result<Program<'a>, BuildError> {
        let executable = plan
            .project
            .build(&plan.krate, &mut patch, &context.control)?;
        glue.check_code(&patch)?;
        Ok(Program::new(context, plan, executable, patch, glue))
    }

    fn new(
        context: &Context,
        plan: &'a Plan,
        mut executable: Executable,
        patch: Patch,
        glue: Glue,
    ) -> Program<'a> {
        confine_if_unvetted(context, plan, &mut executable);
        Program {
            plan,
            executable,
            patch,
            glue,
            rechecked: RefCell::default(),
            unoptimised_plain: OnceCell::new(),
        }
    }
}

/// What is to be quick.
#[derive(Clone, Copy)]
pub enum Speed {
    OfRuns,
    OfBuild,
}

impl Speed {
    /// For a build that runs each of these tests once.
    pub fn for_tests(sets: &[TestSet]) -> Speed {
        const FEW_TESTS: u64 = 50_000;

        let sizes = sets.iter().map(|set| set.product().unwrap_or(u64::MAX));
        match sizes.fold(0, u64::saturating_add) {
            ..=FEW_TESTS => Speed::OfBuild,
            _ => Speed::OfRuns,
        }
    }
}

#[derive(Clone, Copy)]
enum Reads {
    Tracked,
    Untracked,
}

impl<'a> Probed<'a> {
    /// `class` is the function of the `fn:` criterion, if one is to be run.
    pub fn build(context: &Context, plan: &'a Plan, class: Option<&Code>) -> Result<Probed<'a>> {
        context.status(
            "Building",
            &format!("{} with probes for `{}`", plan.project.name, plan.name),
        );

        // The solver has no use for tracked reads.
        let reads = if plan.settings.is_symbolic() {
            Reads::Untracked
        } else {
            Reads::Tracked
        };
        match Probed::attempt(context, plan, class, reads) {
            Err(BuildError::Stuck(diagnostic)) if !is_in_helpers(&diagnostic) => {
                let why = format!(
                    "the checker's reads cannot be tracked, so every candidate is tried: {}",
                    diagnostic.message
                );
                context.warning(&why, None);
                Probed::attempt(context, plan, class, Reads::Untracked).map_err(explain)
            }
            other => other.map_err(explain),
        }
    }

    /// A build whose outcomes are of another detail. It serves no search.
    pub fn in_detail(
        context: &Context,
        plan: &'a Plan,
        detail: Detail,
        speed: Speed,
    ) -> Result<Probed<'a>> {
        let Plan { krate, subject, .. } = plan;
        let (functions, what) = match detail {
            Detail::Statements => (subject.reached_by_checkers(krate), "statements"),
            Detail::Comparisons => (subject.reached_by_routines(krate), "comparisons"),
            Detail::Combinations | Detail::Decisions => {
                let checking = subject.reached_by_checkers(krate);
                (&checking | &subject.reached_by_routines(krate), "operands")
            }
        };
        context.status(
            "Building",
            &format!("{} to watch its {what}", plan.project.name),
        );

        let mut editor = Editor::new(krate);
        let glue = Glue::add(&mut editor, subject, Extra::Nothing)?;
        let mut decisions = Decisions::default();
        decisions.add(&mut editor, &functions, detail);
        let program = match speed {
            Speed::OfRuns => Program::build(context, plan, editor.patch, glue).map_err(explain)?,
            Speed::OfBuild => Program::build_unoptimised(context, plan, editor.patch, glue)?,
        };

        let lost = decisions.lost(&program.patch);
        if let Some(first) = lost.first() {
            let places = counted(lost.len() as u64, "place");
            let text = format!("the {what} at {places} cannot be watched, and tell no tests apart");
            context.warning(&text, Some(first));
        }
        Ok(Probed {
            program,
            decisions,
            conjunctions: Conjunctions::default(),
            tracking: None,
        })
    }

    /// The functions that a routine names, or enters to take one of these outcomes.
    pub fn functions_of(
        &self,
        routine: usize,
        taken: impl Iterator<Item = u32>,
    ) -> BTreeSet<FunctionId> {
        let Plan { krate, subject, .. } = self.program.plan;
        let function = subject.routines[routine].function;
        let mut functions = krate.named_by(function, &subject.checker_functions());
        functions.extend(taken.map(|outcome| self.decisions.functions[outcome as usize]));
        functions
    }

    /// The outcomes of the decisions in the functions that a routine names or enters.
    ///
    /// `takers` has a test for each outcome that one takes, and so shows which it enters.
    pub fn outcomes_of(&self, routine: usize, takers: &BTreeMap<u32, u64>) -> BTreeSet<u32> {
        let Decisions {
            outcomes,
            functions,
            ..
        } = &self.decisions;
        let relevant = self.functions_of(routine, takers.keys().copied());

        (0..)
            .zip(outcomes.iter().zip(functions))
            .filter(|(_, (outcome, function))| !outcome.operand && relevant.contains(function))
            .map(|(number, _)| number)
            .collect()
    }

    /// The branches of a routine. `otherwise` says what is known of one that has no taker.
    pub fn branches(
        &self,
        routine: usize,
        takers: &BTreeMap<u32, u64>,
        otherwise: impl Fn(u32) -> Reached,
    ) -> Vec<Branch> {
        // Where a probe did not compile, a branch may be taken without that being seen.
        let lost = self.decisions.lost(&self.program.patch);
        let has_lost_probes = |file: &str| lost.iter().any(|place| place.file == file);

        let branch = |number: u32| {
            let Outcome { location, text, .. } = &self.decisions.outcomes[number as usize];
            let reached = match takers.get(&number) {
                Some(&test) => Reached::Covered(test),
                None => match otherwise(number) {
                    Reached::Infeasible if has_lost_probes(&location.file) => {
                        Reached::GivenUp("some decisions of its file cannot be probed".into())
                    }
                    reached => reached,
                },
            };
            Branch {
                location: location.clone(),
                text: text.clone(),
                reached,
            }
        };
        self.outcomes_of(routine, takers)
            .into_iter()
            .map(branch)
            .collect()
    }

    fn attempt(
        context: &Context,
        plan: &'a Plan,
        class: Option<&Code>,
        reads: Reads,
    ) -> Result<Probed<'a>, BuildError> {
        let Plan { krate, subject, .. } = plan;
        let mut editor = Editor::new(krate);
        let glue = Glue::add(
            &mut editor,
            subject,
            class.map_or(Extra::Nothing, Extra::Class),
        )?;

        let conjunctions = if subject.shortcuts.reorders {
            Conjunctions::add(&mut editor, subject)
        } else {
            Conjunctions::default()
        };
        let functions = &subject.reached_by_checkers(krate) | &subject.reached_by_routines(krate);
        let decisions = Decisions::probe(&mut editor, &functions);
        let tracking = match reads {
            Reads::Tracked => Some(Tracking::add(&mut editor, subject, &glue)),
            Reads::Untracked => None,
        };

        let program = Program::build(context, plan, editor.patch, glue)?;
        Ok(Probed {
            program,
            decisions,
            conjunctions,
            tracking,
        })
    }
}

impl<'a> Mutated<'a> {
    pub fn build(context: &Context, plan: &'a Plan) -> Result<Mutated<'a>> {
        let mut editor = Editor::new(&plan.krate);
        let glue = Glue::add(&mut editor, &plan.subject, Extra::Nothing)?;
        let mutants = seed(&mut editor, Targets::ReachedByRoutines(&plan.subject));

        let count = counted(mutants.len() as u64, "mutant");
        context.status("Building", &format!("{} with {count}", plan.project.name));
        let program = Program::build(context, plan, editor.patch, glue).map_err(explain)?;
        Ok(Mutated { program, mutants })
    }

    /// A build that also traces every decision, so that drawn tests can be told apart by those.
    pub fn with_probes(
        context: &Context,
        plan: &'a Plan,
        targets: Targets,
    ) -> Result<(Mutated<'a>, Decisions)> {
        let krate = &plan.krate;
        let mut editor = Editor::new(krate);
        let glue = Glue::add(&mut editor, &plan.subject, Extra::Nothing)?;
        let product = krate.function_ids().filter(|&id| krate.is_product(id));
        let decisions = Decisions::probe(&mut editor, &product.collect());
        let mutants = seed(&mut editor, targets);

        let calls = counted(plan.subject.routines.len() as u64, "call");
        context.status("Building", &format!("{} to try {calls}", plan.project.name));
        let program = Program::build(context, plan, editor.patch, glue).map_err(explain)?;
        Ok((Mutated { program, mutants }, decisions))
    }

    /// What turns a mutant on. `None` if it is not in the build, as when it did not compile.
    pub fn switch(&self, seeded: &Seeded) -> Option<Switch> {
        seeded.switch(&self.program.patch).ok()
    }

    /// The switch of each mutant that a score has killed, with the test that killed it.
    pub fn killers(&self, score: &Score) -> BTreeMap<Switch, u64> {
        let by_mutant: BTreeMap<_, u64> = score
            .verdicts
            .iter()
            .filter_map(|verdict| Some((&verdict.mutant, verdict.test?)))
            .collect();
        let killer =
            |seeded: &Seeded| Some((self.switch(seeded)?, *by_mutant.get(&seeded.mutant.id)?));
        self.mutants.iter().filter_map(killer).collect()
    }
}

/// Confines a worker that gives made-up arguments to functions which the user has not named.
pub(crate) fn confine_if_unvetted(context: &Context, plan: &Plan, executable: &mut Executable) {
    static WARNED: Once = Once::new();

    if plan.subject.coverage == Coverage::Drawn
        && let Err(reason) = executable.confine()
    {
        let text = format!(
            "calls cannot be kept from files, processes and the network, since {reason}. Functions \
             that name those are still left out, but a dependency may act on made-up arguments"
        );
        WARNED.call_once(|| context.warning(&text, None));
    }
}

/// The error for stored tests that cannot run on today's code.
pub fn outdated(set: &TestSet, why: &str) -> Error {
    let message = format!(
        "the stored tests of `{}` no longer fit the code: {why}",
        set.routine
    );
    Error::usage(message).help("make them again with `repok generate`")
}

/// A build is stuck on an error that no edit can be blamed for. That is a fault of repok's, unless
/// it is in code that the user has given.
pub fn explain(error: BuildError) -> Error {
    let diagnostic = match error {
        BuildError::Other(error) => return error,
        BuildError::Stuck(diagnostic) => diagnostic,
    };
    if !is_in_helpers(&diagnostic) {
        let errors = diagnostic.rendered.trim_end();
        return Error::bug(format!(
            "the crate builds, but not with repok's edits:\n{errors}"
        ));
    }

    let files = || diagnostic.spans.iter().map(|span| &span.file);
    let what = if files().any(|file| file.ends_with("with.rs")) {
        "the --with file"
    } else if files().any(|file| file.ends_with("class.rs")) {
        "--prune-by"
    } else if files().any(|file| file.contains("/computed-")) {
        "the code of a `computed` fact"
    } else {
        "a --checker closure"
    };
    Error::usage(format!("{what} does not compile: {}", diagnostic.message)).help(
        "it is compiled in the type's module and takes references; a checker returns `bool`, `()` \
         or a `Result`, and a fact an integer",
    )
}

fn is_in_helpers(diagnostic: &Diagnostic) -> bool {
    let folder = format!("{HELPER_FOLDER}/");
    diagnostic
        .spans
        .iter()
        .any(|span| span.file.contains(&folder))
}
