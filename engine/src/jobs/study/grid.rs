//! A study file: a grid of subjects, checkers, sizes, methods, criteria and keep levels.

use crate::config;
use crate::exchange::Items;
use repok_data::StudyCell;
use repok_model::criterion::{Algorithm, Aspect, Cover, Criterion, Percent, Quota, Rule};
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
    algorithms: Option<Vec<Algorithm>>,
    weigh: Option<Weight>,
    order: Option<bool>,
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
    buggy: Option<String>,
    fixed: Option<String>,
    /// Files from elsewhere, which stand in place of a crate.
    coverage: Option<PathBuf>,
    kills: Option<PathBuf>,
    times: Option<PathBuf>,
    settings: Option<Settings>,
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
    algorithms: Option<Vec<Algorithm>>,
    weigh: Option<Weight>,
    order: Option<bool>,
    limit: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Weight {
    Count,
    Time,
}

/// One search or import, with all that is done with its tests.
pub struct Cell {
    /// As the file names it, without its checker.
    pub subject: String,
    pub place: StudyCell,
    pub origin: Origin,
    /// The version that is tested, if not that of the origin, and one in which its fault is mended.
    pub buggy: Option<String>,
    pub fixed: Option<String>,
    /// A version that is a folder lies below this.
    pub folder: PathBuf,
    /// If there are any, the cell has no crate.
    pub files: Vec<(Items, PathBuf)>,
    pub settings: Settings,
    /// Each with its suite's name.
    pub rules: Vec<(Rule, String)>,
    pub limit: Option<Duration>,
    /// Larger suites are not scored.
    pub most_scored: u64,
    /// Nor are larger ones reduced by `mutation`, which runs every test on every mutant.
    pub most_covered: u64,
}

/// Which of each subject's sizes are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Sizes {
    Quick,
    All,
}

/// The cells of a study, subject by subject.
pub fn read(path: &Path, sizes: Sizes) -> Result<Vec<Cell>> {
    let text = config::read_text(path)?
        .ok_or_else(|| Error::usage(format!("there is no study at `{}`", path.display())))?;
    let file: File = config::parse(
        &path.to_string_lossy(),
        &text,
        "each subject stands under [subject.NAME]; docs/guides/experiments.md has an example",
    )?;

    let absolute = std::path::absolute(path).unwrap_or(path.into());
    let mut grid = Grid {
        file: &file,
        folder: absolute.with_file_name(""),
        sizes,
        cells: Vec::new(),
    };
    for (name, subject) in &file.subject {
        grid.add_subject(name, subject)
            .map_err(|error| in_subject(name, error))?;
    }
    Ok(grid.cells)
}

/// Says which subject of the study an error is about.
pub fn in_subject(name: &str, error: Error) -> Error {
    Error {
        message: format!("in the subject `{name}`, {}", error.message),
        ..error
    }
}

impl Cell {
    /// As in "tree, scope 4, plain".
    pub fn title(&self) -> String {
        let StudyCell {
            subject, variant, ..
        } = &self.place;
        match self.place.scope {
            Some(scope) => format!("{subject}, scope {scope}, {variant}"),
            None => format!("{subject}, {variant}"),
        }
    }
}

/// The cells that have been read so far.
struct Grid<'a> {
    file: &'a File,
    /// Paths in the file start here.
    folder: PathBuf,
    sizes: Sizes,
    cells: Vec<Cell>,
}

