//! Conditions on floats that are solved for.

use crate::sandbox::Sandbox;

#[test]
#[ignore = "slow"]
fn floats_are_solved_for_through_casts_and_functions_and_are_never_called_infeasible() {
    let sandbox = Sandbox::new(
        "pub fn sort(x: f64, n: u32) -> u8 {
            if x.is_nan() { return 0 }
            if x == 0.0 && x.is_sign_negative() { return 1 }
            if x.sin() * x.exp() > 1000.0 && x < 8.0 { return 2 }
            if f64::from(n).sqrt() == 1234.0 { return 3 }
            if x * x < -1.0 { return 4 }
            5
        }",
    );
    sandbox
        .run("generate --method symbolic --routine sort")
        .says("x.sin() * x.exp() > 1000.0")
        .says("n = 1522756");

    let mut statuses = sandbox.column("branches", "status");
    statuses.retain(|status| status != "covered");
    assert_eq!(statuses, ["given up"]);
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn run_and_compare_solve_for_floats_with_no_flag() {
        let base = "pub fn f(x: f64) -> u8 { if (x.sqrt() * 3.0 - 1234.567).abs() < 1e-6 { 7 } else { 0 } }";
        let sandbox = Sandbox::new(&base.replace("{ 7 }", "{ 8 }"));
        sandbox.write("old/Cargo.toml", &sandbox.read("Cargo.toml"));
        sandbox.write("old/src/lib.rs", base);

        sandbox.run("run").says("took 2 of their 2 branches");
        sandbox.exits(1, "compare --base old").says("f(169350.63");
    }

    #[test]
    #[ignore = "long"]
    fn every_rule_and_abort_of_the_flight_controller_is_covered_and_its_fault_is_found() {
        let sandbox = Sandbox::study("flight");
        let settings =
            std::fs::read_to_string(crate::sandbox::repository("studies/flight/repok.toml"));
        sandbox.write("repok.toml", &settings.unwrap());
        sandbox
            .exits(1, "generate")
            .says("breaks its postcondition");

        // Only a flight that keeps all 27 rules at once may be missing.
        let branches = sandbox.table("branches");
        assert_eq!(branches.len(), 70);
        for row in branches.iter().filter(|row| &row["status"] != "covered") {
            assert_eq!(&row["branch"], "`broken.first()?` returns");
        }
    }
}
