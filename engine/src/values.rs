//! Finds one set of values, and stores it as it comes.

use super::choosing::Chooser;
use super::program::Probed;
use super::scope::{self, MAX_CANDIDATES, MAX_VALUES, past_limit};
use super::search::{Caps, MAX_CLASSES, Need, Searched, Searcher, Way, each_tape, malformed};
use crate::Context;
use crate::events::Event;
use repok_data::{Database, Piece, Slice, ValueWriter};
use repok_generator::choices::Choice;
use repok_model::id::{Digest, GenerationId};
use repok_model::schema::Schema;

use repok_model::protocol::{Found, Goal};
use repok_model::values::{Generation, Outcome, PARTIAL, Setting};
use repok_model::wire::Wire;
use repok_model::{Error, Result, counted, grouped};
use std::collections::HashMap;

/// A search for the first values is not estimated, and ends here unless it has a time limit.
const FIRST_CANDIDATES: u64 = 500_000_000;

/// Runs a search to its end, or to a limit. `start` is called before each attempt, and gives what takes the
/// units' results.
fn search<T>(
    context: &Context,
    searcher: &mut Searcher,
    need: &Need,
    (scope, seed): (u32, u64),
    mut start: impl FnMut(Option<T>) -> Result<T>,
    take: Option<fn(&mut T, &Found) -> Result<()>>,
) -> Result<(Searched, T)> {
    let ty = searcher.type_name(need);
    let explored = match (context.control.deadline, need.choice) {
        (Some(_), _) => u64::MAX,
        (None, Choice::First(..)) => FIRST_CANDIDATES,
        (None, _) => 2 * MAX_CANDIDATES,
    };
    let caps = Caps {
        explored,
        valid: if take.is_some() { MAX_VALUES } else { u64::MAX },
    };
    let mut sink = start(None)?;
    let (mut searched, is_drawn) = loop {
        let (mut chooser, count) = (
            Chooser::new(searcher, need, seed, take.is_none())?,
            need.choice.count(),
        );
        let total = count.map_or_else(|| searcher.forecast(need), Ok)?
            / need.shard.map_or(1, |shard| shard.count.into());
        let (progress, goal, ready) = (
            context.progress("Generating", &ty, total),
            chooser.goal.clone(),
            chooser.ready.take(),
        );
        let mut each = |found: &mut Found| {
            let goes_on = chooser.sift(&need.layout.space, found)?;
            progress.advance(count.map_or(found.explored, |_| found.valid));
            take.map_or(Ok(()), |take| take(&mut sink, found))
                .map(|()| goes_on)
        };
        if let Some((searched, mut all)) = ready {
            all.iter_mut().try_for_each(|found| each(found).map(drop))?;
            break (searched, false);
        }
        if let Some(searched) = searcher.run(need, goal.clone(), None, caps, each)? {
            break (searched, matches!(goal, Goal::Sample { .. }));
        }
        sink = start(Some(sink))?;
        let has_deadline = context.control.deadline.is_some();
        scope::refuse_hopeless(
            searcher,
            std::slice::from_ref(need),
            scope,
            u64::MAX,
            has_deadline,
        )?;
    };
    let passed = match searched {
        Searched { valid, .. } if valid > caps.valid => Some(counted(caps.valid, "value")),
        Searched { cost, .. } if cost.explored > caps.explored => {
            Some(counted(caps.explored, "candidate"))
        }
        _ => None,
    };
    // The first states of calls do not depend on how many more there are.
    searched
        .stop
        .take_if(|_| matches!(need.choice, Choice::First(count, _) if count == searched.valid));
    searched.stop = searched
        .stop
        .or(passed.map(|limit| past_limit(format!("`{ty}` has more than {limit}"))));
    if need.shard.is_none_or(|shard| shard.number == 1) {
        searched.cost += searcher.preparation(need);
    }

    match &searched.stop {
        Some(error) if searched.valid == 0 || need.shard.is_some() => return Err(error.clone()),
        Some(error) => {
            let found = counted(searched.valid, "value");
            context.emit(Event::SearchStopped(&Error {
                message: format!("{}, so this is a partial result of {found}", error.message),
                ..error.clone()
            }));
            context.leave_incomplete();
        }
        None if is_drawn && Some(searched.valid) < need.choice.count() => {
            let why = "either there are no more, or the checker accepts too few candidates; --fact and --reorder can help";
            context.status(
                "Found",
                &format!(
                    "only {} of `{ty}` at random: {why}",
                    counted(searched.valid, "value")
                ),
            );
        }
        None if need.shard.is_some() => {}
        None => searcher.suggest_parts(need, searched.cost.explored, searched.valid)?,
    }
    if searched.diverged > 0 {
        let (checker, count) = (
            searcher.checker_name(need),
            counted(searched.diverged, "candidate"),
        );
        let example = searched
            .stuck_on
            .as_ref()
            .map(|value| format!(". The first is\n    {value}"))
            .unwrap_or_default();
        let text = format!(
            "{checker} did not return on {count}, counted as diverged. That is likely a bug in it, such as a cycle that it does not look for{example}"
        );
        context.warning(&text, None);
    }
    if searcher.is_by_class(need) && need.watcher.is_none() && searched.answers.len() <= MAX_CLASSES
    {
        context.status(
            "Kept",
            &format!(
                "a value of each of {} of `{ty}`",
                counted(searched.answers.len() as u64, "class")
            ),
        );
    }
    Ok((searched, sink))
}

