//! Turns the operators' changes into sites and mutants.

use crate::Reach;
use crate::change::{Change, Operator};
use crate::forms::{self, Blocks};
use crate::purity::Purity;
use crate::seeded::Seeded;
use crate::skips::Skips;
use crate::surroundings::{Surroundings, Switching};
use crate::witnesses::{ALWAYS_ZERO, Watched, is_constant_code};
use repok_model::id::{Digest, MutantId};
use repok_model::mutant::{Mutant, Status};
use repok_model::switch::MAX_SITES;
use repok_source::patch::{Form, Site, SiteId, Suspicion};
use repok_source::scaffold::Editor;
use repok_source::syntax::{extent, range, squeezed};
use repok_source::{Crate, Declaration, FunctionId, ImplId};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use syn::Expr;
use syn::spanned::Spanned;

/// In bytes. A longer operation is not repeated in each arm only to put its panics on its first line.
const LONGEST_REPEATED: usize = 512;

/// What an operator works with: it reads the code of one item, and takes changes to that code.
pub(crate) struct Seeder<'a, 'k> {
    pub(crate) krate: &'k Crate,
    pub(crate) item: Item<'k>,
    pub(crate) context: Context,
    item_name: String,
    editor: &'a mut Editor<'k>,
    seeding: &'a mut Seeding,
}

/// The function or the constant that is being mutated.
pub(crate) struct Item<'k> {
    pub(crate) declared: &'k Declaration,
    /// The `impl` that it is in.
    pub(crate) parent: Option<ImplId>,
    /// `None` for a constant.
    pub(crate) function: Option<FunctionId>,
    /// The bytes of its body or its value.
    pub(crate) code: Range<usize>,
}

/// What surrounds the code that is being visited. The walk keeps this up to date.
#[derive(Default)]
pub(crate) struct Context {
    /// Whether `cfg` keeps the code.
    pub(crate) is_active: bool,
    /// Whether the code runs at compile time, where there is no switch.
    pub(crate) is_constant: bool,
    /// An expression around the code that has to be switched as a whole, because a `match` on a
    /// part of it would change its type or its lifetime.
    pub(crate) host: Option<Switched>,
    /// The operands that have been met. Code that binds less tightly needs parentheses in their
    /// place.
    pub(crate) operands: HashSet<Range<usize>>,
    /// Whether the changes are of a condition that has a `let`.
    pub(crate) is_let_condition: bool,
    pub(crate) surroundings: Surroundings,
    pub(crate) watched: Watched,
}

/// An expression that the plain form of a site repeats, once for each mutant.
#[derive(Clone)]
pub(crate) struct Switched {
    pub(crate) range: Range<usize>,
    pub(crate) switching: Switching,
}

/// How some changes are put into the shared build.
pub(crate) struct SitePlan {
    /// The text that the forms stand in for. It need not be the text that the changes replace.
    pub(crate) range: Range<usize>,
    /// Best first. With none, the mutants cannot share the build.
    pub(crate) forms: Vec<Form>,
    pub(crate) suspicion: Suspicion,
}

/// One alternative to some switched text.
struct Arm {
    number: u8,
    code: String,
}

/// Adding mutants.
impl Seeder<'_, '_> {
    /// Adds one mutant for each replacement of an expression. Most operators need nothing else.
    pub(crate) fn replace(
        &mut self,
        expr: &Expr,
        operator: Operator,
        replacements: impl IntoIterator<Item = String>,
    ) {
        self.change_expression(expr, None, operator.changes(replacements));
    }

