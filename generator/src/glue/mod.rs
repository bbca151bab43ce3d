//! The code that turns the working copy into a worker, which builds inputs, calls routines and
//! checks their results.
//!
//! The runtime knows nothing of the user's crate, so the glue joins the two. It has three layers:
//!
//! - Beside each type stand the impls that build it from a tape (`shape`, `made`) and that write
//!   down a value (`observing`).
//! - In the subject's module stand the functions that the worker calls: a few for each input
//!   (`inputs`) and for each routine (`routines`).
//! - A `main` hands the table of those functions to the runtime (`serving`).
//!
//! Where values are drawn, no search needs to be served, and a test is to show only what a user of
//! the crate can see. The glue is then smaller: it makes values, and runs routines. `threads` has those run
//! from several threads, and `midrun` from inside the crate's own tests.
//!
//! Without the compiler's knowledge of types, it is not certain how a call must be written, or that
//! it can be. So most items are sites with several forms, best first. The last form is a stub that
//! always compiles. A routine that cannot be called then costs only its own tests and not the
//! build, and `refusals` explains what went wrong.

mod exposing;
mod inputs;
mod made;
mod midrun;
mod mirror;
mod observing;
mod refusals;
mod routines;
mod serving;
mod shape;
mod threads;
mod trial;

pub use observing::observed_parameters;
pub use refusals::UnbuiltSteps;
pub use serving::{add_main, lone_routine};
pub use threads::{EXPLORING, JUDGING};

use crate::layout::{check_buildable, check_callable, drawn};
use crate::subject::{Input, Subject};
use crate::tokens::append;
use made::StepSites;
use quote::quote;
use repok_api::build::{Build, build_of};
use repok_api::call::Passing;
use repok_api::code::Code;
use repok_api::standard::fragile_element;
use repok_api::step::{Step, Steps};
use repok_api::view::{Look, View};
use repok_model::observed::Record;
use repok_model::{Error, Result};
use repok_source::patch::SiteId;
use repok_source::scaffold::Editor;
use repok_source::ty::{Calls, Coverage, Style, Ty};
use repok_source::{Crate, ROOT, TypeId};
use routines::RoutineGlue;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// What was added to a working copy, as far as is needed to understand its worker and its errors.
#[derive(Default)]
pub struct Glue {
    /// What the numbers in observations stand for.
    pub records: Vec<Record>,
    /// The type behind each record of fields, and the position of its variant.
    pub variants: Vec<(TypeId, usize)>,
    /// The records after those hold looks: these, by the record's number.
    pub looks: BTreeMap<usize, Vec<Look>>,
    /// The crate's own types that values are built of.
    pub types: BTreeSet<TypeId>,
    /// Those of them that raw pointers lead to.
    pub linked: BTreeSet<TypeId>,
    /// The types that functions make, in the order of the worker's dedup keys.
    pub made: Vec<Ty>,
    /// Whether values hold pointers or cells.
    pub is_shared: bool,
    sites: Sites,
}

/// What a worker is to do beside searching and running tests.
#[derive(Clone, Copy)]
pub enum Extra<'a> {
    Nothing,
    /// Run the function of the `fn:` criterion.
    Class(&'a Code),
    /// Make the subject's type by calls too.
    Reach,
}

/// The sites whose failure to compile is reported to the user.
#[derive(Default)]
struct Sites {
    /// The impls that build the types.
    shapes: Vec<SiteId>,
    /// For each type that sequences of calls make, its steps.
    steps: Vec<StepSites>,
    /// For each input that is searched for, the function that describes it to the search.
    inputs: Vec<SiteId>,
    /// For each routine, the function that runs it.
    routines: Vec<SiteId>,
    user_code: Vec<UserCode>,
}

/// A site that holds a checker, or code from a flag.
struct UserCode {
    site: SiteId,
    /// What a message calls it, as in ``--pre `|t| t.len() > 0` ``.
    description: String,
}

/// The subject's type, with the public calls that can make it.
#[derive(Clone, Copy)]
struct Reach<'a> {
    ty: &'a Ty,
    calls: &'a Calls,
}

impl Glue {
    /// Adds all that a worker for this subject needs.
    pub fn add(editor: &mut Editor, subject: &Subject, extra: Extra) -> Result<Glue> {
        let glue = match subject.coverage {
            Coverage::Exhaustive => Glue::add_for_search(editor, subject, extra)?,
            Coverage::Drawn => Glue::add_for_drawing(editor, subject)?,
        };
        add_main(editor, subject.home);
        Ok(glue)
    }

