//! Hands a test's numbers and texts to the solver, which keeps its lengths and its calls.

use super::Inputs;
use repok_model::space::{Domain, Node};
use repok_model::symbolic::{Piece, Seed};
use repok_model::value::{Head, Term};
use repok_model::values::Test;

impl Inputs {
    pub fn seed(&self, test: &Test) -> Seed {
        let mut parameters = Vec::new();
        for argument in self.terms(test) {
            let mut pieces = Vec::new();
            self.add_pieces(&argument, &mut pieces);
            parameters.push(pieces);
        }
        Seed {
            routine: test.routine,
            parameters,
        }
    }

    /// They come in the order of the term's tape.
    fn add_pieces(&self, term: &Term, pieces: &mut Vec<Piece>) {
        let node = self.node(term.node);
        match &term.head {
            Head::Number(value) => pieces.push(self.number(term, *value)),
            Head::Text(text) => pieces.push(Piece::Text(text.clone())),
            Head::Variant(index) => pieces.push(Piece::Index(*index as usize)),
            Head::Items if matches!(node, Node::Keyed { value: Some(_), .. }) => {
                pieces.push(Piece::Index(term.parts.len() / 2));
            }
            Head::Items => pieces.push(Piece::Index(term.parts.len())),
            _ => {}
        }

        for part in &term.parts {
            self.add_pieces(part, pieces);
        }
        if term.head == Head::Calls {
            pieces.push(Piece::Index(0));
        }
    }

    /// The solver knows no `NonZero`.
    fn number(&self, term: &Term, value: i128) -> Piece {
        let Some(ty) = self.primitive(term.node) else {
            return Piece::Fixed(value);
        };
        let range = match self.node(term.node) {
            _ if ty == "char" => (0, char::MAX as i128),
            _ if ty == "f32" => (0, u32::MAX.into()),
            _ if ty == "f64" => (0, u64::MAX.into()),
            &Node::Scalar {
                domain: Domain::Range { low, high },
            } => (low, high),
            _ => return Piece::Fixed(value),
        };

        let ty = ty.into();
        Piece::Number { value, ty, range }
    }
}
