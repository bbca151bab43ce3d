//! Changes the flow of control: conditions, jumps, and the deletion of statements, arms and fields.

use crate::sites::{Change, Seeder, numbered};
use repok_model::infect::condition::{FALSE, NEGATE, TRUE};
use repok_source::patch::{Piece, Suspicion};
use repok_source::syntax::{self, range, without_parentheses};
use repok_source::{RUNTIME, form};
use std::ops::Range;
use syn::{BinOp, Expr, Pat, Stmt};

impl Seeder<'_, '_> {
    pub(crate) fn condition(&mut self, condition: &Expr) {
        if syntax::holds_let(condition) || matches!(condition, Expr::Lit(_)) {
            return;
        }
        let change = |arm, operator, replacement: String| Change {
            arm,
            operator,
            replacement,
        };
        let mut changes = vec![
            change(TRUE, "condition", "true".into()),
            change(FALSE, "condition", "false".into()),
        ];
        // Deleting a `!`, or replacing a comparison, is that negation already.
        let is_covered = match without_parentheses(condition) {
            Expr::Binary(binary) => !matches!(binary.op, BinOp::And(_) | BinOp::Or(_)),
            Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Not(_)),
            _ => false,
        };
        changes.extend((!is_covered).then(|| {
            change(
                NEGATE,
                "unary-insertion",
                format!("!{}", self.tight(condition)),
            )
        }));
        let (site, pure) = (self.number(), self.purity.holds(condition));
        let form = form![
            format!("(match {RUNTIME}::infect::begin({site}, {pure}) {{ "),
            Piece::Arm(TRUE, format!("{TRUE} => true,")),
            Piece::Arm(FALSE, format!("{FALSE} => false,")),
            Piece::Arm(NEGATE, String::new()),
            format!(" _ => {RUNTIME}::infect::decide({site}, "),
            range(condition),
            ") })",
        ];
        self.expression(range(condition), vec![form], changes);
    }

    pub(crate) fn branch(&mut self, branch: &syn::ExprIf) {
        self.condition(&branch.cond);
        // Elsewhere a jump gives its block a type, and cannot go.
        if let (
            None,
            Some(last @ Stmt::Expr(Expr::Return(_) | Expr::Break(_) | Expr::Continue(_), _)),
        ) = (&branch.else_branch, branch.then_branch.stmts.last())
        {
            self.delete(
                range(last),
                Suspicion::Skips {
                    place: None,
                    block: Some(range(&branch.then_branch)),
                },
            );
        }
    }

    pub(crate) fn statement(&mut self, statement: &Stmt) {
        let Stmt::Expr(expr, semicolon) = statement else {
            return;
        };
        let place = match expr {
            Expr::Assign(assignment) => Some(syntax::squeezed(self.text(&assignment.left))),
            Expr::Binary(binary) if syntax::is_assignment(&binary.op) => None,
            Expr::ForLoop(_) => None,
            Expr::Call(call) if semicolon.is_some() && self.text(&call.func).ends_with("drop") => {
                call.args.first().map(|dropped| self.text(dropped).into())
            }
            Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_) if semicolon.is_some() => None,
            _ => return,
        };
        self.delete(range(statement), Suspicion::Skips { place, block: None });
    }

    fn delete(&mut self, statement: Range<usize>, suspicion: Suspicion) {
        let form = form![
            format!("if {RUNTIME}::switch::keep({}) {{ ", self.number()),
            statement.clone(),
            " }"
        ];
        self.add(
            statement.clone(),
            vec![form],
            suspicion,
            statement,
            numbered("statement-deletion", [String::new()]),
        );
    }

    /// Deletes each arm that a final catch-all can stand in for.
    pub(crate) fn arms(&mut self, choice: &syn::ExprMatch) {
        let Some((last, others)) = choice.arms.split_last() else {
            return;
        };
        let catches_all = matches!(&last.pat, Pat::Wild(_))
            || matches!(&last.pat, Pat::Ident(name) if name.subpat.is_none() && !name.ident.to_string().starts_with(char::is_uppercase));
        // Forcing a guard to be false deletes its arm already.
        let is_deletable = |arm: &&syn::Arm| {
            catches_all && last.guard.is_none() && arm.guard.is_none() && arm.attrs.is_empty()
        };
        for arm in others.iter().filter(is_deletable) {
            let arrow = range(&arm.fat_arrow_token);
            let form = form![
                format!(" if {RUNTIME}::switch::keep({}) ", self.number()),
                arrow.clone()
            ];
            self.add(
                arrow,
                vec![form],
                Suspicion::Skips {
                    place: None,
                    block: None,
                },
                range(arm),
                numbered("arm-deletion", [String::new()]),
            );
        }
    }

    pub(crate) fn jump(&mut self, jump: &Expr) {
        let replacement = match jump {
            Expr::Break(syn::ExprBreak {
                expr: None,
                break_token,
                ..
            }) => self.spliced(range(jump), range(break_token), "continue"),
            Expr::Continue(next) => self.spliced(range(jump), range(&next.continue_token), "break"),
            _ => return,
        };
        self.expression(range(jump), Vec::new(), numbered("jump", [replacement]));
    }

    /// Leaves a field of a struct expression to its `..base`.
    pub(crate) fn fields(&mut self, record: &syn::ExprStruct) {
        let without = record
            .fields
            .pairs()
            .filter(|_| record.rest.is_some())
            .map(|field| self.spliced(range(record), range(&field), ""));
        self.expression(
            range(record),
            Vec::new(),
            numbered("field-deletion", without.collect::<Vec<_>>()),
        );
    }
}
