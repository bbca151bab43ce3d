//! `repok test`: replays suites on today's code, and reports what fails or has changed.

use crate::console::Console;
use crate::flags::{BaselineFlags, StoredFlags};
use repok_engine::Context;
use repok_engine::jobs::test::{Options, Replayed, test};
use repok_model::Result;
use repok_model::id::TestId;
use repok_model::suite::FULL;
use repok_model::table::Table;

#[derive(clap::Args)]
pub struct Arguments {
    /// The suite to replay
    #[arg(long, value_name = "NAME", default_value = FULL)]
    suite: String,
    /// Replay one test
    #[arg(long, value_name = "ID", conflicts_with = "suite")]
    test: Option<TestId>,
    /// Record today's results as the expected ones
    #[arg(long)]
    bless: bool,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    stored: StoredFlags,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let options = Options {
        suite: arguments.suite,
        test: arguments.test,
        bless: arguments.bless,
        baseline: arguments.baseline.options(),
        stored: arguments.stored.options(),
    };
    let replayed = test(context, &options)?;

    console.heading(if options.bless {
        "Replayed, and recorded as expected"
    } else {
        "Replayed"
    });
    console.table(&table_of(&replayed));

    let could_be_blessed = |routine: &Replayed| routine.changed > 0 || routine.unrecorded > 0;
    if !options.bless && replayed.iter().any(could_be_blessed) {
        console.say("With --bless, today's results become the expected ones.");
    }
    Ok(())
}

fn table_of(replayed: &[Replayed]) -> Table {
    let columns = [
        "routine",
        "scope",
        "tests",
        "failed",
        "changed",
        "not recorded",
    ];
    let mut table = Table::new("replay", &columns);
    for routine in replayed {
        table.rows.push(vec![
            routine.routine.as_str().into(),
            u64::from(routine.scope).into(),
            routine.tests.into(),
            routine.failed.into(),
            routine.changed.into(),
            routine.unrecorded.into(),
        ]);
    }
    table
}
