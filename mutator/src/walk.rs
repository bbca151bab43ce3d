//! Visits the code of an item, and offers each part that may be mutated to the operators.
//!
//! The walk decides what is left alone, such as messages and test code, and keeps the seeder's
//! [`Context`](crate::seeder::Context) up to date. So an operator only has to look at its own node.

use crate::operators;
use crate::seeder::{Item, Seeder, Seeding, Switched};
use crate::surroundings::Switching;
use repok_source::scaffold::Editor;
use repok_source::syntax::{self, extent, range, without_parentheses};
use repok_source::{Constant, FunctionId};
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Signature, Stmt};

/// A longer array in a constant is data, and is not mutated.
const LONGEST_TABLE: usize = 32;
/// In bytes. Each mutant inside a host repeats all of it, so those in a longer one are skipped.
const LONGEST_HOST: usize = 1024;

/// A mutant quotes the whole expression that it changes. In a chain such as `a || b || …`, each link
/// holds all before it, so to mutate every link would take the square of the memory. Of expressions
/// with more bytes than this, only `MOST_LONG_NESTED` inside one another are mutated.
const LONG_EXPRESSION: usize = 2048;
const MOST_LONG_NESTED: u32 = 8;

/// Seeds the mutants of a function.
pub(crate) fn function(seeding: &mut Seeding, editor: &mut Editor, id: FunctionId) {
    let function = &editor.krate[id];
    let item = Item {
        declared: &function.declared,
        parent: function.parent,
        function: Some(id),
        code: range(&function.body),
    };
    match seeding.enter(editor, item) {
        Some(seeder) if function.is_rule() => Walk::new(seeder).rule(&function.body),
        Some(seeder) => Walk::new(seeder).function(&function.signature, &function.body),
        None => {}
    }
}

/// Seeds the mutants of a `const` or a `static`.
pub(crate) fn constant<'k>(seeding: &mut Seeding, editor: &mut Editor<'k>, constant: &'k Constant) {
    let item = Item {
        declared: &constant.declared,
        parent: constant.parent,
        function: None,
        code: range(&constant.value),
    };
    if let Some(seeder) = seeding.enter(editor, item) {
        Walk::new(seeder).constant(&constant.value);
    }
}

struct Walk<'a, 'k> {
    seeder: Seeder<'a, 'k>,
    /// How many long expressions around the code have been mutated.
    long_nested: u32,
}

impl<'a, 'k> Walk<'a, 'k> {
    fn new(seeder: Seeder<'a, 'k>) -> Walk<'a, 'k> {
        Walk {
            seeder,
            long_nested: 0,
        }
    }

    fn function(&mut self, signature: &Signature, body: &Block) {
        // No variable is dropped between this expression and its temporaries.
        if let [Stmt::Expr(only, None)] = body.stmts.as_slice() {
            self.seeder.context.surroundings.add_scope(only);
        }

        operators::mutate_function(&mut self.seeder, signature, body);
        self.visit_block(body);
    }

    /// A macro's rule has no braces of its own, and its last expression may be needed as a value.
    fn rule(&mut self, body: &Block) {
        for statement in &body.stmts {
            match statement {
                Stmt::Expr(value, None) => self.visit_expr(value),
                _ => self.visit_stmt(statement),
            }
        }
    }

    fn constant(&mut self, value: &Expr) {
        self.at_compile_time(|walk| walk.visit_expr(value));
    }

    /// Visits code that the compiler evaluates. Each of its mutants needs a build of its own, which
    /// only a run of the crate's own tests makes.
    fn at_compile_time(&mut self, visit: impl FnOnce(&mut Self)) {
        if self.seeder.is_for_own_tests() {
            let was_constant = std::mem::replace(&mut self.seeder.context.is_constant, true);
            visit(self);
            self.seeder.context.is_constant = was_constant;
        }
    }

    /// Visits code that has these attributes, unless they keep it for tests.
    fn under(&mut self, attributes: &[Attribute], visit: impl FnOnce(&mut Self)) {
        let cfg = &self.seeder.krate.cfg;
        if cfg.is_test_only(attributes) {
            return;
        }

        let was_active = self.seeder.context.is_active;
        self.seeder.context.is_active &= cfg.keeps(attributes);
        visit(self);
        self.seeder.context.is_active = was_active;
    }

