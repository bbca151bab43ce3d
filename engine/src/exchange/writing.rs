//! Exports suites row by row, in the form that an import reads.

use super::{ANSWER_COLUMNS, COVERAGE_COLUMNS, MATRIX_COLUMNS, TEST_COLUMNS, TRACE_COLUMNS};
use crate::Context;
use crate::own::Stored;
use crate::stored::{SuitesOfSet, Tests};
use repok_data::Database;
use repok_data::rows::{Format, Writer};
use repok_model::mutant::{Oracle, Score, Status, Verdict};
use repok_model::suite::{IMPORTED, NO_ROUTINE, Requirement, Suite};
use repok_model::{Error, Result};
use serde_json::{Map, Value, json};
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::Path;

/// Writes the first suite of each chosen set, and gives the number of rows. A reader that goes away
/// early, as `head` does, is no error. Errors call the output by its `name`.
pub fn export(
    context: &Context,
    database: &Database,
    chosen: &[SuitesOfSet],
    format: Format,
    output: impl Write,
    name: &Path,
) -> Result<u64> {
    let cannot_write = |error| Error::unwritten(name, error);
    let Header { kind, parameters } = header(database, chosen)?;
    let mut rows = Rows {
        context,
        writer: Writer::new(format, output, kind.columns(), parameters).map_err(cannot_write)?,
        width: kind.columns().len(),
        name,
        count: 0,
        reader_has_left: false,
    };

    for SuitesOfSet { set, suites } in chosen {
        let tests = Tests::load(database, set)?;
        let written = match kind {
            Kind::Values | Kind::Answers => rows.write_values(database, &tests, &suites[0]),
            Kind::Traces => rows.write_traces(database, &tests, &suites[0]),
            Kind::Matrix | Kind::Coverage => rows.write_known(database, &tests, &suites[0]),
        };
        if rows.reader_has_left {
            return Ok(rows.count);
        }
        written?;
    }

    match rows.writer.finish() {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(cannot_write(error)),
        _ => Ok(rows.count),
    }
}

/// What the rows of a file are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Values,
    /// Values, with what another program has answered to each.
    Answers,
    Traces,
    Matrix,
    /// With the kills, if there are any.
    Coverage,
}

impl Kind {
    fn of(database: &Database, tests: &Tests) -> Result<Kind> {
        let set = &tests.set;
        if database.has_requirements(&set.id)? {
            Ok(Kind::Coverage)
        } else if set.setting.has_word("matrix")
            || (set.listed.is_some() && database.is_scored(&database.suites(&set.id)?[0].id)?)
        {
            Ok(Kind::Matrix)
        } else if set.is_of_schema() {
            Ok(Kind::Answers)
        } else if tests.has_traces() {
            Ok(Kind::Traces)
        } else {
            Ok(Kind::Values)
        }
    }

    fn columns(self) -> &'static [&'static str] {
        match self {
            Kind::Values => TEST_COLUMNS,
            Kind::Answers => ANSWER_COLUMNS,
            Kind::Traces => TRACE_COLUMNS,
            Kind::Matrix => MATRIX_COLUMNS,
            Kind::Coverage => COVERAGE_COLUMNS,
        }
    }
}

struct Header {
    kind: Kind,
    /// Those of all the routines, each name once.
    parameters: Vec<String>,
}

fn header(database: &Database, chosen: &[SuitesOfSet]) -> Result<Header> {
    let mut kinds = BTreeSet::new();
    let mut parameters = Vec::new();
    for SuitesOfSet { set, suites } in chosen {
        let tests = Tests::load(database, set)?;
        let kind = Kind::of(database, &tests)?;
        kinds.insert(kind);

        if matches!(kind, Kind::Values | Kind::Answers) && suites[0].tests > 0 {
            let mut names = parameter_names(&tests)?;
            names.retain(|name| !parameters.contains(name));
            parameters.extend(names);
        }
    }

    if kinds.contains(&Kind::Coverage) {
        kinds.remove(&Kind::Matrix);
    }
    match kinds.first() {
        Some(&kind) if kinds.len() == 1 => Ok(Header { kind, parameters }),
        _ => Err(Error::usage("one file cannot hold tests of several kinds")
            .help("choose some with --subject or --routine")),
    }
}

fn parameter_names(tests: &Tests) -> Result<Vec<String>> {
    if tests.set.listed.is_some() {
        return Ok(inputs(tests, 0)?.keys().cloned().collect());
    }
    let parameters = tests.set.parameters.iter();
    Ok(parameters.map(|parameter| parameter.name.clone()).collect())
}

/// The values of a test, by parameter. One that was imported without its crate has them as its
/// name.
fn inputs(tests: &Tests, test: u64) -> Result<Map<String, Value>> {
    match tests.named.get(test as usize) {
        Some(named) => serde_json::from_str(&named.name).map_err(|error| {
            Error::usage(format!("a stored test is damaged: {error}")).caused_by(error)
        }),
        None => Ok(tests.json(test)?.into_iter().collect()),
    }
}

/// The file that is being written.
struct Rows<'a, W: Write> {
    context: &'a Context,
    writer: Writer<W>,
    /// The number of its columns.
    width: usize,
    name: &'a Path,
    count: u64,
    reader_has_left: bool,
}

