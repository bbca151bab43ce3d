//! The operators on `a + b` and its like: they replace the symbol by another of its family, or
//! delete an operand.
//!
//! A plain arm would hold a copy of both operands. So the preferred form binds them first, to `__l`
//! and `__r`:
//!
//! ```text
//! (match ((a), (b)) { (__l, __r) =>
//!     (match infect::calculate(7, ADD, &__l, &__r) { 0 => __l + __r, 2 => __l - __r, … }) })
//! ```

use super::unary::{self, Prefix};
use crate::change::{Change, Operator};
use crate::forms;
use crate::purity::borrows_from_call;
use crate::seeder::Seeder;
use crate::surroundings::Switching;
use repok_model::infect::{arithmetic, logical, relation};
use repok_source::patch::{Form, Piece};
use repok_source::syntax::{self, range};
use repok_source::{RUNTIME, form};
use syn::{Expr, ExprBinary};

/// One of Rust's binary operators. It is called a symbol here, to tell it from a mutation operator.
struct Symbol {
    text: &'static str,
    /// The symbols of one family replace one another.
    family: Operator,
    /// The arm of the mutant that has this symbol.
    arm: u8,
    /// A higher one binds more tightly. It is only compared within a family.
    precedence: u8,
}

const SYMBOLS: &[Symbol] = &[
    symbol("+", Operator::Arithmetic, arithmetic::ADD, 1),
    symbol("-", Operator::Arithmetic, arithmetic::SUB, 1),
    symbol("*", Operator::Arithmetic, arithmetic::MUL, 2),
    symbol("/", Operator::Arithmetic, arithmetic::DIV, 2),
    symbol("%", Operator::Arithmetic, arithmetic::REM, 2),
    symbol("&", Operator::Bitwise, arithmetic::AND, 3),
    symbol("|", Operator::Bitwise, arithmetic::OR, 1),
    symbol("^", Operator::Bitwise, arithmetic::XOR, 2),
    symbol("<<", Operator::Shift, arithmetic::SHL, 1),
    symbol(">>", Operator::Shift, arithmetic::SHR, 1),
    symbol("<", Operator::Relational, relation::LT, 1),
    symbol("<=", Operator::Relational, relation::LE, 1),
    symbol(">", Operator::Relational, relation::GT, 1),
    symbol(">=", Operator::Relational, relation::GE, 1),
    symbol("==", Operator::Relational, relation::EQ, 1),
    symbol("!=", Operator::Relational, relation::NE, 1),
    symbol("&&", Operator::Logical, logical::OTHER, 2),
    symbol("||", Operator::Logical, logical::OTHER, 1),
];

const fn symbol(text: &'static str, family: Operator, arm: u8, precedence: u8) -> Symbol {
    Symbol {
        text,
        family,
        arm,
        precedence,
    }
}

/// Adds all mutants of a binary expression, and those that put a sign before one of its operands.
pub(super) fn mutate(seeder: &mut Seeder, expr: &Expr, binary: &ExprBinary) {
    // A chain such as `let Some(a) = b && a > 0` is no value, so no `match` can stand for it.
    if syntax::holds_let(expr) {
        return;
    }

    let is_assignment = syntax::is_assignment(&binary.op);
    let mut written = seeder.text(&binary.op);
    if is_assignment {
        written = written.trim_end_matches('=');
    }
    let Some(symbol) = SYMBOLS.iter().find(|symbol| symbol.text == written) else {
        return;
    };

    let operation = Operation {
        expr,
        binary,
        left: &binary.left,
        right: &binary.right,
        symbol,
    };
    match symbol.family {
        _ if is_assignment => operation.mutate_assignment(seeder),
        Operator::Relational => operation.mutate_comparison(seeder),
        Operator::Logical => operation.mutate_logic(seeder),
        _ => operation.mutate_calculation(seeder),
    }
}

/// The expression that is being mutated.
struct Operation<'a> {
    expr: &'a Expr,
    binary: &'a ExprBinary,
    left: &'a Expr,
    right: &'a Expr,
    /// For `+=`, this is `+`.
    symbol: &'static Symbol,
}

/// A mutant that leaves only one operand.
struct Deletion<'a> {
    change: Change,
    /// What the preferred form calls the operand that is left.
    kept_name: &'static str,
    deleted: &'a Expr,
}

