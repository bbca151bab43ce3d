//! Prepares a checker's functions to be left in the middle: their assertions reject without a panic, and those
//! that use state outside the checker's stack and heap say so.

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
/// A static whose declaration holds one of these can change.
const CHANGING: [&str; 8] = [
    "mut ", "ref ", "Atomic", "Cell", "Lazy", "Lock", "Mutex", "Once",
];

/// The names that stand for state which no snapshot holds.
pub(super) struct State(BTreeSet<String>);

impl State {
    pub(super) fn of(krate: &Crate) -> State {
        // Statics stand inside macros and functions too, so this goes by the text.
        let statics = krate
            .files
            .iter()
            .flat_map(|file| file.text.split("static ").skip(1));
        let declarations = statics.filter_map(|rest| Some(rest.split_once('=')?.0));
        let changing = declarations.filter(|text| CHANGING.iter().any(|word| text.contains(word)));
        let names = changing.filter_map(|text| text.split_once(':')?.0.split_whitespace().last());
        let is_constant_case = |name: &&str| !name.contains(char::is_lowercase);
        State(
            names
                .filter(is_constant_case)
                .chain(OUTPUT)
                .map(String::from)
                .collect(),
        )
    }
}

/// Gives the name of the state that the function uses, if it uses any.
pub(super) fn prepare(editor: &mut Editor, function: FunctionId, state: &State) -> Option<String> {
    let (body, mut words) = (&editor.krate[function].body, BTreeSet::new());
    syntax::identifiers(quote::ToTokens::to_token_stream(body), &mut words);
    let used = words.intersection(&state.0).next().cloned();
    if used.is_some() {
        editor.on_entry(
            function,
            vec![form![format!(
                "{RUNTIME}::read::unresumable({});",
                function.0
            )]],
        );
    }
    Assertions { editor, function }.visit_block(body);
    used
}

struct Assertions<'a, 'b> {
    editor: &'a mut Editor<'b>,
    function: FunctionId,
}

impl Assertions<'_, '_> {
    fn add(&mut self, at: Range<usize>, form: Form) {
        let site = self.editor.site(self.function, at, vec![form]);
        self.editor.patch.add(site);
    }
}

impl Visit<'_> for Assertions<'_, '_> {
    repok_source::skip_constant_code!();

    fn visit_macro(&mut self, call: &syn::Macro) {
        let (name, arguments) = (
            syntax::last_segment(&call.path),
            syntax::macro_expressions(call),
        );
        let is_own = self
            .editor
            .krate
            .macros
            .iter()
            .any(|each| each.defines.as_ref() == Some(&name));
        match (name.trim_start_matches("debug_"), arguments.first()) {
            _ if is_own => {}
            ("assert", Some(condition)) => {
                self.add(
                    range(condition),
                    form![format!("{RUNTIME}::reject::unless("), range(condition), ")"],
                );
            }
            (name @ ("assert_eq" | "assert_ne"), Some(_)) => {
                let (path, open) = (range(&call.path), call.delimiter.span().open().byte_range());
                let operator = if name == "assert_eq" { "==" } else { "!=" };
                self.add(
                    path.start..open.end,
                    form![
                        format!("{RUNTIME}::assert_by"),
                        path.end..open.end,
                        format!("{name} {operator} ")
                    ],
                );
            }
            _ if syntax::is_panic(call) => {
                self.add(
                    range(call),
                    form![
                        format!("({{ {RUNTIME}::reject::now(); "),
                        range(call),
                        " })"
                    ],
                );
            }
            _ => {}
        }
        arguments
            .iter()
            .for_each(|argument| self.visit_expr(argument));
    }
}