    /// Offers an expression to the operators, and says whether it is a long one that got mutants.
    fn mutate(&mut self, expr: &Expr) -> bool {
        // The mutants of these quote only a condition or an arm.
        let is_branching = matches!(expr, Expr::If(_) | Expr::While(_) | Expr::Match(_));
        let is_long = !is_branching && extent(expr).len() > LONG_EXPRESSION;
        if is_long && self.long_nested >= MOST_LONG_NESTED {
            return false;
        }

        let before = self.seeder.count();
        operators::mutate_expression(&mut self.seeder, expr);
        is_long && self.seeder.count() > before
    }

    fn visit_parts(&mut self, expr: &Expr) {
        let is_constant = self.seeder.context.is_constant;
        match expr {
            // The sign and the literal are one value: `128` alone does not fit an `i8`.
            Expr::Unary(unary) if operators::negated_literal(unary).is_some() => {}
            // The argument is a message.
            Expr::MethodCall(call) if call.method == "expect" || call.method == "expect_err" => {
                self.visit_expr(&call.receiver);
            }
            // The function's name has been offered as a part of the call.
            Expr::Call(call) if matches!(*call.func, Expr::Path(_)) => {
                for argument in &call.args {
                    self.visit_expr(argument);
                }
            }
            Expr::Array(table) if is_constant && table.elems.len() > LONGEST_TABLE => {}
            Expr::Const(inline) => self.at_compile_time(|walk| walk.visit_block(&inline.block)),
            // A closure in a constant is called at run time.
            Expr::Closure(closure) if is_constant => {
                self.seeder.context.is_constant = false;
                self.visit_expr(&closure.body);
                self.seeder.context.is_constant = true;
            }
            _ => visit::visit_expr(self, expr),
        }
    }
}

impl Visit<'_> for Walk<'_, '_> {
    repok_source::skip_constant_code!();

    fn visit_block(&mut self, block: &Block) {
        if self.seeder.krate.edition >= 2024
            && let Some(tail) = syntax::tail_of(block)
        {
            self.seeder.context.surroundings.add_scope(tail);
        }
        if let Some((_, others)) = block.stmts.split_last() {
            self.seeder
                .context
                .surroundings
                .enter_inner_statements(others);
        }
        operators::mutate_block(&mut self.seeder, block);
        visit::visit_block(self, block);
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        // To find a statement's attributes is slow, and few have any.
        let attributes = if self.seeder.text(statement).starts_with('#') {
            syntax::attributes_of(statement)
        } else {
            Vec::new()
        };

        self.under(&attributes, |walk| match statement {
            Stmt::Item(syn::Item::Const(item)) => walk.constant(&item.expr),
            Stmt::Item(syn::Item::Static(item)) => walk.constant(&item.expr),
            _ => {
                walk.seeder.context.surroundings.enter_statement(statement);
                operators::mutate_statement(&mut walk.seeder, statement);
                visit::visit_stmt(walk, statement);
            }
        });
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.under(&arm.attrs, |walk| {
            operators::mutate_arm(&mut walk.seeder, arm);
            visit::visit_arm(walk, arm);
        });
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        // In `S { a }`, the expression is also the name of the field.
        if field.colon_token.is_some() {
            self.under(&field.attrs, |walk| walk.visit_expr(&field.expr));
        }
    }

    fn visit_item_fn(&mut self, nested: &syn::ItemFn) {
        if nested.sig.constness.is_some() {
            self.at_compile_time(|walk| walk.function(&nested.sig, &nested.block));
        } else {
            self.function(&nested.sig, &nested.block);
        }
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let context = &mut self.seeder.context;
        let starts_host = context.host.is_none() && must_stay_whole(expr);
        if starts_host {
            let range = extent(expr);
            let switching = if range.len() > LONGEST_HOST {
                Switching::Impossible
            } else {
                context.surroundings.switching(expr)
            };
            context.host = Some(Switched { range, switching });
        }
        context
            .operands
            .extend(operands(expr).into_iter().map(extent));
        context.surroundings.enter_expression(expr);
        context.watched.enter(expr, &context.surroundings);

        let nesting = u32::from(self.mutate(expr));
        self.long_nested += nesting;
        self.visit_parts(expr);
        self.long_nested -= nesting;

        if starts_host {
            self.seeder.context.host = None;
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        // A panic's arguments are its message. A debug assertion checks the code, as a checker
        // does.
        if syntax::is_debug_assertion(call) || syntax::is_panic(call) {
            return;
        }

        // Messages, format strings and the targets of `write!` are left alone.
        let arguments = syntax::macro_expressions(call);
        let name = syntax::last_segment(&call.path);
        for (position, argument) in arguments.iter().enumerate() {
            let is_mutated = match name.as_str() {
                "assert" => position < 1,
                "assert_eq" | "assert_ne" => position < 2,
                "write" | "writeln" => position >= 2,
                "format" | "format_args" => position >= 1,
                "print" | "println" | "eprint" | "eprintln" => position >= 1,
                _ => true,
            };
            if is_mutated {
                self.visit_expr(argument);
            }
        }
    }
}

