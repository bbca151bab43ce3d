//! Runs searches on the workers.
//!
//! A search starts in the fastest [`Way`] that the build allows. Before it is trusted,
//! `check_pruning` and `check_shortcuts` compare it with slower ones on small spaces. If it fails
//! there or later, `fallbacks` moves its input on to the next way, and the caller runs the search
//! again. So an attempt that gives `None` is no error: it means that what was found is void.

mod attempt;
mod check_pruning;
mod check_shortcuts;
mod estimating;
mod fallbacks;
mod need;
mod ordering;
mod parts;
mod searched;
mod shortcuts;
mod tight_bounds;

pub use need::{Key, Need, Watcher};
pub use searched::{Caps, Cost, MAX_CLASSES, Searched, Way};

use crate::Context;
use crate::plan::Plan;
use crate::program::Probed;
use repok_data::Database;
use repok_generator::choices::Choice;
use repok_generator::track::Untracked;
use repok_harness::Explorers;
use repok_model::Result;
use repok_model::protocol::{Found, Goal, Search};
use repok_model::shortcuts::Limit;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

/// The workers that search for one subject's values, and what has been learnt about its checkers.
pub struct Searcher<'a> {
    context: &'a Context,
    probed: &'a Probed<'a>,
    explorers: Explorers,
    /// For each of the subject's inputs, the fastest way that has not failed.
    ways: Vec<Way>,
    /// Whether `--prune-by` has lost no class so far.
    trusts_classes: bool,
    /// Whether there is a `--reorder`, and no other order has gone wrong so far.
    reorders: bool,
    /// By input and small space: whether checking the pruning there could be afforded.
    pruning_checks: BTreeMap<(usize, Vec<u8>), bool>,
    /// By small need: how many values its shortcuts were checked on, if that could be afforded.
    shortcut_checks: BTreeMap<Key, Option<u64>>,
    prepared: BTreeMap<Key, shortcuts::Prepared>,
    /// The answers of [`Searcher::count`].
    counts: BTreeMap<(Key, Caps), Option<u64>>,
    /// What the user has been told, since many searches meet the same thing.
    said: BTreeSet<String>,
}

impl<'a> Searcher<'a> {
    /// Starts the workers, and warns of reads that cannot be tracked.
    pub fn start(context: &'a Context, probed: &'a Probed<'a>) -> Result<Searcher<'a>> {
        let program = &probed.program;
        let plan = program.plan;
        let tracking = probed.tracking.as_ref();
        let blind_spot =
            tracking.and_then(|tracking| tracking.blind_spot(&plan.krate, &program.patch));
        let way = if tracking.is_none() || blind_spot.is_some() {
            Way::Unpruned
        } else if context.control.rerun {
            Way::Rerun
        } else {
            Way::Resume
        };

        let mut searcher = Searcher {
            context,
            probed,
            explorers: Explorers::start(&program.executable, &context.control)?,
            ways: vec![way; plan.subject.inputs.len()],
            trusts_classes: true,
            reorders: plan.subject.shortcuts.reorders,
            pruning_checks: BTreeMap::new(),
            shortcut_checks: BTreeMap::new(),
            prepared: BTreeMap::new(),
            counts: BTreeMap::new(),
            said: BTreeSet::new(),
        };

        if let Some(tracking) = tracking {
            let open_types = tracking.open_types(&plan.krate, &program.patch);
            for untracked in open_types.into_iter().chain(blind_spot) {
                searcher.warn_untracked(untracked);
            }
        }
        Ok(searcher)
    }

    /// Checks the search for a need, and works out its shortcuts. Tight bounds are kept in the
    /// database, if there is one.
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
        match self.prepared.get(&need.key()) {
            Some(prepared) => prepared.cost,
            None => Cost::default(),
        }
    }

    /// Runs a search, until `take` breaks off. `take` gets each batch of values, and may drop some.
    ///
    /// `None` means that the search's way has failed: what was found is void, and the next run
    /// takes a slower way.
    pub fn run(
        &mut self,
        need: &Need,
        goal: Goal,
        limit: Option<Limit>,
        caps: Caps,
        take: impl FnMut(&mut Found) -> Result<ControlFlow<()>>,
    ) -> Result<Option<Searched>> {
        let mut request = self.request(need, goal)?;
        request.shortcuts.limit = limit.or(request.shortcuts.limit);

        // Counts decide scopes, which all shards must agree on. So only values are shared out.
        let shard = match request.goal {
            Goal::Values => need.shard,
            _ => None,
        };
        self.attempt(need, &request, shard, caps, take)
    }

