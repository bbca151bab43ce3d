//! Makes a site of each read in one function.

use super::Untracked;
use super::patterns::{HOLE, Reads};
use crate::glue::Glue;
use repok_source::patch::{Form, Site, SiteId, Suspicion};
use repok_source::scaffold::Editor;
use repok_source::syntax::{self, MacroInput, one_line, range};
use repok_source::{Crate, FunctionId, RUNTIME, form};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use syn::visit::{self, Visit};
use syn::{Expr, Pat};

/// A place that is moved from or changed is no part of a candidate, which is only ever shared. No other
/// error may drop a site.
const MOVED_OR_CHANGED: &[&str] = &["E0507", "E0508", "E0594", "E0596"];
/// A binding that is not a shared reference does not point into a candidate.
const NOT_A_REFERENCE: &[&str] = &["E0308", "E0507", "E0508", "E0594", "E0596"];

/// In unsafe code, these can read memory without naming a field.
const RAW_READS: &str = "read read_unaligned read_volatile transmute transmute_copy from_raw_parts copy \
    copy_nonoverlapping copy_to copy_from copy_to_nonoverlapping copy_from_nonoverlapping cast align_to add offset memcmp";
/// These see that a candidate is no ordinary value, or run where its reads cannot be followed.
const NEEDS_VALUE: [&str; 5] = [
    "strong_count",
    "weak_count",
    "catch_unwind",
    "spawn",
    "par_iter",
];

/// The names that the generated types use.
pub(super) struct Names {
    fields: BTreeSet<String>,
    variants: BTreeSet<String>,
    types: BTreeSet<String>,
    /// Whether the way to a field can lead through a choice.
    has_bases: bool,
    /// Whether a field can be assigned through a shared reference.
    is_shared: bool,
}

impl Names {
    pub(super) fn of(krate: &Crate, glue: &Glue) -> Names {
        let variants = || glue.types.iter().flat_map(|&id| krate[id].variants());
        Names {
            types: glue
                .types
                .iter()
                .map(|&id| krate[id].declared.name.clone())
                .chain(["Self".into()])
                .collect(),
            has_bases: glue.is_shared || !glue.made.is_empty(),
            is_shared: glue.is_shared,
            fields: variants()
                .flat_map(|variant| &variant.fields)
                .map(|field| field.name.clone())
                .collect(),
            variants: variants()
                .filter_map(|variant| variant.name.clone())
                .collect(),
        }
    }
}

/// Adds a function's sites, which fall back on `guard`. Says why if some of its reads cannot be tracked.
/// With `may_change`, the function may run while a routine changes the candidate, so no use of a field is harmless.
pub(super) fn track(
    editor: &mut Editor,
    function: FunctionId,
    guard: SiteId,
    names: &Names,
    may_change: bool,
) -> Option<Untracked> {
    let definition = &editor.krate[function];
    let mut tracker = Tracker {
        editor,
        function,
        guard,
        names,
        uses: HashMap::new(),
        lazy: BTreeSet::new(),
        untracked: None,
        is_unsafe: false,
        may_change,
    };
    let mut words = BTreeSet::new();
    syntax::identifiers(
        quote::ToTokens::to_token_stream(&definition.body),
        &mut words,
    );
    let is_unsafe = definition.signature.unsafety.is_some() || words.contains("unsafe");
    tracker.is_unsafe = is_unsafe;
    if let Some(name) = RAW_READS
        .split_whitespace()
        .find(|&name| is_unsafe && words.contains(name))
    {
        tracker.give_up(
            definition.declared.offset,
            format!("`{name}` can read memory without naming a field"),
        );
    }
    if let Some(name) = NEEDS_VALUE.into_iter().find(|&name| words.contains(name)) {
        tracker.give_up(
            definition.declared.offset,
            format!("`{name}` needs an ordinary value"),
        );
    }
    tracker.visit_signature(&definition.signature);
    tracker.visit_block(&definition.body);
    tracker.untracked
}

/// What the code around a place does with it.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Contents,
    /// Asks only for its length or its variant.
    Shape,
    /// Goes on to a part of it, which is read in its turn.
    Base,
    Write,
    /// Goes on to a part of it, which is written.
    WriteBase,
}

struct Tracker<'a, 'b> {
    editor: &'a mut Editor<'b>,
    function: FunctionId,
    guard: SiteId,
    names: &'a Names,
    /// The uses of the expressions about to be visited, where they are not `Contents`.
    uses: HashMap<Range<usize>, Use>,
    /// The variables that may refer to something not yet read. Reading at a namesake's use does no harm.
    lazy: BTreeSet<String>,
    untracked: Option<Untracked>,
    is_unsafe: bool,
    may_change: bool,
}

