//! Joins the slices that shards have found of a search, and makes the tests that waited for them.
//!
//! Every shard cuts a search into the same numbered segments, and explores those that are dealt to
//! it. With the segments put back in order, the values are those of one whole search, and so get
//! the same id.

use crate::generation::product_id;
use crate::too_large::too_large;
use crate::value_store::store_values;
use repok_data::{Database, Draft, KeyedPiece, Piece, Retention, Slice};
use repok_model::suite::{Parameter, TestSet};
use repok_model::values::{Generation, Outcome, PARTIAL, Tapes};
use repok_model::wire::{Bytes, Wire};
use repok_model::{Error, Location, Result};
use std::collections::BTreeMap;
use std::ops::Range;

/// No program has more outcomes, so a larger number comes from a damaged file.
const MOST_OUTCOMES: u32 = 1 << 22;

/// Stores the whole values and tests whose pieces are in `shards`.
pub fn join(database: &Database, shards: &[Database]) -> Result<()> {
    let mut slices: BTreeMap<String, Vec<ShardSlice>> = BTreeMap::new();
    let mut drafts = BTreeMap::new();
    for shard in shards {
        for KeyedPiece { key, piece } in shard.pieces()? {
            match piece {
                Piece::Slice(slice) => {
                    let of_search = slices.entry(key).or_default();
                    of_search.push(ShardSlice { shard, slice });
                }
                // Every shard has the same draft.
                Piece::Draft(draft) => {
                    drafts.entry(key).or_insert(draft);
                }
            }
        }
    }

    let mut values = BTreeMap::new();
    for (key, slices) in slices {
        values.insert(key, join_values(database, &slices, shards.len())?);
    }
    for draft in drafts.into_values() {
        store_tests(database, *draft, &values)?;
    }
    Ok(())
}

struct ShardSlice<'a> {
    shard: &'a Database,
    slice: Slice,
}

/// The values of one slice.
struct Contents {
    tapes: Tapes,
    trace_of_value: Vec<u32>,
    /// The distinct traces, encoded, with the program's numbers for their outcomes.
    traces: Vec<Bytes>,
}

/// A stretch of the values of one slice.
struct Segment {
    number: u32,
    /// The position of that slice.
    slice: usize,
    values: Range<u64>,
}

fn join_values(database: &Database, slices: &[ShardSlice], shards: usize) -> Result<Generation> {
    let parts: Vec<Generation> = slices
        .iter()
        .map(|ShardSlice { shard, slice }| shard.generation(&slice.values))
        .collect::<Result<_>>()?;
    let first = &slices[0].slice;
    if slices.len() != shards || slices.iter().any(|other| other.slice.cut != first.cut) {
        return Err(searched_differently(&parts[0]));
    }

    let mut outcomes = Vec::new();
    let mut segments = Vec::new();
    let mut contents = Vec::new();
    for (position, (slice, part)) in slices.iter().zip(&parts).enumerate() {
        add_outcomes(&mut outcomes, &slice.slice, part)?;
        contents.push(read_contents(slice, part, outcomes.len())?);
        segments.extend(segments_of(&slice.slice, position, part.valid)?);
    }
    if segments.is_empty() {
        return Err(no_valid_value(&parts[0]));
    }

    segments.sort_by_key(|segment| segment.number);
    let values = segments.into_iter().flat_map(|segment| {
        let slice = &contents[segment.slice];
        segment.values.map(move |value| {
            let trace = slice.trace_of_value[value as usize];
            (slice.tapes.get(value), slice.traces[trace as usize].clone())
        })
    });
    let retention = if first.is_standalone {
        Retention::Standalone
    } else {
        Retention::WhileUsed
    };
    store_values(database, sum_up(&parts, outcomes), values, retention)
}

