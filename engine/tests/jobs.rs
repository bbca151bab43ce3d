//! Runs whole jobs on a tiny crate through the engine alone, and checks the values that they give.

use repok_engine::Context;
use repok_engine::events::{Cost, Event, Observer, Scores, Total};
use repok_engine::jobs::{generate, reduce, score};
use repok_engine::options::{StoredOptions, SubjectOptions};
use repok_harness::Control;
use repok_model::Result;
use repok_model::cargo::Mutation;
use repok_model::criterion::{Aspect, Cover, Criterion, Rule};
use repok_model::mutant::Oracle;
use repok_model::settings::{Origin, Settings};
use repok_model::suite::{FULL, Failure, Reach, Suite};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::{Arc, Mutex};
use std::{env, fs};

/// At scope 3 its fields have 4 × 4 values, and the checker accepts the 10 with `low <= high`.
const SPAN: &str = "
pub struct Span { low: u8, high: u8 }

impl Span {
    pub fn rep_ok(&self) -> bool { self.low <= self.high }
    pub fn contains(&self, x: u8) -> bool { self.low <= x && x <= self.high }
    pub fn last(&self) -> u8 { self.high - 1 }
}
";

type Test = fn() -> Result<()>;

const TESTS: [(&str, Test); 2] = [
    (
        "a_cover_of_the_generated_tests_keeps_every_kill",
        a_cover_of_the_generated_tests_keeps_every_kill,
    ),
    (
        "a_failure_is_reported_with_its_smallest_input",
        a_failure_is_reported_with_its_smallest_input,
    ),
];

fn main() -> ExitCode {
    // The harness starts this program again, as its reaper and in place of the compiler.
    if let Some(code) = repok_harness::suite::act_as_tool() {
        return code;
    }
    keep_out_of_the_users_folders();

    // Of the usual arguments, this takes `--list`, `--ignored` and a filter that comes first.
    let arguments: Vec<String> = env::args().skip(1).collect();
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    let filter = arguments.first().filter(|first| !first.starts_with('-'));

    for (name, test) in TESTS {
        if has("--ignored") || filter.is_some_and(|filter| !name.contains(filter)) {
            continue;
        }
        if has("--list") {
            println!("{name}: test");
        } else {
            test().unwrap_or_else(|error| panic!("{name}: {error}"));
            println!("test {name} ... ok");
        }
    }
    ExitCode::SUCCESS
}

fn a_cover_of_the_generated_tests_keeps_every_kill() -> Result<()> {
    let bench = Bench::new("cover");

    let mut values = bench.generate("Span::contains")?;
    values.sort_unstable();
    assert_eq!(values, [4, 10]);

    let cover = bench.reduce(Rule {
        cover: Some(Cover::default()),
        ..Rule::new(Criterion(vec![Aspect::Mutation]))
    })?;
    assert!((2..10).contains(&cover.tests), "{} of 40", cover.tests);
    assert_eq!(
        *bench.seen.cover_costs.lock().unwrap(),
        [Cost::Tests(cover.tests)]
    );

    let scores = bench.score()?;
    let [full, reduced] = &scores.totals[..] else {
        panic!("{:?}", scores.totals);
    };
    assert_eq!(full.suite, FULL);
    assert!(full.killed > 0 && full.killed <= full.mutants, "{full:?}");
    assert_eq!(
        *reduced,
        Total {
            suite: cover.name,
            ..full.clone()
        }
    );
    assert!(scores.unfinished.is_empty());
    assert!(bench.seen.failures.lock().unwrap().is_empty());
    Ok(())
}

fn a_failure_is_reported_with_its_smallest_input() -> Result<()> {
    let bench = Bench::new("failure");
    bench.generate("Span::last")?;
    bench.score()?;

    // Only the span from 0 to 0 overflows, and it is the first value. No calls can make a span.
    let failures = bench.seen.failures.lock().unwrap();
    let [failure] = &failures[..] else {
        panic!("{} kinds of failure", failures.len());
    };
    assert_eq!(failure.count, 1);
    assert_eq!(failure.test, 0);
    assert!(matches!(failure.reach, Reach::Unknown));
    Ok(())
}

