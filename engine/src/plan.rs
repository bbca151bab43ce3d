//! From flags, `repok.toml` or a database to resolved subjects.

use super::requested::{read_helpers, requested};
use super::whereabouts::Whereabouts;
use crate::Context;
use crate::config::{self, Config};
use crate::options::SubjectOptions;
use repok_data::Database;
use repok_generator::bounds::Bounds;
use repok_generator::opaque::Questions;
use repok_generator::subject::{self, Making, Routine, Subject};
use repok_harness::{BuildError, Project, snapshot};
use repok_model::id::{Digest, Fingerprint};
use repok_model::settings::{Method, Recipe, Settings, Snapshot};
use repok_model::suite::{Filter, TestSet, is_called};
use repok_model::{Error, Result};
use repok_source::Crate;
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

impl Plan {
    fn new(
        context: &Context,
        project: &Rc<Project>,
        name: String,
        settings: Settings,
        making: Making,
    ) -> Result<Plan> {
        let resolve = |making| {
            let mut krate = project.read_crate()?;
            let subject =
                Subject::resolve(&mut krate, &settings, read_helpers(&settings)?, making)?;
            if let Some((questions, mut patch)) = Questions::ask(&krate, &subject) {
                match project.build(&krate, &mut patch, &context.control) {
                    Ok(_) => krate.makers.extend(questions.answers(&patch)),
                    Err(BuildError::Other(error)) => return Err(error),
                    // The build with probes meets the same error, and explains it.
                    Err(BuildError::Stuck(_)) => {}
                }
            }
            Ok((krate, subject))
        };
        let (mut krate, mut subject) = resolve(making)?;
        if let Some(why) =
            subject::hollow(&krate, &subject).filter(|_| settings.method != Some(Method::Fields))
        {
            (krate, subject) = resolve(Making::Hollow(why))?;
        }
        let settings = Settings {
            method: settings
                .method
                .or(subject.calls.as_ref().map(|_| Method::Calls)),
            ..settings
        };
        super::solving::check_settings(&settings)?;
        let mut digest = Digest::of(krate.files.iter().map(|file| &file.text));
        krate
            .cfg
            .0
            .iter()
            .filter(|option| option.starts_with("feature"))
            .chain(&settings.checkers)
            .for_each(|text| digest.add(text));
        let take = |paths: Vec<PathBuf>| {
            snapshot::take(
                &project.workspace_root,
                &project.folder().join("Cargo.toml"),
                paths,
            )
        };
        let mut snapshot = take(project.surroundings.clone());
        snapshot.files.values().for_each(|file| digest.add(file));
        let own = krate
            .files
            .iter()
            .filter(|file| !file.is_helper && !file.text.is_empty())
            .map(|file| PathBuf::from(&file.path));
        snapshot
            .files
            .extend(take(own.chain(settings.with.clone()).collect()).files);
        Ok(Plan {
            name,
            project: project.clone(),
            settings,
            krate,
            subject,
            fingerprint: digest.finish(),
            snapshot,
        })
    }

    /// One for each subject that some settings ask for. Without a `name`, each is called after its type or its routine.
    pub fn from_settings(
        context: &Context,
        project: &Rc<Project>,
        krate: &Crate,
        name: Option<&str>,
        settings: &Settings,
    ) -> Result<Vec<Plan>> {
        let parts = subject::split(krate, settings, read_helpers(settings)?.as_deref())?;
        let is_split = parts.len() > 1;
        let plan = |(part, settings): (String, Settings)| {
            let name = name.map_or(part.clone(), |name| {
                if is_split {
                    format!("{name}::{part}")
                } else {
                    name.into()
                }
            });
            Plan::new(context, project, name, settings, Making::AsSet)
        };
        parts.into_iter().map(plan).collect()
    }

    /// The subject of one routine or type of a file, under the crate's `repok.toml`.
    pub fn for_import(
        context: &Context,
        project: &Rc<Project>,
        name: &str,
        given: Settings,
    ) -> Result<Plan> {
        let (krate, config) = (project.read_crate()?, Config::read(project.folder())?);
        let named = Vec::from_iter(config.subjects.contains_key(name).then(|| name.to_string()));
        let (_, settings) = requested(config, (&named, given), &krate)?.remove(0);
        let plans =
            Plan::from_settings(context, project, &krate, None, &settings.without_search())?;
        plans.into_iter().next().ok_or_else(|| {
            Error::usage("no subject fits these tests").help("name one with --routine or --type")
        })
    }

    /// The subjects that the flags and the crate's `repok.toml` ask for.
    pub fn from_flags(context: &Context, flags: &SubjectOptions) -> Result<Vec<Plan>> {
        let project = Rc::new(Project::open(&flags.origin, &context.control)?);
        let krate = project.read_crate()?;
        for (location, why) in &krate.unread {
            context.status("Skipping", &format!("{location}: {why}"));
        }
        let mut plans = Vec::new();
        for (name, settings) in requested(
            Config::read(project.folder())?,
            (&flags.names, flags.settings.clone()),
            &krate,
        )? {
            plans.extend(Plan::from_settings(
                context,
                &project,
                &krate,
                name.as_deref(),
                &settings,
            )?);
        }
        let keys = plans.iter().flat_map(|plan| {
            plan.settings
                .routine
                .keys()
                .filter(|_| flags.settings.routines.is_empty())
        });
        let routines = || {
            plans.iter().flat_map(|plan| {
                plan.subject
                    .routines
                    .iter()
                    .map(|routine| &routine.name)
                    .chain(plan.subject.skipped.iter().map(|skip| &skip.0))
            })
        };
        if let Some(key) = keys
            .filter(|_| flags.settings.skip_routines.is_empty())
            .find(|key| !routines().any(|name| is_called(name, key)))
        {
            return Err(Error::usage(format!(
                "{} has conditions for `{key}`, which is not a routine of its subject",
                config::FILE
            ))
            .help("`repok list` shows the routines"));
        }
        Ok(plans)
    }

