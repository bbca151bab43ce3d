//! Finds the conjunctions of a checker, and lets a search run their clauses in any order.
//!
//! The sooner a checker rejects, the fewer fields it has read and the more candidates are skipped.
//! So the order of its clauses can change the size of a search many times over.
//!
//! A conjunction is the list of checkers, an `&&` that a checker returns, or a run of statements
//! that can only reject. It becomes a loop that asks the runtime which clause has each turn:
//!
//! ```text
//! assert!(a);                    for turn in 0..2 {
//! assert!(b);      becomes           match at(1, turn) { 0 => assert!(a), 1 => assert!(b) }
//!                                }
//! ```
//!
//! Clauses that could pass anything to each other through a local variable are left as they are.

use crate::subject::Subject;
use quote::ToTokens;
use repok_model::clauses::{MAX_CLAUSES, MAX_CONJUNCTIONS};
use repok_source::patch::{Form, Patch, SiteId};
use repok_source::scaffold::Editor;
use repok_source::syntax::{self, identifiers, one_line, range};
use repok_source::{FunctionId, RUNTIME, form};
use std::collections::BTreeSet;
use std::ops::Range;
use syn::visit::Visit;
use syn::{BinOp, Expr, Stmt};

/// The conjunctions of a subject, in the order of their numbers at run time.
#[derive(Default)]
pub struct Conjunctions(Vec<Conjunction>);

struct Conjunction {
    /// The first conjunction is the list of checkers, which the glue runs. It has no site.
    site: Option<SiteId>,
    /// The text of each clause.
    clauses: Vec<String>,
}

impl Conjunctions {
    /// Rewrites the conjunctions in the checkers of the subject's type.
    pub fn add(editor: &mut Editor, subject: &Subject) -> Conjunctions {
        let mut names = Vec::new();
        let mut functions = BTreeSet::new();
        for &number in &subject.inputs[0].checkers {
            names.push(subject.checkers[number].name.clone());
            functions.insert(subject.checkers[number].function);
        }
        if names.len() > MAX_CLAUSES {
            names.clear();
        }

        let mut conjunctions = vec![Conjunction {
            site: None,
            clauses: names,
        }];
        let krate = editor.krate;
        for function in functions {
            let mut finder = Finder {
                editor,
                conjunctions: &mut conjunctions,
                function,
                changing: changing_variables(&krate[function]),
            };
            finder.search_block(&krate[function].body);
        }
        Conjunctions(conjunctions)
    }

    /// The text of each conjunction's clauses. One that did not compile has none.
    pub fn clauses(&self, patch: &Patch) -> Vec<&[String]> {
        let conjunctions = self.0.iter();
        conjunctions
            .map(|conjunction| match conjunction.site {
                Some(site) if !patch.is_present(site) => &[],
                _ => conjunction.clauses.as_slice(),
            })
            .collect()
    }
}

/// What the clauses of a conjunction are.
#[derive(Clone, Copy)]
enum Kind {
    /// The operands of `&&`.
    Operands,
    /// Statements that either reject or do nothing.
    Statements,
}

/// Finds and rewrites the conjunctions of one checker.
struct Finder<'a, 'b> {
    editor: &'a mut Editor<'b>,
    conjunctions: &'a mut Vec<Conjunction>,
    function: FunctionId,
    /// The local variables that can change, or that hold something which can.
    changing: BTreeSet<String>,
}

impl Finder<'_, '_> {
    /// Searches a block whose value is the checker's.
    fn search_block(&mut self, block: &syn::Block) {
        let both_reject = |a: &Stmt, b: &Stmt| self.only_rejects(a) && self.only_rejects(b);
        let runs: Vec<&[Stmt]> = block.stmts.chunk_by(both_reject).collect();
        for run in runs {
            self.add(run.iter().map(range).collect(), Kind::Statements);
        }

        if let Some(Stmt::Expr(value, None)) = block.stmts.last() {
            self.search_value(value);
        }
    }

    /// Searches an expression whose value is the checker's.
    fn search_value(&mut self, expr: &Expr) {
        match syntax::without_parentheses(expr) {
            Expr::Block(inner) => self.search_block(&inner.block),
            Expr::Unsafe(inner) => self.search_block(&inner.block),
            Expr::Match(choice) => {
                for arm in &choice.arms {
                    self.search_value(&arm.body);
                }
            }
            Expr::If(branch) => {
                self.search_block(&branch.then_branch);
                if let Some((_, otherwise)) = &branch.else_branch {
                    self.search_value(otherwise);
                }
            }
            value => {
                let operands = operands_of_and(value);
                if operands.iter().all(|operand| self.is_independent(operand)) {
                    self.add(operands.into_iter().map(range).collect(), Kind::Operands);
                }
            }
        }
    }

