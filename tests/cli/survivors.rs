//! What is said of the mutants that a crate's own tests leave alive, and how it reaches a pull request.

use crate::sandbox::{REPOK, Sandbox};
use serde_json::Value;

/// Each function has survivors of one sort.
const SORTS: &str = "
pub fn is_empty(items: &[u8]) -> bool { items.len() == 0 }
pub fn larger(a: i32, b: i32) -> i32 { if a > b { a } else { b } }
pub fn is_adult(age: u8) -> bool { age >= 18 }
pub fn zeros(count: usize) -> Vec<u8> {
    let mut zeros = Vec::with_capacity(count + 4);
    zeros.resize(count, 0);
    zeros
}
pub fn untested() -> u8 { 5 }
#[test] fn all() {
    assert_eq!([is_empty(&[]), is_empty(&[1]), is_adult(30), is_adult(3)], [true, false, true, false]);
    assert_eq!([larger(2, 7), larger(7, 2)], [7, 7]);
    assert_eq!(zeros(2), [0, 0]);
}";

#[test]
#[ignore = "slow"]
fn survivors_are_sorted_into_gaps_capacities_and_equivalents() {
    let sandbox = Sandbox::new(SORTS);
    sandbox
        .run("mutate")
        .says("no test reaches `untested`")
        .says("+ pub fn is_adult(age: u8) -> bool { age > 18 }")
        .says("the operand is unsigned")
        .says("in capacities, logs and messages")
        .never_says("with_capacity")
        .says("Next: write a test of `untested`");

    let worth = |replacement| {
        sandbox.row("survivors", &[("replacement", replacement)])["worth"].to_string()
    };
    assert_eq!(worth("items.len() <= 0"), "equivalent");
    assert_eq!(worth("a >= b"), "equivalent");
    assert_eq!(worth("age > 18"), "gap");
    assert_eq!(worth("count * 4"), "minor");

    // The released columns still count every live mutant.
    let scores = sandbox.row("scores", &[]);
    assert_eq!(
        scores.number("alive"),
        sandbox.table("survivors").len() as u64
    );
    let [plain, adjusted] =
        ["score", "adjusted_score"].map(|column| scores[column].parse::<f64>().unwrap());
    assert!(plain < adjusted);

    let replacements = sandbox.listed_mutants("--skip-calls with_capacity", "replacement");
    assert!(replacements.contains("age > 18") && !replacements.contains("count * 4"));
}

/// Each mutant of a comparison here differs on few inputs, and the test has none of them.
const NEARLY_EQUAL: &str = "
    pub fn rare(a: u32) -> bool { a == 3_000_000_017 }
    pub fn wraps(a: u8) -> u8 { a.wrapping_add(0) + 0 * (a / 255) }
    pub fn signed(a: i8) -> bool { a == 0 }
    pub fn floats(a: f32) -> f32 { a + 0.0 }
    #[test] fn all() { assert_eq!((rare(1), wraps(0), signed(0), signed(1), floats(1.0)), (false, 0, true, false, 1.0)) }";

#[test]
#[ignore = "slow"]
fn a_mutant_that_one_input_would_kill_is_not_called_equivalent() {
    let sandbox = Sandbox::new(NEARLY_EQUAL);
    sandbox.run("mutate");
    let is_equivalent = |row: &&crate::sandbox::Row| &row["worth"] == "equivalent";
    let survivors = sandbox.table("survivors");
    let equivalent: Vec<_> = survivors.iter().filter(is_equivalent).collect();
    assert!(!equivalent.is_empty());

    sandbox.append(
        "src/lib.rs",
        "#[test] fn every_input() {
            for a in 0..=255 { assert_eq!((wraps(a), signed(a as i8)), (a, a == 0)) }
            for a in 3_000_000_015..3_000_000_020 { assert_eq!(rare(a), a == 3_000_000_017) }
            assert!(floats(-0.0).is_sign_positive());
        }",
    );
    sandbox.run("mutate");
    for row in equivalent {
        assert_eq!(
            &sandbox.row("mutants", &[("id", &row["mutant"])])["status"],
            "alive"
        );
    }
}

