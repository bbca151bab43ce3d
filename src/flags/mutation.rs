//! The flags that say what a crate's own tests are scored on, and how they are run.

use super::absolute;
use clap::{Args, value_parser};
use repok_model::cargo::Mutation;
use std::path::PathBuf;

/// For a crate's own tests. `*` in a GLOB stands for any text.
#[derive(Args)]
#[command(next_help_heading = "The crate's own tests")]
pub struct MutationFlags {
    /// Mutate every package of the workspace
    #[arg(long)]
    workspace: bool,
    /// Mutate only these files or folders
    #[arg(long = "file", short, value_name = "GLOB")]
    files: Vec<String>,
    /// Leave these files or folders unmutated
    #[arg(long = "skip-file", value_name = "GLOB")]
    skip_files: Vec<String>,
    /// Mutate only these functions or constants, as in parse, Tree::insert or 'tree::*'
    #[arg(long = "function", value_name = "GLOB")]
    functions: Vec<String>,
    /// Leave these functions or constants unmutated
    #[arg(long = "skip-function", value_name = "GLOB")]
    skip_functions: Vec<String>,
    /// Use only these operators, as in relational,return
    #[arg(long = "operator", value_name = "NAME", value_delimiter = ',')]
    operators: Vec<String>,
    /// Leave out these operators
    #[arg(long = "skip-operator", value_name = "NAME", value_delimiter = ',')]
    skip_operators: Vec<String>,
    /// Leave the calls of these functions, methods or macros unmutated, with their arguments
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    skip_calls: Vec<String>,
    /// Judge only the mutants in code that has changed since this revision of git's, and those
    /// whose killers changed or went
    ///
    /// Changes count from the merge base with REV, whether or not they are committed.
    #[arg(long, value_name = "REV", conflicts_with = "in_diff")]
    since: Option<String>,
    /// Mutate only the lines that this unified diff changes; - is standard input
    #[arg(long, value_name = "FILE")]
    in_diff: Option<PathBuf>,
    /// A package whose tests judge [default: the mutated ones]
    #[arg(long = "test-package", value_name = "NAME", value_delimiter = ',')]
    test_packages: Vec<String>,
    /// Let the tests of every package judge
    #[arg(long, conflicts_with = "test_packages")]
    test_workspace: bool,
    /// Tests to leave out, by their name or their program
    #[arg(long = "skip-test", value_name = "GLOB")]
    skip_tests: Vec<String>,
    /// Let no doctest judge
    #[arg(long)]
    no_doctests: bool,
    /// The profile that the tests are built in [default: test]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The same as --profile release
    #[arg(long, conflicts_with = "profile")]
    release: bool,
    /// Judge each mutant that cannot share the build, such as one in a constant or a procedural
    /// macro, in a build of its own
    #[arg(long)]
    build_alone: bool,
    /// The megabytes that each process of a test may use [default: 2048]
    #[arg(long, value_name = "MB", value_parser = value_parser!(u64).range(32..))]
    memory_limit: Option<u64>,
    /// What `cargo test --` takes, such as a filter or --include-ignored
    #[arg(last = true, value_name = "TEST_ARGS")]
    test_arguments: Vec<String>,
}

impl MutationFlags {
    pub fn settings(self) -> Mutation {
        let in_diff = match self.in_diff {
            Some(file) if file.as_os_str() == "-" => Some("/dev/stdin".into()),
            file => file.as_deref().map(absolute),
        };
        let profile = self.profile.or(self.release.then(|| "release".into()));

        Mutation {
            workspace: self.workspace,
            files: self.files,
            skip_files: self.skip_files,
            functions: self.functions,
            skip_functions: self.skip_functions,
            operators: self.operators,
            skip_operators: self.skip_operators,
            skip_calls: self.skip_calls,
            in_diff,
            since: self.since,
            test_packages: self.test_packages,
            test_workspace: self.test_workspace,
            skip_tests: self.skip_tests,
            no_doctests: self.no_doctests,
            test_arguments: self.test_arguments,
            profile,
            build_alone: self.build_alone,
            memory_limit: self.memory_limit,
        }
    }
}
