//! What the caller knows of a routine's tests, from which their classes are worked out.

use crate::contents::Contents;
use crate::numbering::numbered;
use crate::traces::signature;
use repok_model::criterion::{Aspect, Criterion, Labelled};
use repok_model::suite::Labels;
use repok_model::values::{Outcome, Traces};
use repok_model::{Error, Result};
use std::collections::BTreeMap;

/// What is known of a routine's tests.
pub struct Facts<'a> {
    pub parameters: Vec<ParameterFacts<'a>>,
    /// The values of each parameter. Empty unless the criterion reads values.
    pub contents: Vec<Contents<'a>>,
    /// The classes that were found by running the user's code, by the name of their criterion.
    pub labels: &'a BTreeMap<String, Labels>,
}

/// What is known of one parameter.
pub struct ParameterFacts<'a> {
    /// How many values it has.
    pub values: u64,
    /// The checker's trace on each value, and the outcomes that the traces refer to. `None` if no
    /// checker reads the parameter.
    pub traces: Option<(&'a Traces, &'a [Outcome])>,
}

impl Facts<'_> {
    /// The number of tests in the product of all parameters.
    pub(crate) fn test_count(&self) -> u64 {
        combinations(&self.parameters)
    }

    /// How much a test's number grows when the parameter at `position` takes its next value.
    pub(crate) fn stride(&self, position: usize) -> u64 {
        combinations(&self.parameters[position + 1..])
    }

    /// The labels for each aspect of the criterion that gives each test one.
    pub(crate) fn labels_for(&self, criterion: &Criterion) -> Result<Vec<&Labels>> {
        let mut found = Vec::new();
        for aspect in &criterion.0 {
            let Some(labelled) = aspect.labelled() else {
                continue;
            };
            let Some(labels) = self.labels.get(&aspect.to_string()) else {
                let message = format!("the tests have not been classified by `{aspect}`");
                return Err(Error::usage(message).help("run `repok reduce` with it again"));
            };
            if labelled == Labelled::Tests {
                found.push(labels);
            }
        }
        Ok(found)
    }

    /// The class of each value of a parameter, under those aspects that look at one parameter.
    pub(crate) fn classes_of(&self, position: usize, criterion: &Criterion) -> Vec<u32> {
        let mut classes = self.parameters[position].classes(criterion);
        let earlier_values: u64 = self.parameters[..position].iter().map(|it| it.values).sum();

        let of_values = criterion
            .0
            .iter()
            .filter(|it| it.labelled() == Some(Labelled::Values));
        for labels in of_values.filter_map(|aspect| self.labels.get(&aspect.to_string())) {
            classes = numbered(
                classes
                    .iter()
                    .zip(&labels.of_test[earlier_values as usize..]),
            );
        }
        classes
    }
}

impl ParameterFacts<'_> {
    /// The class of each value, by what was stored with it.
    fn classes(&self, criterion: &Criterion) -> Vec<u32> {
        let value_count = self.values as usize;
        match self.traces {
            Some((traces, outcomes)) => classes_by_trace(criterion, traces, outcomes),
            // `args` tells apart all values of a parameter that no checker reads.
            None if criterion.0.contains(&Aspect::Args) => (0..value_count as u32).collect(),
            None => vec![0; value_count],
        }
    }
}

fn combinations(parameters: &[ParameterFacts]) -> u64 {
    parameters
        .iter()
        .map(|parameter| parameter.values)
        .product()
}

fn classes_by_trace(criterion: &Criterion, traces: &Traces, outcomes: &[Outcome]) -> Vec<u32> {
    let signatures = |trace: &[u32]| {
        let mut signatures = Vec::new();
        for aspect in &criterion.0 {
            if let Aspect::Checker(view) = aspect {
                signatures.push(signature(*view, trace, outcomes));
            }
        }
        signatures
    };

    // Many values share a trace, so each distinct trace is looked at once.
    let class_of_trace = numbered(traces.distinct.iter().map(|trace| signatures(trace)));

    // Classes are numbered in the order of their first values.
    let trace_of_value = traces.of_value.iter();
    numbered(trace_of_value.map(|&trace| class_of_trace[trace as usize]))
}
