//! One run of generated tests must not affect the next, whatever the crate keeps or starts.

use crate::mutation::{EACH_IN_ITS_OWN_PROCESS, check_exported, routines, status};
use crate::sandbox::Sandbox;
use std::collections::BTreeMap;

const STATEFUL: &str = include_str!("../fixtures/stateful.rs");
const ROUTINES: &str =
    "reversed_bits ticket square prime triangle exclusive visits on_scoped_threads on_a_pool";

/// The status of each mutant under one suite.
fn statuses(sandbox: &Sandbox, suite: &str) -> BTreeMap<String, String> {
    let verdicts = sandbox.table("verdicts");
    let of_suite = verdicts.iter().filter(|row| &row["suite"] == suite);
    of_suite
        .map(|row| (row["mutant"].into(), row["status"].into()))
        .collect()
}

const COUNTING_DEPENDENCY: &str = "
    use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
    pub fn next() -> u8 { static LAST: AtomicU8 = AtomicU8::new(0); LAST.fetch_add(1, SeqCst) }
    #[macro_export]
    macro_rules! is_first { () => {{
        thread_local!(static IS_FIRST: std::cell::Cell<bool> = std::cell::Cell::new(true));
        IS_FIRST.replace(false)
    }} }";

const HIDDEN_STATE: &str = "
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    pub fn in_dependency(n: u8) -> u8 { assert_eq!(counting::next(), 0); n + 1 }
    pub fn in_macro(n: u8) -> u8 { assert!(counting::is_first!()); n + 1 }
    pub fn with_file(n: u8) -> u8 {
        static FILE: std::sync::OnceLock<std::fs::File> = std::sync::OnceLock::new();
        // repok: skip
        FILE.get_or_init(|| std::fs::File::open(\"Cargo.toml\").unwrap()).try_lock_shared().unwrap();
        n + 1
    }
    pub fn streamed(n: u8) -> std::sync::mpsc::IntoIter<u8> {
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(n + 1));
        receiver.into_iter()
    }
    pub fn detached(n: u8) { std::thread::spawn(move || std::hint::black_box(n / 2)); }
    fn dawdle() { std::thread::sleep(std::time::Duration::from_millis(30)) } // repok: skip
    pub fn spinning(n: u8) -> u8 {
        let is_done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            // repok: skip
            scope.spawn(|| { if is_slow() { dawdle() } is_done.store(true, SeqCst) });
            while !is_done.load(SeqCst) {} // repok: skip
        });
        n
    }
    fn is_slow() -> bool { 4 < 3 }
    fn is_small(n: u8) -> bool { n < 200 }
    pub struct Checked { n: u8 }
    impl Checked {
        fn rep_ok(&self) -> bool {
            let n = self.n;
            std::thread::spawn(move || is_small(n)).join().unwrap()
        }
        pub fn peek(&mut self) { is_small(self.n); }
    }";

#[test]
#[ignore = "slow"]
fn state_that_the_source_does_not_show_and_threads_that_outlive_a_routine_are_handled() {
    let sandbox = Sandbox::new(HIDDEN_STATE);
    sandbox.write(
        "counting/Cargo.toml",
        "[package]\nname = \"counting\"\nedition = \"2021\"\n",
    );
    sandbox.write("counting/src/lib.rs", COUNTING_DEPENDENCY);
    sandbox.append(
        "Cargo.toml",
        "\n[dependencies]\ncounting.path = \"counting\"\n",
    );
    let flags =
        routines("in_dependency in_macro with_file streamed detached spinning Checked::peek");
    sandbox.run(&format!("generate {flags} --scope 2"));

    sandbox.run("mutate --suite full");

    let mutants = sandbox.table("mutants");
    for (function, original, replacement, expected) in [
        ("in_dependency", "n + 1", "n", "killed"),
        ("in_macro", "n + 1", "n", "killed"),
        ("with_file", "n + 1", "n", "killed"),
        ("streamed", "n + 1", "n", "killed"),
        ("detached", "n / 2", "n * 2", "alive"),
        // To wait longer for another thread is not to hang.
        ("is_slow", "4 < 3", "4 > 3", "alive"),
        // Only the checker's thread could tell, and that runs the original.
        ("is_small", "n < 200", "n > 200", "alive"),
    ] {
        let found = status(&mutants, function, original, replacement);
        assert_eq!(found, expected, "{function}: {original} => {replacement}");
    }
}

