//! Finds one set of values, and stores it as it comes.

use super::program::Probed;
use super::scope::{self, MAX_VALUES, too_large};
use super::search::{Caps, Need, Searched, Searcher, Way};
use crate::Context;
use repok_data::{Database, ValueWriter};
use repok_model::id::Digest;
use repok_model::packing::unpack;
use repok_model::protocol::Found;
use repok_model::values::{Generation, Outcome, Setting};
use repok_model::wire::Wire;
use repok_model::{Error, ErrorKind, Result, counted, grouped};
use std::collections::HashMap;

/// Runs a search to its end. `start` is called before each attempt, and gives what takes the units' results.
fn search<T>(
    context: &Context,
    searcher: &mut Searcher,
    need: &Need,
    scope: u32,
    mut start: impl FnMut(Option<T>) -> Result<T>,
    take: Option<fn(&mut T, Found) -> Result<()>>,
) -> Result<(Searched, T)> {
    let (ty, mut sink) = (searcher.type_name(need), start(None)?);
    let caps = Caps { explored: u64::MAX, valid: if take.is_some() { MAX_VALUES } else { u64::MAX } };
    let searched = loop {
        let progress = context.console.progress("Generating", &ty, searcher.estimate(need)?.0 as u64);
        let each = |found: Found| {
            progress.advance(found.explored);
            take.map_or(Ok(()), |take| take(&mut sink, found))
        };
        if let Some(searched) = searcher.run(need, caps, take.is_none(), each)? {
            break searched;
        }
        sink = start(Some(sink))?;
        scope::refuse_hopeless(
            searcher,
            std::slice::from_ref(need),
            scope,
            u64::MAX,
            context.control.deadline.is_some(),
        )?;
    };
    if !searched.is_complete {
        let error = too_large(format!("`{ty}` has more than {}", counted(MAX_VALUES, "value")));
        return Err(Error { kind: ErrorKind::Incomplete, ..error });
    }
    if searched.diverged > 0 {
        let (checker, count) = (searcher.checker_name(need), counted(searched.diverged, "candidate"));
        let example = searched
            .stuck_on
            .as_ref()
            .map(|value| format!(". The first is\n    {value}"))
            .unwrap_or_default();
        let text = format!(
            "{checker} did not return on {count}, counted as diverged. That is likely a bug in it, such as a cycle that it does not look for{example}"
        );
        context.console.warning(&text, None);
    }
    if searcher.is_by_class(need) {
        context.console.status(
            "Kept",
            &format!("a value of each of {} of `{ty}`", counted(searched.classes.len() as u64, "class")),
        );
    }
    Ok((searched, sink))
}

/// Counts values, without confirming, classifying or storing them.
pub fn count(context: &Context, searcher: &mut Searcher, need: &Need, scope: u32) -> Result<Searched> {
    Ok(search(context, searcher, need, scope, |_| Ok(()), None)?.0)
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
        let (tapes, traces, numbers, outcomes, renumbered) = Default::default();
        Ok(Store {
            writer: database.begin_values()?,
            all_outcomes: &probed.decisions.outcomes,
            tapes,
            traces,
            numbers,
            outcomes,
            renumbered,
        })
    };
    let (searched, store) = search(context, searcher, need, setting.scope, start, Some(Store::add))?;
    let (ty, plan) = (searcher.type_name(need), probed.program.plan);
    if searched.valid == 0 {
        let stuck = if searched.diverged > 0 {
            format!(", and did not return on {}", grouped(searched.diverged))
        } else {
            String::new()
        };
        return Err(Error::usage(format!(
            "no value of `{ty}` is valid at scope {}: the checker accepted none of {}{stuck}",
            setting.scope,
            counted(searched.explored, "candidate")
        ))
        .help("raise --scope, or give a --bound with the values that the checker needs; a panic of the checker rejects too"));
    }
    let described = [
        &setting.subject,
        &setting.scope.to_string(),
        &setting.bounds,
        &setting.method,
        &ty,
        &format!("{:?}", need.layout.schema),
    ];
    let mut id = Digest::of(described);
    [store.tapes, store.traces.0, store.traces.1].iter().for_each(|digest| id.add(digest.finish::<String>()));
    id.add(store.outcomes.iter().map(|outcome| u8::from(outcome.operand)).collect::<Vec<_>>());
    let generation = Generation {
        id: id.finish(),
        setting: setting.clone(),
        ty,
        schema: need.layout.schema.clone(),
        space: need.layout.space.to_bytes(),
        checked: !plan.subject.inputs[need.input].checkers.is_empty(),
        outcomes: store.outcomes,
        explored: searched.explored,
        valid: searched.valid,
        diverged: searched.diverged,
        seconds: searched.cpu_seconds,
        fingerprint: plan.fingerprint.clone(),
    };
    store.writer.finish(&generation, standalone)?;
    if generation.checked {
        let (values, candidates) =
            (counted(generation.valid, "value"), counted(generation.explored, "candidate"));
        let way = match searched.way {
            Way::Resume => "resuming the checker",
            Way::Rerun => "rerunning the checker",
            Way::Unpruned => "without pruning",
        };
        context
            .console
            .status("Generated", &format!("{values} of `{}` from {candidates}, {way}", generation.ty));
    }
    Ok(generation)
}

/// Keeps nothing for each value, and a hash for each distinct trace. Its digests do not depend on how the search
/// was cut into units.
struct Store<'a> {
    writer: ValueWriter<'a>,
    all_outcomes: &'a [Outcome],
    tapes: Digest,
    /// Of each value's trace number, and of the distinct traces.
    traces: (Digest, Digest),
    numbers: HashMap<[u64; 2], u32>,
    /// Outcomes are numbered as they first appear, so that unrelated code does not change the traces.
    outcomes: Vec<Outcome>,
    renumbered: Vec<Option<u32>>,
}

impl Store<'_> {
    fn add(&mut self, found: Found) -> Result<()> {
        let malformed = || Error::bug("a worker sent malformed values");
        unpack(&found.tapes.0, |tape| self.tapes.extend(tape)).ok_or_else(malformed)?;
        let (mut numbers, mut new_traces) = (Vec::new(), Vec::new());
        self.renumbered.resize(self.all_outcomes.len(), None);
        for trace in &found.traces {
            let (hash, next) = (Digest::wide(&trace.0), self.numbers.len() as u32);
            numbers.push(*self.numbers.entry([hash as u64, (hash >> 64) as u64]).or_insert(next));
            if self.numbers.len() > next as usize {
                let mut trace = Vec::<u32>::from_bytes(&trace.0).ok_or_else(malformed)?;
                for outcome in &mut trace {
                    *outcome = *self.renumbered[*outcome as usize].get_or_insert_with(|| {
                        self.outcomes.push(self.all_outcomes[*outcome as usize].clone());
                        self.outcomes.len() as u32 - 1
                    });
                }
                trace.put(&mut new_traces);
            }
        }
        let of_value: Vec<u32> =
            found.trace_of_value.iter().map(|&position| numbers[position as usize]).collect();
        self.traces.0.extend(&of_value.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>());
        self.traces.1.extend(&new_traces);
        self.writer.add(&found.tapes.0, of_value, &new_traces)
    }
}
