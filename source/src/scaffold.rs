//! Starts a patch with the edits that every build needs, and helps to add others.
//!
//! - Every function, loop and closure counts a *step*. A hang is told by too many steps, which
//!   unlike a clock does not depend on the machine's load.
//! - A `const fn` loses its `const`, since it could not call the runtime otherwise. If the compiler
//!   turns out to need it at compile time, it gets its `const` back. In a worker it then loses its
//!   other sites, and under a crate's own tests they call a part of the runtime that is `const` too.
//! - `assert!` keeps its message and `column!` its value, and `debug_assert!` runs with the mutants
//!   turned off.

use crate::ids::{FileId, FunctionId, MacroCodeId, ModuleId, ROOT};
use crate::items::{Declaration, MacroPart, Module};
use crate::krate::Crate;
use crate::patch::{Form, Patch, Piece, Site, SiteId, Suspicion};
use crate::syntax::{self, block_start, range};
use crate::{RUNTIME, form};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use syn::Expr;
use syn::visit::{self, Visit};

/// In bytes. A longer condition is printed over several lines, and then is better quoted as it was
/// written.
const LONGEST_PRINTED: usize = 70;

/// The code of such a macro is compiled in crates that cannot name the runtime, as doctests are.
const EXPORTED: MacroPart = MacroPart::Rule { is_exported: true };

/// A patch under construction, with the crate that it edits.
pub struct Editor<'a> {
    pub krate: &'a Crate,
    pub patch: Patch,
    /// Whether the crate is built for its own tests. Code that `cfg` seems to remove is then edited
    /// too, since cargo may build it in several ways.
    pub is_for_own_tests: bool,
    /// For each `const fn`, the site that removes its `const`.
    const_removals: BTreeMap<FunctionId, SiteId>,
    /// For the code of each macro, the site that all sites in it require.
    macro_sites: BTreeMap<MacroCodeId, SiteId>,
    /// The items whose visibility has been widened, by the place of their names.
    exposed: BTreeSet<(FileId, usize)>,
}

