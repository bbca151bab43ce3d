//! Changes single values: literals, signs, the ends of ranges, and names that have an opposite.

use crate::sites::{Change, Seeder, numbered, switch};
use repok_source::patch::Form;
use repok_source::syntax::{last_segment, range, without_parentheses};
use repok_source::{Namespace, RUNTIME, Resolved, form};
use syn::{Expr, Lit, UnOp};

const OPPOSITES: [(&str, &str); 21] = [
    ("min", "max"),
    ("min_by", "max_by"),
    ("min_by_key", "max_by_key"),
    ("any", "all"),
    ("is_some", "is_none"),
    ("is_ok", "is_err"),
    ("first", "last"),
    ("first_mut", "last_mut"),
    ("front", "back"),
    ("push_front", "push_back"),
    ("pop_front", "pop_back"),
    ("starts_with", "ends_with"),
    ("trim_start", "trim_end"),
    ("position", "rposition"),
    ("checked_add", "checked_sub"),
    ("saturating_add", "saturating_sub"),
    ("wrapping_add", "wrapping_sub"),
    ("leading_zeros", "trailing_zeros"),
    ("to_lowercase", "to_uppercase"),
    ("floor", "ceil"),
    ("Less", "Greater"),
];

fn opposite(name: &str) -> Option<&'static str> {
    OPPOSITES.iter().find_map(|&(a, b)| {
        if name == a {
            Some(b)
        } else {
            (name == b).then_some(a)
        }
    })
}

pub(crate) fn negated_literal(unary: &syn::ExprUnary) -> Option<&Lit> {
    match (unary.op, without_parentheses(&unary.expr)) {
        (UnOp::Neg(_), Expr::Lit(literal)) => Some(&literal.lit),
        _ => None,
    }
}

/// Whether a number is the largest or the least of some integer type, so that the next may not fit.
fn is_extreme(n: i128) -> bool {
    [7, 8, 15, 16, 31, 32, 63, 64]
        .iter()
        .any(|bits| n == (1 << bits) - 1 || n == -(1 << bits))
        || n == i128::MAX
}

impl Seeder<'_, '_> {
    /// A form that binds a value, then applies one of some templates to `__v`.
    fn bound_value(&self, value: &Expr, is_sign: bool, original: &str, arms: &[&str]) -> Form {
        let site = self.number();
        let selector = if is_sign {
            format!("{RUNTIME}::infect::negate({site}, &__v)")
        } else {
            format!("{RUNTIME}::switch::on({site})")
        };
        let choice = switch(
            selector,
            form![original],
            (1..).zip(arms.iter().map(|arm| arm.to_string())),
        );
        [
            form!["(match (", range(value), ") { __v => "],
            choice,
            form![" })"],
        ]
        .concat()
    }

    pub(crate) fn literal(&mut self, expr: &Expr, literal: &Lit, is_negative: bool) {
        let signed = |text: String| {
            if text.starts_with('-') {
                self.fitted(expr, text)
            } else {
                text
            }
        };
        let replacements: Vec<String> = match literal {
            Lit::Bool(b) => vec![(!b.value).to_string()],
            Lit::Int(n) if !n.suffix().starts_with('f') => {
                let Ok(size) = n.base10_parse::<i128>() else {
                    return;
                };
                let value = if is_negative { -size } else { size };
                let further =
                    (!is_extreme(value)).then(|| value + if is_negative { -1 } else { 1 });
                let mut others: Vec<i128> = [0, value - value.signum()]
                    .into_iter()
                    .chain(further)
                    .filter(|&other| other != value)
                    .collect();
                others.dedup();
                others.extend((is_negative && !is_extreme(value)).then_some(size));
                others
                    .iter()
                    .map(|other| signed(format!("{other}{}", n.suffix())))
                    .collect()
            }
            Lit::Float(x) => {
                let value = x.base10_parse::<f64>().unwrap_or_default()
                    * if is_negative { -1.0 } else { 1.0 };
                let others = [0.0, if value == -1.0 { 1.0 } else { value + 1.0 }]
                    .into_iter()
                    .filter(|&other| other != value);
                others
                    .map(|other| signed(format!("{other:?}{}", x.suffix())))
                    .collect()
            }
            Lit::Str(text) => vec![
                if text.value().is_empty() {
                    "\"xyzzy\""
                } else {
                    "\"\""
                }
                .into(),
            ],
            Lit::Char(c) => (c.value()..=char::MAX)
                .nth(1)
                .map(|next| format!("{next:?}"))
                .into_iter()
                .collect(),
            Lit::Byte(b) => vec![format!("b'{}'", b.value().wrapping_add(1).escape_ascii())],
            _ => Vec::new(),
        };
        self.expression(range(expr), Vec::new(), numbered("literal", replacements));
    }

