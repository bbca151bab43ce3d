//! A study file: a grid of subjects, checkers, sizes, methods, criteria and keep levels.

use crate::config;
use repok_data::StudyCell;
use repok_model::criterion::{Aspect, Cover, Criterion, Percent, Quota, Rule};
use repok_model::id::Digest;
use repok_model::settings::{Origin, Settings};
use repok_model::{Error, Result};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

const DEFAULT_CRITERIA: [&str; 3] = ["decision", "counting", "path"];
const DEFAULT_SCORED: u64 = 100_000_000;
const DEFAULT_COVERED: u64 = 30_000;
/// The name of a subject's own settings, among its methods.
const PLAIN: &str = "plain";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    #[serde(rename = "format")]
    _format: Option<u32>,
    criteria: Option<Vec<Criterion>>,
    keep: Option<Vec<String>>,
    limit: Option<String>,
    score_up_to: Option<u64>,
    cover_up_to: Option<u64>,
    subject: BTreeMap<String, Subject>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Subject {
    manifest_path: Option<PathBuf>,
    package: Option<String>,
    #[serde(default)]
    features: Vec<String>,
    settings: Settings,
    #[serde(default)]
    quick: Vec<Settings>,
    #[serde(default)]
    sizes: Vec<Settings>,
    #[serde(default)]
    checkers: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    methods: BTreeMap<String, Settings>,
    /// For `order`.
    #[serde(default)]
    keys: Vec<String>,
    criteria: Option<Vec<Criterion>>,
    keep: Option<Vec<String>>,
    limit: Option<String>,
}

/// One search, with all that is done with its tests.
pub struct Cell {
    /// As the file names it, without its checker.
    pub subject: String,
    pub place: StudyCell,
    pub origin: Origin,
    pub settings: Settings,
    /// Each with its suite's name.
    pub rules: Vec<(Rule, String)>,
    pub limit: Option<Duration>,
    /// Larger suites are not scored.
    pub most_scored: u64,
    /// Nor are larger ones reduced by `mutation`, which runs every test on every mutant.
    pub most_covered: u64,
}

/// With `is_quick`, only the cells of the quick sizes.
pub fn read(path: &Path, is_quick: bool) -> Result<Vec<Cell>> {
    let text = config::read_text(path)?
        .ok_or_else(|| Error::usage(format!("there is no study at `{}`", path.display())))?;
    let file: File = config::parse(
        &path.to_string_lossy(),
        &text,
        "each subject stands under [subject.NAME]; docs/guides/experiments.md has an example",
    )?;
    let (folder, mut cells) = (
        std::path::absolute(path)
            .unwrap_or(path.into())
            .with_file_name(""),
        Vec::new(),
    );
    for (name, subject) in &file.subject {
        let within = |error: Error| Error {
            message: format!("in the subject `{name}`, {}", error.message),
            ..error
        };
        let limit = subject.limit.as_ref().or(file.limit.as_ref()).map(|text| {
            humantime::parse_duration(text).map_err(|_| {
                Error::usage(format!("`{text}` is no time limit")).help("write it as 90s or 10m")
            })
        });
        let (limit, rules) = (
            limit.transpose().map_err(within)?,
            rules(&file, subject).map_err(within)?,
        );
        let manifest = subject.manifest_path.clone().unwrap_or("Cargo.toml".into());
        let manifest = folder
            .ancestors()
            .map(|own| own.join(&manifest))
            .take(if subject.manifest_path.is_some() {
                1
            } else {
                usize::MAX
            })
            .find(|own| own.exists());
        let origin = Origin {
            manifest_path: manifest.or(subject.manifest_path.as_ref().map(|own| folder.join(own))),
            package: subject.package.clone(),
            features: subject.features.clone(),
            ..Origin::default()
        };
        let (none, has_no_size) = (
            Settings::default(),
            subject.quick.is_empty() && subject.sizes.is_empty(),
        );
        let checkers = [(name.clone(), &subject.settings.checkers)]
            .into_iter()
            .chain(
                subject
                    .checkers
                    .iter()
                    .map(|(own, code)| (format!("{name} ({own})"), code)),
            );
        let sizes = subject
            .quick
            .iter()
            .chain(subject.sizes.iter().filter(|_| !is_quick))
            .chain(has_no_size.then_some(&none));
        for ((named, checkers), size) in
            checkers.flat_map(|own| sizes.clone().map(move |size| (own.clone(), size)))
        {
            let own = (!subject.methods.contains_key(PLAIN)).then_some((PLAIN, &none));
            for (variant, method) in own.into_iter().chain(
                subject
                    .methods
                    .iter()
                    .map(|(name, own)| (name.as_str(), own)),
            ) {
                let mut settings = Settings {
                    checkers: checkers.clone(),
                    ..subject.settings.clone()
                }
                .overridden_by(size)
                .overridden_by(method);
                settings.with = settings.with.map(|with| folder.join(with));
                let (scope, bounds) = (settings.scope, size.bounds.join(" "));
                let id = Digest::of([&named, &format!("{scope:?}"), &bounds, variant]).finish();
                if cells.iter().any(|cell: &Cell| cell.place.id == id) {
                    return Err(
                        within(Error::usage("two sizes have the same scope and bounds"))
                            .help("join them, or make one a subject of its own"),
                    );
                }
                if let Some(twin) = cells.iter().find(|cell| {
                    cell.place.subject == named && stored_as(&cell.settings) == stored_as(&settings)
                }) {
                    let why = format!(
                        "the methods `{}` and `{variant}` would store their results in one place",
                        twin.place.variant
                    );
                    return Err(
                        within(Error::usage(why)).help("make one of them a subject of its own")
                    );
                }
                let place = StudyCell {
                    id,
                    subject: named.clone(),
                    scope,
                    bounds,
                    variant: variant.into(),
                };
                let rules = if variant == PLAIN {
                    rules.clone()
                } else {
                    Vec::new()
                };
                cells.push(Cell {
                    subject: name.clone(),
                    place,
                    origin: origin.clone(),
                    settings,
                    rules,
                    limit,
                    most_scored: file.score_up_to.unwrap_or(DEFAULT_SCORED),
                    most_covered: file.cover_up_to.unwrap_or(DEFAULT_COVERED),
                });
            }
        }
    }
    Ok(cells)
}

