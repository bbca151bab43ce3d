//! A crate's own tests, and what the user says about mutating under them.

pub use crate::names::CARGO;

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A unit test, an integration test or a doctest.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnTest {
    /// Its program as nextest names it, such as `semver::test_version`. For a doctest it is the
    /// package.
    pub program: String,
    pub name: String,
    pub is_doctest: bool,
    /// The time of one unmutated run, including the start of its process.
    pub seconds: f64,
}

impl OwnTest {
    /// All that a pattern may call it by.
    pub fn names(&self) -> Vec<String> {
        let short_name = if self.is_doctest {
            self.lasting_name()
        } else {
            self.name.rsplit("::").next().unwrap_or_default()
        };
        vec![
            self.full_name(),
            self.name.clone(),
            short_name.into(),
            self.program.clone(),
        ]
    }

    /// Its name without the line of a doctest, which changes with any edit above it.
    pub fn lasting_name(&self) -> &str {
        match self.name.rsplit_once(" (line ") {
            Some((name, _line)) => name,
            None => &self.name,
        }
    }

    /// Its program, if it has one, and its name.
    pub fn full_name(&self) -> String {
        let full_name = format!("{} {}", self.program, self.name);
        full_name.trim_start().into()
    }
}

/// Which mutants are made, and whose tests judge them. Patterns are globs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Mutation {
    /// Whether every member of the workspace is mutated.
    pub workspace: bool,
    pub files: Vec<String>,
    pub skip_files: Vec<String>,
    pub functions: Vec<String>,
    pub skip_functions: Vec<String>,
    pub operators: Vec<String>,
    pub skip_operators: Vec<String>,
    /// The functions, methods and macros whose calls are left unmutated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skip_calls: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_diff: Option<PathBuf>,
    /// A revision of git's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// If there are none, the mutated packages' own tests judge.
    pub test_packages: Vec<String>,
    pub test_workspace: bool,
    pub skip_tests: Vec<String>,
    pub no_doctests: bool,
    /// What stands after `--`, for the programs of tests.
    pub test_arguments: Vec<String>,
    pub profile: Option<String>,
    /// Whether the mutants that cannot share the build are each built alone.
    pub build_alone: bool,
    /// In megabytes, for each process of a test.
    pub memory_limit: Option<u64>,
}

impl Mutation {
    /// Whether the mutants are those that a change bears on.
    pub fn follows_diff(&self) -> bool {
        self.since.is_some() || self.in_diff.is_some()
    }

    /// These settings, with `flags` winning wherever they say something. What is skipped adds up.
    pub fn overridden_by(self, flags: Mutation) -> Mutation {
        let list = |set: Vec<String>, flag: Vec<String>| if flag.is_empty() { set } else { flag };

        // These two are ways to say one thing, so a flag of either replaces both.
        let (in_diff, since) = match (flags.in_diff, flags.since) {
            (None, None) => (self.in_diff, self.since),
            given => given,
        };
        Mutation {
            workspace: self.workspace || flags.workspace,
            files: list(self.files, flags.files),
            skip_files: [self.skip_files, flags.skip_files].concat(),
            functions: list(self.functions, flags.functions),
            skip_functions: [self.skip_functions, flags.skip_functions].concat(),
            operators: list(self.operators, flags.operators),
            skip_operators: [self.skip_operators, flags.skip_operators].concat(),
            skip_calls: [self.skip_calls, flags.skip_calls].concat(),
            in_diff,
            since,
            test_packages: list(self.test_packages, flags.test_packages),
            test_workspace: self.test_workspace || flags.test_workspace,
            skip_tests: [self.skip_tests, flags.skip_tests].concat(),
            no_doctests: self.no_doctests || flags.no_doctests,
            test_arguments: list(self.test_arguments, flags.test_arguments),
            profile: flags.profile.or(self.profile),
            build_alone: self.build_alone || flags.build_alone,
            memory_limit: flags.memory_limit.or(self.memory_limit),
        }
    }

    /// What narrows the mutants, in words for the `bounds` column.
    pub fn describe(&self) -> String {
        let lists = [
            ("file", &self.files),
            ("skip-file", &self.skip_files),
            ("function", &self.functions),
            ("skip-function", &self.skip_functions),
            ("operator", &self.operators),
            ("skip-operator", &self.skip_operators),
            ("skip-calls", &self.skip_calls),
        ];

        let mut words = Vec::new();
        for (flag, patterns) in lists {
            words.extend(patterns.iter().map(|pattern| format!("{flag}={pattern}")));
        }
        if self.in_diff.is_some() {
            words.push("in-diff".into());
        }
        words.extend(
            self.since
                .iter()
                .map(|revision| format!("since={revision}")),
        );
        words.join(" ")
    }
}

/// A warning of the compiler's or of clippy's about one file.
pub struct Lint {
    /// As in `unused_mut` or `clippy::useless_vec`.
    pub name: String,
    /// The byte at which it starts.
    pub offset: usize,
}