/// Counts values, without confirming, classifying or storing them.
pub fn count(
    context: &Context,
    searcher: &mut Searcher,
    need: &Need,
    scope: u32,
    seed: u64,
) -> Result<Searched> {
    Ok(search(context, searcher, need, (scope, seed), |_| Ok(()), None)?.0)
}

/// Names one search in every shard.
pub fn key(need: &Need, setting: &Setting) -> String {
    Digest::of([format!("{setting:?} {:?}", need.key())]).finish()
}

/// `standalone` values are kept even when no test uses them.
pub fn generate(
    context: &Context,
    searcher: &mut Searcher,
    probed: &Probed,
    database: &Database,
    need: &Need,
    setting: &Setting,
    standalone: bool,
) -> Result<Generation> {
    let start = |void: Option<Store>| {
        void.map(|store| store.writer.discard()).transpose()?;
        Store::new(database, &probed.decisions.outcomes)
    };
    let (ty, plan) = (searcher.type_name(need), probed.program.plan);
    let (seed, key) = (plan.settings.seed.unwrap_or(0), key(need, setting));
    let step = plan.step((&key, need.shard, standalone));
    if let Some(found) = database
        .step((&plan.name, &step))?
        .and_then(|id| database.generation(&id.into()).ok())
    {
        context.status(
            "Reusing",
            &format!(
                "the {} of `{ty}`, from before the command was stopped",
                counted(found.valid, "value")
            ),
        );
        return Ok(found);
    }
    let (searched, store) = search(
        context,
        searcher,
        need,
        (setting.scope, seed),
        start,
        Some(Store::add),
    )?;
    let is_partial = searched.stop.is_some();
    let setting = &Setting {
        method: setting.method.clone()
            + if is_partial || need.shard.is_some() {
                PARTIAL
            } else {
                ""
            },
        ..setting.clone()
    };
    if searched.valid == 0 && need.shard.is_none() {
        let stuck = if searched.diverged > 0 {
            format!(", and did not return on {}", grouped(searched.diverged))
        } else {
            String::new()
        };
        return Err(Error::usage(format!(
            "no value of `{ty}` is valid at scope {}: the checker accepted none of {}{stuck}",
            setting.scope,
            counted(searched.cost.explored, "candidate")
        ))
        .help("raise --scope, or give a --bound with the values that the checker needs; a panic of the checker rejects too"));
    }
    let originals = store.originals();
    let generation = Generation {
        id: store.id(setting, &ty, &need.layout.schema),
        setting: setting.clone(),
        ty,
        schema: need.layout.schema.clone(),
        space: need.layout.space.to_bytes(),
        checked: !plan.subject.inputs[need.input].checkers.is_empty(),
        outcomes: store.outcomes,
        explored: searched.cost.explored,
        valid: searched.valid,
        diverged: searched.diverged,
        seconds: searched.cost.cpu_seconds,
        fingerprint: plan.fingerprint.clone(),
    };
    database.atomically(|| {
        store.writer.finish(
            &generation,
            (standalone || is_partial) && need.shard.is_none(),
        )?;
        if let Some(shard) = need.shard {
            let slice = Slice {
                values: generation.id.clone(),
                cut: searched.cut,
                segments: Vec::from_iter(searched.segments),
                outcomes: originals,
                is_standalone: standalone,
            };
            database.put_piece(
                &key,
                (shard, &setting.subject, &plan.fingerprint),
                &Piece::Slice(slice),
            )?;
        }
        if is_partial || !generation.checked {
            Ok(())
        } else {
            database.put_step((&plan.name, &step), &generation.id.0)
        }
    })?;
    if generation.checked {
        let (values, candidates) = (
            counted(generation.valid, "value"),
            counted(generation.explored, "candidate"),
        );
        let way = match searched.way {
            _ if matches!(need.choice, Choice::Random(_)) => "at random",
            Way::Resume => "resuming the checker",
            Way::Rerun => "rerunning the checker",
            Way::Unpruned => "without pruning",
        };
        context.status(
            "Generated",
            &format!("{values} of `{}` from {candidates}, {way}", generation.ty),
        );
    }
    Ok(generation)
}

