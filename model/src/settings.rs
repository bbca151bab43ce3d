//! What the user says about a crate and a subject, by flags or in `repok.toml`.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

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
    /// A function that gives a value's class. The search then skips values that cannot have a new one.
    pub prune_by: Option<String>,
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
}

impl Method {
    pub fn name(self) -> &'static str {
        ["fields", "calls"][self as usize]
    }
}

impl Settings {
    /// These settings, with `flags` winning wherever they say something. Bounds add up, and later ones win.
    pub fn overridden_by(mut self, flags: &Settings) -> Settings {
        let list = |own: Vec<String>, flag: &Vec<String>| if flag.is_empty() { own } else { flag.clone() };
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
            with: flags.with.clone().or(self.with),
            method: flags.method.or(self.method),
            scope: flags.scope.or(self.scope),
            bounds: [self.bounds, flags.bounds.clone()].concat(),
            routine: self.routine,
        }
    }
}

/// All that is needed to build a subject's tests again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The package's name.
    pub package: String,
    pub origin: Origin,
    pub settings: Settings,
}
