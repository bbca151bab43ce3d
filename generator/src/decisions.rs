//! Puts a probe on every decision, and lists the outcomes that the probes can report.
//!
//! Outcomes are numbered in the order in which they are met, and a probe reports that number:
//!
//! ```text
//! if a < b { x }     becomes     if a < b { took(4); { x } } else { took(5); }
//! ```
//!
//! Where the way that is taken has no block of its own, as with `?`, the value passes through a
//! function of the runtime. That is given the number of the first outcome, and reports it or the
//! next one.
//!
//! Some criteria want another [`Detail`]. Each of those has a module here, and gives outcomes too.

mod combinations;
mod comparisons;
mod statements;

pub use combinations::{Combination, Condition};

use repok_model::Location;
use repok_model::values::Outcome;
use repok_source::patch::{Form, Patch, SiteId};
use repok_source::scaffold::Editor;
use repok_source::syntax::{self, range};
use repok_source::{File, FunctionId, RUNTIME, form};
use std::collections::BTreeSet;
use std::ops::Range;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr};

/// The outcomes of the condition of an `if` or a `while`.
const CONDITION: [&str; 2] = ["holds", "does not hold"];

/// What the outcomes of a build are.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Decisions,
    /// The decisions, and each combination of their operands.
    Combinations,
    Statements,
    Comparisons,
}

#[derive(Default)]
pub struct Decisions {
    pub outcomes: Vec<Outcome>,
    /// The function that each outcome is in.
    pub functions: Vec<FunctionId>,
    /// Empty unless the detail is [`Detail::Combinations`].
    pub conditions: Vec<Condition>,
    probes: Vec<Probe>,
}

struct Probe {
    /// `None` if the code is of a sort that cannot be probed.
    site: Option<SiteId>,
    location: Location,
}

impl Decisions {
    pub fn probe(editor: &mut Editor, functions: &BTreeSet<FunctionId>) -> Decisions {
        let mut decisions = Decisions::default();
        decisions.add(editor, functions, Detail::Decisions);
        decisions
    }

    /// Probes more functions, which may be another crate's.
    pub fn add(&mut self, editor: &mut Editor, functions: &BTreeSet<FunctionId>, detail: Detail) {
        let krate = editor.krate;
        for &function in functions {
            let definition = &krate[function];
            if !definition.declared.is_active && !editor.is_for_own_tests {
                continue;
            }

            let mut prober = Prober {
                editor,
                decisions: self,
                function,
                file: &krate[definition.declared.file],
                detail,
                inner_formulas: Vec::new(),
            };
            prober.visit_block(&definition.body);
        }
    }

    /// Gives each function one more outcome, which is that it was entered.
    pub fn add_entries(&mut self, editor: &mut Editor, functions: &BTreeSet<FunctionId>) {
        let krate = editor.krate;
        for &function in functions {
            let outcome = Outcome {
                location: krate.location(&krate[function].declared),
                text: format!("`{}` is called", krate.short_name(function)),
                operand: false,
            };
            editor.on_entry(function, vec![form![took(self.outcomes.len())]]);
            self.push(function, outcome);
        }
    }

    /// Where a probe had to be rolled back, so that its decision tells no tests apart.
    pub fn lost(&self, patch: &Patch) -> Vec<Location> {
        self.probes
            .iter()
            .filter(|probe| !probe.site.is_some_and(|site| patch.is_present(site)))
            .map(|probe| probe.location.clone())
            .collect()
    }

    fn push(&mut self, function: FunctionId, outcome: Outcome) {
        self.outcomes.push(outcome);
        self.functions.push(function);
    }
}

/// Probes the decisions of one function.
struct Prober<'a, 'b> {
    editor: &'a mut Editor<'b>,
    decisions: &'a mut Decisions,
    function: FunctionId,
    file: &'a File,
    detail: Detail,
    /// The parts of the conditions whose combinations have been probed. They are no conditions themselves.
    inner_formulas: Vec<Range<usize>>,
}

