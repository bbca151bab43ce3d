//! The commands, and the flags that several of them share.

use crate::commands::{
    audit, clean, completions, export, generate, import, init, list, merge, mutate, reduce, report,
    run, show, strengthen, study, test,
};
use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum, value_parser};
use repok_data::Database;
use repok_engine::baseline::BaselineOptions;
use repok_engine::options::{self, StoredOptions, SubjectOptions};
use repok_engine::whereabouts::Whereabouts;
use repok_model::Result;
use repok_model::cargo::Mutation;
use repok_model::settings::{Method, Origin, Settings};
use repok_model::shard::Shard;
use repok_model::suite::{Filter, TestSet};
use std::path::PathBuf;
use std::time::Duration;

/// Tests Rust code on every valid input up to a bound, keeps a few strong tests, and scores suites by mutation.
#[derive(Parser)]
#[command(name = "repok", bin_name = "repok", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Subcommand)]
pub enum Command {
    /// Look for bugs on every small input, and pick a few tests to keep
    Run(run::Arguments),
    /// List what would be tested and what skipped, or the mutants
    List(list::Arguments),
    /// Write the settings that would be chosen to repok.toml
    Init(init::Arguments),
    /// Store every valid input within the bounds
    Generate(generate::Arguments),
    /// Compare what a checker accepts with what public calls reach
    Audit(audit::Arguments),
    /// Keep a few tests of each class as a new suite
    Reduce(reduce::Arguments),
    /// Score the crate's own tests, or stored suites, by mutation
    Mutate(mutate::Arguments),
    /// Write tests for the mutants that the crate's own tests miss
    Strengthen(strengthen::Arguments),
    /// Replay suites on today's code, and report what fails or changed
    Test(test::Arguments),
    /// Print the tables of a database, or a whole report
    Report(report::Arguments),
    /// Write a suite as #[test] functions, as data, or for nextest
    Export(export::Arguments),
    /// Read tests, traces or a kill matrix from JSON Lines or CSV
    Import(import::Arguments),
    /// Run a grid of subjects, bounds, methods and criteria from a file
    Study(study::Arguments),
    /// Show one test, mutant or class
    Show(show::Arguments),
    /// Join the databases of all shards of a command
    Merge(merge::Arguments),
    /// Remove the working copies and their builds. Databases stay
    Clean(clean::Arguments),
    /// Print a script that completes repok's commands in a shell
    Completions(completions::Arguments),
}

impl Command {
    pub fn shard(&self) -> Option<Shard> {
        match self {
            Command::Run(run::Arguments { shard, .. })
            | Command::Generate(generate::Arguments { shard, .. })
            | Command::Mutate(mutate::Arguments { shard, .. })
            | Command::Study(study::Arguments { shard, .. }) => shard.shard,
            _ => None,
        }
    }
}

#[derive(Args)]
pub struct ShardFlag {
    /// Do only part K of N, counted from 1, in a database of its own. `repok merge` joins the parts
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Global {
    /// Worker processes [default: one for each core]
    #[arg(long, short, global = true, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Stop after this long, as in 90s or 10m, and keep what is finished
    #[arg(long, global = true, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub time_limit: Option<Duration>,
    /// Run the checker from its start on each candidate, in place of resuming it
    #[arg(long, global = true)]
    pub rerun: bool,
    /// When to colour the output
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// Print no progress
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// Also print the commands that are run, timings, and the causes of an error
    #[arg(long, short, global = true)]
    pub verbose: bool,
    /// Fail if Cargo.lock is missing or out of date
    #[arg(long, global = true)]
    pub locked: bool,
    /// Keep cargo off the network
    #[arg(long, global = true)]
    pub offline: bool,
    /// Both --locked and --offline
    #[arg(long, global = true)]
    pub frozen: bool,
    /// With json, each result and message is one object on a line
    #[arg(long, global = true, value_name = "FORMAT", default_value = "human")]
    pub message_format: MessageFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum MessageFormat {
    Human,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "The crate")]
pub struct CargoFlags {
    /// The crate's Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// The package, in a workspace
    #[arg(long, short, value_name = "NAME")]
    package: Vec<String>,
    /// Features to turn on
    #[arg(long, short = 'F', value_name = "FEATURES")]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    all_features: bool,
    /// Turn off the default features
    #[arg(long)]
    no_default_features: bool,
}

impl CargoFlags {
    pub fn origin(&self) -> Origin {
        Origin {
            manifest_path: self.manifest_path.clone(),
            package: Some(self.package.join(",")).filter(|names| !names.is_empty()),
            features: self.features.clone(),
            all_features: self.all_features,
            no_default_features: self.no_default_features,
        }
    }

    /// `database` is the one that was named, if any was.
    pub fn whereabouts(&self, database: Option<&PathBuf>) -> Whereabouts {
        Whereabouts {
            given: self.origin(),
            is_default_database: database.is_none(),
            is_just_stored: false,
        }
    }