    /// A value is seen as its [`View`] says, and never by its private fields.
    fn add_for_drawing(editor: &mut Editor, subject: &Subject) -> Result<Glue> {
        let home = subject.home;
        let layout = drawn(editor.krate, subject.input_types())?;
        let mut glue = Glue {
            made: layout.findings.made.into_iter().collect(),
            ..Glue::default()
        };
        exposing::expose_named_items(editor, subject, None, &glue.made);
        if glue.made.contains(&fragile_element()) {
            append(editor, home, [quote! { use __repok::drops::Fragile; }]);
        }
        glue.add_views(editor, subject);
        glue.add_makers(editor, subject, None)?;

        if !subject.shared.is_empty() {
            glue.sites.routines = threads::add(editor, subject);
            return Ok(glue);
        }
        if let Some(midrun) = &subject.midrun {
            midrun::watch(editor, midrun);
            if subject.routines.is_empty() {
                append(editor, home, [midrun::serve_survey(midrun)]);
                return Ok(glue);
            }
        }

        for number in 0..subject.routines.len() {
            let functions = RoutineGlue::new(editor.krate, subject, number);
            append(editor, home, functions.accepts());
            glue.sites
                .routines
                .push(append(editor, home, functions.run()));
        }
        append(editor, home, [serving::serve_packed(subject)]);
        Ok(glue)
    }

    fn add_for_search(editor: &mut Editor, subject: &Subject, extra: Extra) -> Result<Glue> {
        let class = match extra {
            Extra::Class(code) => Some(code),
            Extra::Nothing | Extra::Reach => None,
        };
        let reach = match (extra, &subject.ty, &subject.reach) {
            (Extra::Reach, Some(ty), Some(calls)) => Some(Reach { ty, calls }),
            _ => None,
        };

        let mut glue = Glue::survey(editor.krate, subject, reach)?;
        exposing::expose_named_items(editor, subject, class, &glue.made);
        glue.add_shapes(editor);
        glue.add_observe_impls(editor, subject);
        include_helpers(editor, subject);
        glue.add_makers(editor, subject, reach)?;
        glue.add_inputs(editor, subject, reach);
        glue.add_routines(editor, subject, class);

        let serve = serving::serve(subject, glue.made.len());
        append(editor, subject.home, [serve]);
        Ok(glue)
    }

    /// Finds the types that the subject's inputs are built of.
    fn survey(krate: &Crate, subject: &Subject, reach: Option<Reach>) -> Result<Glue> {
        let mut types = BTreeSet::new();
        let mut linked = BTreeSet::new();
        let mut made = BTreeSet::new();
        let mut is_shared = false;
        for input in &subject.inputs {
            let layout = check_buildable(krate, &input.ty, &krate.write(&input.ty, Style::Short))?;
            if let Some(made) = layout.findings.made.first() {
                check_needs_no_copy(krate, subject, input, made)?;
            }

            types.extend(layout.findings.types);
            linked.extend(layout.findings.linked);
            made.extend(layout.findings.made);
            is_shared |= layout.findings.has_cells || !layout.space.heaps.is_empty();
        }

        if let Some(calls) = &subject.calls {
            linked.extend(&calls.linked);
        }
        if let Some(Reach { ty, calls }) = reach {
            let findings = check_callable(krate, ty, calls)?.findings;
            types.extend(findings.types);
            made.extend(findings.made.into_iter().filter(|made| made != ty));
        }

        Ok(Glue {
            types,
            linked,
            made: made.into_iter().collect(),
            is_shared,
            ..Glue::default()
        })
    }

    fn add_shapes(&mut self, editor: &mut Editor) {
        let krate = editor.krate;
        for &id in &self.types {
            let shape = shape::shape_impl(krate, id);
            let site = append(editor, krate[id].declared.module, [shape]);
            self.sites.shapes.push(site);
        }
    }

    /// Lets every type of the crate be observed, since a routine may return any of them.
    fn add_observe_impls(&mut self, editor: &mut Editor, subject: &Subject) {
        let krate = editor.krate;
        for id in krate.type_ids() {
            if !krate[id].variants().is_empty() {
                self.observe_by_fields(editor, subject, id);
            }
        }
    }

    fn add_views(&mut self, editor: &mut Editor, subject: &Subject) {
        let views = subject.views.iter();
        let open = views.filter(|(_, view)| matches!(view, View::Fields));
        for id in BTreeSet::from_iter(open.filter_map(|(ty, _)| ty.definition())) {
            self.observe_by_fields(editor, subject, id);
        }

        let krate = editor.krate;
        for (ty, view) in &subject.views {
            if let (Ty::User(id, _), View::Looks(looks)) = (ty, view) {
                let record = self.records.len();
                let forms = observing::observe_by_looks(krate, ty, looks, record);
                append(editor, krate[*id].declared.module, forms);

                self.looks.insert(record, looks.clone());
                self.records.push(Record {
                    path: krate[*id].declared.name.clone(),
                    braces: false,
                    fields: vec!["looks".into()],
                });
            }
        }
    }

    fn observe_by_fields(&mut self, editor: &mut Editor, subject: &Subject, id: TypeId) {
        let krate = editor.krate;
        let definition = &krate[id];
        let impls = observing::observe_impl(krate, subject, id, self.records.len(), &self.linked);
        append(editor, definition.declared.module, [impls]);

        for (position, variant) in definition.variants().iter().enumerate() {
            let fields = variant.fields.iter().map(|field| field.name.clone());
            self.records.push(Record {
                path: definition.path_of(variant),
                braces: variant.braces,
                fields: fields.collect(),
            });
            self.variants.push((id, position));
        }
    }