const SETS_A_VARIABLE: &str = "pub fn once(n: u8) -> u8 {
        assert!(std::env::var_os(\"HAS_RUN\").is_none());
        unsafe { std::env::set_var(\"HAS_RUN\", \"yes\") };
        n
    }";

#[test]
#[ignore = "slow"]
fn an_environment_variable_does_not_outlive_its_run() {
    let sandbox = Sandbox::new(SETS_A_VARIABLE);
    sandbox.run("generate --routine once --scope 3");

    sandbox.run("test");
}

/// The checker poisons its lock on one value, and leaves its buffer full on others.
const CHECKER_WITH_BUFFER: &str = "
    static SEEN: std::sync::Mutex<Vec<u8>> = std::sync::Mutex::new(Vec::new());
    pub struct Pair { a: u8, b: u8 }
    impl Pair {
        fn rep_ok(&self) -> bool {
            let mut seen = SEEN.lock().unwrap();
            seen.push(self.a);
            assert!(self.a != 1);
            if seen.contains(&self.b) { return false; }
            seen.clear();
            true
        }
        pub fn first(&self) -> u8 { self.a }
    }";

#[test]
#[ignore = "slow"]
fn each_run_of_a_checker_starts_with_untouched_statics() {
    let sandbox = Sandbox::new(CHECKER_WITH_BUFFER);

    sandbox
        .run("generate --scope 3 --bound Pair.a=0..=3 --bound Pair.b=0..=3")
        .never_says("warning");

    // `a` is one of three numbers, and `b` is any of the three others.
    assert_eq!(sandbox.column("generation", "valid"), ["9"]);
}

const HARD_TO_MAKE: &str = "
    pub struct Twice { item: Option<std::mem::ManuallyDrop<Box<u8>>> }
    impl Twice {
        pub fn new() -> Twice { Twice { item: None } }
        pub fn put(&mut self, n: u8) { self.item = Some(std::mem::ManuallyDrop::new(Box::new(n))); }
    }
    impl Drop for Twice {
        fn drop(&mut self) {
            if let Some(item) = &mut self.item {
                for _ in 0..2 { unsafe { std::mem::ManuallyDrop::drop(std::hint::black_box(item)) } }
            }
        }
    }
    pub struct Exits(u8);
    impl Exits {
        pub fn new(n: u8) -> Exits { if n == 2 { std::process::exit(7) } Exits(n) }
        pub fn get(&self) -> u8 { self.0 }
    }
    pub struct Picky(u8);
    impl Picky {
        pub fn new(n: u8) -> Picky { assert!(n != 1, \"not one\"); while n == 2 {} Picky(n) }
        pub fn get(&self) -> u8 { self.0 }
    }
    pub struct Aborts { n: u8 }
    impl Aborts {
        fn rep_ok(&self) -> bool { if self.n == 2 { std::process::abort() } true }
        pub fn get(&self) -> u8 { self.n }
    }";

#[test]
#[ignore = "slow"]
fn what_goes_wrong_as_values_are_made_is_shown_with_its_value() {
    let sandbox = Sandbox::new(HARD_TO_MAKE);
    let by_calls = "generate --count --method calls --scope 2 --type";

    sandbox
        .exits(2, &format!("{by_calls} Twice"))
        .says("dropping or comparing this value ended the process (signal: 6")
        .says("value.put(0);")
        .never_says("checker");
    sandbox
        .exits(2, &format!("{by_calls} Exits"))
        .says("making this value ended the process (exit status: 7)")
        .says("Exits::new(2)");
    sandbox
        .run(&format!("{by_calls} Picky"))
        .says("making this value panics at src/lib.rs:21: not one")
        .says("Picky::new(1)")
        .says("making this value does not end")
        .says("Picky::new(2)");
    sandbox
        .exits(2, "generate --count --scope 2 --type Aborts")
        .says("rep_ok` on this value ended the process (signal: 6")
        .says("Aborts { n: 2 }");
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn verdicts_on_code_with_state_equal_those_of_mutants_built_alone() {
        let sandbox = Sandbox::new(STATEFUL);
        sandbox.run(&format!("generate {} --scope 3", routines(ROUTINES)));
        sandbox.run("mutate --suite full");
        let mut modules = String::from("use super::*;\n");
        for routine in ROUTINES.split(' ') {
            let flags = format!("--routine {routine} -o src/exported/{routine}.rs");
            sandbox.run(&format!("export --style fields --suite full {flags}"));
            modules += &format!("mod {routine};\n");
        }
        sandbox.write("src/exported.rs", &modules);

        let seen = check_exported(&sandbox, "full", 1, EACH_IN_ITS_OWN_PROCESS);

        println!("{seen:?}");
        assert!(seen["killed"] + seen["alive"] >= 100, "{seen:?}");
    }

    #[test]
    #[ignore = "long"]
    fn statics_and_threads_carry_nothing_from_one_run_to_the_next() {
        let sandbox = Sandbox::new(STATEFUL);
        sandbox.run(&format!("generate {} --scope 3", routines(ROUTINES)));
        sandbox.run("test");

        sandbox
            .run("mutate --suite full --jobs 1")
            .never_says("differ from run to run");

        let mutants = sandbox.table("mutants");
        for (function, original, replacement, expected) in [
            ("reversed_bits", "50", "51", "alive"),
            ("reversed_bits", "stack.clear();", "", "alive"),
            ("ticket", "10", "11", "alive"),
            ("squares", "n * n", "n + n", "killed"),
            ("primes", "7", "8", "killed"),
            ("primes", "11", "12", "alive"),
            ("triangle", "n == 0", "true", "killed"),
            ("exclusive", "IS_BUSY.set(false);", "", "alive"),
            ("visits", "2", "3", "killed"),
            ("half", "values[0] + values[1]", "values[0]", "killed"),
            ("on_a_pool", "n ^ 1", "n", "killed"),
        ] {
            let found = status(&mutants, function, original, replacement);
            assert_eq!(found, expected, "{function}: {original} => {replacement}");
        }

        let with_one_job = statuses(&sandbox, "full");
        sandbox.remove_database();
        sandbox.run(&format!("generate {} --scope 3", routines(ROUTINES)));
        sandbox.run("mutate --suite full --jobs 3");
        assert_eq!(statuses(&sandbox, "full"), with_one_job);
    }
}
