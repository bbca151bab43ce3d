//! Decides how an expression can be switched, from what becomes of its temporaries where it stands.

use repok_source::syntax::{self, Position, Temporaries, extent};
use std::collections::HashSet;
use std::ops::Range;
use syn::{BinOp, Expr, Pat, Stmt};

/// A way to choose between an expression and its mutants that drops every value when they would.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Switching {
    /// Each is an arm of a `match`. That is the cheapest to compile.
    ByMatch,
    /// Each leaves a labelled block, so that its temporaries live on.
    ByBreak,
    /// A `let` extends some temporaries, which only a `match` allows. Others must live on, which
    /// only a block allows.
    Impossible,
}

/// What is known of the places of the expressions that are about to be visited.
#[derive(Default)]
pub(crate) struct Surroundings {
    /// Those whose temporaries are dropped as soon as they have given their value.
    scopes: HashSet<Range<usize>>,
    /// Those in an [extending position](Position::Extending).
    extending: HashSet<Range<usize>>,
}

impl Surroundings {
    pub(crate) fn switching(&self, expr: &Expr) -> Switching {
        let temporaries = self.temporaries(expr);
        if !temporaries.has_ordinary || self.scopes.contains(&extent(expr)) {
            Switching::ByMatch
        } else if temporaries.has_extended {
            Switching::Impossible
        } else {
            Switching::ByBreak
        }
    }

    pub(crate) fn temporaries(&self, expr: &Expr) -> Temporaries {
        let position = if self.extending.contains(&extent(expr)) {
            Position::Extending
        } else {
            Position::Ordinary
        };
        Temporaries::of(expr, position)
    }

    /// Notes that an expression's temporaries are dropped right after it.
    pub(crate) fn add_scope(&mut self, expr: &Expr) {
        self.scopes.insert(extent(expr));
    }

    /// Notes the places of a statement's expressions.
    pub(crate) fn enter_statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Local(local) => {
                let Some(init) = &local.init else { return };
                self.extending.insert(extent(&init.expr));
                // What a pattern leaves of the value is dropped before the temporaries.
                if takes_whole_value(&local.pat) {
                    self.add_scope(&init.expr);
                }
            }
            // So is the value of any other statement.
            Stmt::Expr(expr @ Expr::Binary(binary), Some(_))
                if syntax::is_assignment(&binary.op) =>
            {
                self.add_scope(expr);
            }
            _ => {}
        }
    }

    /// An `if let` that is followed by another statement is one itself, and has no value to drop.
    pub(crate) fn enter_inner_statements(&mut self, statements: &[Stmt]) {
        for statement in statements {
            if let Stmt::Expr(expr @ Expr::If(_), None) = statement {
                self.add_scope(expr);
            }
        }
    }

    /// Notes the places of an expression's parts.
    pub(crate) fn enter_expression(&mut self, expr: &Expr) {
        let parts = syntax::extending_parts(expr);
        if !parts.is_empty() && self.extending.contains(&extent(expr)) {
            self.extending.extend(parts.into_iter().map(extent));
        }

        match expr {
            Expr::If(branch) => {
                self.add_scope(&branch.cond);

                // Either branch drops its own temporaries.
                let otherwise = branch
                    .else_branch
                    .as_ref()
                    .map(|(_, otherwise)| &**otherwise);
                let ends = otherwise
                    .into_iter()
                    .chain(syntax::tail_of(&branch.then_branch));
                for end in ends.filter(|end| matches!(end, Expr::If(_))) {
                    self.add_scope(end);
                }
            }
            Expr::While(repeated) => self.add_scope(&repeated.cond),
            Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => {
                self.add_scope(&binary.left);
                self.add_scope(&binary.right);
            }
            Expr::Match(choice) => {
                for arm in &choice.arms {
                    self.add_scope(&arm.body);
                    if let Some((_, guard)) = &arm.guard {
                        self.add_scope(guard);
                    }
                }
            }
            Expr::Closure(closure) => self.add_scope(&closure.body),
            Expr::Paren(inner) if self.scopes.contains(&extent(expr)) => {
                self.add_scope(&inner.expr);
            }
            _ => {}
        }
    }
}

fn takes_whole_value(pattern: &Pat) -> bool {
    match pattern {
        Pat::Type(typed) => takes_whole_value(&typed.pat),
        Pat::Ident(name) => name.subpat.is_none() && !is_constant(&name.ident.to_string()),
        _ => false,
    }
}

/// As the `None` of `let None = a else { … };` is.
fn is_constant(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}