    /// The database that was named, or the one under cargo's target directory.
    pub fn database_path(
        &self,
        context: &repok_engine::Context,
        named: Option<&PathBuf>,
    ) -> Result<PathBuf> {
        options::database_path(context, named, &self.origin())
    }
}

/// What to test. CODE is a path such as Tree::rep_ok, or a closure that sees private items.
#[derive(Args)]
#[command(next_help_heading = "The subject")]
pub struct SubjectFlags {
    /// A function to test [default: every public method]
    #[arg(long = "routine", value_name = "PATH")]
    routines: Vec<String>,
    /// Routines to leave out
    #[arg(long = "skip-routine", value_name = "GLOB")]
    skip_routines: Vec<String>,
    /// A type to test, with its generics if you like: 'Tree<u8>'
    #[arg(long = "type", value_name = "TYPE")]
    types: Vec<String>,
    /// The invariant that valid values keep [default: found by its name]
    ///
    /// It is a path such as Tree::rep_ok, or a closure that sees private items. If several are given, all must hold.
    #[arg(long = "checker", value_name = "CODE")]
    checkers: Vec<String>,
    /// A precondition on the parameters: '|tree, key| *key > 0'
    #[arg(long, value_name = "CODE")]
    pre: Option<String>,
    /// A postcondition on the old parameters, each &mut one afterwards, and the result: '|old, key, new, result| …'
    #[arg(long, value_name = "CODE")]
    post: Option<String>,
    /// What counts as a value's visible state [default: all its fields]
    #[arg(long, value_name = "CODE")]
    observe: Option<String>,
    /// Routines whose panics are results [default: those with a "# Panics" section]
    #[arg(long, value_name = "GLOB")]
    may_panic: Vec<String>,
    /// A file of helper functions, compiled inside the type's module
    #[arg(long, value_name = "FILE")]
    with: Option<PathBuf>,
    /// How values are made [default: fields, or calls if that is not possible]
    #[arg(long)]
    method: Option<MethodFlag>,
    /// How large inputs may be [default: the largest that is cheap]
    ///
    /// At most N objects of each recursive type or calls after the constructor, with lengths and integers in 0..=N.
    /// By default, no routine gets more than 100,000 tests.
    #[arg(long, value_name = "N")]
    scope: Option<u32>,
    /// Overrides the scope for one thing, as in Node.key=1..=3
    ///
    /// The other forms: Node=5, Node=5..=5, Node.key=[1,5,9], Heap.data.len=0..=4, insert.key=0..=3, u8=0..=2,
    /// Node.left=link(Tree.nodes) and Span=via(Span::new).
    #[arg(long = "bound", value_name = "SPEC")]
    bounds: Vec<String>,
    /// Only this subject of repok.toml
    #[arg(long = "subject", value_name = "NAME")]
    pub subjects: Vec<String>,
    /// Which values of a parameter to take: random(N), smallest(N), first(N), first(N, SIZE), depth(D) or all;
    /// for one parameter, as in insert.key=smallest(5)
    #[arg(long, value_name = "CHOICE")]
    choose: Vec<String>,
    /// The seed of random values and of the solver's search [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    shortcuts: ShortcutFlags,
    #[command(flatten)]
    solving: SolvingFlags,
    #[command(flatten)]
    pub cargo: CargoFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Shorter searches")]
struct ShortcutFlags {
    /// Skip the values that cannot have a new class. That is given by a function, by `routine` for the
    /// routine's own branches, or by `order` for the order of the keys
    #[arg(long, value_name = "CODE")]
    prune_by: Option<String>,
    /// For --prune-by order: the integers that are keys, as in Node.key, insert.key or i32 [default: those of a generic Ord parameter]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    keys: Vec<String>,
    /// Something that the checker implies: 'tree(Node.left, Node.right)', 'Node.parent=inverse(Node.left, Node.right)',
    /// 'ascending(Node.left, Node.key, Node.right)' or 'Tree.len=computed(Tree::count)'
    #[arg(long = "fact", value_name = "FACT")]
    facts: Vec<String>,
    /// The structural part of the checker, from which tight bounds are computed and stored
    #[arg(long, value_name = "CODE")]
    structure: Option<String>,
    /// Fields that share no objects with the others, and their own checker: 'header,size=List::ring_ok'
    #[arg(long = "part", value_name = "FIELDS=CODE")]
    parts: Vec<String>,
    /// Run the checker's clauses in the order that tries the fewest candidates
    #[arg(long)]
    reorder: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodFlag {
    /// Try the values of each field, pruned by what the checker reads
    Fields,
    /// Call the public constructors and methods, dropping the states already seen
    Calls,
    /// Draw some valid values of each parameter; --choose says how many
    Random,
    /// Solve for the inputs of each branch. Integers have their full range
    Symbolic,
    /// The same, with the type made by sequences of calls
    SymbolicCalls,
}

#[derive(Args)]
#[command(next_help_heading = "Solving")]
struct SolvingFlags {
    /// Keep a test for each path [default: those that cover a new branch or fail in a new place]
    #[arg(long)]
    every_path: bool,
    /// The branches to flip, for each routine [default: 3000]
    #[arg(long, value_name = "N")]
    max_queries: Option<u64>,
    /// The instructions of one path [default: 3000000]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// The megabytes of one search [default: 1024]
    #[arg(long, value_name = "MB", value_parser = value_parser!(u64).range(16..=65_536))]
    max_memory: Option<u64>,
}

impl SubjectFlags {
    pub fn options(&self) -> SubjectOptions {
        SubjectOptions {
            origin: self.cargo.origin(),
            names: self.subjects.clone(),
            settings: self.settings(),
        }
    }

