//! Turns the events of a job into text, and keeps the exit code that they call for.

mod annotations;
mod diff;
mod differences;
mod failures;
mod scores;
mod suites;
mod survivors;
mod threads;

pub use annotations::add_to_job_summary;

use crate::console::Console;
use crate::exit::Exit;
use crate::flags::Annotations;
use repok_engine::events::{Event, Observer};
use repok_engine::shell::shell_word;
use repok_model::suite::Reach;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct Reporter {
    console: Console,
    annotations: Annotations,
    state: Mutex<State>,
}

/// What the events so far mean for those that follow.
#[derive(Default)]
struct State {
    exit: Exit,
    /// Whether a failure has been shown that no calls are known to reach.
    may_blame_checker: bool,
    /// Whether all has been said about the failures.
    is_advised: bool,
    detail: Detail,
    /// What to do about the live mutants. It is said last.
    advice: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Detail {
    #[default]
    Full,
    /// A study has too many cells for people to read the statuses and the covers of each.
    Brief,
}

impl Reporter {
    pub fn new(console: Console, annotations: Annotations) -> Reporter {
        Reporter {
            console,
            annotations,
            state: Mutex::default(),
        }
    }

    /// The gravest exit that an event has called for.
    pub fn exit(&self) -> Exit {
        self.state().exit
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says what to keep in mind about the failures that were shown, if there were any.
    fn advise_on_failures(&self) {
        if self.exit() != Exit::FailureFound || self.state().is_advised {
            return;
        }

        let mut advice = String::from("\n");
        if self.state().may_blame_checker {
            advice += "If no sequence of public calls can build such an input, the checker is too \
                       weak: see `repok audit`, and add a --checker.\n";
        }
        advice += "If a routine is meant to refuse its input, give --may-panic, or for a subject a --pre. \
                   Failing tests take no part in scoring.";
        self.console.say(&advice);
    }
}

impl Observer for Reporter {
    fn notify(&self, event: Event) {
        let console = self.console;
        let detail = {
            let mut state = self.state();
            state.exit = state.exit.max(Exit::called_for_by(&event));
            state.detail
        };

        match event {
            Event::Harness(event) => console.harness_event(event),
            Event::StepBegan(step) => console.step_began(step),
            Event::StepEnded(step) => console.step_ended(step),
            Event::Status { verb, text } => {
                if detail == Detail::Full {
                    console.status(verb, text);
                }
            }
            Event::Note(text) => console.note(text),
            Event::Warning { text, location } => console.warning(text, location),
            Event::SearchStopped(error) => console.error(error),
            Event::LeftIncomplete => {}
            Event::CellBegan => self.state().detail = Detail::Brief,
            Event::CellEnded => self.state().detail = Detail::Full,
            Event::ShardStored { database, shard } => console.say(&format!(
                "{} holds shard {shard}. `repok merge` joins it with the others.",
                shell_word(database)
            )),

            Event::FailureFound(found) => {
                let is_reached = matches!(found.example.failure.reach, Reach::By(_));
                self.state().may_blame_checker |= !is_reached;
                failures::failure(console, &found);
            }
            Event::FunctionsTested { functions, seconds } => {
                failures::functions(console, functions, seconds)
            }
            Event::TypesShared {
                types,
                functions,
                threads,
                preemptions,
            } => {
                // The advice on failures is about refusing inputs, which is no cure for these.
                self.state().is_advised = true;
                threads::types(console, types, functions, threads, preemptions)
            }
            Event::SuiteRecommended(beside) => scores::beside_own(console, &beside),
            Event::VersionsCompared { root, comparison } => {
                differences::print(console, root, comparison, self.annotations)
            }
            Event::ResultChanged(change) => failures::changed(console, &change),
            Event::RejectedStates(states) => failures::rejected_states(console, &states),
            Event::UnreachedValues(values) => failures::unreached_values(console, &values),

            Event::ValuesCounted(counts) => console.table(counts),
            Event::PathsSolved(solved) => suites::paths(console, &solved),
            Event::RowsRejected { rejected, rows } => {
                suites::rejected_rows(console, rejected, rows)
            }
            Event::CoverChosen(cover) => suites::cover(console, &cover, detail),
            Event::HeldOut { score, kills } => suites::held_out(console, score, kills, detail),
            Event::PairsChosen { routine, pairs } => suites::pairs(console, routine, pairs, detail),
            Event::TestsExported(exported) => suites::exported(console, &exported),
            Event::TestsVerified(verified) => suites::verified(console, &verified),

            Event::Survivors(mutants) => {
                self.state().advice = survivors::print(console, &mutants, self.annotations);
            }
            Event::BaselineChecked(checked) => scores::baseline(console, &checked),
            Event::OwnTestsScored(scored) => scores::own_tests(console, &scored),
            Event::SuitesScored(scored) => {
                self.advise_on_failures();
                scores::suites(console, scored);
                if let Some(advice) = self.state().advice.take() {
                    console.say(&advice);
                }
            }
            Event::ScoreMissed(shortfall) => scores::shortfall(console, &shortfall),
        }
    }
}
