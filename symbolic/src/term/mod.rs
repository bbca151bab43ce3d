//! Expressions over the inputs. Equal ones are stored once.

mod facts;
mod op;
mod print;
mod simplify;

pub(crate) use op::{Op, mask, signed};

use facts::Facts;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Constant(u128),
    /// A position in [`Terms::variables`].
    Variable(u32),
    Binary(Op, Term, Term),
    If(Term, Term, Term),
    Extend {
        of: Term,
        is_signed: bool,
    },
    /// The bits from `low` up.
    Extract {
        of: Term,
        low: u8,
    },
    /// The high part, then the low one.
    Concat(Term, Term),
}

#[derive(Clone)]
pub(crate) struct Variable {
    /// As the source would name it.
    pub(crate) name: String,
    pub(crate) width: u8,
    pub(crate) style: Style,
    /// It lies in one of these, both ends included.
    pub(crate) ranges: Vec<(i128, i128)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Unsigned,
    Signed,
    Char,
    /// Of a text.
    Byte,
}

pub(crate) struct Terms {
    nodes: Vec<(Node, u8, Facts)>,
    known: FxHashMap<(Node, u8), Term>,
    pub(crate) variables: Vec<Variable>,
}

/// What a register or a part of memory holds in one run.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub(crate) bits: u128,
    pub(crate) term: Term,
}

impl Term {
    /// Of a value that depends on no input.
    pub(crate) const NONE: Term = Term(0);
    /// Of one that depends on a random seed, as a hash does. Nothing can be solved through it.
    pub(crate) const OPAQUE: Term = Term(1);

    #[inline]
    pub(crate) fn is_symbolic(self) -> bool {
        self.0 > Term::OPAQUE.0
    }
}

impl Value {
    #[inline]
    pub(crate) const fn of(bits: u128) -> Value {
        Value {
            bits,
            term: Term::NONE,
        }
    }
}

impl Variable {
    pub(crate) fn number(&self, bits: u128) -> i128 {
        if self.style == Style::Signed {
            signed(bits, self.width)
        } else {
            bits as i128
        }
    }
}

impl Terms {
    /// What one term takes, with the slack of growing tables.
    pub(crate) const BYTES_EACH: u64 = 400;

    pub(crate) fn new() -> Terms {
        Terms {
            nodes: vec![(Node::Constant(0), 1, Facts::exactly(0, 1)); 2],
            known: FxHashMap::default(),
            variables: Vec::new(),
        }
    }

    pub(crate) fn count(&self) -> u64 {
        self.nodes.len() as u64
    }

    pub(crate) fn node(&self, term: Term) -> Node {
        self.nodes[term.0 as usize].0
    }

    pub(crate) fn width(&self, term: Term) -> u8 {
        self.nodes[term.0 as usize].1
    }

    pub(crate) fn facts(&self, term: Term) -> &Facts {
        &self.nodes[term.0 as usize].2
    }

    pub(crate) fn as_constant(&self, term: Term) -> Option<u128> {
        if let Node::Constant(bits) = self.node(term) {
            Some(bits)
        } else {
            None
        }
    }

    /// The parts of a condition that must all hold.
    pub(crate) fn conjuncts(&self, condition: Term) -> Vec<Term> {
        let (mut rest, mut parts) = (vec![condition], Vec::new());
        while let Some(next) = rest.pop() {
            match self.node(next) {
                Node::Binary(Op::And, a, b) if parts.len() + rest.len() < 64 => rest.extend([b, a]),
                _ => parts.push(next),
            }
        }
        parts
    }

    /// The variable that a condition gives one value.
    pub(crate) fn fixed_variable(&self, condition: Term) -> Option<Term> {
        let Node::Binary(Op::Eq, variable, value) = self.node(condition) else {
            return None;
        };
        self.as_constant(value)
            .and(Some(variable))
            .filter(|&own| matches!(self.node(own), Node::Variable(_)))
    }

    pub(crate) fn constant(&mut self, bits: u128, width: u8) -> Term {
        self.intern(Node::Constant(bits & mask(width)), width)
    }

    pub(crate) fn variable(&mut self, variable: Variable) -> (u32, Term) {
        let (number, width) = (self.variables.len() as u32, variable.width);
        self.variables.push(variable);
        (number, self.intern(Node::Variable(number), width))
    }

    pub(crate) fn of_variable(&mut self, number: u32) -> Term {
        self.intern(
            Node::Variable(number),
            self.variables[number as usize].width,
        )
    }

    /// The term of a value that is not opaque.
    pub(crate) fn of(&mut self, value: Value, width: u8) -> Term {
        if value.term.is_symbolic() {
            value.term
        } else {
            self.constant(value.bits, width)
        }
    }

    pub(crate) fn value(&self, bits: u128, term: Term) -> Value {
        debug_assert!(
            self.facts(term).allow(bits),
            "{bits} as {:?}",
            self.node(term)
        );
        Value {
            bits,
            term: if self.as_constant(term).is_some() {
                Term::NONE
            } else {
                term
            },
        }
    }

    fn intern(&mut self, node: Node, width: u8) -> Term {
        if let Some(&known) = self.known.get(&(node, width)) {
            return known;
        }
        let facts = Facts::of(self, node, width);
        let term = if facts.least == facts.most && !matches!(node, Node::Constant(_)) {
            self.constant(facts.least, width)
        } else {
            self.nodes.push((node, width, facts));
            Term(self.nodes.len() as u32 - 1)
        };
        self.known.insert((node, width), term);
        term
    }

    #[cfg(test)]
    pub(crate) fn evaluate(
        &self,
        term: Term,
        variable: &impl Fn(u32) -> u128,
        known: &mut FxHashMap<Term, u128>,
    ) -> u128 {
        if let Some(&bits) = known.get(&term) {
            return bits;
        }
        let mut of = |term| self.evaluate(term, variable, known);
        let bits = mask(self.width(term))
            & match self.node(term) {
                Node::Constant(bits) => bits,
                Node::Variable(number) => variable(number),
                Node::Binary(op, a, b) => op.apply(self.width(a), of(a), of(b)),
                Node::If(condition, a, b) => {
                    if of(condition) == 1 {
                        of(a)
                    } else {
                        of(b)
                    }
                }
                Node::Extend {
                    of: inner,
                    is_signed: true,
                } => signed(of(inner), self.width(inner)) as u128,
                Node::Extend { of: inner, .. } => of(inner),
                Node::Extract { of: inner, low } => of(inner) >> low,
                Node::Concat(high, low) => of(high) << self.width(low) | of(low),
            };
        known.insert(term, bits);
        bits
    }
}
