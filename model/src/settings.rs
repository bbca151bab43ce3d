//! What the user says about a crate and a subject, by flags or in `repok.toml`.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

pub const BY_ROUTINE: &str = "routine";
pub const BY_ORDER: &str = "order";

/// Which crate, built how.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub manifest_path: Option<PathBuf>,
    pub package: Option<String>,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checkers: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub routines: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skip_routines: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub may_panic: Vec<String>,
    pub pre: Option<String>,
    pub post: Option<String>,
    pub observe: Option<String>,
    /// What gives a value's class: [`BY_ROUTINE`], [`BY_ORDER`] or a function. The search then skips values that
    /// cannot have a new one.
    pub prune_by: Option<String>,
    /// The integers that are keys, under [`BY_ORDER`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<String>,
    /// A checker of the structure alone, which tight bounds are computed from.
    pub structure: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<String>,
    /// Whether the checker's clauses run in the order that is found to be best.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reorder: bool,
    /// Which of each parameter's values are taken.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choose: Vec<String>,
    pub seed: Option<u64>,
    /// The budgets of a symbolic search. Memory is in megabytes.
    pub max_queries: Option<u64>,
    pub max_steps: Option<u64>,
    pub max_memory: Option<u64>,
    /// Whether it keeps a test for each path, and not only those that cover something new.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub every_path: bool,
    /// A file of helper functions.
    pub with: Option<PathBuf>,
    /// If there is none, it is `Fields` wherever that is possible.
    pub method: Option<Method>,
    pub scope: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bounds: Vec<String>,
    /// Conditions by routine. They win over `pre` and `post`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub routine: BTreeMap<String, Conditions>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conditions {
    pub pre: Option<String>,
    pub post: Option<String>,
}

/// How the values of a subject's type are made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Fields,
    Calls,
    Random,
    /// By fields wherever that is possible, with the scalars solved for.
    Symbolic,
    SymbolicCalls,
}

impl Settings {
    pub fn is_symbolic(&self) -> bool {
        matches!(self.method, Some(Method::Symbolic | Method::SymbolicCalls))
    }

    pub fn budget(&self) -> crate::symbolic::Budget {
        let usual = crate::symbolic::Budget::default();
        crate::symbolic::Budget {
            queries: self.max_queries.unwrap_or(usual.queries),
            steps: self.max_steps.unwrap_or(usual.steps),
            megabytes: self
                .max_memory
                .unwrap_or(usual.megabytes)
                .clamp(16, 1 << 16),
            seed: self.seed.unwrap_or(usual.seed),
        }
    }

    /// Whether they name types and no routine.
    pub fn wants_only_values(&self) -> bool {
        !self.types.is_empty() && self.routines.is_empty()
    }

    /// The words for the shortcuts that it takes, as they stand in the `method` of its results.
    pub fn shortcuts(&self) -> Vec<&'static str> {
        let (by_order, by_branches) = (self.is_pruned_by(BY_ORDER), self.is_pruned_by(BY_ROUTINE));
        let words = [
            (
                "classes",
                self.prune_by.is_some() && !by_order && !by_branches,
            ),
            ("branches", by_branches),
            ("order", by_order),
            ("facts", !self.facts.is_empty()),
            ("tight", self.structure.is_some()),
            ("parts", !self.parts.is_empty()),
            ("reordered", self.reorder),
        ];
        words
            .into_iter()
            .filter(|word| word.1)
            .map(|word| word.0)
            .collect()
    }

    pub fn is_pruned_by(&self, what: &str) -> bool {
        self.prune_by.as_deref() == Some(what)
    }

    /// Without what only says which values are searched for, and how.
    pub fn without_search(self) -> Settings {
        let Settings {
            types,
            checkers,
            routines,
            skip_routines,
            may_panic,
            pre,
            post,
            observe,
            with,
            method,
            bounds,
            routine,
            ..
        } = self;
        Settings {
            types,
            checkers,
            routines,
            skip_routines,
            may_panic,
            pre,
            post,
            observe,
            with,
            method,
            bounds,
            routine,
            ..Settings::default()
        }
    }

    /// These settings, with `flags` winning wherever they say something. Bounds add up, and later ones win.
    pub fn overridden_by(mut self, flags: &Settings) -> Settings {
        let list =
            |own: Vec<String>, flag: &Vec<String>| if flag.is_empty() { own } else { flag.clone() };
        for conditions in self.routine.values_mut() {
            conditions.pre.take_if(|_| flags.pre.is_some());
            conditions.post.take_if(|_| flags.post.is_some());
        }
        Settings {
            types: list(self.types, &flags.types),
            checkers: list(self.checkers, &flags.checkers),
            routines: list(self.routines, &flags.routines),
            skip_routines: list(self.skip_routines, &flags.skip_routines),
            may_panic: list(self.may_panic, &flags.may_panic),
            pre: flags.pre.clone().or(self.pre),
            post: flags.post.clone().or(self.post),
            observe: flags.observe.clone().or(self.observe),
            prune_by: flags.prune_by.clone().or(self.prune_by),
            keys: list(self.keys, &flags.keys),
            facts: [self.facts, flags.facts.clone()].concat(),
            structure: flags.structure.clone().or(self.structure),
            parts: list(self.parts, &flags.parts),
            reorder: self.reorder || flags.reorder,
            choose: [self.choose, flags.choose.clone()].concat(),
            seed: flags.seed.or(self.seed),
            max_queries: flags.max_queries.or(self.max_queries),
            max_steps: flags.max_steps.or(self.max_steps),
            max_memory: flags.max_memory.or(self.max_memory),
            every_path: self.every_path || flags.every_path,
            with: flags.with.clone().or(self.with),
            method: flags.method.or(self.method),
            scope: flags.scope.or(self.scope),
            bounds: [self.bounds, flags.bounds.clone()].concat(),
            routine: self.routine,
        }
    }
}

/// All that is needed to build a subject's tests again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The package's name.
    pub package: String,
    pub origin: Origin,
    pub settings: Settings,
    /// For a crate's own tests.
    pub mutation: Option<crate::cargo::Mutation>,
    /// Shows that it was written where the crate is, and not by someone who sent the database.
    #[serde(default)]
    pub seal: String,
}

/// The source files that a result came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// That of the crate's manifest.
    pub folder: PathBuf,
    /// Empty for a workspace whose root is no package.
    #[serde(default)]
    pub package: String,
    /// A digest of each, by its path from there.
    pub files: BTreeMap<PathBuf, String>,
}
