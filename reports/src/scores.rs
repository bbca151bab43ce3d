//! The `scores` table as types, for the page and its charts.

use repok_model::cargo::CARGO;
use repok_model::mutant::Baseline;
use repok_model::suite::{IMPORTED, RECOMMENDED, is_whole};
use repok_model::table::{Cell, Table};
use repok_model::values::Setting;
use std::collections::{BTreeMap, BTreeSet};

/// All scores of one subject within the same bounds, under one oracle.
pub struct Experiment {
    pub setting: Setting,
    pub routines: Vec<Routine>,
    /// Its rows of the table.
    pub rows: Table,
}

pub struct Routine {
    pub name: String,
    pub suites: Vec<SuiteScore>,
}

#[derive(Clone)]
pub struct SuiteScore {
    pub name: String,
    pub tests: u64,
    pub killed: u64,
    /// What random suites of the same size kill on average.
    pub random_mean: Option<f64>,
    /// The same with its range, which a sum over routines does not have.
    pub random: Option<Baseline>,
}

/// Every experiment, by subject and then by scope.
pub fn experiments(scores: &Table) -> Vec<Experiment> {
    let mut experiments = BTreeMap::new();
    for row in &scores.rows {
        let setting = setting(scores, row);
        let others = ["bounds", "method", "oracle"].map(|column| scores.text(row, column));
        let key = (setting.subject.clone(), setting.scope, others);

        let experiment = experiments.entry(key).or_insert_with(|| Experiment {
            setting,
            routines: Vec::new(),
            rows: Table {
                columns: scores.columns.clone(),
                ..Table::default()
            },
        });
        experiment.rows.rows.push(row.clone());
        experiment.add(scores.text(row, "routine"), SuiteScore::read(scores, row));
    }
    experiments.into_values().collect()
}

/// For each subject, the experiment that says most about which suite to keep.
pub fn leading(experiments: &[Experiment]) -> Vec<&Experiment> {
    let weight = |experiment: &&Experiment| {
        let totals = experiment.totals();
        let has_recommended = totals.iter().any(|suite| suite.name == RECOMMENDED);
        (has_recommended, totals.len() > 1, experiment.tests_run())
    };
    let by_subject = experiments.chunk_by(|a, b| a.setting.subject == b.setting.subject);
    by_subject
        .filter_map(|of_subject| of_subject.iter().max_by_key(weight))
        .collect()
}

/// The setting of a row of any table that has those columns.
pub fn setting(table: &Table, row: &[Cell]) -> Setting {
    Setting {
        subject: table.text(row, "subject"),
        scope: count(table, row, "scope") as u32,
        bounds: table.text(row, "bounds"),
        method: table.text(row, "method"),
    }
}

/// A cell that holds a count. An empty one counts as zero.
pub fn count(table: &Table, row: &[Cell], column: &str) -> u64 {
    match table.cell(row, column) {
        Cell::Integer(number) => u64::try_from(*number).unwrap_or_default(),
        _ => 0,
    }
}

impl Experiment {
    fn add(&mut self, routine: String, score: SuiteScore) {
        match self.routines.iter_mut().find(|known| known.name == routine) {
            Some(known) => known.suites.push(score),
            None => self.routines.push(Routine {
                name: routine,
                suites: vec![score],
            }),
        }
    }

    pub fn is_cargo(&self) -> bool {
        self.setting.method == CARGO
    }

    /// The bounds in words, as in `scope 4, Node=3, by calls`. Empty for tests that have none.
    pub fn bounds(&self) -> String {
        let Setting {
            scope,
            bounds,
            method,
            ..
        } = &self.setting;

        let mut words = Vec::new();
        if !self.is_cargo() && !method.contains(IMPORTED) {
            words.push(format!("scope {scope}"));
        }
        if !bounds.is_empty() {
            words.push(bounds.clone());
        }
        if !["", "fields", CARGO].contains(&method.as_str()) {
            words.push(format!("method {method}"));
        }
        words.join(", ")
    }

    /// The tests of each routine's largest scored suite.
    pub fn tests_run(&self) -> u64 {
        let largest = |routine: &Routine| routine.suites.iter().map(|suite| suite.tests).max();
        self.routines
            .iter()
            .filter_map(largest)
            .fold(0, u64::saturating_add)
    }

    /// The suites that every routine has, each summed over the routines.
    pub fn totals(&self) -> Vec<SuiteScore> {
        let names: BTreeSet<&str> = self.routines[0]
            .suites
            .iter()
            .map(|suite| &*suite.name)
            .collect();
        names
            .into_iter()
            .filter_map(|name| self.total(name))
            .collect()
    }

    fn total(&self, name: &str) -> Option<SuiteScore> {
        let mut total = self.routines[0].suite(name)?.clone();
        for routine in &self.routines[1..] {
            let suite = routine.suite(name)?;
            total.tests = total.tests.saturating_add(suite.tests);
            total.killed = total.killed.saturating_add(suite.killed);
            total.random_mean = total
                .random_mean
                .zip(suite.random_mean)
                .map(|(sum, mean)| sum + mean);
            total.random = None;
        }
        Some(total)
    }
}

impl Routine {
    pub fn suite(&self, name: &str) -> Option<&SuiteScore> {
        self.suites.iter().find(|suite| suite.name == name)
    }
}

impl SuiteScore {
    pub fn read(scores: &Table, row: &[Cell]) -> SuiteScore {
        let random_mean = scores.number(row, "random_mean");
        let random = random_mean.map(|mean| Baseline {
            mean,
            low: count(scores, row, "random_low"),
            high: count(scores, row, "random_high"),
        });

        SuiteScore {
            name: scores.text(row, "suite"),
            tests: count(scores, row, "tests"),
            killed: count(scores, row, "killed"),
            random_mean,
            random,
        }
    }

    /// Whether it has all the tests of its routine.
    pub fn is_whole(&self) -> bool {
        is_whole(&self.name)
    }
}
