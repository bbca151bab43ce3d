//! The inputs that are one step simpler than a test's, for shrinking a failure. Many of them will not be valid.

use crate::space::{Node, NodeId, Space};
use crate::value::{Head, Term, Value};
use std::collections::{BTreeMap, BTreeSet};

/// Each is one tape for each parameter, and they come from the smallest up. All are smaller than `tapes`.
pub fn simpler(spaces: &[Space], tapes: &[Vec<u8>]) -> Vec<Vec<Vec<u8>>> {
    let read = |tapes: &[Vec<u8>]| -> Option<Vec<Value>> {
        spaces
            .iter()
            .zip(tapes)
            .map(|(space, tape)| Value::read(space, tape))
            .collect()
    };
    let measure = |tapes: &[Vec<u8>]| {
        let sizes = read(tapes)?
            .into_iter()
            .zip(spaces)
            .map(|(value, space)| value.size(space));
        Some((tapes.concat().len(), sizes.fold(0, u64::saturating_add)))
    };
    let Some(values) = read(tapes) else {
        return Vec::new();
    };
    let mut all = renamed(spaces, &values);
    for (position, (space, value)) in spaces.iter().zip(&values).enumerate() {
        for edited in edits(space, value) {
            all.push(
                [
                    &tapes[..position],
                    &[edited.tape(space)],
                    &tapes[position + 1..],
                ]
                .concat(),
            );
        }
    }
    let (own, measured) = (
        measure(tapes),
        all.into_iter().map(|tapes| (measure(&tapes), tapes)),
    );
    let smaller: BTreeSet<_> = measured
        .filter(|(size, _)| size.is_some() && *size < own)
        .collect();
    smaller.into_iter().map(|(_, tapes)| tapes).collect()
}

/// Lowers every use of one number at once, so that equal keys stay equal. One field may be left out, since a
/// length can happen to equal a key.
fn renamed(spaces: &[Space], values: &[Value]) -> Vec<Vec<Vec<u8>>> {
    let changed = |change: &mut dyn FnMut((usize, NodeId), i128) -> i128| -> Vec<Vec<u8>> {
        let one = |(position, (space, value)): (usize, (&Space, &Value))| {
            let mut value = value.clone();
            value.for_each_term(|term| {
                let field = (position, term.node);
                set_scalar(space, term, |number| change(field, number))
            });
            value.tape(space)
        };
        spaces.iter().zip(values).enumerate().map(one).collect()
    };
    let (mut uses, mut all) = (BTreeMap::<i128, BTreeSet<_>>::new(), Vec::new());
    changed(&mut |field, number| {
        uses.entry(number).or_default().insert(Some(field));
        number
    });
    for (&old, fields) in &uses {
        let below = uses.range(..old).next_back().map_or(0, |below| below.0 + 1);
        for new in [below, below.midpoint(old), old.saturating_sub(1)] {
            for &spared in fields.iter().chain([&None]) {
                all.push(changed(&mut |field, number| {
                    if number == old && Some(field) != spared {
                        new
                    } else {
                        number
                    }
                }));
            }
        }
    }
    all
}

/// Changes a term if it is a scalar, and the new number is in its domain.
fn set_scalar(space: &Space, term: &mut Term, change: impl FnOnce(i128) -> i128) {
    if let (Node::Scalar { domain }, Head::Number(number)) =
        (&space.nodes[term.node as usize], &mut term.head)
    {
        *number = Some(change(*number))
            .filter(|&new| domain.position(new).is_some())
            .unwrap_or(*number);
    }
}

fn edits(space: &Space, value: &Value) -> Vec<Value> {
    let (mut all, before) = (Vec::new(), census(space, value));
    let mut paths: Vec<Vec<usize>> = (0..value.objects.len())
        .map(|object| vec![object])
        .collect();
    while let Some(path) = paths.pop() {
        let term = path[1..]
            .iter()
            .fold(&value.objects[path[0]], |term, &part| &term.parts[part]);
        paths.extend((0..term.parts.len()).map(|part| [&path[..], &[part]].concat()));
        for replacement in replacements(space, value, term) {
            let mut edited = value.clone();
            *at(&mut edited, &path) = replacement;
            let after = census(space, &edited);
            let removed = before
                .iter()
                .map(|(node, count)| count - after.get(node).unwrap_or(&0));
            let removed: BTreeSet<i128> = removed.filter(|&count| count > 0).collect();
            removed
                .into_iter()
                .for_each(|count| all.extend(recounted(space, &edited, &path, count)));
            all.push(edited);
        }
    }
    all
}

fn at<'a>(value: &'a mut Value, path: &[usize]) -> &'a mut Term {
    path[1..]
        .iter()
        .fold(&mut value.objects[path[0]], |term, &part| {
            &mut term.parts[part]
        })
}

/// How many terms of each node the value still leads to.
fn census(space: &Space, value: &Value) -> BTreeMap<NodeId, i128> {
    let mut counts = BTreeMap::new();
    if let Some(mut reachable) = Value::read(space, &value.tape(space)) {
        reachable.for_each_term(|term| *counts.entry(term.node).or_default() += 1);
    }
    counts
}

