//! `repok reduce`: keeps a few tests of each class as a new suite.

use crate::console::Console;
use crate::flags::StoredFlags;
use clap::value_parser;
use repok_engine::Context;
use repok_engine::jobs::reduce::{Options, reduce};
use repok_engine::tables::rows_with;
use repok_model::criterion::{Algorithm, Aspect, Cover, Criterion, Percent, Pick, Quota, Rule};
use repok_model::{Error, Result};
use std::collections::BTreeSet;

#[derive(clap::Args)]
pub struct Arguments {
    /// Which tests are alike, or what the suite must keep
    ///
    /// Of the checker: decision, condition, counting, path, simple-path, statement or
    /// multiple-condition. Others with classes: args, order, routine, boundary, fn:CODE, or several joined
    /// by +. Without classes: mutation, coverage, mcdc, field or random.
    #[arg(long, short, value_name = "C", required_unless_present = "order")]
    criterion: Option<Criterion>,
    /// For mutation, coverage and mcdc: how the cover is found [default: exact]
    #[arg(long)]
    algorithm: Option<AlgorithmFlag>,
    /// Sort the suite so that it kills early; under coverage and mcdc, so that it covers early
    #[arg(long)]
    order: bool,
    /// For order: the integers that are keys, as in Node.key, insert.key or i32 [default: those of
    /// a generic Ord parameter]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    keys: Vec<String>,
    /// The suite to reduce [default: `full`, and `cargo` where the criterion suits the crate's own
    /// tests]
    #[arg(long, value_name = "SUITE")]
    from: Option<String>,
    /// For mutation and coverage: what is made least
    #[arg(long, value_name = "WHAT")]
    weigh: Option<Weight>,
    /// For a cover: tests to keep whatever they kill, by a pattern of their names or by their id
    #[arg(long = "pin", value_name = "TEST")]
    pins: Vec<String>,
    /// Keep up to this share of the tests, divided evenly among the classes
    #[arg(long, value_name = "PERCENT", conflicts_with = "per_class")]
    keep: Option<Percent>,
    /// Keep up to this many tests of each class [default: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    per_class: Option<u64>,
    /// Which tests of a class are kept
    #[arg(long, default_value = "seeded")]
    pick: PickFlag,
    /// The seed of the pick
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// The new suite's name [default: the criterion and its options]
    #[arg(long)]
    name: Option<String>,
    /// Replace another suite of that name, and those reduced from it
    #[arg(long)]
    replace: bool,
    /// Build and run the code that the database names, though it was made elsewhere
    #[arg(long)]
    trust: bool,
    #[command(flatten)]
    stored: StoredFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum PickFlag {
    /// By a seeded permutation of the class
    Seeded,
    /// In the order of generation
    First,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Weight {
    /// The number of tests
    Count,
    /// The run time of the crate's own tests, or of imported ones
    Time,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum AlgorithmFlag {
    /// The least, by branch and bound
    Exact,
    /// The test that adds the most, again and again
    Greedy,
    /// That of Harrold, Gupta and Soffa
    Hgs,
    /// That of Chen and Lau
    Gre,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    arguments.check_fit_criterion()?;
    let rule = arguments.rule();
    if let Some(cover) = &rule.cover {
        cover.check()?;
    }

    let options = Options {
        rule,
        from: arguments.from,
        name: arguments.name,
        replace: arguments.replace,
        trust: arguments.trust,
        stored: arguments.stored.options(),
    };
    let reduced = reduce(context, &options)?;

    let ids = reduced.suites.iter().map(|suite| &suite.id);
    let sizes = rows_with(reduced.database, "sizes", "suite_id", ids)?;
    console.narrow_table(
        &sizes,
        &["subject", "routine", "scope", "suite", "classes", "tests"],
    );
    Ok(())
}

impl Arguments {
    /// Refuses the flags that would mean nothing to the criterion.
    fn check_fit_criterion(&self) -> Result<()> {
        let criterion = self.criterion.clone().unwrap_or(Criterion(Vec::new()));
        let aspects = &criterion.0[..];
        let has_size = self.keep.is_some() || self.per_class.is_some();

        if self.criterion.is_none() && has_size {
            return Err(
                Error::usage("--order alone keeps every test").help("give a --criterion too")
            );
        }
        if self.criterion.is_some() && aspects.is_empty() && !has_size {
            return Err(Error::usage("`random` has no classes, so it needs a size")
                .help("give one, as in --keep 1%"));
        }
        if !aspects.is_empty() && !criterion.has_classes() && has_size {
            let message = format!("`{criterion}` has no classes, so its size cannot be set");
            return Err(Error::usage(message).help("leave out --keep and --per-class"));
        }
        if !aspects.contains(&Aspect::Order) && !self.keys.is_empty() {
            return Err(Error::usage("--keys means something only to `order`")
                .help("use --criterion order"));
        }
        let steers_cover =
            self.weigh.is_some() || !self.pins.is_empty() || self.algorithm.is_some();
        if steers_cover && !criterion.is_cover() {
            let message = "--algorithm, --weigh and --pin mean something only to `mutation`, `coverage` and `mcdc`";
            return Err(Error::usage(message).help("use --criterion mutation"));
        }
        Ok(())
    }

    fn rule(&self) -> Rule {
        let order = self.order.then(Vec::new);
        let Some(criterion) = self.criterion.clone() else {
            return Rule {
                order,
                ..Rule::everything()
            };
        };

        // Sorted, so that the order of the flags does not make another rule.
        let keys: BTreeSet<&str> = self.keys.iter().map(|name| name.trim()).collect();
        let pins: BTreeSet<&String> = self.pins.iter().collect();

        let cover = Cover {
            is_by_time: self.weigh == Some(Weight::Time),
            pins: pins.into_iter().cloned().collect(),
            algorithm: match self.algorithm {
                None | Some(AlgorithmFlag::Exact) => Algorithm::Exact,
                Some(AlgorithmFlag::Greedy) => Algorithm::Greedy,
                Some(AlgorithmFlag::Hgs) => Algorithm::Hgs,
                Some(AlgorithmFlag::Gre) => Algorithm::Gre,
            },
            ..Cover::default()
        };
        Rule {
            quota: match self.keep {
                Some(share) => Quota::Keep(share),
                None => Quota::PerClass(self.per_class.unwrap_or(1)),
            },
            pick: match self.pick {
                PickFlag::Seeded => Pick::Seeded(self.seed),
                PickFlag::First => Pick::First,
            },
            keys: keys.into_iter().map(String::from).collect(),
            cover: criterion.is_cover().then_some(cover),
            order,
            ..Rule::new(criterion)
        }
    }
}
