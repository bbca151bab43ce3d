//! The types, checkers, conditions and crate layouts that are understood.

use crate::export::check_exported;
use crate::sandbox::{Sandbox, manifest};

/// Generates into a new database, and gives the number of values.
#[track_caller]
fn valid(sandbox: &Sandbox, flags: &str) -> u64 {
    sandbox.remove_database();
    sandbox
        .run(&format!("generate {flags}"))
        .never_says("pruning is off");
    sandbox.table("generation")[0].number("valid")
}

const STACK: &str = "#[derive(Clone, Debug)] pub struct Stack<T> { items: Vec<T>, len: usize }
             impl<T> Stack<T> {
                 fn rep_ok(&self) -> bool { self.len == self.items.len() }
                 pub fn push(&mut self, item: T) { self.items.push(item); self.len += 1; }
             }";

/// Syntax that later editions reject.
const ONLY_IN_2015: &str =
    "fn async(n: u8) -> Result<u8, ()> { Ok(match try!(Ok(n)) { 0...9 => n, _ => 0 }) }";

#[test]
#[ignore = "slow"]
fn every_edition_runs_and_exports() {
    for edition in [2015, 2018, 2021, 2024] {
        let old = if edition == 2015 { ONLY_IN_2015 } else { "" };
        let sandbox = Sandbox::with_edition(edition, &format!("mod stack; {old}"));
        sandbox.write("src/stack.rs", STACK);

        sandbox.run("run --scope 3").never_says("warning");

        // The items are never compared, so there is one stack of each length and one item to push.
        let score = sandbox.row("scores", &[("suite", "full")]);
        assert_eq!(score.number("tests"), 4, "edition {edition}");
        assert_eq!(score.number("alive"), 0, "edition {edition}");
        assert!(score.number("killed") >= 9);
        check_exported(&sandbox, "--suite full");
    }
}

const MANY_TYPES: &str = "mod parts; use parts::{Cell as Renamed, *};
         pub struct All<T = bool> { cell: Renamed<T>, pair: Pair<u8>, text: String, _marker: std::marker::PhantomData<fn(T)>, time: std::time::Duration }
         pub struct Numbers(f32, char, i128, Result<bool, ()>, Box<[bool]>);
         pub struct Sized<const N: usize>([bool; N]);
         pub enum Expr { Add(Box<Expr>, Box<Expr>), Neg(Box<Expr>), Zero }";
const PARTS: &str = "mod inner; pub use self::inner::Cell; pub type Pair<T> = (T, [Option<T>; LEN]); const LEN: usize = 2;";
const INNER_PARTS: &str = "pub struct Cell<T> { state: Box<State<T>> } enum State<T> { Empty, Full(T), #[cfg(any())] Never }";

#[test]
#[ignore = "slow"]
fn types_are_built_across_modules_with_private_fields() {
    let sandbox = Sandbox::new(MANY_TYPES);
    sandbox.write("src/parts/mod.rs", PARTS);
    sandbox.write("src/parts/inner.rs", INNER_PARTS);
    let values = |flags: &str| valid(&sandbox, &format!("--checker '|_| true' {flags}"));

    assert_eq!(values("--type All --scope 1"), 3 * (2 * 3 * 3) * 2);
    let bounded = "--type 'All<u8>' --scope 2 \
                   --bound u8=[7] --bound All.text.len=2..=2 --bound State.0=0..=3";
    assert_eq!(values(bounded), 5 * 4 * 4);
    assert_eq!(values("--type Numbers --scope 2"), 3 * 2 * 3 * 3 * 7);
    assert_eq!(values("--type 'Sized<3>' --scope 0"), 8);

    // The large Schröder numbers count trees by their unary and binary nodes.
    assert_eq!(values("--type Expr --scope 3"), 1 + 2 + 6 + 22);
    assert_eq!(values("--type Expr --bound Expr=3..=3"), 22);
}

const CHECKERS: &str = "pub struct N { n: u8 }
         impl N {
             fn check_invariants(&self) -> Result<(), String> { if self.n < 8 { Ok(()) } else { Err(self.n.to_string()) } }
             #[cfg(test)] fn even(&self) { assert!(self.n % 2 == 0); }
             fn owning(self) -> bool { self.n < 3 }
             fn changing(&mut self) -> bool { self.n += 1; self.n < 3 }
         }
         trait Check { fn check(&self) -> bool; }
         impl Check for N { fn check(&self) -> bool { self.n == 1 } }
         #[cfg(test)] mod tests { fn large(n: &super::N) -> bool { n.n > 3 } fn above(n: u8, low: u8) -> bool { n > low } }";

