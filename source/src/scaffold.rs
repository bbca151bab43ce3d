//! The edits that every build needs: step counting, and room for calls into the runtime.

use crate::patch::{Form, Patch, Site, SiteId, Suspicion};
use crate::syntax::{self, MacroInput, block_start, range};
use crate::{Crate, Declaration, FunctionId, ModuleId, ROOT, RUNTIME, form};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use syn::visit::{self, Visit};

/// A patch under construction, with the crate that it edits.
pub struct Editor<'a> {
    pub krate: &'a Crate,
    pub patch: Patch,
    /// Whether the crate is built for its own tests. Code that `cfg` seems to remove is then edited too, since cargo
    /// may build it in several ways.
    pub is_for_own_tests: bool,
    unconst: BTreeMap<FunctionId, SiteId>,
    exposed: BTreeSet<(crate::FileId, usize)>,
}

impl<'a> Editor<'a> {
    /// Starts a patch in which every function counts its steps.
    pub fn new(krate: &'a Crate) -> Editor<'a> {
        Editor::start(krate, false)
    }

    /// The same, for a crate that keeps its `main`. `first` is the number of its first site at run time.
    pub fn for_own_tests(krate: &'a Crate, first: u32) -> Editor<'a> {
        let mut editor = Editor::start(krate, true);
        editor.patch.first = first;
        editor
    }

    fn start(krate: &'a Crate, is_for_own_tests: bool) -> Editor<'a> {
        let (patch, unconst, exposed) = Default::default();
        let mut editor = Editor {
            krate,
            patch,
            is_for_own_tests,
            unconst,
            exposed,
        };
        // What tests do to themselves is not counted, so a loop in one is ended by the steps of what it calls.
        let is_edited = |&id: &FunctionId| {
            if is_for_own_tests {
                krate.is_product(id)
            } else {
                krate[id].declared.is_active
            }
        };
        for id in krate.function_ids().filter(is_edited) {
            let function = &krate[id];
            if let Some(keyword) = &function.signature.constness {
                let site = Site::new(function.declared.file, range(keyword), vec![form![]]);
                let site = Site {
                    suspicion: Suspicion::Unconst(function.declared.name.clone()),
                    ..site
                };
                editor.unconst.insert(id, editor.patch.add(site));
            }
            if !is_for_own_tests
                && function.parent.is_none()
                && function.declared.module == ROOT
                && function.declared.name == "main"
            {
                editor.patch.add(Site::new(
                    function.declared.file,
                    range(&function.signature.ident),
                    vec![form!["__repok_main"]],
                ));
            }
            let mut scaffold = Scaffold {
                editor: &mut editor,
                function: id,
            };
            scaffold.count_step(&function.body);
            scaffold.visit_block(&function.body);
        }
        editor
    }

    /// A site in a function's body. It goes if the function has to stay `const`.
    pub fn site(&self, function: FunctionId, at: Range<usize>, forms: Vec<Form>) -> Site {
        let crate::Function { declared, body, .. } = &self.krate[function];
        let scope = declared.offset..body.brace_token.span.close().byte_range().end;
        Site {
            scope: Some(scope),
            requires: self.unconst.get(&function).copied(),
            ..Site::new(declared.file, at, forms)
        }
    }

    /// Puts a statement first in a function. It stays when the function's other sites are removed.
    pub fn on_entry(&mut self, function: FunctionId, forms: Vec<Form>) -> SiteId {
        let site = self.site(function, block_start(&self.krate[function].body), forms);
        self.patch.add(Site {
            scope: None,
            ..site
        })
    }

    /// Adds items at the end of a module. Each form is one way to write them.
    pub fn append(&mut self, module: ModuleId, forms: impl IntoIterator<Item = String>) -> SiteId {
        let site = self.appended(module, forms);
        self.patch.add(site)
    }

    pub fn appended(&self, module: ModuleId, forms: impl IntoIterator<Item = String>) -> Site {
        let (file, end) = self.krate[module].end;
        // At the end of a file, the last line may be a comment.
        let gap = if end == self.krate[file].text.len() {
            "\n"
        } else {
            " "
        };
        Site::new(
            file,
            end..end,
            forms.into_iter().map(|items| form![gap, items]).collect(),
        )
    }

    /// Lets code in the module `from` name an item, by widening its visibility and that of its modules.
    pub fn expose(&mut self, declared: &Declaration, from: ModuleId) {
        let krate = self.krate;
        let modules = krate
            .ancestors(declared.module)
            .filter(|&module| module != ROOT)
            .map(|module| &krate[module].declared);
        for declared in [declared].into_iter().chain(modules) {
            let is_visible = declared.is_public
                || krate
                    .ancestors(from)
                    .any(|module| module == declared.module);
            if !is_visible && self.exposed.insert((declared.file, declared.offset)) {
                // This goes before any other insertion at the same place, which is the start of the item.
                self.patch.add(Site::new(
                    declared.file,
                    declared.visibility.clone(),
                    vec![form!["pub(crate) "]],
                ));
            }
        }
    }
}

struct Scaffold<'a, 'b> {
    editor: &'a mut Editor<'b>,
    function: FunctionId,
}

impl Scaffold<'_, '_> {
    fn add(&mut self, at: Range<usize>, form: Form) {
        let site = self.editor.site(self.function, at, vec![form]);
        self.editor.patch.add(Site {
            scope: None,
            ..site
        });
    }

    fn count_step(&mut self, block: &syn::Block) {
        self.add(
            block_start(block),
            form![format!("{RUNTIME}::steps::step();")],
        );
    }
}

impl Visit<'_> for Scaffold<'_, '_> {
    crate::skip_constant_code!();

    fn visit_item_fn(&mut self, nested: &syn::ItemFn) {
        if nested.sig.constness.is_none() {
            self.count_step(&nested.block);
            self.visit_block(&nested.block);
        }
    }

    fn visit_expr(&mut self, expr: &syn::Expr) {
        match expr {
            syn::Expr::Loop(syn::ExprLoop { body, .. })
            | syn::Expr::While(syn::ExprWhile { body, .. })
            | syn::Expr::ForLoop(syn::ExprForLoop { body, .. }) => self.count_step(body),
            // A closure can be the body of a loop in the standard library.
            syn::Expr::Closure(closure) => {
                let body = range(&closure.body);
                self.add(
                    body.clone(),
                    form![format!("{{ {RUNTIME}::steps::step(); ("), body, ") }"],
                );
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let MacroInput::Expressions(arguments) = syntax::macro_input(call) else {
            return;
        };
        let whole = range(call);
        // An assertion without a message prints its condition, which other sites are about to rewrite.
        if let ([condition], "assert" | "debug_assert") = (
            arguments.as_slice(),
            syntax::last_segment(&call.path).as_str(),
        ) {
            let message = format!(
                "assertion failed: {}",
                self.editor.krate[self.editor.krate[self.function].declared.file]
                    .excerpt(condition)
            );
            self.add(
                range(condition),
                form![range(condition), format!(", \"{{}}\", {message:?}")],
            );
        }
        if syntax::is_debug_assertion(call) {
            self.add(
                whole.clone(),
                form![
                    format!("{{ let _repok = {RUNTIME}::switch::unwatched(); "),
                    whole,
                    "; }"
                ],
            );
        }
        arguments
            .iter()
            .for_each(|argument| self.visit_expr(argument));
    }
}