/// The parts of an expression that an operator, a cast or a method call holds on to.
fn operands(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Binary(binary) if !syntax::is_assignment(&binary.op) => {
            vec![&binary.left, &binary.right]
        }
        Expr::Unary(unary) => vec![&unary.expr],
        Expr::Cast(cast) => vec![&cast.expr],
        Expr::Reference(reference) => vec![&reference.expr],
        Expr::MethodCall(call) => vec![&call.receiver],
        _ => Vec::new(),
    }
}

/// Whether a `match` in place of a part of the expression would change the unmutated program.
fn must_stay_whole(expr: &Expr) -> bool {
    match expr {
        // `&[1, 2]` lives for ever, because it is a constant. With a `match` in it, it would not
        // be.
        Expr::Reference(reference) => is_constant(&reference.expr),
        // The literal in `0xFFFF_FFFF as u64` is a `u64`. In a `match`, it would be an `i32`.
        Expr::Cast(cast) => is_bare_literal(&cast.expr),
        _ => false,
    }
}

/// Whether an expression looks like a constant. A name is taken for one if it starts with a
/// capital.
fn is_constant(expr: &Expr) -> bool {
    match without_parentheses(expr) {
        Expr::Lit(_) => true,
        Expr::Path(path) => syntax::last_segment(&path.path).starts_with(char::is_uppercase),
        Expr::Unary(unary) => is_constant(&unary.expr),
        Expr::Cast(cast) => is_constant(&cast.expr),
        Expr::Reference(reference) => is_constant(&reference.expr),
        Expr::Repeat(repeat) => is_constant(&repeat.expr),
        Expr::Binary(binary) => is_constant(&binary.left) && is_constant(&binary.right),
        Expr::Array(array) => array.elems.iter().all(is_constant),
        Expr::Tuple(tuple) => tuple.elems.iter().all(is_constant),
        Expr::Call(call) => is_constant(&call.func) && call.args.iter().all(is_constant),
        Expr::Struct(record) => record.fields.iter().all(|field| is_constant(&field.expr)),
        Expr::Range(bounds) => {
            bounds.start.as_deref().is_none_or(is_constant)
                && bounds.end.as_deref().is_none_or(is_constant)
        }
        _ => false,
    }
}

/// Whether an expression is a literal with only signs, parentheses and blocks around it.
fn is_bare_literal(expr: &Expr) -> bool {
    match without_parentheses(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => is_bare_literal(&unary.expr),
        Expr::Block(syn::ExprBlock { block, .. }) | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
            syntax::tail_of(block).is_some_and(is_bare_literal)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(code: &str) -> Expr {
        syn::parse_str(code).unwrap()
    }

    #[test]
    fn a_sign_a_cast_and_a_method_call_each_hold_on_to_one_operand() {
        for code in ["-a", "a as u8", "a.f(b)"] {
            assert_eq!(operands(&parsed(code)), [&parsed("a")], "{code}");
        }
    }

    #[test]
    fn a_borrowed_constant_and_a_cast_literal_stay_whole() {
        for code in [
            "&(1 as u8)",
            "&[0; 4]",
            "&(0..N)",
            "-1 as u8",
            "({ f(); 1 }) as u8",
        ] {
            assert!(must_stay_whole(&parsed(code)), "{code}");
        }
        for code in ["&(n as u8)", "&[n; 4]", "&(n..4)", "({ 1; n }) as u8"] {
            assert!(!must_stay_whole(&parsed(code)), "{code}");
        }
    }
}
