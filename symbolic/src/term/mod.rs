//! Terms: expressions over the variables of an input, on integers of 1 to 128 bits. A float is the
//! integer of its bits.
//!
//! All terms of a search live in one table, [`Terms`], and a [`Term`] is a position in it. Equal
//! expressions are stored once. So two terms are compared by their numbers, and a condition that
//! two runs meet is the same term in both, which is what lets their paths share a tree.
//!
//! A term is made in three steps. For `(x + 1) + 2 < 300`, with a `u8` that was widened to `x`:
//!
//! 1. `simplify` rewrites it, so the sum becomes `x + 3`.
//! 2. `facts` works out what holds for all inputs, such as that the sum lies in `3..=258`.
//! 3. If the facts leave one value, the term is that constant. The comparison is just `true`, so a
//!    branch on it is no condition of the path, and the solver never hears of it.
//!
//! Terms are numbered as they are made, and the solver gets its conditions in that order. So making
//! the same terms in another order can change which inputs are found.

mod facts;
pub(crate) mod float;
mod op;
mod print;
mod simplify;
mod variable;

pub(crate) use float::FloatOp;
pub(crate) use op::{Op, Signedness, mask, signed};
pub(crate) use variable::{Style, Variable};

use facts::Facts;
use rustc_hash::FxHashMap;

/// A condition is split into no more parts than about this.
const MOST_CONJUNCTS: usize = 64;

/// A position in [`Terms`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(pub(crate) u32);

/// What a register or a part of memory holds in one run.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    /// The concrete value, with zeros above its width.
    pub(crate) bits: u128,
    /// How it depends on the input.
    pub(crate) term: Term,
}

/// A term of one bit, and whether it is meant to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Condition {
    pub(crate) term: Term,
    pub(crate) holds: bool,
}

/// The outermost operation of a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Constant(u128),
    /// A position in [`Terms::variables`].
    Variable(u32),
    Binary(Op, Term, Term),
    /// A condition, the value if it holds, and the value if it does not.
    If(Term, Term, Term),
    Extend {
        of: Term,
        signedness: Signedness,
    },
    /// The bits from `low` up, as many as the term is wide.
    Extract {
        of: Term,
        low: u8,
    },
    /// The high part, then the low one.
    Concat(Term, Term),
    /// An operation with fewer operands has its last one again.
    Float(FloatOp, [Term; 3]),
}

/// Every term and variable of one search.
pub(crate) struct Terms {
    entries: Vec<Entry>,
    /// The term for each node and width that has been asked for.
    interned: FxHashMap<(Node, u8), Term>,
    pub(crate) variables: Vec<Variable>,
}

#[derive(Clone)]
struct Entry {
    node: Node,
    width: u8,
    facts: Facts,
}

impl Term {
    /// Stands in for the term of a value that depends on no input.
    pub(crate) const NONE: Term = Term(0);
    /// Stands in for the term of a value that depends on a random seed, as a hash does. A solver
    /// stalls on a hash function, so whatever is computed from such a value is opaque too.
    pub(crate) const OPAQUE: Term = Term(1);

    /// Whether it is a real expression, and not one of the two stand-ins.
    #[inline]
    pub(crate) fn is_symbolic(self) -> bool {
        self.0 > Term::OPAQUE.0
    }
}

impl Value {
    #[inline]
    pub(crate) const fn concrete(bits: u128) -> Value {
        Value {
            bits,
            term: Term::NONE,
        }
    }

    #[inline]
    pub(crate) const fn opaque(bits: u128) -> Value {
        Value {
            bits,
            term: Term::OPAQUE,
        }
    }
}

impl Condition {
    pub(crate) fn holding(term: Term) -> Condition {
        Condition { term, holds: true }
    }

    pub(crate) fn opposite(self) -> Condition {
        Condition {
            holds: !self.holds,
            ..self
        }
    }
}

impl Node {
    pub(crate) fn operands(self) -> impl Iterator<Item = Term> {
        let operands = match self {
            Node::Constant(_) | Node::Variable(_) => [None; 3],
            Node::Extend { of, .. } | Node::Extract { of, .. } => [Some(of), None, None],
            Node::Binary(_, a, b) | Node::Concat(a, b) => [Some(a), Some(b), None],
            Node::If(condition, a, b) => [Some(condition), Some(a), Some(b)],
            Node::Float(_, operands) => operands.map(Some),
        };
        operands.into_iter().flatten()
    }
}

impl Terms {
    /// The memory that one term takes, with the slack of growing tables.
    const BYTES_EACH: u64 = 400;

    pub(crate) fn new() -> Terms {
        // The first two positions belong to `Term::NONE` and `Term::OPAQUE`.
        let stand_in = Entry {
            node: Node::Constant(0),
            width: 1,
            facts: Facts::exactly(0, 1),
        };
        Terms {
            entries: vec![stand_in; 2],
            interned: FxHashMap::default(),
            variables: Vec::new(),
        }
    }

    /// An estimate of the memory that the table takes, which is the same on every machine.
    pub(crate) fn bytes(&self) -> u64 {
        self.entries.len() as u64 * Terms::BYTES_EACH
    }

    pub(crate) fn node(&self, term: Term) -> Node {
        self.entries[term.0 as usize].node
    }

