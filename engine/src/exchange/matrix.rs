//! Imports which tests kill which mutants, from any tool.

use super::{Gathering, Import, Names, foreign_set, imported};
use crate::own::Stored;
use repok_data::rows::{Row, text};
use repok_data::{Database, Findings};
use repok_model::cargo::OwnTest;
use repok_model::id::{Digest, MutantId};
use repok_model::mutant::{Mutant, Oracle, Score, Status, Verdict};
use repok_model::suite::Suite;
use repok_model::values::Setting;
use repok_model::{Location, Result};
use std::collections::BTreeMap;

/// The columns that may say what became of a pair.
const OUTCOME_COLUMNS: [&str; 4] = ["outcome", "status", "result", "killed"];
/// Those that say nothing of it.
const OTHER_COLUMNS: [&str; 7] = [
    "subject", "suite", "test", "seconds", "mutant", "routine", "scope",
];

/// By subject and suite.
#[derive(Default)]
pub(super) struct Crossed(BTreeMap<(String, String), Group>);

#[derive(Default)]
struct Group {
    tests: Names,
    seconds: Vec<f64>,
    mutants: Names,
    /// What a row with no test says of a mutant.
    statuses: BTreeMap<u32, Status>,
    /// Each pair by its mutant and its test, with its outcome and its line.
    cells: Vec<(u32, u32, Status, u32)>,
}

fn outcome(word: &str) -> Option<Status> {
    Some(
        match word.to_lowercase().replace(['_', ' ', '-'], "").as_str() {
            "1" | "1.0" | "true" | "yes" | "x" | "kill" | "caught" | "caughtmutant" | "fail"
            | "failed" => Status::Killed,
            "" | "0" | "0.0" | "false" | "no" | "pass" | "passed" | "survived" | "missed"
            | "missedmutant" | "live" => Status::Alive,
            "timedout" => Status::Timeout,
            "crash" | "memoryerror" => Status::Crashed,
            "nocoverage" => Status::Unreached,
            "compileerror" | "nonviable" => Status::Unviable,
            other => Status::named(other)?,
        },
    )
}

/// A decimal comma will do, unless it could separate thousands.
fn seconds(text: &str) -> Option<f64> {
    let is_unclear = text
        .split_once(',')
        .is_some_and(|(whole, rest)| rest.len() == 3 && whole != "0");
    text.replace(',', ".")
        .parse()
        .ok()
        .filter(|seconds: &f64| !is_unclear && seconds.is_finite() && *seconds >= 0.0)
}

impl Group {
    fn test(&mut self, name: &str) -> u32 {
        let number = self.tests.number(name.as_bytes());
        self.seconds.resize(self.tests.all.count() as usize, 0.0);
        number
    }
}

impl Gathering for Crossed {
    fn add(&mut self, import: &Import, row: Row) -> Result<()> {
        let (group, refuse) = (
            self.0
                .entry(import.names(|name| row.text(name)))
                .or_default(),
            |why: String| import.refuse(row.line, why),
        );
        let status = |word: &str| {
            outcome(word).ok_or_else(|| {
                refuse(format!(
                    "`{word}` is no outcome; write killed, timeout, crashed or passed, or 1 and 0"
                ))
            })
        };
        let (test, mutant) = (
            row.text("test").map(|name| group.test(&name)),
            row.text("mutant")
                .map(|name| group.mutants.number(name.as_bytes())),
        );
        if let (Some(test), Some(time)) = (test, row.text("seconds")) {
            let time = seconds(&time).ok_or_else(|| {
                refuse(format!(
                    "`{time}` is not clearly a number of seconds; write it as 1.25"
                ))
            })?;
            if ![0.0, time].contains(&std::mem::replace(&mut group.seconds[test as usize], time)) {
                return Err(refuse(
                    "an earlier row gives this test another time; `seconds` is that of one unmutated run"
                        .into(),
                ));
            }
        }
        let mut others = row
            .cells
            .iter()
            .filter(|cell| !OTHER_COLUMNS.contains(&cell.0.to_lowercase().as_str()));
        let line = row.line as u32;
        let said = OUTCOME_COLUMNS
            .iter()
            .find_map(|name| row.get(name))
            .map(text);
        if said.is_some() || (row.get("test").is_some() && row.get("mutant").is_some()) {
            if let (None, Some((unknown, _))) = (&said, others.next()) {
                return Err(refuse(format!(
                    "the column `{unknown}` may say which pairs are kills; call it `outcome`, or remove it"
                )));
            }
            match (test, mutant, said.as_deref().map(status).transpose()?) {
                (Some(_), Some(_), _) if said.as_deref() == Some("") => {
                    return Err(refuse("its outcome is empty".into()));
                }
                (Some(test), Some(mutant), status) => {
                    group
                        .cells
                        .push((mutant, test, status.unwrap_or(Status::Killed), line))
                }
                (None, Some(_), Some(status)) if status.is_killed() => {
                    return Err(refuse("a mutant is killed, and no test is named".into()));
                }
                (None, Some(mutant), status) => {
                    group
                        .statuses
                        .insert(mutant, status.unwrap_or(Status::Alive));
                }
                (Some(_), None, Some(status)) if status.is_killed() => {
                    return Err(refuse("a test kills, and no mutant is named".into()));
                }
                (Some(_), None, _) => {}
                (None, None, _) => {
                    return Err(refuse("the row names neither a test nor a mutant".into()));
                }
            }
            return Ok(());
        }
        for (name, cell) in others {
            let (mutant, test) = match (mutant, test) {
                (Some(mutant), _) => (mutant, group.test(name)),
                (_, Some(test)) => (group.mutants.number(name.as_bytes()), test),
                _ => {
                    return Err(refuse(
                        "the row has no name in its column `test` or `mutant`".into(),
                    ));
                }
            };
            group.cells.push((mutant, test, status(&text(cell))?, line));
        }
        Ok(())
    }

