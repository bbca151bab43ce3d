//! Small tables and mutants for the tests of this crate.

use crate::crate_tests::{self, CrateScore};
use repok_model::Location;
use repok_model::id::MutantId;
use repok_model::mutant::{JudgedFile, JudgedMutant, Mutant, Status};
use repok_model::table::{Cell, Table};

/// A table from lines of cells between commas. The first line names the columns.
pub fn table(name: &str, text: &str) -> Table {
    let cell = |text: &str| match (text.parse(), text.parse()) {
        (Ok(integer), _) => Cell::Integer(integer),
        (_, Ok(real)) => Cell::Real(real),
        _ if text.is_empty() => Cell::Empty,
        _ => text.into(),
    };

    let mut lines = text
        .trim()
        .lines()
        .map(|line| line.split(',').map(str::trim));
    let mut table = Table::new(name, &lines.next().unwrap().collect::<Vec<_>>());
    table.rows = lines.map(|cells| cells.map(cell).collect()).collect();
    table
}

/// A mutant in `src/lib.rs`. Its line is its id.
pub fn mutant(
    function: &str,
    line: u32,
    original: &str,
    replacement: &str,
    status: Status,
) -> JudgedMutant {
    let mutant = Mutant {
        id: MutantId(format!("m{line}")),
        location: Location {
            file: "src/lib.rs".into(),
            line,
            column: 1,
        },
        function: function.into(),
        operator: "binary".into(),
        original: original.into(),
        replacement: replacement.into(),
    };
    JudgedMutant {
        mutant,
        status,
        killer: None,
    }
}

pub fn file(mutants: Vec<JudgedMutant>) -> JudgedFile {
    JudgedFile {
        path: "src/lib.rs".into(),
        text: String::new(),
        mutants,
    }
}

/// The score of the 1,200 tests of `demo`, beside a generated suite that kills every mutant.
pub fn crate_score(mut mutants: Vec<JudgedMutant>) -> CrateScore {
    let scores = table(
        "scores",
        "suite_id, subject, suite, tests\n g, Tree, full, 9\n c, demo, cargo, 1200",
    );

    let mut verdicts = Table::new("verdicts", &["suite_id", "mutant", "status"]);
    for judged in &mut mutants {
        let id = judged.mutant.id.0.as_str();
        verdicts
            .rows
            .push(vec!["c".into(), id.into(), judged.status.name().into()]);
        verdicts
            .rows
            .push(vec!["g".into(), id.into(), "killed".into()]);
        judged.status = Status::Killed;
    }
    crate_tests::scores(&scores, &verdicts, &Table::default(), &[file(mutants)]).remove(0)
}