/// Keeps nothing for each value, and a hash for each distinct trace. Its digests do not depend on how the search
/// was cut into units.
pub(super) struct Store<'a> {
    pub(super) writer: ValueWriter<'a>,
    all_outcomes: &'a [Outcome],
    tapes: Digest,
    /// Of each value's trace number, and of the distinct traces.
    traces: (Digest, Digest),
    numbers: HashMap<[u64; 2], u32>,
    /// Outcomes are numbered as they first appear, so that unrelated code does not change the traces.
    pub(super) outcomes: Vec<Outcome>,
    renumbered: Vec<Option<u32>>,
}

impl<'a> Store<'a> {
    pub(super) fn new(database: &'a Database, all_outcomes: &'a [Outcome]) -> Result<Store<'a>> {
        let (tapes, traces, numbers, outcomes, renumbered) = Default::default();
        Ok(Store {
            writer: database.begin_values()?,
            all_outcomes,
            tapes,
            traces,
            numbers,
            outcomes,
            renumbered,
        })
    }

    pub(super) fn id(&self, setting: &Setting, ty: &str, schema: &Schema) -> GenerationId {
        let mut id = Digest::of([
            &setting.subject,
            &setting.scope.to_string(),
            &setting.bounds,
            &setting.method,
            ty,
            &format!("{schema:?}"),
        ]);
        [&self.tapes, &self.traces.0, &self.traces.1]
            .iter()
            .for_each(|digest| id.add(digest.finish::<String>()));
        id.add(
            self.outcomes
                .iter()
                .map(|outcome| u8::from(outcome.operand))
                .collect::<Vec<_>>(),
        );
        id.finish()
    }

    /// The program's own number for each of `outcomes`.
    fn originals(&self) -> Vec<u32> {
        let pairs = self
            .renumbered
            .iter()
            .zip(0..)
            .filter_map(|(own, original)| Some(((*own)?, original)));
        std::collections::BTreeMap::from_iter(pairs)
            .into_values()
            .collect()
    }

    pub(super) fn add(&mut self, found: &Found) -> Result<()> {
        if found.valid == 0 {
            return Ok(());
        }
        each_tape(found, |tape| self.tapes.extend(tape))?;
        let (mut numbers, mut new_traces) = (Vec::new(), Vec::new());
        self.renumbered.resize(self.all_outcomes.len(), None);
        for trace in &found.traces {
            let (hash, next) = (Digest::wide(&trace.0), self.numbers.len() as u32);
            numbers.push(
                *self
                    .numbers
                    .entry([hash as u64, (hash >> 64) as u64])
                    .or_insert(next),
            );
            if self.numbers.len() > next as usize {
                let mut trace = Vec::<u32>::from_bytes(&trace.0).ok_or_else(malformed)?;
                for outcome in &mut trace {
                    *outcome = *self.renumbered[*outcome as usize].get_or_insert_with(|| {
                        self.outcomes
                            .push(self.all_outcomes[*outcome as usize].clone());
                        self.outcomes.len() as u32 - 1
                    });
                }
                trace.put(&mut new_traces);
            }
        }
        let of_value: Vec<u32> = found
            .trace_of_value
            .iter()
            .map(|&position| numbers[position as usize])
            .collect();
        self.traces.0.extend(
            &of_value
                .iter()
                .flat_map(|number| number.to_le_bytes())
                .collect::<Vec<_>>(),
        );
        self.traces.1.extend(&new_traces);
        self.writer.add(&found.tapes.0, of_value, &new_traces)
    }
}
