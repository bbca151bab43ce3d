//! Makes the recommended suite of a crate that has no subject, and sets it beside the crate's own.
//!
//! It is what `strengthen` would write if the crate had no tests. Its tests are stored as an
//! imported suite's are, by their names and their kills, and with the file that holds them.

use crate::drawing::{self, Runner};
use crate::events::{Event, SuiteBeside};
use crate::own::{self, OwnTests, Stored};
use crate::placing::Destination;
use crate::plan::Plan;
use crate::program::Mutated;
use crate::seeding::Targets;
use crate::strengthening::{self, Goal, Written};
use crate::{Context, scoreboard::Scoreboard};
use repok_data::{Database, Findings, WrittenSuite};
use repok_emit::Setting;
use repok_generator::subject::Laws;
use repok_harness::{Control, Project};
use repok_model::cargo::{Mutation, OwnTest};
use repok_model::id::{Digest, MutantId};
use repok_model::mutant::{Mutant, Oracle, Score, Status, Verdict};
use repok_model::settings::Settings;
use repok_model::suite::{ALL_ROUTINES, DRAWN, Suite, TestSet};
use repok_model::symbolic::Budget;
use repok_model::values::{self, Test};
use repok_model::{ErrorKind, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

const PURPOSE: &str = "to kill the mutants of this crate with few tests.";

/// The search for bugs has covered the branches. These many more inputs for each routine look for
/// the values that tell a mutant apart.
const INPUTS_A_ROUTINE: u64 = 1000;

/// The crate's own tests may run for hours, and are only set beside the suite. So they get this long.
const OWN_TESTS_SECONDS: u64 = 120;

pub struct Recommendation<'a> {
    pub context: &'a Context,
    pub database: &'a Database,
    pub project: &'a Project,
    pub settings: &'a Settings,
}

impl Recommendation<'_> {
    /// Makes, stores and reports the suite. `seeds` are the tests that the search for bugs has kept.
    /// `None` if no test kills anything.
    pub fn make(
        &self,
        seeds: &[Test],
        destination: &Destination,
    ) -> Result<Option<(TestSet, Suite)>> {
        let context = self.context;
        let plan = super::plan(self.project, self.settings, Laws::LeftOut)?;
        let krate = &plan.krate;

        // The form that is asked for is the one that is run against the mutants.
        let library = match destination.output {
            Some(_) => destination.files([&plan].into_iter())?[0].library,
            None => self.project.library.as_deref(),
        };

        let functions = krate
            .function_ids()
            .filter(|&id| krate.is_product(id))
            .collect();
        let (mutated, _) = Mutated::with_probes(context, &plan, Targets::Functions(&functions))?;
        let runner = Runner {
            context,
            program: &mutated.program,
            inputs: &mutated.program.drawn_inputs()?,
            library,
        };

        let goal = Goal {
            purpose: PURPOSE,
            inputs: INPUTS_A_ROUTINE * plan.subject.routines.len() as u64,
            budget: Budget {
                queries: 0,
                seed: self.settings.seed.unwrap_or(0),
                ..Budget::default()
            },
            seeds,
        };
        let mutants: Vec<Mutant> = (mutated.mutants.iter())
            .map(|it| it.mutant.clone())
            .collect();
        let literals = drawing::all_literals(krate);
        let attempt = strengthening::kill(&runner, &mutated, &mutants, &goal, literals)?;
        let lost: Vec<Mutant> = attempt.lost().cloned().collect();
        let written = attempt.written;
        if written.cases.is_empty() {
            return Ok(None);
        }

        let stored = Stored {
            set: describe(&plan, &written),
            score: score(&mutated, &written),
            mutants,
        };
        let suite = self.store(&runner, &stored, &written)?;
        self.report(&stored, &suite, lost)?;
        Ok(Some((stored.set, suite)))
    }

    fn store(&self, runner: &Runner, stored: &Stored, written: &Written) -> Result<Suite> {
        let Stored {
            set,
            mutants,
            score,
        } = stored;
        let plan = runner.program.plan;

        let text = |library| {
            let setting = Setting {
                library,
                ..runner.setting()
            };
            strengthening::module(setting, PURPOSE, &written.cases).map(|file| file.text)
        };
        let library = self.project.library.as_deref();
        let files = WrittenSuite {
            as_module: text(None)?,
            as_target: library.map(|name| text(Some(name))).transpose()?,
        };

        let test = |name: &String| OwnTest {
            program: plan.name.clone(),
            name: name.clone(),
            is_doctest: false,
            seconds: 0.0,
        };
        let tests: Vec<OwnTest> = written.names.iter().map(test).collect();
        let mutated_files: BTreeSet<&String> = mutants.iter().map(|it| &it.location.file).collect();
        let sources = (plan.krate.files.iter()).filter(|file| mutated_files.contains(&file.path));
        let sources = sources
            .map(|file| (file.path.clone(), file.text.clone()))
            .collect();

        let database = self.database;
        database.atomically(|| {
            plan.note_source(database)?;
            database.put_own_tests(set, &tests)?;
            database.put_written_suite(&set.id, &files)?;

            let suite = database.suites(&set.id)?.remove(0);
            let findings = Findings {
                mutants: mutants.clone(),
                sources,
                scores: vec![(suite.id.clone(), score.clone())],
                ..Findings::default()
            };
            database.put_findings(&set.id, &set.fingerprint, &findings)?;
            Ok(suite)
        })
    }

    fn report(&self, stored: &Stored, suite: &Suite, lost: Vec<Mutant>) -> Result<()> {
        let Recommendation {
            context, database, ..
        } = *self;
        if context.has_baseline() {
            let mut scoreboard = Scoreboard::default();
            let root = &self.project.workspace_root;
            scoreboard.add_own_tests(database, root, stored, std::slice::from_ref(suite))?;
            scoreboard.report_survivors(context)?;
        }

        let own = self.own_score()?;
        let ours = is_killed_by_mutant(&stored.score);
        let theirs = own.as_ref().map(|own| is_killed_by_mutant(&own.score));

        // Only the mutants that both have judged can be compared.
        let mut beside = SuiteBeside {
            tests: suite.tests,
            lost,
            own_tests: own.as_ref().and_then(|own| own.set.listed),
            ..SuiteBeside::default()
        };
        for (mutant, &is_killed) in &ours {
            let by_own = theirs
                .as_ref()
                .map_or(Some(&false), |theirs| theirs.get(mutant));
            if let Some(&by_own) = by_own {
                beside.mutants += 1;
                beside.killed += u64::from(is_killed);
                beside.killed_by_own += u64::from(by_own);
                beside.killed_by_either += u64::from(is_killed || by_own);
            }
        }
        context.emit(Event::SuiteRecommended(beside));
        Ok(())
    }

    /// The score of the crate's own tests. `None` if it has none that pass, or if they are slow,
    /// neither of which is a fault here.
    fn own_score(&self) -> Result<Option<Stored>> {
        let control = &self.context.control;
        let patience = Instant::now() + Duration::from_secs(OWN_TESTS_SECONDS);
        let context = &self.context.with_control(Control {
            deadline: Some(control.deadline.map_or(patience, |it| it.min(patience))),
            ..control.clone()
        });

        let options = own::Options {
            is_matrix: false,
            reuses: true,
        };
        let scored = OwnTests::open(context, &self.project.origin, Mutation::default())
            .and_then(|tests| tests.score(context, self.database, options));
        control.check()?;

        let why = match scored {
            Err(error) if error.kind == ErrorKind::Incomplete => format!(
                "they take more than {OWN_TESTS_SECONDS} s to score; `repok mutate --suite cargo` waits for them"
            ),
            Err(error) if matches!(error.kind, ErrorKind::Usage | ErrorKind::Build) => {
                error.message.lines().next().unwrap_or_default().into()
            }
            other => return other.map(Some),
        };
        context.status("Skipping", &format!("the crate's own tests: {why}"));
        Ok(None)
    }
}

