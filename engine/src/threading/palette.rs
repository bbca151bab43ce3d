//! Picks the few states and calls that the tests of one type are made of.
//!
//! The number of tests is a power of the number of calls. So each small call is first run alone, and is
//! kept only if it does something that no smaller one does: takes other locks, takes them in another
//! order, or gives or leaves something else.

use super::explorer::Explorer;
use crate::drawing::spread;
use repok_generator::fuzz::Lister;
use repok_model::Result;
use repok_model::id::Digest;
use repok_model::protocol::threads::{Action, Argument, Call, End, History, Scenario};
use repok_model::wire::{Bytes, Wire};
use repok_source::ty::Ty;
use std::collections::{BTreeMap, BTreeSet};

/// Numbers and lengths go up to this.
const SCOPE: u32 = 2;
/// The most that are tried alone: calls of one function, and states.
const CALLS_TRIED: usize = 64;
const STATES_TRIED: usize = 32;
/// The most that are kept.
const CALLS_KEPT: usize = 6;
const STATES_KEPT: usize = 6;
const MOST_PROBES: usize = 12;
/// A state is made by up to this many calls after the value's own.
const CALLS_BEFORE: usize = 2;

#[derive(Default)]
pub(super) struct Palette {
    /// Each has no calls in its threads. Those after them show the state.
    pub(super) states: Vec<Scenario>,
    pub(super) calls: Vec<Call>,
    /// The reason for each routine that has no call.
    pub(super) left_out: BTreeMap<usize, String>,
    /// The routines whose results vary from run to run, and are ignored.
    pub(super) unsteady: BTreeSet<usize>,
    /// Those that panic whenever they take a lock. Shuttle does so at a second `read` of one `RwLock`.
    pub(super) panicking: BTreeSet<usize>,
}

/// What each call does alone in each state. `None` where a state cannot be made, or the worker dies.
struct Trials {
    by_call: Vec<Vec<Option<History>>>,
}

impl Palette {
    pub(super) fn choose(explorer: &mut Explorer, ty: usize) -> Result<Palette> {
        let runner = explorer.runner;
        let routines = &runner.program.plan.subject.shared[ty].routines;
        let mut lister = Lister::new(runner.inputs);
        let mut palette = Palette::default();

        // Only a function that takes two values of the type needs two.
        let values = 1 + usize::from(routines.iter().any(|&it| takes_two(explorer, it)));
        for &routine in routines {
            match runner.program.refusal(routine) {
                Some(_) => palette.leave_out(routine, "it cannot be called from another thread"),
                None => (palette.calls).extend(small_calls(explorer, &mut lister, routine, values)),
            }
        }

        let new_values = (0..=SCOPE)
            .rev()
            .find_map(|it| lister.new_values(routines[0], 0, it));
        let fresh = made(explorer, states(ty, new_values.unwrap_or_default()))?;
        palette.states = spread(&fresh, STATES_TRIED / 2).cloned().collect();
        palette.ignore_unsteady(explorer)?;

        let probes = palette.probes(explorer)?;
        let changed = (1..=SCOPE).filter_map(|scope| lister.small_values(routines[0], 0, scope));
        let candidates = [fresh, states(ty, changed.flatten().collect())].concat();
        palette.find_states(explorer, candidates, &probes)?;
        palette.keep_distinct(explorer)?;

        for &routine in routines {
            if palette.calls.iter().all(|call| call.routine != routine) {
                let reason = match palette.states[..] {
                    [] => "no value of its type can be made",
                    _ if palette.panicking.contains(&routine) => "each small call of it panics",
                    _ => "no small call of it uses the crate's `std::sync` or `std::thread`",
                };
                palette.leave_out(routine, reason);
            }
        }
        Ok(palette)
    }

    fn leave_out(&mut self, routine: usize, reason: &str) {
        self.left_out.entry(routine).or_insert(reason.into());
    }

