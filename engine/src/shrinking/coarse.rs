//! Lists the few large steps that make a long input simpler.
//!
//! The fine steps of `tapes` are as many as the input has parts, and each is as costly. So to take a
//! list of hundreds of items down by them would take minutes.

use super::leaves;
use super::tapes::{TestTapes, read, smaller_than, term_at, term_at_mut};
use repok_model::space::{Node, Space};
use repok_model::value::{Head, Term, Value};

/// An input with more terms than this is long.
const MOST_FINE_TERMS: usize = 40;
/// The most runs of one length that are tried in one list.
const MOST_RUNS: usize = 8;

/// Inputs with a run of items cut out, or with its numbers at their plainest. `None` if the input is
/// not long.
pub fn coarser(spaces: &[Space], tapes: &[Vec<u8>]) -> Option<Vec<TestTapes>> {
    let values = read(spaces, tapes)?;
    let mut terms = 0;
    for value in &values {
        value.objects[0].walk(&mut |_| terms += 1);
    }
    if terms <= MOST_FINE_TERMS {
        return None;
    }

    let mut candidates = Vec::new();
    for (position, (space, value)) in spaces.iter().zip(&values).enumerate() {
        for edited in edits(space, value) {
            let mut candidate = tapes.to_vec();
            candidate[position] = edited.tape(space);
            candidates.push(candidate);
        }
    }
    Some(smaller_than(spaces, tapes, candidates))
}

fn edits(space: &Space, value: &Value) -> Vec<Value> {
    let mut edits = Vec::new();
    let mut paths = vec![vec![0]];
    while let Some(path) = paths.pop() {
        let term = term_at(value, &path);
        let inner = (0..term.parts.len()).filter(|&part| !term.parts[part].parts.is_empty());
        paths.extend(inner.map(|part| [&path[..], &[part]].concat()));

        // The first call is the constructor.
        let first = match space.nodes[term.node as usize] {
            Node::Sequence { .. } => 0,
            Node::Calls { .. } => 1,
            _ => continue,
        };
        for run in runs(first, term.parts.len()) {
            let mut shorter = value.clone();
            term_at_mut(&mut shorter, &path).parts.drain(run.clone());

            let mut plainer = value.clone();
            for part in &mut term_at_mut(&mut plainer, &path).parts[run] {
                make_plain(space, part);
            }
            edits.extend([shorter, plainer]);
        }
    }
    edits
}

/// Runs of all the parts from `first` on, of half as many, and so on down to one, evenly apart.
fn runs(first: usize, end: usize) -> Vec<std::ops::Range<usize>> {
    let count = end - first;
    let lengths = std::iter::successors(Some(count), |length| Some(length / 2));

    let mut runs = Vec::new();
    for length in lengths.take_while(|&length| length > 0) {
        let starts = (first..=end - length).step_by(length.max(count / MOST_RUNS));
        runs.extend(starts.map(|start| start..start + length));
    }
    runs
}

fn make_plain(space: &Space, term: &mut Term) {
    if let Node::Scalar { domain } = &space.nodes[term.node as usize]
        && let Head::Number(number) = &mut term.head
    {
        *number = leaves::numbers(domain, *number)
            .first()
            .copied()
            .unwrap_or(*number);
    }
    for part in &mut term.parts {
        make_plain(space, part);
    }
}

#[test]
fn each_halving_of_a_list_gives_a_few_runs_that_lie_inside_it() {
    assert_eq!(runs(1, 5), [1..5, 1..3, 3..5, 1..2, 2..3, 3..4, 4..5]);
    assert!(runs(0, 400).len() < 70);
    assert!(runs(1, 1).is_empty());
}