    /// The subjects of stored tests, as the crate has them today, each with its tests.
    pub fn from_stored(
        context: &Context,
        sets: Vec<TestSet>,
        whereabouts: &Whereabouts,
    ) -> Result<Vec<(Plan, Vec<TestSet>)>> {
        let mut groups: Vec<(Recipe, Vec<TestSet>)> = Vec::new();
        for set in sets {
            if !set.has_routine() {
                return Err(Error::usage(format!("this takes generated tests, and not {}", super::stored::describe(&set)))
        .help(if set.is_cargo() { "`cargo test` runs those, and `repok export --format nextest` writes a suite of them as a filter" } else { "they have no routine to run; reduce them, or export them as jsonl or csv" }));
            }
            let bounds = set
                .recipe
                .settings
                .bounds
                .iter()
                .filter(|bound| Bounds::is_via(bound))
                .cloned()
                .collect();
            let method = Some(if set.setting.is_by_calls() {
                Method::Calls
            } else {
                Method::Fields
            });
            let settings = Settings {
                method,
                bounds,
                ..set.recipe.settings.clone().without_search()
            };
            let recipe = Recipe {
                origin: whereabouts.overriding(&set.recipe.origin),
                settings,
                seal: String::new(),
                ..set.recipe.clone()
            };
            match groups.iter_mut().find(|group| {
                group.0 == recipe && group.1[0].setting.subject == set.setting.subject
            }) {
                Some(group) => group.1.push(set),
                None => groups.push((recipe, vec![set])),
            }
        }

        let mut plans: Vec<(Plan, Vec<TestSet>)> = Vec::new();
        for (recipe, sets) in groups {
            let project = Rc::new(whereabouts.open(context, &recipe.package, &recipe.origin)?);
            if plans
                .iter()
                .all(|(plan, _)| plan.project.folder() != project.folder())
            {
                whereabouts.announce(context, &project.origin);
            }
            let name = sets[0].setting.subject.clone();
            plans.push((
                Plan::new(context, &project, name, recipe.settings, Making::AsSet)?,
                sets,
            ));
        }
        Ok(plans)
    }

    /// Leaves only the type, for its values.
    pub fn drop_routines(&mut self) {
        self.subject.routines.clear();
        self.subject.skipped.clear();
    }

    /// The same subject, made by the calls that reach its values.
    pub fn by_calls(&self, context: &Context) -> Result<Plan> {
        let settings = Settings {
            method: Some(Method::Calls),
            ..self.settings.clone().without_search()
        };
        let making = if self.subject.calls.is_some() {
            Making::AsSet
        } else {
            Making::Reaching
        };
        Plan::new(context, &self.project, self.name.clone(), settings, making)
    }

    /// The subject's name in a database: with its package, if another package's subject has taken the plain one.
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

    pub fn recipe(&self) -> Recipe {
        super::trust::sealed(Recipe {
            package: self.project.name.clone(),
            origin: self.project.origin.clone(),
            settings: self.settings.clone(),
            ..Recipe::default()
        })
    }

    /// Its name and its settings, without what differs from machine to machine.
    pub fn described(&self) -> String {
        format!(
            "{} {:?}",
            self.name,
            Settings {
                with: None,
                ..self.settings.clone()
            }
        )
    }

    /// Stores which source its results come from.
    pub fn note_source(&self, database: &Database) -> Result<()> {
        let routines = self
            .subject
            .routines
            .iter()
            .map(|routine| self.routine_fingerprint(routine));
        let all = std::collections::BTreeSet::from_iter(routines.chain([self.fingerprint.clone()]));
        database.atomically(|| {
            all.iter()
                .try_for_each(|fingerprint| database.put_snapshot(fingerprint, &self.snapshot))
        })
    }

    /// Names a step of a command on this subject, so that only the same command on the same code finds it.
    pub fn step(&self, what: impl std::fmt::Debug) -> String {
        Digest::of([
            identity(),
            self.fingerprint.0.clone(),
            self.described(),
            format!("{what:?}"),
        ])
        .finish()
    }

    /// Of all that decides what a routine's tests give.
    pub fn routine_fingerprint(&self, routine: &Routine) -> Fingerprint {
        let code = [&routine.post, &self.subject.observe]
            .map(|code| code.as_ref().map_or("", |code| &code.text));
        Digest::of([
            &self.fingerprint.0,
            code[0],
            code[1],
            &routine.may_panic.to_string(),
        ])
        .finish()
    }
}

/// Tells this build of repok from another, whose mutants may differ.
pub(super) fn identity() -> String {
    let file = std::env::current_exe().and_then(std::fs::metadata).ok();
    format!(
        "{} {:?}",
        env!("CARGO_PKG_VERSION"),
        file.map(|file| (file.len(), file.modified().ok()))
    )
}
