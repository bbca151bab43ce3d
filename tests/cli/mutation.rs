//! Judging mutants with generated suites.

use crate::sandbox::{Row, Sandbox};
use std::collections::BTreeMap;

/// The status of the one mutant that makes this change in this function.
#[track_caller]
pub fn status<'a>(
    mutants: &'a [Row],
    function: &str,
    original: &str,
    replacement: &str,
) -> &'a str {
    let of_function: Vec<&Row> = mutants
        .iter()
        .filter(|row| &row["function"] == function)
        .collect();

    let mut found = of_function.clone();
    found.retain(|row| &row["original"] == original && &row["replacement"] == replacement);
    assert_eq!(
        found.len(),
        1,
        "{original} => {replacement} in {of_function:#?}"
    );
    &found[0]["status"]
}

/// A `--routine` for each of some names, which are separated by spaces.
pub fn routines(names: &str) -> String {
    names
        .split(' ')
        .map(|name| format!("--routine {name} "))
        .collect()
}

#[test]
fn mutants_that_run_away_get_verdicts() {
    let sandbox = Sandbox::new(include_str!("../fixtures/runaway.rs"));
    let flags = routines("spin recurse hoard wild nap");
    sandbox.run(&format!("generate {flags} --scope 2"));

    sandbox.run("mutate");

    let mutants = sandbox.table("mutants");
    for (function, original, replacement, expected) in [
        ("spin", "n -= 1;", "", "timeout"),
        ("recurse", "n == 0", "false", "crashed"),
        ("hoard", "blocks.len() < usize::from(n)", "true", "crashed"),
        ("wild", "n < 9", "false", "crashed"),
        ("nap", "sleepy(n)", "true", "timeout"),
        ("nap", "std::thread::park();", "", "unreached"),
        ("wild", "n < 9", "n <= 9", "alive"),
    ] {
        let found = status(&mutants, function, original, replacement);
        assert_eq!(found, expected, "{original} => {replacement}");
    }
}

/// The checker and the routine both call `step`.
const EVEN: &str = "pub struct Even { n: u8 }
         fn step() -> u8 { 2 }
         impl Even {
             fn rep_ok(&self) -> bool { self.n % step() == 0 }
             pub fn bump(&mut self) { self.n += step(); debug_assert!(self.rep_ok() && step() > 0); }
         }";

#[test]
fn a_checker_and_its_helpers_run_unmutated_and_the_oracles_differ() {
    let sandbox = Sandbox::new(EVEN);
    sandbox.run("generate --scope 4");

    sandbox.run("mutate --oracle contract");
    let mutants = sandbox.table("mutants");
    assert!(mutants.iter().all(|row| &row["function"] != "Even::rep_ok"));
    // If the checker's `step` were mutated too, these two would be the other way round: a step of
    // 1 would keep the checker true, and one of 0 would make it panic.
    assert_eq!(status(&mutants, "step", "2", "1"), "killed");
    assert_eq!(status(&mutants, "step", "2", "0"), "alive");

    sandbox.run("mutate --oracle result");
    let mutants = sandbox.table("mutants");
    assert_eq!(status(&mutants, "step", "2", "0"), "killed");

    sandbox.exits(5, "mutate --oracle contract --suite full --min-score 99");
    sandbox.run("mutate --suite full --min-score 99");
}

const AWKWARD_RESULTS: &str = "pub fn lazy(n: u32) -> impl Iterator<Item = u32> { (n..).map(|x| x * 2) }
         pub fn foreign(n: u64) -> std::time::Duration { std::time::Duration::from_secs(n + 1) }
         pub fn only_equal(n: u8) -> impl PartialEq { n + 1 }
         pub fn closed(n: u8) -> impl Fn() -> u8 { let m = n + 1; move || m }
         pub fn address(n: u8) -> &'static u8 { Box::leak(Box::new(n.min(9))) }
         pub fn unstable(n: u8) -> u128 { std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() + u128::from(n) }";