/// A field of the root, or of the structs around a removal, may count what was removed. This lowers each in turn.
fn recounted(space: &Space, value: &Value, path: &[usize], removed: i128) -> Vec<Value> {
    let around: BTreeSet<&[usize]> = (1..path.len())
        .map(|len| &path[..len])
        .chain([&[0][..]])
        .collect();
    let mut probe = value.clone();
    let fields = around
        .iter()
        .flat_map(|path| Vec::from_iter(at(&mut probe, path).parts.iter().map(|part| part.node)));
    let is_scalar = |&node: &NodeId| matches!(space.nodes[node as usize], Node::Scalar { .. });
    let lowered = |field: NodeId| {
        let mut value = value.clone();
        for path in &around {
            let counters = at(&mut value, path)
                .parts
                .iter_mut()
                .filter(|part| part.node == field);
            counters.for_each(|counter| set_scalar(space, counter, |count| count - removed));
        }
        value
    };
    fields
        .filter(is_scalar)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(lowered)
        .collect()
}

fn replacements(space: &Space, value: &Value, term: &Term) -> Vec<Term> {
    let leaf = |head| Term {
        node: term.node,
        head,
        parts: Vec::new(),
    };
    let without = |positions: &[usize]| {
        let kept = term
            .parts
            .iter()
            .enumerate()
            .filter(|(position, _)| !positions.contains(position));
        Term {
            parts: kept.map(|(_, part)| part.clone()).collect(),
            ..leaf(term.head.clone())
        }
    };
    let (len, mut all) = (term.parts.len(), Vec::new());
    match (&space.nodes[term.node as usize], &term.head) {
        (Node::Scalar { domain }, Head::Number(number)) => {
            let own = domain.position(*number).unwrap_or(0);
            let steps =
                std::iter::successors(Some(own), |step| Some(step / 2).filter(|&step| step > 0));
            all.extend(
                steps
                    .map(|step| own - step)
                    .map(|position| leaf(Head::Number(domain.nth(position)))),
            );
        }
        (Node::Sum { variants, .. }, _) => {
            let bare = variants
                .iter()
                .filter(|variant| variant.parts.fields.is_empty());
            all.extend(bare.map(|variant| leaf(Head::Variant(variant.index))));
        }
        (Node::Optional { .. }, _) => all.push(leaf(Head::Variant(0))),
        (
            Node::Pointer {
                is_nullable: true, ..
            },
            _,
        ) => all.push(leaf(Head::Pointer(0))),
        (
            Node::Index {
                null: Some(null), ..
            },
            _,
        ) => all.push(leaf(Head::Number(*null))),
        (
            Node::Keyed {
                value: Some(_),
                min,
                ..
            },
            _,
        ) if len / 2 > *min as usize => {
            all.extend((0..len / 2).map(|entry| without(&[entry, len / 2 + entry])))
        }
        (
            Node::Sequence { min, .. }
            | Node::Keyed {
                value: None, min, ..
            },
            _,
        ) if len > *min as usize => {
            all.extend((0..len).map(|item| without(&[item])));
            all.extend((len / 2 >= *min as usize).then(|| without(&Vec::from_iter(len / 2..len))));
        }
        (Node::Calls { .. }, _) => all.extend((1..len).map(|call| without(&[call]))),
        (Node::Text { min, chars, .. }, Head::Text(text)) => {
            let least = char::from_u32(chars.nth(0) as u32)
                .map(String::from)
                .unwrap_or_default();
            let fillers = [least.as_str()]
                .into_iter()
                .chain((text.chars().count() > *min as usize).then_some(""));
            for (filler, (at, c)) in
                fillers.flat_map(|filler| text.char_indices().map(move |each| (filler, each)))
            {
                all.push(leaf(Head::Text(
                    [&text[..at], filler, &text[at + c.len_utf8()..]].concat(),
                )));
            }
        }
        _ => {}
    }
    all.extend(below(space, value, term).into_iter().map(|lower| Term {
        node: term.node,
        ..lower.clone()
    }));
    all.retain(|other| other != term);
    all
}

/// The parts of a term, and of the object that it points to, that could stand in its place.
fn below<'a>(space: &Space, value: &'a Value, term: &'a Term) -> Vec<&'a Term> {
    let mut found = Vec::new();
    let mut add =
        |part: &'a Term| found.extend(is_alike(space, term.node, part.node, 2).then_some(part));
    term.parts.iter().for_each(|part| part.walk(&mut add));
    let pointer = [term]
        .into_iter()
        .chain(term.parts.first())
        .find_map(|term| match term.head {
            Head::Pointer(number @ 1..) => Some(number),
            _ => None,
        });
    pointer
        .into_iter()
        .for_each(|number| value.objects[number].walk(&mut add));
    found
}

/// Each field of one type has nodes of its own, down to the user's types.
fn is_alike(space: &Space, a: NodeId, b: NodeId, depth: u32) -> bool {
    let (one, other) = (&space.nodes[a as usize], &space.nodes[b as usize]);
    let (ours, theirs) = (one.children(), other.children());
    let is_same_kind =
        std::mem::discriminant(one) == std::mem::discriminant(other) && ours.len() == theirs.len();
    let are_parts_alike = || {
        ours.iter()
            .zip(&theirs)
            .all(|(&a, &b)| is_alike(space, a, b, depth - 1))
    };
    one == other || (depth > 0 && !ours.is_empty() && is_same_kind && are_parts_alike())
}
