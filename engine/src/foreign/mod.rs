//! Generates the values of a JSON Schema with a checker that is another program, in any language.
//!
//! They are stored as any values are, with the program's traces as the checker's. So all that needs only
//! the database works on them. `docs/guides/languages.md` has the protocol.

mod checking;
mod running;

use crate::Context;
use crate::config::{self, Config};
use crate::options::SubjectOptions;
use crate::stored::{StoredSubject, Tests};
use crate::value_store::store_values;
use checking::Checking;
use repok_data::Retention;
use repok_generator::bounds::Bounds;
use repok_generator::json::Shapes;
use repok_model::id::Digest;
use repok_model::settings::Settings;
use repok_model::suite::{NO_ROUTINE, Parameter, SCHEMA, TestSet};
use repok_model::values::{Generation, Setting};
use repok_model::{Error, Result};
use serde_json::Value;
use std::path::Path;
use std::time::Instant;

const DEFAULT_SCOPE: u32 = 3;

pub struct Subject {
    name: String,
    /// What bounds call the whole value: the schema's title, or else the name of its file.
    ty: String,
    schema: Value,
    checker: String,
    routine: Option<String>,
    scope: u32,
    bounds: Vec<String>,
}

/// The subject of the flags, or else those of the `repok.toml` here. One of that file must be named if the
/// file has subjects of a crate too.
pub fn requested(options: &SubjectOptions) -> Result<Vec<Subject>> {
    let SubjectOptions {
        origin,
        names,
        settings,
    } = options;
    if settings.schema.is_some() {
        return Ok(vec![Subject::new(names.first(), settings.clone())?]);
    }

    let names_crate = origin.manifest_path.is_some() || origin.package.is_some();
    let Config {
        subjects,
        mut schemas,
        ..
    } = match names_crate {
        true => Config::default(),
        false => Config::read(Path::new("."))?,
    };
    let takes_all = names.is_empty()
        && subjects.is_empty()
        && settings.types.is_empty()
        && settings.routines.is_empty();
    schemas.retain(|name, _| takes_all || names.contains(name));

    if schemas.is_empty() && settings.is_of_schema() {
        return Err(Error::usage("a command needs a schema").help("give --schema FILE"));
    }
    if !schemas.is_empty() && schemas.len() < names.len() {
        return Err(
            Error::usage("some of these subjects have a schema, and some do not")
                .help("generate each sort by a command of its own"),
        );
    }
    let subject = |(name, configured): (String, Settings)| {
        Subject::new(Some(&name), configured.overridden_by(settings))
    };
    schemas.into_iter().map(subject).collect()
}

impl Subject {
    fn new(name: Option<&String>, mut settings: Settings) -> Result<Subject> {
        let (Some(path), Some(checker)) = (settings.schema.take(), settings.checker_command.take())
        else {
            let subject = name.map_or("a subject".into(), |name| format!("`{name}`"));
            let message = format!("{subject} needs both a schema and a checker's command");
            return Err(Error::usage(message).help(
                "give --schema FILE and --checker-command CMD, or the same keys in repok.toml",
            ));
        };
        let routine = settings.routine_command.take();
        let scope = settings.scope.take().unwrap_or(DEFAULT_SCOPE);
        let bounds = std::mem::take(&mut settings.bounds);
        if settings != Settings::default() {
            return Err(Error::usage(
                "of a subject's other settings, a schema takes only the scope and bounds",
            ));
        }

        let text = config::read_text(&path)?
            .ok_or_else(|| Error::usage(format!("there is no schema at `{}`", path.display())))?;
        let schema: Value = serde_json::from_str(&text)
            .map_err(|error| Error::usage(format!("`{}` is not JSON: {error}", path.display())))?;

        let file = path.file_prefix().unwrap_or_default().to_string_lossy();
        let ty = schema["title"].as_str().unwrap_or(&file).to_string();
        Ok(Subject {
            name: name.unwrap_or(&ty).clone(),
            ty,
            schema,
            checker,
            routine,
            scope,
            bounds,
        })
    }

    /// The values are stored before the routine is run, so they stay if that goes wrong.
    pub(crate) fn generate(&self, context: &Context, database: &Path) -> Result<StoredSubject> {
        let bounds = Bounds::parse(&self.bounds)?;
        let shapes = Shapes::read(&self.schema, &self.ty, &bounds, self.scope)?;

        let started = Instant::now();
        let step = context.step("Searching", &format!("the values of `{}`", self.ty));
        let mut checking = Checking::start(context, &self.checker, &self.schema, &shapes)?;
        let explored = shapes.search(&mut checking)?;
        let found = checking.finish()?;
        drop(step);

        let described = Generation {
            id: Default::default(),
            setting: Setting {
                subject: self.name.clone(),
                scope: self.scope,
                bounds: bounds.describe(),
                method: SCHEMA.into(),
            },
            ty: self.ty.clone(),
            schema: shapes.schema(),
            space: Vec::new(),
            checked: true,
            outcomes: found.outcomes(),
            explored,
            valid: 0,
            diverged: 0,
            seconds: started.elapsed().as_secs_f64(),
            fingerprint: Default::default(),
        };

        let database = context.write(database)?;
        let (values, set) = database.atomically(|| {
            let values = store_values(database, described, found.values(), Retention::WhileUsed)?;
            let set = self.tests_of(&values);
            database.put_test_set(&set, values.valid)?;
            database.drop_unused_values()?;
            Ok((values, set))
        })?;

        if let Some(command) = &self.routine {
            running::run(context, database, command, &Tests::load(database, &set)?)?;
        }
        Ok(StoredSubject {
            generations: vec![values],
            sets: vec![set],
        })
    }

    fn tests_of(&self, values: &Generation) -> TestSet {
        let routine = self.routine.as_deref().unwrap_or(NO_ROUTINE);
        TestSet {
            id: Digest::of([&values.id.0, routine]).finish(),
            setting: values.setting.clone(),
            routine: routine.into(),
            parameters: vec![Parameter {
                name: "value".into(),
                generation: values.id.clone(),
                values: values.valid,
            }],
            listed: None,
            filtered: false,
            recipe: Default::default(),
            fingerprint: Default::default(),
        }
    }
}
