//! Lists the inputs that are one step simpler than those of a test.
//!
//! Nothing here knows the checker, so many of them will not be valid. Three kinds of step make
//! several changes at once, since what a test shows seldom survives a single one: a number is
//! lowered wherever it is used, a character is changed in every text, and a field that may count
//! items is lowered when an item is removed.

use super::leaves;
use repok_model::space::{Node, NodeId, Space};
use repok_model::value::{Head, Term, Value};
use std::collections::{BTreeMap, BTreeSet};

/// The inputs of one test, as one tape for each parameter.
pub type TestTapes = Vec<Vec<u8>>;

/// How deep two nodes are compared, to see whether a term of one can stand for the other.
const LIKENESS_DEPTH: u32 = 2;

/// Inputs that are smaller than `tapes`, from the smallest up. Each parameter has its space.
pub fn simpler(spaces: &[Space], tapes: &[Vec<u8>]) -> Vec<TestTapes> {
    let Some(values) = read(spaces, tapes) else {
        return Vec::new();
    };

    let mut candidates = with_a_number_lowered(spaces, &values);
    candidates.extend(with_all_texts_simpler(spaces, &values));
    for (position, (space, value)) in spaces.iter().zip(&values).enumerate() {
        for edited in edits(space, value) {
            let mut candidate = tapes.to_vec();
            candidate[position] = edited.tape(space);
            candidates.push(candidate);
        }
    }

    smaller_than(spaces, tapes, candidates)
}

/// Those of the candidates that are, from the smallest up.
pub(super) fn smaller_than(
    spaces: &[Space],
    tapes: &[Vec<u8>],
    candidates: Vec<TestTapes>,
) -> Vec<TestTapes> {
    let start_size = Size::of(spaces, tapes);
    let mut smaller = BTreeSet::new();
    for candidate in candidates {
        let size = Size::of(spaces, &candidate);
        if size.is_some() && size < start_size {
            smaller.insert((size, candidate));
        }
    }
    smaller.into_iter().map(|(_, tapes)| tapes).collect()
}

/// Shorter tapes are smaller, and the sizes of the values break a tie.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    bytes: usize,
    of_values: u64,
}

impl Size {
    fn of(spaces: &[Space], tapes: &[Vec<u8>]) -> Option<Size> {
        let values = read(spaces, tapes)?.into_iter().zip(spaces);
        let sizes = values.map(|(value, space)| size(space, value));
        Some(Size {
            bytes: tapes.iter().map(Vec::len).sum(),
            of_values: sizes.fold(0, u64::saturating_add),
        })
    }
}

/// As [`Value::size`], but a number that may be negative counts from 0, and not from its least.
fn size(space: &Space, mut value: Value) -> u64 {
    let mut distances = 0u64;
    value.for_each_term(|term| {
        if let Node::Scalar { domain } = &space.nodes[term.node as usize]
            && let Head::Number(number) = &mut term.head
            && leaves::is_around_zero(domain)
        {
            let distance = number
                .unsigned_abs()
                .saturating_mul(2)
                .saturating_add((*number < 0).into());
            distances = distances.saturating_add(distance.try_into().unwrap_or(u64::MAX));
            *number = domain.nth(0);
        }
    });
    value.size(space).saturating_add(distances)
}

pub(super) fn read(spaces: &[Space], tapes: &[Vec<u8>]) -> Option<Vec<Value>> {
    let parameters = spaces.iter().zip(tapes);
    parameters
        .map(|(space, tape)| Value::read(space, tape))
        .collect()
}

/// One field of the types of one parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Field {
    parameter: usize,
    node: NodeId,
}

/// Lowers every use of one number at once, so that equal keys stay equal. One field may be spared,
/// since a length can happen to equal a key.
fn with_a_number_lowered(spaces: &[Space], values: &[Value]) -> Vec<TestTapes> {
    let mut uses: BTreeMap<i128, BTreeSet<Field>> = BTreeMap::new();
    map_numbers(spaces, values, |field, number| {
        uses.entry(number).or_default().insert(field);
        number
    });

    let mut candidates = Vec::new();
    for (&old, fields) in &uses {
        // Down to here, the order of the numbers stays as it is.
        let lowest = match uses.range(..old).next_back() {
            Some((next_below, _)) => next_below + 1,
            None => 0,
        };
        for new in [lowest, lowest.midpoint(old), old.saturating_sub(1)] {
            for spared in fields.iter().copied().map(Some).chain([None]) {
                candidates.push(map_numbers(spaces, values, |field, number| {
                    let is_lowered = number == old && Some(field) != spared;
                    if is_lowered { new } else { number }
                }));
            }
        }
    }
    candidates
}