    /// Adds one site with these changes of an expression. Its forms are, best first:
    ///
    /// 1. The operator's `preferred` form, if it has one.
    /// 2. The plain form, in which each arm is the whole text of its mutant.
    /// 3. The plain form without the arms that delete an operand. Such an arm may have another type
    ///    than the original, and so mislead inference that the compiler blames the original.
    pub(crate) fn change_expression(
        &mut self,
        expr: &Expr,
        preferred: Option<Form>,
        changes: Vec<Change>,
    ) {
        if changes.is_empty() {
            return;
        }

        let changed = extent(expr);
        let surroundings = &self.context.surroundings;
        let mut forms = Vec::new();
        let switched = match &self.context.host {
            Some(host) => host.clone(),
            None => {
                // No `let` extends what a preferred form has bound.
                if !surroundings.temporaries(expr).has_extended {
                    forms.extend(preferred);
                }
                Switched {
                    range: changed.clone(),
                    switching: surroundings.switching(expr),
                }
            }
        };

        forms.extend(self.plain_form(&switched, &changed, &changes));
        let mut same_type = changes.clone();
        same_type.retain(|change| change.operator != Operator::OperandDeletion);
        if !same_type.is_empty() && same_type.len() != changes.len() {
            forms.extend(self.plain_form(&switched, &changed, &same_type));
        }

        let plan = SitePlan {
            range: switched.range,
            forms,
            suspicion: Suspicion::Nearby,
        };
        let witness = self.witness_plan(&changed, &changes);
        let first = self.count();
        self.change(changed, plan, changes);
        if let Some(witness) = witness {
            self.add_witness(witness, first);
        }
    }

    /// Adds one site with these changes of any text, such as a statement or a body.
    pub(crate) fn change(
        &mut self,
        changed: Range<usize>,
        plan: SitePlan,
        mut changes: Vec<Change>,
    ) {
        let Item {
            declared, parent, ..
        } = self.item;
        let location = self.krate[declared.file].location(changed.start);
        if let Some(id) = declared.in_macro {
            let seams = &self.krate[id].seams;
            let text = &self.krate[declared.file].text;
            let can_edit = seams.can_edit(&changed) && seams.can_edit(&plan.range);
            changes.retain(|change| {
                can_edit && seams.can_replace(text, &changed, &change.replacement)
            });
        }

        let skips = &mut self.seeding.skips;
        if changes.is_empty() || skips.has_line(self.krate, declared.file, location.line) {
            return;
        }

        let site = self.add_site(plan);
        let original = self.source(changed.clone());
        let full_name = self.krate.full_name_of(declared, parent);
        for change in changes {
            let mutant = Mutant {
                id: self
                    .seeding
                    .next_id(&location.file, &full_name, original, &change),
                location: location.clone(),
                function: self.item_name.clone(),
                operator: change.operator.name().into(),
                original: original.into(),
                replacement: change.replacement,
            };
            self.seeding.seeded.push(Seeded {
                mutant,
                function: self.item.function,
                is_active: self.context.is_active,
                is_recent: declared.in_macro.is_some() || self.context.is_let_condition,
                bytes: changed.clone(),
                site,
                witness: None,
                arm: change.arm,
            });
        }
    }

    /// How many mutants the crate has so far.
    pub(crate) fn count(&self) -> usize {
        self.seeding.seeded.len()
    }

    /// The number that the next site will have at run time, for use in its forms.
    pub(crate) fn next_site(&self) -> u32 {
        self.editor.patch.number(self.editor.patch.next_id())
    }

    /// Fails with the status of mutants that cannot be in the shared build.
    fn add_site(&mut self, plan: SitePlan) -> Result<SiteId, Status> {
        if !self.context.is_active && !self.is_for_own_tests() {
            return Err(Status::Inactive);
        }
        let is_switch_full = self.next_site() as usize >= MAX_SITES;
        if plan.forms.is_empty() || self.context.is_constant || is_switch_full {
            return Err(Status::Skipped);
        }

        let site = self.site_for(plan);
        Ok(self.editor.patch.add(site))
    }

    fn site_for(&self, plan: SitePlan) -> Site {
        let mut site = match self.item.function {
            Some(function) => self.editor.site(function, plan.range, plan.forms),
            // This is a closure in a constant.
            None => Site {
                scope: Some(self.item.code.clone()),
                ..Site::new(self.item.declared.file, plan.range, plan.forms)
            },
        };
        site.suspicion = plan.suspicion;
        site
    }

