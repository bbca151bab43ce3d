//! `run` with no subject: the bugs that it finds in any public function, and the suite that it keeps.

use crate::sandbox::Sandbox;

/// Each function has one bug of its own kind, or else a panic that is meant.
const BUGS: &str = r#"
    use std::collections::VecDeque;
    use std::hash::{Hash, Hasher};

    pub fn first_digit(text: &str) -> Option<u32> { (text.as_bytes()[0] as char).to_digit(10) }
    pub fn mean(sum: u8, count: u8) -> u8 { sum / count }
    pub fn spin(flag: bool) { while std::hint::black_box(flag) {} }

    pub fn slow(text: &str) -> usize {
        let mut count = 0;
        if text.len() > 20 { for _ in 0..3_000_000 { count = std::hint::black_box(count + 1) } }
        count
    }
    pub fn endless(text: &str) { while std::hint::black_box(text.len() > 20) {} }
    pub fn unlock(code: u32) -> Option<u8> {
        if code.wrapping_mul(2_654_435_761) == 77_777_777 { unreachable!() }
        None
    }

    pub fn refuses(n: u8) -> Option<u8> { assert!(n > 0, "n must be positive"); Some(n) }
    /// ***Panics*** if `index` is out of bounds.
    pub fn pick(index: u8) -> u8 { [1, 2][usize::from(index)] }
    pub fn touches(path: &str) -> bool { std::fs::remove_file(path).is_ok() }

    pub fn encode(bytes: &[u8]) -> Vec<u8> { bytes.iter().map(|byte| byte | 1).collect() }
    pub fn decode(bytes: &[u8]) -> Option<Vec<u8>> { Some(bytes.to_vec()) }

    #[derive(Eq)]
    pub struct Parity(pub u8);
    impl PartialEq for Parity { fn eq(&self, other: &Self) -> bool { self.0 % 2 == other.0 % 2 } }
    impl Hash for Parity { fn hash<H: Hasher>(&self, state: &mut H) { self.0.hash(state) } }

    pub struct Letters<'a>(&'a str);
    pub fn letters(text: &str) -> Letters<'_> { Letters(text) }
    impl Iterator for Letters<'_> {
        type Item = char;
        fn next(&mut self) -> Option<char> { self.0.chars().next() }
    }

    #[derive(Default)]
    pub struct Queue(VecDeque<u8>);
    impl Queue {
        pub fn push_back(&mut self, item: u8) { self.0.push_back(item) }
        pub fn pop_front(&mut self) -> Option<u8> { self.0.pop_back() }
        pub fn iter(&self) -> impl Iterator<Item = &u8> { self.0.iter() }
    }

    pub struct Bag<T>(Vec<T>);
    impl<T> Bag<T> {
        pub fn new() -> Self { Bag(Vec::new()) }
        pub fn add(&mut self, item: T) { self.0.push(item) }
        pub fn clear(&mut self) { unsafe { self.0.set_len(0) } }
    }
    impl<T> Drop for Bag<T> {
        fn drop(&mut self) {
            if self.0.len() == 3 { unsafe { std::ptr::drop_in_place(&mut self.0[2]) } }
        }
    }
"#;

/// The routine and the kind of each finding in a table, in order.
fn findings(sandbox: &Sandbox, table: &str) -> Vec<String> {
    let rows = sandbox.table(table).into_iter();
    let mut found: Vec<String> = rows
        .map(|row| format!("{} {}", &row["routine"], &row["kind"]))
        .collect();
    found.sort();
    found
}

#[test]
#[ignore = "slow"]
fn each_kind_of_bug_is_found_graded_and_replayed() {
    let sandbox = Sandbox::new(BUGS);
    sandbox
        .exits(1, "run")
        .says("first_digit(\"\")")
        .says("drops an element twice")
        .says("disagrees with `VecDeque::pop_front`");

    let failures = [
        "Bag::drop drop",
        "Letters::next hang",
        "Parity::hash law",
        "first_digit panic",
        "spin hang",
        "unlock panic",
    ];
    let suspicions = [
        "Bag::drop drop",
        "Queue::pop_front twin",
        "encode round-trip",
        "endless hang",
        "mean panic",
    ];
    assert_eq!(findings(&sandbox, "failures"), failures);
    assert_eq!(findings(&sandbox, "suspicions"), suspicions);

    let skipped = sandbox.row("routines", &[("status", "skipped")]);
    assert_eq!(&skipped["routine"], "touches");

    let exhaustive =
        |routine| sandbox.row("routines", &[("routine", routine)])["exhaustive"].to_string();
    assert_eq!(exhaustive("spin"), "all inputs");
    assert!(
        exhaustive("unlock").starts_with("scope"),
        "{}",
        exhaustive("unlock")
    );
    sandbox
        .run("report --format html")
        .says("encode")
        .says("which may be meant");

    // A replay fails for as long as the bug is there.
    let failure = sandbox.row("failures", &[("routine", "first_digit")]);
    assert_eq!(&failure["location"], "src/lib.rs:5");
    let replay = format!("test --test {}", &failure["test"]);
    sandbox.exits(1, &replay).says("index out of bounds");
    sandbox.edit(
        "src/lib.rs",
        "text.as_bytes()[0]",
        "*text.as_bytes().first()?",
    );
    sandbox.run(&replay);
}

