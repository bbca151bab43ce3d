//! No damage to a file makes repok panic, hang or fill the memory.

use crate::sandbox::{REPOK, Sandbox, repository};
use repok_fuzz::{check, garbled, rounds};
use repok_model::rng::Rng;
use rusqlite::Connection;
use rusqlite::types::Value;
use std::fs;

/// Whether a command succeeds, under caps on memory and on CPU time. If it does not, it has to
/// refuse its input: any other end fails the test.
#[track_caller]
fn succeeds(sandbox: &Sandbox, line: &str, damage: &str) -> bool {
    let capped = format!("-c 'ulimit -d 1000000; ulimit -t 60; exec {REPOK} {line}'");
    let ran = sandbox.program("sh", &capped);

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
    let samples = [
        "test,mutant,outcome,seconds\na,m1,killed,0.5\n\"b\",m2,timeout,2\nc,m1,passed,1\n",
        "mutant;a;b\nm1;1;0\nm2;0;1\n",
        "{\"test\":\"a\",\"trace\":[\"x\",\"y\"]}\n{\"test\":\"b\",\"trace\":\"x z\"}\n",
    ];

    for sample in samples {
        check(40, sample.as_bytes(), |damaged| {
            sandbox.remove_database();
            fs::write(sandbox.root.join("rows"), damaged).unwrap();

            succeeds(&sandbox, "import suite.db rows", "")
                && succeeds(&sandbox, "export suite.db --suite full --format csv", "")
        });
    }
}

/// The columns of a database that repok decodes, or takes as a count or a position.
const COLUMNS: [&str; 24] = [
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

/// Commands that read a database and need no crate.
const READERS: [&str; 10] = [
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
];

#[test]
#[ignore = "slow"]
fn stored_cells() {
    let sandbox = Sandbox::empty("nothing");
    let path = sandbox.root.join("suite.db");
    let columns = COLUMNS.len() as u64;

    let mut refusals = 0;
    for (seed, column) in (0..rounds(columns)).zip(COLUMNS.iter().cycle()) {
        fs::copy(repository("tests/fixtures/format-1.db"), &path).unwrap();
        let database = Connection::open(&path).unwrap();
        let damaged = damage_a_value(&database, column, &mut Rng(seed));

        let damage = format!("{column} = {damaged:?}, seed {seed}");
        for line in READERS {
            if !succeeds(&sandbox, &format!("{line} suite.db"), &damage) {
                refusals += 1;
            }
        }
    }

    // The test would show little if no damage were noticed, or if most commands were refused.
    assert!((1..rounds(columns * 5)).contains(&refusals));
}

/// Picks one of the values in `table.column`, and damages it in every row that has it. Returns
/// what is there in its place.
fn damage_a_value(database: &Connection, column: &str, rng: &mut Rng) -> Value {
    let (table, column) = column.split_once('.').unwrap();
    let select = format!("SELECT DISTINCT [{column}] FROM {table} WHERE [{column}] IS NOT NULL");
    let mut query = database.prepare(&select).unwrap();
    let rows = query.query_map([], |row| row.get::<_, Value>(0)).unwrap();
    let values: Vec<Value> = rows.flatten().collect();

    let old = &values[rng.below(values.len() as u64) as usize];
    let new = match old {
        Value::Text(text) => {
            let bytes = garbled(text.as_bytes(), rng);
            Value::Text(String::from_utf8_lossy(&bytes).into())
        }
        Value::Blob(bytes) => Value::Blob(garbled(bytes, rng)),
        _ => Value::Integer([-1, 0, 1, 1000, 1 << 40][rng.below(5) as usize]),
    };

    let update = format!("UPDATE OR IGNORE {table} SET [{column}] = ? WHERE [{column}] = ?");
    database.execute(&update, [&new, old]).unwrap();
    new
}
