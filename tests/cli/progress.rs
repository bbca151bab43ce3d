//! What a command says while it works, and the flags that it hands to cargo.

use crate::sandbox::{REPOK, Sandbox};
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

const SOURCE: &str = "pub fn flip(bit: bool) -> bool { !bit }";

fn objects(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn a_command_that_is_held_up_says_what_it_is_doing() {
    let sandbox = Sandbox::new(SOURCE);
    // This cargo does not go on until the test has read a line.
    sandbox.write(
        "slow-cargo",
        "#!/bin/sh\nuntil [ -e go ]; do sleep 0.1; done\nexec cargo \"$@\"\n",
    );
    let cargo = sandbox.root.join("slow-cargo");
    std::fs::set_permissions(&cargo, PermissionsExt::from_mode(0o755)).unwrap();

    let mut command = sandbox.command(REPOK, "list --routine flip --message-format json");
    let mut repok = command
        .env("CARGO", cargo)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(repok.stderr.take().unwrap()).lines();
    let has_said = lines.any(|line| {
        let object: Value = serde_json::from_str(&line.unwrap()).unwrap();
        object["kind"] == "status" && object["step"] == "Reading"
    });
    sandbox.write("go", "");

    assert!(repok.wait().unwrap().success());
    assert!(has_said);
}

#[test]
fn verbose_shows_each_command_with_the_flags_for_cargo_and_quiet_shows_nothing() {
    let sandbox = Sandbox::new(SOURCE);
    sandbox.program("cargo", "generate-lockfile");
    // No build of an earlier run of this test may be reused.
    sandbox.write("nonce", &format!("{:?}", std::time::SystemTime::now()));

    let ran = sandbox.run("generate --count --routine flip -v --frozen --message-format json");

    let messages = objects(&ran.err);
    let cargo_calls: Vec<&str> = messages
        .iter()
        .filter(|message| message["kind"] == "command")
        .map(|message| message["text"].as_str().unwrap())
        .filter(|line| line.contains("cargo ") && line.contains("--color=never"))
        .collect();
    for command in ["cargo metadata ", "cargo rustc "] {
        let is_shown = cargo_calls.iter().any(|line| line.contains(command));
        assert!(is_shown, "{}", ran.err);
    }
    for line in cargo_calls {
        assert!(line.contains(" --frozen"), "{}", ran.err);
    }

    let is_timing = |message: &Value| message["kind"] == "timing" && message["seconds"].is_number();
    assert!(messages.iter().any(is_timing));

    let quiet = sandbox.run("generate --count --routine flip --quiet");
    assert_eq!(quiet.err, "");
}

#[test]
fn verbose_gives_the_causes_of_an_error() {
    let sandbox = Sandbox::new(SOURCE);
    let line = "list --routine flip --with missing.rs";

    sandbox.exits(2, line).never_says("caused by");
    sandbox
        .exits(2, &format!("{line} --verbose"))
        .says("caused by: No such file or directory");
}

#[test]
fn locked_passes_and_fails_as_it_does_for_cargo() {
    let sandbox = Sandbox::new(SOURCE);
    sandbox
        .exits(4, "generate --count --routine flip --locked")
        .says("Cargo.lock")
        .says("--locked");
    assert!(!sandbox.root.join("Cargo.lock").exists());

    sandbox.program("cargo", "generate-lockfile");
    sandbox.run("list --routine flip --locked");

    sandbox.edit("Cargo.toml", "0.1.0", "0.2.0");
    sandbox
        .exits(4, "mutate --suite cargo --locked")
        .says("Cargo.lock");
}

#[test]
fn locked_holds_in_the_copy_of_a_package_that_is_no_workspace() {
    // Below this repository, a package without `[workspace]` would be taken for a member of it.
    let folder = tempfile::tempdir().unwrap();
    let sandbox = Sandbox {
        root: folder.path().into(),
    };
    let package = |path: &str, name: &str, more: &str| {
        sandbox.write(
            &format!("{path}/Cargo.toml"),
            &format!("[package]\nname = '{name}'\n{more}"),
        );
        sandbox.write(&format!("{path}/src/lib.rs"), SOURCE);
    };
    package(
        ".",
        "outer",
        "edition = '2021'\n[dependencies]\ninner.path = 'inner'",
    );
    package(
        "inner",
        "inner",
        "[dev-dependencies]\nunlocked.path = '../unlocked'",
    );
    package("unlocked", "unlocked", "");
    sandbox.program("cargo", "generate-lockfile");

    sandbox.run("generate --count --routine flip --locked");
}
