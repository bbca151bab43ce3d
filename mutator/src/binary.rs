//! Replaces binary operators, and deletes their operands.

use crate::purity::has_temporaries;
use crate::sites::{Change, Seeder, switch};
use repok_model::infect::{arithmetic, logical, relation};
use repok_source::patch::Piece;
use repok_source::syntax::{self, range};
use repok_source::{RUNTIME, form};
use syn::{Expr, ExprBinary};

/// Operators that replace one another: the family's name, then each with its arm and its precedence.
type Family = (&'static str, &'static [(&'static str, u8, u8)]);

const FAMILIES: [Family; 5] = {
    use arithmetic::*;
    use relation::*;
    [
        (
            "arithmetic",
            &[
                ("+", ADD, 1),
                ("-", SUB, 1),
                ("*", MUL, 2),
                ("/", DIV, 2),
                ("%", REM, 2),
            ],
        ),
        ("bitwise", &[("&", AND, 3), ("|", OR, 1), ("^", XOR, 2)]),
        ("shift", &[("<<", SHL, 1), (">>", SHR, 1)]),
        (
            "relational",
            &[
                ("<", LT, 1),
                ("<=", LE, 1),
                (">", GT, 1),
                (">=", GE, 1),
                ("==", EQ, 1),
                ("!=", NE, 1),
            ],
        ),
        (
            "logical",
            &[("&&", logical::OTHER, 2), ("||", logical::OTHER, 1)],
        ),
    ]
};

impl Seeder<'_, '_> {
    pub(crate) fn binary(&mut self, expr: &Expr, binary: &ExprBinary) {
        let assigns = syntax::is_assignment(&binary.op);
        let written = self.text(&binary.op);
        let symbol = if assigns {
            written.trim_end_matches('=')
        } else {
            written
        };
        let found = FAMILIES
            .iter()
            .find_map(|&(name, all)| Some((name, all, *all.iter().find(|each| each.0 == symbol)?)));
        let Some((family, members, (_, own_arm, precedence))) =
            found.filter(|_| !syntax::holds_let(expr))
        else {
            return;
        };
        let suffix = if assigns { "=" } else { "" };
        let others = || members.iter().filter(|each| each.0 != symbol);
        let replace = |&(symbol, arm, other): &(&str, u8, u8)| {
            // After a cast, `<` would open generic arguments.
            let keeps_shape = other == precedence
                && !(symbol.starts_with('<') && self.text(&binary.left).contains(" as "));
            let replacement = if assigns || keeps_shape {
                self.spliced(range(expr), range(&binary.op), &format!("{symbol}{suffix}"))
            } else {
                let code = format!(
                    "{} {symbol} {}",
                    self.tight(&binary.left),
                    self.tight(&binary.right)
                );
                if other == precedence {
                    code
                } else {
                    self.fitted(expr, code)
                }
            };
            Change {
                arm,
                operator: if assigns { "assignment" } else { family },
                replacement,
            }
        };
        let mut changes: Vec<Change> = others().map(replace).collect();
        let deletion = |arm, kept: &Expr| Change {
            arm,
            operator: "operand-deletion",
            replacement: self.text(kept).into(),
        };
        // A shift's amount may have another type.
        let (ignored, dropped): (Vec<_>, Vec<_>) = [
            (arithmetic::LEFT, &binary.left, &binary.right),
            (arithmetic::RIGHT, &binary.right, &binary.left),
        ]
        .into_iter()
        .filter(|&(arm, ..)| {
            !assigns
                && matches!(
                    (family, arm),
                    ("arithmetic" | "bitwise", _) | ("shift", arithmetic::LEFT)
                )
        })
        .map(|(arm, kept, dropped)| (deletion(arm, kept), dropped))
        .partition(|(_, dropped)| is_inert(dropped));
        if family == "logical" {
            changes.extend([
                deletion(logical::LEFT, &binary.left),
                deletion(logical::RIGHT, &binary.right),
            ]);
        }
        // An operand that can panic or has effects must not be evaluated at all, so it gets a site around this one.
        // That site would end the life of temporaries early.
        if !has_temporaries(expr) {
            self.expression(
                range(expr),
                Vec::new(),
                dropped.into_iter().map(|(change, _)| change).collect(),
            );
        }
        let (site, left, right) = (self.number(), range(&binary.left), range(&binary.right));
        let is_pure = |expr| self.purity.holds(expr);
        let probe = |name, left, right| {
            format!("{RUNTIME}::infect::{name}({site}, {own_arm}, {left}, {right})")
        };

        // The operands are bound first, so that each is written once and its temporaries live as long as before.
        let bound = if family == "logical" {
            let (and, pure, infect) = (symbol == "&&", is_pure(expr), format!("{RUNTIME}::infect"));
            let start = format!(
                "({{ let __l = if {infect}::begin({site}, {pure}) == {} {{ {and} }} else {{ ",
                logical::RIGHT
            );
            let middle = format!(
                " }}; if {infect}::needs_right({site}, {and}, __l) {{ {infect}::right({site}, {and}, "
            );
            let arms = changes
                .iter()
                .map(|change| Piece::Arm(change.arm, String::new()))
                .collect();
            Some(
                [
                    form![start, left, middle, right, ") } else { __l } })"],
                    arms,
                ]
                .concat(),
            )
        } else if family == "relational" {
            // A place on the left is read before the right side runs, and a reference would be read after.
            let arms = others().map(|&(symbol, arm, _)| (arm, format!("*__l {symbol} *__r")));
            let choice = switch(
                probe("compare", "__l", "__r"),
                form![format!("*__l {symbol} *__r")],
                arms,
            );
            (!syntax::is_place(&binary.left) || is_pure(&binary.right)).then(|| {
                [
                    form!["(match (&(", left, "), &(", right, ")) { (__l, __r) => "],
                    choice,
                    form![" })"],
                ]
                .concat()
            })
        } else if assigns {
            // Primitives evaluate the right side first, and other types the left.
            let arms = others().map(|&(symbol, arm, _)| (arm, format!("*__l {symbol}= __r")));
            let choice = switch(
                probe("calculate", "&*__l", "&__r"),
                form![format!("*__l {symbol}= __r")],
                arms,
            );
            let is_order_free = is_pure(&binary.left)
                && (is_pure(&binary.right) || !self.text(&binary.left).contains(['[', '(']));
            is_order_free.then(|| {
                [
                    form!["(match ((", right, "), &mut (", left, ")) { (__r, __l) => "],
                    choice,
                    form![" })"],
                ]
                .concat()
            })
        } else {
            let mut arms: Vec<_> = others()
                .map(|&(symbol, arm, _)| (arm, format!("__l {symbol} __r")))
                .collect();
            for (change, _) in ignored {
                arms.push((
                    change.arm,
                    if change.arm == arithmetic::LEFT {
                        "__l"
                    } else {
                        "__r"
                    }
                    .into(),
                ));
                changes.push(change);
            }
            let choice = switch(
                probe("calculate", "&__l", "&__r"),
                form![format!("__l {symbol} __r")],
                arms,
            );
            Some(
                [
                    form!["(match ((", left, "), (", right, ")) { (__l, __r) => "],
                    choice,
                    form![" })"],
                ]
                .concat(),
            )
        };
        self.expression(range(expr), bound.into_iter().collect(), changes);
        match family {
            "arithmetic" | "bitwise" => {
                let operands = [&binary.right]
                    .into_iter()
                    .chain((!assigns).then_some(&binary.left));
                operands.for_each(|operand| {
                    self.insert_unary(operand, if family == "bitwise" { "!" } else { "-" })
                });
            }
            "logical" => [&binary.left, &binary.right]
                .into_iter()
                .for_each(|operand| self.negate_operand(operand)),
            _ => {}
        }
    }
}

/// Whether evaluating an expression can neither fail nor be noticed.
fn is_inert(expr: &Expr) -> bool {
    match expr {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Cast(syn::ExprCast { expr: inner, .. }) => is_inert(inner),
        _ => false,
    }
}
