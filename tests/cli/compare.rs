//! `compare`, and studies of a real fault.

use crate::sandbox::git::{commit, git, start_repository};
use crate::sandbox::{REPOK, Sandbox, manifest};

/// Each pair of lines is one edit: what the base has, and what takes its place.
const EDITS: [(&str, &str); 14] = [
    // These change behaviour.
    ("text.len()", "text.chars().count()"),
    (
        "n.rotate_left(3)",
        "n.rotate_left(3) ^ u32::from(n.wrapping_mul(2654435761) == 77)",
    ),
    (
        "self.items.pop()",
        "(!self.items.is_empty()).then(|| self.items.remove(0))",
    ),
    ("a.checked_div(b).unwrap_or(0)", "a / b"),
    ("total: n,", "total: n / 2,"),
    ("sorted.sort();", ""),
    // These do not.
    (
        "Vec::with_capacity(2), spare: 1",
        "Vec::with_capacity(9), spare: 2",
    ),
    ("\"it is odd\"", "\"not even\""),
    ("\"no zero\"", "\"zero is refused\""),
    ("HashSet::new()", "HashSet::with_capacity(50)"),
    (
        "pub fn twice(n: u8) -> u16 { u16::from(n) * 2 }",
        "pub use inner::twice;
      mod inner { pub fn twice(m: u8) -> u16 { u16::from(m) << 1 } }",
    ),
    // These are of signatures.
    ("pub fn gone() {}", "pub fn fresh() {}"),
    ("fn widened(_: u8)", "fn widened(_: u16)"),
    (
        "pub fn len(",
        "pub fn clear(&mut self) { self.items.clear() } pub fn len(",
    ),
];

const BASE: &str = r#"
use std::collections::HashSet;
#[derive(Debug)]
pub struct Stack { items: Vec<u8>, spare: u8 }
impl Stack {
    pub fn new() -> Stack { Stack { items: Vec::with_capacity(2), spare: 1 } }
    pub fn push(&mut self, item: u8) { self.items.push(item) }
    pub fn pop(&mut self) -> Option<u8> { self.items.pop() }
    pub fn len(&self) -> usize { self.items.len() }
    pub fn as_slice(&self) -> &[u8] { &self.items }
    pub fn reserve(&mut self, _: bool) { self.items.reserve(self.spare.into()) }
    pub fn capacity(&self) -> usize { self.items.capacity() }
}
pub fn width(text: &str) -> usize { text.len() }
pub fn mix(n: u32) -> u32 { n.rotate_left(3) }
pub fn share(a: u8, b: u8) -> u8 { a.checked_div(b).unwrap_or(0) }
pub fn half(n: u8) -> Result<u8, String> { if n % 2 == 0 { Ok(n / 2) } else { Err("it is odd".into()) } }
pub fn less(n: u8) -> u8 { assert!(n > 0, "no zero"); n - 1 }
pub fn distinct(items: &[u8]) -> Vec<u8> {
    let mut set = HashSet::new();
    set.extend(items.iter().copied());
    set.into_iter().collect()
}
pub fn twice(n: u8) -> u16 { u16::from(n) * 2 }
pub struct Stats { pub total: u8, _private: () }
pub fn stats(n: u8) -> Stats { Stats { total: n, _private: () } }
pub fn sorted(items: &[u8]) -> Vec<u8> {
    let mut sorted = distinct(items);
    sorted.sort();
    sorted
}
pub fn flip(is_on: bool) -> bool { !is_on }
pub fn gone() {}
pub fn widened(_: u8) {}
"#;

#[test]
#[ignore = "it builds two versions, for the solver too"]
fn what_a_caller_sees_is_a_difference_and_nothing_else_is() {
    let sandbox = Sandbox::new(BASE);
    start_repository(&sandbox);
    for (old, new) in EDITS {
        sandbox.edit("src/lib.rs", old, new);
    }

    let files = sandbox.files();
    let ran = sandbox.exits(1, "compare --base start -o tests/changed.rs");
    let mut untouched = sandbox.files();
    untouched.retain(|path, _| !path.ends_with("suite.db") && !path.ends_with("changed.rs"));
    assert!(untouched == files);

    // `as_slice` gives something else after a `pop`, and is not blamed for that.
    let mut differing = sandbox.column("differences", "routine");
    differing.sort();
    differing.dedup();
    assert_eq!(
        differing,
        ["Stack::pop", "mix", "share", "sorted", "stats", "width"]
    );

    let difference = |routine| sandbox.row("differences", &[("routine", routine)]);
    let rare = 77u32.wrapping_mul(244002641);
    assert_eq!(rare.wrapping_mul(2654435761), 77);
    assert!(
        difference("mix")["input"]
            .replace('_', "")
            .contains(&rare.to_string())
    );
    assert_eq!(
        [
            &difference("width")["before"],
            &difference("width")["after"]
        ],
        ["2", "1"]
    );
    assert_eq!(&difference("share")["input"], "share(0, 0);");
    assert_eq!(
        &difference("share")["after"],
        "panics: attempt to divide by zero"
    );
    assert_eq!(&difference("sorted")["after"], "varies from run to run");
    assert_eq!(sandbox.column("minor_differences", "routine"), ["half"]);

    let row = |routine| sandbox.row("routines", &[("routine", routine)]);
    for routine in ["Stack::as_slice", "less", "distinct", "twice", "half"] {
        assert_eq!(&row(routine)["status"], "same", "{routine}");
    }
    assert_eq!(&row("flip")["reason"], "it reaches no changed code");
    assert_eq!(&row("Stack::capacity")["status"], "skipped");
    ran.says("removed `gone`")
        .says("added `fresh`")
        .says("`fn widened(_: u8)` is now `fn widened(_: u16)`");

    let test = || sandbox.program("cargo", "test --test changed");
    test().says("0 passed; 5 failed");
    sandbox.write("src/lib.rs", BASE);
    test().says("5 passed; 0 failed");
}