fn describe(plan: &Plan, written: &Written) -> TestSet {
    TestSet {
        id: Digest::of([DRAWN, &plan.name, &written.names.join(" ")]).finish(),
        setting: values::Setting {
            subject: plan.name.clone(),
            scope: 0,
            bounds: String::new(),
            method: DRAWN.into(),
        },
        routine: ALL_ROUTINES.into(),
        parameters: Vec::new(),
        listed: Some(written.names.len() as u64),
        filtered: false,
        recipe: plan.recipe(),
        fingerprint: plan.fingerprint.clone(),
    }
}

fn score(mutated: &Mutated, written: &Written) -> Score {
    let mut first_kills = BTreeMap::new();
    for (test, kills) in (0..).zip(&written.kills) {
        for (mutant, status) in kills {
            let kill = Verdict {
                mutant: mutant.clone(),
                status: *status,
                test: Some(test),
            };
            first_kills.insert(mutant, kill);
        }
    }

    let mut verdicts = Vec::new();
    for seeded in &mutated.mutants {
        let mutant = &seeded.mutant.id;
        let status = match seeded.switch(&mutated.program.patch) {
            _ if !seeded.is_active => Status::Inactive,
            Err(status) => status,
            Ok(_) if written.reached.contains(mutant) => Status::Alive,
            Ok(_) => Status::Unreached,
        };
        verdicts.push(first_kills.remove(mutant).unwrap_or(Verdict {
            mutant: mutant.clone(),
            status,
            test: None,
        }));
    }
    Score::new(Oracle::Result, verdicts, None)
}

/// It has only the mutants that count in a score.
fn is_killed_by_mutant(score: &Score) -> BTreeMap<&MutantId, bool> {
    let verdicts = score.verdicts.iter();
    verdicts
        .filter(|verdict| verdict.status.is_killed() || verdict.status.is_alive())
        .map(|verdict| (&verdict.mutant, verdict.status.is_killed()))
        .collect()
}
