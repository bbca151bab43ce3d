//! Turns the operators' changes into sites and mutants.

use crate::Seeded;
use crate::purity::Purity;
use crate::skips::skipped_lines;
use repok_model::id::Digest;
use repok_model::mutant::{Mutant, Status};
use repok_model::switch::{MAX_ARM, MAX_SITES};
use repok_source::patch::{Form, Piece, Site, Suspicion};
use repok_source::scaffold::Editor;
use repok_source::syntax::{range, squeezed};
use repok_source::{Constant, Crate, Declaration, FileId, FunctionId, ImplId, ROOT, RUNTIME, form};
use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeInclusive};
use syn::Expr;
use syn::visit::Visit;

/// One mutant of a site.
#[derive(Clone)]
pub(crate) struct Change {
    pub(crate) arm: u8,
    pub(crate) operator: &'static str,
    /// The text in place of the site's.
    pub(crate) replacement: String,
}

pub(crate) struct Seeder<'a, 'b> {
    pub(crate) editor: &'a mut Editor<'b>,
    pub(crate) krate: &'b Crate,
    pub(crate) purity: &'a Purity,
    /// The function or the constant that is being visited, and its `impl`.
    pub(crate) declared: &'b Declaration,
    pub(crate) parent: Option<ImplId>,
    function: Option<FunctionId>,
    /// The extent of its code.
    extent: Range<usize>,
    /// Whether the code being visited runs at compile time, where there is no switch.
    pub(crate) is_constant: bool,
    /// By file, the lines that are not to be mutated.
    skipped: HashMap<FileId, Vec<RangeInclusive<u32>>>,
    /// Whether `cfg` keeps the code being visited.
    pub(crate) is_active: bool,
    /// An expression that has to be switched as a whole, because wrapping a part of it would change its type
    /// or its lifetime.
    pub(crate) host: Option<Range<usize>>,
    /// The operands of operators. A looser expression needs parentheses in their place.
    pub(crate) operands: HashSet<Range<usize>>,
    seeded: Vec<Seeded>,
    /// How often each change has been made in each function.
    repeats: HashMap<String, u32>,
}

/// Numbers changes from arm 1.
pub(crate) fn numbered(
    operator: &'static str,
    replacements: impl IntoIterator<Item = String>,
) -> Vec<Change> {
    (1..=MAX_ARM)
        .zip(replacements)
        .map(|(arm, replacement)| Change {
            arm,
            operator,
            replacement,
        })
        .collect()
}

/// Code on one line, so that a copy of it moves no other line.
pub(crate) fn flat(code: &str) -> String {
    let tokens = code
        .contains('\n')
        .then(|| code.parse::<proc_macro2::TokenStream>().ok())
        .flatten();
    tokens.map_or_else(|| code.to_string(), |tokens| tokens.to_string())
}

/// A `match` on the switch. It has the original first, so that the compiler blames the other arms.
pub(crate) fn switch(
    selector: String,
    original: Form,
    arms: impl IntoIterator<Item = (u8, String)>,
) -> Form {
    let arms = arms
        .into_iter()
        .map(|(arm, code)| Piece::Arm(arm, format!("{arm} => {code},")))
        .collect();
    let last = format!(" _ => {RUNTIME}::switch::no_arm() }})");
    [
        form![format!("(match {selector} {{ 0 => ")],
        original,
        form![","],
        arms,
        form![last],
    ]
    .concat()
}

impl<'a, 'b> Seeder<'a, 'b> {
    pub(crate) fn new(editor: &'a mut Editor<'b>, purity: &'a Purity) -> Self {
        let krate = editor.krate;
        Seeder {
            editor,
            krate,
            purity,
            declared: &krate[ROOT].declared,
            parent: None,
            function: None,
            extent: 0..0,
            is_constant: false,
            skipped: HashMap::new(),
            is_active: true,
            host: None,
            operands: HashSet::new(),
            seeded: Vec::new(),
            repeats: HashMap::new(),
        }
    }

    pub(crate) fn function(&mut self, id: FunctionId) {
        let function = &self.krate[id];
        if self.enter(
            &function.declared,
            function.parent,
            Some(id),
            range(&function.body),
        ) {
            self.returned_values(&function.signature, &function.body);
            self.visit_block(&function.body);
        }
    }

    pub(crate) fn constant(&mut self, constant: &'b Constant) {
        if self.enter(
            &constant.declared,
            constant.parent,
            None,
            range(&constant.value),
        ) {
            self.at_compile_time(|seeder| seeder.visit_expr(&constant.value));
        }
    }

    /// False if the item is in a module that is to be skipped.
    fn enter(
        &mut self,
        declared: &'b Declaration,
        parent: Option<ImplId>,
        function: Option<FunctionId>,
        extent: Range<usize>,
    ) -> bool {
        (self.declared, self.parent, self.function, self.extent) =
            (declared, parent, function, extent);
        self.is_active = declared.is_active;
        self.operands.clear();
        let krate = self.krate;
        let mut modules = krate
            .ancestors(declared.module)
            .filter(|&module| module != ROOT)
            .map(|module| &krate[module].declared);
        !modules.any(|module| self.is_skipped(module.file, krate.location(module).line))
    }

    fn is_skipped(&mut self, file: FileId, line: u32) -> bool {
        let skipped = self
            .skipped
            .entry(file)
            .or_insert_with(|| skipped_lines(&self.krate[file].text));
        skipped.iter().any(|lines| lines.contains(&line))
    }

