//! Makes each combination of a condition's operands an outcome.
//!
//! `a && (b || c)` has four: `a` false; `a` and `b` true; and `a` true and `b` false, with `c` either. An
//! operand *decides* in a combination unless another masks it, as the false `c` there masks the true `a`.

use super::{Probe, Prober, is_logical, shortened};
use repok_model::Location;
use repok_source::patch::Form;
use repok_source::syntax::{self, extent};
use repok_source::{FunctionId, RUNTIME, form};
use std::ops::Range;
use syn::{BinOp, Expr, UnOp};

/// A code has a bit for each.
const MOST_OPERANDS: usize = 63;
const MOST_COMBINATIONS: usize = 4096;

/// A decision that is true or false.
pub struct Condition {
    pub function: FunctionId,
    pub text: String,
    /// The place and the text of each.
    pub operands: Vec<(Location, String)>,
    /// Each with the number of its outcome.
    pub combinations: Vec<(u32, Combination)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Combination {
    /// The operands that are evaluated, by their positions, with their values.
    evaluated: Vec<(usize, bool)>,
    /// Those of them that decide the result.
    pub deciding: Vec<(usize, bool)>,
    result: bool,
}

/// A condition, taken apart.
#[derive(Default)]
struct Formula<'a> {
    operands: Vec<&'a Expr>,
    /// Where it and its parts stand.
    parts: Vec<Range<usize>>,
}

impl Prober<'_, '_> {
    pub(super) fn probe_combinations(&mut self, expr: &Expr) {
        if is_compound(expr) && !self.inner_formulas.contains(&extent(expr)) {
            self.probe_condition(expr);
        }

        // No other probe sees a guard that fails.
        if let Expr::Match(choice) = expr {
            for (_, guard) in choice.arms.iter().filter_map(|arm| arm.guard.as_ref()) {
                if !is_compound(guard) {
                    self.probe_condition(guard);
                }
            }
        }
    }

    /// A condition of one operand has the outcome `holds`, and the next, as its combinations.
    pub(super) fn note_single_operand(&mut self, condition: &Expr, holds: usize) {
        if self.detail == super::Detail::Combinations && !is_compound(condition) {
            let combinations = (holds as u32..).zip(Combination::of_operand(0)).collect();
            self.add_condition(condition, &[condition], combinations);
        }
    }

    fn probe_condition(&mut self, condition: &Expr) {
        let mut formula = Formula::default();
        let combinations = formula.combinations(condition);
        self.inner_formulas.append(&mut formula.parts);

        // A `let` that leaves by `?` would seem not to have matched.
        let at = extent(condition);
        let may_leave = syntax::holds_let(condition) && self.file.text[at.clone()].contains('?');
        if may_leave
            || formula.operands.len() > MOST_OPERANDS
            || combinations.len() > MOST_COMBINATIONS
        {
            let location = self.file.location(at.start);
            return self.decisions.probes.push(Probe {
                site: None,
                location,
            });
        }

        let descriptions = Vec::from_iter(combinations.iter().map(|it| formula.describe(it)));
        let descriptions = Vec::from_iter(descriptions.iter().map(String::as_str));
        let first = self.add_outcomes(at.clone(), &descriptions);

        let codes = Vec::from_iter(combinations.iter().map(|it| formula.code(it)));
        self.add(at, formula.form(condition, first, &codes));
        self.add_condition(
            condition,
            &formula.operands,
            (first as u32..).zip(combinations).collect(),
        );
    }

    fn add_condition(
        &mut self,
        whole: &Expr,
        operands: &[&Expr],
        combinations: Vec<(u32, Combination)>,
    ) {
        let text = |expr: &Expr| shortened(&self.file.text[extent(expr)]);
        let operand = |expr: &&Expr| (self.file.location(extent(expr).start), text(expr));
        self.decisions.conditions.push(Condition {
            function: self.function,
            text: text(whole),
            operands: operands.iter().map(operand).collect(),
            combinations,
        });
    }
}

impl Combination {
    /// True, and then false.
    fn of_operand(position: usize) -> Vec<Combination> {
        let with = |value| Combination {
            evaluated: vec![(position, value)],
            deciding: vec![(position, value)],
            result: value,
        };
        vec![with(true), with(false)]
    }