impl Tracker<'_, '_> {
    fn give_up(&mut self, offset: usize, why: String) {
        let krate = self.editor.krate;
        self.untracked.get_or_insert(Untracked {
            location: krate[krate[self.function].declared.file].location(offset),
            why,
        });
    }

    fn add(&mut self, at: Range<usize>, forms: Vec<Form>, harmless: &'static [&'static str]) {
        let (site, harmless) = (
            self.editor.site(self.function, at, forms),
            if self.may_change { &[] } else { harmless },
        );
        self.editor.patch.add(Site {
            fallback: Some(self.guard),
            harmless,
            suspicion: Suspicion::Nearby,
            ..site
        });
    }

    fn set_use(&mut self, expr: &Expr, usage: Use) {
        self.uses.insert(range(expr), usage);
    }

    fn is_lazy(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Path(path) if path.path.get_ident().is_some_and(|name| self.lazy.contains(&name.to_string())))
    }

    /// Whether a place may be part of a candidate and not yet read.
    fn is_tracked(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Field(field) => match &field.member {
                syn::Member::Named(name) => self.names.fields.contains(&name.to_string()),
                syn::Member::Unnamed(_) => true,
            },
            Expr::Index(index) => self.is_tracked(&index.expr),
            _ => self.is_lazy(expr),
        }
    }

    /// The text around a place that reads it to this depth and is the same place.
    fn read(&self, place: &Expr, depth: &str) -> (String, &'static str) {
        // The `*` keeps the type that is expected of the place from reaching the call, whose errors are harmless.
        let (star, behind) = if self.is_lazy(place) {
            ("&*", "_behind")
        } else {
            ("*", "")
        };
        let module = if self.may_change { "changing" } else { "read" };
        (
            format!("({star}{RUNTIME}::{module}::{depth}{behind}(&"),
            "))",
        )
    }

    /// The forms of a use that may change the place: as a shared one, and then as a mutable one.
    fn change_place(&mut self, place: &Expr, usage: Use) {
        let depth = match usage {
            Use::Contents | Use::Write => "contents",
            Use::Shape => "shape",
            Use::Base | Use::WriteBase => return,
        };
        let forms = [("", ""), ("_mut", "mut ")]
            .into_iter()
            .skip(usize::from(usage == Use::Write));
        let form = |(suffix, keyword)| {
            form![
                format!("(*{RUNTIME}::changing::{depth}{suffix}(&{keyword}"),
                range(place),
                "))"
            ]
        };
        self.add(range(place), forms.map(form).collect(), &[]);
    }

    /// Notes the ways to give a struct another value without naming a field that holds it.
    fn note_overwriting(&mut self, expr: &Expr, usage: Use) {
        let overwritten = format!("{RUNTIME}::changing::overwritten(&mut ");
        match expr {
            Expr::Unary(syn::ExprUnary {
                op: syn::UnOp::Deref(_),
                ..
            }) if usage == Use::Write => {
                self.add(
                    range(expr),
                    vec![form![format!("(*{overwritten}"), range(expr), "))"]],
                    &[],
                );
            }
            Expr::Call(call) if matches!(&*call.func, Expr::Path(_)) => {
                let name = one_line(&call.func);
                let count = [("swap", 2), ("replace", 1), ("take", 1)]
                    .into_iter()
                    .find(|own| name.ends_with(own.0));
                for argument in call.args.iter().take(count.map_or(0, |own| own.1)) {
                    self.add(
                        range(argument),
                        vec![form![format!("{overwritten}*"), range(argument), ")"]],
                        &[],
                    );
                }
            }
            _ => {}
        }
    }

    fn read_place(&mut self, place: &Expr, usage: Use) {
        if self.may_change && !self.is_lazy(place) {
            return self.change_place(place, usage);
        }
        let depth = match usage {
            Use::Contents => Some("contents"),
            Use::Shape => Some("shape"),
            Use::Base => self.names.has_bases.then_some("base"),
            Use::Write | Use::WriteBase if self.may_change => Some("contents"),
            Use::Write | Use::WriteBase => None,
        };
        if let Some(depth) = depth {
            let (open, close) = self.read(place, depth);
            self.add(
                range(place),
                vec![form![open, range(place), close]],
                if self.is_lazy(place) {
                    NOT_A_REFERENCE
                } else {
                    MOVED_OR_CHANGED
                },
            );
        }
    }

    /// Reads the items of a sequence as `wrapper` hands them out, or failing that all at once.
    fn read_items(
        &mut self,
        whole: Range<usize>,
        sequence: &Expr,
        wrapper: &str,
        call: Form,
        plain: (&str, Form),
    ) {
        let ((shape, close), (contents, _)) = (
            self.read(sequence, "shape"),
            self.read(sequence, "contents"),
        );
        let lazily = [
            form![
                format!("{RUNTIME}::read::{wrapper}({shape}"),
                range(sequence),
                close
            ],
            call,
            form![")"],
        ]
        .concat();
        let eagerly = [form![plain.0, contents, range(sequence), close], plain.1].concat();
        self.add(whole, vec![lazily, eagerly], &[]);
        self.set_use(sequence, Use::Base);
    }

    /// Whether a cast may give a pointer to anything but what its operand leads to, or a generated type.
    fn changes_pointee(&self, cast: &syn::ExprCast) -> bool {
        let syn::Type::Ptr(pointer) = &*cast.ty else {
            return false;
        };
        match &*pointer.elem {
            syn::Type::Infer(_) => matches!(syntax::without_parentheses(&cast.expr), Expr::Cast(_)),
            syn::Type::Path(path) => !self.names.types.contains(&syntax::last_segment(&path.path)),
            _ => true,
        }
    }

    fn method_call(&mut self, call: &syn::ExprMethodCall) {
        let rest = form![range(&call.receiver).end..range(call).end];
        let whole = range(&call.receiver).start..range(call).end;
        match call.method.to_string().as_str() {
            "len" | "is_empty" | "is_some" | "is_none" => self.set_use(&call.receiver, Use::Shape),
            "iter" | "windows" | "chunks" => {
                self.read_items(whole, &call.receiver, "each", rest.clone(), ("", rest))
            }
            // `Cell::get` takes no argument.
            "get" if call.args.is_empty() => {}
            "get" | "first" | "last" | "front" | "back" => {
                self.read_items(whole, &call.receiver, "found", rest.clone(), ("", rest))
            }
            _ => {}
        }
    }

    /// Reads what the patterns will look at in the scrutinee, before they do.
    fn matching<'p>(&mut self, scrutinee: &Expr, patterns: impl IntoIterator<Item = &'p Pat>) {
        let is_place = syntax::is_place(scrutinee);
        let by_value = is_place && !matches!(syntax::without_parentheses(scrutinee), Expr::Path(_));
        let mut reads = Reads::default();
        patterns
            .into_iter()
            .for_each(|pattern| reads.add(pattern, by_value, &self.names.variants));
        self.lazy.extend(reads.lazy);
        if reads.probes.is_empty() {
            return;
        }
        let probes = |value: &str, binding: &str| -> String {
            let read = format!(
                "{RUNTIME}::{}::contents(__part);",
                if self.may_change { "changing" } else { "read" }
            );
            reads
                .probes
                .iter()
                .map(|probe| {
                    let afresh = format!("let mut __whole = {RUNTIME}::read::afresh(__whole);");
                    format!(
                        "match {value} {{ {} => {{ {read} }} _ => {{}} }} {afresh}",
                        probe.replace(HOLE, binding)
                    )
                })
                .collect()
        };
        // Edition 2024 refuses `ref` where a binding is a reference already.
        let bindings = ["ref __part", "__part"];
        let at = range(scrutinee);
        let in_place = bindings.map(|binding| {
            form![
                "(*{ let __whole = &(",
                at.clone(),
                format!("); {} __whole }})", probes("*__whole", binding))
            ]
        });
        let moved = bindings.map(|binding| {
            form![
                "(match (",
                at.clone(),
                format!(
                    ") {{ __whole => {{ {} __whole }} }})",
                    probes("__whole", binding)
                )
            ]
        });
        self.add(
            at,
            in_place
                .into_iter()
                .filter(|_| is_place)
                .chain(moved)
                .collect(),
            &[],
        );
    }

    /// A pattern whose value cannot be probed: a parameter, or the item of a loop.
    fn binding(&mut self, pattern: &Pat) {
        let mut reads = Reads::default();
        reads.add(pattern, false, &self.names.variants);
        self.lazy.extend(reads.lazy);
        if !reads.probes.is_empty() {
            self.give_up(
                range(pattern).start,
                "this pattern copies fields out of a reference".into(),
            );
        }
    }
}

