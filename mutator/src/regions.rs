//! Finds the parts of a function that serve one purpose, such as the arguments of a call.
//!
//! It goes by names, and is only for choosing which mutants to make or to show.

use crate::Seeded;
use repok_source::syntax::{self, last_segment, range};
use repok_source::{Crate, FunctionId};
use std::collections::HashMap;
use std::ops::Range;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Pat, Stmt};

/// A condition with one of these is the same in every test on one machine.
const PLATFORM_FACTS: [&str; 4] = ["align_of", "cfg !", "needs_drop", "size_of"];
/// What is called where a program cannot go on.
const LAST_RESORTS: [&str; 4] = [
    "abort",
    "handle_alloc_error",
    "unreachable",
    "unreachable_unchecked",
];

/// What some code is part of.
#[derive(Clone, PartialEq)]
pub(crate) enum Purpose {
    /// It is a call of the function, the method or the macro of this name, or among its arguments.
    Call(String),
    /// It decides only whether calls of these names are made.
    Guard(Vec<String>),
    /// It is the value of the variable of this name.
    Variable(String),
    /// It is the item of `[item; n]` or `vec![item; n]`.
    Filler,
    /// It is what an assignment or a struct's literal puts in a place.
    Stored,
    /// It is the condition of an `if` that only returns a result, or that `return` as a whole.
    EarlyResult,
    /// It is an `if` for a failed allocation, for what cannot happen, or for another platform.
    Defence,
}

struct Region {
    bytes: Range<usize>,
    purpose: Purpose,
}

/// The regions of one crate. Each function is read when it is first asked about.
pub struct Regions<'k> {
    pub krate: &'k Crate,
    by_function: HashMap<FunctionId, Vec<Region>>,
}

impl<'k> Regions<'k> {
    pub fn new(krate: &'k Crate) -> Regions<'k> {
        Regions {
            krate,
            by_function: HashMap::new(),
        }
    }

    /// The names of the calls that a mutant deletes, or in whose arguments it is.
    pub fn calls_around(&mut self, seeded: &Seeded) -> Vec<String> {
        let calls = self
            .purposes(seeded)
            .into_iter()
            .filter_map(|purpose| match purpose {
                Purpose::Call(name) => Some(name),
                _ => None,
            });
        calls.collect()
    }

    /// From the outermost in.
    pub(crate) fn purposes(&mut self, seeded: &Seeded) -> Vec<Purpose> {
        let Some(function) = seeded.function else {
            return Vec::new();
        };
        let regions = self.by_function.entry(function).or_insert_with(|| {
            let mut finder = Finder(Vec::new());
            finder.visit_block(&self.krate[function].body);
            finder.0
        });

        let is_deletion = seeded.mutant.replacement.is_empty();
        let holds = |region: &&Region| match &region.purpose {
            Purpose::Call(_) if is_deletion && region.bytes.end + 1 == seeded.bytes.end => true,
            Purpose::EarlyResult if region.bytes.end == seeded.bytes.end => is_deletion,
            _ => region.bytes.start <= seeded.bytes.start && seeded.bytes.end <= region.bytes.end,
        };
        regions
            .iter()
            .filter(holds)
            .map(|region| region.purpose.clone())
            .collect()
    }
}

struct Finder(Vec<Region>);

impl Finder {
    fn add(&mut self, bytes: Range<usize>, purpose: Purpose) {
        self.0.push(Region { bytes, purpose });
    }

    fn add_branch(&mut self, branch: &syn::ExprIf) {
        let block = branch.then_branch.brace_token.span.join().byte_range();
        let head = range(&branch.if_token).start..block.start;
        let whole = head.start..block.end;
        let calls = only_calls(&branch.then_branch);

        let condition = syntax::one_line(&branch.cond);
        let is_for_platform = PLATFORM_FACTS.iter().any(|fact| condition.contains(fact));
        if is_for_platform
            || calls
                .iter()
                .flatten()
                .any(|name| LAST_RESORTS.contains(&name.as_str()))
        {
            self.add(whole.clone(), Purpose::Defence);
        }

        if let Some(calls) = calls.filter(|_| branch.else_branch.is_none()) {
            self.add(whole, Purpose::Guard(calls));
        }
        if let [statement @ Stmt::Expr(Expr::Return(exit), _)] = &branch.then_branch.stmts[..]
            && !exit.expr.as_deref().is_some_and(is_refusal)
        {
            self.add(head, Purpose::EarlyResult);
            // A change inside the result is no part of it.
            let end = range(statement).end;
            self.add(end..end, Purpose::EarlyResult);
        }
    }
}

impl Visit<'_> for Finder {
    fn visit_expr(&mut self, expr: &Expr) {
        let brackets = match expr {
            Expr::Call(call) => Some(call.paren_token),
            Expr::MethodCall(call) => Some(call.paren_token),
            _ => None,
        };
        if let (Some(brackets), Some(name)) = (brackets, called(expr)) {
            self.add(brackets.span.join().byte_range(), Purpose::Call(name));
        }

        match expr {
            Expr::If(branch) => self.add_branch(branch),
            Expr::Assign(assignment) => self.add(range(&assignment.right), Purpose::Stored),
            Expr::Struct(literal) => self.add(
                literal.brace_token.span.join().byte_range(),
                Purpose::Stored,
            ),
            Expr::Repeat(repeat) => self.add(range(&repeat.expr), Purpose::Filler),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let pattern = match &local.pat {
            Pat::Type(typed) => &typed.pat,
            other => other,
        };
        if let (Pat::Ident(name), Some(value)) = (pattern, &local.init) {
            let bytes = range(&value.eq_token).end..range(&local.semi_token).start;
            self.add(bytes, Purpose::Variable(name.ident.to_string()));
        }
        visit::visit_local(self, local);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = last_segment(&call.path);
        let arguments = syntax::macro_expressions(call);
        let is_repeated = name == "vec" && call.tokens.to_string().contains(';');
        self.add(
            call.delimiter.span().join().byte_range(),
            Purpose::Call(name),
        );

        if is_repeated && let Some(item) = arguments.first() {
            self.add(range(item), Purpose::Filler);
        }
        for argument in &arguments {
            self.visit_expr(argument);
        }
    }
}

/// The last name of what an expression calls.
fn called(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Call(call) => match &*call.func {
            Expr::Path(function) => Some(last_segment(&function.path)),
            _ => None,
        },
        Expr::MethodCall(call) => Some(call.method.to_string()),
        Expr::Macro(call) => Some(last_segment(&call.mac.path)),
        _ => None,
    }
}

/// What each statement calls, if all are calls.
fn only_calls(block: &Block) -> Option<Vec<String>> {
    let calls = block.stmts.iter().map(|statement| match statement {
        Stmt::Expr(expr, _) => called(expr),
        Stmt::Macro(call) => Some(last_segment(&call.mac.path)),
        _ => None,
    });
    calls.collect()
}

/// Whether a result says that there is none. The code after such a `return` seldom gives the same.
fn is_refusal(result: &Expr) -> bool {
    let code = syntax::one_line(result);
    code == "None" || code.contains("Err") || code.contains("err")
}