    /// Adds the code for the types that are made by the user's functions.
    fn add_makers(
        &mut self,
        editor: &mut Editor,
        subject: &Subject,
        reach: Option<Reach>,
    ) -> Result<()> {
        let krate = editor.krate;
        let home = subject.home;
        let via_mirror = quote! { pub struct __RepokVia; };
        append(editor, ROOT, [via_mirror]);

        let mut add_calls = |editor: &mut Editor, ty: &Ty, calls: &Calls| {
            let steps = Steps::of(krate, ty, calls).map_err(Error::usage)?;
            let number = self.sites.steps.len();
            let sites = made::add_calls(editor, subject, ty, &steps, number);
            self.sites.steps.push(sites);
            Result::<()>::Ok(())
        };

        for (number, ty) in self.made.iter().enumerate() {
            match build_of(krate, ty) {
                Build::Via(function) => {
                    let step = Step::via(krate, ty, function).map_err(Error::usage)?;
                    let site = append(editor, home, [made::via(krate, ty, &step)]);
                    self.sites.shapes.push(site);
                }
                Build::Calls(calls) => add_calls(editor, ty, &calls)?,
                _ => {}
            }
            if subject.coverage == Coverage::Exhaustive {
                append(editor, home, made::dedup_key(krate, number, ty));
            }
        }

        if let Some(Reach { ty, calls }) = reach {
            add_calls(editor, ty, calls)?;
        }
        Ok(())
    }

    /// Adds the functions that search for, check and observe the values of each input.
    fn add_inputs(&mut self, editor: &mut Editor, subject: &Subject, reach: Option<Reach>) {
        let krate = editor.krate;
        let home = subject.home;
        for forms in observing::looks(krate, subject) {
            append(editor, home, forms);
        }

        for (number, checker) in subject.checkers.iter().enumerate() {
            self.sites.user_code.push(UserCode {
                site: append(editor, home, inputs::checker(krate, subject, number)),
                description: format!("the checker `{}`", checker.name),
            });
        }
        for input in 0..subject.inputs.len() {
            let forms = inputs::searched_type(krate, subject, input, reach);
            self.sites.inputs.push(append(editor, home, forms));
        }
        for input in 0..subject.inputs.len() {
            append(editor, home, inputs::accepts_value(krate, subject, input));
        }

        let site = append(editor, home, observing::observe_state(krate, subject));
        self.sites.note_code(site, subject.observe.as_ref());
    }

    fn add_routines(&mut self, editor: &mut Editor, subject: &Subject, class: Option<&Code>) {
        let home = subject.home;
        for (number, routine) in subject.routines.iter().enumerate() {
            let functions = RoutineGlue::new(editor.krate, subject, number);

            let site = append(editor, home, functions.precondition());
            self.sites.note_code(site, routine.pre.as_ref());

            let site = append(editor, home, functions.class(class));
            self.sites.note_code(site, class);

            append(editor, home, functions.accepts());
            append(editor, home, functions.on_candidate());

            let site = append(editor, home, functions.run());
            self.sites.routines.push(site);
        }
    }
}

impl Sites {
    /// Notes that a site holds the code of a flag, if that flag was given.
    fn note_code(&mut self, site: SiteId, code: Option<&Code>) {
        if let Some(code) = code {
            let description = format!("{} `{}`", code.flag, code.text);
            self.user_code.push(UserCode { site, description });
        }
    }
}

/// Refuses a checker that takes or changes an input which holds a `made` type.
///
/// Such a checker gets a copy of the candidate. A copy is made by writing the value's tape, and a
/// value that a function has made does not say which arguments it came from.
fn check_needs_no_copy(krate: &Crate, subject: &Subject, input: &Input, made: &Ty) -> Result<()> {
    for &number in &input.checkers {
        let checker = &subject.checkers[number];
        if checker.passing != Passing::Shared {
            let message = format!(
                "`{}` needs a copy of its value, and a `{}` cannot be copied field by field",
                checker.name,
                krate.write(made, Style::Short)
            );
            let help = "call it on a clone, as in --checker '|t| t.clone().check()'";
            return Err(Error::usage(message).help(help));
        }
    }
    Ok(())
}

/// Includes the files that hold the user's code from flags in the subject's module.
fn include_helpers(editor: &mut Editor, subject: &Subject) {
    let krate = editor.krate;

    // `include!` takes a path from the folder of the file that it stands in.
    let home_file = krate[subject.home].file;
    let depth = Path::new(&krate[home_file].path).components().count() - 1;
    let to_root = "../".repeat(depth);

    for file in krate.files.iter().filter(|file| file.is_helper) {
        let path = format!("{to_root}{}", file.path);
        append(editor, subject.home, [quote! { include!(#path); }]);
    }
}