impl Visit<'_> for Tracker<'_, '_> {
    repok_source::skip_constant_code!();

    fn visit_expr(&mut self, expr: &Expr) {
        let usage = self.uses.remove(&range(expr)).unwrap_or(Use::Contents);
        let is_tracked = self.is_tracked(expr);
        if is_tracked {
            self.read_place(expr, usage);
        }
        if self.may_change {
            self.note_overwriting(expr, usage);
        }
        let is_write = matches!(usage, Use::Write | Use::WriteBase);
        match expr {
            Expr::Cast(cast) if self.is_unsafe && self.changes_pointee(cast) => {
                self.give_up(range(cast).start, "it casts a pointer".into());
            }
            Expr::Field(syn::ExprField {
                member: syn::Member::Named(_),
                ..
            }) if is_write && is_tracked && self.names.is_shared => {
                self.give_up(
                    range(expr).start,
                    "it may assign to a field of its value".into(),
                );
            }
            Expr::Index(index) if is_write && self.may_change => {
                self.set_use(&index.expr, Use::Shape)
            }
            Expr::Field(syn::ExprField { base, .. })
            | Expr::Index(syn::ExprIndex { expr: base, .. })
                if is_write =>
            {
                self.set_use(base, Use::WriteBase)
            }
            Expr::Field(field) if is_tracked => self.set_use(&field.base, Use::Base),
            Expr::Index(index) if is_tracked => self.set_use(&index.expr, Use::Shape),
            Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Unary(syn::ExprUnary {
                op: syn::UnOp::Deref(_),
                expr: inner,
                ..
            }) => {
                self.set_use(inner, usage);
            }
            Expr::Struct(syn::ExprStruct {
                rest: Some(rest), ..
            }) if syntax::is_place(rest) => {
                self.give_up(
                    range(rest).start,
                    "`..` copies fields without naming them".into(),
                );
            }
            Expr::Assign(assignment)
                if !syntax::is_place(&assignment.left) && syntax::is_place(&assignment.right) =>
            {
                self.give_up(
                    range(expr).start,
                    "this assignment copies fields out of a reference".into(),
                );
            }
            Expr::Assign(assignment) => self.set_use(&assignment.left, Use::Write),
            Expr::Binary(binary) if syntax::is_assignment(&binary.op) => {
                self.set_use(&binary.left, Use::Write)
            }
            Expr::Reference(reference) if reference.mutability.is_some() => {
                self.set_use(&reference.expr, Use::Write)
            }
            Expr::MethodCall(call) if self.is_tracked(&call.receiver) => self.method_call(call),
            Expr::Match(choice) => {
                self.matching(&choice.expr, choice.arms.iter().map(|arm| &arm.pat))
            }
            Expr::Let(test) => self.matching(&test.expr, [&*test.pat]),
            Expr::Closure(closure) => closure.inputs.iter().for_each(|input| self.binding(input)),
            Expr::ForLoop(round) => {
                if let Expr::Reference(syn::ExprReference {
                    mutability: None,
                    expr: items,
                    ..
                }) = &*round.expr
                    && self.is_tracked(items)
                {
                    self.read_items(
                        range(&round.expr),
                        items,
                        "each",
                        form![".iter()"],
                        ("&", form![]),
                    );
                }
                self.binding(&round.pat);
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let Some(init) = &local.init else { return };
        match (&local.pat, &*init.expr) {
            (
                Pat::Ident(name),
                Expr::Reference(syn::ExprReference {
                    mutability: None,
                    expr: place,
                    ..
                }),
            ) if name.mutability.is_none()
                && name.by_ref.is_none()
                && name.subpat.is_none()
                && self.is_tracked(place)
                && !self.is_lazy(place) =>
            {
                self.set_use(place, Use::Base);
                self.visit_expr(&init.expr);
                self.lazy.insert(name.ident.to_string());
            }
            _ => {
                self.matching(&init.expr, [&local.pat]);
                self.visit_local_init(init);
                let name = if let Pat::Type(typed) = &local.pat {
                    &*typed.pat
                } else {
                    &local.pat
                };
                if let Pat::Ident(syn::PatIdent {
                    ident,
                    subpat: None,
                    ..
                }) = name
                {
                    self.lazy.remove(&ident.to_string());
                }
            }
        }
    }

    fn visit_block(&mut self, block: &syn::Block) {
        let outside = self.lazy.clone();
        visit::visit_block(self, block);
        self.lazy.extend(outside);
    }

    fn visit_fn_arg(&mut self, parameter: &syn::FnArg) {
        if let syn::FnArg::Typed(typed) = parameter {
            self.binding(&typed.pat);
        }
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        if field.colon_token.is_none() && self.is_lazy(&field.expr) {
            let at = range(&field.expr);
            let site = self.editor.site(
                self.function,
                at.clone(),
                vec![form![format!("{}: ", one_line(&field.member)), at]],
            );
            self.editor.patch.add(Site {
                scope: None,
                ..site
            });
        }
        self.visit_expr(&field.expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = syntax::last_segment(&call.path);
        match syntax::macro_input(call) {
            MacroInput::Unknown if name != "macro_rules" => self.give_up(
                range(call).start,
                format!("what `{name}!` reads is not known"),
            ),
            MacroInput::Match {
                scrutinee, pattern, ..
            } => self.matching(&scrutinee, [&*pattern]),
            _ => {}
        }
        let text = call.tokens.to_string();
        if matches!(
            name.as_str(),
            "format" | "format_args" | "write" | "writeln"
        ) && self
            .lazy
            .iter()
            .any(|name| text.contains(&format!("{{{name}")))
        {
            self.give_up(range(call).start, "a format string captures a field".into());
        }
        syntax::macro_expressions(call)
            .iter()
            .for_each(|argument| self.visit_expr(argument));
    }
}
