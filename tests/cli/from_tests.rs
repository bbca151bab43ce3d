//! `run --from-tests`.

use crate::sandbox::Sandbox;

#[test]
#[ignore = "slow"]
fn a_finding_names_its_test_and_the_changed_value_and_replays_until_it_is_mended() {
    let sandbox = Sandbox::study("tariffs");

    sandbox
        .exits(1, "run --from-tests")
        .says("attempt to divide by zero")
        .says("In the test `a_parcel_has_the_price_of_its_band`")
        .says("grams = 4810011; // in place of 60");

    let replay = format!("test --test {}", sandbox.column("failures", "test")[0]);
    sandbox.exits(1, &replay).says("attempt to divide by zero");
    sandbox.edit("src/lib.rs", "/ distance", "/ distance.max(1)");
    sandbox.run(&replay);
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn the_fault_of_the_long_table_is_out_of_reach_without_the_tests() {
        let sandbox = Sandbox::study("tariffs");
        sandbox.run("run").never_says("divide by zero");
    }

    #[test]
    #[ignore = "long"]
    fn the_files_of_the_tests_folder_are_started_from_too() {
        let sandbox = Sandbox::new(
            "pub struct Lock(u64);
            impl Lock {
                pub fn new(code: u64) -> Lock { Lock(code) }
                pub fn try_code(&self, code: u64) -> u64 { 9 / (self.0 ^ code ^ 0x5eed_beef) }
                pub fn hint(&self, text: &str) -> char { text.chars().next().unwrap() }
            }",
        );
        sandbox.write(
            "tests/opening.rs",
            "#[test] fn opens() { assert_eq!(subject::Lock::new(77).try_code(1), 0) }
            #[test] fn hints() { subject::Lock::new(1).hint(\"abc\"); }",
        );
        sandbox
            .run("run --from-tests")
            .says("`Lock::hint` panics")
            .says("opens`")
            .says("code = 1592639138;");
    }
}
