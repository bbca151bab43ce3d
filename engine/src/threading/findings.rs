//! Keeps the smallest test for each cause of a race, a deadlock or a panic, and puts it into words.

use super::explorer::{Answer, Explorer};
use crate::drawing::Runner;
use crate::faults::{describe, nature};
use crate::shrinking::{self, Batch, Effort};
use repok_model::Result;
use repok_model::finding::{Grade, Kind, Nature};
use repok_model::protocol::Fault;
use repok_model::protocol::threads::{
    Action, Actor, Explored, Gravity, History, Operation, Scenario,
};
use std::collections::{BTreeMap, BTreeSet};

const EFFORT: Effort = Effort {
    batch_size: 4,
    most_batches: 100,
    most_steps: usize::MAX,
};

/// The operations that wait for a lock. The others wait to be woken.
const LOCKING: [&str; 3] = ["lock", "read", "write"];

pub(super) struct Finding {
    pub(super) scenario: Scenario,
    pub(super) answer: Answer,
    /// How many tests had the same cause.
    pub(super) count: u64,
}

/// Tests with one cause are one finding.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    /// Each thread waits for a lock at one of these places.
    Deadlock(BTreeSet<Operation>),
    /// A thread waits here to be woken, or spins, and is left so.
    Stuck(Option<Operation>),
    /// By its kind.
    Fault(String),
    /// Another thread came in just before this operation.
    Race(Option<Operation>, Gravity),
}

pub(super) fn of(
    explorer: &mut Explorer,
    mut failing: Vec<(Scenario, Answer)>,
) -> Result<Vec<Finding>> {
    let _step = (explorer.runner.context).step("Shrinking", "the tests that fail");
    failing.sort_by_key(|(scenario, _)| (scenario.calls().count(), scenario.start.0.len()));

    let mut by_cause: BTreeMap<Cause, Finding> = BTreeMap::new();
    for (scenario, answer) in failing {
        if let Some(cause) = Cause::of(&answer) {
            let first = Finding {
                scenario,
                answer,
                count: 0,
            };
            by_cause.entry(cause).or_insert(first).count += 1;
        }
    }

    let mut findings = Vec::new();
    for (cause, finding) in by_cause {
        if finding.needs_threads(explorer)? {
            findings.push(finding.shrunk(explorer, &cause)?);
        }
    }
    Ok(findings)
}

impl Cause {
    /// `None` if a test has passed.
    pub(super) fn of(answer: &Answer) -> Option<Cause> {
        let explored = match answer {
            Ok(explored) => explored,
            Err(Fault::Wall | Fault::Forbidden) => return None,
            Err(fault) => return Some(Cause::Fault(crate::failures::kind_of(fault))),
        };
        let history = explored.unexplained.as_ref()?;
        if let Some(fault) = history.ends.panic() {
            return Some(Cause::Fault(crate::failures::kind_of(fault)));
        }

        let stuck = history.ends.stuck();
        let orders = explored.sequential.iter();
        let is_as_stuck = |order: &History| order.ends.stuck() == stuck;
        if !stuck.contains(&true) || orders.into_iter().any(is_as_stuck) {
            return Some(Cause::Race(resumed(history).cloned(), explored.gravity()));
        }

        // The crate's own threads may always be waiting, as those of an idle pool are.
        let is_callers = |actor| !matches!(actor, Actor::Own { .. });
        let of_callers = Vec::from_iter(waits(history).filter(|(actor, _)| is_callers(*actor)));
        let for_locks = of_callers
            .iter()
            .filter(|(_, it)| LOCKING.contains(&&*it.name));
        let for_locks = BTreeSet::from_iter(for_locks.map(|&(_, it)| it.clone()));
        Some(match for_locks.is_empty() {
            true => Cause::Stuck(of_callers.first().map(|&(_, it)| it.clone())),
            false => Cause::Deadlock(for_locks),
        })
    }
}

impl Finding {
    /// False if the worker also dies when the calls are run one at a time.
    fn needs_threads(&self, explorer: &mut Explorer) -> Result<bool> {
        let in_order = Scenario {
            preemptions: 0,
            ..self.scenario.clone()
        };
        Ok(self.answer.is_ok() || explorer.run_one(&in_order)?.is_ok())
    }

    fn shrunk(self, explorer: &mut Explorer, cause: &Cause) -> Result<Finding> {
        let has_cause = |answer: &Answer| Cause::of(answer).as_ref() == Some(cause);
        let mut answer = self.answer;
        let first_alike = |scenarios: &[Scenario]| {
            let answers = explorer.run(scenarios)?;
            let batch = Batch::first_good(&answers, has_cause);
            if let Batch::Good(position) = batch {
                answer.clone_from(&answers[position]);
            }
            Ok(batch)
        };

        let scenario = shrinking::shrink(self.scenario, &EFFORT, with_one_call_less, first_alike)?;
        Ok(Finding {
            scenario,
            answer,
            count: self.count,
        })
    }