impl Prober<'_, '_> {
    fn probe_decision(&mut self, expr: &Expr) {
        match expr {
            Expr::If(branch) => self.probe_if(branch),
            Expr::While(while_loop) => self.probe_while(while_loop),
            Expr::ForLoop(for_loop) => self.probe_for(for_loop),
            Expr::Loop(endless) => self.probe_loop(endless),
            Expr::Match(choice) => self.probe_match(choice),
            Expr::Try(attempt) => self.probe_try(range(attempt), &attempt.expr),
            Expr::Closure(closure) => self.probe_closure(closure),
            Expr::Binary(binary) if is_logical(expr) && self.detail == Detail::Decisions => {
                self.probe_operand(&binary.left);
                self.probe_operand(&binary.right);
            }
            _ => {}
        }
    }

    fn probes_decisions(&self) -> bool {
        matches!(self.detail, Detail::Decisions | Detail::Combinations)
    }

    fn probe_if(&mut self, branch: &syn::ExprIf) {
        let holds = self.add_outcomes(range(&branch.cond), &CONDITION);
        let fails = holds + 1;
        self.note_single_operand(&branch.cond, holds);

        let then = range(&branch.then_branch);
        if let Some((_, otherwise)) = &branch.else_branch {
            self.on_entering(then, holds);
            self.on_entering(syntax::extent(otherwise), fails);
        } else {
            let open = format!("{{ {} ", took(holds));
            let close = format!(" }} else {{ {} }}", took(fails));
            self.wrap(then, &open, &close);
        }
    }

    /// A `while` has no place for code that runs when its condition fails, and the condition may be
    /// a `let`, which cannot be wrapped. So it becomes a `loop` around an `if`.
    fn probe_while(&mut self, while_loop: &syn::ExprWhile) {
        let condition = range(&while_loop.cond);
        let holds = self.add_outcomes(condition.clone(), &CONDITION);
        let fails = holds + 1;
        self.note_single_operand(&while_loop.cond, holds);

        let body = range(&while_loop.body);
        let whole = range(&while_loop.while_token).start..body.end;
        let enter = format!(" {{ {} ", took(holds));
        let leave = format!(" }} else {{ {} break; }} }}", took(fails));
        self.add(whole, form!["loop { if ", condition, enter, body, leave]);
    }

    fn probe_for(&mut self, for_loop: &syn::ExprForLoop) {
        let items = range(&for_loop.expr);
        let first = self.add_outcomes(items.clone(), &["gives another item", "is used up"]);
        self.pass_through("rounds", items, first);
    }

    fn probe_loop(&mut self, endless: &syn::ExprLoop) {
        let outcome = self.add_outcomes(range(&endless.loop_token), &["goes round"]);
        self.on_entering(range(&endless.body), outcome);
    }

    fn probe_match(&mut self, choice: &syn::ExprMatch) {
        for arm in &choice.arms {
            let head = range(&arm.pat).start..range(&arm.fat_arrow_token).end;
            let outcome = self.add_outcomes(head, &["is taken"]);
            self.on_entering(range(&arm.body), outcome);
        }
    }

    /// Probes `attempted?` or `try!(attempted)`, which stands at `whole`.
    fn probe_try(&mut self, whole: Range<usize>, attempted: &Expr) {
        let first = self.add_outcomes(whole, &["goes on", "returns"]);
        self.pass_through("attempt", range(attempted), first);
    }

    fn probe_closure(&mut self, closure: &syn::ExprClosure) {
        let outcome = self.add_outcomes(range(closure), &["is called"]);

        // Without the parentheses, a body that starts with a block would end with that block.
        let open = format!("{{ {} (", took(outcome));
        self.wrap(range(&closure.body), &open, ") }");
    }

    /// Probes one side of `&&` or `||`. A side that is such an expression itself gets no probe,
    /// since its own sides do.
    fn probe_operand(&mut self, operand: &Expr) {
        if is_logical(syntax::without_parentheses(operand)) || matches!(operand, Expr::Let(_)) {
            return;
        }

        let first = self.add_outcomes(range(operand), &["is true", "is false"]);
        for outcome in &mut self.decisions.outcomes[first..] {
            outcome.operand = true;
        }
        self.pass_through("branch", range(operand), first);
    }

