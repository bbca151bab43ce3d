//! Puts a probe on every decision, and lists the outcomes that the probes can report.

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

#[derive(Default)]
pub struct Decisions {
    pub outcomes: Vec<Outcome>,
    /// That of each outcome.
    pub functions: Vec<FunctionId>,
    sites: Vec<(SiteId, Location)>,
}

impl Decisions {
    pub fn probe(editor: &mut Editor, functions: &BTreeSet<FunctionId>) -> Decisions {
        let mut decisions = Decisions::default();
        decisions.add(editor, functions);
        decisions
    }

    /// Probes more functions, which may be another crate's.
    pub fn add(&mut self, editor: &mut Editor, functions: &BTreeSet<FunctionId>) {
        let krate = editor.krate;
        let takes_all = editor.is_for_own_tests;
        for &function in functions
            .iter()
            .filter(|&&id| takes_all || krate[id].declared.is_active)
        {
            let file = &krate[krate[function].declared.file];
            Prober {
                editor,
                decisions: self,
                function,
                file,
            }
            .visit_block(&krate[function].body);
            self.functions.resize(self.outcomes.len(), function);
        }
    }

    /// Gives each function one more outcome, which is that it was entered.
    pub fn add_entries(&mut self, editor: &mut Editor, functions: &BTreeSet<FunctionId>) {
        let krate = editor.krate;
        for &function in functions {
            editor.on_entry(function, vec![form![took(self.outcomes.len())]]);
            let (location, text) = (
                krate.location(&krate[function].declared),
                format!("`{}` is called", krate.short_name(function)),
            );
            self.outcomes.push(Outcome {
                location,
                text,
                operand: false,
            });
            self.functions.push(function);
        }
    }

    /// Where a probe had to be rolled back, so that its decision tells no tests apart.
    pub fn lost(&self, patch: &Patch) -> Vec<Location> {
        self.sites
            .iter()
            .filter(|(site, _)| !patch.is_present(*site))
            .map(|(_, location)| location.clone())
            .collect()
    }
}

struct Prober<'a, 'b> {
    editor: &'a mut Editor<'b>,
    decisions: &'a mut Decisions,
    function: FunctionId,
    file: &'a File,
}

fn took(outcome: usize) -> String {
    format!("{RUNTIME}::probe::took({outcome});")
}

impl Prober<'_, '_> {
    /// Adds outcomes for the code in `at`, and returns the number of the first.
    fn outcomes(&mut self, at: Range<usize>, operand: bool, texts: &[&str]) -> usize {
        let (location, code) = (
            self.file.location(at.start),
            syntax::squeezed(&self.file.text[at]),
        );
        let code: String = if code.len() > 72 {
            code.chars().take(70).chain(['…']).collect()
        } else {
            code
        };
        let outcome = |text: &&str| Outcome {
            location: location.clone(),
            text: format!("`{code}` {text}"),
            operand,
        };
        self.decisions.outcomes.extend(texts.iter().map(outcome));
        self.decisions.outcomes.len() - texts.len()
    }

    fn add(&mut self, at: Range<usize>, form: Form) {
        let location = self.file.location(at.start);
        let site = self.editor.site(self.function, at, vec![form]);
        self.decisions
            .sites
            .push((self.editor.patch.add(site), location));
    }

    fn on_entering(&mut self, at: Range<usize>, outcome: usize, after: String) {
        self.add(
            at.clone(),
            form![format!("{{ {} ", took(outcome)), at, format!(" }}{after}")],
        );
    }

    fn through(&mut self, probe: &str, at: Range<usize>, first: usize) {
        self.add(
            at.clone(),
            form![format!("{RUNTIME}::probe::{probe}({first}, "), at, ")"],
        );
    }

    fn operand(&mut self, operand: &Expr) {
        let is_logical = matches!(syntax::without_parentheses(operand), Expr::Binary(inner) if matches!(inner.op, BinOp::And(_) | BinOp::Or(_)));
        if !is_logical && !matches!(operand, Expr::Let(_)) {
            let first = self.outcomes(range(operand), true, &["is true", "is false"]);
            self.through("branch", range(operand), first);
        }
    }
}

impl Visit<'_> for Prober<'_, '_> {
    repok_source::skip_constant_code!();

    fn visit_expr(&mut self, expr: &Expr) {
        const BRANCHES: [&str; 2] = ["holds", "does not hold"];
        match expr {
            Expr::If(branch) => {
                let first = self.outcomes(range(&branch.cond), false, &BRANCHES);
                let missing_else = format!(" else {{ {} }}", took(first + 1));
                self.on_entering(
                    range(&branch.then_branch),
                    first,
                    if branch.else_branch.is_none() {
                        missing_else
                    } else {
                        String::new()
                    },
                );
                if let Some((_, otherwise)) = &branch.else_branch {
                    self.on_entering(range(otherwise), first + 1, String::new());
                }
            }
            Expr::While(round) => {
                let (condition, body) = (range(&round.cond), range(&round.body));
                let first = self.outcomes(condition.clone(), false, &BRANCHES);
                let (enter, leave) = (
                    format!(" {{ {} ", took(first)),
                    format!(" }} else {{ {} break; }} }}", took(first + 1)),
                );
                self.add(
                    range(&round.while_token).start..body.end,
                    form!["loop { if ", condition, enter, body, leave],
                );
            }
            Expr::ForLoop(round) => {
                let first = self.outcomes(
                    range(&round.expr),
                    false,
                    &["gives another item", "is used up"],
                );
                self.through("rounds", range(&round.expr), first);
            }
            Expr::Loop(round) => {
                let outcome = self.outcomes(range(&round.loop_token), false, &["goes round"]);
                self.on_entering(range(&round.body), outcome, String::new());
            }
            Expr::Match(choice) => {
                for arm in &choice.arms {
                    let outcome = self.outcomes(
                        range(&arm.pat).start..range(&arm.fat_arrow_token).end,
                        false,
                        &["is taken"],
                    );
                    self.on_entering(range(&arm.body), outcome, String::new());
                }
            }
            Expr::Try(attempt) => {
                let first = self.outcomes(range(attempt), false, &["goes on", "returns"]);
                self.through("attempt", range(&attempt.expr), first);
            }
            Expr::Closure(closure) => {
                let outcome = self.outcomes(range(closure), false, &["is called"]);
                // As a statement, a body that starts with a block would end there.
                self.add(
                    range(&closure.body),
                    form![
                        format!("{{ {} (", took(outcome)),
                        range(&closure.body),
                        ") }"
                    ],
                );
            }
            Expr::Binary(both) if matches!(both.op, BinOp::And(_) | BinOp::Or(_)) => {
                self.operand(&both.left);
                self.operand(&both.right);
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        if let Some(syn::LocalInit {
            expr,
            diverge: Some((_, otherwise)),
            ..
        }) = &local.init
        {
            let first = self.outcomes(
                range(&local.let_token).start..range(expr).end,
                false,
                &["matches", "does not match"],
            );
            self.on_entering(range(otherwise), first + 1, String::new());
            let end = range(&local.semi_token);
            self.add(end.clone(), form![end, took(first)]);
        }
        visit::visit_local(self, local);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if syntax::is_debug_assertion(call) {
            return;
        }
        let arguments = syntax::macro_expressions(call);
        if let ([attempted], "try" | "r#try") = (
            arguments.as_slice(),
            syntax::last_segment(&call.path).as_str(),
        ) {
            let first = self.outcomes(range(call), false, &["goes on", "returns"]);
            self.through("attempt", range(attempted), first);
        }
        arguments
            .iter()
            .for_each(|argument| self.visit_expr(argument));
    }
}
