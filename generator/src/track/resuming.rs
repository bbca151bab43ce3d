//! Prepares a checker's functions to be left in the middle, and continued from there.
//!
//! To try the next value of a field, the search does not run the checker from the top. It restores
//! the stack and the heap as they were when that field was first read. Two things are in the way:
//!
//! - State outside the stack and the heap, such as a `static mut`, would not be restored. A
//!   function that uses any says so on entry, and the search then reruns the checker instead.
//! - A checker that rejects by a panic would unwind, which is many times slower than the rest of
//!   its run. So its assertions end the run just before they would panic.

use repok_source::patch::Form;
use repok_source::scaffold::Editor;
use repok_source::syntax::{self, range};
use repok_source::{Crate, FunctionId, RUNTIME, form};
use std::collections::BTreeSet;
use std::ops::Range;
use syn::visit::Visit;

/// These take a lock, or buffer what they are given.
const OUTPUT: [&str; 7] = [
    "print", "println", "eprint", "eprintln", "dbg", "stdout", "stderr",
];
/// A static whose declaration holds one of these can change. `ref` is that of `lazy_static!`.
const SIGNS_OF_CHANGE: [&str; 8] = [
    "mut ", "ref ", "Atomic", "Cell", "Lazy", "Lock", "Mutex", "Once",
];

/// The names that stand for state which no snapshot holds.
pub(super) struct OutsideState {
    names: BTreeSet<String>,
}

impl OutsideState {
    pub(super) fn of(krate: &Crate) -> OutsideState {
        let mut names: BTreeSet<String> = OUTPUT.map(String::from).into();

        // Statics stand inside macros and functions too, so they are looked for in the text.
        for file in &krate.files {
            let after_keywords = file.text.split("static ").skip(1);
            names.extend(after_keywords.filter_map(changing_static).map(String::from));
        }
        OutsideState { names }
    }
}

/// Prepares one function, and gives the name of the outside state that it uses, if it uses any.
pub(super) fn prepare(
    editor: &mut Editor,
    function: FunctionId,
    state: &OutsideState,
) -> Option<String> {
    let body = &editor.krate[function].body;
    let mut words = BTreeSet::new();
    syntax::identifiers(quote::quote!(#body), &mut words);

    let used = words.intersection(&state.names).next().cloned();
    if used.is_some() {
        let report = format!("{RUNTIME}::read::unresumable({});", function.0);
        editor.on_entry(function, vec![form![report]]);
    }

    Assertions { editor, function }.visit_block(body);
    used
}

/// Given the text after a `static`, the name that it declares, if that static can change.
fn changing_static(text: &str) -> Option<&str> {
    let (declaration, _value) = text.split_once('=')?;
    let (before_type, _type) = declaration.split_once(':')?;
    let name = before_type.split_whitespace().last()?;

    // The word may as well have been a `'static`, and what follows that is not in upper case.
    let is_static = !name.contains(char::is_lowercase);
    let mut signs = SIGNS_OF_CHANGE.iter();
    let can_change = signs.any(|sign| declaration.contains(sign));
    (is_static && can_change).then_some(name)
}

/// Makes the assertions and panics of a function reject the candidate first.
struct Assertions<'a, 'b> {
    editor: &'a mut Editor<'b>,
    function: FunctionId,
}

impl Assertions<'_, '_> {
    fn add(&mut self, at: Range<usize>, form: Form) {
        let site = self.editor.site(self.function, at, vec![form]);
        self.editor.patch.add(site);
    }

    /// `assert!(a)` becomes `assert!(reject::unless(a))`.
    fn wrap_condition(&mut self, condition: Range<usize>) {
        let open = format!("{RUNTIME}::reject::unless(");
        self.add(condition.clone(), form![open, condition, ")"]);
    }

    /// `assert_eq!(a, b)` becomes `assert_by!(assert_eq == a, b)`.
    fn replace_comparison(&mut self, call: &syn::Macro, name: &str, operator: &str) {
        let path = range(&call.path);
        let delimiter = call.delimiter.span().open().byte_range();
        let form = form![
            format!("{RUNTIME}::assert_by"),
            path.end..delimiter.end,
            format!("{name} {operator} ")
        ];
        self.add(path.start..delimiter.end, form);
    }

    /// `panic!()` becomes `({ reject::now(); panic!() })`.
    fn precede_panic(&mut self, call: Range<usize>) {
        let open = format!("({{ {RUNTIME}::reject::now(); ");
        self.add(call.clone(), form![open, call, " })"]);
    }
}

impl Visit<'_> for Assertions<'_, '_> {
    repok_source::skip_constant_code!();

    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = syntax::last_segment(&call.path);
        let arguments = syntax::macro_expressions(call);
        let mut macros = self.editor.krate.macros.iter();
        let is_redefined = macros.any(|item| item.defines.as_ref() == Some(&name));

        if !is_redefined {
            match (name.trim_start_matches("debug_"), arguments.first()) {
                ("assert", Some(condition)) => self.wrap_condition(range(condition)),
                ("assert_eq", Some(_)) => self.replace_comparison(call, "assert_eq", "=="),
                ("assert_ne", Some(_)) => self.replace_comparison(call, "assert_ne", "!="),
                _ if syntax::is_panic(call) => self.precede_panic(range(call)),
                _ => {}
            }
        }

        for argument in &arguments {
            self.visit_expr(argument);
        }
    }
}