#[test]
#[ignore = "slow"]
fn every_form_of_checker_is_accepted() {
    let sandbox = Sandbox::new(CHECKERS);
    sandbox.write("more.rs", "fn small(n: &N) -> bool { n.n < 5 }");
    let cases = [
        ("", 8),
        ("--checker N::even", 5),
        ("--checker even --checker tests::large", 3),
        ("--checker N::owning", 3),
        ("--checker N::changing", 2),
        ("--checker N::check", 1),
        ("--checker '|x| above(x.n, 7)'", 2),
        ("--checker small --with more.rs", 5),
    ];

    for (flags, expected) in cases {
        let values = valid(&sandbox, &format!("--type N --scope 9 {flags}"));
        assert_eq!(values, expected, "{flags}");
    }
}

const PARAMETERS: &str = "use std::borrow::Borrow;
         pub struct Set<K>(Vec<K>);
         impl<K: Ord> Set<K> {
             fn rep_ok(&self) -> bool { self.0.windows(2).all(|w| w[0] < w[1]) }
             pub fn has<Q: Ord + ?Sized>(&self, key: &Q) -> bool where K: Borrow<Q> { self.0.iter().any(|k| k.borrow() == key) }
             pub fn text(&self, text: &str, more: &mut [bool]) { more.fill(text.is_empty()) }
             pub fn span<R: std::ops::RangeBounds<usize>>(&self, _: R) {}
             pub fn retain(&mut self, keep: impl Fn(&K) -> bool) { self.0.retain(keep) }
             pub fn convert<T: From<u8>>(&self, _: T) {}
         }";

#[test]
fn parameters_come_by_value_by_reference_and_through_generics() {
    let sandbox = Sandbox::new(PARAMETERS);

    sandbox
        .run("generate --scope 1")
        .says("Skipping `Set::retain`: it takes a closure")
        .says("Skipping `Set::span`: calling it does not compile");
    sandbox.run("generate --scope 1 --routine 'Set::convert::<u16>' --bound u16=0..=9");

    let rows = sandbox.table("sizes");
    let sizes: Vec<(&str, u64)> = rows
        .iter()
        .map(|row| (&row["routine"], row.number("tests")))
        .collect();
    let expected = [
        ("Set::convert", 4 * 2 - 2),
        ("Set::has", 3 * 2),
        ("Set::text", 3 * 2 * 3),
        ("Set::convert::<u16>", 3 * 10),
    ];
    assert_eq!(sizes, expected);
}

const ACCOUNT: &str = "
    pub struct Account { cents: u8, log: Vec<bool> }
    impl Account {
        fn rep_ok(&self) -> bool { self.log.is_empty() }
        pub fn take(&mut self, cents: u8) -> u8 { self.cents -= cents; self.cents }
    }";

#[test]
#[ignore = "slow"]
fn conditions_filter_tests_and_find_failures() {
    let sandbox = Sandbox::new(ACCOUNT);

    sandbox
        .exits(1, "run --scope 3")
        .says("attempt to subtract with overflow");
    sandbox.run("run --scope 3 --may-panic 'Account::t*'");

    // The precondition rules out the overflow, and an exact postcondition kills every mutant.
    let pre = "--scope 3 --pre '|account, cents| *cents <= account.cents'";
    let exact =
        "'|old, cents, new, result| new.cents + cents == old.cents && *result == new.cents'";
    sandbox.run(&format!("run {pre} --oracle contract --post {exact}"));
    let score = sandbox.row("scores", &[("suite", "full"), ("oracle", "contract")]);
    assert_eq!(score.number("tests"), 10);
    assert_eq!(score.number("alive"), 0);

    // This one forgets that nothing may be taken.
    let too_strong = "'|old, _, new, _| new.cents < old.cents'";
    sandbox
        .exits(1, &format!("run {pre} --post {too_strong}"))
        .says("breaks its postcondition");
    assert_eq!(
        &sandbox.table("failures")[0]["input"],
        "self = Account { cents: 0, log: vec![] }; cents = 0"
    );
}

const COUNTS_ITS_CALLS: &str = "pub struct C { n: u8, calls: u8 } impl C { fn rep_ok(&self) -> bool { true } pub fn bump(&mut self) { self.n += 1; self.calls += 2; } }";

#[test]
#[ignore = "slow"]
fn observe_decides_which_changes_of_state_kill() {
    let sandbox = Sandbox::new(COUNTS_ITS_CALLS);
    let status = |flags: &str| {
        sandbox.run(&format!("run --scope 1 {flags}"));
        let deletion = sandbox.row("mutants", &[("original", "self.calls += 2;")]);
        deletion["status"].to_string()
    };

    assert_eq!(status(""), "killed");
    assert_eq!(status("--observe '|c| c.n'"), "alive");
}

#[test]
fn the_config_holds_named_subjects_and_flags_win() {
    let sandbox = Sandbox::new(ACCOUNT);

    sandbox.run("init --scope 2");
    assert!(sandbox.read("repok.toml").contains("[subject.Account]"));
    sandbox.exits(2, "init").says("exists already");

    let renamed = sandbox.read("repok.toml").replace(".Account]", ".bank]");
    let precondition = "[subject.bank.routine.take]\npre = '|a, cents| cents <= a.cents'\n";
    sandbox.write("repok.toml", &(renamed + precondition));
    sandbox.run("run");
    sandbox.run("run --routine take --scope 3");

    for (scope, tests) in [("2", 6), ("3", 10)] {
        let cells = [("subject", "bank"), ("suite", "full"), ("scope", scope)];
        assert_eq!(sandbox.row("sizes", &cells).number("tests"), tests);
    }
}