/// The test leaves a mutant of each function alive, which a wrong proof would take for equivalent.
const TRAPS: &str = r#"
    pub fn guarded(a: u8, b: u8) -> u8 { if b == 0 { panic!("b must not be zero") } a / b }

    pub struct Number(u32);
    impl std::ops::Neg for Number { type Output = u32; fn neg(self) -> u32 { depth(self.0) } }
    pub fn depth(n: u32) -> u32 { if n > 5 { -Number(5) } else { n.min(5) } }

    pub trait Level: PartialOrd<u32> {}
    impl Level for u32 {}
    pub fn is_positive(level: impl Level) -> bool { level > 0 }

    pub fn sum(a: u8, b: u8) -> u16 { if a > b { a as u16 * 2 - (a - b) as u16 } else { a as u16 + b as u16 } }
    #[test] fn all() { assert_eq!((guarded(4, 2), depth(2), is_positive(1), sum(1, 2)), (2, 2, true, 3)) }"#;

#[test]
#[ignore = "slow"]
fn a_proof_heeds_messages_hidden_recursion_bounds_and_the_configuration_of_tests() {
    let sandbox = Sandbox::new(TRAPS);
    let worth = |replacement| {
        sandbox.row("survivors", &[("replacement", replacement)])["worth"].to_string()
    };

    sandbox.run("mutate");
    assert_eq!(worth("a >= b"), "equivalent");
    for replacement in ["b < 0", "n >= 5", "level != 0"] {
        assert_ne!(worth(replacement), "equivalent", "{replacement}");
    }

    sandbox.append("src/lib.rs", "\npub const IS_TESTED: bool = cfg!(test);");
    sandbox.run("mutate");
    assert_ne!(worth("a >= b"), "equivalent");
}

#[test]
#[ignore = "slow"]
fn one_entry_of_a_baseline_accepts_a_line_or_a_function() {
    let sandbox = Sandbox::new(SORTS);
    let gate = "mutate --baseline known.toml --skip-function larger --skip-function is_empty";
    sandbox.write(
        "known.toml",
        "[[function]]\nname = \"unt*\"\n[[function]]\nname = \"is_adult\"\n",
    );
    sandbox
        .exits(5, gate)
        .says("with_capacity")
        .never_says("untested");

    sandbox.append(
        "known.toml",
        "[[line]]\nfile = \"src/lib.rs\"\ncode = \"let mut zeros = Vec::with_capacity(count + 4);\"\n",
    );
    sandbox.run(gate);
}

#[test]
#[ignore = "slow"]
fn a_baseline_of_format_1_does_not_fail_on_mutants_that_it_could_not_list() {
    let sandbox = Sandbox::new(
        "pub fn or_zero(a: Option<u8>) -> u8 { if let Some(a) = a { return a } 0 }
        #[test] fn none() { assert_eq!(or_zero(None), 0) }",
    );
    let gate = "mutate --operator condition --baseline known.toml";

    sandbox.write("known.toml", "format = 1");
    sandbox.run(gate);
    sandbox.write("known.toml", "format = 2");
    sandbox.exits(5, gate);
}

#[test]
fn the_filters_of_cargo_mutants_are_applied() {
    let sandbox = Sandbox::new(SORTS);
    sandbox.write(
        ".cargo/mutants.toml",
        "timeout_multiplier = 2\nexclude_re = ['replace is_\\w+ ->', ' in larger$']\nskip_calls = ['with_capacity']",
    );

    let functions = sandbox.listed_mutants("--operator return", "function");
    assert_eq!(functions, "larger untested zeros");
    let replacements = sandbox.listed_mutants("", "replacement");
    assert!(!replacements.contains("a >= b") && !replacements.contains("count * 4"));

    sandbox.write(".cargo/mutants.toml", "exclude_re = ['(']");
    sandbox
        .exits(2, "mutate --list")
        .says("`(` in .cargo/mutants.toml is not a pattern");
}