    /// That of `&&` or `||`, whose left side has not settled it.
    fn followed_by(&self, right: &Combination) -> Combination {
        let is_masked = right.result != self.result;
        let deciding = if is_masked { &[] } else { &self.deciding[..] };
        Combination {
            evaluated: [&self.evaluated[..], &right.evaluated].concat(),
            deciding: [deciding, &right.deciding].concat(),
            result: right.result,
        }
    }
}

impl<'a> Formula<'a> {
    /// Notes the operands of a part. If it has too many combinations, only a few more than that are given.
    fn combinations(&mut self, part: &'a Expr) -> Vec<Combination> {
        if !is_compound(part) {
            self.operands.push(part);
            return Combination::of_operand(self.operands.len() - 1);
        }

        self.parts.push(extent(part));
        match part {
            Expr::Paren(inner) => self.combinations(&inner.expr),
            Expr::Unary(not) => {
                let mut combinations = self.combinations(&not.expr);
                for combination in &mut combinations {
                    combination.result ^= true;
                }
                combinations
            }
            Expr::Binary(binary) => {
                let settling = matches!(binary.op, BinOp::Or(_));
                let lefts = self.combinations(&binary.left);
                let rights = self.combinations(&binary.right);

                let continued = |left: Combination| match left.result == settling {
                    true => vec![left],
                    false => rights.iter().map(|right| left.followed_by(right)).collect(),
                };
                lefts
                    .into_iter()
                    .flat_map(continued)
                    .take(MOST_COMBINATIONS + 1)
                    .collect()
            }
            _ => unreachable!("it is compound"),
        }
    }

    /// As in "sees true, false, -".
    fn describe(&self, combination: &Combination) -> String {
        let mut values = vec!["-".to_string(); self.operands.len()];
        for &(operand, value) in &combination.evaluated {
            values[operand] = value.to_string();
        }
        format!("sees {}", values.join(", "))
    }

    /// What the runtime's `Operands` has seen by the end. Nothing tells it of a `let` that fails.
    fn code(&self, combination: &Combination) -> u64 {
        let evaluated = combination.evaluated.iter();
        let noted =
            evaluated.filter(|&&(it, value)| value || !matches!(self.operands[it], Expr::Let(_)));
        noted.fold(1, |code, &(_, value)| code << 1 | u64::from(value))
    }

    fn form(&self, condition: &Expr, first: usize, codes: &[u64]) -> Form {
        // A chain of `let`s cannot stand in a block, but takes one more `let`.
        let start =
            format!("let __operands = {RUNTIME}::probe::Operands::new({first}, &{codes:?})");
        let (mut form, end) = match syntax::holds_let(condition) {
            true => (form![start, " && "], ""),
            false => (form!["({ ", start, "; "], " })"),
        };

        let whole = extent(condition);
        let mut written = whole.start;
        for operand in &self.operands {
            let at = extent(operand);
            form.extend(form![written..at.start]);
            written = at.end;
            form.extend(match operand {
                Expr::Let(_) => form![at, " && __operands.note(true)"],
                _ => form!["__operands.note(", at, ")"],
            });
        }
        form.extend(form![written..whole.end, end]);
        form
    }
}

/// Whether it is an `&&` or an `||`, perhaps in parentheses or after `!`.
fn is_compound(expr: &Expr) -> bool {
    match syntax::without_parentheses(expr) {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Not(_)) => is_compound(&unary.expr),
        other => is_logical(other),
    }
}

#[test]
fn an_operand_is_masked_by_a_later_one_that_overrules_it() {
    let condition: Expr = syn::parse_quote!(a && !(b || c));
    let combinations = Formula::default().combinations(&condition);
    let deciding = Vec::from_iter(combinations.iter().map(|it| (it.result, &it.deciding[..])));

    let expected: [(bool, &[(usize, bool)]); 4] = [
        (false, &[(1, true)]),
        (false, &[(2, true)]),
        (true, &[(0, true), (1, false), (2, false)]),
        (false, &[(0, false)]),
    ];
    assert_eq!(deciding, expected);
}
