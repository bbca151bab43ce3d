//! Finds the subjects that options, `repok.toml` or a database ask for, in the crate as it is
//! today.

use crate::config::{self, Config};
use crate::options::SubjectOptions;
use crate::requested::{Request, read_helpers, requested};
use crate::whereabouts::{Purpose, Whereabouts};
use crate::{Context, stored, trust};
use repok_api::paths::Viewpoint;
use repok_data::Database;
use repok_generator::bounds::Bounds;
use repok_generator::opaque::Questions;
use repok_generator::subject::{self, Laws, Making, Routine, Subject};
use repok_harness::{BuildError, Project, snapshot};
use repok_model::id::{Digest, Fingerprint};
use repok_model::settings::{Method, Recipe, Settings, Snapshot};
use repok_model::suite::{Filter, Parameter, TestSet, is_called};
use repok_model::values::{Generation, Setting};
use repok_model::wire::Wire;
use repok_model::{Error, Result};
use repok_source::{Crate, FunctionId, ROOT, Unread};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

/// One subject in one crate.
pub struct Plan {
    pub name: String,
    pub project: Rc<Project>,
    pub settings: Settings,
    pub krate: Crate,
    pub subject: Subject,
    /// Of the source, the path dependencies and the checkers. It is the same on every machine.
    pub fingerprint: Fingerprint,
    snapshot: Snapshot,
}

/// The subject of some stored tests, as the crate has it today.
pub struct StoredPlan {
    pub plan: Plan,
    pub sets: Vec<TestSet>,
}

impl StoredPlan {
    pub fn has(&self, set: &TestSet) -> bool {
        self.sets.iter().any(|other| other.id == set.id)
    }
}

/// Where plans come from.
impl Plan {
    /// The subjects that the options and the crate's `repok.toml` ask for.
    pub fn from_options(context: &Context, options: &SubjectOptions) -> Result<Vec<Plan>> {
        let project = Rc::new(Project::open(&options.origin, &context.control)?);
        let krate = project.read_crate()?;
        for Unread { location, code } in &krate.unread {
            context.status("Skipping", &format!("{location}: {code}"));
        }

        let config = Config::read(project.folder())?;
        let mut plans = Vec::new();
        for Request { name, settings } in
            requested(config, &options.names, &options.settings, &krate)?
        {
            plans.extend(Plan::from_settings(
                context,
                &project,
                &krate,
                name.as_deref(),
                &settings,
            )?);
        }

        // Options that choose among the routines may well leave out one that has conditions.
        if options.settings.routines.is_empty() && options.settings.skip_routines.is_empty() {
            check_conditions_are_used(&plans)?;
        }
        Ok(plans)
    }

    /// One for each subject that some settings ask for. Without a `name`, each is called after its
    /// type or its routine.
    pub fn from_settings(
        context: &Context,
        project: &Rc<Project>,
        krate: &Crate,
        name: Option<&str>,
        settings: &Settings,
    ) -> Result<Vec<Plan>> {
        let parts = subject::split(krate, settings, read_helpers(settings)?.as_deref())?;
        let is_split = parts.len() > 1;

        let mut plans = Vec::new();
        for (part, settings) in parts {
            let name = match name {
                Some(name) if is_split => format!("{name}::{part}"),
                Some(name) => name.into(),
                None => part,
            };
            plans.push(Plan::new(context, project, name, settings, Making::AsSet)?);
        }
        Ok(plans)
    }

    /// The subject of one routine or type of an imported file, under the crate's `repok.toml`.
    pub fn for_import(
        context: &Context,
        project: &Rc<Project>,
        name: &str,
        given: Settings,
    ) -> Result<Plan> {
        let krate = project.read_crate()?;
        let config = Config::read(project.folder())?;
        let configured = config.subjects.contains_key(name).then(|| name.to_string());
        let request = requested(config, configured.as_slice(), &given, &krate)?.remove(0);

        let settings = request.settings.without_search();
        let plans = Plan::from_settings(context, project, &krate, None, &settings)?;
        plans.into_iter().next().ok_or_else(|| {
            Error::usage("no subject fits these tests").help("name one with --routine or --type")
        })
    }

