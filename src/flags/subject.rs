//! The flags that say what to test, and how its values are found.

use super::{CargoFlags, absolute};
use clap::{Args, ValueEnum, value_parser};
use repok_engine::options::SubjectOptions;
use repok_model::settings::{Method, Settings};
use std::path::PathBuf;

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
    /// It is a path such as Tree::rep_ok, or a closure that sees private items. If several are
    /// given, all must hold.
    #[arg(long = "checker", value_name = "CODE")]
    checkers: Vec<String>,
    /// A precondition on the parameters: '|tree, key| *key > 0'
    #[arg(long, value_name = "CODE")]
    pre: Option<String>,
    /// A postcondition on the old parameters, each &mut one afterwards, and the result: '|old, key,
    /// new, result| …'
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
    /// At most N objects of each recursive type or calls after the constructor, with lengths and
    /// integers in 0..=N. By default, no routine gets more than 100,000 tests.
    #[arg(long, value_name = "N")]
    scope: Option<u32>,
    /// Overrides the scope for one thing, as in Node.key=1..=3
    ///
    /// The other forms: Node=5, Node=5..=5, Node.key=[1,5,9], Heap.data.len=0..=4,
    /// insert.key=0..=3, u8=0..=2, Node.left=link(Tree.nodes) and Span=via(Span::new).
    #[arg(long = "bound", value_name = "SPEC")]
    bounds: Vec<String>,
    /// Only this subject of repok.toml; for a file from elsewhere, the name to store it under
    #[arg(long = "subject", value_name = "NAME")]
    subjects: Vec<String>,
    /// Which values of a parameter to take: random(N), smallest(N), first(N), first(N, SIZE),
    /// depth(D) or all; for one parameter, as in insert.key=smallest(5)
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
    cargo: CargoFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Shorter searches")]
struct ShortcutFlags {
    /// Skip the values that cannot have a new class. That is given by a function, by `routine` for
    /// the routine's own branches, or by `order` for the order of the keys
    #[arg(long, value_name = "CODE")]
    prune_by: Option<String>,
    /// For --prune-by order: the integers that are keys, as in Node.key, insert.key or i32
    /// [default: those of a generic Ord parameter]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    keys: Vec<String>,
    /// Something that the checker implies: 'tree(Node.left, Node.right)',
    /// 'Node.parent=inverse(Node.left, Node.right)', 'ascending(Node.left, Node.key, Node.right)'
    /// or 'Tree.len=computed(Tree::count)'
    #[arg(long = "fact", value_name = "FACT")]
    facts: Vec<String>,
    /// The structural part of the checker, from which tight bounds are computed and stored
    #[arg(long, value_name = "CODE")]
    structure: Option<String>,
    /// Fields that share no objects with the others, and their own checker:
    /// 'header,size=List::ring_ok'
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
    pub fn options(self) -> SubjectOptions {
        let settings = Settings {
            types: self.types,
            checkers: self.checkers,
            routines: self.routines,
            skip_routines: self.skip_routines,
            pre: self.pre,
            post: self.post,
            observe: self.observe,
            may_panic: self.may_panic,
            with: self.with.as_deref().map(absolute),
            // Only `repok.toml` has conditions for single routines.
            routine: Default::default(),

            method: self.method.map(Method::from),
            scope: self.scope,
            bounds: self.bounds,
            choose: self.choose,
            seed: self.seed,

            prune_by: self.shortcuts.prune_by,
            keys: self.shortcuts.keys,
            facts: self.shortcuts.facts,
            structure: self.shortcuts.structure,
            parts: self.shortcuts.parts,
            reorder: self.shortcuts.reorder,

            every_path: self.solving.every_path,
            max_queries: self.solving.max_queries,
            max_steps: self.solving.max_steps,
            max_memory: self.solving.max_memory,

            // The others are flags of `generate` alone.
            ..Settings::default()
        };
        SubjectOptions {
            origin: self.cargo.origin(),
            names: self.subjects,
            settings,
        }
    }
}

impl From<MethodFlag> for Method {
    fn from(flag: MethodFlag) -> Method {
        match flag {
            MethodFlag::Fields => Method::Fields,
            MethodFlag::Calls => Method::Calls,
            MethodFlag::Random => Method::Random,
            MethodFlag::Symbolic => Method::Symbolic,
            MethodFlag::SymbolicCalls => Method::SymbolicCalls,
        }
    }
}
