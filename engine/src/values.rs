//! Finds one set of values, to count them or to store them as they come.

use crate::Context;
use crate::choosing::Chooser;
use crate::events::Event;
use crate::program::Probed;
use crate::scope::{self, MAX_CANDIDATES, MAX_VALUES};
use crate::search::{Caps, MAX_CLASSES, Need, Searched, Searcher, Way};
use crate::too_large::past_limit;
use crate::value_store::ValueStore;
use repok_data::{Database, Piece, Retention, Slice};
use repok_generator::choices::Choice;
use repok_model::protocol::{Found, Goal};
use repok_model::values::{Generation, PARTIAL, Setting};
use repok_model::wire::Wire;
use repok_model::{Error, Result, counted, grouped};

/// A search for the first values is not estimated, so it ends here unless it has a time limit.
const FIRST_CANDIDATES: u64 = 500_000_000;

/// The search for the values of one need.
pub struct ValueSearch<'s, 'a> {
    pub context: &'a Context,
    pub probed: &'a Probed<'a>,
    pub searcher: &'s mut Searcher<'a>,
    pub need: &'s Need,
    pub scope: u32,
}

/// What takes the values of a search.
trait Sink: Sized {
    /// What the search must deliver, if no choice has to look at the values.
    const GOAL: Goal;
    const MAX_VALUES: u64;

    fn add(&mut self, found: &Found) -> Result<()>;

    /// Forgets all that was added, because the search has failed and is run again.
    fn restart(self) -> Result<Self>;
}

/// Keeps nothing. The search itself counts.
struct Nowhere;

impl Sink for Nowhere {
    const GOAL: Goal = Goal::Count;
    const MAX_VALUES: u64 = u64::MAX;

    fn add(&mut self, _: &Found) -> Result<()> {
        Ok(())
    }

    fn restart(self) -> Result<Self> {
        Ok(self)
    }
}

impl Sink for ValueStore<'_> {
    const GOAL: Goal = Goal::Values;
    const MAX_VALUES: u64 = MAX_VALUES;

    fn add(&mut self, found: &Found) -> Result<()> {
        ValueStore::add(self, found)
    }

    fn restart(self) -> Result<Self> {
        ValueStore::restart(self)
    }
}

/// A search that has ended, and where its values went.
struct Ended<S> {
    searched: Searched,
    sink: S,
    /// Whether the values were drawn at random. A small space is searched whole instead.
    is_drawn: bool,
}

impl ValueSearch<'_, '_> {
    /// Counts the values, without confirming, classifying or storing them.
    pub fn count(mut self) -> Result<Searched> {
        Ok(self.search(Nowhere)?.searched)
    }

    /// Finds and stores the values, unless a stopped run of the same command has done so.
    pub fn generate(
        mut self,
        database: &Database,
        setting: &Setting,
        retention: Retention,
    ) -> Result<Generation> {
        let plan = self.probed.program.plan;
        let is_standalone = retention == Retention::Standalone;
        let key = self.need.name_under(setting);
        let step = plan.step((&key, self.need.shard, is_standalone));
        if let Some(id) = database.step(&plan.name, &step)?
            && let Ok(generation) = database.generation(&id.into())
        {
            self.announce_reused(&generation);
            return Ok(generation);
        }

        let store = ValueStore::begin(database, &self.probed.decisions.outcomes)?;
        let Ended {
            searched,
            sink: store,
            ..
        } = self.search(store)?;
        if searched.valid == 0 && self.need.shard.is_none() {
            return Err(self.no_valid_value(&searched));
        }

        let is_partial = searched.stop.is_some();
        let mut generation = self.describe(setting, &searched);
        database.atomically(|| {
            if let Some(shard) = self.need.shard {
                // The piece keeps the values of a slice alive until they are merged.
                let outcomes = store.program_numbers().to_vec();
                store.finish(&mut generation, Retention::WhileUsed)?;
                let slice = Piece::Slice(Slice {
                    values: generation.id.clone(),
                    cut: searched.cut,
                    segments: searched.segments.into_iter().collect(),
                    outcomes,
                    is_standalone,
                });
                database.put_piece(&key, shard, &setting.subject, &plan.fingerprint, &slice)?;
            } else if is_partial {
                // The limit that stopped the search may also keep its tests from being stored.
                store.finish(&mut generation, Retention::Standalone)?;
            } else {
                store.finish(&mut generation, retention)?;
            }

            // Values that have no checker are found again in no time.
            if generation.checked && !is_partial {
                database.put_step(&plan.name, &step, &generation.id.0)?;
            }
            Ok(())
        })?;

        if generation.checked {
            self.announce_generated(&generation, searched.way);
        }
        Ok(generation)
    }

