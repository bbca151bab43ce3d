//! A crate's own tests, and what the user says about mutating under them.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The name of the suite of a crate's own tests, and their method.
pub const CARGO: &str = "cargo";

/// A unit test, an integration test or a doctest.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnTest {
    /// Its program as nextest names it, such as `semver::test_version`. A doctest has its package.
    pub program: String,
    pub name: String,
    pub is_doctest: bool,
    /// Of one unmutated run, with the start of its process.
    pub seconds: f64,
}

impl OwnTest {
    /// All that a pattern may call it by.
    pub fn names(&self) -> Vec<String> {
        let last = if self.is_doctest {
            self.lasting_name()
        } else {
            self.name.rsplit("::").next().unwrap_or_default()
        };
        vec![
            self.full_name(),
            self.name.clone(),
            last.into(),
            self.program.clone(),
        ]
    }

    /// Its name without the line of a doctest.
    pub fn lasting_name(&self) -> &str {
        self.name
            .rsplit_once(" (line ")
            .map_or(&self.name, |(name, _)| name)
    }

    pub fn full_name(&self) -> String {
        format!("{} {}", self.program, self.name)
            .trim_start()
            .into()
    }
}

/// Which mutants are made, and whose tests judge them. Patterns are globs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Mutation {
    pub workspace: bool,
    pub files: Vec<String>,
    pub skip_files: Vec<String>,
    pub functions: Vec<String>,
    pub skip_functions: Vec<String>,
    pub operators: Vec<String>,
    pub skip_operators: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_diff: Option<PathBuf>,
    /// If there are none, the mutated packages' own tests judge.
    pub test_packages: Vec<String>,
    pub test_workspace: bool,
    pub skip_tests: Vec<String>,
    pub no_doctests: bool,
    pub test_arguments: Vec<String>,
    pub profile: Option<String>,
    /// Whether the mutants that cannot share the build are each built alone.
    pub build_alone: bool,
    /// In megabytes, for each process of a test.
    pub memory_limit: Option<u64>,
}

impl Mutation {
    /// These settings, with `flags` winning wherever they say something. What is skipped adds up.
    pub fn overridden_by(self, flags: Mutation) -> Mutation {
        let list = |own: Vec<String>, flag: Vec<String>| if flag.is_empty() { own } else { flag };
        Mutation {
            workspace: self.workspace || flags.workspace,
            files: list(self.files, flags.files),
            skip_files: [self.skip_files, flags.skip_files].concat(),
            functions: list(self.functions, flags.functions),
            skip_functions: [self.skip_functions, flags.skip_functions].concat(),
            operators: list(self.operators, flags.operators),
            skip_operators: [self.skip_operators, flags.skip_operators].concat(),
            in_diff: flags.in_diff.or(self.in_diff),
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
        ];
        let words = lists
            .into_iter()
            .flat_map(|(flag, all)| all.iter().map(move |own| format!("{flag}={own}")));
        words
            .chain(self.in_diff.iter().map(|_| "in-diff".into()))
            .collect::<Vec<_>>()
            .join(" ")
    }
}