    /// The subjects of stored tests. Sets that one build can run share a plan.
    pub fn from_stored<'a>(
        context: &Context,
        sets: impl IntoIterator<Item = &'a TestSet>,
        mut whereabouts: Whereabouts,
    ) -> Result<Vec<StoredPlan>> {
        let mut groups: Vec<(Recipe, Vec<TestSet>)> = Vec::new();
        for set in sets {
            let recipe = recipe_to_run(set, &whereabouts)?;
            let group = groups.iter_mut().find(|(other, sets)| {
                *other == recipe && sets[0].setting.subject == set.setting.subject
            });
            match group {
                Some((_, sets)) => sets.push(set.clone()),
                None => groups.push((recipe, vec![set.clone()])),
            }
        }

        let mut plans = Vec::new();
        for (recipe, sets) in groups {
            let located = whereabouts.locate(context, Some(&recipe), Purpose::GeneratedTests)?;
            let project = Rc::new(located.into_project(context)?);
            let name = sets[0].setting.subject.clone();
            let plan = Plan::new(context, &project, name, recipe.settings, Making::AsSet)?;
            plans.push(StoredPlan { plan, sets });
        }
        Ok(plans)
    }

    /// The subject whose routines are all that a test can call. With a `library`, the tests stand
    /// outside the crate, which is then built without `cfg(test)`.
    pub fn whole_crate(
        project: &Project,
        library: Option<&str>,
        may_call: impl Fn(&Crate, FunctionId) -> Result<bool>,
        laws: Laws,
    ) -> Result<Plan> {
        let project = match library {
            Some(_) => project.as_dependency(),
            None => project.clone(),
        };
        let mut krate = project.read_crate()?;
        krate.expand_macros();

        let mut skipped = BTreeSet::new();
        for id in krate.function_ids() {
            if !may_call(&krate, id)? {
                skipped.insert(id);
            }
        }
        let subject =
            Subject::whole_crate(&mut krate, Viewpoint::new(library, ROOT), skipped, laws);

        Ok(Plan::of_package(project, krate, subject))
    }

    /// A subject that no settings describe, and that is called after its package.
    pub fn of_package(project: Project, krate: Crate, subject: Subject) -> Plan {
        let settings = Settings::default();
        let (fingerprint, snapshot) = identify_source(&project, &krate, &settings);
        Plan {
            name: project.name.clone(),
            project: Rc::new(project),
            settings,
            krate,
            subject,
            fingerprint,
            snapshot,
        }
    }

    /// The same subject, made by the calls that reach its values.
    pub fn by_calls(&self, context: &Context) -> Result<Plan> {
        let settings = Settings {
            method: Some(Method::Calls),
            ..self.settings.clone().without_search()
        };
        let making = match self.subject.calls {
            Some(_) => Making::AsSet,
            None => Making::Reaching,
        };
        Plan::new(context, &self.project, self.name.clone(), settings, making)
    }

    fn new(
        context: &Context,
        project: &Rc<Project>,
        name: String,
        mut settings: Settings,
        making: Making,
    ) -> Result<Plan> {
        let (mut krate, mut subject) = resolve(context, project, &settings, making)?;

        // Where fields would make only hollow values, calls make them, unless the user insists.
        if settings.method != Some(Method::Fields)
            && let Some(why) = subject::hollow(&krate, &subject)
        {
            (krate, subject) = resolve(context, project, &settings, Making::Hollow(why))?;
        }
        if subject.calls.is_some() {
            settings.method.get_or_insert(Method::Calls);
        }
        check_fit_method(&settings)?;

        let (fingerprint, snapshot) = identify_source(project, &krate, &settings);
        Ok(Plan {
            name,
            project: project.clone(),
            settings,
            krate,
            subject,
            fingerprint,
            snapshot,
        })
    }
}

impl Plan {
    /// Leaves only the type, for its values.
    pub fn drop_routines(&mut self) {
        self.subject.routines.clear();
        self.subject.skipped.clear();
    }

    /// The subject's name in a database. It has that of its package in front, if another package's
    /// subject has taken the plain one.
    pub fn stored_name(&self, database: &Database) -> Result<String> {
        let sets = database.test_sets(&Filter::default())?;
        let is_taken = sets
            .iter()
            .any(|set| set.setting.subject == self.name && set.recipe.package != self.project.name);
        Ok(if is_taken {
            format!("{}::{}", self.project.name, self.name)
        } else {
            self.name.clone()
        })
    }