    /// Runs the search to its end or to a limit, and tells the user what limits its result.
    fn search<S: Sink>(&mut self, sink: S) -> Result<Ended<S>> {
        let caps = Caps {
            explored: self.most_candidates(),
            valid: S::MAX_VALUES,
        };
        let mut ended = self.run_until_one_way_works(sink, caps)?;

        let searched = &mut ended.searched;
        self.settle_stop(searched, caps);
        // Every shard prepares the same search, and the sum of their costs must have that once.
        if self.need.shard.is_none_or(|shard| shard.number == 1) {
            searched.cost += self.searcher.preparation(self.need);
        }

        if let Some(error) = &searched.stop {
            self.accept_partial(error, searched.valid)?;
        } else if ended.is_drawn && Some(searched.valid) < self.need.choice.count() {
            self.announce_few_drawn(searched.valid);
        } else if self.need.shard.is_none() {
            self.searcher.suggest_parts(self.need, searched)?;
        }
        self.warn_of_divergence(searched);
        self.announce_classes(searched);
        Ok(ended)
    }

    fn run_until_one_way_works<S: Sink>(&mut self, mut sink: S, caps: Caps) -> Result<Ended<S>> {
        let need = self.need;
        let seed = self.probed.program.plan.settings.seed.unwrap_or(0);
        loop {
            let mut chooser = Chooser::new(self.searcher, need, seed, S::GOAL)?;
            let goal = chooser.goal.clone();
            let is_drawn = matches!(goal, Goal::Sample { .. });
            let finished = chooser.finished.take();

            // Progress is in values if their number is known, and else in candidates.
            let wanted = need.choice.count();
            let whole_work = match wanted {
                Some(values) => values,
                None => self.searcher.forecast(need)?,
            };
            let shards = need.shard.map_or(1, |shard| shard.count.into());
            let progress =
                self.context
                    .progress("Generating", &self.type_name(), whole_work / shards);

            let mut take = |found: &mut Found| {
                let flow = chooser.sift(&need.layout.space, found)?;
                progress.advance(match wanted {
                    Some(_) => found.valid,
                    None => found.explored,
                });
                sink.add(found)?;
                Ok(flow)
            };
            let searched = match finished {
                Some(mut finished) => {
                    for batch in &mut finished.batches {
                        let _ = take(batch)?;
                    }
                    Some(finished.searched)
                }
                None => self.searcher.run(need, goal, None, caps, take)?,
            };
            if let Some(searched) = searched {
                return Ok(Ended {
                    searched,
                    sink,
                    is_drawn,
                });
            }

            // The next way is slower, and may have far too many candidates.
            sink = sink.restart()?;
            let needs = std::slice::from_ref(need);
            scope::refuse_hopeless(self.searcher, needs, self.scope, u64::MAX)?;
        }
    }

    fn most_candidates(&self) -> u64 {
        match self.need.choice {
            _ if self.searcher.has_deadline() => u64::MAX,
            Choice::First(..) => FIRST_CANDIDATES,
            // The estimate that admitted the search may have been too low.
            _ => 2 * MAX_CANDIDATES,
        }
    }

    /// Leaves in `searched.stop` the reason why wanted values are missing, if any are.
    fn settle_stop(&self, searched: &mut Searched, caps: Caps) {
        // The first states of calls do not depend on how many more there are.
        if matches!(self.need.choice, Choice::First(count, _) if count == searched.valid) {
            searched.stop = None;
        }

        let passed_cap = if searched.valid > caps.valid {
            counted(caps.valid, "value")
        } else if searched.cost.explored > caps.explored {
            counted(caps.explored, "candidate")
        } else {
            return;
        };
        let message = format!("`{}` has more than {passed_cap}", self.type_name());
        searched.stop.get_or_insert(past_limit(message));
    }

