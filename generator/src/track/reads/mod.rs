//! Makes a site of each read in one function.
//!
//! How much of a place is read depends on the code around it. In `self.nodes[i].key`, the key's
//! contents are read, but of `self.nodes` only the length. The visitor meets the outer expression
//! first, so it notes there how each operand is used, and looks that up on reaching the operand.

mod changes;
mod obstacles;
mod sequences;

use super::Untracked;
use super::patterns::{Binding, Reads};
use super::wrappers::{self, Depth, Mode};
use crate::glue::Glue;
use obstacles::Obstacle;
use repok_source::patch::{Form, Site, SiteId, Suspicion};
use repok_source::scaffold::Editor;
use repok_source::syntax::{self, MacroInput, one_line, range};
use repok_source::{Crate, FunctionId, form};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use syn::visit::{self, Visit};
use syn::{Expr, Pat};

/// The compiler's errors for moving from a wrapped place or changing it. A checker has only a
/// shared reference to its candidate, so such a place is no part of it, and needs no tracking.
/// After any other error, the read may be real.
const MOVED_OR_CHANGED: &[&str] = &["E0507", "E0508", "E0594", "E0596"];
/// The same with a mismatch of types: a variable that is no shared reference does not point into a
/// candidate.
const NOT_A_REFERENCE: &[&str] = &["E0308", "E0507", "E0508", "E0594", "E0596"];

/// What is known of the types that candidates are built of.
pub(super) struct CandidateTypes {
    names: BTreeSet<String>,
    fields: BTreeSet<String>,
    variants: BTreeSet<String>,
    /// Whether the way to a field can lead through a choice, such as which object a pointer holds.
    has_bases: bool,
    /// Whether a field can be assigned through a shared reference.
    is_shared: bool,
}

impl CandidateTypes {
    pub(super) fn of(krate: &Crate, glue: &Glue) -> CandidateTypes {
        let mut types = CandidateTypes {
            names: BTreeSet::from(["Self".into()]),
            fields: BTreeSet::new(),
            variants: BTreeSet::new(),
            has_bases: glue.is_shared || !glue.made.is_empty(),
            is_shared: glue.is_shared,
        };
        for &id in &glue.types {
            types.names.insert(krate[id].declared.name.clone());
            for variant in krate[id].variants() {
                let fields = variant.fields.iter().map(|field| field.name.clone());
                types.fields.extend(fields);
                types.variants.extend(variant.name.clone());
            }
        }
        types
    }
}

