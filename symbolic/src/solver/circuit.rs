//! Gates and arithmetic as clauses. A word has its lowest bit first.

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};
use rustc_hash::FxHashMap;

pub(super) type Word = Vec<Lit>;

/// Ends a search after a number of conflicts, so that no answer depends on a clock.
#[derive(Default)]
pub(super) struct Patience {
    left: u64,
}

impl Callbacks for Patience {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        self.left = self
            .left
            .saturating_sub(matches!(kind, ClauseKind::Learnt).into());
    }

    fn stop(&self) -> bool {
        self.left == 0
    }
}

pub(super) struct Circuit {
    pub(super) sat: Solver<Patience>,
    pub(super) yes: Lit,
    gates: FxHashMap<[Lit; 3], Lit>,
    clause: Vec<Lit>,
}

impl Circuit {
    pub(super) fn new() -> Circuit {
        let mut sat = Solver::new(SolverOpts::default(), Patience::default());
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

    /// `None` if there is no answer within this many conflicts.
    pub(super) fn solve(&mut self, assumed: &[Lit], conflicts: u64) -> Option<bool> {
        self.sat.cb_mut().left = conflicts;
        Some(self.sat.solve_limited(assumed))
            .filter(|&answer| answer != lbool::UNDEF)
            .map(|answer| answer == lbool::TRUE)
    }

    /// In the last solution.
    pub(super) fn read(&self, word: &[Lit]) -> u128 {
        word.iter().rev().fold(0, |bits, &bit| {
            bits << 1 | u128::from(self.sat.value_lit(bit) == lbool::TRUE)
        })
    }

    pub(super) fn require(&mut self, any: &[Lit]) {
        any.clone_into(&mut self.clause);
        self.sat.add_clause_reuse(&mut self.clause);
    }

    pub(super) fn fresh(&mut self) -> Lit {
        Lit::new(self.sat.new_var_default(), true)
    }

    pub(super) fn constant(&self, bits: u128, width: usize) -> Word {
        (0..width)
            .map(|at| {
                if bits >> at & 1 == 1 {
                    self.yes
                } else {
                    !self.yes
                }
            })
            .collect()
    }

    /// The one kind of gate: the others are this with constants or opposites.
    pub(super) fn choose(&mut self, condition: Lit, a: Lit, b: Lit) -> Lit {
        let yes = self.yes;
        let a = if a == condition {
            yes
        } else if a == !condition {
            !yes
        } else {
            a
        };
        let b = if b == condition {
            !yes
        } else if b == !condition {
            yes
        } else {
            b
        };
        match () {
            () if condition == yes || a == b => return a,
            () if condition == !yes => return b,
            () if a == yes && b == !yes => return condition,
            () if a == !yes && b == yes => return !condition,
            () if !condition.sign() => return self.choose(!condition, b, a),
            () if !a.sign() => return !self.choose(condition, !a, !b),
            () => {}
        }
        if let Some(&known) = self.gates.get(&[condition, a, b]) {
            return known;
        }
        let out = self.fresh();
        for clause in [
            [!condition, !a, out],
            [!condition, a, !out],
            [condition, !b, out],
            [condition, b, !out],
            [!a, !b, out],
            [a, b, !out],
        ] {
            self.require(&clause);
        }
        self.gates.insert([condition, a, b], out);
        out
    }

    pub(super) fn and(&mut self, a: Lit, b: Lit) -> Lit {
        self.choose(a.max(b), a.min(b), !self.yes)
    }

    pub(super) fn or(&mut self, a: Lit, b: Lit) -> Lit {
        !self.and(!a, !b)
    }

    pub(super) fn xor(&mut self, a: Lit, b: Lit) -> Lit {
        self.choose(a.max(b), !a.min(b), a.min(b))
    }

    pub(super) fn any(&mut self, bits: &[Lit]) -> Lit {
        bits.iter().fold(!self.yes, |any, &bit| self.or(any, bit))
    }

    pub(super) fn each(
        &mut self,
        a: &[Lit],
        b: &[Lit],
        gate: impl Fn(&mut Circuit, Lit, Lit) -> Lit,
    ) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    pub(super) fn select(&mut self, condition: Lit, a: &[Lit], b: &[Lit]) -> Word {
        self.each(a, b, |circuit, a, b| circuit.choose(condition, a, b))
    }

    /// The sum, and the carry out of it.
    pub(super) fn add(&mut self, a: &[Lit], b: &[Lit], mut carry: Lit) -> (Word, Lit) {
        let bit = |(&a, &b): (&Lit, &Lit)| {
            let differ = self.xor(a, b);
            let sum = self.xor(differ, carry);
            carry = self.choose(differ, carry, a.min(b));
            sum
        };
        (a.iter().zip(b).map(bit).collect(), carry)
    }

    /// The difference, and whether `a` is no less than `b`.
    pub(super) fn subtract(&mut self, a: &[Lit], b: &[Lit]) -> (Word, Lit) {
        self.add(a, &Word::from_iter(b.iter().map(|&bit| !bit)), self.yes)
    }

    pub(super) fn negate_if(&mut self, condition: Lit, a: &[Lit]) -> Word {
        let flipped = self.each(a, &vec![condition; a.len()], Circuit::xor);
        self.add(&flipped, &vec![!self.yes; a.len()], condition).0
    }

    pub(super) fn less(&mut self, a: &[Lit], b: &[Lit], is_signed: bool) -> Lit {
        (0..a.len()).fold(!self.yes, |less, at| {
            let differ = self.xor(a[at], b[at]);
            self.choose(
                differ,
                if is_signed && at + 1 == a.len() {
                    a[at]
                } else {
                    b[at]
                },
                less,
            )
        })
    }

    /// The low half of the product.
    pub(super) fn multiply(&mut self, a: &[Lit], b: &[Lit]) -> Word {
        let mut product = vec![!self.yes; a.len()];
        for (at, &bit) in b.iter().enumerate() {
            let row = self.each(&a[..a.len() - at], &vec![bit; a.len()], Circuit::and);
            let high = self.add(&product[at..], &row, !self.yes).0;
            product[at..].copy_from_slice(&high);
        }
        product
    }

    /// The quotient and the remainder, unsigned. The remainder has only as many bits as the divisor can.
    pub(super) fn divide(&mut self, a: &[Lit], b: &[Lit]) -> (Word, Word) {
        let no = !self.yes;
        let kept = if b.contains(&self.yes) {
            b.iter()
                .rposition(|&bit| bit != no)
                .map_or(0, |last| last + 1)
        } else {
            b.len()
        };
        let (divisor, mut rest, mut quotient) = (
            [&b[..kept], &[no]].concat(),
            vec![no; kept],
            vec![no; a.len()],
        );
        for at in (0..a.len()).rev() {
            let grown = [&[a[at]], &rest[..]].concat();
            let (less, fits) = self.subtract(&grown, &divisor);
            (quotient[at], rest) = (fits, self.select(fits, &less[..kept], &grown));
        }
        rest.resize(a.len(), no);
        (quotient, rest)
    }

    pub(super) fn shift_right(&mut self, a: &[Lit], by: &[Lit], fill: Lit) -> Word {
        by.iter()
            .enumerate()
            .fold(a.to_vec(), |word, (power, &bit)| {
                let shifted = Word::from_iter(
                    (0..a.len()).map(|at| *word.get(at + (1 << power.min(8))).unwrap_or(&fill)),
                );
                self.select(bit, &shifted, &word)
            })
    }
}
