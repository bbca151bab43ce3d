//! Tries inputs in rounds. Those that take a new set of decisions are built on in the next.

use super::runner::{Runner, is_test};
use repok_api::catalog::{Callable, Catalog};
use repok_generator::strengthen::{Fuzzer, Input};
use repok_harness::Job;
use repok_model::id::Digest;
use repok_model::protocol::{Fault, Switch, Task};
use repok_model::{Result, counted};
use repok_source::{Crate, FunctionId};
use std::collections::{BTreeMap, BTreeSet, HashSet};

const ROUNDS: u64 = 40;
/// The rounds in which every function is called, whether or not it is known to reach a live mutant.
const OPEN_ROUNDS: u64 = 4;
/// A function is given up once this many of its inputs have hung or crashed, since each of those is slow.
const MOST_CRASHES: u32 = 50;
const NAMED_FUNCTIONS: usize = 3;

#[derive(Clone, Default)]
struct Tried {
    /// Those that were tests.
    inputs: u64,
    longest: usize,
    sites: BTreeSet<u32>,
    crashes: u32,
    /// Why it is not called.
    refusal: Option<String>,
}

pub(super) struct Search {
    /// For each callable.
    tried: Vec<Tried>,
    pub(super) live: BTreeSet<Switch>,
    /// The inputs that took a new set of decisions.
    pub(super) corpus: Vec<Input>,
    pub(super) killers: Vec<Input>,
    /// The smallest input that panics at each place.
    pub(super) failures: BTreeMap<(String, u32), Input>,
}

impl Search {
    pub(super) fn run(
        runner: &Runner,
        mut fuzzer: Fuzzer,
        refusals: &[Option<String>],
        live: BTreeSet<Switch>,
        budget: u64,
    ) -> Result<Search> {
        let refusal = |(callable, known): (usize, &Option<String>)| Tried {
            refusal: known.clone().or_else(|| {
                (!fuzzer.can_call(callable)).then(|| "its arguments cannot be made".into())
            }),
            ..Tried::default()
        };
        let mut search = Search {
            tried: refusals.iter().enumerate().map(refusal).collect(),
            live,
            killers: Vec::new(),
            corpus: Vec::new(),
            failures: BTreeMap::new(),
        };
        let (mut known, mut traces) = (HashSet::new(), HashSet::new());
        let progress = runner
            .context
            .progress("Inventing", &counted(budget, "input"), ROUNDS);
        for round in 0..ROUNDS {
            let shares = search.shares(round, budget.div_ceil(ROUNDS));
            let invented = shares
                .into_iter()
                .flat_map(|(callable, count)| std::iter::repeat_n(callable, count))
                .filter_map(|callable| fuzzer.invent(callable));
            let mut inputs = Vec::from_iter(
                invented.filter(|input| known.insert(Digest::wide(&input.tape()) as u64)),
            );
            inputs.sort_by_cached_key(|input| (input.callable, input.size()));
            let before = search.killers.len();
            for position in search.try_all(runner, &inputs, &mut traces)? {
                fuzzer.keep(&inputs[position as usize]);
                search.corpus.push(inputs[position as usize].clone());
            }
            search.killers[before..]
                .iter()
                .for_each(|input| fuzzer.keep(input));
            progress.advance(1);
        }
        Ok(search)
    }

    pub(super) fn is_refused(&self, callable: usize) -> bool {
        self.tried[callable].refusal.is_some()
    }

    /// How many inputs each callable gets: an even part, and a part by the live mutants that it reaches.
    fn shares(&self, round: u64, inputs: u64) -> Vec<(usize, usize)> {
        let weight = |(callable, own): (usize, &Tried)| {
            let reached = self
                .live
                .iter()
                .filter(|mutant| own.sites.contains(&mutant.site))
                .count();
            let is_open = round < OPEN_ROUNDS || round.is_multiple_of(OPEN_ROUNDS);
            (own.refusal.is_none() && !self.live.is_empty() && (is_open || reached > 0))
                .then_some((callable, 4 + reached.isqrt()))
        };
        let weights = Vec::from_iter(self.tried.iter().enumerate().filter_map(weight));
        let total: usize = weights.iter().map(|own| own.1).sum();
        weights
            .into_iter()
            .map(|(callable, weight)| (callable, (inputs as usize * weight).div_ceil(total)))
            .collect()
    }