    /// The number of values, unless the search passes one of the caps.
    pub fn count(&mut self, need: &Need, caps: Caps) -> Result<Option<u64>> {
        let key = (need.key(), caps);
        if let Some(&count) = self.counts.get(&key) {
            return Ok(count);
        }

        loop {
            // The estimate saves running a search that is far past the cap.
            if self.estimate(need)?.explored > 10.0 * caps.explored as f64 {
                return Ok(None);
            }

            let go_on = |_: &mut Found| Ok(ControlFlow::Continue(()));
            let searched = self.run(need, Goal::Count, None, caps, go_on)?;
            self.context.control.check()?;
            if let Some(searched) = searched {
                let is_whole = searched.is_complete && searched.stop.is_none();
                let count = is_whole.then_some(searched.valid);
                self.counts.insert(key, count);
                return Ok(count);
            }
        }
    }

    /// Whether `--prune-by` leaves out all but some values of each class.
    pub fn is_by_class(&self, need: &Need) -> bool {
        let has_class_function =
            need.is_of_subject() && self.plan().subject.shortcuts.class.is_some();
        (has_class_function || need.watcher.is_some()) && self.trusts_classes
    }

    pub fn has_deadline(&self) -> bool {
        self.context.control.deadline.is_some()
    }

    pub fn type_name(&self, need: &Need) -> String {
        need.type_name(self.plan())
    }

    /// How a message refers to the checkers of a need.
    pub fn checker_name(&self, need: &Need) -> String {
        let subject = &self.plan().subject;
        match subject.inputs[need.input].checkers[..] {
            [only] => format!("`{}`", subject.checkers[only].name),
            _ => format!("the checker of `{}`", self.type_name(need)),
        }
    }

    /// The search for a need. It has all its shortcuts if it has been prepared, and else those that
    /// cost nothing to work out.
    fn request(&mut self, need: &Need, goal: Goal) -> Result<Search> {
        self.self_check(need)?;

        let mut shortcuts = match self.prepared.get(&need.key()) {
            Some(prepared) => prepared.shortcuts.clone(),
            None => self.free_shortcuts(need)?,
        };
        if !self.reorders {
            shortcuts.orders.clear();
        }
        shortcuts.limit = match need.choice {
            Choice::Depth(most) => Some(Limit::Depth { most }),
            Choice::First(_, Some(most)) => Some(Limit::Size { most }),
            _ => None,
        };

        let branches = self.branches(need)?;
        Ok(Search {
            shortcuts,
            branches,
            by_class: self.is_by_class(need),
            ..need.plain_search(self.way(need), goal)
        })
    }

    /// Compares the search for a need with slower ones, on small spaces. Each is done only once.
    fn self_check(&mut self, need: &Need) -> Result<()> {
        if !need.has_checker(self.plan()) {
            return Ok(());
        }

        let text = format!("the search for `{}`", self.type_name(need));
        let _step = self.context.step("Checking", &text);
        self.check_pruning(need)?;
        self.check_shortcuts(need)
    }

    /// Replaces the workers, in which a failed search may have left anything behind.
    fn restart_workers(&mut self) -> Result<()> {
        self.explorers = Explorers::start(&self.probed.program.executable, &self.context.control)?;
        Ok(())
    }

    fn plan(&self) -> &'a Plan {
        self.probed.program.plan
    }

    fn way(&self, need: &Need) -> Way {
        self.ways[need.input]
    }

    fn warn_untracked(&mut self, Untracked { location, why }: Untracked) {
        if !self.plan().subject.checkers.is_empty() && self.is_news(&why) {
            let text = format!("less is pruned, because {why}");
            self.context.warning(&text, Some(&location));
        }
    }

    fn say_once(&mut self, verb: &str, text: &str) {
        if self.is_news(text) {
            self.context.status(verb, text);
        }
    }

    /// Warns once of `text`, with the `details` of its first occurrence appended.
    fn warn_once(&mut self, text: &str, details: &str) {
        if self.is_news(text) {
            self.context.warning(&format!("{text}{details}"), None);
        }
    }

    /// True the first time that it is asked about a topic.
    fn is_news(&mut self, topic: &str) -> bool {
        self.said.insert(topic.into())
    }
}