    /// What a database keeps, to make this plan again.
    pub fn recipe(&self) -> Recipe {
        trust::sealed(Recipe {
            package: self.project.name.clone(),
            origin: self.project.origin.clone(),
            settings: self.settings.clone(),
            ..Recipe::default()
        })
    }

    /// Its name and its settings, without what differs from machine to machine.
    pub fn described(&self) -> String {
        let settings = Settings {
            with: None,
            ..self.settings.clone()
        };
        format!("{} {settings:?}", self.name)
    }

    /// The tests of a routine that are only some `members` of the product of its `values`. `id` holds
    /// what else tells them from others.
    pub fn sparse_tests(
        &self,
        mut id: Digest,
        setting: Setting,
        routine: &Routine,
        values: &[Generation],
        members: &Vec<u64>,
    ) -> TestSet {
        let mut parameters = Vec::new();
        for (parameter, values) in routine.parameters.iter().zip(values) {
            id.add(&values.id.0);
            parameters.push(Parameter {
                name: parameter.name.clone(),
                generation: values.id.clone(),
                values: values.valid,
            });
        }
        id.add(members.to_bytes());

        TestSet {
            id: id.finish(),
            setting,
            routine: routine.name.clone(),
            parameters,
            listed: None,
            filtered: true,
            recipe: trust::sealed(Recipe {
                start: routine.start.clone(),
                seal: String::new(),
                ..self.recipe()
            }),
            fingerprint: self.routine_fingerprint(routine),
        }
    }

    /// Stores which source its results come from.
    pub fn note_source(&self, database: &Database) -> Result<()> {
        let mut fingerprints = BTreeSet::from([self.fingerprint.clone()]);
        for routine in &self.subject.routines {
            fingerprints.insert(self.routine_fingerprint(routine));
        }

        database.atomically(|| {
            for fingerprint in &fingerprints {
                database.put_snapshot(fingerprint, &self.snapshot)?;
            }
            Ok(())
        })
    }

    /// Names a step of a job on this subject, so that only the same job on the same code finds it.
    pub fn step(&self, what: impl std::fmt::Debug) -> String {
        let parts = [
            identity(),
            self.fingerprint.0.clone(),
            self.described(),
            format!("{what:?}"),
        ];
        Digest::of(parts).finish()
    }

    /// Of all that decides what a routine's tests give.
    pub fn routine_fingerprint(&self, routine: &Routine) -> Fingerprint {
        let [post, observe] = [&routine.post, &self.subject.observe]
            .map(|code| code.as_ref().map_or("", |code| &code.text));
        Digest::of([
            &self.fingerprint.0,
            post,
            observe,
            &routine.may_panic.to_string(),
        ])
        .finish()
    }
}

/// Tells this build of repok from another, whose mutants may differ.
pub(super) fn identity() -> String {
    let program = std::env::current_exe().and_then(std::fs::metadata).ok();
    let stamp = program.map(|file| (file.len(), file.modified().ok()));
    format!("{} {stamp:?}", env!("CARGO_PKG_VERSION"))
}

/// Reads the crate, and finds the subject in it.
fn resolve(
    context: &Context,
    project: &Project,
    settings: &Settings,
    making: Making,
) -> Result<(Crate, Subject)> {
    let mut krate = project.read_crate()?;
    let subject = Subject::resolve(&mut krate, settings, read_helpers(settings)?, making)?;

    // Only the compiler knows how another crate's types can be made, so a trial build asks it.
    if let Some((questions, mut patch)) = Questions::ask(&krate, &subject) {
        match project.build(&krate, &mut patch, &context.control) {
            Ok(_) => krate.makers.extend(questions.answers(&patch)),
            Err(BuildError::Other(error)) => return Err(error),
            // The build with probes meets the same error, and explains it.
            Err(BuildError::Stuck(_)) => {}
        }
    }
    Ok((krate, subject))
}

