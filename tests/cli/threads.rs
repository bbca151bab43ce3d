//! `run --threads`.

use crate::sandbox::Sandbox;

#[test]
#[ignore = "slow"]
fn a_race_a_deadlock_and_a_lost_wake_up_are_found_and_replay_every_time() {
    let sandbox = Sandbox::study("concurrent");
    sandbox.write("src/lib.rs", "pub mod faulty;");

    sandbox
        .exits(1, "run --threads 2")
        .says("`Seats::book` ends as no order of the calls does")
        .says("`Account::transfer` deadlocks")
        .says("`Gate::pass` leaves a thread waiting for ever")
        .says("stuck in wait at src/faulty.rs:74");

    let kinds = [
        ("Seats::book", "race"),
        ("Account::transfer", "deadlock"),
        ("Gate::pass", "race"),
    ];
    for (routine, kind) in kinds {
        let failure = sandbox.row("failures", &[("routine", routine), ("kind", kind)]);
        let replay = format!("test --test {}", &failure["test"]);
        for _ in 0..3 {
            sandbox.exits(1, &replay).says("thread 2");
        }
    }
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn correct_types_give_no_finding_and_their_tests_kill_mutants_of_locks() {
        let sandbox = Sandbox::study("concurrent");
        sandbox.write("src/lib.rs", "pub mod sound;");

        let ran = sandbox.run("run --threads 2");
        for ty in ["Tickets", "Queue", "Cache", "Tally", "Adder"] {
            ran.says(&format!("`{ty}`: "));
        }
        ran.says("`Queue`: clean within these bounds");
        assert!(sandbox.table("failures").is_empty());
        assert!(sandbox.table("suspicions").is_empty());

        let wake_up = sandbox.mutant("self.filled.notify_one();", "");
        assert_eq!(&wake_up["status"], "killed");
        let unlocks = [("operator", "early-unlock"), ("status", "killed")];
        assert_eq!(
            &sandbox.row("mutants", &unlocks)["function"],
            "Tally::raise"
        );
    }

    #[test]
    #[ignore = "long"]
    fn a_loop_or_a_sleep_is_part_of_its_call_and_a_stolen_wake_up_is_found() {
        let sandbox = Sandbox::new(
            "use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
            use std::sync::{Condvar, Mutex};
            #[derive(Default)]
            pub struct Looping(AtomicU8, AtomicU8);
            impl Looping {
                pub fn slow(&self) -> u8 { for _ in 0..16 { self.1.load(SeqCst); } self.quick() }
                pub fn quick(&self) -> u8 { self.0.fetch_add(1, SeqCst) }
            }
            #[derive(Default)]
            pub struct Sleeping(AtomicU8);
            impl Sleeping {
                pub fn raise(&self) -> u8 {
                    let old = self.0.load(SeqCst);
                    std::thread::sleep(std::time::Duration::from_millis(1));
                    self.0.store(old + 1, SeqCst);
                    old
                }
            }
            #[derive(Default)]
            pub struct Permits(Mutex<u8>, Condvar);
            impl Permits {
                pub fn release(&self) { *self.0.lock().unwrap() += 1; self.1.notify_one() }
                pub fn acquire(&self) {
                    let mut free = self.0.lock().unwrap();
                    if *free == 0 { free = self.1.wait(free).unwrap() }
                    *free -= 1;
                }
            }",
        );
        sandbox
            .exits(1, "run --threads 2")
            .says("`Looping`: clean")
            .says("`Sleeping::raise` ends as no order")
            .says("attempt to subtract with overflow");
    }

    #[test]
    #[ignore = "long"]
    fn a_type_with_weak_orderings_is_never_called_clean() {
        let sandbox = Sandbox::new(
            "use std::sync::atomic::{AtomicU8, Ordering};
            #[derive(Default)]
            pub struct Count(AtomicU8);
            impl Count { pub fn raise(&self) -> u8 { self.0.fetch_add(1, Ordering::Relaxed) } }",
        );
        sandbox
            .run("run --threads 2")
            .says("nothing found, but not shown clean")
            .says("`Relaxed` was run as `SeqCst`");
    }
}
