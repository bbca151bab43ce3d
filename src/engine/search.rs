//! Runs searches on a worker, and makes sure that pruning loses nothing.

use super::program::Probed;
use crate::Context;
use repok_generator::layout::shrunk;
use repok_generator::track::Untracked;
use repok_harness::Worker;
use repok_model::protocol::{Chunk, End, Search, Searched};
use repok_model::space::Space;
use repok_model::values::Tapes;
use repok_model::wire::Wire;
use repok_model::{Error, Result};
use repok_source::ty::Style;
use std::collections::{BTreeMap, BTreeSet};

/// The self-check goes up to this size, while the unpruned search stays under this many candidates.
const SELF_CHECK_SIZE: u32 = 4;
const SELF_CHECK_CANDIDATES: u64 = 50_000;
/// The user is told if it does not get this far.
const SELF_CHECK_LEAST: u32 = 2;

pub struct Searcher<'a> {
    context: &'a Context,
    probed: &'a Probed<'a>,
    worker: Worker,
    /// The inputs that must not be pruned.
    unpruned: BTreeSet<usize>,
    /// The spaces that have been checked, with their input.
    checked: BTreeSet<(usize, Vec<u8>)>,
    counts: BTreeMap<Vec<u8>, Option<u64>>,
    warned: BTreeSet<String>,
}

impl<'a> Searcher<'a> {
    pub fn start(context: &'a Context, probed: &'a Probed<'a>) -> Result<Searcher<'a>> {
        let (program, krate) = (&probed.program, &probed.program.plan.krate);
        let worker = Worker::start(&program.executable, 0, &context.control)?;
        let (unpruned, checked, counts, warned) = Default::default();
        let mut searcher = Searcher { context, probed, worker, unpruned, checked, counts, warned };
        let blind_spot =
            probed.tracking.as_ref().and_then(|tracking| tracking.blind_spot(krate, &program.patch));
        if probed.tracking.is_none() || blind_spot.is_some() {
            searcher.unpruned.extend(0..program.plan.subject.inputs.len());
        }
        let open = probed.tracking.iter().flat_map(|tracking| tracking.open_types(krate, &program.patch));
        open.chain(blind_spot).for_each(|untracked| searcher.warn(untracked));
        Ok(searcher)
    }

    fn warn(&mut self, Untracked { location, why }: Untracked) {
        if !self.probed.program.plan.subject.checkers.is_empty() && self.warned.insert(why.clone()) {
            self.context.console.warning(&format!("less is pruned, because {why}"), Some(&location));
        }
    }

    pub fn type_name(&self, input: usize) -> String {
        let plan = self.probed.program.plan;
        plan.krate.write(&plan.subject.inputs[input].ty, Style::Short)
    }

    fn request(&self, input: usize, space: &Space) -> Search {
        Search { ty: input, space: space.clone(), pruned: !self.unpruned.contains(&input) }
    }

    /// The candidates and the values that a search is expected to give.
    pub fn estimate(&mut self, input: usize, space: &Space) -> Result<(f64, f64)> {
        self.self_check(input, space)?;
        self.worker.estimate(&self.request(input, space))
    }

    /// The number of values, unless there are more values or candidates than these limits.
    pub fn count(
        &mut self,
        input: usize,
        space: &Space,
        max_explored: u64,
        max_valid: u64,
    ) -> Result<Option<u64>> {
        let key = self.request(input, space).to_bytes();
        if let Some(&known) = self.counts.get(&key) {
            return Ok(known);
        }
        // The estimate saves running a search that is far past the limit.
        let is_hopeless = self.estimate(input, space)?.0 > 10.0 * max_explored as f64;
        let searched =
            if is_hopeless { None } else { self.run(input, space, max_explored, max_valid, |_| Ok(()))? };
        let count = searched.filter(|searched| searched.end == End::Exhausted).map(|searched| searched.valid);
        Ok(*self.counts.entry(key).insert_entry(count).get())
    }

    /// Runs a search. `None` if pruning proved unsound: what was found is void, and the next run is unpruned.
    pub fn run(
        &mut self,
        input: usize,
        space: &Space,
        max_explored: u64,
        max_valid: u64,
        found: impl FnMut(Chunk) -> Result<()>,
    ) -> Result<Option<Searched>> {
        self.self_check(input, space)?;
        let request = self.request(input, space);
        let searched = self.worker.generate(&request, max_explored, max_valid, found)?;
        let program = &self.probed.program;
        let explain = |&function: &u32| {
            self.probed.tracking.as_ref()?.explain(&program.plan.krate, &program.patch, function)
        };
        let untracked: Vec<Untracked> =
            searched.untracked.iter().filter(|_| request.pruned).filter_map(explain).collect();
        untracked.into_iter().for_each(|untracked| self.warn(untracked));
        match searched.end {
            End::Unconfirmed if request.pruned => {
                self.stop_pruning(input, "it accepted a value that the checker rejects");
                Ok(None)
            }
            End::Unconfirmed => Err(Error::usage(format!(
                "the checker of `{}` gave two answers for one value",
                self.type_name(input)
            ))
            .help("a checker must depend on its value alone, not on addresses, hash order or earlier calls")),
            _ => Ok(Some(searched)),
        }
    }

    /// Compares the pruned search with the unpruned one on small parts of a space.
    fn self_check(&mut self, input: usize, space: &Space) -> Result<()> {
        for size in (1..=SELF_CHECK_SIZE)
            .filter(|_| !self.probed.program.plan.subject.inputs[input].checkers.is_empty())
        {
            let small = shrunk(space, size);
            if self.unpruned.contains(&input) || !self.checked.insert((input, small.to_bytes())) {
                continue;
            }
            let unpruned = Search { ty: input, space: small, pruned: false };
            let is_affordable = self.worker.estimate(&unpruned)?.0 < SELF_CHECK_CANDIDATES as f64;
            let Some(expected) = (if is_affordable { self.all_values(&unpruned)? } else { None }) else {
                if size <= SELF_CHECK_LEAST && self.warned.insert(self.type_name(input)) {
                    let why = format!(
                        "`{}` has too many candidates at scope {size} to check the pruning against trying them all",
                        self.type_name(input)
                    );
                    self.context.console.warning(&why, None);
                }
                break;
            };
            if self.all_values(&Search { pruned: true, ..unpruned })?.as_ref() != Some(&expected) {
                self.stop_pruning(
                    input,
                    &format!("at scope {size} it gave other values than trying every candidate"),
                );
            }
        }
        Ok(())
    }

    fn all_values(&mut self, search: &Search) -> Result<Option<BTreeSet<Vec<u8>>>> {
        let mut tapes = Tapes::default();
        let add = |chunk: Chunk| {
            tapes.extend(&chunk.tapes.0).ok_or_else(|| Error::bug("a worker sent malformed values"))
        };
        let searched = self.worker.generate(search, 2 * SELF_CHECK_CANDIDATES, u64::MAX, add)?;
        Ok((searched.end == End::Exhausted)
            .then(|| (0..tapes.count()).map(|value| tapes.get(value).to_vec()).collect()))
    }

    fn stop_pruning(&mut self, input: usize, why: &str) {
        self.unpruned.insert(input);
        let text = format!(
            "pruning is off for `{}`, because {why}; the checker reads something that is not tracked",
            self.type_name(input)
        );
        self.context.console.warning(&text, None);
    }
}
