//! The code that turns the working copy into a worker: it builds inputs, calls routines and checks results.

mod driver;
mod impls;
mod made;

pub use impls::observed_parameters;

use crate::layout::{Build, Layout, build_of, check_buildable, check_callable};
use crate::subject::{Call, Code, Passing, Routine, Subject};
use repok_model::observed::Record;
use repok_model::{Error, Result};
use repok_source::patch::{Patch, SiteId};
use repok_source::scaffold::Editor;
use repok_source::ty::{Maker, Style, Ty};
use repok_source::{Crate, FunctionId, ModuleId, ROOT, RUNTIME, TypeId};
use std::collections::BTreeSet;
use std::path::Path;

pub struct Glue {
    /// What the numbers in observations stand for.
    pub records: Vec<Record>,
    /// The variant behind each record.
    pub variants: Vec<(TypeId, usize)>,
    /// The crate's own types that values are built of.
    pub types: BTreeSet<TypeId>,
    /// Those of them that raw pointers lead to.
    pub linked: BTreeSet<TypeId>,
    /// The types that functions make, in the order of the worker's dedup keys.
    pub made: Vec<Ty>,
    /// Whether values hold pointers or cells.
    pub is_shared: bool,
    shapes: Vec<SiteId>,
    inputs: Vec<SiteId>,
    routines: Vec<SiteId>,
    /// The sites that hold the user's code, each with its flag and its text.
    code: Vec<(SiteId, String)>,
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

impl Glue {
    pub fn add(editor: &mut Editor, subject: &Subject, extra: Extra) -> Result<Glue> {
        let krate = editor.krate;
        let class = if let Extra::Class(code) = extra {
            Some(code)
        } else {
            None
        };
        let reach = subject
            .ty
            .as_ref()
            .zip(subject.reach.as_ref())
            .filter(|_| matches!(extra, Extra::Reach));
        let (mut types, mut linked, mut made, mut is_shared) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new(), false);
        for input in &subject.inputs {
            let Layout {
                findings, space, ..
            } = check_buildable(krate, &input.ty, &krate.write(&input.ty, Style::Short))?;
            let copies = input
                .checkers
                .iter()
                .map(|&number| &subject.checkers[number])
                .find(|checker| checker.passing != Passing::Shared);
            if let Some((checker, ty)) = copies.zip(findings.made.first()) {
                let (name, ty) = (&checker.name, krate.write(ty, Style::Short));
                return Err(Error::usage(format!(
                    "`{name}` needs a copy of its value, and a `{ty}` cannot be copied field by field"
                ))
                .help("call it on a clone, as in --checker '|t| t.clone().check()'"));
            }
            types.extend(findings.types);
            linked.extend(findings.linked);
            made.extend(findings.made);
            is_shared |= findings.has_cells || !space.heaps.is_empty();
        }
        linked.extend(subject.calls.iter().flat_map(|calls| &calls.linked));
        if let Some((ty, calls)) = reach {
            let findings = check_callable(krate, ty, calls)?.findings;
            types.extend(findings.types);
            made.extend(findings.made.into_iter().filter(|made| made != ty));
        }
        let made = Vec::from_iter(made);
        expose(editor, subject, class, &made);
        let shapes = types
            .iter()
            .map(|&id| editor.append(krate[id].declared.module, [impls::shape(krate, id)]))
            .collect();
        let mut glue = Glue {
            records: Vec::new(),
            variants: Vec::new(),
            types,
            linked,
            made,
            is_shared,
            shapes,
            inputs: Vec::new(),
            routines: Vec::new(),
            code: Vec::new(),
        };
        for id in krate
            .type_ids()
            .filter(|&id| !krate[id].variants().is_empty())
        {
            editor.append(
                krate[id].declared.module,
                [impls::observe(
                    krate,
                    subject,
                    id,
                    glue.records.len(),
                    glue.linked.contains(&id),
                )],
            );
            for (position, variant) in krate[id].variants().iter().enumerate() {
                let fields = variant
                    .fields
                    .iter()
                    .map(|field| field.name.clone())
                    .collect();
                glue.records.push(Record {
                    path: krate[id].path_of(variant),
                    braces: variant.braces,
                    fields,
                });
                glue.variants.push((id, position));
            }
        }