    fn ignore_unsteady(&mut self, explorer: &mut Explorer) -> Result<()> {
        let first = Trials::run(explorer, &self.states, &self.calls)?;
        let second = Trials::run(explorer, &self.states, &self.calls)?;
        for (call, runs) in self
            .calls
            .iter()
            .zip(first.by_call.iter().zip(&second.by_call))
        {
            if runs.0 != runs.1 {
                self.unsteady.insert(call.routine);
            }
        }

        for call in &mut self.calls {
            call.is_observed = !self.unsteady.contains(&call.routine);
        }
        Ok(())
    }

    /// For each function, the smallest call of those that do the most. The ones with results go first,
    /// since the others can only change what there is to see.
    fn probes(&self, explorer: &mut Explorer) -> Result<Vec<Call>> {
        let trials = Trials::run(explorer, &self.states, &self.calls)?;
        let mut best: BTreeMap<usize, (usize, &Call)> = BTreeMap::new();
        for (call, histories) in self.calls.iter().zip(&trials.by_call) {
            let returning = histories
                .iter()
                .flatten()
                .filter(|it| it.ends.panic().is_none());
            let operations = returning.map(operations).max().unwrap_or(0);
            if operations > best.get(&call.routine).map_or(0, |(most, _)| *most) {
                best.insert(call.routine, (operations, call));
            }
        }

        let routines = &explorer.runner.program.plan.subject.routines;
        let mut probes = Vec::from_iter(best.into_values().map(|(_, call)| call.clone()));
        probes.sort_by_key(|call| {
            let routine = &routines[call.routine];
            (
                routine.call.output == Ty::Tuple(Vec::new()),
                routine.parameters.len(),
            )
        });
        probes.truncate(MOST_PROBES);

        // What is true of one shared value says nothing of the other.
        let has_two =
            (self.calls.iter()).any(|it| it.arguments.contains(&Argument::Shared { value: 1 }));
        let copies = |call: &Call| [Some(call.clone()), has_two.then(|| mirrored(call))];
        Ok(probes.iter().flat_map(copies).flatten().collect())
    }

    /// Keeps the candidates that the probes tell apart, and then those that a few calls lead to.
    fn find_states(
        &mut self,
        explorer: &mut Explorer,
        mut candidates: Vec<Scenario>,
        probes: &[Call],
    ) -> Result<()> {
        let mut seen = BTreeSet::new();
        self.states.clear();
        for level in 0..=CALLS_BEFORE {
            for state in &mut candidates {
                state.after = probes.to_vec();
            }
            let mut new = Vec::new();
            for (state, history) in candidates.iter().zip(histories(explorer, &candidates)?) {
                if history.is_some_and(|history| seen.insert(signature(&history))) {
                    new.push(state.clone());
                }
            }

            let room = (STATES_TRIED - self.states.len()) / (CALLS_BEFORE + 1 - level);
            let new = Vec::from_iter(spread(&new, room).cloned());
            candidates.clear();
            for state in spread(&new, STATES_KEPT) {
                candidates.extend(self.calls.iter().map(|call| Scenario {
                    before: [&state.before[..], std::slice::from_ref(call)].concat(),
                    ..state.clone()
                }));
            }
            self.states.extend(new);
        }
        Ok(())
    }