#[test]
#[ignore = "it builds two versions"]
fn a_member_whose_dependency_changed_is_gated_by_a_baseline() {
    let sandbox = Sandbox::empty("workspace");
    let depending_on = |name| {
        manifest("shop")
            + &format!("[dependencies]\nrate = {{ path = '../{name}', package = '{name}' }}")
    };
    sandbox.write("Cargo.toml", "[workspace]\nmembers = ['shop']");
    sandbox.write("shop/Cargo.toml", &depending_on("low"));
    sandbox.write(
        "shop/src/lib.rs",
        "pub fn fee(is_big: bool) -> u8 { u8::from(is_big) * rate::RATE }",
    );
    for (name, rate) in [("low", 1), ("high", 2)] {
        sandbox.write(&format!("{name}/Cargo.toml"), &manifest(name));
        sandbox.write(
            &format!("{name}/src/lib.rs"),
            &format!("pub const RATE: u8 = {rate};"),
        );
    }
    start_repository(&sandbox);
    sandbox.write("shop/Cargo.toml", &depending_on("high"));

    let summary = sandbox.outside("md");
    let line = "compare suite.db -p shop --base start --annotations github";
    let ran = sandbox.program(
        "env",
        &format!(
            "'GITHUB_STEP_SUMMARY={}' '{REPOK}' {line}",
            summary.display()
        ),
    );
    assert_eq!(ran.code, 1, "{ran:?}");
    ran.says("::warning file=shop/src/lib.rs,line=1,");
    let summary = std::fs::read_to_string(summary).unwrap();
    assert!(
        summary.starts_with("### Behaviour of `shop`: 1 difference\n"),
        "{summary}"
    );

    // The file lies outside, so that it outdates no build.
    let baseline = sandbox.outside("toml");
    let gated = format!(
        "compare -p shop --base start --baseline '{}'",
        baseline.display()
    );
    sandbox.run(&format!("{gated} --update-baseline"));
    sandbox
        .run(&gated)
        .says("The baseline accepts 1 difference");

    let accepted = std::fs::read_to_string(&baseline).unwrap();
    std::fs::write(
        &baseline,
        accepted.replace("after = \"2\"", "after = \"3\""),
    )
    .unwrap();
    sandbox.exits(1, &gated);
}

#[test]
fn a_base_that_cannot_be_had_is_named_with_the_cause() {
    let sandbox = Sandbox::new("pub fn one() -> u8 { 1 ");
    start_repository(&sandbox);
    sandbox.append("src/lib.rs", "}");
    commit(&sandbox);

    let refused = |base: &str| sandbox.exits(2, &format!("compare --base {base}"));
    refused("nowhere").says("git knows no revision `nowhere`");
    refused("src").says("the folder `src` has no Cargo.toml");
    refused("9.9.9 --offline").says("cargo cannot fetch `subject` 9.9.9");
    refused("HEAD --routine two").says("no public function matches `two`");
    sandbox
        .exits(4, "compare --base start")
        .says("at the base `start`")
        .says("src/lib.rs");

    let shallow = Sandbox::empty("shallow");
    git(
        &shallow,
        &format!("clone --depth 1 'file://{}' .", sandbox.root.display()),
    );
    shallow
        .exits(2, "compare --base HEAD~1")
        .says("in this shallow clone");
}

#[test]
#[ignore = "it builds two versions, and mutants"]
fn a_study_says_which_suites_tell_a_fault_from_its_fix() {
    let buggy = "pub fn clamp(n: u8) -> u8 { if n > 4 { 3 } else { n } }";
    let sandbox = Sandbox::new(buggy);
    sandbox.write("mended/Cargo.toml", &sandbox.read("Cargo.toml"));
    sandbox.write("mended/src/lib.rs", &buggy.replace("> 4", "> 3"));
    sandbox.write(
        "study.toml",
        "criteria = ['routine']\n[subject.clamp]\nfixed = 'mended'\nsettings = { routines = ['clamp'], scope = 9 }",
    );
    sandbox.run("study study.toml");

    // Only 4 tells them apart, and two of ten tests have it one time in five.
    let row = |suite| sandbox.row("real_faults", &[("suite", suite)]);
    assert_eq!(
        [row("full").number("tests"), row("full").number("telling")],
        [10, 1]
    );
    assert_eq!(row("routine").number("tests"), 2);
    assert_eq!(row("routine")["random_detected"].parse(), Ok(20.0));
}