    /// Whether code neither jumps nor names a variable through which it could affect other code.
    fn is_independent(&self, code: &impl ToTokens) -> bool {
        words(code).iter().all(|word| {
            let jumps = matches!(word.as_str(), "return" | "break" | "continue");
            !jumps && !self.changing.contains(word)
        })
    }

    /// Whether all that a statement can do for the checker is to reject.
    fn only_rejects(&self, statement: &Stmt) -> bool {
        match statement {
            Stmt::Macro(call) if call.attrs.is_empty() && call.semi_token.is_some() => {
                syntax::last_segment(&call.mac.path).contains("assert") && self.is_independent(call)
            }
            // A call whose result is unused is there for its assertions, or for its `?`.
            Stmt::Expr(call @ (Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_)), Some(_)) => {
                self.is_independent(call)
            }
            Stmt::Expr(Expr::If(guard), _)
                if guard.else_branch.is_none() && guard.attrs.is_empty() =>
            {
                self.is_independent(&guard.cond) && is_rejection(&guard.then_branch)
            }
            _ => false,
        }
    }

    /// Rewrites a conjunction, if it has an order to choose and the runtime has room for it.
    fn add(&mut self, clauses: Vec<Range<usize>>, kind: Kind) {
        let number = self.conjunctions.len();
        if !(2..=MAX_CLAUSES).contains(&clauses.len()) || number >= MAX_CONJUNCTIONS {
            return;
        }

        let whole = clauses[0].start..clauses[clauses.len() - 1].end;
        let form = in_any_order(number, &clauses, kind);
        let site = self.editor.site(self.function, whole, vec![form]);

        let krate = self.editor.krate;
        let source = &krate[krate[self.function].declared.file].text;
        let text_of = |clause: Range<usize>| syntax::squeezed(&source[clause]);
        self.conjunctions.push(Conjunction {
            site: Some(self.editor.patch.add(site)),
            clauses: clauses.into_iter().map(text_of).collect(),
        });
    }
}

/// The loop that runs the clauses of the conjunction `number` in the order that the runtime gives.
fn in_any_order(number: usize, clauses: &[Range<usize>], kind: Kind) -> Form {
    let turns = format!("for __turn in 0..{}", clauses.len());
    let choice = format!("match {RUNTIME}::clauses::at({number}, __turn)");

    let mut arms = Form::new();
    for (position, clause) in clauses.iter().cloned().enumerate() {
        arms.extend(match kind {
            Kind::Operands => form![format!("{position} => ("), clause, "),"],
            Kind::Statements => form![format!("{position} => {{ "), clause, " }"],
        });
    }

    match kind {
        Kind::Operands => {
            let open = format!("({{ let mut __holds = true; {turns} {{ __holds = {choice} {{");
            let close = "_ => true }; if !__holds { break; } } __holds })";
            [form![open], arms, form![close]].concat()
        }
        Kind::Statements => {
            let open = format!("{turns} {{ {choice} {{");
            [form![open], arms, form!["_ => {} } }"]].concat()
        }
    }
}

/// The operands of `a && b && c` in order. Any other expression is its own only operand.
fn operands_of_and(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Binary(binary) if matches!(binary.op, BinOp::And(_)) => {
            let mut operands = operands_of_and(&binary.left);
            operands.push(&binary.right);
            operands
        }
        _ => vec![expr],
    }
}

/// Whether a block does nothing but reject.
fn is_rejection(block: &syn::Block) -> bool {
    let [only] = block.stmts.as_slice() else {
        return false;
    };
    let text = one_line(only);
    let rejections = ["return false", "return Err", "panic !"];
    rejections.iter().any(|start| text.starts_with(start))
}

fn changing_variables(function: &repok_source::Function) -> BTreeSet<String> {
    let mut finder = ChangingVariables::default();
    finder.visit_signature(&function.signature);
    finder.visit_block(&function.body);
    finder.names
}

/// Collects the local variables that can change, going by the words in their declarations.
#[derive(Default)]
struct ChangingVariables {
    names: BTreeSet<String>,
}

impl Visit<'_> for ChangingVariables {
    fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
        if name.mutability.is_some() {
            self.names.insert(name.ident.to_string());
        }
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let words = words(local);
        let is_assigned_later = local.init.is_none();
        let is_mutable = words.iter().any(|word| {
            word == "mut" || word.ends_with("Cell") || word.starts_with("Atomic") || word == "Mutex"
        });
        let uses_changing = !words.is_disjoint(&self.names);
        if is_assigned_later || is_mutable || uses_changing {
            identifiers(local.pat.to_token_stream(), &mut self.names);
        }
        syn::visit::visit_local(self, local);
    }
}

fn words(code: &impl ToTokens) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    identifiers(code.to_token_stream(), &mut words);
    words
}