/// Changes every text of the values in one way.
fn with_all_texts_simpler(spaces: &[Space], values: &[Value]) -> Vec<TestTapes> {
    let mut texts = Vec::new();
    map_terms(spaces, values, |_, term| {
        if let Head::Text(text) = &term.head {
            texts.push(text.clone());
        }
    });

    let mut candidates = Vec::new();
    for simpler in leaves::texts_together(&texts) {
        let mut simpler = simpler.into_iter();
        candidates.push(map_terms(spaces, values, |parameter, term| {
            if let Node::Text { min, .. } = spaces[parameter].nodes[term.node as usize]
                && let Some(text) = simpler.next()
                && text.chars().count() >= min as usize
            {
                term.head = Head::Text(text);
            }
        }));
    }
    candidates
}

/// The tapes of the values, with each scalar passed through `change`.
fn map_numbers(
    spaces: &[Space],
    values: &[Value],
    mut change: impl FnMut(Field, i128) -> i128,
) -> TestTapes {
    map_terms(spaces, values, |parameter, term| {
        let node = term.node;
        set_scalar(&spaces[parameter], term, |old| {
            change(Field { parameter, node }, old)
        });
    })
}

/// The tapes of the values, once `change` has had each term with the position of its parameter.
fn map_terms(
    spaces: &[Space],
    values: &[Value],
    mut change: impl FnMut(usize, &mut Term),
) -> TestTapes {
    let mut tapes = Vec::new();
    for (parameter, (space, value)) in spaces.iter().zip(values).enumerate() {
        let mut value = value.clone();
        value.for_each_term(|term| change(parameter, term));
        tapes.push(value.tape(space));
    }
    tapes
}

/// Changes a term if it is a scalar, and the new number is in its domain.
fn set_scalar(space: &Space, term: &mut Term, change: impl FnOnce(i128) -> i128) {
    if let Node::Scalar { domain } = &space.nodes[term.node as usize]
        && let Head::Number(number) = &mut term.head
    {
        let new = change(*number);
        if domain.position(new).is_some() {
            *number = new;
        }
    }
}

/// The value with each of its terms replaced in turn. A path to a term is the number of its object,
/// and then the position of each part on the way down.
fn edits(space: &Space, value: &Value) -> Vec<Value> {
    let counts_before = count_terms(space, value);
    let objects = 0..value.objects.len();
    let mut paths: Vec<Vec<usize>> = objects.map(|object| vec![object]).collect();

    let mut edits = Vec::new();
    while let Some(path) = paths.pop() {
        let term = term_at(value, &path);
        paths.extend((0..term.parts.len()).map(|part| [&path[..], &[part]].concat()));

        for replacement in replacements(space, value, term) {
            let mut edited = value.clone();
            *term_at_mut(&mut edited, &path) = replacement;

            let counts_after = count_terms(space, &edited);
            let losses: BTreeSet<i128> = counts_before
                .iter()
                .map(|(node, count)| count - counts_after.get(node).unwrap_or(&0))
                .filter(|&lost| lost > 0)
                .collect();
            for lost in losses {
                edits.extend(with_a_counter_lowered(space, &edited, &path, lost));
            }
            edits.push(edited);
        }
    }
    edits
}

pub(super) fn term_at<'a>(value: &'a Value, path: &[usize]) -> &'a Term {
    let object = &value.objects[path[0]];
    let steps = path[1..].iter();
    steps.fold(object, |term, &part| &term.parts[part])
}

pub(super) fn term_at_mut<'a>(value: &'a mut Value, path: &[usize]) -> &'a mut Term {
    let object = &mut value.objects[path[0]];
    let steps = path[1..].iter();
    steps.fold(object, |term, &part| &mut term.parts[part])
}

/// How many terms of each node the value still leads to.
fn count_terms(space: &Space, value: &Value) -> BTreeMap<NodeId, i128> {
    let mut counts = BTreeMap::new();
    if let Some(mut reachable) = Value::read(space, &value.tape(space)) {
        reachable.for_each_term(|term| *counts.entry(term.node).or_default() += 1);
    }
    counts
}

/// A field of the root, or of the structs around a removal, may count what was removed. This lowers
/// each such field in turn.
fn with_a_counter_lowered(
    space: &Space,
    value: &Value,
    removal: &[usize],
    lost: i128,
) -> Vec<Value> {
    let mut holders: BTreeSet<&[usize]> = (1..removal.len()).map(|len| &removal[..len]).collect();
    holders.insert(&[0]);

    let counters: BTreeSet<NodeId> = holders
        .iter()
        .flat_map(|path| &term_at(value, path).parts)
        .map(|part| part.node)
        .filter(|&node| matches!(space.nodes[node as usize], Node::Scalar { .. }))
        .collect();

    let mut values = Vec::new();
    for counter in counters {
        let mut lowered = value.clone();
        for path in &holders {
            for part in &mut term_at_mut(&mut lowered, path).parts {
                if part.node == counter {
                    set_scalar(space, part, |count| count.saturating_sub(lost));
                }
            }
        }
        values.push(lowered);
    }
    values
}

