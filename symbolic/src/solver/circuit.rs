//! Gates and arithmetic, as the clauses of a SAT solver.
//!
//! A *wire* is a literal of the solver, and `!wire` is its opposite at no cost. A gate is a new
//! wire, with clauses that tie it to its inputs. Gates on constant wires fold away, so adding a
//! constant, or multiplying numbers whose high bits are zeros, takes few.
//!
//! The solver's search depends on the order in which wires and clauses are added.

use crate::term::Signedness;
use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};
use rustc_hash::FxHashMap;

/// The wires of a number, with the lowest bit first.
pub(super) type Word = Vec<Lit>;

pub(super) struct Circuit {
    sat: Solver<ConflictLimit>,
    /// The wire that is always true.
    yes: Lit,
    /// The output of each gate, by its inputs.
    gates: FxHashMap<[Lit; 3], Lit>,
    /// A buffer that saves an allocation for each clause.
    clause: Vec<Lit>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Satisfiable {
    Yes,
    No,
    /// The solver ran out of conflicts.
    Unknown,
}

pub(super) struct Sum {
    pub(super) word: Word,
    /// The carry out of the highest bit.
    pub(super) carry: Lit,
}

pub(super) struct Division {
    pub(super) quotient: Word,
    pub(super) remainder: Word,
}

/// A wire that is true when `wire` has the value `bit`.
pub(super) fn wire_equals(wire: Lit, bit: u128) -> Lit {
    if bit == 1 { wire } else { !wire }
}

/// Wires, clauses and solutions.
impl Circuit {
    pub(super) fn new() -> Circuit {
        let mut sat = Solver::new(SolverOpts::default(), ConflictLimit::default());
        let yes = Lit::new(sat.new_var_default(), true);
        let mut circuit = Circuit {
            sat,
            yes,
            gates: FxHashMap::default(),
            clause: Vec::new(),
        };
        circuit.require(&[yes]);
        circuit
    }

    /// Looks for a solution in which the `assumed` wires are true. They bind no later call.
    pub(super) fn solve(&mut self, assumed: &[Lit], most_conflicts: u64) -> Satisfiable {
        self.sat.cb_mut().left = most_conflicts;
        let answer = self.sat.solve_limited(assumed);
        if answer == lbool::TRUE {
            Satisfiable::Yes
        } else if answer == lbool::UNDEF {
            Satisfiable::Unknown
        } else {
            Satisfiable::No
        }
    }

    /// The value of a word in the last solution.
    pub(super) fn read(&self, word: &[Lit]) -> u128 {
        let bit = |wire| u128::from(self.sat.value_lit(wire) == lbool::TRUE);
        word.iter()
            .rev()
            .fold(0, |bits, &wire| bits << 1 | bit(wire))
    }

    /// Adds the clause that at least one of these wires is true.
    pub(super) fn require(&mut self, wires: &[Lit]) {
        wires.clone_into(&mut self.clause);
        self.sat.add_clause_reuse(&mut self.clause);
    }

    pub(super) fn wire_count(&self) -> u32 {
        self.sat.num_vars()
    }

    /// A new wire that nothing constrains.
    pub(super) fn fresh(&mut self) -> Lit {
        Lit::new(self.sat.new_var_default(), true)
    }

    /// The wire that is always false.
    pub(super) fn no(&self) -> Lit {
        !self.yes
    }

    pub(super) fn constant(&self, bits: u128, width: usize) -> Word {
        (0..width)
            .map(|at| wire_equals(self.yes, bits >> at & 1))
            .collect()
    }
}

/// Gates.
impl Circuit {
    /// `if condition { a } else { b }`. It is the only kind of gate: the others are this one with
    /// constants or opposites for its inputs.
    fn choose(&mut self, condition: Lit, a: Lit, b: Lit) -> Lit {
        let yes = self.yes;
        let a = self.given(condition, a);
        let b = self.given(!condition, b);

        if condition == yes || a == b {
            return a;
        }
        if condition == !yes {
            return b;
        }
        if a == yes && b == !yes {
            return condition;
        }
        if a == !yes && b == yes {
            return !condition;
        }

        // Gates that differ only by opposites are brought to one form, and so share an output.
        if !condition.sign() {
            return self.choose(!condition, b, a);
        }
        if !a.sign() {
            return !self.choose(condition, !a, !b);
        }
        if let Some(&output) = self.gates.get(&[condition, a, b]) {
            return output;
        }

        let output = self.fresh();
        self.require(&[!condition, !a, output]);
        self.require(&[!condition, a, !output]);
        self.require(&[condition, !b, output]);
        self.require(&[condition, b, !output]);
        // These two follow from the others, but give the output before the condition is decided.
        self.require(&[!a, !b, output]);
        self.require(&[a, b, !output]);

        self.gates.insert([condition, a, b], output);
        output
    }

    /// What a wire comes to where `fact` is true.
    #[inline]
    fn given(&self, fact: Lit, wire: Lit) -> Lit {
        if wire == fact {
            self.yes
        } else if wire == !fact {
            self.no()
        } else {
            wire
        }
    }

    // The inputs are sorted, so that `and(a, b)` and `and(b, a)` are one gate.
    pub(super) fn and(&mut self, a: Lit, b: Lit) -> Lit {
        self.choose(a.max(b), a.min(b), self.no())
    }

    pub(super) fn or(&mut self, a: Lit, b: Lit) -> Lit {
        !self.and(!a, !b)
    }