#[test]
#[ignore = "slow"]
fn survivors_reach_the_job_summary_and_sarif() {
    let sandbox = Sandbox::new(SORTS);
    let summary = sandbox.outside("summary");
    std::fs::write(&summary, "An earlier step\n").unwrap();
    let mut mutate = sandbox.command(REPOK, "mutate suite.db");
    assert!(
        mutate
            .env("GITHUB_STEP_SUMMARY", &summary)
            .output()
            .unwrap()
            .status
            .success()
    );

    let summary = std::fs::read_to_string(summary).unwrap();
    assert!(
        summary.starts_with("An earlier step\n### Mutation score of `subject`"),
        "{summary}"
    );
    assert!(
        summary.contains("`untested`: no test reaches it"),
        "{summary}"
    );

    let sarif: Value = serde_json::from_str(&sandbox.run("report --format sarif").out).unwrap();
    let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
    let mut places: Vec<_> = results
        .map(|it| {
            (
                it["ruleId"].as_str(),
                it["locations"][0]["physicalLocation"]["region"]["startLine"].as_u64(),
            )
        })
        .collect();
    places.dedup();
    assert_eq!(places[0], (Some("unreached-code"), Some(10)));
    assert!(
        places.contains(&(Some("live-mutant"), Some(4))),
        "{places:?}"
    );
}

/// No test ends until all four have started, so with two cores they must give theirs back.
const WAITING: &str = "
    pub fn one() -> u8 { 1 }
    #[cfg(test)]
    fn meet(name: &str) {
        let folder = std::path::Path::new(\"FOLDER\");
        std::fs::write(folder.join(name), \"\").unwrap();
        while folder.read_dir().unwrap().count() < 4 { std::thread::sleep(std::time::Duration::from_millis(20)) }
        assert_eq!(one(), 1);
    }
    #[test] fn a() { meet(\"a\") } #[test] fn b() { meet(\"b\") }
    #[test] fn c() { meet(\"c\") } #[test] fn d() { meet(\"d\") }";

#[test]
#[ignore = "slow"]
#[cfg(target_os = "linux")]
fn tests_that_wait_leave_their_cores_to_others() {
    let sandbox = Sandbox::new("");
    let folder = tempfile::tempdir().unwrap();
    sandbox.write(
        "src/lib.rs",
        &WAITING.replace("FOLDER", folder.path().to_str().unwrap()),
    );

    sandbox.run("mutate --jobs 2 --operator return --time-limit 200s");
    assert_eq!(sandbox.statuses("one"), "killed");
}

#[test]
#[ignore = "slow"]
fn doctests_that_are_built_together_keep_their_names_and_their_kills() {
    let sandbox = Sandbox::with_edition(
        2024,
        "/// ```\n/// assert!(subject::first());\n/// ```\npub fn first() -> bool { true }
/// ```should_panic\n/// assert!(subject::second());\n/// ```\npub fn second() -> bool { false }
/// ```standalone_crate\n/// assert!(subject::third());\n/// ```\npub fn third() -> bool { true }
/// ```no_run\n/// assert!(subject::fourth());\n/// ```\npub fn fourth() -> bool { true }",
    );
    sandbox.run("mutate --jobs 2 --operator return --matrix");

    assert_eq!(sandbox.statuses("fourth"), "unreached");
    let kills = sandbox.table("kills");
    assert_eq!(kills.len(), 3);
    for kill in kills {
        let mutant = sandbox.row("mutants", &[("id", &kill["mutant"])]);
        assert!(
            kill["test"].contains(&mutant["function"]),
            "{}",
            &kill["test"]
        );
    }
}