    fn store(self: Box<Self>, import: &Import, database: &Database) -> Result<Vec<Suite>> {
        self.0
            .into_iter()
            .map(|((subject, suite), group)| store(import, database, subject, &suite, group))
            .collect()
    }
}

fn store(
    import: &Import,
    database: &Database,
    subject: String,
    suite: &str,
    mut group: Group,
) -> Result<Suite> {
    group
        .cells
        .sort_unstable_by_key(|cell| (cell.0, cell.1, cell.3));
    if let Some([first, second]) = group
        .cells
        .array_windows()
        .find(|[a, b]| (a.0, a.1) == (b.0, b.1) && a.2 != b.2)
    {
        return Err(import.refuse(
            second.3.into(),
            format!(
                "line {} gives this test another outcome on this mutant",
                first.3
            ),
        ));
    }
    let is_sum = |name: &String| ["total", "totals", "sum"].contains(&name.to_lowercase().as_str());
    if let Some(name) = group
        .tests
        .texts()
        .chain(group.mutants.texts())
        .find(is_sum)
    {
        import.context.warning(&format!("`{name}` is read as a test or a mutant; if it is a spreadsheet's sum, remove it and import with --replace"), None);
    }
    let ids = Vec::from_iter(group.mutants.texts().map(MutantId));
    let unkilled = |(id, number): (&MutantId, u32)| Verdict {
        mutant: id.clone(),
        status: group
            .statuses
            .get(&number)
            .copied()
            .unwrap_or(Status::Alive),
        test: None,
    };
    let (mut verdicts, mut matrix) = (
        Vec::from_iter(ids.iter().zip(0..).map(unkilled)),
        Vec::new(),
    );
    let mut content = Digest::of(group.tests.texts().chain(group.mutants.texts()));
    for pair in group.cells.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let (mutant, test, status, _) = pair[0];
        let (verdict, own) = (
            &mut verdicts[mutant as usize],
            Verdict {
                mutant: ids[mutant as usize].clone(),
                status,
                test: Some(test.into()),
            },
        );
        if status.is_killed() {
            content.add(format!("{mutant} {test} {status:?}"));
            *verdict = if status < verdict.status {
                own.clone()
            } else {
                verdict.clone()
            };
            matrix.push(own);
        } else if !status.is_alive() && !verdict.status.is_killed() {
            verdict.status = status;
        }
    }
    group.cells = Vec::new();
    verdicts
        .iter()
        .for_each(|verdict| content.add(verdict.status.name()));
    group
        .seconds
        .iter()
        .for_each(|seconds| content.add(seconds.to_le_bytes()));
    let test = |(name, &seconds)| OwnTest {
        program: String::new(),
        name,
        is_doctest: false,
        seconds,
    };
    let tests = Vec::from_iter(group.tests.texts().zip(&group.seconds).map(test));
    let nowhere = || Location {
        file: String::new(),
        line: 0,
        column: 0,
    };
    let mutant = |id| Mutant {
        id,
        location: nowhere(),
        function: String::new(),
        operator: String::new(),
        original: String::new(),
        replacement: String::new(),
    };
    let set = foreign_set(
        Setting {
            subject,
            scope: 0,
            bounds: String::new(),
            method: imported("matrix", suite),
        },
        Vec::new(),
        Some(tests.len() as u64),
    );
    let mut whole = None;
    let suite = import.put(database, set, (suite, content), |set| {
        database.put_own_tests(set, &tests)?;
        let score = Score::new(Oracle::Result, verdicts, Some(matrix));
        let mut findings = Findings {
            mutants: ids.into_iter().map(mutant).collect(),
            scores: vec![(database.suites(&set.id)?.remove(0).id, score)],
            ..Findings::default()
        };
        database.put_findings(&set.id, &set.fingerprint, &findings)?;
        whole = findings.scores.pop().map(|(_, score)| Stored {
            set: set.clone(),
            mutants: Vec::new(),
            score,
        });
        Ok(())
    })?;
    whole
        .filter(|_| suite.rule.is_some())
        .map(|whole| whole.score_part(database, &suite))
        .transpose()
        .map(|_| suite)
}
