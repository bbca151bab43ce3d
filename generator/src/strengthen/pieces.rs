//! Hands a test's numbers and texts to the solver, and takes them back.

use super::{Input, Value};
use repok_api::catalog::{Catalog, Kind, ShapeId};
use repok_model::symbolic::Piece;
use repok_model::wire::Reader;

impl Input {
    /// In the order of its tape.
    pub fn pieces(&self, catalog: &Catalog) -> Vec<Piece> {
        let mut pieces = vec![Piece::Fixed(self.callable as i128)];
        let arguments = catalog.callables[self.callable]
            .template
            .arguments
            .iter()
            .zip(&self.arguments);
        arguments
            .for_each(|(argument, value)| add_pieces(catalog, argument.shape, value, &mut pieces));
        pieces
    }

    /// The same calls, on the numbers and texts of a tape.
    pub fn refilled(&self, tape: &[u8]) -> Option<Input> {
        let (mut input, mut tape) = (self.clone(), Reader(tape));
        (tape.signed()? == self.callable as i128).then_some(())?;
        input
            .arguments
            .iter_mut()
            .try_for_each(|value| refill(value, &mut tape))?;
        tape.is_empty().then_some(input)
    }
}

fn add_pieces(catalog: &Catalog, shape: ShapeId, value: &Value, pieces: &mut Vec<Piece>) {
    let number = |value: &i128, ty: String, range| Piece::Number {
        value: *value,
        ty,
        range,
    };
    pieces.push(match (value, &catalog.shapes[shape].kind) {
        (Value::Number(value), &Kind::Integer(low, high)) => {
            let bits = (128 - high.leading_zeros()).next_multiple_of(8);
            number(
                value,
                format!("{}{bits}", if low < 0 { 'i' } else { 'u' }),
                (low, high),
            )
        }
        (Value::Number(value), Kind::Bool) => number(value, "bool".into(), (0, 1)),
        (Value::Number(value), _) => number(value, "char".into(), (0, char::MAX as i128)),
        (Value::Text(text), kind) => Piece::Text {
            text: text.clone(),
            is_free: matches!(kind, Kind::Text { .. }),
        },
        (Value::List(items), _) => Piece::Fixed(items.len() as i128),
        (Value::Made(maker, _), _) => Piece::Fixed(*maker as i128),
    });
    if let Value::List(parts) | Value::Made(_, parts) = value {
        value
            .part_shapes(catalog, shape)
            .into_iter()
            .zip(parts)
            .for_each(|(shape, part)| add_pieces(catalog, shape, part, pieces));
    }
}

fn refill(value: &mut Value, tape: &mut Reader) -> Option<()> {
    let (index, parts) = match value {
        Value::Number(number) => return tape.signed().map(|new| *number = new),
        Value::Text(text) => {
            return str::from_utf8(tape.bytes()?)
                .ok()
                .map(|new| *text = new.into());
        }
        Value::List(items) => (items.len(), items),
        Value::Made(maker, arguments) => (*maker, arguments),
    };
    (tape.signed()? == index as i128).then_some(())?;
    parts.iter_mut().try_for_each(|part| refill(part, tape))
}
