//! Runs searches on the workers.

mod check;
mod fallbacks;
mod ordering;
mod shortcuts;

use super::program::Probed;
use crate::Context;
use repok_data::Database;
use repok_generator::choices::Choice;
use repok_generator::keys::Keys;
use repok_generator::layout::Layout;
use repok_generator::track::Untracked;
use repok_harness::{Explorers, own_cpu_seconds};
use repok_model::packing::unpack;
use repok_model::protocol::{Found, Goal, Remark, Search};
use repok_model::shard::Shard;
use repok_model::shortcuts::{Limit, Shortcuts};
use repok_model::space::Space;
use repok_model::wire::{Bytes, Wire};
use repok_model::{Error, ErrorKind, Result};
use repok_source::ty::Style;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

/// The widths of the descents that estimate a search. The first decides scopes and refusals, the second only progress.
const NARROW: u32 = 1;
const WIDE: u32 = 512;
/// A search of fewer candidates, by the narrow estimate, ends before a wide one would be of use.
const SHORT_SEARCH: f64 = 50_000.0;

/// Classes are kept only to be counted and checked, and no more than about this many.
pub const MAX_CLASSES: usize = 200_000;

/// One set of values that is needed.
#[derive(Clone)]
pub struct Need {
    /// A position in the subject's inputs.
    pub input: usize,
    pub layout: Layout,
    pub choice: Choice,
    /// Under `--prune-by order`.
    pub keys: Option<Keys>,
    /// Under `--prune-by routine`: the routine's position, and the needs of its parameters other than this one.
    pub watcher: Option<(usize, Vec<Option<Need>>)>,
    /// If only its slice of the values is wanted.
    pub shard: Option<Shard>,
}

impl Need {
    /// Equal for two needs of the same values.
    pub fn key(&self) -> Key {
        let (keys, watcher) = (
            self.keys.as_ref().map(|keys| (&keys.shortcut, keys.gaps)),
            self.watcher.as_ref().map(|by| by.0),
        );
        (
            self.input,
            self.layout.space.to_bytes(),
            format!("{:?} {keys:?} {watcher:?}", self.choice),
        )
    }
}

pub type Key = (usize, Vec<u8>, String);

/// The ways to search, from the fastest down.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Way {
    #[default]
    Resume,
    Rerun,
    Unpruned,
}

impl Way {
    pub fn name(self) -> &'static str {
        ["resume", "rerun", "unpruned"][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Caps {
    pub explored: u64,
    pub valid: u64,
}

impl Caps {
    pub const NONE: Caps = Caps {
        explored: u64::MAX,
        valid: u64::MAX,
    };
}

/// What has been spent on a set of values.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub explored: u64,
    /// Of the workers and of this process.
    pub cpu_seconds: f64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        self.explored += other.explored;
        self.cpu_seconds += other.cpu_seconds;
    }
}

#[derive(Default)]
pub struct Searched {
    pub cost: Cost,
    pub valid: u64,
    pub diverged: u64,
    pub way: Way,
    /// False if it stopped at one of its caps.
    pub is_complete: bool,
    /// The limit that ended it early, or that left out some of the values which calls make.
    pub stop: Option<Error>,
    /// Whether a limit on size or depth left something out.
    pub is_limited: bool,
    /// The position of a fact that does not hold, and the value that shows it.
    pub contradiction: Option<(usize, String)>,
    pub read_nodes: BTreeSet<u32>,
    /// A candidate on which the checker did not return.
    pub stuck_on: Option<String>,
    /// What the goal asks for, or else the classes of `--prune-by`.
    pub answers: BTreeSet<Bytes>,
    /// The digest of its segments, and the number of values in each that has some.
    pub cut: String,
    pub segments: BTreeMap<u32, u64>,
}

