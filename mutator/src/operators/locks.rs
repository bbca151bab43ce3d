//! The operator that lets go of a lock between two statements, and takes it again.
//!
//! One thread alone cannot tell, so it is used only where several run.

use crate::change::Operator;
use crate::forms;
use crate::seeder::{Seeder, SitePlan};
use repok_source::form;
use repok_source::patch::Suspicion;
use repok_source::syntax::range;
use syn::{Block, Expr, Ident, Pat, Stmt};

pub(super) fn unlock_early(seeder: &mut Seeder, block: &Block) {
    for (position, statement) in block.stmts.iter().enumerate() {
        let Some((guard, locking)) = locked_by(statement) else {
            continue;
        };
        let locking = forms::on_one_line(seeder.text(locking).into());

        // Before the first statement under the lock, nothing has been read yet.
        for later in block.stmts.iter().skip(position + 2) {
            let text = seeder.text(later);
            if text.starts_with(&format!("drop({guard})")) {
                break;
            }

            let keep = forms::switch_keep(seeder.next_site());
            let choice = format!("if {keep} {{ {guard} }} else {{ drop({guard}); {locking} }}");
            let plan = SitePlan {
                range: range(later),
                forms: vec![form![format!("let mut {guard} = {choice}; "), range(later)]],
                suspicion: Suspicion::Nearby,
            };
            let replacement = format!("drop({guard}); let mut {guard} = {locking}; {text}");
            seeder.change(
                range(later),
                plan,
                Operator::EarlyUnlock.changes([replacement]),
            );
        }
    }
}

/// The variable and the expression of a statement such as `let queue = self.queue.lock().unwrap();`.
fn locked_by(statement: &Stmt) -> Option<(&Ident, &Expr)> {
    let Stmt::Local(local) = statement else {
        return None;
    };
    let Pat::Ident(variable) = &local.pat else {
        return None;
    };

    let locking = &local.init.as_ref()?.expr;
    gives_guard(locking).then_some((&variable.ident, locking))
}

fn gives_guard(expr: &Expr) -> bool {
    match expr {
        Expr::Try(attempt) => gives_guard(&attempt.expr),
        Expr::MethodCall(call) => match call.method.to_string().as_str() {
            "lock" | "read" | "write" => call.args.is_empty(),
            "unwrap" | "expect" | "unwrap_or_else" => gives_guard(&call.receiver),
            _ => false,
        },
        _ => false,
    }
}