/// The other terms that could stand in the place of one.
fn replacements(space: &Space, value: &Value, term: &Term) -> Vec<Term> {
    let node = &space.nodes[term.node as usize];

    let mut terms = Vec::new();
    for head in simpler_heads(node, &term.head) {
        terms.push(Term {
            node: term.node,
            head,
            parts: Vec::new(),
        });
    }
    for removed in removable_parts(node, term.parts.len()) {
        let parts = term.parts.iter().enumerate();
        let kept = parts.filter(|(position, _)| !removed.contains(position));
        terms.push(Term {
            node: term.node,
            head: term.head.clone(),
            parts: kept.map(|(_, part)| part.clone()).collect(),
        });
    }
    for descendant in like_descendants(space, value, term) {
        terms.push(Term {
            node: term.node,
            ..descendant.clone()
        });
    }

    terms.retain(|other| other != term);
    terms
}

/// The heads of simpler terms that have no parts.
fn simpler_heads(node: &Node, head: &Head) -> Vec<Head> {
    match (node, head) {
        (Node::Scalar { domain }, Head::Number(number)) => {
            let numbers = leaves::numbers(domain, *number).into_iter();
            numbers.map(Head::Number).collect()
        }
        (Node::Sum { variants, .. }, _) => variants
            .iter()
            .filter(|variant| variant.parts.fields.is_empty())
            .map(|variant| Head::Variant(variant.index))
            .collect(),
        (Node::Optional { .. }, _) => vec![Head::Variant(0)],
        (Node::Pointer { is_nullable, .. }, _) if *is_nullable => vec![Head::Pointer(0)],
        (Node::Index { null, .. }, _) => null.iter().copied().map(Head::Number).collect(),
        (Node::Text { min, chars, .. }, Head::Text(text)) => {
            let texts = leaves::texts(text, *min as usize, chars).into_iter();
            texts.map(Head::Text).collect()
        }
        _ => Vec::new(),
    }
}

/// The sets of positions that can go at once from a term with `len` parts.
fn removable_parts(node: &Node, len: usize) -> Vec<Vec<usize>> {
    let half = len / 2;
    match node {
        // A map's parts are all its keys, and then all its values.
        Node::Keyed { value, min, .. } if value.is_some() => {
            let entries = if half > *min as usize { half } else { 0 };
            (0..entries).map(|key| vec![key, half + key]).collect()
        }
        Node::Sequence { min, .. } | Node::Keyed { min, .. } => {
            let runs = leaves::removable_runs(len, *min as usize).into_iter();
            runs.map(Iterator::collect).collect()
        }
        // The first call is the constructor.
        Node::Calls { .. } => {
            let runs = leaves::removable_runs(len - 1, 0).into_iter();
            runs.map(|run| (run.start + 1..=run.end).collect())
                .collect()
        }
        _ => Vec::new(),
    }
}

/// The terms inside a term, and inside the object that it points to, that could take its place, as
/// a subtree can take that of its tree.
fn like_descendants<'a>(space: &Space, value: &'a Value, term: &'a Term) -> Vec<&'a Term> {
    let mut pointers = [term].into_iter().chain(term.parts.first());
    let target = pointers.find_map(|term| match term.head {
        Head::Pointer(object @ 1..) => Some(&value.objects[object]),
        _ => None,
    });

    let mut found = Vec::new();
    for start in term.parts.iter().chain(target) {
        start.walk(&mut |part: &'a Term| {
            if is_alike(space, term.node, part.node, LIKENESS_DEPTH) {
                found.push(part);
            }
        });
    }
    found
}

/// Two fields of one type have different nodes, down to the user's types, so nodes are compared by
/// their structure.
fn is_alike(space: &Space, first: NodeId, second: NodeId, depth: u32) -> bool {
    let first = &space.nodes[first as usize];
    let second = &space.nodes[second as usize];
    if first == second {
        return true;
    }

    let first_children = first.children();
    let second_children = second.children();
    let mut pairs = first_children.iter().zip(&second_children);
    depth > 0
        && !first_children.is_empty()
        && std::mem::discriminant(first) == std::mem::discriminant(second)
        && first_children.len() == second_children.len()
        && pairs.all(|(&a, &b)| is_alike(space, a, b, depth - 1))
}
