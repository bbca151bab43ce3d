//! Runs searches on the workers, falls back where the fast ways fail, and makes sure that they lose nothing.

use super::program::Probed;
use crate::Context;
use repok_generator::layout::{Layout, shrunk};
use repok_generator::track::Untracked;
use repok_harness::{Explorers, death, own_cpu_seconds};
use repok_model::packing::unpack;
use repok_model::protocol::{Found, Remark, Search, Trouble};
use repok_model::space::Space;
use repok_model::wire::{Bytes, Wire};
use repok_model::{Error, ErrorKind, Result};
use repok_source::ty::Style;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

/// The self-check goes up to this size, while the unpruned search stays under this many candidates.
const SELF_CHECK_SIZE: u32 = 4;
const SELF_CHECK_CANDIDATES: u64 = 100_000;
/// The user is told if it does not get this far.
const SELF_CHECK_USUAL: u32 = 3;

/// One set of values that is needed.
#[derive(Clone)]
pub struct Need {
    /// A position in the subject's inputs.
    pub input: usize,
    pub layout: Layout,
}

/// The ways to search, from the fastest down.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Way {
    Resume,
    Rerun,
    Unpruned,
}

impl Way {
    pub fn name(self) -> &'static str {
        ["resume", "rerun", "unpruned"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Caps {
    pub explored: u64,
    pub valid: u64,
}

pub struct Searched {
    pub explored: u64,
    pub valid: u64,
    pub diverged: u64,
    pub way: Way,
    /// False if it stopped at one of its caps.
    pub is_complete: bool,
    /// Of the workers and of this process.
    pub cpu_seconds: f64,
    /// A candidate on which the checker did not return.
    pub stuck_on: Option<String>,
    /// The results of `--prune-by`.
    pub classes: BTreeSet<Bytes>,
}

pub struct Searcher<'a> {
    context: &'a Context,
    probed: &'a Probed<'a>,
    explorers: Explorers,
    /// For each input.
    ways: Vec<Way>,
    /// Whether there is a `--prune-by`, and it has lost no class so far.
    trusts_class: bool,
    /// The spaces that have been checked, with their input, and whether that could be afforded.
    checked: BTreeMap<(usize, Vec<u8>), bool>,
    counts: BTreeMap<(usize, Vec<u8>), Option<u64>>,
    said: BTreeSet<String>,
}

impl<'a> Searcher<'a> {
    pub fn start(context: &'a Context, probed: &'a Probed<'a>) -> Result<Searcher<'a>> {
        let (program, krate) = (&probed.program, &probed.program.plan.krate);
        let blind_spot =
            probed.tracking.as_ref().and_then(|tracking| tracking.blind_spot(krate, &program.patch));
        let way = match context.control.rerun {
            _ if probed.tracking.is_none() || blind_spot.is_some() => Way::Unpruned,
            true => Way::Rerun,
            false => Way::Resume,
        };
        let (explorers, ways) = (
            Explorers::start(&program.executable, &context.control)?,
            vec![way; program.plan.subject.inputs.len()],
        );
        let (checked, counts, said) = Default::default();
        let mut searcher = Searcher {
            context,
            probed,
            explorers,
            ways,
            trusts_class: program.plan.subject.class.is_some(),
            checked,
            counts,
            said,
        };
        let open = probed.tracking.iter().flat_map(|tracking| tracking.open_types(krate, &program.patch));
        open.chain(blind_spot).for_each(|untracked| searcher.warn_untracked(untracked));
        Ok(searcher)
    }

    pub fn type_name(&self, need: &Need) -> String {
        let plan = self.probed.program.plan;
        plan.krate.write(&plan.subject.inputs[need.input].ty, Style::Short)
    }

    /// The candidates and the values that a search is expected to give.
    pub fn estimate(&mut self, need: &Need) -> Result<(f64, f64)> {
        self.self_check(need)?;
        loop {
            let way = if self.ways[need.input] == Way::Unpruned { Way::Unpruned } else { Way::Rerun };
            match self.explorers.estimate(&request(need, &need.layout.space, way, true))? {
                Ok(estimate) => return Ok(estimate),
                Err(trouble) => self.fall_back(need, way, trouble)?,
            }
        }
    }

    /// The number of values, unless the search passes one of the caps.
    pub fn count(&mut self, need: &Need, caps: Caps) -> Result<Option<u64>> {
        let key = (need.input, need.layout.space.to_bytes());
        while !self.counts.contains_key(&key) {
            // The estimate saves running a search that is far past the cap.
            if self.estimate(need)?.0 > 10.0 * caps.explored as f64 {
                self.counts.insert(key.clone(), None);
                continue;
            }
            let count = match self.run(need, caps, true, |_| Ok(())) {
                // Too many states, and not the time limit.
                Err(error) if error.kind == ErrorKind::Incomplete => {
                    self.context.control.check().map(|()| Some(None))?
                }
                searched => searched?.map(|searched| searched.is_complete.then_some(searched.valid)),
            };
            self.counts.extend(count.map(|count| (key.clone(), count)));
        }
        Ok(self.counts[&key])
    }

    /// Runs a search. `None` if its way failed: what was found is void, and the next run takes a slower way.
    pub fn run(
        &mut self,
        need: &Need,
        caps: Caps,
        counts_only: bool,
        take: impl FnMut(Found) -> Result<()>,
    ) -> Result<Option<Searched>> {
        self.self_check(need)?;
        let request = request(need, &need.layout.space, self.ways[need.input], counts_only);
        self.attempt(need, &Search { by_class: self.is_by_class(need), ..request }, caps, take)
    }

    pub fn is_by_class(&self, need: &Need) -> bool {
        need.input == 0 && self.trusts_class
    }

    fn attempt(
        &mut self,
        need: &Need,
        request: &Search,
        caps: Caps,
        mut take: impl FnMut(Found) -> Result<()>,
    ) -> Result<Option<Searched>> {
        let way = if request.resumed {
            Way::Resume
        } else if request.pruned {
            Way::Rerun
        } else {
            Way::Unpruned
        };
        let (explored, valid, diverged, stuck_on, classes) = Default::default();
        let mut searched = Searched {
            explored,
            valid,
            diverged,
            way,
            is_complete: false,
            cpu_seconds: -own_cpu_seconds(),
            stuck_on,
            classes,
        };
        let mut remarks: Vec<Remark> = Vec::new();
        let end = self.explorers.explore(request, |mut found| {
            for remark in found.remarks.drain(..) {
                let is_alike = |known: &Remark| match known {
                    Remark::Untracked { .. } => *known == remark,
                    _ => std::mem::discriminant(known) == std::mem::discriminant(&remark),
                };
                if !remarks.iter().any(is_alike) {
                    remarks.push(remark);
                }
            }
            if let Some(trouble) = found.trouble {
                return Ok(ControlFlow::Break(Some(trouble)));
            }
            searched.explored += found.explored;
            searched.valid += found.valid;
            searched.diverged += found.diverged;
            searched.cpu_seconds += found.cpu_seconds;
            searched.classes.extend(found.classes.drain(..));
            take(found)?;
            let is_past = searched.explored > caps.explored || searched.valid > caps.valid;
            Ok(if is_past { ControlFlow::Break(None) } else { ControlFlow::Continue(()) })
        })?;
        searched.cpu_seconds += own_cpu_seconds();
        searched.is_complete = end.is_continue();
        remarks.into_iter().for_each(|remark| self.note(need, remark, &mut searched));
        if let ControlFlow::Break(Some(trouble)) = end {
            self.fall_back(need, way, trouble)?;
            return Ok(None);
        }
        Ok((self.ways[need.input] <= way).then_some(searched))
    }

    fn note(&mut self, need: &Need, remark: Remark, searched: &mut Searched) {
        let (program, checker) = (&self.probed.program, self.checker_name(need));
        match remark {
            Remark::Untracked { function } => {
                let untracked = self.probed.tracking.as_ref().and_then(|tracking| tracking.explain(&program.plan.krate, &program.patch, function));
                untracked.into_iter().for_each(|untracked| self.warn_untracked(untracked));
            }
            Remark::Unreached => self.warn_once(
                format!("{checker} reads items of an arena that no link reaches"),
                "; those hold only their least value. If they can be in use, as in a forest, leave out the `link` bounds",
            ),
            Remark::Diverged { tape } => searched.stuck_on = Some(shown(need, &tape)),
            Remark::Unsteady { tape } => self.warn_once(
                format!("{checker} is not deterministic, so classes and the order of values may differ from run to run"),
                &format!("; it took other decisions the second time on\n    {}\n  Does it iterate over a `HashSet` or a `HashMap`?", shown(need, &tape)),
            ),
            Remark::Changed { before, after } => {
                self.ways[need.input] = Way::Unpruned;
                self.warn_once(
                    format!("pruning is off, because {checker} changes its input"),
                    &format!(" from\n    {}\n  to\n    {}", shown(need, &before), shown(need, &after)),
                );
            }
        }
    }

    /// Moves an input on from a way that met trouble, or fails if no way is left.
    fn fall_back(&mut self, need: &Need, way: Way, trouble: Trouble) -> Result<()> {
        let (program, checker) = (&self.probed.program, self.checker_name(need));
        // The checker may have left anything behind in the workers.
        self.explorers = Explorers::start(&program.executable, &self.context.control)?;
        let why = match (trouble, way) {
            (Trouble::TooLarge, _) => {
                return Err(super::scope::too_large(format!(
                    "one `{}` does not fit in the search's memory",
                    self.type_name(need)
                )));
            }
            (Trouble::NothingMade { sieve }, _) => {
                let ty = program.plan.krate.write(&program.glue.made[sieve as usize], Style::Short);
                return Err(Error::usage(format!("no call within the bounds makes a `{ty}`"))
                    .help("bound the function's parameters, as in --bound new.start=1..=3"));
            }
            (Trouble::TooManyStates { most }, _) => {
                let why = format!(
                    "calls lead to more than {} of `{}`, or take too long to try",
                    repok_model::counted(most, "state"),
                    self.type_name(need)
                );
                return Err(Error::new(ErrorKind::Incomplete, why)
                    .help("lower --scope, bound the arguments, or leave out methods with --skip-routine"));
            }
            (Trouble::Died { status }, Way::Unpruned) => return Err(death(&status)),
            (Trouble::Unconfirmed { tape }, Way::Unpruned) => {
                return Err(Error::usage(format!(
                    "{checker} is not deterministic: it gave two answers for\n    {}",
                    shown(need, &tape)
                ))
                .help(
                    "a checker must depend on its value alone, not on addresses, hash order or earlier calls",
                ));
            }
            (Trouble::Died { status }, _) => format!("a run ended the process ({status})"),
            (Trouble::Unconfirmed { .. }, _) => {
                "a value that was accepted is rejected when it is built anew".into()
            }
            (Trouble::Unsupported, _) => {
                "this needs x86-64, and a crate without an allocator of its own".into()
            }
            (Trouble::Unresumable { function }, _) => function
                .and_then(|function| {
                    self.probed.tracking.as_ref()?.explain_state(&program.plan.krate, function)
                })
                .unwrap_or("it keeps memory between runs, or holds too much to copy".into()),
        };
        self.slow_down(need, way, &why);
        Ok(())
    }

    fn slow_down(&mut self, need: &Need, from: Way, why: &str) {
        if from == Way::Resume {
            self.ways[need.input] = Way::Rerun;
            if !self.probed.program.plan.subject.inputs[need.input].checkers.is_empty() {
                self.context.console.status(
                    "Rerunning",
                    &format!("{} in place of resuming it: {why}", self.checker_name(need)),
                );
            }
            return;
        }
        self.ways[need.input] = Way::Unpruned;
        let numbering = if need.layout.space.arenas.is_empty() {
            ""
        } else {
            ", or depends on how an arena's items are numbered"
        };
        let text = format!("pruning is off for `{}`, because {why}", self.type_name(need));
        self.warn_once(text, &format!("; the checker reads something that is not tracked{numbering}"));
    }

    /// Compares the search with trying every candidate, on small spaces like this one.
    fn self_check(&mut self, need: &Need) -> Result<()> {
        if self.probed.program.plan.subject.inputs[need.input].checkers.is_empty() {
            return Ok(());
        }
        for size in 1..=SELF_CHECK_SIZE {
            let small = shrunk(&need.layout.space, size);
            let key = (need.input, small.to_bytes());
            if self.ways[need.input] != Way::Unpruned && !self.checked.contains_key(&key) {
                let is_affordable = self.compare(need, &small, size)?;
                self.checked.insert(key.clone(), is_affordable);
            }
            if self.checked.get(&key) == Some(&false) {
                let text =
                    format!("the pruning of `{}` against trying every candidate", self.type_name(need));
                if size == 1 {
                    self.warn_once(format!("no scope is small enough to check {text}"), "");
                } else if size <= SELF_CHECK_USUAL && self.said.insert(text.clone()) {
                    self.context.console.status("Checked", &format!("{text} only up to scope {}", size - 1));
                }
                break;
            }
        }
        Ok(())
    }

    /// Slows an input down until it finds the values that trying every candidate does. False if those are too many.
    fn compare(&mut self, need: &Need, space: &Space, size: u32) -> Result<bool> {
        match self.explorers.estimate(&request(need, space, Way::Unpruned, true))? {
            Ok((0.0, _)) => return Ok(true),
            Ok((explored, _)) if explored < SELF_CHECK_CANDIDATES as f64 => {}
            Ok(_) => return Ok(false),
            Err(trouble) => self.fall_back(need, Way::Unpruned, trouble)?,
        }
        let Some(expected) = self.all_values(need, space, Way::Unpruned)? else { return Ok(false) };
        while self.ways[need.input] != Way::Unpruned {
            let way = self.ways[need.input];
            match self.all_values(need, space, way)? {
                Some(found) if found == expected => break,
                _ if self.ways[need.input] != way => {}
                _ => self.slow_down(
                    need,
                    way,
                    &format!("at scope {size} it gave other values than trying every candidate"),
                ),
            }
        }
        if self.is_by_class(need) && self.ways[need.input] != Way::Unpruned {
            let (request, caps) = (
                request(need, space, self.ways[need.input], true),
                Caps { explored: u64::MAX, valid: u64::MAX },
            );
            let mut classes = |by_class| {
                Ok(self
                    .attempt(need, &Search { by_class, ..request.clone() }, caps, |_| Ok(()))?
                    .map(|searched| searched.classes))
            };
            let [all, kept]: [Result<_>; 2] = [classes(false), classes(true)];
            if all? != kept? {
                self.trusts_class = false;
                self.warn_once(
                    format!("--prune-by is off, because at scope {size} it lost a class"),
                    "; it reads something that is not tracked",
                );
            }
        }
        Ok(true)
    }

    /// Sorted, so that a value which is found twice shows.
    fn all_values(&mut self, need: &Need, space: &Space, way: Way) -> Result<Option<Vec<Vec<u8>>>> {
        let (mut tapes, caps) = (Vec::new(), Caps { explored: 2 * SELF_CHECK_CANDIDATES, valid: u64::MAX });
        let add = |found: Found| {
            unpack(&found.tapes.0, |tape| tapes.push(tape.to_vec()))
                .ok_or_else(|| Error::bug("a worker sent malformed values"))
        };
        let searched = self.attempt(need, &request(need, space, way, false), caps, add)?;
        tapes.sort_unstable();
        Ok(searched.is_some_and(|searched| searched.is_complete).then_some(tapes))
    }

    pub fn checker_name(&self, need: &Need) -> String {
        let subject = &self.probed.program.plan.subject;
        match subject.inputs[need.input].checkers[..] {
            [only] => format!("`{}`", subject.checkers[only].name),
            _ => format!("the checker of `{}`", self.type_name(need)),
        }
    }

    fn warn_untracked(&mut self, Untracked { location, why }: Untracked) {
        if !self.probed.program.plan.subject.checkers.is_empty() && self.said.insert(why.clone()) {
            self.context.console.warning(&format!("less is pruned, because {why}"), Some(&location));
        }
    }

    fn warn_once(&mut self, text: String, details: &str) {
        if self.said.insert(text.clone()) {
            self.context.console.warning(&(text + details), None);
        }
    }
}

fn request(need: &Need, space: &Space, way: Way, counts_only: bool) -> Search {
    Search {
        ty: need.input,
        space: space.clone(),
        pruned: way != Way::Unpruned,
        resumed: way == Way::Resume,
        counts_only,
        by_class: false,
    }
}

fn shown(need: &Need, tape: &Bytes) -> String {
    need.layout
        .schema
        .expression(&tape.0)
        .map_or("a value that cannot be shown".into(), |value| value.pretty(4, 100))
}
