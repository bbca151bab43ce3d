//! Where results are written, and what happens if they cannot be.

use crate::sandbox::{REPOK, Sandbox, repository};
use std::fs;

/// A folder with a database as `suite.db`, and no crate.
fn with_database() -> Sandbox {
    let sandbox = Sandbox::empty("results");
    let database = repository("tests/fixtures/format-1.db");
    fs::copy(database, sandbox.root.join("suite.db")).unwrap();
    sandbox
}

#[test]
fn every_failed_write_is_exit_3_and_names_its_file() {
    let sandbox = with_database();
    let export = "export suite.db --suite path --subject tree --format";
    sandbox.write("old.txt", "as it was");

    for (limit, command, file) in [
        ("0", format!("{export} jsonl -o old.txt"), "old.txt"),
        ("0", format!("{export} csv -o old.txt"), "old.txt"),
        ("0", "report suite.db -o old.txt".into(), "old.txt"),
        ("0", "reduce suite.db -c counting".into(), "suite.db"),
        ("999", "report suite.db -o old.txt/a".into(), "old.txt/a"),
        ("999", "report suite.db -o /dev/full".into(), "/dev/full"),
        ("999", format!("{export} csv >/dev/full"), "standard output"),
        (
            "999",
            "report suite.db >/dev/full".into(),
            "standard output",
        ),
        (
            "999",
            "completions zsh >/dev/full".into(),
            "standard output",
        ),
        ("999", "--help >/dev/full".into(), "standard output"),
    ] {
        let script = format!("-c 'ulimit -f {limit}; exec \"{REPOK}\" {command}'");
        let ran = sandbox.program("sh", &script);
        assert_eq!(ran.says(&format!("`{file}`")).code, 3, "{command}");
    }
    assert_eq!(sandbox.read("old.txt"), "as it was");
}

#[test]
fn a_reader_that_has_left_is_no_failure() {
    let sandbox = with_database();
    for command in [
        "report suite.db",
        "export suite.db --suite path --subject tree --format csv",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(REPOK, command).stdout(writer).output();
        assert_eq!(output.unwrap().status.code(), Some(0), "{command}");
    }
}

#[test]
fn a_name_that_sqlite_gives_a_meaning_is_a_file_like_any_other() {
    let sandbox = Sandbox::new("pub fn f() -> bool { true } #[test] fn t() { assert!(f()) }");
    for line in [
        "mutate :memory: --shard 1/2",
        "mutate file:b?mode=memory --shard 2/2",
        "merge file:all.db :memory: file:b?mode=memory",
        "report file:all.db --table scores",
    ] {
        let ran = sandbox.program(REPOK, line);
        assert_eq!(ran.code, 0, "{line}: {}", ran.err);
    }

    for name in [":memory:", "file:b?mode=memory", "file:all.db"] {
        let bytes = fs::read(sandbox.root.join(name)).unwrap();
        assert!(bytes.starts_with(b"SQLite format 3"), "{name}");
    }
    assert!(!sandbox.root.join("all.db").exists());
}