const SOUND: &str = "
    pub fn clamp(n: u8) -> u8 { if n > 9 { 9 } else { n } }
    pub fn half(n: u8, by: u8) -> u8 { n / by }
    #[test] fn keeps_small_numbers() { assert_eq!(clamp(3), 3) }";

#[test]
#[ignore = "slow"]
fn the_recommended_suite_passes_and_kills_what_it_is_said_to() {
    let sandbox = Sandbox::new(SOUND);

    // A suspicion does not fail the run.
    sandbox
        .run("run -o tests/kept.rs")
        .says("suspicion: `half` panics")
        .says("The crate's own kill");
    let claimed = sandbox.row("scores", &[("suite", "recommended")]);
    let own = sandbox.row("scores", &[("suite", "cargo")]);
    assert!(claimed.number("killed") > own.number("killed"));

    // The same tests can be had later, as a module.
    sandbox.run("export --suite recommended -o src/kept.rs");
    sandbox.append("src/lib.rs", "\n#[cfg(test)] mod kept;");
    assert_eq!(sandbox.program("cargo", "test").code, 0);

    sandbox.run("mutate --suite cargo --skip-test keeps_small_numbers");
    let rows = sandbox.table("scores").into_iter();
    let mut scored = rows.filter(|row| &row["suite"] == "cargo");
    assert_eq!(
        scored.next().unwrap().number("killed"),
        claimed.number("killed")
    );
}

/// Each part has once made a written test that did not compile.
const AWKWARD: &str = "
    #![no_std]
    use core::{cmp::Ordering, fmt, ops};

    pub mod subject { pub fn twice(n: u8) -> u16 { u16::from(n) * 2 } }

    #[derive(Default)]
    pub struct Size(u8);
    impl Size {
        pub fn get(&self) -> u8 { self.0 }
        pub fn order(&self, n: u8) -> Ordering { self.0.cmp(&n) }
        pub fn lend(&mut self) -> Loan<'_> { Loan(self) }
    }
    impl<T: Into<u8>> ops::BitXorAssign<T> for Size { fn bitxor_assign(&mut self, n: T) { self.0 ^= n.into() } }
    impl fmt::Display for Size { fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { write!(f, \"{}\", self.0) } }

    pub struct Loan<'a>(&'a mut Size);
    impl<'a> Loan<'a> {
        pub fn low(&self) -> u8 { (self.0).0 & 1 }
        pub fn high(&self) -> u8 { (self.0).0 >> 1 }
    }
    impl<'a> Drop for Loan<'a> { fn drop(&mut self) { (self.0).0 |= 4 } }";

#[test]
#[ignore = "slow"]
fn the_written_suite_loses_no_kill_and_passes_clippy_and_rustfmt() {
    let sandbox = Sandbox::with_edition(2015, AWKWARD);
    sandbox
        .run("run -o tests/kept.rs")
        .never_says("Dropping")
        .never_says("they lose");

    let text = sandbox.read("tests/kept.rs");
    assert!(
        !text.contains("#![allow") && text.contains("size ^= "),
        "{text}"
    );
    sandbox
        .program("cargo", "test --test kept")
        .says("test result: ok");
    sandbox
        .program("cargo", "clippy --test kept")
        .never_says("kept.rs");
    sandbox
        .program("cargo", "fmt --check -- -l")
        .never_says("kept.rs");
}

#[test]
#[ignore = "slow"]
fn a_baseline_accepts_a_finding() {
    let sandbox = Sandbox::new("pub fn first(text: &str) -> u8 { text.as_bytes()[0] }");
    sandbox.run("run --baseline known.toml --update-baseline");
    sandbox
        .run("run --baseline known.toml")
        .says("as the baseline says");
}

#[test]
fn a_malformed_pattern_is_refused_before_anything_is_called() {
    Sandbox::new("pub fn wipe() {}")
        .exits(2, "run --skip-routine wipe --skip-routine 'a['")
        .says("is not a pattern");
}

#[test]
fn a_run_that_can_call_nothing_is_an_error_and_says_why() {
    let sandbox = Sandbox::new("pub fn is_null(at: *const u8) -> bool { at.is_null() }");
    sandbox
        .exits(2, "run")
        .says("1 skipped, such as `is_null`")
        .says("--type TYPE --checker");
    assert_eq!(sandbox.column("routines", "status"), ["skipped"]);
}
