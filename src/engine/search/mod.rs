//! Runs searches on the workers, and falls back where the fast ways fail.

mod check;
mod ordering;
mod shortcuts;

use super::program::Probed;
use crate::Context;
use repok_data::Database;
use repok_generator::choices::Choice;
use repok_generator::keys::Keys;
use repok_generator::layout::Layout;
use repok_generator::track::Untracked;
use repok_harness::{Explorers, death, own_cpu_seconds};
use repok_model::packing::unpack;
use repok_model::protocol::{Found, Goal, Remark, Search, Trouble};
use repok_model::shortcuts::{Limit, Shortcuts};
use repok_model::space::Space;
use repok_model::wire::{Bytes, Wire};
use repok_model::{Error, ErrorKind, Result};
use repok_source::ty::Style;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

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
}

impl Need {
    /// Equal for two needs of the same values.
    pub fn key(&self) -> Key {
        let (keys, watcher) =
            (self.keys.as_ref().map(|keys| &keys.shortcut), self.watcher.as_ref().map(|by| by.0));
        (self.input, self.layout.space.to_bytes(), format!("{:?} {keys:?} {watcher:?}", self.choice))
    }
}

type Key = (usize, Vec<u8>, String);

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

#[derive(Clone, Copy)]
pub struct Caps {
    pub explored: u64,
    pub valid: u64,
}

impl Caps {
    pub const NONE: Caps = Caps { explored: u64::MAX, valid: u64::MAX };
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
    contradiction: Option<(usize, String)>,
    read_nodes: BTreeSet<u32>,
    /// A candidate on which the checker did not return.
    pub stuck_on: Option<String>,
    /// What the goal asks for, or else the classes of `--prune-by`.
    pub answers: BTreeSet<Bytes>,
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
    /// The same for the shortcuts.
    trusted: BTreeMap<Key, bool>,
    prepared: BTreeMap<Key, shortcuts::Prepared>,
    counts: BTreeMap<Key, Option<u64>>,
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
        let open = probed.tracking.iter().flat_map(|tracking| tracking.open_types(krate, &program.patch));
        open.chain(blind_spot).for_each(|untracked| searcher.warn_untracked(untracked));
        Ok(searcher)
    }

    pub fn type_name(&self, need: &Need) -> String {
        let plan = self.probed.program.plan;
        plan.krate.write(&plan.subject.inputs[need.input].ty, Style::Short)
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
        self.prepared.get(&need.key()).map(|prepared| prepared.cost).unwrap_or_default()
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
        loop {
            let request = Search { resumed: false, ..self.request(need, Goal::Count)? };
            match self.explorers.estimate(&request)? {
                Ok(estimate) => return Ok(estimate),
                Err(trouble) => self.fall_back(need, &request, trouble)?,
            }
        }
    }

    /// The number of values, unless the search passes one of the caps.
    pub fn count(&mut self, need: &Need, caps: Caps) -> Result<Option<u64>> {
        while !self.counts.contains_key(&need.key()) {
            // The estimate saves running a search that is far past the cap.
            if self.estimate(need)?.0 > 10.0 * caps.explored as f64 {
                return Ok(None);
            }
            let searched = self.run(need, Goal::Count, None, caps, |_| Ok(true))?;
            self.context.control.check()?;
            let count = |searched: Searched| {
                (searched.is_complete && searched.stop.is_none()).then_some(searched.valid)
            };
            self.counts.extend(searched.map(|searched| (need.key(), count(searched))));
        }
        Ok(self.counts[&need.key()])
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
        self.attempt(need, &request, caps, take)
    }

    pub fn is_by_class(&self, need: &Need) -> bool {
        let has_function = need.input == 0 && self.probed.program.plan.subject.shortcuts.class.is_some();
        (has_function || need.watcher.is_some()) && self.trusts_class
    }

    /// Runs a search on the way in force, until one works. Gives its tapes too, if the goal is the values.
    fn finish(&mut self, need: &Need, mut request: Search, caps: Caps) -> Result<(Searched, Vec<Vec<u8>>)> {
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
        let searched = self.attempt(need, request, caps, |found| {
            each_tape(found, |tape| tapes.push(tape.to_vec())).map(|()| true)
        })?;
        self.context.control.check()?;
        Ok(searched.map(|searched| (searched, tapes)))
    }

    fn attempt(
        &mut self,
        need: &Need,
        request: &Search,
        caps: Caps,
        mut take: impl FnMut(&mut Found) -> Result<bool>,
    ) -> Result<Option<Searched>> {
        let (way, started) = (way_of(request), own_cpu_seconds());
        let mut searched = Searched { way, ..Searched::default() };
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
            if let Some(trouble) = found.trouble.take() {
                return Ok(ControlFlow::Break(Some(trouble)));
            }
            let goes_on = take(&mut found)?;
            searched.cost += Cost { explored: found.explored, cpu_seconds: found.cpu_seconds };
            searched.valid += found.valid;
            searched.diverged += found.diverged;
            searched.answers.extend(found.answers);
            searched.read_nodes.extend(found.read_nodes);
            let is_past = searched.cost.explored > caps.explored || searched.valid > caps.valid;
            Ok(if is_past || !goes_on { ControlFlow::Break(None) } else { ControlFlow::Continue(()) })
        });
        searched.cost.cpu_seconds += own_cpu_seconds() - started;
        remarks.into_iter().for_each(|remark| self.note(need, remark, &mut searched));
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
            Remark::Limited => searched.is_limited = true,
Remark::Contradiction { fact, tape } => searched.contradiction = Some((fact as usize, shown(need, &tape))),
Remark::TooManyStates { most } => {
    let (states, ty) = (repok_model::counted(most, "state"), self.type_name(need));
    let why = format!("calls lead to more than {states} of `{ty}`, or take too long to try");
    let help = "lower --scope, bound the arguments, leave out methods with --skip-routine, or use --choose 'random(N)'";
    searched.stop = Some(Error::new(ErrorKind::Incomplete, why).help(help));
}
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
    fn fall_back(&mut self, need: &Need, request: &Search, trouble: Trouble) -> Result<()> {
        let (program, checker) = (&self.probed.program, self.checker_name(need));
        // The checker may have left anything behind in the workers.
        self.explorers = Explorers::start(&program.executable, &self.context.control)?;
        if !request.shortcuts.orders.is_empty() {
            self.stop_reordering(need, "it failed");
            return Ok(());
        }
        let way = way_of(request);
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

    fn say_once(&mut self, verb: &str, text: String) {
        if self.said.insert(text.clone()) {
            self.context.console.status(verb, &text);
        }
    }

    fn warn_once(&mut self, text: String, details: &str) {
        if self.said.insert(text.clone()) {
            self.context.console.warning(&(text + details), None);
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
        .map_or("a value that cannot be shown".into(), |value| value.pretty(4, 100))
}