    pub(super) fn xor(&mut self, a: Lit, b: Lit) -> Lit {
        self.choose(a.max(b), !a.min(b), a.min(b))
    }
}

/// Operations on words.
impl Circuit {
    pub(super) fn bitwise(
        &mut self,
        a: &[Lit],
        b: &[Lit],
        gate: impl Fn(&mut Circuit, Lit, Lit) -> Lit,
    ) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    pub(super) fn select(&mut self, condition: Lit, a: &[Lit], b: &[Lit]) -> Word {
        self.bitwise(a, b, |circuit, a, b| circuit.choose(condition, a, b))
    }

    pub(super) fn extend(&self, mut word: Word, width: usize, signedness: Signedness) -> Word {
        let fill = match signedness {
            Signedness::Signed => word[word.len() - 1],
            Signedness::Unsigned => self.no(),
        };
        word.resize(width, fill);
        word
    }

    pub(super) fn differ(&mut self, a: &[Lit], b: &[Lit]) -> Lit {
        let differences = self.bitwise(a, b, Circuit::xor);
        differences
            .into_iter()
            .fold(self.no(), |any, difference| self.or(any, difference))
    }

    /// Goes up from the lowest bit, so that the highest in which the words differ decides.
    pub(super) fn less(&mut self, a: &[Lit], b: &[Lit], signedness: Signedness) -> Lit {
        let mut less = self.no();
        for at in 0..a.len() {
            let is_sign = signedness == Signedness::Signed && at + 1 == a.len();
            let less_if_different = if is_sign { a[at] } else { b[at] };
            let differ = self.xor(a[at], b[at]);
            less = self.choose(differ, less_if_different, less);
        }
        less
    }

    pub(super) fn add(&mut self, a: &[Lit], b: &[Lit]) -> Sum {
        self.add_with_carry(a, b, self.no())
    }

    /// Computes `a + !b + 1`. The carry says whether `a` is at least `b`.
    pub(super) fn subtract(&mut self, a: &[Lit], b: &[Lit]) -> Sum {
        let inverted: Word = b.iter().map(|&wire| !wire).collect();
        self.add_with_carry(a, &inverted, self.yes)
    }

    fn add_with_carry(&mut self, a: &[Lit], b: &[Lit], mut carry: Lit) -> Sum {
        let mut word = Word::with_capacity(a.len());
        for (&a, &b) in a.iter().zip(b) {
            let differ = self.xor(a, b);
            word.push(self.xor(differ, carry));
            // Two different bits pass the carry on. Of two equal ones, either is the new carry.
            carry = self.choose(differ, carry, a.min(b));
        }
        Sum { word, carry }
    }

    pub(super) fn negate_if(&mut self, condition: Lit, word: &[Lit]) -> Word {
        let inverted: Word = word.iter().map(|&wire| self.xor(wire, condition)).collect();
        let zero = vec![self.no(); word.len()];
        self.add_with_carry(&inverted, &zero, condition).word
    }

    /// The low half of the product, by long multiplication.
    pub(super) fn multiply(&mut self, a: &[Lit], b: &[Lit]) -> Word {
        let mut product = vec![self.no(); a.len()];
        for (at, &digit) in b.iter().enumerate() {
            let kept = &a[..a.len() - at];
            let row: Word = kept.iter().map(|&wire| self.and(wire, digit)).collect();
            let sum = self.add(&product[at..], &row);
            product[at..].copy_from_slice(&sum.word);
        }
        product
    }

    /// Unsigned long division.
    pub(super) fn divide(&mut self, a: &[Lit], b: &[Lit]) -> Division {
        let no = self.no();

        // A remainder is less than its divisor, so dividing by 10 needs rows of only four bits.
        // That holds only if the divisor cannot be zero.
        let row_width = match b.iter().rposition(|&wire| wire != no) {
            Some(highest) if b.contains(&self.yes) => highest + 1,
            _ => b.len(),
        };
        let divisor = [&b[..row_width], &[no]].concat();

        let mut quotient = vec![no; a.len()];
        let mut remainder = vec![no; row_width];
        for at in (0..a.len()).rev() {
            let row = [&[a[at]], &remainder[..]].concat();
            let Sum {
                word: reduced,
                carry: fits,
            } = self.subtract(&row, &divisor);
            quotient[at] = fits;
            remainder = self.select(fits, &reduced[..row_width], &row);
        }

        remainder.resize(a.len(), no);
        Division {
            quotient,
            remainder,
        }
    }

    /// Shifts by 1, 2, 4 and so on, for each bit of `by` that is set. `fill` comes in from above.
    pub(super) fn shift_right(&mut self, word: &[Lit], by: &[Lit], fill: Lit) -> Word {
        let mut word = word.to_vec();
        for (power, &is_set) in by.iter().enumerate() {
            // A distance of 256 already empties any word.
            let distance = 1 << power.min(8);
            let source = |at: usize| word.get(at + distance).copied().unwrap_or(fill);
            let shifted: Word = (0..word.len()).map(source).collect();
            word = self.select(is_set, &shifted, &word);
        }
        word
    }
}

/// Ends the solver's search after a number of conflicts, so that no answer depends on a clock.
#[derive(Default)]
struct ConflictLimit {
    left: u64,
}

impl Callbacks for ConflictLimit {
    // The solver learns one clause from each conflict.
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.left = self.left.saturating_sub(1);
        }
    }

    fn stop(&self) -> bool {
        self.left == 0
    }
}