    fn keep_distinct(&mut self, explorer: &mut Explorer) -> Result<()> {
        let Trials { by_call } = Trials::run(explorer, &self.states, &self.calls)?;
        let mut rows: Vec<(Call, Vec<Option<History>>)> =
            self.calls.drain(..).zip(by_call).collect();
        for (call, histories) in &rows {
            if histories.iter().flatten().any(|it| operations(it) > 0) {
                self.panicking.insert(call.routine);
            }
        }
        rows.retain(|(_, histories)| {
            let mut histories = histories.iter().flatten();
            histories.any(|it| operations(it) > 0 && !panics(it))
        });
        for (call, _) in &rows {
            self.panicking.remove(&call.routine);
        }

        let mut kept = Vec::new();
        for of_routine in rows.chunk_by(|(a, _), (b, _)| a.routine == b.routine) {
            let traits = |(call, histories): &(Call, Vec<Option<History>>)| {
                let receiver = call.arguments[0].to_bytes();
                Traits::of(histories.iter().map(|history| (&receiver[..], history)))
            };
            kept.extend(most_varied(of_routine, traits, CALLS_KEPT));
        }

        let states = Vec::from_iter(self.states.drain(..).enumerate());
        let traits = |(position, _): &(usize, Scenario)| {
            Traits::of(
                kept.iter()
                    .map(|(_, histories)| (&[][..], &histories[*position])),
            )
        };
        let states = most_varied(&states, traits, STATES_KEPT).into_iter();
        self.states = states.map(|(_, state)| state.clone()).collect();
        self.calls = kept.into_iter().map(|(call, _)| call.clone()).collect();
        Ok(())
    }
}

impl Trials {
    fn run(explorer: &mut Explorer, states: &[Scenario], calls: &[Call]) -> Result<Trials> {
        let mut scenarios = Vec::new();
        for call in calls {
            scenarios.extend(states.iter().map(|state| Scenario {
                threads: vec![vec![call.clone()]],
                ..state.clone()
            }));
        }

        let histories = histories(explorer, &scenarios)?;
        let by_call =
            (0..calls.len()).map(|it| histories[it * states.len()..][..states.len()].to_vec());
        Ok(Trials {
            by_call: by_call.collect(),
        })
    }
}

/// What tells a call from the others of its function, or a state from the other states.
struct Traits {
    /// The ways through the code that its trials take.
    ways: BTreeSet<u128>,
    /// A digest of all that they give.
    whole: String,
}

impl Traits {
    /// Each history comes with some bytes that set it apart.
    fn of<'a>(trials: impl Iterator<Item = (&'a [u8], &'a Option<History>)>) -> Traits {
        let mut ways = BTreeSet::new();
        let mut whole = Digest::default();
        for (mark, history) in trials {
            whole.add(history.as_ref().map(signature).unwrap_or_default());
            whole.add(mark);
            if let Some(history) = history {
                let way = [
                    mark,
                    &history.footprint.to_bytes(),
                    &history.ends.stuck().to_bytes(),
                ];
                ways.insert(Digest::wide(&way.concat()));
            }
        }
        Traits {
            ways,
            whole: whole.finish(),
        }
    }
}

/// Up to `most` items: each time the first of those that add the most ways, and never two that are alike.
fn most_varied<T>(items: &[T], traits: impl Fn(&T) -> Traits, most: usize) -> Vec<&T> {
    let mut left: Vec<(usize, Traits)> = items.iter().map(traits).enumerate().collect();
    let mut chosen = BTreeSet::new();
    while chosen.len() < most {
        // Of equal ones this gives the last, so the list is gone through backwards.
        let best = left
            .iter()
            .rev()
            .max_by_key(|(_, traits)| traits.ways.len());
        let Some((position, best)) = best else {
            break;
        };
        chosen.insert(*position);

        let (ways, whole) = (best.ways.clone(), best.whole.clone());
        left.retain(|(_, traits)| traits.whole != whole);
        for (_, traits) in &mut left {
            traits.ways.retain(|way| !ways.contains(way));
        }
    }
    chosen
        .into_iter()
        .map(|position| &items[position])
        .collect()
}

fn takes_two(explorer: &Explorer, routine: usize) -> bool {
    let routine = &explorer.runner.program.plan.subject.routines[routine];
    (1..routine.parameters.len()).any(|parameter| routine.is_shared(parameter))
}