    pub(crate) fn width(&self, term: Term) -> u8 {
        self.entries[term.0 as usize].width
    }

    pub(crate) fn facts(&self, term: Term) -> &Facts {
        &self.entries[term.0 as usize].facts
    }

    pub(crate) fn as_constant(&self, term: Term) -> Option<u128> {
        match self.node(term) {
            Node::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// The `x` of a condition `!x`, which is stored as `x ^ 1`.
    pub(crate) fn as_negation(&self, condition: Term) -> Option<Term> {
        match self.node(condition) {
            Node::Binary(Op::Xor, inner, one) if self.as_constant(one).is_some() => Some(inner),
            _ => None,
        }
    }

    /// The parts of a condition `a && b && …`, from left to right.
    pub(crate) fn conjuncts(&self, condition: Term) -> Vec<Term> {
        let mut pending = vec![condition];
        let mut parts = Vec::new();
        while let Some(next) = pending.pop() {
            let has_room = parts.len() + pending.len() < MOST_CONJUNCTS;
            match self.node(next) {
                Node::Binary(Op::And, a, b) if has_room => pending.extend([b, a]),
                _ => parts.push(next),
            }
        }
        parts
    }

    /// The variable `x` of a condition such as `x == 5`.
    pub(crate) fn fixed_variable(&self, condition: Term) -> Option<Term> {
        let Node::Binary(Op::Eq, left, right) = self.node(condition) else {
            return None;
        };
        match (self.node(left), self.node(right)) {
            (Node::Variable(_), Node::Constant(_)) => Some(left),
            _ => None,
        }
    }

    pub(crate) fn constant(&mut self, bits: u128, width: u8) -> Term {
        self.intern(Node::Constant(bits & mask(width)), width)
    }

    /// Its result has `width` bits. Floats keep few of the laws of numbers, so nothing is simplified.
    pub(crate) fn float(&mut self, op: FloatOp, operands: [Term; 3], width: u8) -> Term {
        self.intern(Node::Float(op, operands), width)
    }

    /// Adds a variable, and gives its number.
    pub(crate) fn declare(&mut self, variable: Variable) -> u32 {
        self.variables.push(variable);
        self.variables.len() as u32 - 1
    }

    pub(crate) fn of_variable(&mut self, number: u32) -> Term {
        let width = self.variables[number as usize].width;
        self.intern(Node::Variable(number), width)
    }

    /// The term of a value that is not opaque. That of a concrete one is a constant.
    pub(crate) fn of_value(&mut self, value: Value, width: u8) -> Term {
        if value.term.is_symbolic() {
            value.term
        } else {
            self.constant(value.bits, width)
        }
    }

    /// Pairs a term with the bits that it has in this run. A constant gives a concrete value.
    pub(crate) fn value(&self, bits: u128, term: Term) -> Value {
        debug_assert!(
            self.facts(term).allow(bits),
            "{bits} as {:?}",
            self.node(term)
        );
        match self.node(term) {
            Node::Constant(_) => Value::concrete(bits),
            _ => Value { bits, term },
        }
    }

    /// Finds or adds the term of a node that cannot be simplified further.
    fn intern(&mut self, node: Node, width: u8) -> Term {
        if let Some(&term) = self.interned.get(&(node, width)) {
            return term;
        }

        let facts = Facts::of(self, node, width);
        let term = if facts.least == facts.most && !matches!(node, Node::Constant(_)) {
            self.constant(facts.least, width)
        } else {
            self.entries.push(Entry { node, width, facts });
            Term(self.entries.len() as u32 - 1)
        };

        self.interned.insert((node, width), term);
        term
    }

    /// The value of a term, given those of its operands, or that of its variable.
    #[inline]
    pub(crate) fn apply(&self, term: Term, [a, b, c]: [u128; 3]) -> u128 {
        let width = self.width(term);
        let unmasked = match self.node(term) {
            Node::Constant(bits) => bits,
            Node::Variable(_) => a,
            Node::Binary(op, left, _) => op.apply(self.width(left), a, b),
            Node::If(..) if a == 1 => b,
            Node::If(..) => c,
            Node::Extend { of, signedness } => signedness.extend(a, self.width(of)),
            Node::Extract { low, .. } => a >> low,
            Node::Concat(_, low) => a << self.width(low) | b,
            Node::Float(op, [first, ..]) => op.apply(self.width(first), width, [a, b, c]),
        };
        unmasked & mask(width)
    }

    /// The value of a term, given that of each variable. Tests compare it with the concrete bits.
    #[cfg(test)]
    pub(crate) fn evaluate(
        &self,
        term: Term,
        variable: &impl Fn(u32) -> u128,
        cache: &mut FxHashMap<Term, u128>,
    ) -> u128 {
        if let Some(&bits) = cache.get(&term) {
            return bits;
        }

        let mut operands = [0; 3];
        for (value, operand) in operands.iter_mut().zip(self.node(term).operands()) {
            *value = self.evaluate(operand, variable, cache);
        }
        if let Node::Variable(number) = self.node(term) {
            operands[0] = variable(number);
        }

        let bits = self.apply(term, operands);
        cache.insert(term, bits);
        bits
    }
}
