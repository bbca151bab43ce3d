//! Prints the live mutants that are worth reading, and what to do about them.

use super::annotations::{Mark, annotation, are_wanted};
use super::diff::diff;
use crate::console::Console;
use crate::flags::Annotations;
use repok_engine::events::{BestStatus, Survivors};
use repok_model::mutant::Mutant;
use repok_model::{counted, grouped};
use repok_reports::change;
use repok_reports::triage::{Extent, Function, Listed, Survivor, Triage};
use serde_json::json;
use std::collections::HashMap;
use std::path::Path;

/// The most entries of a list that decides no exit code.
const MOST_ENTRIES: usize = 50;
/// The most equivalent mutants that it names.
const MOST_EQUIVALENT: usize = 5;
/// The most folded mutants that an entry names.
const MOST_FOLDED: usize = 3;

/// Gives the advice that is to end the command's output, if there is any.
pub fn print(console: Console, survivors: &Survivors, annotations: Annotations) -> Option<String> {
    let mut printer = Printer {
        console,
        annotates: are_wanted(annotations, console),
        root: survivors.root,
        sources: HashMap::new(),
    };

    // Programs get every mutant, and none that is folded into another.
    for best in survivors.unsteady.iter().chain(&survivors.new) {
        printer.give_to_programs(best);
    }
    for best in &survivors.unsteady {
        printer.entry(&as_survivor(best));
    }

    let is_whole = survivors.is_gated || console.is_verbose();
    let extent = if is_whole {
        Extent::All
    } else {
        Extent::Surest
    };
    let judged = survivors.all.iter().map(|best| (&best.mutant, best.status));
    let triage = Triage::new(
        judged,
        survivors.new.iter().copied().map(as_survivor).collect(),
        extent,
    );

    let excerpt = triage.excerpt(if is_whole { usize::MAX } else { MOST_ENTRIES });
    for listed in &excerpt.functions {
        printer.function(listed);
    }
    if console.is_json() {
        return None;
    }

    print_equivalent(
        console,
        &triage.equivalent,
        if is_whole {
            usize::MAX
        } else {
            MOST_EQUIVALENT
        },
    );
    let mut unlisted = Vec::from_iter(triage.unlisted_in_words());
    if excerpt.left_out > 0 {
        unlisted.insert(0, format!("{} more in gaps", grouped(excerpt.left_out)));
    }
    if !unlisted.is_empty() {
        let unlisted = unlisted.join(", ");
        console.say(&format!(
            "\nNot listed: {unlisted}. --verbose lists them, and so does `repok report --table survivors`."
        ));
    }
    triage.functions.first().map(advice)
}

fn as_survivor(best: &BestStatus) -> Survivor {
    Survivor::new(&best.mutant, best.status, best.remark.clone())
}

fn print_equivalent(console: Console, equivalent: &[Survivor], most: usize) {
    if !equivalent.is_empty() {
        let count = counted(equivalent.len() as u64, "equivalent mutant");
        console.heading(&format!("{count}, which no test can kill"));
    }
    for Survivor { mutant, remark, .. } in equivalent.iter().take(most) {
        console.say(&format!(
            "{}: {}: {}",
            mutant.location,
            change(mutant),
            remark.reason
        ));
    }
    if equivalent.len() > most {
        console.say(&format!("… and {} more", equivalent.len() - most));
    }
}

fn advice(first: &Function) -> String {
    let location = &first.survivors[0].mutant.location;
    format!(
        "\nNext: write a test of `{}` at {}:{}, or have `repok strengthen -o tests/more.rs` write tests. \
         To accept the mutants that live, add --baseline FILE --update-baseline.",
        first.name, location.file, location.line
    )
}

struct Printer<'a> {
    console: Console,
    annotates: bool,
    root: &'a Path,
    /// The text of each file that has been read, by its path.
    sources: HashMap<String, String>,
}

impl Printer<'_> {
    fn give_to_programs(&mut self, best: &BestStatus) {
        if !self.console.is_json() {
            return;
        }
        let BestStatus {
            mutant,
            status,
            remark,
        } = best;
        let fields = json!({
            "id": mutant.id,
            "status": status.name(),
            "file": mutant.location.file,
            "line": mutant.location.line,
            "column": mutant.location.column,
            "function": mutant.function,
            "operator": mutant.operator,
            "original": mutant.original,
            "replacement": mutant.replacement,
            "diff": self.diff(mutant).trim_start(),
            "worth": remark.worth.name(),
            "reason": remark.reason,
        });
        self.console.data("mutant", fields);
    }

    /// A function that no test enters is named once, in place of its mutants.
    fn function(&mut self, listed: &Listed) {
        let Function { name, killed, .. } = listed.function;
        let live = listed.function.survived();
        if listed.function.is_unreached {
            let message = format!(
                "no test reaches `{name}`, with its {}",
                counted(live, "mutant")
            );
            return self.show(listed.survivors[0], &message);
        }

        let listed_share = listed
            .share()
            .map(|share| format!(", of which these are {share}"));
        let heading = format!(
            "`{name}`: {killed} killed, {live} to kill{}",
            listed_share.unwrap_or_default()
        );
        self.console.heading(&heading);
        for survivor in &listed.survivors {
            self.entry(survivor);
        }
    }

    fn entry(&mut self, survivor: &Survivor) {
        let Survivor {
            mutant,
            status,
            remark,
            folded,
        } = survivor;
        let Mutant {
            id,
            function,
            operator,
            ..
        } = mutant;
        let mut message = format!(
            "{} in `{function}`: {operator}, {id}{}",
            status.name(),
            self.diff(mutant)
        );

        if !remark.reason.is_empty() {
            message += &format!("\n  note: {}", remark.reason);
        }
        if survivor.last_line() > *mutant.lines().end() {
            let others = counted(folded.len() as u64, "more mutant");
            message += &format!(
                "\n  also: {others} in code that no test runs, up to line {}",
                survivor.last_line()
            );
        } else if operator == "return" && !folded.is_empty() {
            message += &format!(
                "\n  also: {} in this function",
                counted(folded.len() as u64, "more mutant")
            );
        } else if !folded.is_empty() {
            let named: Vec<String> = folded.iter().take(MOST_FOLDED).map(change).collect();
            message += &format!("\n  also: {}", named.join(", "));
            if folded.len() > MOST_FOLDED {
                message += &format!(", and {} more", folded.len() - MOST_FOLDED);
            }
        }
        self.show(survivor, &message);
    }

    fn show(&self, survivor: &Survivor, message: &str) {
        if !self.console.is_json() {
            self.console
                .say(&format!("{}: {message}", survivor.mutant.location));
        }
        if self.annotates && survivor.status.is_alive() {
            let mark = Mark {
                title: "Live mutant",
                start: &survivor.mutant.location,
                last_line: *survivor.mutant.lines().end(),
            };
            self.console.raw(&annotation(self.root, &mark, message));
        }
    }

    fn diff(&mut self, mutant: &Mutant) -> String {
        let path = &mutant.location.file;
        let read = || std::fs::read_to_string(self.root.join(path)).unwrap_or_default();
        diff(
            mutant,
            self.sources.entry(path.clone()).or_insert_with(read),
        )
    }
}