/// Adds a function's sites, which fall back on `guard`. If some of its reads cannot be tracked, the
/// result says why.
pub(super) fn track(
    editor: &mut Editor,
    function: FunctionId,
    guard: SiteId,
    types: &CandidateTypes,
    mode: Mode,
) -> Option<Untracked> {
    let krate = editor.krate;
    let definition = &krate[function];
    let body = &definition.body;
    let mut words = BTreeSet::new();
    syntax::identifiers(quote::quote!(#body), &mut words);

    let mut tracker = Tracker {
        editor,
        function,
        guard,
        types,
        mode,
        is_unsafe: definition.signature.unsafety.is_some() || words.contains("unsafe"),
        uses: HashMap::new(),
        lazy: BTreeSet::new(),
        obstacle: None,
    };
    tracker.obstacle = tracker.obstacle_among(&words);
    tracker.visit_signature(&definition.signature);
    tracker.visit_block(body);

    let Obstacle { offset, why } = tracker.obstacle?;
    let location = krate[definition.declared.file].location(offset);
    Some(Untracked { location, why })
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

impl Use {
    fn is_write(self) -> bool {
        matches!(self, Use::Write | Use::WriteBase)
    }
}

struct Tracker<'a, 'b> {
    editor: &'a mut Editor<'b>,
    function: FunctionId,
    guard: SiteId,
    types: &'a CandidateTypes,
    mode: Mode,
    /// Whether the function is unsafe, or has an unsafe block.
    is_unsafe: bool,
    /// The uses of the expressions about to be visited, where they are not `Contents`.
    uses: HashMap<Range<usize>, Use>,
    /// The variables that may refer to something not yet read. A namesake that does not is wrapped
    /// too, which does no harm.
    lazy: BTreeSet<String>,
    /// The first thing found that cannot be tracked.
    obstacle: Option<Obstacle>,
}

impl Tracker<'_, '_> {
    fn give_up(&mut self, obstacle: Obstacle) {
        self.obstacle.get_or_insert(obstacle);
    }

    /// Adds a site. If it cannot compile, the function's guard is switched on, unless the error is
    /// one of the `harmless` ones.
    fn add(&mut self, at: Range<usize>, forms: Vec<Form>, harmless: &'static [&'static str]) {
        // If the candidate itself may be changed, no error shows that a place is not a part of it.
        let harmless = match self.mode {
            Mode::Reading => harmless,
            Mode::Changing => &[],
        };
        let site = self.editor.site(self.function, at, forms);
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
        let Expr::Path(path) = expr else {
            return false;
        };
        let variable = path.path.get_ident();
        variable.is_some_and(|name| self.lazy.contains(&name.to_string()))
    }

    /// Whether a place may be part of a candidate and not yet read.
    fn is_tracked(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Field(field) => match &field.member {
                syn::Member::Named(name) => self.types.fields.contains(&name.to_string()),
                syn::Member::Unnamed(_) => true,
            },
            Expr::Index(index) => self.is_tracked(&index.expr),
            _ => self.is_lazy(expr),
        }
    }

    /// A tracked place, wrapped to be read to this depth.
    fn reading(&self, place: &Expr, depth: Depth) -> Form {
        if self.is_lazy(place) {
            wrappers::read_behind(self.mode, depth, range(place))
        } else {
            wrappers::read_place(self.mode, depth, range(place))
        }
    }

    fn track_place(&mut self, place: &Expr, usage: Use) {
        let is_lazy = self.is_lazy(place);
        if self.mode == Mode::Changing && !is_lazy {
            return self.track_changing_place(place, usage);
        }

        let depth = match usage {
            Use::Contents => Depth::Contents,
            Use::Shape => Depth::Shape,
            Use::Base if self.types.has_bases => Depth::Base,
            Use::Write | Use::WriteBase if self.mode == Mode::Changing => Depth::Contents,
            Use::Base | Use::Write | Use::WriteBase => return,
        };
        let harmless = if is_lazy {
            NOT_A_REFERENCE
        } else {
            MOVED_OR_CHANGED
        };
        self.add(range(place), vec![self.reading(place, depth)], harmless);
    }

    /// Notes how an expression uses its operands, given how it is used itself.
    fn note_uses_of_operands(&mut self, expr: &Expr, usage: Use) {
        let is_write = usage.is_write();
        match expr {
            Expr::Field(field) if is_write => self.set_use(&field.base, Use::WriteBase),
            Expr::Field(field) if self.is_tracked(expr) => self.set_use(&field.base, Use::Base),
            // Whether an index is in bounds depends on the length, even if the item is written.
            Expr::Index(index) if is_write && self.mode == Mode::Changing => {
                self.set_use(&index.expr, Use::Shape);
            }
            Expr::Index(index) if is_write => self.set_use(&index.expr, Use::WriteBase),
            Expr::Index(index) if self.is_tracked(expr) => self.set_use(&index.expr, Use::Shape),
            Expr::Paren(parenthesized) => self.set_use(&parenthesized.expr, usage),
            Expr::Unary(unary) if is_dereference(unary) => self.set_use(&unary.expr, usage),
            Expr::Assign(assignment) => self.set_use(&assignment.left, Use::Write),
            Expr::Binary(binary) if syntax::is_assignment(&binary.op) => {
                self.set_use(&binary.left, Use::Write);
            }
            Expr::Reference(reference) if reference.mutability.is_some() => {
                self.set_use(&reference.expr, Use::Write);
            }
            _ => {}
        }
    }

    /// Tracks the reads of an expression that looks at only a part of a sequence, or has patterns.
    fn track_items_and_patterns(&mut self, expr: &Expr) {
        match expr {
            Expr::MethodCall(call) if self.is_tracked(&call.receiver) => self.track_method(call),
            Expr::Match(choice) => {
                self.track_match(&choice.expr, choice.arms.iter().map(|arm| &arm.pat));
            }
            Expr::Let(test) => self.track_match(&test.expr, [&*test.pat]),
            Expr::Closure(closure) => {
                for parameter in &closure.inputs {
                    self.track_binding(parameter);
                }
            }
            Expr::ForLoop(for_loop) => {
                self.track_loop_items(&for_loop.expr);
                self.track_binding(&for_loop.pat);
            }
            _ => {}
        }
    }

    /// Reads what some patterns will look at in the scrutinee, before they do.
    fn track_match<'p>(&mut self, scrutinee: &Expr, patterns: impl IntoIterator<Item = &'p Pat>) {
        // A variable or a value can lead into the candidate only as a reference. Any other place,
        // such as `*self`, may be in the candidate itself, and then its bindings are copies.
        let is_place = syntax::is_place(scrutinee);
        let is_variable = matches!(syntax::without_parentheses(scrutinee), Expr::Path(_));
        let binding = if is_place && !is_variable {
            Binding::ByValue
        } else {
            Binding::ByReference
        };

        let mut reads = Reads::default();
        for pattern in patterns {
            reads.add(pattern, binding, &self.types.variants);
        }
        self.lazy.extend(reads.lazy);
        if reads.probes.is_empty() {
            return;
        }

        let at = range(scrutinee);
        let forms = if is_place {
            wrappers::probe_place(self.mode, &reads.probes, at.clone())
        } else {
            wrappers::probe_value(self.mode, &reads.probes, at.clone())
        };
        self.add(at, forms, &[]);
    }

    /// Tracks a pattern that has no scrutinee to probe: a parameter, or the item of a loop.
    fn track_binding(&mut self, pattern: &Pat) {
        let mut reads = Reads::default();
        reads.add(pattern, Binding::ByReference, &self.types.variants);
        self.lazy.extend(reads.lazy);
        if !reads.probes.is_empty() {
            let why = "this pattern copies fields out of a reference";
            self.give_up(Obstacle::at(pattern, why));
        }
    }
}

