//! What the user says about a crate and a subject, by flags or in `repok.toml`.

use crate::cargo::Mutation;
use crate::symbolic::Budget;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The value of [`Settings::prune_by`] that means the branches of the routine.
pub const BY_ROUTINE: &str = "routine";
/// The value of [`Settings::prune_by`] that means the order of the keys.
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

/// One subject, and how its tests are made. Each field is the flag of much the same name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checkers: Vec<String>,
    /// The functions to test. With none, they are the public methods of the type.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub routines: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skip_routines: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub may_panic: Vec<String>,
    /// The code of a precondition, and of a postcondition, for all routines.
    pub pre: Option<String>,
    pub post: Option<String>,
    /// Code that gives a value's visible state, in place of all its fields.
    pub observe: Option<String>,
    /// What gives a value's class: [`BY_ROUTINE`], [`BY_ORDER`] or a function. The search then
    /// skips values that cannot have a new one.
    pub prune_by: Option<String>,
    /// The integers that are keys, under [`BY_ORDER`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    /// What the checker is declared to imply, such as that some links form a tree.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<String>,
    /// A checker of the structure alone, which tight bounds are computed from.
    pub structure: Option<String>,
    /// Groups of fields that share no objects with the rest, each with its own checker.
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
    /// A JSON Schema, which stands in place of a crate's type, and the programs that get its values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checker_command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub routine_command: Option<String>,
    /// The conditions of single routines, as `[subject.NAME.routine.ROUTINE]` gives them. They win
    /// over `pre` and `post`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub routine: BTreeMap<String, Conditions>,
}

/// One routine's precondition and postcondition.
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
    /// Without all that describes a subject or its search.
    pub fn for_any_function(&self) -> Settings {
        Settings {
            skip_routines: self.skip_routines.clone(),
            may_panic: self.may_panic.clone(),
            seed: self.seed,
            ..Settings::default()
        }
    }

    /// Whether they are for a checker that is another program.
    pub fn is_of_schema(&self) -> bool {
        self.schema.is_some() || self.checker_command.is_some() || self.routine_command.is_some()
    }

    pub fn is_symbolic(&self) -> bool {
        matches!(self.method, Some(Method::Symbolic | Method::SymbolicCalls))
    }

    /// The limits of a symbolic search.
    pub fn budget(&self) -> Budget {
        let usual = Budget::default();
        let megabytes = self.max_memory.unwrap_or(usual.megabytes);
        Budget {
            queries: self.max_queries.unwrap_or(usual.queries),
            steps: self.max_steps.unwrap_or(usual.steps),
            megabytes: megabytes.clamp(16, 1 << 16),
            seed: self.seed.unwrap_or(usual.seed),
            ..usual
        }
    }

    /// Whether they name types and no routine.
    pub fn wants_only_values(&self) -> bool {
        !self.types.is_empty() && self.routines.is_empty()
    }

    /// The words for the shortcuts that it takes, as they stand in the `method` of its results.
    pub fn shortcuts(&self) -> Vec<&'static str> {
        let pruning = match self.prune_by.as_deref() {
            None => None,
            Some(BY_ROUTINE) => Some("branches"),
            Some(BY_ORDER) => Some("order"),
            Some(_) => Some("classes"),
        };
        let words = [
            pruning,
            (!self.facts.is_empty()).then_some("facts"),
            self.structure.is_some().then_some("tight"),
            (!self.parts.is_empty()).then_some("parts"),
            self.reorder.then_some("reordered"),
        ];
        words.into_iter().flatten().collect()
    }

    pub fn is_pruned_by(&self, what: &str) -> bool {
        self.prune_by.as_deref() == Some(what)
    }

    /// Keeps what it takes to run tests that are stored already, and drops what only steers a
    /// search. `method` and `bounds` stay, since they can say that calls or a `via` function build
    /// a value. A new field is dropped unless it is named here.
    pub fn without_search(self) -> Settings {
        Settings {
            types: self.types,
            checkers: self.checkers,
            routines: self.routines,
            skip_routines: self.skip_routines,
            may_panic: self.may_panic,
            pre: self.pre,
            post: self.post,
            observe: self.observe,
            with: self.with,
            method: self.method,
            bounds: self.bounds,
            routine: self.routine,
            ..Settings::default()
        }
    }

    /// These settings, with `flags` winning wherever they say something. Facts, choices and bounds
    /// add up, and later ones win.
    pub fn overridden_by(mut self, flags: &Settings) -> Settings {
        // A routine's own condition would win over the flag.
        for conditions in self.routine.values_mut() {
            if flags.pre.is_some() {
                conditions.pre = None;
            }
            if flags.post.is_some() {
                conditions.post = None;
            }
        }

        let list = |set: Vec<String>, flag: &[String]| match flag {
            [] => set,
            _ => flag.to_vec(),
        };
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
            schema: flags.schema.clone().or(self.schema),
            checker_command: flags.checker_command.clone().or(self.checker_command),
            routine_command: flags.routine_command.clone().or(self.routine_command),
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
    pub mutation: Option<Mutation>,
    /// Shows that it was written where the crate is, and not by someone who sent the database.
    #[serde(default)]
    pub seal: String,
    /// For tests that start inside one of the crate's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Start>,
    /// For a test from several threads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threads: Option<Outline>,
}

/// One call that one of the crate's tests makes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    /// The test's path from the root of the crate.
    pub test: String,
    /// The full name of the function that it calls.
    pub function: String,
    pub earlier_calls: u32,
    /// The tapes of the arguments that can be changed, as the test gives them.
    pub arguments: Vec<Vec<u8>>,
}

/// A test from several threads, but for its values. Those are its parameters: first the one that is
/// shared, and then the other arguments of each call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub before: Vec<OutlinedCall>,
    pub threads: Vec<Vec<OutlinedCall>>,
    pub after: Vec<OutlinedCall>,
    pub preemptions: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutlinedCall {
    /// The function's path, with its generics filled.
    pub function: String,
    /// For each argument, which shared value it is, if it is one.
    pub shared: Vec<Option<usize>>,
    pub is_observed: bool,
}

/// The source files that a result came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// The folder of the crate's manifest.
    pub folder: PathBuf,
    /// Empty for a workspace whose root is no package.
    #[serde(default)]
    pub package: String,
    /// A digest of each file, by its path from that folder.
    pub files: BTreeMap<PathBuf, String>,
}