    pub fn settings(&self) -> Settings {
        Settings {
            types: self.types.clone(),
            checkers: self.checkers.clone(),
            routines: self.routines.clone(),
            skip_routines: self.skip_routines.clone(),
            prune_by: self.shortcuts.prune_by.clone(),
            keys: self.shortcuts.keys.clone(),
            facts: self.shortcuts.facts.clone(),
            structure: self.shortcuts.structure.clone(),
            parts: self.shortcuts.parts.clone(),
            reorder: self.shortcuts.reorder,
            choose: self.choose.clone(),
            seed: self.seed,
            every_path: self.solving.every_path,
            max_queries: self.solving.max_queries,
            max_steps: self.solving.max_steps,
            max_memory: self.solving.max_memory,
            may_panic: self.may_panic.clone(),
            pre: self.pre.clone(),
            post: self.post.clone(),
            observe: self.observe.clone(),
            with: self
                .with
                .as_ref()
                .map(|file| std::path::absolute(file).unwrap_or(file.clone())),
            method: self.method.map(|method| {
                [
                    Method::Fields,
                    Method::Calls,
                    Method::Random,
                    Method::Symbolic,
                    Method::SymbolicCalls,
                ][method as usize]
            }),
            scope: self.scope,
            bounds: self.bounds.clone(),
            routine: Default::default(),
        }
    }
}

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
    /// Judge each mutant that cannot share the build, such as one in a constant or a procedural macro, in a build of its own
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
    pub fn settings(&self) -> Mutation {
        let absolute = |file: &PathBuf| {
            if file.as_os_str() == "-" {
                "/dev/stdin".into()
            } else {
                std::path::absolute(file).unwrap_or(file.clone())
            }
        };
        Mutation {
            workspace: self.workspace,
            files: self.files.clone(),
            skip_files: self.skip_files.clone(),
            functions: self.functions.clone(),
            skip_functions: self.skip_functions.clone(),
            operators: self.operators.clone(),
            skip_operators: self.skip_operators.clone(),
            in_diff: self.in_diff.as_ref().map(absolute),
            test_packages: self.test_packages.clone(),
            test_workspace: self.test_workspace,
            skip_tests: self.skip_tests.clone(),
            no_doctests: self.no_doctests,
            test_arguments: self.test_arguments.clone(),
            profile: self
                .profile
                .clone()
                .or(self.release.then(|| "release".into())),
            build_alone: self.build_alone,
            memory_limit: self.memory_limit,
        }
    }
}

/// A database that exists, and the part of it to act on.
#[derive(Args)]
pub struct StoredFlags {
    /// The database [default: repok/suite.db under cargo's target directory]
    #[arg(value_name = "DB")]
    pub database: Option<PathBuf>,
    /// Only this subject
    #[arg(long = "subject", value_name = "NAME")]
    subjects: Vec<String>,
    /// Only this routine
    #[arg(long = "routine", value_name = "PATH")]
    routines: Vec<String>,
    /// Only this scope
    #[arg(long, value_name = "N")]
    scope: Option<u32>,
    #[command(flatten)]
    pub cargo: CargoFlags,
}

impl StoredFlags {
    pub fn options(&self) -> StoredOptions {
        StoredOptions {
            database: self.database.clone(),
            origin: self.cargo.origin(),
            filter: self.filter(),
        }
    }

    pub fn open(&self, context: &repok_engine::Context) -> Result<Database> {
        self.options().open(context)
    }

    pub fn open_to_write<'a>(&self, context: &'a repok_engine::Context) -> Result<&'a Database> {
        self.options().open_to_write(context)
    }

    pub fn origin(&self, remembered: Option<&TestSet>) -> Origin {
        self.options().origin(remembered)
    }

    pub fn whereabouts(&self) -> Whereabouts {
        self.cargo.whereabouts(self.database.as_ref())
    }

    pub fn filter(&self) -> Filter {
        Filter {
            subjects: self.subjects.clone(),
            routines: self.routines.clone(),
            scope: self.scope,
        }
    }
}

#[derive(Args)]
pub struct BaselineFlags {
    /// A file of accepted live mutants and failures. Only others then fail the run
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept all that this run finds, and keep the reasons that the file has
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
}

impl BaselineFlags {
    pub fn options(&self) -> BaselineOptions {
        BaselineOptions {
            path: self.baseline.clone(),
            update: self.update_baseline,
        }
    }
}
