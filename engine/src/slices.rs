//! Joins the slices that shards have found of a search, and makes the tests that waited for them.

use super::generation::product_id;
use super::listed::store_values;
use repok_data::{Database, Draft, Piece, Slice};
use repok_model::suite::{Parameter, TestSet};
use repok_model::values::{Generation, Outcome, PARTIAL, Setting};
use repok_model::wire::{Bytes, Wire};
use repok_model::{Error, Location, Result};
use std::collections::BTreeMap;

/// No program has more outcomes of decisions.
const MOST_OUTCOMES: u32 = 1 << 22;

pub(super) fn join(database: &Database, shards: &[Database]) -> Result<()> {
    let (mut slices, mut drafts) = (BTreeMap::<String, Vec<_>>::new(), BTreeMap::new());
    for shard in shards {
        for (key, piece) in shard.pieces()? {
            match piece {
                Piece::Slice(slice) => slices.entry(key).or_default().push((shard, slice)),
                Piece::Draft(draft) => drop(drafts.entry(key).or_insert(draft)),
            }
        }
    }
    let whole = slices
        .into_iter()
        .map(|(key, own)| Ok((key, values(database, &own, shards.len())?)))
        .collect::<Result<_>>()?;
    drafts
        .into_values()
        .try_for_each(|draft| tests(database, *draft, &whole))
}

fn damaged() -> Error {
    Error::usage("a shard's values are damaged").help("run that shard again in a new database")
}

/// The values in the order of one search: segment by segment.
fn values(database: &Database, slices: &[(&Database, Slice)], count: usize) -> Result<Generation> {
    let parts = slices
        .iter()
        .map(|(shard, slice)| shard.generation(&slice.values))
        .collect::<Result<Vec<_>>>()?;
    let (first, ty) = (&parts[0], &parts[0].ty);
    if slices.len() != count || slices.iter().any(|own| own.1.cut != slices[0].1.cut) {
        return Err(Error::usage(format!("the shards have not searched for `{ty}` in the same way")).help(
            "run them with the same flags; if one warned that it prunes less, generate without shards",
        ));
    }
    let unused = Outcome {
        location: Location {
            file: String::new(),
            line: 0,
            column: 0,
        },
        text: String::new(),
        operand: false,
    };
    let (mut outcomes, mut segments, mut contents) = (Vec::new(), Vec::new(), Vec::new());
    for ((shard, slice), part) in slices.iter().zip(&parts) {
        for (&number, outcome) in slice.outcomes.iter().zip(&part.outcomes) {
            outcomes.resize(
                outcomes.len().max(
                    Some(number)
                        .filter(|&own| own < MOST_OUTCOMES)
                        .ok_or_else(damaged)? as usize
                        + 1,
                ),
                unused.clone(),
            );
            outcomes[number as usize] = outcome.clone();
        }
        let (traces, mut start) = (shard.traces(part)?, 0u64);
        let original = |trace: &Vec<u32>| {
            trace
                .iter()
                .map(|&own| {
                    slice
                        .outcomes
                        .get(own as usize)
                        .copied()
                        .filter(|&own| (own as usize) < outcomes.len())
                })
                .collect::<Option<Vec<u32>>>()
        };
        let distinct = traces
            .distinct
            .iter()
            .map(|trace| Some(Bytes(original(trace)?.to_bytes())))
            .collect::<Option<Vec<_>>>()
            .ok_or_else(damaged)?;
        for &(segment, values) in &slice.segments {
            segments.push((segment, contents.len(), start..start.saturating_add(values)));
            start = start.saturating_add(values);
        }
        (start == part.valid).then_some(()).ok_or_else(damaged)?;
        contents.push((shard.tapes(part)?, traces.of_value, distinct));
    }
    if segments.is_empty() {
        return Err(Error::usage(format!(
            "no value of `{ty}` is valid at scope {}",
            first.setting.scope
        ))
        .help("raise --scope, or give a --bound with the values that the checker needs"));
    }
    segments.sort_by_key(|segment| segment.0);
    let all = segments.into_iter().flat_map(|(_, part, values)| {
        let (tapes, of_value, distinct) = &contents[part];
        values.map(move |value| {
            (
                tapes.get(value),
                distinct[of_value[value as usize] as usize].clone(),
            )
        })
    });
    let sum = |of: fn(&Generation) -> u64| parts.iter().map(of).fold(0, u64::saturating_add);
    let described = Generation {
        setting: Setting {
            method: first.setting.method.trim_end_matches(PARTIAL).into(),
            ..first.setting.clone()
        },
        outcomes,
        explored: sum(|part| part.explored),
        diverged: sum(|part| part.diverged),
        seconds: parts.iter().map(|part| part.seconds).sum(),
        ..first.clone()
    };
    store_values(database, described, all, slices[0].1.is_standalone)
}

fn tests(database: &Database, draft: Draft, values: &BTreeMap<String, Generation>) -> Result<()> {
    let parameter = |(name, key): (String, String)| {
        values.get(&key).map(|own| Parameter {
            name,
            generation: own.id.clone(),
            values: own.valid,
        })
    };
    let Draft {
        setting,
        routine,
        parameters,
        recipe,
        fingerprint,
    } = draft;
    let parameters = parameters
        .into_iter()
        .map(parameter)
        .collect::<Option<_>>()
        .ok_or_else(damaged)?;
    let set = TestSet {
        id: Default::default(),
        setting,
        routine,
        parameters,
        listed: None,
        filtered: false,
        recipe,
        fingerprint,
    };
    let tests = set.product().ok_or_else(|| {
        super::scope::too_large(format!(
            "`{}` has more tests than can be counted",
            set.routine
        ))
    })?;
    database.put_test_set(
        &TestSet {
            id: product_id(&set).finish(),
            ..set
        },
        tests,
    )
}
