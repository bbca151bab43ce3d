//! What repok has cargo build, and that none of it mixes with the user's own builds.

use crate::sandbox::{REPOK, Sandbox};
use std::process::Command;

/// A program that prints 7, with this test.
///
/// Its profile is the one that repok builds with, so cargo would name the artifacts alike.
fn program(test: &str) -> Sandbox {
    let sandbox = Sandbox::empty("program");
    sandbox.write(
        "app/Cargo.toml",
        "[package]\nname = 'week'\nversion = '0.1.0'\nedition = '2021'\n\
         [workspace]\n[profile.dev]\ndebug = 0\nincremental = false\n",
    );
    sandbox.write(
        "app/src/main.rs",
        "const DAYS: u8 = 7;\nfn main() { print!(\"{DAYS}\") }\n",
    );
    sandbox.write("app/tests/days.rs", test);
    sandbox
}

const RUNS_THE_PROGRAM: &str = r#"
#[test]
fn a_week_has_seven_days() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_week")).output().unwrap();
    assert_eq!(output.stdout, b"7");
}"#;

const RUNS_CARGO: &str = r#"
#[test]
fn a_week_has_seven_days() {
    let output = std::process::Command::new(env!("CARGO")).arg("run").output().unwrap();
    assert_eq!(output.stdout, b"7");
}"#;

/// A command in the package's folder, with no target folder set by the environment.
fn in_app(sandbox: &Sandbox, program: &str, line: &str) -> Command {
    let mut command = sandbox.command(program, line);
    command
        .current_dir(sandbox.root.join("app"))
        .env_remove("CARGO_TARGET_DIR");
    command
}

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// A build with no mutants in it reaches none.
#[track_caller]
fn check_mutants_were_run(sandbox: &Sandbox) {
    let mutants = sandbox.table("mutants");
    assert!(
        mutants.iter().any(|mutant| &mutant["status"] == "killed"),
        "{mutants:#?}"
    );
    assert!(
        mutants
            .iter()
            .all(|mutant| &mutant["status"] != "unreached"),
        "{mutants:#?}"
    );
}

#[test]
fn the_users_cargo_never_runs_a_mutant_from_a_shared_build_dir() {
    let sandbox = program(RUNS_THE_PROGRAM);
    sandbox.write(".cargo/config.toml", "build.build-dir = 'everything'");
    assert_eq!(output_of(&mut in_app(&sandbox, "cargo", "run")), "7");

    output_of(&mut in_app(
        &sandbox,
        REPOK,
        "mutate ../suite.db --suite cargo --jobs 1 --build-alone",
    ));

    check_mutants_were_run(&sandbox);
    assert_eq!(output_of(&mut in_app(&sandbox, "cargo", "run")), "7");
}

#[test]
fn the_users_build_is_never_scored_in_place_of_the_mutants() {
    let sandbox = Sandbox::new(
        "pub fn next(n: u8) -> u8 { n + 1 }\n#[test] fn counts() { assert_eq!(next(2), 3) }",
    );
    sandbox.edit(
        "Cargo.toml",
        "[workspace]",
        "[workspace]\n[profile.dev]\ndebug = 0\nincremental = false",
    );
    let run = |program: &str, line: &str| {
        output_of(
            sandbox
                .command(program, line)
                .env("CARGO_BUILD_BUILD_DIR", sandbox.root.join("target")),
        )
    };
    run(REPOK, "mutate suite.db --suite cargo");

    // The user's build is now newer than any file of the copy.
    sandbox.write("src/lib.rs", &sandbox.read("src/lib.rs"));
    run("cargo", "test --lib");
    run(REPOK, "mutate suite.db --suite cargo --no-reuse");

    check_mutants_were_run(&sandbox);
}

