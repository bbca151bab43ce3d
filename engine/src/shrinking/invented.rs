//! Lists the invented tests that are one step simpler than another.

use repok_api::catalog::{Catalog, Kind, ShapeId};
use repok_generator::strengthen::{Input, Value};

/// The same arguments in a plainer call, if there is one, and then smaller ones, smallest first.
pub fn simpler(catalog: &Catalog, input: &Input) -> Vec<Input> {
    let parameters = &catalog.callables[input.callable].template.arguments;
    let shapes: Vec<_> = parameters.iter().map(|argument| argument.shape).collect();

    let mut argument_lists = with_one_simpler(catalog, &shapes, &input.arguments);
    if let [Value::Text(first), Value::Text(second)] = &input.arguments[..]
        && matches!(catalog.shapes[shapes[0]].kind, Kind::Text { .. })
        && shapes[0] == shapes[1]
    {
        argument_lists.extend(with_both_simpler(first, second));
    }

    let size = input.size();
    let mut smaller: Vec<_> = argument_lists
        .into_iter()
        .map(|arguments| Input {
            callable: input.callable,
            arguments,
        })
        .filter(|candidate| candidate.size() < size)
        .collect();
    smaller.sort_by_cached_key(|candidate| (candidate.size(), candidate.clone()));
    smaller.dedup();

    let plainer = plainer_call(catalog, input);
    plainer.into_iter().chain(smaller).collect()
}

/// Of the ways to call one function, such as its format strings, the first is the plainest.
fn plainer_call(catalog: &Catalog, input: &Input) -> Option<Input> {
    let function = catalog.callables[input.callable].function;
    let mut earlier = catalog.callables[..input.callable].iter();
    Some(Input {
        callable: earlier.position(|callable| callable.function == function)?,
        arguments: input.arguments.clone(),
    })
}

/// A test may turn on what two texts share, so a character goes from both at once, or is renamed in
/// both.
fn with_both_simpler(first: &str, second: &str) -> Vec<Vec<Value>> {
    let unused = ('a'..='z').find(|&c| !first.contains(c) && !second.contains(c));
    let texts = [first, second];

    let mut pairs = Vec::new();
    for c in first.chars() {
        pairs.push(texts.map(|text| text.replacen(c, "", 1)));
        if let Some(unused) = unused {
            pairs.push(texts.map(|text| text.replace(c, &unused.to_string())));
        }
    }
    let pairs = pairs.into_iter();
    pairs.map(|pair| pair.map(Value::Text).into()).collect()
}

fn with_one_simpler(catalog: &Catalog, shapes: &[ShapeId], values: &[Value]) -> Vec<Vec<Value>> {
    let mut lists = Vec::new();
    for (position, value) in values.iter().enumerate() {
        for replacement in replacements(catalog, shapes[position], value) {
            lists.push([&values[..position], &[replacement], &values[position + 1..]].concat());
        }
    }
    lists
}

/// The values that could stand in the place of one. Not all of them are smaller.
fn replacements(catalog: &Catalog, shape: ShapeId, value: &Value) -> Vec<Value> {
    let part_shapes = value.part_shapes(catalog, shape);
    match (&catalog.shapes[shape].kind, value) {
        (Kind::Char, _) => vec![Value::Number('a' as i128)],
        (Kind::Float, _) => vec![Value::Text("0.0".into()), Value::Text("1.0".into())],
        (_, Value::Number(n)) => [0, n.signum(), n / 2, n - n.signum()]
            .map(Value::Number)
            .into(),
        (_, Value::Text(text)) => simpler_texts(text),
        (_, Value::List(items)) => {
            let mut lists = shorter(items);
            lists.extend(with_one_simpler(catalog, &part_shapes, items));
            lists.into_iter().map(Value::List).collect()
        }
        (kind, Value::Made(maker, parts)) => {
            let mut values = made_of_nothing(catalog, kind);
            for (part, &part_shape) in parts.iter().zip(&part_shapes) {
                if part_shape == shape {
                    values.push(part.clone());
                }
            }
            for parts in with_one_simpler(catalog, &part_shapes, parts) {
                values.push(Value::Made(*maker, parts));
            }
            values
        }
    }
}

/// The values of the makers that take no arguments, such as `None`.
fn made_of_nothing(catalog: &Catalog, kind: &Kind) -> Vec<Value> {
    let Kind::Made(makers) = kind else {
        return Vec::new();
    };
    makers
        .iter()
        .filter(|&&maker| catalog.makers[maker].template.arguments.is_empty())
        .map(|&maker| Value::Made(maker, Vec::new()))
        .collect()
}

/// Shorter texts, and those with one character made plain.
fn simpler_texts(text: &str) -> Vec<Value> {
    let chars: Vec<char> = text.chars().collect();

    let mut texts = shorter(&chars);
    for position in 0..chars.len() {
        for plain in ['a', '1', 'x'] {
            let mut changed = chars.clone();
            changed[position] = plain;
            texts.push(changed);
        }
    }

    let as_value = |chars: Vec<char>| Value::Text(chars.into_iter().collect());
    texts.into_iter().map(as_value).collect()
}

/// A sequence without all its items, without each half, each quarter and so on. Runs of up to
/// three items are cut at every position.
fn shorter<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let halvings = std::iter::successors(Some(items.len()), |&len| Some(len / 2));
    let cut_lengths = halvings.take_while(|&len| len > 0).chain([2, 3]);

    let mut sequences = Vec::new();
    for len in cut_lengths {
        let stride = if len > 3 { len } else { 1 };
        for start in (0..items.len()).step_by(stride) {
            let end = (start + len).min(items.len());
            sequences.push([&items[..start], &items[end..]].concat());
        }
    }
    sequences
}