/// Rebuilds the program's list of outcomes, as far as a slice's values have taken them.
fn add_outcomes(outcomes: &mut Vec<Outcome>, slice: &Slice, part: &Generation) -> Result<()> {
    // No trace refers to the gaps, so what fills them is never stored.
    let gap = || Outcome {
        location: Location {
            file: String::new(),
            line: 0,
            column: 0,
        },
        text: String::new(),
        operand: false,
    };

    for (&number, outcome) in slice.outcomes.iter().zip(&part.outcomes) {
        if number >= MOST_OUTCOMES {
            return Err(damaged());
        }
        let number = number as usize;
        if number >= outcomes.len() {
            outcomes.resize_with(number + 1, gap);
        }
        outcomes[number] = outcome.clone();
    }
    Ok(())
}

fn read_contents(from: &ShardSlice, part: &Generation, outcomes: usize) -> Result<Contents> {
    let program_number = |&stored: &u32| match from.slice.outcomes.get(stored as usize) {
        Some(&number) if (number as usize) < outcomes => Ok(number),
        _ => Err(damaged()),
    };

    let stored = from.shard.traces(part)?;
    let mut traces = Vec::new();
    for trace in &stored.distinct {
        let trace: Vec<u32> = trace.iter().map(program_number).collect::<Result<_>>()?;
        traces.push(Bytes(trace.to_bytes()));
    }

    Ok(Contents {
        tapes: from.shard.tapes(part)?,
        trace_of_value: stored.of_value,
        traces,
    })
}

/// The segments of the slice at `position`, which must add up to its number of `values`.
fn segments_of(slice: &Slice, position: usize, values: u64) -> Result<Vec<Segment>> {
    let mut segments = Vec::new();
    let mut start: u64 = 0;
    for &(number, count) in &slice.segments {
        let end = start.saturating_add(count);
        segments.push(Segment {
            number,
            slice: position,
            values: start..end,
        });
        start = end;
    }

    if start != values {
        return Err(damaged());
    }
    Ok(segments)
}

/// Describes the whole search.
fn sum_up(parts: &[Generation], outcomes: Vec<Outcome>) -> Generation {
    let sum = |of: fn(&Generation) -> u64| parts.iter().map(of).fold(0, u64::saturating_add);

    let mut setting = parts[0].setting.clone();
    setting.method = setting.method.trim_end_matches(PARTIAL).into();
    Generation {
        setting,
        outcomes,
        explored: sum(|part| part.explored),
        diverged: sum(|part| part.diverged),
        seconds: parts.iter().map(|part| part.seconds).sum(),
        ..parts[0].clone()
    }
}

/// Completes a draft with the joined `values`, which are given by the key of their slices.
fn store_tests(
    database: &Database,
    draft: Draft,
    values: &BTreeMap<String, Generation>,
) -> Result<()> {
    let mut parameters = Vec::new();
    for (name, key) in draft.parameters {
        let generation = values.get(&key).ok_or_else(damaged)?;
        parameters.push(Parameter {
            name,
            generation: generation.id.clone(),
            values: generation.valid,
        });
    }

    let mut set = TestSet {
        id: Default::default(),
        setting: draft.setting,
        routine: draft.routine,
        parameters,
        listed: None,
        filtered: false,
        recipe: draft.recipe,
        fingerprint: draft.fingerprint,
    };
    let Some(tests) = set.product() else {
        let message = format!("`{}` has more tests than can be counted", set.routine);
        return Err(too_large(message));
    };
    set.id = product_id(&set).finish();
    database.put_test_set(&set, tests)
}

fn damaged() -> Error {
    Error::usage("a shard's values are damaged").help("run that shard again in a new database")
}

fn searched_differently(part: &Generation) -> Error {
    let ty = &part.ty;
    let message = format!("the shards have not searched for `{ty}` in the same way");
    Error::usage(message).help(
        "run them with the same flags; if one warned that it prunes less, generate without shards",
    )
}

fn no_valid_value(part: &Generation) -> Error {
    let ty = &part.ty;
    let scope = part.setting.scope;
    Error::usage(format!("no value of `{ty}` is valid at scope {scope}"))
        .help("raise --scope, or give a --bound with the values that the checker needs")
}