#[test]
fn a_cargo_that_a_test_starts_stays_out_of_the_users_folders() {
    let sandbox = program(RUNS_CARGO);
    sandbox.write(
        ".cargo/config.toml",
        "[build]\ntarget-dir = 'programs'\nbuild-dir = 'everything'",
    );

    output_of(&mut in_app(
        &sandbox,
        REPOK,
        "mutate ../suite.db --suite cargo --jobs 1",
    ));

    check_mutants_were_run(&sandbox);
    assert!(!sandbox.root.join("everything").exists());
    assert!(!sandbox.root.join("programs/debug").exists());
}

#[test]
fn a_cargo_that_a_build_script_starts_neither_blocks_nor_reaches_the_users_folders() {
    let sandbox = Sandbox::new("pub fn next(n: bool) -> bool { !n }");
    let shared = sandbox.root.join("everything");
    sandbox.write(
        ".cargo/config.toml",
        &format!("build.build-dir = '{}'", shared.display()),
    );
    sandbox.write(
        "guest/Cargo.toml",
        "[package]\nname = 'guest'\nedition = '2021'\n[workspace]",
    );
    sandbox.write("guest/src/lib.rs", "");
    sandbox.write(
        "build.rs",
        r#"fn main() {
            let mut cargo = std::process::Command::new(env!("CARGO"));
            assert!(cargo.arg("build").current_dir("guest").status().unwrap().success());
            assert!(std::path::Path::new("guest/target/debug/libguest.rlib").exists());
        }"#,
    );

    sandbox.run("list --routine next");

    assert!(!shared.exists());
}

/// A crate with these dev-dependencies. Each has a name, the rest of its manifest, and a source.
fn with_dev_dependencies(source: &str, dependencies: &[[&str; 3]]) -> Sandbox {
    let sandbox = Sandbox::new(source);
    let mut manifest = sandbox.read("Cargo.toml") + "[dev-dependencies]\n";
    for [name, more, source] in dependencies {
        manifest += &format!("{name}.path = '{name}'\n");
        let package = format!("[package]\nname = '{name}'\nedition = '2021'\n{more}");
        sandbox.write(&format!("{name}/Cargo.toml"), &package);
        sandbox.write(&format!("{name}/src/lib.rs"), source);
    }
    sandbox.write("Cargo.toml", &manifest);
    sandbox
}

#[test]
fn a_dev_dependency_is_built_only_if_it_is_named_or_turns_on_a_feature() {
    let sandbox = with_dev_dependencies(
        "pub struct Small(u8);
         #[cfg(test)] impl Small { fn rep_ok(&self) -> bool { self.0 < limits::END } }",
        &[
            [
                "limits",
                "[features]\nwide = []",
                "pub const END: u8 = if cfg!(feature = \"wide\") { 3 } else { 1 };",
            ],
            [
                "widener",
                "[dependencies]\nlimits = { path = '../limits', features = ['wide'] }",
                "",
            ],
            ["benchmarks", "", "compile_error!(\"nothing needs this\");"],
        ],
    );
    sandbox.program("cargo", "generate-lockfile");

    let count = sandbox.count("--type Small --scope 5 --locked");

    assert_eq!(count.valid, 3);
}

#[test]
fn a_dev_dependency_that_only_a_macro_names_is_still_built() {
    let sandbox = with_dev_dependencies(
        "pub struct Small(u8);
         #[cfg(test)] impl Small { fn rep_ok(&self) -> bool { self.0 < macros::end!() } }",
        &[
            [
                "macros",
                "",
                "#[macro_export] macro_rules! end { () => { ::limits::END } }",
            ],
            ["limits", "", "pub const END: u8 = 2;"],
        ],
    );

    let count = sandbox.count("--type Small --scope 5");

    assert_eq!(count.valid, 2);
}

#[test]
fn a_new_target_folder_gets_the_runtime_without_compiling_it() {
    let sandbox = Sandbox::new("pub fn flip(bit: bool) -> bool { !bit }");
    let generate_in = |target: &str| {
        let mut command = sandbox.command(REPOK, "generate --count --routine flip --verbose");
        let output = command
            .env("CARGO_TARGET_DIR", sandbox.root.join(target))
            .output()
            .unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    generate_in("first");

    assert!(!generate_in("second").contains("--crate-name=repok_runtime"));
}