impl Grid<'_> {
    /// Adds a cell for each checker, size and method.
    fn add_subject(&mut self, name: &str, subject: &Subject) -> Result<()> {
        let limit = subject.limit.as_ref().or(self.file.limit.as_ref());
        let limit = limit.map(|text| parse_limit(text)).transpose()?;
        let rules = rules(self.file, subject)?;
        let origin = self.origin(subject);
        let files = subject.files(&self.folder);
        subject.check_source(&files, &rules)?;
        let shared = subject.settings.clone().unwrap_or_default();

        let sizes = subject.sizes(self.sizes);
        let methods = subject.methods();
        for (full_name, checkers) in subject.checkers(name, &shared) {
            for size in &sizes {
                for &(variant, ref method) in &methods {
                    let base = Settings {
                        checkers: checkers.to_vec(),
                        ..shared.clone()
                    };
                    let mut settings = base.overridden_by(size).overridden_by(method);
                    settings.with = settings.with.map(|with| self.folder.join(with));

                    self.add(Cell {
                        subject: name.into(),
                        place: place(&full_name, settings.scope, size, variant),
                        origin: origin.clone(),
                        buggy: subject.buggy.clone(),
                        fixed: subject.fixed.clone(),
                        folder: self.folder.clone(),
                        files: files.clone(),
                        settings,
                        rules: if variant == PLAIN {
                            rules.clone()
                        } else {
                            Vec::new()
                        },
                        limit,
                        most_scored: self.file.score_up_to.unwrap_or(DEFAULT_SCORED),
                        most_covered: self.file.cover_up_to.unwrap_or(DEFAULT_COVERED),
                    })?;
                }
            }
        }
        Ok(())
    }

    /// Fails if the cell would overwrite the results of another.
    fn add(&mut self, cell: Cell) -> Result<()> {
        if self
            .cells
            .iter()
            .any(|other| other.place.id == cell.place.id)
        {
            return Err(Error::usage("two sizes have the same scope and bounds")
                .help("join them, or make one a subject of its own"));
        }

        let is_twin = |other: &&Cell| {
            other.place.subject == cell.place.subject
                && stored_as(&other.settings) == stored_as(&cell.settings)
        };
        if let Some(twin) = self.cells.iter().find(is_twin) {
            let message = format!(
                "the methods `{}` and `{}` would store their results in one place",
                twin.place.variant, cell.place.variant
            );
            return Err(Error::usage(message).help("make one of them a subject of its own"));
        }

        self.cells.push(cell);
        Ok(())
    }

    /// A subject that names no manifest has the nearest one above the study.
    fn origin(&self, subject: &Subject) -> Origin {
        let manifest_path = match &subject.manifest_path {
            Some(path) => Some(self.folder.join(path)),
            None => self
                .folder
                .ancestors()
                .map(|folder| folder.join("Cargo.toml"))
                .find(|manifest| manifest.exists()),
        };
        Origin {
            manifest_path,
            package: subject.package.clone(),
            features: subject.features.clone(),
            ..Origin::default()
        }
    }
}

impl Subject {
    fn files(&self, folder: &Path) -> Vec<(Items, PathBuf)> {
        let named = [
            (Items::Coverage, &self.coverage),
            (Items::Kills, &self.kills),
            (Items::Times, &self.times),
        ];
        let found =
            |(items, path): (Items, &Option<PathBuf>)| Some((items, folder.join(path.as_ref()?)));
        named.into_iter().filter_map(found).collect()
    }

    /// Fails unless its tests come either from a crate or from files, and its rules suit those.
    fn check_source(&self, files: &[(Items, PathBuf)], rules: &[(Rule, String)]) -> Result<()> {
        let has_variants =
            self.quick.len() + self.sizes.len() + self.checkers.len() + self.methods.len() > 0;
        if files.is_empty() == self.settings.is_none() || (has_variants && !files.is_empty()) {
            return Err(Error::usage("it needs either `settings` or files, and not both")
                .help("files are named by `coverage`, `kills` and `times`, and have no sizes or methods"));
        }

        for (rule, name) in rules {
            let suits = match rule.criterion.0[..] {
                _ if files.is_empty() => !rule.cover.as_ref().is_some_and(|it| it.is_by_time),
                [Aspect::Coverage] => self.coverage.is_some(),
                [Aspect::Mutation] => self.kills.is_some(),
                [] => true,
                _ => false,
            };
            if !suits {
                return Err(Error::usage(format!("its tests cannot be reduced by `{name}`")).help(
                    "files are reduced by `coverage` or `mutation`, if they hold that, and only they have times",
                ));
            }
        }
        Ok(())
    }