#[test]
#[ignore = "slow"]
fn results_are_compared_by_value_and_those_that_cannot_be_are_named() {
    let sandbox = Sandbox::new(AWKWARD_RESULTS);
    let flags = routines("lazy foreign only_equal closed address unstable");

    sandbox
        .run(&format!("run {flags} --scope 2"))
        .says("cannot be compared");

    let mutants = sandbox.table("mutants");
    assert_eq!(status(&mutants, "lazy", "2", "3"), "killed");
    assert_eq!(status(&mutants, "foreign", "1", "2"), "killed");
    assert_eq!(status(&mutants, "only_equal", "1", "2"), "killed");
    assert_eq!(status(&mutants, "closed", "1", "2"), "alive");
    assert_eq!(status(&mutants, "address", "9", "8"), "alive");

    let noted = sandbox.column("notes", "routine");
    assert_eq!(noted, ["closed", "lazy", "unstable"]);

    // A result that differs from run to run would kill every mutant, so it does not count.
    let oracles = sandbox.column("scores --routine unstable", "oracle");
    assert!(oracles.iter().all(|oracle| oracle == "contract"));
}

/// Checks repok's verdict on one mutant in `every` against the plain way of judging it. Returns
/// how often each verdict was met.
fn check_against_building_alone(study: &str, every: usize) -> BTreeMap<&'static str, usize> {
    let sandbox = Sandbox::study(study);
    sandbox.run("run --scope 4");
    sandbox.run("export --style fields --suite routine -o src/exported.rs");
    check_exported(&sandbox, "routine", every, IN_ONE_PROCESS)
}

// The shell commands that run the exported tests, and fail if one of those does.
const IN_ONE_PROCESS: &str = "exec ./alone --test-threads=1";
pub const EACH_IN_ITS_OWN_PROCESS: &str = "for name in $(./alone --list | sed -n \"s/: test$//p\"); \
     do timeout 5 ./alone --exact $name || exit 1; done";

/// The same, for a suite that has been scored and exported to `src/exported.rs`.
pub fn check_exported(
    sandbox: &Sandbox,
    suite: &str,
    every: usize,
    run_tests: &str,
) -> BTreeMap<&'static str, usize> {
    let source = sandbox.read("src/lib.rs");
    assert_eq!(judge_alone(sandbox, &source, run_tests), "alive");
    let mut verdicts = sandbox.table("verdicts");
    verdicts.retain(|verdict| &verdict["suite"] == suite);

    let mut seen = BTreeMap::new();
    for mutant in sandbox.table("mutants").iter().step_by(every) {
        let has_killer = verdicts
            .iter()
            .any(|verdict| verdict["mutant"] == mutant["id"] && !verdict["test"].is_empty());
        let expected = match &mutant["status"] {
            "unviable" => "unviable",
            _ if has_killer => "killed",
            _ => "alive",
        };

        let found = judge_alone(sandbox, &apply(mutant, &source), run_tests);
        assert_eq!(found, expected, "{mutant:?}");
        *seen.entry(found).or_default() += 1;
    }
    seen
}

fn apply(mutant: &Row, source: &str) -> String {
    let line = mutant.number("line") as usize;
    let column = mutant.number("column") as usize;
    let lines_before = source.split_inclusive('\n').take(line - 1);
    let line_start: usize = lines_before.map(str::len).sum();

    let (before, rest) = source.split_at(line_start + column - 1);
    let after = rest
        .strip_prefix(&mutant["original"])
        .expect("the original stands at the mutant's place");
    format!("{before}{}{after}", &mutant["replacement"])
}

/// Builds a mutated library with plain rustc, and runs the exported tests on it.
fn judge_alone(sandbox: &Sandbox, mutated: &str, run_tests: &str) -> &'static str {
    sandbox.write("src/alone.rs", &format!("{mutated}\nmod exported;"));

    let build = "--edition=2024 --test --cap-lints=allow -o alone src/alone.rs";
    if sandbox.program("rustc", build).code != 0 {
        return "unviable";
    }

    // The limits end a mutant that hangs or hoards memory.
    let test = format!("-c 'ulimit -t 2; ulimit -v 2000000; export RUST_BACKTRACE=0; {run_tests}'");
    match sandbox.program("sh", &test).code {
        0 => "alive",
        _ => "killed",
    }
}

/// Only the test of `f(3)` runs `drop`, which no code calls by name.
const RARELY_DROPPED: &str = "pub struct Guard(u8);
         impl Drop for Guard { fn drop(&mut self) { assert!(self.0 + 1 > 0); } }
         pub fn f(n: u8) { if n == 3 { let _guard = Guard(n); } }";

