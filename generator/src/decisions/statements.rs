//! Makes each statement an outcome. So is the last expression of a block, and the body of an arm or of a
//! closure that has no block.

use super::{Prober, took};
use repok_source::form;
use repok_source::syntax::{self, range};
use syn::{Expr, Stmt};

const IS_RUN: [&str; 1] = ["is run"];

impl Prober<'_, '_> {
    pub(super) fn probe_statement(&mut self, statement: &Stmt) {
        let is_code = match statement {
            Stmt::Item(_) => false,
            Stmt::Macro(it) => !syntax::is_debug_assertion(&it.mac),
            _ => true,
        };
        if is_code {
            let at = range(statement);
            let outcome = self.add_outcomes(at.clone(), &IS_RUN);
            self.add(at.clone(), form![took(outcome), at]);
        }
    }

    pub(super) fn probe_bare_bodies(&mut self, expr: &Expr) {
        let bodies = match expr {
            Expr::Match(choice) => choice.arms.iter().map(|arm| &*arm.body).collect(),
            Expr::Closure(closure) => vec![&*closure.body],
            _ => return,
        };
        for body in bodies
            .into_iter()
            .filter(|it| !matches!(it, Expr::Block(_)))
        {
            let outcome = self.add_outcomes(range(body), &IS_RUN);
            self.wrap(range(body), &format!("{{ {} (", took(outcome)), ") }");
        }
    }
}