impl Operation<'_> {
    /// Mutates `a + b`, `a & b` or `a << b`.
    fn mutate_calculation(&self, seeder: &mut Seeder) {
        let mut changes = self.replacements(seeder);
        let mut arms = self.arms(|symbol| format!("__l {symbol} __r"));

        // The preferred form evaluates both operands. That is wrong for a mutant whose deleted
        // operand can panic or has effects, so such a mutant gets a plain site around this one.
        let mut outer_changes = Vec::new();
        for deletion in self.deletions(seeder) {
            if is_inert(deletion.deleted) {
                arms.push(forms::arm(deletion.change.arm, deletion.kept_name));
                changes.push(deletion.change);
            } else {
                outer_changes.push(deletion.change);
            }
        }
        // Around a chain of calls these mutants are not made. Users' baselines rely on that, since a
        // new mutant that lives would fail their gates.
        if !borrows_from_call(self.expr) {
            seeder.change_expression(self.expr, None, outer_changes);
        }

        let left = range(self.left);
        let right = range(self.right);
        let selector = self.selector(seeder, "calculate", "&__l, &__r");
        let form = forms::binding(
            form!["(match ((", left, "), (", right, ")) { (__l, __r) => "],
            forms::choice(&selector, format!("__l {} __r", self.symbol.text), arms),
        );
        let form = seeder.can_bind_operands(self.expr).then_some(form);
        seeder.change_expression(self.expr, form, changes);

        self.prefix_operand(seeder, self.right);
        self.prefix_operand(seeder, self.left);
    }

    /// Mutates `a += b`.
    fn mutate_assignment(&self, seeder: &mut Seeder) {
        let replace = |other: &Symbol| {
            let code = self.with_symbol(seeder, &format!("{}=", other.text));
            Operator::Assignment.change(other.arm, code)
        };
        let changes = self.other_symbols().map(replace).collect();

        let form = self.assignment_form(seeder);
        seeder.change_expression(self.expr, form, changes);
        self.prefix_operand(seeder, self.right);
    }

    fn assignment_form(&self, seeder: &Seeder) -> Option<Form> {
        // Primitives evaluate the right side first, and other types the left. The types are not
        // known, so the operands can be bound only if their order does not matter.
        let is_fixed_place = !seeder.text(self.left).contains(['[', '(']);
        let is_order_free = seeder.is_pure(self.left) && (is_fixed_place || is_inert(self.right));
        // The right side is written first, which would move the lines of the left.
        if !is_order_free || seeder.text(self.expr).contains('\n') {
            return None;
        }

        let left = range(self.left);
        let right = range(self.right);
        let code = |symbol| format!("*__l {symbol}= __r");
        let selector = self.selector(seeder, "calculate", "&*__l, &__r");
        Some(forms::binding(
            form!["(match ((", right, "), &mut (", left, ")) { (__r, __l) => "],
            forms::choice(&selector, code(self.symbol.text), self.arms(code)),
        ))
    }

    /// Mutates `a < b`.
    fn mutate_comparison(&self, seeder: &mut Seeder) {
        let changes = self.replacements(seeder);
        let form = self.comparison_form(seeder);
        seeder.change_expression(self.expr, form, changes);
    }

    /// A comparison does not move its operands, so they are bound by reference.
    fn comparison_form(&self, seeder: &Seeder) -> Option<Form> {
        // In `s.n < s.next()`, the original reads `s.n` before the call. Through a reference, it
        // would be read after.
        if syntax::is_place(self.left) && !seeder.is_pure(self.right) {
            return None;
        }

        let left = range(self.left);
        let right = range(self.right);
        let code = |symbol| format!("*__l {symbol} *__r");
        let selector = self.selector(seeder, "compare", "__l, __r");
        Some(forms::binding(
            form!["(match (&(", left, "), &(", right, ")) { (__l, __r) => "],
            forms::choice(&selector, code(self.symbol.text), self.arms(code)),
        ))
    }

    /// Mutates `a && b` or `a || b`.
    fn mutate_logic(&self, seeder: &mut Seeder) {
        let mut changes = self.replacements(seeder);
        let deletions = vec![
            keeping(seeder, self.left, logical::LEFT),
            keeping(seeder, self.right, logical::RIGHT),
        ];

        // An operand drops its own temporaries, but not once it stands alone. Where that may show,
        // its mutant gets a plain site around this one.
        if seeder.context.surroundings.switching(self.expr) == Switching::ByMatch {
            changes.extend(deletions);
        } else {
            seeder.change_expression(self.expr, None, deletions);
        }

        let mut form = self.logic_form(seeder);
        form.extend(changes.iter().map(|change| forms::runtime_arm(change.arm)));
        seeder.change_expression(self.expr, Some(form), changes);

        unary::negate_operand(seeder, self.left);
        unary::negate_operand(seeder, self.right);
    }

    /// The right operand must stay lazy, so the runtime says which operands to evaluate. With the
    /// arguments left out, `a && b` becomes:
    ///
    /// ```text
    /// let left = if begin() == RIGHT { true } else { a };
    /// if needs_right(left) { right(b) } else { left }
    /// ```
    fn logic_form(&self, seeder: &Seeder) -> Form {
        let site = seeder.next_site();
        let is_and = matches!(self.binary.op, syn::BinOp::And(_));
        let is_pure = seeder.is_pure(self.expr);

        let infect = format!("{RUNTIME}::infect");
        let skips_left = format!("{infect}::begin({site}, {is_pure}) == {}", logical::RIGHT);
        let needs_right = format!("{infect}::needs_right({site}, {is_and}, __repok_left)");
        form![
            format!("({{ let __repok_left = if {skips_left} {{ {is_and} }} else {{ "),
            range(self.left),
            format!(" }}; if {needs_right} {{ {infect}::right({site}, {is_and}, "),
            range(self.right),
            ") } else { __repok_left } })",
        ]
    }

    fn other_symbols(&self) -> impl Iterator<Item = &'static Symbol> {
        SYMBOLS
            .iter()
            .filter(|other| other.family == self.symbol.family && other.text != self.symbol.text)
    }

    /// One change for each other symbol of the family.
    fn replacements(&self, seeder: &Seeder) -> Vec<Change> {
        self.other_symbols()
            .map(|other| {
                other
                    .family
                    .change(other.arm, self.replacement(seeder, other))
            })
            .collect()
    }

    /// The expression with another symbol, and with the parentheses that keep the shape of its
    /// tree. With `*` for its `+`, `a - b + c` becomes `(a - b) * c`.
    fn replacement(&self, seeder: &Seeder, other: &Symbol) -> String {
        let left = seeder.as_operand(self.left);
        let right = seeder.as_operand(self.right);
        let parenthesized = format!("{left} {} {right}", other.text);

        if other.precedence != self.symbol.precedence {
            seeder.in_place_of(self.expr, parenthesized)
        } else if other.text.starts_with('<') && seeder.text(self.left).contains(" as ") {
            // In `a as u8 < b`, the `<` would open generic arguments.
            parenthesized
        } else {
            self.with_symbol(seeder, other.text)
        }
    }

    fn with_symbol(&self, seeder: &Seeder, symbol: &str) -> String {
        seeder.text_with(self.expr, &self.binary.op, symbol)
    }

    fn deletions(&self, seeder: &Seeder) -> Vec<Deletion<'_>> {
        let mut deletions = vec![Deletion {
            change: keeping(seeder, self.left, arithmetic::LEFT),
            kept_name: "__l",
            deleted: self.right,
        }];
        // The amount of a shift may have another type than the result.
        if self.symbol.family != Operator::Shift {
            deletions.push(Deletion {
                change: keeping(seeder, self.right, arithmetic::RIGHT),
                kept_name: "__r",
                deleted: self.left,
            });
        }
        deletions
    }

    fn prefix_operand(&self, seeder: &mut Seeder, operand: &Expr) {
        match self.symbol.family {
            Operator::Arithmetic => unary::prefix_variable(seeder, operand, Prefix::Minus),
            Operator::Bitwise => unary::prefix_variable(seeder, operand, Prefix::Not),
            _ => {}
        }
    }

    /// The preferred form's arm for each other symbol. `code` applies a symbol to the bound
    /// operands.
    fn arms(&self, code: impl Fn(&'static str) -> String) -> Vec<Piece> {
        self.other_symbols()
            .map(|other| forms::arm(other.arm, &code(other.text)))
            .collect()
    }

    /// A call of one of `infect`'s functions, which gives the arm to take at the next site.
    fn selector(&self, seeder: &Seeder, function: &str, operands: &str) -> String {
        let site = seeder.next_site();
        let original = self.symbol.arm;
        format!("{RUNTIME}::infect::{function}({site}, {original}, {operands})")
    }
}

/// The change that leaves only this operand.
fn keeping(seeder: &Seeder, operand: &Expr, arm: u8) -> Change {
    Operator::OperandDeletion.change(arm, seeder.text(operand))
}

/// Whether to evaluate an expression can neither fail nor be noticed.
fn is_inert(expr: &Expr) -> bool {
    match expr {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(field) => is_inert(&field.base),
        Expr::Paren(inner) => is_inert(&inner.expr),
        Expr::Cast(cast) => is_inert(&cast.expr),
        _ => false,
    }
}