    /// Goes on with the values found before a limit, unless they are of no use.
    fn accept_partial(&self, stop: &Error, values: u64) -> Result<()> {
        if values == 0 || self.need.shard.is_some() {
            return Err(stop.clone());
        }

        let values = counted(values, "value");
        self.context.emit(Event::SearchStopped(&Error {
            message: format!("{}, so this is a partial result of {values}", stop.message),
            ..stop.clone()
        }));
        self.context.leave_incomplete();
        Ok(())
    }

    /// The row of these values, but for its id and its outcomes, which the store fills in.
    fn describe(&self, setting: &Setting, searched: &Searched) -> Generation {
        let plan = self.probed.program.plan;
        let mut setting = setting.clone();
        if searched.stop.is_some() || self.need.shard.is_some() {
            setting.method += PARTIAL;
        }

        Generation {
            id: Default::default(),
            setting,
            ty: self.type_name(),
            schema: self.need.layout.schema.clone(),
            space: self.need.layout.space.to_bytes(),
            checked: self.need.has_checker(plan),
            outcomes: Vec::new(),
            explored: searched.cost.explored,
            valid: searched.valid,
            diverged: searched.diverged,
            seconds: searched.cost.cpu_seconds,
            fingerprint: plan.fingerprint.clone(),
        }
    }

    fn type_name(&self) -> String {
        self.searcher.type_name(self.need)
    }

    fn no_valid_value(&self, searched: &Searched) -> Error {
        let mut message = format!(
            "no value of `{}` is valid at scope {}: the checker accepted none of {}",
            self.type_name(),
            self.scope,
            counted(searched.cost.explored, "candidate")
        );
        if searched.diverged > 0 {
            message += &format!(", and did not return on {}", grouped(searched.diverged));
        }
        Error::usage(message).help(
            "raise --scope, or give a --bound with the values that the checker needs; \
             a panic of the checker rejects too",
        )
    }

    fn warn_of_divergence(&self, searched: &Searched) {
        if searched.diverged == 0 {
            return;
        }

        let mut text = format!(
            "{} did not return on {}, counted as diverged. That is likely a bug in it, such as a \
             cycle that it does not look for",
            self.searcher.checker_name(self.need),
            counted(searched.diverged, "candidate")
        );
        if let Some(value) = &searched.stuck_on {
            text += &format!(". The first is\n    {value}");
        }
        self.context.warning(&text, None);
    }

    fn announce_few_drawn(&self, values: u64) {
        let text = format!(
            "only {} of `{}` at random: either there are no more, or the checker accepts too few \
             candidates; --fact and --reorder can help",
            counted(values, "value"),
            self.type_name()
        );
        self.context.status("Found", &text);
    }

    fn announce_classes(&self, searched: &Searched) {
        let classes = searched.answers.len();
        let is_by_function = self.searcher.is_by_class(self.need) && self.need.watcher.is_none();
        if is_by_function && classes <= MAX_CLASSES {
            let classes = counted(classes as u64, "class");
            let text = format!("a value of each of {classes} of `{}`", self.type_name());
            self.context.status("Kept", &text);
        }
    }

    fn announce_reused(&self, generation: &Generation) {
        let text = format!(
            "the {} of `{}`, from before the command was stopped",
            counted(generation.valid, "value"),
            self.type_name()
        );
        self.context.status("Reusing", &text);
    }

    fn announce_generated(&self, generation: &Generation, way: Way) {
        let how = match way {
            _ if matches!(self.need.choice, Choice::Random(_)) => "at random",
            Way::Resume => "resuming the checker",
            Way::Rerun => "rerunning the checker",
            Way::Unpruned => "without pruning",
        };
        let text = format!(
            "{} of `{}` from {}, {how}",
            counted(generation.valid, "value"),
            generation.ty,
            counted(generation.explored, "candidate")
        );
        self.context.status("Generated", &text);
    }
}