/// It prints, and has a byte-order mark, Windows line ends and a comment with no line end.
const AWKWARD_PROGRAM: &str = "\u{feff}pub struct S { n: u8, #[cfg(all(scripted, feature = \"wide\"))] extra: bool }\r\n\
         impl S { fn rep_ok(&self) -> bool { self.n < limit::LIMIT } pub fn get(&self) -> u8 { print!(\"é\"); self.n + 1 } }\r\nfn main() {} // end";

#[test]
fn a_program_with_a_feature_a_build_script_and_a_dependency_outside_its_folder_runs() {
    let sandbox = Sandbox::empty("both");
    sandbox.write("limit/Cargo.toml", &(manifest("limit") + "[workspace]\n"));
    sandbox.write("limit/src/lib.rs", "pub const LIMIT: u8 = 3;");
    let tables = "[workspace]\n[features]\nwide = []\n[dependencies]\nlimit.path = \"../limit\"\n";
    sandbox.write("app/Cargo.toml", &(manifest("app") + tables));
    sandbox.write(
        "app/build.rs",
        "fn main() { println!(\"cargo::rustc-cfg=scripted\"); }",
    );
    sandbox.write("app/src/main.rs", AWKWARD_PROGRAM);
    let before = sandbox.files();

    sandbox.run("run --manifest-path app/Cargo.toml --features wide --scope 5");

    // There are three numbers below the limit, each with both values of `extra`.
    let score = sandbox.row("scores", &[("suite", "full")]);
    assert_eq!(score.number("tests"), 6);

    sandbox.remove_database();
    assert_eq!(sandbox.files(), before);
}

/// Each routine returns an invalid `Small`, inside some other type.
const WRAPPED_RESULTS: &str = "pub struct Small(u8);
         impl Small {
             fn rep_ok(&self) -> bool { self.0 < 2 }
             pub fn pair(&self) -> (u8, Small) { (0, Small(self.0 + 1)) }
             pub fn nested(&self) -> Result<Vec<Option<Box<Small>>>, ()> { Ok(vec![Some(Box::new(Small(self.0 + 1)))]) }
             pub fn refused(&self) -> Result<(), Small> { Err(Small(self.0 + 1)) }
         }";

#[test]
#[ignore = "slow"]
fn values_inside_a_result_are_checked() {
    let sandbox = Sandbox::new(WRAPPED_RESULTS);

    sandbox.exits(1, "run --scope 2");

    assert_eq!(sandbox.table("failures").len(), 3);
}

const CLOSURE_WITH_A_BLOCK: &str = "pub struct S(u8); impl S { fn small(&self) -> bool { [1].iter().all(|n| unsafe { self.0 } <= *n) } }";

#[test]
fn a_closure_may_start_with_a_block() {
    let sandbox = Sandbox::new(CLOSURE_WITH_A_BLOCK);
    let flags = "--type S --scope 3 --checker '|s| unsafe { s.0 } > 0 && s.small()'";

    assert_eq!(valid(&sandbox, flags), 1);
}

const INTERIOR_MUTABILITY: &str = "pub struct Sorted(std::cell::RefCell<Vec<u8>>);
         impl Sorted { fn rep_ok(&self) -> bool { self.0.borrow().is_sorted() } pub fn add(&self, n: u8) { self.0.borrow_mut().push(n); } }";

#[test]
#[ignore = "slow"]
fn a_change_through_a_shared_reference_is_checked_and_compared() {
    let sandbox = Sandbox::new(INTERIOR_MUTABILITY);

    sandbox.exits(1, "run --scope 2").says("breaks the checker");
    let score = sandbox.row("scores", &[("suite", "full")]);
    assert_eq!(score.number("alive"), 0);

    check_exported(&sandbox, "--suite full");
    assert!(sandbox.read("src/exported.rs").contains("Sorted([0])"));
}

#[test]
#[ignore = "slow"]
fn a_method_that_touches_files_is_called_only_if_the_user_names_it_or_its_type() {
    let sandbox = Sandbox::new(
        "pub struct Log { lines: u8 }
         impl Log {
             pub fn rep_ok(&self) -> bool { self.lines < 2 }
             pub fn lines(&self) -> u8 { self.lines }
             pub fn is_saved(&self, path: &str) -> bool { std::fs::metadata(path).is_ok() }
         }",
    );

    sandbox
        .run("generate --scope 1")
        .says("`Log::is_saved`: it may touch files, processes or the network");
    assert_eq!(sandbox.column("sizes", "routine"), ["Log::lines"]);

    sandbox
        .run("list --type Log")
        .says("is_saved")
        .never_says("may touch");
}