    /// Gives the positions of the inputs whose decisions are new.
    fn try_all(
        &mut self,
        runner: &Runner,
        inputs: &[Input],
        traces: &mut HashSet<(usize, u128)>,
    ) -> Result<Vec<u64>> {
        let (mut novel, mutants) = (Vec::new(), Vec::from_iter(self.live.iter().copied()));
        runner.with_pools(inputs, |pool, all| {
            let mut tests = Vec::new();
            pool.label(Task::Observe, &all, |test, seen| match seen {
                Err(fault) => self.note_failure(&inputs[test as usize], fault),
                seen => tests.extend(is_test(&seen).then_some(test)),
            })?;
            let callable = |test: u64| inputs[test as usize].callable;
            pool.label(Task::Trace, &tests, |test, trace| {
                novel.extend(
                    traces
                        .insert((callable(test), Digest::wide(&trace.unwrap_or_default())))
                        .then_some(test),
                );
            })?;
            let groups = Vec::from_iter(
                tests
                    .chunk_by(|&a, &b| callable(a) == callable(b))
                    .map(<[u64]>::to_vec),
            );
            let jobs = Vec::from_iter(groups.iter().map(|tests| Job {
                tests,
                count: tests.len() as u64,
                mutants: &mutants,
                exhaustive: false,
            }));
            for (group, judged) in
                groups
                    .iter()
                    .zip(pool.judge(&jobs, true, |_, _, _| {}, |_| {})?)
            {
                let tried = &mut self.tried[callable(group[0])];
                if judged.unstable {
                    tried.refusal = Some("its results differ from run to run".into());
                    continue;
                }
                tried.inputs += group.len() as u64;
                tried.longest = group
                    .iter()
                    .map(|&test| inputs[test as usize].longest())
                    .fold(tried.longest, usize::max);
                tried.sites.extend(judged.reached);
                let killers = BTreeSet::from_iter(
                    judged
                        .kills
                        .values()
                        .map(|kill| group[kill.position as usize]),
                );
                self.killers.extend(
                    killers
                        .into_iter()
                        .map(|test| inputs[test as usize].clone()),
                );
                self.live
                    .retain(|mutant| !judged.kills.contains_key(mutant));
            }
            Ok(())
        })?;
        Ok(novel)
    }

    fn note_failure(&mut self, input: &Input, fault: Fault) {
        let tried = &mut self.tried[input.callable];
        if let Fault::Panic { file, line, .. } = fault {
            let known = self
                .failures
                .entry((file, line))
                .or_insert_with(|| input.clone());
            if input.size() < known.size() {
                known.clone_from(input);
            }
        } else {
            tried.crashes += 1;
            tried.refusal =
                tried.refusal.take().or((tried.crashes > MOST_CRASHES)
                    .then(|| "it hangs or crashes on many inputs".into()));
        }
    }

    /// What was tried on a mutant that no test is written for, or why nothing was.
    pub(super) fn account(
        &self,
        catalog: &Catalog,
        krate: &Crate,
        (mutant, function): (Switch, Option<FunctionId>),
        was_solved: bool,
    ) -> String {
        if !self.live.contains(&mutant) {
            return "an input told it from the original, but that did not hold in every run and under cargo"
                .into();
        }
        let (all, solver) = (
            || self.tried.iter().zip(&catalog.callables),
            if was_solved {
                ", and nor did the solver"
            } else {
                ""
            },
        );
        let summary = |tried: Vec<(&Tried, &Callable)>| {
            let names = BTreeSet::from_iter(
                tried
                    .iter()
                    .map(|own| format!("`{}`", krate.short_name(own.1.function))),
            );
            let more = if names.len() > NAMED_FUNCTIONS {
                format!(" and {} more", names.len() - NAMED_FUNCTIONS)
            } else {
                String::new()
            };
            let (inputs, longest) = (
                tried.iter().map(|own| own.0.inputs).sum(),
                tried.iter().map(|own| own.0.longest).max()?,
            );
            let names = Vec::from_iter(names.into_iter().take(NAMED_FUNCTIONS)).join(", ");
            Some(format!(
                "{} of {names}{more}, with texts and lists of up to {}",
                counted(inputs, "input"),
                counted(longest as u64, "item")
            ))
        };
        if let Some(tried) = summary(
            all()
                .filter(|own| own.0.sites.contains(&mutant.site))
                .collect(),
        ) {
            return format!("{tried}, did not tell it from the original{solver}");
        }
        let leads_to_it = |id: FunctionId| {
            function.is_some_and(|own| krate.named_by(id, &BTreeSet::new()).contains(&own))
        };
        if let Some(tried) = summary(
            all()
                .filter(|own| own.0.inputs > 0 && leads_to_it(own.1.function))
                .collect(),
        ) {
            return format!("{tried}, did not reach it{solver}");
        }
        let refused = all().map(|(own, callable)| {
            (
                callable.function,
                own.refusal
                    .as_deref()
                    .unwrap_or("it failed on every input that was tried"),
            )
        });
        let refused = refused
            .chain(catalog.refusals.iter().map(|(id, why)| (*id, why.as_str())))
            .filter(|own| leads_to_it(own.0));
        // That a function is private says less than what is wrong with its public callers.
        let best =
            refused.min_by_key(|(id, why)| (why.ends_with("private"), Some(*id) != function));
        best.map_or("no input could be built".into(), |(id, why)| {
            format!(
                "no input could be built for `{}`: {why}",
                krate.short_name(id)
            )
        })
    }
}