    /// Probes `let pattern = value else { otherwise };`.
    fn probe_let_else(&mut self, local: &syn::Local, value: &Expr, otherwise: &Expr) {
        let head = range(&local.let_token).start..range(value).end;
        let matches = self.add_outcomes(head, &["matches", "does not match"]);
        self.on_entering(range(otherwise), matches + 1);

        let semicolon = range(&local.semi_token);
        self.add(semicolon.clone(), form![semicolon, took(matches)]);
    }

    /// Adds an outcome for each thing that the code `at` can do, and gives the first one's number.
    ///
    /// The runtime's probes take the first of two outcomes for true, or for going on, so the
    /// descriptions must be in that order.
    fn add_outcomes(&mut self, at: Range<usize>, descriptions: &[&str]) -> usize {
        let first = self.decisions.outcomes.len();
        let location = self.file.location(at.start);
        let code = shortened(&self.file.text[at]);
        for description in descriptions {
            let outcome = Outcome {
                location: location.clone(),
                text: format!("`{code}` {description}"),
                operand: false,
            };
            self.decisions.push(self.function, outcome);
        }
        first
    }

    /// Reports an outcome before the code `at` runs.
    fn on_entering(&mut self, at: Range<usize>, outcome: usize) {
        self.wrap(at, &format!("{{ {} ", took(outcome)), " }");
    }

    /// Hands the value `at` to a function of the runtime's module `probe`, which gives it back.
    fn pass_through(&mut self, function: &str, at: Range<usize>, first: usize) {
        self.wrap(at, &format!("{RUNTIME}::probe::{function}({first}, "), ")");
    }

    fn wrap(&mut self, at: Range<usize>, open: &str, close: &str) {
        self.add(at.clone(), form![open, at, close]);
    }

    fn add(&mut self, at: Range<usize>, form: Form) {
        self.add_ladder(at, vec![form]);
    }

    /// Adds a probe that is written in the first of these forms that compiles.
    fn add_ladder(&mut self, at: Range<usize>, forms: Vec<Form>) {
        let location = self.file.location(at.start);
        let site = self.editor.site(self.function, at, forms);
        let site = Some(self.editor.patch.add(site));
        self.decisions.probes.push(Probe { site, location });
    }
}

impl Visit<'_> for Prober<'_, '_> {
    repok_source::skip_constant_code!();

    fn visit_expr(&mut self, expr: &Expr) {
        match self.detail {
            Detail::Decisions => self.probe_decision(expr),
            Detail::Combinations => {
                self.probe_decision(expr);
                self.probe_combinations(expr);
            }
            Detail::Statements => self.probe_bare_bodies(expr),
            Detail::Comparisons => self.probe_comparison(expr),
        }
        visit::visit_expr(self, expr);
    }

    fn visit_stmt(&mut self, statement: &syn::Stmt) {
        if self.detail == Detail::Statements {
            self.probe_statement(statement);
        }
        visit::visit_stmt(self, statement);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        if self.probes_decisions()
            && let Some(init) = &local.init
            && let Some((_, otherwise)) = &init.diverge
        {
            self.probe_let_else(local, &init.expr, otherwise);
        }
        visit::visit_local(self, local);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        // A debug assertion checks the code around it, and is no part of what that code decides.
        if syntax::is_debug_assertion(call) {
            return;
        }

        let arguments = syntax::macro_expressions(call);
        let name = syntax::last_segment(&call.path);
        if let ("try" | "r#try", [attempted]) = (name.as_str(), arguments.as_slice())
            && self.probes_decisions()
        {
            self.probe_try(range(call), attempted);
        }
        for argument in &arguments {
            self.visit_expr(argument);
        }
    }
}

/// The statement that reports an outcome.
fn took(outcome: usize) -> String {
    format!("{RUNTIME}::probe::took({outcome});")
}

fn is_logical(expr: &Expr) -> bool {
    matches!(expr, Expr::Binary(binary) if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)))
}

/// Code on one line, cut to a length that suits a message.
fn shortened(code: &str) -> String {
    const LONGEST_WHOLE_BYTES: usize = 72;
    const KEPT_CHARACTERS: usize = 70;

    let code = syntax::squeezed(code);
    if code.len() <= LONGEST_WHOLE_BYTES {
        return code;
    }
    code.chars().take(KEPT_CHARACTERS).chain(['…']).collect()
}
