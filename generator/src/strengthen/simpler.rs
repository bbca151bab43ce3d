//! The tests that are one step simpler than another.

use super::{Input, Value};
use repok_api::catalog::{Catalog, Kind, ShapeId};

/// The smallest first.
pub fn simpler(catalog: &Catalog, input: &Input) -> Vec<Input> {
    let shapes = Vec::from_iter(
        catalog.callables[input.callable]
            .template
            .arguments
            .iter()
            .map(|own| own.shape),
    );
    let mut all = with_one_simpler(catalog, &shapes, &input.arguments);
    // What two arguments share has to go from both at once.
    if let [Value::Text(first), Value::Text(second)] = &input.arguments[..]
        && matches!(catalog.shapes[shapes[0]].kind, Kind::Text { .. })
        && shapes[0] == shapes[1]
    {
        let both = |c: char, new: &str| {
            [first, second]
                .map(|text| {
                    Value::Text(text.replacen(c, new, if new.is_empty() { 1 } else { usize::MAX }))
                })
                .to_vec()
        };
        let unused = ('a'..='z')
            .find(|&c| !first.contains(c) && !second.contains(c))
            .map(String::from)
            .unwrap_or_default();
        all.extend(first.chars().flat_map(|c| [both(c, ""), both(c, &unused)]));
    }
    let size = input.size();
    let mut all = Vec::from_iter(
        all.into_iter()
            .map(|arguments| Input {
                callable: input.callable,
                arguments,
            })
            .filter(|own| own.size() < size),
    );
    all.sort_by_cached_key(|own| (own.size(), own.clone()));
    all.dedup();
    // Of the ways to call one function, such as its format strings, the first is the plainest.
    let plainest = catalog
        .callables
        .iter()
        .position(|own| own.function == catalog.callables[input.callable].function);
    all.splice(
        ..0,
        plainest
            .filter(|&own| own < input.callable)
            .map(|callable| Input {
                callable,
                ..input.clone()
            }),
    );
    all
}

fn with_one_simpler(catalog: &Catalog, shapes: &[ShapeId], values: &[Value]) -> Vec<Vec<Value>> {
    let replaced = |at: usize| {
        steps(catalog, shapes[at], &values[at])
            .into_iter()
            .map(move |new| [&values[..at], &[new], &values[at + 1..]].concat())
    };
    (0..values.len()).flat_map(replaced).collect()
}

/// Without each half, each quarter and so on.
fn shorter<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    let lengths = std::iter::successors(Some(items.len()), |&len| Some(len / 2))
        .take_while(|&len| len > 0)
        .chain([2, 3]);
    lengths.flat_map(move |len| {
        (0..items.len())
            .step_by(if len > 3 { len } else { 1 })
            .map(move |at| [&items[..at], &items[(at + len).min(items.len())..]].concat())
    })
}

fn steps(catalog: &Catalog, shape: ShapeId, value: &Value) -> Vec<Value> {
    let shapes = value.part_shapes(catalog, shape);
    match (&catalog.shapes[shape].kind, value) {
        (Kind::Char, _) => vec![Value::Number('a' as i128)],
        (Kind::Float, _) => vec![Value::Text("0.0".into()), Value::Text("1.0".into())],
        (_, Value::Number(n)) => [0, n.signum(), n / 2, n - n.signum()]
            .map(Value::Number)
            .into(),
        (_, Value::Text(text)) => {
            let chars = Vec::from_iter(text.chars());
            let plainer = |at: usize| {
                ['a', '1', 'x'].map(|c| [&chars[..at], &[c], &chars[at + 1..]].concat())
            };
            shorter(&chars)
                .chain((0..chars.len()).flat_map(plainer))
                .map(|chars| Value::Text(String::from_iter(chars)))
                .collect()
        }
        (_, Value::List(items)) => shorter(items)
            .chain(with_one_simpler(catalog, &shapes, items))
            .map(Value::List)
            .collect(),
        (kind, Value::Made(maker, parts)) => {
            let makers = if let Kind::Made(makers) = kind {
                &makers[..]
            } else {
                &[]
            };
            let bare = makers
                .iter()
                .filter(|&&own| catalog.makers[own].template.arguments.is_empty())
                .map(|&own| Value::Made(own, Vec::new()));
            let inner = parts
                .iter()
                .zip(&shapes)
                .filter(|(_, own)| **own == shape)
                .map(|(part, _)| part.clone());
            bare.chain(inner)
                .chain(
                    with_one_simpler(catalog, &shapes, parts)
                        .into_iter()
                        .map(|parts| Value::Made(*maker, parts)),
                )
                .collect()
        }
    }
}
