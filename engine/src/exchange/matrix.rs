//! Imports which tests kill which mutants, what they cover, and how long they take, from any tool.

use super::known::Known;
use super::matrix_rows::{Matrix, Pair};
use super::{Destination, Gathering, Import, named_test};
use repok_data::Database;
use repok_data::rows::Row;
use repok_model::Result;
use repok_model::id::{Digest, MutantId};
use repok_model::mutant::{Oracle, Score, Status, Verdict};
use repok_model::suite::{Requirement, Suite};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Matrices(BTreeMap<Destination, Matrix>);

impl Gathering for Matrices {
    fn add(&mut self, import: &Import, row: Row) -> Result<()> {
        let destination = import.destination_of_names(&row);
        let matrix = self.0.entry(destination).or_default();
        matrix
            .add(&row, import.items)
            .map_err(|why| import.refuse(row.line, why))
    }

    fn store(self: Box<Self>, import: &Import, database: &Database) -> Result<Vec<Suite>> {
        self.0
            .into_iter()
            .map(|(destination, matrix)| store(import, database, &destination, matrix))
            .collect()
    }
}

fn store(
    import: &Import,
    database: &Database,
    destination: &Destination,
    mut matrix: Matrix,
) -> Result<Suite> {
    let pairs = distinct_pairs(import, std::mem::take(&mut matrix.pairs))?;
    warn_of_sums(import, &matrix);

    let mut content = Digest::of(matrix.tests.texts().chain(matrix.mutants.texts()));
    let score = score(&matrix, pairs, &mut content);
    for seconds in &matrix.seconds {
        content.add(seconds.to_le_bytes());
    }

    let mut requirements = Vec::new();
    for (name, mut tests) in matrix.requirements.texts().zip(matrix.covering) {
        tests.sort_unstable();
        tests.dedup();
        content.add(format!("{name} {tests:?}"));
        requirements.push(Requirement { name, tests });
    }

    let timed = matrix.tests.texts().zip(&matrix.seconds);
    let known = Known {
        tests: timed
            .map(|(name, &seconds)| named_test(name, seconds))
            .collect(),
        score: (!score.verdicts.is_empty()).then_some(score),
        requirements,
    };
    known.store(import, database, destination, content)
}

/// Each pair once, by mutant and then by test. Fails if two rows disagree on one.
fn distinct_pairs(import: &Import, mut pairs: Vec<Pair>) -> Result<Vec<Pair>> {
    let key = |pair: &Pair| (pair.mutant, pair.test);
    pairs.sort_unstable_by_key(|pair| (key(pair), pair.line));

    for [first, second] in pairs.array_windows() {
        if key(first) == key(second) && first.status != second.status {
            let line = first.line;
            let why = format!("line {line} gives this test another outcome on this mutant");
            return Err(import.refuse(second.line.into(), why));
        }
    }

    pairs.dedup_by_key(|pair| key(pair));
    Ok(pairs)
}

fn warn_of_sums(import: &Import, matrix: &Matrix) {
    let is_sum = |name: &String| matches!(&name.to_lowercase()[..], "total" | "totals" | "sum");
    let mut names = matrix.tests.texts().chain(matrix.mutants.texts());
    if let Some(name) = names.find(is_sum) {
        let text = format!(
            "`{name}` is read as a test or a mutant; if it is a spreadsheet's sum, remove it and \
             import with --replace"
        );
        import.context.warning(&text, None);
    }
}

/// Gives each mutant its best verdict. The kills and the verdicts are added to `content`.
fn score(matrix: &Matrix, pairs: Vec<Pair>, content: &mut Digest) -> Score {
    let mut verdicts: Vec<Verdict> = (0..)
        .zip(matrix.mutants.texts())
        .map(|(number, name)| Verdict {
            mutant: MutantId(name),
            status: *matrix.statuses.get(&number).unwrap_or(&Status::Alive),
            test: None,
        })
        .collect();

    let mut kills = Vec::new();
    for pair in pairs {
        let verdict = &mut verdicts[pair.mutant as usize];
        if pair.status.is_killed() {
            content.add(format!("{} {} {:?}", pair.mutant, pair.test, pair.status));
            let kill = Verdict {
                mutant: verdict.mutant.clone(),
                status: pair.status,
                test: Some(pair.test.into()),
            };
            // Statuses are ordered from the plainest kill on.
            if kill.status < verdict.status {
                *verdict = kill.clone();
            }
            kills.push(kill);
        } else if !pair.status.is_alive() && !verdict.status.is_killed() {
            // A status such as `unviable` is the mutant's, whichever test it is written beside.
            verdict.status = pair.status;
        }
    }

    for verdict in &verdicts {
        content.add(verdict.status.name());
    }
    Score::new(Oracle::Result, verdicts, Some(kills))
}