    /// Such mutants can only be built alone, which is not done for generated tests.
    pub(crate) fn at_compile_time(&mut self, visit: impl FnOnce(&mut Self)) {
        if self.editor.is_for_own_tests {
            let was_constant = std::mem::replace(&mut self.is_constant, true);
            visit(self);
            self.is_constant = was_constant;
        }
    }

    pub(crate) fn finish(mut self) -> Vec<Seeded> {
        self.seeded
            .sort_by(|a, b| a.mutant.location.cmp(&b.mutant.location));
        self.seeded
    }

    pub(crate) fn source(&self, at: Range<usize>) -> &'b str {
        &self.krate[self.declared.file].text[at]
    }

    pub(crate) fn text(&self, node: &impl syn::spanned::Spanned) -> &'b str {
        self.source(range(node))
    }

    /// The text of `whole`, with that of `part` replaced.
    pub(crate) fn spliced(
        &self,
        whole: Range<usize>,
        part: Range<usize>,
        replacement: &str,
    ) -> String {
        format!(
            "{}{replacement}{}",
            self.source(whole.start..part.start),
            self.source(part.end..whole.end)
        )
    }

    /// An expression's text, fit to be an operand of any operator.
    pub(crate) fn tight(&self, expr: &Expr) -> String {
        let is_loose = matches!(
            expr,
            Expr::Binary(_)
                | Expr::Cast(_)
                | Expr::Range(_)
                | Expr::If(_)
                | Expr::Match(_)
                | Expr::Block(_)
                | Expr::Unsafe(_)
        );
        if is_loose {
            format!("({})", self.text(expr))
        } else {
            self.text(expr).into()
        }
    }

    /// Loose code, fit to stand where `expr` does.
    pub(crate) fn fitted(&self, expr: &Expr, code: String) -> String {
        if self.operands.contains(&range(expr)) {
            format!("({code})")
        } else {
            code
        }
    }

    /// The number that the next site has at run time.
    pub(crate) fn number(&self) -> u32 {
        self.editor.patch.number(self.editor.patch.next_id())
    }

    /// The form in which each arm repeats the untouched text with its change.
    pub(crate) fn plain_form(&self, at: &Range<usize>, changes: &[Change]) -> Form {
        let whole = self.host.clone().unwrap_or(at.clone());
        let arms = changes.iter().map(|change| {
            (
                change.arm,
                flat(&self.spliced(whole.clone(), at.clone(), &change.replacement)),
            )
        });
        switch(
            format!("{RUNTIME}::switch::on({})", self.number()),
            form![whole.clone()],
            arms,
        )
    }

    /// Adds an expression's mutants. The `forms` are tried before the plain one, except inside a host.
    pub(crate) fn expression(
        &mut self,
        at: Range<usize>,
        mut forms: Vec<Form>,
        changes: Vec<Change>,
    ) {
        if self.host.is_some() {
            forms.clear();
        }
        forms.push(self.plain_form(&at, &changes));
        // An arm of another type can settle an open type wrongly, and so make the original look at fault.
        let same_type: Vec<Change> = changes
            .iter()
            .filter(|change| change.operator != "operand-deletion")
            .cloned()
            .collect();
        if !same_type.is_empty() && same_type.len() < changes.len() {
            forms.push(self.plain_form(&at, &same_type));
        }
        self.add(
            self.host.clone().unwrap_or(at.clone()),
            forms,
            Suspicion::Nearby,
            at,
            changes,
        );
    }

    /// Adds a site at `site`, whose changes replace the text in `at`.
    pub(crate) fn add(
        &mut self,
        site: Range<usize>,
        forms: Vec<Form>,
        suspicion: Suspicion,
        at: Range<usize>,
        changes: Vec<Change>,
    ) {
        let location = self.krate[self.declared.file].location(at.start);
        if changes.is_empty() || self.is_skipped(self.declared.file, location.line) {
            return;
        }
        let site = if !self.is_active && !self.editor.is_for_own_tests {
            Err(Status::Inactive)
        } else if forms.is_empty() || self.is_constant || self.number() as usize >= MAX_SITES {
            Err(Status::Skipped)
        } else {
            let site = match self.function {
                Some(function) => self.editor.site(function, site, forms),
                None => Site {
                    scope: Some(self.extent.clone()),
                    ..Site::new(self.declared.file, site, forms)
                },
            };
            Ok(self.editor.patch.add(Site { suspicion, ..site }))
        };
        let (function, original) = (
            self.krate.full_name_of(self.declared, self.parent),
            self.source(at),
        );
        for Change {
            arm,
            operator,
            replacement,
        } in changes
        {
            let mut digest = Digest::of([
                &location.file,
                &function,
                operator,
                &squeezed(original),
                &squeezed(&replacement),
            ]);
            let repeat = self.repeats.entry(digest.finish()).or_default();
            digest.add(repeat.to_le_bytes());
            *repeat += 1;
            let (location, function) = (
                location.clone(),
                self.krate.short_name_of(self.declared, self.parent),
            );
            let mutant = Mutant {
                id: digest.finish(),
                location,
                function,
                operator: operator.into(),
                original: original.into(),
                replacement,
            };
            self.seeded.push(Seeded {
                mutant,
                function: self.function,
                is_active: self.is_active,
                place: site.map(|site| (site, arm)),
            });
        }
    }
}