pub struct Searcher<'a> {
    context: &'a Context,
    probed: &'a Probed<'a>,
    explorers: Explorers,
    /// For each input.
    ways: Vec<Way>,
    /// Whether `--prune-by` has lost no class so far.
    trusts_class: bool,
    /// Whether there is a `--reorder`, and no other order has gone wrong so far.
    reorders: bool,
    /// The spaces whose pruning has been checked, with their input, and whether that could be afforded.
    checked: BTreeMap<(usize, Vec<u8>), bool>,
    /// The spaces whose shortcuts have been checked, with their number of values if that could be afforded.
    trusted: BTreeMap<Key, Option<u64>>,
    prepared: BTreeMap<Key, shortcuts::Prepared>,
    counts: BTreeMap<(Key, Caps), Option<u64>>,
    said: BTreeSet<String>,
}

impl<'a> Searcher<'a> {
    pub fn start(context: &'a Context, probed: &'a Probed<'a>) -> Result<Searcher<'a>> {
        let (program, krate) = (&probed.program, &probed.program.plan.krate);
        let blind_spot = probed
            .tracking
            .as_ref()
            .and_then(|tracking| tracking.blind_spot(krate, &program.patch));
        let way = match context.control.rerun {
            _ if probed.tracking.is_none() || blind_spot.is_some() => Way::Unpruned,
            true => Way::Rerun,
            false => Way::Resume,
        };
        let (explorers, ways) = (
            Explorers::start(&program.executable, &context.control)?,
            vec![way; program.plan.subject.inputs.len()],
        );
        let (checked, trusted, prepared, counts, said) = Default::default();
        let mut searcher = Searcher {
            context,
            probed,
            explorers,
            ways,
            trusts_class: true,
            reorders: program.plan.subject.shortcuts.reorders,
            checked,
            trusted,
            prepared,
            counts,
            said,
        };
        let open = probed
            .tracking
            .iter()
            .flat_map(|tracking| tracking.open_types(krate, &program.patch));
        open.chain(blind_spot)
            .for_each(|untracked| searcher.warn_untracked(untracked));
        Ok(searcher)
    }

    pub fn type_name(&self, need: &Need) -> String {
        let plan = self.probed.program.plan;
        plan.krate
            .write(&plan.subject.inputs[need.input].ty, Style::Short)
    }

    /// Checks the search for a need, and works out its shortcuts. Tight bounds are kept in the database.
    pub fn prepare(&mut self, need: &Need, database: Option<&Database>) -> Result<()> {
        self.self_check(need)?;
        if !self.prepared.contains_key(&need.key()) {
            let prepared = self.prepare_shortcuts(need, database)?;
            self.prepared.insert(need.key(), prepared);
        }
        Ok(())
    }

    /// What working out a need's shortcuts has cost.
    pub fn preparation(&self, need: &Need) -> Cost {
        self.prepared
            .get(&need.key())
            .map(|prepared| prepared.cost)
            .unwrap_or_default()
    }

    /// The search for a need, with its shortcuts if it has been prepared, and else with those that cost nothing.
    fn request(&mut self, need: &Need, goal: Goal) -> Result<Search> {
        self.self_check(need)?;
        let mut shortcuts = match self.prepared.get(&need.key()) {
            Some(prepared) => prepared.shortcuts.clone(),
            None => self.declared(need)?,
        };
        shortcuts.orders.retain(|_| self.reorders);
        shortcuts.limit = match need.choice {
            Choice::Depth(most) => Some(Limit::Depth { most }),
            Choice::First(_, Some(most)) => Some(Limit::Size { most }),
            _ => None,
        };
        let (branches, by_class) = (self.branches(need)?, self.is_by_class(need));
        Ok(Search {
            shortcuts,
            branches,
            by_class,
            ..plain(need, &need.layout.space, self.ways[need.input], goal)
        })
    }

    /// The candidates and the values that a search is expected to give.
    pub fn estimate(&mut self, need: &Need) -> Result<(f64, f64)> {
        self.estimate_at(need, NARROW)
    }

    /// The candidates, nearly enough to tell the user how long the search will take.
    pub fn forecast(&mut self, need: &Need) -> Result<u64> {
        let _step = self.context.step(
            "Estimating",
            &format!("the search for {}", self.type_name(need)),
        );
        let (rough, _) = self.estimate(need)?;
        if rough < SHORT_SEARCH {
            return Ok(rough as u64);
        }

        // With a slow checker, the wide descent gives up.
        let (near, _) = self.estimate_at(need, WIDE)?;
        Ok(if near > 0.0 { near } else { rough } as u64)
    }

    fn estimate_at(&mut self, need: &Need, width: u32) -> Result<(f64, f64)> {
        loop {
            let request = Search {
                resumed: false,
                ..self.request(need, Goal::Count)?
            };
            match self.explorers.estimate(&request, width)? {
                Ok(estimate) => return Ok(estimate),
                Err(trouble) => self.fall_back(need, &request, trouble)?,
            }
        }
    }

    /// The number of values, unless the search passes one of the caps.
    pub fn count(&mut self, need: &Need, caps: Caps) -> Result<Option<u64>> {
        let key = (need.key(), caps);
        while !self.counts.contains_key(&key) {
            // The estimate saves running a search that is far past the cap.
            if self.estimate(need)?.0 > 10.0 * caps.explored as f64 {
                return Ok(None);
            }
            let searched = self.run(need, Goal::Count, None, caps, |_| Ok(true))?;
            self.context.control.check()?;
            let count = |searched: Searched| {
                (searched.is_complete && searched.stop.is_none()).then_some(searched.valid)
            };
            self.counts
                .extend(searched.map(|searched| (key.clone(), count(searched))));
        }
        Ok(self.counts[&key])
    }

    /// Runs a search, until `take` gives false. It may drop some of the values that it is given.
    /// `None` if the search's way failed: what was found is void, and the next run takes a slower way.
    pub fn run(
        &mut self,
        need: &Need,
        goal: Goal,
        limit: Option<Limit>,
        caps: Caps,
        take: impl FnMut(&mut Found) -> Result<bool>,
    ) -> Result<Option<Searched>> {
        let mut request = self.request(need, goal)?;
        request.shortcuts.limit = limit.or(request.shortcuts.limit);
        let shard = need.shard.filter(|_| request.goal == Goal::Values);
        self.attempt(need, (&request, shard), caps, take)
    }

    pub fn is_by_class(&self, need: &Need) -> bool {
        let has_function =
            need.input == 0 && self.probed.program.plan.subject.shortcuts.class.is_some();
        (has_function || need.watcher.is_some()) && self.trusts_class
    }

    /// Runs a search on the way in force, until one works. Gives its tapes too, if the goal is the values.
    fn finish(
        &mut self,
        need: &Need,
        mut request: Search,
        caps: Caps,
    ) -> Result<(Searched, Vec<Vec<u8>>)> {
        loop {
            let way = self.ways[need.input];
            (request.pruned, request.resumed) = (way != Way::Unpruned, way == Way::Resume);
            request.shortcuts.orders.retain(|_| self.reorders);
            if let Some(found) = self.collect(need, &request, caps)? {
                return Ok(found);
            }
        }
    }

    fn collect(
        &mut self,
        need: &Need,
        request: &Search,
        caps: Caps,
    ) -> Result<Option<(Searched, Vec<Vec<u8>>)>> {
        let mut tapes = Vec::new();
        let searched = self.attempt(need, (request, None), caps, |found| {
            each_tape(found, |tape| tapes.push(tape.to_vec())).map(|()| true)
        })?;
        self.context.control.check()?;
        Ok(searched.map(|searched| (searched, tapes)))
    }

    fn attempt(
        &mut self,
        need: &Need,
        (request, shard): (&Search, Option<Shard>),
        caps: Caps,
        mut take: impl FnMut(&mut Found) -> Result<bool>,
    ) -> Result<Option<Searched>> {
        let (way, started) = (way_of(request), own_cpu_seconds());
        let cut = self.explorers.cut(request, shard)?;
        let mut searched = Searched {
            way,
            cut: cut.digest.clone(),
            ..Searched::default()
        };
        let mut remarks: Vec<Remark> = Vec::new();
        let end = self.explorers.explore(request, cut, |segment, mut found| {
            for remark in found.remarks.drain(..) {
                let is_alike = |known: &Remark| match known {
                    Remark::Untracked { .. } => *known == remark,
                    _ => std::mem::discriminant(known) == std::mem::discriminant(&remark),
                };
                if !remarks.iter().any(is_alike) {
                    remarks.push(remark);
                }
            }
            if let Some(trouble) = found.trouble.take() {
                return Ok(ControlFlow::Break(Some(trouble)));
            }
            let goes_on = take(&mut found)?;
            searched.cost += Cost {
                explored: found.explored,
                cpu_seconds: found.cpu_seconds,
            };
            searched.valid += found.valid;
            if found.valid > 0 {
                *searched.segments.entry(segment).or_default() += found.valid;
            }
            searched.diverged += found.diverged;
            if !matches!(request.goal, Goal::Values | Goal::Count)
                || searched.answers.len() <= MAX_CLASSES
            {
                searched.answers.extend(found.answers);
            }
            searched.read_nodes.extend(found.read_nodes);
            let is_past = searched.cost.explored > caps.explored || searched.valid > caps.valid;
            Ok(if is_past || !goes_on {
                ControlFlow::Break(None)
            } else {
                ControlFlow::Continue(())
            })
        });
        searched.cost.cpu_seconds += own_cpu_seconds() - started;
        remarks
            .into_iter()
            .for_each(|remark| self.note(need, remark, &mut searched));
        match end {
            Err(error) if error.kind == ErrorKind::Incomplete => searched.stop = Some(error),
            Err(error) => return Err(error),
            Ok(ControlFlow::Break(Some(trouble))) => {
                return self.fall_back(need, request, trouble).map(|()| None);
            }
            Ok(end) => searched.is_complete = end.is_continue(),
        }
        if searched.diverged > 0 && !request.shortcuts.orders.is_empty() {
            self.stop_reordering(need, "it did not always return");
            return Ok(None);
        }
        Ok((self.ways[need.input] <= way).then_some(searched))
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
            self.context
                .warning(&format!("less is pruned, because {why}"), Some(&location));
        }
    }

