//! No damage to a file makes repok panic, hang or fill the memory.

use crate::sandbox::{REPOK, Sandbox, repository};
use repok_fuzz::{check, garbled, rounds};
use repok_model::rng::Rng;
use rusqlite::types::Value;
use std::fs;

/// Whether it succeeds, under caps on memory and on CPU time. Any other end than a refusal fails the test.
#[track_caller]
fn succeeds(sandbox: &Sandbox, line: &str, damage: &str) -> bool {
    let ran = sandbox.program(
        "sh",
        &format!("-c 'ulimit -d 1000000; ulimit -t 60; exec {REPOK} {line}'"),
    );
    assert!(
        [0, 2].contains(&ran.code),
        "`{line}` gives {} on {damage}\n{}",
        ran.code,
        ran.err
    );
    ran.code == 0
}

#[test]
fn imported_files() {
    let sandbox = Sandbox::new("");
    for sample in [
        "test,mutant,outcome,seconds\na,m1,killed,0.5\n\"b\",m2,timeout,2\nc,m1,passed,1\n",
        "mutant;a;b\nm1;1;0\nm2;0;1\n",
        "{\"test\":\"a\",\"trace\":[\"x\",\"y\"]}\n{\"test\":\"b\",\"trace\":\"x z\"}\n",
    ] {
        check(40, sample.as_bytes(), |bytes| {
            let _ = (
                fs::remove_file(sandbox.root.join("suite.db")),
                fs::write(sandbox.root.join("rows"), bytes),
            );
            succeeds(&sandbox, "import suite.db rows", "")
                && succeeds(&sandbox, "export suite.db --suite full --format csv", "")
        });
    }
}

#[test]
#[ignore = "slow"]
fn stored_cells() {
    let (sandbox, mut refusals) = (Sandbox::empty("nothing"), 0);
    let cells = [
        "value_set.schema",
        "value_set.space",
        "value_set.outcomes",
        "value_set.valid",
        "value_chunk.tapes",
        "value_chunk.traces",
        "value_chunk.new_traces",
        "test_set.recipe",
        "test_set.members",
        "test_set.inputs",
        "test_set.listed",
        "labelling.labels",
        "labelling.meanings",
        "suite.rule",
        "suite.tests",
        "suite.classes",
        "verdict.test",
        "cell.test",
        "failure.test",
        "mutant.line",
        "mutant.column",
        "score.killed",
        "score.draws",
        "source.text",
    ];
    for (seed, cell) in (0..rounds(cells.len() as u64)).zip(cells.iter().cycle()) {
        fs::copy(
            repository("tests/fixtures/format-1.db"),
            sandbox.root.join("suite.db"),
        )
        .unwrap();
        let (database, mut rng) = (
            rusqlite::Connection::open(sandbox.root.join("suite.db")).unwrap(),
            Rng(seed),
        );
        let (table, column) = cell.split_once('.').unwrap();
        let mut query = database
            .prepare(&format!(
                "SELECT DISTINCT [{column}] FROM {table} WHERE [{column}] IS NOT NULL"
            ))
            .unwrap();
        let all = Vec::from_iter(
            query
                .query_map([], |row| row.get::<_, Value>(0))
                .unwrap()
                .flatten(),
        );
        let old = &all[rng.below(all.len() as u64) as usize];
        let new = match old {
            Value::Text(text) => {
                Value::Text(String::from_utf8_lossy(&garbled(text.as_bytes(), &mut rng)).into())
            }
            Value::Blob(bytes) => Value::Blob(garbled(bytes, &mut rng)),
            _ => Value::Integer([-1, 0, 1, 1000, 1 << 40][rng.below(5) as usize]),
        };
        database
            .execute(
                &format!("UPDATE OR IGNORE {table} SET [{column}] = ? WHERE [{column}] = ?"),
                [&new, old],
            )
            .unwrap();
        for line in [
            "report --format html",
            "report --format stryker",
            "show --suite full",
            "show --suite path",
            "show --suite mutation",
            "export --suite routine --format csv",
            "export --suite cargo --format csv",
            "reduce -c counting+args",
            "reduce -c field",
            "reduce -c mutation --from cargo --name again",
        ] {
            refusals += u32::from(!succeeds(
                &sandbox,
                &format!("{line} suite.db"),
                &format!("{cell} = {new:?}, seed {seed}"),
            ));
        }
    }
    assert!((1..rounds(cells.len() as u64 * 5)).contains(&refusals.into()));
}