        let home = subject.home;
        let depth = Path::new(&krate[krate[home].end.0].path)
            .components()
            .count()
            - 1;
        for file in krate.files.iter().filter(|file| file.is_helper) {
            editor.append(
                home,
                [format!("include!({:?});", "../".repeat(depth) + &file.path)],
            );
        }
        let driver = driver::Driver { krate, subject };
        editor.append(ROOT, [format!("pub struct {};", impls::VIA)]);
        for (number, ty) in glue.made.iter().enumerate() {
            if let Build::Via(function) = build_of(krate, ty) {
                let call = Call::making(krate, function, ty).map_err(Error::usage)?;
                glue.shapes
                    .push(editor.append(home, [made::via(krate, ty, &call)]));
            }
            if let Build::Calls(calls) = build_of(krate, ty) {
                for forms in made::calls(krate, ty, &calls, &subject.guards) {
                    editor.append(home, forms);
                }
            }
            editor.append(home, driver.dedup_key(number, ty));
        }
        for forms in reach
            .into_iter()
            .flat_map(|(ty, calls)| made::calls(krate, ty, calls, &subject.guards))
            .chain(driver.looks())
        {
            editor.append(home, forms);
        }
        for (number, checker) in subject.checkers.iter().enumerate() {
            glue.code.push((
                editor.append(home, driver.checker(number)),
                format!("the checker `{}`", checker.name),
            ));
        }
        glue.inputs = (0..subject.inputs.len())
            .map(|number| editor.append(home, driver.input(number, reach.is_some())))
            .collect();
        for input in 0..subject.inputs.len() {
            editor.append(home, driver.checks_value(input));
        }
        let mut add_code = |editor: &mut Editor, code: Option<&Code>, forms: Vec<String>| {
            let site = editor.append(home, forms);
            glue.code
                .extend(code.map(|code| (site, format!("{} `{}`", code.flag, code.text))));
        };
        add_code(editor, subject.observe.as_ref(), driver.observe());
        for (number, routine) in subject.routines.iter().enumerate() {
            add_code(editor, routine.pre.as_ref(), driver.precondition(number));
            add_code(editor, class, driver.class(number, class));
            editor.append(home, driver.accepts(number));
            editor.append(home, driver.on_candidate(number));
            glue.routines.push(editor.append(home, driver.run(number)));
        }
        editor.append(home, [driver.serve(glue.made.len())]);
        add_main(editor, home);
        Ok(glue)
    }

    /// Fails if some code of the user's did not compile.
    pub fn check_code(&self, patch: &Patch) -> Result<()> {
        let failed = self
            .code
            .iter()
            .find(|(site, _)| patch.is_at_last_form(*site));
        failed.map_or(Ok(()), |(site, what)| {
            Err(bad_code(what, patch.error(*site).unwrap_or_default()))
        })
    }

    /// Why values of an input cannot be built, if the compiler found that they cannot.
    pub fn input_error(
        &self,
        krate: &Crate,
        subject: &Subject,
        input: usize,
        patch: &Patch,
    ) -> Option<Error> {
        let site = Some(self.inputs[input]).filter(|&site| patch.is_at_last_form(site))?;
        let errors: Vec<&str> = self
            .shapes
            .iter()
            .chain([&site])
            .filter_map(|&site| patch.error(site))
            .collect();
        let name = krate.write(&subject.inputs[input].ty, Style::Short);
        let defaults = check_buildable(krate, &subject.inputs[input].ty, &name)
            .ok()?
            .findings
            .defaults;
        let is_named = |ty: &Ty| matches!(ty, Ty::Foreign(path, _) if errors.iter().any(|error| error.contains(&path[path.len() - 1])));
        Some(match defaults.iter().find(|(_, ty)| is_named(ty)).or(defaults.first()) {
            Some((place, ty)) => place.unbuildable(format!(
                "`{}` is another crate's type and has no `Default`",
                krate.write(ty, Style::Short)
            )),
            None => {
                Error::usage(format!("cannot build values of `{name}`: {}", errors.first().unwrap_or(&"")))
                    .help("fill its generics with types that meet their bounds, as in --type 'Tree<u8>'; a packed struct cannot be built")
            }
        })
    }