#[test]
fn a_routine_has_the_same_mutants_whichever_suite_is_scored() {
    let sandbox = Sandbox::new(RARELY_DROPPED);
    sandbox.run("generate --routine f --scope 3");
    sandbox.run("reduce --criterion decision --pick first --name one");

    sandbox.run("mutate --suite one");
    sandbox.run("mutate --suite full");

    let scores = sandbox.table("scores");
    assert_eq!(scores[0]["mutants"], scores[1]["mutants"]);
}

#[test]
fn a_deleted_operand_is_not_evaluated() {
    let sandbox = Sandbox::new("/// # Panics\npub fn f(n: u8) -> u8 { n + 0 / n }");

    sandbox.run("run --routine f --scope 2");

    // The mutant differs only in that it does not divide by zero.
    let mutants = sandbox.table("mutants");
    assert_eq!(status(&mutants, "f", "n + 0 / n", "n"), "killed");
}

/// It hangs on 0, and takes many steps on the other numbers.
const HANGS_OR_IS_SLOW: &str = "pub fn f(n: u8) { while n == 0 {} for i in 0..u32::from(n) * 400_000 { std::hint::black_box(i); } }";

#[test]
fn one_hang_does_not_fail_a_slow_test() {
    let sandbox = Sandbox::new(HANGS_OR_IS_SLOW);
    sandbox.run("generate --routine f --scope 2");

    sandbox.exits(1, "test").says("step budget\n  on this test");
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn binomial_heap_verdicts_equal_those_of_mutants_built_alone() {
        let seen = check_against_building_alone("binomial-heap", 4);
        assert!(seen["killed"] + seen["alive"] >= 25, "{seen:?}");
    }

    #[test]
    #[ignore = "long"]
    fn red_black_verdicts_equal_those_of_mutants_built_alone() {
        let seen = check_against_building_alone("red-black", 5);
        assert!(
            seen.len() == 3 && seen["killed"] + seen["alive"] >= 30,
            "{seen:?}"
        );
    }

    #[test]
    #[ignore = "long"]
    fn splicing_keeps_the_original_program_and_loses_no_viable_mutant() {
        let sandbox = Sandbox::with_edition(2024, include_str!("../fixtures/constructs.rs"));
        let flags = routines(
            "cast least temporaries operands message constants promoted chained deletions \
         late_type configured",
        );

        // The only failure is one that the original program has too, and its line is the original's.
        sandbox.exits(1, &format!("run {flags} --scope 2"));
        assert_eq!(
            sandbox.column("failures", "failure"),
            ["panics at src/lib.rs:47: assertion failed: n + 1 < 3"]
        );

        let mutants = sandbox.table("mutants");
        let expected = [
            ("cast", "0xFFFF_FFFF", "4294967294", "killed"),
            ("least", "-128", "-127", "killed"),
            ("operands", "s.n < s.next()", "s.n > s.next()", "killed"),
            (
                "operands",
                "packed.large > 8",
                "packed.large >= 8",
                "killed",
            ),
            (
                "operands",
                "packed.large += u32::from(packed.small)",
                "packed.large -= u32::from(packed.small)",
                "killed",
            ),
            ("thrice", "n * 3", "n + 3", "killed"),
            ("twice", "n * 2", "n + 2", "skipped"),
            ("promoted", "0", "1", "killed"),
            ("promoted", "2", "3", "killed"),
            ("chained", "n > 1", "n < 1", "killed"),
            ("deletions", "text = String::from(\"x\");", "", "unviable"),
            ("deletions", "late = taken.len();", "", "unviable"),
            ("deletions", "drop(held);", "", "unviable"),
            ("deletions", "text.push_str(&taken);", "", "killed"),
            ("late_type", "1 << 40", "1 >> 40", "killed"),
            ("late_type", "total", "-total", "unviable"),
            ("platform", "1 + 1", "1 - 1", "inactive"),
            ("platform", "2 + 2", "2 - 2", "killed"),
        ];
        for (function, original, replacement, wanted) in expected {
            assert_eq!(
                status(&mutants, function, original, replacement),
                wanted,
                "{original} => {replacement}"
            );
        }

        let skipped: Vec<&Row> = mutants
            .iter()
            .filter(|row| row["status"] == *"skipped" && row["function"] != *"twice")
            .collect();
        assert!(skipped.is_empty(), "{skipped:#?}");
        assert!(
            !mutants
                .iter()
                .any(|row| row["function"] == *"constants" && row["operator"] == *"literal")
        );
    }
}
