//! Which suite to keep.

use crate::scores::{self, Experiment, SuiteScore};
use crate::summary::{self, Basis};
use askama::Template;
use repok_model::suite::NO_ROUTINE;
use repok_model::table::Table;
use repok_model::{counted, grouped};

/// The most rows of the table that breaks the suite down.
const MOST_ROWS: usize = 5;

#[derive(Template)]
#[template(path = "page/advice.html")]
pub struct Advice {
    /// One for each subject that has a suite worth keeping.
    picks: Vec<Pick>,
    /// The subjects whose reduced suites all lose kills, or leave no test out.
    without_pick: Vec<String>,
    /// The picks by routine, or by subject if there are several.
    breakdown: Table,
    rows_left_out: u64,
    /// The command that writes the suite. `None` if the subjects have different ones.
    export: Option<String>,
}

/// A suite that kills all that the whole one does.
struct Pick {
    suite: SuiteScore,
    whole: SuiteScore,
    /// Whether `run` picked it, to keep every branch too.
    is_recommended: bool,
    is_picked_by_kills: bool,
}

impl Advice {
    /// `None` if no reduced suite was scored beside a whole one that kills something.
    pub fn of(experiments: &[Experiment], basis: &Basis, database: &str) -> Option<Advice> {
        let mut picks = Vec::new();
        let mut picked = Vec::new();
        let mut without_pick = Vec::new();
        for experiment in scores::leading(experiments) {
            let totals = experiment.totals();
            let Some(whole) = totals.iter().find(|suite| suite.is_whole()) else {
                continue;
            };
            if totals.len() == 1 || whole.killed == 0 {
                continue;
            }

            match pick(experiment, whole, basis) {
                Some(pick) => {
                    picks.push(pick);
                    picked.push(experiment);
                }
                None => without_pick.push(experiment.setting.subject.clone()),
            }
        }
        if picks.is_empty() && without_pick.is_empty() {
            return None;
        }

        let mut breakdown = match picked[..] {
            [only] => by_routine(only, &picks[0]),
            _ => by_subject(&picked, &picks),
        };
        let rows_left_out = breakdown.rows.len().saturating_sub(MOST_ROWS) as u64;
        breakdown.rows.truncate(MOST_ROWS);

        let export = export_command(database, &picks, &picked, experiments);
        Some(Advice {
            picks,
            without_pick,
            breakdown,
            rows_left_out,
            export,
        })
    }

    fn is_recommended(&self) -> bool {
        !self.picks.is_empty() && self.picks.iter().all(|pick| pick.is_recommended)
    }

    fn is_picked_by_kills(&self) -> bool {
        self.picks.iter().any(|pick| pick.is_picked_by_kills)
    }

    fn tests(&self) -> u64 {
        self.picks
            .iter()
            .map(|pick| pick.suite.tests)
            .fold(0, u64::saturating_add)
    }

    fn whole_tests(&self) -> u64 {
        self.picks
            .iter()
            .map(|pick| pick.whole.tests)
            .fold(0, u64::saturating_add)
    }

    fn kills(&self) -> u64 {
        self.picks
            .iter()
            .map(|pick| pick.suite.killed)
            .fold(0, u64::saturating_add)
    }
}

/// The recommended suite, or in a database without it, a smaller one that loses nothing.
fn pick(experiment: &Experiment, whole: &SuiteScore, basis: &Basis) -> Option<Pick> {
    let comparison = summary::compare(&experiment.rows, basis).pop()?;
    let is_recommended = comparison.recommended.is_some();
    let name = comparison.recommended.or(comparison.best)?;

    let suite = experiment
        .totals()
        .into_iter()
        .find(|suite| suite.name == name)?;
    if !is_recommended && suite.tests >= whole.tests {
        return None;
    }

    let is_picked_by_kills = basis
        .suites
        .values()
        .any(|known| known.name == name && known.is_picked_by_kills());
    Some(Pick {
        suite,
        whole: whole.clone(),
        is_recommended,
        is_picked_by_kills,
    })
}

fn by_routine(experiment: &Experiment, pick: &Pick) -> Table {
    let mut table = Table::new("advice", &["routine", "tests", "out of", "kills"]);
    for routine in &experiment.routines {
        if let (Some(suite), Some(whole)) = (
            routine.suite(&pick.suite.name),
            routine.suite(&pick.whole.name),
        ) {
            let name = routine.name.as_str();
            table.rows.push(vec![
                name.into(),
                suite.tests.into(),
                whole.tests.into(),
                suite.killed.into(),
            ]);
        }
    }
    table
}

fn by_subject(experiments: &[&Experiment], picks: &[Pick]) -> Table {
    let mut table = Table::new("advice", &["subject", "suite", "tests", "out of", "kills"]);
    for (experiment, Pick { suite, whole, .. }) in experiments.iter().zip(picks) {
        table.rows.push(vec![
            experiment.setting.subject.as_str().into(),
            suite.name.as_str().into(),
            suite.tests.into(),
            whole.tests.into(),
            suite.killed.into(),
        ]);
    }
    table
}

fn export_command(
    database: &str,
    picks: &[Pick],
    picked: &[&Experiment],
    all: &[Experiment],
) -> Option<String> {
    let suite = &picks.first()?.suite.name;
    if picks.iter().any(|pick| pick.suite.name != *suite) {
        return None;
    }
    // Names that need quotes are those that a user gave, who knows how to export them.
    if !suite
        .chars()
        .all(|c| c.is_alphanumeric() || "+-_@%/=".contains(c))
    {
        return None;
    }

    let options = match picked {
        [only] if only.is_cargo() => "--format nextest".into(),
        [only] if only.routines[0].name == NO_ROUTINE => "--format csv".into(),
        [only] if all.len() > 1 => format!("--scope {} -o src/repok_tests.rs", only.setting.scope),
        [_] => "-o src/repok_tests.rs".into(),
        // A folder gets a file for each subject.
        _ => "-o src".into(),
    };
    Some(format!("repok export {database} --suite {suite} {options}"))
}