/// All that tells the results of one subject apart in a database.
fn stored_as(own: &Settings) -> impl PartialEq {
    (
        own.scope,
        &own.bounds,
        &own.choose,
        own.seed,
        own.method,
        own.every_path,
        own.shortcuts(),
        &own.routines,
    )
}

/// One test of each class, and each keep level.
fn rules(file: &File, subject: &Subject) -> Result<Vec<(Rule, String)>> {
    let defaults = || {
        DEFAULT_CRITERIA
            .iter()
            .map(|name| name.parse())
            .collect::<Result<Vec<Criterion>>>()
    };
    let criteria = subject
        .criteria
        .clone()
        .or(file.criteria.clone())
        .map_or_else(defaults, Ok)?;
    let levels = subject
        .keep
        .iter()
        .chain(&file.keep)
        .next()
        .into_iter()
        .flatten()
        .map(|text| text.parse())
        .collect::<Result<Vec<Percent>>>()?;
    let mut rules = Vec::new();
    for criterion in criteria {
        if criterion
            .0
            .iter()
            .any(|aspect| matches!(aspect, Aspect::Function(_)))
        {
            return Err(Error::usage("a study cannot use `fn:`").help(
                "run the study, and then `repok reduce` and `repok mutate` on its database",
            ));
        }
        let (is_random, has_classes) = (criterion.0.is_empty(), criterion.has_classes());
        let shares = levels
            .iter()
            .map(|&share| Quota::Keep(share))
            .filter(|_| has_classes || is_random);
        for quota in (!is_random)
            .then_some(Quota::PerClass(1))
            .into_iter()
            .chain(shares)
        {
            let rule = Rule {
                quota,
                cover: (criterion.0 == [Aspect::Mutation]).then(Cover::default),
                ..Rule::new(criterion.clone())
            };
            let (name, keys) = (
                rule.default_name(),
                if criterion.0.contains(&Aspect::Order) {
                    subject.keys.clone()
                } else {
                    Vec::new()
                },
            );
            rules.push((Rule { keys, ..rule }, name));
        }
    }
    Ok(rules)
}