    pub(crate) fn unary(&mut self, expr: &Expr, unary: &syn::ExprUnary) {
        if let Some(literal) = negated_literal(unary) {
            self.literal(expr, literal, true);
        } else if !matches!(unary.op, UnOp::Deref(_)) {
            let sign = self.text(&unary.op);
            let form = self.bound_value(&unary.expr, sign == "-", &format!("{sign}__v"), &["__v"]);
            self.expression(
                range(expr),
                vec![form],
                numbered("unary-deletion", [self.text(&unary.expr).to_string()]),
            );
        }
    }

    /// Puts `-` or `!` before a variable or a field.
    pub(crate) fn insert_unary(&mut self, operand: &Expr, sign: &str) {
        if matches!(operand, Expr::Path(_) | Expr::Field(_)) {
            let form = self.bound_value(operand, sign == "-", "__v", &[&format!("{sign}__v")]);
            self.expression(
                range(operand),
                vec![form],
                numbered("unary-insertion", [format!("{sign}{}", self.text(operand))]),
            );
        }
    }

    /// Negates an operand of `&&` or `||`, unless another operator gives the same mutant.
    pub(crate) fn negate_operand(&mut self, operand: &Expr) {
        if !matches!(
            without_parentheses(operand),
            Expr::Binary(_) | Expr::Unary(_) | Expr::Lit(_)
        ) {
            let form = self.bound_value(operand, false, "__v", &["!__v"]);
            self.expression(
                range(operand),
                vec![form],
                numbered("unary-insertion", [format!("!{}", self.tight(operand))]),
            );
        }
    }

    pub(crate) fn range_bound(&mut self, bound: &Expr) {
        if !matches!(bound, Expr::Lit(_)) {
            let form = self.bound_value(bound, false, "__v", &["__v + 1", "__v - 1"]);
            self.expression(
                range(bound),
                vec![form],
                numbered(
                    "range",
                    ["+", "-"].map(|sign| format!("{} {sign} 1", self.tight(bound))),
                ),
            );
        }
    }

    pub(crate) fn swap(&mut self, expr: &Expr) {
        let renamed = |name: &syn::Ident, other: Option<&str>| {
            other.map(|other| self.spliced(range(expr), range(name), other))
        };
        let replacement = match expr {
            Expr::MethodCall(call) => renamed(&call.method, opposite(&call.method.to_string())),
            Expr::Call(call) => match &*call.func {
                Expr::Path(function) if function.path.is_ident("Some") => Some("None".into()),
                Expr::Path(function) => function
                    .path
                    .segments
                    .last()
                    .and_then(|last| renamed(&last.ident, opposite(&last.ident.to_string()))),
                _ => None,
            },
            Expr::Path(value) if value.path.is_ident("None") => {
                Some("Some(Default::default())".into())
            }
            Expr::Path(value) if last_segment(&value.path).starts_with(char::is_uppercase) => {
                let other = self
                    .next_variant(&value.path)
                    .or(opposite(&last_segment(&value.path)).map(String::from));
                value
                    .path
                    .segments
                    .last()
                    .and_then(|last| renamed(&last.ident, other.as_deref()))
            }
            _ => None,
        };
        let changes = replacement.map(|replacement| Change {
            arm: 1,
            operator: "swap",
            replacement,
        });
        self.expression(range(expr), Vec::new(), changes.into_iter().collect());
    }

    /// The variant without fields that follows the one a path names.
    fn next_variant(&self, path: &syn::Path) -> Option<String> {
        let (krate, name) = (self.krate, last_segment(path));
        let owner = match krate.resolve(self.declared.module, path, Namespace::Value)? {
            Resolved::Member(owner, _) => owner,
            _ => krate[self.parent?]
                .owner
                .filter(|_| path.segments[0].ident == "Self")?,
        };
        let plain: Vec<&String> = krate[owner]
            .variants()
            .iter()
            .filter(|variant| variant.fields.is_empty())
            .flat_map(|variant| &variant.name)
            .collect();
        let next = plain[(plain.iter().position(|&each| *each == name)? + 1) % plain.len()];
        (*next != name).then(|| next.clone())
    }
}