/// The fingerprint tells whether stored results are of this code. The snapshot tells which file has
/// changed since, without the crate being read.
fn identify_source(
    project: &Project,
    krate: &Crate,
    settings: &Settings,
) -> (Fingerprint, Snapshot) {
    let manifest = project.folder().join("Cargo.toml");
    let take = |paths: Vec<PathBuf>| snapshot::take(&project.workspace_root, &manifest, paths);
    let mut snapshot = take(project.surroundings.clone());

    let mut digest = Digest::of(krate.files.iter().map(|file| &file.text));
    let features = krate
        .cfg
        .0
        .iter()
        .filter(|option| option.starts_with("feature"));
    for text in features.chain(&settings.checkers) {
        digest.add(text);
    }
    for file in snapshot.files.values() {
        digest.add(file);
    }

    let sources = krate
        .files
        .iter()
        .filter(|file| !file.is_helper && !file.text.is_empty())
        .map(|file| PathBuf::from(&file.path))
        .chain(settings.with.clone());
    snapshot.files.extend(take(sources.collect()).files);
    (digest.finish(), snapshot)
}

/// The recipe of stored tests, with only what it takes to run them: how they were found is left
/// out.
fn recipe_to_run(set: &TestSet, whereabouts: &Whereabouts) -> Result<Recipe> {
    if !set.has_routine() {
        let help = if set.is_cargo() {
            "`cargo test` runs those, and `repok export --format nextest` writes a suite of them \
             as a filter"
        } else if set.is_written() {
            "`repok export --suite recommended -o FILE` writes them for `cargo test`, and \
             `repok run` scores them again"
        } else if set.is_of_schema() {
            "a command that a database names is never run; give it to `repok generate` again, or export \
             the tests as jsonl or csv"
        } else {
            "they have no routine to run; reduce them, or export them as jsonl or csv"
        };
        let message = format!(
            "this takes generated tests, and not {}",
            stored::describe(set)
        );
        return Err(Error::usage(message).help(help));
    }

    // A `via` bound says how a value is built. The others only limited the search.
    let searched = &set.recipe.settings;
    let settings = Settings {
        method: Some(if set.setting.is_by_calls() {
            Method::Calls
        } else {
            Method::Fields
        }),
        bounds: searched
            .bounds
            .iter()
            .filter(|bound| Bounds::is_via(bound))
            .cloned()
            .collect(),
        ..searched.clone().without_search()
    };
    Ok(Recipe {
        origin: whereabouts.overriding(&set.recipe.origin),
        settings,
        seal: String::new(),
        ..set.recipe.clone()
    })
}

/// Rejects conditions in `repok.toml` for a routine that no subject has, which is usually a typo.
fn check_conditions_are_used(plans: &[Plan]) -> Result<()> {
    let mut routines = Vec::new();
    for Plan { subject, .. } in plans {
        routines.extend(subject.routines.iter().map(|routine| &routine.name));
        routines.extend(subject.skipped.iter().map(|skipped| &skipped.routine));
    }

    for key in plans.iter().flat_map(|plan| plan.settings.routine.keys()) {
        if !routines.iter().any(|name| is_called(name, key)) {
            let message = format!(
                "{} has conditions for `{key}`, which is not a routine of its subject",
                config::FILE
            );
            return Err(Error::usage(message).help("`repok list` shows the routines"));
        }
    }
    Ok(())
}

/// Rejects flags that are only for the solver without it, and those only for a search with it.
fn check_fit_method(settings: &Settings) -> Result<()> {
    let shapes_a_search = settings.prune_by.is_some()
        || settings.structure.is_some()
        || settings.reorder
        || !settings.facts.is_empty()
        || !settings.parts.is_empty()
        || !settings.choose.is_empty();
    if shapes_a_search && settings.is_symbolic() {
        let message = "the solver takes no --choose, and none of the shorter searches";
        return Err(Error::usage(message).help("leave those out"));
    }

    if !settings.is_symbolic() && settings.method != Some(Method::Random) {
        Bounds::parse(&settings.bounds)?.check_countable()?;
    }

    if settings.is_of_schema() {
        return Err(Error::usage(
            "only `repok generate` takes a schema and its commands",
        ));
    }

    let steers_the_solver = settings.every_path
        || settings.max_queries.is_some()
        || settings.max_steps.is_some()
        || settings.max_memory.is_some();
    if steers_the_solver && !settings.is_symbolic() {
        let message = "--every-path and the --max- budgets are for the solver";
        return Err(Error::usage(message).help("add --method symbolic"));
    }
    Ok(())
}