impl<W: Write> Rows<'_, W> {
    fn write_values(&mut self, database: &Database, tests: &Tests, suite: &Suite) -> Result<()> {
        let setting = &tests.set.setting;
        // An import marks the method, and the next import would mark it again.
        let unmarked = setting.method.split(IMPORTED).next().unwrap_or_default();
        let cells = vec![
            json!(setting.subject),
            json!(tests.set.routine),
            json!(setting.scope),
            json!(setting.bounds),
            json!(unmarked.trim_end_matches('+')),
            json!(suite.name),
        ];

        let answers = match tests.set.is_of_schema() {
            true => database.results(&tests.set.id)?,
            false => Default::default(),
        };

        let sequence = tests.sequence(suite)?;
        let has_command = tests.set.is_of_schema() && tests.set.routine != NO_ROUTINE;
        if has_command && answers.is_empty() && sequence.size() > 0 {
            let message = format!(
                "`{}` has not answered these tests, so they have no results",
                tests.set.routine
            );
            return Err(Error::usage(message)
                .help("run `repok generate` again, with a routine that ends or with none"));
        }

        for position in 0..sequence.size() {
            let test = sequence.test(position);
            let answer = answers
                .get(&test)
                .and_then(|text| serde_json::from_str(text).ok());
            let answer: Value = answer.unwrap_or_default();

            let mut cells = cells.clone();
            cells.extend([answer["result"].clone(), answer["failure"].clone()]);
            cells.truncate(self.width);
            self.write(cells, Some(inputs(tests, test)?))?;
        }
        Ok(())
    }

    fn write_traces(&mut self, database: &Database, tests: &Tests, suite: &Suite) -> Result<()> {
        let sequence = tests.sequence(suite)?;
        let generation = &tests.generations[0];
        let traces = database.traces(generation)?;

        for position in 0..sequence.size() {
            let test = sequence.test(position);
            let trace = traces.distinct[traces.of_value[test as usize] as usize]
                .iter()
                .filter_map(|&outcome| generation.outcomes.get(outcome as usize))
                .map(|outcome| outcome.text.as_str());
            let cells = vec![
                json!(tests.set.setting.subject),
                json!(suite.name),
                tests.summary(test)?.into(),
                trace.collect(),
            ];
            self.write(cells, None)?;
        }
        Ok(())
    }

    /// A row for each kill, for each requirement that a test covers, for each test that has neither, and for
    /// each mutant that no test of the suite kills.
    fn write_known(&mut self, database: &Database, tests: &Tests, suite: &Suite) -> Result<()> {
        let score = match Stored::load(database, tests.set.clone())? {
            Some(stored) => stored.score,
            None => Score::new(Oracle::Result, Vec::new(), Some(Vec::new())),
        };
        let Some(matrix) = &score.matrix else {
            let message = "these tests are exported as their kill matrix, which is not stored";
            return Err(Error::usage(message).help("run `repok mutate --matrix` first"));
        };
        let mut kills_by_test: HashMap<Option<u64>, Vec<&Verdict>> = HashMap::new();
        for kill in matrix {
            kills_by_test.entry(kill.test).or_default().push(kill);
        }

        let requirements = database.requirements(&tests.set)?;
        let mut covered_by_test = vec![BTreeSet::new(); tests.named.len()];
        for Requirement { name, tests } in &requirements {
            for &test in tests {
                covered_by_test[test as usize].insert(name);
            }
        }

        const EMPTY: [Value; 2] = [Value::Null, Value::Null];
        let suite_cells = [json!(tests.set.setting.subject), json!(suite.name)];
        let mut write = |test_cells: &[Value], other_cells: &[Value]| {
            let mut cells = [&suite_cells, test_cells, other_cells].concat();
            cells.resize(self.width, Value::Null);
            self.write(cells, None)
        };

        let mut killed = BTreeSet::new();
        let sequence = tests.sequence(suite)?;
        for position in 0..sequence.size() {
            let number = sequence.test(position);
            let test = &tests.named[number as usize];
            let seconds = (test.seconds > 0.0).then_some(test.seconds);
            let test_cells = [json!(test.full_name()), json!(seconds)];

            let kills = kills_by_test.remove(&Some(number)).unwrap_or_default();
            let covered = &covered_by_test[number as usize];
            if kills.is_empty() && covered.is_empty() {
                write(&test_cells, &EMPTY)?;
            }
            for requirement in covered {
                write(&test_cells, &[Value::Null, Value::Null, json!(requirement)])?;
            }
            for kill in kills {
                write(
                    &test_cells,
                    &[json!(kill.mutant), json!(kill.status.name())],
                )?;
                killed.insert(&kill.mutant);
            }
        }

        for verdict in &score.verdicts {
            if !killed.contains(&verdict.mutant) {
                // The verdict is that of all the tests. If one outside the suite kills, it lives
                // here.
                let status = match verdict.status {
                    status if status.is_killed() => Status::Alive,
                    status => status,
                };
                write(&EMPTY, &[json!(verdict.mutant), json!(status.name())])?;
            }
        }
        Ok(())
    }

    fn write(&mut self, cells: Vec<Value>, inputs: Option<Map<String, Value>>) -> Result<()> {
        self.count += 1;
        self.context.control.check()?;
        self.writer.write(cells, inputs).map_err(|error| {
            self.reader_has_left = error.kind() == io::ErrorKind::BrokenPipe;
            Error::unwritten(self.name, error)
        })
    }
}