/// Keeps the events that the tests look at.
#[derive(Default)]
struct Seen {
    failures: Mutex<Vec<Failure>>,
    cover_costs: Mutex<Vec<Cost>>,
}

impl Observer for Seen {
    fn notify(&self, event: Event) {
        match event {
            Event::FailureFound(found) => {
                self.failures
                    .lock()
                    .unwrap()
                    .push(found.example.failure.clone());
            }
            Event::CoverChosen(cover) => self.cover_costs.lock().unwrap().push(cover.cost),
            _ => {}
        }
    }
}

/// A copy of the tiny crate, with a database that does not exist yet.
struct Bench {
    stored: StoredOptions,
    seen: Arc<Seen>,
}

impl Bench {
    fn new(name: &str) -> Bench {
        let folder = scratch("engine").join(name);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(folder.join("src")).unwrap();

        let manifest = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[workspace]\n");
        fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        fs::write(folder.join("src/lib.rs"), SPAN).unwrap();

        let stored = StoredOptions {
            database: Some(folder.join("suite.db")),
            origin: Origin {
                manifest_path: Some(folder.join("Cargo.toml")),
                ..Origin::default()
            },
            ..StoredOptions::default()
        };
        Bench {
            stored,
            seen: Arc::default(),
        }
    }

    /// Gives the number of values of each type.
    fn generate(&self, routine: &str) -> Result<Vec<u64>> {
        let settings = Settings {
            routines: vec![routine.into()],
            scope: Some(3),
            ..Settings::default()
        };
        let options = generate::Options {
            database: self.stored.database.clone(),
            subject: SubjectOptions {
                origin: self.stored.origin.clone(),
                names: Vec::new(),
                settings,
            },
        };
        self.job("generate", |context| {
            let generated = generate::generate(context, &options)?;
            Ok(generated
                .generations
                .iter()
                .map(|values| values.valid)
                .collect())
        })
    }

    fn reduce(&self, rule: Rule) -> Result<Suite> {
        let options = reduce::Options {
            rule,
            from: None,
            name: None,
            replace: false,
            trust: false,
            stored: self.stored.clone(),
        };
        self.job("reduce", |context| {
            Ok(reduce::reduce(context, &options)?.suites.remove(0))
        })
    }

    fn score(&self) -> Result<Scores> {
        let options = score::Options {
            suites: Vec::new(),
            oracle: Oracle::Result,
            min_score: None,
            wants_matrix: false,
            reuse: true,
            wants_survivors: false,
            baseline: Default::default(),
            stored: self.stored.clone(),
            mutation: Mutation::default(),
        };
        self.job("mutate", |context| score::score(context, &options))
    }

    fn job<T>(&self, name: &str, job: impl FnOnce(&Context) -> Result<T>) -> Result<T> {
        let control = Control {
            jobs: 1,
            ..Control::default()
        };
        let context = Context::new(name, control, self.seen.clone());
        let result = job(&context)?;
        context.end(Ok(()))?;
        Ok(result)
    }
}

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// Has the cache and the builds go where those of the command line's tests do.
///
/// Changing the environment of a running program is unsafe, so this one starts itself again.
fn keep_out_of_the_users_folders() {
    let cache = scratch("cache");
    if env::var_os("XDG_CACHE_HOME").is_some_and(|folder| folder == cache) {
        return;
    }

    // The toolchain that built the tests comes first, as it need not be on the path at all.
    let toolchain = Path::new(env!("CARGO")).with_file_name("");
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([toolchain].into_iter().chain(env::split_paths(&inherited)));

    let error = Command::new(env::current_exe().unwrap())
        .args(env::args_os().skip(1))
        .env("XDG_CACHE_HOME", cache)
        .env("CARGO_TARGET_DIR", scratch("target"))
        .env("PATH", path.unwrap())
        .exec();
    panic!("cannot start the tests again: {error}");
}