    /// The [witness](crate::witnesses) of those changes that may make a certain panic, if any may.
    ///
    /// Only a crate's own tests are held to the verdicts of `cargo test`. In a host, each arm spells
    /// its operation out already.
    fn witness_plan(&self, changed: &Range<usize>, changes: &[Change]) -> Option<SitePlan> {
        let operation = self.context.watched.operation_of(changed)?;
        if !self.is_for_own_tests() || self.context.host.is_some() {
            return None;
        }

        let mut arms = Vec::new();
        for change in changes {
            // That leaves no operation, and perhaps a value of another type.
            let deletes_operation =
                change.operator == Operator::OperandDeletion && *changed == operation.range;
            if !deletes_operation && is_constant_code(&change.replacement) {
                let code = self.spliced(
                    operation.range.clone(),
                    changed.clone(),
                    &change.replacement,
                );
                arms.push(Arm {
                    number: change.arm,
                    code: operation.arm_code(code),
                });
            }
        }

        if arms.is_empty() {
            return None;
        }

        let switched = Switched {
            range: operation.site.clone(),
            switching: operation.switching,
        };
        Some(SitePlan {
            forms: vec![self.choice(ALWAYS_ZERO, &switched, arms)?],
            range: switched.range,
            suspicion: Suspicion::Nearby,
        })
    }

    /// Gives a witness to the mutants from the position `first` on, if they share the build.
    fn add_witness(&mut self, plan: SitePlan, first: usize) {
        let seeded = self.seeding.seeded.get(first);
        if seeded.is_none_or(|seeded| seeded.site.is_err()) {
            return;
        }

        // The operation's own site may take it apart, and would then leave no room for this one.
        let site = Site {
            is_outermost: true,
            ..self.site_for(plan)
        };
        let witness = self.editor.patch.add(site);
        for seeded in &mut self.seeding.seeded[first..] {
            seeded.witness = Some(witness);
        }
    }

    /// The form in which each arm repeats the `switched` text, with its change made.
    fn plain_form(
        &self,
        switched: &Switched,
        changed: &Range<usize>,
        changes: &[Change],
    ) -> Option<Form> {
        let arm = |change: &Change| Arm {
            number: change.arm,
            code: self.spliced(switched.range.clone(), changed.clone(), &change.replacement),
        };
        let selector = forms::switch_on(self.next_site());
        self.choice(&selector, switched, changes.iter().map(arm).collect())
    }

    /// The form that takes the `switched` text or one of the `arms`, as the `selector` says.
    fn choice(&self, selector: &str, switched: &Switched, arms: Vec<Arm>) -> Option<Form> {
        let original = switched.range.clone();
        let arms = arms.into_iter();
        match switched.switching {
            Switching::ByMatch => {
                let arms = arms.map(|arm| forms::arm(arm.number, &forms::on_one_line(arm.code)));
                Some(forms::choice(selector, original, arms))
            }
            Switching::ByBreak => {
                let blocks = self.blocks();
                let arms = arms.map(|arm| blocks.arm(arm.number, &forms::on_one_line(arm.code)));
                Some(blocks.choice(selector, original, arms))
            }
            Switching::Impossible => None,
        }
    }

    pub(crate) fn blocks(&self) -> Blocks {
        Blocks {
            edition: self.krate.edition,
        }
    }
}

