//! Prints the scores of suites, and how they meet what the user requires of them.

use crate::console::Console;
use repok_engine::events::{
    BaselineChecked, OwnTestsScored, Redundancy, Scores, Shortfall, SuiteBeside, Twin,
};
use repok_model::mutant::Status;
use repok_model::suite::{FULL, RECOMMENDED};
use repok_model::{counted, grouped};
use repok_reports::crate_tests::adjusted_in_words;
use repok_reports::shortened;
use repok_reports::summary::{self, Basis};
use serde_json::json;

/// The most tests of a list.
const SHOWN_TESTS: usize = 10;
/// Longer entries of such a list are cut.
const WIDEST: usize = 200;

/// Prints the rows of the scores for programs, and the comparison of the suites for people.
pub fn suites(console: Console, scores: &Scores) {
    // Nothing follows from a part of the mutants.
    if scores.shard.is_some() {
        return;
    }
    if console.is_json() {
        console.table(&scores.table);
    }

    let basis = Basis {
        suites: scores.suites.clone(),
        unfinished: scores.unfinished.clone(),
    };
    for comparison in summary::compare(&scores.table, &basis) {
        let fields = json!({
            "title": comparison.title,
            "best": comparison.best,
            "recommended": comparison.recommended,
        });
        console.heading(&comparison.title);
        console.result("comparison", &comparison.text(), fields);
    }

    if scores.has_several_routines
        && let Some(full) = scores.totals.iter().find(|total| total.suite == FULL)
    {
        console.say(&format!(
            "The tables count a mutant once for each routine that has it. Of the {}, `{FULL}` \
             kills {}.",
            counted(full.mutants, "distinct mutant"),
            full.killed
        ));
    }
    for note in &scores.notes {
        console.say(&format!("note: {note}"));
    }
}

/// Sets the recommended suite of drawn tests beside the crate's own tests.
pub fn beside_own(console: Console, beside: &SuiteBeside) {
    let mut text = format!(
        "\nOf {}, `{RECOMMENDED}` kills {} with {}.",
        counted(beside.mutants, "mutant"),
        grouped(beside.killed),
        counted(beside.tests, "test")
    );
    if let Some(first) = beside.lost.first() {
        text += &format!(
            " As they are written, they lose {}, such as that of {} at {}.",
            counted(beside.lost.len() as u64, "kill"),
            repok_reports::change(first),
            first.location
        );
    }
    if let Some(tests) = beside.own_tests {
        text += &format!(
            "\nThe crate's own kill {} with {}, and both together {}.",
            grouped(beside.killed_by_own),
            counted(tests, "test"),
            grouped(beside.killed_by_either)
        );
    }

    let fields = json!({
        "mutants": beside.mutants,
        "tests": beside.tests,
        "killed": beside.killed,
        "lost": Vec::from_iter(beside.lost.iter().map(|mutant| &mutant.id)),
        "own_tests": beside.own_tests,
        "killed_by_own": beside.killed_by_own,
        "killed_by_either": beside.killed_by_either,
    });
    console.result("recommended", &text, fields);
}

pub fn shortfall(console: Console, shortfall: &Shortfall) {
    console.say(&match shortfall {
        Shortfall::NothingJudged { least } => {
            format!("No mutant was judged, so there is no score for --min-score {least}.")
        }
        Shortfall::TooFewKills { total, least } => format!(
            "`{}` kills {} of {} mutants, which is less than --min-score {least}.",
            total.suite, total.killed, total.mutants
        ),
    });
}

pub fn baseline(console: Console, checked: &BaselineChecked) {
    let accepted = counted(checked.accepted as u64, "live mutant");
    let mut text = format!(
        "\nThe baseline accepts {accepted}; new ones: {}.",
        checked.new
    );
    if checked.excused > 0 {
        let excused = counted(checked.excused as u64, "live mutant");
        text += &format!(
            " It also lets {excused} pass, in macros, `if let`s and `const fn`s, since it was \
             written before those were mutated; --update-baseline lists them, and ends that."
        );
    }
    if checked.stale > 0 {
        let stale = counted(checked.stale as u64, "mutant");
        text += &format!(" It lists {stale} that died or went; --update-baseline drops those.");
    }
    console.say(&text);
}

/// Counts the mutants by their status. With a kill matrix, it names the tests that add nothing.
pub fn own_tests(console: Console, scored: &OwnTestsScored) {
    let counts = scored
        .statuses
        .iter()
        .map(|(status, &count)| (status.name(), count));
    let fields = counts.clone().collect();
    let words: Vec<String> = counts
        .map(|(status, count)| format!("{count} {status}"))
        .collect();

    if words.is_empty() {
        console.data("statuses", fields);
    } else {
        let mutants = counted(scored.statuses.values().sum(), "mutant");
        console.result(
            "statuses",
            &format!("\n{mutants}: {}", words.join(", ")),
            fields,
        );
    }

    let count = |is_counted: fn(Status) -> bool| -> u64 {
        let statuses = scored.statuses.iter();
        statuses
            .filter(|(status, _)| is_counted(**status))
            .map(|(_, count)| count)
            .sum()
    };
    let killed = count(Status::is_killed);
    let judged = killed + count(Status::is_alive);
    if let Some(adjusted) = adjusted_in_words(killed, judged, scored.equivalent) {
        console.say(&adjusted);
    }

    if let Some(redundancy) = &scored.redundancy {
        print_redundancy(console, redundancy);
    }
}

fn print_redundancy(console: Console, redundancy: &Redundancy) {
    let Redundancy {
        dominators, alive, ..
    } = *redundancy;
    let per_mille = 1000.0 * dominators as f64 / (dominators + alive).max(1) as f64;
    let percent = per_mille.round() / 10.0;
    let text = format!(
        "Killing {} kills every other that dies. Without those easier ones, and with the {alive} \
         that live, the score is {percent:.1}.",
        counted(dominators, "dominator mutant")
    );
    let fields = json!({ "dominators": dominators, "alive": alive, "score": percent });
    console.result("dominators", &text, fields);

    let twin = |Twin { test, same_as }: &Twin| format!("{test}, as {same_as}");
    let twins: Vec<String> = redundancy.twins.iter().map(twin).collect();
    list_tests(console, "Tests that kill nothing", &redundancy.idle);
    list_tests(console, "Tests with the same kills as another", &twins);
}

fn list_tests(console: Console, title: &str, tests: &[String]) {
    let mut text = format!("{title}: {}", tests.len());
    for test in tests.iter().take(SHOWN_TESTS) {
        text += &format!("\n  {}", shortened(test, WIDEST));
    }
    if tests.len() > SHOWN_TESTS {
        text += "\n  …; `repok report --table tests` has them all";
    }
    console.say(&text);
}