impl Visit<'_> for Tracker<'_, '_> {
    repok_source::skip_constant_code!();

    fn visit_expr(&mut self, expr: &Expr) {
        let usage = self.uses.remove(&range(expr)).unwrap_or(Use::Contents);
        if self.is_tracked(expr) {
            self.track_place(expr, usage);
        }
        if self.mode == Mode::Changing {
            self.track_overwriting(expr, usage);
        }

        if let Some(obstacle) = self.obstacle_in_expr(expr, usage) {
            self.give_up(obstacle);
        } else {
            self.note_uses_of_operands(expr, usage);
            self.track_items_and_patterns(expr);
        }
        visit::visit_expr(self, expr);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let Some(init) = &local.init else { return };
        if let Some(obstacle) = self.obstacle_in_let(local, &init.expr) {
            return self.give_up(obstacle);
        }

        // `let items = &self.items;` reads nothing yet. The uses of `items` say how much is read.
        if let Pat::Ident(name) = &local.pat
            && name.mutability.is_none()
            && name.by_ref.is_none()
            && name.subpat.is_none()
            && let Some(place) = shared_borrow_of(&init.expr)
            && self.is_tracked(place)
            && !self.is_lazy(place)
        {
            self.set_use(place, Use::Base);
            self.visit_expr(&init.expr);
            self.lazy.insert(name.ident.to_string());
            return;
        }

        self.track_match(&init.expr, [&local.pat]);
        self.visit_local_init(init);

        // The new variable hides a lazy one of the same name, to the end of the block.
        let pattern = match &local.pat {
            Pat::Type(typed) => &*typed.pat,
            untyped => untyped,
        };
        if let Pat::Ident(name) = pattern
            && name.subpat.is_none()
        {
            self.lazy.remove(&name.ident.to_string());
        }
    }

    fn visit_block(&mut self, block: &syn::Block) {
        let lazy_outside = self.lazy.clone();
        visit::visit_block(self, block);
        self.lazy.extend(lazy_outside);
    }

    fn visit_fn_arg(&mut self, parameter: &syn::FnArg) {
        if let syn::FnArg::Typed(typed) = parameter {
            self.track_binding(&typed.pat);
        }
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        // The `key` of `Node { key }` can be wrapped only once it is written `key: key`.
        if field.colon_token.is_none() && self.is_lazy(&field.expr) {
            let at = range(&field.expr);
            let longhand = form![format!("{}: ", one_line(&field.member)), at.clone()];
            let site = self.editor.site(self.function, at, vec![longhand]);
            self.editor.patch.add(Site {
                scope: None,
                ..site
            });
        }
        self.visit_expr(&field.expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let input = syntax::macro_input(call);
        if let MacroInput::Match {
            scrutinee, pattern, ..
        } = &input
        {
            self.track_match(scrutinee, [&**pattern]);
        }
        if let Some(obstacle) = self.obstacle_in_macro(call, &input) {
            self.give_up(obstacle);
        }

        for argument in syntax::macro_expressions(call) {
            self.visit_expr(&argument);
        }
    }
}

fn is_dereference(unary: &syn::ExprUnary) -> bool {
    matches!(unary.op, syn::UnOp::Deref(_))
}

/// The `place` of `&place`.
fn shared_borrow_of(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Reference(reference) if reference.mutability.is_none() => Some(&reference.expr),
        _ => None,
    }
}
