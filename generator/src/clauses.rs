//! Finds the conjunctions of a checker, and lets a search run their clauses in any order.
//!
//! A conjunction is the list of checkers, an `&&` that a checker returns, or a run of statements that only reject.
//! Clauses that can pass anything to each other through a local variable are left as they are.

use crate::subject::Subject;
use repok_model::clauses::{MAX_CLAUSES, MAX_CONJUNCTIONS};
use repok_source::patch::{Form, Patch, SiteId};
use repok_source::scaffold::Editor;
use repok_source::syntax::{self, identifiers, one_line, range};
use repok_source::{FunctionId, RUNTIME, form};
use std::collections::BTreeSet;
use std::ops::Range;
use syn::visit::Visit;
use syn::{BinOp, Expr, Stmt};

/// The first is the list of checkers, which has no site.
#[derive(Default)]
pub struct Conjunctions(Vec<(Option<SiteId>, Vec<String>)>);

impl Conjunctions {
    pub fn add(editor: &mut Editor, subject: &Subject) -> Conjunctions {
        let checkers = || {
            subject.inputs[0]
                .checkers
                .iter()
                .map(|&number| &subject.checkers[number])
        };
        let listed = checkers()
            .map(|checker| checker.name.clone())
            .filter(|_| checkers().count() <= MAX_CLAUSES);
        let mut conjunctions = Conjunctions(vec![(None, listed.collect())]);
        let krate = editor.krate;
        for function in checkers()
            .map(|checker| checker.function)
            .collect::<BTreeSet<_>>()
        {
            let mut changing = Changing::default();
            changing.visit_signature(&krate[function].signature);
            changing.visit_block(&krate[function].body);
            let mut finder = Finder {
                editor,
                conjunctions: &mut conjunctions,
                function,
                changing: changing.0,
            };
            finder.block(&krate[function].body);
        }
        conjunctions
    }

    /// The text of each conjunction's clauses. One that did not compile has none.
    pub fn clauses(&self, patch: &Patch) -> Vec<&[String]> {
        let is_built = |site: &Option<SiteId>| site.is_none_or(|site| patch.is_present(site));
        self.0
            .iter()
            .map(|(site, clauses)| if is_built(site) { &clauses[..] } else { &[] })
            .collect()
    }
}

/// The local variables that can change, or that hold something which can.
#[derive(Default)]
struct Changing(BTreeSet<String>);

impl Visit<'_> for Changing {
    fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
        self.0
            .extend(name.mutability.map(|_| name.ident.to_string()));
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let words = words(local);
        let can_change = |word: &String| {
            word == "mut" || word.ends_with("Cell") || word.starts_with("Atomic") || word == "Mutex"
        };
        if local.init.is_none() || words.iter().any(can_change) || !words.is_disjoint(&self.0) {
            identifiers(quote::ToTokens::to_token_stream(&local.pat), &mut self.0);
        }
        syn::visit::visit_local(self, local);
    }
}

fn words(node: &impl quote::ToTokens) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    identifiers(node.to_token_stream(), &mut words);
    words
}

struct Finder<'a, 'b> {
    editor: &'a mut Editor<'b>,
    conjunctions: &'a mut Conjunctions,
    function: FunctionId,
    changing: BTreeSet<String>,
}

impl Finder<'_, '_> {
    /// A block whose value is the checker's.
    fn block(&mut self, block: &syn::Block) {
        for run in block
            .stmts
            .chunk_by(|a, b| self.only_rejects(a) && self.only_rejects(b))
            .collect::<Vec<_>>()
        {
            self.add(run.iter().map(range).collect(), false);
        }
        if let Some(Stmt::Expr(value, None)) = block.stmts.last() {
            self.value(value);
        }
    }

    fn value(&mut self, expr: &Expr) {
        match syntax::without_parentheses(expr) {
            Expr::Block(inner) => self.block(&inner.block),
            Expr::Unsafe(inner) => self.block(&inner.block),
            Expr::Match(choice) => choice.arms.iter().for_each(|arm| self.value(&arm.body)),
            Expr::If(branch) => {
                self.block(&branch.then_branch);
                branch
                    .else_branch
                    .iter()
                    .for_each(|(_, otherwise)| self.value(otherwise));
            }
            mut rest => {
                let mut clauses = Vec::new();
                while let Expr::Binary(syn::ExprBinary {
                    left,
                    op: BinOp::And(_),
                    right,
                    ..
                }) = rest
                {
                    clauses.insert(0, &**right);
                    rest = left;
                }
                clauses.insert(0, rest);
                if clauses.iter().all(|clause| self.is_pure(clause)) {
                    self.add(clauses.into_iter().map(range).collect(), true);
                }
            }
        }
    }

    fn is_pure(&self, node: &impl quote::ToTokens) -> bool {
        words(node).iter().all(|word| {
            !matches!(word.as_str(), "return" | "break" | "continue")
                && !self.changing.contains(word)
        })
    }

    fn only_rejects(&self, statement: &Stmt) -> bool {
        match statement {
            Stmt::Macro(call) if call.attrs.is_empty() && call.semi_token.is_some() => {
                syntax::last_segment(&call.mac.path).contains("assert") && self.is_pure(call)
            }
            Stmt::Expr(expr @ (Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_)), Some(_)) => {
                self.is_pure(expr)
            }
            Stmt::Expr(Expr::If(guard), _)
                if guard.else_branch.is_none() && guard.attrs.is_empty() =>
            {
                let exit = if let [only] = &guard.then_branch.stmts[..] {
                    one_line(only)
                } else {
                    String::new()
                };
                self.is_pure(&guard.cond)
                    && ["return false", "return Err", "panic !"]
                        .iter()
                        .any(|start| exit.starts_with(start))
            }
            _ => false,
        }
    }

    fn add(&mut self, clauses: Vec<Range<usize>>, are_operands: bool) {
        let (number, count) = (self.conjunctions.0.len(), clauses.len());
        if !(2..=MAX_CLAUSES).contains(&count) || number >= MAX_CONJUNCTIONS {
            return;
        }
        let choice = format!("match {RUNTIME}::clauses::at({number}, __turn) {{");
        let (open, close) = match are_operands {
            true => (
                format!(
                    "({{ let mut __holds = true; for __turn in 0..{count} {{ __holds = {choice}"
                ),
                "_ => true }; if !__holds { break; } } __holds })",
            ),
            false => (
                format!("for __turn in 0..{count} {{ {choice}"),
                "_ => {} } }",
            ),
        };
        let (before, after) = if are_operands {
            ("(", "),")
        } else {
            ("{ ", " }")
        };
        let arms = clauses
            .iter()
            .zip(0..)
            .flat_map(|(clause, n)| form![format!("{n} => {before}"), clause.clone(), after]);
        let form: Form = form![open]
            .into_iter()
            .chain(arms)
            .chain(form![close])
            .collect();
        let site = self.editor.site(
            self.function,
            clauses[0].start..clauses[count - 1].end,
            vec![form],
        );
        let text = &self.editor.krate[self.editor.krate[self.function].declared.file].text;
        let texts = clauses
            .into_iter()
            .map(|clause| syntax::squeezed(&text[clause]))
            .collect();
        self.conjunctions
            .0
            .push((Some(self.editor.patch.add(site)), texts));
    }
}