impl<'a> Editor<'a> {
    /// Starts the patch of a worker, which has a `main` of repok's.
    pub fn new(krate: &'a Crate) -> Editor<'a> {
        let mut editor = Editor::empty(krate);
        for id in krate
            .function_ids()
            .filter(|&id| krate[id].declared.is_active && !krate[id].declared.is_expanded)
        {
            editor.remove_const(id);
            editor.rename_if_main(id);
            editor.edit_body(id);
        }
        editor
    }

    /// Starts the patch of a crate that runs its own tests. `first` is the number of its first site
    /// at run time.
    pub fn for_own_tests(krate: &'a Crate, first: u32) -> Editor<'a> {
        let mut editor = Editor::empty(krate);
        editor.is_for_own_tests = true;
        editor.patch.first = first;
        editor.prepare_macros();

        // Test code counts no steps. A loop in a test is ended by the steps of what it calls.
        for id in krate.function_ids().filter(|&id| krate.is_product(id)) {
            editor.remove_const(id);
            editor.edit_body(id);
        }
        editor
    }

    /// A site in a function's body, which is still to be added to the patch. It may be blamed for any
    /// error in the function. It has no forms if those bytes of a macro cannot be edited.
    pub fn site(&self, function: FunctionId, at: Range<usize>, mut forms: Vec<Form>) -> Site {
        let krate = self.krate;
        let declared = &krate[function].declared;
        let can_write = |piece: &Piece| match piece {
            Piece::Source(bytes) => krate.can_edit(declared, bytes),
            _ => true,
        };
        forms.retain(|form| krate.can_edit(declared, &at) && form.iter().all(can_write));

        if declared
            .in_macro
            .is_some_and(|id| krate[id].part == EXPORTED)
        {
            for piece in forms.iter_mut().flatten() {
                *piece = piece.with_runtime(&format!("$crate::{RUNTIME}"));
            }
        }

        let closing_brace = krate[function].body.brace_token.span.close();
        let mut site = Site {
            scope: Some(declared.offset..closing_brace.byte_range().end),
            ..Site::new(declared.file, at, forms)
        };
        let const_removal = self.const_removals.get(&function).copied();
        if self.is_for_own_tests {
            site.requires = declared.in_macro.map(|id| self.macro_sites[&id]);
            site.const_removal = const_removal;
        } else {
            site.requires = const_removal;
        }
        site
    }

    /// Puts a statement first in a function. It stays when the function's other sites are removed.
    pub fn on_entry(&mut self, function: FunctionId, forms: Vec<Form>) -> SiteId {
        self.add_lasting(function, block_start(&self.krate[function].body), forms)
    }

    /// Adds items at the end of a module. Each form is one way to write them.
    pub fn append(&mut self, module: ModuleId, forms: impl IntoIterator<Item = String>) -> SiteId {
        let site = self.appended(module, forms);
        self.patch.add(site)
    }

    /// The site that [`append`](Self::append) would add.
    pub fn appended(&self, module: ModuleId, forms: impl IntoIterator<Item = String>) -> Site {
        let Module { file, end, .. } = self.krate[module];
        // The last line of a file may be a comment. Anywhere else, a new line would move the rest.
        let is_end_of_file = end == self.krate[file].text.len();
        let gap = if is_end_of_file { "\n" } else { " " };

        let forms = forms.into_iter().map(|items| form![gap, items]).collect();
        Site::new(file, end..end, forms)
    }

    /// Lets code in the module `from` name an item, by widening its visibility and that of its
    /// modules.
    pub fn expose(&mut self, item: &Declaration, from: ModuleId) {
        let krate = self.krate;
        for declared in std::iter::once(item).chain(krate.modules_around(item)) {
            let is_visible = declared.is_public
                || declared.is_expanded
                || krate
                    .ancestors(from)
                    .any(|module| module == declared.module);
            if !is_visible && self.exposed.insert((declared.file, declared.offset)) {
                let visibility = declared.visibility.clone();
                let forms = vec![form!["pub(crate) "]];
                self.patch.add(Site::new(declared.file, visibility, forms));
            }
        }
    }

    fn empty(krate: &'a Crate) -> Editor<'a> {
        Editor {
            krate,
            patch: Patch::default(),
            is_for_own_tests: false,
            const_removals: BTreeMap::new(),
            macro_sites: BTreeMap::new(),
            exposed: BTreeSet::new(),
        }
    }

    fn prepare_macros(&mut self) {
        let krate = self.krate;
        for id in krate.macro_code_ids() {
            let name = krate[id].name.clone();
            let bytes = krate[id].bytes.clone();
            let site = Site {
                suspicion: Suspicion::Macro {
                    name,
                    bytes: bytes.clone(),
                },
                ..Site::new(krate[id].file, bytes.start..bytes.start, vec![form![]])
            };
            self.macro_sites.insert(id, self.patch.add(site));
        }

        if krate.macro_code.iter().any(|code| code.part == EXPORTED) {
            self.append(
                ROOT,
                [format!("#[doc(hidden)] pub extern crate {RUNTIME};")],
            );
        }
    }

    fn remove_const(&mut self, id: FunctionId) {
        let declared = &self.krate[id].declared;
        if let Some(keyword) = &self.krate[id].signature.constness {
            // An error could not be traced to a function by a name such as `$name`.
            let can_remove = declared.in_macro.is_none() || !declared.name.contains('$');
            let forms = Vec::from_iter(can_remove.then(Vec::new));
            let site = Site {
                suspicion: Suspicion::Unconst(declared.name.clone()),
                ..Site::new(declared.file, range(keyword), forms)
            };
            self.const_removals.insert(id, self.patch.add(site));
        }
    }

    /// Makes room for the worker's `main`.
    fn rename_if_main(&mut self, id: FunctionId) {
        let function = &self.krate[id];
        let declared = &function.declared;
        if function.parent.is_none() && declared.module == ROOT && declared.name == "main" {
            let name = range(&function.signature.ident);
            let forms = vec![form!["__repok_main"]];
            self.patch.add(Site::new(declared.file, name, forms));
        }
    }

    fn edit_body(&mut self, function: FunctionId) {
        let body = &self.krate[function].body;
        let is_rule = self.krate[function].is_rule();
        let mut scaffold = Scaffold {
            editor: self,
            function,
        };
        if !is_rule {
            scaffold.count_step(body);
        }
        scaffold.visit_block(body);
    }

    /// Adds a site that has no scope, and so is not removed for errors that no site explains.
    fn add_lasting(&mut self, function: FunctionId, at: Range<usize>, forms: Vec<Form>) -> SiteId {
        let mut site = self.site(function, at, forms);
        site.scope = None;
        self.patch.add(site)
    }
}

impl Crate {
    /// Whether a line of a patched file can hold only items that were [appended](Editor::append).
    /// It is past the file's end, or has nothing but the brace that closes a module.
    pub fn is_appended(&self, path: &str, line: u32) -> bool {
        let Some(id) = self.file_ids().find(|&id| self[id].path == path) else {
            return false;
        };
        let file = &self[id];
        let line = line as usize;

        let mut modules = self.modules.iter().filter(|module| module.file == id);
        match file.text.lines().nth(line.saturating_sub(1)) {
            None => true,
            Some(text) => {
                text.trim() == "}"
                    && modules.any(|module| {
                        module.end < file.text.len() && file.line_of(module.end) == line
                    })
            }
        }
    }
}

/// Adds the scaffolding inside one function.
struct Scaffold<'a, 'b> {
    editor: &'a mut Editor<'b>,
    function: FunctionId,
}

impl Scaffold<'_, '_> {
    fn count_step(&mut self, block: &syn::Block) {
        let step = format!("{RUNTIME}::steps::step();");
        self.add(block_start(block), form![step]);
    }

    /// A closure can be the body of a loop in the standard library.
    fn count_closure_step(&mut self, closure: &syn::ExprClosure) {
        let body = range(&closure.body);
        let opening = format!("{{ {RUNTIME}::steps::step(); (");
        self.add(body.clone(), form![opening, body, ") }"]);
    }

    /// An assertion without a message prints its condition, which other sites are about to rewrite.
    /// That would fail a test with `#[should_panic(expected = …)]`, so the message is spelt out.
    fn keep_message(&mut self, condition: &Expr) {
        let krate = self.editor.krate;
        let file = &krate[krate[self.function].declared.file];
        let written = file.excerpt(condition);

        // In a macro's rule, the message has what the call gives for each variable.
        if krate[self.function].declared.in_macro.is_some() && written.contains('$') {
            let tokens = crate::outline::tokens(&file.text[range(condition)]);
            let arguments = format!(", \"assertion failed: {{}}\", stringify!({tokens})");
            return self.add(range(condition), form![range(condition), arguments]);
        }

        let printed = syntax::as_printed(condition).filter(|text| text.len() <= LONGEST_PRINTED);
        let message = format!("assertion failed: {}", printed.unwrap_or(written));

        let arguments = format!(", \"{{}}\", {message:?}");
        self.add(range(condition), form![range(condition), arguments]);
    }

    /// Edits keep the line of each token, but not its column.
    fn keep_column(&mut self, call: &syn::Macro) {
        let krate = self.editor.krate;
        let mut macros = krate.macros.iter();
        let is_in_macro = krate[self.function].declared.in_macro.is_some();
        if is_in_macro || macros.any(|item| item.defines.as_deref() == Some("column")) {
            return;
        }

        let file = &krate[krate[self.function].declared.file];
        let column = file.location(range(call).start).column;
        self.add(range(call), form![format!("{column}u32")]);
    }

    fn run_unmutated(&mut self, call: &syn::Macro) {
        let opening = format!("{{ let _repok = {RUNTIME}::switch::unwatched(); ");
        self.add(range(call), form![opening, range(call), "; }"]);
    }

    fn add(&mut self, at: Range<usize>, form: Form) {
        self.editor.add_lasting(self.function, at, vec![form]);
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

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Loop(syn::ExprLoop { body, .. })
            | Expr::While(syn::ExprWhile { body, .. })
            | Expr::ForLoop(syn::ExprForLoop { body, .. }) => self.count_step(body),
            Expr::Closure(closure) => self.count_closure_step(closure),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = syntax::last_segment(&call.path);
        if name == "column" && call.tokens.is_empty() {
            return self.keep_column(call);
        }

        let arguments = syntax::macro_expressions(call);
        if matches!(name.as_str(), "assert" | "debug_assert")
            && let [condition] = arguments.as_slice()
        {
            self.keep_message(condition);
        }
        if syntax::is_debug_assertion(call) {
            self.run_unmutated(call);
        }

        for argument in &arguments {
            self.visit_expr(argument);
        }
    }
}
