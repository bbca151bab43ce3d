use super::{report, rows_with};
use crate::cli::StoredFlags;
use crate::engine::plan::Plan;
use crate::engine::program::Mutated;
use crate::engine::stored::{self, Tests};
use crate::engine::{failures, scoring};
use crate::{Context, Exit};
use repok_data::{Database, Findings};
use repok_model::criterion::Percent;
use repok_model::id::MutantId;
use repok_model::mutant::Oracle;
use repok_model::suite::{FULL, Suite, TestSet};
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
    /// Exit with 5 if a named suite kills a smaller share of its mutants, each counted once over all routines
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
            Plan::from_stored(context, chosen.iter().map(|each| each.0.clone()).collect(), &arguments.stored)?
        {
            let mutated = Mutated::build(context, &plan)?;
            for (set, suites) in chosen.iter().filter(|each| sets.iter().any(|set| set.id == each.0.id)) {
                scored.add(context, &database, &mutated, set, suites, arguments.oracle.into())?;
            }
        }
        Ok(())
    };
    let outcome: Result<()> = { work }();
    scored.print(context, &database)?;
    outcome?;
    arguments.min_score.iter().for_each(|&least| scored.gate(context, least));
    Ok(())
}

/// The scores of one command, stored routine by routine.
#[derive(Default)]
pub struct Scored {
    /// Each suite's id, with the oracle that it was scored under.
    suites: BTreeMap<String, &'static str>,
    /// By the suites' name: whether the tests of any routine kill each mutant.
    distinct: BTreeMap<String, BTreeMap<MutantId, bool>>,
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
        let found = |shown: Vec<failures::Shown>| {
            failures::show(context, database.path(), &tests, &shown);
            let failures = shown.into_iter().map(|shown| shown.failure).collect();
            database.put_findings(&set.id, &fingerprint, &Findings { failures, ..Findings::default() })
        };
        let findings = scoring::score(context, mutated, &tests, suites, oracle, &found)?;
        for (suite, (_, score)) in suites.iter().zip(&findings.scores) {
            let distinct = self.distinct.entry(suite.name.clone()).or_default();
            for verdict in score
                .verdicts
                .iter()
                .filter(|verdict| verdict.status.is_killed() || verdict.status.is_alive())
            {
                *distinct.entry(verdict.mutant.clone()).or_default() |= verdict.status.is_killed();
            }
        }
        database.put_findings(&set.id, &fingerprint, &findings)?;
        self.suites
            .extend(findings.scores.iter().map(|(suite, score)| (suite.0.clone(), score.oracle.name())));
        self.notes.extend(findings.notes.iter().map(|note| format!("note: for `{}`, {note}", set.routine)));
        Ok(())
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
        if let Some((_, killed, mutants)) =
            self.totals().find(|total| total.0 == FULL && self.suites.len() > self.distinct.len())
        {
            context.console.say(&format!(
                "The tables count a mutant once for each routine that has it. Of the {}, `{FULL}` kills {killed}.",
                repok_model::counted(mutants, "distinct mutant")
            ));
        }
        self.notes.iter().for_each(|note| context.console.say(note));
        Ok(scores)
    }

    /// Each name of a suite, with the distinct mutants that it kills and that it has.
    fn totals(&self) -> impl Iterator<Item = (&str, u64, u64)> {
        let killed = |mutants: &BTreeMap<MutantId, bool>| {
            mutants.values().filter(|&&is_killed| is_killed).count() as u64
        };
        self.distinct
            .iter()
            .map(move |(suite, mutants)| (suite.as_str(), killed(mutants), mutants.len() as u64))
    }

    fn gate(&self, context: &Context, least: Percent) {
        for (suite, killed, mutants) in
            self.totals().filter(|&(_, killed, mutants)| !least.is_met_by(killed, mutants))
        {
            context.console.say(&format!(
                "`{suite}` kills {killed} of {mutants} mutants, which is less than --min-score {least}."
            ));
            context.raise(Exit::ScoreMissed);
        }
    }
}
