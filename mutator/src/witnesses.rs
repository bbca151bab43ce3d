//! Shows the compiler the mutants that it might refuse as certain panics.
//!
//! rustc refuses `x / 0`, `byte >> 8` and `pair[2]`, by lints that look at constant operands. Behind
//! the switch no operand is constant, so such a mutant would get a verdict that `cargo test` cannot
//! give. A *witness* is one more site, which spells the whole operation out in arms that never run:
//!
//! ```text
//! (match *&0 { 0 => x / 2, 1 => x / 0, … })
//! pair[(match *&0 { 0 => 1, 2 => { let _ = pair[2]; no_arm() }, … })]
//! ```
//!
//! A mutant is unviable if the compiler objects to its arm there. The lints also follow constants
//! through variables, which witnesses do not.

use crate::surroundings::{Surroundings, Switching};
use repok_source::RUNTIME;
use repok_source::syntax::{self, extent, without_parentheses};
use std::collections::HashMap;
use std::ops::Range;
use syn::{BinOp, Expr, ExprBinary, Lit};

/// What selects the arm of a witness. The lints pass over arms that they know to be dead, but they do
/// not look through a reference.
pub(crate) const ALWAYS_ZERO: &str = "*&0";

/// In bytes. Each arm of a witness repeats the operation, so a longer one gets none.
const LONGEST_OPERATION: usize = 256;

/// An operation that the compiler checks once its operand is constant.
#[derive(Clone)]
pub(crate) struct Operation {
    pub(crate) range: Range<usize>,
    /// What its witness stands for. That is the whole operation, or the index of an indexing, since
    /// no `match` can stand for a place.
    pub(crate) site: Range<usize>,
    pub(crate) switching: Switching,
}

impl Operation {
    /// What an arm of its witness holds for a mutant that makes this `code` of the operation.
    pub(crate) fn arm_code(&self, code: String) -> String {
        if self.site == self.range {
            return code;
        }
        // The arm never ends, so it does not conflict with a borrow of what is indexed.
        format!("{{ let _ = {code}; {RUNTIME}::switch::no_arm() }}")
    }
}

/// For each expression that has been met, the operation that is checked if it becomes constant.
#[derive(Default)]
pub(crate) struct Watched(HashMap<Range<usize>, Operation>);

impl Watched {
    pub(crate) fn operation_of(&self, changed: &Range<usize>) -> Option<&Operation> {
        self.0.get(changed)
    }

    /// Notes the parts of an expression, if it is an operation that may be checked.
    pub(crate) fn enter(&mut self, expr: &Expr, surroundings: &Surroundings) {
        if !matches!(expr, Expr::Index(_) | Expr::Binary(_)) {
            return;
        }
        let range = extent(expr);
        if range.len() > LONGEST_OPERATION {
            return;
        }

        let (operand, site) = match expr {
            // The arms name what is indexed a second time.
            Expr::Index(indexing) if is_plain_place(&indexing.expr) => {
                (&*indexing.index, &*indexing.index)
            }
            Expr::Binary(_) if is_constant_number(expr) => (expr, expr),
            Expr::Binary(binary) if divides_or_shifts(binary) => (&*binary.right, expr),
            _ => return,
        };
        let operation = Operation {
            range,
            site: extent(site),
            switching: surroundings.switching(site),
        };
        self.watch(operand, &operation);
    }

    /// An outer operation has been met earlier and stays, since its witness holds the inner one too.
    fn watch(&mut self, operand: &Expr, operation: &Operation) {
        let entry = self.0.entry(extent(operand));
        entry.or_insert_with(|| operation.clone());

        match operand {
            Expr::Paren(inner) => self.watch(&inner.expr, operation),
            Expr::Cast(cast) => self.watch(&cast.expr, operation),
            Expr::Unary(unary) => self.watch(&unary.expr, operation),
            Expr::Binary(binary) => {
                if is_constant_number(&binary.right) {
                    self.watch(&binary.left, operation);
                }
                if is_constant_number(&binary.left) {
                    self.watch(&binary.right, operation);
                }
            }
            _ => {}
        }
    }
}

/// Whether a replacement looks like a constant integer.
pub(crate) fn is_constant_code(code: &str) -> bool {
    syn::parse_str(code).is_ok_and(|expr| is_constant_number(&expr))
}

/// A name is taken for a constant if it has no small letter.
fn is_constant_number(expr: &Expr) -> bool {
    match without_parentheses(expr) {
        Expr::Lit(literal) => matches!(literal.lit, Lit::Int(_) | Lit::Byte(_)),
        Expr::Path(path) => !syntax::last_segment(&path.path).contains(char::is_lowercase),
        Expr::Unary(unary) => is_constant_number(&unary.expr),
        Expr::Cast(cast) => is_constant_number(&cast.expr),
        Expr::Binary(binary) => {
            calculates(binary)
                && is_constant_number(&binary.right)
                && is_constant_number(&binary.left)
        }
        _ => false,
    }
}

/// Whether to name a place can neither move a value nor call the user's code by name.
fn is_plain_place(expr: &Expr) -> bool {
    match without_parentheses(expr) {
        Expr::Path(_) => true,
        Expr::Field(field) => is_plain_place(&field.base),
        Expr::Unary(unary) => is_plain_place(&unary.expr),
        Expr::Index(indexing) => {
            let index = &indexing.index;
            is_plain_place(&indexing.expr) && (is_plain_place(index) || is_constant_number(index))
        }
        _ => false,
    }
}

fn calculates(binary: &ExprBinary) -> bool {
    use BinOp::{Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Shl, Shr, Sub};
    matches!(
        binary.op,
        Add(_)
            | Sub(_)
            | Mul(_)
            | Div(_)
            | Rem(_)
            | Shl(_)
            | Shr(_)
            | BitAnd(_)
            | BitOr(_)
            | BitXor(_)
    )
}

fn divides_or_shifts(binary: &ExprBinary) -> bool {
    use BinOp::{Div, DivAssign, Rem, RemAssign, Shl, ShlAssign, Shr, ShrAssign};
    matches!(
        binary.op,
        Div(_)
            | Rem(_)
            | Shl(_)
            | Shr(_)
            | DivAssign(_)
            | RemAssign(_)
            | ShlAssign(_)
            | ShrAssign(_)
    )
}