/// The smallest calls of a routine, where there are so many shared `values`.
fn small_calls(
    explorer: &Explorer,
    lister: &mut Lister,
    routine: usize,
    values: usize,
) -> Vec<Call> {
    let declared = &explorer.runner.program.plan.subject.routines[routine];

    // Each list of arguments has the sum of their positions among the values of their parameters.
    let mut lists: Vec<(usize, Vec<Argument>)> = vec![(0, Vec::new())];
    for parameter in 0..declared.parameters.len() {
        let choices: Vec<Argument> = if declared.is_shared(parameter) {
            (0..values)
                .map(|value| Argument::Shared { value })
                .collect()
        } else {
            let mut scopes = (0..=SCOPE).rev();
            let tapes = scopes.find_map(|scope| lister.small_values(routine, parameter, scope));
            let tapes = tapes.into_iter().flatten().take(CALLS_TRIED);
            tapes.map(|it| Argument::Own { tape: Bytes(it) }).collect()
        };

        let mut longer = Vec::new();
        for (rank, list) in &lists {
            for (position, choice) in choices.iter().enumerate() {
                longer.push((
                    rank + position,
                    [&list[..], std::slice::from_ref(choice)].concat(),
                ));
            }
        }
        longer.sort_by_key(|(rank, _)| *rank);
        longer.truncate(CALLS_TRIED);
        lists = longer;
    }

    let call = |(_, arguments)| Call {
        routine,
        arguments,
        is_observed: true,
    };
    lists.into_iter().map(call).collect()
}

/// The same call, with the two shared values exchanged.
fn mirrored(call: &Call) -> Call {
    let mut call = call.clone();
    for argument in &mut call.arguments {
        if let Argument::Shared { value } = argument {
            *value = 1 - *value;
        }
    }
    call
}

fn states(ty: usize, tapes: Vec<Vec<u8>>) -> Vec<Scenario> {
    let state = |tape| Scenario {
        ty,
        start: Bytes(tape),
        before: Vec::new(),
        threads: Vec::new(),
        after: Vec::new(),
        preemptions: 0,
    };
    tapes.into_iter().map(state).collect()
}

/// Those of the states that can be made.
fn made(explorer: &mut Explorer, states: Vec<Scenario>) -> Result<Vec<Scenario>> {
    let histories = histories(explorer, &states)?;
    let paired = states.into_iter().zip(histories);
    Ok(paired
        .filter_map(|(state, history)| history.and(Some(state)))
        .collect())
}

/// The history of the first schedule of each scenario that starts.
fn histories(explorer: &mut Explorer, scenarios: &[Scenario]) -> Result<Vec<Option<History>>> {
    let answers = explorer.run(scenarios)?.into_iter();
    let firsts = answers.map(|answer| answer.ok()?.sequential.into_iter().next());
    Ok(firsts
        .map(|it| it.filter(|history| history.ends.has_started))
        .collect())
}

fn signature(history: &History) -> Vec<u8> {
    [history.ends.to_bytes(), history.footprint.to_bytes()].concat()
}

/// How many operations of `std::sync` and `std::thread` come before the values are dropped.
fn operations(history: &History) -> usize {
    let actions = history.steps.iter().map(|step| &step.action);
    let actions = actions.take_while(|action| **action != Action::Drops);
    actions
        .filter(|it| matches!(it, Action::Does { .. } | Action::Waits { .. }))
        .count()
}

fn panics(history: &History) -> bool {
    let mut ends = history.ends.threads.iter().flatten();
    ends.any(|end| matches!(end, End::Panics { .. }))
}

#[test]
fn the_items_that_add_ways_are_kept_and_no_two_alike() {
    let traits = |&(ways, whole): &(&[u128], &str)| Traits {
        ways: ways.iter().copied().collect(),
        whole: whole.into(),
    };
    let items: [(&[u128], &str); 4] = [(&[1], "a"), (&[1], "a"), (&[1], "b"), (&[2], "c")];
    assert_eq!(most_varied(&items, traits, 2), [&items[0], &items[3]]);
    assert_eq!(
        most_varied(&items, traits, 9),
        [&items[0], &items[2], &items[3]]
    );
}