    /// Why a routine cannot be run, if the compiler found that it cannot.
    pub fn routine_error(
        &self,
        krate: &Crate,
        subject: &Subject,
        number: usize,
        patch: &Patch,
    ) -> Option<Error> {
        let (routine, site): (&Routine, _) = (&subject.routines[number], self.routines[number]);
        let mut inputs = routine
            .parameters
            .iter()
            .filter_map(|parameter| self.input_error(krate, subject, parameter.input, patch));
        inputs.next().or_else(|| {
            let error = patch.error(site).filter(|_| patch.is_at_last_form(site))?;
            Some(match &routine.post {
                Some(post) => bad_code(&format!("--post `{}` for `{}`", post.text, routine.name), error),
                None => Error::usage(format!("calling it does not compile: {error}"))
                    .at(krate.location(&krate[routine.function].declared))
                    .help(format!(
                        "fill its generics, as in --routine '{}::<u8>', or those of its type with --type",
                        routine.name
                    )),
            })
        })
    }
}

/// A routine that only runs, by the function at this path.
pub fn lone_routine(run: &str, may_panic: bool) -> String {
    let fields = ["run", "precondition", "accepts", "class", "on_candidate"]
        .map(|field| format!("{field}: {run},"))
        .concat();
    format!(
        "{RUNTIME}::worker::Routine {{ {fields} changes_candidate: false, may_panic: {may_panic} }}"
    )
}

/// Makes the crate a program that calls `__repok_serve` in a module.
pub fn add_main(editor: &mut Editor, home: ModuleId) {
    let krate = editor.krate;
    if home != ROOT {
        editor.expose(&krate[home].declared, ROOT);
    }
    let path = if home == ROOT {
        String::new()
    } else {
        format!("{}::", krate.path(&krate[home].declared))
    };
    editor.append(
        ROOT,
        [format!("fn main() {{ crate::{path}__repok_serve() }}")],
    );
    if !krate
        .files
        .iter()
        .any(|file| file.text.contains("global_allocator"))
    {
        let allocator = format!("{RUNTIME}::allocator::Allocator");
        editor.append(
            ROOT,
            [format!(
                "#[global_allocator] static __REPOK_ALLOCATOR: {allocator} = {allocator};"
            )],
        );
    }
}

fn bad_code(what: &str, error: &str) -> Error {
    Error::usage(format!("{what} does not compile: {error}"))
        .help("it is compiled in the type's module and takes references; a checker or a condition returns `bool`, `()` or a `Result`")
}

/// Lets the subject's module name every type and function that the generated code does.
fn expose(editor: &mut Editor, subject: &Subject, class: Option<&Code>, made: &[Ty]) {
    let (krate, home) = (editor.krate, subject.home);
    let conditions = subject
        .routines
        .iter()
        .flat_map(|routine| routine.pre.iter().chain(&routine.post));
    let code = conditions
        .chain(subject.guards.values())
        .chain(&subject.observe)
        .chain(subject.shortcuts.functions().map(|function| &function.0))
        .chain(class)
        .chain(subject.checkers.iter().flat_map(|checker| &checker.closure));
    let functions: BTreeSet<FunctionId> = (code.flat_map(|code| code.functions.iter().copied()))
        .chain(subject.checker_functions())
        .chain(krate.makers.values().filter_map(|maker| {
            if let Maker::Function(id) = maker {
                Some(*id)
            } else {
                None
            }
        }))
        .chain(subject.routines.iter().map(|routine| routine.function))
        .collect();
    for &function in functions
        .iter()
        .filter(|&&function| krate.trait_of(function).is_none())
    {
        editor.expose(&krate[function].declared, home);
    }
    let mut types: Vec<TypeId> = functions
        .iter()
        .filter_map(|&function| krate.owner(function))
        .collect();
    for ty in subject
        .inputs
        .iter()
        .map(|input| &input.ty)
        .chain(made)
        .chain(
            subject
                .shortcuts
                .computed
                .iter()
                .map(|computed| &computed.1),
        )
        .chain(
            subject
                .routines
                .iter()
                .flat_map(|routine| &routine.call.arguments),
        )
    {
        ty.walk(&mut |part| {
            types.extend(if let Ty::User(id, _) = part {
                Some(*id)
            } else {
                None
            })
        });
    }
    types
        .into_iter()
        .for_each(|id| editor.expose(&krate[id].declared, home));
}
