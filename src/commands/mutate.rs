use super::{report, rows_with};
use crate::cli::StoredFlags;
use crate::engine::plan::Plan;
use crate::engine::program::Mutated;
use crate::engine::stored::{self, Tests};
use crate::engine::{failures, scoring};
use crate::{Context, Exit};
use repok_data::Database;
use repok_model::criterion::Percent;
use repok_model::mutant::Oracle;
use repok_model::suite::{Suite, TestSet};
use repok_model::table::Table;
use repok_model::{Error, Result};
use std::collections::BTreeMap;

#[derive(clap::Args)]
pub struct Arguments {
    /// A suite to score [default: every stored suite]
    #[arg(long = "suite", value_name = "NAME")]
    suites: Vec<String>,
    /// What counts as a kill
    #[arg(long, default_value = "result")]
    oracle: OracleFlag,
    /// Exit with 5 if a named suite kills a smaller share of its mutants, over all routines
    #[arg(long, value_name = "PERCENT")]
    min_score: Option<Percent>,
    #[command(flatten)]
    stored: StoredFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum OracleFlag {
    /// A broken contract, or another result or state than the original's
    Result,
    /// Only a panic, a crash, a hang, or a broken checker or postcondition
    Contract,
}

impl From<OracleFlag> for Oracle {
    fn from(flag: OracleFlag) -> Oracle {
        match flag {
            OracleFlag::Result => Oracle::Result,
            OracleFlag::Contract => Oracle::Contract,
        }
    }
}

pub fn run(context: &Context, arguments: Arguments) -> Result<()> {
    if arguments.min_score.is_some() && arguments.suites.is_empty() {
        return Err(Error::usage("--min-score needs to know which suite to hold to it")
            .help("name one, as in --suite full"));
    }
    let database = arguments.stored.open()?;
    let chosen = stored::named_suites(
        &database,
        stored::test_sets(&database, &arguments.stored.filter())?,
        &arguments.suites,
    )?;
    let mut scored = Scored::default();
    let work = || {
        for (plan, sets) in
            Plan::from_stored(chosen.iter().map(|each| each.0.clone()).collect(), &arguments.stored.cargo)?
        {
            let mutated = Mutated::build(context, &plan)?;
            for (set, suites) in chosen.iter().filter(|each| sets.iter().any(|set| set.id == each.0.id)) {
                scored.add(context, &database, &mutated, set, suites, arguments.oracle.into())?;
            }
        }
        Ok(())
    };
    let outcome: Result<()> = { work }();
    let scores = scored.print(context, &database)?;
    outcome?;
    arguments.min_score.iter().for_each(|&least| gate(context, &scores, least));
    Ok(())
}

/// The scores of one command, stored routine by routine.
#[derive(Default)]
pub struct Scored {
    /// Each suite's id, with the oracle that it was scored under.
    suites: BTreeMap<String, &'static str>,
    notes: Vec<String>,
}

impl Scored {
    /// Scores some suites of a routine, stores the findings, and shows its failures at once.
    pub fn add(
        &mut self,
        context: &Context,
        database: &Database,
        mutated: &Mutated,
        set: &TestSet,
        suites: &[Suite],
        oracle: Oracle,
    ) -> Result<()> {
        let (tests, plan) = (Tests::load(database, set)?, mutated.program.plan);
        let fingerprint = plan.routine_fingerprint(&plan.subject.routines[mutated.program.find(set)?]);
        if fingerprint != set.fingerprint {
            let text = format!(
                "the code has changed since the tests of `{}` were generated; if the checker has, run `repok generate` again",
                set.routine
            );
            context.console.warning(&text, None);
        }
        let findings = scoring::score(context, mutated, &tests, suites, oracle)?;
        database.put_findings(&set.id, &fingerprint, &findings)?;
        self.suites
            .extend(findings.scores.iter().map(|(suite, score)| (suite.0.clone(), score.oracle.name())));
        self.notes.extend(findings.notes.iter().map(|note| format!("note: for `{}`, {note}", set.routine)));
        failures::show(context, database.path(), &tests, &findings.failures)
    }

    /// Prints the comparison of the suites, and returns their rows of the `scores` table.
    pub fn print(&self, context: &Context, database: &Database) -> Result<Table> {
        failures::advise(context);
        let all = rows_with(database, "scores", "suite_id", self.suites.keys())?;
        let is_new = |row: &&Vec<_>| {
            self.suites.get(&all.cell(row, "suite_id").to_string())
                == Some(&all.cell(row, "oracle").to_string().as_str())
        };
        let scores = Table { rows: all.rows.iter().filter(is_new).cloned().collect(), ..all.clone() };
        report::print_scores(context, &scores);
        self.notes.iter().for_each(|note| context.console.say(note));
        Ok(scores)
    }
}

fn gate(context: &Context, scores: &Table, least: Percent) {
    let mut totals: BTreeMap<String, (u64, u64)> = BTreeMap::new();
    for row in &scores.rows {
        let number = |column| scores.cell(row, column).to_string().parse::<u64>().unwrap_or_default();
        let total = totals.entry(scores.cell(row, "suite").to_string()).or_default();
        *total = (total.0 + number("killed"), total.1 + number("mutants"));
    }
    for (suite, (killed, mutants)) in
        totals.into_iter().filter(|(_, (killed, mutants))| !least.is_met_by(*killed, *mutants))
    {
        context.console.say(&format!(
            "`{suite}` kills {killed} of {mutants} mutants, which is less than --min-score {least}."
        ));
        context.raise(Exit::ScoreMissed);
    }
}
