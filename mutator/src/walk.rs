//! Visits a function's body, and offers each part to the operators.

use crate::sites::Seeder;
use repok_source::syntax::{self, range, without_parentheses};
use syn::visit::{self, Visit};
use syn::{Expr, Item, ItemConst, ItemStatic, Stmt};

/// A longer array in a constant is data, and is not mutated.
const LONGEST_TABLE: usize = 32;

impl Seeder<'_, '_> {
    fn under(&mut self, attributes: &[syn::Attribute], visit: impl FnOnce(&mut Self)) {
        if !self.krate.cfg.is_test_only(attributes) {
            let was_active = self.is_active;
            self.is_active &= self.krate.cfg.keeps(attributes);
            visit(self);
            self.is_active = was_active;
        }
    }

    fn offer(&mut self, expr: &Expr) {
        match expr {
            Expr::Binary(binary) => self.binary(expr, binary),
            Expr::Unary(unary) => self.unary(expr, unary),
            Expr::Lit(literal) => self.literal(expr, &literal.lit, false),
            Expr::Range(bounds) => bounds
                .start
                .iter()
                .chain(&bounds.end)
                .for_each(|bound| self.range_bound(bound)),
            Expr::If(branch) => self.branch(branch),
            Expr::While(round) => self.condition(&round.cond),
            Expr::Match(choice) => self.arms(choice),
            Expr::Break(_) | Expr::Continue(_) => self.jump(expr),
            Expr::Struct(record) => self.fields(record),
            Expr::MethodCall(_) | Expr::Call(_) | Expr::Path(_) => self.swap(expr),
            _ => {}
        }
    }
}

impl Visit<'_> for Seeder<'_, '_> {
    repok_source::skip_constant_code!();

    fn visit_stmt(&mut self, statement: &Stmt) {
        let attributes = if self.text(statement).starts_with('#') {
            syntax::attributes_of(statement)
        } else {
            Vec::new()
        };
        self.under(&attributes, |seeder| {
            if let Stmt::Item(
                Item::Const(ItemConst { expr, .. }) | Item::Static(ItemStatic { expr, .. }),
            ) = statement
            {
                seeder.at_compile_time(|seeder| seeder.visit_expr(expr));
            }
            seeder.statement(statement);
            visit::visit_stmt(seeder, statement);
        });
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.under(&arm.attrs, |seeder| {
            arm.guard
                .iter()
                .for_each(|(_, guard)| seeder.condition(guard));
            visit::visit_arm(seeder, arm);
        });
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        if field.colon_token.is_some() {
            self.under(&field.attrs, |seeder| seeder.visit_expr(&field.expr));
        }
    }

    fn visit_item_fn(&mut self, nested: &syn::ItemFn) {
        let visit = |seeder: &mut Self| {
            seeder.returned_values(&nested.sig, &nested.block);
            seeder.visit_block(&nested.block);
        };
        if nested.sig.constness.is_none() {
            visit(self)
        } else {
            self.at_compile_time(visit)
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let starts_host = self.host.is_none()
            && match expr {
                // A constant behind `&` lives for ever, and a `match` is not a constant.
                Expr::Reference(reference) => is_constant(&reference.expr),
                // A literal takes its type from a cast only if nothing stands between them.
                Expr::Cast(cast) => is_bare_literal(&cast.expr),
                _ => false,
            };
        if starts_host {
            self.host = Some(range(expr));
        }
        let operands: &[&Expr] = match expr {
            Expr::Binary(binary) if !syntax::is_assignment(&binary.op) => {
                &[&binary.left, &binary.right]
            }
            Expr::Unary(syn::ExprUnary { expr: operand, .. })
            | Expr::Cast(syn::ExprCast { expr: operand, .. })
            | Expr::Reference(syn::ExprReference { expr: operand, .. })
            | Expr::MethodCall(syn::ExprMethodCall {
                receiver: operand, ..
            }) => &[operand],
            _ => &[],
        };
        self.operands.extend(operands.iter().map(range));
        self.offer(expr);
        match expr {
            // The sign and the literal are one value: `128` alone does not fit an `i8`.
            Expr::Unary(unary) if crate::values::negated_literal(unary).is_some() => {}
            Expr::MethodCall(call) if call.method == "expect" || call.method == "expect_err" => {
                self.visit_expr(&call.receiver)
            }
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => call
                .args
                .iter()
                .for_each(|argument| self.visit_expr(argument)),
            Expr::Array(table) if self.is_constant && table.elems.len() > LONGEST_TABLE => {}
            Expr::Const(inline) => self.at_compile_time(|seeder| seeder.visit_block(&inline.block)),
            Expr::Closure(closure) if self.is_constant => {
                self.is_constant = false;
                self.visit_expr(&closure.body);
                self.is_constant = true;
            }
            _ => visit::visit_expr(self, expr),
        }
        if starts_host {
            self.host = None;
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        // The text of messages is left alone.
        let mutated = match syntax::last_segment(&call.path).as_str() {
            _ if syntax::is_debug_assertion(call) || syntax::is_panic(call) => 0..0,
            "assert" => 0..1,
            "assert_eq" | "assert_ne" => 0..2,
            "write" | "writeln" => 2..usize::MAX,
            "format" | "format_args" | "print" | "println" | "eprint" | "eprintln" => 1..usize::MAX,
            _ => 0..usize::MAX,
        };
        syntax::macro_expressions(call)
            .iter()
            .take(mutated.end)
            .skip(mutated.start)
            .for_each(|argument| self.visit_expr(argument));
    }
}

fn is_constant(expr: &Expr) -> bool {
    match without_parentheses(expr) {
        Expr::Lit(_) => true,
        Expr::Path(path) => syntax::last_segment(&path.path).starts_with(char::is_uppercase),
        Expr::Unary(syn::ExprUnary { expr, .. }) | Expr::Cast(syn::ExprCast { expr, .. }) => {
            is_constant(expr)
        }
        Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Repeat(syn::ExprRepeat { expr, .. }) => is_constant(expr),
        Expr::Binary(binary) => is_constant(&binary.left) && is_constant(&binary.right),
        Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
            elems.iter().all(is_constant)
        }
        Expr::Call(call) => is_constant(&call.func) && call.args.iter().all(is_constant),
        Expr::Struct(record) => record.fields.iter().all(|field| is_constant(&field.expr)),
        Expr::Range(bounds) => bounds
            .start
            .iter()
            .chain(&bounds.end)
            .all(|bound| is_constant(bound)),
        _ => false,
    }
}

fn is_bare_literal(expr: &Expr) -> bool {
    match without_parentheses(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => is_bare_literal(&unary.expr),
        Expr::Block(block) => {
            matches!(block.block.stmts.as_slice(), [Stmt::Expr(only, None)] if is_bare_literal(only))
        }
        _ => false,
    }
}