    /// Each choice of checkers, with the name under which its results are stored.
    fn checkers<'a>(&'a self, name: &str, shared: &'a Settings) -> Vec<(String, &'a [String])> {
        let mut choices = vec![(name.to_string(), &shared.checkers[..])];
        for (label, checkers) in &self.checkers {
            choices.push((format!("{name} ({label})"), checkers));
        }
        choices
    }

    /// A subject that lists no size has the one of its settings.
    fn sizes(&self, wanted: Sizes) -> Vec<Settings> {
        if self.quick.is_empty() && self.sizes.is_empty() {
            return vec![Settings::default()];
        }
        match wanted {
            Sizes::Quick => self.quick.clone(),
            Sizes::All => [&self.quick[..], &self.sizes].concat(),
        }
    }

    /// Each with its name. There is always a plain one.
    fn methods(&self) -> Vec<(&str, Settings)> {
        let mut methods = Vec::new();
        if !self.methods.contains_key(PLAIN) {
            methods.push((PLAIN, Settings::default()));
        }
        for (name, settings) in &self.methods {
            methods.push((name.as_str(), settings.clone()));
        }
        methods
    }
}

fn place(subject: &str, scope: Option<u32>, size: &Settings, variant: &str) -> StudyCell {
    let bounds = size.bounds.join(" ");
    StudyCell {
        id: Digest::of([subject, &format!("{scope:?}"), &bounds, variant]).finish(),
        subject: subject.into(),
        scope,
        bounds,
        variant: variant.into(),
    }
}

fn parse_limit(text: &str) -> Result<Duration> {
    humantime::parse_duration(text).map_err(|_| {
        Error::usage(format!("`{text}` is no time limit")).help("write it as 90s or 10m")
    })
}

/// All that tells the results of one subject apart in a database.
fn stored_as(settings: &Settings) -> impl PartialEq {
    (
        settings.scope,
        &settings.bounds,
        &settings.choose,
        settings.seed,
        settings.method,
        settings.every_path,
        settings.shortcuts(),
        &settings.routines,
    )
}

/// For each criterion, a rule for one test of each class and one for each keep level.
fn rules(file: &File, subject: &Subject) -> Result<Vec<(Rule, String)>> {
    let criteria: Vec<Criterion> = match subject.criteria.as_ref().or(file.criteria.as_ref()) {
        Some(criteria) => criteria.clone(),
        None => DEFAULT_CRITERIA
            .iter()
            .map(|name| name.parse())
            .collect::<Result<_>>()?,
    };
    let keep = subject.keep.as_ref().or(file.keep.as_ref());
    let levels: Vec<Percent> = keep
        .into_iter()
        .flatten()
        .map(|text| text.parse())
        .collect::<Result<_>>()?;

    let mut rules = Vec::new();
    for criterion in criteria {
        let aspects = &criterion.0;
        if aspects
            .iter()
            .any(|aspect| matches!(aspect, Aspect::Function(_)))
        {
            return Err(Error::usage("a study cannot use `fn:`").help(
                "run the study, and then `repok reduce` and `repok mutate` on its database",
            ));
        }

        for quota in quotas(&criterion, &levels) {
            for cover in covers(file, subject, &criterion)? {
                let mut rule = Rule {
                    quota,
                    cover,
                    order: (subject.order.or(file.order) == Some(true)).then(Vec::new),
                    ..Rule::new(criterion.clone())
                };

                // The name leaves out the keys, so that one column holds `order` for all subjects.
                let name = rule.default_name();
                if aspects.contains(&Aspect::Order) {
                    rule.keys = subject.keys.clone();
                }
                rules.push((rule, name));
            }
        }
    }
    Ok(rules)
}

/// One for each algorithm, or only `None` for a criterion that is no cover.
fn covers(file: &File, subject: &Subject, criterion: &Criterion) -> Result<Vec<Option<Cover>>> {
    if !criterion.is_cover() {
        return Ok(vec![None]);
    }

    let algorithms = subject.algorithms.as_deref().or(file.algorithms.as_deref());
    let mut covers = Vec::new();
    for &algorithm in algorithms.unwrap_or(&[Algorithm::Exact]) {
        let cover = Cover {
            algorithm,
            is_by_time: subject.weigh.or(file.weigh) == Some(Weight::Time),
            ..Cover::default()
        };
        cover.check()?;
        covers.push(Some(cover));
    }
    Ok(covers)
}

/// `random` has only keep levels, and any other criterion without classes has none.
fn quotas(criterion: &Criterion, levels: &[Percent]) -> Vec<Quota> {
    let is_random = criterion.0.is_empty();

    let mut quotas = Vec::new();
    if !is_random {
        quotas.push(Quota::PerClass(1));
    }
    if is_random || criterion.has_classes() {
        quotas.extend(levels.iter().copied().map(Quota::Keep));
    }
    quotas
}