    /// That of the first call to be preempted, or else of the first call.
    pub(super) fn routine(&self) -> usize {
        let threads = &self.scenario.threads;
        let explored = self.answer.as_ref().ok();
        let history = explored.and_then(|it| it.unexplained.as_ref());

        let mut calling = BTreeMap::new();
        for step in history.iter().flat_map(|history| &history.steps) {
            match (step.actor, &step.action) {
                (Actor::Thread { number }, &Action::Calls { position }) => {
                    calling.insert(step.actor, threads[number][position].routine);
                }
                (actor, Action::IsPreempted) if calling.contains_key(&actor) => {
                    return calling[&actor];
                }
                _ => {}
            }
        }
        threads[0][0].routine
    }

    /// What the routine does, as in "deadlocks with `b`", and what sort of finding that is.
    pub(super) fn in_words(&self, runner: &Runner) -> (String, Nature) {
        let plan = runner.program.plan;
        let company = self.company(runner);
        let of_fault = |fault| {
            (
                format!("{} {company}", describe(plan, fault)),
                nature(plan, fault),
            )
        };
        let explored: &Explored = match &self.answer {
            Ok(explored) => explored,
            Err(fault) => return of_fault(fault),
        };

        let (words, kind, operation) = match Cause::of(&self.answer) {
            Some(Cause::Deadlock(mut places)) => ("deadlocks", Kind::Deadlock, places.pop_first()),
            Some(Cause::Stuck(place)) => ("leaves a thread waiting for ever", Kind::Race, place),
            Some(Cause::Race(place, _)) => {
                ("ends as no order of the calls does", Kind::Race, place)
            }
            _ => {
                let history = explored.unexplained.as_ref();
                return of_fault(
                    history
                        .and_then(|it| it.ends.panic())
                        .unwrap_or(&Fault::Differs),
                );
            }
        };
        let nature = Nature {
            grade: match explored.gravity() {
                Gravity::Sure => Grade::Failure,
                _ => Grade::Suspicion,
            },
            kind,
            location: operation.map(|it| format!("{}:{}", it.file, it.line)),
        };
        (format!("{words} {company}"), nature)
    }

    fn company(&self, runner: &Runner) -> String {
        let routines = &runner.program.plan.subject.routines;
        let mut others =
            Vec::from_iter(self.scenario.threads.iter().flatten().map(|it| it.routine));
        others.remove(
            others
                .iter()
                .position(|&it| it == self.routine())
                .unwrap_or(0),
        );

        let names =
            BTreeSet::from_iter(others.iter().map(|&it| format!("`{}`", routines[it].name)));
        match names.is_empty() {
            true => "(beside the crate's own threads)".into(),
            false => format!("(beside {})", Vec::from_iter(names).join(" and ")),
        }
    }
}

fn with_one_call_less(scenario: &Scenario) -> Vec<Scenario> {
    let mut smaller = Vec::new();
    let mut add = |change: &dyn Fn(&mut Scenario)| {
        let mut copy = scenario.clone();
        change(&mut copy);
        copy.threads.retain(|thread| !thread.is_empty());
        if copy != *scenario && !copy.threads.is_empty() {
            smaller.push(copy);
        }
    };

    add(&|it| it.after.clear());
    for (number, thread) in scenario.threads.iter().enumerate() {
        (0..thread.len()).for_each(|call| add(&|it| _ = it.threads[number].remove(call)));
    }
    (0..scenario.before.len()).for_each(|call| add(&|it| _ = it.before.remove(call)));
    (0..scenario.after.len())
        .rev()
        .for_each(|call| add(&|it| _ = it.after.remove(call)));
    smaller
}

/// The operation with which the first thread to be preempted went on.
fn resumed(history: &History) -> Option<&Operation> {
    let mut steps = history.steps.iter();
    let actor = steps.find(|step| step.action == Action::IsPreempted)?.actor;
    steps
        .filter(|step| step.actor == actor)
        .find_map(|step| match &step.action {
            Action::Does { operation } | Action::Waits { operation } => Some(operation),
            _ => None,
        })
}

fn waits(history: &History) -> impl Iterator<Item = (Actor, &Operation)> {
    history.steps.iter().filter_map(|step| match &step.action {
        Action::Waits { operation } => Some((step.actor, operation)),
        _ => None,
    })
}