    fn say_once(&mut self, verb: &str, text: String) {
        if self.said.insert(text.clone()) {
            self.context.status(verb, &text);
        }
    }

    fn warn_once(&mut self, text: String, details: &str) {
        if self.said.insert(text.clone()) {
            self.context.warning(&(text + details), None);
        }
    }
}

/// A search with no shortcuts.
fn plain(need: &Need, space: &Space, way: Way, goal: Goal) -> Search {
    Search {
        ty: need.input,
        space: space.clone(),
        pruned: way != Way::Unpruned,
        resumed: way == Way::Resume,
        goal,
        shortcuts: Shortcuts::default(),
        branches: None,
        by_class: false,
    }
}

fn way_of(request: &Search) -> Way {
    match request {
        Search { resumed: true, .. } => Way::Resume,
        Search { pruned: true, .. } => Way::Rerun,
        _ => Way::Unpruned,
    }
}

pub fn each_tape(found: &Found, each: impl FnMut(&[u8])) -> Result<()> {
    unpack(&found.tapes.0, each).ok_or_else(malformed)
}

pub fn malformed() -> Error {
    Error::bug("a worker sent malformed values")
}

fn shown(need: &Need, tape: &Bytes) -> String {
    need.layout
        .schema
        .expression(&tape.0)
        .map_or("a value that cannot be shown".into(), |value| {
            value.pretty(4, 100)
        })
}