/// Reading the code, and writing replacements.
impl<'k> Seeder<'_, 'k> {
    /// The source text of a node.
    pub(crate) fn text(&self, node: &impl Spanned) -> &'k str {
        self.source(range(node))
    }

    /// The text of `whole`, with that of its `part` replaced.
    pub(crate) fn text_with(&self, whole: &impl Spanned, part: &impl Spanned, new: &str) -> String {
        self.spliced(range(whole), range(part), new)
    }

    /// An expression's text, in parentheses if an operator next to it could tear it apart.
    pub(crate) fn as_operand(&self, expr: &Expr) -> String {
        let text = self.text(expr);
        match expr {
            Expr::Binary(_)
            | Expr::Cast(_)
            | Expr::Range(_)
            | Expr::If(_)
            | Expr::Match(_)
            | Expr::Block(_)
            | Expr::Unsafe(_) => format!("({text})"),
            _ => text.into(),
        }
    }

    /// Code that is to replace `expr` and may bind less tightly, in parentheses if `expr` is an
    /// operand.
    pub(crate) fn in_place_of(&self, expr: &Expr, code: String) -> String {
        if self.context.operands.contains(&extent(expr)) {
            format!("({code})")
        } else {
            code
        }
    }

    /// Whether an expression is known to change nothing. It may still panic.
    pub(crate) fn is_pure(&self, expr: &Expr) -> bool {
        self.seeding.purity.is_pure(expr)
    }

    /// Whether an operation may be written after its operands, as a preferred form does. A panic in
    /// it is then on the line where they end, and should be on that where they start.
    pub(crate) fn can_bind_operands(&self, operation: &Expr) -> bool {
        let text = self.source(extent(operation));
        !text.contains('\n') || text.len() > LONGEST_REPEATED
    }

    pub(crate) fn is_for_own_tests(&self) -> bool {
        self.editor.is_for_own_tests
    }

    pub(crate) fn mutates_let_conditions(&self) -> bool {
        self.seeding.reach != Reach::Fixed
    }

    pub(crate) fn mutates_locks(&self) -> bool {
        self.seeding.reach == Reach::Concurrent
    }

    pub(crate) fn source(&self, bytes: Range<usize>) -> &'k str {
        &self.krate[self.item.declared.file].text[bytes]
    }

    fn spliced(&self, whole: Range<usize>, part: Range<usize>, new: &str) -> String {
        let before = self.source(whole.start..part.start);
        let after = self.source(part.end..whole.end);
        format!("{before}{new}{after}")
    }
}

/// The mutants of a crate so far, and what its items' seeders share.
pub(crate) struct Seeding {
    purity: Purity,
    skips: Skips,
    reach: Reach,
    seeded: Vec<Seeded>,
    /// How often each change has been made, by its digest.
    repeats: HashMap<String, u32>,
}

impl Seeding {
    pub(crate) fn new(krate: &Crate, reach: Reach) -> Seeding {
        Seeding {
            purity: Purity::of(krate),
            skips: Skips::default(),
            reach,
            seeded: Vec::new(),
            repeats: HashMap::new(),
        }
    }

    /// A seeder for one item, unless its author has asked to skip a module that it is in.
    pub(crate) fn enter<'a, 'k>(
        &'a mut self,
        editor: &'a mut Editor<'k>,
        item: Item<'k>,
    ) -> Option<Seeder<'a, 'k>> {
        let krate = editor.krate;
        if self.skips.has_module_around(krate, item.declared) {
            return None;
        }

        let context = Context {
            is_active: item.declared.is_active,
            ..Context::default()
        };
        Some(Seeder {
            krate,
            item_name: krate.distinct_name_of(item.declared, item.parent),
            item,
            context,
            editor,
            seeding: self,
        })
    }

    /// The mutants, in the order of their locations.
    pub(crate) fn finish(mut self) -> Vec<Seeded> {
        self.seeded
            .sort_by(|a, b| a.mutant.location.cmp(&b.mutant.location));
        self.seeded
    }

    /// The id of the next mutant that makes this change.
    ///
    /// Users keep ids in their baselines, so an id must outlast edits elsewhere. It depends on no
    /// line number and no white space. Equal changes in one function are told apart by their count.
    fn next_id(&mut self, file: &str, function: &str, original: &str, change: &Change) -> MutantId {
        let mut digest = Digest::of([
            file,
            function,
            change.operator.name(),
            &squeezed(original),
            &squeezed(&change.replacement),
        ]);

        let repeats = self.repeats.entry(digest.finish()).or_default();
        digest.add(repeats.to_le_bytes());
        *repeats += 1;
        digest.finish()
    }
}
